// Compiled by codelet from dropout.vtx for ipu2.
#ifdef __IPU__

#include "poplar/StackSizeDefs.hpp"

#if __IPU_ARCH_VERSION__ < 2
#error "compiled for ipu2"
#endif

// A MultiVertex: all six workers enter here. 248 bytes.
DEF_STACK_USAGE 0 __runCodelet_poprand__Dropout___half
.section .text.__runCodelet_poprand__Dropout___half, "ax"
.globl __runCodelet_poprand__Dropout___half
.type __runCodelet_poprand__Dropout___half, @function
.align 8
.worker
__runCodelet_poprand__Dropout___half:
    // 4: parallel for i in 0..n {
    ld32       $m0, $mvertex_base, 2
    get        $m4, $WSR
    and        $m6, $m4, 7
    ldb16      $a6, $mvertex_base, 6
    ld32       $m5, $mvertex_base, 0
    shl        $m2, $m6, 3
    add        $m4, $m5, $m2
    ld32       $m7, $mvertex_base, 1
    add        $m1, $m2, $m7
    shr        $m8, $m0, 2
    add        $m9, $m8, 6
    sub        $m10, $m9, $m6
    mul        $m11, $m10, 0x5555
    shr        $m2, $m11, 17
    // 6: y[i] = if bernoulli(keep) { scaled } else { 0.0 };
    ldb16      $a7, $mvertex_base, 7
  { mov        $m3, $m2                              ; sort4x16lo $a7, $a7, $azero }
    brnzdec    $m3, .L0_2
    and        $m3, $m0, 3
    brnz       $m3, .L0_3
.L0_1:
    // 3: vertex Dropout(x: in [f16; n] align 8, y: out [f16; n] align 8, n: u32, scale: f16, keep: u16) {
    exitz      $mzero
.L0_2:
    // 6: y[i] = if bernoulli(keep) { scaled } else { 0.0 };
    ld64step   $a0:1, $mzero, $m4+=, 6
    // 4: parallel for i in 0..n {
  { rpt        $m3, (2f - 1f) / 8 - 1                ; f16v4mul   $a0:1, $a6:BL, $a0:1 }
1:
    // 6: y[i] = if bernoulli(keep) { scaled } else { 0.0 };
  { ld64step   $a4:5, $mzero, $m4+=, 6               ; f16v4rmask $a2:3, $a0:1, $a7 }
  { st64step   $a2:3, $mzero, $m1+=, 6               ; f16v4mul   $a0:1, $a6:BL, $a4:5 }
2:
    // 4: parallel for i in 0..n {
    // 6: y[i] = if bernoulli(keep) { scaled } else { 0.0 };
  { and        $m3, $m0, 3                           ; f16v4rmask $a2:3, $a0:1, $a7 }
    st64step   $a2:3, $mzero, $m1+=, 6
    brz        $m3, .L0_1
.L0_3:
    // 4: parallel for i in 0..n {
    shl        $m6, $m6, 2
    sub        $m7, $m0, $m6
    mul        $m5, $m2, -24
    add        $m8, $m7, $m5
    add        $m0, $m8, -1
    brneg      $m0, .L0_1
    min        $m10, $m0, 1
    // 6: y[i] = if bernoulli(keep) { scaled } else { 0.0 };
    shl        $m2, $m10, 1
    shl        $m11, $m0, 1
    ldb16      $a4, $mzero, $m4, 0
    ldb16      $a2, $m2, $m4, 0
  { ldb16      $a5, $m11, $m4, 0                     ; sort4x16lo $a4, $a4, $a2 }
  { cmpult     $m9, $m8, 2                           ; sort4x16lo $a5, $a5, $a5 }
  { brnz       $m9, .L0_4                            ; f16v4mul   $a0:1, $a6:BL, $a4:5 }
  { cmpult     $m3, $m8, 3                           ; f16v4rmask $a6:7, $a0:1, $a7 }
    st32       $a6, $mzero, $m1, 0
    brnz       $m3, .L0_1
    ldb16      $a6, $mzero, $m1, 3
    sort4x16lo $a5, $a7, $a6
    st32       $a5, $mzero, $m1, 1
    // 3: vertex Dropout(x: in [f16; n] align 8, y: out [f16; n] align 8, n: u32, scale: f16, keep: u16) {
    exitz      $mzero
.L0_4:
    // 6: y[i] = if bernoulli(keep) { scaled } else { 0.0 };
    f16v4rmask $a6:7, $a0:1, $a7
    ldb16      $a7, $mzero, $m1, 1
    sort4x16lo $a3, $a6, $a7
    st32       $a3, $mzero, $m1, 0
    // 3: vertex Dropout(x: in [f16; n] align 8, y: out [f16; n] align 8, n: u32, scale: f16, keep: u16) {
    exitz      $mzero
.size __runCodelet_poprand__Dropout___half, . - __runCodelet_poprand__Dropout___half

#endif // __IPU__

// Compiled by codelet from dropout.vtx for ipu2.
#ifdef __IPU__

#include "poplar/StackSizeDefs.hpp"

#if __IPU_ARCH_VERSION__ < 2
#error "compiled for ipu2"
#endif

// A MultiVertex: all six workers enter here. 256 bytes.
DEF_STACK_USAGE 0 __runCodelet_poprand__Dropout___half
.section .text.__runCodelet_poprand__Dropout___half, "ax"
.globl __runCodelet_poprand__Dropout___half
.type __runCodelet_poprand__Dropout___half, @function
.align 8
.worker
    nop // never runs: it aligns the loops below
__runCodelet_poprand__Dropout___half:
    // 4: parallel for i in 0..n {
    ld32       $m0, $mvertex_base, 2
    get        $m4, $WSR
    and        $m10, $m4, 7
    ldb16      $a6, $mvertex_base, 6
    ld32       $m5, $mvertex_base, 0
    shl        $m2, $m10, 3
    add        $m5, $m5, $m2
    ld32       $m6, $mvertex_base, 1
    add        $m1, $m2, $m6
    shr        $m7, $m0, 2
    add        $m8, $m7, 5
    sub        $m2, $m8, $m10
    setzi      $m3, 0xaaab
    mul        $m9, $m2, $m3
    shr        $m11, $m9, 18
    // 6: y[i] = if bernoulli(keep) { scaled } else { 0.0 };
    ldb16      $a7, $mvertex_base, 7
  { mov        $m3, $m11                             ; sort4x16lo $a7, $a7, $azero }
    brnzdec    $m3, .L0_2
    and        $m4, $m0, 3
    brnz       $m4, .L0_3
.L0_1:
    // 3: vertex Dropout(x: in [f16; n] align 8, y: out [f16; n] align 8, n: u32, scale: f16, keep: u16) {
    exitz      $mzero
.L0_2:
    // 6: y[i] = if bernoulli(keep) { scaled } else { 0.0 };
    ld64step   $a0:1, $mzero, $m5+=, 6
    // 4: parallel for i in 0..n {
  { rpt        $m3, (2f - 1f) / 8 - 1                ; f16v4mul   $a0:1, $a6:BL, $a0:1 }
1:
    // 6: y[i] = if bernoulli(keep) { scaled } else { 0.0 };
  { ld64step   $a4:5, $mzero, $m5+=, 6               ; f16v4rmask $a2:3, $a0:1, $a7 }
  { st64step   $a2:3, $mzero, $m1+=, 6               ; f16v4mul   $a0:1, $a6:BL, $a4:5 }
2:
    // 4: parallel for i in 0..n {
    // 6: y[i] = if bernoulli(keep) { scaled } else { 0.0 };
  { and        $m4, $m0, 3                           ; f16v4rmask $a2:3, $a0:1, $a7 }
    st64step   $a2:3, $mzero, $m1+=, 6
    brz        $m4, .L0_1
.L0_3:
    // 4: parallel for i in 0..n {
    shl        $m7, $m10, 2
    sub        $m8, $m0, $m7
    mul        $m6, $m11, -24
    add        $m9, $m8, $m6
    add        $m0, $m9, -1
    brneg      $m0, .L0_1
    min        $m11, $m0, 1
    // 6: y[i] = if bernoulli(keep) { scaled } else { 0.0 };
    shl        $m3, $m11, 1
    shl        $m2, $m0, 1
    ldb16      $a4, $mzero, $m5, 0
    ldb16      $a2, $m3, $m5, 0
  { ldb16      $a5, $m2, $m5, 0                      ; sort4x16lo $a4, $a4, $a2 }
  { cmpult     $m10, $m9, 2                          ; sort4x16lo $a5, $a5, $a5 }
  { brnz       $m10, .L0_4                           ; f16v4mul   $a0:1, $a6:BL, $a4:5 }
  { cmpult     $m4, $m9, 3                           ; f16v4rmask $a6:7, $a0:1, $a7 }
    st32       $a6, $mzero, $m1, 0
    brnz       $m4, .L0_1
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

// Compiled by codelet from axpby_2d.vtx for ipu2.
#ifdef __IPU__

#include "poplar/StackSizeDefs.hpp"

#if __IPU_ARCH_VERSION__ < 2
#error "compiled for ipu2"
#endif

// A vertex for one worker. 336 bytes.
DEF_STACK_USAGE 0 __runCodelet_popops__aXPlusbY2D___half_half_false
.section .text.__runCodelet_popops__aXPlusbY2D___half_half_false, "ax"
.globl __runCodelet_popops__aXPlusbY2D___half_half_false
.type __runCodelet_popops__aXPlusbY2D___half_half_false, @function
.align 8
.worker
__runCodelet_popops__aXPlusbY2D___half_half_false:
    // 10: requires x.len > 0
    // 12: for r in 0..x.len {
  { ld32       $m2, $mvertex_base, 1                 ; setzi      $a4, 8 }
  { ld32       $m0, $mvertex_base, 3                 ; uput       $FP_CLR, $a4 }
    // 5: x[i] = f16(f32(a) * f32(x[i]) + f32(b) * f32(y[i]));
  { ldb16      $a2, $m0, 0                           ; setzi      $a3, 0 }
    ld32       $m1, $mvertex_base, 4
    ldb16      $a1, $m1, 0
  { add        $m2, $m2, -1                          ; sort4x16lo $a2, $a2, $a1 }
    // 4: for i in 0..x.len {
  { setzi      $m3, 0xfffff                          ; uput       $TAS, $a2 }
    ld32       $m1, $mvertex_base, 0
    ld32       $m0, $mvertex_base, 2
.L0_1:
    // 4: for i in 0..x.len {
    ld32step   $m5, $mzero, $m1+=, 1
    shr        $m8, $m5, 20
    and        $m9, $m5, $m3
    ld32step   $m6, $mzero, $m0+=, 1
    cmpult     $m7, $m8, 160
    brnz       $m7, .L0_2
    sub        $m10, $m6, $m9
    abs        $m10, $m10
    cmpult     $m11, $m10, 0x8040
    brnz       $m11, .L0_2
    shr        $m7, $m5, 22
    // 5: x[i] = f16(f32(a) * f32(x[i]) + f32(b) * f32(y[i]));
    tapack     $m4:5, $m6, $m9, $mzero
    add        $m11, $m7, -1
    ld2x64pace $a6:7, $a0:1, $m4:5+=, $mzero, 0
  { rpt        $m11, (2f - 1f) / 8 - 1               ; f16v4mix   $azeros, $a0:1, $a6:7 }
1:
    // 5: x[i] = f16(f32(a) * f32(x[i]) + f32(b) * f32(y[i]));
  { ld2x64pace $a0:1, $a4:5, $m4:5+=, $mzero, 0      ; f16v4mix   $a6:7, $azeros, $azeros }
  { st64step   $a6:7, $mzero, $m9+=, 1               ; f16v4mix   $azeros, $a4:5, $a0:1 }
2:
    // 5: x[i] = f16(f32(a) * f32(x[i]) + f32(b) * f32(y[i]));
  { add        $m4, $m6, 8                           ; f16v4mix   $a0:1, $azeros, $azeros }
    st64step   $a0:1, $mzero, $m9+=, 1
    // 4: for i in 0..x.len {
    mul        $m6, $m11, 8
    add        $m6, $m4, $m6
    and        $m4, $m8, 3
    brnzdec    $m4, .L0_5
    bri        .L0_4
.L0_2:
    // 4: for i in 0..x.len {
    shr        $m7, $m5, 22
    brnzdec    $m7, .L0_3
    and        $m4, $m8, 3
    brnzdec    $m4, .L0_5
    bri        .L0_4
.L0_3:
    // 5: x[i] = f16(f32(a) * f32(x[i]) + f32(b) * f32(y[i]));
    ld64step   $a6:7, $mzero, $m6+=, 1
  { ld64       $a4:5, $mzero, $m9, 0                 ; fnop }
    // 4: for i in 0..x.len {
  { rpt        $m7, (2f - 1f) / 8 - 1                ; f16v4mix   $azeros, $a4:5, $a6:7 }
1:
    // 5: x[i] = f16(f32(a) * f32(x[i]) + f32(b) * f32(y[i]));
  { ld64step   $a0:1, $mzero, $m6+=, 1               ; fnop }
  { ld64       $a4:5, $mzero, $m9, 1                 ; f16v4mix   $a6:7, $azeros, $azeros }
  { st64step   $a6:7, $mzero, $m9+=, 1               ; f16v4mix   $azeros, $a4:5, $a0:1 }
2:
    // 4: for i in 0..x.len {
    // 5: x[i] = f16(f32(a) * f32(x[i]) + f32(b) * f32(y[i]));
  { and        $m4, $m8, 3                           ; f16v4mix   $a4:5, $azeros, $azeros }
    st64step   $a4:5, $mzero, $m9+=, 1
    brnzdec    $m4, .L0_5
.L0_4:
    // 12: for r in 0..x.len {
    brnzdec    $m2, .L0_1
    // 9: vertex Axpby2D(x: inout [[f16] align 8 short], y: in [[f16] align 8] like x, a: in f16, b: in f16)
    exitz      $mzero
.L0_5:
    // 4: for i in 0..x.len {
    brnzdec    $m4, .L0_7
.L0_6:
    // 5: x[i] = f16(f32(a) * f32(x[i]) + f32(b) * f32(y[i]));
  { ldb16      $a4, $mzero, $m9, 0                   ; setzi      $a1, 0 }
  { ldb16      $a0, $mzero, $m6, 0                   ; setzi      $a5, 0 }
  { ldb16      $a2, $mzero, $m9, 1                   ; f16v4mix   $azeros, $a4:5, $a0:1 }
    f16v4mix   $a6:7, $azeros, $azeros
    sort4x16lo $a2, $a6, $a2
    st32       $a2, $mzero, $m9, 0
    // 12: for r in 0..x.len {
    brnzdec    $m2, .L0_1
    exitz      $mzero
.L0_7:
    // 5: x[i] = f16(f32(a) * f32(x[i]) + f32(b) * f32(y[i]));
  { ld32       $a2, $mzero, $m9, 0                   ; setzi      $a1, 0 }
    ld32step   $a0, $mzero, $m6+=, 1
    f16v4mix   $azeros, $a2:3, $a0:1
    f16v4mix   $a4:5, $azeros, $azeros
    st32step   $a4, $mzero, $m9+=, 1
    // 4: for i in 0..x.len {
    brnz       $m4, .L0_6
    bri        .L0_4
.size __runCodelet_popops__aXPlusbY2D___half_half_false, . - __runCodelet_popops__aXPlusbY2D___half_half_false

// A vertex for one worker. 244 bytes.
DEF_STACK_USAGE 0 __runCodelet_popops__aXPlusbY2D___half_half_true
.section .text.__runCodelet_popops__aXPlusbY2D___half_half_true, "ax"
.globl __runCodelet_popops__aXPlusbY2D___half_half_true
.type __runCodelet_popops__aXPlusbY2D___half_half_true, @function
.align 8
.worker
    nop // never runs: it aligns the loops below
__runCodelet_popops__aXPlusbY2D___half_half_true:
    // 19: requires x.len > 0, apart(x, y)
    // 21: for r in 0..x.len {
  { ld32       $m3, $mvertex_base, 1                 ; setzi      $a6, 8 }
  { ld32       $m0, $mvertex_base, 3                 ; uput       $FP_CLR, $a6 }
    // 5: x[i] = f16(f32(a) * f32(x[i]) + f32(b) * f32(y[i]));
  { ldb16      $a4, $m0, 0                           ; setzi      $a5, 0 }
    ld32       $m2, $mvertex_base, 4
    ldb16      $a7, $m2, 0
  { add        $m10, $m3, -1                         ; sort4x16lo $a4, $a4, $a7 }
    // 4: for i in 0..x.len {
  { setzi      $m11, 0xfffff                         ; uput       $TAS, $a4 }
    ld32       $m1, $mvertex_base, 0
    ld32       $m0, $mvertex_base, 2
.L1_1:
    // 4: for i in 0..x.len {
    ld32step   $m3, $mzero, $m1+=, 1
    shr        $m9, $m3, 20
    and        $m2, $m3, $m11
    ld32step   $m7, $mzero, $m0+=, 1
    shr        $m6, $m3, 22
    // 5: x[i] = f16(f32(a) * f32(x[i]) + f32(b) * f32(y[i]));
    tapack     $m4:5, $m2, $m7, $mzero
    brnzdec    $m6, .L1_2
    and        $m5, $m9, 3
    brnzdec    $m5, .L1_5
    bri        .L1_3
.L1_2:
    // 5: x[i] = f16(f32(a) * f32(x[i]) + f32(b) * f32(y[i]));
    ld2x64pace $a6:7, $a2:3, $m4:5+=, $mzero, 0
    // 4: for i in 0..x.len {
  { rpt        $m6, (2f - 1f) / 8 - 1                ; f16v4mix   $azeros, $a6:7, $a2:3 }
1:
    // 5: x[i] = f16(f32(a) * f32(x[i]) + f32(b) * f32(y[i]));
  { ld2x64pace $a2:3, $a6:7, $m4:5+=, $mzero, 0      ; f16v4mix   $a0:1, $azeros, $azeros }
  { st64step   $a0:1, $mzero, $m2+=, 1               ; f16v4mix   $azeros, $a2:3, $a6:7 }
2:
    // 4: for i in 0..x.len {
    // 5: x[i] = f16(f32(a) * f32(x[i]) + f32(b) * f32(y[i]));
  { and        $m5, $m9, 3                           ; f16v4mix   $a6:7, $azeros, $azeros }
    st64step   $a6:7, $mzero, $m2+=, 1
    brnzdec    $m5, .L1_4
.L1_3:
    // 21: for r in 0..x.len {
    brnzdec    $m10, .L1_1
    // 18: vertex Axpby2DApart(x: inout [[f16] align 8 short], y: in [[f16] align 8] like x, a: in f16, b: in f...
    exitz      $mzero
.L1_4:
    // 5: x[i] = f16(f32(a) * f32(x[i]) + f32(b) * f32(y[i]));
    add        $m8, $m7, 8
    // 4: for i in 0..x.len {
    mul        $m7, $m6, 8
    add        $m7, $m8, $m7
.L1_5:
    // 4: for i in 0..x.len {
    brnzdec    $m5, .L1_7
.L1_6:
    // 5: x[i] = f16(f32(a) * f32(x[i]) + f32(b) * f32(y[i]));
  { ldb16      $a0, $mzero, $m2, 0                   ; setzi      $a1, 0 }
  { ldb16      $a2, $mzero, $m7, 0                   ; setzi      $a3, 0 }
  { ldb16      $a4, $mzero, $m2, 1                   ; f16v4mix   $azeros, $a0:1, $a2:3 }
    f16v4mix   $a6:7, $azeros, $azeros
    sort4x16lo $a4, $a6, $a4
    st32       $a4, $mzero, $m2, 0
    // 21: for r in 0..x.len {
    brnzdec    $m10, .L1_1
    exitz      $mzero
.L1_7:
    // 5: x[i] = f16(f32(a) * f32(x[i]) + f32(b) * f32(y[i]));
  { ld32       $a4, $mzero, $m2, 0                   ; setzi      $a1, 0 }
    ld32step   $a0, $mzero, $m7+=, 1
    f16v4mix   $azeros, $a4:5, $a0:1
    f16v4mix   $a2:3, $azeros, $azeros
    st32step   $a2, $mzero, $m2+=, 1
    // 4: for i in 0..x.len {
    brnz       $m5, .L1_6
    bri        .L1_3
.size __runCodelet_popops__aXPlusbY2D___half_half_true, . - __runCodelet_popops__aXPlusbY2D___half_half_true

#endif // __IPU__

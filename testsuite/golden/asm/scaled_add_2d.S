// Compiled by codelet from scaled_add_2d.vtx for ipu2.
#ifdef __IPU__

#include "poplar/StackSizeDefs.hpp"

#if __IPU_ARCH_VERSION__ < 2
#error "compiled for ipu2"
#endif

// A vertex for one worker. 356 bytes.
DEF_STACK_USAGE 0 __runCodelet_popops__ScaledAdd2D___half_float_half_false
.section .text.__runCodelet_popops__ScaledAdd2D___half_float_half_false, "ax"
.globl __runCodelet_popops__ScaledAdd2D___half_float_half_false
.type __runCodelet_popops__ScaledAdd2D___half_float_half_false, @function
.align 8
.worker
__runCodelet_popops__ScaledAdd2D___half_float_half_false:
    // 8: for r in 0..a.len {
  { ld32       $m6, $mvertex_base, 1                 ; setzi      $a2, 8 }
  { brnzdec    $m6, .L0_1                            ; uput       $FP_CLR, $a2 }
    exitz      $mzero
.L0_1:
    // 9: for i in 0..a[r].len {
    ld32       $m9, $mvertex_base, 0
    ld32       $m10, $mvertex_base, 3
    ldb16      $a3, $m10, 0
  { ld32       $m7, $mvertex_base, 2                 ; f16tof32   $a2, $a3 }
    // 10: a[r][i] = f16(f32(a[r][i]) + f32(scale) * b[r][i]);
  { setzi      $m8, 0xfffff                          ; mov        $a3, $a2 }
.L0_2:
    // 9: for i in 0..a[r].len {
    ld32step   $m2, $mzero, $m9+=, 1
    shr        $m5, $m2, 20
    and        $m0, $m2, $m8
    ld32step   $m1, $mzero, $m7+=, 1
    shr        $m3, $m2, 22
    // 10: a[r][i] = f16(f32(a[r][i]) + f32(scale) * b[r][i]);
    ld64       $a0:1, $mzero, $m0, 0
    brnzdec    $m3, .L0_3
    and        $m4, $m5, 3
    brnzdec    $m4, .L0_6
    bri        .L0_5
.L0_3:
    // 10: a[r][i] = f16(f32(a[r][i]) + f32(scale) * b[r][i]);
  { ld64       $a4:5, $mzero, $m0, 1                 ; f16v2gina  $azero, $a0, 0 }
    // 9: for i in 0..a[r].len {
  { brnzdec    $m3, .L0_4                            ; f16v2gina  $azero, $a1, 0 }
  { ld64step   $a6:7, $mzero, $m1+=, 1               ; f16v2gina  $azero, $azero, 0 }
  { ld64step   $a0:1, $mzero, $m1+=, 1               ; f16v2gina  $azero, $azero, 0 }
  { and        $m4, $m5, 3                           ; f32v2mac   $a2:3, $a6:7 }
    f16v2gina  $a4, $azero, 0
    f32v2mac   $a2:3, $a0:1
    f16v2gina  $a5, $azero, 0
    st64step   $a4:5, $mzero, $m0+=, 1
    brnzdec    $m4, .L0_6
    bri        .L0_5
.L0_4:
    // 10: a[r][i] = f16(f32(a[r][i]) + f32(scale) * b[r][i]);
  { ld64step   $a6:7, $mzero, $m1+=, 1               ; f16v2gina  $azero, $a4, 0 }
  { ld64       $a0:1, $mzero, $m0, 2                 ; f16v2gina  $azero, $a5, 0 }
    // 9: for i in 0..a[r].len {
  { rpt        $m3, (2f - 1f) / 8 - 1                ; f32v2mac   $a2:3, $a6:7 }
1:
    // 10: a[r][i] = f16(f32(a[r][i]) + f32(scale) * b[r][i]);
  { ld64step   $a6:7, $mzero, $m1+=, 1               ; f16v2gina  $a4, $a0, 0 }
  { ld64step   $a6:7, $mzero, $m1+=, 1               ; f32v2mac   $a2:3, $a6:7 }
  { ld64       $a0:1, $mzero, $m0, 3                 ; f16v2gina  $a5, $a1, 0 }
  { st64step   $a4:5, $mzero, $m0+=, 1               ; f32v2mac   $a2:3, $a6:7 }
2:
    // 10: a[r][i] = f16(f32(a[r][i]) + f32(scale) * b[r][i]);
  { ld64step   $a4:5, $mzero, $m1+=, 1               ; f16v2gina  $a6, $azero, 0 }
  { ld64step   $a4:5, $mzero, $m1+=, 1               ; f32v2mac   $a2:3, $a4:5 }
  { ld64step   $a0:1, $mzero, $m1+=, 1               ; f16v2gina  $a7, $azero, 0 }
  { st64step   $a6:7, $mzero, $m0+=, 1               ; f32v2mac   $a2:3, $a4:5 }
    // 9: for i in 0..a[r].len {
  { and        $m4, $m5, 3                           ; f16v2gina  $a6, $azero, 0 }
    f32v2mac   $a2:3, $a0:1
    f16v2gina  $a7, $azero, 0
    st64step   $a6:7, $mzero, $m0+=, 1
    brnzdec    $m4, .L0_6
.L0_5:
    // 8: for r in 0..a.len {
    brnzdec    $m6, .L0_2
    // 3: vertex ScaledAdd2D<S: f16 | f32>(
    exitz      $mzero
.L0_6:
    // 9: for i in 0..a[r].len {
    brnzdec    $m4, .L0_8
.L0_7:
    // 10: a[r][i] = f16(f32(a[r][i]) + f32(scale) * b[r][i]);
    ldb16      $a4, $mzero, $m0, 0
  { ld32       $a6, $mzero, $m1, 0                   ; f16tof32   $a7, $a4 }
  { ldb16      $a6, $mzero, $m0, 1                   ; f32mul     $a5, $a2, $a6 }
    f32add     $a7, $a7, $a5
    f32tof16   $a4, $a7
    sort4x16lo $a5, $a4, $a6
    st32       $a5, $mzero, $m0, 0
    // 8: for r in 0..a.len {
    brnzdec    $m6, .L0_2
    exitz      $mzero
.L0_8:
    // 10: a[r][i] = f16(f32(a[r][i]) + f32(scale) * b[r][i]);
    ld32       $a0, $mzero, $m0, 0
  { ld64step   $a6:7, $mzero, $m1+=, 1               ; f16v2tof32 $a0:1, $a0 }
    f32v2mul   $a4:5, $a2:B, $a6:7
    f32v2add   $a0:1, $a0:1, $a4:5
    f32v2tof16 $a1, $a0:1
    st32step   $a1, $mzero, $m0+=, 1
    // 9: for i in 0..a[r].len {
    brnz       $m4, .L0_7
    bri        .L0_5
.size __runCodelet_popops__ScaledAdd2D___half_float_half_false, . - __runCodelet_popops__ScaledAdd2D___half_float_half_false

// A vertex for one worker. 356 bytes.
DEF_STACK_USAGE 0 __runCodelet_popops__ScaledAdd2D___half_float_float_false
.section .text.__runCodelet_popops__ScaledAdd2D___half_float_float_false, "ax"
.globl __runCodelet_popops__ScaledAdd2D___half_float_float_false
.type __runCodelet_popops__ScaledAdd2D___half_float_float_false, @function
.align 8
.worker
    nop // never runs: it aligns the loops below
__runCodelet_popops__ScaledAdd2D___half_float_float_false:
    // 8: for r in 0..a.len {
  { ld32       $m6, $mvertex_base, 1                 ; setzi      $a2, 8 }
  { brnzdec    $m6, .L1_1                            ; uput       $FP_CLR, $a2 }
    exitz      $mzero
.L1_1:
    // 9: for i in 0..a[r].len {
    ld32       $m9, $mvertex_base, 0
    ld32       $m10, $mvertex_base, 3
    ld32       $a2, $m10, 0
    // 10: a[r][i] = f16(f32(a[r][i]) + f32(scale) * b[r][i]);
  { ld32       $m7, $mvertex_base, 2                 ; mov        $a3, $a2 }
    setzi      $m8, 0xfffff
.L1_2:
    // 9: for i in 0..a[r].len {
    ld32step   $m2, $mzero, $m9+=, 1
    shr        $m5, $m2, 20
    and        $m0, $m2, $m8
    ld32step   $m1, $mzero, $m7+=, 1
    shr        $m3, $m2, 22
    // 10: a[r][i] = f16(f32(a[r][i]) + f32(scale) * b[r][i]);
    ld64       $a0:1, $mzero, $m0, 0
    brnzdec    $m3, .L1_3
    and        $m4, $m5, 3
    brnzdec    $m4, .L1_6
    bri        .L1_5
.L1_3:
    // 10: a[r][i] = f16(f32(a[r][i]) + f32(scale) * b[r][i]);
  { ld64       $a4:5, $mzero, $m0, 1                 ; f16v2gina  $azero, $a0, 0 }
    // 9: for i in 0..a[r].len {
  { brnzdec    $m3, .L1_4                            ; f16v2gina  $azero, $a1, 0 }
  { ld64step   $a6:7, $mzero, $m1+=, 1               ; f16v2gina  $azero, $azero, 0 }
  { ld64step   $a0:1, $mzero, $m1+=, 1               ; f16v2gina  $azero, $azero, 0 }
  { and        $m4, $m5, 3                           ; f32v2mac   $a2:3, $a6:7 }
    f16v2gina  $a4, $azero, 0
    f32v2mac   $a2:3, $a0:1
    f16v2gina  $a5, $azero, 0
    st64step   $a4:5, $mzero, $m0+=, 1
    brnzdec    $m4, .L1_6
    bri        .L1_5
.L1_4:
    // 10: a[r][i] = f16(f32(a[r][i]) + f32(scale) * b[r][i]);
  { ld64step   $a6:7, $mzero, $m1+=, 1               ; f16v2gina  $azero, $a4, 0 }
  { ld64       $a0:1, $mzero, $m0, 2                 ; f16v2gina  $azero, $a5, 0 }
    // 9: for i in 0..a[r].len {
  { rpt        $m3, (2f - 1f) / 8 - 1                ; f32v2mac   $a2:3, $a6:7 }
1:
    // 10: a[r][i] = f16(f32(a[r][i]) + f32(scale) * b[r][i]);
  { ld64step   $a6:7, $mzero, $m1+=, 1               ; f16v2gina  $a4, $a0, 0 }
  { ld64step   $a6:7, $mzero, $m1+=, 1               ; f32v2mac   $a2:3, $a6:7 }
  { ld64       $a0:1, $mzero, $m0, 3                 ; f16v2gina  $a5, $a1, 0 }
  { st64step   $a4:5, $mzero, $m0+=, 1               ; f32v2mac   $a2:3, $a6:7 }
2:
    // 10: a[r][i] = f16(f32(a[r][i]) + f32(scale) * b[r][i]);
  { ld64step   $a4:5, $mzero, $m1+=, 1               ; f16v2gina  $a6, $azero, 0 }
  { ld64step   $a4:5, $mzero, $m1+=, 1               ; f32v2mac   $a2:3, $a4:5 }
  { ld64step   $a0:1, $mzero, $m1+=, 1               ; f16v2gina  $a7, $azero, 0 }
  { st64step   $a6:7, $mzero, $m0+=, 1               ; f32v2mac   $a2:3, $a4:5 }
    // 9: for i in 0..a[r].len {
  { and        $m4, $m5, 3                           ; f16v2gina  $a6, $azero, 0 }
    f32v2mac   $a2:3, $a0:1
    f16v2gina  $a7, $azero, 0
    st64step   $a6:7, $mzero, $m0+=, 1
    brnzdec    $m4, .L1_6
.L1_5:
    // 8: for r in 0..a.len {
    brnzdec    $m6, .L1_2
    // 3: vertex ScaledAdd2D<S: f16 | f32>(
    exitz      $mzero
.L1_6:
    // 9: for i in 0..a[r].len {
    brnzdec    $m4, .L1_8
.L1_7:
    // 10: a[r][i] = f16(f32(a[r][i]) + f32(scale) * b[r][i]);
    ldb16      $a4, $mzero, $m0, 0
  { ld32       $a6, $mzero, $m1, 0                   ; f16tof32   $a7, $a4 }
  { ldb16      $a6, $mzero, $m0, 1                   ; f32mul     $a5, $a2, $a6 }
    f32add     $a7, $a7, $a5
    f32tof16   $a4, $a7
    sort4x16lo $a5, $a4, $a6
    st32       $a5, $mzero, $m0, 0
    // 8: for r in 0..a.len {
    brnzdec    $m6, .L1_2
    exitz      $mzero
.L1_8:
    // 10: a[r][i] = f16(f32(a[r][i]) + f32(scale) * b[r][i]);
    ld32       $a0, $mzero, $m0, 0
  { ld64step   $a6:7, $mzero, $m1+=, 1               ; f16v2tof32 $a0:1, $a0 }
    f32v2mul   $a4:5, $a2:B, $a6:7
    f32v2add   $a0:1, $a0:1, $a4:5
    f32v2tof16 $a1, $a0:1
    st32step   $a1, $mzero, $m0+=, 1
    // 9: for i in 0..a[r].len {
    brnz       $m4, .L1_7
    bri        .L1_5
.size __runCodelet_popops__ScaledAdd2D___half_float_float_false, . - __runCodelet_popops__ScaledAdd2D___half_float_float_false

#endif // __IPU__

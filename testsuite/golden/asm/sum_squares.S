// Compiled by codelet from sum_squares.vtx for ipu2.
#ifdef __IPU__

#include "poplar/StackSizeDefs.hpp"

#if __IPU_ARCH_VERSION__ < 2
#error "compiled for ipu2"
#endif

// A vertex for one worker. 452 bytes.
DEF_STACK_USAGE 0 __runCodelet_popops__ContinuousReduce___popops__ReduceSquareAdd_half_float_false
.section .text.__runCodelet_popops__ContinuousReduce___popops__ReduceSquareAdd_half_float_false, "ax"
.globl __runCodelet_popops__ContinuousReduce___popops__ReduceSquareAdd_half_float_false
.type __runCodelet_popops__ContinuousReduce___popops__ReduceSquareAdd_half_float_false, @function
.align 8
.worker
__runCodelet_popops__ContinuousReduce___popops__ReduceSquareAdd_half_float_false:
    // 10: for r in 0..totals.len {
    ldz16      $m8, $mvertex_base, 5
    and        $m7, $m8, 3
    brnz       $m7, .L0_3
    brz        $m8, .L0_3
    // 11: totals[r] = sum_squares(x[r * n..r * n + n]);
  { ldz16      $m5, $mvertex_base, 4                 ; setzi      $a3, 8 }
  { ld32       $m2, $mvertex_base, 0                 ; uput       $FP_CLR, $a3 }
    shl        $m6, $m8, 1
    shr        $m3, $m8, 2
    ld32       $m4, $mvertex_base, 1
    mov        $m0, $m2
    ld64step   $a4:5, $mzero, $m0+=, 1
    bri        .L0_2
.L0_1:
    // 11: totals[r] = sum_squares(x[r * n..r * n + n]);
  { ld64step   $a4:5, $mzero, $m0+=, 1               ; f32add     $a2, $a0, $a1 }
  { st32step   $a2, $mzero, $m4+=, 1                 ; uput       $FP_CLR, $a3 }
.L0_2:
    // 11: totals[r] = sum_squares(x[r * n..r * n + n]);
  { rpt        $m3, (2f - 1f) / 8 - 1                ; mov        $a6:7, $azeros }
1:
    // 11: totals[r] = sum_squares(x[r * n..r * n + n]);
  { ld64step   $a4:5, $mzero, $m0+=, 1               ; f16v8sqacc $a4:7 }
2:
    // 10: for r in 0..totals.len {
    // 11: totals[r] = sum_squares(x[r * n..r * n + n]);
  { add        $m2, $m6, $m2                         ; f32v2gina  $a4:5, $azeros, 0 }
  { mov        $m0, $m2                              ; f32v2gina  $a6:7, $azeros, 0 }
  { brnzdec    $m5, .L0_1                            ; f32v2add   $a0:1, $a4:5, $a6:7 }
    f32add     $a2, $a0, $a1
    st32step   $a2, $mzero, $m4+=, 1
    // 3: vertex SumSquares(
    exitz      $mzero
.L0_3:
    // 10: for r in 0..totals.len {
    // 11: totals[r] = sum_squares(x[r * n..r * n + n]);
  { ldz16      $m7, $mvertex_base, 4                 ; setzi      $a6, 8 }
    ld32       $m10, $mvertex_base, 0
    shl        $m5, $m8, 1
    cmpult     $m2, $m8, 4
    add        $m0, $m8, -1
    ld32       $m3, $mvertex_base, 1
    add        $m4, $m10, 2
    and        $m9, $m10, 2
    and        $m1, $m10, 4
.L0_4:
    // 11: totals[r] = sum_squares(x[r * n..r * n + n]);
  { brz        $m8, .L0_11                           ; uput       $FP_CLR, $a6 }
    brnz       $m2, .L0_8
    brnz       $m9, .L0_12
    mov        $m9, $m8
    mov        $m1, $m10
.L0_5:
    // 11: totals[r] = sum_squares(x[r * n..r * n + n]);
  { and        $m11, $m1, 4                          ; setzi      $a0, 0 }
    brz        $m11, .L0_6
  { ld32step   $a1, $mzero, $m1+=, 1                 ; mov        $a2:3, $azeros }
  { add        $m9, $m9, -2                          ; f16v8sqacc $a0:3 }
.L0_6:
    // 11: totals[r] = sum_squares(x[r * n..r * n + n]);
  { shr        $m6, $m9, 2                           ; mov        $a2:3, $azeros }
    ld64step   $a0:1, $mzero, $m1+=, 1
    rpt        $m6, (2f - 1f) / 8 - 1
1:
    // 11: totals[r] = sum_squares(x[r * n..r * n + n]);
  { ld64step   $a0:1, $mzero, $m1+=, 1               ; f16v8sqacc $a0:3 }
2:
    add        $m11, $m1, -8
    // 11: totals[r] = sum_squares(x[r * n..r * n + n]);
    and        $m1, $m9, 2
    brnz       $m1, .L0_9
.L0_7:
    // 11: totals[r] = sum_squares(x[r * n..r * n + n]);
  { and        $m6, $m9, 1                           ; setzi      $a1, 0 }
    brz        $m6, .L0_11
  { ldb16      $a0, $mzero, $m11, 0                  ; mov        $a2:3, $azeros }
  { bri        .L0_10                                ; sort4x16lo $a0, $a0, $azero }
.L0_8:
    // 11: totals[r] = sum_squares(x[r * n..r * n + n]);
    mov        $m9, $m8
    mov        $m11, $m10
    and        $m1, $m9, 2
    brz        $m1, .L0_7
.L0_9:
    // 11: totals[r] = sum_squares(x[r * n..r * n + n]);
  { ldb16      $a0, $mzero, $m11, 0                  ; setzi      $a1, 0 }
  { ldb16      $a4, $mzero, $m11, 1                  ; mov        $a2:3, $azeros }
  { and        $m9, $m9, 1                           ; sort4x16lo $a0, $a0, $a4 }
  { brz        $m9, .L0_11                           ; f16v8sqacc $a0:3 }
  { ldb16      $a1, $mzero, $m11, 2                  ; setzi      $a0, 0 }
    sort4x16lo $a1, $a1, $azero
.L0_10:
    // 11: totals[r] = sum_squares(x[r * n..r * n + n]);
    f16v8sqacc $a0:3
.L0_11:
    // 10: for r in 0..totals.len {
    // 11: totals[r] = sum_squares(x[r * n..r * n + n]);
  { add        $m10, $m5, $m10                       ; f32v2gina  $a2:3, $azeros, 0 }
  { add        $m4, $m5, $m4                         ; f32v2gina  $a4:5, $azeros, 0 }
  { and        $m9, $m10, 2                          ; f32v2add   $a0:1, $a2:3, $a4:5 }
  { and        $m1, $m10, 4                          ; f32add     $a3, $a0, $a1 }
    st32step   $a3, $mzero, $m3+=, 1
    brnzdec    $m7, .L0_4
    // 3: vertex SumSquares(
    exitz      $mzero
.L0_12:
    // 11: totals[r] = sum_squares(x[r * n..r * n + n]);
  { mov        $m9, $m0                              ; setzi      $a0, 0 }
  { brz        $m1, .L0_13                           ; setzi      $a1, 0 }
  { ldb16      $a1, $mzero, $m10, 0                  ; mov        $a2:3, $azeros }
  { mov        $m1, $m4                              ; sort4x16lo $a1, $azero, $a1 }
  { bri        .L0_5                                 ; f16v8sqacc $a0:3 }
.L0_13:
    // 11: totals[r] = sum_squares(x[r * n..r * n + n]);
  { ldb16      $a4, $mzero, $m10, 0                  ; mov        $a2:3, $azeros }
  { mov        $m1, $m4                              ; sort4x16lo $a0, $azero, $a4 }
  { bri        .L0_5                                 ; f16v8sqacc $a0:3 }
.size __runCodelet_popops__ContinuousReduce___popops__ReduceSquareAdd_half_float_false, . - __runCodelet_popops__ContinuousReduce___popops__ReduceSquareAdd_half_float_false

#endif // __IPU__

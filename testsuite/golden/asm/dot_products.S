// Compiled by codelet from dot_products.vtx for ipu2.
#ifdef __IPU__

#include "poplar/StackSizeDefs.hpp"

#if __IPU_ARCH_VERSION__ < 2
#error "compiled for ipu2"
#endif

// A MultiVertex: all six workers enter here. 296 bytes.
DEF_STACK_USAGE 0 __runCodelet_poplin__ConvPartialHorizontalMacWorker___half_float
.section .text.__runCodelet_poplin__ConvPartialHorizontalMacWorker___half_float, "ax"
.globl __runCodelet_poplin__ConvPartialHorizontalMacWorker___half_float
.type __runCodelet_poplin__ConvPartialHorizontalMacWorker___half_float, @function
.align 8
.worker
__runCodelet_poplin__ConvPartialHorizontalMacWorker___half_float:
    // 20: requires last_output < 0xFFFF, last_four < 4095, partials_bytes % 4 == 0, x_bytes % 8 == 0, apart(x,...
    ld32       $m0, $mvertex_base, 9
    ld32       $m9, $mvertex_base, 10
    // 24: let share = shares[worker_id()];
    get        $m8, $WSR
    and        $m10, $m8, 7
    ld32       $m3, $mvertex_base, 5
    ld32       $m7, $m3, $m10
    // 26: for run in 0..(share >> 20) / 3 {
    shr        $m11, $m7, 20
    mul        $m4, $m11, 2731
    shr        $m1, $m4, 13
    setzi      $m5, 0xfffff
    and        $m7, $m7, $m5
    ld32       $m4, $mvertex_base, 7
    shl        $m6, $m7, 1
    add        $m4, $m4, $m6
    brnzdec    $m1, .L0_1
    exitz      $mzero
.L0_1:
    // 31: for p in 0..positions {
    // 33: partials[target + p * partials_step + c] += dot(position, weights[c * inputs..][..inputs]);
  { ld32       $m11, $mvertex_base, 3                ; setzi      $a0, 8 }
    ld32       $m10, $mvertex_base, 2
    // 30: for c in 0..=last_output {
    shl        $m8, $m9, 3
    add        $m8, $m8, 8
    add        $m3, $m0, $m11
    shl        $m10, $m10, 3
    add        $m2, $m10, 8
.L0_2:
    // 28: let positions = u32(own[3 * run + 1]);
    ldz16      $m0, $mzero, $m4, 1
    // 29: let source = u32(own[3 * run + 2]) * x_bytes / 2;
    ldz16      $m11, $mzero, $m4, 2
    // 27: let target = u32(own[3 * run]) * partials_bytes / 4;
    ldz16step  $m6, $mzero, $m4+=, 3
    // 20: requires last_output < 0xFFFF, last_four < 4095, partials_bytes % 4 == 0, x_bytes % 8 == 0, apart(x,...
    ld32       $m5, $mvertex_base, 6
    mul        $m6, $m5, $m6
    ld32       $m5, $mvertex_base, 8
    mul        $m11, $m5, $m11
    // 31: for p in 0..positions {
    add        $m7, $m0, -1
    // 30: for c in 0..=last_output {
    st32       $m7, $mworker_base, 0
    // 33: partials[target + p * partials_step + c] += dot(position, weights[c * inputs..][..inputs]);
    ld32       $m5, $mvertex_base, 4
    add        $m11, $m5, $m11
    st32       $m11, $mworker_base, 1
    ld32       $m5, $mvertex_base, 1
    add        $m5, $m5, $m6
    st32       $m5, $mworker_base, 2
    ld32       $m7, $mvertex_base, 9
    ld32       $m10, $mvertex_base, 11
    st32       $m1, $mworker_base, 4
    st32       $m0, $mworker_base, 5
    brnz       $m0, .L0_4
    bri        .L0_7
.L0_3:
    // 30: for c in 0..=last_output {
    add        $m10, $m8, $m10
    ld32       $m11, $mworker_base, 1
    // 31: for p in 0..positions {
    ld32       $m0, $mworker_base, 5
    brz        $m0, .L0_7
.L0_4:
    // 31: for p in 0..positions {
    ld32       $m6, $mworker_base, 0
    // 33: partials[target + p * partials_step + c] += dot(position, weights[c * inputs..][..inputs]);
    tapack     $m0:1, $m11, $m10, $mzero
    bri        .L0_6
.L0_5:
    // 33: partials[target + p * partials_step + c] += dot(position, weights[c * inputs..][..inputs]);
    st32step   $a6, $mzero, $m5+=, $m3
.L0_6:
    // 33: partials[target + p * partials_step + c] += dot(position, weights[c * inputs..][..inputs]);
  { ld2x64pace $a4:5, $a2:3, $m0:1+=, $mzero, 0      ; uput       $FP_CLR, $a0 }
    rpt        $m9, (2f - 1f) / 8 - 1
1:
    // 33: partials[target + p * partials_step + c] += dot(position, weights[c * inputs..][..inputs]);
  { ld2x64pace $a4:5, $a2:3, $m0:1+=, $mzero, 0      ; f16v4cmac  $a4:5, $a2:3 }
2:
    // 33: partials[target + p * partials_step + c] += dot(position, weights[c * inputs..][..inputs]);
  { ld32       $a6, $mzero, $m5, 0                   ; f16v4cmac  $a4:5, $a2:3 }
    // 31: for p in 0..positions {
  { add        $m11, $m2, $m11                       ; f32v2gina  $a4:5, $azeros, 0 }
  { tapack     $m0:1, $m11, $m10, $mzero             ; f32add     $a7, $a4, $a5 }
  { brnzdec    $m6, .L0_5                            ; f32add     $a6, $a6, $a7 }
    st32step   $a6, $mzero, $m5+=, $m3
.L0_7:
    // 30: for c in 0..=last_output {
    ld32       $m5, $mworker_base, 2
    add        $m5, $m5, 4
    st32       $m5, $mworker_base, 2
    brnzdec    $m7, .L0_3
    // 26: for run in 0..(share >> 20) / 3 {
    ld32       $m1, $mworker_base, 4
    brnzdec    $m1, .L0_2
    // 6: vertex DotProducts(
    exitz      $mzero
.size __runCodelet_poplin__ConvPartialHorizontalMacWorker___half_float, . - __runCodelet_poplin__ConvPartialHorizontalMacWorker___half_float

#endif // __IPU__

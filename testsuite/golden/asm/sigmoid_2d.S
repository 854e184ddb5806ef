// Compiled by codelet from sigmoid_2d.vtx for ipu2.
#ifdef __IPU__

#include "poplar/StackSizeDefs.hpp"

#if __IPU_ARCH_VERSION__ < 2
#error "compiled for ipu2"
#endif

// A vertex for one worker. 156 bytes.
DEF_STACK_USAGE 0 __runCodelet_popops__UnaryOp2D___popops__expr__UnaryOpType__SIGMOID_half
.section .text.__runCodelet_popops__UnaryOp2D___popops__expr__UnaryOpType__SIGMOID_half, "ax"
.globl __runCodelet_popops__UnaryOp2D___popops__expr__UnaryOpType__SIGMOID_half
.type __runCodelet_popops__UnaryOp2D___popops__expr__UnaryOpType__SIGMOID_half, @function
.align 8
.worker
    nop // never runs: it aligns the loops below
__runCodelet_popops__UnaryOp2D___popops__expr__UnaryOpType__SIGMOID_half:
    // 4: requires y.len > 0
    ld32       $m8, $mvertex_base, 2
    // 6: for r in 0..y.len {
    add        $m6, $m8, -1
    // 7: for i in 0..y[r].len {
    ld32       $m5, $mvertex_base, 1
    ld32       $m7, $mvertex_base, 0
.L0_1:
    // 7: for i in 0..y[r].len {
    ld32       $m3, $mzero, $m5, 1
    ld32step   $m0, $mzero, $m7+=, 1
    ld32step   $m1, $mzero, $m5+=, 2
    shr        $m4, $m3, 2
    brnzdec    $m4, .L0_2
    and        $m2, $m3, 3
    brnzdec    $m2, .L0_4
    bri        .L0_3
.L0_2:
    // 8: y[r][i] = sigmoid(x[r][i]);
    ld64step   $a0:1, $mzero, $m0+=, 1
    // 7: for i in 0..y[r].len {
  { rpt        $m4, (2f - 1f) / 8 - 1                ; f16v2sigm  $a2, $a0 }
1:
    // 8: y[r][i] = sigmoid(x[r][i]);
  { ld64step   $a0:1, $mzero, $m0+=, 1               ; f16v2sigm  $a3, $a1 }
  { st64step   $a2:3, $mzero, $m1+=, 1               ; f16v2sigm  $a2, $a0 }
2:
    // 7: for i in 0..y[r].len {
    // 8: y[r][i] = sigmoid(x[r][i]);
  { and        $m2, $m3, 3                           ; f16v2sigm  $a3, $a1 }
    st64step   $a2:3, $mzero, $m1+=, 1
    brnzdec    $m2, .L0_4
.L0_3:
    // 6: for r in 0..y.len {
    brnzdec    $m6, .L0_1
    // 3: vertex Sigmoid2D(x: in [[f16] align 8] like y, y: out [[f16] align 8])
    exitz      $mzero
.L0_4:
    // 7: for i in 0..y[r].len {
    brnzdec    $m2, .L0_6
.L0_5:
    // 8: y[r][i] = sigmoid(x[r][i]);
    ldb16      $a4, $mzero, $m0, 0
  { ldb16      $a1, $mzero, $m1, 1                   ; f16v2sigm  $a0, $a4 }
    sort4x16lo $a5, $a0, $a1
    st32       $a5, $mzero, $m1, 0
    // 6: for r in 0..y.len {
    brnzdec    $m6, .L0_1
    exitz      $mzero
.L0_6:
    // 8: y[r][i] = sigmoid(x[r][i]);
    ld32step   $a6, $mzero, $m0+=, 1
    f16v2sigm  $a7, $a6
    st32step   $a7, $mzero, $m1+=, 1
    // 7: for i in 0..y[r].len {
    brnz       $m2, .L0_5
    bri        .L0_3
.size __runCodelet_popops__UnaryOp2D___popops__expr__UnaryOpType__SIGMOID_half, . - __runCodelet_popops__UnaryOp2D___popops__expr__UnaryOpType__SIGMOID_half

#endif // __IPU__

// Compiled by codelet from add_2d.vtx for ipu2.
#ifdef __IPU__

#include "poplar/StackSizeDefs.hpp"

#if __IPU_ARCH_VERSION__ < 2
#error "compiled for ipu2"
#endif

// A vertex for one worker. 284 bytes.
DEF_STACK_USAGE 0 __runCodelet_popops__BinaryOp2D___popops__expr__BinaryOpType__ADD_half
.section .text.__runCodelet_popops__BinaryOp2D___popops__expr__BinaryOpType__ADD_half, "ax"
.globl __runCodelet_popops__BinaryOp2D___popops__expr__BinaryOpType__ADD_half
.type __runCodelet_popops__BinaryOp2D___popops__expr__BinaryOpType__ADD_half, @function
.align 8
.worker
__runCodelet_popops__BinaryOp2D___popops__expr__BinaryOpType__ADD_half:
    // 4: for r in 0..total.len {
    ld32       $m2, $mvertex_base, 3
    brnzdec    $m2, .L0_1
    exitz      $mzero
.L0_1:
    // 5: for i in 0..total[r].len {
    ld32       $m9, $mvertex_base, 2
    ld32       $m1, $mvertex_base, 0
    ld32       $m0, $mvertex_base, 1
.L0_2:
    // 5: for i in 0..total[r].len {
    ld32       $m7, $mzero, $m9, 1
    ld32step   $m3, $mzero, $m1+=, 1
    ld32step   $m6, $mzero, $m0+=, 1
    ld32step   $m10, $mzero, $m9+=, 2
    cmpult     $m8, $m7, 160
    brnz       $m8, .L0_3
    sub        $m11, $m3, $m6
    abs        $m11, $m11
    cmpult     $m4, $m11, 0x8040
    brnz       $m4, .L0_3
    shr        $m11, $m7, 2
    // 6: total[r][i] = a[r][i] + b[r][i];
    tapack     $m4:5, $m3, $m6, $mzero
    add        $m8, $m11, -1
    ld2x64pace $a0:1, $a2:3, $m4:5+=, $mzero, 0
  { rpt        $m8, (2f - 1f) / 8 - 1                ; f16v4add   $a6:7, $a0:1, $a2:3 }
1:
    // 6: total[r][i] = a[r][i] + b[r][i];
  { ld2x64pace $a0:1, $a2:3, $m4:5+=, $mzero, 0      ; fnop }
  { st64step   $a6:7, $mzero, $m10+=, 1              ; f16v4add   $a6:7, $a0:1, $a2:3 }
2:
    // 6: total[r][i] = a[r][i] + b[r][i];
    st64step   $a6:7, $mzero, $m10+=, 1
    // 5: for i in 0..total[r].len {
    and        $m5, $m7, 3
    brnzdec    $m5, .L0_6
    bri        .L0_5
.L0_3:
    // 5: for i in 0..total[r].len {
    shr        $m8, $m7, 2
    brnzdec    $m8, .L0_4
    and        $m5, $m7, 3
    brnzdec    $m5, .L0_7
    bri        .L0_5
.L0_4:
    // 6: total[r][i] = a[r][i] + b[r][i];
    ld64step   $a4:5, $mzero, $m3+=, 1
  { ld64step   $a6:7, $mzero, $m6+=, 1               ; fnop }
    // 5: for i in 0..total[r].len {
  { rpt        $m8, (2f - 1f) / 8 - 1                ; f16v4add   $a0:1, $a4:5, $a6:7 }
1:
    // 6: total[r][i] = a[r][i] + b[r][i];
  { ld64step   $a2:3, $mzero, $m3+=, 1               ; fnop }
  { ld64step   $a4:5, $mzero, $m6+=, 1               ; fnop }
  { st64step   $a0:1, $mzero, $m10+=, 1              ; f16v4add   $a0:1, $a2:3, $a4:5 }
2:
    // 6: total[r][i] = a[r][i] + b[r][i];
    st64step   $a0:1, $mzero, $m10+=, 1
    // 5: for i in 0..total[r].len {
    and        $m5, $m7, 3
    brnzdec    $m5, .L0_7
.L0_5:
    // 4: for r in 0..total.len {
    brnzdec    $m2, .L0_2
    // 3: vertex Add2D(a: in [[f16] align 8] like total, b: in [[f16] align 8] like total, total: out [[f16] a...
    exitz      $mzero
.L0_6:
    // 6: total[r][i] = a[r][i] + b[r][i];
    add        $m3, $m3, 8
    add        $m4, $m6, 8
    // 5: for i in 0..total[r].len {
    mul        $m6, $m8, 8
    add        $m3, $m3, $m6
    add        $m6, $m4, $m6
.L0_7:
    // 5: for i in 0..total[r].len {
    brnzdec    $m5, .L0_9
.L0_8:
    // 6: total[r][i] = a[r][i] + b[r][i];
    ldb16      $a2, $mzero, $m3, 0
    ldb16      $a3, $mzero, $m6, 0
  { ldb16      $a5, $mzero, $m10, 1                  ; f16v2add   $a4, $a2, $a3 }
    sort4x16lo $a0, $a4, $a5
    st32       $a0, $mzero, $m10, 0
    // 4: for r in 0..total.len {
    brnzdec    $m2, .L0_2
    exitz      $mzero
.L0_9:
    // 6: total[r][i] = a[r][i] + b[r][i];
    ld32step   $a6, $mzero, $m3+=, 1
    ld32step   $a7, $mzero, $m6+=, 1
    f16v2add   $a1, $a6, $a7
    st32step   $a1, $mzero, $m10+=, 1
    // 5: for i in 0..total[r].len {
    brnz       $m5, .L0_8
    bri        .L0_5
.size __runCodelet_popops__BinaryOp2D___popops__expr__BinaryOpType__ADD_half, . - __runCodelet_popops__BinaryOp2D___popops__expr__BinaryOpType__ADD_half

#endif // __IPU__

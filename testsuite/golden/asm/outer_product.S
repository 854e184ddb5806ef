// Compiled by codelet from outer_product.vtx for ipu2.
#ifdef __IPU__

#include "poplar/StackSizeDefs.hpp"

#if __IPU_ARCH_VERSION__ < 2
#error "compiled for ipu2"
#endif

// A vertex for one worker. 832 bytes.
DEF_STACK_USAGE 0 __runCodelet_poplin__OuterProduct___float
.section .text.__runCodelet_poplin__OuterProduct___float, "ax"
.globl __runCodelet_poplin__OuterProduct___float
.type __runCodelet_poplin__OuterProduct___float, @function
.align 8
.worker
__runCodelet_poplin__OuterProduct___float:
    // 9: requires x.len > 0, products.len > 0, width > 0, apart(weights, products)
    ld32       $m5, $mvertex_base, 1
    ld32       $m1, $mvertex_base, 4
    ld32       $m0, $mvertex_base, 5
    // 12: if width < 16 {
    cmpult     $m2, $m0, 16
    // 13: for m in 0..products.len {
    add        $m4, $m1, -1
    brz        $m2, .L0_11
    and        $m2, $m0, 1
    brnz       $m2, .L0_3
    // 14: for j in 0..width {
    ld32       $m6, $mvertex_base, 2
    shl        $m11, $m0, 2
    shr        $m1, $m0, 1
    add        $m0, $m1, -1
    // 15: for i in 0..x.len {
    ld32       $m7, $mvertex_base, 0
    ld32       $m10, $mvertex_base, 3
    st32       $m0, $mworker_base, 0
.L0_1:
    // 15: for i in 0..x.len {
    ld32step   $m3, $mzero, $m10+=, 1
    // 14: for j in 0..width {
    mov        $m8, $m6
    ld32       $m9, $mworker_base, 0
.L0_2:
    // 15: for i in 0..x.len {
    ld64step   $a4:5, $mzero, $m8+=, 1
    mov        $m0, $m7
    mov        $m2, $m3
    // 16: products[m][i * width + j] = x[i] * weights[m * width + j];
    ld32step   $a0, $mzero, $m0+=, 1
  { rpt        $m5, (2f - 1f) / 8 - 1                ; fnop }
1:
    // 16: products[m][i * width + j] = x[i] * weights[m * width + j];
  { ld32step   $a0, $mzero, $m0+=, 1                 ; f32v2mul   $a2:3, $a0:B, $a4:5 }
  { st64step   $a2:3, $mzero, $m2+=, $m1             ; fnop }
2:
    // 14: for j in 0..width {
    add        $m3, $m3, 8
    brnzdec    $m9, .L0_2
    // 13: for m in 0..products.len {
    add        $m6, $m11, $m6
    brnzdec    $m4, .L0_1
    // 3: vertex OuterProduct(
    exitz      $mzero
.L0_3:
    // 14: for j in 0..width {
    ld32       $m9, $mvertex_base, 2
    shl        $m1, $m0, 2
    shr        $m7, $m0, 1
    add        $m2, $m7, -1
    // 15: for i in 0..x.len {
    ld32       $m3, $mvertex_base, 0
    ld32       $m6, $mvertex_base, 3
    // 13: for m in 0..products.len {
    st32       $m2, $mworker_base, 0
.L0_4:
    // 14: for j in 0..width {
    brz        $m7, .L0_8
    // 15: for i in 0..x.len {
    ld32       $m8, $mzero, $m6, 0
    mov        $m10, $m9
    ld32       $m11, $mworker_base, 0
    setzi      $m2, 0
    st32       $m4, $mworker_base, 1
    st32       $m7, $mworker_base, 2
.L0_5:
    // 15: for i in 0..x.len {
    ld32       $a7, $mzero, $m10, 1
    ld32step   $a6, $mzero, $m10+=, 2
    mov        $m7, $m3
    mov        $m4, $m8
    // 16: products[m][i * width + j] = x[i] * weights[m * width + j];
    ld32step   $a2, $mzero, $m7+=, 1
  { rpt        $m5, (2f - 1f) / 8 - 1                ; fnop }
1:
    // 15: for i in 0..x.len {
    // 16: products[m][i * width + j] = x[i] * weights[m * width + j];
  { ld32step   $a2, $mzero, $m7+=, 1                 ; f32v2mul   $a0:1, $a2:B, $a6:7 }
  { st32       $a1, $mzero, $m4, 1                   ; fnop }
  { st32       $a0, $mzero, $m4, 0                   ; fnop }
  { add        $m4, $m4, $m1                         ; fnop }
2:
    // 14: for j in 0..width {
    add        $m2, $m2, 2
    add        $m8, $m8, 8
    brnzdec    $m11, .L0_5
.L0_6:
    // 15: for i in 0..x.len {
    ld32       $a2, $mzero, $m10, 0
    ld32step   $m4, $mzero, $m6+=, 1
    shl        $m2, $m2, 2
    add        $m10, $m4, $m2
    mov        $m11, $m5
    mov        $m2, $m3
    ld32       $m7, $mworker_base, 2
.L0_7:
    // 15: for i in 0..x.len {
    min        $m8, $m11, 0xffff
    sub        $m11, $m11, $m8
    brnzdec    $m8, .L0_9
    brz        $m11, .L0_10
    bri        .L0_7
.L0_8:
    // 14: for j in 0..width {
    mov        $m10, $m9
    setzi      $m2, 0
    st32       $m4, $mworker_base, 1
    st32       $m7, $mworker_base, 2
    bri        .L0_6
.L0_9:
    // 16: products[m][i * width + j] = x[i] * weights[m * width + j];
  { ld32step   $a3, $mzero, $m2+=, 1                 ; fnop }
    // 15: for i in 0..x.len {
  { rpt        $m8, (2f - 1f) / 8 - 1                ; f32mul     $a0, $a3, $a2 }
1:
    // 16: products[m][i * width + j] = x[i] * weights[m * width + j];
  { ld32step   $a1, $mzero, $m2+=, 1                 ; fnop }
  { st32step   $a0, $mzero, $m10+=, $m0              ; f32mul     $a0, $a1, $a2 }
2:
    // 16: products[m][i * width + j] = x[i] * weights[m * width + j];
    st32step   $a0, $mzero, $m10+=, $m0
    // 15: for i in 0..x.len {
    brnz       $m11, .L0_7
.L0_10:
    // 13: for m in 0..products.len {
    add        $m9, $m1, $m9
    ld32       $m4, $mworker_base, 1
    brnzdec    $m4, .L0_4
    exitz      $mzero
.L0_11:
    // 21: for m in 0..products.len {
    and        $m6, $m0, 1
    // 22: for i in 0..x.len {
    add        $m1, $m5, -1
    brnz       $m6, .L0_14
    // 23: for j in 0..width {
    ld32       $m9, $mvertex_base, 0
    ld32       $m5, $mvertex_base, 2
    shl        $m2, $m0, 2
    ld32       $m3, $mvertex_base, 3
    shr        $m0, $m0, 1
    st32       $m0, $mworker_base, 0
.L0_12:
    // 23: for j in 0..width {
    ld32step   $m0, $mzero, $m3+=, 1
    // 22: for i in 0..x.len {
    mov        $m10, $m1
    mov        $m11, $m9
    ld32       $m6, $mworker_base, 0
    add        $m8, $m6, -2
.L0_13:
    // 23: for j in 0..width {
    ld32step   $a1, $mzero, $m11+=, 1
    mov        $m6, $m5
    // 24: products[m][i * width + j] = x[i] * weights[m * width + j];
    ld64step   $a4:5, $mzero, $m6+=, 1
  { ld64step   $a6:7, $mzero, $m6+=, 1               ; f32v2mul   $a4:5, $a1:B, $a4:5 }
    tapack     $m6:7, $m6, $mzero, $m0
  { rpt        $m8, (2f - 1f) / 8 - 1                ; fnop }
1:
    // 24: products[m][i * width + j] = x[i] * weights[m * width + j];
  { ldst64pace $a6:7, $a4:5, $m6:7+=, $mzero, 0      ; f32v2mul   $a4:5, $a1:B, $a6:7 }
2:
    // 24: products[m][i * width + j] = x[i] * weights[m * width + j];
  { st64pace   $a4:5, $m6:7+=, $mzero, 0             ; f32v2mul   $a6:7, $a1:B, $a6:7 }
    st64pace   $a6:7, $m6:7+=, $mzero, 0
    // 22: for i in 0..x.len {
    add        $m0, $m2, $m0
    brnzdec    $m10, .L0_13
    // 21: for m in 0..products.len {
    add        $m5, $m2, $m5
    brnzdec    $m4, .L0_12
    exitz      $mzero
.L0_14:
    // 23: for j in 0..width {
    ld32       $m3, $mvertex_base, 2
    shl        $m5, $m0, 2
    ld32       $m6, $mvertex_base, 3
    add        $m0, $m0, -1
    // 21: for m in 0..products.len {
    add        $m8, $m3, 4
    st32       $m1, $mworker_base, 0
    st32       $m6, $mworker_base, 1
.L0_15:
    // 22: for i in 0..x.len {
    ld32       $m6, $mworker_base, 1
    // 23: for j in 0..width {
    ld32step   $m9, $mzero, $m6+=, 1
    add        $m1, $m9, 4
    ld32       $m2, $mworker_base, 0
    ld32       $m7, $mvertex_base, 0
    st32       $m4, $mworker_base, 2
    st32       $m6, $mworker_base, 1
.L0_16:
    // 23: for j in 0..width {
    ld32step   $a0, $mzero, $m7+=, 1
    and        $m11, $m9, 7
    brnz       $m11, .L0_19
    // 9: requires x.len > 0, products.len > 0, width > 0, apart(weights, products)
    ld32       $m6, $mvertex_base, 5
    mov        $m10, $m3
    mov        $m11, $m9
    and        $m4, $m10, 7
    brnz       $m4, .L0_20
.L0_17:
    // 23: for j in 0..width {
    shr        $m4, $m6, 1
    add        $m4, $m4, -2
    // 24: products[m][i * width + j] = x[i] * weights[m * width + j];
    ld64step   $a2:3, $mzero, $m10+=, 1
  { ld64step   $a4:5, $mzero, $m10+=, 1              ; f32v2mul   $a6:7, $a0:B, $a2:3 }
    st32       $m8, $mworker_base, 3
    st32       $m9, $mworker_base, 4
    tapack     $m8:9, $m10, $mzero, $m11
  { rpt        $m4, (2f - 1f) / 8 - 1                ; fnop }
1:
    // 24: products[m][i * width + j] = x[i] * weights[m * width + j];
  { ldst64pace $a4:5, $a6:7, $m8:9+=, $mzero, 0      ; f32v2mul   $a6:7, $a0:B, $a4:5 }
2:
    // 24: products[m][i * width + j] = x[i] * weights[m * width + j];
  { st64pace   $a6:7, $m8:9+=, $mzero, 0             ; f32v2mul   $a6:7, $a0:B, $a4:5 }
    st64pace   $a6:7, $m8:9+=, $mzero, 0
    add        $m11, $m11, 16
    // 23: for j in 0..width {
    mul        $m8, $m4, 8
    add        $m4, $m10, $m8
    add        $m11, $m11, $m8
    ld32       $m8, $mworker_base, 3
    ld32       $m9, $mworker_base, 4
.L0_18:
    // 23: for j in 0..width {
    and        $m6, $m6, 1
    // 24: products[m][i * width + j] = x[i] * weights[m * width + j];
    ld32step   $a1, $mzero, $m4+=, 1
    rpt        $m6, (2f - 1f) / 8 - 1
1:
    // 24: products[m][i * width + j] = x[i] * weights[m * width + j];
  { ld32step   $a1, $mzero, $m4+=, 1                 ; f32mul     $a3, $a0, $a1 }
  { st32step   $a3, $mzero, $m11+=, 1                ; fnop }
2:
    // 22: for i in 0..x.len {
    add        $m9, $m5, $m9
    add        $m1, $m5, $m1
    brnzdec    $m2, .L0_16
    // 21: for m in 0..products.len {
    add        $m3, $m5, $m3
    add        $m8, $m5, $m8
    ld32       $m4, $mworker_base, 2
    brnzdec    $m4, .L0_15
    exitz      $mzero
.L0_19:
    // 24: products[m][i * width + j] = x[i] * weights[m * width + j];
    ld32       $a1, $mzero, $m3, 0
    // 23: for j in 0..width {
  { mov        $m6, $m0                              ; f32mul     $a1, $a0, $a1 }
    st32       $a1, $mzero, $m9, 0
    mov        $m10, $m8
    mov        $m11, $m1
    and        $m4, $m10, 7
    brz        $m4, .L0_17
.L0_20:
    // 23: for j in 0..width {
    shr        $m4, $m6, 1
    add        $m10, $m10, -4
    // 24: products[m][i * width + j] = x[i] * weights[m * width + j];
    ld64step   $a4:5, $mzero, $m10+=, 1
    ld64step   $a2:3, $mzero, $m10+=, 1
  { rpt        $m4, (2f - 1f) / 8 - 1                ; roll32     $a4:5, $a4:5, $a2:3 }
1:
    // 23: for j in 0..width {
    // 24: products[m][i * width + j] = x[i] * weights[m * width + j];
  { nop                                              ; f32v2mul   $a4:5, $a0:B, $a4:5 }
  { ld64step   $a2:3, $mzero, $m10+=, 1              ; mov        $a6:7, $a2:3 }
  { st64step   $a4:5, $mzero, $m11+=, 1              ; roll32     $a4:5, $a6:7, $a2:3 }
2:
    // 23: for j in 0..width {
    add        $m4, $m10, -12
    bri        .L0_18
.size __runCodelet_poplin__OuterProduct___float, . - __runCodelet_poplin__OuterProduct___float

#endif // __IPU__

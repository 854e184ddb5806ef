// Compiled by codelet from outer_product.vtx for ipu2.
#ifdef __IPU__

#include "poplar/StackSizeDefs.hpp"

#if __IPU_ARCH_VERSION__ < 2
#error "compiled for ipu2"
#endif

// A vertex for one worker. 1164 bytes.
DEF_STACK_USAGE 0 __runCodelet_poplin__OuterProduct___float
.section .text.__runCodelet_poplin__OuterProduct___float, "ax"
.globl __runCodelet_poplin__OuterProduct___float
.type __runCodelet_poplin__OuterProduct___float, @function
.align 8
.worker
__runCodelet_poplin__OuterProduct___float:
    // 9: requires x.len > 0, products.len > 0, width > 0, apart(weights, products)
    ld32       $m5, $mvertex_base, 1
    ld32       $m3, $mvertex_base, 4
    ld32       $m4, $mvertex_base, 5
    // 11: for m in 0..products.len {
    and        $m1, $m4, 1
    brnz       $m1, .L0_3
    cmpult     $m6, $m4, 30
    brz        $m6, .L0_24
    shr        $m7, $m4, 1
    cmpult     $m2, $m5, $m7
    brnz       $m2, .L0_24
    and        $m9, $m4, 3
    add        $m0, $m3, -1
    brz        $m9, .L0_21
    shl        $m2, $m4, 2
    // 12: for i in 0..x.len {
    ld32       $m11, $mvertex_base, 2
    add        $m6, $m7, -1
    ld32       $m8, $mvertex_base, 3
.L0_1:
    // 12: for i in 0..x.len {
    ld32step   $m1, $mzero, $m8+=, 1
    mov        $m9, $m11
    mov        $m10, $m6
.L0_2:
    // 12: for i in 0..x.len {
    ld64step   $a2:3, $mzero, $m9+=, 1
    ld32       $m4, $mvertex_base, 0
    // 14: products[m][i * width + j] = x[i] * weights[m * width + j];
    ld32step   $a4, $mzero, $m4+=, 1
    st32       $m4, $mworker_base, 0
    mov        $m4, $m1
    ld32       $m3, $mworker_base, 0
  { rpt        $m5, (2f - 1f) / 8 - 1                ; fnop }
1:
    // 14: products[m][i * width + j] = x[i] * weights[m * width + j];
  { ld32step   $a4, $mzero, $m3+=, 1                 ; f32v2mul   $a6:7, $a4:B, $a2:3 }
  { st64step   $a6:7, $mzero, $m4+=, $m7             ; fnop }
2:
    // 12: for i in 0..x.len {
    add        $m1, $m1, 8
    brnzdec    $m10, .L0_2
    // 11: for m in 0..products.len {
    add        $m11, $m2, $m11
    brnzdec    $m0, .L0_1
    exitz      $mzero
.L0_3:
    // 11: for m in 0..products.len {
    cmpult     $m1, $m4, 16
    brz        $m1, .L0_10
    shr        $m1, $m4, 1
    st32       $m1, $mworker_base, 0
    cmpult     $m6, $m1, $m5
    brz        $m6, .L0_10
    add        $m6, $m3, -1
    // 12: for i in 0..x.len {
    ld32       $m2, $mvertex_base, 2
    add        $m10, $m4, -1
    shl        $m3, $m4, 2
    st32       $m3, $mworker_base, 1
    add        $m3, $m1, -1
    ld32       $m7, $mvertex_base, 0
    ld32       $m0, $mvertex_base, 3
    st32       $m3, $mworker_base, 2
    brnz       $m1, .L0_6
.L0_4:
    // 12: for i in 0..x.len {
    setzi      $m3, 0
    st32       $m6, $mworker_base, 3
    mov        $m6, $m2
    bri        .L0_8
.L0_5:
    // 11: for m in 0..products.len {
    ld32       $m3, $mworker_base, 1
    add        $m2, $m3, $m2
    // 12: for i in 0..x.len {
    brz        $m1, .L0_4
.L0_6:
    // 12: for i in 0..x.len {
    ld32       $m11, $mzero, $m0, 0
    ld32       $m1, $mworker_base, 2
    setzi      $m3, 0
    st32       $m6, $mworker_base, 3
    mov        $m6, $m2
.L0_7:
    // 12: for i in 0..x.len {
    ld32       $a3, $mzero, $m6, 1
    ld32step   $a2, $mzero, $m6+=, 2
    mov        $m9, $m7
    mov        $m8, $m11
    // 14: products[m][i * width + j] = x[i] * weights[m * width + j];
    ld32step   $a4, $mzero, $m9+=, 1
  { rpt        $m5, (2f - 1f) / 8 - 1                ; fnop }
1:
    // 14: products[m][i * width + j] = x[i] * weights[m * width + j];
  { ld32step   $a4, $mzero, $m9+=, 1                 ; f32v2mul   $a0:1, $a4:B, $a2:3 }
  { st32step   $a0, $mzero, $m8+=, 1                 ; fnop }
  { st32step   $a1, $mzero, $m8+=, $m10              ; fnop }
2:
    // 12: for i in 0..x.len {
    add        $m3, $m3, 2
    add        $m11, $m11, 8
    brnzdec    $m1, .L0_7
.L0_8:
    // 12: for i in 0..x.len {
    ld32       $a2, $mzero, $m6, 0
    ld32step   $m9, $mzero, $m0+=, 1
    shl        $m3, $m3, 2
    add        $m11, $m9, $m3
    mov        $m8, $m7
    mov        $m6, $m5
    ld32       $m1, $mworker_base, 0
.L0_9:
    // 12: for i in 0..x.len {
    min        $m3, $m6, 0xffff
    sub        $m6, $m6, $m3
    add        $m3, $m3, -1
    // 14: products[m][i * width + j] = x[i] * weights[m * width + j];
    ld32step   $a3, $mzero, $m8+=, 1
  { rpt        $m3, (2f - 1f) / 8 - 1                ; f32mul     $a5, $a3, $a2 }
1:
    // 14: products[m][i * width + j] = x[i] * weights[m * width + j];
  { ld32step   $a4, $mzero, $m8+=, 1                 ; fnop }
  { st32step   $a5, $mzero, $m11+=, $m4              ; f32mul     $a5, $a4, $a2 }
2:
    // 14: products[m][i * width + j] = x[i] * weights[m * width + j];
    st32step   $a5, $mzero, $m11+=, $m4
    // 12: for i in 0..x.len {
    brnz       $m6, .L0_9
    // 11: for m in 0..products.len {
    ld32       $m6, $mworker_base, 3
    brnzdec    $m6, .L0_5
    exitz      $mzero
.L0_10:
    // 11: for m in 0..products.len {
    add        $m2, $m3, -1
    // 12: for i in 0..x.len {
    add        $m1, $m5, -1
    // 13: for j in 0..width {
    ld32       $m8, $mvertex_base, 2
    shl        $m3, $m4, 2
    ld32       $m5, $mvertex_base, 3
    cmpult     $m6, $m4, 13
    add        $m7, $m4, -1
    add        $m9, $m8, 4
    st32       $m1, $mworker_base, 0
    st32       $m5, $mworker_base, 1
    st32       $m7, $mworker_base, 2
    bri        .L0_16
.L0_11:
    // 14: products[m][i * width + j] = x[i] * weights[m * width + j];
    ld32       $a3, $mzero, $m8, 0
    // 13: for j in 0..width {
  { ld32       $m2, $mworker_base, 2                 ; f32mul     $a3, $a2, $a3 }
    st32       $a3, $mzero, $m10, 0
    mov        $m7, $m9
    mov        $m0, $m11
    and        $m4, $m7, 7
    brz        $m4, .L0_18
.L0_12:
    // 13: for j in 0..width {
    shr        $m4, $m2, 1
    add        $m7, $m7, -4
    add        $m4, $m4, -2
    // 14: products[m][i * width + j] = x[i] * weights[m * width + j];
    ld64step   $a6:7, $mzero, $m7+=, 1
    ld64       $a4:5, $mzero, $m7, 0
  { ld64step   $a0:1, $mzero, $m7+=, 1               ; roll32     $a6:7, $a6:7, $a4:5 }
  { ld64step   $a4:5, $mzero, $m7+=, 1               ; f32v2mul   $a6:7, $a2:B, $a6:7 }
    st32       $m11, $mworker_base, 4
    add        $m11, $m7, -8
    st32       $m10, $mworker_base, 5
    tapack     $m10:11, $m11, $mzero, $m0
  { rpt        $m4, (2f - 1f) / 8 - 1                ; fnop }
1:
    // 14: products[m][i * width + j] = x[i] * weights[m * width + j];
  { ldst64pace $a0:1, $a6:7, $m10:11+=, $mzero, 0    ; roll32     $a4:5, $a0:1, $a4:5 }
  { ld64step   $a4:5, $mzero, $m7+=, 1               ; f32v2mul   $a6:7, $a2:B, $a4:5 }
2:
    // 14: products[m][i * width + j] = x[i] * weights[m * width + j];
  { st64pace   $a6:7, $m10:11+=, $mzero, 0           ; roll32     $a4:5, $a0:1, $a4:5 }
  { add        $m0, $m0, 16                          ; f32v2mul   $a0:1, $a2:B, $a4:5 }
    st64pace   $a0:1, $m10:11+=, $mzero, 0
    // 13: for j in 0..width {
    mul        $m10, $m4, 8
    add        $m0, $m0, $m10
    add        $m7, $m7, -4
    bri        .L0_19
.L0_13:
    // 12: for i in 0..x.len {
    add        $m10, $m3, $m10
    add        $m11, $m3, $m11
    // 13: for j in 0..width {
    ld32step   $a2, $mzero, $m1+=, 1
    brz        $m6, .L0_17
.L0_14:
    // 9: requires x.len > 0, products.len > 0, width > 0, apart(weights, products)
    ld32       $m2, $mvertex_base, 5
    // 13: for j in 0..width {
    mov        $m7, $m8
    mov        $m0, $m10
    bri        .L0_20
.L0_15:
    // 11: for m in 0..products.len {
    add        $m8, $m3, $m8
    add        $m9, $m3, $m9
.L0_16:
    // 12: for i in 0..x.len {
    ld32       $m4, $mworker_base, 1
    // 13: for j in 0..width {
    ld32step   $m10, $mzero, $m4+=, 1
    add        $m11, $m10, 4
    ld32       $m5, $mworker_base, 0
    ld32       $m1, $mvertex_base, 0
    st32       $m2, $mworker_base, 3
    st32       $m4, $mworker_base, 1
    ld32step   $a2, $mzero, $m1+=, 1
    brnz       $m6, .L0_14
.L0_17:
    // 13: for j in 0..width {
    and        $m0, $m10, 7
    brnz       $m0, .L0_11
    // 9: requires x.len > 0, products.len > 0, width > 0, apart(weights, products)
    ld32       $m2, $mvertex_base, 5
    mov        $m7, $m8
    mov        $m0, $m10
    and        $m4, $m7, 7
    brnz       $m4, .L0_12
.L0_18:
    // 13: for j in 0..width {
    shr        $m4, $m2, 1
    add        $m4, $m4, -2
    // 14: products[m][i * width + j] = x[i] * weights[m * width + j];
    ld64step   $a0:1, $mzero, $m7+=, 1
  { ld64step   $a0:1, $mzero, $m7+=, 1               ; f32v2mul   $a6:7, $a2:B, $a0:1 }
    st32       $m10, $mworker_base, 5
    st32       $m11, $mworker_base, 4
    tapack     $m10:11, $m7, $mzero, $m0
    rpt        $m4, (2f - 1f) / 8 - 1
1:
    // 14: products[m][i * width + j] = x[i] * weights[m * width + j];
  { ldst64pace $a0:1, $a6:7, $m10:11+=, $mzero, 0    ; f32v2mul   $a6:7, $a2:B, $a0:1 }
2:
    // 14: products[m][i * width + j] = x[i] * weights[m * width + j];
  { st64pace   $a6:7, $m10:11+=, $mzero, 0           ; f32v2mul   $a6:7, $a2:B, $a0:1 }
    st64pace   $a6:7, $m10:11+=, $mzero, 0
    add        $m11, $m0, 16
    // 13: for j in 0..width {
    mul        $m10, $m4, 8
    add        $m7, $m7, $m10
    add        $m0, $m11, $m10
.L0_19:
    // 13: for j in 0..width {
    and        $m2, $m2, 1
    ld32       $m10, $mworker_base, 5
    ld32       $m11, $mworker_base, 4
.L0_20:
    // 14: products[m][i * width + j] = x[i] * weights[m * width + j];
    ld32step   $a5, $mzero, $m7+=, 1
    // 13: for j in 0..width {
    rpt        $m2, (2f - 1f) / 8 - 1
1:
    // 14: products[m][i * width + j] = x[i] * weights[m * width + j];
  { ld32step   $a5, $mzero, $m7+=, 1                 ; f32mul     $a4, $a2, $a5 }
  { st32step   $a4, $mzero, $m0+=, 1                 ; fnop }
2:
    // 12: for i in 0..x.len {
    brnzdec    $m5, .L0_13
    // 11: for m in 0..products.len {
    ld32       $m2, $mworker_base, 3
    brnzdec    $m2, .L0_15
    exitz      $mzero
.L0_21:
    // 11: for m in 0..products.len {
    shl        $m1, $m4, 2
    // 12: for i in 0..x.len {
    shr        $m9, $m4, 2
    add        $m4, $m9, -1
    ld32       $m10, $mvertex_base, 2
    ld32       $m9, $mvertex_base, 3
    add        $m6, $m7, -1
.L0_22:
    // 12: for i in 0..x.len {
    ld32step   $m8, $mzero, $m9+=, 1
    mov        $m3, $m10
    // 9: requires x.len > 0, products.len > 0, width > 0, apart(weights, products)
    ld32       $m5, $mvertex_base, 1
    add        $m11, $m5, -1
    mov        $m5, $m4
.L0_23:
    // 12: for i in 0..x.len {
    ld32       $m7, $mvertex_base, 0
    ld64       $a4:5, $mzero, $m3, 1
    ld64step   $a0:1, $mzero, $m3+=, 2
    // 14: products[m][i * width + j] = x[i] * weights[m * width + j];
    ld32step   $a2, $mzero, $m7+=, 1
  { mov        $m2, $m8                              ; f32v2mul   $a6:7, $a2:B, $a0:1 }
  { st64step   $a6:7, $mzero, $m2+=, 1               ; f32v2mul   $a6:7, $a2:B, $a4:5 }
    rpt        $m11, (2f - 1f) / 8 - 1
1:
    // 14: products[m][i * width + j] = x[i] * weights[m * width + j];
  { ld32step   $a2, $mzero, $m7+=, 1                 ; fnop }
  { st64step   $a6:7, $mzero, $m2+=, $m6             ; f32v2mul   $a6:7, $a2:B, $a0:1 }
  { st64step   $a6:7, $mzero, $m2+=, 1               ; f32v2mul   $a6:7, $a2:B, $a4:5 }
2:
    // 14: products[m][i * width + j] = x[i] * weights[m * width + j];
    st64step   $a6:7, $mzero, $m2+=, $m6
    // 12: for i in 0..x.len {
    add        $m8, $m8, 16
    brnzdec    $m5, .L0_23
    // 11: for m in 0..products.len {
    add        $m10, $m1, $m10
    brnzdec    $m0, .L0_22
    exitz      $mzero
.L0_24:
    // 11: for m in 0..products.len {
    add        $m0, $m3, -1
    // 12: for i in 0..x.len {
    add        $m6, $m5, -1
    // 13: for j in 0..width {
    ld32       $m1, $mvertex_base, 0
    ld32       $m2, $mvertex_base, 2
    shl        $m3, $m4, 2
    ld32       $m5, $mvertex_base, 3
    shr        $m7, $m4, 1
    ld32step   $m10, $mzero, $m5+=, 1
    mov        $m4, $m6
    mov        $m8, $m1
    ld32step   $a5, $mzero, $m8+=, 1
    mov        $m9, $m2
    add        $m11, $m7, -1
    // 14: products[m][i * width + j] = x[i] * weights[m * width + j];
    ld64step   $a6:7, $mzero, $m9+=, 1
    brnzdec    $m11, .L0_26
    bri        .L0_30
.L0_25:
    // 11: for m in 0..products.len {
    add        $m2, $m3, $m2
    // 13: for j in 0..width {
    ld32step   $m10, $mzero, $m5+=, 1
    // 12: for i in 0..x.len {
    mov        $m4, $m6
    mov        $m8, $m1
    ld32step   $a5, $mzero, $m8+=, 1
    mov        $m9, $m2
    add        $m11, $m7, -1
    // 14: products[m][i * width + j] = x[i] * weights[m * width + j];
    ld64step   $a6:7, $mzero, $m9+=, 1
    brnzdec    $m11, .L0_26
    bri        .L0_30
.L0_26:
    // 14: products[m][i * width + j] = x[i] * weights[m * width + j];
  { ld64step   $a2:3, $mzero, $m9+=, 1               ; f32v2mul   $a0:1, $a5:B, $a6:7 }
    // 13: for j in 0..width {
    st32       $m8, $mworker_base, 0
    tapack     $m8:9, $m9, $mzero, $m10
  { rpt        $m11, (2f - 1f) / 8 - 1               ; fnop }
1:
    // 14: products[m][i * width + j] = x[i] * weights[m * width + j];
  { ldst64pace $a2:3, $a0:1, $m8:9+=, $mzero, 0      ; f32v2mul   $a0:1, $a5:B, $a2:3 }
2:
    // 14: products[m][i * width + j] = x[i] * weights[m * width + j];
  { st64pace   $a0:1, $m8:9+=, $mzero, 0             ; f32v2mul   $a0:1, $a5:B, $a2:3 }
    st64pace   $a0:1, $m8:9+=, $mzero, 0
    // 12: for i in 0..x.len {
    brnzdec    $m4, .L0_28
.L0_27:
    // 11: for m in 0..products.len {
    brnzdec    $m0, .L0_25
    // 3: vertex OuterProduct(
    exitz      $mzero
.L0_28:
    // 13: for j in 0..width {
    ld32       $m8, $mworker_base, 0
.L0_29:
    // 12: for i in 0..x.len {
    add        $m10, $m3, $m10
    // 13: for j in 0..width {
    ld32step   $a5, $mzero, $m8+=, 1
    mov        $m9, $m2
    add        $m11, $m7, -1
    // 14: products[m][i * width + j] = x[i] * weights[m * width + j];
    ld64step   $a6:7, $mzero, $m9+=, 1
    brnzdec    $m11, .L0_26
.L0_30:
    // 14: products[m][i * width + j] = x[i] * weights[m * width + j];
    f32v2mul   $a4:5, $a5:B, $a6:7
    st64       $a4:5, $mzero, $m10, 0
    // 12: for i in 0..x.len {
    brnzdec    $m4, .L0_29
    bri        .L0_27
.size __runCodelet_poplin__OuterProduct___float, . - __runCodelet_poplin__OuterProduct___float

#endif // __IPU__

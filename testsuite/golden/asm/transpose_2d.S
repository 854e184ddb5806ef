// Compiled by codelet from transpose_2d.vtx for ipu2.
#ifdef __IPU__

#include "poplar/StackSizeDefs.hpp"

#if __IPU_ARCH_VERSION__ < 2
#error "compiled for ipu2"
#endif

// A vertex for one worker. 500 bytes.
DEF_STACK_USAGE 0 __runCodelet_popops__Transpose2d___float
.section .text.__runCodelet_popops__Transpose2d___float, "ax"
.globl __runCodelet_popops__Transpose2d___float
.type __runCodelet_popops__Transpose2d___float, @function
.align 8
.worker
__runCodelet_popops__Transpose2d___float:
    // 9: requires src.len > 0, rows > 0, cols > 0, apart(src, dst)
    ld32       $m6, $mvertex_base, 1
    ldz16      $m11, $mvertex_base, 6
    ldz16      $m10, $mvertex_base, 7
    // 11: for m in 0..src.len {
    and        $m9, $m10, 1
    // 12: for j in 0..u32(cols) {
    ld32       $m0, $mvertex_base, 0
    ld32       $m3, $mvertex_base, 2
    sub        $m1, $m3, $m0
    brnz       $m9, .L0_8
    cmpult     $m2, $m10, 512
    brz        $m2, .L0_8
    and        $m8, $m11, 1
    brnz       $m8, .L0_8
    shr        $m2, $m11, 1
    shr        $m3, $m10, 1
    cmpult     $m4, $m2, $m3
    brz        $m4, .L0_4
    cmpult     $m4, $m11, 512
    brz        $m4, .L0_4
    add        $m4, $m6, -1
    st32       $m0, $mworker_base, 0
    st32       $m1, $mworker_base, 1
    st32       $m2, $mworker_base, 2
.L0_1:
    // 12: for j in 0..u32(cols) {
    ld32       $m2, $mworker_base, 2
    add        $m1, $m2, -1
    ld32       $m0, $mworker_base, 0
    ld32       $m7, $mzero, $m0, 0
    // 9: requires src.len > 0, rows > 0, cols > 0, apart(src, dst)
    ldz16      $m10, $mvertex_base, 7
    shl        $m8, $m10, 2
    ld32       $m5, $mworker_base, 1
    ld32step   $m6, $m5, $m0+=, 1
    shl        $m9, $m11, 2
    add        $m9, $m6, $m9
    shl        $m5, $m10, 3
    st32       $m5, $mworker_base, 3
    add        $m10, $m3, -1
    st32       $m0, $mworker_base, 0
    st32       $m4, $mworker_base, 4
    bri        .L0_3
.L0_2:
    // 12: for j in 0..u32(cols) {
    ld32       $m5, $mworker_base, 3
    add        $m7, $m5, $m7
    add        $m6, $m6, 8
    add        $m9, $m9, 8
.L0_3:
    // 12: for j in 0..u32(cols) {
    mov        $m0, $m7
    mov        $m2, $m9
    // 14: dst[m][j * u32(rows) + i] = src[m][i * u32(cols) + j];
    ld64       $a0:1, $mzero, $m0, 0
    ld64step   $a2:3, $m8, $m0+=, 1
  { tapack     $m4:5, $m0, $mzero, $m6               ; sort4x32lo $a4:5, $a0:1, $a2:3 }
  { rpt        $m10, (2f - 1f) / 8 - 1               ; fnop }
1:
    // 14: dst[m][j * u32(rows) + i] = src[m][i * u32(cols) + j];
  { ldst64pace $a0:1, $a4:5, $m4:5+=, $m11, 4        ; sort4x32hi $a6:7, $a0:1, $a2:3 }
  { ld64step   $a2:3, $m8, $m0+=, 1                  ; fnop }
  { st64step   $a6:7, $mzero, $m2+=, $m11            ; sort4x32lo $a4:5, $a0:1, $a2:3 }
2:
    // 14: dst[m][j * u32(rows) + i] = src[m][i * u32(cols) + j];
  { st64pace   $a4:5, $m4:5+=, $m11, 1               ; sort4x32hi $a6:7, $a0:1, $a2:3 }
    st64step   $a6:7, $mzero, $m2+=, $m11
    // 12: for j in 0..u32(cols) {
    brnzdec    $m1, .L0_2
    // 11: for m in 0..src.len {
    ld32       $m4, $mworker_base, 4
    brnzdec    $m4, .L0_1
    // 3: vertex Transpose2D(
    exitz      $mzero
.L0_4:
    // 11: for m in 0..src.len {
    add        $m6, $m6, -1
    st32       $m0, $mworker_base, 0
    st32       $m1, $mworker_base, 1
    st32       $m2, $mworker_base, 2
    st32       $m3, $mworker_base, 3
.L0_5:
    // 12: for j in 0..u32(cols) {
    ld32       $m3, $mworker_base, 3
    add        $m4, $m3, -1
    // 13: for i in 0..u32(rows) {
    shl        $m9, $m10, 2
    ld32       $m1, $mworker_base, 0
    ld32       $m0, $mzero, $m1, 0
    ld32       $m2, $mworker_base, 1
    ld32step   $m2, $m2, $m1+=, 1
    // 9: requires src.len > 0, rows > 0, cols > 0, apart(src, dst)
    ldz16      $m11, $mvertex_base, 6
    shl        $m8, $m11, 3
    shl        $m7, $m11, 2
    add        $m5, $m2, $m7
    ld32       $m3, $mworker_base, 2
    add        $m11, $m3, -1
    st32       $m1, $mworker_base, 0
    st32       $m6, $mworker_base, 4
    bri        .L0_7
.L0_6:
    // 12: for j in 0..u32(cols) {
    add        $m0, $m0, 8
    add        $m2, $m8, $m2
    add        $m5, $m8, $m5
.L0_7:
    // 13: for i in 0..u32(rows) {
    mov        $m1, $m0
    mov        $m3, $m5
    // 14: dst[m][j * u32(rows) + i] = src[m][i * u32(cols) + j];
    ld64       $a4:5, $mzero, $m1, 0
    ld64step   $a6:7, $m9, $m1+=, $m10
  { tapack     $m6:7, $m1, $mzero, $m2               ; sort4x32lo $a0:1, $a4:5, $a6:7 }
    rpt        $m11, (2f - 1f) / 8 - 1
1:
    // 14: dst[m][j * u32(rows) + i] = src[m][i * u32(cols) + j];
  { ldst64pace $a4:5, $a0:1, $m6:7+=, $m10, 1        ; sort4x32hi $a2:3, $a4:5, $a6:7 }
  { ld64step   $a6:7, $m9, $m1+=, $m10               ; fnop }
  { st64step   $a2:3, $mzero, $m3+=, 1               ; sort4x32lo $a0:1, $a4:5, $a6:7 }
2:
    // 14: dst[m][j * u32(rows) + i] = src[m][i * u32(cols) + j];
  { st64pace   $a0:1, $m6:7+=, $m10, 0               ; sort4x32hi $a0:1, $a4:5, $a6:7 }
    st64       $a0:1, $mzero, $m3, 0
    // 12: for j in 0..u32(cols) {
    brnzdec    $m4, .L0_6
    // 11: for m in 0..src.len {
    ld32       $m6, $mworker_base, 4
    brnzdec    $m6, .L0_5
    exitz      $mzero
.L0_8:
    // 11: for m in 0..src.len {
    add        $m4, $m6, -1
.L0_9:
    // 12: for j in 0..u32(cols) {
    add        $m9, $m10, -1
    // 13: for i in 0..u32(rows) {
    ld32       $m5, $mzero, $m0, 0
    ld32step   $m8, $m1, $m0+=, 1
    shl        $m2, $m11, 2
    bri        .L0_11
.L0_10:
    // 12: for j in 0..u32(cols) {
    add        $m5, $m5, 4
    add        $m8, $m2, $m8
.L0_11:
    // 13: for i in 0..u32(rows) {
    mov        $m3, $m5
    mov        $m6, $m8
    rpt        $m11, (2f - 1f) / 8 - 1
1:
    // 14: dst[m][j * u32(rows) + i] = src[m][i * u32(cols) + j];
  { ld32step   $a4, $mzero, $m3+=, $m10              ; fnop }
  { st32step   $a4, $mzero, $m6+=, 1                 ; fnop }
2:
    // 12: for j in 0..u32(cols) {
    brnzdec    $m9, .L0_10
    // 11: for m in 0..src.len {
    brnzdec    $m4, .L0_9
    exitz      $mzero
.size __runCodelet_popops__Transpose2d___float, . - __runCodelet_popops__Transpose2d___float

#endif // __IPU__

// Compiled by codelet from transpose_2d.vtx for ipu2.
#ifdef __IPU__

#include "poplar/StackSizeDefs.hpp"

#if __IPU_ARCH_VERSION__ < 2
#error "compiled for ipu2"
#endif

// A vertex for one worker. 316 bytes.
DEF_STACK_USAGE 0 __runCodelet_popops__Transpose2d___float
.section .text.__runCodelet_popops__Transpose2d___float, "ax"
.globl __runCodelet_popops__Transpose2d___float
.type __runCodelet_popops__Transpose2d___float, @function
.align 8
.worker
__runCodelet_popops__Transpose2d___float:
    // 9: requires src.len > 0, rows > 0, cols > 0, apart(src, dst)
    ld32       $m10, $mvertex_base, 1
    ldz16      $m6, $mvertex_base, 6
    ldz16      $m1, $mvertex_base, 7
    // 11: for m in 0..src.len {
    and        $m7, $m1, 1
    brnz       $m7, .L0_3
    cmpult     $m8, $m1, 512
    brz        $m8, .L0_3
    and        $m11, $m6, 1
    brnz       $m11, .L0_3
    add        $m0, $m10, -1
    // 12: for j in 0..u32(cols) {
    shr        $m9, $m1, 1
    add        $m2, $m9, -1
    // 13: for i in 0..u32(rows) {
    shl        $m3, $m1, 2
    ld32       $m4, $mvertex_base, 0
    ld32       $m5, $mvertex_base, 2
    shl        $m11, $m6, 3
    shl        $m7, $m6, 2
    shr        $m6, $m6, 1
    st32       $m2, $mworker_base, 0
    st32       $m4, $mworker_base, 1
    st32       $m5, $mworker_base, 2
    st32       $m6, $mworker_base, 3
    st32       $m7, $mworker_base, 4
.L0_1:
    // 12: for j in 0..u32(cols) {
    ld32       $m4, $mworker_base, 1
    // 13: for i in 0..u32(rows) {
    ld32step   $m8, $mzero, $m4+=, 1
    ld32       $m5, $mworker_base, 2
    ld32step   $m9, $mzero, $m5+=, 1
    ld32       $m2, $mworker_base, 4
    add        $m10, $m2, $m9
    ld32       $m7, $mworker_base, 0
    ld32       $m2, $mworker_base, 3
    add        $m6, $m2, -1
    st32       $m0, $mworker_base, 5
    st32       $m4, $mworker_base, 1
    st32       $m5, $mworker_base, 2
.L0_2:
    // 13: for i in 0..u32(rows) {
    mov        $m0, $m8
    mov        $m2, $m10
    // 14: dst[m][j * u32(rows) + i] = src[m][i * u32(cols) + j];
    ld64       $a0:1, $mzero, $m0, 0
    ld64step   $a2:3, $m3, $m0+=, $m1
  { tapack     $m4:5, $m0, $mzero, $m9               ; sort4x32lo $a4:5, $a0:1, $a2:3 }
    rpt        $m6, (2f - 1f) / 8 - 1
1:
    // 14: dst[m][j * u32(rows) + i] = src[m][i * u32(cols) + j];
  { ldst64pace $a0:1, $a4:5, $m4:5+=, $m1, 1         ; sort4x32hi $a6:7, $a0:1, $a2:3 }
  { ld64step   $a2:3, $m3, $m0+=, $m1                ; fnop }
  { st64step   $a6:7, $mzero, $m2+=, 1               ; sort4x32lo $a4:5, $a0:1, $a2:3 }
2:
    // 14: dst[m][j * u32(rows) + i] = src[m][i * u32(cols) + j];
  { st64pace   $a4:5, $m4:5+=, $m1, 0                ; sort4x32hi $a2:3, $a0:1, $a2:3 }
    st64       $a2:3, $mzero, $m2, 0
    // 12: for j in 0..u32(cols) {
    add        $m8, $m8, 8
    add        $m9, $m11, $m9
    add        $m10, $m11, $m10
    brnzdec    $m7, .L0_2
    // 11: for m in 0..src.len {
    ld32       $m0, $mworker_base, 5
    brnzdec    $m0, .L0_1
    // 3: vertex Transpose2D(
    exitz      $mzero
.L0_3:
    // 11: for m in 0..src.len {
    add        $m4, $m10, -1
    // 12: for j in 0..u32(cols) {
    add        $m7, $m1, -1
    // 13: for i in 0..u32(rows) {
    ld32       $m8, $mvertex_base, 0
    ld32       $m11, $mvertex_base, 2
    shl        $m5, $m6, 2
.L0_4:
    // 13: for i in 0..u32(rows) {
    ld32step   $m0, $mzero, $m8+=, 1
    ld32step   $m2, $mzero, $m11+=, 1
    // 12: for j in 0..u32(cols) {
    mov        $m3, $m7
.L0_5:
    // 13: for i in 0..u32(rows) {
    mov        $m9, $m0
    mov        $m10, $m2
  { rpt        $m6, (2f - 1f) / 8 - 1                ; fnop }
1:
    // 14: dst[m][j * u32(rows) + i] = src[m][i * u32(cols) + j];
  { ld32step   $a0, $mzero, $m9+=, $m1               ; fnop }
  { st32step   $a0, $mzero, $m10+=, 1                ; fnop }
2:
    // 12: for j in 0..u32(cols) {
    add        $m0, $m0, 4
    add        $m2, $m5, $m2
    brnzdec    $m3, .L0_5
    // 11: for m in 0..src.len {
    brnzdec    $m4, .L0_4
    exitz      $mzero
.size __runCodelet_popops__Transpose2d___float, . - __runCodelet_popops__Transpose2d___float

#endif // __IPU__

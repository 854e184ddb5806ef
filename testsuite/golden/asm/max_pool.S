// Compiled by codelet from max_pool.vtx for ipu2.
#ifdef __IPU__

#include "poplar/StackSizeDefs.hpp"

#if __IPU_ARCH_VERSION__ < 2
#error "compiled for ipu2"
#endif

// A MultiVertex: all six workers enter here. 776 bytes.
DEF_STACK_USAGE 24 __runCodelet_popnn__MaxPooling___half
.section .text.__runCodelet_popnn__MaxPooling___half, "ax"
.globl __runCodelet_popnn__MaxPooling___half
.type __runCodelet_popnn__MaxPooling___half, @function
.align 8
.worker
__runCodelet_popnn__MaxPooling___half:
    // 25: let first = if worker == 0 { 0 } else { u32(strip_ends[worker - 1]) };
    add        $m11, $mworker_base, -24
    // 21: requires x_slice % 4 == 0, pooled_slice % 4 == 0
    ld32       $m1, $mvertex_base, 11
    get        $m5, $WSR
    and        $m3, $m5, 7
    // 42: for tap in 0..list.len / 3 {
    ld32       $m6, $mvertex_base, 3
    mov        $m4, $m3
    brnzdec    $m4, .L0_3
    setzi      $m9, 0
    // 26: let end = u32(strip_ends[worker]);
    ld32       $m4, $mvertex_base, 2
    ldz16      $m8, $m4, $m3
    // 29: let from = if first == taps.len { u32(positions) } else { u32(origins[2 * first]) };
    ld32       $m7, $mvertex_base, 4
    ld32       $m3, $mvertex_base, 5
    shr        $m2, $m3, 24
    shr        $m4, $m7, 24
    shuf8x8lo  $m2, $m2, $m4
    cmpeq      $m5, $m9, $m2
    brz        $m5, .L0_4
.L0_1:
    // 29: let from = if first == taps.len { u32(positions) } else { u32(origins[2 * first]) };
    ldz16      $m5, $mvertex_base, 12
    // 30: let to = if end == taps.len { u32(positions) } else { u32(origins[2 * end]) };
    cmpeq      $m2, $m8, $m2
    brz        $m2, .L0_5
.L0_2:
    // 30: let to = if end == taps.len { u32(positions) } else { u32(origins[2 * end]) };
    ldz16      $m10, $mvertex_base, 12
    bri        .L0_6
.L0_3:
    // 25: let first = if worker == 0 { 0 } else { u32(strip_ends[worker - 1]) };
    ld32       $m9, $mvertex_base, 2
    ldz16      $m9, $m9, $m4
    // 26: let end = u32(strip_ends[worker]);
    ld32       $m4, $mvertex_base, 2
    ldz16      $m8, $m4, $m3
    // 29: let from = if first == taps.len { u32(positions) } else { u32(origins[2 * first]) };
    ld32       $m7, $mvertex_base, 4
    ld32       $m3, $mvertex_base, 5
    shr        $m2, $m3, 24
    shr        $m4, $m7, 24
    shuf8x8lo  $m2, $m2, $m4
    cmpeq      $m5, $m9, $m2
    brnz       $m5, .L0_1
.L0_4:
    // 29: let from = if first == taps.len { u32(positions) } else { u32(origins[2 * first]) };
    shl        $m10, $m9, 1
    ldz16      $m5, $m6, $m10
    // 30: let to = if end == taps.len { u32(positions) } else { u32(origins[2 * end]) };
    cmpeq      $m2, $m8, $m2
    brnz       $m2, .L0_2
.L0_5:
    // 30: let to = if end == taps.len { u32(positions) } else { u32(origins[2 * end]) };
    shl        $m2, $m8, 1
    ldz16      $m10, $m6, $m2
.L0_6:
    // 31: let cleared = (to - from) * channels;
    // 38: results[from * channels + i] = f16::MIN;
  { setzi      $m2, 0xfffff                          ; setzi      $a0, 0xffbff }
  { or         $m2, $m2, 0xf00000                    ; or         $a0, $a0, 0xfbf00000 }
  { sub        $m4, $m10, $m5                        ; mov        $a1, $a0 }
    ldz16      $m10, $mvertex_base, 14
    add        $m6, $m10, 1
    shl        $m0, $m6, 2
    mul        $m4, $m4, $m0
    // 34: for slice in 0..=u32(last_slice) {
    ldz16      $m0, $mvertex_base, 13
    st32       $m0, $mworker_base, 0
    // 37: for i in 0..cleared {
    ld32       $m0, $mvertex_base, 0
    st32       $m0, $mworker_base, 1
    mul        $m7, $m5, $m10
    shl        $m7, $m7, 2
    shl        $m5, $m5, 2
    add        $m5, $m7, $m5
    shl        $m5, $m5, 1
    add        $m5, $m0, $m5
    shl        $m1, $m1, 1
    shr        $m4, $m4, 2
    // 40: for strip in first..end {
    sub        $m8, $m8, $m9
    max        $m7, $m8, 0
    st32       $m7, $mworker_base, 2
    add        $m10, $m7, -1
    st32       $m10, $mworker_base, 3
    // 42: for tap in 0..list.len / 3 {
    and        $m3, $m3, $m2
    st32       $m1, $mworker_base, 4
    // 29: let from = if first == taps.len { u32(positions) } else { u32(origins[2 * first]) };
    ld32       $m1, $mvertex_base, 4
    and        $m1, $m1, $m2
    st32       $m1, $mworker_base, 5
    // 48: for p in 0..=last {
    ld32       $m2, $mvertex_base, 1
    st32       $m2, $mworker_base, 6
    // 21: requires x_slice % 4 == 0, pooled_slice % 4 == 0
    ld32       $m0, $mvertex_base, 10
    shl        $m0, $m0, 1
    shl        $m9, $m9, 2
    add        $m8, $m3, $m9
    st32       $m8, $mworker_base, 7
    st32       $m0, $mworker_base, 8
    ld32       $m0, $mvertex_base, 3
    add        $m3, $m0, $m9
    st32       $m3, $mworker_base, 9
    shl        $m6, $m6, 3
    st32       $m4, $mworker_base, 10
    ld32       $m0, $mworker_base, 1
    ld32       $m4, $mworker_base, 0
    bri        .L0_15
.L0_7:
    // 40: for strip in first..end {
    ld32       $m0, $mworker_base, 1
    ld32       $m1, $mworker_base, 5
    ld32       $m2, $mworker_base, 6
    // 42: for tap in 0..list.len / 3 {
    ld32step   $m9, $mzero, $m8+=, 1
    shr        $m7, $m9, 20
    mul        $m7, $m7, 2731
    shr        $m7, $m7, 13
    brnzdec    $m7, .L0_9
.L0_8:
    // 40: for strip in first..end {
    add        $m3, $m3, 4
    brnzdec    $m10, .L0_7
    bri        .L0_12
.L0_9:
    // 42: for tap in 0..list.len / 3 {
    st32       $m10, $m11, 1
    ldz16      $m10, $mzero, $m3, 0
    st32       $m8, $m11, 2
    ldz16      $m8, $mzero, $m3, 1
    st32       $m3, $m11, 3
    setzi      $m3, 0xfffff
    and        $m9, $m9, $m3
    shl        $m9, $m9, 1
    add        $m9, $m1, $m9
    mul        $m10, $m6, $m10
    add        $m10, $m0, $m10
    mul        $m8, $m6, $m8
    add        $m8, $m2, $m8
    st32       $m8, $m11, 4
    st32       $m10, $m11, 5
.L0_10:
    // 44: let source = (u32(origins[2 * strip + 1]) + u32(list[3 * tap + 1])) * channels;
    ldz16      $m1, $mzero, $m9, 1
    // 45: let last = u32(list[3 * tap + 2]);
    ldz16      $m2, $mzero, $m9, 2
    // 43: let target = (u32(origins[2 * strip]) + u32(list[3 * tap])) * channels;
    ldz16step  $m10, $mzero, $m9+=, 3
    // 48: for p in 0..=last {
    mul        $m10, $m6, $m10
    // 47: for c in 0..channels {
    ld32       $m0, $m11, 5
    add        $m3, $m0, $m10
    mul        $m1, $m6, $m1
    ld32       $m8, $m11, 4
    add        $m10, $m8, $m1
    // 31: let cleared = (to - from) * channels;
    ldz16      $m8, $mvertex_base, 14
.L0_11:
    // 48: for p in 0..=last {
    mov        $m0, $m3
    mov        $m1, $m10
    // 50: results[at] = max(results[at], inputs[source + 4 * p * x_stride + c]);
    ld64step   $a4:5, $mzero, $m1+=, $m5
    ld64       $a2:3, $mzero, $m0, 0
    rpt        $m2, (2f - 1f) / 8 - 1
1:
    // 50: results[at] = max(results[at], inputs[source + 4 * p * x_stride + c]);
  { ld64step   $a4:5, $mzero, $m1+=, $m5             ; f16v4max   $a2:3, $a2:3, $a4:5 }
  { st64step   $a2:3, $mzero, $m0+=, $m4             ; fnop }
  { ld64       $a2:3, $mzero, $m0, 0                 ; fnop }
2:
    // 47: for c in 0..channels {
    // 50: results[at] = max(results[at], inputs[source + 4 * p * x_stride + c]);
  { add        $m3, $m3, 8                           ; f16v4max   $a6:7, $a2:3, $a4:5 }
    st64step   $a6:7, $mzero, $m0+=, $m4
    add        $m10, $m10, 8
    brnzdec    $m8, .L0_11
    // 42: for tap in 0..list.len / 3 {
    brnzdec    $m7, .L0_10
    ld32       $m3, $m11, 3
    ld32       $m8, $m11, 2
    ld32       $m10, $m11, 1
    // 40: for strip in first..end {
    add        $m3, $m3, 4
    brnzdec    $m10, .L0_7
.L0_12:
    // 34: for slice in 0..=u32(last_slice) {
    ld32       $m0, $m11, 0
    ld32       $m1, $mworker_base, 4
    add        $m5, $m1, $m0
    ld32       $m2, $mworker_base, 1
    add        $m0, $m1, $m2
    st32       $m0, $mworker_base, 1
    ld32       $m3, $mworker_base, 8
    ld32       $m7, $mworker_base, 6
    add        $m2, $m3, $m7
    st32       $m2, $mworker_base, 6
    ld32       $m4, $mworker_base, 0
    brnzdec    $m4, .L0_14
    // 7: vertex MaxPool(
    exitz      $mzero
.L0_13:
    // 40: for strip in first..end {
    st32       $m5, $m11, 0
    // 34: for slice in 0..=u32(last_slice) {
    ld32       $m0, $m11, 0
    ld32       $m1, $mworker_base, 4
    add        $m5, $m1, $m0
    ld32       $m2, $mworker_base, 1
    add        $m0, $m1, $m2
    st32       $m0, $mworker_base, 1
    ld32       $m3, $mworker_base, 8
    ld32       $m7, $mworker_base, 6
    add        $m2, $m3, $m7
    st32       $m2, $mworker_base, 6
    ld32       $m4, $mworker_base, 0
    brnzdec    $m4, .L0_14
    exitz      $mzero
.L0_14:
    // 34: for slice in 0..=u32(last_slice) {
    ld32       $m1, $mworker_base, 5
    ld32       $m8, $mworker_base, 7
    ld32       $m7, $mworker_base, 2
    ld32       $m10, $mworker_base, 3
    ld32       $m3, $mworker_base, 9
.L0_15:
    // 37: for i in 0..cleared {
    st32       $m4, $mworker_base, 0
    mov        $m9, $m5
    ld32       $m4, $mworker_base, 10
  { rpt        $m4, (2f - 1f) / 8 - 1                ; fnop }
1:
    // 38: results[from * channels + i] = f16::MIN;
  { st64step   $a0:1, $mzero, $m9+=, 1               ; fnop }
2:
    // 40: for strip in first..end {
    brz        $m7, .L0_13
    st32       $m5, $m11, 0
    // 48: for p in 0..=last {
    ld32       $m4, $mvertex_base, 9
    ld32       $m5, $mvertex_base, 8
    // 42: for tap in 0..list.len / 3 {
    ld32step   $m9, $mzero, $m8+=, 1
    shr        $m7, $m9, 20
    mul        $m7, $m7, 2731
    shr        $m7, $m7, 13
    brnzdec    $m7, .L0_9
    bri        .L0_8
.size __runCodelet_popnn__MaxPooling___half, . - __runCodelet_popnn__MaxPooling___half

#endif // __IPU__

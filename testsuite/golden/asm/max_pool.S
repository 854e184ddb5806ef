// Compiled by codelet from max_pool.vtx for ipu2.
#ifdef __IPU__

#include "poplar/StackSizeDefs.hpp"

#if __IPU_ARCH_VERSION__ < 2
#error "compiled for ipu2"
#endif

// A MultiVertex: all six workers enter here. 720 bytes.
DEF_STACK_USAGE 32 __runCodelet_popnn__MaxPooling___half
.section .text.__runCodelet_popnn__MaxPooling___half, "ax"
.globl __runCodelet_popnn__MaxPooling___half
.type __runCodelet_popnn__MaxPooling___half, @function
.align 8
.worker
__runCodelet_popnn__MaxPooling___half:
    // 25: let first = if worker == 0 { 0 } else { u32(strip_ends[worker - 1]) };
    add        $m11, $mworker_base, -32
    // 21: requires x_slice % 4 == 0, pooled_slice % 4 == 0
    ld32       $m1, $mvertex_base, 11
    get        $m3, $WSR
    and        $m4, $m3, 7
    // 42: for tap in 0..list.len / 3 {
    ld32       $m5, $mvertex_base, 3
    mov        $m6, $m4
    brnzdec    $m6, .L0_3
    setzi      $m0, 0
    // 26: let end = u32(strip_ends[worker]);
    ld32       $m6, $mvertex_base, 2
    ldz16      $m9, $m6, $m4
    // 29: let from = if first == taps.len { u32(positions) } else { u32(origins[2 * first]) };
    ld32       $m2, $mvertex_base, 4
    ld32       $m7, $mvertex_base, 5
    shr        $m3, $m7, 24
    shr        $m6, $m2, 24
    shuf8x8lo  $m6, $m3, $m6
    cmpeq      $m4, $m0, $m6
    brz        $m4, .L0_4
.L0_1:
    // 29: let from = if first == taps.len { u32(positions) } else { u32(origins[2 * first]) };
    ldz16      $m10, $mvertex_base, 12
    // 30: let to = if end == taps.len { u32(positions) } else { u32(origins[2 * end]) };
    cmpeq      $m8, $m9, $m6
    brz        $m8, .L0_5
.L0_2:
    // 30: let to = if end == taps.len { u32(positions) } else { u32(origins[2 * end]) };
    ldz16      $m3, $mvertex_base, 12
    bri        .L0_6
.L0_3:
    // 25: let first = if worker == 0 { 0 } else { u32(strip_ends[worker - 1]) };
    ld32       $m9, $mvertex_base, 2
    ldz16      $m0, $m9, $m6
    // 26: let end = u32(strip_ends[worker]);
    ld32       $m6, $mvertex_base, 2
    ldz16      $m9, $m6, $m4
    // 29: let from = if first == taps.len { u32(positions) } else { u32(origins[2 * first]) };
    ld32       $m2, $mvertex_base, 4
    ld32       $m7, $mvertex_base, 5
    shr        $m3, $m7, 24
    shr        $m6, $m2, 24
    shuf8x8lo  $m6, $m3, $m6
    cmpeq      $m4, $m0, $m6
    brnz       $m4, .L0_1
.L0_4:
    // 29: let from = if first == taps.len { u32(positions) } else { u32(origins[2 * first]) };
    shl        $m4, $m0, 1
    ldz16      $m10, $m5, $m4
    // 30: let to = if end == taps.len { u32(positions) } else { u32(origins[2 * end]) };
    cmpeq      $m8, $m9, $m6
    brnz       $m8, .L0_2
.L0_5:
    // 30: let to = if end == taps.len { u32(positions) } else { u32(origins[2 * end]) };
    shl        $m8, $m9, 1
    ldz16      $m3, $m5, $m8
.L0_6:
    // 31: let cleared = (to - from) * channels;
    // 38: results[from * channels + i] = f16::MIN;
  { setzi      $m6, 0xfffff                          ; setzi      $a0, 0xffbff }
  { sub        $m3, $m3, $m10                        ; or         $a0, $a0, 0xfbf00000 }
  { ldz16      $m8, $mvertex_base, 14                ; mov        $a1, $a0 }
    add        $m5, $m8, 1
    shl        $m2, $m5, 2
    mul        $m4, $m3, $m2
    // 34: for slice in 0..=u32(last_slice) {
    ldz16      $m2, $mvertex_base, 13
    st32       $m2, $mworker_base, 0
    // 37: for i in 0..cleared {
    ld32       $m3, $mvertex_base, 0
    mul        $m2, $m10, $m8
    shl        $m2, $m2, 2
    shl        $m8, $m10, 2
    add        $m2, $m2, $m8
    shl        $m2, $m2, 1
    add        $m2, $m3, $m2
    st32       $m2, $mworker_base, 1
    shl        $m8, $m1, 1
    shr        $m4, $m4, 2
    // 40: for strip in first..end {
    sub        $m1, $m9, $m0
    max        $m1, $m1, 0
    add        $m10, $m1, -1
    st32       $m10, $mworker_base, 2
    // 42: for tap in 0..list.len / 3 {
    and        $m9, $m7, $m6
    st32       $m8, $mworker_base, 3
    // 29: let from = if first == taps.len { u32(positions) } else { u32(origins[2 * first]) };
    ld32       $m8, $mvertex_base, 4
    and        $m7, $m8, $m6
    st32       $m7, $mworker_base, 4
    // 48: for p in 0..=last {
    ld32       $m8, $mvertex_base, 1
    st32       $m8, $mworker_base, 5
    // 21: requires x_slice % 4 == 0, pooled_slice % 4 == 0
    ld32       $m6, $mvertex_base, 10
    shl        $m6, $m6, 1
    shl        $m0, $m0, 2
    add        $m9, $m9, $m0
    st32       $m9, $mworker_base, 6
    st32       $m6, $mworker_base, 7
    ld32       $m6, $mvertex_base, 3
    add        $m6, $m6, $m0
    shl        $m5, $m5, 3
    st32       $m4, $mworker_base, 8
    st32       $m1, $mworker_base, 9
    st32       $m6, $mworker_base, 10
    ld32       $m0, $mworker_base, 0
    bri        .L0_15
.L0_7:
    // 42: for tap in 0..list.len / 3 {
    ldz16      $m9, $mzero, $m1, 0
    st32       $m10, $m11, 1
    ldz16      $m10, $mzero, $m1, 1
    st32       $m1, $m11, 2
    // 31: let cleared = (to - from) * channels;
    setzi      $m1, 0xfffff
    and        $m2, $m2, $m1
    shl        $m2, $m2, 1
    add        $m1, $m7, $m2
    mul        $m9, $m5, $m9
    add        $m9, $m3, $m9
    st32       $m9, $m11, 3
    mul        $m10, $m5, $m10
    add        $m10, $m8, $m10
    st32       $m1, $m11, 4
    st32       $m10, $m11, 5
.L0_8:
    // 47: for c in 0..channels {
    ld32       $m9, $m11, 4
    // 44: let source = (u32(origins[2 * strip + 1]) + u32(list[3 * tap + 1])) * channels;
    ldz16      $m2, $mzero, $m9, 1
    // 45: let last = u32(list[3 * tap + 2]);
    ldz16      $m8, $mzero, $m9, 2
    // 43: let target = (u32(origins[2 * strip]) + u32(list[3 * tap])) * channels;
    ldz16step  $m10, $mzero, $m9+=, 3
    // 48: for p in 0..=last {
    mul        $m1, $m5, $m10
    ld32       $m10, $m11, 3
    add        $m10, $m10, $m1
    mul        $m2, $m5, $m2
    ld32       $m1, $m11, 5
    add        $m2, $m1, $m2
    // 31: let cleared = (to - from) * channels;
    ldz16      $m7, $mvertex_base, 14
    st32       $m9, $m11, 4
    st32       $m0, $m11, 6
    ld32       $m9, $m11, 0
.L0_9:
    // 48: for p in 0..=last {
    mov        $m0, $m10
    mov        $m1, $m2
    // 50: results[at] = max(results[at], inputs[source + 4 * p * x_stride + c]);
    ld64step   $a4:5, $mzero, $m1+=, $m6
    ld64       $a2:3, $mzero, $m0, 0
  { rpt        $m8, (2f - 1f) / 8 - 1                ; fnop }
1:
    // 50: results[at] = max(results[at], inputs[source + 4 * p * x_stride + c]);
  { ld64step   $a4:5, $mzero, $m1+=, $m6             ; f16v4max   $a2:3, $a2:3, $a4:5 }
  { st64step   $a2:3, $mzero, $m0+=, $m4             ; fnop }
  { ld64       $a2:3, $mzero, $m0, 0                 ; fnop }
2:
    // 47: for c in 0..channels {
    // 50: results[at] = max(results[at], inputs[source + 4 * p * x_stride + c]);
  { add        $m10, $m10, 8                         ; f16v4max   $a6:7, $a2:3, $a4:5 }
    st64step   $a6:7, $mzero, $m0+=, $m4
    add        $m2, $m2, 8
    brnzdec    $m7, .L0_9
    // 42: for tap in 0..list.len / 3 {
    ld32       $m0, $m11, 6
    brnzdec    $m0, .L0_8
    ld32       $m10, $m11, 1
    // 40: for strip in first..end {
    brnzdec    $m10, .L0_11
.L0_10:
    // 34: for slice in 0..=u32(last_slice) {
    ld32       $m1, $mworker_base, 3
    ld32       $m2, $mworker_base, 1
    add        $m2, $m1, $m2
    st32       $m2, $mworker_base, 1
    add        $m3, $m1, $m3
    ld32       $m1, $mworker_base, 7
    ld32       $m8, $mworker_base, 5
    add        $m8, $m1, $m8
    st32       $m8, $mworker_base, 5
    ld32       $m0, $mworker_base, 0
    brnzdec    $m0, .L0_14
    // 7: vertex MaxPool(
    exitz      $mzero
.L0_11:
    // 42: for tap in 0..list.len / 3 {
    ld32       $m1, $m11, 2
.L0_12:
    // 40: for strip in first..end {
    add        $m1, $m1, 4
    ld32       $m7, $mworker_base, 4
    ld32       $m8, $mworker_base, 5
    // 42: for tap in 0..list.len / 3 {
    ld32step   $m2, $mzero, $m9+=, 1
    st32       $m9, $m11, 0
    shr        $m0, $m2, 20
    mul        $m0, $m0, 2731
    shr        $m0, $m0, 13
    brnzdec    $m0, .L0_7
.L0_13:
    // 40: for strip in first..end {
    brnzdec    $m10, .L0_12
    bri        .L0_10
.L0_14:
    // 34: for slice in 0..=u32(last_slice) {
    ld32       $m7, $mworker_base, 4
    ld32       $m9, $mworker_base, 6
    ld32       $m10, $mworker_base, 2
.L0_15:
    // 37: for i in 0..cleared {
    st32       $m0, $mworker_base, 0
    ld32       $m0, $mworker_base, 8
    ld32       $m4, $mworker_base, 9
    ld32       $m1, $mworker_base, 10
  { rpt        $m0, (2f - 1f) / 8 - 1                ; fnop }
1:
    // 38: results[from * channels + i] = f16::MIN;
  { st64step   $a0:1, $mzero, $m2+=, 1               ; fnop }
2:
    // 40: for strip in first..end {
    brz        $m4, .L0_10
    // 48: for p in 0..=last {
    ld32       $m4, $mvertex_base, 9
    ld32       $m6, $mvertex_base, 8
    // 42: for tap in 0..list.len / 3 {
    ld32step   $m2, $mzero, $m9+=, 1
    st32       $m9, $m11, 0
    shr        $m0, $m2, 20
    mul        $m0, $m0, 2731
    shr        $m0, $m0, 13
    brnzdec    $m0, .L0_7
    bri        .L0_13
.size __runCodelet_popnn__MaxPooling___half, . - __runCodelet_popnn__MaxPooling___half

#endif // __IPU__

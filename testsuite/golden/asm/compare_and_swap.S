// Compiled by codelet from compare_and_swap.vtx for ipu2.
#ifdef __IPU__

#include "poplar/StackSizeDefs.hpp"

#if __IPU_ARCH_VERSION__ < 2
#error "compiled for ipu2"
#endif

// A MultiVertex: all six workers enter here. 1248 bytes.
DEF_STACK_USAGE 0 __runCodelet_popops__CompareAndSwapAtDistanceKeyVal___float_float_false_false
.section .text.__runCodelet_popops__CompareAndSwapAtDistanceKeyVal___float_float_false_false, "ax"
.globl __runCodelet_popops__CompareAndSwapAtDistanceKeyVal___float_float_false_false
.type __runCodelet_popops__CompareAndSwapAtDistanceKeyVal___float_float_false_false, @function
.align 8
.worker
__runCodelet_popops__CompareAndSwapAtDistanceKeyVal___float_float_false_false:
    // 16: if worker_id() >= worklists.len { return; }
    get        $m0, $WSR
    and        $m1, $m0, 7
    ld32       $m6, $mvertex_base, 3
    cmpult     $m11, $m1, $m6
    brz        $m11, .L0_16
    // 9: if if ascending { low > high } else { low < high } {
    ld32       $m9, $mvertex_base, 0
    // 11: swap(values[p], values[p + distance]);
    ld32       $m2, $mvertex_base, 1
    sub        $m6, $m2, $m9
    // 19: let mut ascending = state & 1 == 1;
    ld32       $m7, $mvertex_base, 2
    ld32       $m0, $m7, $m1
    ld32       $m5, $m0, 1
    and        $m2, $m5, 1
    // 20: let mut left = change_order - i32(state >> 1);
    ld32       $m1, $mvertex_base, 4
    shr        $m11, $m5, 1
    sub        $m4, $m1, $m11
    // 21: let mut p = i32(list[1]);
    ldz16      $m11, $m0, 1
    // 22: let mut run = i32(list[4]);
    ldz16      $m3, $m0, 4
    // 23: let mut entries = u32(list[0]);
    ldz16step  $m5, $mzero, $m0+=, 5
    // 25: loop {
    shl        $m7, $m11, 2
    add        $m7, $m9, $m7
    add        $m11, $m7, -16
.L0_1:
    // 29: let mut span = min(n, left);
    ldz16      $m10, $mzero, $m0, 1
    // 26: let distance = i32(list[at]);
    ldz16      $m9, $mzero, $m0, 0
    min        $m7, $m4, $m10
    // 30: n -= left;
    sub        $m4, $m10, $m4
    // 31: loop {
    cmpeq      $m8, $m9, 1
    brnz       $m8, .L0_9
    cmpeq      $m8, $m9, 2
    brnz       $m8, .L0_37
    // 9: if if ascending { low > high } else { low < high } {
    shl        $m10, $m9, 2
    // 11: swap(values[p], values[p + distance]);
    add        $m8, $m6, $m10
    st32       $m0, $mworker_base, 0
    // 43: for _ in 0..run { order(keys, values, p, distance, ascending); p += 1; }
    add        $m0, $mzero, 16
    st32       $m5, $mworker_base, 1
.L0_2:
    // 40: loop {
    brz        $m2, .L0_42
.L0_3:
    // 42: span -= run;
    sub        $m7, $m7, $m3
    // 43: for _ in 0..run { order(keys, values, p, distance, ascending); p += 1; }
    add        $m3, $m3, -1
.L0_4:
    // 9: if if ascending { low > high } else { low < high } {
    ld32step   $a0, $m0, $m11+=, 1
    ld32       $a1, $m10, $m11, 3
    // 43: for _ in 0..run { order(keys, values, p, distance, ascending); p += 1; }
  { brnzdec    $m3, .L0_38                           ; f32cmplt   $a4, $a1, $a0 }
.L0_5:
    // 9: if if ascending { low > high } else { low < high } {
    atom       $m5, $a4
    brz        $m5, .L0_6
    // 10: swap(keys[p], keys[p + distance]);
    st32       $a1, $mzero, $m11, 3
    st32       $a0, $m10, $m11, 3
    // 11: swap(values[p], values[p + distance]);
    ld32       $a6, $m6, $m11, 3
    ld32       $a7, $m8, $m11, 3
    st32       $a7, $m6, $m11, 3
    st32       $a6, $m8, $m11, 3
.L0_6:
    // 44: p += distance;
    add        $m11, $m10, $m11
    // 46: run = min(distance, span);
    min        $m3, $m9, $m7
    // 45: if span == 0 { break; }
    brnz       $m7, .L0_3
.L0_7:
    // 49: if n < 0 { break; }
    brneg      $m4, .L0_8
    // 50: ascending = !ascending;
    cmpeq      $m2, $m2, 0
    // 51: span = min(n, change_order);
    min        $m7, $m1, $m4
    // 52: n -= change_order;
    sub        $m4, $m4, $m1
    // 54: run = min(distance, span);
    min        $m3, $m9, $m7
    // 53: if span == 0 { break; }
    brnz       $m7, .L0_2
.L0_8:
    // 49: if n < 0 { break; }
    ld32       $m5, $mworker_base, 1
    // 56: if likely(entries == 0) { return; }
    brnzdec    $m5, .L0_45
    exitz      $mzero
.L0_9:
    // 35: for _ in 0..span >> (distance - 1) {
    add        $m10, $mzero, 16
    // 31: loop {
    add        $m7, $m7, -1
.L0_10:
    // 35: for _ in 0..span >> (distance - 1) {
    brnz       $m2, .L0_18
.L0_11:
    // 9: if if ascending { low > high } else { low < high } {
    ld32step   $a6, $m10, $m11+=, 2
    ld32       $a7, $mzero, $m11, 3
    // 35: for _ in 0..span >> (distance - 1) {
  { brnzdec    $m7, .L0_19                           ; f32cmplt   $a1, $a6, $a7 }
.L0_12:
    // 9: if if ascending { low > high } else { low < high } {
    atom       $m9, $a1
    brz        $m9, .L0_13
    // 10: swap(keys[p], keys[p + distance]);
    st32       $a7, $mzero, $m11, 2
    st32       $a6, $mzero, $m11, 3
    // 11: swap(values[p], values[p + distance]);
    ld32       $a4, $m6, $m11, 2
    ld32       $a5, $m6, $m11, 3
    st32       $a5, $m6, $m11, 2
    st32       $a4, $m6, $m11, 3
.L0_13:
    // 49: if n < 0 { break; }
    brneg      $m4, .L0_15
.L0_14:
    // 50: ascending = !ascending;
    cmpeq      $m2, $m2, 0
    // 51: span = min(n, change_order);
    min        $m7, $m1, $m4
    // 52: n -= change_order;
    sub        $m4, $m4, $m1
    // 53: if span == 0 { break; }
    brnzdec    $m7, .L0_10
.L0_15:
    // 56: if likely(entries == 0) { return; }
    brnzdec    $m5, .L0_46
.L0_16:
    // 15: vertex CompareAndSwap(keys: inout [f32; _], values: inout [u32; _], worklists: in [[u16; _] align 4]...
    exitz      $mzero
.L0_17:
    // 9: if if ascending { low > high } else { low < high } {
    atom       $m8, $a0
    brz        $m8, .L0_18
    // 10: swap(keys[p], keys[p + distance]);
    st32       $a5, $mzero, $m11, 2
    st32       $a4, $mzero, $m11, 3
    // 11: swap(values[p], values[p + distance]);
    ld32       $a2, $m6, $m11, 2
    ld32       $a3, $m6, $m11, 3
    st32       $a3, $m6, $m11, 2
    st32       $a2, $m6, $m11, 3
.L0_18:
    // 9: if if ascending { low > high } else { low < high } {
    ld32step   $a4, $m10, $m11+=, 2
    ld32       $a5, $mzero, $m11, 3
    // 35: for _ in 0..span >> (distance - 1) {
  { brnzdec    $m7, .L0_17                           ; f32cmplt   $a0, $a5, $a4 }
    atom       $m8, $a0
    brz        $m8, .L0_13
    // 10: swap(keys[p], keys[p + distance]);
    st32       $a5, $mzero, $m11, 2
    st32       $a4, $mzero, $m11, 3
    // 11: swap(values[p], values[p + distance]);
    ld32       $a2, $m6, $m11, 2
    ld32       $a3, $m6, $m11, 3
    st32       $a3, $m6, $m11, 2
    st32       $a2, $m6, $m11, 3
    // 49: if n < 0 { break; }
    brpos      $m4, .L0_14
    bri        .L0_15
.L0_19:
    // 9: if if ascending { low > high } else { low < high } {
    atom       $m9, $a1
    brz        $m9, .L0_11
    // 10: swap(keys[p], keys[p + distance]);
    st32       $a7, $mzero, $m11, 2
    st32       $a6, $mzero, $m11, 3
    // 11: swap(values[p], values[p + distance]);
    ld32       $a4, $m6, $m11, 2
    ld32       $a5, $m6, $m11, 3
    st32       $a5, $m6, $m11, 2
    st32       $a4, $m6, $m11, 3
    ld32step   $a6, $m10, $m11+=, 2
    ld32       $a7, $mzero, $m11, 3
    // 35: for _ in 0..span >> (distance - 1) {
  { brnzdec    $m7, .L0_19                           ; f32cmplt   $a1, $a6, $a7 }
    bri        .L0_12
.L0_20:
    // 43: for _ in 0..run { order(keys, values, p, distance, ascending); p += 1; }
    mov        $m11, $m9
    // 9: if if ascending { low > high } else { low < high } {
    ld32       $a2, $mzero, $m11, 4
    ld32       $a3, $mzero, $m11, 6
    f32cmplt   $a6, $a3, $a2
    atom       $m9, $a6
    brz        $m9, .L0_22
.L0_21:
    // 10: swap(keys[p], keys[p + distance]);
    st32       $a3, $mzero, $m11, 4
    st32       $a2, $mzero, $m11, 6
    // 11: swap(values[p], values[p + distance]);
    ld32       $a0, $m6, $m11, 4
    ld32       $a1, $m6, $m11, 6
    st32       $a1, $m6, $m11, 4
    st32       $a0, $m6, $m11, 6
.L0_22:
    // 43: for _ in 0..run { order(keys, values, p, distance, ascending); p += 1; }
    add        $m9, $m11, 4
    brnzdec    $m3, .L0_20
    // 44: p += distance;
    add        $m11, $m11, 12
    // 45: if span == 0 { break; }
    brz        $m7, .L0_35
    // 9: if if ascending { low > high } else { low < high } {
    ld32       $a2, $mzero, $m11, 4
    ld32       $a3, $mzero, $m11, 6
    // 46: run = min(distance, span);
  { min        $m3, $m7, 2                           ; f32cmplt   $a6, $a3, $a2 }
    // 42: span -= run;
    sub        $m7, $m7, $m3
    add        $m3, $m3, -1
    atom       $m9, $a6
    brnz       $m9, .L0_21
    bri        .L0_22
.L0_23:
    // 43: for _ in 0..run { order(keys, values, p, distance, ascending); p += 1; }
    mov        $m11, $m8
    // 9: if if ascending { low > high } else { low < high } {
    ld32       $a4, $mzero, $m11, 4
    ld32       $a5, $mzero, $m11, 6
  { add        $m8, $m11, 4                          ; f32cmplt   $a7, $a4, $a5 }
    atom       $m10, $a7
    brz        $m10, .L0_25
.L0_24:
    // 10: swap(keys[p], keys[p + distance]);
    st32       $a5, $mzero, $m11, 4
    st32       $a4, $mzero, $m11, 6
    // 11: swap(values[p], values[p + distance]);
    ld32       $a2, $m6, $m11, 4
    ld32       $a3, $m6, $m11, 6
    st32       $a3, $m6, $m11, 4
    st32       $a2, $m6, $m11, 6
.L0_25:
    // 43: for _ in 0..run { order(keys, values, p, distance, ascending); p += 1; }
    brnzdec    $m3, .L0_23
    // 44: p += distance;
    add        $m11, $m11, 12
    // 45: if span == 0 { break; }
    brz        $m7, .L0_35
    // 46: run = min(distance, span);
    min        $m3, $m7, 2
.L0_26:
    // 42: span -= run;
    sub        $m7, $m7, $m3
    // 43: for _ in 0..run { order(keys, values, p, distance, ascending); p += 1; }
    add        $m3, $m3, -1
    // 9: if if ascending { low > high } else { low < high } {
    ld32       $a4, $mzero, $m11, 4
    ld32       $a5, $mzero, $m11, 6
  { add        $m8, $m11, 4                          ; f32cmplt   $a7, $a4, $a5 }
    atom       $m10, $a7
    brnz       $m10, .L0_24
    bri        .L0_25
.L0_27:
    // 35: for _ in 0..span >> (distance - 1) {
    add        $m10, $mzero, 16
    brz        $m2, .L0_31
    shr        $m7, $m7, 1
    add        $m9, $m7, -1
    bri        .L0_29
.L0_28:
    // 9: if if ascending { low > high } else { low < high } {
    atom       $m3, $a6
    brz        $m3, .L0_29
    // 10: swap(keys[p], keys[p + distance]);
    st32       $a1, $mzero, $m11, 1
    st32       $a0, $mzero, $m11, 3
    // 11: swap(values[p], values[p + distance]);
    ld32       $a4, $m6, $m11, 1
    ld32       $a5, $m6, $m11, 3
    st32       $a5, $m6, $m11, 1
    st32       $a4, $m6, $m11, 3
.L0_29:
    // 9: if if ascending { low > high } else { low < high } {
    ld32step   $a6, $m10, $m11+=, 4
    ld32       $a7, $mzero, $m11, 2
  { ld32       $a1, $mzero, $m11, 3                  ; f32cmplt   $a0, $a7, $a6 }
    atom       $m3, $a0
    brz        $m3, .L0_30
    // 10: swap(keys[p], keys[p + distance]);
    st32       $a7, $mzero, $m11, 0
    st32       $a6, $mzero, $m11, 2
    // 11: swap(values[p], values[p + distance]);
    ld32       $a2, $m6, $m11, 0
    ld32       $a3, $m6, $m11, 2
    st32       $a3, $m6, $m11, 0
    st32       $a2, $m6, $m11, 2
.L0_30:
    // 9: if if ascending { low > high } else { low < high } {
    ld32       $a0, $mzero, $m11, 1
    // 35: for _ in 0..span >> (distance - 1) {
  { brnzdec    $m9, .L0_28                           ; f32cmplt   $a6, $a1, $a0 }
    atom       $m3, $a6
    brz        $m3, .L0_35
    // 10: swap(keys[p], keys[p + distance]);
    st32       $a1, $mzero, $m11, 1
    st32       $a0, $mzero, $m11, 3
    // 11: swap(values[p], values[p + distance]);
    ld32       $a4, $m6, $m11, 1
    ld32       $a5, $m6, $m11, 3
    st32       $a5, $m6, $m11, 1
    st32       $a4, $m6, $m11, 3
    // 49: if n < 0 { break; }
    brpos      $m4, .L0_36
    bri        .L0_15
.L0_31:
    // 35: for _ in 0..span >> (distance - 1) {
    shr        $m3, $m7, 1
    add        $m3, $m3, -1
    bri        .L0_33
.L0_32:
    // 9: if if ascending { low > high } else { low < high } {
    atom       $m7, $a1
    brz        $m7, .L0_33
    // 10: swap(keys[p], keys[p + distance]);
    st32       $a5, $mzero, $m11, 1
    st32       $a4, $mzero, $m11, 3
    // 11: swap(values[p], values[p + distance]);
    ld32       $a6, $m6, $m11, 1
    ld32       $a7, $m6, $m11, 3
    st32       $a7, $m6, $m11, 1
    st32       $a6, $m6, $m11, 3
.L0_33:
    // 9: if if ascending { low > high } else { low < high } {
    ld32step   $a2, $m10, $m11+=, 4
    ld32       $a3, $mzero, $m11, 2
  { ld32       $a4, $mzero, $m11, 1                  ; f32cmplt   $a7, $a2, $a3 }
    atom       $m8, $a7
    brz        $m8, .L0_34
    // 10: swap(keys[p], keys[p + distance]);
    st32       $a3, $mzero, $m11, 0
    st32       $a2, $mzero, $m11, 2
    // 11: swap(values[p], values[p + distance]);
    ld32       $a0, $m6, $m11, 0
    ld32       $a1, $m6, $m11, 2
    st32       $a1, $m6, $m11, 0
    st32       $a0, $m6, $m11, 2
.L0_34:
    // 9: if if ascending { low > high } else { low < high } {
    ld32       $a5, $mzero, $m11, 3
    // 35: for _ in 0..span >> (distance - 1) {
  { brnzdec    $m3, .L0_32                           ; f32cmplt   $a1, $a4, $a5 }
    atom       $m7, $a1
    brz        $m7, .L0_35
    // 10: swap(keys[p], keys[p + distance]);
    st32       $a5, $mzero, $m11, 1
    st32       $a4, $mzero, $m11, 3
    // 11: swap(values[p], values[p + distance]);
    ld32       $a6, $m6, $m11, 1
    ld32       $a7, $m6, $m11, 3
    st32       $a7, $m6, $m11, 1
    st32       $a6, $m6, $m11, 3
.L0_35:
    // 49: if n < 0 { break; }
    brneg      $m4, .L0_15
.L0_36:
    // 50: ascending = !ascending;
    cmpeq      $m2, $m2, 0
    // 51: span = min(n, change_order);
    min        $m7, $m1, $m4
    // 52: n -= change_order;
    sub        $m4, $m4, $m1
    // 53: if span == 0 { break; }
    brz        $m7, .L0_15
    // 54: run = min(distance, span);
    min        $m3, $m7, 2
.L0_37:
    // 34: if distance <= 2 && likely((run | span) & (distance - 1) == 0) {
    or         $m10, $m3, $m7
    and        $m8, $m10, 1
    brz        $m8, .L0_27
    // 40: loop {
    brz        $m2, .L0_26
    // 9: if if ascending { low > high } else { low < high } {
    ld32       $a2, $mzero, $m11, 4
    ld32       $a3, $mzero, $m11, 6
    // 42: span -= run;
  { sub        $m7, $m7, $m3                         ; f32cmplt   $a6, $a3, $a2 }
    // 43: for _ in 0..run { order(keys, values, p, distance, ascending); p += 1; }
    add        $m3, $m3, -1
    atom       $m9, $a6
    brnz       $m9, .L0_21
    bri        .L0_22
.L0_38:
    // 9: if if ascending { low > high } else { low < high } {
    atom       $m5, $a4
    brz        $m5, .L0_4
    // 10: swap(keys[p], keys[p + distance]);
    st32       $a1, $mzero, $m11, 3
    st32       $a0, $m10, $m11, 3
    // 11: swap(values[p], values[p + distance]);
    ld32       $a6, $m6, $m11, 3
    ld32       $a7, $m8, $m11, 3
    st32       $a7, $m6, $m11, 3
    st32       $a6, $m8, $m11, 3
    ld32step   $a0, $m0, $m11+=, 1
    ld32       $a1, $m10, $m11, 3
    // 43: for _ in 0..run { order(keys, values, p, distance, ascending); p += 1; }
  { brnzdec    $m3, .L0_38                           ; f32cmplt   $a4, $a1, $a0 }
    bri        .L0_5
.L0_39:
    // 9: if if ascending { low > high } else { low < high } {
    atom       $m5, $a5
    brz        $m5, .L0_43
    // 10: swap(keys[p], keys[p + distance]);
    st32       $a3, $mzero, $m11, 3
    st32       $a2, $m10, $m11, 3
    // 11: swap(values[p], values[p + distance]);
    ld32       $a0, $m6, $m11, 3
    ld32       $a1, $m8, $m11, 3
    st32       $a1, $m6, $m11, 3
    st32       $a0, $m8, $m11, 3
    ld32step   $a2, $m0, $m11+=, 1
    ld32       $a3, $m10, $m11, 3
    // 43: for _ in 0..run { order(keys, values, p, distance, ascending); p += 1; }
  { brnzdec    $m3, .L0_39                           ; f32cmplt   $a5, $a2, $a3 }
    bri        .L0_44
.L0_40:
    // 44: p += distance;
    add        $m11, $m10, $m11
    // 45: if span == 0 { break; }
    brz        $m7, .L0_7
.L0_41:
    // 46: run = min(distance, span);
    min        $m3, $m9, $m7
.L0_42:
    // 42: span -= run;
    sub        $m7, $m7, $m3
    // 43: for _ in 0..run { order(keys, values, p, distance, ascending); p += 1; }
    add        $m3, $m3, -1
.L0_43:
    // 9: if if ascending { low > high } else { low < high } {
    ld32step   $a2, $m0, $m11+=, 1
    ld32       $a3, $m10, $m11, 3
    // 43: for _ in 0..run { order(keys, values, p, distance, ascending); p += 1; }
  { brnzdec    $m3, .L0_39                           ; f32cmplt   $a5, $a2, $a3 }
.L0_44:
    // 9: if if ascending { low > high } else { low < high } {
    atom       $m5, $a5
    brz        $m5, .L0_40
    // 10: swap(keys[p], keys[p + distance]);
    st32       $a3, $mzero, $m11, 3
    st32       $a2, $m10, $m11, 3
    // 11: swap(values[p], values[p + distance]);
    ld32       $a0, $m6, $m11, 3
    ld32       $a1, $m8, $m11, 3
    st32       $a1, $m6, $m11, 3
    st32       $a0, $m8, $m11, 3
    // 44: p += distance;
    add        $m11, $m10, $m11
    // 45: if span == 0 { break; }
    brnz       $m7, .L0_41
    bri        .L0_7
.L0_45:
    // 49: if n < 0 { break; }
    ld32       $m0, $mworker_base, 0
.L0_46:
    // 59: left = -n;
    sub        $m4, 0, $m4
    // 60: run = min(i32(list[at]), i32(list[at + 1]));
    ldz16      $m10, $mzero, $m0, 2
    ldz16      $m3, $mzero, $m0, 3
    min        $m3, $m10, $m3
    add        $m0, $m0, 4
    bri        .L0_1
.size __runCodelet_popops__CompareAndSwapAtDistanceKeyVal___float_float_false_false, . - __runCodelet_popops__CompareAndSwapAtDistanceKeyVal___float_float_false_false

#endif // __IPU__

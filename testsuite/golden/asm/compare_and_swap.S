// Compiled by codelet from compare_and_swap.vtx for ipu2.
#ifdef __IPU__

#include "poplar/StackSizeDefs.hpp"

#if __IPU_ARCH_VERSION__ < 2
#error "compiled for ipu2"
#endif

// A MultiVertex: all six workers enter here. 1212 bytes.
DEF_STACK_USAGE 0 __runCodelet_popops__CompareAndSwapAtDistanceKeyVal___float_float_false_false
.section .text.__runCodelet_popops__CompareAndSwapAtDistanceKeyVal___float_float_false_false, "ax"
.globl __runCodelet_popops__CompareAndSwapAtDistanceKeyVal___float_float_false_false
.type __runCodelet_popops__CompareAndSwapAtDistanceKeyVal___float_float_false_false, @function
.align 8
.worker
__runCodelet_popops__CompareAndSwapAtDistanceKeyVal___float_float_false_false:
    // 16: if worker_id() >= worklists.len { return; }
    get        $m0, $WSR
    and        $m9, $m0, 7
    ld32       $m5, $mvertex_base, 3
    cmpult     $m8, $m9, $m5
    brz        $m8, .L0_16
    // 7: let low = keys[p];
    ld32       $m11, $mvertex_base, 0
    // 11: swap(values[p], values[p + distance]);
    ld32       $m0, $mvertex_base, 1
    sub        $m8, $m0, $m11
    // 18: let state = u32(list[2]) | u32(list[3]) << 16;
    ld32       $m5, $mvertex_base, 2
    ld32       $m0, $m5, $m9
    ld32       $m2, $m0, 1
    // 19: let mut ascending = state & 1 == 1;
    and        $m3, $m2, 1
    // 20: let mut left = change_order - i32(state >> 1);
    ld32       $m1, $mvertex_base, 4
    shr        $m5, $m2, 1
    sub        $m5, $m1, $m5
    // 21: let mut p = i32(list[1]);
    ldz16      $m2, $m0, 1
    // 22: let mut run = i32(list[4]);
    ldz16      $m10, $m0, 4
    // 23: let mut entries = u32(list[0]);
    ldz16step  $m4, $mzero, $m0+=, 5
    // 25: loop {
    shl        $m6, $m2, 2
    add        $m2, $m11, $m6
    add        $m6, $m2, -16
.L0_1:
    // 27: let mut n = i32(list[at + 1]);
    ldz16      $m2, $mzero, $m0, 1
    // 26: let distance = i32(list[at]);
    ldz16      $m11, $mzero, $m0, 0
    // 29: let mut span = min(n, left);
    min        $m9, $m5, $m2
    // 30: n -= left;
    sub        $m2, $m2, $m5
    // 31: loop {
    cmpeq      $m7, $m11, 1
    // 9: if if ascending { low > high } else { low < high } {
    add        $m5, $mzero, 16
    brnz       $m7, .L0_9
    cmpeq      $m7, $m11, 2
    brnz       $m7, .L0_38
    // 8: let high = keys[p + distance];
    shl        $m7, $m11, 2
    st32       $m0, $mworker_base, 0
    // 11: swap(values[p], values[p + distance]);
    add        $m0, $m8, $m7
    st32       $m4, $mworker_base, 1
.L0_2:
    // 40: loop {
    brz        $m3, .L0_43
.L0_3:
    // 42: span -= run;
    sub        $m9, $m9, $m10
    // 43: for _ in 0..run { order(keys, values, p, distance, ascending); p += 1; }
    add        $m10, $m10, -1
.L0_4:
    // 7: let low = keys[p];
    ld32step   $a0, $m5, $m6+=, 1
    // 8: let high = keys[p + distance];
    ld32       $a1, $m7, $m6, 3
    // 9: if if ascending { low > high } else { low < high } {
    // 43: for _ in 0..run { order(keys, values, p, distance, ascending); p += 1; }
  { brnzdec    $m10, .L0_39                          ; f32cmpgt   $a4, $a0, $a1 }
.L0_5:
    // 9: if if ascending { low > high } else { low < high } {
    atom       $m4, $a4
    brz        $m4, .L0_6
    // 10: swap(keys[p], keys[p + distance]);
    st32       $a1, $mzero, $m6, 3
    st32       $a0, $m7, $m6, 3
    // 11: swap(values[p], values[p + distance]);
    ld32       $a6, $m8, $m6, 3
    ld32       $a7, $m0, $m6, 3
    st32       $a7, $m8, $m6, 3
    st32       $a6, $m0, $m6, 3
.L0_6:
    // 44: p += distance;
    add        $m6, $m7, $m6
    // 46: run = min(distance, span);
    min        $m10, $m11, $m9
    // 45: if span == 0 { break; }
    brnz       $m9, .L0_3
.L0_7:
    // 49: if n < 0 { break; }
    brneg      $m2, .L0_8
    // 50: ascending = !ascending;
    cmpeq      $m3, $m3, 0
    // 51: span = min(n, change_order);
    min        $m9, $m1, $m2
    // 52: n -= change_order;
    sub        $m2, $m2, $m1
    // 54: run = min(distance, span);
    min        $m10, $m11, $m9
    // 53: if span == 0 { break; }
    brnz       $m9, .L0_2
.L0_8:
    // 49: if n < 0 { break; }
    ld32       $m4, $mworker_base, 1
    // 56: if likely(entries == 0) { return; }
    brnzdec    $m4, .L0_46
    exitz      $mzero
.L0_9:
    // 31: loop {
    add        $m9, $m9, -1
.L0_10:
    // 35: for _ in 0..span >> (distance - 1) {
    brnz       $m3, .L0_18
.L0_11:
    // 7: let low = keys[p];
    ld32step   $a2, $m5, $m6+=, 2
    // 8: let high = keys[p + distance];
    ld32       $a3, $mzero, $m6, 3
    // 9: if if ascending { low > high } else { low < high } {
    // 35: for _ in 0..span >> (distance - 1) {
  { brnzdec    $m9, .L0_19                           ; f32cmplt   $a5, $a2, $a3 }
.L0_12:
    // 9: if if ascending { low > high } else { low < high } {
    atom       $m7, $a5
    brz        $m7, .L0_13
    // 10: swap(keys[p], keys[p + distance]);
    st32       $a3, $mzero, $m6, 2
    st32       $a2, $mzero, $m6, 3
    // 11: swap(values[p], values[p + distance]);
    ld32       $a4, $m8, $m6, 2
    ld32       $a5, $m8, $m6, 3
    st32       $a5, $m8, $m6, 2
    st32       $a4, $m8, $m6, 3
.L0_13:
    // 49: if n < 0 { break; }
    brneg      $m2, .L0_15
.L0_14:
    // 50: ascending = !ascending;
    cmpeq      $m3, $m3, 0
    // 51: span = min(n, change_order);
    min        $m9, $m1, $m2
    // 52: n -= change_order;
    sub        $m2, $m2, $m1
    // 53: if span == 0 { break; }
    brnzdec    $m9, .L0_10
.L0_15:
    // 56: if likely(entries == 0) { return; }
    brnzdec    $m4, .L0_47
.L0_16:
    // 15: vertex CompareAndSwap(keys: inout [f32; _], values: inout [u32; _], worklists: in [[u16; _] align 4]...
    exitz      $mzero
.L0_17:
    // 9: if if ascending { low > high } else { low < high } {
    atom       $m7, $a4
    brz        $m7, .L0_18
    // 10: swap(keys[p], keys[p + distance]);
    st32       $a1, $mzero, $m6, 2
    st32       $a0, $mzero, $m6, 3
    // 11: swap(values[p], values[p + distance]);
    ld32       $a2, $m8, $m6, 2
    ld32       $a3, $m8, $m6, 3
    st32       $a3, $m8, $m6, 2
    st32       $a2, $m8, $m6, 3
.L0_18:
    // 7: let low = keys[p];
    ld32step   $a0, $m5, $m6+=, 2
    // 8: let high = keys[p + distance];
    ld32       $a1, $mzero, $m6, 3
    // 9: if if ascending { low > high } else { low < high } {
    // 35: for _ in 0..span >> (distance - 1) {
  { brnzdec    $m9, .L0_17                           ; f32cmpgt   $a4, $a0, $a1 }
    atom       $m7, $a4
    brz        $m7, .L0_13
    // 10: swap(keys[p], keys[p + distance]);
    st32       $a1, $mzero, $m6, 2
    st32       $a0, $mzero, $m6, 3
    // 11: swap(values[p], values[p + distance]);
    ld32       $a2, $m8, $m6, 2
    ld32       $a3, $m8, $m6, 3
    st32       $a3, $m8, $m6, 2
    st32       $a2, $m8, $m6, 3
    // 49: if n < 0 { break; }
    brpos      $m2, .L0_14
    bri        .L0_15
.L0_19:
    // 9: if if ascending { low > high } else { low < high } {
    atom       $m7, $a5
    brz        $m7, .L0_11
    // 10: swap(keys[p], keys[p + distance]);
    st32       $a3, $mzero, $m6, 2
    st32       $a2, $mzero, $m6, 3
    // 11: swap(values[p], values[p + distance]);
    ld32       $a4, $m8, $m6, 2
    ld32       $a5, $m8, $m6, 3
    st32       $a5, $m8, $m6, 2
    st32       $a4, $m8, $m6, 3
    // 7: let low = keys[p];
    ld32step   $a2, $m5, $m6+=, 2
    // 8: let high = keys[p + distance];
    ld32       $a3, $mzero, $m6, 3
    // 35: for _ in 0..span >> (distance - 1) {
  { brnzdec    $m9, .L0_19                           ; f32cmplt   $a5, $a2, $a3 }
    bri        .L0_12
.L0_20:
    // 40: loop {
    brnz       $m3, .L0_24
    bri        .L0_28
.L0_21:
    // 43: for _ in 0..run { order(keys, values, p, distance, ascending); p += 1; }
    mov        $m6, $m7
    // 7: let low = keys[p];
    ld32       $a2, $mzero, $m6, 4
    // 8: let high = keys[p + distance];
    ld32       $a3, $mzero, $m6, 6
    // 9: if if ascending { low > high } else { low < high } {
  { add        $m7, $m6, 4                           ; f32cmpgt   $a6, $a2, $a3 }
    atom       $m11, $a6
    brz        $m11, .L0_23
.L0_22:
    // 10: swap(keys[p], keys[p + distance]);
    st32       $a3, $mzero, $m6, 4
    st32       $a2, $mzero, $m6, 6
    // 11: swap(values[p], values[p + distance]);
    ld32       $a6, $m8, $m6, 4
    ld32       $a7, $m8, $m6, 6
    st32       $a7, $m8, $m6, 4
    st32       $a6, $m8, $m6, 6
.L0_23:
    // 43: for _ in 0..run { order(keys, values, p, distance, ascending); p += 1; }
    brnzdec    $m10, .L0_21
    // 44: p += distance;
    add        $m6, $m6, 12
    // 45: if span == 0 { break; }
    brz        $m9, .L0_36
    // 46: run = min(distance, span);
    min        $m10, $m9, 2
.L0_24:
    // 42: span -= run;
    sub        $m9, $m9, $m10
    // 43: for _ in 0..run { order(keys, values, p, distance, ascending); p += 1; }
    add        $m10, $m10, -1
    // 7: let low = keys[p];
    ld32       $a2, $mzero, $m6, 4
    // 8: let high = keys[p + distance];
    ld32       $a3, $mzero, $m6, 6
    // 9: if if ascending { low > high } else { low < high } {
  { add        $m7, $m6, 4                           ; f32cmpgt   $a6, $a2, $a3 }
    atom       $m11, $a6
    brnz       $m11, .L0_22
    bri        .L0_23
.L0_25:
    // 43: for _ in 0..run { order(keys, values, p, distance, ascending); p += 1; }
    mov        $m6, $m10
    // 7: let low = keys[p];
    ld32       $a4, $mzero, $m6, 4
    // 8: let high = keys[p + distance];
    ld32       $a5, $mzero, $m6, 6
    // 9: if if ascending { low > high } else { low < high } {
    f32cmplt   $a7, $a4, $a5
    atom       $m10, $a7
    brz        $m10, .L0_27
.L0_26:
    // 10: swap(keys[p], keys[p + distance]);
    st32       $a5, $mzero, $m6, 4
    st32       $a4, $mzero, $m6, 6
    // 11: swap(values[p], values[p + distance]);
    ld32       $a0, $m8, $m6, 4
    ld32       $a1, $m8, $m6, 6
    st32       $a1, $m8, $m6, 4
    st32       $a0, $m8, $m6, 6
.L0_27:
    // 43: for _ in 0..run { order(keys, values, p, distance, ascending); p += 1; }
    add        $m10, $m6, 4
    brnzdec    $m7, .L0_25
    // 44: p += distance;
    add        $m6, $m6, 12
    // 45: if span == 0 { break; }
    brz        $m9, .L0_36
    // 46: run = min(distance, span);
    min        $m10, $m9, 2
.L0_28:
    // 7: let low = keys[p];
    ld32       $a4, $mzero, $m6, 4
    // 8: let high = keys[p + distance];
    ld32       $a5, $mzero, $m6, 6
    // 9: if if ascending { low > high } else { low < high } {
    // 42: span -= run;
  { sub        $m9, $m9, $m10                        ; f32cmplt   $a7, $a4, $a5 }
    // 43: for _ in 0..run { order(keys, values, p, distance, ascending); p += 1; }
    add        $m7, $m10, -1
    atom       $m10, $a7
    brnz       $m10, .L0_26
    bri        .L0_27
.L0_29:
    // 9: if if ascending { low > high } else { low < high } {
    atom       $m7, $a7
    brz        $m7, .L0_30
    // 10: swap(keys[p], keys[p + distance]);
    st32       $a5, $mzero, $m6, 1
    st32       $a4, $mzero, $m6, 3
    // 11: swap(values[p], values[p + distance]);
    ld32       $a3, $m8, $m6, 1
    ld32       $a2, $m8, $m6, 3
    st32       $a2, $m8, $m6, 1
    st32       $a3, $m8, $m6, 3
.L0_30:
    // 7: let low = keys[p];
    ld32step   $a2, $m5, $m6+=, 4
    // 8: let high = keys[p + distance];
    ld32       $a3, $mzero, $m6, 2
    // 9: if if ascending { low > high } else { low < high } {
  { ld32       $a4, $mzero, $m6, 1                   ; f32cmpgt   $a6, $a2, $a3 }
    atom       $m7, $a6
    brz        $m7, .L0_31
    // 10: swap(keys[p], keys[p + distance]);
    st32       $a3, $mzero, $m6, 0
    st32       $a2, $mzero, $m6, 2
    // 11: swap(values[p], values[p + distance]);
    ld32       $a1, $m8, $m6, 0
    ld32       $a0, $m8, $m6, 2
    st32       $a0, $m8, $m6, 0
    st32       $a1, $m8, $m6, 2
.L0_31:
    // 8: let high = keys[p + distance];
    ld32       $a5, $mzero, $m6, 3
    // 9: if if ascending { low > high } else { low < high } {
    // 35: for _ in 0..span >> (distance - 1) {
  { brnzdec    $m9, .L0_29                           ; f32cmpgt   $a7, $a4, $a5 }
    atom       $m7, $a7
    brz        $m7, .L0_36
    // 10: swap(keys[p], keys[p + distance]);
    st32       $a5, $mzero, $m6, 1
    st32       $a4, $mzero, $m6, 3
    // 11: swap(values[p], values[p + distance]);
    ld32       $a3, $m8, $m6, 1
    ld32       $a2, $m8, $m6, 3
    st32       $a2, $m8, $m6, 1
    st32       $a3, $m8, $m6, 3
    // 49: if n < 0 { break; }
    brpos      $m2, .L0_37
    bri        .L0_15
.L0_32:
    // 35: for _ in 0..span >> (distance - 1) {
    shr        $m10, $m9, 1
    add        $m9, $m10, -1
    bri        .L0_34
.L0_33:
    // 9: if if ascending { low > high } else { low < high } {
    atom       $m10, $a2
    brz        $m10, .L0_34
    // 10: swap(keys[p], keys[p + distance]);
    st32       $a1, $mzero, $m6, 1
    st32       $a0, $mzero, $m6, 3
    // 11: swap(values[p], values[p + distance]);
    ld32       $a6, $m8, $m6, 1
    ld32       $a7, $m8, $m6, 3
    st32       $a7, $m8, $m6, 1
    st32       $a6, $m8, $m6, 3
.L0_34:
    // 7: let low = keys[p];
    ld32step   $a6, $m5, $m6+=, 4
    // 8: let high = keys[p + distance];
    ld32       $a7, $mzero, $m6, 2
    // 9: if if ascending { low > high } else { low < high } {
  { ld32       $a1, $mzero, $m6, 3                   ; f32cmplt   $a0, $a6, $a7 }
    atom       $m11, $a0
    brz        $m11, .L0_35
    // 10: swap(keys[p], keys[p + distance]);
    st32       $a7, $mzero, $m6, 0
    st32       $a6, $mzero, $m6, 2
    // 11: swap(values[p], values[p + distance]);
    ld32       $a4, $m8, $m6, 0
    ld32       $a5, $m8, $m6, 2
    st32       $a5, $m8, $m6, 0
    st32       $a4, $m8, $m6, 2
.L0_35:
    // 7: let low = keys[p];
    ld32       $a0, $mzero, $m6, 1
    // 9: if if ascending { low > high } else { low < high } {
    // 35: for _ in 0..span >> (distance - 1) {
  { brnzdec    $m9, .L0_33                           ; f32cmplt   $a2, $a0, $a1 }
    atom       $m10, $a2
    brz        $m10, .L0_36
    // 10: swap(keys[p], keys[p + distance]);
    st32       $a1, $mzero, $m6, 1
    st32       $a0, $mzero, $m6, 3
    // 11: swap(values[p], values[p + distance]);
    ld32       $a6, $m8, $m6, 1
    ld32       $a7, $m8, $m6, 3
    st32       $a7, $m8, $m6, 1
    st32       $a6, $m8, $m6, 3
.L0_36:
    // 49: if n < 0 { break; }
    brneg      $m2, .L0_15
.L0_37:
    // 50: ascending = !ascending;
    cmpeq      $m3, $m3, 0
    // 51: span = min(n, change_order);
    min        $m9, $m1, $m2
    // 52: n -= change_order;
    sub        $m2, $m2, $m1
    // 53: if span == 0 { break; }
    brz        $m9, .L0_15
    // 54: run = min(distance, span);
    min        $m10, $m9, 2
.L0_38:
    // 34: if distance <= 2 && likely((run | span) & (distance - 1) == 0) {
    or         $m11, $m10, $m9
    and        $m7, $m11, 1
    brnz       $m7, .L0_20
    // 35: for _ in 0..span >> (distance - 1) {
    brz        $m3, .L0_32
    shr        $m9, $m9, 1
    add        $m9, $m9, -1
    bri        .L0_30
.L0_39:
    // 9: if if ascending { low > high } else { low < high } {
    atom       $m4, $a4
    brz        $m4, .L0_4
    // 10: swap(keys[p], keys[p + distance]);
    st32       $a1, $mzero, $m6, 3
    st32       $a0, $m7, $m6, 3
    // 11: swap(values[p], values[p + distance]);
    ld32       $a6, $m8, $m6, 3
    ld32       $a7, $m0, $m6, 3
    st32       $a7, $m8, $m6, 3
    st32       $a6, $m0, $m6, 3
    // 7: let low = keys[p];
    ld32step   $a0, $m5, $m6+=, 1
    // 8: let high = keys[p + distance];
    ld32       $a1, $m7, $m6, 3
    // 43: for _ in 0..run { order(keys, values, p, distance, ascending); p += 1; }
  { brnzdec    $m10, .L0_39                          ; f32cmpgt   $a4, $a0, $a1 }
    bri        .L0_5
.L0_40:
    // 9: if if ascending { low > high } else { low < high } {
    atom       $m4, $a5
    brz        $m4, .L0_44
    // 10: swap(keys[p], keys[p + distance]);
    st32       $a3, $mzero, $m6, 3
    st32       $a2, $m7, $m6, 3
    // 11: swap(values[p], values[p + distance]);
    ld32       $a0, $m8, $m6, 3
    ld32       $a1, $m0, $m6, 3
    st32       $a1, $m8, $m6, 3
    st32       $a0, $m0, $m6, 3
    // 7: let low = keys[p];
    ld32step   $a2, $m5, $m6+=, 1
    // 8: let high = keys[p + distance];
    ld32       $a3, $m7, $m6, 3
    // 43: for _ in 0..run { order(keys, values, p, distance, ascending); p += 1; }
  { brnzdec    $m10, .L0_40                          ; f32cmplt   $a5, $a2, $a3 }
    bri        .L0_45
.L0_41:
    // 44: p += distance;
    add        $m6, $m7, $m6
    // 45: if span == 0 { break; }
    brz        $m9, .L0_7
.L0_42:
    // 46: run = min(distance, span);
    min        $m10, $m11, $m9
.L0_43:
    // 42: span -= run;
    sub        $m9, $m9, $m10
    // 43: for _ in 0..run { order(keys, values, p, distance, ascending); p += 1; }
    add        $m10, $m10, -1
.L0_44:
    // 7: let low = keys[p];
    ld32step   $a2, $m5, $m6+=, 1
    // 8: let high = keys[p + distance];
    ld32       $a3, $m7, $m6, 3
    // 9: if if ascending { low > high } else { low < high } {
    // 43: for _ in 0..run { order(keys, values, p, distance, ascending); p += 1; }
  { brnzdec    $m10, .L0_40                          ; f32cmplt   $a5, $a2, $a3 }
.L0_45:
    // 9: if if ascending { low > high } else { low < high } {
    atom       $m4, $a5
    brz        $m4, .L0_41
    // 10: swap(keys[p], keys[p + distance]);
    st32       $a3, $mzero, $m6, 3
    st32       $a2, $m7, $m6, 3
    // 11: swap(values[p], values[p + distance]);
    ld32       $a0, $m8, $m6, 3
    ld32       $a1, $m0, $m6, 3
    st32       $a1, $m8, $m6, 3
    st32       $a0, $m0, $m6, 3
    // 44: p += distance;
    add        $m6, $m7, $m6
    // 45: if span == 0 { break; }
    brnz       $m9, .L0_42
    bri        .L0_7
.L0_46:
    // 49: if n < 0 { break; }
    ld32       $m0, $mworker_base, 0
.L0_47:
    // 59: left = -n;
    sub        $m5, 0, $m2
    // 60: run = min(i32(list[at]), i32(list[at + 1]));
    ldz16      $m2, $mzero, $m0, 2
    ldz16      $m9, $mzero, $m0, 3
    // 58: at += 2;
    add        $m0, $m0, 4
    min        $m10, $m2, $m9
    bri        .L0_1
.size __runCodelet_popops__CompareAndSwapAtDistanceKeyVal___float_float_false_false, . - __runCodelet_popops__CompareAndSwapAtDistanceKeyVal___float_float_false_false

#endif // __IPU__

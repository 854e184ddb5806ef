// Compiled by codelet from scatter_add.vtx for ipu2.
#ifdef __IPU__

#include "poplar/StackSizeDefs.hpp"

#if __IPU_ARCH_VERSION__ < 2
#error "compiled for ipu2"
#endif

// A MultiVertex: all six workers enter here. 956 bytes.
DEF_STACK_USAGE 0 __runCodelet_popops__ScaledMultiUpdateOp___float_float_false_popops__Operation__ADD
.section .text.__runCodelet_popops__ScaledMultiUpdateOp___float_float_false_popops__Operation__ADD, "ax"
.globl __runCodelet_popops__ScaledMultiUpdateOp___float_float_false_popops__Operation__ADD
.type __runCodelet_popops__ScaledMultiUpdateOp___float_float_false_popops__Operation__ADD, @function
.align 8
.worker
__runCodelet_popops__ScaledMultiUpdateOp___float_float_false_popops__Operation__ADD:
    // 30: requires width > 0, first_row < 1 << 31, rows < 1 << 20, share < 1 << 20
    ldz16      $m8, $mvertex_base, 8
    ld32       $m7, $mvertex_base, 5
    ld32       $m9, $mvertex_base, 6
    ld32       $m2, $mvertex_base, 7
    // 33: let start = min(worker_id() * share, rows);
    get        $m1, $WSR
    and        $m3, $m1, 7
    mul        $m5, $m2, $m3
    min        $m1, $m9, $m5
    // 34: let own = min(start + share, rows) - start;
    add        $m6, $m2, $m1
    min        $m4, $m9, $m6
    sub        $m9, $m4, $m1
    // 36: let lowest = first_row + start;
    add        $m5, $m7, $m1
    // 38: let mut to = indices.len;
    ld32       $m4, $mvertex_base, 1
    // 39: if is_sorted {
    ldz8       $m7, $mvertex_base, 18
    brz        $m7, .L0_13
    // 8: while low < high {
    brz        $m4, .L0_11
    // 10: if sorted[middle] < bound {
    ld32       $m0, $mvertex_base, 0
    mov        $m3, $m4
    setzi      $m2, 0
    // 9: let middle = (low + high) / 2;
    add        $m6, $m2, $m3
    shr        $m6, $m6, 1
    ld32       $m10, $m0, $m6
    cmpult     $m11, $m10, $m5
    brnz       $m11, .L0_3
.L0_1:
    // 13: high = middle;
    mov        $m3, $m6
    // 8: while low < high {
    cmpult     $m7, $m2, $m3
    brz        $m7, .L0_4
.L0_2:
    // 9: let middle = (low + high) / 2;
    add        $m6, $m2, $m3
    shr        $m6, $m6, 1
    // 10: if sorted[middle] < bound {
    ld32       $m10, $m0, $m6
    cmpult     $m11, $m10, $m5
    brz        $m11, .L0_1
.L0_3:
    // 11: low = middle + 1;
    add        $m2, $m6, 1
    // 8: while low < high {
    cmpult     $m7, $m2, $m3
    brnz       $m7, .L0_2
.L0_4:
    // 8: while low < high {
    brz        $m4, .L0_12
.L0_5:
    // 10: if sorted[middle] < bound {
    ld32       $m10, $mvertex_base, 0
    add        $m11, $m9, $m5
    // 8: while low < high {
    setzi      $m6, 0
    // 9: let middle = (low + high) / 2;
    add        $m0, $m6, $m4
    shr        $m0, $m0, 1
    ld32       $m3, $m10, $m0
    cmpult     $m3, $m3, $m11
    brnz       $m3, .L0_8
.L0_6:
    // 13: high = middle;
    mov        $m4, $m0
    // 8: while low < high {
    cmpult     $m7, $m6, $m4
    brz        $m7, .L0_9
.L0_7:
    // 9: let middle = (low + high) / 2;
    add        $m0, $m6, $m4
    shr        $m0, $m0, 1
    // 10: if sorted[middle] < bound {
    ld32       $m3, $m10, $m0
    cmpult     $m3, $m3, $m11
    brz        $m3, .L0_6
.L0_8:
    // 11: low = middle + 1;
    add        $m6, $m0, 1
    // 8: while low < high {
    cmpult     $m7, $m6, $m4
    brnz       $m7, .L0_7
.L0_9:
    // 8: while low < high {
    mov        $m4, $m6
    // 44: for j in from..to {
    and        $m0, $m8, 1
    brz        $m0, .L0_14
.L0_10:
    // 44: for j in from..to {
    sub        $m0, $m4, $m2
    brnzdec    $m0, .L0_15
    exitz      $mzero
.L0_11:
    // 8: while low < high {
    setzi      $m2, 0
    brnz       $m4, .L0_5
.L0_12:
    // 8: while low < high {
    setzi      $m4, 0
    // 44: for j in from..to {
    and        $m0, $m8, 1
    brz        $m0, .L0_14
    bri        .L0_10
.L0_13:
    // 41: to = count_below(indices, lowest + own);
    setzi      $m2, 0
    // 44: for j in from..to {
    and        $m0, $m8, 1
    brnz       $m0, .L0_10
.L0_14:
    // 44: for j in from..to {
    sub        $m7, $m4, $m2
    brnzdec    $m7, .L0_25
    exitz      $mzero
.L0_15:
    // 45: let row = indices[j] - lowest;
    ld32       $m6, $mvertex_base, 0
    // 47: for i in 0..n {
    mul        $m11, $m8, $m1
    ld32       $m1, $mvertex_base, 8
    ld32       $a6, $m1, 0
    ld32       $m10, $mvertex_base, 3
    shl        $m4, $m11, 2
    add        $m1, $m10, $m4
    shl        $m4, $m8, 2
    ld32       $m11, $mvertex_base, 2
    cmpult     $m3, $m8, 8
    // 44: for j in from..to {
    shl        $m7, $m2, 2
    add        $m6, $m6, $m7
    mul        $m2, $m2, $m4
    add        $m11, $m11, $m2
    add        $m7, $m11, 4
.L0_16:
    // 45: let row = indices[j] - lowest;
    ld32step   $m2, $mzero, $m6+=, 1
    sub        $m10, $m2, $m5
    // 46: if row < own {
    cmpult     $m2, $m10, $m9
    brz        $m2, .L0_18
    // 47: for i in 0..n {
    mul        $m2, $m4, $m10
    add        $m10, $m1, $m2
    brz        $m3, .L0_19
    // 30: requires width > 0, first_row < 1 << 31, rows < 1 << 20, share < 1 << 20
    ldz16      $m2, $mvertex_base, 8
    mov        $m8, $m11
    st32       $m3, $mworker_base, 0
.L0_17:
    // 48: own_rows[row * n + i] += scale * updates[j * n + i];
    ld32step   $a0, $mzero, $m8+=, 1
    // 47: for i in 0..n {
    rpt        $m2, (2f - 1f) / 8 - 1
1:
    // 48: own_rows[row * n + i] += scale * updates[j * n + i];
  { ld32       $a0, $mzero, $m10, 0                  ; f32mul     $a1, $a6, $a0 }
  { ld32step   $a0, $mzero, $m8+=, 1                 ; f32add     $a1, $a0, $a1 }
  { st32step   $a1, $mzero, $m10+=, 1                ; fnop }
2:
    // 47: for i in 0..n {
    ld32       $m3, $mworker_base, 0
.L0_18:
    // 44: for j in from..to {
    add        $m11, $m4, $m11
    add        $m7, $m4, $m7
    brnzdec    $m0, .L0_16
    exitz      $mzero
.L0_19:
    // 47: for i in 0..n {
    and        $m2, $m10, 7
    brnz       $m2, .L0_21
    // 30: requires width > 0, first_row < 1 << 31, rows < 1 << 20, share < 1 << 20
    ldz16      $m2, $mvertex_base, 8
    mov        $m8, $m11
    st32       $m3, $mworker_base, 0
    and        $m3, $m8, 7
    brnz       $m3, .L0_22
.L0_20:
    // 47: for i in 0..n {
    cmpult     $m3, $m2, 80
    brnz       $m3, .L0_23
    sub        $m3, $m8, $m10
    abs        $m3, $m3
    cmpult     $m3, $m3, 0x8040
    brnz       $m3, .L0_23
    shr        $m3, $m2, 1
    st32       $m0, $mworker_base, 1
    st32       $m1, $mworker_base, 2
    // 48: own_rows[row * n + i] += scale * updates[j * n + i];
    tapack     $m0:1, $m8, $m10, $mzero
    add        $m3, $m3, -1
    ld2x64pace $a2:3, $a0:1, $m0:1+=, $mzero, 0
  { rpt        $m3, (2f - 1f) / 8 - 1                ; f32v2mul   $a4:5, $a6:B, $a2:3 }
1:
    // 48: own_rows[row * n + i] += scale * updates[j * n + i];
  { ld2x64pace $a2:3, $a0:1, $m0:1+=, $mzero, 0      ; f32v2add   $a4:5, $a0:1, $a4:5 }
  { st64step   $a4:5, $mzero, $m10+=, 1              ; f32v2mul   $a4:5, $a6:B, $a2:3 }
2:
    // 48: own_rows[row * n + i] += scale * updates[j * n + i];
  { add        $m0, $m8, 8                           ; f32v2add   $a4:5, $a0:1, $a4:5 }
    st64step   $a4:5, $mzero, $m10+=, 1
    // 47: for i in 0..n {
    mul        $m3, $m3, 8
    add        $m8, $m0, $m3
    ld32       $m0, $mworker_base, 1
    ld32       $m1, $mworker_base, 2
    bri        .L0_24
.L0_21:
    // 48: own_rows[row * n + i] += scale * updates[j * n + i];
    ld32       $a0, $mzero, $m10, 0
    ld32       $a7, $mzero, $m11, 0
    // 30: requires width > 0, first_row < 1 << 31, rows < 1 << 20, share < 1 << 20
  { ldz16      $m8, $mvertex_base, 8                 ; f32mul     $a7, $a6, $a7 }
    // 47: for i in 0..n {
  { add        $m2, $m8, -1                          ; f32add     $a7, $a0, $a7 }
    mov        $m8, $m7
    st32step   $a7, $mzero, $m10+=, 1
    st32       $m3, $mworker_base, 0
    and        $m3, $m8, 7
    brz        $m3, .L0_20
.L0_22:
    // 47: for i in 0..n {
    shr        $m3, $m2, 1
    add        $m8, $m8, -4
    // 48: own_rows[row * n + i] += scale * updates[j * n + i];
    ld64       $a0:1, $mzero, $m8, 1
    ld64step   $a2:3, $mzero, $m8+=, 1
    rpt        $m3, (2f - 1f) / 8 - 1
1:
    // 48: own_rows[row * n + i] += scale * updates[j * n + i];
  { ld64       $a0:1, $mzero, $m8, 1                 ; roll32     $a4:5, $a2:3, $a0:1 }
  { ld64       $a4:5, $mzero, $m10, 0                ; f32v2mul   $a2:3, $a6:B, $a4:5 }
  { ld64step   $a2:3, $mzero, $m8+=, 1               ; f32v2add   $a4:5, $a4:5, $a2:3 }
  { st64step   $a4:5, $mzero, $m10+=, 1              ; fnop }
2:
    // 47: for i in 0..n {
    add        $m8, $m8, -4
    and        $m2, $m2, 1
    bri        .L0_17
.L0_23:
    // 47: for i in 0..n {
    shr        $m3, $m2, 1
    // 48: own_rows[row * n + i] += scale * updates[j * n + i];
    ld64step   $a4:5, $mzero, $m8+=, 1
    rpt        $m3, (2f - 1f) / 8 - 1
1:
    // 48: own_rows[row * n + i] += scale * updates[j * n + i];
  { ld64       $a0:1, $mzero, $m10, 0                ; f32v2mul   $a2:3, $a6:B, $a4:5 }
  { ld64step   $a4:5, $mzero, $m8+=, 1               ; f32v2add   $a2:3, $a0:1, $a2:3 }
  { st64step   $a2:3, $mzero, $m10+=, 1              ; fnop }
2:
    add        $m8, $m8, -8
.L0_24:
    // 47: for i in 0..n {
    and        $m2, $m2, 1
    bri        .L0_17
.L0_25:
    // 45: let row = indices[j] - lowest;
    ld32       $m6, $mvertex_base, 0
    // 47: for i in 0..n {
    mul        $m11, $m8, $m1
    ld32       $m1, $mvertex_base, 8
    ld32       $a4, $m1, 0
    ld32       $m0, $mvertex_base, 3
    shl        $m3, $m11, 2
    add        $m1, $m0, $m3
    shl        $m4, $m8, 2
    ld32       $m11, $mvertex_base, 2
    cmpult     $m3, $m8, 80
    shr        $m0, $m8, 1
    // 44: for j in from..to {
    shl        $m10, $m2, 2
    add        $m6, $m6, $m10
    mul        $m8, $m2, $m4
    add        $m2, $m11, $m8
.L0_26:
    // 45: let row = indices[j] - lowest;
    ld32step   $m11, $mzero, $m6+=, 1
    sub        $m10, $m11, $m5
    // 46: if row < own {
    cmpult     $m8, $m10, $m9
    brz        $m8, .L0_27
    // 47: for i in 0..n {
    mul        $m8, $m4, $m10
    add        $m8, $m1, $m8
    brnz       $m3, .L0_28
    sub        $m10, $m2, $m8
    abs        $m11, $m10
    cmpult     $m10, $m11, 0x8040
    brnz       $m10, .L0_28
    // 48: own_rows[row * n + i] += scale * updates[j * n + i];
    tapack     $m10:11, $m2, $m8, $mzero
    st32       $m3, $mworker_base, 0
    add        $m3, $m0, -1
  { ld2x64pace $a2:3, $a0:1, $m10:11+=, $mzero, 0    ; fnop }
  { rpt        $m3, (2f - 1f) / 8 - 1                ; f32v2mul   $a6:7, $a4:B, $a2:3 }
1:
    // 48: own_rows[row * n + i] += scale * updates[j * n + i];
  { ld2x64pace $a2:3, $a0:1, $m10:11+=, $mzero, 0    ; f32v2add   $a6:7, $a0:1, $a6:7 }
  { st64step   $a6:7, $mzero, $m8+=, 1               ; f32v2mul   $a6:7, $a4:B, $a2:3 }
2:
    // 47: for i in 0..n {
    // 48: own_rows[row * n + i] += scale * updates[j * n + i];
  { ld32       $m3, $mworker_base, 0                 ; f32v2add   $a6:7, $a0:1, $a6:7 }
    st64       $a6:7, $mzero, $m8, 0
.L0_27:
    // 44: for j in from..to {
    add        $m2, $m4, $m2
    brnzdec    $m7, .L0_26
    // 19: vertex ScatterAdd(
    exitz      $mzero
.L0_28:
    // 47: for i in 0..n {
    mov        $m10, $m2
    // 48: own_rows[row * n + i] += scale * updates[j * n + i];
    ld64step   $a2:3, $mzero, $m10+=, 1
  { rpt        $m0, (2f - 1f) / 8 - 1                ; fnop }
1:
    // 48: own_rows[row * n + i] += scale * updates[j * n + i];
  { ld64       $a0:1, $mzero, $m8, 0                 ; f32v2mul   $a2:3, $a4:B, $a2:3 }
  { ld64step   $a2:3, $mzero, $m10+=, 1              ; f32v2add   $a6:7, $a0:1, $a2:3 }
  { st64step   $a6:7, $mzero, $m8+=, 1               ; fnop }
2:
    // 44: for j in from..to {
    add        $m2, $m4, $m2
    brnzdec    $m7, .L0_26
    exitz      $mzero
.size __runCodelet_popops__ScaledMultiUpdateOp___float_float_false_popops__Operation__ADD, . - __runCodelet_popops__ScaledMultiUpdateOp___float_float_false_popops__Operation__ADD

#endif // __IPU__

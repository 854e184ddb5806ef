// Compiled by codelet from slice_copy.vtx for ipu2.
#ifdef __IPU__

#include "poplar/StackSizeDefs.hpp"

#if __IPU_ARCH_VERSION__ < 2
#error "compiled for ipu2"
#endif

// A function ($m8, $m9, $m10) that returns through $m7. 940 bytes.
DEF_STACK_USAGE 0 Slice_copy_function_8bit
.section .text.Slice_copy_function_8bit, "ax"
.globl Slice_copy_function_8bit
.type Slice_copy_function_8bit, @function
.align 8
.worker
Slice_copy_function_8bit:
    // 6: for i in 0..n {
    brz        $m10, .L0_12
    st32       $m0, $mworker_base, 3
    and        $m11, $m9, 3
    brz        $m11, .L0_1
    sub        $m0, 4, $m11
    st32       $m1, $mworker_base, 4
    min        $m1, $m10, $m0
    sub        $m10, $m10, $m1
    andc       $m9, $m9, 3
    st32       $m2, $mworker_base, 5
    ld32       $m2, $mzero, $m9, 0
    rpt        $m11, (2f - 1f) / 8 - 1
1:
    // 6: for i in 0..n {
  { roll8r     $m2, $m2, $m2                         ; fnop }
2:
    // 6: for i in 0..n {
  { rpt        $m1, (2f - 1f) / 8 - 1                ; fnop }
1:
    // 7: dst[i] = src[i];
  { ldz8step   $m11, $mzero, $m8+=, 1                ; fnop }
  { roll8r     $m2, $m2, $m11                        ; fnop }
2:
    // 6: for i in 0..n {
    sub        $m0, $m0, $m1
    rpt        $m0, (2f - 1f) / 8 - 1
1:
    // 6: for i in 0..n {
  { roll8r     $m2, $m2, $m2                         ; fnop }
2:
    // 6: for i in 0..n {
    st32step   $m2, $mzero, $m9+=, 1
    brz        $m10, .L0_4
    ld32       $m0, $mworker_base, 3
    ld32       $m1, $mworker_base, 4
    ld32       $m2, $mworker_base, 5
.L0_1:
    // 6: for i in 0..n {
    cmpult     $m11, $m10, 80
    brnz       $m11, .L0_11
    and        $m11, $m9, 7
    brz        $m11, .L0_2
    // 7: dst[i] = src[i];
    ldz8       $m11, $mzero, $m8, 0
    ldz8       $m0, $mzero, $m8, 1
    shuf8x8lo  $m0, $m11, $m0
    ldz8       $m11, $mzero, $m8, 2
    st32       $m1, $mworker_base, 4
    ldz8       $m1, $mzero, $m8, 3
    shuf8x8lo  $m11, $m11, $m1
    sort4x16lo $m11, $m0, $m11
    st32step   $m11, $mzero, $m9+=, 1
    add        $m8, $m8, 4
    add        $m10, $m10, -4
    ld32       $m0, $mworker_base, 3
    ld32       $m1, $mworker_base, 4
.L0_2:
    // 6: for i in 0..n {
    and        $m11, $m8, 7
    brnz       $m11, .L0_5
    cmpult     $m11, $m10, 320
    brnz       $m11, .L0_9
    sub        $m11, $m8, $m9
    abs        $m11, $m11
    cmpult     $m11, $m11, 0x8040
    brnz       $m11, .L0_9
    shr        $m11, $m10, 3
    add        $m11, $m11, -1
    // 7: dst[i] = src[i];
    ld64step   $a6:7, $mzero, $m8+=, 1
    st32       $m1, $mworker_base, 4
    tapack     $m0:1, $m8, $mzero, $m9
    rpt        $m11, (2f - 1f) / 8 - 1
1:
    // 7: dst[i] = src[i];
  { ldst64pace $a6:7, $a6:7, $m0:1+=, $mzero, 0      ; fnop }
2:
    // 7: dst[i] = src[i];
    st64pace   $a6:7, $m0:1+=, $mzero, 0
    add        $m9, $m9, 8
    // 6: for i in 0..n {
    mul        $m11, $m11, 8
    add        $m8, $m8, $m11
    add        $m9, $m9, $m11
.L0_3:
    // 6: for i in 0..n {
    ld32       $m0, $mworker_base, 3
    ld32       $m1, $mworker_base, 4
    bri        .L0_10
.L0_4:
    // 6: for i in 0..n {
    ld32       $m0, $mworker_base, 3
    ld32       $m1, $mworker_base, 4
    ld32       $m2, $mworker_base, 5
    // 3: fn copy<T>(src: in [T; n] @m8, dst: out [T; n] @m9, n: u32 @m10)
    br         $m7
.L0_5:
    // 6: for i in 0..n {
    and        $m11, $m8, 3
    brnz       $m11, .L0_6
    shr        $m11, $m10, 3
    add        $m8, $m8, -4
    // 7: dst[i] = src[i];
    ld64step   $a4:5, $mzero, $m8+=, 1
    ld64step   $a0:1, $mzero, $m8+=, 1
  { rpt        $m11, (2f - 1f) / 8 - 1               ; roll32     $a4:5, $a4:5, $a0:1 }
1:
    // 6: for i in 0..n {
    // 7: dst[i] = src[i];
  { ld64step   $a0:1, $mzero, $m8+=, 1               ; mov        $a6:7, $a0:1 }
  { st64step   $a4:5, $mzero, $m9+=, 1               ; roll32     $a4:5, $a6:7, $a0:1 }
2:
    // 6: for i in 0..n {
    add        $m8, $m8, -12
    bri        .L0_10
.L0_6:
    // 6: for i in 0..n {
    and        $m11, $m8, 1
    brnz       $m11, .L0_7
    shr        $m11, $m10, 3
    add        $m8, $m8, -2
    // 7: dst[i] = src[i];
    ld32step   $a3, $mzero, $m8+=, 1
    ld32step   $a2, $mzero, $m8+=, 1
  { rpt        $m11, (2f - 1f) / 8 - 1               ; fnop }
1:
    // 7: dst[i] = src[i];
  { ld32step   $a3, $mzero, $m8+=, 1                 ; roll16     $a0, $a3, $a2 }
  { ld32step   $a2, $mzero, $m8+=, 1                 ; roll16     $a1, $a2, $a3 }
  { st64step   $a0:1, $mzero, $m9+=, 1               ; fnop }
2:
    // 6: for i in 0..n {
    add        $m8, $m8, -6
    bri        .L0_10
.L0_7:
    // 6: for i in 0..n {
    and        $m11, $m8, 2
    brnz       $m11, .L0_8
    shr        $m11, $m10, 3
    add        $m8, $m8, -1
    // 7: dst[i] = src[i];
    ld32step   $m0, $mzero, $m8+=, 1
    st32       $m1, $mworker_base, 4
  { rpt        $m11, (2f - 1f) / 8 - 1               ; fnop }
1:
    // 7: dst[i] = src[i];
  { ld32step   $m11, $mzero, $m8+=, 1                ; fnop }
  { roll8r     $m1, $m0, $m11                        ; fnop }
  { ld32step   $m0, $mzero, $m8+=, 1                 ; fnop }
  { roll8r     $m11, $m11, $m0                       ; fnop }
  { st32step   $m1, $mzero, $m9+=, 1                 ; fnop }
  { st32step   $m11, $mzero, $m9+=, 1                ; fnop }
2:
    // 6: for i in 0..n {
    add        $m8, $m8, -3
    ld32       $m0, $mworker_base, 3
    ld32       $m1, $mworker_base, 4
    bri        .L0_10
.L0_8:
    // 6: for i in 0..n {
    shr        $m11, $m10, 3
    add        $m8, $m8, -3
    // 7: dst[i] = src[i];
    ld32step   $m0, $mzero, $m8+=, 1
    st32       $m1, $mworker_base, 4
  { rpt        $m11, (2f - 1f) / 8 - 1               ; fnop }
1:
    // 7: dst[i] = src[i];
  { ld32step   $m11, $mzero, $m8+=, 1                ; fnop }
  { roll8l     $m1, $m0, $m11                        ; fnop }
  { ld32step   $m0, $mzero, $m8+=, 1                 ; fnop }
  { roll8l     $m11, $m11, $m0                       ; fnop }
  { st32step   $m1, $mzero, $m9+=, 1                 ; fnop }
  { st32step   $m11, $mzero, $m9+=, 1                ; fnop }
2:
    // 6: for i in 0..n {
    add        $m8, $m8, -1
    bri        .L0_3
.L0_9:
    // 6: for i in 0..n {
    shr        $m11, $m10, 3
    rpt        $m11, (2f - 1f) / 8 - 1
1:
    // 7: dst[i] = src[i];
  { ld64step   $a2:3, $mzero, $m8+=, 1               ; fnop }
  { st64step   $a2:3, $mzero, $m9+=, 1               ; fnop }
2:
.L0_10:
    // 6: for i in 0..n {
    and        $m10, $m10, 7
.L0_11:
    // 6: for i in 0..n {
    and        $m11, $m8, 3
    brnz       $m11, .L0_13
    shr        $m11, $m10, 2
  { rpt        $m11, (2f - 1f) / 8 - 1               ; fnop }
1:
    // 7: dst[i] = src[i];
  { ld32step   $a5, $mzero, $m8+=, 1                 ; fnop }
  { st32step   $a5, $mzero, $m9+=, 1                 ; fnop }
2:
    // 6: for i in 0..n {
    and        $m11, $m10, 3
    brnz       $m11, .L0_14
.L0_12:
    // 3: fn copy<T>(src: in [T; n] @m8, dst: out [T; n] @m9, n: u32 @m10)
    br         $m7
.L0_13:
    // 6: for i in 0..n {
    and        $m11, $m8, 1
    brnz       $m11, .L0_15
    shr        $m11, $m10, 2
    add        $m8, $m8, -2
    // 7: dst[i] = src[i];
    ld32step   $a3, $mzero, $m8+=, 1
  { ld32step   $a2, $mzero, $m8+=, 1                 ; fnop }
  { rpt        $m11, (2f - 1f) / 8 - 1               ; roll16     $a3, $a3, $a2 }
1:
    // 6: for i in 0..n {
    // 7: dst[i] = src[i];
  { ld32step   $a2, $mzero, $m8+=, 1                 ; mov        $a4, $a2 }
  { st32step   $a3, $mzero, $m9+=, 1                 ; roll16     $a3, $a4, $a2 }
2:
    // 6: for i in 0..n {
    and        $m11, $m10, 3
    brz        $m11, .L0_12
    add        $m8, $m8, -6
.L0_14:
    // 6: for i in 0..n {
    ld32       $m10, $mzero, $m9, 0
  { rpt        $m11, (2f - 1f) / 8 - 1               ; fnop }
1:
    // 7: dst[i] = src[i];
  { ldz8step   $m0, $mzero, $m8+=, 1                 ; fnop }
  { roll8r     $m10, $m10, $m0                       ; fnop }
2:
    // 6: for i in 0..n {
    sub        $m11, 4, $m11
    ld32       $m0, $mworker_base, 3
  { rpt        $m11, (2f - 1f) / 8 - 1               ; fnop }
1:
    // 6: for i in 0..n {
  { roll8r     $m10, $m10, $m10                      ; fnop }
2:
    // 6: for i in 0..n {
    st32       $m10, $mzero, $m9, 0
    // 3: fn copy<T>(src: in [T; n] @m8, dst: out [T; n] @m9, n: u32 @m10)
    br         $m7
.L0_15:
    // 6: for i in 0..n {
    and        $m11, $m8, 2
    brnz       $m11, .L0_16
    shr        $m11, $m10, 2
    add        $m8, $m8, -1
    // 7: dst[i] = src[i];
    ld32step   $m0, $mzero, $m8+=, 1
    rpt        $m11, (2f - 1f) / 8 - 1
1:
    // 6: for i in 0..n {
    // 7: dst[i] = src[i];
  { ld32step   $m11, $mzero, $m8+=, 1                ; fnop }
  { roll8r     $m0, $m0, $m11                        ; fnop }
  { st32step   $m0, $mzero, $m9+=, 1                 ; fnop }
  { mov        $m0, $m11                             ; fnop }
2:
    // 6: for i in 0..n {
    add        $m8, $m8, -3
    and        $m11, $m10, 3
    brnz       $m11, .L0_14
    ld32       $m0, $mworker_base, 3
    // 3: fn copy<T>(src: in [T; n] @m8, dst: out [T; n] @m9, n: u32 @m10)
    br         $m7
.L0_16:
    // 6: for i in 0..n {
    shr        $m11, $m10, 2
    add        $m8, $m8, -3
    // 7: dst[i] = src[i];
    ld32step   $m0, $mzero, $m8+=, 1
  { rpt        $m11, (2f - 1f) / 8 - 1               ; fnop }
1:
    // 6: for i in 0..n {
    // 7: dst[i] = src[i];
  { ld32step   $m11, $mzero, $m8+=, 1                ; fnop }
  { roll8l     $m0, $m0, $m11                        ; fnop }
  { st32step   $m0, $mzero, $m9+=, 1                 ; fnop }
  { mov        $m0, $m11                             ; fnop }
2:
    // 6: for i in 0..n {
    add        $m8, $m8, -1
    and        $m11, $m10, 3
    brnz       $m11, .L0_14
    ld32       $m0, $mworker_base, 3
    // 3: fn copy<T>(src: in [T; n] @m8, dst: out [T; n] @m9, n: u32 @m10)
    br         $m7
.size Slice_copy_function_8bit, . - Slice_copy_function_8bit

// A function ($m8, $m9, $m10) that returns through $m7. 480 bytes.
DEF_STACK_USAGE 0 Slice_copy_function_half
.section .text.Slice_copy_function_half, "ax"
.globl Slice_copy_function_half
.type Slice_copy_function_half, @function
.align 8
.worker
Slice_copy_function_half:
    // 6: for i in 0..n {
    and        $m11, $m9, 3
    brnz       $m11, .L1_4
    cmpult     $m11, $m10, 40
    brz        $m11, .L1_6
.L1_1:
    // 6: for i in 0..n {
    and        $m11, $m8, 3
    brnz       $m11, .L1_12
.L1_2:
    // 6: for i in 0..n {
    shr        $m11, $m10, 1
    rpt        $m11, (2f - 1f) / 8 - 1
1:
    // 7: dst[i] = src[i];
  { ld32step   $a0, $mzero, $m8+=, 1                 ; fnop }
  { st32step   $a0, $mzero, $m9+=, 1                 ; fnop }
2:
    // 6: for i in 0..n {
    and        $m10, $m10, 1
    brnz       $m10, .L1_13
.L1_3:
    // 3: fn copy<T>(src: in [T; n] @m8, dst: out [T; n] @m9, n: u32 @m10)
    br         $m7
.L1_4:
    // 6: for i in 0..n {
    brnzdec    $m10, .L1_5
    br         $m7
.L1_5:
    // 7: dst[i] = src[i];
    ldb16step  $a4, $mzero, $m8+=, 1
    add        $m9, $m9, -2
    ldb16      $a5, $mzero, $m9, 0
    // 6: for i in 0..n {
  { cmpult     $m11, $m10, 40                        ; sort4x16lo $a2, $a5, $a4 }
    st32step   $a2, $mzero, $m9+=, 1
    brnz       $m11, .L1_1
.L1_6:
    // 6: for i in 0..n {
    and        $m11, $m9, 7
    brz        $m11, .L1_7
    // 7: dst[i] = src[i];
    ldb16      $a7, $mzero, $m8, 0
    ldb16      $a6, $mzero, $m8, 1
  { add        $m8, $m8, 4                           ; sort4x16lo $a6, $a7, $a6 }
    st32step   $a6, $mzero, $m9+=, 1
    add        $m10, $m10, -2
.L1_7:
    // 6: for i in 0..n {
    and        $m11, $m8, 7
    brnz       $m11, .L1_8
    cmpult     $m11, $m10, 160
    brnz       $m11, .L1_10
    sub        $m11, $m8, $m9
    abs        $m11, $m11
    cmpult     $m11, $m11, 0x8040
    brnz       $m11, .L1_10
    shr        $m11, $m10, 2
    add        $m11, $m11, -1
    // 7: dst[i] = src[i];
    ld64step   $a4:5, $mzero, $m8+=, 1
    st32       $m2, $mworker_base, 3
    st32       $m3, $mworker_base, 4
    tapack     $m2:3, $m8, $mzero, $m9
  { rpt        $m11, (2f - 1f) / 8 - 1               ; fnop }
1:
    // 7: dst[i] = src[i];
  { ldst64pace $a4:5, $a4:5, $m2:3+=, $mzero, 0      ; fnop }
2:
    // 7: dst[i] = src[i];
    st64pace   $a4:5, $m2:3+=, $mzero, 0
    add        $m9, $m9, 8
    // 6: for i in 0..n {
    mul        $m11, $m11, 8
    add        $m8, $m8, $m11
    add        $m9, $m9, $m11
    ld32       $m2, $mworker_base, 3
    ld32       $m3, $mworker_base, 4
    bri        .L1_11
.L1_8:
    // 6: for i in 0..n {
    and        $m11, $m8, 3
    brnz       $m11, .L1_9
    shr        $m11, $m10, 2
    add        $m8, $m8, -4
    // 7: dst[i] = src[i];
    ld64step   $a0:1, $mzero, $m8+=, 1
    ld64step   $a6:7, $mzero, $m8+=, 1
  { rpt        $m11, (2f - 1f) / 8 - 1               ; roll32     $a0:1, $a0:1, $a6:7 }
1:
    // 6: for i in 0..n {
    // 7: dst[i] = src[i];
  { ld64step   $a6:7, $mzero, $m8+=, 1               ; mov        $a2:3, $a6:7 }
  { st64step   $a0:1, $mzero, $m9+=, 1               ; roll32     $a0:1, $a2:3, $a6:7 }
2:
    // 6: for i in 0..n {
    add        $m8, $m8, -12
    and        $m10, $m10, 3
    and        $m11, $m8, 3
    brz        $m11, .L1_2
    bri        .L1_12
.L1_9:
    // 6: for i in 0..n {
    shr        $m11, $m10, 2
    add        $m8, $m8, -2
    // 7: dst[i] = src[i];
    ld32step   $a1, $mzero, $m8+=, 1
    ld32step   $a0, $mzero, $m8+=, 1
    rpt        $m11, (2f - 1f) / 8 - 1
1:
    // 7: dst[i] = src[i];
  { ld32step   $a1, $mzero, $m8+=, 1                 ; roll16     $a2, $a1, $a0 }
  { ld32step   $a0, $mzero, $m8+=, 1                 ; roll16     $a3, $a0, $a1 }
  { st64step   $a2:3, $mzero, $m9+=, 1               ; fnop }
2:
    // 6: for i in 0..n {
    add        $m8, $m8, -6
    and        $m10, $m10, 3
    and        $m11, $m8, 3
    brz        $m11, .L1_2
    bri        .L1_12
.L1_10:
    // 6: for i in 0..n {
    shr        $m11, $m10, 2
  { rpt        $m11, (2f - 1f) / 8 - 1               ; fnop }
1:
    // 7: dst[i] = src[i];
  { ld64step   $a6:7, $mzero, $m8+=, 1               ; fnop }
  { st64step   $a6:7, $mzero, $m9+=, 1               ; fnop }
2:
.L1_11:
    // 6: for i in 0..n {
    and        $m10, $m10, 3
    and        $m11, $m8, 3
    brz        $m11, .L1_2
.L1_12:
    // 6: for i in 0..n {
    shr        $m11, $m10, 1
    add        $m8, $m8, -2
    // 7: dst[i] = src[i];
    ld32step   $a1, $mzero, $m8+=, 1
  { ld32step   $a0, $mzero, $m8+=, 1                 ; fnop }
  { rpt        $m11, (2f - 1f) / 8 - 1               ; roll16     $a1, $a1, $a0 }
1:
    // 6: for i in 0..n {
    // 7: dst[i] = src[i];
  { ld32step   $a0, $mzero, $m8+=, 1                 ; mov        $a4, $a0 }
  { st32step   $a1, $mzero, $m9+=, 1                 ; roll16     $a1, $a4, $a0 }
2:
    // 6: for i in 0..n {
    and        $m10, $m10, 1
    brz        $m10, .L1_3
    add        $m8, $m8, -6
.L1_13:
    // 7: dst[i] = src[i];
    ldb16      $a3, $mzero, $m8, 0
    ldb16      $a2, $mzero, $m9, 1
    sort4x16lo $a1, $a3, $a2
    st32       $a1, $mzero, $m9, 0
    // 3: fn copy<T>(src: in [T; n] @m8, dst: out [T; n] @m9, n: u32 @m10)
    br         $m7
.size Slice_copy_function_half, . - Slice_copy_function_half

// A function ($m8, $m9, $m10) that returns through $m7. 228 bytes.
DEF_STACK_USAGE 0 Slice_copy_function_float_int
.section .text.Slice_copy_function_float_int, "ax"
.globl Slice_copy_function_float_int
.type Slice_copy_function_float_int, @function
.align 8
.worker
Slice_copy_function_float_int:
    // 6: for i in 0..n {
    cmpult     $m11, $m10, 13
    brnz       $m11, .L2_5
    and        $m11, $m9, 7
    brz        $m11, .L2_1
    // 7: dst[i] = src[i];
    ld32step   $a3, $mzero, $m8+=, 1
    st32step   $a3, $mzero, $m9+=, 1
    add        $m10, $m10, -1
.L2_1:
    // 6: for i in 0..n {
    and        $m11, $m8, 7
    brnz       $m11, .L2_2
    cmpult     $m11, $m10, 80
    brnz       $m11, .L2_3
    sub        $m11, $m8, $m9
    abs        $m11, $m11
    cmpult     $m11, $m11, 0x8040
    brnz       $m11, .L2_3
    shr        $m11, $m10, 1
    add        $m11, $m11, -1
    // 7: dst[i] = src[i];
    ld64step   $a6:7, $mzero, $m8+=, 1
    st32       $m2, $mworker_base, 3
    st32       $m3, $mworker_base, 4
    tapack     $m2:3, $m8, $mzero, $m9
    rpt        $m11, (2f - 1f) / 8 - 1
1:
    // 7: dst[i] = src[i];
  { ldst64pace $a6:7, $a6:7, $m2:3+=, $mzero, 0      ; fnop }
2:
    // 7: dst[i] = src[i];
    st64pace   $a6:7, $m2:3+=, $mzero, 0
    add        $m9, $m9, 8
    // 6: for i in 0..n {
    mul        $m11, $m11, 8
    add        $m8, $m8, $m11
    add        $m9, $m9, $m11
    ld32       $m2, $mworker_base, 3
    ld32       $m3, $mworker_base, 4
    bri        .L2_4
.L2_2:
    // 6: for i in 0..n {
    shr        $m11, $m10, 1
    add        $m8, $m8, -4
    // 7: dst[i] = src[i];
    ld64step   $a4:5, $mzero, $m8+=, 1
    ld64step   $a0:1, $mzero, $m8+=, 1
  { rpt        $m11, (2f - 1f) / 8 - 1               ; roll32     $a2:3, $a4:5, $a0:1 }
1:
    // 6: for i in 0..n {
    // 7: dst[i] = src[i];
  { ld64step   $a0:1, $mzero, $m8+=, 1               ; mov        $a4:5, $a0:1 }
  { st64step   $a2:3, $mzero, $m9+=, 1               ; roll32     $a2:3, $a4:5, $a0:1 }
2:
    // 6: for i in 0..n {
    add        $m8, $m8, -12
    bri        .L2_4
.L2_3:
    // 6: for i in 0..n {
    shr        $m11, $m10, 1
    rpt        $m11, (2f - 1f) / 8 - 1
1:
    // 7: dst[i] = src[i];
  { ld64step   $a0:1, $mzero, $m8+=, 1               ; fnop }
  { st64step   $a0:1, $mzero, $m9+=, 1               ; fnop }
2:
.L2_4:
    // 6: for i in 0..n {
    and        $m10, $m10, 1
.L2_5:
    // 6: for i in 0..n {
    rpt        $m10, (2f - 1f) / 8 - 1
1:
    // 7: dst[i] = src[i];
  { ld32step   $a2, $mzero, $m8+=, 1                 ; fnop }
  { st32step   $a2, $mzero, $m9+=, 1                 ; fnop }
2:
    // 3: fn copy<T>(src: in [T; n] @m8, dst: out [T; n] @m9, n: u32 @m10)
    br         $m7
.size Slice_copy_function_float_int, . - Slice_copy_function_float_int

#endif // __IPU__

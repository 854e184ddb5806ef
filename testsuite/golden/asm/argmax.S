// Compiled by codelet from argmax.vtx for ipu2.
#ifdef __IPU__

#include "poplar/StackSizeDefs.hpp"

#if __IPU_ARCH_VERSION__ < 2
#error "compiled for ipu2"
#endif

// A MultiVertex: all six workers enter here. 412 bytes.
DEF_STACK_USAGE 0 __runCodelet_popnn__ReduceMaxClassGather___float_unsigned_int
.section .text.__runCodelet_popnn__ReduceMaxClassGather___float_unsigned_int, "ax"
.globl __runCodelet_popnn__ReduceMaxClassGather___float_unsigned_int
.type __runCodelet_popnn__ReduceMaxClassGather___float_unsigned_int, @function
.align 8
.worker
__runCodelet_popnn__ReduceMaxClassGather___float_unsigned_int:
    // 11: requires n < 1 << 20, share < 1 << 16
    ld32       $m8, $mvertex_base, 4
    ld32       $m4, $mvertex_base, 5
    // 14: let start = worker * share;
    get        $m5, $WSR
    and        $m5, $m5, 7
    mul        $m6, $m4, $m5
    // 15: let count = min(i32(n) - i32(start), i32(share));
    sub        $m7, $m8, $m6
    min        $m9, $m4, $m7
    // 16: if count > 0 {
    cmpslt     $m7, $mzero, $m9
    brz        $m7, .L0_2
    // 17: let at = start + argmax(x[start..][..u32(count)]);
    cmpult     $m10, $m9, 65
    brz        $m10, .L0_3
  { ld32       $m11, $mvertex_base, 0                ; or         $a4, $azero, 0xff800000 }
    shl        $m0, $m6, 2
    add        $m1, $m11, $m0
    add        $m7, $m1, 8
    mov        $m3, $m7
    setzi      $m4, 0
  { rpt        $m9, (2f - 1f) / 8 - 1                ; fnop }
1:
    // 17: let at = start + argmax(x[start..][..u32(count)]);
  { ld32step   $a5, $mzero, $m1+=, 1                 ; fnop }
  { movnz      $m3, $m4, $m1                         ; f32cmpgt   $a6, $a5, $a4 }
  { atom       $m4, $a6                              ; f32max     $a4, $a4, $a5 }
2:
    // 17: let at = start + argmax(x[start..][..u32(count)]);
    add        $m9, $m1, 4
    movnz      $m3, $m4, $m9
    sub        $m8, $m3, $m7
    shr        $m1, $m8, 2
.L0_1:
    // 17: let at = start + argmax(x[start..][..u32(count)]);
    add        $m10, $m6, $m1
    // 18: peaks[worker] = x[at];
    ld32       $m3, $mvertex_base, 0
    ld32       $a1, $m3, $m10
    ld32       $m3, $mvertex_base, 2
    st32       $a1, $m3, $m5
    // 19: labels[worker] = first_label + at;
    ld32       $m4, $mvertex_base, 1
    add        $m8, $m10, $m4
    ld32       $m6, $mvertex_base, 3
    stm32      $m8, $m6, $m5
.L0_2:
    // 3: vertex Argmax(
    exitz      $mzero
.L0_3:
    // 17: let at = start + argmax(x[start..][..u32(count)]);
  { add        $m0, $m9, -1                          ; or         $a4, $azero, 0xff800000 }
  { shr        $m4, $m0, 5                           ; or         $a5, $azero, 0xff800000 }
  { add        $m3, $m9, -32                         ; or         $a6, $azero, 0xff800000 }
    ld32       $m1, $mvertex_base, 0
    shl        $m2, $m6, 2
    add        $m9, $m1, $m2
    setzi      $m2, 0
    setzi      $m7, 0
.L0_4:
    // 17: let at = start + argmax(x[start..][..u32(count)]);
    min        $m8, $m3, $m7
    shl        $m10, $m8, 2
    add        $m0, $m9, $m10
    and        $m10, $m0, 4
    brnz       $m10, .L0_7
  { setzi      $m11, 32                              ; mov        $a2:3, $a4:5 }
.L0_5:
    // 17: let at = start + argmax(x[start..][..u32(count)]);
    shr        $m10, $m11, 1
    ld64step   $a0:1, $mzero, $m0+=, 1
  { rpt        $m10, (2f - 1f) / 8 - 1               ; fnop }
1:
    // 17: let at = start + argmax(x[start..][..u32(count)]);
  { ld64step   $a0:1, $mzero, $m0+=, 1               ; f32v2max   $a2:3, $a2:3, $a0:1 }
2:
    // 17: let at = start + argmax(x[start..][..u32(count)]);
  { add        $m10, $m0, -8                         ; f32max     $a0, $a2, $a3 }
    and        $m0, $m11, 1
    brz        $m0, .L0_6
    ld32       $a0, $mzero, $m10, 0
    mov        $a1, $a0
    f32v2max   $a2:3, $a2:3, $a0:1
    f32max     $a0, $a2, $a3
.L0_6:
    // 17: let at = start + argmax(x[start..][..u32(count)]);
  { add        $m7, $m7, 32                          ; f32cmpgt   $a3, $a0, $a6 }
  { atom       $m11, $a3                             ; f32max     $a6, $a6, $a0 }
    movnz      $m2, $m11, $m8
    brnzdec    $m4, .L0_4
  { add        $m10, $m6, $m2                        ; or         $a7, $azero, 0xff800000 }
    shl        $m7, $m10, 2
    add        $m11, $m1, $m7
    add        $m4, $m11, 8
    mov        $m1, $m4
    setzi      $m0, 0
    rpt        32, (2f - 1f) / 8 - 1
1:
    // 17: let at = start + argmax(x[start..][..u32(count)]);
  { ld32step   $a6, $mzero, $m11+=, 1                ; fnop }
  { movnz      $m1, $m0, $m11                        ; f32cmpgt   $a0, $a6, $a7 }
  { atom       $m0, $a0                              ; f32max     $a7, $a7, $a6 }
2:
    // 17: let at = start + argmax(x[start..][..u32(count)]);
    add        $m11, $m11, 4
    movnz      $m1, $m0, $m11
    sub        $m1, $m1, $m4
    shr        $m3, $m1, 2
    add        $m1, $m2, $m3
    bri        .L0_1
.L0_7:
    // 17: let at = start + argmax(x[start..][..u32(count)]);
    ld32step   $a2, $mzero, $m0+=, 1
  { setzi      $m11, 31                              ; mov        $a3, $a2 }
  { bri        .L0_5                                 ; f32v2max   $a2:3, $a4:5, $a2:3 }
.size __runCodelet_popnn__ReduceMaxClassGather___float_unsigned_int, . - __runCodelet_popnn__ReduceMaxClassGather___float_unsigned_int

#endif // __IPU__

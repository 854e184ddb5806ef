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
    ld32       $m10, $mvertex_base, 4
    ld32       $m3, $mvertex_base, 5
    // 14: let start = worker * share;
    get        $m7, $WSR
    and        $m7, $m7, 7
    mul        $m5, $m3, $m7
    // 15: let count = min(i32(n) - i32(start), i32(share));
    sub        $m8, $m10, $m5
    min        $m11, $m3, $m8
    // 16: if count > 0 {
    cmpslt     $m9, $mzero, $m11
    brz        $m9, .L0_2
    // 17: let at = start + argmax(x[start..][..u32(count)]);
    cmpult     $m10, $m11, 129
    brz        $m10, .L0_3
  { ld32       $m6, $mvertex_base, 0                 ; or         $a4, $azero, 0xff800000 }
    shl        $m1, $m5, 2
    add        $m1, $m6, $m1
    add        $m8, $m1, 8
    mov        $m3, $m8
    setzi      $m4, 0
  { rpt        $m11, (2f - 1f) / 8 - 1               ; fnop }
1:
    // 17: let at = start + argmax(x[start..][..u32(count)]);
  { ld32step   $a5, $mzero, $m1+=, 1                 ; fnop }
  { movnz      $m3, $m4, $m1                         ; f32cmpgt   $a6, $a5, $a4 }
  { atom       $m4, $a6                              ; f32max     $a4, $a4, $a5 }
2:
    // 17: let at = start + argmax(x[start..][..u32(count)]);
    add        $m11, $m1, 4
    movnz      $m3, $m4, $m11
    sub        $m9, $m3, $m8
    shr        $m3, $m9, 2
.L0_1:
    // 17: let at = start + argmax(x[start..][..u32(count)]);
    add        $m0, $m5, $m3
    // 18: peaks[worker] = x[at];
    ld32       $m3, $mvertex_base, 0
    ld32       $a1, $m3, $m0
    ld32       $m4, $mvertex_base, 2
    st32       $a1, $m4, $m7
    // 19: labels[worker] = first_label + at;
    ld32       $m5, $mvertex_base, 1
    add        $m6, $m0, $m5
    ld32       $m8, $mvertex_base, 3
    stm32      $m6, $m8, $m7
.L0_2:
    // 3: vertex Argmax(
    exitz      $mzero
.L0_3:
    // 17: let at = start + argmax(x[start..][..u32(count)]);
  { add        $m1, $m11, -1                         ; or         $a4, $azero, 0xff800000 }
  { shr        $m2, $m1, 6                           ; or         $a5, $azero, 0xff800000 }
  { add        $m4, $m11, -64                        ; or         $a6, $azero, 0xff800000 }
    ld32       $m1, $mvertex_base, 0
    shl        $m0, $m5, 2
    add        $m3, $m1, $m0
    setzi      $m0, 0
    setzi      $m6, 0
.L0_4:
    // 17: let at = start + argmax(x[start..][..u32(count)]);
    min        $m8, $m4, $m6
    shl        $m9, $m8, 2
    add        $m9, $m3, $m9
    and        $m10, $m9, 4
    brnz       $m10, .L0_7
  { setzi      $m10, 64                              ; mov        $a2:3, $a4:5 }
.L0_5:
    // 17: let at = start + argmax(x[start..][..u32(count)]);
    shr        $m11, $m10, 1
    ld64step   $a0:1, $mzero, $m9+=, 1
  { rpt        $m11, (2f - 1f) / 8 - 1               ; fnop }
1:
    // 17: let at = start + argmax(x[start..][..u32(count)]);
  { ld64step   $a0:1, $mzero, $m9+=, 1               ; f32v2max   $a2:3, $a2:3, $a0:1 }
2:
    // 17: let at = start + argmax(x[start..][..u32(count)]);
  { and        $m10, $m10, 1                         ; f32max     $a0, $a2, $a3 }
    brz        $m10, .L0_6
    add        $m11, $m9, -8
    ld32       $a0, $mzero, $m11, 0
    mov        $a1, $a0
    f32v2max   $a2:3, $a2:3, $a0:1
    f32max     $a0, $a2, $a3
.L0_6:
    // 17: let at = start + argmax(x[start..][..u32(count)]);
  { add        $m6, $m6, 64                          ; f32cmpgt   $a3, $a0, $a6 }
  { atom       $m10, $a3                             ; f32max     $a6, $a6, $a0 }
    movnz      $m0, $m10, $m8
    brnzdec    $m2, .L0_4
  { add        $m9, $m5, $m0                         ; or         $a7, $azero, 0xff800000 }
    shl        $m10, $m9, 2
    add        $m4, $m1, $m10
    add        $m3, $m4, 8
    mov        $m1, $m3
    setzi      $m6, 0
    rpt        64, (2f - 1f) / 8 - 1
1:
    // 17: let at = start + argmax(x[start..][..u32(count)]);
  { ld32step   $a6, $mzero, $m4+=, 1                 ; fnop }
  { movnz      $m1, $m6, $m4                         ; f32cmpgt   $a0, $a6, $a7 }
  { atom       $m6, $a0                              ; f32max     $a7, $a7, $a6 }
2:
    // 17: let at = start + argmax(x[start..][..u32(count)]);
    add        $m8, $m4, 4
    movnz      $m1, $m6, $m8
    sub        $m4, $m1, $m3
    shr        $m1, $m4, 2
    add        $m3, $m0, $m1
    bri        .L0_1
.L0_7:
    // 17: let at = start + argmax(x[start..][..u32(count)]);
    ld32step   $a2, $mzero, $m9+=, 1
  { setzi      $m10, 63                              ; mov        $a3, $a2 }
  { bri        .L0_5                                 ; f32v2max   $a2:3, $a4:5, $a2:3 }
.size __runCodelet_popnn__ReduceMaxClassGather___float_unsigned_int, . - __runCodelet_popnn__ReduceMaxClassGather___float_unsigned_int

#endif // __IPU__

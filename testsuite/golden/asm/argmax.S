// Compiled by codelet from argmax.vtx for ipu2.
#ifdef __IPU__

#include "poplar/StackSizeDefs.hpp"

#if __IPU_ARCH_VERSION__ < 2
#error "compiled for ipu2"
#endif

// A MultiVertex: all six workers enter here. 424 bytes.
DEF_STACK_USAGE 0 __runCodelet_popnn__ReduceMaxClassGather___float_unsigned_int
.section .text.__runCodelet_popnn__ReduceMaxClassGather___float_unsigned_int, "ax"
.globl __runCodelet_popnn__ReduceMaxClassGather___float_unsigned_int
.type __runCodelet_popnn__ReduceMaxClassGather___float_unsigned_int, @function
.align 8
.worker
__runCodelet_popnn__ReduceMaxClassGather___float_unsigned_int:
    // 11: requires n < 1 << 20, share < 1 << 16
    ld32       $m10, $mvertex_base, 4
    ld32       $m5, $mvertex_base, 5
    // 15: let count = min(i32(n) - i32(start), i32(share));
    get        $m7, $WSR
    and        $m9, $m7, 7
    mul        $m3, $m5, $m9
    sub        $m8, $m10, $m3
    min        $m11, $m5, $m8
    // 16: if count > 0 {
    cmpslt     $m8, $mzero, $m11
    brz        $m8, .L0_2
    // 17: let at = start + argmax(x[start..][..u32(count)]);
    cmpult     $m10, $m11, 129
    brz        $m10, .L0_3
  { ld32       $m0, $mvertex_base, 0                 ; or         $a4, $azero, 0xff800000 }
    shl        $m1, $m3, 2
    add        $m1, $m0, $m1
    add        $m5, $m1, 8
    mov        $m7, $m5
    setzi      $m4, 0
  { rpt        $m11, (2f - 1f) / 8 - 1               ; fnop }
1:
    // 17: let at = start + argmax(x[start..][..u32(count)]);
  { ld32step   $a5, $mzero, $m1+=, 1                 ; fnop }
  { movnz      $m7, $m4, $m1                         ; f32cmplt   $a6, $a4, $a5 }
  { atom       $m4, $a6                              ; f32max     $a4, $a4, $a5 }
2:
    // 17: let at = start + argmax(x[start..][..u32(count)]);
    add        $m11, $m1, 4
    movnz      $m7, $m4, $m11
    sub        $m8, $m7, $m5
    shrs       $m10, $m8, 2
.L0_1:
    // 18: peaks[worker] = x[at];
    add        $m0, $m3, $m10
    ld32       $m2, $mvertex_base, 0
    ld32       $a1, $m2, $m0
    ld32       $m3, $mvertex_base, 2
    st32       $a1, $m3, $m9
    // 19: labels[worker] = first_label + at;
    ld32       $m4, $mvertex_base, 1
    add        $m5, $m0, $m4
    ld32       $m6, $mvertex_base, 3
    stm32      $m5, $m6, $m9
.L0_2:
    // 3: vertex Argmax(
    exitz      $mzero
.L0_3:
    // 17: let at = start + argmax(x[start..][..u32(count)]);
  { add        $m4, $m11, -1                         ; or         $a0, $azero, 0xff800000 }
  { shr        $m4, $m4, 6                           ; or         $a4, $azero, 0xff800000 }
  { add        $m2, $m11, -64                        ; or         $a5, $azero, 0xff800000 }
  { ld32       $m1, $mvertex_base, 0                 ; or         $a1, $azero, 0xff800000 }
    shl        $m10, $m3, 2
    add        $m5, $m1, $m10
    setzi      $m7, 0
    setzi      $m6, 0
.L0_4:
    // 17: let at = start + argmax(x[start..][..u32(count)]);
    min        $m8, $m2, $m6
    shl        $m0, $m8, 2
    add        $m0, $m5, $m0
    and        $m10, $m0, 4
    brnz       $m10, .L0_7
  { setzi      $m10, 64                              ; mov        $a6:7, $a4:5 }
.L0_5:
    // 17: let at = start + argmax(x[start..][..u32(count)]);
    shr        $m11, $m10, 1
    ld64step   $a2:3, $mzero, $m0+=, 1
    rpt        $m11, (2f - 1f) / 8 - 1
1:
    // 17: let at = start + argmax(x[start..][..u32(count)]);
  { ld64step   $a2:3, $mzero, $m0+=, 1               ; f32v2max   $a6:7, $a6:7, $a2:3 }
2:
    // 17: let at = start + argmax(x[start..][..u32(count)]);
  { add        $m11, $m0, -8                         ; f32max     $a2, $a6, $a7 }
    and        $m0, $m10, 1
    brz        $m0, .L0_6
    ld32       $a3, $mzero, $m11, 0
    f32max     $a6, $a6, $a3
    f32max     $a2, $a6, $a7
.L0_6:
    // 17: let at = start + argmax(x[start..][..u32(count)]);
  { add        $m6, $m6, 64                          ; f32cmplt   $a3, $a1, $a2 }
  { atom       $m10, $a3                             ; f32max     $a1, $a1, $a2 }
    movnz      $m7, $m10, $m8
    brnzdec    $m4, .L0_4
  { add        $m5, $m3, $m7                         ; or         $a7, $azero, 0xff800000 }
    shl        $m6, $m5, 2
    add        $m4, $m1, $m6
    add        $m5, $m4, 4
    mov        $m1, $m5
    setzi      $m6, 0
  { rpt        64, (2f - 1f) / 8 - 1                 ; fnop }
1:
    // 17: let at = start + argmax(x[start..][..u32(count)]);
  { ld32step   $a6, $mzero, $m4+=, 1                 ; fnop }
  { movnz      $m1, $m6, $m4                         ; f32cmplt   $a0, $a7, $a6 }
  { atom       $m6, $a0                              ; f32max     $a7, $a7, $a6 }
2:
    // 17: let at = start + argmax(x[start..][..u32(count)]);
    add        $m11, $m4, 4
    movnz      $m1, $m6, $m11
    sub        $m1, $m1, $m5
    shrs       $m0, $m1, 2
    add        $m2, $m7, -1
    add        $m8, $m0, $m2
    setzi      $m10, 0
    movnz      $m10, $m1, $m8
    bri        .L0_1
.L0_7:
    // 17: let at = start + argmax(x[start..][..u32(count)]);
  { ld32step   $a2, $mzero, $m0+=, 1                 ; or         $a7, $azero, 0xff800000 }
  { setzi      $m10, 63                              ; f32max     $a6, $a0, $a2 }
    bri        .L0_5
.size __runCodelet_popnn__ReduceMaxClassGather___float_unsigned_int, . - __runCodelet_popnn__ReduceMaxClassGather___float_unsigned_int

#endif // __IPU__

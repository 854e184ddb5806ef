// Compiled by codelet from argmax.vtx for ipu2.
#ifdef __IPU__

#include "poplar/StackSizeDefs.hpp"

#if __IPU_ARCH_VERSION__ < 2
#error "compiled for ipu2"
#endif

// A MultiVertex: all six workers enter here. 564 bytes.
DEF_STACK_USAGE 0 __runCodelet_popnn__ReduceMaxClassGather___float_unsigned_int
.section .text.__runCodelet_popnn__ReduceMaxClassGather___float_unsigned_int, "ax"
.globl __runCodelet_popnn__ReduceMaxClassGather___float_unsigned_int
.type __runCodelet_popnn__ReduceMaxClassGather___float_unsigned_int, @function
.align 8
.worker
__runCodelet_popnn__ReduceMaxClassGather___float_unsigned_int:
    // 11: requires n < 1 << 20, share < 1 << 16
    ld32       $m11, $mvertex_base, 4
    ld32       $m4, $mvertex_base, 5
    // 15: let count = min(i32(n) - i32(start), i32(share));
    get        $m8, $WSR
    and        $m6, $m8, 7
    mul        $m8, $m4, $m6
    sub        $m9, $m11, $m8
    min        $m4, $m4, $m9
    // 16: if count > 0 {
    cmpslt     $m10, $mzero, $m4
    brz        $m10, .L0_4
    // 17: let at = start + argmax(x[start..][..u32(count)]);
    cmpult     $m0, $m4, 129
    brz        $m0, .L0_5
  { ld32       $m3, $mvertex_base, 0                 ; or         $a0, $azero, 0xff800000 }
    shl        $m10, $m8, 2
    add        $m1, $m3, $m10
    add        $m11, $m1, 8
    mov        $m3, $m11
    setzi      $m2, 0
  { rpt        $m4, (2f - 1f) / 8 - 1                ; fnop }
1:
    // 17: let at = start + argmax(x[start..][..u32(count)]);
  { ld32step   $a4, $mzero, $m1+=, 1                 ; fnop }
  { movnz      $m3, $m2, $m1                         ; f32cmplt   $a5, $a0, $a4 }
  { atom       $m2, $a5                              ; f32max     $a0, $a0, $a4 }
2:
    // 17: let at = start + argmax(x[start..][..u32(count)]);
  { add        $m5, $m1, 4                           ; or         $a7, $azero, 0xff800000 }
  { movnz      $m3, $m2, $m5                         ; f32cmpeq   $a4, $a0, $a7 }
    sub        $m1, $m3, $m11
    shrs       $m1, $m1, 2
.L0_1:
    // 17: let at = start + argmax(x[start..][..u32(count)]);
    atom       $m2, $a4
    brz        $m2, .L0_3
  { ld32       $m3, $mvertex_base, 0                 ; or         $a6, $azero, 0xff800000 }
    shl        $m5, $m8, 2
    add        $m7, $m3, $m5
    mov        $m3, $m4
    add        $m2, $mzero, -1
    setzi      $m0, 0
.L0_2:
    // 17: let at = start + argmax(x[start..][..u32(count)]);
    min        $m5, $m3, 0xffff
    sub        $m3, $m3, $m5
    rpt        $m5, (2f - 1f) / 8 - 1
1:
    // 17: let at = start + argmax(x[start..][..u32(count)]);
  { ld32step   $a2, $mzero, $m7+=, 1                 ; fnop }
  { add        $m5, $mzero, -1                       ; f32cmpeq   $a3, $a2, $a6 }
  { atom       $m9, $a3                              ; fnop }
  { movnz      $m5, $m9, $m0                         ; fnop }
  { cmpult     $m10, $m2, $m5                        ; fnop }
  { movnz      $m5, $m10, $m2                        ; fnop }
  { add        $m0, $m0, 1                           ; fnop }
  { mov        $m2, $m5                              ; fnop }
2:
    // 17: let at = start + argmax(x[start..][..u32(count)]);
    brnz       $m3, .L0_2
    cmpult     $m4, $m2, $m4
    movnz      $m1, $m4, $m2
.L0_3:
    // 18: peaks[worker] = x[at];
    add        $m1, $m8, $m1
    ld32       $m4, $mvertex_base, 0
    ld32       $a5, $m4, $m1
    ld32       $m5, $mvertex_base, 2
    st32       $a5, $m5, $m6
    // 19: labels[worker] = first_label + at;
    ld32       $m11, $mvertex_base, 1
    add        $m7, $m1, $m11
    ld32       $m8, $mvertex_base, 3
    stm32      $m7, $m8, $m6
.L0_4:
    // 3: vertex Argmax(
    exitz      $mzero
.L0_5:
    // 17: let at = start + argmax(x[start..][..u32(count)]);
  { add        $m11, $m4, -1                         ; or         $a1, $azero, 0xff800000 }
  { shr        $m3, $m11, 6                          ; or         $a4, $azero, 0xff800000 }
  { add        $m2, $m4, -64                         ; or         $a5, $azero, 0xff800000 }
  { ld32       $m0, $mvertex_base, 0                 ; or         $a0, $azero, 0xff800000 }
    shl        $m7, $m8, 2
    add        $m11, $m0, $m7
    setzi      $m1, 0
    setzi      $m7, 0
.L0_6:
    // 17: let at = start + argmax(x[start..][..u32(count)]);
  { min        $m5, $m2, $m7                         ; mov        $a6:7, $a4:5 }
    shl        $m0, $m5, 2
    add        $m0, $m11, $m0
    and        $m10, $m0, 4
    setzi      $m9, 64
    brz        $m10, .L0_7
  { ld32step   $a2, $mzero, $m0+=, 1                 ; or         $a7, $azero, 0xff800000 }
  { setzi      $m9, 63                               ; f32max     $a6, $a1, $a2 }
.L0_7:
    // 17: let at = start + argmax(x[start..][..u32(count)]);
    shr        $m10, $m9, 1
    ld64step   $a2:3, $mzero, $m0+=, 1
  { rpt        $m10, (2f - 1f) / 8 - 1               ; fnop }
1:
    // 17: let at = start + argmax(x[start..][..u32(count)]);
  { ld64step   $a2:3, $mzero, $m0+=, 1               ; f32v2max   $a6:7, $a6:7, $a2:3 }
2:
    // 17: let at = start + argmax(x[start..][..u32(count)]);
  { and        $m10, $m9, 1                          ; f32max     $a2, $a6, $a7 }
    brz        $m10, .L0_8
    add        $m0, $m0, -8
    ld32       $a3, $mzero, $m0, 0
    f32max     $a6, $a6, $a3
    f32max     $a2, $a6, $a7
.L0_8:
    // 17: let at = start + argmax(x[start..][..u32(count)]);
  { add        $m7, $m7, 64                          ; f32cmplt   $a6, $a0, $a2 }
  { atom       $m9, $a6                              ; f32max     $a0, $a0, $a2 }
    movnz      $m1, $m9, $m5
    brnzdec    $m3, .L0_6
  { add        $m0, $m8, $m1                         ; or         $a7, $azero, 0xff800000 }
    shl        $m9, $m0, 2
    ld32       $m0, $mvertex_base, 0
    add        $m9, $m0, $m9
    add        $m2, $m9, 4
    mov        $m3, $m2
    setzi      $m7, 0
    rpt        64, (2f - 1f) / 8 - 1
1:
    // 17: let at = start + argmax(x[start..][..u32(count)]);
  { ld32step   $a6, $mzero, $m9+=, 1                 ; fnop }
  { movnz      $m3, $m7, $m9                         ; f32cmplt   $a1, $a7, $a6 }
  { atom       $m7, $a1                              ; f32max     $a7, $a7, $a6 }
2:
    // 17: let at = start + argmax(x[start..][..u32(count)]);
  { add        $m11, $m9, 4                          ; or         $a7, $azero, 0xff800000 }
  { movnz      $m3, $m7, $m11                        ; f32cmpeq   $a4, $a0, $a7 }
    sub        $m7, $m3, $m2
    shrs       $m2, $m7, 2
    add        $m1, $m1, -1
    add        $m10, $m2, $m1
    setzi      $m1, 0
    movnz      $m1, $m7, $m10
    bri        .L0_1
.size __runCodelet_popnn__ReduceMaxClassGather___float_unsigned_int, . - __runCodelet_popnn__ReduceMaxClassGather___float_unsigned_int

#endif // __IPU__

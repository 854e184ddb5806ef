// Compiled by codelet from cast.vtx for ipu2.
#ifdef __IPU__

#include "poplar/StackSizeDefs.hpp"

#if __IPU_ARCH_VERSION__ < 2
#error "compiled for ipu2"
#endif

// A vertex for one worker. 224 bytes.
DEF_STACK_USAGE 0 __runCodelet_popops__Cast___float_half
.section .text.__runCodelet_popops__Cast___float_half, "ax"
.globl __runCodelet_popops__Cast___float_half
.type __runCodelet_popops__Cast___float_half, @function
.align 8
.worker
__runCodelet_popops__Cast___float_half:
    // 6: for i in 0..n {
    ld32       $m5, $mvertex_base, 2
    ld32       $m0, $mvertex_base, 0
    ld32       $m4, $mvertex_base, 1
    cmpult     $m8, $m5, 64
    brnz       $m8, .L0_2
    and        $m10, $m4, 7
    brz        $m10, .L0_1
    // 7: dst[i] = f16(src[i]);
    ld64step   $a2:3, $mzero, $m0+=, 1
  { add        $m5, $m5, -2                          ; f32v2tof16 $a6, $a2:3 }
    st32step   $a6, $mzero, $m4+=, 1
.L0_1:
    // 6: for i in 0..n {
    shr        $m11, $m5, 2
    add        $m9, $m11, -2
    // 7: dst[i] = f16(src[i]);
    ld64step   $a4:5, $mzero, $m0+=, 1
    ld64step   $a6:7, $mzero, $m0+=, 1
  { ld64step   $a0:1, $mzero, $m0+=, 1               ; f32v4tof16 $a4:5, $a4:7 }
    add        $m3, $m0, 8
    tapack     $m2:3, $m3, $mzero, $m4
    setzi      $m1, 2
  { rpt        $m9, (2f - 1f) / 8 - 1                ; fnop }
1:
    // 7: dst[i] = f16(src[i]);
  { ld64step   $a2:3, $mzero, $m0+=, 2               ; fnop }
  { ldst64pace $a0:1, $a4:5, $m2:3+=, $m1, 1         ; f32v4tof16 $a4:5, $a0:3 }
2:
    // 7: dst[i] = f16(src[i]);
    ld64step   $a2:3, $mzero, $m0+=, 1
  { st64pace   $a4:5, $m2:3+=, $m1, 0                ; f32v4tof16 $a0:1, $a0:3 }
    st64pace   $a0:1, $m2:3+=, $m1, 0
    add        $m1, $m4, 16
    // 6: for i in 0..n {
    mul        $m2, $m9, 8
    add        $m4, $m1, $m2
    and        $m5, $m5, 3
.L0_2:
    // 6: for i in 0..n {
    shr        $m6, $m5, 1
    brnzdec    $m6, .L0_4
    and        $m7, $m5, 1
    brz        $m7, .L0_5
.L0_3:
    // 7: dst[i] = f16(src[i]);
    ld32       $a2, $mzero, $m0, 0
  { ldb16      $a5, $mzero, $m4, 1                   ; f32tof16   $a4, $a2 }
    sort4x16lo $a3, $a4, $a5
    st32       $a3, $mzero, $m4, 0
    // 3: vertex Cast(src: in [f32; n] align 8, dst: out [f16; n] align 4, n: u32)
    exitz      $mzero
.L0_4:
    // 7: dst[i] = f16(src[i]);
  { ld64step   $a0:1, $mzero, $m0+=, 1               ; fnop }
    // 6: for i in 0..n {
  { rpt        $m6, (2f - 1f) / 8 - 1                ; f32v2tof16 $a4, $a0:1 }
1:
    // 7: dst[i] = f16(src[i]);
  { ld64step   $a6:7, $mzero, $m0+=, 1               ; fnop }
  { st32step   $a4, $mzero, $m4+=, 1                 ; f32v2tof16 $a4, $a6:7 }
2:
    // 7: dst[i] = f16(src[i]);
    st32step   $a4, $mzero, $m4+=, 1
    // 6: for i in 0..n {
    and        $m7, $m5, 1
    brnz       $m7, .L0_3
.L0_5:
    // 3: vertex Cast(src: in [f32; n] align 8, dst: out [f16; n] align 4, n: u32)
    exitz      $mzero
.size __runCodelet_popops__Cast___float_half, . - __runCodelet_popops__Cast___float_half

#endif // __IPU__

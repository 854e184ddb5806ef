// Compiled by codelet from normalise_image.vtx for ipu2.
#ifdef __IPU__

#include "poplar/StackSizeDefs.hpp"

#if __IPU_ARCH_VERSION__ < 2
#error "compiled for ipu2"
#endif

// A MultiVertex: all six workers enter here. 224 bytes.
DEF_STACK_USAGE 0 __runCodelet_popops__NormaliseImage___unsigned_char_half
.section .text.__runCodelet_popops__NormaliseImage___unsigned_char_half, "ax"
.globl __runCodelet_popops__NormaliseImage___unsigned_char_half
.type __runCodelet_popops__NormaliseImage___unsigned_char_half, @function
.align 8
.worker
__runCodelet_popops__NormaliseImage___unsigned_char_half:
    // 12: requires shares < 1 << 18, shares & 7 < WORKERS
    ld32       $m9, $mvertex_base, 5
    and        $m11, $m9, 7
    // 15: let start = worker * (shares >> 3) + min(worker, shares & 7);
    get        $m0, $WSR
    and        $m8, $m0, 7
    shr        $m10, $m9, 3
    mul        $m3, $m8, $m10
    min        $m4, $m11, $m8
    add        $m6, $m3, $m4
    // 16: for p in start..start + (shares >> 3) + u32(worker < shares & 7) {
    cmpult     $m1, $m8, $m11
    add        $m2, $m10, $m1
    brz        $m2, .L0_1
    // 18: image[4 * p + c] = (f16(rgb[3 * p + c]) * gain - offsets[c]) * scales[c];
  { ldb16      $a3, $mvertex_base, 8                 ; setzi      $a2, 0x6c00 }
    ld32       $m0, $mvertex_base, 3
    ld32       $m1, $mvertex_base, 2
    ld32       $m4, $mvertex_base, 0
    mul        $m5, $m6, 3
    ld32       $m7, $mvertex_base, 1
    shl        $m6, $m6, 3
    ld64       $a4:5, $m0, 0
  { ld64       $a0:1, $m1, 0                         ; sort4x16lo $a5, $a5, $azero }
  { add        $m2, $m2, -1                          ; sort4x16lo $a1, $a1, $azero }
    ldz8       $m8, $m4, $m5, 2
    st32       $m8, $mworker_base, 1
    ldz8       $m10, $m4, $m5, 1
    ldz8step   $m11, $m4, $m5+=, 3
    sort4x16lo $m9, $m11, $m10
    st32       $m9, $mworker_base, 0
    ld64       $a6:7, $mworker_base, 0
    rpt        $m2, (2f - 1f) / 8 - 1
1:
    // 18: image[4 * p + c] = (f16(rgb[3 * p + c]) * gain - offsets[c]) * scales[c];
  { ldz8       $m0, $m4, $m5, 2                      ; f16v4mul   $a6:7, $a2:BL, $a6:7 }
  { st32       $m0, $mworker_base, 1                 ; f16v4mul   $a6:7, $a2:BL, $a6:7 }
  { ldz8       $m2, $m4, $m5, 1                      ; f16v4mul   $a6:7, $a3:BL, $a6:7 }
  { ldz8step   $m3, $m4, $m5+=, 3                    ; f16v4sub   $a6:7, $a6:7, $a4:5 }
  { sort4x16lo $m1, $m3, $m2                         ; f16v4mul   $a6:7, $a6:7, $a0:1 }
  { st32       $m1, $mworker_base, 0                 ; sort4x16lo $a7, $a7, $azero }
  { st64step   $a6:7, $m7, $m6+=, 1                  ; fnop }
  { ld64       $a6:7, $mworker_base, 0               ; fnop }
2:
    // 18: image[4 * p + c] = (f16(rgb[3 * p + c]) * gain - offsets[c]) * scales[c];
    f16v4mul   $a6:7, $a2:BL, $a6:7
    f16v4mul   $a6:7, $a2:BL, $a6:7
    f16v4mul   $a6:7, $a3:BL, $a6:7
    f16v4sub   $a2:3, $a6:7, $a4:5
    f16v4mul   $a4:5, $a2:3, $a0:1
    sort4x16lo $a5, $a5, $azero
    st64       $a4:5, $m7, $m6, 0
.L0_1:
    // 4: vertex NormaliseImage(
    exitz      $mzero
.size __runCodelet_popops__NormaliseImage___unsigned_char_half, . - __runCodelet_popops__NormaliseImage___unsigned_char_half

#endif // __IPU__

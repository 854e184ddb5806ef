// Compiled by codelet from gelu_2d.vtx for ipu2.
#ifdef __IPU__

#include "poplar/StackSizeDefs.hpp"

#if __IPU_ARCH_VERSION__ < 2
#error "compiled for ipu2"
#endif

// A vertex for one worker. 636 bytes.
DEF_STACK_USAGE 0 __runCodelet_popnn__NonLinearity2DInPlace___half_popnn__NonLinearityType__GELU
.section .text.__runCodelet_popnn__NonLinearity2DInPlace___half_popnn__NonLinearityType__GELU, "ax"
.globl __runCodelet_popnn__NonLinearity2DInPlace___half_popnn__NonLinearityType__GELU
.type __runCodelet_popnn__NonLinearity2DInPlace___half_popnn__NonLinearityType__GELU, @function
.align 8
.worker
    nop // never runs: it aligns the loops below
__runCodelet_popnn__NonLinearity2DInPlace___half_popnn__NonLinearityType__GELU:
    // 7: requires rows.len > 0
    // 9: for row in rows {
  { ld32       $m3, $mvertex_base, 0                 ; setzi      $a1, 8 }
  { ld32       $m1, $mvertex_base, 1                 ; uput       $FP_CLR, $a1 }
    // 13: row[i] = 0.5 * (1.0 + tanh(angle)) * x;
  { shr        $m5, $m1, 24                          ; setzi      $a0, 0x3c00 }
  { shr        $m8, $m3, 24                          ; setzi      $a1, 0x3800 }
  { shuf8x8lo  $m0, $m5, $m8                         ; setzi      $a2, 0x22891 }
  { add        $m0, $m0, -1                          ; or         $a7, $a2, 0x3a600000 }
    // 10: for i in 0..row.len {
  { setzi      $m5, 0xfffff                          ; uput       $TAS, $a7 }
    and        $m1, $m1, $m5
    and        $m3, $m3, $m5
.L0_1:
    // 10: for i in 0..row.len {
    ld32step   $m2, $mzero, $m1+=, 1
    shr        $m6, $m2, 20
    and        $m4, $m2, $m5
    shl        $m7, $m4, 1
    add        $m2, $m3, $m7
    and        $m7, $m2, 3
    brnz       $m7, .L0_4
    cmpult     $m8, $m6, 13
    brz        $m8, .L0_6
.L0_2:
    // 10: for i in 0..row.len {
    // 13: row[i] = 0.5 * (1.0 + tanh(angle)) * x;
  { shr        $m4, $m6, 1                           ; setzi      $a5, 0 }
  { brnzdec    $m4, .L0_8                            ; setzi      $a3, 0 }
.L0_3:
    // 10: for i in 0..row.len {
    and        $m6, $m6, 1
    brz        $m6, .L0_10
    bri        .L0_9
.L0_4:
    // 10: for i in 0..row.len {
    brnzdec    $m6, .L0_5
    bri        .L0_10
.L0_5:
    // 13: row[i] = 0.5 * (1.0 + tanh(angle)) * x;
  { ldb16step  $a4, $mzero, $m2+=, -1                ; setzi      $a7, 0 }
  { ldb16      $a2, $mzero, $m2, 0                   ; f16v2mul   $a5, $a4, $a4 }
    // 10: for i in 0..row.len {
  { cmpult     $m8, $m6, 13                          ; f16v2mul   $a6, $a5, $a4 }
    setzi      $a5, 0
    f16v4mix   $azeros, $a6:7, $a4:5
    f16v4mix   $a6:7, $azeros, $azeros
    f16v2tanh  $a5, $a6
    f16v2add   $a5, $a0:BL, $a5
    f16v2mul   $a5, $a1:BL, $a5
    f16v2mul   $a3, $a5, $a4
    sort4x16lo $a7, $a2, $a3
    st32step   $a7, $mzero, $m2+=, 1
    brnz       $m8, .L0_2
.L0_6:
    // 10: for i in 0..row.len {
    // 13: row[i] = 0.5 * (1.0 + tanh(angle)) * x;
  { and        $m11, $m2, 7                          ; setzi      $a7, 0 }
    brz        $m11, .L0_7
  { ld32       $a2, $mzero, $m2, 0                   ; setzi      $a3, 0 }
  { add        $m6, $m6, -2                          ; f16v2mul   $a6, $a2, $a2 }
    f16v2mul   $a6, $a6, $a2
    f16v4mix   $azeros, $a6:7, $a2:3
    f16v4mix   $a4:5, $azeros, $azeros
    f16v2tanh  $a3, $a4
    f16v2add   $a3, $a0:BL, $a3
    f16v2mul   $a3, $a1:BL, $a3
    f16v2mul   $a4, $a3, $a2
    st32step   $a4, $mzero, $m2+=, 1
.L0_7:
    // 13: row[i] = 0.5 * (1.0 + tanh(angle)) * x;
    ld64       $a4:5, $mzero, $m2, 0
    // 10: for i in 0..row.len {
  { shr        $m9, $m6, 2                           ; f16v4mul   $a6:7, $a4:5, $a4:5 }
  { add        $m10, $m9, -2                         ; f16v4mul   $a2:3, $a6:7, $a4:5 }
  { ld64       $a2:3, $mzero, $m2, 1                 ; f16v4mix   $azeros, $a2:3, $a4:5 }
    f16v4mul   $a4:5, $a2:3, $a2:3
    f16v4mul   $a6:7, $a4:5, $a2:3
  { ld64       $a2:3, $mzero, $m2, 0                 ; f16v4mix   $a4:5, $a6:7, $a2:3 }
    f16v2tanh  $a6, $a4
    f16v2tanh  $a7, $a5
    f16v4add   $a4:5, $a0:BL, $a6:7
  { rpt        $m10, (2f - 1f) / 8 - 1               ; f16v4mul   $a6:7, $a1:BL, $a4:5 }
1:
    // 13: row[i] = 0.5 * (1.0 + tanh(angle)) * x;
  { ld64       $a2:3, $mzero, $m2, 2                 ; f16v4mul   $a4:5, $a6:7, $a2:3 }
  { st64step   $a4:5, $mzero, $m2+=, 1               ; f16v4mul   $a4:5, $a2:3, $a2:3 }
  { nop                                              ; f16v4mul   $a6:7, $a4:5, $a2:3 }
  { nop                                              ; f16v4mix   $a2:3, $a6:7, $a2:3 }
  { nop                                              ; f16v2tanh  $a4, $a2 }
  { nop                                              ; f16v2tanh  $a5, $a3 }
  { nop                                              ; f16v4add   $a6:7, $a0:BL, $a4:5 }
  { ld64       $a2:3, $mzero, $m2, 0                 ; f16v4mul   $a6:7, $a1:BL, $a6:7 }
2:
    // 10: for i in 0..row.len {
    // 13: row[i] = 0.5 * (1.0 + tanh(angle)) * x;
  { and        $m6, $m6, 3                           ; f16v4mul   $a2:3, $a6:7, $a2:3 }
  { st64step   $a2:3, $mzero, $m2+=, 1               ; f16v4mix   $a6:7, $azeros, $azeros }
  { ld64       $a4:5, $mzero, $m2, 0                 ; f16v2tanh  $a2, $a6 }
  { shr        $m4, $m6, 1                           ; f16v2tanh  $a3, $a7 }
    f16v4add   $a2:3, $a0:BL, $a2:3
    f16v4mul   $a6:7, $a1:BL, $a2:3
    f16v4mul   $a4:5, $a6:7, $a4:5
  { st64step   $a4:5, $mzero, $m2+=, 1               ; setzi      $a5, 0 }
  { brnzdec    $m4, .L0_8                            ; setzi      $a3, 0 }
    bri        .L0_3
.L0_8:
    // 13: row[i] = 0.5 * (1.0 + tanh(angle)) * x;
    ld32       $a2, $mzero, $m2, 0
    f16v2mul   $a4, $a2, $a2
    f16v2mul   $a4, $a4, $a2
  { ld32       $a4, $mzero, $m2, 0                   ; f16v4mix   $azeros, $a4:5, $a2:3 }
    f16v4mix   $a6:7, $azeros, $azeros
    f16v2tanh  $a2, $a6
    f16v2add   $a2, $a0:BL, $a2
    // 10: for i in 0..row.len {
  { rpt        $m4, (2f - 1f) / 8 - 1                ; f16v2mul   $a2, $a1:BL, $a2 }
1:
    // 13: row[i] = 0.5 * (1.0 + tanh(angle)) * x;
  { ld32       $a2, $mzero, $m2, 1                   ; f16v2mul   $a4, $a2, $a4 }
  { st32step   $a4, $mzero, $m2+=, 1                 ; f16v2mul   $a4, $a2, $a2 }
  { nop                                              ; f16v2mul   $a4, $a4, $a2 }
  { nop                                              ; f16v4mix   $azeros, $a4:5, $a2:3 }
  { nop                                              ; f16v4mix   $a6:7, $azeros, $azeros }
  { nop                                              ; f16v2tanh  $a4, $a6 }
  { nop                                              ; f16v2add   $a2, $a0:BL, $a4 }
  { ld32       $a4, $mzero, $m2, 0                   ; f16v2mul   $a2, $a1:BL, $a2 }
2:
    // 10: for i in 0..row.len {
    // 13: row[i] = 0.5 * (1.0 + tanh(angle)) * x;
  { and        $m6, $m6, 1                           ; f16v2mul   $a6, $a2, $a4 }
    st32step   $a6, $mzero, $m2+=, 1
    brz        $m6, .L0_10
.L0_9:
    // 13: row[i] = 0.5 * (1.0 + tanh(angle)) * x;
  { ldb16      $a6, $mzero, $m2, 0                   ; setzi      $a7, 0 }
  { ldb16      $a3, $mzero, $m2, 1                   ; f16v2mul   $a4, $a6, $a6 }
    f16v2mul   $a4, $a4, $a6
    f16v4mix   $azeros, $a4:5, $a6:7
    f16v4mix   $a4:5, $azeros, $azeros
    f16v2tanh  $a7, $a4
    f16v2add   $a7, $a0:BL, $a7
    f16v2mul   $a7, $a1:BL, $a7
    f16v2mul   $a2, $a7, $a6
    sort4x16lo $a6, $a2, $a3
    st32       $a6, $mzero, $m2, 0
.L0_10:
    // 9: for row in rows {
    brnzdec    $m0, .L0_1
    // 6: vertex Gelu2D(rows: inout [[f16]] delta)
    exitz      $mzero
.size __runCodelet_popnn__NonLinearity2DInPlace___half_popnn__NonLinearityType__GELU, . - __runCodelet_popnn__NonLinearity2DInPlace___half_popnn__NonLinearityType__GELU

#endif // __IPU__

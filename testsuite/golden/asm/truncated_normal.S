// Compiled by codelet from truncated_normal.vtx for ipu2.
#ifdef __IPU__

#include "poplar/StackSizeDefs.hpp"

#if __IPU_ARCH_VERSION__ < 2
#error "compiled for ipu2"
#endif

// A MultiVertex: all six workers enter here. 396 bytes.
DEF_STACK_USAGE 0 __runCodelet_poprand__TruncatedNormal___float
.section .text.__runCodelet_poprand__TruncatedNormal___float, "ax"
.globl __runCodelet_poprand__TruncatedNormal___float
.type __runCodelet_poprand__TruncatedNormal___float, @function
.align 8
.worker
__runCodelet_poprand__TruncatedNormal___float:
    // 5: parallel for i in 0..out.len {
    ld32       $m7, $mvertex_base, 1
    get        $m4, $WSR
    and        $m3, $m4, 7
    shl        $m5, $m3, 1
    sub        $m10, $m7, $m5
    ld32       $m4, $mvertex_base, 5
    ld32       $m9, $mvertex_base, 0
    shl        $m8, $m3, 3
    add        $m2, $m9, $m8
    add        $m0, $m10, -2
    brneg      $m0, .L0_5
    // 6: let mut z: T = normal();
    // 8: while unlikely(abs(z) > T(alpha)) {
  { ld32       $a1, $mvertex_base, 4                 ; f32v2grand $a2:3 }
    // 16: out[i] = T(mean) + T(std_dev) * z;
  { ld32       $a4, $mvertex_base, 3                 ; f32absmax  $a6, $a2, $a3 }
  { ld32       $a0, $mvertex_base, 2                 ; f32cmplt   $a7, $a1, $a6 }
    add        $m0, $m0, -12
    brpos      $m0, .L0_9
.L0_1:
    // 8: while unlikely(abs(z) > T(alpha)) {
    // 16: out[i] = T(mean) + T(std_dev) * z;
  { atom       $m1, $a7                              ; f32v2mul   $a6:7, $a4:B, $a2:3 }
  { brz        $m1, .L0_4                            ; f32v2add   $a6:7, $a0:B, $a6:7 }
  { mov        $m1, $m4                              ; f32v2absadd $a6:7, $a2:3, $azeros }
  { brnzdec    $m1, .L0_12                           ; f32v2cmplt $a6:7, $a1:B, $a6:7 }
.L0_2:
    // 10: z = 0.0;
    andc64     $a2:3, $a2:3, $a6:7
.L0_3:
    // 16: out[i] = T(mean) + T(std_dev) * z;
    f32v2mul   $a6:7, $a4:B, $a2:3
    f32v2add   $a6:7, $a0:B, $a6:7
.L0_4:
    // 16: out[i] = T(mean) + T(std_dev) * z;
    st64step   $a6:7, $mzero, $m2+=, 6
.L0_5:
    // 5: parallel for i in 0..out.len {
    add        $m6, $m0, 1
    brneg      $m6, .L0_15
    // 6: let mut z: T = normal();
    // 8: while unlikely(abs(z) > T(alpha)) {
  { ld32       $a6, $mvertex_base, 4                 ; f32v2grand $a4:5 }
    // 16: out[i] = T(mean) + T(std_dev) * z;
  { ld32       $a0, $mvertex_base, 3                 ; f32absadd  $a5, $a4, $azero }
  { ld32       $a2, $mvertex_base, 2                 ; f32cmplt   $a5, $a6, $a5 }
  { atom       $m0, $a5                              ; f32mul     $a3, $a0, $a4 }
  { brz        $m0, .L0_14                           ; f32add     $a1, $a2, $a3 }
.L0_6:
    // 8: while unlikely(abs(z) > T(alpha)) {
    // 9: if retries == 0 {
  { brnzdec    $m4, .L0_13                           ; setzi      $a4, 0 }
    // 16: out[i] = T(mean) + T(std_dev) * z;
    f32mul     $a3, $a0, $a4
  { bri        .L0_14                                ; f32add     $a1, $a2, $a3 }
.L0_7:
    // 14: z = normal();
    f32v2grand $a4:5
    and64      $a4:5, $a4:5, $a6:7
    andc64     $a2:3, $a2:3, $a6:7
    // 16: out[i] = T(mean) + T(std_dev) * z;
  { ld32       $a4, $mvertex_base, 3                 ; or64       $a2:3, $a4:5, $a2:3 }
    f32v2absadd $a6:7, $a2:3, $azeros
    f32v2cmplt $a6:7, $a1:B, $a6:7
    or         $a5, $a6, $a7
    atom       $m11, $a5
    brz        $m11, .L0_11
    // 8: while unlikely(abs(z) > T(alpha)) {
    brnzdec    $m1, .L0_7
    bri        .L0_10
.L0_8:
    // 6: let mut z: T = normal();
    // 16: out[i] = T(mean) + T(std_dev) * z;
  { st64step   $a6:7, $mzero, $m2+=, 6               ; f32v2grand $a2:3 }
    // 5: parallel for i in 0..out.len {
    // 8: while unlikely(abs(z) > T(alpha)) {
  { add        $m0, $m0, -12                         ; f32absmax  $a6, $a2, $a3 }
  { brneg      $m0, .L0_1                            ; f32cmplt   $a7, $a1, $a6 }
.L0_9:
    // 8: while unlikely(abs(z) > T(alpha)) {
    // 16: out[i] = T(mean) + T(std_dev) * z;
  { atom       $m1, $a7                              ; f32v2mul   $a6:7, $a4:B, $a2:3 }
  { brz        $m1, .L0_8                            ; f32v2add   $a6:7, $a0:B, $a6:7 }
  { mov        $m1, $m4                              ; f32v2absadd $a6:7, $a2:3, $azeros }
  { brnzdec    $m1, .L0_7                            ; f32v2cmplt $a6:7, $a1:B, $a6:7 }
.L0_10:
    // 10: z = 0.0;
    andc64     $a2:3, $a2:3, $a6:7
.L0_11:
    // 16: out[i] = T(mean) + T(std_dev) * z;
    f32v2mul   $a6:7, $a4:B, $a2:3
    // 14: z = normal();
  { bri        .L0_8                                 ; f32v2add   $a6:7, $a0:B, $a6:7 }
.L0_12:
    // 14: z = normal();
    f32v2grand $a4:5
    and64      $a4:5, $a4:5, $a6:7
    andc64     $a2:3, $a2:3, $a6:7
    // 16: out[i] = T(mean) + T(std_dev) * z;
  { ld32       $a4, $mvertex_base, 3                 ; or64       $a2:3, $a4:5, $a2:3 }
    f32v2absadd $a6:7, $a2:3, $azeros
    f32v2cmplt $a6:7, $a1:B, $a6:7
    or         $a5, $a6, $a7
    atom       $m11, $a5
    brz        $m11, .L0_3
    // 8: while unlikely(abs(z) > T(alpha)) {
    brnzdec    $m1, .L0_12
    bri        .L0_2
.L0_13:
    // 14: z = normal();
    f32v2grand $a4:5
    // 8: while unlikely(abs(z) > T(alpha)) {
    f32absadd  $a7, $a4, $azero
    f32cmplt   $a5, $a6, $a7
    // 16: out[i] = T(mean) + T(std_dev) * z;
  { atom       $m3, $a5                              ; f32mul     $a3, $a0, $a4 }
  { brnz       $m3, .L0_6                            ; f32add     $a1, $a2, $a3 }
.L0_14:
    // 16: out[i] = T(mean) + T(std_dev) * z;
    st32       $a1, $mzero, $m2, 0
.L0_15:
    // 4: vertex TruncatedNormal<T: f16 | f32>(out: out [T] align 8, mean: f32, std_dev: f32, alpha: f32, iter...
    exitz      $mzero
.size __runCodelet_poprand__TruncatedNormal___float, . - __runCodelet_poprand__TruncatedNormal___float

// A MultiVertex: all six workers enter here. 548 bytes.
DEF_STACK_USAGE 0 __runCodelet_poprand__TruncatedNormal___half
.section .text.__runCodelet_poprand__TruncatedNormal___half, "ax"
.globl __runCodelet_poprand__TruncatedNormal___half
.type __runCodelet_poprand__TruncatedNormal___half, @function
.align 8
.worker
__runCodelet_poprand__TruncatedNormal___half:
    // 5: parallel for i in 0..out.len {
    ld32       $m6, $mvertex_base, 1
    get        $m4, $WSR
    and        $m3, $m4, 7
    shl        $m5, $m3, 2
    sub        $m10, $m6, $m5
    ld32       $m4, $mvertex_base, 5
    ld32       $m9, $mvertex_base, 0
    shl        $m7, $m3, 3
    add        $m2, $m9, $m7
    add        $m0, $m10, -4
    brneg      $m0, .L1_6
    // 6: let mut z: T = normal();
    // 8: while unlikely(abs(z) > T(alpha)) {
  { ld32       $a0, $mvertex_base, 4                 ; f16v2grand $a2 }
    // 16: out[i] = T(mean) + T(std_dev) * z;
  { ld32       $a0, $mvertex_base, 2                 ; f32tof16   $a1, $a0 }
  { ld32       $a4, $mvertex_base, 3                 ; f32tof16   $a5, $a0 }
  { bri        .L1_15                                ; f32tof16   $a0, $a4 }
.L1_1:
    // 8: while unlikely(abs(z) > T(alpha)) {
    // 16: out[i] = T(mean) + T(std_dev) * z;
  { atom       $m1, $a7                              ; f16v4mul   $a6:7, $a0:BL, $a2:3 }
  { brz        $m1, .L1_5                            ; f16v4add   $a6:7, $a5:BL, $a6:7 }
  { mov        $m1, $m4                              ; f16v4absmax $a6:7, $a2:3, $a2:3 }
  { st32       $a5, $mworker_base, 0                 ; f16v4cmplt $a6:7, $a1:BL, $a6:7 }
.L1_2:
    // 8: while unlikely(abs(z) > T(alpha)) {
    brnzdec    $m1, .L1_3
    // 10: z = 0.0;
    // 14: z = normal();
  { bri        .L1_4                                 ; andc64     $a2:3, $a2:3, $a6:7 }
.L1_3:
    // 14: z = normal();
    f16v2grand $a4
    f16v2grand $a5
    and64      $a4:5, $a4:5, $a6:7
    andc64     $a2:3, $a2:3, $a6:7
    or64       $a2:3, $a4:5, $a2:3
    f16v4absmax $a6:7, $a2:3, $a2:3
    f16v4cmplt $a6:7, $a1:BL, $a6:7
    or         $a5, $a6, $a7
    atom       $m11, $a5
    brnz       $m11, .L1_2
.L1_4:
    // 14: z = normal();
    // 16: out[i] = T(mean) + T(std_dev) * z;
  { ld32       $a5, $mworker_base, 0                 ; f16v4mul   $a6:7, $a0:BL, $a2:3 }
    f16v4add   $a6:7, $a5:BL, $a6:7
.L1_5:
    // 16: out[i] = T(mean) + T(std_dev) * z;
    st64step   $a6:7, $mzero, $m2+=, 6
.L1_6:
    // 5: parallel for i in 0..out.len {
    add        $m8, $m0, 3
    brneg      $m8, .L1_10
    // 6: let mut z: T = normal();
  { add        $m3, $m0, 4                           ; f16v2grand $a6 }
    // 8: while unlikely(abs(z) > T(alpha)) {
  { ld32       $a3, $mvertex_base, 4                 ; f16v2grand $a7 }
    // 16: out[i] = T(mean) + T(std_dev) * z;
  { ld32       $a0, $mvertex_base, 3                 ; f32tof16   $a3, $a3 }
  { cmpult     $m6, $m3, 3                           ; f16v2absmax $a2, $a6, $a7 }
    f16v2cmplt $a2, $a3, $a2
  { atom       $m5, $a2                              ; f32tof16   $a1, $a0 }
  { brz        $m5, .L1_9                            ; f16v4absmax $a4:5, $a6:7, $a6:7 }
  { st32       $m3, $mworker_base, 0                 ; f16v4cmplt $a4:5, $a3:BL, $a4:5 }
  { ld32       $a0, $mworker_base, 0                 ; setzi      $a2, 0x4000 }
    or         $a1, $a2, 0x42000000
    f32fromui32 $a0, $a0
    f32tof16   $a2, $a0
    or         $a0, $azero, 0x3c000000
    f16v4cmpgt $a0:1, $a2:BL, $a0:1
  { ld32       $a0, $mvertex_base, 3                 ; and64      $a4:5, $a4:5, $a0:1 }
    or         $a2, $a4, $a5
  { atom       $m7, $a2                              ; f32tof16   $a1, $a0 }
    brz        $m7, .L1_9
.L1_7:
    // 8: while unlikely(abs(z) > T(alpha)) {
    brnzdec    $m4, .L1_8
    // 10: z = 0.0;
    // 14: z = normal();
  { bri        .L1_9                                 ; andc64     $a6:7, $a6:7, $a4:5 }
.L1_8:
    // 14: z = normal();
    f16v2grand $a0
    f16v2grand $a1
    and64      $a0:1, $a0:1, $a4:5
    andc64     $a6:7, $a6:7, $a4:5
    or64       $a6:7, $a0:1, $a6:7
    f16v4absmax $a0:1, $a6:7, $a6:7
    f16v4cmplt $a0:1, $a3:BL, $a0:1
    // 16: out[i] = T(mean) + T(std_dev) * z;
  { ld32       $a0, $mvertex_base, 3                 ; and64      $a4:5, $a4:5, $a0:1 }
    or         $a2, $a4, $a5
  { atom       $m8, $a2                              ; f32tof16   $a1, $a0 }
    brnz       $m8, .L1_7
.L1_9:
    // 16: out[i] = T(mean) + T(std_dev) * z;
  { ld32       $a2, $mvertex_base, 2                 ; f16v4mul   $a4:5, $a1:BL, $a6:7 }
  { cmpult     $m0, $m3, 2                           ; f32tof16   $a3, $a2 }
  { brnz       $m0, .L1_11                           ; f16v4add   $a0:1, $a3:BL, $a4:5 }
    st32       $a0, $mzero, $m2, 0
    brnz       $m6, .L1_10
    ldb16      $a0, $mzero, $m2, 3
    sort4x16lo $a6, $a1, $a0
    st32       $a6, $mzero, $m2, 1
.L1_10:
    // 4: vertex TruncatedNormal<T: f16 | f32>(out: out [T] align 8, mean: f32, std_dev: f32, alpha: f32, iter...
    exitz      $mzero
.L1_11:
    // 16: out[i] = T(mean) + T(std_dev) * z;
    ldb16      $a1, $mzero, $m2, 1
    sort4x16lo $a2, $a0, $a1
    st32       $a2, $mzero, $m2, 0
    // 4: vertex TruncatedNormal<T: f16 | f32>(out: out [T] align 8, mean: f32, std_dev: f32, alpha: f32, iter...
    exitz      $mzero
.L1_12:
    // 14: z = normal();
    f16v2grand $a4
    f16v2grand $a5
    and64      $a4:5, $a4:5, $a6:7
    andc64     $a2:3, $a2:3, $a6:7
    or64       $a2:3, $a4:5, $a2:3
    f16v4absmax $a6:7, $a2:3, $a2:3
    f16v4cmplt $a6:7, $a1:BL, $a6:7
    or         $a5, $a6, $a7
    atom       $m11, $a5
    brnz       $m11, .L1_16
.L1_13:
    // 14: z = normal();
    // 16: out[i] = T(mean) + T(std_dev) * z;
  { ld32       $a5, $mworker_base, 0                 ; f16v4mul   $a6:7, $a0:BL, $a2:3 }
    f16v4add   $a6:7, $a5:BL, $a6:7
.L1_14:
    // 6: let mut z: T = normal();
    // 16: out[i] = T(mean) + T(std_dev) * z;
  { st64step   $a6:7, $mzero, $m2+=, 6               ; f16v2grand $a2 }
.L1_15:
    // 5: parallel for i in 0..out.len {
    // 6: let mut z: T = normal();
  { add        $m0, $m0, -24                         ; f16v2grand $a3 }
    // 8: while unlikely(abs(z) > T(alpha)) {
    f16v2absmax $a6, $a2, $a3
  { brneg      $m0, .L1_1                            ; f16v2cmplt $a7, $a1, $a6 }
    // 16: out[i] = T(mean) + T(std_dev) * z;
  { atom       $m1, $a7                              ; f16v4mul   $a6:7, $a0:BL, $a2:3 }
  { brz        $m1, .L1_14                           ; f16v4add   $a6:7, $a5:BL, $a6:7 }
  { mov        $m1, $m4                              ; f16v4absmax $a6:7, $a2:3, $a2:3 }
  { st32       $a5, $mworker_base, 0                 ; f16v4cmplt $a6:7, $a1:BL, $a6:7 }
.L1_16:
    // 8: while unlikely(abs(z) > T(alpha)) {
    brnzdec    $m1, .L1_12
    // 10: z = 0.0;
    // 14: z = normal();
  { bri        .L1_13                                ; andc64     $a2:3, $a2:3, $a6:7 }
.size __runCodelet_poprand__TruncatedNormal___half, . - __runCodelet_poprand__TruncatedNormal___half

#endif // __IPU__

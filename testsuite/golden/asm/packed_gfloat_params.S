// Compiled by codelet from packed_gfloat_params.vtx for ipu2.
#ifdef __IPU__

#include "poplar/StackSizeDefs.hpp"

#if __IPU_ARCH_VERSION__ < 2
#error "compiled for ipu2"
#endif

// A vertex for one worker. 52 bytes.
DEF_STACK_USAGE 0 __runCodelet_popfloat__experimental__PackedGfloatParams
.section .text.__runCodelet_popfloat__experimental__PackedGfloatParams, "ax"
.globl __runCodelet_popfloat__experimental__PackedGfloatParams
.type __runCodelet_popfloat__experimental__PackedGfloatParams, @function
.align 8
.worker
__runCodelet_popfloat__experimental__PackedGfloatParams:
    // 4: requires man_bits < 256, exp_bits < 256, en_denorm < 2, en_inf < 2
    ld32       $m4, $mvertex_base, 1
    ld32       $m5, $mvertex_base, 2
    ld32       $m9, $mvertex_base, 4
    ld32       $m7, $mvertex_base, 5
    // 7: result = man_bits | exp_bits << 8 | (u32(exp_bias) & 0xFF) << 16 | flags << 24;
    shuf8x8lo  $m10, $m4, $m5
    ld32       $m8, $mvertex_base, 3
    shl        $m6, $m7, 1
    add        $m3, $m9, $m6
    shuf8x8lo  $m0, $m8, $m3
    sort4x16lo $m1, $m10, $m0
    ld32       $m2, $mvertex_base, 0
    st32       $m1, $m2, 0
    // 3: vertex PackedGfloatParams(result: out u32, man_bits: u32, exp_bits: u32, exp_bias: i32, en_denorm: u...
    exitz      $mzero
.size __runCodelet_popfloat__experimental__PackedGfloatParams, . - __runCodelet_popfloat__experimental__PackedGfloatParams

#endif // __IPU__

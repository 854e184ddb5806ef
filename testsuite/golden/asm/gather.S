// Compiled by codelet from gather.vtx for ipu2.
#ifdef __IPU__

#include "poplar/StackSizeDefs.hpp"

#if __IPU_ARCH_VERSION__ < 2
#error "compiled for ipu2"
#endif

// A MultiVertex: all six workers enter here. 188 bytes.
DEF_STACK_USAGE 0 __runCodelet_popsparse__SparseGatherElementWise___float
.section .text.__runCodelet_popsparse__SparseGatherElementWise___float, "ax"
.globl __runCodelet_popsparse__SparseGatherElementWise___float
.type __runCodelet_popsparse__SparseGatherElementWise___float, @function
.align 8
.worker
__runCodelet_popsparse__SparseGatherElementWise___float:
    // 20: let pairs = u32(shares) >> 1;
    ldz16      $m8, $mvertex_base, 6
    shr        $m2, $m8, 1
    // 21: let extra = u32(extras) >> worker;
    ldz16      $m11, $mvertex_base, 7
    get        $m7, $WSR
    and        $m6, $m7, 7
    shr        $m5, $m11, $m6
    // 22: let start = 2 * (pairs * (WORKERS - 1 - worker) + count_ones(extra >> 1));
    sub        $m0, 5, $m6
    mul        $m7, $m2, $m0
    shr        $m3, $m5, 1
    popc       $m4, $m3
    add        $m0, $m7, $m4
    // 23: let end = start + 2 * (pairs + (extra & 1));
    and        $m1, $m5, 1
    add        $m11, $m2, $m1
    // 24: if shares & 1 != 0 && worker == 0 {
    and        $m8, $m8, 1
    brz        $m8, .L0_1
    brnz       $m6, .L0_1
    shl        $m9, $m0, 1
    shl        $m10, $m11, 1
    add        $m6, $m9, $m10
    // 25: picked[end] = pick(table, offsets[end]);
    ld32       $m1, $mvertex_base, 2
    ldz16      $m2, $m1, $m6
    // 5: table[u32(offset) / 4]
    ld32       $m3, $mvertex_base, 0
    ld32       $a4, $m3, $m2, 0
    ld32       $m5, $mvertex_base, 1
    st32       $a4, $m5, $m6
.L0_1:
    // 27: for i in start..end {
    brnzdec    $m11, .L0_2
    // 10: vertex Gather(
    exitz      $mzero
.L0_2:
    // 27: for i in start..end {
    ld32       $m9, $mvertex_base, 2
    shl        $m10, $m0, 2
    add        $m1, $m9, $m10
    ld32       $m4, $mvertex_base, 1
    shl        $m3, $m0, 3
    // 5: table[u32(offset) / 4]
    ld32       $m0, $mvertex_base, 0
    // 28: picked[i] = pick(table, offsets[i]);
    ldz16step  $m2, $mzero, $m1+=, 1
  { rpt        $m11, (2f - 1f) / 8 - 1               ; fnop }
1:
    // 5: table[u32(offset) / 4]
    // 28: picked[i] = pick(table, offsets[i]);
  { ldd16a32   $a0, $m1++, $m0, $m2@                 ; fnop }
  { ldd16a32   $a1, $m1++, $m0, $m2@                 ; fnop }
  { st64step   $a0:1, $m4, $m3+=, 1                  ; fnop }
2:
    // 28: picked[i] = pick(table, offsets[i]);
    ldz16      $m5, $mzero, $m1, 0
    // 5: table[u32(offset) / 4]
    ld32       $a2, $m0, $m2, 0
    ld32       $a3, $m0, $m5, 0
    st64       $a2:3, $m4, $m3, 0
    // 10: vertex Gather(
    exitz      $mzero
.size __runCodelet_popsparse__SparseGatherElementWise___float, . - __runCodelet_popsparse__SparseGatherElementWise___float

#endif // __IPU__

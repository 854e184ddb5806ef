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
    // 22: let start = 2 * (pairs * (WORKERS - 1 - worker) + count_ones(extra >> 1));
    ldz16      $m9, $mvertex_base, 6
    shr        $m2, $m9, 1
    get        $m5, $WSR
    and        $m7, $m5, 7
    sub        $m8, 5, $m7
    mul        $m8, $m2, $m8
    ldz16      $m0, $mvertex_base, 7
    shr        $m6, $m0, $m7
    shr        $m3, $m6, 1
    popc       $m4, $m3
    add        $m0, $m8, $m4
    // 23: let end = start + 2 * (pairs + (extra & 1));
    and        $m1, $m6, 1
    add        $m6, $m2, $m1
    // 24: if shares & 1 != 0 && worker == 0 {
    and        $m9, $m9, 1
    brz        $m9, .L0_1
    brnz       $m7, .L0_1
    shl        $m10, $m0, 1
    shl        $m11, $m6, 1
    add        $m7, $m10, $m11
    // 25: picked[end] = pick(table, offsets[end]);
    ld32       $m1, $mvertex_base, 2
    ldz16      $m2, $m1, $m7
    ld32       $m3, $mvertex_base, 0
    ld32       $a4, $m3, $m2, 0
    ld32       $m5, $mvertex_base, 1
    st32       $a4, $m5, $m7
.L0_1:
    // 27: for i in start..end {
    brnzdec    $m6, .L0_2
    // 10: vertex Gather(
    exitz      $mzero
.L0_2:
    // 27: for i in start..end {
    ld32       $m10, $mvertex_base, 2
    shl        $m11, $m0, 2
    add        $m1, $m10, $m11
    ld32       $m4, $mvertex_base, 1
    shl        $m3, $m0, 3
    // 28: picked[i] = pick(table, offsets[i]);
    ld32       $m0, $mvertex_base, 0
    ldz16step  $m2, $mzero, $m1+=, 1
  { rpt        $m6, (2f - 1f) / 8 - 1                ; fnop }
1:
    // 28: picked[i] = pick(table, offsets[i]);
  { ldd16a32   $a0, $m1++, $m0, $m2@                 ; fnop }
  { ldd16a32   $a1, $m1++, $m0, $m2@                 ; fnop }
  { st64step   $a0:1, $m4, $m3+=, 1                  ; fnop }
2:
    // 28: picked[i] = pick(table, offsets[i]);
    ldz16      $m5, $mzero, $m1, 0
    ld32       $a2, $m0, $m2, 0
    ld32       $a3, $m0, $m5, 0
    st64       $a2:3, $m4, $m3, 0
    // 10: vertex Gather(
    exitz      $mzero
.size __runCodelet_popsparse__SparseGatherElementWise___float, . - __runCodelet_popsparse__SparseGatherElementWise___float

#endif // __IPU__

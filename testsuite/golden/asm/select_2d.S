// Compiled by codelet from select_2d.vtx for ipu2.
#ifdef __IPU__

#include "poplar/StackSizeDefs.hpp"

#if __IPU_ARCH_VERSION__ < 2
#error "compiled for ipu2"
#endif

// A vertex for one worker. 96 bytes.
DEF_STACK_USAGE 0 __runCodelet_popops__Select___float
.section .text.__runCodelet_popops__Select___float, "ax"
.globl __runCodelet_popops__Select___float
.type __runCodelet_popops__Select___float, @function
.align 8
.worker
__runCodelet_popops__Select___float:
    // 4: for r in 0..chosen.len {
    ld32       $m9, $mvertex_base, 4
    brnzdec    $m9, .L0_1
    exitz      $mzero
.L0_1:
    // 5: assume(chosen[r].len < 65536);
    ld32       $m8, $mvertex_base, 3
    // 6: for i in 0..chosen[r].len {
    ld32       $m10, $mvertex_base, 2
    ld32       $m11, $mvertex_base, 0
    ld32       $m0, $mvertex_base, 1
.L0_2:
    // 5: assume(chosen[r].len < 65536);
    ld32       $m7, $mzero, $m8, 1
    // 6: for i in 0..chosen[r].len {
    ld32step   $m4, $mzero, $m10+=, 1
    ld32step   $m6, $mzero, $m11+=, 1
    ld32step   $m3, $mzero, $m0+=, 1
    ld32step   $m5, $mzero, $m8+=, 2
    sub        $m2, $m6, $m3
    rpt        $m7, (2f - 1f) / 8 - 1
1:
    // 9: chosen[r][i] = if mask[r][i] { if_set } else { if_clear };
  { ldz8step   $m1, $mzero, $m4+=, 1                 ; fnop }
  { mul        $m1, $m2, $m1                         ; fnop }
  { ld32step   $a0, $m1, $m3+=, 1                    ; fnop }
  { st32step   $a0, $mzero, $m5+=, 1                 ; fnop }
2:
    // 4: for r in 0..chosen.len {
    brnzdec    $m9, .L0_2
    // 3: vertex Select2D(a: in [[f32]] like chosen, b: in [[f32]] like chosen, mask: in [[bool]] like chosen,...
    exitz      $mzero
.size __runCodelet_popops__Select___float, . - __runCodelet_popops__Select___float

#endif // __IPU__

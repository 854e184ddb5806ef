// memset($m0: destination, $m1: byte, $m2: count), for workers. It stores 8 bytes a slot between the ragged ends.
#define fill m1
#define left m2
#define to m3

.allow_optimizations
.section .text.memset, "ax"
.weak memset
memset:
    and $fill, $fill, 255
    shuf8x8lo $fill, $fill, $fill
    sort4x16lo $fill, $fill, $fill
    mov $to, $m0
    bri .Lnext
.Lword:
    st32step $fill, $mzero, $to+=, 1
    add $left, $left, -4
    and $m4, $to, 7
    brnz $m4, .Lnext
    // The word just stored is the way into the `$a` registers.
    add $m4, $to, -4
    ld32 $a0, $m4, 0
    shr $m4, $left, 3
    min $m4, $m4, 4095
    { shl $m5, $m4, 3 ; mov $a1, $a0 }
    sub $left, $left, $m5
    { rpt $m4, 0 ; fnop }
    { st64step $a0:1, $mzero, $to+=, 1 ; fnop }
.Lnext:
    and $m4, $to, 3
    cmpult $m5, $left, 4
    or $m5, $m5, $m4
    brz $m5, .Lword
    brnzdec $left, .Lbyte
    br $lr
.Lbyte:
    sub $m5, $to, $m4
    shl $m4, $m4, 3
    setzi $m6, 255
    shl $m4, $m6, $m4
    ld32 $m6, $m5, 0
    andc $m6, $m6, $m4
    and $m4, $m4, $fill
    or $m6, $m6, $m4
    st32 $m6, $m5, 0
    add $to, $to, 1
    bri .Lnext

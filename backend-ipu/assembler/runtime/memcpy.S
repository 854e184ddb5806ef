// memcpy and memmove($m0: destination, $m1: source, $m2: count), for workers.
// They move 8 bytes in two slots where both addresses allow it, and else words or bytes.
#define from m1
#define left m2
#define to m3

// Merges the byte at $from into the word that holds $to.
.macro COPY_BYTE
    and $m4, $to, 3
    shl $m4, $m4, 3
    setzi $m5, 255
    shl $m5, $m5, $m4
    andc $m6, $to, 3
    ld32 $m6, $m6, 0
    andc $m6, $m6, $m5
    ldz8 $m5, $from, 0
    shl $m5, $m5, $m4
    or $m6, $m6, $m5
    andc $m4, $to, 3
    st32 $m6, $m4, 0
.endm

.allow_optimizations
.section .text.memcpy, "ax"
.weak memcpy
memcpy:
.Lupwards:
    mov $to, $m0
.Lnext:
    or $m4, $to, $from
    and $m5, $m4, 7
    brnz $m5, .Lword
    shr $m5, $left, 3
    min $m5, $m5, 4095
    shl $m6, $m5, 3
    sub $left, $left, $m6
    { rpt $m5, 1 ; fnop }
    { ld64step $a0:1, $mzero, $from+=, 1 ; fnop }
    { st64step $a0:1, $mzero, $to+=, 1 ; fnop }
.Lword:
    and $m4, $m4, 3
    cmpult $m5, $left, 4
    or $m5, $m5, $m4
    brnz $m5, .Lrest
    ld32step $m4, $mzero, $from+=, 1
    st32step $m4, $mzero, $to+=, 1
    add $left, $left, -4
    bri .Lnext
.Lrest:
    brnzdec $left, .Lbyte
    br $lr
.Lbyte:
    COPY_BYTE
    add $from, $from, 1
    add $to, $to, 1
    bri .Lnext

.section .text.memmove, "ax"
.weak memmove
memmove:
    sub $m4, $m0, $from
    cmpult $m4, $m4, $left
    brz $m4, .Lupwards
    add $to, $m0, $left
    add $from, $from, $left
    add $left, $left, -1
.Ldownwards:
    add $from, $from, -1
    add $to, $to, -1
    COPY_BYTE
    brnzdec $left, .Ldownwards
    br $lr

use crate::*;

#[test]
fn expressions_use_gnu_precedence() {
    assert_eq!(
        data(".byte 1 + 1 << 2, 1 + 2 & 1, 2 > 1, 1 && 2, 7 % 4 * 2, -7 / 2, ~1, !0"),
        [5, 1, 255, 1, 6, 253, 254, 1]
    );
    assert_eq!(data(".byte 0x1F, 0b101, 017, '\\n', -1 >> 60"), [31, 5, 15, 10, 15]);
}

#[test]
fn data_is_little_endian() {
    assert_eq!(data(".short 0x102, -2\n.int 0x3040506\n.quad 7"), [2, 1, 254, 255, 6, 5, 4, 3, 7, 0, 0, 0, 0, 0, 0, 0]);
    assert_eq!(data(".half 1.0h, -infh\n.float -2"), [0, 0x3C, 0, 0xFC, 0, 0, 0, 0xC0]);
    assert_eq!(
        data(".asciz \"a\\x41\\101\"\n.space 2, 9\n.fill 2, 2, 5\n.zero 1"),
        [97, 65, 65, 0, 9, 9, 5, 0, 5, 0, 0]
    );
    assert_eq!(data(".data\n.byte 1\n.align 4\n.byte 2\n.p2align 1, 7\n.balign 8,,1"), [1, 0, 0, 0, 2, 7]);
}

#[test]
fn common_symbols_take_aligned_room_in_another_section() {
    assert_eq!(data(".byte 1\n.lcomm a, 3\n.comm b, 2, 4\n.byte b - a")[..2], [1, 4]);
}

#[test]
fn an_assignment_holds_until_the_next() {
    assert_eq!(
        data(".byte late\n.set x, 1\n.byte x\nx = x + 1\n.byte x\n.equ late, x + later\n.set x, 9\n.set later, 4"),
        [6, 1, 2]
    );
}

#[test]
fn numbered_labels_are_the_nearest() {
    assert_eq!(
        code("1: bri 1f\n1: bri 1b\nbri 1f\n1: bri 1b"),
        ["bri 0x4c004", "bri 0x4c004", "bri 0x4c00c", "bri 0x4c00c"]
    );
}

#[test]
fn alignment_pads_code_with_nops() {
    assert_eq!(code("fnop\n.align 16\nfnop\n.align 4"), ["fnop", "nop", "nop", "nop", "fnop"]);
}

#[test]
fn sections_resume_where_they_stopped() {
    let text = ".section .a\n.byte 1\n.section \".b\", \"a\", @progbits\n.byte 2\n.previous\n.byte 3\n.pushsection .b\n.byte 4\n.popsection\n.byte 5";
    assert_eq!(data(text), [1, 3, 5, 2, 4]);
}

#[test]
fn mistakes_are_refused() {
    assert_refused(&[
        (".frob 1", "unknown directive `.frob`"),
        (".byte 256", "does not fit in 8 bits"),
        ("x: .short x", "does not fit in 16 bits"),
        (".size x", "wrong arguments"),
        (".comm x, -1", "negative"),
        (".align 12", "power of two"),
        (".byte 1\nnop", "4-byte boundary"),
        ("x: nop\nx: nop", "t.S:2: `x` is already defined, at t.S:1"),
        ("x: .set x, 1", "already defined"),
        (".set x, 1\n.equiv x, 2", "already defined"),
        ("bri 1b", "no label `1:` comes before"),
        ("1: bri 1f", "no label `1:` follows"),
        (".byte 1 2", "unexpected `2`"),
        (".byte 09", "not a 64-bit integer"),
        (".popsection", "no `.pushsection`"),
        ("{ nop; .align 8; fnop }", "inside a bundle"),
    ]);
}

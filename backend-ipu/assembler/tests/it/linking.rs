use crate::*;

const CALLER: &str = "#include \"poplar/StackSizeDefs.hpp\"
    DEF_STACK_USAGE (8 + 8) entry
    .section .text.entry, FUNCTION_IS_WORKER
    .globl entry
    entry: call $lr, helper
    local: exitz $mzero
    .section .text.unused
    nop";
const CALLEE: &str = ".section .text.helper
    .align 8
    nop
    .global helper
    helper: setzi $m0, table + 4
    local: br $lr
    .section .rodata.table
    table: .int local, 5";

fn link(texts: &[&str], options: &Options) -> Result<Image, Error> {
    let sources: Vec<Source> = texts.iter().enumerate().map(|(n, text)| Source::new(format!("{n}.S"), *text)).collect();
    codelet_assembler::assemble(&sources, options)
}

#[test]
fn files_share_globals_and_keep_their_locals() {
    let image = link(&[CALLER, CALLEE], &Options::default()).unwrap();
    assert_eq!(slots(&image), ["call $m10, 0x4c014", "exitz $mzero", "nop", "nop", "setzi $m0, 0x50004", "br $m10"]);
    let table = image.sections.last().unwrap();
    assert_eq!((table.address, &table.data[..]), (0x50000, &[0x18, 0xC0, 4, 0, 5, 0, 0, 0][..]));
    assert_eq!(image.symbols["entry"].stack_bytes, Some(16));
    assert_eq!(image.describe(image.code[&0x4C014].ops().next().unwrap().at), "1.S:5");
    assert_eq!(image.reached_bytes(&["helper"]), Some(12 + 8));
    assert_eq!(image.reached_bytes(&["entry", "helper"]), Some(8 + 12 + 8));
}

#[test]
fn a_missing_symbol_is_an_error_unless_allowed() {
    let error = link(&[CALLER], &Options::default()).unwrap_err();
    assert!(error.to_string().starts_with("0.S:5: `helper` is not defined"), "{error}");
    let lenient = Options { allow_undefined: true, ..Options::default() };
    assert_eq!(slots(&link(&[CALLER], &lenient).unwrap())[0], "call $m10, 0");
    assert!(link(&["bri .Lmissing"], &lenient).is_err());
}

#[test]
fn a_global_is_defined_once_and_beats_a_weak_one() {
    let error = link(&[CALLEE, CALLEE], &Options::default()).unwrap_err();
    assert_eq!(error.to_string(), "1.S:5: `helper` is already defined, at 0.S:5");
    let image = link(&[".weak f\nf: bri f", ".globl f\nf: nop"], &Options::default()).unwrap();
    assert_eq!((&*slots(&image)[0], image.symbols["f"].address), ("bri 0x4c004", 0x4C004));
}

#[test]
fn code_must_fit_in_region_0() {
    assert_refused(&[(".space 0x34000\nnop", "executable memory"), (".data\n.space 0xA0000", "outgrow")]);
}

#[test]
fn the_listing_shows_addresses_labels_and_lines() {
    let listing =
        assemble_with("f: nop\n.align 8\n.Lup: { bri .Lup; fnop }\n.data\nt: .byte 1, 2", &Options::default())
            .unwrap()
            .listing();
    let lines: Vec<String> =
        listing.lines().map(|line| line.split_whitespace().collect::<Vec<_>>().join(" ")).collect();
    let expected = "section .text: 16 bytes|f:|4c000 nop t.S:1|4c004 nop t.S:2 (padding)|.Lup:|\
        4c008 { bri .Lup ; fnop } t.S:3||section .data: 2 bytes|t:|50000 01 02";
    assert_eq!(lines.join("|"), expected);
}

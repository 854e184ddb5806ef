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

#[test]
fn suffixes_count_an_address_in_words() {
    let words = data("nop; f: nop; .data; .short (f + 4)@relative@16@s2; .long f@abs18@s2 + 4, f@abs19@s2");
    assert_eq!(words, [2, 0, 2, 0x30, 1, 0, 1, 0x30, 1, 0]);
    assert_eq!(code("setzi $m0, f@relative@16@s2; f: nop")[0], "setzi $m0, 1");
    assert_refused(&[
        ("f: .long (f + 2)@abs19@s2", "needs a multiple of 4"),
        (".short 16@relative@16@s2", "out of the reach"),
        (".long (1 << 20)@abs18@s2", "out of the reach"),
        ("f: .long f@plt", "unknown suffix `@plt`"),
        ("f: .long f@abs18@s2 + f@abs18@s2", "one suffix"),
    ]);
}

#[test]
fn a_label_takes_the_mode_of_its_first_instruction() {
    let image = image("nop; a: .align 8; .supervisor; nop; b: .worker; nop; .globl c; c = a");
    assert_eq!(["a", "b", "c"].map(|name| image.symbols[name].is_supervisor), [true, false, true]);
}

#[test]
fn sections_for_tools_are_not_loaded_but_their_frames_size_the_stack() {
    let image = image(
        "f: cmpult $m0, $m0, __worker_stack_max_growth_plus_one
        .section .stack_sizes, \"o\", @progbits, .text; .long f; .uleb128 2000; .long f; .byte 48
        .section .debug_info, \"\", @progbits; .long absent",
    );
    assert_eq!((&*slots(&image)[0], image.default_stack_bytes), ("cmpult $m0, $m0, 2049", 2048));
    assert!(image.sections.iter().all(|section| section.is_code));
    assert_eq!(data(".data; .uleb128 127, 300; .sleb128 -1, 64"), [0x7F, 0xAC, 2, 0x7F, 0xC0, 0]);
}

#[test]
fn the_run_time_stands_in_only_for_what_is_missing() {
    let caller = ".globl f; f: call $lr, memset; call $lr, memcpy; exitz $mzero";
    let image = link(&[caller, ".globl memset; memset: br $lr"], &Options::default()).unwrap();
    assert_eq!(image.files, ["0.S", "1.S", "<run-time>/memcpy.S"]);
    assert_eq!(assemble_with(caller, &Options::default()).unwrap().warnings(), []);
}

#[test]
fn a_section_that_nothing_uses_may_lack_a_symbol() {
    let text = ".globl f; f: exitz $mzero\n.section .text.debug; debug: call $lr, printf";
    let warnings = assemble_with(text, &Options::default()).unwrap().warnings();
    assert!(warnings[0].to_string().starts_with("t.S:2: `printf` is not defined, but nothing uses"), "{warnings:?}");
    assert_refused(&[(&text.replace("exitz $mzero", "bri debug"), "t.S:2: `printf` is not defined")]);
}

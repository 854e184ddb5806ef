//! Files as people save them, input past the limits, and input that is nonsense.

use crate::*;

const SAMPLE: &str = "// A sample.
#include \"poplar/StackSizeDefs.hpp\"
#define count m1
#define NAME(type) \\
    copy_ ## type
#if defined(__IPU__) && __IPU_ARCH_VERSION__ > 1 ? 1 : 0
.macro COPY name, step=1, rest:vararg
DEF_STACK_USAGE 0 \\name
.section .text.\\name, \"ax\"
.globl \\name
.align 8
\\name: ld32 $count, $mvertex_base, 4 / 4
.if (. - \\name) & 7
    rpt $count, (2f - 1f) / 8 - 1
.endif
1: { ld64step $a0:1, $mzero, $m0+=, \\step
     f16v4add $a2:3, $a4:BL, $a0:1 }
2: ldconst $a0, 1.5h /* a half */
.L\\@: brnzdec $m2, .L\\@
    exitz $mzero
.endm
COPY NAME(half)
.irp x, 1, 'a'
.int \\x << 2, NAME(half)
.endr
.ascii \"t\\n\"
#endif
";

#[test]
fn the_way_a_file_is_saved_changes_nothing() {
    let clean = image(SAMPLE);
    assert_eq!(clean.code.len(), 6);
    let variants = [
        SAMPLE.replace('\n', "\r\n"),
        SAMPLE.replace('\n', "\r"),
        format!("\u{feff}{SAMPLE}"),
        SAMPLE.replace(' ', "\t"),
        SAMPLE.replace('\n', "  \n"),
        SAMPLE.replace("A sample", "Größe ≤ 4 ’"),
        SAMPLE.trim_end().into(),
    ];
    for variant in variants {
        assert_eq!(image(&variant), clean, "{variant:?}");
    }
}

#[test]
fn other_encodings_are_read_or_named() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("k.S");
    let read = |bytes: &[u8]| {
        std::fs::write(&path, bytes).unwrap();
        Source::read(&path).and_then(|source| codelet_assembler::assemble(&[source], &Options::default()))
    };
    assert_eq!(slots(&read(b"nop // caf\xE9\n").unwrap()), ["nop"]);
    assert!(read(b"\xFF\xFEn\0o\0p\0").unwrap_err().message.contains("UTF-16"));
    assert!(read(b"\x7FELF\0\0").unwrap_err().message.contains("binary"));
    assert!(Source::read(folder.path()).unwrap_err().message.contains("cannot read"));
}

#[test]
fn lost_line_breaks_are_named() {
    let bare = "ld32 $m0, $mvertex_base, 0\nadd $m0, $m0, 1\nst32 $m0, $mvertex_base, 0\nexitz $mzero";
    for text in [SAMPLE, SAMPLE.split_once('\n').unwrap().1, bare] {
        assert_refused(&[(&text.replace('\n', " "), "lost its line breaks")]);
    }
    assert_refused(&[(&SAMPLE.replace('\n', ""), "lost its line breaks")]);
    assert_refused(&[(&format!("{}; frob", bare.replace('\n', "; ")), "unknown instruction")]);
}

#[test]
fn input_past_a_limit_gets_a_short_message() {
    let chain = |line: fn(u32) -> String| (0..60).map(line).collect::<String>();
    let cases = [
        (" ".repeat(5 << 20), "over the limit"),
        (chain(|n| format!("#define A{n} A{0} A{0}\n", n + 1)) + "A0", "expands to too much"),
        (format!("#define D(x) x x\n{}1{}", "D(".repeat(40), ")".repeat(40)), "expands to too much"),
        (format!("#define I(x) x\n{}1{}", "I(".repeat(300), ")".repeat(300)), "nest more than"),
        (".macro M\nM\n.endm\nM".into(), "nest more than"),
        (".macro M x\nM \\x\\x\n.endm\nM x".into(), "expands to too much"),
        (".rept 1 << 60\n.endr".into(), "expands to too much"),
        (".rept 9999\n.rept 9999\n.worker\n.endr\n.endr".into(), "expands to too much"),
        (format!(".byte {}1", "(-".repeat(50_000)), "nest more than"),
        (".set a, b\n.set b, a\n.byte a".into(), "refer to themselves"),
        (chain(|n| format!(".set s{n}, s{0} + s{0}\n", n + 1)) + ".set s60, 0\n.byte s0", "expands to too much"),
        (".space 1 << 62".into(), "outgrow"),
    ];
    for (text, words) in cases {
        let message = assemble_with(&text, &Options::default()).unwrap_err().to_string();
        assert!(message.starts_with("t.S") && message.contains(words) && message.len() < 1000, "{message}");
    }
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("self.h"), "#include \"self.h\"").unwrap();
    let options = Options { include_dirs: vec![folder.path().into()], ..Options::default() };
    assert!(assemble_with("#include <self.h>", &options).unwrap_err().message.contains("includes nest"));
}

/// Mutates the sample at random. `CODELET_FUZZ_ROUNDS` asks for a longer run.
#[test]
fn mutated_files_never_panic() {
    let rounds = std::env::var("CODELET_FUZZ_ROUNDS").map_or(3000, |text| text.parse().unwrap());
    let extra = "\" ' \\ é ## # ( ) { } ; , : = -1 0x7fffffffffffffff 1b 9f . $ $a15:B .endm .else .exitm /* \n \n#define \n#include \
        \n#if \n.set \n.weak \n.fill \n.rept \n.macro \n.allow_optimizations\n \n.warn_on_invalid_bundles\n call run $FP_CTL <";
    let pieces: Vec<&str> = SAMPLE.split_inclusive(|c: char| !c.is_alphanumeric()).collect();
    let words: Vec<&str> = extra.split(' ').chain(pieces.iter().copied()).collect();
    let mut state = 1u64;
    let mut below = |bound: usize| {
        state = state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (state >> 33) as usize % bound
    };
    let mut accepted = 0;
    for _ in 0..rounds {
        let mut text = pieces.clone();
        for _ in 0..=below(4) {
            let at = below(text.len());
            match below(3) {
                0 => drop(text.remove(at)),
                1 => text.insert(at, words[below(words.len())]),
                _ => text[at] = words[below(words.len())],
            }
        }
        let text = text.concat();
        let run =
            || assemble_with(&text, &Options::default()).map(|assembly| (assembly.listing(), assembly.warnings()));
        match std::panic::catch_unwind(run).unwrap_or_else(|_| panic!("on this file:\n{text}")) {
            Ok(_) => accepted += 1,
            Err(error) => assert!(!error.file.is_empty() && !error.message.is_empty()),
        }
    }
    assert!((rounds / 50..rounds / 2).contains(&accepted), "{accepted} of {rounds} mutants were accepted");
}

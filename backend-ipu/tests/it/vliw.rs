use crate::*;
use codelet_ir::vliw::{Item, mangle, parse, verify};

#[test]
fn text_parses_back() {
    let mut module = sample();
    assert_eq!(module.to_string(), SAMPLE);
    assert_eq!(parse(&format!("\u{feff}{}", SAMPLE.replace('\n', "\r\n"))), Ok(module.clone()));
    module.files.push(" 100%\nend é ".into());
    module.functions[0].items.insert(0, Item::Comment("two\r\nlines:".into()));
    assert_eq!(parse(&module.to_string()), Ok(module));
}

#[test]
fn bad_text_is_refused_at_its_line() {
    let error = |from: &str, to: &str| parse(&SAMPLE.replacen(from, to, 1)).unwrap_err().to_string();
    assert_eq!(error("vliw 1", "vliw 3"), "line 1: this is VLIW IR version 3, and this release reads versions 1 to 2");
    assert!(error("$m7, 7", "$m7, 4096").starts_with("line 8: `and` cannot take"));
    assert!(error("rpt 2, 0", "rpt 2, 9").contains("cut short"));
}

#[test]
fn no_damage_to_the_text_panics() {
    let mut parsed = 0;
    for at in 0..SAMPLE.len() {
        for insert in ["", "é", "9999999999", "\n", "%", ","] {
            if let Ok(module) = parse(&format!("{}{insert}{}", &SAMPLE[..at], &SAMPLE[at + 1..])) {
                assert_eq!(parse(&module.to_string()).as_ref(), Ok(&module));
                parsed += usize::from(verify(&module).is_ok());
            }
        }
    }
    assert!(parsed > 100);
}

#[test]
fn the_verifier_catches_each_broken_rule() {
    assert_eq!(verify(&sample()), Ok(()));
    let cases = [
        (" padded", "", "not aligned"),
        ("stack=8", "stack=4", "multiple of 8"),
        ("twice", "a;b", "a symbol"),
        ("twice", "__runCodelet_Rows", "defined twice"),
        (".L2:", ".L2:\n.L2:", "defined twice"),
        ("brz $m4, .L2", "brz $m4, .L1", ".L1 is not defined"),
        ("brz $m4, .L2", "brz $m4, 8", "needs a label"),
        ("exitz $mzero", "nop", "runs off its end"),
        ("exitz $mzero", "exitz $mzero\n.L9:", "no code follows"),
        ("br $m10", "exitz $mzero", "must return"),
        ("{ nop ; fnop }", "nop", "only bundles"),
        ("{ nop ; fnop }", "{ nop ; uput $TAS, $a0 }", "system instruction"),
        ("{ nop ; fnop }", "{ fnop ; nop }", "main lane"),
        ("{ nop ; fnop }", "{ ld32 $a0, $m0, 0 ; setzi $a0, 1 }", "both halves"),
        ("and $m7, $m7, 7", "and $m7, $m14, 7", "holds nothing"),
        ("and $m7, $m7, 7", "and $mvertex_base, $m7, 7", "cannot be written"),
        ("and $m7, $m7, 7", "sync 2", "supervisor"),
    ];
    for (from, to, words) in cases {
        let error = verify(&parse(&SAMPLE.replacen(from, to, 1)).unwrap()).unwrap_err();
        assert!(error.message.contains(words), "{to}: {error}");
    }
}

#[test]
fn class_names_are_mangled() {
    assert_eq!(mangle("poprand::Normal<float>"), "__runCodelet_poprand__Normal___float");
    assert_eq!(mangle("a::B<half, unsigned, unsigned short>"), "__runCodelet_a__B___half_unsigned_int_unsigned_short");
    assert_eq!(mangle("R<a::K::STRIDED_REDUCE,false>"), "__runCodelet_R___a__K__STRIDED___REDUCE_false");
    assert_eq!(mangle("scaled_add"), "__runCodelet_scaled_add");
    assert_eq!(mangle("poplar_rt::my_fill<a_b::C>"), "__runCodelet_poplar_rt__my_fill___a___b__C");
}

#[test]
fn template_arguments_are_mangled_as_cpp_spells_them() {
    for (written, canonical) in [
        ("short int", "short"),
        ("signed", "int"),
        ("signed int", "int"),
        ("int signed short", "short"),
        ("int unsigned", "unsigned_int"),
        ("unsigned short int", "unsigned_short"),
        ("char signed", "signed_char"),
        ("char", "char"),
        ("long int long unsigned", "unsigned_long_long"),
        ("std::uint8_t", "unsigned_char"),
        ("0x10u", "16"),
        ("010", "8"),
        ("0", "0"),
        ("::ns::Add", "ns__Add"),
    ] {
        assert_eq!(mangle(&format!("V<{written}, {written}>")), format!("__runCodelet_V___{canonical}_{canonical}"));
    }
}

#[test]
fn the_manuals_example_is_valid() {
    let manual = include_str!("../../../spec/vliw-ir.md");
    let example = manual.split("```vliw\n").nth(1).unwrap().split("```").next().unwrap();
    assert_eq!(verify(&parse(example).unwrap()), Ok(()));
}

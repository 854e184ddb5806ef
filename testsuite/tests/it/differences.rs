//! Shows that a comparison can fail: small wrong originals, each of which must be caught and named.

use codelet_backend_ipu::assembler::{self, Source};
use codelet_runtime::engine::{Engine, Launch, Settings};
use codelet_runtime::tile::Code;
use codelet_testsuite::case::{Case, CaseFile, Tolerance};
use codelet_testsuite::compare::{Comparison, Culprit, KernelReport, Method, Original};
use codelet_testsuite::golden::Golden;
use codelet_testsuite::random::Lcg;
use codelet_testsuite::statistics::{Sample, difference};
use codelet_testsuite::stored;
use serde_json::json;

use crate::support::{case, program};

/// A vertex `V` whose first field's address is in `$m0`.
fn original(body: &str) -> Code {
    let text = format!(
        ".text\n.worker\n.globl __runCodelet_V\n__runCodelet_V:\nld32 $m0, $mvertex_base, 0\n{body}\nexitz $mzero\n"
    );
    Code::new(assembler::assemble(&[Source::new("v.S", text)], &Default::default()).unwrap())
}

/// Compares with the assembly, and then with its stored record.
fn live_and_recorded(source: &str, body: &str, file: &CaseFile) -> [KernelReport; 2] {
    let (program, code) = (program(source), original(body));
    let compare = |original| Comparison { original, ..Comparison::new(&program, 0) }.run(file, &|_| true);
    let live = compare(Original::Assembly(&code));
    let (about, target, tolerance) = (String::new(), "ipu2".into(), file.tolerance.clone());
    let golden = Golden { version: 1, about, target, tolerance, entries: vec![live.entry().unwrap()] };
    let golden: Golden = stored::parse(stored::print(&golden).as_bytes()).unwrap();
    [
        live,
        Comparison { original: Original::Golden(&golden, &golden.entries[0]), ..Comparison::new(&program, 0) }
            .run(file, &|_| true),
    ]
}

fn file(case: Case) -> CaseFile {
    CaseFile { generated: false, cases: vec![case], ..CaseFile::default() }
}

#[test]
fn a_wrong_original_is_blamed_live_and_from_its_record() {
    let source = "vertex V(y: out [u16; 3] align 4) { for i in 0..3 { y[i] = 7; } }";
    let head = "ldconst $m1, 0x70007\nst32 $m1, $m0, 0\n";
    let tail = "ld32 $m2, $m0, 1\nsort4x16hi $m2, $m1, $m2\nst32 $m2, $m0, 1";
    for (body, cause) in [
        (format!("{head}{tail}"), None),
        (head.into(), Some("`y[2]` is 21845 (0x5555), but the interpreter gives 7 (0x7)")),
        (format!("{head}st32 $m1, $m0, 1"), Some("outside the outputs")),
        (
            format!("{head}{tail}\nld64 $a0:1, $mvertex_base, 0"),
            Some("v.S:11: worker 0: the 8-byte access at 0x54004 is misaligned"),
        ),
    ] {
        let [live, recorded] = live_and_recorded(source, &body, &file(case(json!({}))));
        assert_eq!([live.agrees(), recorded.agrees()], [cause.is_none(); 2], "{:?}", live.problems());
        assert_eq!(live.mean_ratio(), recorded.mean_ratio());
        if let Some(cause) = cause {
            assert!([&live, &recorded].iter().all(|report| report.cases[0].findings[0].culprit == Culprit::Original));
            assert!(live.problems()[0].contains(cause), "{:?}", live.problems());
        }
    }
}

#[test]
fn guards_catch_a_stray_store_in_an_engine_with_no_checks() {
    let program = program("vertex V(y: out [u32; 1], x: in [u32; 1]);");
    let signature = &program.kernel(0).signature;
    let (fields, _) = case(json!({})).build(signature).unwrap();
    for (body, cause) in [
        ("st32 $m0, $m0, 1", "the guard byte at offset 4 of `y`"),
        ("add $m0, $m0, -32\nst32 $m0, $m0, 0", "the guard byte at offset -32 of `y`"),
        ("ld32 $m0, $mvertex_base, 1\nst32 $m0, $m0, 0", "the read-only byte at offset 0 of `x`"),
    ] {
        let failure =
            original(body).run(signature, Engine::Vliw, &fields, &Launch::seeded(0), &Settings::default()).unwrap_err();
        assert!(failure.to_string().contains(cause), "{failure}");
    }
}

#[test]
fn a_tolerance_allows_only_what_it_states() {
    let body = "ldconst $m1, 0x3F800008\nst32 $m1, $m0, 0";
    for (relative, agrees) in [(1e-6, true), (9e-7, false)] {
        let tolerance = Some(Tolerance { absolute: 0.0, relative, reason: "a test".into() });
        let file = CaseFile { tolerance, ..file(case(json!({}))) };
        for report in live_and_recorded("vertex V(y: out f32) { y = 1.0; }", body, &file) {
            assert_eq!((report.agrees(), report.cases[0].method == Method::Tolerance), (agrees, agrees));
        }
    }
}

#[test]
fn draws_in_another_order_are_compared_by_distribution() {
    let file = file(Case { launches: Some(2000), ..case(json!({})) });
    for (twist, agrees) in [("", true), ("f32add $a0, $a0, $a1", false)] {
        let body = format!("f32v2grand $a0:1\nf32v2grand $a0:1\n{twist}\nst32 $a0, $m0, 0");
        let [live, recorded] = live_and_recorded("vertex V(y: out f32) { y = normal(); }", &body, &file);
        assert_eq!([live.agrees(), recorded.agrees(), live.cases[0].method == Method::Statistical], [agrees; 3]);
    }
}

#[test]
fn the_two_sample_tests_see_each_kind_of_difference() {
    let mut random = Lcg(9);
    let mut sample = |twist: fn(&mut [f64])| -> Sample {
        let mut launch = |_| {
            let mut values: Vec<f64> = (0..50).map(|_| f64::from(random.below(4096)) / 4096.0).collect();
            twist(&mut values);
            values
        };
        (0..1000).map(&mut launch).collect()
    };
    let expected = sample(|_| {});
    let mut found = |twist| difference(&expected, &sample(twist), 1e-6).unwrap_or_default();
    assert_eq!(found(|values| values.reverse()), "");
    assert_eq!(found(|values| values.iter_mut().for_each(|x| *x += 1e-7)), "");
    assert!(found(|values| values.iter_mut().for_each(|x| *x *= 0.95)).contains("Kolmogorov"));
    assert!(found(|values| values[49] = if values[49] < 0.1 { 0.05 } else { values[49] }).contains("equal 0.05"));
    assert!(found(|values| values[49] *= 0.7).contains("the last element"));
    assert!(found(|values| (0..10).for_each(|pair| values[2 * pair + 1] = values[2 * pair])).contains("1 apart"));
}

//! The case generator, the placing of fields, and the stored formats.

use std::collections::BTreeSet;

use codelet_ir::arguments::Data;
use codelet_ir::target::Target;
use codelet_runtime::engine::Settings;
use codelet_runtime::fields;
use codelet_runtime::number::Literal;
use codelet_runtime::placement::{Footprint, Map, Placement};
use codelet_runtime::program::Program;
use codelet_testsuite::case::{Case, CaseFile, Generated, generate};
use codelet_testsuite::compare::Comparison;
use codelet_testsuite::golden::Golden;
use codelet_testsuite::random::Lcg;
use codelet_testsuite::stored;
use serde_json::json;

use crate::support::{case, kernel_file, path, program, program_for, run};

fn generated(program: &Program) -> Generated {
    generate(program.kernel(0), Target::Ipu2, 0, &Settings::default(), &|_| true)
}

/// The data and the addresses of each launch.
fn launches(program: &Program, case: &Case) -> Vec<(Vec<Data>, Map)> {
    let signature = &program.kernel(0).signature;
    let (data, launches) = case.build(signature).unwrap();
    let map = |arrangement| Map::new(signature, &data, arrangement, Target::Ipu2, Footprint::default()).unwrap();
    launches.iter().map(|launch| (data.clone(), map(&launch.arrangement))).collect()
}

#[test]
fn every_short_length_meets_every_pair_of_alignments() {
    let program = program("vertex V(x: in [f16], y: out [f32; x.len]) { for i in 0..x.len { y[i] = f32(x[i]); } }");
    let all: Vec<_> = generated(&program).cases.iter().flat_map(|case| launches(&program, case)).collect();
    let seen: BTreeSet<_> =
        all.iter().map(|(data, map)| (data[0].rows()[0].len() / 2, map.rows[0][0] % 8, map.rows[1][0] % 8)).collect();
    assert_eq!(seen.iter().filter(|(len, ..)| *len <= 64).count(), 65 * 4 * 2);
    assert!(seen.last().unwrap().0 > 20_000);
    let banks: BTreeSet<_> = all.iter().map(|(_, map)| [0, 1].map(|field| map.rows[field][0] >= 0x8_0000)).collect();
    assert_eq!(banks, BTreeSet::from([[false, false], [false, true], [true, true]]));
    let halves = || {
        all.iter()
            .flat_map(|(data, _)| data[0].rows()[0].chunks(2))
            .map(|bytes| half::f16::from_le_bytes([bytes[0], bytes[1]]))
    };
    assert!(
        halves().any(|x| x.is_nan()) && halves().any(|x| x.is_infinite()) && halves().any(|x| x.to_bits() == 0x8001)
    );
}

#[test]
fn requirements_are_honoured() {
    let program = program(
        "vertex V(x: in [f32], y: inout [f32] interleaved, z: in [f32; 3], k: u32, a: f32)
             requires x.len == 2 * y.len + 1, y.len % 4 == 0, k >= 100 && k < 104, a > 5.0, apart(x, z)
         { for i in 0..y.len { y[i] = x[2 * i + 1] * a + z[k % 3]; } }",
    );
    let generated = generated(&program);
    assert!(generated.refused.is_empty() && generated.cases.len() > 60, "{}", generated.cases.len());
    for (data, map) in generated.cases.iter().flat_map(|case| launches(&program, case)) {
        let [x, y] = [0, 1].map(|field| data[field].rows()[0].len() as u32 / 4);
        assert!(x == 2 * y + 1 && y % 4 == 0 && matches!(data[3], Data::Member(100..104)));
        assert!(map.rows[1][0] >= 0x8_0000 && Target::Ipu2.element(map.rows[0][0] + 4 * x).end <= map.rows[2][0]);
    }
}

#[test]
fn rows_get_their_computed_length_and_keep_to_their_layout() {
    for fields in ["x: in [[f32; u32(n) + 1]], y: out [[f32]] like x, n: u16", "x: in [[f16] short] short"] {
        let program = program(&format!("vertex V({fields}) requires x.len > 0;"));
        let cases = generated(&program).cases;
        assert!(cases.len() > 80, "{fields}: {}", cases.len());
        assert!(cases.iter().all(|case| Comparison::new(&program, 0).case(case).findings.is_empty()), "{fields}");
    }
}

#[test]
fn indices_are_tamed_until_they_fit() {
    let gather = program(
        "vertex V(x: in [f32], at: in [u16], y: out [f32; at.len]) { for i in 0..at.len { y[i] = x[at[i]]; } }",
    );
    let generated = generated(&gather);
    assert!(generated.refused.is_empty() && generated.cases.len() > 90);
}

#[test]
fn indices_meet_the_edge_of_the_range_that_members_give() {
    let program = program(
        "vertex Pick(at: in [u32], table: in [u32; rows], y: inout [u32; at.len], first: u32, rows: u32) {
            for i in 0..at.len { if at[i] - first < rows { y[i] = table[at[i] - first]; } }
        }",
    );
    let meets = |case: &Case| match &case.build(&program.kernel(0).signature).unwrap().0[..] {
        [Data::Vector(at), .., Data::Member(first), Data::Member(rows)] => {
            at.chunks(4).any(|index| index == first.wrapping_add(*rows).to_le_bytes())
        }
        _ => false,
    };
    assert!(generated(&program).cases.iter().filter(|case| case.name.ends_with("edges")).any(meets));
}

#[test]
fn a_kernel_that_faults_on_its_own_declaration_is_reported() {
    for (body, cause) in
        [("for i in 0..y.len { y[i] = y[i + 1]; }", "test.vtx:1:48: index"), ("loop { y.len; }", "still running")]
    {
        let program = program(&format!("vertex V(y: inout [f32]) {{ {body} }}"));
        let settings = Settings { trip_limit: Some(100_000), ..Settings::default() };
        let report =
            Comparison { settings, engines: &[], ..Comparison::new(&program, 0) }.run(&CaseFile::default(), &|_| true);
        assert!(report.problems()[0].contains(cause), "{:?}", report.problems());
    }
}

#[test]
fn every_layout_reaches_its_data() {
    let rows = |layout: &str| {
        format!("vertex V(x: in {layout}, y: out [f32; 2]) {{ y[0] = f32(x[0][0]); y[1] = f32(x[2][1]); }}")
    };
    for (target, layout) in [
        (Target::Ipu2, "[[f16]]"),
        (Target::Ipu2, "[[f16] short] short"),
        (Target::Ipu2, "[[f16; _] scaled128; 3] scaled128"),
        (Target::Ipu2, "[[f16]] delta"),
        (Target::Ipu21, "[[f32] align 8] delta"),
        (Target::Ipu1, "[[f32; _] scaled32; _] scaled32"),
        (Target::Ipu1, "[[u8; 2] scaled64]"),
    ] {
        let program = program_for(&rows(layout), codelet_compiler::tile::Options { target, ..Default::default() });
        assert_eq!(run(&program, json!({ "x": [[1, 2], [3, 4], [5, 6]] }))["y"], [1.0, 6.0], "{layout}");
    }
}

#[test]
fn fields_have_all_but_64_kib_of_the_tile() {
    let program = program("vertex V(x: in [[u8]], y: out u32) { y = x.len; }");
    let signature = &program.kernel(0).signature;
    let fits = |rows: u32, placement| {
        let (data, launches) =
            Case { placement, ..case(json!({ "x": { "rows": [1016], "repeat": rows } })) }.build(signature).unwrap();
        Map::new(signature, &data, &launches[0].arrangement, Target::Ipu2, Footprint::default()).is_ok()
    };
    assert!(Placement::ALL.into_iter().all(|placement| fits(560, placement) && !fits(624, placement)));
}

#[test]
fn a_mistake_in_a_case_is_named() {
    let program = program("vertex V(x: in [u8] align 2, rows: in [[f16]], n: u32);");
    for (fields, cause) in [
        (json!({ "z": 1 }), "`V` has no field `z`; its fields are `x`, `rows`, `n`"),
        (json!({ "x": [], "rows": [] }), "`n`: it has no value"),
        (json!({ "x": [1, 256] }), "`x`: element 1: 256 does not fit u8, which holds the integers from 0 to 255"),
        (json!({ "rows": [1] }), "`rows`: expected a list of rows"),
        (json!({ "x": { "len": 4_000_000_000u32 } }), "`x`: the fields are larger than the limit"),
        (
            json!({ "rows": { "rows": [0], "repeat": 4_000_000_000u32 } }),
            "`rows`: the fields are larger than the limit",
        ),
        (json!({ "x": { "len": 1, "offsets": [1] }, "rows": [], "n": 0 }), "`x`: offset 1 breaks its alignment"),
        (json!({ "x": { "len": 1, "offsets": [] }, "rows": [], "n": 0 }), "this one has 0"),
        (json!({ "x": { "len": 1, "fill": { "choose": [] } }, "rows": [], "n": 0 }), "`choose` needs a number"),
    ] {
        let error = case(fields).build(&program.kernel(0).signature).unwrap_err();
        assert!(error.contains(cause), "{error}");
    }
}

#[test]
fn a_stored_file_is_read_as_saved_or_refused_with_the_cause() {
    let text = "{\n\"version\": 1,\n\"cases\": [{\"name\": \"é\", \"fields\": {\"x\": [-0.0, \"nan\", \"0x7F\"]}}]\n}";
    let read = |text: &str| stored::parse::<CaseFile>(text.as_bytes()).map(|file| stored::print(&file));
    let clean = read(text).unwrap();
    assert!(clean.contains(r#"[-0.0,"nan","0x7f"]"#));
    for variant in [format!("\u{FEFF}{text}"), text.replace('\n', "\r\n\t"), clean.clone()] {
        assert_eq!(read(&variant).unwrap(), clean);
    }
    for (text, cause) in [
        (r#"{"version": 2, "novel": true}"#, "format version 2, and this codelet reads up to version 1; upgrade"),
        (r#"{"cases": []}"#, "missing field `version`"),
        (
            &text.replace("[-0.0,", "{\"lenght\": 1}, \"y\": ["),
            "unknown field `lenght`, expected one of `values`, `len`",
        ),
        (&text.replace("nan", "none"), "\"none\" is not a number at line 3"),
        (&text.replace("-0.0", &format!("{}{}", "[".repeat(100_000), "]".repeat(100_000))), "recursion limit"),
        (&" ".repeat(17 << 20), "larger than the limit of 16 MiB"),
        ("", "EOF"),
    ] {
        let error = read(text).unwrap_err();
        assert!(error.contains(cause) && error.len() < 400, "{error}");
    }
}

#[test]
fn damaged_records_never_panic() {
    const PIECES: [&str; 12] =
        ["0", "-1", "4294967295", "1e400", "[]", "[[]]", "{}", "null", "\"all\"", "\"top\"", "33", "65536"];
    let mut random = Lcg(4);
    for name in ["scaled_add_2d", "slice_copy", "compare_and_swap"] {
        let (program, golden) =
            (kernel_file(name, Default::default()), Golden::read(&path(&format!("golden/{name}.json")), Target::Ipu2));
        let mut golden = golden.unwrap();
        golden.entries.truncate(1);
        golden.entries[0].cases.truncate(2);
        let text = stored::print(&golden);
        let values: Vec<usize> = text.match_indices([':', '[']).map(|(at, _)| at + 1).collect();
        let mut accepted = 0;
        for _ in 0..400 {
            let start = random.pick(&values);
            let end = start + text[start..].find([',', '}', ']']).unwrap();
            let damaged = format!("{}{}{}", &text[..start], random.pick(&PIECES), &text[end..]);
            let Ok(golden) = stored::parse::<Golden>(damaged.as_bytes()) else { continue };
            let comparison = Comparison { engines: &[], ..Comparison::new(&program, 0) };
            for record in golden.entries.iter().flat_map(|entry| &entry.cases) {
                accepted += usize::from(comparison.case(&record.case).findings.is_empty());
            }
        }
        assert!(accepted > 20, "{name}: only {accepted} damaged cases ran");
    }
}

#[test]
fn literals_are_read_strictly() {
    let program = program("vertex V(x: in [f16]);");
    let halves = |text| {
        Literal::parse(text).and_then(|literal| fields::from_literal(&program.kernel(0).signature.fields[0], &literal))
    };
    // The second lies just above a tie, by less than an `f32` can tell.
    let bits = [0x3800u16, 0x3C01, 0xFC00, 0x0001, 0x3C00].map(u16::to_le_bytes).concat();
    assert_eq!(halves(" [.5, 1.00048828126, -inf, 0x1, true, ] "), Ok(Data::Vector(bits)));
    for text in ["", "[1", "1]", "[1 2]", "[1,,2]", "[[1][2]]", "[1]2", "1,2", "[,]", "[1;2]", &"[".repeat(100_000)] {
        assert!(Literal::parse(text).is_err(), "{text:.20}");
    }
}

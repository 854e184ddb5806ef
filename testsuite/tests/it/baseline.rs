//! Checks the simulator against an independent one, whose measurements of the originals are in `baseline.json`,
//! and checks that the golden records hold those same cases and figures.

use codelet_testsuite::case::Case;
use codelet_testsuite::compare::{Comparison, Original};
use codelet_testsuite::golden::{Entry, Golden, Record};
use codelet_testsuite::stored;
use serde_json::{Value, json};

use crate::support::{assemble_original, assert_snapshot, originals, path, program};
use crate::worklists::Sort;

struct Family {
    key: &'static str,
    record: &'static str,
    /// The fields alone, so that this test does not rest on our kernels.
    declaration: &'static str,
    fields: fn(&Value) -> Value,
}

const FAMILIES: [Family; 5] = [
    Family {
        key: "truncated_normal",
        record: "truncated_normal",
        declaration: r#"
            multi vertex V<T>(out: out [T] align 8, mean: f32, std_dev: f32, alpha: f32, iterations: u32);
            export V<f32> as "poprand::TruncatedNormal<float>";
            export V<f16> as "poprand::TruncatedNormal<half>";"#,
        fields: |p| {
            let (mean, std_dev, alpha, iterations) = (&p["mean"], &p["std_dev"], &p["alpha"], &p["iterations"]);
            json!({ "out": { "len": p["size"] }, "mean": mean, "std_dev": std_dev, "alpha": alpha, "iterations": iterations })
        },
    },
    Family {
        key: "compare_swap",
        record: "compare_and_swap",
        declaration: r#"
            multi vertex V(keys: inout [f32; _], values: inout [u32; _], worklists: in [[u16; _]], change_order: u32);
            export V as "popops::CompareAndSwapAtDistanceKeyVal<float,float,false,false>";"#,
        fields: |p| serde_json::from_value::<Sort>(p.clone()).unwrap().fields(),
    },
    Family {
        key: "slice_copy",
        record: "slice_copy",
        declaration: r#"
            fn copy<T>(src: in [T; n] @m8, dst: out [T; n] @m9, n: u32 @m10) link m7 preserves m0..=m7 scratch 3..=6 {
                for i in 0..n { dst[i] = src[i]; }
            }
            export copy<u8> as "Slice_copy_function_8bit";
            export copy<u16> as "Slice_copy_function_half";
            export copy<u32> as "Slice_copy_function_float_int";"#,
        fields: |p| {
            let offsets =
                |side: usize| if p["offsets"] == "all" { json!("all") } else { json!([p["offsets"][0][side]]) };
            json!({
                "src": { "fill": "bytes", "offsets": offsets(0) },
                "dst": { "fill": { "complement": "src" }, "offsets": offsets(1) },
                "n": p["size"],
            })
        },
    },
    Family {
        key: "gfloat_params",
        record: "packed_gfloat_params",
        declaration: r#"
            vertex V(result: out u32, man_bits: u32, exp_bits: u32, exp_bias: i32, en_denorm: u32, en_inf: u32);
            export V as "popfloat::experimental::PackedGfloatParams";"#,
        fields: Value::clone,
    },
    Family {
        key: "scaled_add",
        record: "scaled_add_2d",
        declaration: r#"
            vertex V<S>(a: inout [[f16] align 8 short], b: in [[f32] align 8] like a, scale: in S);
            export V<f16> as "popops::ScaledAdd2D<half,float,half,false>";
            export V<f32> as "popops::ScaledAdd2D<half,float,float,false>";"#,
        fields: |p| {
            json!({
                "a": { "rows": p["lengths"], "repeat": p["repeat"], "fill": { "grid": { "bits": 11, "step": 1.0 / 64.0 } } },
                "b": { "fill": { "grid": { "bits": 13, "step": 1.0 / 256.0, "exponent_bits": 3 } } },
                "scale": p["scale"],
            })
        },
    },
];

/// The family's figures as a golden record, as measured with one of the two sets of includes.
fn convert(family: &Family, baseline: &Value, includes: &str) -> Golden {
    let record = |case: &Value| {
        let p = &case["parameters"];
        let built = json!({
            "name": case["name"],
            "seed": p.get("seed").unwrap_or(&json!(0)),
            "launches": p["launches"],
            "placement": p.get("placement").unwrap_or(&json!("near")),
            "fields": (family.fields)(p),
        });
        Record {
            case: serde_json::from_value::<Case>(built).unwrap(),
            slots: case["slots"][includes].as_u64(),
            crc32: case["crc32"].as_str().map(String::from),
            ..Record::default()
        }
    };
    let entry = |(name, symbol): (&String, &Value)| Entry {
        symbol: symbol.as_str().unwrap().into(),
        bytes: baseline["code_bytes"][includes][name].as_u64().unwrap() as u32,
        cases: baseline["cases"]
            .as_array()
            .unwrap()
            .iter()
            .filter(|case| case["entry"] == **name)
            .map(record)
            .collect(),
    };
    Golden {
        version: 1,
        about: format!(
            "PopLibs' {} with its own includes, on an independent simulator.",
            baseline["file"].as_str().unwrap()
        ),
        target: "ipu2".into(),
        tolerance: None,
        entries: baseline["symbols"].as_object().unwrap().iter().map(entry).collect(),
    }
}

#[test]
#[ignore = "needs the originals"]
fn with_originals_the_simulator_reproduces_every_checksum_and_slot_count() {
    let folder = originals();
    let baseline: Value = serde_json::from_slice(&std::fs::read(folder.join("baseline.json")).unwrap()).unwrap();
    for family in &FAMILIES {
        let baseline = &baseline["families"][family.key];
        let record = stored::print(&convert(family, baseline, "poplibs_includes"));
        assert_snapshot(&path(&format!("golden/{}.json", family.record)), &record);

        let (program, code) =
            (program(family.declaration), assemble_original(&folder, baseline["file"].as_str().unwrap()));
        let mut count = 0;
        for entry in convert(family, baseline, "stand_in_includes").entries {
            let kernel = program.find(&entry.symbol).unwrap();
            let comparison =
                Comparison { original: Original::Assembly(&code), engines: &[], ..Comparison::new(&program, kernel) };
            assert_eq!(code.bytes(&program.kernel(kernel).signature), Some(entry.bytes), "{}", entry.symbol);
            for expected in &entry.cases {
                let report = comparison.case(&expected.case);
                let place = format!("{} {}", entry.symbol, expected.case.name);
                assert_eq!((&report.findings[..], &report.notes[..]), (&[][..], &[][..]), "{place}");
                let actual = report.original.unwrap();
                assert_eq!(actual.slots, expected.slots, "{place}");
                assert!(expected.crc32.is_none() || expected.crc32 == actual.crc32, "{place}: {:?}", actual.crc32);
                count += 1;
            }
        }
        assert_eq!(count, baseline["cases"].as_array().unwrap().len());
    }
}

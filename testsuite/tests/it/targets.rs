//! What differs between the generations of tile: the count of an `rpt`, the memory map and the scaled pointers.

use codelet_backend_ipu::assembler::{self, Source};
use codelet_compiler::tile::Options;
use codelet_ir::layout::StateLayout;
use codelet_ir::target::Target;
use codelet_runtime::placement::Placement;
use codelet_runtime::program::Program;
use codelet_runtime::tile::Code;
use codelet_testsuite::case::Case;
use codelet_testsuite::compare::{Comparison, Original};
use serde_json::json;

use crate::support::{agreed, case, for_each, program_for, run};

fn compile(source: &str, target: Target) -> Program {
    program_for(source, Options { target, optimise_for_size: false, traps: false })
}

fn refusal(source: &str, target: Target) -> String {
    let refused =
        Program::from_source("test.vtx", source, Options { target, optimise_for_size: false, traps: false }).err();
    refused.unwrap_or_else(|| panic!("{target} accepts {source}")).to_text(false)
}

fn assemble(text: String, target: Target) -> Result<Code, assembler::Error> {
    let options = assembler::Options { target, ..Default::default() };
    assembler::assemble(&[Source::new("test.S", text)], &options).map(Code::new)
}

fn ramp(len: u32) -> serde_json::Value {
    json!({ "len": len, "fill": { "ramp": { "start": 0, "step": 1 } } })
}

const DOUBLE: &str = "vertex V(x: inout [f32] align 8) { for i in 0..x.len { x[i] += x[i]; } }";

#[test]
fn loops_longer_than_one_rpt_are_whole() {
    // Each with the elements of one trip of its machine loop, and what it leaves in the last element.
    type Last = fn(f64) -> f64;
    let kernels: [(&str, u32, Last); 4] = [
        (DOUBLE, 2, |n| 2.0 * (n - 1.0)),
        ("vertex V(x: inout [u32]) { for i in 1..x.len { x[i] += x[i - 1]; } }", 1, |n| n * (n - 1.0) / 2.0),
        ("vertex V(x: inout [u32]) { x[x.len - 1] = sum(x); }", 2, |n| n * (n - 1.0) / 2.0),
        ("vertex V(x: inout [u32]) { parallel for i in 0..x.len { x[i] += 3; } }", 6, |n| n + 2.0),
    ];
    for_each(&kernels, |&(source, lanes, last)| {
        for optimise_for_size in [false, true] {
            let program = program_for(source, Options { target: Target::Ipu1, optimise_for_size, traps: false });
            let limit = Target::Ipu1.max_repeat_count() * lanes;
            for len in (limit - 2..limit + 6 * lanes).step_by(lanes as usize / 2 + 1).chain([2 * limit + 7]) {
                let x = &run(&program, json!({ "x": ramp(len) }))["x"];
                assert_eq!(x.last(), Some(&last(len.into())), "{len} elements");
            }
        }
    });
    let scan = "vertex V(x: inout [u8]) { for i in 1..x.len { x[i] = x[i - 1] + 1; } }";
    let add = "vertex V(x: inout [u32]) { for i in 0..x.len { x[i] += 1; } }";
    for target in [Target::Ipu2, Target::Ipu21] {
        let (len, zeros) = (target.max_repeat_count() + 9, json!({ "choose": [0] }));
        let fields = json!({ "x": { "len": len, "fill": zeros } });
        assert_eq!(run(&compile(scan, target), fields.clone())["x"].last(), Some(&f64::from((len - 1) % 256)));
        assert!(run(&compile(add, target), fields)["x"].iter().all(|&x| x == 1.0));
    }
}

#[test]
fn the_simulator_holds_a_loop_to_the_first_generations_count() {
    let source = "vertex V(x: inout [f32] align 8 short, n: u16) { for _i in 0..u32(n) { x[0] = tanh(x[0]); } }";
    let later = compile(source, Target::Ipu2).assembly().unwrap().replace("#error", "//");
    let (code, program) = (assemble(later, Target::Ipu1).unwrap(), compile(source, Target::Ipu1));
    let comparison = Comparison { original: Original::Assembly(&code), ..Comparison::new(&program, 0) };
    let findings = |n: u32| comparison.case(&case(json!({ "x": [1], "n": n }))).findings;
    assert_eq!(findings(1000), []);
    let findings = findings(60_000);
    assert!(findings.len() == 1 && findings[0].detail.contains("rpt"), "{findings:?}");
}

#[test]
fn each_layout_is_read_as_its_generation_packs_it() {
    // The bytes of the descriptor on ipu1, ipu2 and ipu21, where they have the layout.
    let layouts = [
        ("scaled32", [Some(2), None, None]),
        ("scaled64", [Some(2), None, None]),
        ("scaled128", [Some(2), Some(2), Some(2)]),
        ("compact", [Some(2), Some(4), Some(4)]),
        ("align 8 compact", [Some(2), Some(4), Some(4)]),
        ("align 16 compact", [Some(2), Some(2), Some(2)]),
    ];
    for_each(&layouts, |(layout, sizes)| {
        let source = format!(
            "vertex V(x: in [f32; u32(n)] {layout}, n: u16, rows: inout [[f32; u32(n)] {layout}; 2] {layout}) {{
                 for r in 0..2 {{ for i in 0..x.len {{ rows[r][i] -= x[i]; }} }}
             }}"
        );
        for (target, size) in Target::ALL.into_iter().zip(sizes) {
            let Some(size) = size else {
                assert!(refusal(&source, target).contains(target.name()));
                continue;
            };
            let program = compile(&source, target);
            let signature = &program.kernel(0).signature;
            assert_eq!(StateLayout::of(signature).offset(signature.field_ids().nth(1).unwrap()), *size, "{target}");
            for placement in Placement::ALL {
                let case =
                    Case { placement, ..case(json!({ "x": [1, 2, 3], "n": 3, "rows": [[5, 5, 5], [0, 2, 9]] })) };
                assert_eq!(agreed(Comparison::new(&program, 0), &case)["rows"], [4.0, 3.0, 2.0, -1.0, 0.0, 6.0]);
            }
        }
    });
    assert!(refusal("vertex V(x: inout [[f16]] delta) {}", Target::Ipu1).contains("ipu1"));
}

#[test]
fn tests_for_separate_banks_follow_the_memory_map() {
    let source = "vertex V(x: in [f32] align 8, y: out [f32; x.len] align 8) { for i in 0..x.len { y[i] = x[i]; } }";
    for_each(&Target::ALL, |&target| {
        let program = compile(source, target);
        // The gap moves `y` from the element of `x` to the next, in plain and in interleaved memory.
        let edges = [Target::BANK_BYTES, 2 * Target::BANK_BYTES];
        let gaps = edges.into_iter().flat_map(|edge| (edge - 1100..edge - 300).step_by(24)).chain([0, 8]);
        for (gap, placement) in gaps.flat_map(|gap| Placement::ALL.map(|placement| (gap, placement))) {
            let case = Case { placement, ..case(json!({ "x": ramp(100), "y": { "gap": gap } })) };
            assert_eq!(agreed(Comparison::new(&program, 0), &case)["y"][99], 99.0);
        }
    });
}

#[test]
fn fields_fill_the_tile_and_no_more() {
    for (target, kibibytes) in [(Target::Ipu1, 256), (Target::Ipu2, 624), (Target::Ipu21, 624)] {
        let (program, len) = (compile(DOUBLE, target), (kibibytes - 64) * 256);
        assert_eq!(run(&program, json!({ "x": ramp(len) }))["x"].last(), Some(&f64::from(2 * (len - 1))));
        let findings = Comparison::new(&program, 0).case(&case(json!({ "x": ramp(kibibytes * 256) }))).findings;
        assert!(findings[0].detail.contains(&format!("an {target} tile")), "{findings:?}");
    }
}

#[test]
fn assembly_is_refused_by_a_generation_that_cannot_run_it() {
    let accepted = Target::ALL.map(|made_for| {
        let text = compile(DOUBLE, made_for).assembly().unwrap();
        Target::ALL.map(|target| assemble(text.clone(), target).is_ok())
    });
    assert_eq!(accepted, [[true, false, false], [false, true, true], [false, false, true]]);
}

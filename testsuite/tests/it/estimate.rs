//! The C++ of compiled kernels: each class lays out the vertex state, and each cycle estimate is the simulator's count.

use std::collections::BTreeSet;
use std::fmt::Write;

use codelet_compiler::tile::Options;
use codelet_ir::arguments::Data;
use codelet_ir::layout::StateLayout;
use codelet_ir::signature::{Field, Layout, Shape, Signature};
use codelet_ir::target::Target;
use codelet_runtime::engine::{Engine, Launch, Settings};
use codelet_runtime::placement::Spacing;
use codelet_runtime::program::Program;
use codelet_testsuite::case::generate;

use crate::cxx::run_cpp;
use crate::support::{files, for_each, program_for};

const KERNELS: &str = "
    vertex Axpy(a: f32, y: inout [f32] align 8, x: in [f32; y.len] align 8) {
        parallel for i in 0..y.len { y[i] = a * x[i] + y[i]; }
    }
    vertex Copy(x: in [f16] align 8, y: out [f16; x.len] scaled128) {
        for i in 0..x.len { y[i] = x[i]; }
    }
    vertex Rows(a: inout [[f16] align 8 short], b: in [[f32] align 8] like a, scale: in f32) {
        for r in 0..a.len { for i in 0..a[r].len { a[r][i] = f16(f32(a[r][i]) + scale * b[r][i]); } }
    }
    vertex Sums(rows: u16, bias: f16, cols: u32, x: in [f32; u32(rows) * cols], y: out [f32; u32(rows)]) {
        parallel for r in 0..u32(rows) { y[r] = f32(bias) + sum(x[r * cols..r * cols + cols]); }
    }
    vertex Search(x: in [u32], found: out u32) {
        let mut i = 0;
        while i < x.len && x[i] % 64 != 0 { i += 1; }
        found = i;
    }";

/// For the generations that have the layout.
const LIST: &str = "
    vertex List(a: inout [[f32] align 8] delta) {
        for r in 0..a.len { for i in 0..a[r].len { a[r][i] = tanh(a[r][i]); } }
    }";

/// The kernels of `kernels/` that branch on their data, or take a count from it.
const DATA_DEPENDENT: &str = "Argmax CompareAndSwap DotProducts MaxPool ScatterAdd TruncatedNormal \
                              Householder JacobiRotation LatticeBoltzmann SmithWaterman SparseProduct";

fn vertices(program: &Program) -> impl Iterator<Item = (usize, &Signature)> {
    let signatures = program.module.kernels.iter().map(|kernel| &kernel.signature).enumerate();
    signatures.filter(|(_, signature)| signature.kind.convention().is_none())
}

/// What the estimate takes for a field, with a comma after it.
fn argument(field: &Field, data: &Data) -> String {
    let stores = |layout: Layout| layout.max_count().is_some();
    let lengths: Vec<String> =
        data.rows().iter().map(|row| (row.len() as u32 / field.element_size()).to_string()).collect();
    match (&field.shape, data) {
        (_, Data::Member(bits)) if !field.ty.is_float() && field.record.is_none() => {
            format!("{}, ", field.ty.integer(*bits))
        }
        (Shape::Vector(only), _) if stores(only.layout) => format!("{}, ", lengths[0]),
        (Shape::Rows { inner, .. }, _) if stores(inner.layout) => format!("{{{}}}, ", lengths.join(", ")),
        (Shape::Rows { outer, .. }, _) if stores(outer.layout) => format!("{}, ", lengths.len()),
        _ => String::new(),
    }
}

fn check_offsets(program: &Program) {
    let mut text = program.cpp().unwrap() + "#include <cstddef>\nint main() {}\n";
    for (index, vertex) in vertices(program) {
        writeln!(text, "using V{index} = {};", vertex.export).unwrap();
        for id in vertex.field_ids() {
            let (name, offset) = (&vertex.field(id).name, StateLayout::of(vertex).offset(id));
            writeln!(text, "static_assert(offsetof(V{index}, {name}) == {offset}, \"\");").unwrap();
        }
    }
    run_cpp(&text, &["-D__POPC__", "-D__IPU__"]);
}

/// One call of an estimate, and the clocks that the simulator counts for it.
struct Sample {
    kernel: String,
    arguments: String,
    clocks: u64,
}

fn samples(program: &Program) -> Vec<Sample> {
    const CASES: [&str; 9] = ["n0", "n1", "n2", "n7", "n13", "n64", "n255", "n1000", "n24577"];
    let (settings, mut samples) = (Settings::default(), Vec::new());
    for (index, vertex) in vertices(program) {
        let shapes = vertex.fields.iter().map(|field| &field.shape);
        let buffers: Vec<&Shape> = shapes.filter(|shape| **shape != Shape::Member).collect();
        let wanted = |name: &str| CASES.contains(&name);
        for case in generate(program.kernel(index), program.options.target, 1, &settings, &wanted).cases {
            let (fields, _) = case.build(vertex).unwrap();
            let given: String = vertex.fields.iter().zip(&fields).map(|(field, data)| argument(field, data)).collect();
            // Any tile has room to put 64 KiB between two short vectors.
            let can_spread = case.name != "n24577" && matches!(buffers[..], [Shape::Vector(_), Shape::Vector(_)]);
            for apart in [false, true].into_iter().filter(|&apart| !apart || can_spread) {
                let mut launch = Launch::seeded(1);
                if apart {
                    launch.arrangement.spacings = vec![Spacing { gap: 0x1_0000, offset: 0 }; fields.len()];
                }
                let clocks = program.run(index, Engine::Sim, &fields, &launch, &settings).unwrap().clocks().unwrap();
                let arguments = format!("{given}{apart}");
                samples.push(Sample { kernel: vertex.name.clone(), arguments, clocks });
            }
        }
    }
    samples
}

/// Checks every sample that the data does not decide, in one host program that includes all the files.
/// Returns the kernels that have another kind.
fn check_estimates(programs: &[Program]) -> BTreeSet<String> {
    let samples: Vec<Sample> = programs.iter().flat_map(samples).collect();
    let mut text: String = programs.iter().map(|program| program.cpp().unwrap()).collect();
    text += "#include <cstdio>\nbool guessed;\n";
    text += "void show(unsigned long long clocks) { std::printf(\"%llu %d\\n\", clocks, guessed); }\nint main() {\n";
    for Sample { kernel, arguments, .. } in &samples {
        writeln!(text, "show(codelet::cycles::{kernel}({arguments}, &guessed));").unwrap();
    }
    let printed = run_cpp(&(text + "}\n"), &[]);
    assert_eq!(printed.lines().count(), samples.len());
    let is_absurd = |line: &&str| line.split(' ').next().unwrap().parse::<u64>().unwrap() > 1 << 26;
    assert_eq!(printed.lines().filter(|line| line.ends_with(" 1")).find(is_absurd), None);
    let (guessed, known): (Vec<_>, Vec<_>) = printed.lines().zip(samples).partition(|(line, _)| line.ends_with(" 1"));
    let wrong = known.iter().filter(|(line, sample)| *line != format!("{} 0", sample.clocks));
    let wrong: Vec<String> = wrong
        .map(|(line, Sample { kernel, arguments, clocks })| format!("{kernel}({arguments}): {line}, not {clocks}"))
        .collect();
    assert!(wrong.is_empty(), "{wrong:#?}");
    guessed.into_iter().map(|(_, sample)| sample.kernel).collect()
}

#[test]
#[ignore = "needs a C++ compiler"]
fn estimates_are_exact_unless_the_data_decides() {
    for_each(&[(Target::Ipu2, false), (Target::Ipu21, true), (Target::Ipu1, false)], |&(target, optimise_for_size)| {
        let source = format!("{KERNELS}{}", if target == Target::Ipu1 { "" } else { LIST });
        let program = program_for(&source, Options { target, optimise_for_size, traps: false });
        check_offsets(&program);
        assert_eq!(Vec::from_iter(check_estimates(&[program])), ["Search"]);
    });
}

#[test]
#[ignore = "needs a C++ compiler"]
fn every_kernel_file_gives_its_classes_and_estimates() {
    let sources = [files("kernels", "vtx"), files("kernels/examples", "vtx")].concat();
    let programs: Vec<Program> = sources.iter().map(|file| Program::read(file, Options::default()).unwrap()).collect();
    programs.iter().for_each(check_offsets);
    let mut guessed = check_estimates(&programs);
    guessed.retain(|kernel| !DATA_DEPENDENT.split(' ').any(|name| kernel.starts_with(name)));
    assert!(guessed.is_empty(), "these estimates guess: {guessed:?}");
}

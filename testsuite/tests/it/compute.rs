//! The fifth engine: the `compute` of the emitted C++, on the stand-in for Poplar, against the interpreter.

use std::fmt::Write;

use codelet_backend_ipu::print_cpp;
use codelet_compiler::tile::Options;
use codelet_ir::arguments::Data;
use codelet_ir::loops::Kernel;
use codelet_ir::target::Target;
use codelet_runtime::engine::{Launch, Output, Settings, interpret};
use codelet_runtime::program::Program;
use codelet_testsuite::case::{Case, CaseFile, generate};
use codelet_testsuite::{difference, fuzz};

use crate::cxx::run_with;
use crate::support::{case, files, for_each, program};

const CASES: [&str; 9] = ["n0", "n1", "n3", "n13", "n64", "n7-special", "n19-special", "n257-special", "n19-edges"];

/// Each is a compiler and its flags: one free to fuse and vectorise; one that stops at undefined behaviour, on a target
/// with one worker.
const BUILDS: [&[&str]; 2] = [
    &["g++", "-O2", "-march=native", "-ffp-contract=fast", "-fno-rtti"],
    &[
        "clang++",
        "-fsanitize=undefined",
        "-fsanitize-trap=undefined",
        "-fno-sanitize=vptr,float-divide-by-zero",
        "-DSTAND_IN_WORKERS=1",
    ],
];

struct Run {
    vertex: usize,
    fields: Vec<Data>,
    launch: Launch,
    expected: Output,
}

/// Vertices that go into one C++ program, and the inputs on which they have one meaning.
#[derive(Default)]
struct Batch {
    vertices: Vec<Kernel>,
    origins: Vec<String>,
    runs: Vec<Run>,
    nan_on_overflow: bool,
}

impl Batch {
    fn add(&mut self, origin: &str, program: &Program, written: &[Case]) {
        let settings =
            Settings { trip_limit: Some(200_000), nan_on_overflow: self.nan_on_overflow, ..Settings::default() };
        for kernel in &program.module.kernels {
            let mut vertex = kernel.clone();
            vertex.signature.export = format!("V{}", self.vertices.len());
            let is_vertex = kernel.signature.kind.convention().is_none() && kernel.body.is_some();
            if !is_vertex || print_cpp(std::slice::from_ref(&vertex), &Default::default()).is_err() {
                continue;
            }
            let generated = generate(kernel, Target::Ipu2, 0, &settings, &|name| CASES.contains(&name)).cases;
            for case in written.iter().filter(|case| case.is_for(&kernel.signature)).chain(&generated) {
                let (fields, mut launches) = case.build(&kernel.signature).unwrap();
                let launch = launches.swap_remove(0);
                let expected = interpret(kernel, fields.clone(), &launch, &settings);
                if let Some(expected) = expected.ok().filter(|output| output.unspecified.is_none()) {
                    self.runs.push(Run { vertex: self.vertices.len(), fields, launch, expected });
                }
            }
            self.origins.push(format!("{origin}, {}", kernel.signature.name));
            self.vertices.push(vertex);
        }
    }

    fn program(&self) -> String {
        let mut text = print_cpp(&self.vertices, &Default::default()).unwrap();
        text += "#include <stand_in/run_cases.hpp>\nint main() { return stand_in::run_cases({\n";
        for Kernel { signature, .. } in &self.vertices {
            let members: Vec<String> =
                signature.fields.iter().map(|field| format!("&{}::{}", signature.export, field.name)).collect();
            writeln!(text, "[] {{ stand_in::run_case<{}>({}); }},", signature.export, members.join(", ")).unwrap();
        }
        text + "}); }\n"
    }

    fn input(&self) -> Vec<u8> {
        let (mut bytes, count) = (Vec::new(), |count: usize| (count as u32).to_le_bytes());
        for run in &self.runs {
            bytes.extend(count(run.vertex));
            bytes.extend(run.launch.generators.iter().flat_map(|generator| generator.0).flat_map(u64::to_le_bytes));
            for data in &run.fields {
                let rows = if let Data::Member(bits) = data { &[bits.to_le_bytes().to_vec()] } else { data.rows() };
                bytes.extend(count(rows.len()));
                rows.iter().for_each(|row| bytes.extend(count(row.len()).iter().chain(row)));
            }
        }
        bytes
    }

    fn check(&self) {
        let mode = if self.nan_on_overflow { "-DCODELET_NAN_ON_OVERFLOW" } else { "-UCODELET_NAN_ON_OVERFLOW" };
        for_each(&BUILDS, |build| {
            let printed =
                run_with(build[0], &self.program(), &[&build[1..], &["-D__POPC__", mode]].concat(), &self.input());
            let mut rest = &printed[..];
            for run in &self.runs {
                let origin = &self.origins[run.vertex];
                let mut take =
                    |bytes: usize| rest.split_off(..bytes).unwrap_or_else(|| panic!("{origin} crashed")).to_vec();
                assert_eq!(take(1), [1], "{origin} returned false");
                let fields = run.fields.iter().map(|data| match data {
                    Data::Member(_) => Data::Member(u32::from_le_bytes(take(4).try_into().unwrap())),
                    Data::Vector(bytes) => Data::Vector(take(bytes.len())),
                    Data::Rows(rows) => Data::Rows(rows.iter().map(|row| take(row.len())).collect()),
                });
                let actual = Output { fields: fields.collect(), ..Output::default() };
                let difference = difference::first(&self.vertices[run.vertex].signature, &run.expected, &actual, None);
                assert_eq!(difference, None, "{origin}");
            }
        });
    }
}

#[test]
#[ignore = "needs g++ and clang++"]
fn compute_gives_the_bits_of_every_kernel() {
    let mut batch = Batch::default();
    let folders = ["kernels", "kernels/examples", "benchmarks/poplibs", "benchmarks/popc", "benchmarks/everyday"];
    for file in folders.into_iter().flat_map(|folder| files(folder, "vtx")) {
        let program = Program::read(&file, Options::default()).unwrap();
        let written = CaseFile::read(&CaseFile::beside(&file), &program).unwrap_or_default().cases;
        batch.add(&file.display().to_string(), &program, &written[..written.len().min(4)]);
    }
    let idle: Vec<&String> = (0..)
        .zip(&batch.origins)
        .filter(|(at, _)| batch.runs.iter().all(|run| run.vertex != *at))
        .map(|it| it.1)
        .collect();
    assert!(batch.vertices.len() > 60 && idle.is_empty(), "{} vertices; none ran of {idle:?}", batch.vertices.len());
    batch.check();
}

#[test]
#[ignore = "needs g++ and clang++"]
fn compute_gives_the_bits_of_random_programs() {
    let rounds = std::env::var("CODELET_FUZZ_ROUNDS").map_or(2, |rounds| rounds.parse().unwrap());
    for round in 0..rounds {
        let mut batch = Batch { nan_on_overflow: round % 2 == 1, ..Batch::default() };
        for seed in fuzz::seeds(round).take(120) {
            if let Ok(program) = Program::from_source("random.vtx", &fuzz::source(seed), Options::default()) {
                batch.add(&format!("seed {seed}"), &program, &[]);
            }
        }
        assert!(batch.vertices.len() > 60 && batch.runs.len() > 300, "{} runs", batch.runs.len());
        batch.check();
    }
}

#[test]
#[ignore = "needs g++ and clang++"]
fn compute_survives_awkward_names_and_the_edges_of_the_arithmetic() {
    let source = "
        vertex Names(cl: inout [u32], worker: u32, i_0: in u32, draw: out f32 align 8, numWorkers: u8, worker_id: u32) {
            parallel for i in 0..cl.len {
                let NAN = cl[i] >= 0;
                let int = if NAN { worker ^ 2 ^ 8 } else { 0 };
                cl[i] = int + i_0 + u32(numWorkers) + (worker_id << 33);
            }
        }
        vertex Edges(a: in [f32], b: in [f32; a.len], y: out [f32; 3 * a.len], h: out [f16; a.len], n: out [i32; a.len]) {
            for i in 0..a.len {
                y[3 * i] = a[i] * b[i];
                y[3 * i + 1] = a[i] / b[i];
                y[3 * i + 2] = min(a[i], b[i]);
                h[i] = f16(a[i]);
                n[i] = i32(a[i]) / -1;
            }
        }";
    let a = ["0x00ffffff", "0x00ffffff", "65520", "65519.9", "2.9802322e-8", "2.9802326e-8", "-0", "-3e9", "nan"];
    let b = ["0.5", "2", "0", "-0", "1e-38", "inf", "0", "1e30", "1"];
    let edges = Case { vertex: Some("Edges".into()), ..case(serde_json::json!({"a": a, "b": b})) };
    let mut batch = Batch::default();
    batch.add("edges", &program(source), &[edges]);
    assert_eq!(batch.vertices.len(), 2);
    batch.check();
}

//! What the tests share: folders, runs in every engine, snapshots and the originals.

use std::collections::BTreeMap;
use std::fmt::Debug;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};

use codelet_backend_ipu::assembler;
use codelet_compiler::tile;
use codelet_ir::signature::Signature;
use codelet_runtime::engine::{Engine, Output};
use codelet_runtime::number;
use codelet_runtime::program::Program;
use codelet_runtime::tile::Code;
use codelet_testsuite::case::Case;
use codelet_testsuite::compare::Comparison;
use codelet_testsuite::difference;
use serde_json::Value;

/// A path in the `testsuite` folder.
pub fn path(relative: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(relative)
}

/// The files of a folder that have this extension, in order.
pub fn files(folder: &str, extension: &str) -> Vec<PathBuf> {
    let all = std::fs::read_dir(path(folder)).unwrap().map(|entry| entry.unwrap().path());
    let mut files: Vec<PathBuf> = all.filter(|file| file.extension().is_some_and(|found| found == extension)).collect();
    files.sort();
    assert!(!files.is_empty(), "{folder} has no .{extension} file");
    files
}

pub fn program(source: &str) -> Program {
    program_for(source, tile::Options::default())
}

pub fn program_for(source: &str, options: tile::Options) -> Program {
    Program::from_source("test.vtx", source, options).unwrap_or_else(|report| panic!("{}", report.to_text(false)))
}

/// Compiled for speed, and for size.
pub fn both_ways(source: &str) -> [Program; 2] {
    [false, true]
        .map(|optimise_for_size| program_for(source, tile::Options { optimise_for_size, ..Default::default() }))
}

pub fn kernel_file(name: &str, options: tile::Options) -> Program {
    Program::read(&path(&format!("kernels/{name}.vtx")), options).unwrap_or_else(|error| panic!("{error}"))
}

/// A case with these fields.
pub fn case(fields: Value) -> Case {
    Case { name: "test".into(), fields: serde_json::from_value(fields).unwrap(), ..Case::default() }
}

/// The numbers of each written field by name, and a function's result as `return`.
pub type Values = BTreeMap<String, Vec<f64>>;

pub fn values(signature: &Signature, output: &Output) -> Values {
    let numbers = |scalars: Vec<_>| scalars.into_iter().map(|(ty, bits)| number::value(ty, bits)).collect();
    difference::values(signature, output).into_iter().map(|(name, scalars)| (name, numbers(scalars))).collect()
}

/// Runs a case in every engine, which must agree, and returns what they gave in its first launch.
#[track_caller]
pub fn agreed(comparison: Comparison, case: &Case) -> Values {
    let (program, report) = (comparison.program, comparison.case(case));
    let signature = &program.kernel(comparison.kernel).signature;
    let place = || format!("{}, {:?}, {}", signature.name, program.options, serde_json::to_string(case).unwrap());
    assert!(
        report.findings.is_empty() && report.slots.is_some(),
        "{:?} {:?} in {:.600}",
        report.findings,
        report.notes,
        place()
    );
    let (fields, launches) = case.build(signature).unwrap();
    values(
        signature,
        &program.run(comparison.kernel, Engine::Host, &fields, &launches[0], &comparison.settings).unwrap(),
    )
}

/// As `agreed`, for a program's first kernel.
#[track_caller]
pub fn run(program: &Program, fields: Value) -> Values {
    agreed(Comparison::new(program, 0), &case(fields))
}

/// What the simulator counts for a program's first kernel.
pub fn clocks(program: &Program, fields: Value) -> u64 {
    let (fields, launches) = case(fields).build(&program.kernel(0).signature).unwrap();
    program.run(0, Engine::Sim, &fields, &launches[0], &program.settings()).unwrap().clocks().unwrap()
}

/// How many random inputs a test takes.
pub fn rounds(usual: u64) -> u64 {
    std::env::var("CODELET_FUZZ_ROUNDS").map_or(usual, |rounds| rounds.parse().unwrap())
}

/// Runs `test` on every item, on all cores. A failure does not keep the other items from showing theirs.
pub fn for_each<T: Sync + Debug>(items: &[T], test: impl Fn(&T) + Sync) {
    let (next, failed) = (AtomicUsize::new(0), Mutex::new(Vec::new()));
    let work = || {
        while let Some(item) = items.get(next.fetch_add(1, Ordering::Relaxed)) {
            if catch_unwind(AssertUnwindSafe(|| test(item))).is_err() {
                failed.lock().unwrap().push(item);
            }
        }
    };
    std::thread::scope(|scope| {
        (0..std::thread::available_parallelism().map_or(1, usize::from)).for_each(|_| drop(scope.spawn(work)))
    });
    let failed = failed.into_inner().unwrap();
    assert!(failed.is_empty(), "failed: {failed:#?}");
}

/// Compares with a stored file, or with `CODELET_BLESS` set, rewrites it.
#[track_caller]
pub fn assert_snapshot(path: &Path, actual: &str) {
    if std::env::var_os("CODELET_BLESS").is_some() {
        return std::fs::write(path, actual).unwrap();
    }
    let stored = std::fs::read_to_string(path).unwrap_or_default().replace("\r\n", "\n");
    pretty_assertions::assert_str_eq!(stored, actual, "to refresh {}: CODELET_BLESS=1 cargo test", path.display());
}

/// The folder of hand-written originals, which are not ours and so lie outside the repository.
pub fn originals() -> PathBuf {
    let folder = std::env::var_os("CODELET_ORIGINALS").map_or_else(|| path("../../shared/originals"), PathBuf::from);
    assert!(folder.is_dir(), "there are no originals in {}; CODELET_ORIGINALS names their folder", folder.display());
    folder
}

pub fn assemble_original(folder: &Path, file: &str) -> Code {
    let options = assembler::Options { include_dirs: vec![folder.join("include")], ..Default::default() };
    Code::assemble(&[folder.join(file)], &options).unwrap_or_else(|error| panic!("{error}")).unwrap()
}

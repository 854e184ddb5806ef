//! Every file in `kernels/`: its assembly against a snapshot, and its results in every engine and on every target.

use std::path::Path;

use codelet_compiler::tile::Options;
use codelet_ir::target::Target;
use codelet_runtime::engine::Engine;
use codelet_runtime::program::Program;
use codelet_testsuite::case::CaseFile;
use codelet_testsuite::compare::Comparison;

use crate::support::{assert_snapshot, files, for_each, path};

/// Runs the cases beside the file, or else those made from its declaration.
fn compare(file: &Path, program: &Program, engines: &[Engine], wanted: &dyn Fn(&str) -> bool) {
    let beside = CaseFile::beside(file);
    let cases = if beside.exists() { CaseFile::read(&beside, program).unwrap() } else { CaseFile::default() };
    let is_written = |name: &str| cases.cases.iter().any(|case| case.name == name);
    let fits_the_tile = |problem: &String| program.options.target != Target::Ipu1 || !problem.contains("do not fit");
    for kernel in 0..program.module.kernels.len() {
        let report = Comparison { engines, ..Comparison::new(program, kernel) }
            .run(&cases, &|name| is_written(name) || wanted(name));
        let problems: Vec<String> = report.problems().into_iter().filter(fits_the_tile).take(3).collect();
        assert!(problems.is_empty(), "{}, {:?}:\n{}", file.display(), program.options, problems.join("\n"));
    }
}

#[test]
fn the_engines_agree_and_the_assembly_is_as_reviewed() {
    for_each(&files("kernels", "vtx"), |file| {
        let mut program = Program::read(file, Options::default()).unwrap_or_else(|error| panic!("{error}"));
        assert!(program.report.diagnostics.is_empty(), "{}", program.report.to_text(false));
        // The assembly names its source, which must not depend on where the repository lies.
        program
            .module
            .files
            .iter_mut()
            .for_each(|name| *name = Path::new(name).file_name().unwrap().display().to_string());
        compare(file, &program, &Engine::ALL[1..], &|_| true);
        let snapshot = path("golden/asm").join(file.file_name().unwrap()).with_extension("S");
        assert_snapshot(&snapshot, &program.assembly().unwrap());
    });
}

#[test]
fn small_code_and_code_for_other_tiles_give_the_same_results() {
    // The long case passes the count of one `rpt` on ipu1.
    const CASES: [&str; 12] = [
        "n0",
        "n1",
        "n2",
        "n3",
        "n6",
        "n13",
        "n50",
        "n19-special",
        "n37-top",
        "n1001-far",
        "n1001-interleaved",
        "n24577",
    ];
    for_each(&files("kernels", "vtx"), |file| {
        for (target, optimise_for_size) in [(Target::Ipu2, true), (Target::Ipu1, false), (Target::Ipu21, false)] {
            match Program::read(file, Options { target, optimise_for_size, traps: false }) {
                Ok(program) => compare(file, &program, &[Engine::Sim], &|name| CASES.contains(&name)),
                // A layout that the first generation lacks.
                Err(error) => assert!(target == Target::Ipu1 && error.contains("E0400"), "{error}"),
            }
        }
    });
}

//! Runs `filetests/*.vtx`, whose comments say what must hold. `spec/testing.md` lists the directives.
//! With `FILETEST` set, only the files whose names hold it are run.

use std::path::Path;

use codelet_backend_native::Cpu;
use codelet_compiler::tile::{KernelReport, Options};
use codelet_ir::target::Target;
use codelet_runtime::engine::{Engine, Settings};
use codelet_runtime::number::{Literal, Number};
use codelet_runtime::program::Program;
use codelet_runtime::{fields, number};
use codelet_testsuite::case::{Case, CaseFile, of_length};
use codelet_testsuite::compare::Comparison;

use crate::support::{agreed, files, for_each};

#[test]
fn every_filetest_holds() {
    let filter = std::env::var("FILETEST").unwrap_or_default();
    let mut files = files("filetests", "vtx");
    files.retain(|file| file.file_name().unwrap().to_string_lossy().contains(&filter));
    for_each(&files, |file| check(file, &std::fs::read_to_string(file).unwrap()));
}

#[test]
fn a_false_claim_fails() {
    let source = "vertex V(y: inout [u32]) { for i in 0..y.len { y[i] += 1; } }";
    let holds =
        |claim: &str| std::panic::catch_unwind(|| check(Path::new("v.vtx"), &format!("// {claim}\n{source}"))).is_ok();
    assert!(holds("run: y=[1] -> y=[2]") && holds("expect: loop.slots >= loop.bound"));
    for claim in [
        "run: y=[1] -> y=[1]",
        "expect: loop.slots < 1/2",
        "expect: asm contains f16v4mix",
        "expect: speed > 0",
        "no claim",
    ] {
        assert!(!holds(claim), "{claim}");
    }
}

fn check(path: &Path, source: &str) {
    let directives = |key: &'static str| {
        source
            .lines()
            .filter_map(move |line| Some(line.strip_prefix("// ")?.strip_prefix(key)?.strip_prefix(':')?.trim()))
    };
    let list = |key| directives(key).flat_map(|text| text.split(',')).map(str::trim);
    let name = path.file_name().unwrap().display();
    assert!(
        ["test", "expect", "run", "case", "lengths"].into_iter().flat_map(directives).next().is_some(),
        "{name} claims nothing"
    );
    let (mut options, mut settings) = (Options::default(), Settings::default());
    for option in list("options") {
        match Target::from_name(option) {
            Some(target) => options.target = target,
            None if option == "-Os" => options.optimise_for_size = true,
            None if option == "traps" => (options.traps, settings.traps) = (true, codelet_ir::arith::flag::ALL),
            None if option == "nan-on-overflow" => settings.nan_on_overflow = true,
            None => panic!("{name}: unknown option `{option}`"),
        }
    }
    let program =
        Program::from_source(&path.display().to_string(), source, options).map_err(|report| report.to_text(false));
    let program = program.and_then(|program| match program.assembled() {
        Ok(_) => Ok(program),
        Err(failure) => Err(failure.located(&program.module.files)),
    });
    let errors: Vec<&str> = directives("expect").filter_map(|claim| claim.strip_prefix("error contains ")).collect();
    let program = match program {
        Ok(program) if errors.is_empty() => program,
        Ok(_) => panic!("{name} compiles, but should not"),
        Err(text) => return assert!(!errors.is_empty() && errors.iter().all(|error| text.contains(error)), "{text}"),
    };
    directives("expect").for_each(|claim| expect(&program, claim));
    directives("run").for_each(|text| run(&program, text, settings));
    assert!(list("test").all(|test| test == "compile" || test == "differential"), "{name}: unknown test");
    let lengths: Vec<u32> = list("lengths").flat_map(range).collect();
    for kernel in 0..program.module.kernels.len() {
        let sized = |&len: &u32| {
            of_length(program.kernel(kernel), options.target, len)
                .unwrap_or_else(|| panic!("{name}: no case has length {len}"))
        };
        let written = directives("case").map(|text| serde_json::from_str::<Case>(text).unwrap());
        let generated = lengths.is_empty() && list("test").any(|test| test == "differential");
        let file =
            CaseFile { generated, cases: lengths.iter().map(sized).chain(written).collect(), ..CaseFile::default() };
        if generated || !file.cases.is_empty() {
            let mut problems =
                Comparison { settings, ..Comparison::new(&program, kernel) }.run(&file, &|_| true).problems();
            for &cpu in Cpu::available().iter().rev().skip(1) {
                let mut lesser = Program::new(program.module.clone(), program.report.clone(), options);
                lesser.set_cpu(Some(cpu));
                let comparison = Comparison { settings, engines: &[Engine::Host], ..Comparison::new(&lesser, kernel) };
                let cases = file.cases.iter().flat_map(|case| comparison.case(case).findings);
                problems.extend(cases.map(|finding| format!("for {cpu}: {}", finding.detail)));
            }
            assert!(problems.is_empty(), "{name}: {}", problems[..problems.len().min(3)].join("\n"));
        }
    }
}

/// `7` or `0..=17`.
fn range(text: &str) -> std::ops::RangeInclusive<u32> {
    let (first, last) = text.split_once("..=").unwrap_or((text, text));
    first.parse().unwrap()..=last.parse().unwrap()
}

/// `x=[1,2] y.len=2 -> y=[3,4]`, for every kernel in every engine.
fn run(program: &Program, text: &str, settings: Settings) {
    let assignments = |side: &str| -> Vec<(String, Literal)> {
        let assignment =
            |word: &str| word.split_once('=').map(|(name, text)| (name.into(), Literal::parse(text).unwrap()));
        side.split_whitespace().map(|word| assignment(word).unwrap()).collect()
    };
    let (inputs, outputs) = text.split_once("->").expect("a run has `->` before its outputs");
    let field = |(name, literal): (String, Literal)| match name.strip_suffix(".len") {
        Some(name) => (name.to_string(), serde_json::json!({ "len": literal })),
        None => (name, serde_json::json!(literal)),
    };
    let case = crate::support::case(assignments(inputs).into_iter().map(field).collect());
    for kernel in 0..program.module.kernels.len() {
        let (signature, actual) = (
            &program.kernel(kernel).signature,
            agreed(Comparison { settings, ..Comparison::new(program, kernel) }, &case),
        );
        for (name, literal) in assignments(outputs) {
            let field = signature.fields.iter().find(|field| field.name == name);
            let types: Vec<_> = match field {
                Some(field) => fields::parts(field).iter().map(|part| part.ty).collect(),
                None => signature.result_type().into_iter().collect(),
            };
            let rounded = |(value, &ty): (Number, _)| number::value(ty, value.bits(ty).unwrap());
            let expected: Vec<f64> = literal.numbers().into_iter().zip(types.iter().cycle()).map(rounded).collect();
            // As text, which tells the zeros apart and not the NaNs.
            assert_eq!(format!("{:?}", actual[&name]), format!("{expected:?}"), "{}: {text}", signature.name);
        }
    }
}

fn expect(program: &Program, claim: &str) {
    let (file, assembly) = (&program.module.files[0], program.assembly().unwrap());
    let has = |text: &str| assembly.lines().any(|line| line.split("//").next().unwrap().contains(text));
    match claim.splitn(3, ' ').collect::<Vec<_>>()[..] {
        ["asm", verb @ ("contains" | "lacks"), text] => {
            assert!(has(text) == (verb == "contains"), "{file}: {claim}\n{assembly}")
        }
        [left, relation, right] => {
            for report in &program.compiled().unwrap().reports {
                let (left, right) = (quantity(report, left), quantity(report, right));
                let holds = match relation {
                    "==" => left == right,
                    "<=" => left <= right,
                    ">=" => left >= right,
                    "<" => left < right,
                    ">" => left > right,
                    _ => panic!("{file}: unknown relation in `{claim}`"),
                };
                assert!(holds, "{file}: {}: `{claim}` fails, with {left} and {right}\n{assembly}", report.name);
            }
        }
        _ => panic!("{file}: cannot read `{claim}`"),
    }
}

/// `loop` is the first innermost loop, in its version for long, well-placed data.
fn quantity(report: &KernelReport, name: &str) -> f64 {
    let inner = || report.loops.iter().find(|each| each.is_innermost).expect("the kernel has no loop");
    match name {
        "bytes" => report.bytes.into(),
        "stack_bytes" => report.stack_bytes.into(),
        "spills" | "loop.spills" => report.spills.into(),
        "loop.bundles" => inner().kernel.len() as f64,
        "loop.bundles_per_element" => inner().kernel.len() as f64 / f64::from(inner().lanes),
        "loop.slots" => inner().slots.into(),
        "loop.slots_per_element" => f64::from(inner().slots) / f64::from(inner().lanes),
        "loop.bound" => inner().bound.into(),
        "loop.lanes" => inner().lanes.into(),
        "loop.stages" => inner().stages.into(),
        _ => {
            let (above, below) = name.split_once('/').unwrap_or((name, "1"));
            let parse = |text: &str| text.parse::<f64>().unwrap_or_else(|_| panic!("unknown quantity `{name}`"));
            parse(above) / parse(below)
        }
    }
}

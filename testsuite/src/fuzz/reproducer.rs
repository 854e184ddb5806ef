//! Random programs as files that can be read and run again.

use codelet_compiler::{front, tile};

use super::input::Input;
use super::respell::File;
use super::sample::Sample;
use super::trial::{self, Fault, MEASURED, Stage};
use crate::case::Case;

pub fn tidy(text: &str) -> String {
    let text = text.replace(", )", ")");
    front::format("sample.vtx", &text).unwrap_or(text)
}

/// The files of one spelling, with comments at the head of the main one.
fn headed(sample: &Sample, spelling: usize, stem: &str, header: &str) -> Vec<File> {
    let mut files = sample.files(spelling, stem);
    files.iter_mut().for_each(|file| file.text = tidy(&file.text));
    let comments: String = header.lines().map(|line| format!("// {line}").trim_end().to_owned() + "\n").collect();
    files[0].text.insert_str(0, &format!("{comments}\n"));
    files
}

/// `None` if the front end refuses the program, or panics.
fn cases(sample: &Sample, inputs: &[Input]) -> Option<Vec<Case>> {
    let options = tile::Options { target: sample.target, ..Default::default() };
    let program = std::panic::catch_unwind(|| trial::lower(&sample.files(0, "sample"), options)).ok()?.ok()?;
    Some(inputs.iter().map(|input| input.case(&sample.sizes, &program.kernel(0).signature)).collect())
}

/// The spelling that failed as a filetest, `{seed}.vtx`, and then the files that it imports.
pub fn filetest(seed: u64, sample: &Sample, Fault { at, detail }: &Fault) -> Vec<File> {
    let input = at.input.unwrap_or(sample.inputs[0]);
    let mut options = vec![sample.target.name()];
    options.extend(
        matches!(at.stage, Stage::Tile { is_small: true, .. } | Stage::Traps { is_small: true }).then_some("-Os"),
    );
    options.extend(matches!(at.stage, Stage::Traps { .. }).then_some("traps"));
    options.extend(input.nan_on_overflow.then_some("nan-on-overflow"));
    let case = cases(sample, &[input]).and_then(|cases| serde_json::to_string(&cases[0]).ok());
    let claim = case.map_or("test: compile".to_owned(), |case| format!("case: {case}"));
    let mut header = format!("From `codelet fuzz --seed {seed} --programs 1`, in {}:\n", at.stage);
    header.extend(detail.lines().take(6).map(|line| format!("{line}\n")));
    // The engines share the front end, so only the two texts show a fault in it.
    if at.spelling > 0 && at.stage == Stage::Front {
        header += &format!("\nThis is a spelling ({}) of:\n", sample.spellings[at.spelling]);
        header.extend(tidy(&sample.tree.to_string()).lines().map(|line| format!("    {line}\n")));
    }
    header += &format!("\noptions: {}\n{claim}", options.join(", "));
    headed(sample, at.spelling, &seed.to_string(), &header)
}

/// Each spelling as `{seed}-{number}.vtx`, with the measured inputs as its case file.
pub fn spellings(seed: u64, sample: &Sample) -> Vec<File> {
    let inputs: Vec<Input> = sample.inputs.iter().filter(|input| input.n >= MEASURED).copied().collect();
    let mut cases = cases(sample, &inputs).unwrap_or_default();
    cases.dedup_by(|a, b| a.name == b.name);
    let cases = format!("{:#}\n", serde_json::json!({ "version": 1, "cases": cases }));
    let mut files = Vec::new();
    for (number, spelling) in sample.spellings.iter().enumerate() {
        let (stem, target) = (format!("{seed}-{number}"), sample.target.name());
        files.extend(headed(sample, number, &stem, &format!("Seed {seed}, for --target {target}: {spelling}.")));
        files.push(File { path: format!("{stem}.cases.json"), text: cases.clone() });
    }
    files
}

#[cfg(test)]
mod tests {
    use codelet_runtime::program::Program;

    use super::*;
    use crate::fuzz::coverage::Coverage;
    use crate::fuzz::shrink::shrink;
    use crate::fuzz::trial::{Progress, Stages, Verdict, examine};

    #[test]
    fn a_fault_that_needs_imports_shrinks_to_files_that_compile_from_disk() {
        let has_fault = |sample: &Sample| {
            sample.spellings.get(1).is_some_and(|spelling| spelling.package.libraries == 2)
                && matches!(examine(sample, &Stages::default(), &mut Coverage::default()), Verdict::Agreed(_))
        };
        let sample = (0..).map(Sample::new).find(has_fault).unwrap();
        let before = sample.tree.to_string().len();
        let small = shrink(sample, &mut |candidate| has_fault(candidate).then_some(None));
        assert!(2 * small.tree.to_string().len() < before, "{}", small.tree);
        let at = Progress { spelling: 1, stage: Stage::Front, input: None };
        let (files, folder) =
            (filetest(7, &small, &Fault { at, detail: "made up".into() }), tempfile::tempdir().unwrap());
        assert_eq!(files.len(), 3);
        for File { path, text } in &files {
            let path = folder.path().join(path);
            std::fs::create_dir_all(path.parent().unwrap()).unwrap();
            std::fs::write(path, text).unwrap();
        }
        let program = Program::read(&folder.path().join("7.vtx"), Default::default()).unwrap();
        assert_eq!(program.assembled().map(|_| program.module.files.len()).unwrap(), 3);
    }
}

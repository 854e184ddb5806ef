//! Six ordinary ways to write each kernel give the same bits, in about the same slots.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Mutex;

use codelet_runtime::engine::Engine;
use codelet_runtime::program::Program;
use codelet_testsuite::case::CaseFile;
use codelet_testsuite::compare::Comparison;
use codelet_testsuite::statistics::geometric_mean;

use crate::support::{agreed, files, for_each, path};

/// The slots that the fastest spelling of each file took before there was a canonical form, by case.
type Best = BTreeMap<String, BTreeMap<String, u64>>;

#[test]
fn no_spelling_is_much_slower_than_the_best() {
    for folder in ["benchmarks/spellings", "benchmarks/more_spellings"] {
        let best: Best =
            serde_json::from_str(&std::fs::read_to_string(path(folder).join("best.json")).unwrap()).unwrap();
        let ratios = Mutex::new(Vec::new());
        for_each(&files(folder, "vtx"), |file| {
            let own = measure(file, &best[file.file_stem().unwrap().to_str().unwrap()]);
            ratios.lock().unwrap().extend(own);
        });
        let ratios = ratios.into_inner().unwrap();
        let slow: Vec<_> = ratios.iter().filter(|(_, ratio)| *ratio > 1.3).collect();
        let mean = geometric_mean(ratios.iter().map(|(_, ratio)| *ratio)).unwrap();
        assert!(slow.is_empty() && mean <= 1.05, "{folder}: the mean is {mean:.3}, and the slowest are {slow:?}");
    }
}

/// Each spelling's slots over the best, as the geometric mean of its cases.
fn measure(file: &Path, best: &BTreeMap<String, u64>) -> Vec<(String, f64)> {
    let program = Program::read(file, Default::default()).unwrap();
    let cases = CaseFile::read(&CaseFile::beside(file), &program).unwrap().cases;
    let kernels = 0..program.module.kernels.len();
    let mut ratios = vec![Vec::new(); kernels.len()];
    for case in &cases {
        let results: Vec<_> = kernels.clone().map(|kernel| agreed(Comparison::new(&program, kernel), case)).collect();
        assert!(results.iter().all(|result| *result == results[0]), "{}: the spellings differ", file.display());
        let slots =
            |kernel| Comparison { engines: &[Engine::Sim], ..Comparison::new(&program, kernel) }.case(case).slots;
        let slots: Vec<u64> = kernels.clone().map(|kernel| slots(kernel).unwrap()).collect();
        let least = slots.iter().fold(best[&case.name], |least, slots| least.min(*slots));
        ratios.iter_mut().zip(slots).for_each(|(own, slots)| own.push(slots as f64 / least as f64));
    }
    let name = |kernel| format!("{}: {}", file.display(), program.kernel(kernel).signature.name);
    kernels.map(name).zip(ratios.into_iter().map(|own| geometric_mean(own).unwrap())).collect()
}

//! What the five headline kernels promise beyond their golden records: the statistics of the truncated normal, sorts
//! of other shapes, and right results on the inputs in `cases/`, where the originals go wrong.

use codelet_runtime::engine::{Engine, Settings};
use codelet_runtime::program::Program;
use codelet_testsuite::case::{Case, CaseFile};
use codelet_testsuite::compare::{Comparison, Culprit, Method, Original};
use codelet_testsuite::random::Lcg;
use codelet_testsuite::statistics::{Sample, correlation};
use codelet_testsuite::stored;
use serde_json::json;

use crate::support::{
    agreed, assemble_original, assert_snapshot, case, for_each, kernel_file, originals, path, values,
};
use crate::worklists::Sort;

/// A kernel, its original, and what `compare` says of the original in each case of its file of defects.
type Defects = (&'static str, &'static str, &'static [(&'static str, &'static str)]);

const DEFECTS: [Defects; 3] = [
    (
        "truncated_normal",
        "TruncatedNormal.S",
        &[
            ("half-alpha-1", "another distribution"),
            ("half-alpha-1.5", "another distribution"),
            ("half-alpha-3", "another distribution"),
            ("float-last-of-odd-size", "another distribution"),
            // This one lies in PopLibs' own includes, which the stand-ins do not copy.
            ("size-98304", ""),
        ],
    ),
    (
        "slice_copy",
        "SliceCopyFunction.S",
        &[
            ("half-empty-misaligned", "outside the outputs"),
            ("float-empty-misaligned", "outside the outputs"),
            ("8bit-262144-bytes", "`rpt` count"),
            ("half-262144-bytes", "`rpt` count"),
        ],
    ),
    ("scaled_add_2d", "ScaledAdd2D_half_float.S", &[("no-rows", "ScaledAdd2D_half_float.S")]),
];

#[test]
fn our_kernels_share_no_defect_of_the_originals() {
    check_defects(None);
}

#[test]
#[ignore = "needs the originals"]
fn with_originals_their_defects_are_reported_as_theirs() {
    check_defects(Some(originals()));
}

fn check_defects(folder: Option<std::path::PathBuf>) {
    for_each(&DEFECTS, |(name, file, defects)| {
        let program = kernel_file(name, Default::default());
        let cases = CaseFile::read(&path(&format!("cases/{name}_defects.json")), &program).unwrap();
        let code = folder.as_ref().map(|folder| assemble_original(folder, file));
        let original = code.as_ref().map_or(Original::None, Original::Assembly);
        let reports = (0..program.module.kernels.len())
            .map(|kernel| Comparison { original, ..Comparison::new(&program, kernel) }.run(&cases, &|_| true));
        let reports: Vec<_> = reports.flat_map(|report| report.cases).collect();
        assert!(defects.iter().all(|(case, _)| reports.iter().any(|report| report.case.name == *case)));
        for report in reports {
            let (case, expected) = defects.iter().find(|(case, _)| report.case.name == *case).unwrap();
            match &report.findings[..] {
                [] => {
                    assert!(report.slots.is_some() && (code.is_none() || expected.is_empty()), "{case} shows nothing")
                }
                [found] if found.culprit == Culprit::Original => {
                    assert!(!expected.is_empty() && found.detail.contains(expected), "{case}: {found:?}")
                }
                findings => panic!("{case}: {findings:?}"),
            }
        }
    });
}

#[test]
#[ignore = "needs the originals"]
fn with_originals_the_results_agree_wherever_they_keep_their_contract() {
    let folder = originals();
    let files = [
        ("truncated_normal", "TruncatedNormal.S"),
        ("compare_and_swap", "CompareAndSwapAtDistanceKeyVal_float_unsigned.S"),
        ("slice_copy", "SliceCopyFunction.S"),
        ("packed_gfloat_params", "PackedGfloatParams.S"),
        ("scaled_add_2d", "ScaledAdd2D_half_float.S"),
    ];
    for_each(&files, |(name, file)| {
        let (program, code) = (kernel_file(name, Default::default()), assemble_original(&folder, file));
        let beside = CaseFile::beside(&path(&format!("kernels/{name}.vtx")));
        let cases = if beside.exists() { CaseFile::read(&beside, &program).unwrap() } else { CaseFile::default() };
        for kernel in 0..program.module.kernels.len() {
            let comparison =
                Comparison { original: Original::Assembly(&code), engines: &[], ..Comparison::new(&program, kernel) };
            // No rows, nothing to copy and too much to copy are among the defects.
            let report =
                comparison.run(&cases, &|case| *name == "truncated_normal" || !["n0", "n140001"].contains(&case));
            assert_eq!(report.problems(), [""; 0]);
            assert!(report.cases.iter().all(|case| matches!(case.method, Method::Exact | Method::Statistical)));
        }
    });
}

/// The launches of a case on the simulator.
fn sample(program: &Program, kernel: usize, case: &Case) -> Sample {
    let signature = &program.kernel(kernel).signature;
    let (fields, launches) = case.build(signature).unwrap();
    let run = |launch| program.run(kernel, Engine::Sim, &fields, launch, &Settings::default()).unwrap();
    launches.iter().map(|launch| values(signature, &run(launch)).remove("out").unwrap()).collect()
}

/// The chance of each multiple of 1/32 from -186/32 up: the tile's normal draw is a sum of twelve 5-bit numbers.
fn draw_chances() -> Vec<f64> {
    let add_field = |chances: Vec<f64>, _| {
        (0..chances.len() + 31)
            .map(|sum: usize| chances[sum.saturating_sub(31)..chances.len().min(sum + 1)].iter().sum::<f64>() / 32.0)
            .collect()
    };
    (0..12).fold(vec![1.0], add_field)
}

/// Checks the bounds, mean, variance and histogram of draws, and the share that gave up and equal the mean.
fn assert_truncated_normal(draws: &[f64], alpha: f64, iterations: i32, place: &str) {
    let mut chances: Vec<(f64, f64)> =
        (-186..).map(|step| f64::from(step) / 32.0).zip(draw_chances()).filter(|(z, _)| z.abs() <= alpha).collect();
    let accepted: f64 = chances.iter().map(|(_, chance)| chance).sum();
    chances.iter_mut().for_each(|(_, chance)| *chance /= accepted);
    assert!(draws.iter().all(|z| z.abs() <= alpha), "{place}: a draw is out of bounds, or was never written");

    let (at_mean, gave_up) = (chances[chances.len() / 2].1, (1.0 - accepted).powi(iterations + 1));
    let allowed = draws.len() as f64 * (gave_up + (1.0 - gave_up) * at_mean);
    let others: Vec<f64> = draws.iter().copied().filter(|&z| z != 0.0).collect();
    assert!(((draws.len() - others.len()) as f64) < allowed + 5.0 * allowed.sqrt(), "{place}: too many equal the mean");

    // However often a kernel tries, the other draws keep their proportions.
    let count = others.len() as f64;
    let expect = |of: &dyn Fn(f64) -> f64| {
        chances.iter().filter(|(z, _)| *z != 0.0).map(|&(z, chance)| of(z) * chance).sum::<f64>() / (1.0 - at_mean)
    };
    let assert_mean = |what: &str, of: &dyn Fn(f64) -> f64| {
        let (expected, actual) = (expect(of), others.iter().map(|&z| of(z)).sum::<f64>() / count);
        let deviation = ((expect(&|z| of(z) * of(z)) - expected * expected) / count).sqrt();
        assert!((actual - expected).abs() <= 5.0 * deviation + 1e-9, "{place}: {what} is {actual}, not {expected}");
    };
    assert_mean("the mean", &|z| z);
    assert_mean("the variance", &|z| z * z);
    (0..8).for_each(|bin| {
        assert_mean("a bin's share", &|z| f64::from(((z / alpha + 1.0) * 4.0).floor() == f64::from(bin)))
    });
}

#[test]
fn the_truncated_normal_has_the_statistics_of_its_contract() {
    let program = kernel_file("truncated_normal", Default::default());
    // Size, launches, alpha and iterations. The short sizes test the elements after the last whole 8 bytes.
    let settings = [
        (30_001, 1, 2.0, 3),
        (30_000, 1, 1.0, 9),
        (30_002, 1, 3.0, 2),
        (20_000, 1, 1.5, 0),
        (1, 3000, 2.0, 3),
        (7, 3000, 1.0, 2),
    ];
    for kernel in 0..program.module.kernels.len() {
        for (size, launches, alpha, iterations) in settings {
            let fields =
                json!({ "out": { "len": size }, "mean": 0.5, "std_dev": 2, "alpha": alpha, "iterations": iterations });
            let mut sample = sample(&program, kernel, &Case { launches: Some(launches), seed: size, ..case(fields) });
            sample.iter_mut().flatten().for_each(|x| *x = (*x - 0.5) / 2.0);
            let place = format!("{}, size {size}", program.kernel(kernel).signature.name);
            assert_truncated_normal(&sample.concat(), alpha, iterations, &place);
            for index in (0..size as usize).filter(|_| launches > 1) {
                let column: Vec<f64> = sample.iter().map(|launch| launch[index]).collect();
                assert_truncated_normal(&column, alpha, iterations, &format!("{place}, element {index}"));
            }
            // As far as one grain of each worker.
            for lag in [1, 2, 3, 4, 8, 12, 24] {
                let (correlation, pairs) = correlation(&sample, lag);
                assert!(
                    correlation.abs() * (pairs as f64).sqrt() < 5.0,
                    "{place}: lag {lag} correlates by {correlation}"
                );
            }
        }
    }
}

fn random_sort(random: &mut Lcg, comparisons: u32) -> Sort {
    let distance = random.pick(&[1, 1, 2, 2, 3, 4, 5, 8, 16, 100]);
    Sort {
        comparisons,
        distance,
        change_order: distance * random.pick(&[1, 2, 3, 8, 1 << 16]),
        first: random.below(2) * random.below(1000),
        ascending: random.below(2) == 1,
        keys: random.pick(&["random", "random", "ties", "sorted"]).into(),
        key_offset: 4 * random.below(2),
        value_offset: 4 * random.below(2),
    }
}

#[test]
fn the_sort_step_has_cases_of_many_shapes() {
    let mut random = Lcg(1);
    let make = |comparisons| {
        let sort = random_sort(&mut random, comparisons);
        Case { name: format!("n{comparisons}-d{}", sort.distance), seed: comparisons, ..case(sort.fields()) }
    };
    let cases = (1..=40).chain([48, 64, 96, 100, 192, 255, 384, 600, 1000, 2400, 5000]).map(make).collect();
    let about = "Worklists as PopLibs makes them, for steps of a bitonic sort.".into();
    let file = CaseFile { about, generated: false, cases, ..CaseFile::default() };
    assert_snapshot(&path("kernels/compare_and_swap.cases.json"), &stored::print(&file));
}

#[test]
fn the_sort_step_orders_each_pair_and_keeps_ties() {
    let program = kernel_file("compare_and_swap", Default::default());
    // Two runs at distance 2, the first ascending and the second descending.
    let fields = json!({
        "keys": [3, 0.0, 1, -0.0, "-inf", 7, 2, 7], "values": [0, 1, 2, 3, 4, 5, 6, 7],
        "worklists": [[0, 0, 1, 0, 2, 2, 4]], "change_order": 2,
    });
    let result = agreed(Comparison::new(&program, 0), &case(fields));
    assert_eq!(result["keys"], [1.0, 0.0, 3.0, 0.0, 2.0, 7.0, f64::NEG_INFINITY, 7.0]);
    assert_eq!(result["values"], [2, 1, 0, 3, 6, 5, 4, 7].map(f64::from));
}

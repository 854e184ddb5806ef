//! Holds the measured figures in place: the limits, each case's slots, and the manual's table.

#[path = "../../examples/table/measure.rs"]
mod measure;
#[path = "../../examples/table/render.rs"]
pub mod render;

use std::sync::LazyLock;

use codelet_runtime::engine::Engine;
use codelet_testsuite::statistics::geometric_mean;
use measure::{Family, Row, Set};

use crate::support::{assert_snapshot, path};

/// The most that each headline entry point may take of its original's slots, in the geometric mean.
/// Every limit on one entry point leaves at least 5% of room, so that none calls for a special case in the compiler.
const LIMITS: [(&str, f64); 9] = [
    ("TruncatedNormal___float", 0.50),
    ("TruncatedNormal___half", 0.61),
    ("CompareAndSwapAtDistanceKeyVal", 0.84),
    ("Slice_copy_function_8bit", 0.70),
    ("Slice_copy_function_half", 0.83),
    ("Slice_copy_function_float_int", 0.84),
    ("PackedGfloatParams", 0.70),
    ("ScaledAdd2D___half_float_half", 0.94),
    ("ScaledAdd2D___half_float_float", 0.94),
];

static ROWS: LazyLock<Vec<Row>> = LazyLock::new(|| {
    let measure = |family: &Family| family.measure(&Engine::ALL[1..]).unwrap_or_else(|cause| panic!("{cause}"));
    Family::all().unwrap().iter().flat_map(measure).collect()
});

/// Fails with every limit that is passed.
#[track_caller]
fn assert_within(figures: impl IntoIterator<Item = (String, f64, f64)>) {
    let over = figures.into_iter().filter(|(_, figure, limit)| figure > limit);
    let over: Vec<String> = over.map(|(name, figure, limit)| format!("{name}: {figure:.3} is over {limit}")).collect();
    assert!(over.is_empty(), "{}", over.join("\n"));
}

#[test]
fn every_engine_agrees_with_every_golden_record() {
    let problems: Vec<String> = ROWS.iter().flat_map(|row| row.problems().into_iter().take(3)).collect();
    assert!(problems.is_empty(), "{}", problems.join("\n"));
}

#[test]
fn the_headline_kernels_beat_their_originals() {
    assert_within(LIMITS.into_iter().flat_map(|(symbol, limit)| {
        let row = ROWS.iter().find(|row| row.fast.symbol.contains(symbol)).unwrap();
        let (case, worst) = row.fast.worst().unwrap();
        let bytes = |bytes: Option<u32>| f64::from(bytes.unwrap()) / f64::from(row.fast.original_bytes.unwrap());
        [
            ("slots", row.fast.mean_ratio().unwrap(), limit),
            (&format!("slots of case {}", case.case.name), worst, 1.21),
            ("bytes", bytes(row.fast.bytes), 3.0),
            ("slots with -Os", row.small.mean_ratio().unwrap(), 1.25),
            ("bytes with -Os", bytes(row.small.bytes), 1.05),
        ]
        .map(|(what, figure, limit)| (format!("{}, {what}", row.fast.name), figure, limit))
    }));
}

#[test]
fn the_other_families_match_their_originals() {
    let rows: Vec<&Row> = ROWS.iter().filter(|row| row.set == Set::Families).collect();
    let families = rows.chunk_by(|a, b| a.family == b.family).map(|rows| {
        (rows[0].family.clone(), geometric_mean(rows.iter().map(|row| row.fast.mean_ratio().unwrap())).unwrap(), 1.17)
    });
    let families: Vec<_> = families.collect();
    let mean = geometric_mean(families.iter().map(|family| family.1)).map(|mean| ("all of them".into(), mean, 0.95));
    assert_within(families.into_iter().chain(mean));
}

#[test]
fn untuned_source_keeps_its_figures() {
    let mean = |set: Set, figure: &dyn Fn(&Row) -> f64| {
        geometric_mean(ROWS.iter().filter(|row| row.set == set).map(figure)).unwrap()
    };
    let (slots, small_slots) =
        (|row: &Row| row.fast.mean_ratio().unwrap(), |row: &Row| row.small.mean_ratio().unwrap());
    let bytes = |row: &Row, bytes: Option<u32>| f64::from(bytes.unwrap()) / f64::from(row.fast.original_bytes.unwrap());
    assert_within([
        ("poplibs".into(), mean(Set::Poplibs, &slots), 0.99),
        ("popc".into(), mean(Set::Popc, &slots), 0.60),
        ("everyday".into(), mean(Set::Everyday, &slots), 0.70),
        ("poplibs, bytes".into(), mean(Set::Poplibs, &|row| bytes(row, row.fast.bytes)), 1.5),
        ("poplibs, slots with -Os".into(), mean(Set::Poplibs, &small_slots), 1.15),
        ("poplibs, bytes with -Os".into(), mean(Set::Poplibs, &|row| bytes(row, row.small.bytes)), 1.0),
    ]);
}

#[test]
fn no_count_has_moved() {
    let line = |row: &Row| {
        let cases = row.fast.cases.iter().zip(&row.small.cases);
        let counts = cases.map(|(fast, small)| {
            let [ours, small, original] =
                [fast.slots, small.slots, fast.original_slots()].map(Option::unwrap_or_default);
            format!("  {:28} {ours:8} {small:8} {original:8}\n", fast.case.name)
        });
        format!("{:30} {:>8} {:>8} {:>8}\n{}", row.fast.name, "slots", "-Os", "original", counts.collect::<String>())
    };
    assert_snapshot(&path("golden/slots.txt"), &ROWS.iter().map(line).collect::<String>());
    render::pages(&ROWS).unwrap().iter().for_each(|(page, text)| assert_snapshot(page, text));
}

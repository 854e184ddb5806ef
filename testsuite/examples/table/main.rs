//! Measures our kernels against the golden records of hand-written ones.
//!
//! ```text
//! cargo run --example table                          rewrites the table and the chart in spec/
//! cargo run --example table -- copy                  only files whose names hold "copy"; writes nothing
//! cargo run --example table -- copy -v               also every case
//! cargo run --example table -- copy --profile u8:n7-all [-Os]    the listing of one case, with its slots
//! ```

mod measure;
mod render;

use std::process::ExitCode;

use codelet_runtime::engine::Engine;
use codelet_testsuite::compare::Original;
use measure::{Family, Row};

fn main() -> ExitCode {
    match run() {
        Ok(problems) if problems.is_empty() => return ExitCode::SUCCESS,
        Ok(problems) => problems.iter().for_each(|problem| eprintln!("error: {problem}")),
        Err(cause) => eprintln!("error: {cause}"),
    }
    ExitCode::FAILURE
}

fn run() -> Result<Vec<String>, String> {
    let (mut filter, mut verbose, mut small, mut profiled) = (String::new(), false, false, None);
    let mut words = std::env::args().skip(1);
    while let Some(word) = words.next() {
        match word.as_str() {
            "-v" => verbose = true,
            "-Os" => small = true,
            "--profile" => profiled = Some(words.next().ok_or("--profile takes [ENTRY:]CASE")?),
            _ if word.starts_with('-') => {
                return Err("usage: table [FILTER] [-v] [--profile [ENTRY:]CASE [-Os]]".into());
            }
            _ => filter = word,
        }
    }
    let families: Vec<Family> = Family::all()?.into_iter().filter(|family| family.name.contains(&filter)).collect();
    if families.is_empty() {
        return Err(format!("no golden record has `{filter}` in its name"));
    }
    if let Some(wanted) = profiled {
        return families.iter().try_for_each(|family| profile(family, &wanted, small)).map(|()| Vec::new());
    }
    let (mut rows, mut problems) = (Vec::new(), Vec::new());
    for family in &families {
        match family.measure(&[Engine::Sim]) {
            Ok(measured) => rows.extend(measured),
            Err(cause) => problems.push(cause),
        }
    }
    problems.extend(rows.iter().flat_map(|row| row.problems().into_iter().take(3)));
    rows.iter().filter(|_| verbose).for_each(print_cases);
    print!("{}", render::table(&rows));
    if filter.is_empty() && problems.is_empty() {
        for (path, text) in render::pages(&rows)? {
            std::fs::write(&path, text).map_err(|cause| format!("{}: {cause}", path.display()))?;
        }
    }
    Ok(problems)
}

fn print_cases(row: &Row) {
    println!("{}.vtx", row.family);
    println!("{:32} {:>9} {:>9} {:>6} {:>6}", row.fast.name, "ours", "original", "ratio", "-Os");
    for (fast, small) in row.fast.cases.iter().zip(&row.small.cases) {
        let [ours, original] =
            [fast.slots, fast.original_slots()].map(|slots| slots.unwrap_or(0) as f64 / fast.launches as f64);
        let [ratio, small] = [fast, small].map(|case| case.ratio().unwrap_or(f64::NAN));
        println!("  {:30} {ours:9.1} {original:9.1} {ratio:6.2} {small:6.2}", fast.case.name);
    }
    println!();
}

/// `wanted` is a case's name, perhaps after a colon and a part of the entry point's.
fn profile(family: &Family, wanted: &str, small: bool) -> Result<(), String> {
    let (entry_part, name) = wanted.split_once(':').unwrap_or(("", wanted));
    let program = family.program(small)?;
    for comparison in family.comparisons(&program, &[])? {
        let signature = &program.kernel(comparison.kernel).signature;
        let Original::Golden(_, entry) = comparison.original else { continue };
        for record in
            entry.cases.iter().filter(|record| record.case.name == name && signature.name.contains(entry_part))
        {
            let code = program.assembled().map_err(|failure| failure.to_string())?;
            println!("{} {name}\n{}", signature.name, record.case.profile(code, signature, &comparison.settings)?);
        }
    }
    Ok(())
}

//! Time and memory from source text to assembly.
//!
//! It compiles each file in `kernels/` and each untuned benchmark, and then three things at one and at ten times the size: one huge loop, many
//! loops in sequence, and renamed copies of the slowest file's kernels. Each runs in a process of its own, so that
//! the peak memory is its own too.

use std::path::Path;
use std::process::{Command, ExitCode};
use std::time::Instant;

use codelet_runtime::program::Program;

/// For a file in `kernels/`.
const LIMIT: Cost = Cost { seconds: 0.2, megabytes: 50.0 };
/// For a file in the other folders.
const UNTUNED_LIMIT: Cost = Cost { seconds: 0.5, ..LIMIT };
const FOLDERS: [&str; 4] = ["kernels", "benchmarks/poplibs", "benchmarks/popc", "benchmarks/everyday"];
/// How many times the time and the memory may grow at ten times the size.
const MOST_GROWTH: f64 = 15.0;
/// The statements of the huge loop, and the loops in sequence, at the smaller size.
const PARTS: usize = 40;
const HUGE_LOOP: &str = "one huge loop";
const MANY_LOOPS: &str = "many loops";

#[derive(Clone, Copy)]
struct Cost {
    seconds: f64,
    megabytes: f64,
}

fn main() -> ExitCode {
    if let [_, flag, subject, size] = &std::env::args().collect::<Vec<_>>()[..]
        && flag == "--one"
    {
        let seconds = (0..3).map(|_| time(subject, size.parse().unwrap())).fold(f64::MAX, f64::min);
        println!("{seconds} {}", peak_megabytes().unwrap_or(f64::NAN));
        return ExitCode::SUCCESS;
    }
    println!("{:44} {:>8} {:>8}", "file", "ms", "peak MB");
    let files: Vec<(String, Cost)> = kernel_files().into_iter().map(|file| (file.clone(), measure(&file, 1))).collect();
    let mut problems = Vec::new();
    for (file, cost) in &files {
        let limit = if file.starts_with("kernels") { LIMIT } else { UNTUNED_LIMIT };
        if cost.seconds > limit.seconds || cost.megabytes > limit.megabytes {
            problems.push(format!("{file} takes over {} s or {} MB", limit.seconds, limit.megabytes));
        }
    }
    println!();
    let slowest = &files
        .iter()
        .filter(|file| file.0.starts_with("kernels"))
        .max_by(|a, b| a.1.seconds.total_cmp(&b.1.seconds))
        .unwrap()
        .0;
    for (subject, size) in [(HUGE_LOOP, PARTS), (MANY_LOOPS, PARTS), (slowest, 1)] {
        let [small, large] = [size, 10 * size].map(|size| measure(subject, size));
        if large.seconds > MOST_GROWTH * small.seconds || large.megabytes > MOST_GROWTH * small.megabytes {
            problems.push(format!("{subject} costs over {MOST_GROWTH} times as much at ten times the size"));
        }
    }
    problems.iter().for_each(|problem| eprintln!("{problem}"));
    if problems.is_empty() { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

fn testsuite() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

fn kernel_files() -> Vec<String> {
    let mut files = Vec::new();
    for folder in FOLDERS {
        let names = std::fs::read_dir(testsuite().join(folder)).unwrap().map(|entry| entry.unwrap().file_name());
        files.extend(names.map(|name| format!("{folder}/{}", name.display())).filter(|file| file.ends_with(".vtx")));
    }
    files.sort();
    files
}

fn measure(subject: &str, size: usize) -> Cost {
    let child = Command::new(std::env::current_exe().unwrap()).args(["--one", subject, &size.to_string()]).output();
    let child = child.unwrap();
    assert!(child.status.success(), "{}", String::from_utf8_lossy(&child.stderr));
    let figures: Vec<f64> =
        String::from_utf8_lossy(&child.stdout).split_whitespace().map(|word| word.parse().unwrap()).collect();
    let cost = Cost { seconds: figures[0], megabytes: figures[1] };
    let name = if size > 1 { format!("{subject} x {size}") } else { subject.to_owned() };
    println!("{name:44} {:8.1} {:8.1}", 1000.0 * cost.seconds, cost.megabytes);
    cost
}

fn time(subject: &str, size: usize) -> f64 {
    let start = Instant::now();
    // Each statement has a constant of its own, so that no two are alike.
    let statements = (1..=size).map(|constant| format!("y[i] = y[i] * x[i] + {constant}.0;\n"));
    let in_loop = |body: String| format!("for i in 0..y.len {{\n{body}}}\n");
    let program = match subject {
        HUGE_LOOP => vertex(in_loop(statements.collect())),
        MANY_LOOPS => vertex(statements.map(in_loop).collect()),
        file => copies(&testsuite().join(file), size),
    };
    std::hint::black_box(program.assembly().unwrap());
    start.elapsed().as_secs_f64()
}

fn vertex(body: String) -> Program {
    let text = format!("vertex Large(y: inout [f16], x: in [f16; y.len]) {{\n{body}}}\n");
    Program::from_source("large.vtx", &text, Default::default())
        .unwrap_or_else(|report| panic!("{}", report.to_text(false)))
}

fn copies(file: &Path, count: usize) -> Program {
    let read = || Program::read(file, Default::default()).unwrap();
    let mut program = read();
    for copy in 1..count {
        for mut kernel in read().module.kernels {
            kernel.signature.export.insert_str(0, &format!("Copy{copy}"));
            program.module.kernels.push(kernel);
        }
    }
    program
}

/// Where the system tells.
fn peak_megabytes() -> Option<f64> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    Some(status.split_once("VmHWM:")?.1.split_whitespace().next()?.parse::<f64>().ok()? / 1024.0)
}

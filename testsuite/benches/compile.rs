//! Time and memory from source text to assembly, for each file in `kernels/`.
//!
//! Each file is compiled in a process of its own, so that the peak memory is its own too. The last line compiles ten
//! renamed copies of the slowest file's kernels, which should take about ten times as long.

use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};
use std::time::Instant;

use codelet_runtime::program::Program;

const LIMIT_SECONDS: f64 = 1.0;
const LIMIT_MEGABYTES: f64 = 200.0;

fn main() -> ExitCode {
    if let [_, flag, file, copies] = &std::env::args().collect::<Vec<_>>()[..]
        && flag == "--one"
    {
        let seconds = (0..3).map(|_| compile(Path::new(file), copies.parse().unwrap())).fold(f64::MAX, f64::min);
        println!("{seconds} {}", peak_megabytes().unwrap_or(f64::NAN));
        return ExitCode::SUCCESS;
    }
    let folder = std::fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("kernels")).unwrap();
    let mut files: Vec<PathBuf> = folder
        .map(|entry| entry.unwrap().path())
        .filter(|path| path.extension().is_some_and(|kind| kind == "vtx"))
        .collect();
    files.sort();
    println!("{:36} {:>8} {:>8}", "file", "ms", "peak MB");
    let results: Vec<_> = files.iter().map(|file| (file, measure(file, 1))).collect();
    measure(results.iter().max_by(|a, b| a.1[0].total_cmp(&b.1[0])).unwrap().0, 10);
    if results.iter().any(|(_, [seconds, megabytes])| *seconds > LIMIT_SECONDS || *megabytes > LIMIT_MEGABYTES) {
        eprintln!("a file takes over {LIMIT_SECONDS} s or {LIMIT_MEGABYTES} MB");
        return ExitCode::FAILURE;
    }
    ExitCode::SUCCESS
}

fn measure(file: &Path, copies: u32) -> [f64; 2] {
    let child =
        Command::new(std::env::current_exe().unwrap()).arg("--one").arg(file).arg(copies.to_string()).output().unwrap();
    assert!(child.status.success(), "{}", String::from_utf8_lossy(&child.stderr));
    let figures: Vec<f64> =
        String::from_utf8_lossy(&child.stdout).split_whitespace().map(|word| word.parse().unwrap()).collect();
    let name = format!(
        "{}{}",
        file.file_name().unwrap().display(),
        if copies > 1 { format!(" x {copies}") } else { String::new() }
    );
    println!("{name:36} {:8.1} {:8.1}", 1000.0 * figures[0], figures[1]);
    [figures[0], figures[1]]
}

fn compile(file: &Path, copies: usize) -> f64 {
    let start = Instant::now();
    let read = || Program::read(file, Default::default()).unwrap();
    let mut program = read();
    for copy in 1..copies {
        for mut kernel in read().module.kernels {
            kernel.signature.export.insert_str(0, &format!("Copy{copy}"));
            program.module.kernels.push(kernel);
        }
    }
    std::hint::black_box(program.assembly().unwrap());
    start.elapsed().as_secs_f64()
}

/// Where the system tells.
fn peak_megabytes() -> Option<f64> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    Some(status.split_once("VmHWM:")?.1.split_whitespace().next()?.parse::<f64>().ok()? / 1024.0)
}

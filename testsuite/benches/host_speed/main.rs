//! Host code against `gcc -O3 -march=native`, the time to compile it, and its time on long vectors.
//!
//! `cargo bench --bench host_speed -- NAME` times only the kernels whose names hold `NAME`. Each figure is the least of
//! many short runs, so that a busy machine disturbs it little. It needs gcc, and x86-64 with F16C.

#[path = "../clock/mod.rs"]
mod clock;

use std::num::NonZero;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, Stdio};

use clock::{THREAD, least};
use codelet_backend_native::Cpu;
use codelet_backend_native::host::{self, Compiled, Platform};
use codelet_compiler::host::prepare;
use codelet_ir::arguments::{Data, Options, borrow};
use codelet_runtime::program::Program;
use codelet_testsuite::statistics::geometric_mean;
use rustix::time::ClockId;

const MEAN_TARGET: f64 = 1.0;
const WORST_TARGET: f64 = 1.5;
const COMPILE_TARGET_MS: f64 = 5.0;
/// The most that an element of the longest vector may cost, over one of a vector that is already past the caches.
const GROWTH_TARGET: f64 = 1.5;

fn main() -> ExitCode {
    let wanted = std::env::args().skip(1).find(|argument| !argument.starts_with('-')).unwrap_or_default();
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let folder = root.join("benches/host_speed");
    let files = std::fs::read_dir(root.join("kernels")).unwrap().map(|entry| entry.unwrap().path());
    let files: Vec<PathBuf> = files.filter(|file| file.extension().is_some_and(|found| found == "vtx")).collect();

    let mut is_met = compare_with_c(&folder, &files, &wanted);
    if "matmul".contains(&wanted) {
        is_met &= compare_products(&folder);
    }
    if wanted.is_empty() {
        is_met &= time_compiling(&files) & time_long_vectors(&read(&folder.join("everyday.vtx")));
    }
    if is_met {
        return ExitCode::SUCCESS;
    }
    eprintln!("a target was missed");
    ExitCode::FAILURE
}

fn read(file: &Path) -> Program {
    Program::read(file, Default::default()).unwrap_or_else(|error| panic!("{error}"))
}

fn scratch() -> PathBuf {
    let scratch = Path::new(env!("CARGO_TARGET_TMPDIR")).join("host_speed");
    std::fs::create_dir_all(&scratch).unwrap();
    scratch
}

fn gcc(source: &Path, flags: &str) {
    let mut gcc = Command::new("gcc");
    gcc.current_dir(scratch()).args(["-march=native", "-I."]).arg(source).args(flags.split(' '));
    assert!(gcc.status().expect("gcc is installed").success());
}

/// Links `driver.c` with the peers and with every kernel at three levels.
fn build_driver(folder: &Path, programs: &[&Program]) -> PathBuf {
    let (scratch, mut all) = (scratch(), Vec::new());
    for (suffix, cpu) in [("", None), ("_avx", Some(Cpu::Avx)), ("_sse4", Some(Cpu::Sse4))] {
        let mut prepared: Vec<_> = programs.iter().flat_map(|program| &program.module.kernels).map(prepare).collect();
        prepared.iter_mut().for_each(|program| program.kernel.signature.name += suffix);
        let object = host::object(&prepared, &Platform::new("host", cpu).unwrap()).unwrap();
        std::fs::write(scratch.join(format!("kernels{suffix}.o")), object).unwrap();
        all.extend(prepared);
    }
    std::fs::write(scratch.join("kernels.h"), host::header(&all).unwrap()).unwrap();
    let gcc = |source: &str, flags: &str| gcc(&folder.join(source), flags);
    gcc("peers.c", "-O3 -c -DPEER(name)=name##_fused -o fused.o");
    gcc("peers.c", "-O1 -c -DPEER(name)=name##_unfused -ffp-contract=off -o unfused.o");
    gcc("driver.c", "-O1 fused.o unfused.o kernels.o kernels_avx.o kernels_sse4.o -lm -o driver");
    scratch.join("driver")
}

fn compare_with_c(folder: &Path, files: &[PathBuf], wanted: &str) -> bool {
    let own = |name| (name, vec![read(&folder.join(name))]);
    let sets = [("kernels/", files.iter().map(|file| read(file)).collect()), own("everyday.vtx"), own("nests.vtx")];
    let driver = build_driver(folder, &sets.iter().flat_map(|(_, programs)| programs).collect::<Vec<_>>());
    let output = Command::new(driver).arg(wanted).stderr(Stdio::inherit()).output().unwrap();
    let text = String::from_utf8(output.stdout).unwrap();
    let rows: Vec<(&str, Vec<f64>)> = (text.lines().filter_map(|line| line.split_once(' ')))
        .map(|(name, figures)| (name, figures.split(' ').map(|figure| figure.parse().unwrap()).collect()))
        .collect();

    let mut is_met = output.status.success();
    for (title, programs) in &sets {
        let is_member = |name| programs.iter().any(|program| program.find(name).is_some());
        let best = Cpu::best().unwrap().name();
        println!("\n{title:20}{:>10}{best:>14}{:>14}{:>14}", "C, ns", "avx", "sse4");
        println!("{:30}{}", "time over C's at", "     4Ki  64Ki".repeat(3));
        let mut ratios = [const { Vec::new() }; 3];
        for pair in rows.chunks_exact(2).filter(|pair| is_member(pair[0].0)) {
            print!("{:20}{:10.0}", pair[0].0, pair[0].1[1]);
            for (level, ratios) in ratios.iter_mut().enumerate() {
                let [short, long] = [&pair[0].1, &pair[1].1].map(|figures| figures[2 + level] / figures[1]);
                print!("{short:8.2}{long:6.2}");
                ratios.extend([short, long]);
            }
            println!();
        }
        let means = ratios.each_ref().map(|ratios| geometric_mean(ratios.iter().copied()).unwrap_or(0.0));
        let worst = ratios.each_ref().map(|ratios| ratios.iter().copied().fold(0.0, f64::max));
        for (name, [a, b, c]) in [("geometric mean", means), ("worst", worst)] {
            println!("{name:30}{a:14.2}{b:14.2}{c:14.2}");
        }
        is_met &= means[0] <= MEAN_TARGET && worst[0] <= WORST_TARGET;
    }
    is_met
}

fn compare_products(folder: &Path) -> bool {
    let prepared: Vec<_> = read(&folder.join("products.vtx")).module.kernels.iter().map(prepare).collect();
    let object = host::object(&prepared, &Platform::new("host", None).unwrap()).unwrap();
    std::fs::write(scratch().join("products.o"), object).unwrap();
    std::fs::write(scratch().join("products.h"), host::header(&prepared).unwrap()).unwrap();
    gcc(&folder.join("products.c"), "-O3 -ffp-contract=off products.o -o products");
    let output = Command::new(scratch().join("products")).stderr(Stdio::inherit()).output().unwrap();
    println!("\n{:20}{:>6}{:>12}{:>16}", "matmul", "side", "C, ns", "time over C's");
    let mut is_met = output.status.success();
    for line in String::from_utf8(output.stdout).unwrap().lines() {
        let [name, side, theirs, ours] = line.split(' ').collect::<Vec<_>>()[..] else { panic!("{line}") };
        let ratio = ours.parse::<f64>().unwrap() / theirs.parse::<f64>().unwrap();
        println!("{name:20}{side:>6}{theirs:>12}{ratio:16.2}");
        is_met &= ratio <= MEAN_TARGET;
    }
    is_met
}

/// From reading the file to callable code for its first kernel.
fn time_compiling(files: &[PathBuf]) -> bool {
    let mut times: Vec<_> =
        files.iter().map(|file| (1e3 * least(THREAD, 20, || assert!(read(file).native(0).is_ok())), file)).collect();
    times.sort_by(|a, b| a.0.total_cmp(&b.0));
    println!("\nSource to callable code, ms");
    times.iter().for_each(|(time, file)| println!("{:30}{time:8.2}", file.file_name().unwrap().display()));
    let median = times[times.len() / 2].0;
    println!("{:30}{median:8.2}", "median");
    median < COMPILE_TARGET_MS
}

fn time_long_vectors(everyday: &Program) -> bool {
    let axpy =
        || Compiled::new(prepare(everyday.kernel(everyday.find("Axpy").unwrap())), Cpu::best().unwrap()).unwrap();
    let engines = [(axpy().with_threads(NonZero::<usize>::MIN), THREAD), (axpy(), ClockId::Monotonic)];
    println!("\nAxpy in the JIT, ns for each element\n{:>10}{:>12}{:>12}", "length", "one thread", "all");
    let times = [12, 16, 20, 22, 24, 26].map(|power| {
        let ones = || Data::Vector(1f32.to_le_bytes().repeat(1 << power));
        let mut fields = [ones(), ones(), Data::Member(0.5f32.to_bits())];
        let mut arguments = borrow(&mut fields);
        let [one, all] = engines.each_ref().map(|(engine, clock)| {
            let run = || assert!(engine.run(&mut arguments, &mut Options::default()).is_ok());
            1e9 * least(*clock, 1 << (30 - power).min(10), run) / f64::from(1 << power)
        });
        println!("{:>10}{one:12.3}{all:12.3}", 1 << power);
        one
    });
    times[5] <= GROWTH_TARGET * times[4]
}

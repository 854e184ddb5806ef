//! How fast the simulator and the `vliw` engine run assembly, and how long the JIT takes to start.
//!
//! Each figure is the best of many short launches, in several passes over all the loops, so that a busy machine disturbs it little.

mod clock;

use codelet_backend_ipu::assembler::{Options, Source, assemble};
use codelet_backend_ipu::simulator::Simulator;
use codelet_backend_native::vliw::Jit;
use codelet_ir::signature::Access;
use codelet_ir::target::Target;
use codelet_machine::image::Image;
use codelet_machine::{Buffer, Contract, Launch, Mode, Tile};
use std::process::ExitCode;

const SIMULATOR_TARGET: f64 = 50.0;
const JIT_TARGET: f64 = 250.0;
const PASSES: u32 = 20;
const LAUNCHES: u32 = 5;
const INPUT: u32 = 0x6_0000;
const OUTPUT: u32 = 0x8_0000;
/// Each worker's share of either buffer.
const BYTES: u32 = 0x4000;

/// Loops of `$m3` trips from `$m0` to `$m1`, with `$m2` zero and `$m4:5` the two addresses packed.
const LOOPS: [(&str, &str); 6] = [
    (
        "f32 axpy",
        "{ rpt $m3, 1; fnop }
        { ld64 $a0:1, $m0, $m2, 0; f32v2axpy $a2:3, $a0:1, $a4:5 }
        { st64step $a2:3, $m1, $m2+=, 1; fnop }",
    ),
    (
        "f16 multiply and add",
        "{ rpt $m3, 1; fnop }
        { ld64 $a0:1, $m0, $m2, 0; f16v4mul $a2:3, $a0:1, $a0:1 }
        { st64step $a6:7, $m1, $m2+=, 1; f16v4add $a6:7, $a2:3, $a0:1 }",
    ),
    (
        "f16 through f32",
        "{ rpt $m3, 2; fnop }
        { ld32 $a0, $m0, $m2, 0; f16v2tof32 $a2:3, $a0 }
        { nop; f32v2mul $a2:3, $a2:3, $a2:3 }
        { st32step $a6, $m1, $m2+=, 1; f32v2tof16 $a6, $a2:3 }",
    ),
    ("paced copy", "{ rpt $m3, 0; fnop }; { ldst64pace $a0:1, $a0:1, $m4:5+=, $mzero, 0; fnop }"),
    (
        "integers and branches",
        "1: ld32 $m6, $m0, $m2, 0; xor $m6, $m6, $m3; and $m7, $m6, 3; brz $m7, 2f; mul $m6, $m6, 5
        2: st32step $m6, $m1, $m2+=, 1; brnzdec $m3, 1b",
    ),
    (
        "rejection sampling",
        "1: f32v2grand $a0:1; f32absmax $a2, $a0, $a1; f32cmpgt $a2, $a2, $a7; atom $m6, $a2; brnz $m6, 1b
        st64step $a0:1, $m1, $m2+=, 1; brnzdec $m3, 1b",
    ),
];

/// A vertex in which each worker runs `body` over its share four times.
fn vertex(body: &str) -> Image {
    let text = format!(
        ".text; .worker; .align 8
        get $m8, $WSR; and $m8, $m8, 7; mul $m8, $m8, {BYTES}
        setzi $m0, {INPUT}; add $m0, $m0, $m8; setzi $m1, {OUTPUT}; add $m1, $m1, $m8
        ld64 $a0:1, $m0, 0; mov $a2:3, $a0:1; mov $a4:5, $a0:1; mov $a6, $a0; or $a7, $azero, 0x40000000
        uput $TAS, $a7; f32v2axpy $azeros, $azeros, $azeros; setzi $m9, 3
        again: zero $m2; setzi $m3, {BYTES} / 8 - 1; tapack $m4:5, $m0, $m0, $m1
        {body}
        brnzdec $m9, again; exitz $mzero\n"
    );
    assemble(&[Source::new("loop.S", text)], &Options::default()).unwrap_or_else(|error| panic!("{error}"))
}

/// The least time of a call, in microseconds.
fn best(call: impl FnMut()) -> f64 {
    1e6 * clock::least(clock::THREAD, LAUNCHES, call)
}

fn main() -> ExitCode {
    let mut tile = Tile::new(Target::Ipu2);
    // Ordinary numbers, whether read as f16 or as f32.
    let numbers: Vec<u8> = (0..3 * BYTES).flat_map(|n| (0x3C00 + (n * 37 % 0x800) as u16).to_le_bytes()).collect();
    tile.memory.write(INPUT, &numbers).expect("the input fits");
    let buffer = |name: &str, address, access| Buffer { name: name.into(), address, size: 6 * BYTES, access };
    let buffers = vec![buffer("input", INPUT, Access::In), buffer("output", OUTPUT, Access::Out)];
    let bases = std::array::from_fn(|id| 0x5_4800 + 0x800 * id as u32);
    let plain = Launch::new(Target::Ipu2.memory().start, Mode::MultiVertex, 0x5_4000, bases);
    let checked = Launch { contract: Some(Contract { buffers, stack: 0, allows_any_read: false }), ..plain.clone() };

    let mut measure = |body| {
        let image = vertex(body);
        let (simulator, jit) = (Simulator::new(&image), Jit::new(&image).expect("this processor has a JIT"));
        let outcome = simulator.run(&mut tile, &checked).unwrap_or_else(|fault| panic!("{fault}"));
        let slots = outcome.worker_slots.iter().sum::<u64>() as f64;
        let same = |result| assert_eq!(result, Ok(outcome.clone()));
        let [sim, careful] = [&plain, &checked].map(|launch| slots / best(|| same(simulator.run(&mut tile, launch))));
        let native = slots / best(|| same(jit.run(&mut tile, &plain)));
        let stopped = Launch { step_limit: 0, ..plain.clone() };
        let start = best(|| assert!(Jit::new(&image).is_ok_and(|jit| jit.run(&mut tile, &stopped).is_err())));
        [sim, careful, native, start]
    };
    let passes: Vec<_> = (0..PASSES).map(|_| LOOPS.map(|(_, body)| measure(body))).collect();

    println!("Millions of slots a second (targets: sim {SIMULATOR_TARGET}, vliw {JIT_TARGET})");
    println!("{:24}{:>8}{:>14}{:>8}{:>16}", "loop", "sim", "sim, checked", "vliw", "JIT start, µs");
    let mut is_met = true;
    for (nth, (name, _)) in LOOPS.into_iter().enumerate() {
        let column = |at: usize| passes.iter().map(move |pass| pass[nth][at]);
        let [sim, careful, native] = [0, 1, 2].map(|at| column(at).fold(0.0, f64::max));
        let start = column(3).fold(f64::INFINITY, f64::min);
        println!("{name:24}{sim:>8.0}{careful:>14.0}{native:>8.0}{start:>16.0}");
        is_met &= sim >= SIMULATOR_TARGET && native >= JIT_TARGET;
    }
    if is_met {
        return ExitCode::SUCCESS;
    }
    eprintln!("a target was missed");
    ExitCode::FAILURE
}

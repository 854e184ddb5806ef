//! The machine model: arithmetic, every instruction, every fault, and the two engines that run assembly.

mod arithmetic;
mod contract;
mod engines;
mod faults;
mod instructions;
mod launches;
mod matrix;
mod observers;

use codelet_backend_ipu::assembler::{Options, Source, assemble};
use codelet_backend_ipu::simulator::Simulator;
use codelet_backend_native::vliw::Jit;
use codelet_ir::signature::{Convention, Slot};
use codelet_ir::target::Target;
use codelet_machine::image::Image;
use codelet_machine::{Fault, Launch, Mode, Outcome, Tile};

const STATE: u32 = 0x5_4000;
const WORKER_BASES: [u32; 6] = [0x5_4800, 0x5_5000, 0x5_5800, 0x5_6000, 0x5_6800, 0x5_7000];

/// Assembles `text`, whose first line is line 1 of `t.S` and is where a launch starts.
fn image_for(target: Target, text: &str) -> Image {
    let source = Source::new("t.S", format!(".text; .worker; .align 8; start: {text}\n"));
    assemble(&[source], &Options { target, ..Options::default() }).unwrap_or_else(|error| panic!("{text}\n{error}"))
}

fn image(text: &str) -> Image {
    image_for(Target::Ipu2, text)
}

fn launch(image: &Image, mode: Mode) -> Launch {
    Launch::new(image.target.memory().start, mode, STATE, WORKER_BASES)
}

/// A function that returns through `$m10` and may change anything.
fn convention() -> Convention {
    let (preserves_main, preserves_aux) = (0, 0);
    Convention {
        arguments: vec![],
        link: 10,
        preserves_main,
        preserves_aux,
        scratch: 0..12,
        has_stack: false,
        result: None,
    }
}

fn function(arguments: Vec<(Slot, u32)>) -> Mode {
    Mode::Function { convention: convention(), arguments }
}

/// Runs on the simulator, after checking that the JIT does the same.
fn run_both(image: &Image, tile: &mut Tile, launch: &Launch) -> Result<Outcome, Fault> {
    let mut twin = tile.clone();
    let simulated = Simulator::new(image).run(tile, launch);
    assert_eq!(Jit::new(image).unwrap().run(&mut twin, launch), simulated);
    if simulated.is_ok() {
        assert_same_state(
            tile,
            &mut twin,
            &image.code.values().map(|bundle| format!("{bundle}\n")).collect::<String>(),
        );
    }
    simulated
}

fn assert_same_state(simulated: &mut Tile, native: &mut Tile, what: &str) {
    for (a, b) in simulated.contexts.iter().zip(&native.contexts) {
        assert_eq!(a.registers[..32], b.registers[..32], "{what}");
        assert_eq!((a.accumulators, a.generator, a.tas), (b.accumulators, b.generator, b.tas), "{what}");
    }
    assert!(simulated.memory.bytes_mut() == native.memory.bytes_mut(), "memory differs: {what}");
}

fn word(tile: &Tile, address: u32) -> u32 {
    u32::from_le_bytes(tile.memory.read(address, 4).unwrap().try_into().unwrap())
}

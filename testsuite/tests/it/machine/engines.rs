//! The JIT against the simulator, on random bundles of every form with awkward operands.

use super::{assert_same_state, function, image_for, launch};
use codelet_backend_ipu::simulator::Simulator;
use codelet_backend_native::Cpu;
use codelet_backend_native::vliw::Jit;
use codelet_ir::arith::{FpControl, Generator};
use codelet_ir::isa::{Class, Form, Immediate, Instr, Lane, Opcode, Operand, OperandForm, Reg, RegFile};
use codelet_ir::signature::Slot;
use codelet_ir::target::Target;
use codelet_machine::Tile;

const SINGLES: [u32; 12] = [
    0,
    1,
    0x007F_FFFF,
    0x0080_0000,
    0x3F7F_FFFF,
    0x3F80_0000,
    0x477F_F000,
    0x3300_0001,
    0x7F7F_FFFF,
    0x7F80_0000,
    0x7F80_0001,
    0x7FC0_0000,
];
const HALVES: [u32; 8] = [0, 1, 0x03FF, 0x3C00, 0x7BFF, 0x7C00, 0x7C01, 0x7E00];

struct Dice(Generator);

impl Dice {
    fn below(&mut self, count: usize) -> usize {
        (self.0.step() % count as u64) as usize
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())]
    }

    fn float(&mut self) -> u32 {
        let bits = self.0.step() as u32;
        match self.below(4) {
            0 => self.pick(&SINGLES) | bits & 1 << 31,
            1 => self.pick(&HALVES) << 16 | self.pick(&HALVES) | bits & 0x8000_8000,
            2 => bits & 0x8FFF_8FFF | 0x4000_3000,
            _ => bits,
        }
    }

    /// Mostly an address near a boundary, or a small number to add to one.
    fn integer(&mut self) -> u32 {
        let small = (self.below(5) as u32).wrapping_sub(2).wrapping_mul(self.pick(&[1, 8, 8, 8, 16]));
        let noise = self.0.step() as u32;
        small.wrapping_add(self.pick(&[0, 0, 0, 0, 0x5_0000, 0x6_4000, 0x8_0000, 0x1908_8000, 0xE_8000, noise]))
    }

    /// Writes only the even (`side` 0) or odd quad of `$a` registers, so that the halves of a bundle never clash.
    fn instr(&mut self, opcode: Opcode, form: &Form, side: u8) -> Instr {
        let operand = |form: &OperandForm| match *form {
            OperandForm::Imm(Immediate::High12) => Operand::Imm((self.0.step() << 20) as i32),
            OperandForm::Imm(range) => Operand::Imm(
                Some(self.below(20) as i32 - 2).filter(|&n| self.below(2) == 0 && range.accepts(n)).unwrap_or(0),
            ),
            OperandForm::Reg(form) => {
                let number = match form.file {
                    RegFile::Aux if form.role.writes() => 4 * side + self.below(4) as u8,
                    _ => self.below(8) as u8,
                };
                let reg = Reg::new(form.file, number / form.width * form.width, form.width);
                form.broadcast.map_or(reg.into(), |kind| Operand::Broadcast(reg, kind))
            }
        };
        Instr::new(opcode, form.operands.iter().map(operand))
    }
}

#[test]
fn the_jit_agrees_with_the_simulator_on_every_form() {
    let plain = Opcode::ALL
        .iter()
        .filter(|opcode| opcode.class() == Class::Plain && !matches!(opcode, Opcode::Ld64putcs | Opcode::Ld128putcs));
    let forms = plain.flat_map(|&opcode| opcode.forms().iter().map(move |form| (opcode, form)));
    let (main, aux): (Vec<_>, Vec<_>) = forms.partition(|(_, form)| form.lane == Lane::Main);
    let mut dice = Dice(Generator::for_workers(7)[0]);
    let mut simulated = Tile::new(Target::Ipu21);
    simulated.memory.bytes_mut().fill_with(|| dice.0.step() as u8);
    let mut native = simulated.clone();
    let (mut finished, mut faulted) = (0, 0);
    let partners = aux.iter().copied().zip(std::iter::repeat((Opcode::Add, &Opcode::Add.forms()[0])));
    let bundles: Vec<_> = partners.chain(main.iter().map(|&main| (dice.pick(&aux), main))).collect();
    for (aux, main) in bundles {
        let bundle = format!("{{ {} ; {} }}", dice.instr(main.0, main.1, 0), dice.instr(aux.0, aux.1, 1));
        let image = image_for(Target::Ipu21, &format!("{{ rpt 2, 0; uput $TAS, $a7 }}; {bundle}; br $m10"));
        let simulator = Simulator::new(&image);
        let levels = [Cpu::available()[0], Cpu::best().unwrap()].map(|cpu| Jit::with_cpu(&image, cpu).unwrap());
        for trial in 0..120 {
            let mut arguments: Vec<_> = (0..8).map(|n| (Slot::Main(n), dice.integer())).collect();
            arguments.extend((0..8).map(|n| (Slot::Aux(n), dice.float())));
            let mut launch = launch(&image, function(arguments));
            let control = dice.pick(&[0, 0, 0, 0, FpControl::NAN_ON_OVERFLOW, FpControl::STOCHASTIC, FpControl::TRAPS]);
            (launch.fp_control, launch.junk) = (FpControl(control), trial);
            launch.generators = Some(Generator::for_workers(trial));
            let expected = simulator.run(&mut simulated, &launch);
            assert_eq!(
                levels[usize::from(trial % 8 != 0 || control != 0)].run(&mut native, &launch),
                expected,
                "{bundle}"
            );
            if expected.is_ok() {
                let [a, b] = [&simulated, &native].map(|tile| &tile.contexts[0]);
                let state = |worker: &codelet_machine::Context| {
                    (worker.registers[..32].to_vec(), worker.accumulators, worker.generator)
                };
                assert_eq!(state(a), state(b), "{bundle} with {:x?}", launch.mode);
                finished += 1;
            } else {
                native.contexts = simulated.contexts.clone();
                faulted += 1;
            }
        }
        assert_same_state(&mut simulated, &mut native, &bundle);
    }
    assert!(finished > 20_000 && faulted > 5000, "{finished} finished and {faulted} faulted");
}

/// The JIT's helpers run in the processor's usual mode, which keeps subnormals.
#[test]
fn the_jit_flushes_subnormals_as_the_simulator_does() {
    // Zero, subnormals, the least normals, what halves those or just fails to keep them normal, and a large number.
    const EDGES: [u32; 8] = [0, 1, 0x007F_FFFF, 0x0080_0000, 0x0080_0001, 0x3F00_0000, 0x3F7F_FFFF, 0x7E00_0000];
    let edges = || EDGES.into_iter().flat_map(|bits| [bits, bits | 1 << 31]);
    let mut tile = Tile::new(Target::Ipu2);
    for code in [
        "f32add $a4, $a0, $a1",
        "f32v2sub $a4:5, $a0:1, $a2:3",
        "f32v2mul $a4:5, $a0:B, $a2:3",
        "f32absadd $a4, $a0, $a1",
        "f32v2min $a4:5, $a0:1, $a2:3",
        "f32cmplt $a4, $a0, $a1; f32cmpeq $a5, $a0, $a1",
        "uput $TAS, $a0; f32v2axpy $azeros, $a2:3, $a0:1",
        "f32v2mac $a0:1, $a2:3; f32v2mac $a0:1, $a0:1",
        "f32v4acc $a0:3; f32v2mac $a0:1, $a2:3; f32v4acc $a0:3",
    ] {
        let image = image_for(Target::Ipu2, &format!("setzi $a4, 8; uput $FP_CLR, $a4; {code}; br $m10"));
        let (simulator, jit) = (Simulator::new(&image), Jit::new(&image).unwrap());
        for (x, y) in edges().flat_map(|x| edges().map(move |y| (x, y))) {
            let launch = launch(&image, function((0..4).map(Slot::Aux).zip([x, y, y, x]).collect()));
            let state = |tile: &Tile| (tile.contexts[0].registers[..32].to_vec(), tile.contexts[0].accumulators);
            simulator.run(&mut tile, &launch).unwrap();
            let expected = state(&tile);
            jit.run(&mut tile, &launch).unwrap();
            assert_eq!(state(&tile), expected, "{code} with {x:#x} and {y:#x}");
        }
    }
}

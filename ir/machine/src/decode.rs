//! Decodes an image into steps, once for any number of launches.
//!
//! Nothing is refused here: an instruction that cannot run becomes a step that faults when it is reached.

use super::step::*;
use super::{DataMap, Fault, FaultKind};
use crate::image::Image;
use codelet_ir::arith::Rounding;
use codelet_ir::arith::permute::Permute;
use codelet_ir::isa::matrix::{COLUMNS, LOCAL_ZONE, Pattern, UNITS};
use codelet_ir::isa::{self, Broadcast, Class, Instr, Lane, Meaning, Opcode, Operand, Reg, RegSet, WordOp, csr};
use codelet_ir::target::Target;
use codelet_ir::types::Type;
use codelet_ir::vliw::Bundle;

/// `$m14` and `$a8` to `$a13`. Guess: reading one is an error.
const EMPTY_REGISTERS: RegSet = RegSet(0x3F00_4000);

pub struct Program {
    pub image: Image,
    pub map: DataMap,
    base: u32,
    /// One for each word of code.
    steps: Vec<Option<Step>>,
}

impl Program {
    pub fn new(image: &Image) -> Program {
        let (target, region) = (image.target, image.target.plain_region());
        let mut steps = Vec::new();
        let mut end = region.start;
        for (&address, bundle) in image.code.range(region.clone()) {
            steps.resize((address - region.start) as usize / 4, None);
            steps.push(Some(decode(image, address, bundle)));
            end = address + bundle.bytes();
        }
        let map = DataMap { target, start: end.next_multiple_of(Target::BANK_BYTES), end: target.memory().end };
        Program { image: image.clone(), map, base: region.start, steps }
    }

    #[inline(always)]
    pub fn step(&self, address: u32) -> Option<&Step> {
        // The rotation sends a misaligned address out of range.
        self.steps.get(address.wrapping_sub(self.base).rotate_right(2) as usize)?.as_ref()
    }

    /// Adds to a fault where it happened.
    #[cold]
    pub fn fault(&self, kind: FaultKind, context: usize, pc: u32) -> Fault {
        let bundle = self.image.code.get(&pc);
        let is_aux = matches!(kind, FaultKind::FloatingPoint { .. } | FaultKind::Undefined(super::Use::Arithmetic));
        let op = bundle.and_then(|bundle| if is_aux { bundle.ops().last() } else { bundle.ops().next() });
        let place = op.map_or_else(|| format!("{pc:#x}"), |op| self.image.describe(op.at));
        Fault { kind, context, pc, place, instruction: bundle.map(Bundle::to_string).unwrap_or_default() }
    }
}

fn decode(image: &Image, address: u32, bundle: &Bundle) -> Step {
    let mut step = Step {
        main: Main::Nop,
        aux: Aux::Nop,
        aux_to: [Register::SINK; 2],
        next: address + bundle.bytes().max(4),
        slots: bundle.slots(image.target).max(1) as u8,
        for_supervisor: None,
    };
    for op in bundle.ops().filter(|op| !op.instr.is_nop()) {
        if let Err(fault) = decode_half(image, &op.instr, &mut step) {
            return Step { main: Main::Fail(Box::new(fault)), aux: Aux::Nop, for_supervisor: None, ..step };
        }
    }
    step
}

fn decode_half(image: &Image, instr: &Instr, step: &mut Step) -> Result<(), FaultKind> {
    let form = instr.form().ok_or(FaultKind::Invalid("its operands fit no form"))?;
    if instr.reads().intersects(EMPTY_REGISTERS) {
        return Err(FaultKind::Invalid("it reads a register that holds nothing"));
    }
    if form.mode != isa::Mode::Both {
        step.for_supervisor = Some(form.mode == isa::Mode::Supervisor);
    }
    let operands = Operands(instr);
    if form.lane == Lane::Main {
        step.main = operands.main(image, step.next)?;
        return Ok(());
    }
    step.aux = operands.aux(image.target)?;
    if let Some(to) = operands.destination() {
        for word in 0..to.width.min(2) {
            step.aux_to[word as usize] = Register::of(to).plus(word).written();
        }
    }
    Ok(())
}

/// An instruction whose operands are known to fit a form.
#[derive(Clone, Copy)]
struct Operands<'a>(&'a Instr);

impl Operands<'_> {
    fn reg(self, at: usize) -> Option<Reg> {
        self.0.operands.get(at)?.reg()
    }

    fn register(self, at: usize) -> Register {
        self.reg(at).map_or(Register::ZERO, Register::of)
    }

    /// The last operand, or 0 if that is no number.
    fn number(self) -> u32 {
        self.0.operands.last().and_then(|operand| operand.imm()).unwrap_or(0) as u32
    }

    fn source(self, at: usize) -> Source {
        let constant = self.0.operands.get(at).and_then(|operand| operand.imm());
        constant.map_or_else(|| self.register(at).into(), |value| (value as u32).into())
    }

    fn destination(self) -> Option<Reg> {
        self.0.registers().find(|(_, role)| role.writes()).map(|(reg, _)| reg)
    }

    /// An operation on words, for either lane.
    fn word(self) -> Option<(WordOp, Source, Source)> {
        let (a, b) = (self.source(1), self.source(2));
        let op = match self.0.opcode.word_op()? {
            // These give 0 whatever the register holds, even if it is unset.
            WordOp::Sub | WordOp::Xor | WordOp::AndNot if a == b => return Some((WordOp::Or, 0.into(), 0.into())),
            WordOp::Permute(permute) if let Some(kind) = self.broadcast() => {
                // A broadcast puts one half of the first operand in both.
                let half = if kind == Broadcast::High { 2 } else { 0 };
                WordOp::Permute(Permute(permute.0.map(|byte| if byte < 4 { half + byte % 2 } else { byte })))
            }
            op => op,
        };
        Some((op, a, b))
    }

    fn broadcast(self) -> Option<Broadcast> {
        if let Some(&Operand::Broadcast(_, kind)) = self.0.operands.get(1) { Some(kind) } else { None }
    }

    fn main(self, image: &Image, next: u32) -> Result<Main, FaultKind> {
        use Opcode::*;
        let [first, second] = [self.register(0), self.register(1)];
        let branch = |test| Main::Control(Control::Branch { test, on: first, target: self.number() });
        let exit = |test| Main::Control(Control::Exit { test, on: first });
        let index = self.0.csr().unwrap_or(0);
        Ok(match self.0.opcode {
            Bri => branch(Test::Always),
            Brz => branch(Test::Zero),
            Brnz => branch(Test::NotZero),
            Brneg => branch(Test::Negative),
            Brpos => branch(Test::NotNegative),
            Exitz => exit(Test::Zero),
            Exitnz => exit(Test::NotZero),
            Exitneg => exit(Test::Negative),
            Exitpos => exit(Test::NotNegative),
            Brnzdec => Main::Control(Control::CountDown { counter: first, target: self.number() }),
            Call => Main::Control(Control::Call { link: first, target: self.number() }),
            Br => Main::Control(Control::Jump(first)),
            Rpt => Main::Control(self.repeat(image, next)?),
            Get => Main::Get { to: first, index },
            Put if index == csr::SYSTEM_TRAP => return Err(FaultKind::Invalid("`strap` stops the context")),
            Put => Main::Put { index, from: second },
            Run | Runall => {
                Main::Run { entry: first, base: second, offset: 4 * self.number(), all: self.0.opcode == Runall }
            }
            Sync if self.number() == LOCAL_ZONE => Main::Sync,
            Sync => return Err(FaultKind::NotModelled("synchronising with other tiles")),
            Ld64putcs | Ld128putcs => {
                let count = if self.0.opcode == Ld64putcs { 1 } else { 2 };
                let registers = (image.target.matrix_sets() as usize * UNITS * COLUMNS) as u32;
                if self.number() >= registers || !self.number().is_multiple_of(count.into()) {
                    return Err(FaultKind::Invalid("there is no such weight register"));
                }
                Main::LoadWeights { first: self.number() as u8, count }
            }
            Trap => return Err(FaultKind::Invalid("`trap` stops the context")),
            _ => Main::Data(self.data()?),
        })
    }

    fn repeat(self, image: &Image, first: u32) -> Result<Control, FaultKind> {
        let end = first + 8 * (self.number() + 1);
        let may_repeat =
            |bundle: &Bundle| bundle.is_pair() && bundle.ops().all(|op| op.instr.opcode.class() == Class::Plain);
        if !first.is_multiple_of(8) || !(first..end).step_by(8).all(|at| image.code.get(&at).is_some_and(may_repeat)) {
            return Err(FaultKind::Invalid("the body of an `rpt` must be aligned bundles of plain instructions"));
        }
        Ok(Control::Repeat { count: self.source(0), end })
    }

    fn data(self) -> Result<Data, FaultKind> {
        use Opcode::*;
        let [r0, r1, r2, r3] = [0, 1, 2, 3].map(|at| self.register(at));
        if let Some((op, a, b)) = self.word() {
            return Ok(Data::Word { op, to: r0, a, b });
        }
        let with = |isa::Access { kind, bytes }, register| Access { kind, register, bytes };
        Ok(match (self.0.opcode, self.0.opcode.meaning()) {
            (Movnz, _) => Data::MoveIf { to: r0, condition: r1, value: r2 },
            (Tapack, _) => Data::Pack { to: r0, addresses: [r1, r2, r3] },
            (Stm32 | Stm32step, Meaning::Single { access, steps }) => {
                Data::Single { access: with(access, r0), base: Register::ZERO, delta: r1, offset: r2.into(), steps }
            }
            (_, Meaning::Single { access, steps }) => {
                Data::Single { access: with(access, r0), base: r1, delta: r2, offset: self.source(3), steps }
            }
            (_, Meaning::Paced([Some(_), Some(_), None]))
                if self.reg(0).zip(self.reg(1)).is_some_and(|(a, b)| a.overlaps(b)) =>
            {
                return Err(FaultKind::Invalid("the two destinations of a dual load must differ"));
            }
            (opcode, Meaning::Paced(accesses)) => {
                let registers = match opcode {
                    Ld2xst64pace => [r0, r0.plus(2), r1],
                    St64pace => [r0; 3],
                    _ => [r0, r1, r1],
                };
                self.paced([0, 1, 2].map(|at| Some(with(accesses[at]?, registers[at]))))
            }
            (opcode, Meaning::Sparse { dense, sparse }) => {
                let (dense_to, sparse_to) = if opcode == Ld64a32 { (r0.plus(2), r0.plus(1)) } else { (r3, r0) };
                let (dense, sparse) = (with(dense, dense_to), with(sparse, sparse_to));
                let shift = if opcode == Ldd16v2a32 { 16 } else { 0 };
                Data::Sparse { dense, sparse, pointer: r1, base: r2, delta: r3, shift }
            }
            (Ldb16b16, _) => Data::TwoHalves { to: r0, base: r1, deltas: r2, steps: r3 },
            _ => return Err(FaultKind::NotModelled("this instruction")),
        })
    }

    /// Deals the immediate's selectors out to the accesses that are present.
    fn paced(self, accesses: [Option<Access>; 3]) -> Data {
        let mut selectors = (0..3).map(|n| (self.number() >> (2 * n) & 3) as u8);
        let accesses = accesses.map(|access| Some((access?, selectors.next()?)));
        let count = self.0.operands.len();
        Data::Paced { accesses, addresses: self.register(count - 3), strides: self.register(count - 2) }
    }

    fn aux(self, target: Target) -> Result<Aux, FaultKind> {
        use Opcode::*;
        if let Some((op, a, b)) = self.word() {
            let is_pair = self.reg(0).is_some_and(|reg| reg.width == 2);
            let high = |low: Source| match low.register {
                register if is_pair && register != Register::ZERO => register.plus(1).into(),
                _ => 0.into(),
            };
            return Ok(Aux::Words { op, operands: [[a, b], [high(a), high(b)]] });
        }
        let pick = |first, second| {
            let operands = [self.register(1).plus(first), self.register(2).plus(second)];
            Aux::Words { op: WordOp::Or, operands: operands.map(|register| [register.into(), 0.into()]) }
        };
        let index = self.0.csr().unwrap_or(0);
        Ok(match self.0.opcode {
            Sort4x32lo => pick(0, 0),
            Sort4x32hi => pick(1, 1),
            Roll32 => pick(1, 0),
            Uget => Aux::Get { index },
            Uput => Aux::Put { index, from: self.register(1) },
            _ => Aux::Float(self.float(target)?),
        })
    }

    fn float(self, target: Target) -> Result<Float, FaultKind> {
        use Opcode::*;
        let (opcode, immediate) = (self.0.opcode, self.number());
        let with_flags_below = |known: u32| match immediate < known {
            true => Ok(FloatOp::Other(opcode)),
            false => Err(FaultKind::NotModelled("this flag value")),
        };
        let op = match (opcode, opcode.meaning()) {
            (_, Meaning::Singles(op)) => FloatOp::Singles(op),
            (_, Meaning::Halves(op)) => FloatOp::Halves(op),
            (_, Meaning::Matrix(op)) if op.pattern == Pattern::Slic && op.input == Type::F32 => {
                return Err(FaultKind::NotModelled("SLIC on `f32`"));
            }
            (_, Meaning::Matrix(op)) => {
                FloatOp::Matrix(op, op.flags(immediate).ok_or(FaultKind::NotModelled("this flag value"))?)
            }
            (_, Meaning::Fp8) => return Err(FaultKind::NotModelled("8-bit floating point")),
            (F32int, _) => {
                FloatOp::Round(Rounding::from_code(immediate).ok_or(FaultKind::Invalid("no such rounding mode"))?)
            }
            (F16v2gina | F32v2gina, _) if immediate > 1 && target == Target::Ipu1 => {
                return Err(FaultKind::Invalid("this tile has one set of accumulators"));
            }
            (F16v2gina | F32v2gina, _) => with_flags_below(4)?,
            (F16v4stacc | F16v4istacc, _) => with_flags_below(2)?,
            (F32v2aop, _) => with_flags_below(1)?,
            _ => FloatOp::Other(opcode),
        };
        let mut sources = self.0.registers().filter(|(_, role)| role.reads());
        let mut source = || sources.next().map_or((Register::ZERO, 0), |(reg, _)| (Register::of(reg), reg.width));
        let broadcast = self.broadcast();
        let words = self.destination().map_or(0, |reg| reg.width);
        let (x, y) = (source(), source());
        let pairs = [x, y].map(|(first, count)| [first, if count > 1 { first.plus(1) } else { Register::ZERO }]);
        let has_short_cut = op.has_short_cut();
        Ok(Float { op, x, y, pairs, has_short_cut, broadcast, words, immediate: immediate as u16 })
    }
}

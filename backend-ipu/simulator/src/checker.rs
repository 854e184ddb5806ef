//! Checks each bundle against the launch's contract, just before it runs.
//!
//! Beside every register, accumulator and byte of scratch it keeps the bits that are undefined. Such
//! bits may be copied, permuted and masked. They may not reach float arithmetic, an output, an
//! address or a branch.

use crate::definedness::{Tracked, everywhere};
use crate::regions::Regions;
use codelet_ir::isa::matrix::{Flags, MatrixOp};
use codelet_ir::isa::units::Weights;
use codelet_ir::isa::{AccessKind, Opcode, Reg, RegSet, WordOp, csr};
use codelet_ir::types::Type;
use codelet_machine::accumulators::Accumulators;
use codelet_machine::datapath::{self, Datapath};
use codelet_machine::step::{Access, Aux, Control, Float, FloatOp, Main, Register, Source, Step, Test};
use codelet_machine::{
    Context, Contract, DataMap, FaultKind, Launch, Memory, Mode, Program, SUPERVISOR, Stop, Use, WORKERS,
};

/// The undefined bits of one context.
#[derive(Clone)]
struct Shadow {
    registers: [u32; Register::COUNT],
    accumulators: Accumulators,
    tas: u32,
}

pub struct Checker<'a> {
    map: DataMap,
    mode: &'a Mode,
    regions: Regions<'a>,
    shadows: [Shadow; WORKERS + 1],
    /// Their undefined bits.
    weights: Weights,
    /// Likewise. PopLibs sets it from past the end of a table, once it has no more weights to load.
    weight_address: u32,
    allows_any_read: bool,
}

#[inline(always)]
fn require(undefined: u32, purpose: impl FnOnce() -> Use) -> Result<(), Stop> {
    if undefined == 0 { Ok(()) } else { Err(Box::new(FaultKind::Undefined(purpose()))) }
}

impl<'a> Checker<'a> {
    pub fn new(program: &'a Program, launch: &'a Launch, contract: &'a Contract) -> Checker<'a> {
        let shadow = Shadow { registers: [0; Register::COUNT], accumulators: Accumulators([!0; 32]), tas: !0 };
        let regions = Regions::new(&program.image, launch, contract);
        Checker {
            map: program.map,
            mode: &launch.mode,
            regions,
            weights: Weights::all(if contract.allows_any_read { 0 } else { !0 }),
            weight_address: 0,
            allows_any_read: contract.allows_any_read,
            shadows: std::array::from_fn(|_| shadow.clone()),
        }
    }

    pub fn start(&mut self, context: &Context, is_again: bool) {
        let shadow = &mut self.shadows[context.id];
        if is_again {
            // Nothing shows that it survives.
            shadow.tas = !0;
            return;
        }
        RegSet::GENERAL.iter().for_each(|reg| shadow.registers[Register::of(reg).index()] = !0);
        let define = |register: Register| shadow.registers[register.index()] = 0;
        if let Some((convention, arguments)) = self.mode.call_of(context.id) {
            let stack = convention.has_stack.then_some(Reg::SP);
            let given = [Reg::m(convention.link)].into_iter().chain(stack).map(Register::of);
            arguments.iter().filter_map(|&(slot, _)| Register::of_slot(slot)).chain(given).for_each(define);
        } else if context.id == SUPERVISOR {
            [Reg::m(0), Reg::LR, Reg::SP].map(Register::of).into_iter().for_each(define);
        }
    }

    /// What was written before this cannot race with what is written after it.
    pub fn synchronise(&mut self) {
        self.regions.synchronise();
    }

    #[inline(always)]
    pub fn check(&mut self, step: &Step, context: &Context, memory: &Memory) -> Result<(), Stop> {
        let shadow = &mut self.shadows[context.id];
        if self.allows_any_read {
            *shadow = Shadow { registers: [0; Register::COUNT], accumulators: Accumulators::default(), tas: 0 };
        }
        let mut bundle = Bundle { context, memory, shadow, map: &self.map, regions: &mut self.regions };
        let result = bundle.aux(&step.aux, &self.weights)?;
        match step.main {
            Main::Data(ref data) => datapath::run(&mut bundle, data)?,
            Main::Control(control) => bundle.control(control)?,
            Main::Get { to, index } => {
                let undefined = if index == csr::WSR { !Context::ID_MASK } else { 0 };
                bundle.write(to, Tracked { value: 0, undefined });
            }
            Main::Put { index: csr::CCCSLOAD, from } => self.weight_address = bundle.read(from).undefined,
            Main::Put { index, from } => {
                require(bundle.read(from).undefined, || Use::ControlRegister)?;
                if index == csr::CR {
                    self.weights = Weights::all(0);
                }
            }
            Main::LoadWeights { first, count } => {
                let (address, bytes) = (context.weight_address, 8 * u32::from(count));
                require(self.weight_address, || Use::Address)?;
                self.map.check(address, bytes)?;
                let undefined = self.regions.load(address, bytes, SUPERVISOR)?;
                let words = self.weights.0[first.into()..][..count.into()].as_flattened_mut();
                words.iter_mut().zip(0..).for_each(|(word, n)| *word = (undefined >> (32 * n)) as u32);
            }
            Main::Run { entry, base, .. } => {
                require(bundle.read(entry).undefined | bundle.read(base).undefined, || Use::Address)?;
            }
            Main::Nop | Main::Sync | Main::Fail(_) => {}
        }
        shadow.registers[step.aux_to[0].index()] = result[0];
        shadow.registers[step.aux_to[1].index()] = result[1];
        if let Main::Control(Control::Jump(to)) = &step.main
            && let Some((convention, _)) = self.mode.call_of(context.id)
            && context.get(*to) == Context::RETURN_ADDRESS
            && let Some((ty, slot)) = convention.result
            && let Some(register) = Register::of_slot(slot)
        {
            require(shadow.registers[register.index()] & ty.mask(), || Use::Result)?;
        }
        Ok(())
    }
}

/// The check of one bundle. It changes the shadow and never the context.
struct Bundle<'b, 'a> {
    context: &'b Context,
    memory: &'b Memory,
    shadow: &'b mut Shadow,
    regions: &'b mut Regions<'a>,
    map: &'b DataMap,
}

impl Bundle<'_, '_> {
    fn control(&mut self, control: Control) -> Result<(), Stop> {
        let undefined = match control {
            Control::Branch { test, on, .. } | Control::Exit { test, on } => match test {
                Test::Always => 0,
                Test::Zero | Test::NotZero => u32::from(!self.read(on).decides_zero()),
                Test::Negative | Test::NotNegative => self.read(on).undefined >> 31,
            },
            Control::CountDown { counter: register, .. } | Control::Jump(register) => self.read(register).undefined,
            Control::Call { link, .. } => {
                self.write(link, Tracked { value: 0, undefined: 0 });
                0
            }
            Control::Repeat { count, .. } => {
                let (count, limit) = (self.source(count), self.map.target.max_repeat_count());
                if count.undefined == 0 && count.value > limit {
                    return Err(Box::new(FaultKind::RepeatCount { count: count.value, limit }));
                }
                count.undefined
            }
        };
        require(undefined, || Use::Control)
    }

    /// Gives the undefined bits of the result.
    #[inline(always)]
    fn aux(&mut self, aux: &Aux, weights: &Weights) -> Result<[u32; 2], Stop> {
        Ok(match *aux {
            Aux::Nop => [0; 2],
            Aux::Words { op, operands: [low, high] } => {
                let mut word = |[a, b]: [Source; 2]| Tracked::compute(op, self.source(a), self.source(b)).undefined;
                [word(low), word(high)]
            }
            Aux::Float(ref float @ Float { op: FloatOp::Matrix(op, flags), .. }) => {
                self.shadow.matrix(float, op, flags, weights)?
            }
            Aux::Float(ref float) => self.shadow.float(float)?,
            Aux::Get { index } => [if index == csr::TAS { self.shadow.tas } else { 0 }, 0],
            Aux::Put { index, from } => {
                let written = self.read(from);
                match index {
                    csr::TAS => self.shadow.tas = written.undefined,
                    _ => require(written.undefined, || Use::ControlRegister)?,
                }
                if index == csr::FP_CLR && written.value & Context::CLEAR_ACCUMULATORS != 0 {
                    self.shadow.accumulators = Accumulators::default();
                }
                [0; 2]
            }
        })
    }
}

/// The undefined bits of a pair of `f32` once it is narrowed.
fn narrowed([low, high]: [u32; 2]) -> u32 {
    everywhere(low) >> 16 | everywhere(high) << 16
}

impl Shadow {
    /// Whatever reaches a sum must be defined. The queue only moves its entries.
    fn matrix(&mut self, float: &Float, op: MatrixOp, flags: Flags, weights: &Weights) -> Result<[u32; 2], Stop> {
        let ([x, y], mut operands) = (float.operands(&self.registers), 0);
        let widened = [y[0] & 0xFFFF, y[0] >> 16, y[1] & 0xFFFF, y[1] >> 16].map(everywhere);
        let partials = if op.partial == Type::F32 { [y[0], y[1], 0, 0] } else { widened };
        let add = |sum, [low, high]: [u32; 2]| {
            operands |= sum | low | high;
            0
        };
        let [a, b, c, d] = op.run(&mut self.accumulators.0, flags, weights, partials, add).unwrap_or([!0; 4]);
        require(operands | x[0] | x[1], || Use::Arithmetic)?;
        Ok(if op.result == Type::F32 { [a, b] } else { [narrowed([a, b]), narrowed([c, d])] })
    }

    /// Reading an unset accumulator out is allowed, since priming a loop does it; the result is undefined.
    #[inline(always)]
    fn float(&mut self, float: &Float) -> Result<[u32; 2], Stop> {
        use Opcode::*;
        let [x, y] = float.operands(&self.registers);
        let mut operands = x[0] | x[1] | y[0] | y[1];
        if float.x.1 == 4 {
            operands = float.quad(&self.registers).into_iter().fold(0, |all, word| all | word);
        }
        let (accumulators, immediate) = (&mut self.accumulators, u32::from(float.immediate));
        let FloatOp::Other(opcode) = float.op else { return require(operands, || Use::Arithmetic).map(|()| [0; 2]) };
        let (operands, result) = match opcode {
            F16tof32 => (x[0] & 0xFFFF, [0; 2]),
            F32class | F32v2class => (0, [everywhere(x[0]) & 0xFF | everywhere(x[1]) & 0xFF00, 0]),
            F16v2class | F16v4class => {
                let lanes = [x[0] & 0xFFFF, x[0] >> 16, x[1] & 0xFFFF, x[1] >> 16];
                (0, [u32::from_le_bytes(lanes.map(|lane| everywhere(lane) as u8)), 0])
            }
            F32v2rmask | F16v4rmask => (y[0] & 0x1_FFFF, x),
            F32v2gina => (0, accumulators.shift(immediate, x)),
            F16v2gina => (operands, [narrowed(accumulators.shift(immediate, [0; 2])), 0]),
            F16v4stacc => (0, accumulators.read_column(immediate)),
            F16v4istacc => (0, accumulators.insert_rows(immediate, x, y)),
            F32v2axpy => (operands | self.tas, [0, 1].map(|lane| std::mem::take(accumulators.lane(lane)))),
            F16v4mix => {
                let mut take = |lane| std::mem::take(accumulators.lane(lane));
                (operands | self.tas, [narrowed([take(0), take(1)]), narrowed([take(2), take(3)])])
            }
            F16v4gacc => (0, [0, 4].map(|entry| narrowed([accumulators.0[entry], accumulators.0[entry + 2]]))),
            _ => ((0..float.accumulated_lanes()).fold(operands, |all, lane| all | *accumulators.lane(lane)), [0; 2]),
        };
        require(operands, || Use::Arithmetic).map(|()| result)
    }
}

impl Datapath for Bundle<'_, '_> {
    type Word = Tracked;
    type Error = Stop;

    #[inline(always)]
    fn source(&mut self, source: Source) -> Tracked {
        Tracked { value: self.context.value(source), undefined: self.shadow.registers[source.register.index()] }
    }

    #[inline(always)]
    fn write(&mut self, register: Register, value: Tracked) {
        self.shadow.registers[register.written().index()] = value.undefined;
    }

    #[inline(always)]
    fn compute(&mut self, op: WordOp, a: Tracked, b: Tracked) -> Tracked {
        Tracked::compute(op, a, b)
    }

    fn select(&mut self, condition: Tracked, then: Tracked, otherwise: Tracked) -> Tracked {
        let chosen = if condition.value != 0 { then } else { otherwise };
        let either = then.undefined | otherwise.undefined | then.value ^ otherwise.value;
        if condition.decides_zero() { chosen } else { Tracked { undefined: either, ..chosen } }
    }

    #[inline(always)]
    fn check(&mut self, address: Tracked, bytes: u32) -> Result<(), Stop> {
        require(address.undefined, || Use::Address)?;
        self.map.check(address.value, bytes)
    }

    fn check_interleaved(&mut self, address: Tracked) -> Result<(), Stop> {
        self.map.check_interleaved(address.value)
    }

    #[inline(always)]
    fn check_apart(&mut self, first: Tracked, second: Tracked) -> Result<(), Stop> {
        self.map.check_apart(first.value, second.value)
    }

    #[inline(always)]
    fn transfer(&mut self, access: Access, address: Tracked) -> Result<(), Stop> {
        let (address, bytes) = (address.value, u32::from(access.bytes));
        // The commonest accesses are of one register or a pair.
        let ends = [access.register, access.register.plus(u8::from(bytes == 8))];
        if access.kind == AccessKind::Store {
            let is_defined = self.read(ends[0]).undefined | self.read(ends[1]).undefined == 0;
            if is_defined && self.regions.store_in_output(address, bytes, self.context.id)? {
                return Ok(());
            }
        } else if bytes <= 8 && self.regions.is_in_field(address, bytes) {
            ends.into_iter().for_each(|register| self.write(register, Tracked { value: 0, undefined: 0 }));
            return Ok(());
        }
        self.transfer_by_bytes(access, address)
    }
}

impl Bundle<'_, '_> {
    #[inline(never)]
    fn transfer_by_bytes(&mut self, access: Access, address: u32) -> Result<(), Stop> {
        let id = self.context.id;
        if access.kind != AccessKind::Store {
            let undefined = self.regions.load(address, access.bytes.into(), id)?;
            for n in 0..access.bytes.div_ceil(4) {
                let undefined = access.extend((undefined >> (32 * n)) as u32);
                self.write(access.register.plus(n), Tracked { value: 0, undefined });
            }
            return Ok(());
        }
        let old = self.memory.read(address, access.bytes.into()).unwrap_or_default();
        for (n, old) in old.as_chunks::<4>().0.iter().enumerate() {
            let word = self.read(access.register.plus(n as u8));
            self.regions.store(address + 4 * n as u32, word.value ^ u32::from_le_bytes(*old), word.undefined, id)?;
        }
        Ok(())
    }
}

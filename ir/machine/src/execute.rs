//! Runs one bundle on one context.

use super::datapath::{self, Datapath};
use super::step::{Access, Aux, Control, Main, Register, Source, Step};
use super::{Context, DataMap, Event, FaultKind, Memory, Program, SUPERVISOR, Stop};
use codelet_ir::isa::{AccessKind, WordOp};

impl Program {
    /// The step that `context` is to run next.
    #[inline(always)]
    pub fn fetch(&self, context: &Context, step_limit: u64) -> Result<&Step, Stop> {
        let step = self.step(context.pc).ok_or_else(|| Box::new(FaultKind::NoInstruction { address: context.pc }))?;
        if step.for_supervisor.is_some_and(|for_supervisor| for_supervisor != (context.id == SUPERVISOR)) {
            return Err(Box::new(FaultKind::Invalid("this kind of context cannot run it")));
        }
        if context.slots + u64::from(step.slots) > step_limit {
            return Err(Box::new(FaultKind::StepLimit(step_limit)));
        }
        Ok(step)
    }

    /// Runs `step` and moves on, unless it ends in an event or a fault.
    #[inline(always)]
    pub fn execute(&self, step: &Step, context: &mut Context, memory: &mut Memory) -> Result<(), Stop> {
        // The aux result is held back, so that both halves read the old registers.
        let result = context.run_aux(&step.aux)?;
        let mut next = step.next;
        match &step.main {
            Main::Nop => {}
            Main::Data(data) => datapath::run(&mut Numbers { context, memory, map: &self.map }, data)?,
            Main::Control(control) => next = self.control(control, context, next)?,
            system => next = self.system(system, context, memory, next)?,
        }
        context.registers[step.aux_to[0].index()] = result[0];
        context.registers[step.aux_to[1].index()] = result[1];
        context.slots += u64::from(step.slots);
        if next == context.repeat_end && context.repeat_count != 0 {
            context.repeat_count -= 1;
            if context.repeat_count != 0 {
                next = context.repeat_first;
            }
        }
        context.pc = next;
        Ok(())
    }

    /// Gives the next address.
    #[inline(always)]
    fn control(&self, control: &Control, context: &mut Context, next: u32) -> Result<u32, Stop> {
        let target = match *control {
            Control::Branch { test, on, target } if test.holds(context.get(on)) => target,
            Control::CountDown { counter, target } if context.get(counter) != 0 => {
                context.set(counter, context.get(counter) - 1);
                target
            }
            Control::Branch { .. } | Control::CountDown { .. } => return Ok(next),
            Control::Call { link, target } => {
                context.set(link, next);
                target
            }
            Control::Jump(to) if context.is_called && context.get(to) == Context::RETURN_ADDRESS => {
                context.event = Some(Event::Return);
                context.pc
            }
            Control::Jump(to) => context.get(to),
            Control::Repeat { count, end } => {
                // Guess: the bits of a count above the limit are dropped.
                context.repeat_count = context.value(count) & self.map.target.max_repeat_count();
                (context.repeat_first, context.repeat_end) = (next, end);
                return Ok(if context.repeat_count == 0 { end } else { next });
            }
            Control::Exit { test, on } => {
                context.event = Some(Event::Exit(test.holds(context.get(on))));
                context.pc
            }
        };
        // The branch takes the blame for a bad target, since the target has no line.
        self.step(target).map(|_| target).ok_or_else(|| Box::new(FaultKind::NoInstruction { address: target }))
    }

    #[cold]
    fn system(&self, main: &Main, context: &mut Context, memory: &Memory, next: u32) -> Result<u32, Stop> {
        match *main {
            Main::Get { to, index } => context.set(to, context.read_control(index)?),
            Main::Put { index, from } => context.write_control(index, context.get(from))?,
            Main::Run { entry, base, offset, all } => {
                let (entry, base) = (context.get(entry), context.get(base));
                self.step(entry).ok_or(FaultKind::NoInstruction { address: entry })?;
                if !base.is_multiple_of(4) {
                    return Err(Box::new(FaultKind::Misaligned { address: base, bytes: 4 }));
                }
                let relative = base.wrapping_add(offset + self.map.target.memory().start);
                let vertex_base = if all { base } else { relative };
                context.event = Some(Event::Run { entry, vertex_base, stride: all.then_some(offset) });
            }
            Main::Sync => context.event = Some(Event::Sync),
            Main::LoadWeights { first, count } => {
                let (address, bytes) = (context.weight_address, 8 * u32::from(count));
                self.map.check(address, bytes)?;
                let loaded = memory.read(address, bytes as usize).ok_or(FaultKind::Unmapped { address })?;
                let words = context.weights.0[first.into()..].as_flattened_mut().iter_mut();
                words.zip(loaded.as_chunks().0).for_each(|(word, bytes)| *word = u32::from_le_bytes(*bytes));
                context.weight_address += bytes;
            }
            Main::Fail(ref fault) => return Err(fault.clone()),
            Main::Nop | Main::Data(_) | Main::Control(_) => {}
        }
        Ok(if context.event.is_some() { context.pc } else { next })
    }
}

impl Context {
    /// Runs the aux half of a bundle, all but writing its result to the registers.
    #[inline(always)]
    pub fn run_aux(&mut self, aux: &Aux) -> Result<[u32; 2], Stop> {
        Ok(match *aux {
            Aux::Nop => [0; 2],
            Aux::Words { op, operands: [[a, b], [c, d]] } => {
                [op.apply(self.value(a), self.value(b)), op.apply(self.value(c), self.value(d))]
            }
            Aux::Float(ref float)
                if float.has_short_cut
                    && let Some(result) = self.run_ordinary_float(float) =>
            {
                result
            }
            Aux::Float(ref float) => {
                let earlier = std::mem::take(&mut self.fpu.status);
                let result = self.run_float(float);
                let flags = self.fpu.status & self.fpu.control.traps();
                self.fpu.status |= earlier;
                if flags != 0 {
                    return Err(Box::new(FaultKind::FloatingPoint { flags }));
                }
                result
            }
            Aux::Get { index } => [self.read_control(index)?, 0],
            Aux::Put { index, from } => self.write_control(index, self.get(from)).map(|()| [0; 2])?,
        })
    }
}

/// The datapath that computes.
struct Numbers<'a> {
    context: &'a mut Context,
    memory: &'a mut Memory,
    map: &'a DataMap,
}

impl Numbers<'_> {
    #[inline(always)]
    fn words<const BYTES: usize>(&mut self, access: Access, address: u32) -> Option<()> {
        let (words, _) = self.memory.slice_mut(address, BYTES)?.as_chunks_mut::<4>();
        let mut n = 0;
        while n < BYTES / 4 {
            let register = access.register.plus(n as u8);
            match access.kind {
                AccessKind::Store => words[n] = self.context.get(register).to_le_bytes(),
                _ => self.context.set(register, u32::from_le_bytes(words[n])),
            }
            n += 1;
        }
        Some(())
    }

    #[inline(always)]
    fn part_word(&mut self, access: Access, address: u32) -> Option<()> {
        let loaded = match *self.memory.read(address, access.bytes.into())? {
            [low, high] => u16::from_le_bytes([low, high]),
            ref byte => (*byte.first()?).into(),
        };
        self.context.set(access.register, access.extend(loaded.into()));
        Some(())
    }
}

impl Datapath for Numbers<'_> {
    type Word = u32;
    type Error = Stop;

    #[inline(always)]
    fn source(&mut self, source: Source) -> u32 {
        self.context.value(source)
    }

    #[inline(always)]
    fn write(&mut self, register: Register, value: u32) {
        self.context.set(register, value);
    }

    #[inline(always)]
    fn compute(&mut self, op: WordOp, a: u32, b: u32) -> u32 {
        op.apply(a, b)
    }

    #[inline(always)]
    fn with_constant(&mut self, op: WordOp, a: u32, constant: u32) -> u32 {
        op.apply(a, constant)
    }

    #[inline(always)]
    fn select(&mut self, condition: u32, then: u32, otherwise: u32) -> u32 {
        if condition != 0 { then } else { otherwise }
    }

    #[inline(always)]
    fn check(&mut self, address: u32, bytes: u32) -> Result<(), Stop> {
        self.map.check(address, bytes)
    }

    #[inline(always)]
    fn check_interleaved(&mut self, address: u32) -> Result<(), Stop> {
        self.map.check_interleaved(address)
    }

    #[inline(always)]
    fn check_apart(&mut self, first: u32, second: u32) -> Result<(), Stop> {
        self.map.check_apart(first, second)
    }

    #[inline(always)]
    fn transfer(&mut self, access: Access, address: u32) -> Result<(), Stop> {
        match access.bytes {
            4 => self.words::<4>(access, address),
            8 => self.words::<8>(access, address),
            16 => self.words::<16>(access, address),
            _ => self.part_word(access, address),
        }
        .ok_or_else(|| Box::new(FaultKind::Unmapped { address }))
    }
}

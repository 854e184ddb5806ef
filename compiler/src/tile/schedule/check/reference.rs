//! Walks the machine IR with symbolic words, and records what it does.

use super::super::frame::register_of;
use super::super::op::{Place, Source};
use super::Case;
use super::paths::Paths;
use super::symbols::{Hidden, Origin, Quality, Word, Words};
use super::trace::{Access, Decision, Trace, Transfer};
use crate::tile::mir::{Arg, BlockId, Edge, Exit, Input, Inst, Op, Repeat, Value};
use codelet_ir::isa::{Opcode, Reg, State};
use codelet_ir::signature::Slot;
use smallvec::smallvec;

pub fn at_entry(reg: Reg) -> Word {
    Word::initial(Origin::Register, Place::of(reg).cell())
}

/// The stack pointer once the frame is set up.
pub fn frame_base(case: Case) -> Word {
    let top = at_entry(if case.convention.is_some() { Reg::SP } else { Reg::WORKER_BASE });
    top.plus(Word::number(-(case.claims.placement.stack_bytes as i32)))
}

pub fn locals_base(case: Case) -> Word {
    let (is_on_stack, offset) = case.claims.placement.locals;
    if is_on_stack { frame_base(case) } else { at_entry(Reg::WORKER_BASE) }.plus(Word::number(offset as i32))
}

struct Walk<'a> {
    case: Case<'a>,
    values: Vec<[Word; 4]>,
    trace: Trace,
    trip: Option<(usize, u32)>,
}

pub fn run(case: Case, paths: &mut Paths) -> Result<Trace, String> {
    let function = case.function;
    let (accesses, turns, constants, strays, decisions, counts, result, steps) = Default::default();
    let hidden = Hidden::new(Word::UNDEFINED);
    let trace = Trace { accesses, turns, constants, strays, decisions, counts, hidden, result, steps };
    let mut walk = Walk { case, values: vec![[Word::UNDEFINED; 4]; function.classes.len()], trace, trip: None };
    let slots = case.convention.iter().flat_map(|convention| convention.arguments.iter().flatten());
    for (param, &slot) in function[BlockId::ENTRY].params.iter().zip(slots) {
        walk.values[param.index()][0] = match slot {
            Slot::Stack(word) => Word::initial(Origin::Stack, word as usize),
            _ => register_of(slot).map_or(Word::UNDEFINED, at_entry),
        };
    }
    let mut id = BlockId::ENTRY;
    loop {
        if function[id].repeat().is_none() {
            walk.insts(id);
        }
        let edge: &Edge = match &function[id].exit {
            Exit::Jump(edge) => edge,
            &Exit::Branch { test, value, ref yes, ref no, .. } => {
                let holds = paths.branch(id, [yes.to, no.to]);
                let queue = walk.trace.decisions.entry(case.claims.early_branches.contains(&id).then_some(id));
                queue.or_default().push_back(Decision { test, value: walk.values[value.index()][0], holds });
                if holds { yes } else { no }
            }
            Exit::Repeat(repeat) => {
                walk.repeat(id, repeat, paths.trips(id))?;
                &repeat.done
            }
            Exit::Return(value) => {
                walk.trace.result = value.map(|value| walk.values[value.index()][0]);
                return Ok(walk.trace);
            }
            Exit::Unreachable => return Err(format!("the walk reached b{}, which has no exit", id.0)),
        };
        id = edge.to;
        walk.pass(id, &edge.args);
    }
}

impl Walk<'_> {
    fn pass(&mut self, to: BlockId, args: &[Value]) {
        let values: Vec<[Word; 4]> = args.iter().map(|arg| self.values[arg.index()]).collect();
        self.case.function[to].params.iter().zip(values).for_each(|(param, value)| self.values[param.index()] = value);
    }

    fn repeat(&mut self, id: BlockId, repeat: &Repeat, trips: u32) -> Result<(), String> {
        self.trace.counts.entry(id).or_insert((trips, Vec::new())).1.push(self.values[repeat.count.index()][0]);
        let run = self.trace.steps;
        for trip in 0..trips {
            self.trip = repeat.independent.then_some((run, trip));
            self.insts(id);
            self.pass(id, &repeat.next);
        }
        self.trip = None;
        for (inst, index) in self.case.function[id].insts.iter().zip(0..) {
            if matches!(inst.op, Op::Delayed(_)) {
                self.trace.hidden.accumulators = [Word::UNDEFINED; 8];
            }
            let source = Source { block: id, index };
            let (Some(memory), Some(&overshoot)) = (inst.memory, self.case.claims.overshoots.get(&source)) else {
                continue;
            };
            if overshoot > memory.read_ahead {
                return Err(format!("instruction {index} of b{} reads {overshoot} trips ahead", id.0));
            } else if memory.regions == 0 {
                *self.trace.strays.entry(source).or_default() += u32::from(overshoot);
            } else {
                self.trace.turns.entry(source).or_default().extend((0..overshoot).map(|_| None));
            }
        }
        Ok(())
    }

    fn insts(&mut self, block: BlockId) {
        let function = self.case.function;
        self.trace.steps += 1 + function[block].insts.len();
        for (inst, index) in function[block].insts.iter().zip(0..) {
            let mut sources = Words::new();
            for &arg in &inst.args {
                match arg {
                    Arg::Value(value) => {
                        sources.extend_from_slice(&self.values[value.index()][..function.class(value).words() as usize])
                    }
                    Arg::BroadcastLow(value) => sources.push(self.values[value.index()][0]),
                    Arg::BroadcastHigh(value) => {
                        sources.push(Word::of(Origin::HighHalf, [self.values[value.index()][0]]))
                    }
                    Arg::Imm(number) => sources.push(Word::number(number)),
                }
            }
            let count = inst.results.iter().map(|&result| function.class(result).words() as usize).sum();
            let mut words = self.inst(inst, Source { block, index }, &sources, count).into_iter();
            for &result in &inst.results {
                let own = &mut self.values[result.index()][..function.class(result).words() as usize];
                own.iter_mut().zip(&mut words).for_each(|(own, word)| *own = word);
            }
        }
    }

    fn inst(&mut self, inst: &Inst, source: Source, sources: &[Word], count: usize) -> Words {
        let hidden = &mut self.trace.hidden;
        match inst.op {
            Op::Machine(opcode) if inst.memory.is_some() => self.access(opcode, inst, source, sources, count),
            Op::Machine(opcode) => hidden.run(opcode, sources, count),
            Op::Const(bits) => smallvec![Word::number(bits as i32); count],
            Op::Undefined => smallvec![Word::UNDEFINED; count],
            Op::VertexBase => smallvec![at_entry(Reg::VERTEX_BASE)],
            Op::Locals => smallvec![locals_base(self.case)],
            Op::Part(first) => sources[first.into()..].into(),
            Op::Join | Op::ToAux => sources.into(),
            Op::Delayed(delayed) => {
                // The steps take the arguments in order.
                let (mut arguments, mut result) = (sources.iter().copied(), Words::new());
                for step in delayed.steps() {
                    let mut words = Words::new();
                    for input in step.inputs {
                        match input {
                            Input::Argument(_, class) => words.extend(arguments.by_ref().take(class.words() as usize)),
                            Input::Zero(class) => words.extend((0..class.words()).map(|_| Word::ZERO)),
                            Input::ZeroImmediate => words.push(Word::ZERO),
                        }
                    }
                    result = hidden.run(step.opcode, &words, step.output.map_or(0, |class| class.words() as usize));
                }
                result
            }
        }
    }

    fn access(&mut self, opcode: Opcode, inst: &Inst, source: Source, sources: &[Word], count: usize) -> Words {
        let (transfer, pointer) =
            Transfer::new(opcode, sources).unwrap_or_else(|| (Transfer::opaque(opcode, sources), None));
        let regions = inst.memory.map_or(0, |memory| memory.regions);
        let is_store = opcode.hidden_writes().intersects(State::MEMORY);
        let version = if regions == 0 && !is_store { 0 } else { self.trace.accesses.len() + 1 };
        let mut words = transfer.loaded(version, count - usize::from(pointer.is_some()));
        words.extend(pointer);
        if version > 0 {
            self.trace.turns.entry(source).or_default().push_back(Some(version - 1));
            let half = inst.memory.is_some_and(|memory| memory.is_in_second_half);
            let trip = self.trip.map(|(run, trip)| (run, 2 * trip + u32::from(half)));
            self.trace.accesses.push(Access { transfer, is_store, regions, trip, is_done: false });
        } else if transfer.address.quality == Quality::Undefined {
            self.trace.strays.insert(source, u32::MAX / 2);
        } else {
            self.trace.constants.insert((transfer.opcode, transfer.address.bits));
        }
        words
    }
}

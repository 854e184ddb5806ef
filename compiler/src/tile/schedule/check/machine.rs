//! Runs the final bundles on symbolic words, and matches what they do with a trace.

use super::super::frame::register_of;
use super::super::op::{Claim, Place, Source};
use super::super::pipeline::LAST_STRIDE_BACKWARDS;
use super::reference::{at_entry, frame_base, locals_base};
use super::symbols::{Hidden, Origin, Quality, Word, Words};
use super::trace::{Trace, Transfer};
use super::{Case, Claims};
use crate::tile::mir::Test;
use codelet_ir::isa::{Broadcast, Instr, Label, Meaning, Opcode, Operand, Reg, RegSet, Role, State};
use codelet_ir::signature::Slot;
use codelet_ir::target::Target;
use codelet_ir::vliw::{self, Bundle, Item};
use rustc_hash::FxHashMap;
use smallvec::smallvec;

pub struct Program {
    bundles: Vec<Bundle>,
    labels: FxHashMap<Label, usize>,
    has_run: Vec<bool>,
}

struct Machine<'a> {
    case: Case<'a>,
    trace: Trace,
    registers: [Word; 32],
    hidden: Hidden,
    /// Scratch and stack words, by address.
    frame: FxHashMap<u64, Word>,
    /// The three addresses behind the low word of each packed pair.
    packed: FxHashMap<u64, [Word; 3]>,
    /// For each word whose last field of strides has been set to -1, what it held before.
    first_fields: FxHashMap<u64, Word>,
    first_undone: usize,
}

enum Control {
    Next,
    Jump(Label),
    Repeat { count: u64, bundles: usize },
    Stop,
}

fn require(holds: bool, message: &str) -> Result<(), String> {
    if holds { Ok(()) } else { Err(message.to_owned()) }
}

impl Program {
    pub fn new(function: &vliw::Function, claims: &Claims) -> Result<Program, String> {
        let (mut bundles, mut labels) = (Vec::new(), FxHashMap::default());
        for item in &function.items {
            if let Item::Label(label) = item {
                labels.insert(*label, bundles.len());
            }
            bundles.extend(item.bundles());
        }
        require(claims.bundles.len() == bundles.len(), "the claims do not match the bundles")?;
        let has_run = bundles.iter().map(|bundle| bundle.ops().all(|op| op.instr.is_nop())).collect();
        Ok(Program { bundles, labels, has_run })
    }

    pub fn has_all_run(&self) -> bool {
        !self.has_run.contains(&false)
    }

    pub fn run(&mut self, case: Case, trace: Trace) -> Result<(), String> {
        let registers = std::array::from_fn(|cell| Place::new(cell, 1).reg());
        let registers = registers.map(|reg| if reg.is_zero() { Word::ZERO } else { at_entry(reg) });
        let hidden = Hidden::new(Word::initial(Origin::State, 3));
        let limit = 64 * trace.steps + 16 * self.bundles.len();
        let (frame, packed, first_fields) = Default::default();
        let mut machine = Machine { case, trace, registers, hidden, frame, packed, first_fields, first_undone: 0 };
        let (mut at, mut body, mut trips) = (0, 0..0, 0);
        for _ in 0..limit {
            let bundle = self.bundles.get(at).ok_or("the code runs off its end")?;
            self.has_run[at] = true;
            let control = machine.bundle(bundle, case.claims.bundles[at]);
            let place = |message: String| format!("{message}, at `{bundle}` (bundle {at})");
            at = match control.map_err(place)? {
                Control::Stop => return machine.finish().map_err(place),
                Control::Jump(label) => *self.labels.get(&label).ok_or("a label is missing")?,
                Control::Repeat { count, bundles } => {
                    (body, trips) = (at + 1..at + 1 + bundles, count);
                    if count == 0 { body.end } else { body.start }
                }
                Control::Next if at + 1 == body.end && trips > 0 => {
                    trips -= 1;
                    if trips == 0 { body.end } else { body.start }
                }
                Control::Next => at + 1,
            };
        }
        Err("a loop does not end".to_owned())
    }
}

impl Machine<'_> {
    fn bundle(&mut self, bundle: &Bundle, claim: Claim) -> Result<Control, String> {
        let before = self.registers;
        let mut control = Control::Next;
        for (op, claim) in [(&bundle.aux, Claim::None), (&bundle.main, claim)] {
            if let Some(op) = op.as_ref().filter(|op| !op.instr.is_nop()) {
                control = self.instr(&op.instr, claim, &before)?;
            }
        }
        let is_excused = self.trace.hidden.worst_operand == Quality::Undefined;
        require(self.hidden.worst_operand == Quality::Known || is_excused, "junk reaches float arithmetic")?;
        Ok(control)
    }

    fn instr(&mut self, instr: &Instr, claim: Claim, registers: &[Word; 32]) -> Result<Control, String> {
        let (mut sources, mut written) = (Words::new(), smallvec::SmallVec::<[usize; 8]>::new());
        for (&operand, form) in instr.operands.iter().zip(&instr.opcode.forms()[0].operands) {
            let role = form.reg().map_or(Role::Read, |reg| reg.role);
            let cells = operand.reg().map_or(0..0, |reg| Place::of(reg).cells());
            match operand {
                Operand::Imm(number) => sources.push(Word::number(number)),
                Operand::Broadcast(_, Broadcast::High) => {
                    sources.push(Word::of(Origin::HighHalf, [registers[cells.start]]))
                }
                _ if role.reads() => sources.extend_from_slice(&registers[cells.clone()]),
                _ => {}
            }
            written.extend(cells.filter(|_| role.writes()));
        }
        if let Claim::Count(block, less) = claim {
            sources[0] = self.count(block, sources[0], less);
        }
        let mut control = Control::Next;
        let label = instr.operands.last().and_then(|operand| operand.label());
        let words = match (instr.opcode, label) {
            (Opcode::Bri, Some(label)) => return Ok(Control::Jump(label)),
            (opcode, Some(label)) => {
                if !self.is_taken(opcode, sources[0], claim)? {
                    return Ok(Control::Next);
                }
                control = Control::Jump(label);
                smallvec![sources[0].plus(Word::number(-1))]
            }
            (Opcode::Rpt, _) => {
                require(sources[0].bits < 64, "the count is not the loop's")?;
                return Ok(Control::Repeat { count: sources[0].bits, bundles: sources[1].bits as usize + 1 });
            }
            (Opcode::Exitz | Opcode::Br, _) => {
                let expected = self.case.convention.map_or(Word::ZERO, |convention| at_entry(Reg::m(convention.link)));
                return require(sources[0] == expected, "it leaves the wrong way").map(|()| Control::Stop);
            }
            (Opcode::Tapack, _) => self.pack([sources[0], sources[1], sources[2]]),
            (Opcode::Ld2x64pace | Opcode::Ldst64pace | Opcode::Ld2xst64pace | Opcode::St64pace, _) => {
                self.pace(instr.opcode, &sources, claim)?
            }
            (opcode, _) if (opcode.hidden_reads() | opcode.hidden_writes()).intersects(State::MEMORY) => {
                let (transfer, pointer) =
                    Transfer::new(opcode, &sources).unwrap_or_else(|| (Transfer::opaque(opcode, &sources), None));
                let count = written.len() - usize::from(pointer.is_some());
                let mut words = match claim {
                    Claim::Access(source, _) => self.access(source, &transfer, count)?,
                    _ => self.frame_access(&transfer, count)?,
                };
                words.extend(pointer);
                words
            }
            (Opcode::Or, _) if sources[1] == Word::number(LAST_STRIDE_BACKWARDS) => {
                let words = self.hidden.run(Opcode::Or, &sources, 1);
                self.first_fields.insert(words[0].bits, sources[0]);
                words
            }
            (opcode, _) => self.hidden.run(opcode, &sources, written.len()),
        };
        for (cell, word) in written.into_iter().zip(words).filter(|&(cell, _)| !Place::new(cell, 1).is_zero()) {
            self.registers[cell] = word;
        }
        Ok(control)
    }

    /// The number behind a symbol that is said to be a loop's count less `less`.
    fn count(&self, block: crate::tile::mir::BlockId, word: Word, less: u32) -> Word {
        let whole = word.plus(Word::known(less.into()));
        match self.trace.counts.get(&block) {
            Some((trips, symbols)) if symbols.iter().any(|symbol| symbol.accepts(whole)) => {
                Word::number(*trips as i32 - less as i32)
            }
            // A test that is also the guard sees a number on every trip but the first.
            Some((trips, _)) if word.bits < u64::from(*trips) => word,
            _ => Word::of(Origin::State, [word]),
        }
    }

    fn is_taken(&mut self, opcode: Opcode, value: Word, claim: Claim) -> Result<bool, String> {
        let test = if matches!(opcode, Opcode::Brneg | Opcode::Brpos) { Test::Negative } else { Test::NonZero };
        let holds = if let Claim::Branch(block) = claim {
            let queue =
                self.trace.decisions.get_mut(&self.case.claims.early_branches.contains(&block).then_some(block));
            let decision = queue.and_then(|queue| queue.pop_front()).ok_or("a branch too many")?;
            require(decision.test == test && decision.value.accepts(value), "it tests the wrong value")?;
            decision.holds
        } else {
            require(test == Test::NonZero && value.bits < 64, "it tests something other than a count")?;
            value.bits != 0
        };
        Ok(holds != matches!(opcode, Opcode::Brz | Opcode::Brpos))
    }

    fn pack(&mut self, addresses: [Word; 3]) -> Words {
        let low = Word::of(Origin::Packed, addresses);
        self.packed.insert(low.bits, addresses);
        smallvec![low, Word::of(Origin::Packed, [low])]
    }

    fn pace(&mut self, opcode: Opcode, sources: &[Word], claim: Claim) -> Result<Words, String> {
        let (&[ref data @ .., low, high, strides, selectors], Claim::Access(first, [second, third])) = (sources, claim)
        else {
            return Err("a packed access has no counterpart".to_owned());
        };
        let addresses = self.packed.get(&low.bits).filter(|_| high == Word::of(Origin::Packed, [low]));
        let mut addresses = *addresses.ok_or("the addresses were not packed")?;
        let Meaning::Paced(accesses) = opcode.meaning() else { return Err("the access is not packed".to_owned()) };
        let used = accesses.into_iter().enumerate().filter_map(|(which, access)| Some((which, access?.bytes.into())));
        let mut words = Words::new();
        for (turn, ((which, bytes), source)) in used.zip([Some(first), second, third]).enumerate() {
            let (opcode, data) = if which == 2 { (Opcode::St64, data.into()) } else { (Opcode::Ld64, smallvec![]) };
            let transfer = Transfer { opcode, address: addresses[which], data, bytes };
            words.extend(self.access(
                source.ok_or("an access has no counterpart")?,
                &transfer,
                2 - transfer.data.len(),
            )?);
            let stride = match selectors.bits >> (2 * turn) & 3 {
                0 => Word::number(1),
                // The machine IR promises that a computed stride fits the first field.
                1 if strides.bits >> 30 != 0 => self.first_fields.get(&strides.bits).copied().unwrap_or(strides),
                3 if self.first_fields.contains_key(&strides.bits) => Word::number(-1),
                field => Word::number(((strides.bits >> (10 * (field - 1))) as i32) << 22 >> 22),
            };
            addresses[which] = addresses[which].plus(stride.times(Word::number(bytes)));
        }
        words.extend(self.pack(addresses));
        Ok(words)
    }

    fn access(&mut self, source: Source, transfer: &Transfer, count: usize) -> Result<Words, String> {
        let junk = || transfer.loaded(usize::MAX, count).into_iter().map(Word::junk).collect();
        let memory = self.case.function[source.block].insts[source.index as usize].memory.unwrap_or_default();
        if memory.regions == 0 && transfer.data.is_empty() {
            let is_field = (0..0x4000).contains(&transfer.address.above(at_entry(Reg::VERTEX_BASE)));
            if self.trace.constants.contains(&(transfer.opcode, transfer.address.bits))
                || (memory.always_mapped && is_field)
            {
                return Ok(transfer.loaded(0, count));
            }
            let strays = self.trace.strays.entry(source).or_default();
            require(*strays > 0 || memory.always_mapped, "it loads from an address that the machine IR does not")?;
            *strays = strays.saturating_sub(1);
            return Ok(junk());
        }
        let turn = self.trace.turns.get_mut(&source).and_then(|turns| turns.pop_front()).ok_or("an access too many")?;
        let Some(turn) = turn else { return Ok(junk()) };
        let accesses = &mut self.trace.accesses;
        let expected = &accesses[turn].transfer;
        require(
            expected.opcode == transfer.opcode && expected.address.accepts(transfer.address),
            "the address is wrong",
        )?;
        require(expected.data.iter().zip(&transfer.data).all(|(a, &b)| a.accepts(b)), "it stores the wrong value")?;
        let is_overtaken = |earlier: &super::trace::Access| !earlier.is_done && earlier.must_precede(&accesses[turn]);
        require(
            !accesses[self.first_undone..turn].iter().any(is_overtaken),
            "it overtakes an access that it depends on",
        )?;
        accesses[turn].is_done = true;
        self.first_undone += accesses[self.first_undone..].iter().take_while(|access| access.is_done).count();
        Ok(transfer.loaded(turn + 1, count))
    }

    fn frame_access(&mut self, transfer: &Transfer, count: usize) -> Result<Words, String> {
        let case = self.case;
        let scratch = case.convention.map_or(0..Target::SCRATCH_BYTES / 4, |convention| convention.scratch.clone());
        let mut loaded = Words::new();
        for index in 0..transfer.data.len().max(count) {
            let address = transfer.address.plus(Word::known(4 * index as u64));
            let lies_in =
                |base: Word, start: u32, end: u32| (i64::from(start)..i64::from(end)).contains(&address.above(base));
            let is_ours = lies_in(at_entry(Reg::WORKER_BASE), 4 * scratch.start, 4 * scratch.end)
                || lies_in(frame_base(case), 0, case.claims.placement.stack_bytes);
            let argument = address.above(at_entry(Reg::SP)) / 4;
            let mut arguments = case.convention.iter().flat_map(|convention| convention.arguments.iter().flatten());
            if count > 0 && arguments.any(|&slot| matches!(slot, Slot::Stack(word) if i64::from(word) == argument)) {
                loaded.push(Word::initial(Origin::Stack, argument as usize));
                continue;
            }
            require(
                is_ours && !lies_in(locals_base(case), 0, case.function.local_bytes),
                "a slot lies outside the frame",
            )?;
            match transfer.data.get(index) {
                Some(&word) => drop(self.frame.insert(address.bits, word)),
                None => loaded.push(self.frame.get(&address.bits).copied().unwrap_or(address.junk())),
            }
        }
        Ok(loaded)
    }

    fn finish(&self) -> Result<(), String> {
        require(self.first_undone == self.trace.accesses.len(), "an access is missing")?;
        require(self.trace.decisions.values().all(|queue| queue.is_empty()), "a branch is missing")?;
        let (ours, theirs) = (&self.hidden, &self.trace.hidden);
        require(theirs.generator.accepts(ours.generator), "the draws differ")?;
        require(theirs.control.accepts(ours.control), "the float controls differ")?;
        let Some(convention) = self.case.convention else { return Ok(()) };
        let holds = |reg: Reg| self.registers[Place::of(reg).cell()];
        let result = convention.result.and_then(|(_, slot)| register_of(slot)).zip(self.trace.result);
        require(result.is_none_or(|(reg, value)| value.accepts(holds(reg))), "it returns the wrong value")?;
        let mut preserved = RegSet(u32::from(convention.preserves_main) | u32::from(convention.preserves_aux) << 16);
        preserved |= if convention.has_stack { Reg::SP.into() } else { RegSet::EMPTY };
        let mut kept = preserved.iter().filter(|&reg| result.is_none_or(|result| result.0 != reg));
        require(kept.all(|reg| holds(reg) == at_entry(reg) || reg.is_zero()), "a preserved register has changed")
    }
}

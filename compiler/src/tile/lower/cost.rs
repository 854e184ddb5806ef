//! Estimates what a group of trips costs, by lowering it into a block that nothing jumps to.

use super::Lowering;
use super::counted::Counted;
use crate::tile::build::Facts;
use crate::tile::mir::{BlockId, Class, Exit, Inst, Op, Value};
use crate::tile::patterns::{Context, accumulators, gathers, twins};
use codelet_ir::isa::{Opcode, State};
use codelet_ir::loops::walk_exprs;
use rustc_hash::FxHashSet;

const AUX_REGISTERS: u32 = 8;

/// Slots that each lane is busy for.
#[derive(Clone, Copy, Default)]
pub struct Cost {
    pub main: u32,
    pub aux: u32,
    /// The slots for which long instructions hold both lanes.
    held: u32,
    /// Whether the values outnumber the registers, so that the two lanes will often wait for each other.
    is_crowded: bool,
    /// The loads of offsets that a gather can make instead.
    pub fused_offsets: u32,
    /// Whether a result comes late, out of the accumulators.
    pub is_delayed: bool,
}

impl Cost {
    pub fn slots(self) -> u32 {
        let waits = if self.is_crowded { self.main.min(self.aux) / 2 } else { 0 };
        self.main.max(self.aux).max(1) + self.held + waits
    }

    pub fn instructions(self) -> u32 {
        self.main + self.aux
    }

    pub fn per_trip(self, width: u32) -> f32 {
        self.slots() as f32 / width as f32
    }

    /// Whether saving one main slot speeds the loop up by a fifth or more.
    pub fn gains_from_one_access_less(self) -> bool {
        self.main > self.aux && self.main <= 5
    }
}

impl Lowering<'_> {
    /// The cost of `width` trips of a loop without branches, as its streams are known or as if they were aligned.
    pub(super) fn cost(&mut self, each: &Counted, width: u32, aligned: bool) -> Cost {
        let (block, state) = (self.b.block, self.state.clone());
        self.b.block = self.b.new_block(block);
        let mut changing = self.changing(each, width);
        for (slot, facts) in &mut changing {
            let stream = each.streams.iter().map(|&id| &self.streams[id]).find(|stream| stream.pointer == *slot);
            // Only a step of whole words keeps a scalar loop aligned.
            if let Some(stream) = stream.filter(|stream| aligned && (width > 1 || stream.wanted_alignment(1).is_some()))
            {
                let bytes = if stream.is_dense { stream.wanted_alignment(width).unwrap_or(1) } else { 8 };
                *facts = Facts::with_bits(bytes - 1, stream.edge().wrapping_neg());
            }
        }
        let header = self.open_loop(changing, each.facts.stored.iter().copied());
        self.group_of(each, width, 0, None);
        let carried = self.header_args(&header);
        let cost = self.count(header.block, carried, each.facts.carried.is_empty());
        self.b.end(Exit::Unreachable);
        (self.b.block, self.state) = (block, state);
        cost
    }

    fn count(&self, block: BlockId, carried: Vec<Value>, may_fuse: bool) -> Cost {
        let block = &self.b.function[block];
        let has_effect = |op: Op| matches!(op, Op::Machine(opcode) if opcode.hidden_writes() != State::NONE);
        let mut varying: FxHashSet<Value> = block.params.iter().copied().collect();
        for inst in &block.insts {
            if has_effect(inst.op) || inst.uses().any(|value| varying.contains(&value)) {
                varying.extend(&inst.results);
            }
        }
        let context =
            Context { definition: &|value| self.b.definition(value), varies: &|value| varying.contains(&value) };
        // The values that something other than a gather needs.
        let mut numbers: FxHashSet<Value> = carried.iter().copied().collect();
        let aux_words = |value: Value| match self.b.class(value) {
            class if class != Class::Main && varying.contains(&value) => class.words(),
            _ => 0,
        };
        let mut live = numbers.clone();
        let mut pressure: u32 = live.iter().map(|&value| aux_words(value)).sum();
        let (mut cost, mut peak, mut needed, mut shared_loads) = (Cost::default(), 0, Vec::new(), 0);
        for inst in block.insts.iter().rev() {
            if !has_effect(inst.op) && !inst.results.iter().any(|value| live.contains(value) && varying.contains(value))
            {
                continue;
            }
            needed.push(inst);
            let fused = match inst.results[..] {
                [result] if may_fuse => accumulators::scaled(&context, result),
                _ => None,
            };
            cost.is_delayed |= fused.is_some();
            pressure -=
                inst.results.iter().filter(|result| live.remove(result)).map(|&value| aux_words(value)).sum::<u32>();
            let operands = fused.map_or_else(|| inst.uses().collect(), |fused| fused.operands);
            pressure += operands.into_iter().filter(|&operand| live.insert(operand)).map(aux_words).sum::<u32>();
            peak = peak.max(pressure);
            let is_main =
                inst.memory.is_some() || inst.results.first().is_some_and(|&value| self.b.class(value) == Class::Main);
            let gather = inst.results.first().and_then(|&result| gathers::gather(inst, self.b.class(result)));
            numbers.extend(inst.uses().filter(|&value| gather.is_none_or(|(offset, _)| offset != value)));
            cost.fused_offsets += u32::from(gathers::loads_offset(inst) && !numbers.contains(&inst.results[0]));
            match inst.op {
                // The word will be loaded straight into the other file.
                Op::ToAux | Op::Machine(Opcode::Atom) if self.is_of_loaded_word(inst) => {}
                Op::ToAux => cost.main += 2,
                // Two words that cross together come back by one load.
                Op::Join if inst.uses().all(|word| self.is_crossing(word)) => shared_loads += 1,
                Op::Machine(_) if is_main => cost.main += 1,
                Op::Machine(opcode) => {
                    cost.aux += 1;
                    cost.held += self.options.target.slots(opcode) - 1;
                }
                _ => {}
            }
        }
        needed.reverse();
        cost.main = cost.main.saturating_sub(shared_loads);
        cost.aux -= twins::find(&needed, &|value| self.b.class(value)).len() as u32;
        // A word too many is saved and reloaded, and gets in the way of the schedule. Some can be avoided by reordering.
        cost.main += 2 * peak.saturating_sub(AUX_REGISTERS + 1);
        cost.is_crowded = peak > AUX_REGISTERS + 1;
        // Invariants for which no register is left are loaded on every trip.
        let is_held = |value: &&Value| {
            !varying.contains(value) && self.b.class(**value) != Class::Main && self.b.as_const(**value) != Some(0)
        };
        let invariants: Vec<u32> = live.iter().filter(is_held).map(|&value| self.b.class(value).words()).collect();
        let excess = (peak + invariants.iter().sum::<u32>()).saturating_sub(AUX_REGISTERS);
        cost.main += excess.min(invariants.len() as u32);
        cost
    }

    /// Whether a trip of a loop around short ones of constant length comes out as one block, which an `rpt` can hold.
    pub(super) fn is_written_out(&mut self, each: &Counted) -> bool {
        let (block, state, notes) = (self.b.block, self.state.clone(), self.notes.len());
        self.b.block = self.b.new_block(block);
        let changing = self.changing(each, 1);
        let header = self.open_loop(changing, each.facts.stored.iter().copied());
        self.group_of(each, 1, 0, None);
        let is_one_block = self.b.block == header.block;
        self.b.end(Exit::Unreachable);
        (self.b.block, self.state, self.is_reached) = (block, state, true);
        self.notes.truncate(notes);
        is_one_block
    }

    fn is_crossing(&self, word: Value) -> bool {
        let source = self.b.as_unary(word, Op::ToAux).and_then(|source| self.b.definition(source));
        source.is_some_and(|made| made.0 != Op::Machine(Opcode::Ld32))
    }

    fn is_of_loaded_word(&self, inst: &Inst) -> bool {
        inst.uses().all(|value| self.b.definition(value).is_some_and(|made| made.0 == Op::Machine(Opcode::Ld32)))
    }

    /// How many trips run side by side. If just one, `each` says why.
    pub(super) fn choose_width(&mut self, each: &mut Counted) -> u32 {
        let Ok(shape) = &each.shape else { return 1 };
        if let Some(lanes) = each.fold.map(|fold| fold.lanes).or((each.lockstep > 1).then_some(each.lockstep)) {
            return lanes;
        }
        let mut narrowest = each.streams.iter().map(|&id| self.streams[id].size).min().unwrap_or(4);
        let mut has_floats = false;
        walk_exprs(each.body, &mut |expr| {
            if expr.ty.is_float() {
                (narrowest, has_floats) = (narrowest.min(expr.ty.size()), true);
            }
        });
        let left = self.get(each.left);
        let most =
            (8 / narrowest).min(shape.most_lanes).min(self.b.facts(left).max).min(if has_floats { 4 } else { 8 });
        let widths =
            [2, 4, 8].into_iter().filter(|&width| width <= most && (each.gap == 1 || each.range.grain == Some(width)));
        let best = if each.is_straight {
            let costs: Vec<(u32, f32)> = [1]
                .into_iter()
                .chain(widths)
                .map(|width| (width, self.cost(each, width, true).per_trip(width)))
                .collect();
            costs.into_iter().min_by(|a, b| a.1.total_cmp(&b.1)).map_or(1, |best| best.0)
        } else if has_floats {
            widths.max().unwrap_or(1)
        } else {
            1
        };
        if best == 1 {
            let reason = if has_floats { "lanes would be no faster" } else { "the tile has no integer vectors" };
            each.shape = Err(reason.to_owned());
        }
        best
    }
}

//! Has the accesses of a stream advance its pointer, where the step is in a register.
//!
//! In a *walk* every access steps the pointer on to the next. A stream that is updated in place becomes two, so that
//! the loads of a trip need not wait for the stores of the one before.

use super::super::code::File;
use super::super::op::{Addressing, Op, Operand, Place};
use super::Importer;
use crate::tile::mir::{self, Arg, BlockId, Value};
use codelet_ir::isa::{Lane, Opcode};

/// In a longer body the loads need not overtake the stores, and a register is worth more.
const SHORT_BODY: usize = 16;

/// The form that an access takes.
pub struct Stepping {
    /// Its position in the block.
    pub access: usize,
    pub opcode: Opcode,
    pub operands: [Operand; 3],
}

/// An access that can step.
#[derive(Clone, Copy)]
struct Visit {
    access: usize,
    form: Addressing,
    is_store: bool,
    base: Value,
    /// In units of its size.
    offset: i32,
}

impl Visit {
    fn spot(&self) -> (Value, i32, i32) {
        (self.base, self.offset, self.form.bytes)
    }
}

impl Importer<'_> {
    /// How `accesses` can advance the stream at `position` by `step` bytes. Those that are left out stay plain.
    /// It may move them in `order`, which is that of the block's instructions.
    pub(super) fn steppings(
        &mut self,
        id: BlockId,
        position: usize,
        step: Value,
        accesses: &[usize],
        order: &mut Vec<usize>,
    ) -> Option<Vec<Stepping>> {
        let pointer = self.place(self.function[id].params[position]);
        let last = self.visit(id, position, *accesses.last()?)?;
        let all: Option<Vec<Visit>> = accesses.iter().map(|&access| self.visit(id, position, access)).collect();
        let all = all.unwrap_or_default();
        let (stores, loads): (Vec<Visit>, Vec<Visit>) = all.iter().partition(|visit| visit.is_store);
        if self.can_part(id, &loads, &stores)
            && let Some((stores, loads)) = self.as_walk(&stores, step).zip(self.as_walk(&loads, step))
            && let Some(onward) = self.onward(&stores, step)
        {
            let (own, at) = (self.code.vars.fresh(File::Main, 1), self.function[id].at);
            self.hoisted(|this| this.emit(Op::copy(Lane::Main, own, pointer, at)));
            put_in_order(&loads, &stores, order);
            return Some(
                [(loads, own), (stores, pointer)]
                    .iter()
                    .flat_map(|(walk, own)| self.walk(walk, *own, onward))
                    .collect(),
            );
        }
        let is_one_row = all.iter().all(|visit| visit.spot().0 == last.base && visit.is_store == last.is_store);
        let walk = if last.offset == 0 { vec![last] } else { self.as_walk(&all, step).filter(|_| is_one_row)? };
        let onward = self.onward(&walk, step)?;
        Some(self.walk(&walk, pointer, onward))
    }

    fn visit(&self, id: BlockId, position: usize, access: usize) -> Option<Visit> {
        let inst = &self.function[id].insts[access];
        let (mir::Op::Machine(opcode), &[.., base, delta, Arg::Imm(offset)]) = (inst.op, &inst.args[..]) else {
            return None;
        };
        let base = if base == Arg::Value(self.function[id].params[position]) { delta } else { base }.value()?;
        // A store from a main register has no stride in a register.
        let stores_main = opcode == Opcode::St32 && self.function.class(inst.args[0].value()?) == mir::Class::Main;
        let form = Addressing::of(opcode).filter(|_| !stores_main)?;
        Some(Visit { access, form, is_store: inst.results.is_empty(), base, offset })
    }

    /// Whether each store follows a load of the same spot, and nothing else comes near any of them.
    fn can_part(&self, id: BlockId, loads: &[Visit], stores: &[Visit]) -> bool {
        let block = &self.function[id];
        let regions = |access: usize| block.insts[access].memory.map_or(0, |memory| memory.regions);
        let is_update = |(load, store): (&Visit, &Visit)| {
            load.spot() == store.spot() && load.access < store.access && self.facts.block_of(load.base) != id
        };
        let is_alone = |store: &Visit| {
            (0..block.insts.len()).filter(|&other| regions(other) & regions(store.access) != 0).count()
                == 2 * loads.len()
        };
        block.insts.len() <= SHORT_BODY
            && block.repeat().is_some_and(|repeat| repeat.independent)
            && loads.len() == stores.len()
            && loads.iter().zip(stores).all(is_update)
            && stores.first().is_some_and(is_alone)
    }

    /// `visits` in the order of a walk: up one row, and if a second lies half a step on, back down that. In interleaved
    /// memory, two words of each row then lie in the banks A, B, B, A, so a store two behind a load is in the other.
    fn as_walk(&self, visits: &[Visit], step: Value) -> Option<Vec<Visit>> {
        let first = visits.first().filter(|first| first.offset == 0)?;
        let (up, down) = visits.split_at(visits.iter().take_while(|visit| visit.base == first.base).count());
        let rises = up.windows(2).all(|pair| (1..128).contains(&(pair[1].offset - pair[0].offset)));
        let is_second_row = |second: &Visit| {
            let ((half, times), whole) = (self.as_multiple(second.base), self.as_multiple(step));
            self.facts.constant(first.base) == Some(0)
                && whole == (half, times.wrapping_mul(2))
                && down.iter().map(Visit::spot).eq(up.iter().map(|visit| (second.base, visit.offset, visit.form.bytes)))
        };
        let is_walk = rises
            && up.iter().all(|visit| visit.form.bytes == first.form.bytes)
            && down.first().is_none_or(is_second_row);
        is_walk.then(|| up.iter().chain(down.iter().rev()).copied().collect())
    }

    fn as_multiple(&self, value: Value) -> (Value, i32) {
        let (factor, by) = match self.facts.inst(value).map(|inst| (inst.op, &inst.args[..])) {
            Some((mir::Op::Machine(Opcode::Shl), &[Arg::Value(factor), Arg::Imm(by @ 0..31)])) => (factor, 1 << by),
            Some((mir::Op::Machine(Opcode::Mul), &[Arg::Value(factor), Arg::Imm(by)])) => (factor, by),
            _ => return (value, 1),
        };
        let (root, times) = self.as_multiple(factor);
        (root, times.wrapping_mul(by))
    }

    /// The stride from the end of a row to the next.
    fn onward(&mut self, walk: &[Visit], step: Value) -> Option<Place> {
        let last = walk.last()?;
        self.stride(if last.base == walk[0].base { step } else { last.base }, last.form.bytes, last.offset)
    }

    fn walk(&mut self, walk: &[Visit], pointer: Place, onward: Place) -> Vec<Stepping> {
        let base = Operand::Read(self.place(walk[0].base));
        let stepping = |(turn, visit): (usize, &Visit)| {
            let next = walk.get(turn + 1).filter(|next| next.base == visit.base);
            let stride = next.map_or(Operand::Read(onward), |next| Operand::Imm(next.offset - visit.offset));
            Stepping {
                access: visit.access,
                opcode: visit.form.stepping,
                operands: [base, Operand::Update(pointer), stride],
            }
        };
        walk.iter().enumerate().map(stepping).collect()
    }

    /// A register that holds `step` in units of `bytes`, less `gone`.
    fn stride(&mut self, step: Value, bytes: i32, gone: i32) -> Option<Place> {
        if bytes == 1 && gone == 0 {
            return Some(self.place(step));
        }
        let product = self.facts.inst(step)?;
        let shift = bytes.trailing_zeros() as i32;
        let (factor, scaling) = match (product.op, &product.args[..]) {
            (mir::Op::Const(step), _) if step as i32 % bytes == 0 => {
                let stride = self.code.vars.fresh(File::Main, 1);
                self.hoisted(|this| this.constant(stride, (step as i32 / bytes).wrapping_sub(gone) as u32, product.at));
                return Some(stride);
            }
            (mir::Op::Machine(Opcode::Shl), &[Arg::Value(factor), Arg::Imm(by)]) if by >= shift => {
                (factor, (by > shift).then_some((Opcode::Shl, by - shift)))
            }
            (mir::Op::Machine(Opcode::Mul), &[Arg::Value(factor), Arg::Imm(by)]) if by % bytes == 0 => {
                (factor, Some((Opcode::Mul, by / bytes)))
            }
            _ => return None,
        };
        let (mut stride, mut added) = (self.place(factor), Vec::new());
        for (opcode, by) in scaling.into_iter().chain((gone != 0).then_some((Opcode::Add, -gone))) {
            let next = self.code.vars.fresh(File::Main, 1);
            added.push(Op::integer(opcode, next, std::mem::replace(&mut stride, next), Operand::Imm(by), product.at));
        }
        if !added.is_empty() {
            // They go beside the product, which may be outside several loops and is often dead afterwards.
            let (home, step) = (self.facts.block_of(step).index(), self.place(step));
            let ops = &mut self.code.blocks[home].ops;
            let position = ops.iter().position(|op| op.writes().any(|place| place == step))?;
            ops.splice(position..position, added);
        }
        Some(stride)
    }
}

/// For each row, puts the loads where the first of them was and the stores where the last was, in the order of their
/// walks. With two pointers, nothing could tell later that a load may pass the store beside it.
fn put_in_order(loads: &[Visit], stores: &[Visit], order: &mut Vec<usize>) {
    for row in [loads, stores].into_iter().flat_map(|walk| walk.chunk_by(|a, b| a.base == b.base)) {
        let is_own = |index: &usize| row.iter().any(|visit| visit.access == *index);
        let (first, last) = (order.iter().position(is_own), order.iter().rposition(is_own));
        let Some(at) = (if row[0].is_store { last.map(|last| last + 1 - row.len()) } else { first }) else { continue };
        order.retain(|index| !is_own(index));
        order.splice(at..at, row.iter().map(|visit| visit.access));
    }
}

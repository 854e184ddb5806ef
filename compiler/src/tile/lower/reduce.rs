//! Lowers float sums, which the accumulators take in the order that the language fixes, and the frame of a reduction.

use super::Lowering;
use super::counted::Counted;
use super::float::ADD;
use super::flow::Slot;
use super::lanes::List;
use crate::tile::mir::{Arg, Class, Op, Value};
use crate::tile::patterns::Context;
use crate::tile::patterns::accumulators::CLEAR_ACCUMULATORS;
use crate::tile::patterns::totals::Taken;
use codelet_ir::isa::Opcode::{self, *};
use codelet_ir::isa::csr;
use codelet_ir::loops::{BinaryOp, Expr, ExprKind, Reduce};
use codelet_ir::types::Type;
use smallvec::smallvec;

/// Adding this changes no number, not even the sign of a zero.
const MINUS_ZERO: u32 = 1 << 31;

impl Lowering<'_> {
    /// Two partial sums that need no multiplication stay in a pair of registers, whose slot this gives.
    pub(super) fn begin_sum(&mut self, fold: &Reduce) -> Option<Slot> {
        // The accumulators would multiply by ones, which are worth their registers if the term has them anyway.
        let has_ones = fold.term.any(&mut |part| part.ty == Type::F32 && part.as_const() == Some(1.0f32.to_bits()));
        if fold.lanes == 2 && !has_ones && !matches!(fold.term.kind, ExprKind::Binary(BinaryOp::Mul, ..)) {
            let zeros = self.b.constant(Class::AuxPair, 0);
            return Some(self.new_slot(zeros));
        }
        let clear = self.b.constant(Class::Aux, CLEAR_ACCUMULATORS);
        self.b.effect(Op::Machine(Uput), None, smallvec![Arg::Imm(csr::operand(csr::FP_CLR)), clear.into()], None);
        None
    }

    pub(super) fn end_sum(&mut self, fold: &Reduce, held: Option<Slot>) {
        let zeros = self.b.constant(Class::AuxPair, 0);
        let read = |_| match held {
            Some(slot) => self.get(slot),
            None => self.b.stateful(F32v2gina, Class::AuxPair, smallvec![zeros.into(), Arg::Imm(0)]),
        };
        let pairs: List = (0..fold.partials() / 2).map(read).collect();
        let pair =
            pairs.into_iter().reduce(|a, b| self.float_op(ADD, a, b, Type::F32)).expect("there are partial sums");
        let words = self.b.words(&[pair]);
        let result = self.float_op(ADD, words[0], words[1], Type::F32);
        self.set(fold.result.into(), result);
        held.into_iter().for_each(|slot| self.forget(slot));
    }

    /// A reduction whose one stream may be misaligned starts with the trips that align it, in the last lanes.
    pub(super) fn fold_loop(&mut self, each: &Counted, width: u32) {
        let lead = each.streams.first().copied().filter(|&id| {
            let stream = &self.streams[id];
            stream.stride == Some(1) && stream.base.is_none() && width * stream.size == 8
        });
        let may_peel = !self.options.optimise_for_size && each.fold.is_none_or(|fold| !fold.paired);
        let aligned = each.streams.iter().filter(|&&id| self.stream_facts(id).residue(8) == Some(0)).count();
        let Some(lead) = lead.filter(|_| may_peel && aligned == 0 && self.gains_from_alignment(each, width)) else {
            self.whole_groups(each, width);
            return self.fold_tails(each, width, 0);
        };
        let (left, size) = (self.get(each.left), self.streams[lead].size);
        let is_short = self.b.op_with(Cmpult, left, width);
        let long = |this: &mut Self| {
            for lanes in [1, 2].into_iter().filter(|&lanes| lanes < width) {
                let pointer = this.get(this.streams[lead].pointer);
                let is_odd = this.b.op_with(And, pointer, lanes * size);
                this.when(is_odd, 0.4, |this| {
                    let is_last = if 2 * lanes < width && each.fold.is_some() {
                        this.b.op_with(And, pointer, 4)
                    } else {
                        this.b.int(1)
                    };
                    let at = |position: u32| move |this: &mut Self| this.group_of(each, lanes, position, None);
                    this.either(is_last, 0.5, at(width - lanes), at(1));
                    this.advance(each, lanes as i32);
                    this.bump_by(each.left, -(lanes as i32));
                });
            }
            this.whole_groups(each, width);
        };
        self.either(is_short, 0.1, |_| {}, long);
        self.fold_tails(each, width, 0);
    }

    fn gains_from_alignment(&mut self, each: &Counted, width: u32) -> bool {
        !each.is_straight || self.cost(each, width, true).slots() < self.cost(each, width, false).slots()
    }

    /// The last `left % width` trips, into the lanes from `position` on.
    pub(super) fn fold_tails(&mut self, each: &Counted, width: u32, position: u32) {
        if width == 1 {
            return;
        }
        let (left, lanes) = (self.get(each.left), width / 2);
        if width == 4
            && self.b.facts(left).zeros & 3 == 0
            && !self.options.optimise_for_size
            && !self.has_steady_count(each)
        {
            return self.last_three(each, left);
        }
        let has_group = self.b.op_with(And, left, lanes);
        let with_group = |this: &mut Self| {
            this.group_of(each, lanes, position, None);
            this.advance(each, lanes as i32);
            this.fold_tails(each, lanes, position + lanes);
        };
        self.either(has_group, 0.45, with_group, |this| this.fold_tails(each, lanes, position));
    }

    /// Whether a loop around this one gives it the same count every time, whose bits are then taken ahead of both.
    fn has_steady_count(&self, each: &Counted) -> bool {
        let [.., changed, _] = &self.loops[..] else { return false };
        let varies =
            |bound: &Expr| bound.any(&mut |part| matches!(part.kind, ExprKind::Var(var) if changed.contains(&var)));
        !varies(&each.range.start) && !varies(&each.range.end)
    }

    /// The last `left % 4` trips. Counting them down takes fewer slots than testing bits, most of all when there are none.
    fn last_three(&mut self, each: &Counted, left: Value) {
        let count = self.b.op_with(And, left, 3);
        self.when(count, 0.6, |this| {
            let others = this.b.op_with(Add, count, u32::MAX);
            let several = |this: &mut Self| {
                let third = this.b.op_with(Add, others, u32::MAX);
                this.group_of(each, 2, 0, None);
                this.advance(each, 2);
                this.when(third, 0.5, |this| this.group_of(each, 1, 2, None));
            };
            this.either(others, 0.66, several, |this| this.group_of(each, 1, 0, None));
        });
    }

    /// Joins the group's terms to the partial results from number `position` on.
    pub(super) fn absorb(&mut self, fold: &Reduce, held: Option<Slot>, position: u32) {
        let (ty, term) = (fold.term.ty, self.expr(&fold.term));
        let parts = self.packed(&term, ty);
        if let Some(slot) = held {
            return self.add_in_registers(slot, parts[0], position);
        }
        let factors: Option<Vec<(Value, Value)>> = parts.iter().map(|&part| self.factors(part)).collect();
        let factors: Option<(List, List)> = factors.map(|factors| factors.into_iter().unzip());
        if fold.lanes == 2 {
            let one = self.b.constant(self.b.class(parts[0]), 1.0f32.to_bits());
            let (x, y) = factors.map_or((parts[0], one), |(x, y)| (x[0], y[0]));
            return match (self.group.lanes, position) {
                (2, _) => self.accumulate(F32v2mac, &[x, y]),
                (_, 0) => self.accumulate(F32mac, &[x, y]),
                _ => {
                    let zero = self.b.constant(Class::Aux, 0);
                    let pairs = [x, y].map(|factor| self.b.join(zero, factor));
                    self.accumulate(F32v2mac, &pairs);
                }
            };
        }
        let halves = factors.and_then(|(x, y)| self.halves(&x, position).zip(self.halves(&y, position)));
        if let Some((x, y)) = halves.filter(|_| fold.paired) {
            return self.accumulate(F16v4cmac, &[x, y]);
        }
        let (taken, parts) = if fold.paired { (Taken::Whole, parts.to_vec()) } else { self.taken(&parts) };
        if let Some(halves) = self.halves(&parts, position).filter(|_| !fold.paired) {
            return self.absorb_halves(taken, halves);
        }
        let (mut terms, mut position) = (self.b.words(&parts), position as usize);
        if fold.paired {
            let add = |two: &[Value]| two[1..].iter().fold(two[0], |a, &b| self.float_op(ADD, a, b, ty));
            (terms, position) = (terms.chunks(2).map(add).collect(), position / 2);
        }
        // A sum of squares or magnitudes is never -0, so it can take a plain zero.
        let mut words = [self.b.constant(Class::Aux, if taken == Taken::Whole { MINUS_ZERO } else { 0 }); 4];
        words[position..position + terms.len()].copy_from_slice(&terms);
        let pairs = self.b.pairs(&words);
        let quad = self.b.join(pairs[0], pairs[1]);
        self.accumulate(taken.of_singles(), &[quad]);
    }

    fn add_in_registers(&mut self, slot: Slot, terms: Value, position: u32) {
        let partials = self.get(slot);
        let sums = if self.group.lanes == 2 {
            self.float_op(ADD, partials, terms, Type::F32)
        } else {
            let (mut words, at) = (self.b.words(&[partials]), position as usize);
            words[at] = self.float_op(ADD, words[at], terms, Type::F32);
            self.b.join(words[0], words[1])
        };
        self.set(slot, sums);
    }

    fn absorb_halves(&mut self, taken: Taken, halves: Value) {
        let (taken, halves) = match (taken, self.under_abs(halves, Type::F16)) {
            (Taken::Whole, Some(signed)) => (Taken::Magnitude, signed),
            _ => (taken, halves),
        };
        if let Some(opcode) = taken.of_four_halves() {
            return self.accumulate(opcode, &[halves]);
        }
        let zeros = self.b.constant(Class::AuxPair, 0);
        let quad = self.b.join(halves, zeros);
        self.accumulate(taken.of_eight_halves(), &[quad]);
    }

    fn taken(&self, terms: &[Value]) -> (Taken, Vec<Value>) {
        Context { definition: &|value| self.b.definition(value), varies: &|_| true }.taken(terms)
    }

    fn accumulate(&mut self, opcode: Opcode, operands: &[Value]) {
        self.b.effect(Op::Machine(opcode), None, operands.iter().map(|&operand| operand.into()).collect(), None);
    }

    fn factors(&mut self, product: Value) -> Option<(Value, Value)> {
        self.b.as_binary(product).filter(|found| matches!(found.0, F32mul | F32v2mul)).map(|found| (found.1, found.2))
    }

    /// The halves that `singles` were widened from, in four lanes from `position` on, with zeros around them.
    fn halves(&mut self, singles: &[Value], position: u32) -> Option<Value> {
        let zero = self.b.constant(Class::Aux, 0);
        let mut words = [zero; 2];
        for (word, &single) in words[position as usize / 2..].iter_mut().zip(singles) {
            *word = match self.b.as_unary(single, Op::Machine(F16tof32)) {
                Some(half) if position.is_multiple_of(2) => self.b.permute(Sort4x16lo, half, zero),
                Some(half) => self.b.permute(Sort4x16lo, zero, half),
                None => self.b.as_unary(single, Op::Machine(F16v2tof32))?,
            };
        }
        Some(self.b.join(words[0], words[1]))
    }
}

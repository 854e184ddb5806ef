//! Lowers float sums, which the accumulators take in the order that the language fixes, and the frame of a reduction.

use super::Lowering;
use super::counted::Counted;
use super::float::ADD;
use super::lanes::List;
use crate::tile::mir::{Arg, Class, Op, Value};
use codelet_ir::isa::Opcode::{self, *};
use codelet_ir::isa::csr;
use codelet_ir::loops::Reduce;
use codelet_ir::types::Type;
use smallvec::smallvec;

/// The bit of `$FP_CLR` that zeroes the accumulators.
const CLEAR_ACCUMULATORS: u32 = 1 << 3;
/// Adding this changes no number, not even the sign of a zero.
const MINUS_ZERO: u32 = 1 << 31;

impl Lowering<'_> {
    pub(super) fn begin_sum(&mut self) {
        let clear = self.b.constant(Class::Aux, CLEAR_ACCUMULATORS);
        self.b.effect(Op::Machine(Uput), None, smallvec![Arg::Imm(csr::operand(csr::FP_CLR)), clear.into()], None);
    }

    pub(super) fn end_sum(&mut self, fold: &Reduce) {
        let zeros = self.b.constant(Class::AuxPair, 0);
        let read = |_| self.b.stateful(F32v2gina, Class::AuxPair, smallvec![zeros.into(), Arg::Imm(0)]);
        let pairs: List = (0..fold.partials() / 2).map(read).collect();
        let pair =
            pairs.into_iter().reduce(|a, b| self.float_op(ADD, a, b, Type::F32)).expect("there are partial sums");
        let words = self.b.words(&[pair]);
        let result = self.float_op(ADD, words[0], words[1], Type::F32);
        self.set(fold.result.into(), result);
    }

    /// A reduction whose one stream may be misaligned starts with the trips that align it, in the last lanes.
    pub(super) fn fold_loop(&mut self, each: &Counted, width: u32) {
        let lead = each.streams.first().copied().filter(|&id| {
            let stream = &self.streams[id];
            stream.stride == Some(1) && stream.base.is_none() && width * stream.size == 8
        });
        let may_peel = !self.options.optimise_for_size && each.fold.is_none_or(|fold| !fold.paired);
        let aligned = each.streams.iter().filter(|&&id| self.stream_facts(id).residue(8) == Some(0)).count();
        let Some(lead) = lead.filter(|_| may_peel && aligned == 0) else {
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

    /// The last `left % width` trips, into the lanes from `position` on.
    pub(super) fn fold_tails(&mut self, each: &Counted, width: u32, position: u32) {
        if width == 1 {
            return;
        }
        let (left, lanes) = (self.get(each.left), width / 2);
        let has_group = self.b.op_with(And, left, lanes);
        let with_group = |this: &mut Self| {
            this.group_of(each, lanes, position, None);
            this.advance(each, lanes as i32);
            this.fold_tails(each, lanes, position + lanes);
        };
        self.either(has_group, 0.45, with_group, |this| this.fold_tails(each, lanes, position));
    }

    /// Joins the group's terms to the partial results from number `position` on.
    pub(super) fn absorb(&mut self, fold: &Reduce, position: u32) {
        let (ty, term) = (fold.term.ty, self.expr(&fold.term));
        let parts = self.packed(&term, ty);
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
        let zeros = self.b.constant(Class::AuxPair, 0);
        match (halves, self.halves(&parts, position)) {
            (Some((x, y)), _) if fold.paired => self.accumulate(F16v4cmac, &[x, y]),
            (Some((x, y)), _) if x == y => {
                let quad = self.b.join(x, zeros);
                self.accumulate(F16v8sqacc, &[quad]);
            }
            (_, Some(x)) if !fold.paired => self.accumulate(F16v4acc, &[x]),
            _ => {
                let mut terms = self.each(&term, ty);
                let mut position = position as usize;
                if fold.paired {
                    terms = terms
                        .chunks(2)
                        .map(|two| two[1..].iter().fold(two[0], |a, &b| self.float_op(ADD, a, b, ty)))
                        .collect();
                    position /= 2;
                }
                let mut words = [self.b.constant(Class::Aux, MINUS_ZERO); 4];
                words[position..position + terms.len()].copy_from_slice(&terms);
                let pairs = self.b.pairs(&words);
                let quad = self.b.join(pairs[0], pairs[1]);
                self.accumulate(F32v4acc, &[quad]);
            }
        }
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

//! Strength reduction: a value that is linear in a loop's index is carried from trip to trip instead.

use super::index::{Index, Plain, Site, loops_within};
use crate::tile::Options;
use crate::tile::mir::{Arg, BlockId, Class, Function, Op, Value};
use codelet_ir::isa::Opcode::{self, *};
use rustc_hash::FxHashMap;
use std::collections::BTreeSet;

/// Each new variable holds a register for the whole loop, and its step perhaps another.
const MOST_NEW: usize = 4;

pub fn add_induction_variables(function: &mut Function, options: &Options, reach: u32) {
    let mut index = Index::new(function);
    for blocks in loops_within(function, &index.graph, reach) {
        let header = blocks[0];
        let latch = match index.graph.preds[header.index()][..] {
            [_] => header,
            [_, latch] => latch,
            _ => continue,
        };
        for position in 0..function[header].params.len() {
            let (counter, next) = (function[header].params[position], function.args_mut(latch, header)[position]);
            let mut each =
                Counter { index: &index, blocks: &blocks, latch, position, counter, next, linear: BTreeSet::new() };
            if each.reduce(function, options) {
                index = Index::new(function);
            }
        }
    }
}

/// A loop parameter that goes up by the same amount on every trip.
struct Counter<'a> {
    index: &'a Index,
    blocks: &'a [BlockId],
    latch: BlockId,
    position: usize,
    counter: Value,
    next: Value,
    /// The counter and the values that are linear in it.
    linear: BTreeSet<Value>,
}

impl Counter<'_> {
    fn is_invariant(&self, arg: Arg) -> bool {
        arg.value().is_none_or(|value| !self.blocks.contains(&self.index.home[value.index()]))
    }

    fn is_linear(&self, arg: Arg) -> bool {
        arg.value().is_some_and(|value| self.linear.contains(&value))
    }

    fn find_linear(&mut self, function: &Function) {
        self.linear.insert(self.counter);
        for inst in self.blocks.iter().flat_map(|&block| &function[block].insts) {
            let (Op::Machine(opcode), &[a, b]) = (inst.op, &inst.args[..]) else { continue };
            let scales = |a, b| self.is_linear(a) && self.is_invariant(b);
            let is_linear = match opcode {
                Add | Sub => scales(a, b) || scales(b, a) || (self.is_linear(a) && self.is_linear(b)),
                Mul => scales(a, b) || scales(b, a),
                Shl => scales(a, b),
                _ => false,
            };
            if is_linear && inst.results[0] != self.next {
                self.linear.insert(inst.results[0]);
            }
        }
    }

    /// The instructions that compute `value` and nothing else.
    fn own_cost(&self, value: Value) -> usize {
        let Some((_, args)) = self.index.definition(value).filter(|_| value != self.counter) else { return 0 };
        let operands = args.iter().filter(|&&arg| self.is_linear(arg)).filter_map(|arg| arg.value());
        1 + operands
            .filter(|operand| self.index.uses[operand.index()].len() == 1)
            .map(|operand| self.own_cost(operand))
            .sum::<usize>()
    }

    fn reduce(&mut self, function: &mut Function, options: &Options) -> bool {
        if !self.index.increment(self.next, self.counter).is_some_and(|step| self.is_invariant(step)) {
            return false;
        }
        self.find_linear(function);
        // The values that something else needs, and the accesses that take one as an index on every trip.
        let (mut roots, mut stepping, mut indexed) = (BTreeSet::new(), BTreeSet::new(), Vec::new());
        for &value in &self.linear {
            for &(block, at) in &self.index.uses[value.index()] {
                let inst = function[block].insts.get(at);
                let is_sure = self.blocks.contains(&block)
                    && self.index.graph.dominates(block, self.latch)
                    && self.index.graph.loop_of[block.index()] == self.index.graph.loop_of[self.latch.index()]
                    && (block == self.latch || function[block].repeat().is_none());
                match inst.map(|inst| (inst, Plain::of(inst).filter(|_| is_sure))) {
                    Some((inst, _))
                        if inst
                            .results
                            .first()
                            .is_some_and(|result| *result == self.next || self.linear.contains(result)) => {}
                    Some((inst, Some(plain)))
                        if inst.args[plain.offset()] == value.into()
                            && inst.args[0] != value.into()
                            && self.is_invariant(inst.args[plain.base]) =>
                    {
                        indexed.push((block, at));
                    }
                    Some((inst, Some(plain))) if inst.args[plain.delta()..] == [value.into(), Arg::Imm(0)] => {
                        roots.insert(value);
                        stepping.insert(value);
                    }
                    _ => drop(roots.insert(value)),
                }
            }
        }
        let mut tables: Vec<&[Arg]> = indexed
            .iter()
            .map(|&(block, at)| function[block].insts[at].args.last_chunk::<3>().map_or(&[][..], |args| args))
            .collect();
        tables.dedup();
        let keeps_counter = roots.remove(&self.counter) || self.index.uses[self.next.index()].len() > 1;
        let all_cost = roots.difference(&stepping).count() + usize::from(keeps_counter);
        if all_cost >= self.linear.len()
            || roots.len() + tables.len() > MOST_NEW
            || (options.optimise_for_size && !roots.is_empty())
        {
            indexed.clear();
            let frequency = self.index.graph.frequencies(function);
            let is_busy = |value: &Value| {
                frequency[self.index.home[value.index()].index()] > 0.6 * frequency[self.blocks[0].index()]
            };
            roots = roots
                .into_iter()
                .filter(|&root| self.own_cost(root) >= 2 && !options.optimise_for_size)
                .filter(is_busy)
                .take(MOST_NEW)
                .collect();
        }
        self.rewrite(function, &roots, &indexed);
        !roots.is_empty() || !indexed.is_empty()
    }

    fn rewrite(&self, function: &mut Function, roots: &BTreeSet<Value>, indexed: &[Site]) {
        let mut new = Vec::new();
        let mut pointers: FxHashMap<(Arg, Arg, i32), Value> = FxHashMap::default();
        for &(block, at) in indexed {
            let inst = function[block].insts[at].clone();
            let plain = Plain::of(&inst).expect("it was listed as a plain access");
            let (base, subscript) = (inst.args[plain.base], inst.args[plain.offset()]);
            let pointer = *pointers.entry((base, subscript, plain.width)).or_insert_with(|| {
                let [first, step] = self
                    .progression(function, subscript)
                    .map(|part| self.emit(function, Mul, part, Arg::Imm(plain.width)));
                new.push((function.new_value(Class::Main), self.emit(function, Add, first, base), step));
                new[new.len() - 1].0
            });
            // An indexed access has a zero delta, which now serves as its base.
            function[block].insts[at].args[plain.base..].copy_from_slice(&[
                inst.args[plain.delta()],
                pointer.into(),
                Arg::Imm(0),
            ]);
        }
        let mut same = FxHashMap::default();
        for &root in roots {
            let [first, step] = self.progression(function, root.into());
            new.push((function.new_value(Class::Main), first, step));
            same.insert(root, new[new.len() - 1].0);
        }
        function.replace_uses(&same);
        let (header, place) = (self.blocks[0], self.index.home[self.next.index()]);
        for (param, first, step) in new {
            let next = function.append(place, Op::Machine(Add), Class::Main, &[param.into(), step]);
            function[header].params.push(param);
            function.args_mut(self.index.preheader(header), header).extend(first.value());
            function.args_mut(self.latch, header).push(next);
        }
    }

    /// An instruction before the loop. A later pass simplifies it and chooses its immediates.
    fn emit(&self, function: &mut Function, opcode: Opcode, a: Arg, b: Arg) -> Arg {
        function.append(self.index.preheader(self.blocks[0]), Op::Machine(opcode), Class::Main, &[a, b]).into()
    }

    /// The value on the first trip, and what each trip adds to it.
    fn progression(&self, function: &mut Function, arg: Arg) -> [Arg; 2] {
        let header = self.blocks[0];
        match arg.value().filter(|_| self.is_linear(arg)).map(|value| self.index.definition(value)) {
            None => [arg, Arg::Imm(0)],
            Some(Some((Op::Machine(opcode), args))) => {
                let ([a, a_step], [b, b_step]) =
                    (self.progression(function, args[0]), self.progression(function, args[1]));
                let [left, right] = match opcode {
                    Add | Sub => [a_step, b_step],
                    _ if self.is_linear(args[0]) => [a_step, b],
                    _ => [a, b_step],
                };
                [self.emit(function, opcode, a, b), self.emit(function, opcode, left, right)]
            }
            Some(_) => {
                let first = function.args_mut(self.index.preheader(header), header)[self.position];
                [first.into(), self.index.increment(self.next, self.counter).expect("the counter has a step")]
            }
        }
    }
}

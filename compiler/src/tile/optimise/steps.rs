//! Folds additions to pointers into the accesses near them, as offsets and post-increments.
//!
//! Hardware loops are left alone: there the scheduler chooses which access steps.

use super::index::{Index, Plain, Site, is_pure};
use crate::tile::mir::{Arg, BlockId, Class, Function, Inst, Op, Value};
use codelet_ir::isa::Opcode;

/// Each load that is moved up holds a register for longer.
const MOST_EARLY_LOADS: usize = 3;

pub fn fold_into_addresses(function: &mut Function) {
    load_at_the_pointer_last(function);
    for_each_addition(function, |fold| fold.as_offsets());
    for_each_addition(function, |fold| fold.follow_earlier_sum());
    for_each_addition(function, |fold| fold.after_last_access() || fold.at_first_access());
}

/// Only an access at the pointer itself can step it, so the loads at an offset from a loop's pointer go before that one.
fn load_at_the_pointer_last(function: &mut Function) {
    for block in function.blocks.iter_mut().filter(|block| block.repeat().is_none()) {
        let mut at = 0;
        while at < block.insts.len() {
            let first = block.insts[at].clone();
            let is_carried = |arg: &Arg| arg.value().is_some_and(|value| block.params.contains(&value));
            let is_load =
                |inst: &Inst| Plain::of(inst).is_some() && is_pure(inst) && matches!(inst.args[2], Arg::Imm(_));
            if is_load(&first) && first.args[2] == Arg::Imm(0) && is_carried(&first.args[1]) {
                let later = block.insts.extract_if(at + 1.., |inst| is_load(inst) && inst.args[..2] == first.args[..2]);
                let later: Vec<Inst> = later.take(MOST_EARLY_LOADS).collect();
                let count = later.len();
                block.insts.splice(at..at, later);
                at += count;
            }
            at += 1;
        }
    }
}

/// Deletes the additions for which `attempt` gives true.
fn for_each_addition(function: &mut Function, attempt: impl Fn(&mut Fold) -> bool) {
    let index = Index::new(function);
    let mut new_bases = Vec::new();
    for &id in index.graph.order.iter().filter(|&&id| function[id].repeat().is_none()).collect::<Vec<_>>() {
        for at in 0..function[id].insts.len() {
            let inst = &function[id].insts[at];
            let (Op::Machine(Opcode::Add), &[a, b]) = (inst.op, &inst.args[..]) else { continue };
            let sum = inst.results[0];
            let folded = [(a, b), (b, a)].into_iter().any(|(pointer, step)| {
                let Some(pointer) = pointer.value() else { return false };
                attempt(&mut Fold {
                    function,
                    index: &index,
                    site: (id, at),
                    pointer,
                    step,
                    sum,
                    new_bases: &mut new_bases,
                })
            });
            if folded {
                function[id].insts[at] = function.make(Op::Undefined, Class::Main, &[], function[id].at).1;
            }
        }
    }
    for (block, inst) in new_bases {
        function[block].insts.push(inst);
    }
}

/// One instruction `sum = pointer + step`.
struct Fold<'a> {
    function: &'a mut Function,
    index: &'a Index,
    site: Site,
    pointer: Value,
    step: Arg,
    sum: Value,
    /// Instructions to add at the ends of these blocks.
    new_bases: &'a mut Vec<(BlockId, Inst)>,
}

impl Fold<'_> {
    /// The access at `site` and its offset, if it takes `value` as its address and in no other way.
    fn access(&self, (block, at): Site, value: Value) -> Option<(Plain, i32)> {
        let inst = self.function[block].insts.get(at).filter(|_| self.function[block].repeat().is_none())?;
        let plain = Plain::of(inst)?;
        let Arg::Imm(offset) = inst.args[plain.offset()] else { return None };
        let is_address =
            inst.args[plain.base..].contains(&value.into()) && inst.uses().filter(|&used| used == value).count() == 1;
        is_address.then_some((plain, offset))
    }

    fn as_offsets(&mut self) -> bool {
        let Arg::Imm(bytes) = self.step else { return false };
        let moved = self.index.uses[self.sum.index()].iter().map(|&site| {
            let (plain, offset) = self.access(site, self.sum)?;
            Some((site, plain, offset + bytes / plain.width))
                .filter(|moved| bytes % plain.width == 0 && (0..1 << 12).contains(&moved.2))
        });
        let Some(moved) = moved.collect::<Option<Vec<_>>>() else { return false };
        for ((block, at), plain, offset) in moved {
            let inst = &mut self.function[block].insts[at];
            inst.rename(&mut |value| *value = if *value == self.sum { self.pointer } else { *value });
            inst.args[plain.offset()] = Arg::Imm(offset);
        }
        true
    }

    /// Adds to an earlier sum of the same pointer instead, if that is an address, so that its access can step.
    fn follow_earlier_sum(&mut self) -> bool {
        let Arg::Imm(bytes) = self.step else { return false };
        let earlier = self.function[self.site.0].insts[..self.site.1].iter().rev().find_map(|inst| {
            let &other = inst.results.first()?;
            let Arg::Imm(gone) = self.index.increment(other, self.pointer)? else { return None };
            let is_address = self.index.uses[other.index()]
                .iter()
                .all(|&site| site.0 == self.site.0 && self.access(site, other).is_some());
            (is_address && (bytes - gone).abs() < 1 << 10).then_some([other.into(), Arg::Imm(bytes - gone)])
        });
        if let Some(args) = earlier {
            self.function[self.site.0].insts[self.site.1].args = args[..].into();
        }
        false
    }

    /// The step in units of the access, if a post-increment can take it.
    fn stride(&self, (block, at): Site, plain: Plain) -> Option<Arg> {
        let inst = &self.function[block].insts[at];
        let stores_main = inst.results.is_empty()
            && inst.args[0].value().is_some_and(|data| self.function.class(data) == Class::Main);
        let step = match self.step {
            Arg::Imm(bytes) => {
                return (bytes % plain.width == 0 && i8::try_from(bytes / plain.width).is_ok())
                    .then_some(Arg::Imm(bytes / plain.width));
            }
            step => step.value().filter(|_| !stores_main)?,
        };
        let stride = match self.index.definition(step) {
            _ if plain.width == 1 => step,
            Some((Op::Machine(Opcode::Shl), args)) if args[1] == Arg::Imm(plain.width.ilog2() as i32) => {
                args[0].value()?
            }
            _ => return None,
        };
        let home = self.index.home[stride.index()];
        let is_later = self.function[block].insts[at..].iter().any(|inst| inst.results.contains(&stride));
        (self.index.graph.dominates(home, block) && !is_later).then_some(stride.into())
    }

    fn make_step(&mut self, (block, at): Site, plain: Plain, base: Arg, stride: Arg) {
        let inst = &mut self.function[block].insts[at];
        inst.op = Op::Machine(plain.stepping);
        inst.args[plain.base..].copy_from_slice(&[base, self.pointer.into(), stride]);
        inst.results.push(self.sum);
    }

    /// The part of the address that is not `value`.
    fn other_part(&self, (block, at): Site, plain: Plain, value: Value) -> Arg {
        let args = &self.function[block].insts[at].args;
        if args[plain.base] == value.into() { args[plain.delta()] } else { args[plain.base] }
    }

    /// The pointer's last use before the addition steps it.
    fn after_last_access(&mut self) -> bool {
        let graph = &self.index.graph;
        let others: Vec<Site> =
            self.index.uses[self.pointer.index()].iter().copied().filter(|&site| site != self.site).collect();
        let is_before = |&&(block, at): &&Site| {
            if block == self.site.0 { at < self.site.1 } else { graph.dominates(block, self.site.0) }
        };
        let Some(&last) = others.iter().rfind(is_before) else { return false };
        let Some((plain, 0)) = self.access(last, self.pointer) else { return false };
        let Some(stride) = self.stride(last, plain) else { return false };
        // A pointer that is still needed would have to be copied, which costs as much as the addition.
        let home = self.index.home[self.pointer.index()];
        let is_needed =
            others.iter().any(|&(block, at)| if block == last.0 { at > last.1 } else { self.leads_to(last.0, block) });
        let loops = [home, last.0, self.site.0].map(|block| graph.loop_of[block.index()]);
        if is_needed || loops[0] != loops[1] || loops[1] != loops[2] {
            return false;
        }
        self.make_step(last, plain, self.other_part(last, plain, self.pointer), stride);
        true
    }

    /// Whether some path without back edges leads from one block to the other.
    fn leads_to(&self, from: BlockId, to: BlockId) -> bool {
        let graph = &self.index.graph;
        let (mut work, mut seen) = (vec![to], rustc_hash::FxHashSet::default());
        while let Some(block) = work.pop() {
            if block == from {
                return true;
            }
            if !graph.is_back_edge(from, block) && seen.insert(block) {
                work.extend(graph.preds[block.index()].iter().filter(|&&pred| !graph.is_back_edge(pred, block)));
            }
        }
        false
    }

    /// In a loop whose last access may be skipped, the first steps the pointer, and the rest look back.
    fn at_first_access(&mut self) -> bool {
        let graph = &self.index.graph;
        let (Some(inner), Arg::Imm(bytes)) = (graph.loop_of[self.site.0.index()], self.step) else { return false };
        let blocks = &graph.loops[inner].blocks;
        // The new bases are worth their registers only in an innermost loop.
        if blocks.iter().any(|block| graph.loop_of[block.index()] != Some(inner) || self.index.is_repeat[block.index()])
        {
            return false;
        }
        let accesses = self.index.uses[self.pointer.index()].iter().filter(|&&site| site != self.site).map(|&site| {
            let (plain, offset) = self.access(site, self.pointer).filter(|_| blocks.contains(&site.0))?;
            let base = self.other_part(site, plain, self.pointer).value()?;
            // A value that this pass has made is a base, and lies before the loop.
            let is_invariant = self.index.home.get(base.index()).is_none_or(|home| !blocks.contains(home));
            (is_invariant && offset * plain.width < 1 << 14).then_some((site, plain, base, offset * plain.width))
        });
        let Some(accesses) = accesses.collect::<Option<Vec<_>>>() else { return false };
        let Some(&(first, plain, base, offset)) = accesses.first().filter(|first| first.0.0 == blocks[0]) else {
            return false;
        };
        let is_carried = self.function[blocks[0]].params.contains(&self.pointer)
            && (self.site.0 != first.0 || self.site.1 > first.1);
        let Some(stride) = self.stride(first, plain).filter(|_| is_carried) else { return false };
        let base = if offset == 0 { base } else { self.moved_base(blocks[0], base, offset) };
        self.make_step(first, plain, base.into(), stride);
        for &((block, at), plain, base, offset) in &accesses[1..] {
            let back = offset - bytes;
            let (base, offset) = if back >= 0 && back % plain.width == 0 && back / plain.width < 1 << 12 {
                (base, back / plain.width)
            } else {
                // One base serves every access of a stream, unless their offsets do not allow it.
                let shared = -bytes % plain.width == 0 && bytes > 0;
                let (moved, offset) = if shared { (-bytes, offset / plain.width) } else { (back, 0) };
                (self.moved_base(blocks[0], base, moved), offset)
            };
            self.function[block].insts[at].args[plain.base..].copy_from_slice(&[
                base.into(),
                self.sum.into(),
                Arg::Imm(offset),
            ]);
        }
        true
    }

    fn moved_base(&mut self, header: BlockId, base: Value, bytes: i32) -> Value {
        let at = self.function[header].at;
        let (moved, inst) =
            self.function.make(Op::Machine(Opcode::Add), Class::Main, &[base.into(), Arg::Imm(bytes)], at);
        self.new_bases.push((self.index.preheader(header), inst));
        moved
    }
}

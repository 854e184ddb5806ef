//! Turns a variable that only ever serves as an index into a pointer, which accesses can step for nothing.
//!
//! Such a variable is a *web*: block parameters and additions that feed each other, however many loops they
//! pass through. Strength reduction cannot do this, since the variable need not go up evenly.

use super::index::{Index, Plain, Site};
use crate::tile::mir::{Arg, BlockId, Class, Function, Op, Value};
use codelet_ir::isa::Opcode::{self, Add, Mul, Sub};
use std::collections::BTreeSet;

pub fn carry_addresses(function: &mut Function) {
    let mut index = Index::new(function);
    let mut tried = BTreeSet::new();
    for id in index.graph.order.clone() {
        let is_loop = function[id].repeat().is_some() || index.graph.loops.iter().any(|natural| natural.header == id);
        for param in function[id].params.clone().into_iter().filter(|_| is_loop) {
            let mut web = Web::default();
            if !tried.contains(&param)
                && web.grow(function, &index, param).is_some()
                && web.rewrite(function, &index).is_some()
            {
                index = Index::new(function);
            }
            tried.extend(web.values);
        }
    }
}

/// A loop's offset that only ever goes with one base starts at that base instead, which frees a register.
pub fn absorb_bases(function: &mut Function) {
    let index = Index::new(function);
    for natural in &index.graph.loops {
        let (header, preheader) = (natural.header, index.preheader(natural.header));
        let [_, latch] = index.graph.preds[header.index()][..] else { continue };
        for position in 0..function[header].params.len() {
            let (offset, next) = (function[header].params[position], function.args_mut(latch, header)[position]);
            let users =
                index.uses[offset.index()].iter().map(|&(block, at)| (block, at, function[block].insts.get(at)));
            let accesses =
                users.filter(|user| user.2.is_none_or(|inst| inst.results[..] != [next])).map(|(block, at, inst)| {
                    let (inst, plain) = inst.zip(inst.and_then(Plain::of))?;
                    let is_delta = inst.args[plain.delta()] == offset.into()
                        && inst.uses().filter(|&used| used == offset).count() == 1;
                    is_delta.then_some((block, at, plain.base, inst.args[plain.base].value()?))
                });
            let Some(accesses) = accesses.collect::<Option<Vec<_>>>() else { continue };
            let Some(&(.., base)) = accesses.first() else { continue };
            let only_steps = index.increment(next, offset).is_some() && index.uses[next.index()].len() == 1;
            let is_at_hand = index.home.get(base.index()).is_some_and(|&home| index.graph.dominates(home, preheader));
            if only_steps && is_at_hand && accesses.iter().all(|access| access.3 == base) {
                let (start, zero) = (
                    function.args_mut(preheader, header)[position],
                    function.append(preheader, Op::Const(0), Class::Main, &[]),
                );
                function.args_mut(preheader, header)[position] =
                    function.append(preheader, Op::Machine(Add), Class::Main, &[start.into(), base.into()]);
                accesses
                    .into_iter()
                    .for_each(|(block, at, position, _)| function[block].insts[at].args[position] = zero.into());
            }
        }
    }
}

#[derive(Default)]
struct Web {
    values: BTreeSet<Value>,
    /// Each with the position of the operand that is added.
    additions: Vec<(Site, usize)>,
    accesses: Vec<Site>,
}

/// The ways into a block, its own next trip included.
fn ways_in(function: &Function, index: &Index, block: BlockId) -> Vec<BlockId> {
    index.graph.preds[block.index()].iter().copied().chain(function[block].repeat().map(|_| block)).collect()
}

impl Web {
    /// Follows `seed` forwards, and fails if anything needs one of its values as a number.
    fn grow(&mut self, function: &Function, index: &Index, seed: Value) -> Option<()> {
        let mut work = vec![seed];
        while let Some(value) = work.pop() {
            if !self.values.insert(value) {
                continue;
            }
            for &(id, at) in &index.uses[value.index()] {
                let block = &function[id];
                let Some(inst) = block.insts.get(at) else {
                    let edges = block.exit.edges().into_iter().map(|edge| (&function[edge.to].params, &edge.args));
                    let passed = edges.chain(block.repeat().map(|repeat| (&block.params, &repeat.next)));
                    let params: Vec<Value> = passed
                        .flat_map(|(params, args)| params.iter().zip(args))
                        .filter(|pair| *pair.1 == value)
                        .map(|pair| *pair.0)
                        .collect();
                    (params.len() == block.exit.uses().iter().filter(|&&used| used == value).count()).then_some(())?;
                    work.extend(params);
                    continue;
                };
                let position = inst.args.iter().position(|&arg| arg == value.into())?;
                match Plain::of(inst) {
                    Some(plain) if position == plain.offset() => self.accesses.push((id, at)),
                    _ if inst.op == Op::Machine(Add) => {
                        self.additions.push(((id, at), 1 - position));
                        work.push(inst.results[0]);
                    }
                    _ => return None,
                }
            }
        }
        Some(())
    }

    fn rewrite(&self, function: &mut Function, index: &Index) -> Option<()> {
        let graph = &index.graph;
        let inst = |function: &Function, (block, at): Site| function[block].insts[at].clone();
        let first = inst(function, *self.accesses.first()?);
        let plain = Plain::of(&first)?;
        let (origin, zero) = (first.args[plain.base].value()?, first.args[plain.delta()]);
        // Scaling an addend and moving a base are free only outside the loop that uses them.
        let is_outside = |arg: Arg, block: BlockId| {
            arg.value().is_none_or(|value| {
                let (home, around) = (
                    index.home[value.index()],
                    graph.loop_of[block.index()].filter(|_| function[block].repeat().is_none()),
                );
                !self.values.contains(&value)
                    && home != block
                    && around.is_none_or(|inner| !graph.loops[inner].blocks.contains(&home))
            })
        };
        let accesses_fit = self.accesses.iter().all(|&site| {
            let access = inst(function, site);
            Plain::of(&access)
                .is_some_and(|other| other.width == plain.width && is_outside(access.args[other.base], site.0))
        });
        let additions_fit =
            self.additions.iter().all(|&(site, addend)| is_outside(inst(function, site).args[addend], site.0));
        let params: Vec<(BlockId, usize)> = (self.values.iter().map(|&value| (index.home[value.index()], value)))
            .filter_map(|(block, value)| {
                Some((block, function[block].params.iter().position(|&param| param == value)?))
            })
            .collect();
        let is_at_hand = params.iter().all(|&(block, _)| {
            block != index.home[origin.index()] && graph.dominates(index.home[origin.index()], block)
        });
        (accesses_fit && additions_fit && is_at_hand).then_some(())?;

        let width = Arg::Imm(plain.width);
        let mut inserted = Vec::new();
        let mut before = |function: &mut Function, site: Site, opcode: Opcode, a: Arg, b: Arg| {
            let (value, new) = function.make(Op::Machine(opcode), Class::Main, &[a, b], function[site.0].at);
            inserted.push((site, new));
            Arg::Value(value)
        };
        for &site in &self.accesses {
            let access = inst(function, site);
            let plain = Plain::of(&access)?;
            let (mut base, mut pointer) = (access.args[plain.base], access.args[plain.offset()]);
            base = if base == origin.into() { zero } else { before(function, site, Sub, base, origin.into()) };
            // A sum that nothing carries on is better off as part of the base.
            let is_index_only = |sum: Value| index.uses[sum.index()].iter().all(|user| self.accesses.contains(user));
            let sum = self
                .additions
                .iter()
                .map(|&(made, addend)| (made.0, inst(function, made), addend))
                .find(|found| pointer == found.1.results[0].into());
            if let Some((_, sum, addend)) = sum.filter(|found| {
                is_index_only(found.1.results[0]) && graph.loop_of[found.0.index()] == graph.loop_of[site.0.index()]
            }) {
                let further = before(function, site, Mul, sum.args[addend], width);
                (base, pointer) = (before(function, site, Add, base, further), sum.args[1 - addend]);
            }
            function[site.0].insts[site.1].args[plain.base..].copy_from_slice(&[base, pointer, Arg::Imm(0)]);
        }
        for &(site, addend) in &self.additions {
            let bytes = before(function, site, Mul, inst(function, site).args[addend], width);
            function[site.0].insts[site.1].args[addend] = bytes;
        }
        for (block, position) in params {
            for from in ways_in(function, index, block) {
                let (source, end) = (function.args_mut(from, block)[position], (from, function[from].insts.len()));
                if !self.values.contains(&source) {
                    let bytes = before(function, end, Mul, source.into(), width);
                    function.args_mut(from, block)[position] =
                        before(function, end, Add, bytes, origin.into()).value()?;
                }
            }
        }
        inserted.sort_by_key(|entry| entry.0);
        inserted.into_iter().rev().for_each(|((block, at), new)| function[block].insts.insert(at, new));
        Some(())
    }
}

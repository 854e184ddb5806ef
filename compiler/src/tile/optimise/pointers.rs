//! Turns a variable that only ever serves as an index into a pointer, which accesses can step for nothing.
//!
//! Such a variable is a *web*: block parameters and additions that feed each other, however many loops they
//! pass through. Strength reduction cannot do this, since the variable need not go up evenly.

use super::index::{Index, Plain, Site};
use crate::tile::mir::{Arg, BlockId, Class, Function, Inst, Op, Value};
use codelet_ir::isa::Opcode::{self, Add, Mul, Shl, Sub};
use std::collections::BTreeSet;

/// Each base holds a register.
const MOST_SPLIT_STREAMS: usize = 4;

/// A web can become a pointer only if the address of its array is at hand wherever it goes, so the fields
/// that webs index are loaded on entry. Sinking later takes each load as far down as it can go.
pub fn load_origins_on_entry(function: &mut Function) {
    let index = Index::new(function);
    let (mut tried, mut origins) = (BTreeSet::new(), BTreeSet::new());
    for param in index.graph.loops.iter().flat_map(|natural| &function[natural.header].params) {
        let mut web = Web::default();
        if !tried.contains(param) && web.grow(function, &index, *param).is_some() {
            let accesses = web.accesses.iter().map(|&(block, at)| &function[block].insts[at]);
            origins.extend(accesses.filter_map(|access| access.args[Plain::of(access)?.base].value()));
        }
        tried.extend(web.values);
    }
    for origin in origins {
        let is_field = |inst: &Inst| {
            let base = inst.args.first().and_then(|base| index.definition(base.value()?));
            inst.results[..] == [origin] && inst.memory.is_some() && base.is_some_and(|made| made.0 == Op::VertexBase)
        };
        let home = &mut function[index.home[origin.index()]].insts;
        if let Some(at) = home.iter().position(is_field).filter(|_| index.home[origin.index()] != BlockId::ENTRY) {
            let load = home.remove(at);
            function[BlockId::ENTRY].insts.push(load);
        }
    }
}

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

/// The reverse, for a hardware loop that runs once: a pointer that starts at `origin + offset` takes the origin
/// as its base, which saves the addition.
pub fn split_bases(function: &mut Function) {
    let index = Index::new(function);
    let runs_once = |id: &&BlockId| index.is_repeat[id.index()] && index.graph.loop_of[id.index()].is_none();
    for &id in index.graph.order.iter().filter(runs_once) {
        let (preheader, count) = (index.preheader(id), function[id].params.len());
        for position in (0..count).filter(|_| count <= MOST_SPLIT_STREAMS) {
            let (pointer, start) = (function[id].params[position], function.args_mut(preheader, id)[position]);
            let Some(repeat) = function[id].repeat().filter(|repeat| repeat.apart.is_empty()) else { break };
            let Some((Op::Machine(Add), terms)) =
                index.definition(start).filter(|_| index.uses[start.index()].len() == 1)
            else {
                continue;
            };
            let is_offset = |arg: &Arg| {
                arg.value().is_some_and(|value| {
                    index.uses[value.index()].len() == 1
                        && index.definition(value).is_some_and(|made| matches!(made.0, Op::Machine(Shl | Mul)))
                })
            };
            let Some(offset) = terms.iter().position(is_offset).filter(|_| terms[1].value().is_some()) else {
                continue;
            };
            let origin = terms[1 - offset];
            // Every other use is the address of an access, which can take the origin for nothing.
            let others =
                index.uses[pointer.index()].iter().map(|&(block, at)| (block, at, function[block].insts.get(at)));
            let others = others.filter(|user| user.2.is_none_or(|inst| inst.results[..] != [repeat.next[position]]));
            let accesses = others.map(|(block, at, inst)| {
                let (inst, plain) = inst.zip(inst.and_then(Plain::of))?;
                (inst.args[plain.delta()] == pointer.into() && index.is_zero(inst.args[plain.base]))
                    .then_some((block, at, plain.base))
            });
            let Some(accesses) = accesses
                .collect::<Option<Vec<_>>>()
                .filter(|_| index.increment(repeat.next[position], pointer).is_some())
            else {
                continue;
            };
            accesses.into_iter().for_each(|(block, at, base)| function[block].insts[at].args[base] = origin);
            function.args_mut(preheader, id)[position] = terms[offset].value().expect("an offset is a value");
        }
    }
}

#[derive(Default)]
struct Web {
    values: BTreeSet<Value>,
    /// Each with the position of the operand that is added.
    additions: Vec<(Site, usize)>,
    /// Those that take a value as their index, and those whose delta is one of `scaled`.
    accesses: Vec<Site>,
    /// Each left shift of a value, with that value and the count.
    scaled: Vec<(Value, Value, Arg)>,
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
                    Some(plain) if position == plain.offset() && index.is_zero(inst.args[plain.delta()]) => {
                        self.accesses.push((id, at))
                    }
                    _ if inst.op == Op::Machine(Shl) && position == 0 => {
                        let bytes = inst.results[0];
                        for &(block, at) in &index.uses[bytes.index()] {
                            let access = function[block]
                                .insts
                                .get(at)
                                .filter(|access| access.uses().filter(|&used| used == bytes).count() == 1)?;
                            let is_delta = |plain: &Plain| matches!(access.args[plain.delta()..], [Arg::Value(delta), Arg::Imm(0..1024)] if delta == bytes);
                            Plain::of(access).filter(is_delta)?;
                            self.accesses.push((block, at));
                        }
                        self.scaled.push((bytes, value, inst.args[1]));
                    }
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

    /// How many elements the pointer stays below its accesses. Offsets reach only upwards, so in a loop of branches
    /// this lets the first access step it while the rest still find their elements.
    fn lag(&self, function: &Function) -> i32 {
        let steps = self.additions.iter().map(|&((block, at), addend)| function[block].insts[at].args[addend]);
        let small = steps.filter_map(|step| if let Arg::Imm(step @ 1..=16) = step { Some(step) } else { None });
        let is_straight =
            |&(block, at): &Site| block == self.accesses[0].0 || !function[block].insts[at].results.is_empty();
        if self.accesses.iter().all(is_straight) || self.accesses.iter().any(|site| function[site.0].repeat().is_some())
        {
            0
        } else {
            small.max().unwrap_or(0)
        }
    }

    fn rewrite(&self, function: &mut Function, index: &Index) -> Option<()> {
        let graph = &index.graph;
        let inst = |function: &Function, (block, at): Site| function[block].insts[at].clone();
        let first = inst(function, *self.accesses.first()?);
        let plain = Plain::of(&first)?;
        let origin = first.args[plain.base].value()?;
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
        let scales_fit = self.scaled.iter().all(|scaled| scaled.2 == Arg::Imm(plain.width.ilog2() as i32));
        (accesses_fit && additions_fit && scales_fit && is_at_hand).then_some(())?;

        let (width, lag) = (Arg::Imm(plain.width), self.lag(function));
        let (zero, made) = function.make(Op::Const(0), Class::Main, &[], function[BlockId::ENTRY].at);
        let mut inserted = vec![((BlockId::ENTRY, 0), made)];
        let mut before = |function: &mut Function, site: Site, opcode: Opcode, a: Arg, b: Arg| {
            let (value, new) = function.make(Op::Machine(opcode), Class::Main, &[a, b], function[site.0].at);
            inserted.push((site, new));
            Arg::Value(value)
        };
        for &site in &self.accesses {
            let access = inst(function, site);
            let plain = Plain::of(&access)?;
            let (mut base, mut pointer, mut offset) = (access.args[plain.base], access.args[plain.offset()], lag);
            if let (Some(scaled), Arg::Imm(own)) =
                (self.scaled.iter().find(|scaled| access.args[plain.delta()] == scaled.0.into()), pointer)
            {
                (pointer, offset) = (scaled.1.into(), lag + own);
            }
            let is_on_entry = |arg: Arg| arg.value().is_some_and(|value| index.home[value.index()] == BlockId::ENTRY);
            let place = if is_on_entry(base) && is_on_entry(origin.into()) {
                (BlockId::ENTRY, function[BlockId::ENTRY].insts.len())
            } else {
                site
            };
            base = if base == origin.into() {
                zero.into()
            } else {
                before(function, place.min(site), Sub, base, origin.into())
            };
            // A sum that nothing carries on is better off as part of the base.
            let is_index_only = |sum: Value| {
                let is_scaling = |user: &Site| {
                    self.scaled.iter().any(|scaled| {
                        function[user.0].insts.get(user.1).is_some_and(|inst| inst.results[..] == [scaled.0])
                    })
                };
                index.uses[sum.index()].iter().all(|user| self.accesses.contains(user) || is_scaling(user))
            };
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
            function[site.0].insts[site.1].args[plain.base..].copy_from_slice(&[base, pointer, Arg::Imm(offset)]);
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
                    let address = before(function, end, Add, bytes, origin.into());
                    function.args_mut(from, block)[position] =
                        before(function, end, Add, address, Arg::Imm(-lag * plain.width)).value()?;
                }
            }
        }
        inserted.sort_by_key(|entry| entry.0);
        inserted.into_iter().rev().for_each(|((block, at), new)| function[block].insts.insert(at, new));
        Some(())
    }
}

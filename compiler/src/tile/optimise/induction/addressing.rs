//! Selects addressing modes: folds additions to pointers into the accesses near them, as offsets and post-increments.
//!
//! The streams of hardware loops are left alone: the scheduler chooses which access steps each.

use crate::tile::mir::{Arg, BlockId, Class, Function, Op, Value};
use crate::tile::optimise::Settings;
use crate::tile::optimise::analysis::{Access, Analysis, Loop, Site, is_pure};
use crate::tile::optimise::edit::Edits;
use codelet_ir::isa::Opcode::{Add, Sub};
use rustc_hash::{FxHashMap, FxHashSet};

/// Each load that is moved up holds a register for longer.
const MOST_EARLY_LOADS: usize = 3;
/// A pointer with more uses than this is not examined for each addition to it.
const MOST_USES: usize = 128;

pub fn fold_additions(function: &mut Function, _: &Settings) {
    load_at_the_pointer_last(function);
    for_each_addition(function, |function, addition| addition.fold_into_offsets(function));
    let mut latest = FxHashMap::default();
    for_each_addition(function, |function, addition| {
        addition.chain(function, &mut latest);
        false
    });
    for_each_addition(function, |function, addition| {
        addition.analysis.uses(addition.pointer).len() <= MOST_USES
            && (addition.step_at_last_access(function) || addition.step_at_first_access(function))
    });
}

/// Only an access at the pointer itself can step it, so the loads at an offset from a loop's pointer go before that one.
fn load_at_the_pointer_last(function: &mut Function) {
    let mut edits = Edits::default();
    for block in function.block_ids() {
        if function[block].repeat().is_some() {
            continue;
        }
        // For each base and pointer: the load at the pointer, and how many loads have gone before it.
        let mut firsts: FxHashMap<(Value, Value), (Site, usize)> = FxHashMap::default();
        for site in (0..function[block].insts.len()).map(|at| Site { block, at }) {
            let Some(load) = Access::at(function, site) else { continue };
            if !site.inst(function).is_some_and(is_pure) || !function[block].params.contains(&load.delta) {
                continue;
            }
            match (firsts.get_mut(&(load.base, load.delta)), load.displacement()) {
                (None, Some(0)) => drop(firsts.insert((load.base, load.delta), (site, 0))),
                (Some((first, moved)), Some(_)) if *moved < MOST_EARLY_LOADS => {
                    edits.insert(*first, function.take_inst(site));
                    *moved += 1;
                }
                _ => {}
            }
        }
    }
    edits.apply(function);
}

/// Deletes the additions for which `fold` gives true.
fn for_each_addition(function: &mut Function, mut fold: impl FnMut(&mut Function, Addition) -> bool) {
    let analysis = &Analysis::new(function);
    for &block in &analysis.graph.order {
        for site in (0..function[block].insts.len()).map(|at| Site { block, at }) {
            let inst = &function[block].insts[site.at];
            let (Op::Machine(Add), &[a, b]) = (inst.op, &inst.args[..]) else { continue };
            let sum = inst.results[0];
            let mut fold_with = |pointer: Arg, step: Arg| {
                let is_own = |&pointer: &Value| {
                    !analysis.is_hardware_loop(block) || analysis.site(pointer).is_some_and(|made| made.block == block)
                };
                pointer
                    .value()
                    .filter(is_own)
                    .is_some_and(|pointer| fold(function, Addition { analysis, site, sum, pointer, step }))
            };
            if fold_with(a, b) || fold_with(b, a) {
                function.take_inst(site);
            }
        }
    }
}

/// `sum = pointer + step`.
#[derive(Clone, Copy)]
struct Addition<'a> {
    analysis: &'a Analysis,
    site: Site,
    sum: Value,
    pointer: Value,
    step: Arg,
}

impl Addition<'_> {
    fn access(self, function: &Function, site: Site, pointer: Value) -> Option<Access> {
        if self.analysis.is_hardware_loop(site.block) && site.block != self.site.block {
            return None;
        }
        Access::through(function, site, pointer)
    }

    /// The other uses of the pointer.
    fn others(self) -> impl DoubleEndedIterator<Item = Site> {
        self.analysis.uses(self.pointer).iter().copied().filter(move |&site| site != self.site)
    }

    /// A sum that only serves as an address becomes the offsets of its accesses.
    fn fold_into_offsets(self, function: &mut Function) -> bool {
        let Arg::Imm(bytes) = self.step else { return false };
        let moved = self.analysis.uses(self.sum).iter().map(|&site| {
            let access = self.access(function, site, self.sum)?;
            let [base, delta] =
                [access.base, access.delta].map(|part| if part == self.sum { self.pointer } else { part });
            Some(Access { base, delta, offset: access.offset_for(access.displacement()? + bytes)?, ..access })
        });
        let Some(moved) = moved.collect::<Option<Vec<_>>>() else { return false };
        moved.iter().for_each(|access| access.write(function));
        true
    }

    /// Adds to the `latest` sum of the same pointer that is an address, so that the access at that can step it.
    fn chain(self, function: &mut Function, latest: &mut FxHashMap<(BlockId, Value), (Value, i32)>) {
        let Arg::Imm(bytes) = self.step else { return };
        let key = (self.site.block, self.pointer);
        if let Some(&(earlier, gone)) = latest.get(&key)
            && (bytes - gone).abs() < 1 << 10
        {
            function.inst_mut(self.site).args = [earlier.into(), Arg::Imm(bytes - gone)][..].into();
        }
        let is_address =
            |&site: &Site| site.block == self.site.block && self.access(function, site, self.sum).is_some();
        if self.analysis.uses(self.sum).iter().all(is_address) {
            latest.insert(key, (self.sum, bytes));
        }
    }

    /// The step in elements of the access, if a post-increment can take it.
    fn stride(self, function: &Function, access: &Access) -> Option<Arg> {
        let bytes = match self.step {
            Arg::Imm(bytes) => return access.stride_for(bytes),
            _ if access.is_store && function.class(access.data) == Class::Main => return None,
            step => step.value()?,
        };
        let stride = self.analysis.in_elements(bytes, access.width)?;
        self.analysis.is_available(stride, access.site).then_some(stride.into())
    }

    /// The pointer's last use before the addition steps it.
    fn step_at_last_access(self, function: &mut Function) -> bool {
        let analysis = self.analysis;
        let is_before = |site: &Site| {
            if site.block == self.site.block {
                site.at < self.site.at
            } else {
                analysis.graph.dominates(site.block, self.site.block)
            }
        };
        let Some(last) = self.others().rfind(is_before) else { return false };
        let Some(access) = self.access(function, last, self.pointer) else { return false };
        let Some(stride) = self.stride(function, &access) else { return false };
        let loop_of = |block: BlockId| analysis.graph.loop_of[block.index()];
        let is_in_one_loop = analysis.home(self.pointer).is_some_and(|home| loop_of(home) == loop_of(last.block))
            && loop_of(last.block) == loop_of(self.site.block);
        // A pointer that is still needed would have to be copied, which costs as much as the addition.
        let is_later = |site: Site| {
            if site.block == last.block { site.at > last.at } else { self.leads_to(last.block, site.block) }
        };
        if access.offset != Arg::Imm(0) || !is_in_one_loop || self.others().any(is_later) {
            return false;
        }
        Access { base: access.beside(self.pointer), delta: self.pointer, ..access }
            .post_increment(function, stride, self.sum);
        true
    }

    /// Whether some path without back edges leads from one block to the other.
    fn leads_to(self, from: BlockId, to: BlockId) -> bool {
        let graph = &self.analysis.graph;
        let (mut work, mut seen) = (vec![to], FxHashSet::default());
        while let Some(block) = work.pop() {
            if graph.dominates(from, block) {
                return true;
            }
            if !graph.is_back_edge(from, block) && seen.insert(block) {
                work.extend(graph.preds[block.index()].iter().filter(|&&pred| !graph.is_back_edge(pred, block)));
            }
        }
        false
    }

    /// In a loop whose last access may be skipped, the first steps the pointer, and the rest look back.
    fn step_at_first_access(self, function: &mut Function) -> bool {
        let Some(each) = self.analysis.loop_around(self.site.block) else { return false };
        // The new bases are worth their registers only in an innermost loop.
        if each.height > 1 || !each.is_invariant(self.step) || !function[each.header].params.contains(&self.pointer) {
            return false;
        }
        let accesses = self.others().map(|site| {
            let access = self.access(function, site, self.pointer)?;
            let (base, displacement) = (access.beside(self.pointer), access.displacement()?);
            let fits = each.contains(site.block) && each.is_invariant(base) && displacement < 1 << 14;
            fits.then_some((Access { base, delta: self.pointer, ..access }, displacement))
        });
        let Some(accesses) = accesses.collect::<Option<Vec<_>>>() else { return false };
        let Some((&(first, displacement), rest)) = accesses.split_first() else { return false };
        let Some(stride) = self.stride(function, &first) else { return false };
        if first.site.block != each.header || (self.site.block == each.header && self.site.at < first.site.at) {
            return false;
        }
        Access { base: moved_base(function, each, first.base, displacement), ..first }
            .post_increment(function, stride, self.sum);
        let mut behind: FxHashMap<Value, Value> = FxHashMap::default();
        for &(access, displacement) in rest {
            let Arg::Imm(bytes) = self.step else {
                let base = *behind
                    .entry(access.base)
                    .or_insert_with(|| function.at_end_of(each.preheader).op(Sub, access.base, self.step));
                Access { base, delta: self.sum, ..access }.write(function);
                continue;
            };
            let (moved, offset) = match access.offset_for(displacement - bytes) {
                Some(offset) => (0, offset),
                // One base serves every access of a stream, unless their offsets do not allow it.
                None if bytes > 0 && bytes % access.width == 0 => (-bytes, access.offset),
                None => (displacement - bytes, Arg::Imm(0)),
            };
            Access { base: moved_base(function, each, access.base, moved), delta: self.sum, offset, ..access }
                .write(function);
        }
        true
    }
}

fn moved_base(function: &mut Function, each: Loop, base: Value, bytes: i32) -> Value {
    if bytes == 0 { base } else { function.at_end_of(each.preheader).op(Add, base, Arg::Imm(bytes)) }
}

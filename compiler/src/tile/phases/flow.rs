//! The ways through the workers' scheduled code: the registers that live across each stop, and which stops can follow it.

use crate::tile::mir::STOP;
use codelet_ir::isa::{Class, Instr, Label, RegSet};
use codelet_ir::vliw::Item;
use rustc_hash::FxHashMap;
use std::collections::BTreeSet;

/// Items are known by their positions.
pub struct Flow<'a> {
    items: &'a [Item],
    successors: Vec<Vec<usize>>,
    /// Before each item, and after the last.
    live: Vec<RegSet>,
}

fn main_instr(item: &Item) -> Option<&Instr> {
    if let Item::Bundle(bundle) = item { Some(&bundle.main.as_ref()?.instr) } else { None }
}

pub fn as_stop(item: &Item) -> Option<&Instr> {
    main_instr(item).filter(|instr| instr.opcode == STOP)
}

pub fn is_exit(item: &Item) -> bool {
    main_instr(item).is_some_and(|instr| instr.opcode.is_exit())
}

impl<'a> Flow<'a> {
    pub fn new(items: &'a [Item]) -> Flow<'a> {
        let label = |(at, item): (usize, &Item)| if let Item::Label(label) = item { Some((*label, at)) } else { None };
        let labels: FxHashMap<Label, usize> = items.iter().enumerate().filter_map(label).collect();
        let successors = items.iter().enumerate().map(|(at, item)| {
            let control = main_instr(item).filter(|instr| instr.opcode.class() == Class::Control);
            let target = control.and_then(|instr| instr.operands.last()?.label()).map(|label| labels[&label]);
            target.into_iter().chain(control.is_none_or(|instr| !instr.opcode.ends_flow()).then_some(at + 1)).collect()
        });
        let mut flow = Flow { items, successors: successors.collect(), live: vec![RegSet::EMPTY; items.len() + 1] };
        while flow.spread_liveness() {}
        flow
    }

    fn spread_liveness(&mut self) -> bool {
        let mut has_grown = false;
        for (at, item) in self.items.iter().enumerate().rev() {
            let (after, bundles) = (self.live_after(at), item.bundles());
            let mut live = after;
            for (position, bundle) in bundles.iter().enumerate().rev() {
                // The body of an `rpt` may not run.
                live |= if position == 0 { after } else { RegSet::EMPTY };
                live = bundle.ops().fold(live, |live, op| live - op.instr.writes());
                live = bundle.ops().fold(live, |live, op| live | op.instr.reads());
            }
            has_grown |= std::mem::replace(&mut self.live[at], live & RegSet::GENERAL) != self.live[at];
        }
        has_grown
    }

    pub fn live_after(&self, at: usize) -> RegSet {
        self.successors[at].iter().fold(RegSet::EMPTY, |live, &next| live | self.live[next])
    }

    /// The stops that the code from `start` on can come to first.
    pub fn next_stops(&self, start: usize) -> BTreeSet<usize> {
        let (mut seen, mut work, mut stops) = (BTreeSet::new(), vec![start], BTreeSet::new());
        while let Some(at) = work.pop() {
            match self.items.get(at).filter(|_| seen.insert(at)) {
                Some(item) if as_stop(item).is_some() => _ = stops.insert(at),
                Some(_) => work.extend(&self.successors[at]),
                None => {}
            }
        }
        stops
    }

    /// The first item from `start` on that does something.
    pub fn first_work(&self, start: usize) -> Option<&'a Item> {
        let is_idle = |at: usize| {
            let is_jump = |instr: &Instr| instr.opcode.ends_flow() && !instr.opcode.is_exit();
            self.items[at].bundles().iter().flat_map(|it| it.ops()).all(|op| op.instr.is_nop() || is_jump(&op.instr))
        };
        let mut path =
            std::iter::successors(Some(start), |&at| self.successors.get(at)?.first().copied()).take(self.items.len());
        path.find(|&at| at == self.items.len() || !is_idle(at)).and_then(|at| self.items.get(at))
    }
}

//! Folds the steps of a stream into its accesses, whatever order they have come to have.
//!
//! A plain access reaches only ahead of the pointer. A stepping one accesses at the pointer, and then moves it
//! either way. Where neither serves, an `add` does.

use super::super::op::{Addressing, Op, Operand};
use super::body::Stream;
use codelet_ir::isa::Opcode;

/// The cost of an `add`. A stepping access costs 1, since it is harder to move than a plain one.
pub const ADD: u32 = 1000;
/// The search is quadratic, so a longer run of accesses is walked piece by piece.
const PIECE: usize = 128;

#[derive(Clone, Copy, Debug)]
pub struct Access {
    /// Which list of instructions holds it, and where.
    pub list: usize,
    pub index: usize,
    /// Its delta, in bytes from the pointer's first value.
    pub position: i32,
    pub form: Addressing,
}

/// How the pointer moves through a run of accesses.
#[derive(Clone, Debug)]
pub struct Walk {
    pub cost: u32,
    /// The pointer at each access, and after it.
    pub pointers: Vec<(i32, i32)>,
    pub start: i32,
    pub end: i32,
}

impl Access {
    fn units(&self, bytes: i32, opcode: Opcode) -> Option<i32> {
        let units = bytes / self.form.bytes;
        let range = if opcode == self.form.plain { 0..4096 } else { -128..128 };
        (bytes % self.form.bytes == 0 && range.contains(&units)).then_some(units)
    }
}

/// The cheapest walk from `start`, which must finish at `end` if there is one.
pub fn walk(accesses: &[Access], start: i32, end: Option<i32>) -> Walk {
    let mut whole = Walk { cost: 0, pointers: Vec::new(), start, end: start };
    let mut rest = accesses;
    loop {
        let (piece, later) = rest.split_at(rest.len().min(PIECE));
        // A piece leaves the pointer at the next access, so that it keeps up with a long run.
        let part = walk_piece(piece, whole.end, later.first().map(|next| next.position).or(end));
        (whole.cost, whole.end, rest) = (whole.cost + part.cost, part.end, later);
        whole.pointers.extend(part.pointers);
        if rest.is_empty() {
            return whole;
        }
    }
}

fn walk_piece(accesses: &[Access], start: i32, end: Option<i32>) -> Walk {
    let mut stops: Vec<i32> = accesses.iter().map(|access| access.position).chain([start]).chain(end).collect();
    stops.sort_unstable();
    stops.dedup();
    let mut costs: Vec<u32> = stops.iter().map(|&stop| if stop == start { 0 } else { u32::MAX / 2 }).collect();
    let cheapest = |costs: &[u32]| (0..costs.len()).min_by_key(|&stop| costs[stop]).unwrap_or(0);
    // For each access and each stop after it: the stop at the access, and the stop before any `add`.
    let mut history: Vec<Vec<(usize, usize)>> = Vec::new();
    for access in accesses {
        let origin = cheapest(&costs);
        let reach = |stop: usize| (costs[stop], stop).min((costs[origin] + ADD, origin));
        let own = stops.partition_point(|&stop| stop < access.position);
        let choices = (0..stops.len()).map(|stop| {
            let offset = access.units(access.position - stops[stop], access.form.plain);
            let stride = access.units(stops[stop] - access.position, access.form.stepping);
            let plain = offset.map(|_| (reach(stop).0, (stop, reach(stop).1)));
            let stepping = stride.map(|_| (reach(own).0 + 1, (own, reach(own).1)));
            plain.into_iter().chain(stepping).min().unwrap_or((u32::MAX / 2, (stop, stop)))
        });
        let (next, steps): (Vec<u32>, Vec<(usize, usize)>) = choices.unzip();
        costs = next;
        history.push(steps);
    }
    let mut stop = cheapest(&costs);
    let mut cost = costs[stop] + if end.is_some() { ADD } else { 0 };
    if let Some(exact) = stops.iter().position(|&stop| Some(stop) == end).filter(|&exact| costs[exact] <= cost) {
        (stop, cost) = (exact, costs[exact]);
    }
    let end = end.unwrap_or(stops[stop]);
    let mut pointers = Vec::new();
    for steps in history.iter().rev() {
        pointers.push((stops[steps[stop].0], stops[stop]));
        stop = steps[stop].1;
    }
    pointers.reverse();
    Walk { cost, pointers, start, end }
}

/// An `add` that a walk needs, ahead of the instruction at an index of a list.
pub type Addition = (usize, usize, Op);

impl Walk {
    /// Rewrites the accesses. An `add` that must follow the last one goes to the end of list `last`.
    pub fn apply(&self, stream: &Stream, accesses: &[Access], lists: &mut [Vec<Op>], last: usize) -> Vec<Addition> {
        let mut additions = Vec::new();
        let mut pointer = self.start;
        let mut add = |list: usize, index: usize, amount: i32, at| {
            // No immediate holds more.
            let mut rest = amount;
            while rest != 0 {
                let part = rest.clamp(-0x8000, 0xFFFF);
                additions.push((list, index, Op::add(stream.pointer, stream.pointer, part, at)));
                rest -= part;
            }
        };
        for (access, &(at, after)) in accesses.iter().zip(&self.pointers) {
            let op = &mut lists[access.list][access.index];
            add(access.list, access.index, at - pointer, op.at);
            if after == at {
                op.operands[3] = Operand::Imm((access.position - at) / access.form.bytes);
            } else {
                op.opcode = access.form.stepping;
                op.operands[2] = Operand::Update(stream.pointer);
                op.operands[3] = Operand::Imm((after - at) / access.form.bytes);
            }
            pointer = after;
        }
        add(last, lists[last].len(), self.end - pointer, lists[last].last().map(|op| op.at).unwrap_or_default());
        additions
    }

    /// The pointer once the lists up to `list` have run.
    pub fn pointer_after(&self, accesses: &[Access], list: usize) -> i32 {
        let done = accesses.iter().zip(&self.pointers).rfind(|(access, _)| access.list <= list);
        done.map_or(self.start, |(_, pointers)| pointers.1)
    }
}

pub fn insert(mut additions: Vec<Addition>, lists: &mut [Vec<Op>]) {
    additions.sort_by_key(|addition| addition.1);
    for (list, index, op) in additions.into_iter().rev() {
        lists[list].insert(index, op);
    }
}

/// One trip of a loop that does not overlap, with the steps of its streams folded in.
pub fn fold_in_order(ops: &[Op]) -> Vec<Op> {
    let mut lists = [ops.iter().filter(|op| Stream::of(op).is_none()).cloned().collect::<Vec<_>>()];
    for stream in ops.iter().filter_map(Stream::of) {
        let access = |(index, op): (usize, &Op)| {
            Some(Access { list: 0, index, position: stream.offset_of(op)?, form: Addressing::of(op.opcode)? })
        };
        let accesses: Vec<Access> = lists[0].iter().enumerate().filter_map(access).collect();
        let additions = walk(&accesses, 0, Some(stream.step)).apply(&stream, &accesses, &mut lists, 0);
        insert(additions, &mut lists);
    }
    let [ops] = lists;
    ops
}

//! Finds the trip that sets a record last, which is the only one that leaves a trace.
//!
//! With integer lanes that takes two reductions: one for the extreme, and one for the trip that has it. Without,
//! reductions find the block of trips that holds the extreme, and only that block is searched trip by trip.

use super::record::Record;
use crate::analysis::fold::{self, binary, with};
use crate::analysis::{LoopFacts, is_harmless};
use crate::loops::edit::{for_loop, var_like, with_value};
use crate::loops::rewriter::Rewriter;
use codelet_ir::loops::BinaryOp::*;
use codelet_ir::loops::build::{Builder, trips};
use codelet_ir::loops::{Block, CompareOp, Expr, Range, Stmt, StmtKind, Var};
use codelet_ir::types::Type;

/// The trips in a block. A search of no more than two blocks is not worth dividing.
const BLOCK: u32 = 64;

/// Does what the loop over `range` does to the record's variables. `first` is the record at the start, if it is at hand.
pub fn locate(
    rewriter: &mut Rewriter,
    record: &Record,
    range: &Range,
    first: Option<Expr>,
    is_best_needed: bool,
) -> Block {
    let is_kept_exactly = !record.is_selected || first.is_some_and(|first| record.is_kept_exactly(&first));
    let is_regular = range.grain.is_none()
        && LoopFacts::new(range.index, &[], Some(&record.term)).accesses.iter().all(|access| access.stride().is_some());
    let is_short = rewriter.known.ranges.is_at_most(&range.end, -i128::from(2 * BLOCK), &range.start);
    let has_integer_lanes = rewriter.machine.has_integer_lanes;
    let builder = &mut rewriter.builder;
    let (best, extreme) = (builder.read(record.best), var_like(builder, record.best));
    let mut search = Search { builder, record, range, extreme, notes: record.notes.clone() };

    // One cheap note is its own record of the winner. Otherwise the winner's trip makes them all afterwards.
    let is_direct = matches!(&record.notes[..], [(_, value)] if is_harmless(search.builder.kernel, value) && !value.ty.is_float())
        && (is_kept_exactly || !is_best_needed)
        && !(is_regular && has_integer_lanes);
    let winner = search.builder.var("winner", range.end.ty);
    let mut out = vec![search.builder.assign(extreme, best.clone()), search.builder.assign(winner, range.end.clone())];
    if !is_direct {
        search.notes = vec![(winner, search.builder.read(range.index))];
    }
    out.extend(match (is_regular, has_integer_lanes) {
        (true, true) => search.by_two_reductions(winner),
        (true, false) if !is_short => search.by_blocks(),
        _ => vec![search.trip_by_trip(range.clone())],
    });
    let builder = search.builder;
    if !is_direct {
        let kept = (!is_kept_exactly).then_some((record.best, record.term.clone()));
        let at_winner = |value: &Expr| with_value(value, range.index, &builder.read(winner));
        let notes =
            record.notes.iter().chain(&kept).map(|(var, value)| builder.assign(*var, at_winner(value))).collect();
        out.push(builder.when(Expr::compare(CompareOp::Ne, builder.read(winner), range.end.clone()), notes));
    }
    out.extend(is_kept_exactly.then(|| builder.assign(record.best, builder.read(extreme))));

    // No term beats a NaN. But `max` replaces it, and then later terms can win.
    let mut otherwise = Block::new();
    if !record.is_selected {
        let mut plain = Search { builder, record, range, extreme: record.best, notes: record.notes.clone() };
        otherwise.push(plain.trip_by_trip(range.clone()));
    }
    let condition = Expr::compare(CompareOp::Eq, best.clone(), best);
    vec![builder.stmt(StmtKind::If { condition, likely: Some(true), then: out, otherwise })]
}

struct Search<'s, 'k> {
    builder: &'s mut Builder<'k>,
    record: &'s Record,
    range: &'s Range,
    /// The record so far, as `min` or `max` keeps it.
    extreme: Var,
    /// What a winning trip assigns.
    notes: Vec<(Var, Expr)>,
}

impl Search<'_, '_> {
    fn join(&self, var: Var, term: Expr) -> Stmt {
        self.builder.assign(var, Expr::binary(self.record.op, self.builder.read(var), term))
    }

    fn trip_by_trip(&mut self, range: Range) -> Stmt {
        let mut body = Block::new();
        let term = self.builder.bind(&mut body, "term", self.record.term.clone());
        let wins = self.record.wins(term.clone(), self.builder.read(self.extreme));
        for (var, value) in &self.notes {
            body.push(self.builder.assign(*var, Expr::select(wins.clone(), value.clone(), self.builder.read(*var))));
        }
        body.push(self.join(self.extreme, term));
        for_loop(self.builder, range, body)
    }

    fn by_two_reductions(&mut self, winner: Var) -> Block {
        let (record, range) = (self.record, self.range);
        let (index, extreme) = (self.builder.read(range.index), self.builder.read(self.extreme));
        let reaches = Expr::compare(CompareOp::Eq, record.term.clone(), extreme.clone());
        // The last of equal terms is the first from the end.
        let mirrored = |trip: Expr| match record.is_strict {
            true => trip,
            false => binary(Sub, with(Sub, binary(Add, range.start.clone(), range.end.clone()), 1), trip),
        };
        let candidate = Expr::select(reaches, mirrored(index), range.end.clone());
        let earliest = self.builder.assign(winner, Expr::binary(Min, self.builder.read(winner), candidate));
        let is_found = Expr::compare(CompareOp::Ne, self.builder.read(winner), range.end.clone());
        let find = vec![
            for_loop(self.builder, range.clone(), vec![earliest]),
            self.builder.when(is_found, vec![self.builder.assign(winner, mirrored(self.builder.read(winner)))]),
        ];
        vec![
            for_loop(self.builder, range.clone(), vec![self.join(self.extreme, record.term.clone())]),
            self.builder.when(record.wins(extreme, self.builder.read(record.best)), find),
        ]
    }

    fn by_blocks(&mut self) -> Block {
        let (record, range, ty) = (self.record, self.range, self.record.term.ty);
        let mut out = Block::new();
        let count = self.builder.bind(&mut out, "trips", trips(range.start.clone(), range.end.clone()));
        let [block, first, leader, lane] =
            ["block", "first", "leader", "lane"].map(|name| self.builder.var(name, Type::U32));
        let [own, overall] = [(); 2].map(|()| var_like(self.builder, record.best));
        let after = |trips: Expr| binary(Add, range.start.clone(), fold::convert(trips, range.start.ty));
        let from_zero = |index, end| Range { index, start: fold::number(0), end, grain: None, is_promised: false };

        let builder = &*self.builder;
        let infinity = if ty == Type::F16 { 0x7C00 } else { 0x7F80_0000 };
        let worst = Expr::constant(ty, infinity | u32::from(record.op == Max) << (ty.bits() - 1));
        let term = with_value(&record.term, range.index, &after(binary(Add, builder.read(first), builder.read(lane))));
        // The last block reaches back into the one before it, so that all are whole.
        let last = with(Sub, count.clone(), BLOCK);
        let wins = record.wins(builder.read(own), builder.read(overall));
        let each_block = vec![
            builder.assign(first, binary(Min, with(Mul, builder.read(block), BLOCK), last.clone())),
            builder.assign(own, worst.clone()),
            for_loop(builder, from_zero(lane, fold::number(BLOCK)), vec![self.join(own, term)]),
            builder.assign(leader, Expr::select(wins, builder.read(first), builder.read(leader))),
            self.join(overall, builder.read(own)),
        ];
        let blocks = with(Add, with(Shr, with(Sub, count.clone(), 1), BLOCK.ilog2()), 1);
        let mut then = vec![
            builder.assign(leader, fold::number(0)),
            builder.assign(overall, builder.read(self.extreme)),
            for_loop(builder, from_zero(block, blocks), each_block),
            builder.stmt(StmtKind::Assume(Expr::compare(CompareOp::Le, builder.read(leader), last))),
        ];
        let mut start = after(builder.read(leader));
        let mut end = with(Add, start.clone(), BLOCK);
        if !record.is_strict {
            // A block of NaNs ties with the worst number, so where that is the record all must be searched.
            let is_tie = Expr::compare(CompareOp::Eq, builder.read(overall), worst);
            start = Expr::select(is_tie.clone(), range.start.clone(), start);
            end = Expr::select(is_tie, range.end.clone(), end);
        }
        let keep = builder.assign(self.extreme, builder.read(overall));
        then.extend([self.trip_by_trip(Range { start, end, ..range.clone() }), keep]);
        let otherwise = vec![self.trip_by_trip(range.clone())];
        let condition = Expr::compare(CompareOp::Lt, fold::number(2 * BLOCK), count);
        out.push(self.builder.stmt(StmtKind::If { condition, likely: Some(false), then, otherwise }));
        out
    }
}

//! Compiles a nest over rows a second time with the rows inside, and chooses by their number and their length.
//!
//! An inner loop pays its set-up for every row, and loads again what all rows share, such as a bias. Down the columns,
//! the lanes go across the outer loop, the set-up is paid for each group of columns, and the bias stays in registers.

use crate::analysis::fold::{self, binary, compare, number, with};
use crate::analysis::forms::is_straight;
use crate::analysis::{Access, Affine, gap};
use crate::loops::nest::{Nest, Strides, extent};
use crate::loops::{Rewriter, for_loop, substituted};
use crate::tile::mir::PACED_STEP_BYTES;
use codelet_ir::loops::BinaryOp::*;
use codelet_ir::loops::CompareOp::{Eq, Ge, Le, Lt, Ne};
use codelet_ir::loops::{Array, Block, Expr, ExprKind, Range, Stmt, StmtKind, Var, walk_exprs};
use codelet_ir::signature::Field;
use codelet_ir::target::Target;
use codelet_ir::types::Type;
use rustc_hash::FxHashSet;
use std::collections::BTreeSet;

/// About the slots that it takes to start and finish an inner loop, and one that must find its alignment first.
const SET_UP: u32 = 7;
const UNALIGNED_SET_UP: u32 = 16;
/// A row of a known length of so many groups is written out, and needs no set-up.
const WRITTEN_OUT_GROUPS: i32 = 4;
/// Beside more slots for a group than this, the order makes too little difference to pay for a copy.
const MOST_SLOTS: u32 = 12;
/// The most vectors that registers can hold from row to row.
const MOST_KEPT: u32 = 2;

/// `redealable` holds the indices of the shared loops whose trips may go to other workers.
pub fn walk_columns(rewriter: &mut Rewriter, stmt: &Stmt, redealable: &BTreeSet<Var>) -> Option<Block> {
    let nest = Nest::of(rewriter, stmt).filter(|nest| is_straight(&nest.inner.body))?;
    let (rows, columns) = (&nest.outer.range, &nest.inner.range);
    let plan = Plan::of(rewriter, &nest)?;
    let can_deal = matches!(rows.grain, None | Some(1)) || redealable.contains(&rows.index);
    let is_written_out = extent(columns).as_constant().is_some_and(|n| n <= WRITTEN_OUT_GROUPS * plan.lanes as i32);
    let is_unsigned = rows.start.ty == Type::U32 && columns.start.ty == Type::U32;
    if !can_deal || is_written_out || !is_unsigned || nest.independent_rows(rewriter) < u32::MAX {
        return None;
    }
    let test = rewriter.simplified(plan.test(&nest));
    if test.as_const() == Some(0) {
        return None;
    }
    let mut walk = Walk::of(rewriter, &nest, &plan);
    let mut by_columns = walk.by_groups(rewriter);
    if let Some(is_double) = plan.test_for_pairs(&nest) {
        let by_pairs = walk.by_pairs_of_groups(rewriter);
        by_columns = vec![rewriter.builder.branch(is_double, by_pairs, by_columns)];
    }
    if let Some(workers) = walk.workers.take() {
        by_columns = vec![for_loop(&rewriter.builder, workers, [walk.before, by_columns].concat())];
    }
    Some(vec![rewriter.builder.branch(test, by_columns, vec![stmt.clone()])])
}

/// How a nest would run down its columns, and the slots for a group of columns in one row, either way.
struct Plan {
    /// 1 if the rows are not known to be aligned.
    lanes: u32,
    by_rows: u32,
    by_columns: u32,
    /// The elements from row to row of each vector that moves, with the bytes of an element.
    pitches: Vec<(Affine, u32)>,
    /// Whether `pace` instructions could serve two arrays, if a pitch fits their stride.
    is_paced: bool,
    /// Whether two groups side by side take fewer slots than one after the other.
    gains_from_pairs: bool,
}

fn is(stride: &Affine, elements: i32) -> bool {
    stride.as_constant() == Some(elements)
}

impl Plan {
    fn of(rewriter: &Rewriter, nest: &Nest) -> Option<Plan> {
        let (kernel, walks) = (rewriter.kernel(), nest.walks()?);
        let field = |access: &Access| match access.place.array {
            Array::Field(id) => Some(kernel.signature.field(id)),
            Array::Local(_) => None,
        };
        let size = |access: &Access| kernel.element_type(access.place.array).size();
        let moves = |strides: &Strides| is(&strides.along, 1) && !is(&strides.across, 0);
        let moving: Vec<&(&Access, Strides)> = walks.iter().filter(|walk| moves(&walk.1)).collect();
        let (operations, narrowest) = float_operations(nest);
        let starts_aligned = |(access, strides): &&(&Access, Strides)| {
            let first = strides.rest.plus(&Affine::from(&nest.inner.range.start));
            field(access).is_some_and(|field| field.align >= 8)
                && [&strides.across, &first].iter().all(|sum| rewriter.known.is_multiple(sum, 8 / size(access)))
        };
        let is_aligned = moving.iter().all(starts_aligned) && moving.iter().all(|walk| size(walk.0) > 1);
        let lanes = narrowest.filter(|_| is_aligned).map_or(1, |bytes| 8 / bytes);
        let is_fit = |(access, strides): &(&Access, Strides)| {
            let is_plain = !is_aligned && (is(&strides.along, 0) || is(&strides.along, 1));
            (lanes > 1 || is_plain) && (!access.is_store || moves(strides) && (lanes > 1 || size(access) == 4))
        };
        if nest.facts.stored.is_empty() || !walks.iter().all(is_fit) {
            return None;
        }

        let (mut by_rows, mut by_columns, mut kept, mut scalars) = (0, 0, 0, 0);
        for (access, strides) in &walks {
            let is_second = walks.iter().any(|(other, _)| gap(other.place, access.place) == Some(1));
            let slots = match strides.along.as_constant() {
                Some(0) => 1,
                Some(1) => (lanes * size(access)).div_ceil(8),
                // A load that is part of its neighbour's.
                _ if is_second => 0,
                _ => lanes,
            };
            match (is(&strides.across, 0), is(&strides.along, 0)) {
                (true, true) => {}
                (true, false) => (by_rows, kept) = (by_rows + slots, kept + slots),
                (false, true) => (by_columns, scalars) = (by_columns + slots, scalars + 1),
                (false, false) => (by_rows, by_columns) = (by_rows + slots, by_columns + slots),
            }
        }
        let has_partner = |access: &Access| {
            let is_apart = |(other, strides): &(&Access, Strides)| match (access.place.array, other.place.array) {
                (Array::Field(a), Array::Field(b)) => !is(&strides.along, 0) && kernel.signature.are_apart(a, b),
                _ => false,
            };
            lanes > 1 && walks.iter().any(is_apart)
        };
        let is_in_place = |access: &Access| {
            let is_loaded = walks.iter().any(|(other, _)| !other.is_store && other.place == access.place);
            lanes > 1 && access.is_store && is_loaded && field(access).is_some_and(|field: &Field| field.interleaved)
        };
        let (is_apart, in_place) =
            (moving.iter().any(|walk| has_partner(walk.0)), moving.iter().any(|walk| is_in_place(walk.0)));
        let is_paced = is_apart && walks.iter().filter(|(_, it)| !is(&it.across, 0) && !is(&it.along, 0)).count() > 1;
        let mut pitches: Vec<_> = moving.iter().map(|(access, it)| (it.across.clone(), size(access))).collect();
        pitches.dedup();
        let plan = Plan {
            lanes,
            by_rows: (by_rows - u32::from(is_apart)).max(operations),
            by_columns: (by_columns - u32::from(is_paced || in_place)).max(operations),
            pitches,
            is_paced,
            gains_from_pairs: lanes > 1 && kept <= 1 && (in_place || scalars > 0) && operations < by_columns,
        };
        (kept <= MOST_KEPT && plan.by_columns <= MOST_SLOTS).then_some(plan)
    }

    /// Whether `groups × (SET_UP + rows × by_columns)` is likely to be less than `rows × (SET_UP + groups × by_rows)`.
    fn test(&self, nest: &Nest) -> Expr {
        let [rows, columns] = [nest.outer, nest.inner].map(|each| extent(&each.range).to_expr());
        let workers = if nest.outer.range.grain.is_some() { Target::WORKERS } else { 1 };
        // Unaligned rows take so long to set up that twice as many columns still do better.
        let group = self.lanes.max(2);
        let below = if self.gains_from_pairs || self.by_columns < self.by_rows { Le } else { Lt };
        let is_tall = if workers > 1 {
            compare(below, with(Mul, columns.clone(), workers), with(Mul, rows.clone(), group))
        } else {
            compare(below, with(Shr, columns.clone(), group.ilog2()), rows.clone())
        };
        let is_shorter = |groups: u32| compare(Lt, columns.clone(), number(groups * self.lanes));
        let test = if self.lanes == 1 {
            binary(And, is_shorter(2 * UNALIGNED_SET_UP / self.by_columns.max(2)), is_tall)
        } else if self.by_columns < self.by_rows {
            let many = SET_UP.div_ceil(self.by_rows - self.by_columns);
            binary(Or, compare(Ge, rows, number(many * workers)), is_tall)
        } else if self.by_columns > self.by_rows {
            let gain = if self.gains_from_pairs { 2 } else { 1 };
            binary(And, is_shorter(gain * SET_UP / (self.by_columns - self.by_rows) + 1), is_tall)
        } else {
            is_tall
        };
        let fits_stride = self.pitches.iter().filter(|_| self.is_paced).map(|(pitch, bytes)| {
            // Lowering would learn nothing about a size from a bound on its multiple.
            let (size, scale) = match &pitch.terms[..] {
                [(factors, scale @ 1..64)] if pitch.constant == 0 => {
                    (Affine::product(factors.clone(), 1), *scale as u32)
                }
                _ => (pitch.clone(), 1),
            };
            compare(Lt, size.to_expr(), number(PACED_STEP_BYTES / (scale * bytes * workers)))
        });
        fits_stride.fold(test, |all, each| binary(And, all, each))
    }

    /// Whether the rows are whole pairs of groups, if that is worth asking.
    fn test_for_pairs(&self, nest: &Nest) -> Option<Expr> {
        let columns = extent(&nest.inner.range);
        let is_dense = self.pitches.iter().all(|(pitch, _)| *pitch == columns);
        (self.gains_from_pairs && is_dense).then(|| is_multiple(&columns, 2 * self.lanes))
    }
}

fn is_multiple(sum: &Affine, of: u32) -> Expr {
    compare(Eq, with(And, sum.to_expr(), of - 1), number(0))
}

/// The float operations that depend on the column, and the bytes of the narrowest float.
fn float_operations(nest: &Nest) -> (u32, Option<u32>) {
    let (mut distinct, mut narrowest) = (FxHashSet::default(), None::<u32>);
    walk_exprs(&nest.outer.body, &mut |expr| {
        if expr.ty.is_float() {
            narrowest = Some(narrowest.map_or(expr.ty.size(), |bytes| bytes.min(expr.ty.size())));
            let is_operation = !expr.operands().is_empty() && !matches!(expr.kind, ExprKind::Load(_));
            distinct.extend((is_operation && !nest.facts.is_invariant(expr)).then_some(expr));
        }
    });
    (distinct.len() as u32, narrowest)
}

/// Writes the loops that go down the columns.
struct Walk<'a> {
    /// The loop that gives each worker one trip, if they share the rows, and what that trip does first.
    workers: Option<Range>,
    before: Block,
    rows: Range,
    columns: &'a Range,
    trip: Block,
    lanes: u32,
    /// The steps of the stores from one row to the next, where they are known not to be zero.
    steps: Vec<Affine>,
}

impl<'a> Walk<'a> {
    fn of(rewriter: &mut Rewriter, nest: &Nest<'a>, plan: &Plan) -> Walk<'a> {
        let (rows, columns) = (&nest.outer.range, &nest.inner.range);
        let inside = rewriter.known.inside(Some(columns), &[]);
        let stores = nest.facts.accesses.iter().filter(|access| access.is_store);
        let mut steps: Vec<Affine> = stores.filter_map(|access| Some(nest.strides(access)?.across)).collect();
        // A loop down an unaligned column would only lose by lanes of its own.
        steps.retain(|step| plan.lanes > 1 && inside.ranges.decide(Ne, &step.to_expr(), &number(0)) == Some(true));
        steps.dedup();
        let (trip, lanes) = (nest.trip(), plan.lanes);
        let mut walk = Walk { workers: None, before: Block::new(), rows: rows.clone(), columns, trip, lanes, steps };
        if rows.grain.is_some() {
            walk.take_own_rows(rewriter);
        }
        walk
    }

    /// Each worker takes every sixth row, by a loop that is no longer shared.
    fn take_own_rows(&mut self, rewriter: &mut Rewriter) {
        let builder = &mut rewriter.builder;
        let Range { index, start, end, .. } = self.rows.clone();
        let worker = builder.var("worker", Type::U32);
        let all = codelet_ir::loops::build::trips(start.clone(), end);
        let rounded_up = binary(Sub, with(Add, all, Target::WORKERS - 1), builder.read(worker));
        let own = builder.bind(&mut self.before, "rows", with(Div, rounded_up, Target::WORKERS));
        let first = binary(Add, start, builder.read(worker));
        let row = binary(Add, first, with(Mul, builder.read(index), Target::WORKERS));
        self.trip = substituted(builder, &self.trip, index, &row);
        self.rows = Range { index, start: number(0), end: own, grain: None, is_promised: false };
        self.workers = Some(Range {
            index: worker,
            start: number(0),
            end: number(Target::WORKERS),
            grain: Some(1),
            is_promised: false,
        });
    }

    /// Lowering works from a loop alone, so each says what keeps its trips apart.
    fn with_promises(&self, rewriter: &Rewriter, multiple: u32, body: Block) -> Block {
        let rows_in_step = if self.workers.is_some() { Target::WORKERS } else { 1 };
        let promises = self.steps.iter().flat_map(|step| {
            let is_whole = (multiple > 1).then(|| is_multiple(step, multiple));
            [compare(Ne, step.scaled(rows_in_step as i32).to_expr(), number(0))].into_iter().chain(is_whole)
        });
        promises.map(|promise| rewriter.builder.stmt(StmtKind::Assume(promise))).chain(body).collect()
    }

    fn down(&self, rewriter: &Rewriter, columns: Range, multiple: u32, trip: Block) -> Stmt {
        let rows = for_loop(&rewriter.builder, self.rows.clone(), self.with_promises(rewriter, multiple, trip));
        for_loop(&rewriter.builder, columns, self.with_promises(rewriter, multiple, vec![rows]))
    }

    fn by_groups(&self, rewriter: &Rewriter) -> Block {
        vec![self.down(rewriter, self.columns.clone(), 1, self.trip.clone())]
    }

    /// The lanes belong to a loop of just one group, whose trips each do two columns that lie a group apart.
    fn by_pairs_of_groups(&self, rewriter: &mut Rewriter) -> Block {
        let (builder, width) = (&mut rewriter.builder, 2 * self.lanes);
        let [pair, lane] = ["columns", "lane"].map(|name| builder.var(name, Type::U32));
        let first = binary(Add, self.columns.start.clone(), with(Mul, builder.read(pair), width));
        let first = binary(Add, first, builder.read(lane));
        let trips = [0, self.lanes]
            .map(|further| substituted(builder, &self.trip, self.columns.index, &with(Add, first.clone(), further)));
        let from_zero = |index, end| Range { index, start: number(0), end, grain: None, is_promised: false };
        let group = self.down(rewriter, from_zero(lane, number(self.lanes)), width, trips.concat());
        let all = codelet_ir::loops::build::trips(self.columns.start.clone(), self.columns.end.clone());
        vec![for_loop(&rewriter.builder, from_zero(pair, fold::with(Shr, all, width.ilog2())), vec![group])]
    }
}

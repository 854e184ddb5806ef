//! Separates the random draws of a loop from the rest of it, so that the rest can be widened.
//!
//! If every trip makes the same draws, they can be made ahead of time. The loop is cut into strips. For each
//! strip the generators fill buffers, in the order that lockstep defines, and the trips then read those.

use super::deal::{divide_up, for_each_worker, own_trips, sum, with};
use crate::analysis::forms::{as_exit, as_while};
use codelet_ir::arguments::WORKERS;
use codelet_ir::loops::build::{Builder, count, not, trips};
use codelet_ir::loops::{Array, BinaryOp, Block, CompareOp, DrawKind, Expr, ExprKind, For, LocalArray, LocalId};
use codelet_ir::loops::{Kernel, Place, Stmt, StmtKind, Var, lockstep, walk};
use codelet_ir::types::Type;

/// Whole grains for every worker, and few enough that the buffers stay in the nearest cache.
const STRIP: u32 = WORKERS * 256;
const MOST_DRAWS: usize = 8;

pub fn count_in(block: &[Stmt]) -> usize {
    let mut draws = 0;
    walk(block, &mut |stmt| draws += usize::from(matches!(stmt.kind, StmtKind::Draw(..))));
    draws
}

/// Puts the first test of each `while` that draws outside it. Lanes in lockstep then pass the loop by with one branch.
pub fn test_before_retrying(kernel: &mut Kernel) {
    Builder::replace(kernel, |builder, stmt| {
        let (label, round) = as_while(stmt).filter(|(_, round)| count_in(round) > 0)?;
        let (first, body) = round.split_first()?;
        let (exit, []) = as_exit(first, label)? else { return None };
        let leave = builder.when(exit.clone(), vec![builder.stmt(StmtKind::Leave(label))]);
        let repeat = builder.stmt(StmtKind::Loop([body, &[leave]].concat()));
        Some(vec![builder.when(not(exit.clone()), vec![builder.stmt(StmtKind::Scope(label, vec![repeat]))])])
    });
}

/// Writes out the loops in lockstep, each with a second body for whole groups, in which no lane tests its flag.
pub fn expand_lockstep(kernel: &mut Kernel) {
    Builder::replace(kernel, |builder, stmt| {
        let StmtKind::For(each @ For { lockstep: 2.., .. }) = &stmt.kind else { return None };
        let mut out = lockstep::lockstep_loop(builder, each);
        if let Some(Stmt { kind: StmtKind::For(groups), .. }) = out.last_mut() {
            specialise_whole_groups(builder, &mut groups.body, each.lockstep);
        }
        Some(out)
    });
}

/// The first comparisons of the body say which lanes take part.
fn specialise_whole_groups(builder: &mut Builder, body: &mut Block, lanes: u32) {
    let flags = body.iter().enumerate().filter_map(|(at, stmt)| match &stmt.kind {
        StmtKind::Assign(flag, Expr { kind: ExprKind::Compare(..), .. }) => Some((at, *flag)),
        _ => None,
    });
    let (positions, flags): (Vec<usize>, Vec<Var>) = flags.take(lanes as usize).unzip();
    let all = flags.iter().map(|&flag| builder.read(flag)).reduce(|a, b| Expr::binary(BinaryOp::And, a, b));
    let (Some(&last), Some(all)) = (positions.last(), all) else { return };
    let otherwise = body.split_off(last + 1);
    let set = flags.iter().map(|&flag| builder.assign(flag, Expr::constant(Type::Bool, 1)));
    let mut then: Block = set.chain(otherwise.iter().cloned()).collect();
    builder.relabel(&mut then);
    body.push(builder.stmt(StmtKind::If { condition: all, likely: Some(true), then, otherwise }));
}

pub fn can_draw_ahead(each: &For) -> bool {
    let unconditional = each.body.iter().filter(|stmt| matches!(stmt.kind, StmtKind::Draw(..))).count();
    each.lockstep > 1
        && (1..=MOST_DRAWS).contains(&unconditional)
        && unconditional == count_in(&each.body)
        && each.range.grain.is_none_or(|grain| (STRIP / WORKERS).is_multiple_of(grain))
}

/// What the generator puts in a buffer for one `Draw`.
struct Buffer {
    array: Array,
    kind: DrawKind,
    ty: Type,
}

impl Buffer {
    fn place(&self, index: Expr) -> Place {
        Place { array: self.array, row: None, index }
    }
}

/// A shared loop is run for all the workers.
pub fn draw_ahead(builder: &mut Builder, each: &For, worker: Var) -> Block {
    let mut out = Block::new();
    let start = builder.bind(&mut out, "start", each.range.start.clone());
    let all = builder.bind(&mut out, "trips", trips(start.clone(), each.range.end.clone()));
    out.push(builder.counted("strip", divide_up(all.clone(), STRIP), |builder, strip| {
        let (mut steps, mut buffers) = (Block::new(), Vec::new());
        let first = builder.bind(&mut steps, "first", with(BinaryOp::Mul, strip, STRIP));
        let left = Expr::binary(BinaryOp::Sub, all, first.clone());
        let length = builder.bind(&mut steps, "length", with(BinaryOp::Min, left, STRIP));
        let consume = builder.counted("trip", length.clone(), |builder, trip| {
            let index = builder.assign(each.range.index, sum(start, sum(first, trip.clone())));
            let body = each.body.iter().map(|stmt| read_instead(builder, stmt, &trip, &mut buffers));
            [index].into_iter().chain(body).collect()
        });
        let mut fill = builder.counted("group", divide_up(length, each.lockstep), |builder, group| {
            buffers.iter().flat_map(|buffer| draw_group(builder, buffer, &group, each.lockstep)).collect()
        });
        if let (StmtKind::For(groups), Some(grain)) = (&mut fill.kind, each.range.grain) {
            groups.range.grain = Some(grain / each.lockstep);
            let own = own_trips(builder, groups, worker);
            fill = for_each_worker(builder, worker, None, own);
        }
        steps.extend([fill, consume]);
        steps
    }));
    out
}

fn read_instead(builder: &mut Builder, stmt: &Stmt, trip: &Expr, buffers: &mut Vec<Buffer>) -> Stmt {
    let StmtKind::Draw(kind, vars) = &stmt.kind else { return stmt.clone() };
    let wanted = builder.kernel.var_type(vars[0]);
    let (drawn, ty) = match kind {
        DrawKind::Normal => (DrawKind::Normal, Type::F32),
        DrawKind::Bits => (DrawKind::Bits, wanted),
        DrawKind::Bernoulli(_) => (DrawKind::Bits, Type::U16),
    };
    let buffer = Buffer { array: Array::Local(LocalId(builder.kernel.locals.len() as u32)), kind: drawn, ty };
    builder.kernel.locals.push(LocalArray { name: "drawn".into(), ty, len: STRIP });
    let load = Expr::new(ty, ExprKind::Load(Box::new(buffer.place(trip.clone()))));
    buffers.push(buffer);
    let value = match kind {
        // Both are small, and vectors compare signed numbers more quickly.
        DrawKind::Bernoulli(threshold) => {
            Expr::compare(CompareOp::Lt, load.convert(Type::I32), threshold.clone().convert(Type::I32))
        }
        _ => load.convert(wanted),
    };
    Stmt { kind: StmtKind::Assign(vars[0], value), at: stmt.at }
}

fn draw_group(builder: &mut Builder, buffer: &Buffer, group: &Expr, lanes: u32) -> Block {
    let vars: Vec<Var> = (0..lanes).map(|_| builder.var("drawn", buffer.ty)).collect();
    let draws =
        vars.chunks(buffer.kind.lanes(buffer.ty)).map(|vars| StmtKind::Draw(buffer.kind.clone(), vars.to_vec()));
    let stores = (0..).zip(&vars).map(|(lane, &var)| {
        let index = sum(with(BinaryOp::Mul, group.clone(), lanes), count(lane));
        StmtKind::Store(buffer.place(index), builder.read(var))
    });
    draws.chain(stores).map(|kind| builder.stmt(kind)).collect()
}

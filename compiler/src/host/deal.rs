//! Writes out how a shared loop is dealt to the workers, and the small pieces of Loop IR that takes.

use crate::analysis::forms::has_loop;
use crate::analysis::size;
use codelet_ir::arguments::WORKERS;
use codelet_ir::loops::build::{Builder, count, trips};
use codelet_ir::loops::{BinaryOp, Block, CompareOp, Expr, For, Stmt, Var};

/// A body of at most this size and grain gets a loop over each grain, which is then unrolled.
const MOST_COPIED: usize = 100;
const MOST_COPIED_GRAIN: u32 = 8;

pub fn for_each_worker(builder: &mut Builder, worker: Var, grain: Option<u32>, body: Block) -> Stmt {
    builder.shared("turn", count(WORKERS), grain, |builder, turn| {
        [builder.assign(worker, turn)].into_iter().chain(body).collect()
    })
}

pub fn with(op: BinaryOp, a: Expr, b: u32) -> Expr {
    Expr::binary(op, a, count(b))
}

pub fn sum(a: Expr, b: Expr) -> Expr {
    let b = b.convert(a.ty);
    Expr::binary(BinaryOp::Add, a, b)
}

/// Rounds up, and cannot overflow.
pub fn divide_up(a: Expr, b: u32) -> Expr {
    sum(with(BinaryOp::Div, a.clone(), b), with(BinaryOp::Min, with(BinaryOp::Rem, a, b), 1))
}

/// The trips of a shared loop that fall to `worker`.
pub fn own_trips(builder: &mut Builder, each: &For, worker: Var) -> Block {
    use BinaryOp::{Div, Mul, Rem};
    let (grain, worker) = (each.range.grain.unwrap_or(1), builder.read(worker));
    let mut out = Block::new();
    let start = builder.bind(&mut out, "start", each.range.start.clone());
    let all = builder.bind(&mut out, "trips", trips(start.clone(), each.range.end.clone()));
    let grains = builder.bind(&mut out, "grains", with(Div, all.clone(), grain));
    let own = builder.bind(&mut out, "own", divide_up(trips(worker.clone(), grains.clone()), WORKERS));
    let is_last = Expr::compare(CompareOp::Eq, with(Rem, grains, WORKERS), worker.clone());
    let rest = Expr::select(is_last, with(Rem, all, grain), count(0));
    let trip = |builder: &mut Builder, round: Expr, within: Expr| {
        let first = with(Mul, sum(with(Mul, round, WORKERS), worker.clone()), grain);
        let mut body = each.body.clone();
        builder.relabel(&mut body);
        body.insert(0, builder.assign(each.range.index, sum(start.clone(), sum(first, within))));
        body
    };
    let is_small = size(&each.body) <= MOST_COPIED && !has_loop(&each.body);
    if grain == 1 {
        out.push(builder.counted("round", own, |builder, round| trip(builder, round, count(0))));
    } else if is_small && grain <= MOST_COPIED_GRAIN {
        out.push(builder.counted("round", own.clone(), |builder, round| {
            vec![builder.counted("within", count(grain), |builder, within| trip(builder, round, within))]
        }));
        out.push(builder.counted("within", rest, |builder, within| trip(builder, own, within)));
    } else {
        out.push(builder.counted("trip", sum(with(Mul, own, grain), rest), |builder, nth| {
            trip(builder, with(Div, nth.clone(), grain), with(Rem, nth, grain))
        }));
    }
    out
}

//! Superword-level parallelism: finds the stores of one trip that can run side by side, such as a pixel's channels.
//!
//! In:  a block, in which `sort_stores` has put neighbouring stores in order.
//! Out: a run of stores to consecutive floats, and a tree in which like operations of their values are one.
//!
//! The same goes for a run of updates to variables, such as a total for each channel.
//!
//! Last lanes that only store zero work on zeros meanwhile, which can neither overflow nor trap.

use crate::analysis::forms::is_straight;
use crate::analysis::{gap, has_long_division, reads_in};
use codelet_ir::loops::{BinaryOp, Expr, ExprKind, Place, Stmt, StmtKind, UnaryOp, Var};
use codelet_ir::types::Type;

/// The most floats in a register pair, and the most bytes in a word.
const MOST_LANES: usize = 4;

/// One value in each of the first lanes, and zero in the rest.
pub enum Pack<'a> {
    /// The same in all lanes, the spare ones included.
    Splat(&'a Expr),
    Abs(Box<Pack<'a>>),
    Binary(BinaryOp, Box<[Pack<'a>; 2]>),
    /// From this type.
    Convert(Type, Box<Pack<'a>>),
    /// Loads of consecutive floats, from this place on.
    Load(&'a Place, Vec<&'a Expr>),
    /// The variables of some `Updates`, named by the first.
    Carried(Var),
    /// Values with nothing in common, which are worked out one by one.
    Gather(Vec<&'a Expr>),
}

/// The stores to consecutive elements that `block` starts with. None of them reads what an earlier one writes.
pub fn consecutive_stores(block: &[Stmt]) -> Vec<(&Place, &Expr)> {
    let mut run: Vec<(&Place, &Expr)> = Vec::new();
    for stmt in block.iter().take(MOST_LANES) {
        let StmtKind::Store(place, value) = &stmt.kind else { break };
        let (first, earlier) = (run.first().map_or(place, |first| first.0), 0..run.len() as i32);
        let mut rereads = |part: &Expr| match &part.kind {
            ExprKind::Load(from) if from.array == first.array && !earlier.is_empty() => {
                gap(first, from).is_none_or(|gap| earlier.contains(&gap))
            }
            _ => false,
        };
        let is_awkward = stmt.exprs().into_iter().any(|expr| expr.any(&mut rereads) || has_long_division(expr));
        if gap(first, place) != Some(earlier.end) || is_awkward {
            break;
        }
        run.push((place, value));
    }
    run
}

/// Assignments that each join like terms, from neighbouring elements, to a float of their own.
pub struct Updates<'a> {
    pub vars: Vec<Var>,
    pub ty: Type,
    pub pack: Pack<'a>,
}

impl<'a> Updates<'a> {
    pub fn of(run: &'a [Stmt]) -> Option<Updates<'a>> {
        let assignment = |stmt: &'a Stmt| match &stmt.kind {
            StmtKind::Assign(var, value) if value.ty.is_float() => Some((*var, value)),
            _ => None,
        };
        let (vars, values): (Vec<Var>, Vec<&Expr>) = run.iter().map(assignment).collect::<Option<_>>()?;
        let ty = values[0].ty;
        if values.iter().any(|value| value.ty != ty) {
            return None;
        }
        let (mut pack, mut leaves) = (Pack::of(&values, run.len()), Vec::new());
        pack.leaves(&mut leaves);
        let is_own = |exprs: &[&Expr]| exprs.iter().zip(&vars).all(|(expr, var)| expr.kind == ExprKind::Var(*var));
        let own = leaves.iter().position(|leaf| matches!(leaf, Pack::Gather(exprs) if is_own(exprs)))?;
        *leaves[own] = Pack::Carried(vars[0]);
        let is_whole = leaves.iter().any(|leaf| matches!(leaf, Pack::Load(..)))
            && !leaves.iter().any(|leaf| matches!(leaf, Pack::Gather(_)));
        is_whole.then_some(Updates { vars, ty, pack })
    }
}

/// Those of a loop without branches, whose variables nothing else in it names.
pub fn like_updates(body: &[Stmt]) -> Vec<Updates<'_>> {
    let (mut found, mut rest) = (Vec::new(), if is_straight(body) { body } else { &[] });
    let reads = reads_in(rest);
    let is_alone = |var: &Var| reads[var] == 1 && body.iter().filter(|stmt| stmt.assigned().contains(var)).count() == 1;
    while !rest.is_empty() {
        let mut runs = [MOST_LANES, 2].into_iter().filter_map(|lanes| Updates::of(rest.get(..lanes)?));
        let run = runs.find(|run| run.vars.iter().all(is_alone));
        // Lanes across trips serve an odd one out better.
        if run.is_none() && matches!(&rest[0].kind, StmtKind::Assign(_, value) if value.ty.is_float()) {
            return Vec::new();
        }
        rest = &rest[run.as_ref().map_or(1, |run| run.vars.len())..];
        found.extend(run);
    }
    found
}

fn is_same_operation(a: &Expr, b: &Expr) -> bool {
    match (&a.kind, &b.kind) {
        (ExprKind::Binary(ours, ..), ExprKind::Binary(theirs, ..)) => ours == theirs,
        (ExprKind::Unary(ours, _), ExprKind::Unary(theirs, _)) => ours == theirs,
        (ExprKind::Convert(ours), ExprKind::Convert(theirs)) => ours.ty == theirs.ty,
        (ExprKind::Load(ours), ExprKind::Load(theirs)) => ours.array == theirs.array,
        _ => false,
    }
}

/// How well two values would share a pack.
fn likeness(a: &Expr, b: &Expr) -> u32 {
    u32::from(a == b) + u32::from(is_same_operation(a, b))
}

fn is_uniform(exprs: &[&Expr]) -> bool {
    exprs.iter().all(|expr| *expr == exprs[0])
}

/// The left and the right operands, of which each lane's may change places to match those of the first.
fn sides<'a>(op: BinaryOp, exprs: &[&'a Expr]) -> [Vec<&'a Expr>; 2] {
    let model = exprs[0].operands();
    let oriented = exprs.iter().map(|expr| {
        let own = expr.operands();
        let fit = |a: usize, b: usize| likeness(model[0], own[a]) + likeness(model[1], own[b]);
        if op != BinaryOp::Sub && fit(1, 0) > fit(0, 1) { (own[1], own[0]) } else { (own[0], own[1]) }
    });
    oriented.unzip().into()
}

impl<'a> Pack<'a> {
    pub fn of(exprs: &[&'a Expr], lanes: usize) -> Pack<'a> {
        Pack::within(exprs, lanes, false)
    }

    fn leaves<'p>(&'p mut self, found: &mut Vec<&'p mut Pack<'a>>) {
        match self {
            Pack::Abs(operand) | Pack::Convert(_, operand) => operand.leaves(found),
            Pack::Binary(_, sides) => sides.iter_mut().for_each(|side| side.leaves(found)),
            _ => found.push(self),
        }
    }

    /// A factor may have anything in its spare lanes, since the other has zero.
    fn within(exprs: &[&'a Expr], lanes: usize, is_factor: bool) -> Pack<'a> {
        use BinaryOp::*;
        let first = exprs[0];
        if is_uniform(exprs) && (exprs.len() == lanes || is_factor) {
            return Pack::Splat(first);
        }
        if !first.ty.is_float() || !exprs.iter().all(|expr| is_same_operation(first, expr)) {
            return Pack::Gather(exprs.to_vec());
        }
        let operand = || Box::new(Pack::of(&exprs.iter().map(|expr| expr.operands()[0]).collect::<Vec<_>>(), lanes));
        let is_next = |(expr, lane): (&&Expr, i32)| match (&first.kind, &expr.kind) {
            (ExprKind::Load(first), ExprKind::Load(own)) => gap(first, own) == Some(lane),
            _ => false,
        };
        match &first.kind {
            &ExprKind::Binary(op @ (Add | Sub | Mul | Min | Max), ..) => {
                let sides = sides(op, exprs);
                let pack = |side: usize| Pack::within(&sides[side], lanes, op == Mul && !is_uniform(&sides[1 - side]));
                Pack::Binary(op, Box::new([0, 1].map(pack)))
            }
            ExprKind::Unary(UnaryOp::Abs, _) => Pack::Abs(operand()),
            ExprKind::Convert(from) if from.ty != Type::Bool => Pack::Convert(from.ty, operand()),
            ExprKind::Load(place) if exprs.iter().zip(0..).all(is_next) => Pack::Load(place, exprs.to_vec()),
            _ => Pack::Gather(exprs.to_vec()),
        }
    }
}

//! Decides whether the trips of a loop can run side by side in lanes, and measures code for other decisions.

use crate::analysis::{LoopFacts, assigned_in};
pub use crate::analysis::{reads_in, size};
use codelet_ir::loops::lockstep::draws;
use codelet_ir::loops::{
    Array, BinaryOp, Block, Expr, ExprKind, For, Kernel, Label, Stmt, StmtKind, UnaryOp, Var, walk,
};
use codelet_ir::signature;
use codelet_ir::types::Type;
use std::collections::{BTreeMap, BTreeSet};

/// How a loop runs in lanes.
#[derive(Clone, Debug, Default)]
pub struct Shape {
    /// The variables that may differ between the lanes.
    pub varying: BTreeSet<Var>,
    /// The variables that every trip joins a term to, in whatever order.
    pub folded: BTreeSet<Var>,
    /// The inner loops that lanes leave at different times, each with the variables that outlive it.
    pub divergent: BTreeMap<Label, BTreeSet<Var>>,
    /// More lanes would break a dependence through memory.
    pub most_lanes: u32,
}

impl Shape {
    /// `stmt` is a `For` or a `Reduce`. A refusal is worded for the author.
    pub fn of(kernel: &Kernel, stmt: &Stmt) -> Result<Shape, String> {
        let (range, body, term, in_lockstep) = match &stmt.kind {
            StmtKind::For(each) => (&each.range, &each.body, None, each.lockstep > 1),
            StmtKind::Reduce(fold) => (&fold.range, &fold.body, Some(&fold.term), false),
            _ => return Err("it does not count its trips".to_owned()),
        };
        let facts = LoopFacts::new(range.index, body, term);
        if facts.leaves {
            return Err("it can end early".to_owned());
        }
        let folded: BTreeSet<Var> = facts
            .carried
            .iter()
            .copied()
            .filter(|&var| !in_lockstep && term.is_none() && is_folded(body, var))
            .collect();
        if let Some(var) = facts.carried.difference(&folded).next() {
            return Err(format!("each trip needs `{}` from the one before", kernel.vars[var.0 as usize].name));
        }
        if draws(body) && !in_lockstep {
            return Err("its trips draw random numbers one after another".to_owned());
        }
        if term.is_some() && !(is_straight(body) && facts.stored.is_empty() && !term.is_some_and(has_long_division)) {
            return Err("its term branches or stores".to_owned());
        }
        let most_lanes = match facts.nearest_dependence_over(range) {
            Some((1, store, _)) => {
                let name = array_name(kernel, store.place.array);
                return Err(format!("one trip may write an element of `{name}` that the next one uses"));
            }
            Some((distance, ..)) => 1 << distance.ilog2(),
            None => u32::MAX,
        };
        let mut shape =
            Shape { varying: BTreeSet::from([range.index]), folded, divergent: BTreeMap::new(), most_lanes };
        while shape.spread(body) {}
        shape.check(body).map(|()| shape)
    }

    pub fn varies(&self, expr: &Expr) -> bool {
        expr.any(&mut |part| matches!(part.kind, ExprKind::Var(var) if self.varying.contains(&var)))
    }

    /// Marks more variables as varying, and tells whether it found any.
    fn spread(&mut self, body: &Block) -> bool {
        let before = self.varying.len();
        walk(body, &mut |stmt| match &stmt.kind {
            StmtKind::Assign(var, value) if self.varies(value) && !self.folded.contains(var) => {
                self.varying.extend([*var])
            }
            StmtKind::Draw(_, vars) => self.varying.extend(vars),
            _ => {}
        });
        for (label, inner) in body.iter().filter_map(as_while) {
            if inner.iter().any(|stmt| as_exit(stmt, label).is_some_and(|(condition, _)| self.varies(condition))) {
                let (all, own) = (reads_in(body), reads_in(inner));
                let kept: BTreeSet<Var> = assigned_in(inner).into_iter().filter(|v| all.get(v) > own.get(v)).collect();
                self.varying.extend(&kept);
                self.divergent.insert(label, kept);
            }
        }
        self.varying.len() > before
    }

    fn check(&self, block: &[Stmt]) -> Result<(), String> {
        for stmt in block {
            let line = stmt.at.line;
            if let Some((label, inner)) = as_while(stmt).filter(|found| self.divergent.contains_key(&found.0)) {
                let fits = inner.iter().all(|stmt| match as_exit(stmt, label) {
                    Some((condition, last)) => {
                        self.suits_idle_lanes(condition) && last.iter().all(|s| self.is_maskable(s, false))
                    }
                    None => self.is_maskable(stmt, true),
                });
                if !fits {
                    return Err(format!(
                        "lanes leave the loop on line {line} at different times, and it does more than compute"
                    ));
                }
                continue;
            }
            match &stmt.kind {
                StmtKind::If { condition, .. } if self.varies(condition) => {
                    return Err(format!("the `if` on line {line} is too long, or not safe, to run on every trip"));
                }
                StmtKind::For(For { range, lockstep: 1, .. })
                    if range.grain.is_none() && !self.varies(&range.start) && !self.varies(&range.end) => {}
                StmtKind::For(_) | StmtKind::Reduce(_) => return Err("it holds another loop".to_owned()),
                _ => {}
            }
            stmt.blocks().into_iter().try_for_each(|inner| self.check(inner))?;
        }
        Ok(())
    }

    fn is_maskable(&self, stmt: &Stmt, may_draw: bool) -> bool {
        match &stmt.kind {
            StmtKind::Assign(..) | StmtKind::Draw(..) => {
                (may_draw || matches!(stmt.kind, StmtKind::Assign(..)))
                    && stmt.exprs().into_iter().all(|expr| self.suits_idle_lanes(expr))
            }
            StmtKind::Assume(_) | StmtKind::Assert(..) | StmtKind::Print(_) => true,
            _ => false,
        }
    }

    /// Whether lanes that have left a loop may evaluate `expr` along with the rest.
    fn suits_idle_lanes(&self, expr: &Expr) -> bool {
        !expr.any(&mut |part| {
            (matches!(part.kind, ExprKind::Load(_) | ExprKind::Len(..)) || is_guarded_operation(part))
                && self.varies(part)
        })
    }
}

/// The operation and the term of `var = var op term`, if the order of such steps does not matter.
pub fn as_fold(stmt: &Stmt) -> Option<(Var, BinaryOp, &Expr)> {
    use BinaryOp::*;
    let StmtKind::Assign(var, Expr { ty, kind: ExprKind::Binary(op, old, term) }) = &stmt.kind else { return None };
    let is_exact = matches!((ty, op), (Type::Bool, And | Or) | (Type::U32 | Type::I32, Add));
    (is_exact && old.kind == ExprKind::Var(*var)).then_some((*var, *op, &**term))
}

fn is_folded(body: &[Stmt], var: Var) -> bool {
    let mut assignments = 0;
    walk(body, &mut |stmt| assignments += usize::from(stmt.assigned().contains(&var)));
    is_straight(body)
        && assignments == 1
        && reads_in(body)[&var] == 1
        && body.iter().filter_map(as_fold).any(|fold| fold.0 == var)
}

pub fn array_name(kernel: &Kernel, array: Array) -> &str {
    match array {
        Array::Field(id) => &kernel.signature.field(id).name,
        Array::Local(id) => &kernel.locals[id.0 as usize].name,
    }
}

/// The label and the body of a `while` or `loop` that has a way out.
pub fn as_while(stmt: &Stmt) -> Option<(Label, &Block)> {
    let StmtKind::Scope(label, inner) = &stmt.kind else { return None };
    match &inner[..] {
        [Stmt { kind: StmtKind::Loop(body), .. }] => Some((*label, body)),
        _ => None,
    }
}

/// The condition of `if c { ...; leave label }`, and what runs before it leaves.
pub fn as_exit(stmt: &Stmt, label: Label) -> Option<(&Expr, &[Stmt])> {
    let StmtKind::If { condition, then, otherwise, .. } = &stmt.kind else { return None };
    let (last, before) = then.split_last()?;
    (last.kind == StmtKind::Leave(label) && otherwise.is_empty()).then_some((condition, before))
}

pub fn has_loop(block: &[Stmt]) -> bool {
    let mut found = false;
    walk(block, &mut |stmt| found |= matches!(stmt.kind, StmtKind::For(_) | StmtKind::Reduce(_) | StmtKind::Loop(_)));
    found
}

/// How many loops deep `block` goes.
pub fn nesting(block: &[Stmt]) -> u32 {
    let depth = |stmt: &Stmt| {
        let is_loop = matches!(stmt.kind, StmtKind::For(_) | StmtKind::Reduce(_) | StmtKind::Loop(_));
        u32::from(is_loop) + stmt.blocks().into_iter().map(|inner| nesting(inner)).max().unwrap_or(0)
    };
    block.iter().map(depth).max().unwrap_or(0)
}

pub fn has_long_division(expr: &Expr) -> bool {
    expr.any(&mut |part| match &part.kind {
        ExprKind::Binary(BinaryOp::Div | BinaryOp::Rem, _, divisor) => {
            part.ty.is_integer() && divisor.as_const().is_none()
        }
        _ => false,
    })
}

/// Whether `block` compiles to code without branches.
pub fn is_straight(block: &[Stmt]) -> bool {
    block.iter().all(|stmt| match stmt.kind {
        StmtKind::Assign(..) | StmtKind::Store(..) | StmtKind::Draw(..) | StmtKind::Assume(_) => {
            !stmt.exprs().into_iter().any(has_long_division)
        }
        StmtKind::Assert(..) | StmtKind::Print(_) => true,
        _ => false,
    })
}

/// Whether the outermost operation of `expr` is one that authors guard, since it traps on ordinary values.
pub fn is_guarded_operation(expr: &Expr) -> bool {
    use UnaryOp::*;
    match &expr.kind {
        ExprKind::Binary(BinaryOp::Div | BinaryOp::Rem, _, divisor) => divisor.as_const().is_none(),
        ExprKind::Unary(op, _) => matches!(op, Sqrt | Rsqrt | Exp | Exp2 | Ln | Log2),
        _ => false,
    }
}

/// Whether evaluating `expr` where the source would not could go wrong.
pub fn can_fault(kernel: &Kernel, expr: &Expr) -> bool {
    expr.any(&mut |part| match &part.kind {
        ExprKind::Load(place) => {
            !matches!(place.array, Array::Field(id) if kernel.signature.field(id).shape == signature::Shape::Scalar)
        }
        ExprKind::Len(_, row) => row.is_some(),
        _ => is_guarded_operation(part),
    })
}

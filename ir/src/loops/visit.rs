//! Walks over expressions and statements.

use super::{Array, Block, DrawKind, Expr, ExprKind, Part, Place, PrintPart, Stmt, StmtKind, Var};
use smallvec::{SmallVec, smallvec};

/// Writes the shared and the mutable form of each accessor from one body.
macro_rules! accessors {
    ($place:ident, $operands:ident, $exprs:ident, $blocks:ident $(, $mut:tt)?) => {
        impl Place {
            pub fn $place(&$($mut)? self) -> SmallVec<[&$($mut)? Expr; 3]> {
                (&$($mut)? self.row).into_iter().chain([&$($mut)? self.index]).collect()
            }
        }

        impl Expr {
            /// The direct subexpressions, in the order of evaluation.
            pub fn $operands(&$($mut)? self) -> SmallVec<[&$($mut)? Expr; 3]> {
                use ExprKind::*;
                match &$($mut)? self.kind {
                    Const(_) | Var(_) | Member(_) | Len(_, None) | WorkerId => smallvec![],
                    Load(place) => place.$place(),
                    Len(_, Some(a)) | Unary(_, a) | Convert(a) | Bitcast(a) => smallvec![&$($mut)? **a],
                    Binary(_, a, b) | Compare(_, a, b) => smallvec![&$($mut)? **a, &$($mut)? **b],
                    Select(a, b, c) | Clamp(a, b, c) => smallvec![&$($mut)? **a, &$($mut)? **b, &$($mut)? **c],
                }
            }
        }

        impl Stmt {
            /// The statement's own expressions, without those of nested statements.
            pub fn $exprs(&$($mut)? self) -> SmallVec<[&$($mut)? Expr; 3]> {
                use StmtKind::*;
                match &$($mut)? self.kind {
                    Assign(_, e) | Assume(e) | Assert(e, _) | If { condition: e, .. } => smallvec![e],
                    Draw(DrawKind::Bernoulli(e), _) => smallvec![e],
                    Store(place, value) => place.$place().into_iter().chain([value]).collect(),
                    For(each) => smallvec![&$($mut)? each.range.start, &$($mut)? each.range.end],
                    Reduce(fold) => {
                        smallvec![&$($mut)? fold.range.start, &$($mut)? fold.range.end, &$($mut)? fold.term]
                    }
                    Print(parts) => parts
                        .into_iter()
                        .filter_map(|part| match part {
                            PrintPart::Value(value) => Some(value),
                            PrintPart::Text(_) | PrintPart::More => None,
                        })
                        .collect(),
                    Barrier(exchanges) => exchanges.into_iter().map(|exchange| &$($mut)? exchange.own).collect(),
                    Product(product) => {
                        let super::Product { c, a, b, sizes, .. } = &$($mut)? **product;
                        [c, a, b].into_iter().flat_map(Place::$place).chain(sizes).collect()
                    }
                    Loop(_) | Scope(..) | Leave(_) | Draw(..) => smallvec![],
                }
            }

            /// The blocks directly inside the statement.
            pub fn $blocks(&$($mut)? self) -> SmallVec<[&$($mut)? Block; 2]> {
                match &$($mut)? self.kind {
                    StmtKind::If { then, otherwise, .. } => smallvec![then, otherwise],
                    StmtKind::For(each) => smallvec![&$($mut)? each.body],
                    StmtKind::Reduce(fold) => smallvec![&$($mut)? fold.body],
                    StmtKind::Loop(body) | StmtKind::Scope(_, body) => smallvec![body],
                    _ => smallvec![],
                }
            }
        }
    };
}

accessors!(exprs, operands, exprs, blocks);
accessors!(exprs_mut, operands_mut, exprs_mut, blocks_mut, mut);

impl Expr {
    /// Visits this expression and everything in it, outermost first.
    pub fn walk<'a>(&'a self, visit: &mut impl FnMut(&'a Expr)) {
        visit(self);
        for operand in self.operands() {
            operand.walk(visit);
        }
    }

    /// Visits everything in this expression and then the expression, which may be replaced.
    pub fn rewrite(&mut self, visit: &mut impl FnMut(&mut Expr)) {
        for operand in self.operands_mut() {
            operand.rewrite(visit);
        }
        visit(self);
    }

    /// Whether `test` holds for this expression or anything in it.
    pub fn any(&self, test: &mut impl FnMut(&Expr) -> bool) -> bool {
        test(self) || self.operands().into_iter().any(|operand| operand.any(test))
    }
}

impl Stmt {
    /// The variables that the statement itself assigns, a loop's index included.
    pub fn assigned(&self) -> SmallVec<[Var; 4]> {
        match &self.kind {
            StmtKind::Assign(var, _) => smallvec![*var],
            StmtKind::Draw(_, vars) => vars.iter().copied().collect(),
            StmtKind::For(each) => smallvec![each.range.index],
            StmtKind::Reduce(fold) => smallvec![fold.range.index, fold.result],
            StmtKind::Barrier(exchanges) => exchanges.iter().flat_map(|exchange| exchange.all).collect(),
            _ => smallvec![],
        }
    }

    /// The array that the statement itself stores to.
    pub fn stored(&self) -> Option<Array> {
        match &self.kind {
            StmtKind::Store(place, _) => Some(place.array),
            StmtKind::Product(product) => Some(product.c.array),
            _ => None,
        }
    }

    /// Whether it touches memory that its expressions do not show, so that no access may cross it.
    pub fn is_fence(&self) -> bool {
        matches!(self.kind, StmtKind::Barrier(_) | StmtKind::Product(_))
    }

    /// Whether the workers wait for each other at the statement itself.
    pub fn is_wait(&self) -> bool {
        match &self.kind {
            StmtKind::Product(product) => matches!(product.part, Part::Whole | Part::Weights),
            kind => matches!(kind, StmtKind::Barrier(_)),
        }
    }
}

/// Whether the statement is a fence, or holds one.
pub fn has_fence(stmt: &Stmt) -> bool {
    stmt.is_fence() || stmt.blocks().into_iter().flatten().any(has_fence)
}

/// Whether the workers wait for each other at the statement, or in it.
pub fn waits(stmt: &Stmt) -> bool {
    stmt.is_wait() || stmt.blocks().into_iter().flatten().any(waits)
}

/// Visits every statement of `block`, at any depth, outermost first.
pub fn walk<'a>(block: &'a [Stmt], visit: &mut impl FnMut(&'a Stmt)) {
    for stmt in block {
        visit(stmt);
        for inner in stmt.blocks() {
            walk(inner, visit);
        }
    }
}

/// Visits every statement of `block`, at any depth, innermost first.
pub fn walk_mut(block: &mut [Stmt], visit: &mut impl FnMut(&mut Stmt)) {
    for stmt in block {
        for inner in stmt.blocks_mut() {
            walk_mut(inner, visit);
        }
        visit(stmt);
    }
}

/// Visits every expression and subexpression of `block`, at any depth.
pub fn walk_exprs<'a>(block: &'a [Stmt], visit: &mut impl FnMut(&'a Expr)) {
    walk(block, &mut |stmt| {
        for expr in stmt.exprs() {
            expr.walk(visit);
        }
    });
}

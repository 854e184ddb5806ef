//! Finds the nests of `f32` loops that are matrix products, and take each result's terms in a `Product`'s order.
//!
//! The loops may come in any order, and a result may build up in memory or in a variable, from its old value or zero.

use crate::analysis::forms::{are_equal, mentions};
use crate::analysis::{Affine, Effects, can_fault, fold, reads_in};
use codelet_ir::loops::build::{Builder, is_first_worker};
use codelet_ir::loops::uniformity::Uniformity;
use codelet_ir::loops::{Array, BinaryOp, Block, Expr, ExprKind, Kernel, Part, Place, Product, Stmt, StmtKind, Var};
use codelet_ir::types::Type;
use std::collections::BTreeMap;

/// A larger value is not substituted.
const MOST_NODES: usize = 200;

/// Offers each such nest that all workers reach to `replace`, with the product that it is.
pub fn replace_nests(kernel: &mut Kernel, replace: impl FnMut(&mut Builder, Product, Stmt) -> Block) {
    let old = kernel.clone();
    let Some(body) = &old.body else { return };
    let mut reads = reads_in(body);
    reads.extend(old.result.map(|result| (result, usize::MAX)));
    let mut finder = Finder { builder: Builder::new(kernel), uniformity: Uniformity::of(&old), reads, replace };
    let body = finder.block(body);
    kernel.body = Some(body);
}

struct Finder<'k, R> {
    builder: Builder<'k>,
    uniformity: Uniformity,
    reads: BTreeMap<Var, usize>,
    replace: R,
}

impl<R: FnMut(&mut Builder, Product, Stmt) -> Block> Finder<'_, R> {
    fn block(&mut self, block: &[Stmt]) -> Block {
        let mut out = Block::new();
        for stmt in block {
            let mut copy = stmt.clone();
            if let Some(product) = self.uniformity.is_reached_by_all(stmt).then(|| self.product(stmt)).flatten() {
                self.builder.at = stmt.at;
                out.extend((self.replace)(&mut self.builder, product, copy));
            } else {
                if !matches!(stmt.kind, StmtKind::Reduce(_)) {
                    copy.blocks_mut().into_iter().zip(stmt.blocks()).for_each(|(new, old)| *new = self.block(old));
                }
                out.push(copy);
            }
        }
        out
    }

    fn product(&self, stmt: &Stmt) -> Option<Product> {
        let own = std::slice::from_ref(stmt);
        let nest = match &stmt.kind {
            StmtKind::If { condition, then, otherwise, .. }
                if *condition == is_first_worker() && otherwise.is_empty() =>
            {
                then
            }
            StmtKind::For(_) => own,
            _ => return None,
        };
        let (effects, reads) = (Effects::of(own), reads_in(own));
        let steps = steps(nest, &mut BTreeMap::new(), 0)?;
        let product = as_product(as_update(&steps)?)?;
        let whole = self.builder.stmt(StmtKind::Product(Box::new(product.clone())));
        let is_fixed =
            |operand: &Expr| !effects.changes(operand) && !can_fault(operand) && self.uniformity.is_uniform(operand);
        let is_private = |var: &Var| reads.get(var) == self.reads.get(var);
        (whole.exprs().into_iter().all(is_fixed) && effects.assigned.iter().all(is_private)).then_some(product)
    }
}

#[derive(Clone)]
struct Counter {
    index: Var,
    end: Expr,
}

/// A statement, once the variables that only name values have been substituted.
enum Step {
    Loop(Counter, Vec<Step>),
    Set(Var, Expr),
    Store(Place, Expr),
}

fn steps(block: &[Stmt], names: &mut BTreeMap<Var, Expr>, depth: u32) -> Option<Vec<Step>> {
    let mut found = Vec::new();
    for (position, stmt) in block.iter().enumerate() {
        let mut own = stmt.clone();
        for expr in own.exprs_mut() {
            expr.rewrite(&mut |part| {
                if let Some(value) = if let ExprKind::Var(var) = part.kind { names.get(&var) } else { None } {
                    *part = value.clone();
                }
            });
            (!fold::is_larger(expr, MOST_NODES)).then_some(())?;
        }
        let is_total = |var: Var, value: &Expr| {
            mentions(value, var) || Effects::of(&block[position + 1..]).assigned.contains(&var)
        };
        let step = match own.kind {
            StmtKind::Assert(..) | StmtKind::Assume(_) => continue,
            StmtKind::Assign(var, value) if !is_total(var, &value) => {
                names.insert(var, value);
                continue;
            }
            StmtKind::Assign(var, value) if value.ty == Type::F32 => Step::Set(var, value),
            StmtKind::Store(place, value) => Step::Store(place, value),
            StmtKind::For(each) if depth < 3 && each.range.start == Expr::constant(Type::U32, 0) => {
                let changes = Effects::of(&each.body);
                names.retain(|_, value| !changes.changes(value));
                let inner = steps(&each.body, &mut names.clone(), depth + 1)?;
                Step::Loop(Counter { index: each.range.index, end: each.range.end }, inner)
            }
            _ => return None,
        };
        let changes = Effects::of(std::slice::from_ref(stmt));
        names.retain(|var, value| !changes.changes(value) && !changes.assigned.contains(var));
        found.push(step);
    }
    Some(found)
}

/// For all values of the counters, `result += term`.
struct Update<'s> {
    counters: [&'s Counter; 3],
    result: &'s Place,
    term: &'s Expr,
    /// The counter within which each result starts from zero, if it does.
    restarts: Option<Var>,
}

/// What `sum` adds to a value that passes `is_old`.
fn added(sum: &Expr, is_old: impl Fn(&Expr) -> bool) -> Option<&Expr> {
    let ExprKind::Binary(BinaryOp::Add, a, b) = &sum.kind else { return None };
    [(a, b), (b, a)].into_iter().find(|(old, _)| is_old(old)).map(|(_, term)| &**term)
}

fn is_load_of(value: &Expr, place: &Place) -> bool {
    are_equal(value, &Expr::new(Type::F32, ExprKind::Load(Box::new(place.clone()))))
}

fn is_zero(value: &Expr) -> bool {
    *value == Expr::constant(Type::F32, 0)
}

/// The place and the term of a loop that only adds to an element.
fn as_addition(body: &[Step]) -> Option<(&Place, &Expr)> {
    let [Step::Store(place, sum)] = body else { return None };
    Some((place, added(sum, |old| is_load_of(old, place))?))
}

fn as_update(steps: &[Step]) -> Option<Update<'_>> {
    use Step::*;
    let [Loop(outer, body)] = steps else { return None };
    let (middle, body, cleared) = match &body[..] {
        [Loop(middle, body)] => (middle, body, None),
        [Loop(across, clearing), Loop(middle, body)] => (middle, body, Some((across, clearing))),
        _ => return None,
    };
    let is_same = |a: &Place, b: &Place| is_load_of(&Expr::new(Type::F32, ExprKind::Load(Box::new(a.clone()))), b);
    let (inner, (result, term), restarts) = match (&body[..], cleared) {
        ([Loop(inner, body)], None) => (inner, as_addition(body)?, None),
        ([Loop(inner, body)], Some((across, clearing))) => {
            let ([Store(place, zero)], addition) = (&clearing[..], as_addition(body)?) else { return None };
            let (mut place, own) = (place.clone(), Affine::factor(Expr::var(Type::U32, inner.index)));
            place.index = Affine::from(&place.index).with_factor(&Expr::var(Type::U32, across.index), &own).to_expr();
            let clears_row = is_zero(zero) && are_equal(&across.end, &inner.end) && is_same(&place, addition.0);
            (inner, clears_row.then_some(addition)?, Some(middle.index))
        }
        ([Store(place, zero), Loop(inner, body)], None) if is_zero(zero) => {
            (inner, as_addition(body).filter(|addition| is_same(place, addition.0))?, Some(inner.index))
        }
        ([Set(total, start), Loop(inner, body), Store(place, last)], None) => {
            let is_total = |value: &Expr| value.kind == ExprKind::Var(*total);
            let [Set(own, sum)] = &body[..] else { return None };
            let is_steady = !place.exprs().into_iter().any(|expr| mentions(expr, inner.index));
            (own == total && is_total(last) && is_steady && (is_zero(start) || is_load_of(start, place)))
                .then_some(())?;
            (inner, (place, added(sum, is_total)?), is_zero(start).then_some(inner.index))
        }
        _ => return None,
    };
    Some(Update { counters: [outer, middle, inner], result, term, restarts })
}

/// How far the index moves with each counter, and the element for which all are 0.
fn strides(place: &Place, counters: [&Counter; 3]) -> Option<([Affine; 3], Place)> {
    let mut rest = Affine::from(&place.index);
    let strides = counters.map(|counter| {
        let (stride, others) = rest.split(counter.index)?;
        rest = others;
        Some(stride)
    });
    let [Some(i), Some(x), Some(j)] = strides else { return None };
    matches!(place.array, Array::Field(_)).then(|| ([i, x, j], Place { index: rest.to_expr(), ..place.clone() }))
}

fn as_product(Update { counters, result, term, restarts }: Update) -> Option<Product> {
    let ExprKind::Binary(BinaryOp::Mul, first, second) = &term.kind else { return None };
    let (ExprKind::Load(first), ExprKind::Load(second), Type::F32) = (&first.kind, &second.kind, term.ty) else {
        return None;
    };
    let orders = [[0, 1, 2], [0, 2, 1], [1, 0, 2], [1, 2, 0], [2, 0, 1], [2, 1, 0]];
    let mut ways = orders.into_iter().flat_map(|order| [(order, first, second), (order, second, first)]);
    ways.find_map(|(order, left, right)| {
        let counters = order.map(|position| counters[position]);
        let sizes = counters.map(|counter| counter.end.clone());
        let ([_, k, n], [zero, one]) = (sizes.each_ref().map(Affine::from), [0, 1].map(Affine::number));
        let [(of_c, c), (of_a, a), (of_b, b)] =
            [strides(result, counters)?, strides(left, counters)?, strides(right, counters)?];
        let is_transposed = of_b == [zero.clone(), one.clone(), k.clone()];
        let fits = of_c == [n.clone(), zero.clone(), one.clone()]
            && of_a == [k, one.clone(), zero.clone()]
            && (is_transposed || of_b == [zero, n, one])
            && restarts.is_none_or(|index| index == counters[1].index)
            && ![a.array, b.array].contains(&c.array);
        fits.then(|| Product { c, a, b, sizes, is_transposed, is_added: restarts.is_none(), part: Part::Whole })
    })
}

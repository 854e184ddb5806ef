//! Division by a value that a loop does not change. The tile has no divider, and long division takes 6 slots a bit.
//!
//! A dividend that counts up has its quotient and remainder carried from trip to trip. Any other is multiplied by a
//! float just under the reciprocal, which gives a quotient that is a little too small, and the remainder mends that.

use crate::analysis::fold::{self, binary, compare, convert, number, select, with};
use crate::analysis::forms::{is_loop, loop_parts};
use crate::analysis::{Affine, Effects, Known, has_long_division, is_harmless};
use crate::loops::Rewriter;
use codelet_ir::loops::BinaryOp::*;
use codelet_ir::loops::CompareOp::{Eq, Lt};
use codelet_ir::loops::{Block, Expr, ExprKind, Range, Stmt, StmtKind, UnaryOp, Var};
use codelet_ir::signature::Kind;
use codelet_ir::types::Type;

/// Four roundings move an estimate by at most 2^-22 of itself, so with this factor it is never too large.
const JUST_UNDER_ONE: f32 = 1.0 - 1.0 / (1 << 21) as f32;
/// It is then under by less than 2^-20 of itself: by at most 1 if it is below this.
const ONE_ESTIMATE: u32 = 1 << 20;

pub fn divide_by_invariants(rewriter: &mut Rewriter, stmt: &Stmt) -> Option<Block> {
    // An integer reaches a float register by way of memory.
    let has_memory = !matches!(&rewriter.kernel().signature.kind, Kind::Function(convention) if !convention.has_stack);
    if !is_loop(stmt) || !has_memory {
        return None;
    }
    let range = loop_parts(stmt).map(|parts| parts.0);
    let mut pass = Divisions {
        inside: rewriter.known.inside(range, stmt.blocks()[0]),
        first_new: rewriter.kernel().vars.len() as u32,
        fixed: Vec::new(),
        rewriter,
        effects: Effects::of(std::slice::from_ref(stmt)),
        range: range
            .filter(|range| range.grain.is_none() && matches!(&stmt.kind, StmtKind::For(it) if it.lockstep == 1)),
        before: Block::new(),
        steps: Block::new(),
        reciprocals: Vec::new(),
        counters: Vec::new(),
    };
    let mut new = stmt.clone();
    pass.block(new.blocks_mut().remove(0));
    if let StmtKind::Reduce(fold) = &mut new.kind {
        pass.expr(&mut fold.term, &mut fold.body);
    }
    new.blocks_mut().remove(0).append(&mut pass.steps);
    (!pass.before.is_empty()).then(|| [pass.before, vec![new]].concat())
}

struct Divisions<'a, 'k> {
    rewriter: &'a mut Rewriter<'k>,
    inside: Known,
    effects: Effects,
    /// `effects` knows nothing of the variables from this number on. They change, but for those that are `fixed`.
    first_new: u32,
    fixed: Vec<Var>,
    /// Of a loop whose trips run in order.
    range: Option<&'a Range>,
    /// What runs ahead of the loop, and at the end of each trip.
    before: Block,
    steps: Block,
    /// Each with its divisor.
    reciprocals: Vec<(Expr, Expr)>,
    /// A dividend and a divisor, with their quotient and remainder.
    counters: Vec<([Expr; 2], [Expr; 2])>,
}

impl Divisions<'_, '_> {
    fn block(&mut self, block: &mut Block) {
        for mut stmt in std::mem::take(block) {
            if !matches!(stmt.kind, StmtKind::Assume(_) | StmtKind::Assert(..) | StmtKind::Print(_)) {
                // The term of a reduction belongs to its own loop.
                let own = if is_loop(&stmt) { 2 } else { usize::MAX };
                self.rewriter.builder.at = stmt.at;
                stmt.exprs_mut().into_iter().take(own).for_each(|expr| self.expr(expr, block));
            }
            if !is_loop(&stmt) {
                stmt.blocks_mut().into_iter().for_each(|inner| self.block(inner));
            }
            block.push(stmt);
        }
    }

    fn is_at_hand(&self, expr: &Expr) -> bool {
        let mut is_new = |part: &Expr| matches!(part.kind, ExprKind::Var(var) if var.0 >= self.first_new && !self.fixed.contains(&var));
        !self.effects.changes(expr) && !expr.any(&mut is_new) && is_harmless(self.rewriter.kernel(), expr)
    }

    fn expr(&mut self, expr: &mut Expr, out: &mut Block) {
        expr.rewrite(&mut |part| {
            let ExprKind::Binary(op @ (Div | Rem), a, b) = &part.kind else { return };
            if !has_long_division(part) || b.as_const().is_some() || part.ty.is_float() || !self.is_at_hand(b) {
                return;
            }
            let [quotient, remainder] = if part.ty.is_signed() {
                self.signed(convert((**a).clone(), Type::I32), convert((**b).clone(), Type::I32), out)
            } else {
                self.unsigned(convert((**a).clone(), Type::U32), convert((**b).clone(), Type::U32), out)
            };
            *part = convert(if *op == Div { quotient } else { remainder }, part.ty);
        });
    }

    fn signed(&mut self, a: Expr, b: Expr, out: &mut Block) -> [Expr; 2] {
        let zero = Expr::constant(Type::I32, 0);
        let size = |number: &Expr| match self.inside.ranges.is_at_most(&zero, 0, number) {
            true => (convert(number.clone(), Type::U32), zero.clone()),
            false => (convert(fold::unary(UnaryOp::Abs, number.clone()), Type::U32), with(Shr, number.clone(), 31)),
        };
        let [(a, sign_a), (b, sign_b)] = [&a, &b].map(size);
        let with_sign = |size: Expr, sign: Expr| binary(Sub, binary(Xor, convert(size, Type::I32), sign.clone()), sign);
        let [quotient, remainder] = self.unsigned(a, b, out);
        [with_sign(quotient, binary(Xor, sign_a.clone(), sign_b)), with_sign(remainder, sign_a)]
    }

    fn unsigned(&mut self, a: Expr, b: Expr, out: &mut Block) -> [Expr; 2] {
        if self.is_at_hand(&a) {
            let results = self.ahead(a, &b);
            self.fixed.extend(results);
            return results.map(|var| self.rewriter.builder.read(var));
        }
        self.counted(&a, &b).unwrap_or_else(|| self.estimated(a, b, out))
    }

    /// Divides ahead of the loop, which may never come to the division.
    fn ahead(&mut self, a: Expr, b: &Expr) -> [Var; 2] {
        let builder = &mut self.rewriter.builder;
        let [quotient, remainder] = ["quotient", "remainder"].map(|name| builder.var(name, Type::U32));
        let b = binary(Or, b.clone(), convert(compare(Eq, b.clone(), number(0)), Type::U32));
        let rest = binary(Sub, a.clone(), binary(Mul, builder.read(quotient), b.clone()));
        self.before.extend([builder.assign(quotient, binary(Div, a, b)), builder.assign(remainder, rest)]);
        [quotient, remainder]
    }

    fn counted(&mut self, a: &Expr, b: &Expr) -> Option<[Expr; 2]> {
        let (range, operands) = (self.range?, [a.clone(), b.clone()]);
        if let Some((_, results)) = self.counters.iter().find(|counter| counter.0 == operands) {
            return Some(results.clone());
        }
        let (sum, one) = (Affine::from(a), Affine::number(1));
        let (_, offset) = sum.split(range.index).filter(|(stride, _)| *stride == one)?;
        if !offset.factors().chain([&range.start]).all(|part| self.is_at_hand(part)) {
            return None;
        }
        let vars = self.ahead(offset.plus(&Affine::from(&range.start)).to_expr(), b);
        let builder = &mut self.rewriter.builder;
        let results @ [quotient, remainder] = &vars.map(|var| builder.read(var));
        let next = with(Add, remainder.clone(), 1);
        let carries = builder.bind(&mut self.steps, "carries", compare(Eq, next.clone(), b.clone()));
        let mut values =
            [binary(Add, quotient.clone(), convert(carries.clone(), Type::U32)), select(carries, number(0), next)];
        if !self.inside.ranges.fits(&sum.exact(), Type::U32) {
            let wraps = compare(Eq, sum.plus(&one).to_expr(), number(0));
            values = values.map(|value| select(wraps.clone(), number(0), value));
        }
        self.steps.extend(vars.into_iter().zip(values).map(|(var, value)| builder.assign(var, value)));
        self.counters.push((operands, results.clone()));
        Some(results.clone())
    }

    fn reciprocal(&mut self, b: &Expr) -> Expr {
        if let Some((reciprocal, _)) = self.reciprocals.iter().find(|known| known.1 == *b) {
            return reciprocal.clone();
        }
        let [one, under] = [1.0, JUST_UNDER_ONE].map(|value| fold::float(Type::F32, value));
        let value = binary(Div, under, binary(Max, convert(b.clone(), Type::F32), one));
        let reciprocal = self.rewriter.builder.bind(&mut self.before, "reciprocal", value);
        self.reciprocals.push((reciprocal.clone(), b.clone()));
        reciprocal
    }

    fn estimated(&mut self, a: Expr, b: Expr, out: &mut Block) -> [Expr; 2] {
        let is_small = self.inside.ranges.is_at_most(&a, 0, &number(ONE_ESTIMATE));
        let (reciprocal, builder) = (self.reciprocal(&b), &mut self.rewriter.builder);
        let (mut quotient, mut rest) = (number(0), builder.bind(out, "dividend", a));
        for _ in 0..if is_small { 1 } else { 2 } {
            let product = binary(Mul, convert(rest.clone(), Type::F32), reciprocal.clone());
            let estimate = builder.bind(out, "estimate", convert(product, Type::U32));
            rest = builder.bind(out, "rest", binary(Sub, rest, binary(Mul, estimate.clone(), b.clone())));
            quotient = binary(Add, quotient, estimate);
        }
        let is_done = compare(Lt, rest.clone(), b.clone());
        let quotient = binary(Sub, with(Add, quotient, 1), convert(is_done.clone(), Type::U32));
        [quotient, select(is_done, rest.clone(), binary(Sub, rest, b))]
    }
}

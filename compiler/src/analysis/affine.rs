//! Integer expressions as sums of products, so that two indices can be subtracted.

use codelet_ir::loops::{BinaryOp, Expr, ExprKind, Var};
use codelet_ir::types::Type;
use std::hash::{Hash, Hasher};
use std::num::Wrapping;
use std::ops::{Add, Mul};

/// More terms than this are not worth multiplying out.
const MOST_TERMS: usize = 16;

/// `constant + Σ coefficient × factor × factor ...`. A factor is any 32-bit integer expression.
#[derive(Clone, Debug, Default)]
pub struct Polynomial<N> {
    pub constant: N,
    /// No coefficient is zero, and no two terms have the same factors.
    pub terms: Vec<(Vec<Expr>, N)>,
}

/// Modulo 2³², as a program computes it.
pub type Affine = Polynomial<i32>;
/// Over the whole numbers, for inequalities.
pub type Exact = Polynomial<i128>;

/// The factors of `whole` that are left once those of `part` are taken out, if it has them all.
pub fn factors_beyond(whole: &[Expr], part: &[Expr]) -> Option<Vec<Expr>> {
    if !has_factors(whole, part) {
        return None;
    }
    let mut rest = whole.to_vec();
    for factor in part {
        rest.remove(rest.iter().position(|other| other == factor)?);
    }
    Some(rest)
}

fn has_factors(whole: &[Expr], part: &[Expr]) -> bool {
    let count = |list: &[Expr], factor: &Expr| list.iter().filter(|other| *other == factor).count();
    part.iter().all(|factor| count(whole, factor) >= count(part, factor))
}

impl Hash for Exact {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (self.constant, &self.terms).hash(state);
    }
}

impl PartialEq for Affine {
    fn eq(&self, other: &Affine) -> bool {
        self.above(other) == Some(0)
    }
}

impl<N> Polynomial<N>
where
    N: Copy + Default + Eq + From<i8>,
    Wrapping<N>: Add<Output = Wrapping<N>> + Mul<Output = Wrapping<N>>,
{
    pub fn number(constant: N) -> Self {
        Polynomial { constant, terms: Vec::new() }
    }

    pub fn factor(expr: Expr) -> Self {
        Self::product(vec![expr], 1.into())
    }

    pub fn product(factors: Vec<Expr>, coefficient: N) -> Self {
        let mut product = Self::default();
        product.add_term(&factors, coefficient);
        product
    }

    pub fn as_constant(&self) -> Option<N> {
        self.terms.is_empty().then_some(self.constant)
    }

    fn add_term(&mut self, factors: &[Expr], coefficient: N) {
        let add = |a: N| (Wrapping(a) + Wrapping(coefficient)).0;
        let is_alike = |term: &(Vec<Expr>, N)| term.0.len() == factors.len() && has_factors(&term.0, factors);
        if factors.is_empty() {
            self.constant = add(self.constant);
        } else if let Some(at) = self.terms.iter().position(is_alike) {
            self.terms[at].1 = add(self.terms[at].1);
            self.terms.retain(|term| term.1 != N::default());
        } else if coefficient != N::default() {
            self.terms.push((factors.to_vec(), coefficient));
        }
    }

    fn all_terms(&self) -> impl Iterator<Item = (&[Expr], N)> {
        self.terms.iter().map(|(factors, k)| (factors.as_slice(), *k)).chain([(&[][..], self.constant)])
    }

    fn plus_times(mut self, other: &Self, by: N) -> Self {
        for (factors, coefficient) in other.all_terms() {
            self.add_term(factors, (Wrapping(coefficient) * Wrapping(by)).0);
        }
        self
    }

    pub fn plus(&self, other: &Self) -> Self {
        self.clone().plus_times(other, 1.into())
    }

    pub fn minus(&self, other: &Self) -> Self {
        self.clone().plus_times(other, (-1).into())
    }

    pub fn offset(mut self, by: N) -> Self {
        self.add_term(&[], by);
        self
    }

    pub fn scaled(&self, by: N) -> Self {
        Self::default().plus_times(self, by)
    }

    pub fn times(&self, other: &Self) -> Self {
        let mut product = Self::default();
        for (left, j) in self.all_terms() {
            for (right, k) in other.all_terms() {
                product.add_term(&[left, right].concat(), (Wrapping(j) * Wrapping(k)).0);
            }
        }
        product
    }

    pub fn factors(&self) -> impl Iterator<Item = &Expr> {
        self.terms.iter().flat_map(|term| &term.0)
    }

    /// The sum with `value` in the place of `factor`.
    pub fn with_factor(&self, factor: &Expr, value: &Self) -> Self {
        self.all_terms().fold(Self::default(), |total, (factors, coefficient)| {
            let others = Self::product(factors.iter().filter(|other| *other != factor).cloned().collect(), coefficient);
            total.plus(&factors.iter().filter(|other| *other == factor).fold(others, |all, _| all.times(value)))
        })
    }

    /// Writes the sum as `stride × var + rest`. `None` if a term holds `var` twice.
    pub fn split(&self, var: Var) -> Option<(Self, Self)> {
        let (mut stride, mut rest) = (Self::default(), Self::default());
        for (factors, coefficient) in self.all_terms() {
            let others: Vec<Expr> = factors.iter().filter(|f| f.kind != ExprKind::Var(var)).cloned().collect();
            match factors.len() - others.len() {
                0 => rest.add_term(&others, coefficient),
                1 => stride.add_term(&others, coefficient),
                _ => return None,
            }
        }
        Some((stride, rest))
    }
}

impl Affine {
    /// Reads a 32-bit integer expression. `known` gives the variables that stand for a sum.
    pub fn of(expr: &Expr, known: &impl Fn(Var) -> Option<Affine>) -> Affine {
        let opaque = || Affine::factor(expr.clone());
        match &expr.kind {
            ExprKind::Const(bits) => Affine::number(*bits as i32),
            ExprKind::Var(var) => known(*var).unwrap_or_else(opaque),
            ExprKind::Convert(a) | ExprKind::Bitcast(a) if matches!(a.ty, Type::U32 | Type::I32) => {
                Affine::of(a, known)
            }
            ExprKind::Binary(op @ (BinaryOp::Add | BinaryOp::Sub | BinaryOp::Mul | BinaryOp::Shl), a, b) => {
                let (a, b) = (Affine::of(a, known), Affine::of(b, known));
                let result = match (op, b.as_constant()) {
                    (BinaryOp::Add, _) => a.plus_times(&b, 1),
                    (BinaryOp::Sub, _) => a.plus_times(&b, -1),
                    (BinaryOp::Mul, _) => a.times(&b),
                    (_, Some(count)) => a.scaled(1i32.wrapping_shl(count as u32)),
                    _ => return opaque(),
                };
                let too_big = result.terms.len() > MOST_TERMS || result.terms.iter().any(|term| term.0.len() > 4);
                if too_big { opaque() } else { result }
            }
            _ => opaque(),
        }
    }

    /// How far the sum lies above `other`, if that is a constant.
    pub fn above(&self, other: &Affine) -> Option<i32> {
        let is_shared = |(factors, coefficient): &(Vec<Expr>, i32)| {
            other
                .terms
                .iter()
                .any(|term| term.1 == *coefficient && term.0.len() == factors.len() && has_factors(&term.0, factors))
        };
        let has_same_terms = self.terms.len() == other.terms.len() && self.terms.iter().all(is_shared);
        has_same_terms.then(|| self.constant.wrapping_sub(other.constant))
    }

    /// Writes the sum as `quotient × divisor + rest`, term by term. `None` unless `divisor` is one positive term.
    pub fn divided(&self, divisor: &Affine) -> Option<(Affine, Affine)> {
        let (factors, size) = match &divisor.terms[..] {
            [] if divisor.constant > 0 => (&[][..], divisor.constant),
            [(factors, size)] if divisor.constant == 0 && *size > 0 => (&factors[..], *size),
            _ => return None,
        };
        let mut quotient = Affine::default();
        for (own, coefficient) in self.all_terms().filter(|term| term.0.is_empty() || term.1 % size == 0) {
            if let Some(others) = factors_beyond(own, factors) {
                quotient.add_term(&others, coefficient.div_euclid(size));
            }
        }
        let rest = self.minus(&quotient.times(divisor));
        Some((quotient, rest))
    }

    /// The same sum without the modulus. It equals the value only where it lies within the value's type.
    pub fn exact(&self) -> Exact {
        let terms = self.terms.iter().map(|(factors, coefficient)| (factors.clone(), i128::from(*coefficient)));
        Exact { constant: self.constant.into(), terms: terms.collect() }
    }

    /// The sum as a `u32` expression.
    pub fn to_expr(&self) -> Expr {
        let number = |k: i32| Expr::constant(Type::U32, k as u32);
        let product = |factors: &[Expr], coefficient: i32| {
            let scale = (coefficient != 1).then(|| number(coefficient));
            let factors = factors.iter().map(|factor| factor.clone().convert(Type::U32)).chain(scale);
            factors.reduce(|a, b| Expr::binary(BinaryOp::Mul, a, b)).expect("a term has a factor")
        };
        let added = self.terms.iter().filter(|term| term.1 > 0).map(|term| product(&term.0, term.1));
        let (first, constant) = match added.reduce(|a, b| Expr::binary(BinaryOp::Add, a, b)) {
            Some(sum) => (sum, self.constant),
            None => (number(self.constant), 0),
        };
        let taken = self.terms.iter().filter(|term| term.1 < 0).map(|term| product(&term.0, term.1.wrapping_neg()));
        let sum = taken.fold(first, |a, b| Expr::binary(BinaryOp::Sub, a, b));
        if constant == 0 { sum } else { Expr::binary(BinaryOp::Add, sum, number(constant)) }
    }
}

impl From<&Expr> for Affine {
    fn from(expr: &Expr) -> Affine {
        Affine::of(expr, &|_| None)
    }
}

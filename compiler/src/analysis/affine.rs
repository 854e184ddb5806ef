//! Integer expressions as sums of products, so that two indices can be subtracted.

use codelet_ir::loops::{BinaryOp, Expr, ExprKind, Var};
use codelet_ir::types::Type;

/// More terms than this are not worth multiplying out.
const MOST_TERMS: usize = 16;

/// `constant + Σ coefficient × factor × factor ...`, modulo 2³². A factor is any 32-bit integer
/// expression that is not itself a sum or product.
#[derive(Clone, Debug, Default)]
pub struct Affine {
    pub constant: i32,
    /// No coefficient is zero, and no two terms have the same factors.
    pub terms: Vec<(Vec<Expr>, i32)>,
}

fn same_factors(a: &[Expr], b: &[Expr]) -> bool {
    let count = |list: &[Expr], factor: &Expr| list.iter().filter(|other| *other == factor).count();
    a.len() == b.len() && a.iter().all(|factor| count(a, factor) == count(b, factor))
}

impl PartialEq for Affine {
    fn eq(&self, other: &Affine) -> bool {
        self.minus(other).as_constant() == Some(0)
    }
}

impl Affine {
    pub fn number(constant: i32) -> Affine {
        Affine { constant, terms: Vec::new() }
    }

    pub fn factor(expr: Expr) -> Affine {
        Affine { constant: 0, terms: vec![(vec![expr], 1)] }
    }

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
                    (BinaryOp::Add, _) => a.plus(&b),
                    (BinaryOp::Sub, _) => a.minus(&b),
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

    pub fn as_constant(&self) -> Option<i32> {
        self.terms.is_empty().then_some(self.constant)
    }

    fn add_term(&mut self, factors: Vec<Expr>, coefficient: i32) {
        if factors.is_empty() {
            self.constant = self.constant.wrapping_add(coefficient);
        } else if let Some(term) = self.terms.iter_mut().find(|term| same_factors(&term.0, &factors)) {
            term.1 = term.1.wrapping_add(coefficient);
        } else {
            self.terms.push((factors, coefficient));
        }
        self.terms.retain(|term| term.1 != 0);
    }

    fn all_terms(&self) -> impl Iterator<Item = (&[Expr], i32)> {
        self.terms.iter().map(|(factors, k)| (factors.as_slice(), *k)).chain([(&[][..], self.constant)])
    }

    pub fn plus(&self, other: &Affine) -> Affine {
        let mut sum = self.clone();
        for (factors, coefficient) in other.all_terms() {
            sum.add_term(factors.to_vec(), coefficient);
        }
        sum
    }

    pub fn minus(&self, other: &Affine) -> Affine {
        self.plus(&other.scaled(-1))
    }

    pub fn scaled(&self, by: i32) -> Affine {
        self.times(&Affine::number(by))
    }

    pub fn times(&self, other: &Affine) -> Affine {
        let mut product = Affine::default();
        for (left, j) in self.all_terms() {
            for (right, k) in other.all_terms() {
                product.add_term([left, right].concat(), j.wrapping_mul(k));
            }
        }
        product
    }

    pub fn factors(&self) -> impl Iterator<Item = &Expr> {
        self.terms.iter().flat_map(|term| &term.0)
    }

    /// Writes the sum as `stride × var + rest`. `None` if a term holds `var` twice.
    pub fn split(&self, var: Var) -> Option<(Affine, Affine)> {
        let (mut stride, mut rest) = (Affine::default(), Affine::default());
        for (factors, coefficient) in self.all_terms() {
            let others: Vec<Expr> = factors.iter().filter(|f| f.kind != ExprKind::Var(var)).cloned().collect();
            match factors.len() - others.len() {
                0 => rest.add_term(others, coefficient),
                1 => stride.add_term(others, coefficient),
                _ => return None,
            }
        }
        Some((stride, rest))
    }

    /// The sum as a `u32` expression.
    pub fn to_expr(&self) -> Expr {
        let number = |k: i32| Expr::constant(Type::U32, k as u32);
        let terms = self.terms.iter().map(|(factors, coefficient)| {
            let scale = (*coefficient != 1).then(|| number(*coefficient));
            let factors = factors.iter().map(|factor| factor.clone().convert(Type::U32)).chain(scale);
            factors.reduce(|a, b| Expr::binary(BinaryOp::Mul, a, b)).expect("a term has a factor")
        });
        let constant = (self.constant != 0).then(|| number(self.constant));
        terms.chain(constant).reduce(|a, b| Expr::binary(BinaryOp::Add, a, b)).unwrap_or(number(0))
    }
}

//! Random draws, in terms of the generator's three instructions.

use super::Lowerer;
use crate::front::check::tree::{self, Draw};
use crate::front::fold::{self, binary, float, with};
use codelet_ir::loops::BinaryOp::*;
use codelet_ir::loops::{CompareOp, DrawKind, Expr, ExprKind, StmtKind, UnaryOp};
use codelet_ir::types::Type;

/// The threshold of a Bernoulli draw that is always true.
const CERTAIN: u32 = 1 << 16;

impl Lowerer<'_> {
    pub(super) fn draw(&mut self, draw: &Draw, ty: Type) -> Expr {
        match draw {
            Draw::Normal => self.drawn(DrawKind::Normal, ty),
            Draw::Bits => fold::convert(self.bits(ty), ty),
            Draw::UniformCentred => self.centred(ty),
            Draw::Uniform => {
                let below_one = Expr::constant(ty, float(ty, 1.0).as_const().unwrap_or(1) - 1);
                binary(Min, binary(Add, self.centred(ty), float(ty, 0.5)), below_one)
            }
            Draw::UniformBetween(ends) => self.uniform_between(ends, ty),
            Draw::Integer(range) => self.random_int(range, ty),
            Draw::Bernoulli(chance) => self.bernoulli(chance),
        }
    }

    fn drawn(&mut self, kind: DrawKind, ty: Type) -> Expr {
        let var = self.new_var("draw", ty, false);
        self.emit(StmtKind::Draw(kind, vec![var]));
        self.var(var)
    }

    /// Enough random bits for a `ty`.
    fn bits(&mut self, ty: Type) -> Expr {
        self.drawn(DrawKind::Bits, if ty.size() == 4 { Type::U32 } else { Type::U16 })
    }

    fn centred(&mut self, ty: Type) -> Expr {
        Expr::new(ty, ExprKind::Unary(UnaryOp::Centred, Box::new(self.bits(ty))))
    }

    fn uniform_between(&mut self, ends: &[tree::Expr; 2], ty: Type) -> Expr {
        let [low, high] = self.scalar_pair(ends).map(|end| self.share(end));
        let width = binary(Sub, high.clone(), low.clone());
        let middle = binary(Add, binary(Mul, low.clone(), float(ty, 0.5)), binary(Mul, high.clone(), float(ty, 0.5)));
        let value = binary(Add, binary(Mul, width, self.centred(ty)), middle);
        // Rounding alone could step outside the range.
        Expr::new(ty, ExprKind::Clamp(Box::new(value), Box::new(low), Box::new(high)))
    }

    fn bernoulli(&mut self, chance: &tree::Expr) -> Expr {
        let chance = self.scalar(chance);
        let steps = if chance.ty.is_float() {
            let scaled = binary(Mul, fold::convert(chance, Type::F32), float(Type::F32, CERTAIN as f32));
            fold::unary(UnaryOp::RoundEven, scaled)
        } else {
            with(Max, chance, 0)
        };
        let fits = steps.ty.size() < 4;
        let steps = fold::convert(steps, Type::U32);
        self.drawn(DrawKind::Bernoulli(if fits { steps } else { with(Min, steps, CERTAIN) }), Type::Bool)
    }

    /// The high word of `bits * count` is below `count`, and uses no float that could round up to it.
    fn random_int(&mut self, range: &tree::Range, ty: Type) -> Expr {
        let ([first, last], is_inclusive) =
            (self.scalar_pair(&range.ends).map(|end| self.share(end)), range.is_inclusive);
        let below = if is_inclusive { CompareOp::Le } else { CompareOp::Lt };
        self.assert(fold::compare(below, first.clone(), last.clone()), "`random_int` needs a range that is not empty");
        let [first, last] = [first, last].map(|end| fold::convert(end, Type::U32));
        let count = self.hold("count", with(Add, binary(Sub, last, first.clone()), is_inclusive.into()));
        let bits = self.bits(Type::U32);
        let halves = |word: &Expr| (with(And, word.clone(), 0xFFFF), with(Shr, word.clone(), 16));
        let ((a, b), (c, d)) = (halves(&bits), halves(&count));
        let low = binary(Add, binary(Mul, b.clone(), c.clone()), with(Shr, binary(Mul, a.clone(), c), 16));
        let mut offset = if d.as_const() == Some(0) {
            with(Shr, low, 16)
        } else {
            let (low, carry) = halves(&self.hold("t", low));
            let middle = with(Shr, binary(Add, binary(Mul, a, d.clone()), low), 16);
            binary(Add, binary(Add, binary(Mul, b, d), carry), middle)
        };
        if is_inclusive && ty.size() == 4 {
            // All 2^32 values make a count that wraps to zero.
            offset = fold::select(fold::compare(CompareOp::Eq, count, fold::number(0)), bits, offset);
        }
        fold::convert(binary(Add, first, offset), ty)
    }
}

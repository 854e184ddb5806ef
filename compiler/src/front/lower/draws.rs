//! Random draws, in terms of the generator's three instructions.

use super::infer::Loose;
use super::value::{Scalar, Value};
use super::{Lower, Lowerer};
use crate::diagnostics::{Code, Span};
use crate::front::fold::{self, binary, float, with};
use crate::front::syntax::ast::{self, Call};
use codelet_ir::loops::BinaryOp::*;
use codelet_ir::loops::{CompareOp, DrawKind, Expr, ExprKind, StmtKind, UnaryOp};
use codelet_ir::types::Type;

pub const DRAWS: [&str; 6] = ["normal", "uniform", "uniform_centred", "random_bits", "random_int", "bernoulli"];

/// The threshold of a Bernoulli draw that is always true.
const CERTAIN: u32 = 1 << 16;

impl<'a> Lowerer<'a> {
    pub(super) fn draw(&mut self, call: &'a Call, want: Option<Type>, at: Span) -> Lower<Value> {
        let name = call.name.text.as_str();
        let given = if call.generics.is_empty() { None } else { Some(self.type_argument(call)?) };
        let Scalar { expr, loose } = match name {
            "bernoulli" => {
                let [chance] = self.arguments(call, at)?;
                self.bernoulli(chance)?.into()
            }
            "random_int" => {
                let [range] = self.arguments(call, at)?;
                self.random_int(range, given.or(want.filter(|ty| ty.is_integer())))?
            }
            "uniform" if !call.arguments.is_empty() => {
                let ends = self.arguments(call, at)?;
                self.uniform_between(ends, given.or(want.filter(|ty| ty.is_float())), at)?
            }
            _ => {
                let [] = self.arguments(call, at)?;
                let default = if name == "random_bits" { Type::U32 } else { Type::F32 };
                let suits = |ty: &Type| *ty != Type::Bool && ty.is_float() == default.is_float();
                let (ty, loose) =
                    given.or(want.filter(suits)).map_or_else(|| self.guess(at, default), |ty| (ty, Loose::default()));
                if !suits(&ty) {
                    return self.undefined(name, ty, at);
                }
                let expr = match name {
                    "normal" => self.drawn(DrawKind::Normal, ty),
                    "random_bits" => fold::convert(self.bits(ty), ty),
                    "uniform_centred" => self.centred(ty),
                    _ => {
                        let below_one = Expr::constant(ty, float(ty, 1.0).as_const().unwrap_or(1) - 1);
                        binary(Min, binary(Add, self.centred(ty), float(ty, 0.5)), below_one)
                    }
                };
                Scalar { expr, loose }
            }
        };
        match given {
            Some(ty) => self.coerce(Value::Scalar(Scalar { expr, loose }), ty, at).map(Value::from),
            None => Ok(Value::Scalar(Scalar { expr, loose })),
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

    fn uniform_between(&mut self, ends: [&'a ast::Expr; 2], want: Option<Type>, at: Span) -> Lower<Scalar> {
        let ([low, high], loose) = self.floats(ends, want, "uniform", at)?;
        let (ty, low, high) = (low.ty, self.share(low), self.share(high));
        let width = binary(Sub, high.clone(), low.clone());
        let middle = binary(Add, binary(Mul, low.clone(), float(ty, 0.5)), binary(Mul, high.clone(), float(ty, 0.5)));
        let value = binary(Add, binary(Mul, width, self.centred(ty)), middle);
        // Rounding alone could step outside the range.
        Ok(Scalar { expr: Expr::new(ty, ExprKind::Clamp(Box::new(value), Box::new(low), Box::new(high))), loose })
    }

    fn bernoulli(&mut self, chance: &'a ast::Expr) -> Lower<Expr> {
        let value = self.operand(chance, None)?;
        let value =
            self.scalar(value.clone(), matches!(value, Value::Literal(_)).then_some(Type::F32), chance.at)?.expr;
        let steps = match value.ty {
            Type::Bool => return self.undefined("bernoulli", value.ty, chance.at),
            ty if ty.is_float() => {
                let scaled = binary(Mul, fold::convert(value, Type::F32), float(Type::F32, CERTAIN as f32));
                fold::unary(UnaryOp::RoundEven, scaled)
            }
            _ => with(Max, value, 0),
        };
        let fits = steps.ty.size() < 4;
        let steps = fold::convert(steps, Type::U32);
        Ok(self.drawn(DrawKind::Bernoulli(if fits { steps } else { with(Min, steps, CERTAIN) }), Type::Bool))
    }

    /// The high word of `bits * count` is below `count`, and uses no float that could round up to it.
    fn random_int(&mut self, range: &'a ast::Expr, want: Option<Type>) -> Lower<Scalar> {
        let ([first, last], loose, is_inclusive) = self.ends(range, want)?;
        let (ty, first, last) = (first.ty, self.share(first), self.share(last));
        let has_values =
            fold::compare(if is_inclusive { CompareOp::Le } else { CompareOp::Lt }, first.clone(), last.clone());
        if has_values.as_const() == Some(0) {
            return self.error(Code::OutOfRange, range.at, "this range is empty");
        }
        self.assert(has_values, "`random_int` needs a range that is not empty");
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
        Ok(Scalar { expr: fold::convert(binary(Add, first, offset), ty), loose })
    }
}

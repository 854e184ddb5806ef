//! The built-in functions and constants, apart from reductions and draws.

use super::draws::DRAWS;
use super::infer::Loose;
use super::reductions::REDUCTIONS;
use super::value::{Scalar, Value};
use super::{Lower, Lowerer};
use crate::diagnostics::{Code, Diagnostic, Span};
use crate::front::fold::{self, binary, with};
use crate::front::syntax::ast::{self, Call, Name};
use codelet_ir::loops::{BinaryOp, CompareOp, Expr, ExprKind, PrintPart, StmtKind, UnaryOp};
use codelet_ir::types::Type;

/// Each function of one float, and whether the tile has it for `f16`.
const FLOAT_FUNCTIONS: [(&str, UnaryOp, bool); 13] = [
    ("sqrt", UnaryOp::Sqrt, false),
    ("rsqrt", UnaryOp::Rsqrt, false),
    ("floor", UnaryOp::Floor, false),
    ("ceil", UnaryOp::Ceil, false),
    ("trunc", UnaryOp::Trunc, false),
    ("round", UnaryOp::RoundAway, false),
    ("round_even", UnaryOp::RoundEven, false),
    ("exp", UnaryOp::Exp, true),
    ("exp2", UnaryOp::Exp2, true),
    ("ln", UnaryOp::Ln, true),
    ("log2", UnaryOp::Log2, true),
    ("tanh", UnaryOp::Tanh, true),
    ("sigmoid", UnaryOp::Sigmoid, true),
];

const OTHERS: &str = "abs clamp copysign is_nan count_ones leading_zeros bitcast to_bits from_bits size_of len swap \
                      worker_id assert assume likely unlikely print";

pub fn names<'a>() -> impl Iterator<Item = &'a str> {
    FLOAT_FUNCTIONS.iter().map(|row| row.0).chain(OTHERS.split(' ')).chain(REDUCTIONS).chain(DRAWS)
}

/// The bits of the least and the greatest finite value.
pub fn extremes(ty: Type) -> (u32, u32) {
    match ty {
        Type::F32 => (f32::MIN.to_bits(), f32::MAX.to_bits()),
        Type::F16 => (0xFBFF, 0x7BFF),
        _ => (ty.limits().0 as u32, ty.limits().1 as u32),
    }
}

/// The other constants of the float types, as `f32` and `f16` bits.
const FLOAT_CONSTANTS: [(&str, u32, u32); 5] = [
    ("EPSILON", f32::EPSILON.to_bits(), 0x1400),
    ("MIN_POSITIVE", f32::MIN_POSITIVE.to_bits(), 0x0400),
    ("INFINITY", f32::INFINITY.to_bits(), 0x7C00),
    ("NEG_INFINITY", f32::NEG_INFINITY.to_bits(), 0xFC00),
    ("NAN", codelet_ir::arith::NAN_32, codelet_ir::arith::NAN_16 as u32),
];

impl<'a> Lowerer<'a> {
    pub(super) fn associated(&mut self, ty: &'a Name, name: &Name) -> Lower<Expr> {
        let ty = self.scalar_type(ty)?;
        let floats = FLOAT_CONSTANTS.iter().filter(|_| ty.is_float());
        let floats = floats.map(|&(name, single, half)| (name, if ty == Type::F32 { single } else { half }));
        let constants: Vec<_> = floats.chain([("MIN", extremes(ty).0), ("MAX", extremes(ty).1)]).collect();
        match constants.iter().find(|row| row.0 == name.text) {
            Some(&(_, bits)) => Ok(Expr::constant(ty, bits)),
            None => {
                let error = Diagnostic::error(Code::UnknownName, name.at, format!("`{ty}` has no `{}`", name.text));
                self.fail(error.suggest(&name.text, constants.iter().map(|row| row.0)))
            }
        }
    }

    pub(super) fn wrong_count<T>(&mut self, call: &Call, count: usize, at: Span) -> Lower<T> {
        let (name, plural, given) = (&call.name.text, if count == 1 { "" } else { "s" }, call.arguments.len());
        self.error(Code::Arguments, at, format!("`{name}` takes {count} argument{plural}, not {given}"))
    }

    pub(super) fn arguments<const N: usize>(&mut self, call: &'a Call, at: Span) -> Lower<[&'a ast::Expr; N]> {
        <&[ast::Expr; N]>::try_from(&call.arguments[..])
            .map_or_else(|_| self.wrong_count(call, N, at), |all| Ok(all.each_ref()))
    }

    fn named_argument(&mut self, call: &'a Call) -> Lower<&'a Name> {
        match &call.generics[..] {
            [ast::Expr { kind: ast::ExprKind::Name(name), .. }] => Ok(name),
            _ => self.error(
                Code::Arguments,
                call.name.at,
                format!("`{0}` takes one type, as in `{0}<f32>`", call.name.text),
            ),
        }
    }

    pub(super) fn type_argument(&mut self, call: &'a Call) -> Lower<Type> {
        let name = self.named_argument(call)?;
        self.scalar_type(name)
    }

    /// Operands of one float type. An integer literal, or a variable that starts as one, becomes a float.
    pub(super) fn floats<const N: usize>(
        &mut self,
        operands: [&'a ast::Expr; N],
        want: Option<Type>,
        name: &str,
        at: Span,
    ) -> Lower<([Expr; N], Loose)> {
        let (operands, loose) = self.unified(operands, want.filter(|ty| ty.is_float()))?;
        match operands[0].ty {
            ty if ty.is_float() => Ok((operands, loose)),
            ty if self.settle(&loose, ty, Type::F32) => {
                Ok((operands.map(|x| fold::convert(x, Type::F32)), Loose::default()))
            }
            ty => self.undefined(name, ty, at),
        }
    }

    pub(super) fn builtin(&mut self, call: &'a Call, want: Option<Type>, at: Span) -> Lower<Value> {
        let name = call.name.text.as_str();
        if DRAWS.contains(&name) {
            return self.draw(call, want, at);
        }
        if !call.generics.is_empty() && !matches!(name, "bitcast" | "from_bits" | "size_of") {
            return self.error(Code::Arguments, call.generics[0].at, format!("`{name}` takes no type"));
        }
        match name {
            "min" | "max" if call.arguments.len() > 1 && !call.is_parallel => {
                let op = if name == "min" { BinaryOp::Min } else { BinaryOp::Max };
                let values = self.alike(&call.arguments.iter().collect::<Vec<_>>(), want)?;
                let mut values = values.into_iter().zip(call.arguments.iter().map(|argument| argument.at));
                let first = values.next().expect("there are several");
                let combined = values.try_fold(first, |mut left, right| {
                    if let Value::Scalar(Scalar { expr, .. }) = &mut left.0
                        && fold::is_larger(expr, 256)
                    {
                        *expr = self.hold(name, expr.clone());
                    }
                    Ok((self.apply(op, left, right, want, at)?, at))
                });
                combined.map(|(value, _)| value)
            }
            _ if REDUCTIONS.contains(&name) => self.reduction(call, want, at),
            "swap" | "assert" | "assume" | "print" => self.effect(call, at).map(|()| Value::Unit),
            "abs" | "clamp" | "copysign" => self.same_type(call, want, at).map(Value::Scalar),
            _ => match FLOAT_FUNCTIONS.iter().find(|row| row.0 == name) {
                Some(&(_, op, has_half)) => {
                    let operands = self.arguments(call, at)?;
                    let ([operand], loose) = self.floats(operands, want, name, at)?;
                    let ty = operand.ty;
                    let operand = if has_half { operand } else { fold::convert(operand, Type::F32) };
                    Ok(Value::Scalar(Scalar { expr: fold::convert(fold::unary(op, operand), ty), loose }))
                }
                None => self.query(call, want, at).map(Value::from),
            },
        }
    }

    /// The functions whose result has the type of their operands.
    fn same_type(&mut self, call: &'a Call, want: Option<Type>, at: Span) -> Lower<Scalar> {
        let (expr, loose) = match call.name.text.as_str() {
            "abs" => {
                let operands = self.arguments(call, at)?;
                match self.unified(operands, want)? {
                    ([x], _) if x.ty == Type::Bool => return self.undefined("abs", x.ty, at),
                    ([x], loose) if x.ty.is_float() || x.ty.is_signed() => (fold::unary(UnaryOp::Abs, x), loose),
                    ([x], loose) => (x, loose),
                }
            }
            "clamp" => {
                let operands: [_; 3] = self.arguments(call, at)?;
                match self.unified(operands, want)? {
                    ([x, ..], _) if x.ty == Type::Bool => return self.undefined("clamp", x.ty, at),
                    ([x, low, high], loose) if x.ty.is_float() => (
                        fold::fold(Expr::new(x.ty, ExprKind::Clamp(Box::new(x), Box::new(low), Box::new(high)))),
                        loose,
                    ),
                    ([x, low, high], loose) => (binary(BinaryOp::Min, binary(BinaryOp::Max, x, low), high), loose),
                }
            }
            name => {
                let operands = self.arguments(call, at)?;
                let ([magnitude, sign], loose) = self.floats(operands, want, name, at)?;
                let (ty, bits) = (sign.ty, fold::unsigned(sign.ty));
                let part = |value, mask| with(BinaryOp::And, fold::bitcast(value, bits), mask);
                let joined = binary(BinaryOp::Or, part(magnitude, bits.mask() / 2), part(sign, bits.mask() / 2 + 1));
                (fold::bitcast(joined, ty), loose)
            }
        };
        Ok(Scalar { expr, loose })
    }

    /// The functions whose result has a type of its own.
    fn query(&mut self, call: &'a Call, want: Option<Type>, at: Span) -> Lower<Expr> {
        let name = call.name.text.as_str();
        if matches!(name, "worker_id" | "size_of") {
            let [] = self.arguments(call, at)?;
            if name == "worker_id" {
                return Ok(Expr::new(Type::U32, ExprKind::WorkerId));
            }
            let ty = self.named_argument(call)?;
            return Ok(fold::number(self.named_type(ty)?.size()));
        }
        let [operand] = self.arguments(call, at)?;
        match name {
            "likely" | "unlikely" => self.typed(operand, Type::Bool),
            "len" => self.expr(operand, None).and_then(|value| self.length(&value, operand.at)),
            "is_nan" => {
                let ([x], _) = self.floats([operand], None, name, at)?;
                let x = self.share(x);
                Ok(fold::compare(CompareOp::Ne, x.clone(), x))
            }
            "count_ones" | "leading_zeros" => {
                let x = self.any_scalar(operand, None)?.expr;
                let ty = x.ty;
                if !ty.is_integer() {
                    return self.undefined(name, ty, at);
                }
                let word = fold::convert(fold::convert(x, fold::unsigned(ty)), Type::U32);
                Ok(match name {
                    "count_ones" => fold::unary(UnaryOp::CountOnes, word),
                    _ => with(BinaryOp::Sub, fold::unary(UnaryOp::LeadingZeros, word), 32 - ty.bits()),
                })
            }
            _ => self.bitcast(call, operand, want, at),
        }
    }

    fn bitcast(&mut self, call: &'a Call, operand: &'a ast::Expr, want: Option<Type>, at: Span) -> Lower<Expr> {
        let to = match (call.name.text.as_str(), want) {
            ("to_bits", _) => None,
            (_, Some(want)) if call.generics.is_empty() => Some(want),
            _ => Some(self.type_argument(call)?),
        };
        let value = self.operand(operand, None)?;
        let from = self.scalar(value, to.map(fold::unsigned), operand.at)?.expr;
        let to = to.unwrap_or(fold::unsigned(from.ty));
        if from.ty.size() != to.size() || to == Type::Bool {
            let error = Diagnostic::error(Code::Type, at, format!("cannot take the bits of `{}` as `{to}`", from.ty));
            return self.fail(error.note("a bit cast is between number types of one size"));
        }
        Ok(fold::bitcast(from, to))
    }

    /// The functions that are statements.
    fn effect(&mut self, call: &'a Call, at: Span) -> Lower<()> {
        match (call.name.text.as_str(), &call.arguments[..]) {
            ("print", arguments) => self.print(arguments)?,
            ("assert", [condition, ast::Expr { kind: ast::ExprKind::String(message), .. }]) => {
                let condition = self.typed(condition, Type::Bool)?;
                self.assert(condition, message);
            }
            ("assert", _) => {
                let [test] = self.arguments(call, at)?;
                let condition = self.typed(test, Type::Bool)?;
                self.assert(condition, self.sources.text(test.at).split_whitespace().collect::<Vec<_>>().join(" "));
            }
            ("assume", _) => {
                let [condition] = self.arguments(call, at)?;
                self.assume(condition)?;
            }
            _ => {
                let [first, second] = self.arguments(call, at)?;
                let a = self.place(first).map(|place| self.pin(place))?;
                let b = self.place(second).map(|place| self.pin(place))?;
                let old = self.declare(&call.name, false, a.clone())?;
                self.write(&a, b.clone(), second.at)?;
                self.write(&b, old, first.at)?;
            }
        }
        Ok(())
    }

    /// Each part of `a && b` is a fact of its own, which keeps branches out of the way of the optimiser.
    pub(super) fn assume(&mut self, condition: &'a ast::Expr) -> Lower<()> {
        for part in condition.conjuncts() {
            let fact = self.typed(part, Type::Bool)?;
            if fact.as_const() != Some(1) {
                self.emit(StmtKind::Assume(fact));
            }
        }
        Ok(())
    }

    /// Values fill the `{}`s of a first string; the remaining arguments follow, with spaces between.
    fn print(&mut self, arguments: &'a [ast::Expr]) -> Lower<()> {
        let text =
            |argument: &'a ast::Expr| if let ast::ExprKind::String(text) = &argument.kind { Some(text) } else { None };
        let values = self.in_order(arguments.len(), |this, before| match &arguments[before.len()] {
            argument if text(argument).is_some() => Ok(Value::Unit),
            argument => this.any_scalar(argument, None).map(Value::Scalar),
        })?;
        let mut given = arguments.iter().zip(values).map(|(argument, value)| match value {
            Value::Scalar(scalar) => PrintPart::Value(scalar.expr),
            _ => PrintPart::Text(text(argument).cloned().unwrap_or_default()),
        });
        let mut parts = Vec::new();
        if let Some(template) = arguments.first().and_then(text) {
            given.next();
            for (number, piece) in template.split("{}").enumerate() {
                if number > 0 {
                    let Some(part) = given.next() else {
                        return self.error(
                            Code::Arguments,
                            arguments[0].at,
                            "there are more `{}` than values to print",
                        );
                    };
                    parts.push(part);
                }
                parts.extend((!piece.is_empty()).then(|| PrintPart::Text(piece.to_owned())));
            }
        }
        for part in given {
            if parts.last().is_some_and(|last| !matches!(last, PrintPart::Text(text) if text.ends_with(' '))) {
                parts.push(PrintPart::Text(" ".to_owned()));
            }
            parts.push(part);
        }
        self.emit(StmtKind::Print(parts));
        Ok(())
    }
}

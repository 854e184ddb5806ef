//! The built-in functions and constants.

use super::checked::Checked;
use super::guesses::Loose;
use super::predefined::Builtin;
use super::tree::{Expr, ExprKind, Printed, Reducer};
use super::types::{ExprType, Ty};
use super::{Check, Checker, Failed};
use crate::diagnostics::{Code, Diagnostic, Span};
use crate::front::fold;
use crate::front::operation::{Operation, extremes};
use crate::front::syntax::ast::{self, Call, Name};
use codelet_ir::loops::BinaryOp;
use codelet_ir::types::Type;

/// The constants of the float types besides `MIN` and `MAX`, as `f32` and `f16` bits.
const FLOAT_CONSTANTS: [(&str, u32, u32); 5] = [
    ("EPSILON", f32::EPSILON.to_bits(), 0x1400),
    ("MIN_POSITIVE", f32::MIN_POSITIVE.to_bits(), 0x0400),
    ("INFINITY", f32::INFINITY.to_bits(), 0x7C00),
    ("NEG_INFINITY", f32::NEG_INFINITY.to_bits(), 0xFC00),
    ("NAN", codelet_ir::arith::NAN_32, codelet_ir::arith::NAN_16 as u32),
];

fn string(argument: &ast::Expr) -> Option<&String> {
    if let ast::ExprKind::String(text) = &argument.kind { Some(text) } else { None }
}

impl<'a> Checker<'a> {
    pub(super) fn associated(&mut self, ty: &'a Name, name: &Name) -> Check<Checked> {
        let (at, ty) = (ty.at.to(name.at), self.scalar_type(ty)?);
        let mut constants = vec![("MIN", extremes(ty).0), ("MAX", extremes(ty).1)];
        if ty.is_float() {
            constants.extend(
                FLOAT_CONSTANTS.map(|(name, single, half)| (name, if ty == Type::F32 { single } else { half })),
            );
        }
        match constants.iter().find(|row| row.0 == name.text) {
            Some(&(_, bits)) => Ok(Checked::constant(ty, bits, at)),
            None => {
                let error = Diagnostic::error(Code::UnknownName, name.at, format!("`{ty}` has no `{}`", name.text));
                self.fail(error.suggest(&name.text, constants.iter().map(|row| row.0)))
            }
        }
    }

    pub(super) fn wrong_count<T>(&mut self, call: &Call, count: usize, at: Span) -> Check<T> {
        let (name, plural, given) = (&call.name.text, if count == 1 { "" } else { "s" }, call.arguments.len());
        self.error(Code::Arguments, at, format!("`{name}` takes {count} argument{plural}, not {given}"))
    }

    pub(super) fn arguments<const N: usize>(&mut self, call: &'a Call, at: Span) -> Check<[&'a ast::Expr; N]> {
        match <&[ast::Expr; N]>::try_from(&call.arguments[..]) {
            Ok(all) => Ok(all.each_ref()),
            Err(_) => self.wrong_count(call, N, at),
        }
    }

    fn named_argument(&mut self, call: &'a Call) -> Check<&'a Name> {
        if let [ast::Expr { kind: ast::ExprKind::Name(name), .. }] = &call.generics[..] {
            return Ok(name);
        }
        self.error(Code::Arguments, call.name.at, format!("`{0}` takes one type, as in `{0}<f32>`", call.name.text))
    }

    pub(super) fn type_argument(&mut self, call: &'a Call) -> Check<Type> {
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
    ) -> Check<([Checked; N], Loose)> {
        let (operands, loose) = self.unified(operands, want.filter(|ty| ty.is_float()))?;
        match operands[0].scalar_type() {
            ty if ty.is_float() => Ok((operands, loose)),
            ty if self.settle(&loose, ty, Type::F32) => {
                Ok((operands.map(|operand| self.convert(operand, Type::F32)), Loose::default()))
            }
            ty => self.undefined(name, ty, at),
        }
    }

    pub(super) fn builtin(&mut self, builtin: Builtin, call: &'a Call, want: Option<Type>, at: Span) -> Check<Checked> {
        let name = &call.name;
        if let Some(given) = call.generics.first()
            && !matches!(builtin, Builtin::Draw(_) | Builtin::Maths(_) | Builtin::Bitcast | Builtin::SizeOf)
        {
            return self.error(Code::Arguments, given.at, format!("`{}` takes no type", name.text));
        }
        let misplaced = |help| {
            Diagnostic::error(Code::UnknownName, name.at, format!("unknown function `{}`", name.text)).help(help)
        };
        match builtin {
            Builtin::Draw(from) => self.draw(from, call, want, at),
            Builtin::Reduction(reducer @ (Reducer::Min | Reducer::Max))
                if call.arguments.len() > 1 && !call.is_parallel =>
            {
                let operands = self.alike(&call.arguments, want)?;
                self.arithmetic(if reducer == Reducer::Min { BinaryOp::Min } else { BinaryOp::Max }, operands, want, at)
            }
            Builtin::Reduction(reducer) => self.reduction(reducer, call, want, at),
            Builtin::Float(op) => self.of_floats::<1>(Operation::Float(op), call, want, at),
            Builtin::Maths(operands) => self.maths(operands, call, want, at),
            Builtin::CopySign => self.of_floats::<2>(Operation::CopySign, call, want, at),
            Builtin::IsNan => Ok(self.of_floats::<1>(Operation::IsNan, call, None, at)?.with_loose(Loose::default())),
            Builtin::Abs => self.of_numbers::<1>(Operation::Abs, call, want, at),
            Builtin::Clamp => self.of_numbers::<3>(Operation::Clamp, call, want, at),
            Builtin::CountOnes => self.of_integer(Operation::CountOnes, call, at),
            Builtin::LeadingZeros => self.of_integer(Operation::LeadingZeros, call, at),
            Builtin::Bitcast | Builtin::ToBits => self.bitcast(builtin, call, want, at),
            Builtin::SizeOf => self.size_of(call, at),
            Builtin::WorkerId => {
                let [] = self.arguments(call, at)?;
                Ok(self.operation(Operation::WorkerId, Vec::new(), at))
            }
            Builtin::Barrier => {
                let [] = self.arguments(call, at)?;
                self.count_wait(at);
                Ok(Checked::statement(ExprKind::Barrier, ExprType::Unit, at))
            }
            Builtin::Matmul => self.fail(misplaced_product("`matmul` gives its result to a matrix", at)),
            Builtin::Transpose => {
                self.fail(misplaced_product("only the second operand of `matmul` can be transposed", at))
            }
            Builtin::Hint => {
                let [condition] = self.arguments(call, at)?;
                self.typed(condition, Type::Bool)
            }
            Builtin::Len => {
                let [vector] = self.arguments(call, at)?;
                let vector = self.operand(vector, None)?;
                self.length_of(vector, at)
            }
            Builtin::Assume => {
                let [condition] = self.arguments(call, at)?;
                self.assume(condition)
            }
            Builtin::Assert => self.assert(call, at),
            Builtin::Swap => self.swap(call, at),
            Builtin::Fill => self.fill(call, at),
            Builtin::Copy => self.copy(call, at),
            Builtin::Print => self.print(&call.arguments, at),
            Builtin::Adapter => self.fail(misplaced("it applies only to the range of a `for`")),
            Builtin::Apart => self.fail(misplaced("it is a condition of its own after `requires`")),
        }
    }

    fn of_floats<const N: usize>(
        &mut self,
        op: Operation,
        call: &'a Call,
        want: Option<Type>,
        at: Span,
    ) -> Check<Checked> {
        let operands = self.arguments::<N>(call, at)?;
        let (operands, loose) = self.floats(operands, want, &call.name.text, at)?;
        Ok(self.operation(op, operands.into(), at).with_loose(loose))
    }

    fn of_numbers<const N: usize>(
        &mut self,
        op: Operation,
        call: &'a Call,
        want: Option<Type>,
        at: Span,
    ) -> Check<Checked> {
        let operands = self.arguments::<N>(call, at)?;
        let (operands, loose) = self.unified(operands, want)?;
        if operands[0].scalar_type() == Type::Bool {
            return self.undefined(&call.name.text, Type::Bool, at);
        }
        Ok(self.operation(op, operands.into(), at).with_loose(loose))
    }

    fn of_integer(&mut self, op: Operation, call: &'a Call, at: Span) -> Check<Checked> {
        let [operand] = self.arguments(call, at)?;
        let operand = self.any_scalar(operand, None)?;
        if !operand.scalar_type().is_integer() {
            return self.undefined(&call.name.text, operand.scalar_type(), at);
        }
        Ok(self.operation(op, vec![operand], at))
    }

    fn size_of(&mut self, call: &'a Call, at: Span) -> Check<Checked> {
        let [] = self.arguments(call, at)?;
        let name = self.named_argument(call)?;
        match self.named_type(name)? {
            Ty::Record(record) if record.is_opaque() => Err(Failed::Unknown),
            ty => Ok(Checked::constant(Type::U32, ty.size(), at)),
        }
    }

    fn bitcast(&mut self, builtin: Builtin, call: &'a Call, want: Option<Type>, at: Span) -> Check<Checked> {
        let [operand] = self.arguments(call, at)?;
        let to = match want {
            _ if builtin == Builtin::ToBits => None,
            Some(want) if call.generics.is_empty() => Some(want),
            _ => Some(self.type_argument(call)?),
        };
        let value = self.operand(operand, None)?;
        let value = self.scalar(value, to.map(fold::unsigned))?;
        let from = value.scalar_type();
        let to = to.unwrap_or(fold::unsigned(from));
        if from.size() != to.size() || to == Type::Bool {
            let error = Diagnostic::error(Code::Type, at, format!("cannot take the bits of `{from}` as `{to}`"));
            return self.fail(error.note("a bit cast is between number types of one size"));
        }
        Ok(self.operation(Operation::Bitcast(to), vec![value], at))
    }

    /// A condition to assert or assume. One that is known to hold needs no statement.
    fn claim(&mut self, condition: &'a ast::Expr) -> Check<Expr> {
        let condition = self.typed(condition, Type::Bool)?.expr;
        if condition.constant != Some(1) {
            self.count_statement();
        }
        Ok(condition)
    }

    fn assert(&mut self, call: &'a Call, at: Span) -> Check<Checked> {
        let (test, message) = match &call.arguments[..] {
            [test, message] if let Some(message) = string(message) => (test, message.clone()),
            _ => {
                let [test] = self.arguments(call, at)?;
                (test, self.sources.text(test.at).split_whitespace().collect::<Vec<_>>().join(" "))
            }
        };
        Ok(Checked::statement(ExprKind::Assert(Box::new(self.claim(test)?), message), ExprType::Unit, at))
    }

    pub(super) fn assume(&mut self, condition: &'a ast::Expr) -> Check<Checked> {
        let facts = condition.conjuncts().into_iter().map(|part| self.claim(part)).collect::<Check<_>>()?;
        Ok(Checked::statement(ExprKind::Assume(facts), ExprType::Unit, condition.at))
    }

    fn swap(&mut self, call: &'a Call, at: Span) -> Check<Checked> {
        let [first, second] = self.arguments(call, at)?;
        let (a, b) = (self.place(first)?, self.place(second)?);
        self.assignable(&a, b.given_by(ExprKind::Atom, b.at))?;
        let ExprType::Data(ty) = self.assignable(&b, a.given_by(ExprKind::Atom, a.at))?.expr.ty else {
            unreachable!("a place holds data")
        };
        self.count_statement();
        Ok(Checked::statement(ExprKind::Swap(Box::new(a.expr), Box::new(b.expr), ty), ExprType::Unit, at))
    }

    /// Any value, but for a bare pointer.
    fn printable(&mut self, argument: &'a ast::Expr) -> Check<Expr> {
        let value = self.operand(argument, None)?;
        if value.known.memory().is_none() {
            return Ok(self.scalar(value, None)?.expr);
        }
        let mut part = value.given_by(ExprKind::Atom, value.at);
        while !matches!(part.ty(), ExprType::Data(_)) {
            part = self.any_element(&part)?;
        }
        Ok(value.expr)
    }

    /// Values fill the `{}`s of a first string; the remaining arguments follow, with spaces between.
    fn print(&mut self, arguments: &'a [ast::Expr], at: Span) -> Check<Checked> {
        let printed = |argument| match string(argument) {
            Some(text) => Ok(Printed::Text(text.clone())),
            None => Ok(Printed::Value(self.printable(argument)?)),
        };
        let mut given = arguments.iter().map(printed).collect::<Check<Vec<_>>>()?.into_iter();
        let mut parts = Vec::new();
        if let Some(template) = arguments.first().and_then(string) {
            given.next();
            for (number, piece) in template.split("{}").enumerate() {
                if number > 0 {
                    let Some(part) = given.next() else {
                        let message = "there are more `{}` than values to print";
                        return self.error(Code::Arguments, arguments[0].at, message);
                    };
                    parts.push(part);
                }
                if !piece.is_empty() {
                    parts.push(Printed::Text(piece.to_owned()));
                }
            }
        }
        for part in given {
            if parts.last().is_some_and(|last| !matches!(last, Printed::Text(text) if text.ends_with(' '))) {
                parts.push(Printed::Text(" ".to_owned()));
            }
            parts.push(part);
        }
        self.count_statement();
        Ok(Checked::statement(ExprKind::Print(parts), ExprType::Unit, at))
    }
}

fn misplaced_product(message: &str, at: Span) -> Diagnostic {
    Diagnostic::error(Code::Type, at, message).help("write `c = matmul(a, b);` or `c += matmul(a, transpose(w));`")
}

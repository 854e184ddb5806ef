//! Calls, as the caller sees them: conversions, type and constant parameters, and arguments.

use super::checked::{Checked, LiteralKind};
use super::guesses::Loose;
use super::infer::as_half;
use super::instances::{GenericArgument, Summary};
use super::known::{Known, Term};
use super::operators::exprs;
use super::predefined::Builtin;
use super::resolve::Meaning;
use super::sides::sides_of;
use super::tree::ExprKind;
use super::types::{ExprType, Ty};
use super::{Check, Checker, Failed};
use crate::diagnostics::{Code, Diagnostic, Span};
use crate::front::fold;
use crate::front::operation::Operation;
use crate::front::syntax::ast::{self, Call, Function, FunctionKind, Generic, Item, TypeExpr, TypeKind};
use codelet_ir::types::Type;

/// Whether the elements of `ty` are of the type `generic`.
fn is_generic(generic: &Generic, ty: &TypeExpr) -> bool {
    ty.peel().1.as_name().is_some_and(|name| name.text == generic.name.text)
}

/// Lists the types that stand in `found` where `generic` does in `declared`, each with whether it is certain.
fn stand_ins(generic: &Generic, declared: &TypeExpr, found: &Ty, loose: &Loose, into: &mut Vec<(Ty, bool)>) {
    let found = found.peel().1;
    if let (TypeKind::Tuple(declared), Some(members)) = (&declared.peel().1.kind, found.as_tuple()) {
        for (position, (declared, member)) in declared.iter().zip(members).enumerate() {
            stand_ins(generic, declared, &member.ty, &loose.member(position), into);
        }
    } else if is_generic(generic, declared) {
        into.push((found.clone(), loose.is_firm()));
    }
}

impl<'a> Checker<'a> {
    pub(super) fn call(&mut self, call: &'a Call, want: Option<Type>, at: Span) -> Check<Checked> {
        let name = &call.name;
        let meaning = self.names.meaning(name);
        let is_loop = matches!(meaning, Meaning::Builtin(Builtin::Reduction(_) | Builtin::Fill | Builtin::Copy));
        if call.is_whole_tile && !matches!(meaning, Meaning::Builtin(Builtin::Reduction(_)) | Meaning::Unresolved) {
            return self.error(Code::Control, at, "`tile` goes before a reduction, such as `sum` or `max`");
        }
        if call.is_parallel && !is_loop && !matches!(meaning, Meaning::Unresolved) {
            return self.error(Code::Control, at, "`parallel` goes before `for`, a reduction, `fill` or `copy`");
        }
        match meaning {
            Meaning::Scalar(_) | Meaning::TypeParameter(_) => {
                let ty = self.scalar_type(name)?;
                let [operand] = self.arguments(call, at)?;
                let operand = self.expr(operand, None)?;
                // By way of an `f32`, a literal would be rounded twice.
                let is_half = matches!(operand.literal.as_ref().map(|literal| &literal.kind),
                    Some(LiteralKind::Number(number)) if ty == Type::F16 && as_half(*number).is_some());
                let operand = self.scalar(operand, is_half.then_some(ty))?;
                Ok(self.operation(Operation::Convert(ty), vec![operand], at))
            }
            Meaning::Item(Item::Function(function)) => self.call_function(function, call, want, at),
            Meaning::Builtin(builtin) => self.builtin(builtin, call, want, at),
            Meaning::Unresolved => Err(Failed::Unknown),
            _ => self.error(Code::Type, name.at, format!("`{}` is not a function", name.text)),
        }
    }

    fn check_callable(&mut self, function: &Function, at: Span) -> Check<()> {
        let name = &function.name;
        let refuse = |why: &str| Diagnostic::error(Code::Control, at, format!("`{}` {why}", name.text));
        if function.kind != FunctionKind::Fn {
            return self.fail(refuse("is a vertex, so it cannot be called").help("move the shared code into a `fn`"));
        }
        if function.body.is_none() {
            return self.fail(refuse("has no body, so it cannot be called"));
        }
        if self.open.contains(&name.at) {
            // Reached from elsewhere, the function that makes this call may be sound.
            self.pass.findings.is_tentative = true;
            return self.fail(super::calls_itself(&name.text, at));
        }
        Ok(())
    }

    fn call_function(
        &mut self,
        function: &'a Function,
        call: &'a Call,
        want: Option<Type>,
        at: Span,
    ) -> Check<Checked> {
        self.check_callable(function, at)?;
        if call.arguments.len() != function.params.len() {
            return self.wrong_count(call, function.params.len(), at);
        }
        let mut generics = self.given_generics(function, &call.generics)?;
        let mut arguments = Vec::new();
        for (param, argument) in function.params.iter().zip(&call.arguments) {
            let want = param.ty.peel().1.as_name().and_then(|name| Type::from_name(&name.text));
            arguments.push(if param.is_written() { self.place(argument)? } else { self.operand(argument, want)? });
        }
        let mut loose = Loose::default();
        for (number, generic) in function.generics.iter().enumerate() {
            if number == generics.len() {
                generics.push(match &generic.constant {
                    Some(ty) => self.infer_constant(function, generic, ty, &arguments, at)?,
                    None => self.infer_type(function, generic, &arguments, want, &mut loose, at)?,
                });
            }
            self.bind_generic(generic, &generics[number]);
            self.check_bounds(generic, &generics[number], at)?;
        }
        let arguments = function.params.iter().zip(arguments).map(|(param, value)| self.pass_argument(param, value));
        let arguments = arguments.collect::<Check<Vec<_>>>()?;
        let (summary, inputs) = self.instantiate(function, generics, &arguments, at)?;
        for (param, value) in summary.instance.params.iter().zip(&arguments) {
            self.check_sides(&param.definition.name, &param.sides, value)?;
        }
        let value = self.result_of(&summary, &inputs, arguments, at);
        Ok(if value.ty().is_scalar() { value.with_loose(loose) } else { value })
    }

    pub(super) fn result_of(
        &mut self,
        summary: &Summary,
        inputs: &[Term],
        arguments: Vec<Checked>,
        at: Span,
    ) -> Checked {
        let call = ExprKind::Call(summary.instance.clone(), exprs(arguments));
        let symbols = &mut self.pass.symbols;
        symbols.statements += u32::from(summary.has_statements);
        match (summary.instance.body.result.clone(), &summary.result) {
            (None, _) => Checked::statement(call, ExprType::Unit, at),
            (Some(Ty::Scalar(_)), Some(term)) => Checked::scalar(call, symbols.substitute(term, inputs), at),
            (Some(ty), _) => self.unknown_value(call, ty, at),
        }
    }

    /// The values of the type and constant parameters that a call or an export spells out.
    pub(super) fn given_generics(
        &mut self,
        function: &'a Function,
        given: &'a [ast::Expr],
    ) -> Check<Vec<GenericArgument>> {
        if let Some(extra) = given.get(function.generics.len()) {
            let message = format!("too many parameters: `{}` has {}", function.name.text, function.generics.len());
            return self.error(Code::Arguments, extra.at, message);
        }
        let mut values = Vec::new();
        for (generic, argument) in function.generics.iter().zip(given) {
            values.push(match (&generic.constant, argument.as_name()) {
                (None, Some(name)) => GenericArgument::Type(self.named_type(name)?),
                (None, None) => {
                    return self.error(Code::Type, argument.at, format!("`{}` is a type", generic.name.text));
                }
                (Some(ty), _) => {
                    function
                        .generics
                        .iter()
                        .zip(&values)
                        .for_each(|(earlier, value)| self.bind_generic(earlier, value));
                    let ty = self.constant_parameter_type(generic, ty)?;
                    GenericArgument::Constant(ty, self.constant_of(argument, ty)?)
                }
            });
        }
        Ok(values)
    }

    pub(super) fn constant_parameter_type(&mut self, generic: &Generic, ty: &'a TypeExpr) -> Check<Type> {
        match self.sized_type(ty)? {
            Ty::Scalar(ty) => Ok(ty),
            _ => self.error(Code::Type, generic.name.at, "a constant parameter is a scalar"),
        }
    }

    /// Checks a type against those that its parameter allows. `at` is where it comes from.
    pub(super) fn check_bounds(&mut self, generic: &'a Generic, value: &GenericArgument, at: Span) -> Check<()> {
        let allowed: Vec<Ty> = generic.bounds.iter().map(|bound| self.named_type(bound)).collect::<Check<_>>()?;
        if let (GenericArgument::Type(ty), Some(last)) = (value, generic.bounds.last())
            && !allowed.contains(ty)
        {
            let error = Diagnostic::error(Code::Type, at, format!("`{}` cannot be `{ty}`", generic.name.text));
            self.note(error.label(generic.name.at.to(last.at), "these are the types allowed"), false);
            return Err(Failed::Mistake);
        }
        Ok(())
    }

    fn cannot_infer(function: &Function, generic: &Generic, at: Span) -> Diagnostic {
        let error = Diagnostic::error(Code::Arguments, at, format!("cannot tell what `{}` is", generic.name.text));
        error.help(format!("give it, as in `{}<...>(...)`", function.name.text))
    }

    /// Works a constant parameter out from the length of an argument.
    fn infer_constant(
        &mut self,
        function: &'a Function,
        generic: &Generic,
        ty: &'a TypeExpr,
        arguments: &[Checked],
        at: Span,
    ) -> Check<GenericArgument> {
        for (param, value) in function.params.iter().zip(arguments) {
            let (declared, found) = (param.ty.sides(), sides_of(value));
            let is_this = |side: &Option<&ast::Expr>| {
                side.and_then(ast::Expr::as_name).is_some_and(|it| it.text == generic.name.text)
            };
            if let Some(position) = declared.iter().position(is_this)
                && value.ty().is_contiguous()
                && declared.len() <= found.len()
                && let Some(len) = found[position].as_ref().and_then(Term::as_const)
            {
                let ty = self.constant_parameter_type(generic, ty)?;
                if let Some(bits) = fold::convert(fold::number(len), ty).as_const() {
                    return Ok(GenericArgument::Constant(ty, bits));
                }
            }
        }
        self.fail_unless_speculative(Self::cannot_infer(function, generic, at))
    }

    /// Works a type parameter out from the arguments. If it is only a guess and the type of the result, so is `loose`.
    fn infer_type(
        &mut self,
        function: &'a Function,
        generic: &Generic,
        arguments: &[Checked],
        want: Option<Type>,
        loose: &mut Loose,
        at: Span,
    ) -> Check<GenericArgument> {
        let (mut guessed, mut found) = (None, Vec::new());
        for (param, value) in function.params.iter().zip(arguments) {
            let literal = value.literal.as_ref().map(|literal| Ty::Scalar(literal.default));
            match (value.ty().peel(), &literal) {
                (Some((_, ty)), _) => stand_ins(generic, &param.ty, ty, &value.loose, &mut found),
                (_, Some(ty)) if is_generic(generic, &param.ty) => guessed = guessed.max(ty.as_scalar()),
                _ => {}
            }
        }
        for (ty, is_firm) in found {
            match ty {
                Ty::Scalar(ty) if !is_firm => guessed = guessed.max(Some(ty)),
                ty => return Ok(GenericArgument::Type(ty)),
            }
        }
        let is_result = function.result.as_ref().is_some_and(|result| is_generic(generic, result));
        let ty = match (want, guessed) {
            (Some(want), _) if is_result => want,
            (_, Some(default)) if is_result => {
                let ty;
                (ty, *loose) = self.guess(at, Some(generic.name.at), default)?;
                ty
            }
            (_, Some(default)) => default,
            (_, None) => return self.fail(Self::cannot_infer(function, generic, at)),
        };
        Ok(GenericArgument::Type(Ty::Scalar(ty)))
    }

    /// Checks the brackets and the element type of an argument, though not its lengths.
    pub(super) fn check_elements(&mut self, value: &Checked, declared: &'a TypeExpr) -> Check<()> {
        let (depth, needed) = (declared.peel().0, self.element_type(declared)?);
        let sides = declared.sides();
        if let Some((found_depth, found)) = value.ty().peel() {
            self.settle_parts(&value.loose, found, &needed);
            // A plain slice takes the sides that are declared, if all are.
            let is_reshaped = declared.is_shaped() && found_depth == 1 && sides.iter().all(Option::is_some);
            let has_sides = !declared.is_shaped() || value.ty().is_contiguous();
            if (found_depth == depth || is_reshaped) && has_sides && *found == needed {
                return if matches!(sides.first(), Some(None)) { self.length(value).map(drop) } else { Ok(()) };
            }
        }
        let (open, close) = ("[".repeat(depth), "]".repeat(depth));
        let expected = if declared.is_shaped() {
            ExprType::Shaped(needed, depth).to_string()
        } else {
            format!("`{open}{needed}{close}`")
        };
        let message = format!("expected {expected}, found {}", value.ty());
        self.fail(Diagnostic::error(Code::Type, value.at, message).label(declared.at, "declared here"))
    }

    /// Checks an argument against its parameter, and leaves in it what the function may know of it.
    fn pass_argument(&mut self, param: &'a ast::Param, mut value: Checked) -> Check<Checked> {
        if let (0, Ty::Scalar(ty), false) = (param.ty.peel().0, self.element_type(&param.ty)?, param.is_written()) {
            value = self.coerce(value, ty)?;
            value.known = Known::Scalar(self.hold(value.term()));
            return Ok(value);
        }
        self.check_elements(&value, &param.ty)?;
        if let Known::Scalar(term) = &value.known {
            value.known = Known::Variable { in_memory: fold::can_fault(term) };
        }
        Ok(value)
    }
}

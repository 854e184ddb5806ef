//! Calls: conversions, and the inlining of functions with their type and constant parameters.

use super::infer::Loose;
use super::reductions::REDUCTIONS;
use super::types::{Ty, type_in_place_of};
use super::value::{Owner, OwnerKind, Scalar, Value};
use super::{Failed, Frame, Lower, Lowerer, builtins};
use crate::diagnostics::{Code, Diagnostic, Span};
use crate::front::syntax::ast::{self, Call, Function, FunctionKind, Generic, Item, Length, Param, TypeExpr, TypeKind};
use crate::front::{fold, restructure};
use codelet_ir::loops::{CompareOp, Expr, StmtKind};
use codelet_ir::signature::Access;
use codelet_ir::types::Type;
use std::hash::BuildHasher;

/// A larger result goes into a variable, so that calls inside calls make no deep tree.
const MOST_RESULT_NODES: usize = 64;

impl Param {
    pub(super) fn is_written(&self) -> bool {
        matches!(self.access, Some(Access::Out | Access::InOut))
    }
}

impl<'a> Lowerer<'a> {
    pub(super) fn call(&mut self, call: &'a Call, want: Option<Type>, at: Span) -> Lower<Value> {
        let name = call.name.text.as_str();
        let item = self.program.item(name);
        if call.is_parallel && (item.is_some() || !REDUCTIONS.contains(&name)) {
            return self.error(Code::Control, at, "`parallel` goes before `for` or a reduction");
        }
        if Type::from_name(name).is_some() || matches!(self.local(name), Some(Value::Type(_))) {
            let ty = self.scalar_type(&call.name)?;
            let [operand] = self.arguments(call, at)?;
            return self.conversion(operand, ty).map(Value::from);
        }
        match item {
            Some(Item::Function(function)) => self.inline(function, call, want, at),
            _ if builtins::names().any(|builtin| builtin == name) => self.builtin(call, want, at),
            _ if item.is_some() || self.local(name).is_some() => {
                self.error(Code::Type, call.name.at, format!("`{name}` is not a function"))
            }
            _ => {
                let error = Diagnostic::error(Code::UnknownName, call.name.at, format!("unknown function `{name}`"));
                let types = Type::ALL.map(Type::name);
                self.fail(match (type_in_place_of(name), name) {
                    (Some(help), _) => error.help(help),
                    (_, "log") => error.help("the logarithms are `ln` and `log2`"),
                    (_, "rev" | "step_by") => error.help("it applies only to the range of a `for`"),
                    _ => error.suggest(name, builtins::names().chain(self.program.names()).chain(types)),
                })
            }
        }
    }

    fn conversion(&mut self, operand: &'a ast::Expr, ty: Type) -> Lower<Expr> {
        let value = self.any_scalar(operand, None)?.expr;
        if ty == Type::Bool && value.ty != ty {
            let zero = Expr::constant(value.ty, 0);
            return Ok(fold::compare(CompareOp::Ne, value, zero));
        }
        Ok(fold::convert(value, ty))
    }

    /// The values of the type and constant parameters that a call or an export spells out.
    pub(super) fn given_generics(&mut self, function: &'a Function, given: &'a [ast::Expr]) -> Lower<Vec<Value>> {
        if let Some(extra) = given.get(function.generics.len()) {
            let message = format!("too many parameters: `{}` has {}", function.name.text, function.generics.len());
            return self.error(Code::Arguments, extra.at, message);
        }
        let mut values = Vec::new();
        for (generic, argument) in function.generics.iter().zip(given) {
            values.push(match (&generic.constant, argument.as_name()) {
                (None, Some(name)) => Value::Type(self.named_type(name)?),
                (None, None) => {
                    return self.error(Code::Type, argument.at, format!("`{}` is a type", generic.name.text));
                }
                (Some(ty), _) => {
                    let ty = self.in_frame(Frame::default(), |this| {
                        function
                            .generics
                            .iter()
                            .zip(&values)
                            .for_each(|(earlier, value)| this.bind(&earlier.name, Value::clone(value)));
                        this.sized_type(ty)
                    })?;
                    let Some(ty) = ty.as_scalar() else {
                        return self.error(Code::Type, generic.name.at, "a constant parameter is a scalar");
                    };
                    Expr::constant(ty, self.constant_of(argument, ty)?).into()
                }
            });
        }
        Ok(values)
    }

    /// Binds a parameter in the frame of its function. `at` is where its value comes from.
    pub(super) fn bind_generic(&mut self, generic: &'a Generic, value: Value, at: Span) -> Lower<()> {
        let allowed: Vec<Ty> = generic.bounds.iter().map(|bound| self.named_type(bound)).collect::<Lower<_>>()?;
        if let (Value::Type(ty), Some(last)) = (&value, generic.bounds.last())
            && !allowed.contains(ty)
        {
            let error = Diagnostic::error(Code::Type, at, format!("`{}` cannot be `{ty}`", generic.name.text));
            self.errors.push(error.label(generic.name.at.to(last.at), "these are the types allowed"));
            return Err(Failed);
        }
        self.bind(&generic.name, value);
        Ok(())
    }

    fn inline(&mut self, function: &'a Function, call: &'a Call, want: Option<Type>, at: Span) -> Lower<Value> {
        let name = &function.name;
        let refuse = |why: &str| Diagnostic::error(Code::Control, at, format!("`{}` {why}", name.text));
        if function.kind != FunctionKind::Fn {
            return self.fail(refuse("is a vertex, so it cannot be called").help("move the shared code into a `fn`"));
        }
        let Some(body) = &function.body else { return self.fail(refuse("has no body, so it cannot be called")) };
        if self.callers.iter().chain([&self.frame]).any(|frame| frame.call.is_some_and(|(open, _)| open.at == name.at))
        {
            return self.fail(refuse("calls itself").note("every call is inlined, so write a loop instead"));
        }
        if call.arguments.len() != function.params.len() {
            return self.wrong_count(call, function.params.len(), at);
        }
        let given = self.given_generics(function, &call.generics)?;
        let arguments = self.in_order(call.arguments.len(), |this, before| {
            let (param, argument) = (&function.params[before.len()], &call.arguments[before.len()]);
            let want = Type::from_name(&param.ty.peel().1.text);
            if param.is_written() { this.place(argument) } else { this.operand(argument, want) }
        })?;
        let arguments: Vec<_> = arguments.into_iter().zip(call.arguments.iter().map(|argument| argument.at)).collect();
        let path = rustc_hash::FxBuildHasher.hash_one((self.frame.path, at));
        let outer = self.frame.call;
        self.in_frame(Frame { call: outer, path, ..Frame::default() }, |this| {
            let (mut given, mut loose) = (given.into_iter(), Loose::default());
            for generic in &function.generics {
                let value = match given.next() {
                    Some(value) => value,
                    None => this.infer_generic(function, generic, &arguments, want, &mut loose, at)?,
                };
                this.bind_generic(generic, value, at)?;
            }
            this.bind_params(function, arguments)?;
            this.frame.call = Some((name, at));
            for condition in function.requires.iter().filter(|condition| condition.as_call("apart").is_none()) {
                this.at = this.sources.position(condition.at);
                this.assume(condition)?;
            }
            Ok(match this.function_body(function, body)? {
                Value::Scalar(scalar) => Value::Scalar(Scalar { loose, ..scalar }),
                value => value,
            })
        })
    }

    /// The number of brackets in the type of an argument, and the type inside them.
    fn elements(&mut self, value: &Value) -> Option<(usize, Ty, Loose)> {
        let (depth, ty) = match &self.read(value.clone()) {
            Value::Scalar(scalar) => return Some((0, Ty::Scalar(scalar.expr.ty), scalar.loose.clone())),
            Value::Object(ty, _) => (0, ty.clone()),
            Value::Slice(slice) => (1, slice.element.clone()),
            Value::Rows(rows) => (2, rows.each.element.clone()),
            _ => return None,
        };
        Some((depth + ty.peel().0, ty.peel().1.clone(), value.location()?.loose.clone()))
    }

    /// Works a parameter out from the arguments. If it is only a guess and the type of the result, so is `loose`.
    fn infer_generic(
        &mut self,
        function: &'a Function,
        generic: &'a Generic,
        arguments: &[(Value, Span)],
        want: Option<Type>,
        loose: &mut Loose,
        at: Span,
    ) -> Lower<Value> {
        let is_this = |name: &ast::Name| name.text == generic.name.text;
        let mut guessed = None;
        for (param, (value, _)) in function.params.iter().zip(arguments) {
            if let (Some(ty), TypeKind::Vector(_, Length::Given(len))) = (&generic.constant, &param.ty.kind)
                && len.as_name().is_some_and(is_this)
                && let Some(len) = value.as_slice().and_then(|slice| slice.len).filter(|len| len.as_const().is_some())
            {
                return Ok(fold::convert(len, self.scalar_type(ty.peel().1)?).into());
            }
            match (self.elements(value), value) {
                _ if generic.constant.is_some() || !is_this(param.ty.peel().1) => {}
                (Some((_, ty, loose)), _) if loose.is_firm() => return Ok(Value::Type(ty)),
                (Some((_, ty, _)), _) => guessed = guessed.max(ty.as_scalar()),
                (_, Value::Literal(literal)) => guessed = guessed.max(Some(literal.default)),
                _ => {}
            }
        }
        let is_result = function.result.as_ref().is_some_and(|result| is_this(result.peel().1));
        let ty = match (want.filter(|_| is_result), guessed) {
            (Some(want), _) => want,
            (_, Some(default)) if is_result => {
                let ty;
                (ty, *loose) = self.guess(generic.name.at, default);
                ty
            }
            (_, Some(default)) => default,
            _ => {
                let error =
                    Diagnostic::error(Code::Arguments, at, format!("cannot tell what `{}` is", generic.name.text));
                return self.fail(error.help(format!("give it, as in `{}<...>(...)`", function.name.text)));
            }
        };
        Ok(Value::Type(Ty::Scalar(ty)))
    }

    /// Checks the brackets and the element type of an argument, though not its lengths.
    pub(super) fn check_elements(&mut self, value: &Value, declared: &'a TypeExpr, at: Span) -> Lower<()> {
        let (depth, name) = declared.peel();
        let needed = self.named_type(name)?;
        if let Some((found_depth, found, loose)) = self.elements(value) {
            self.settle(&loose, found.unit(), needed.unit());
            if (found_depth, &found) == (depth, &needed) {
                return Ok(());
            }
        }
        let (open, close, found) = ("[".repeat(depth), "]".repeat(depth), self.read(value.clone()));
        let error = Diagnostic::error(Code::Type, at, format!("expected `{open}{needed}{close}`, found {found}"));
        self.fail(error.label(declared.at, "declared here"))
    }

    /// Scalars are bound first, since a length may name any of them.
    pub(super) fn bind_params(&mut self, function: &'a Function, arguments: Vec<(Value, Span)>) -> Lower<()> {
        for (param, (value, at)) in function.params.iter().zip(&arguments) {
            let (depth, name) = param.ty.peel();
            let bound = match self.named_type(name)?.as_scalar() {
                Some(ty) if depth == 0 && !param.is_written() => {
                    let value = self.coerce(value.clone(), ty, *at)?;
                    self.declare(&param.name, param.is_mutable, value.into())?
                }
                _ => {
                    self.check_elements(value, &param.ty, *at)?;
                    let owner = Owner { name: param.name.text.clone(), at: param.name.at, kind: OwnerKind::Input };
                    match self.pin(value.clone()) {
                        value if param.is_written() => value,
                        value @ Value::Object(..) if param.is_mutable => self.declare(&param.name, true, value)?,
                        value if value.location().is_some_and(|at| at.owner.kind == OwnerKind::Constant) => value,
                        value => value.owned_by(owner),
                    }
                }
            };
            self.bind(&param.name, bound);
        }
        for (param, (_, at)) in function.params.iter().zip(&arguments) {
            let slice = self.local(&param.name.text).and_then(Value::as_slice);
            let (TypeKind::Vector(_, Length::Given(len)), Some(mut slice)) = (&param.ty.kind, slice) else { continue };
            let len = self.index(len).map(|len| self.share(len))?;
            if slice.len.as_ref() == Some(&len) {
                continue;
            }
            if let Some(actual) = slice.len {
                let message = format!("this is shorter than `{}` is declared to be", param.name.text);
                match fold::compare(CompareOp::Le, len.clone(), actual) {
                    fits if fits.as_const() == Some(0) => return self.error(Code::OutOfRange, *at, message),
                    fits => self.assert(fits, format!("the argument for `{}` is too short", param.name.text)),
                }
            }
            (slice.len, slice.start.is_whole) = (Some(len), false);
            self.bind(&param.name, Value::Slice(Box::new(slice)));
        }
        Ok(())
    }

    /// Lowers the body of a function whose parameters are bound, and gives its result.
    pub(super) fn function_body(&mut self, function: &'a Function, body: &'a ast::Block) -> Lower<Value> {
        let result = match function.result.as_ref().map(|ty| self.sized_type(ty)).transpose()? {
            Some(Ty::Scalar(ty)) => {
                Some(Value::Variable(self.new_var(&function.name.text, ty, false), Loose::default()))
            }
            Some(ty) => Some(Value::Object(ty.clone(), Box::new(self.temporary(&function.name.text, &ty)))),
            None => None,
        };
        let (label, at) = (self.new_label(), body.value_at());
        self.frame.exit = Some((label, result.clone()));
        let (block, outcome) = self.collect(|this| {
            let value = this.block(body, result.as_ref().and_then(|result| this.wanted_by(result)))?;
            this.at = this.sources.position(at);
            match (&result, value) {
                (_, Value::Never) | (None, Value::Unit) => Ok(()),
                (Some(_), Value::Unit) => {
                    let error =
                        Diagnostic::error(Code::Type, at, format!("`{}` can end without a result", function.name.text));
                    this.fail(error.help("end with `return`, or with an expression that has no `;`"))
                }
                (Some(result), value) => this.write(result, value, at),
                (None, value) => {
                    let error =
                        Diagnostic::error(Code::Type, at, format!("no result is declared, but this gives {value}"));
                    this.fail(error.help(match function.kind {
                        FunctionKind::Fn => "declare one with `-> TYPE`, or end this with `;`",
                        _ => "a vertex gives its results through `out` fields",
                    }))
                }
            }
        });
        outcome?;
        let mut block = restructure::scope(label, block, self.at);
        let mut value = result.map_or(Value::Unit, |result| self.read(result));
        // A result that is computed last, and only there, stays a tree.
        if let (Value::Scalar(result), Some(StmtKind::Assign(var, expr))) =
            (&mut value, block.last().map(|last| &last.kind))
            && result.expr == self.var(*var)
            && !fold::is_larger(expr, MOST_RESULT_NODES)
            && (self.is_static || !fold::can_fault(expr) || block.len() == 1)
        {
            result.expr = expr.clone();
            block.pop();
        }
        self.block.extend(block);
        Ok(value)
    }
}

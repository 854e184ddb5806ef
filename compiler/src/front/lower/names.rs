//! Scopes, constants, and the bindings that `let` and `const` make.

use super::types::{Ty, type_in_place_of};
use super::value::{Owner, OwnerKind, Scalar, Value};
use super::{Failed, Frame, Lower, Lowerer};
use crate::diagnostics::{Code, Diagnostic};
use crate::front::fold::number;
use crate::front::syntax::ast::{self, Binding, ExprKind, Item, Length, Name, TypeKind};
use codelet_ir::loops::StmtKind;
use codelet_ir::target::Target;
use codelet_ir::types::Type;

impl<'a> Lowerer<'a> {
    pub(super) fn bind(&mut self, name: &'a Name, value: Value) {
        self.frame.names.entry(&name.text).or_default().push(value);
        self.frame.bound.push(&name.text);
    }

    /// Runs `step`, and then forgets the names that it bound.
    pub(super) fn scoped<T>(&mut self, step: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.frame.bound.len();
        let result = step(self);
        for name in self.frame.bound.split_off(outer) {
            self.frame.names.entry(name).or_default().pop();
        }
        result
    }

    pub(super) fn local(&self, name: &str) -> Option<&Value> {
        self.frame.names.get(name)?.last()
    }

    /// What a name means, if it is a value or a type.
    pub(super) fn find(&mut self, name: &'a Name) -> Lower<Option<Value>> {
        let value = match (self.local(&name.text), self.program.item(&name.text)) {
            (Some(value), _) => value.clone(),
            (_, Some(item @ (Item::Const(_) | Item::Record(_)))) => self.global(name, item)?,
            _ if name.text == "WORKERS" => number(Target::WORKERS).into(),
            _ => return Ok(Type::from_name(&name.text).map(|ty| Value::Type(Ty::Scalar(ty)))),
        };
        if matches!(value, Value::Poison) { Err(Failed) } else { Ok(Some(value)) }
    }

    pub(super) fn name(&mut self, name: &'a Name) -> Lower<Value> {
        if let Some(value) = self.find(name)? {
            return Ok(value);
        }
        let text = name.text.as_str();
        if self.program.item(text).is_some() || super::builtins::names().any(|builtin| builtin == text) {
            let error = Diagnostic::error(Code::Type, name.at, format!("`{text}` is a function"));
            return self.fail(error.help(format!("call it: `{text}(...)`")));
        }
        let error = Diagnostic::error(Code::UnknownName, name.at, format!("unknown name `{text}`"));
        let known = self.frame.bound.iter().copied().chain(self.program.names()).chain(["WORKERS"]);
        self.fail(match type_in_place_of(text) {
            Some(help) => error.help(help),
            None => error.suggest(text, known),
        })
    }

    pub(super) fn global(&mut self, name: &'a Name, item: &'a Item) -> Lower<Value> {
        match self.globals.get(name.text.as_str()) {
            Some(Some(value)) => return Ok(value.clone()),
            Some(None) => return self.error(Code::Cycle, name.at, format!("`{}` is defined by itself", name.text)),
            None => self.globals.insert(&name.text, None),
        };
        let value = self.descend(name.at, |this| {
            this.in_frame(Frame::default(), |this| match item {
                Item::Const(binding) => this.constant(binding),
                Item::Record(record) => this.record_type(record).map(Value::Type),
                _ => Err(Failed),
            })
        });
        let value = value.unwrap_or(Value::Poison);
        self.globals.insert(&name.text, Some(value.clone()));
        Ok(value)
    }

    pub(super) fn constant(&mut self, binding: &'a Binding) -> Lower<Value> {
        let at = binding.value.at;
        let value = self.statically("a constant", at, |this| this.initial_value(binding))?;
        let Name { text, at: defined } = binding.name.clone();
        match value {
            Value::Literal(_) => Ok(value),
            Value::Scalar(ref scalar) if scalar.expr.as_const().is_some() => Ok(value),
            Value::Object(_, ref location) if location.owner.kind == OwnerKind::Constant => {
                Ok(value.owned_by(Owner { name: text, at: defined, kind: OwnerKind::Constant }))
            }
            _ => self.error(Code::NotConstant, at, "this is not known when the kernel is compiled"),
        }
    }

    pub(super) fn constant_of(&mut self, expr: &'a ast::Expr, ty: Type) -> Lower<u32> {
        let value = self.statically("a constant", expr.at, |this| this.typed(expr, ty))?;
        value.as_const().map_or_else(|| self.error(Code::NotConstant, expr.at, "this must be a constant"), Ok)
    }

    /// A constant count, of any integer type.
    pub(super) fn constant_u32(&mut self, expr: &'a ast::Expr) -> Lower<u32> {
        let value = self.statically("a constant", expr.at, |this| this.index(expr))?;
        value.as_const().map_or_else(|| self.error(Code::NotConstant, expr.at, "this must be a constant"), Ok)
    }

    /// The value of a binding, checked against its type.
    fn initial_value(&mut self, binding: &'a Binding) -> Lower<Value> {
        let Some(declared) = &binding.ty else { return self.operand(&binding.value, None) };
        let at = binding.value.at;
        if matches!(declared.kind, TypeKind::Vector(_, Length::Stored | Length::Unknown)) {
            let element = self.named_type(declared.peel().1)?;
            let value = self.operand(&binding.value, element.as_scalar())?;
            return self.check_elements(&value, declared, at).map(|()| value);
        }
        let ty = self.sized_type(declared)?;
        let value = self.operand(&binding.value, ty.peel().1.as_scalar())?;
        match ty.as_scalar() {
            Some(ty) => self.coerce(value, ty, at).map(Value::from),
            None => self.object_of(value, &ty, at).map(|location| Value::Object(ty, Box::new(location))),
        }
    }

    pub(super) fn variable(&mut self, binding: &'a Binding) -> Lower<Value> {
        if let ExprKind::Borrow(place) = &binding.value.kind {
            let place = self.expr(place, None)?;
            return Ok(self.pin(place));
        }
        let value = self.initial_value(binding)?;
        if let Value::Unit | Value::Type(_) = value {
            return self.error(Code::Type, binding.value.at, format!("expected a value, found {value}"));
        }
        self.declare(&binding.name, binding.is_mutable, value)
    }

    /// Makes a variable that starts as `value`. Scalars, arrays and records are copied; slices stay views.
    pub(super) fn declare(&mut self, name: &'a Name, is_mutable: bool, value: Value) -> Lower<Value> {
        match self.read(value) {
            value @ (Value::Literal(_) | Value::Scalar(_)) if is_mutable => {
                let Scalar { expr, loose } = self.scalar(value, None, name.at)?;
                let var = self.new_var(&name.text, expr.ty, true);
                self.emit(StmtKind::Assign(var, expr));
                Ok(Value::Variable(var, loose))
            }
            Value::Scalar(Scalar { expr, loose }) => {
                Ok(Value::Scalar(Scalar { expr: self.hold(&name.text, expr), loose }))
            }
            Value::Object(ty, location) => {
                let kind = if is_mutable { OwnerKind::Writable } else { OwnerKind::Immutable };
                let value = match location.owner.kind {
                    OwnerKind::Constant if !is_mutable => return Ok(self.pin(Value::Object(ty, location))),
                    OwnerKind::Temporary => self.pin(Value::Object(ty, location)),
                    _ => {
                        let mut copy = self.temporary(&name.text, &ty);
                        copy.loose = location.loose.clone();
                        self.copy(&ty, *location, copy.clone(), name.at)?;
                        Value::Object(ty, Box::new(copy))
                    }
                };
                Ok(value.owned_by(Owner { name: name.text.clone(), at: name.at, kind }))
            }
            value => Ok(self.pin(value)),
        }
    }
}

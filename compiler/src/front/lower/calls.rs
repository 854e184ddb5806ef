//! Inlines calls.

use super::Lowerer;
use super::value::Value;
use crate::diagnostics::Span;
use crate::front::check::calls_itself;
use crate::front::check::tree::{self, Binding, Body, Definition, Instance};
use crate::front::check::types::Ty;
use crate::front::{fold, restructure};
use codelet_ir::loops::{CompareOp, Label, StmtKind};

/// A larger result goes into a variable, so that calls inside calls make no deep tree.
const MOST_RESULT_NODES: usize = 64;

pub struct OpenFunction {
    name_at: Span,
    /// Where `return` goes, and the place for its value.
    exit: Label,
    result: Value,
}

impl Lowerer<'_> {
    pub(super) fn inline(&mut self, instance: &Instance, arguments: &[tree::Expr], at: Span) -> Value {
        let Instance { params, requires, body } = instance;
        // The checker does not look again inside an instance that it has seen, so it can miss a circle through one.
        if self.functions.iter().any(|open| open.name_at == body.name_at) {
            self.refuse(calls_itself(&body.name, at));
        }
        if self.error.is_some() {
            let result = self.result_place(body);
            return self.read(result);
        }
        let arguments = self.in_order(params.iter().zip(arguments), |this, (param, argument)| {
            if param.definition.binding == Binding::Alias { this.expr(argument) } else { this.operand(argument) }
        });
        let caller = self.at;
        // All are bound first, since a length may name any of them.
        params.iter().zip(arguments).for_each(|(param, value)| self.bind_param(&param.definition, value));
        for param in params {
            param.len.iter().for_each(|len| self.narrow(&param.definition, len));
        }
        for condition in requires {
            self.move_to(condition.at);
            self.expr(condition);
        }
        let value = self.function_body(body);
        self.at = caller;
        value
    }

    fn bind_param(&mut self, param: &Definition, argument: Value) {
        let value = match (&param.binding, argument) {
            (Binding::Alias, place) => self.pin(place),
            (_, value @ Value::Scalar(_)) => return self.define_variable(param, value),
            (Binding::Mutable, object @ Value::Object(..)) => {
                let object = self.pin(object);
                return self.define_variable(param, object);
            }
            (_, view) => self.pin(view).named(),
        };
        self.values.insert(param.at, value);
    }

    /// Gives a parameter the length that it is declared with.
    fn narrow(&mut self, param: &Definition, len: &tree::Expr) {
        let mut slice = self.values[&param.at].clone().into_slice();
        let len = self.scalar(len);
        let len = self.share(len);
        if slice.len.as_ref() == Some(&len) {
            return;
        }
        if let Some(actual) = slice.len {
            let message = format!("the argument for `{}` is too short", param.name);
            self.assert(fold::compare(CompareOp::Le, len.clone(), actual), message);
        }
        (slice.len, slice.start.is_whole) = (Some(len), false);
        self.values.insert(param.at, Value::Slice(Box::new(slice)));
    }

    fn result_place(&mut self, body: &Body) -> Value {
        match &body.result {
            Some(Ty::Scalar(ty)) => Value::Variable(self.new_var(&body.name, *ty, false)),
            Some(ty) => Value::object(ty, self.temporary(&body.name, ty)),
            None => Value::Nothing,
        }
    }

    /// Lowers the body of a function whose parameters are bound, and gives its result.
    pub(super) fn function_body(&mut self, body: &Body) -> Value {
        let (result, exit) = (self.result_place(body), self.new_label());
        self.functions.push(OpenFunction { name_at: body.name_at, exit, result: result.clone() });
        let (block, ()) = self.collect(|this| {
            let value = this.operand(&body.value);
            this.move_to(body.value_at);
            this.write_from(&result, value, &body.value);
        });
        self.functions.pop();
        let mut block = restructure::scope(exit, block, self.at);
        let mut value = self.read(result);
        // A result that is computed last, and only there, stays a tree.
        if let (Value::Scalar(result), Some(StmtKind::Assign(var, expr))) =
            (&mut value, block.last().map(|last| &last.kind))
            && *result == self.var(*var)
            && !fold::is_larger(expr, MOST_RESULT_NODES)
            && (self.is_static || !fold::can_fault(expr) || block.len() == 1)
        {
            *result = expr.clone();
            block.pop();
        }
        self.block.extend(block);
        value
    }

    pub(super) fn leave_function(&mut self, source: Option<&tree::Expr>) {
        let open = self.functions.last().expect("`return` is inside a function");
        let (exit, result) = (open.exit, open.result.clone());
        if let Some(source) = source {
            let value = self.operand(source);
            self.write_from(&result, value, source);
        }
        self.emit(StmtKind::Leave(exit));
    }
}

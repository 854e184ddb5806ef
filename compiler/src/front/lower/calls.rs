//! Inlines calls.

use super::Lowerer;
use super::value::{Slice, Value};
use crate::diagnostics::Span;
use crate::front::check::calls_itself;
use crate::front::check::tree::{self, Binding, Body, Definition, Instance};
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
        let Instance { params, body, .. } = instance;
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
        self.inline_on(instance, arguments)
    }

    pub(super) fn inline_on(&mut self, instance: &Instance, arguments: Vec<Value>) -> Value {
        let (Instance { params, requires, body }, caller) = (instance, self.at);
        // All are bound first, since a length may name any of them.
        params.iter().zip(arguments).for_each(|(param, value)| self.bind_param(&param.definition, value));
        for param in params {
            match &param.sides[..] {
                [] => {}
                [Some(len)] => self.narrow(&param.definition, len),
                sides => self.reshape(&param.definition, sides),
            }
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
            (_, value @ (Value::Scalar(_) | Value::Tuple(..))) => return self.define_variable(param, value),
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

    /// Gives a parameter the sides that it is declared with. Only the first may be shorter than the argument's.
    fn reshape(&mut self, param: &Definition, declared: &[Option<tree::Expr>]) {
        let given = self.values[&param.at].clone().into_slice().unnested();
        let mut sides = Vec::new();
        for (position, side) in declared.iter().enumerate() {
            let side = match side {
                Some(side) => self.scalar(side),
                None => given.len.iter().chain(&given.inner).nth(position).expect("the argument has it").clone(),
            };
            sides.push(self.share(side));
        }
        let slice = Slice { len: Some(sides.remove(0)), inner: sides, is_shaped: true, ..given.clone() };
        let needed = if given.inner.is_empty() { slice.clone().flat().len } else { slice.len.clone() };
        if let Some((needed, actual)) = needed.zip(given.len).filter(|(needed, actual)| needed != actual) {
            let message = format!("the argument for `{}` is too short", param.name);
            self.assert(fold::compare(CompareOp::Le, needed, actual), message);
        }
        self.assert_equal(&slice.inner, &given.inner, &format!("the argument for `{}` has other sides", param.name));
        self.values.insert(param.at, Value::Slice(Box::new(slice)));
    }

    fn result_place(&mut self, body: &Body) -> Value {
        body.result.as_ref().map_or(Value::Nothing, |ty| self.new_place(&body.name, ty, false))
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

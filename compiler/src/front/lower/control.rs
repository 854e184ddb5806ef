//! Blocks and their variables, `if`, `while` and `loop`.

use super::Lowerer;
use super::value::{Location, Storage, Value};
use crate::diagnostics::Span;
use crate::front::check::tree::{self, Binding, Definition, LoopId, Stmt};
use crate::front::check::types::{ExprType, Ty};
use crate::front::{fold, restructure};
use codelet_ir::loops::{Block, Expr, Label, StmtKind};

/// The scopes that `continue` and `break` leave.
pub struct OpenLoop {
    id: LoopId,
    pub next_trip: Label,
    end: Label,
    /// The place for the value of a `break`.
    result: Value,
}

impl Lowerer<'_> {
    pub(super) fn block(&mut self, stmts: &[Stmt], tail: Option<&tree::Expr>) -> Value {
        let outer = self.at;
        for stmt in stmts {
            match stmt {
                Stmt::Let(definition, value) => self.define(definition, value),
                Stmt::Declare(definition, ty) => ty.get().into_iter().for_each(|ty| self.reserve(definition, ty)),
                Stmt::Expr(expr) => {
                    self.move_to(expr.at);
                    self.expr(expr);
                }
            }
        }
        let value = tail.map_or(Value::Nothing, |tail| self.at_own_place(tail));
        self.at = outer;
        value
    }

    /// Lowers an operand whose statements count as its own.
    fn at_own_place(&mut self, expr: &tree::Expr) -> Value {
        self.move_to(expr.at);
        self.operand(expr)
    }

    fn define(&mut self, definition: &Definition, value: &tree::Expr) {
        self.move_to(definition.at);
        let value = match definition.binding {
            Binding::Constant | Binding::Table(_) => self.statically(|this| this.operand(value)).1,
            Binding::Alias => self.pinned(value),
            Binding::Mutable | Binding::Immutable => {
                let value = self.operand(value);
                return self.define_variable(definition, value);
            }
        };
        self.values.insert(definition.at, value);
    }

    /// Makes a variable that is assigned later.
    fn reserve(&mut self, definition: &Definition, ty: &Ty) {
        self.move_to(definition.at);
        let place = self.new_place(&definition.name, ty, true).named();
        self.clear(&place);
        self.values.insert(definition.at, place);
    }

    /// No path reads these zeros, but the Loop IR's verifier need not see why.
    fn clear(&mut self, place: &Value) {
        match place {
            Value::Variable(var) => self.emit(StmtKind::Assign(*var, Expr::constant(self.var(*var).ty, 0))),
            Value::Tuple(_, members) => members.iter().for_each(|member| self.clear(member)),
            _ => {}
        }
    }

    pub(super) fn define_variable(&mut self, definition: &Definition, value: Value) {
        let variable = self.declare(&definition.name, definition.binding == Binding::Mutable, value, definition.at);
        self.values.insert(definition.at, variable);
    }

    /// Makes a variable that starts as `value`. Scalars, arrays and records are copied; slices stay views.
    pub(super) fn declare(&mut self, name: &str, is_mutable: bool, value: Value, at: Span) -> Value {
        match self.read(value) {
            Value::Scalar(expr) if is_mutable => {
                let var = self.new_var(name, expr.ty, true);
                self.emit(StmtKind::Assign(var, expr));
                Value::Variable(var)
            }
            Value::Scalar(expr) => Value::Scalar(self.hold(name, expr)),
            ref tuple @ (Value::Tuple(ref ty, _) | Value::Object(ref ty, _)) if ty.as_tuple().is_some() => {
                let members = self.pin(tuple.clone()).into_members().into_iter();
                Value::Tuple(ty.clone(), members.map(|member| self.declare(name, is_mutable, member, at)).collect())
            }
            Value::Object(ty, location) => match (location.storage, is_mutable) {
                (Storage::Temporary, _) | (Storage::Constant, false) => self.pin(Value::Object(ty, location)).named(),
                _ => {
                    let copy = Location { storage: Storage::Named, ..self.temporary(name, &ty) };
                    self.copy(&ty, *location, copy.clone(), at);
                    Value::object(&ty, copy)
                }
            },
            value => self.pin(value),
        }
    }

    pub(super) fn decided(&mut self, condition: &tree::Expr, taken: Option<&tree::Expr>, is_else: bool) -> Value {
        self.expr(condition);
        match taken {
            Some(taken) if is_else => self.at_own_place(taken),
            Some(taken) => self.operand(taken),
            None => Value::Nothing,
        }
    }

    pub(super) fn conditional(
        &mut self,
        test: &tree::Expr,
        likely: Option<bool>,
        first: &tree::Expr,
        second: Option<&tree::Expr>,
        whole: &tree::Expr,
    ) -> Value {
        let condition = self.scalar(test);
        let (mut then, a) = self.collect(|this| this.operand(first));
        let (mut otherwise, b) = self.collect(|this| second.map_or(Value::Nothing, |second| this.at_own_place(second)));
        let value = match &whole.ty {
            _ if first.ty == ExprType::Never => b,
            _ if second.is_none_or(|second| second.ty == ExprType::Never) => a,
            ExprType::Data(Ty::Scalar(ty)) => {
                let (a, b) = (a.into_scalar(), b.into_scalar());
                let is_cheap = likely.is_none() && fold::is_cheap(&a) && fold::is_cheap(&b);
                if then.is_empty() && otherwise.is_empty() && (is_cheap || self.is_static) {
                    return Value::Scalar(fold::select(condition, a, b));
                }
                let result = self.new_var("v", *ty, false);
                then.push(self.stmt(StmtKind::Assign(result, a)));
                otherwise.push(self.stmt(StmtKind::Assign(result, b)));
                Value::Scalar(self.var(result))
            }
            ExprType::Data(ty) => {
                let result = self.new_place("v", ty, false);
                for (branch, value) in [(&mut then, a), (&mut otherwise, b)] {
                    branch.extend(self.collect(|this| this.write(&result, value, ty, whole.at)).0);
                }
                result
            }
            _ => Value::Nothing,
        };
        self.emit(StmtKind::If { condition, likely, then, otherwise });
        value
    }

    pub(super) fn open_loop(&self, id: LoopId) -> &OpenLoop {
        self.loops.iter().rfind(|open| open.id == id).expect("a loop is left only from inside it")
    }

    pub(super) fn leave_loop(&mut self, id: LoopId, source: Option<&tree::Expr>) {
        if let Some(source) = source {
            let (value, result) = (self.operand(source), self.open_loop(id).result.clone());
            self.write_from(&result, value, source);
        }
        self.emit(StmtKind::Leave(self.open_loop(id).end));
    }

    /// Lowers one trip of a loop, with the scope that `continue` leaves. `break` sets `result` and leaves `end`.
    pub(super) fn trip(&mut self, id: LoopId, end: Label, result: Value, body: impl FnOnce(&mut Self)) -> Block {
        let next_trip = self.new_label();
        self.loops.push(OpenLoop { id, next_trip, end, result });
        let (block, ()) = self.collect(body);
        self.loops.pop();
        restructure::scope(next_trip, block, self.at)
    }

    /// Emits a loop, inside the scope `end` if something leaves that.
    pub(super) fn emit_loop(&mut self, block: Block, end: Label) {
        if restructure::leaves(&block, end) {
            self.emit(StmtKind::Scope(end, block));
        } else {
            self.block.extend(block);
        }
    }

    pub(super) fn while_loop(
        &mut self,
        id: LoopId,
        test: Option<&tree::Expr>,
        stays: Option<bool>,
        body: &tree::Expr,
        ty: &ExprType,
    ) -> Value {
        let end = self.new_label();
        let result = if let ExprType::Data(ty) = ty { self.new_place("v", ty, false) } else { Value::Nothing };
        let (mut block, ()) = self.collect(|this| {
            let Some(test) = test else { return };
            let condition = fold::not(this.scalar(test));
            if condition.as_const() != Some(0) {
                let (then, likely) = (vec![this.stmt(StmtKind::Leave(end))], stays.map(|stays| !stays));
                this.emit(StmtKind::If { condition, likely, then, otherwise: Block::new() });
            }
        });
        block.extend(self.trip(id, end, result.clone(), |this| drop(this.expr(body))));
        self.emit_loop(vec![self.stmt(StmtKind::Loop(block))], end);
        self.read(result)
    }
}

//! Dispatches on the kind of an expression, and lowers operators, assignments and the built-in statements.

use super::Lowerer;
use super::value::Value;
use crate::front::check::tree::{self, Binding, ExprKind, Update};
use crate::front::check::types::{ExprType, Ty};
use crate::front::fold;
use crate::front::operation::Operation;
use codelet_ir::loops::{BinaryOp, Expr, StmtKind};

/// A `min` or `max` of many operands goes into a variable at this size, so that it makes no deep tree.
const MOST_CHAINED_NODES: usize = 256;

impl Lowerer<'_> {
    /// Lowers an expression, leaving a place unread.
    pub(super) fn expr(&mut self, expr: &tree::Expr) -> Value {
        let is_conversion = matches!(expr.kind, ExprKind::AsArray(_) | ExprKind::Operation(Operation::Convert(_), _));
        self.spend(u32::from(!is_conversion), expr.at);
        let value = self.evaluate(expr);
        match (expr.constant, expr.ty.as_scalar()) {
            (Some(bits), Some(ty)) => Value::Scalar(Expr::constant(ty, bits)),
            _ => value,
        }
    }

    /// Emits the effects of an expression, and gives its value unless that is a constant.
    fn evaluate(&mut self, expr: &tree::Expr) -> Value {
        match &expr.kind {
            ExprKind::Atom => {}
            ExprKind::Name(definition) => {
                return match (&definition.binding, &expr.ty) {
                    (Binding::Table(table), ExprType::Data(ty)) => self.item_table(table, ty, expr.at),
                    _ => self.values.get(&definition.at).cloned().unwrap_or(Value::Nothing),
                };
            }
            ExprKind::Typed(number, value) => {
                self.expr(number);
                return Value::Scalar(value.clone());
            }
            ExprKind::AsArray(slice) => return Value::object(expr.data_type(), self.expr(slice).into_location()),
            ExprKind::Flat(array) => return Value::Slice(Box::new(self.expr(array).into_slice().unnested().flat())),
            ExprKind::Borrow(place) => return self.expr(place),
            ExprKind::Operation(op, operands) => return self.operation(*op, operands, expr),
            ExprKind::ShortCircuit(op, left, right) => return Value::Scalar(self.short_circuit(*op, left, right)),
            ExprKind::Index(base, index) => return self.indexed(base, index),
            ExprKind::Slice { base, start, end, is_inclusive } => {
                return self.sliced(base, [start.as_deref(), end.as_deref()], *is_inclusive, expr.at);
            }
            ExprKind::Member(base, number) => return self.expr(base).into_members().swap_remove(*number),
            ExprKind::Length(vector) => return Value::Scalar(self.expr(vector).length()),
            ExprKind::Aggregate { parts, is_table } => return self.aggregate(parts, *is_table, expr),
            ExprKind::Repeat { element, count, is_table } => return self.repeated(element, *count, *is_table, expr),
            ExprKind::Block(stmts, tail) => return self.block(stmts, tail.as_deref()),
            ExprKind::If { condition, likely, then, otherwise } => {
                return self.conditional(condition, *likely, then, otherwise.as_deref(), expr);
            }
            ExprKind::Decided { condition, taken, is_else } => {
                return self.decided(condition, taken.as_deref(), *is_else);
            }
            ExprKind::Call(instance, arguments) => return self.inline(instance, arguments, expr.at),
            ExprKind::Reduction(reduction) => return Value::Scalar(self.reduction(reduction, expr.scalar_type())),
            ExprKind::Draw(draw) => return Value::Scalar(self.draw(draw, expr.scalar_type())),

            ExprKind::Assign { op, target, value } => self.assignment(op.as_ref(), target, value),
            ExprKind::Fill { target, value, is_parallel } => self.fill(target, value, *is_parallel),
            ExprKind::Copy { target, source, is_parallel } => self.copy_slice(target, source, *is_parallel),
            ExprKind::Barrier => self.emit(StmtKind::Barrier(Vec::new())),
            ExprKind::Product(product) => self.product(product),
            ExprKind::Swap(first, second, ty) => self.swap(first, second, ty),
            ExprKind::For(each) => self.for_loop(each),
            ExprKind::While { id, condition, likely, body } => {
                return self.while_loop(*id, condition.as_deref(), *likely, body, &expr.ty);
            }
            ExprKind::Break(id, value) => self.leave_loop(*id, value.as_deref()),
            ExprKind::Continue(id) => self.emit(StmtKind::Leave(self.open_loop(*id).next_trip)),
            ExprKind::Return(value) => self.leave_function(value.as_deref()),
            ExprKind::Assert(condition, message) => {
                let condition = self.scalar(condition);
                self.assert(condition, message);
            }
            ExprKind::Assume(facts) => facts.iter().for_each(|fact| self.assume(fact)),
            ExprKind::Print(parts) => self.print(parts),
        }
        Value::Nothing
    }

    /// Lowers an expression, and reads it if it is a place that holds a scalar.
    pub(super) fn operand(&mut self, expr: &tree::Expr) -> Value {
        let value = self.expr(expr);
        self.read(value)
    }

    pub(super) fn scalar(&mut self, expr: &tree::Expr) -> Expr {
        self.operand(expr).into_scalar()
    }

    /// Lowers operands from left to right.
    pub(super) fn operands<'e>(&mut self, exprs: impl IntoIterator<Item = &'e tree::Expr>) -> Vec<Value> {
        self.in_order(exprs, Self::operand)
    }

    pub(super) fn scalar_pair(&mut self, pair: &[tree::Expr; 2]) -> [Expr; 2] {
        let mut values = self.operands(pair);
        [values.remove(0), values.remove(0)].map(Value::into_scalar)
    }

    fn operation(&mut self, op: Operation, operands: &[tree::Expr], whole: &tree::Expr) -> Value {
        let values = self.operands(operands);
        if whole.constant.is_some() || whole.ty == ExprType::Number {
            return Value::Nothing;
        }
        let mut values = values.into_iter().map(Value::into_scalar);
        Value::Scalar(match op {
            Operation::Binary(extreme @ (BinaryOp::Min | BinaryOp::Max)) => {
                let name = if extreme == BinaryOp::Min { "min" } else { "max" };
                let first = values.next().expect("there are several");
                values.fold(first, |left, right| {
                    let left = if fold::is_larger(&left, MOST_CHAINED_NODES) { self.hold(name, left) } else { left };
                    op.apply([left, right])
                })
            }
            Operation::IsNan => op.apply(values.map(|operand| self.share(operand))),
            _ => op.apply(values),
        })
    }

    fn short_circuit(&mut self, op: BinaryOp, left: &tree::Expr, right: &tree::Expr) -> Expr {
        let first = self.scalar(left);
        let (mut block, second) = self.collect(|this| this.scalar(right));
        if block.is_empty() && (self.is_static || fold::is_cheap(&second)) {
            return fold::binary(op, first, second);
        }
        let result = self.new_var("c", first.ty, false);
        self.emit(StmtKind::Assign(result, first));
        block.push(self.stmt(StmtKind::Assign(result, second)));
        self.emit_if(if op == BinaryOp::And { self.var(result) } else { fold::not(self.var(result)) }, block);
        self.var(result)
    }

    /// The value is evaluated before the place, as in Rust.
    fn assignment(&mut self, op: Option<&Update>, target: &tree::Expr, source: &tree::Expr) {
        let (finding, place) = self.collect(|this| this.expr(target));
        let mut value = self.operand(source);
        let mark = self.mark();
        self.block.extend(finding);
        self.protect(mark, &mut value);
        match op {
            Some(Update::Operator(op)) => {
                let operands = [self.read(place.clone()), value].map(Value::into_scalar);
                value = Value::Scalar(Operation::Binary(*op).apply(operands));
            }
            Some(Update::Call(instance)) => value = self.inline_on(instance, vec![self.read(place.clone()), value]),
            None => {}
        }
        self.write_from(&place, value, source);
    }

    fn swap(&mut self, first: &tree::Expr, second: &tree::Expr, ty: &Ty) {
        let [a, b] = [first, second].map(|place| match self.pinned(place) {
            // A slice is only a view, and its elements must be saved as an array's are.
            Value::Slice(slice) => Value::object(ty, slice.start),
            place => place,
        });
        let old = self.declare("swap", false, a.clone(), first.at);
        self.write(&a, b.clone(), ty, second.at);
        self.write(&b, old, ty, first.at);
    }

    pub(super) fn assume(&mut self, fact: &tree::Expr) {
        let fact = self.scalar(fact);
        if fact.as_const() != Some(1) {
            self.emit(StmtKind::Assume(fact));
        }
    }
}

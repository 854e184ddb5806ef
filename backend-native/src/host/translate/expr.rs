//! Expressions and memory.

use super::{DATA, FIXED, FieldValue, RowLens, Translator};
use crate::host::arithmetic::{Form, Lanes, Number};
use codelet_ir::arguments::FaultKind;
use codelet_ir::loops::{Array, BinaryOp, Expr, ExprKind, Place};
use codelet_ir::signature::{FieldId, Shape};
use codelet_ir::types::Type;
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{F32, I8, I16, I32, I64};
use cranelift_codegen::ir::{InstBuilder, Value};

impl Translator<'_, '_> {
    pub fn value(&mut self, expr: &Expr) -> Number<Value> {
        match &expr.kind {
            ExprKind::Const(bits) => self.arithmetic().constant(expr.ty, *bits),
            ExprKind::Var(var) => self.read(*var),
            ExprKind::Member(id) => {
                let FieldValue::Member(bits) = self.fields[id.0 as usize] else {
                    unreachable!("the field is a member")
                };
                self.arithmetic().loaded(expr.ty, bits)
            }
            ExprKind::Len(id, row) => {
                let len = match (self.fields[id.0 as usize], row) {
                    (FieldValue::Rows { len, .. }, None) => len,
                    _ => self.field_row(*id, row.as_deref()).1,
                };
                Number::clean(len, Type::U32)
            }
            ExprKind::Load(place) => {
                let (address, offset) = self.address(place);
                let bits = if self.is_constant(place) {
                    self.load_anywhere(expr.ty, address)
                } else {
                    self.load(expr.ty, address, offset)
                };
                self.arithmetic().loaded(expr.ty, bits)
            }
            ExprKind::WorkerId => self.read(self.program.worker),
            _ => self.operation(expr),
        }
    }

    /// Whether the place is an `in` scalar, which is always there and never changes.
    fn is_constant(&self, place: &Place) -> bool {
        let Array::Field(id) = place.array else { return false };
        let field = self.program.kernel.signature.field(id);
        let is_scalar = field.shape == Shape::Scalar && !field.is_written();
        is_scalar && place.index.as_const() == Some(0) && !self.unchecked.contains_key(place)
    }

    fn operation(&mut self, expr: &Expr) -> Number<Value> {
        let x: Vec<Number<Value>> = expr.operands().into_iter().map(|operand| self.value(operand)).collect();
        match expr.kind {
            ExprKind::Binary(op @ (BinaryOp::Div | BinaryOp::Rem), ..) if expr.ty.is_integer() => {
                self.divide(op, x[0], x[1])
            }
            ExprKind::Unary(op, _) => self.arithmetic().unary(op, x[0]),
            ExprKind::Binary(op, ..) => self.arithmetic().binary(op, x[0], x[1]),
            ExprKind::Compare(op, ..) => self.arithmetic().compare(op, x[0], x[1]),
            ExprKind::Select(..) => self.arithmetic().select(x[0], x[1], x[2]),
            ExprKind::Clamp(..) => self.arithmetic().clamp(x[0], x[1], x[2]),
            ExprKind::Convert(_) => self.arithmetic().convert(x[0], expr.ty),
            _ => self.arithmetic().bitcast(x[0], expr.ty),
        }
    }

    /// The value of an integer expression, as an `i32`.
    pub fn integer(&mut self, expr: &Expr) -> Value {
        let number = self.value(expr);
        self.settled_integer(number)
    }

    fn settled_integer(&mut self, number: Number<Value>) -> Value {
        let value = self.arithmetic().as_integer(number);
        self.clif.cast(I32, value)
    }

    fn divide(&mut self, op: BinaryOp, a: Number<Value>, b: Number<Value>) -> Number<Value> {
        let (mut x, mut y) = (self.settled_integer(a), self.settled_integer(b));
        let known = self.clif.known(y);
        if known.is_none_or(|divisor| divisor == 0) {
            self.check(y, FaultKind::DivisionByZero, &[]);
        }
        let builder = &mut self.clif.b;
        if a.ty == Type::I32 && known.is_none_or(|divisor| divisor == u32::MAX) {
            // The least integer over -1 would trap.
            let negates = builder.ins().icmp_imm_s(IntCC::Equal, y, -1);
            let (negated, one) = (builder.ins().ineg(x), builder.ins().iconst(I32, 1));
            (x, y) = (builder.ins().select(negates, negated, x), builder.ins().select(negates, one, y));
        }
        let value = match (op, a.ty.is_signed()) {
            (BinaryOp::Div, true) => builder.ins().sdiv(x, y),
            (BinaryOp::Div, false) => builder.ins().udiv(x, y),
            (_, true) => builder.ins().srem(x, y),
            (_, false) => builder.ins().urem(x, y),
        };
        Number::new(value, a.ty, Form::Loose)
    }

    /// `base + index * size`, for an unsigned `i32` index.
    pub(super) fn advance(&mut self, base: Value, index: Value, size: i64) -> Value {
        let index = self.clif.b.ins().uextend(I64, index);
        let offset = self.clif.b.ins().imul_imm_s(index, size);
        self.clif.b.ins().iadd(base, offset)
    }

    /// The data of a field or of one of its rows, and its length in elements.
    fn field_row(&mut self, id: FieldId, row: Option<&Expr>) -> (Value, Value) {
        match (self.fields[id.0 as usize], row) {
            (FieldValue::Vector { data, len }, None) => (data, len),
            (FieldValue::Rows { table, len, row_lens }, Some(row)) => {
                let row = self.integer(row);
                let array = self.program.kernel.signature.field(id).name.clone();
                let within = self.clif.b.ins().icmp(IntCC::UnsignedLessThan, row, len);
                self.check(within, FaultKind::Row { array, row: 0, len: 0 }, &[row, len]);
                let mut entry = |table, ty: cranelift_codegen::ir::Type| {
                    let address = self.advance(table, row, ty.bytes().into());
                    self.clif.b.ins().load(ty, FIXED, address, 0)
                };
                let row_len = match row_lens {
                    RowLens::Table(lens) => entry(lens, I32),
                    RowLens::All(row_len) => row_len,
                };
                (entry(table, I64), row_len)
            }
            _ => unreachable!("a row is given exactly for a vector of vectors"),
        }
    }

    /// The data of an array or of one of its rows, and the number of indices that it has.
    pub(super) fn extent(&mut self, array: Array, row: Option<&Expr>) -> (Value, Value) {
        match array {
            Array::Local(id) => {
                (self.locals[id.0 as usize], self.clif.constant(self.program.kernel.locals[id.0 as usize].len))
            }
            Array::Field(id) => {
                let (data, len) = self.field_row(id, row);
                let units = self.program.kernel.signature.field(id).units();
                (data, if units == 1 { len } else { self.clif.b.ins().imul_imm_u(len, i64::from(units)) })
            }
        }
    }

    pub(super) fn address(&mut self, place: &Place) -> (Value, i32) {
        if let Some(&address) = self.unchecked.get(place) {
            // Only for the faults of its parts.
            self.value(&place.index);
            return address;
        }
        let kernel = &self.program.kernel;
        let ((data, len), index) = (self.extent(place.array, place.row.as_ref()), self.integer(&place.index));
        let is_plain =
            matches!((self.clif.known(index), self.clif.known(len)), (Some(index), Some(len)) if index < len);
        if !is_plain && !self.program.in_range.contains(place) {
            let array = match place.array {
                Array::Field(id) => kernel.signature.field(id).name.clone(),
                Array::Local(id) => kernel.locals[id.0 as usize].name.clone(),
            };
            let within = self.clif.b.ins().icmp(IntCC::UnsignedLessThan, index, len);
            self.check(within, FaultKind::Index { array, index: 0, len: 0 }, &[index, len]);
        }
        (self.advance(data, index, kernel.element_type(place.array).size().into()), 0)
    }

    /// An element, extended as its type says.
    pub fn load(&mut self, ty: Type, address: Value, offset: i32) -> Value {
        let ins = self.clif.b.ins();
        match ty {
            Type::Bool | Type::U8 => ins.uload8(I32, DATA, address, offset),
            Type::I8 => ins.sload8(I32, DATA, address, offset),
            Type::U16 | Type::F16 => ins.uload16(I32, DATA, address, offset),
            Type::I16 => ins.sload16(I32, DATA, address, offset),
            Type::U32 | Type::I32 => ins.load(I32, DATA, address, offset),
            Type::F32 => ins.load(F32, DATA, address, offset),
        }
    }

    /// As `load`, in a form that Cranelift may hoist out of loops.
    fn load_anywhere(&mut self, ty: Type, address: Value) -> Value {
        let in_memory = if ty == Type::F32 { F32 } else { [I8, I16, I32][ty.size().ilog2() as usize] };
        let bits = self.clif.b.ins().load(in_memory, DATA.with_readonly().with_can_move(), address, 0);
        match ty.size() {
            4 => bits,
            _ if ty.is_signed() => self.clif.b.ins().sextend(I32, bits),
            _ => self.clif.b.ins().uextend(I32, bits),
        }
    }

    /// Stores the low bits of a lane.
    pub fn store(&mut self, ty: Type, bits: Value, address: Value, offset: i32) {
        let bits = if ty.size() < 4 { self.clif.cast(I32, bits) } else { bits };
        let ins = self.clif.b.ins();
        match ty.size() {
            1 => ins.istore8(DATA, bits, address, offset),
            2 => ins.istore16(DATA, bits, address, offset),
            _ => ins.store(DATA, bits, address, offset),
        };
    }
}

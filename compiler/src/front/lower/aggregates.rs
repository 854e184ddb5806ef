//! Array and record values: literals, constant tables and copies. All live in local arrays until `promote`.

use super::Lowerer;
use super::value::{Location, Storage, Value};
use crate::diagnostics::Span;
use crate::front::check::tree::{self, Table};
use crate::front::check::types::Ty;
use crate::front::fold::{self, number};
use crate::front::promote::MOST_PROMOTED;
use codelet_ir::loops::{Array, BinaryOp, Block, Expr, For, LocalArray, LocalId, Place, Range, StmtKind};
use codelet_ir::types::Type;

impl Lowerer<'_> {
    /// New memory for a value of type `ty`.
    pub(super) fn temporary(&mut self, name: &str, ty: &Ty) -> Location {
        self.locals.push(LocalArray { name: name.to_owned(), ty: ty.unit(), len: ty.units() });
        Location::start(Array::Local(LocalId(self.locals.len() as u32 - 1)), ty.unit(), Storage::Temporary)
    }

    fn new_table(&mut self, ty: &Ty, units: Vec<u32>) -> Location {
        self.tables.insert(LocalId(self.locals.len() as u32), units);
        Location { storage: Storage::Constant, ..self.temporary("table", ty) }
    }

    /// The value of a `const` item. A kernel holds each table once.
    pub(super) fn item_table(&mut self, table: &Table, ty: &Ty, at: Span) -> Value {
        let whole = &table.whole;
        if !self.item_tables.contains_key(&whole.at) {
            let (unit, start) = (whole.ty.unit(), Table { offset: 0, ..table.clone() });
            let count = if self.spend(whole.ty.units(), at) { whole.ty.units() } else { 0 };
            let units = (0..count).filter_map(|index| start.step(index, unit.size()).read(unit)).collect();
            let location = self.new_table(&whole.ty, units);
            self.item_tables.insert(whole.at, location);
        }
        let start = self.item_tables[&whole.at].clone();
        Value::object(ty, if *ty == whole.ty { start } else { start.step(number(1), table.offset) })
    }

    /// The stores that fill the constant tables.
    pub(super) fn table_stores(&self) -> Block {
        let mut stores = Block::new();
        for (id, local) in (0..).map(LocalId).zip(&self.locals) {
            for (index, bits) in (0..).zip(self.tables.get(&id).into_iter().flatten()) {
                let place = Place { array: Array::Local(id), row: None, index: number(index) };
                stores.push(self.stmt(StmtKind::Store(place, Expr::constant(local.ty, *bits))));
            }
        }
        stores
    }

    /// The scalars of a value, each with its offset in bytes.
    fn scalars(&mut self, value: Value, offset: u32, into: &mut Vec<(u32, Expr)>, at: Span) {
        if !self.spend(1, at) {
            return;
        }
        let (parts, location): (Vec<(Ty, u32)>, _) = match self.read(value) {
            Value::Tuple(ty, members) => {
                let members = members.into_iter().zip(ty.as_tuple().unwrap_or_default());
                return members.for_each(|(value, member)| self.scalars(value, offset + member.offset, into, at));
            }
            Value::Object(Ty::Array(element, len), location) => {
                ((0..len).map(|n| ((*element).clone(), n * element.size())).collect(), location)
            }
            Value::Object(Ty::Record(record), location) => {
                (record.members.iter().map(|member| (member.ty.clone(), member.offset)).collect(), location)
            }
            scalar => return into.push((offset, scalar.into_scalar())),
        };
        for (ty, start) in parts {
            self.scalars(Value::object(&ty, location.clone().step(number(1), start)), offset + start, into, at);
        }
    }

    /// Puts parts, each with its offset, together as the value of `whole`.
    fn assemble(&mut self, parts: impl Iterator<Item = (Value, u32)>, is_table: bool, whole: &tree::Expr) -> Value {
        let (ty, mut scalars) = (whole.data_type(), Vec::new());
        if self.error.is_some() {
            return Value::object(ty, self.temporary("table", ty));
        }
        parts.for_each(|(part, offset)| self.scalars(part, offset, &mut scalars, whole.at));
        let unit = ty.unit();
        let mut units = vec![Expr::constant(unit, 0); ty.units() as usize];
        for (offset, scalar) in scalars {
            let slot = &mut units[(offset / unit.size()) as usize];
            *slot = if scalar.ty == unit {
                scalar
            } else {
                let bits = fold::unsigned(scalar.ty);
                let bits = fold::convert(fold::bitcast(scalar, bits), unit);
                fold::binary(BinaryOp::Or, slot.clone(), fold::with(BinaryOp::Shl, bits, offset % unit.size() * 8))
            };
        }
        if is_table && let Some(units) = units.iter().map(Expr::as_const).collect() {
            return Value::object(ty, self.new_table(ty, units));
        }
        let location = self.temporary("table", ty);
        for (index, value) in (0..).zip(units) {
            self.store(&location.clone().step(number(index), unit.size()), value);
        }
        Value::object(ty, location)
    }

    pub(super) fn aggregate(&mut self, parts: &[(tree::Expr, u32)], is_table: bool, whole: &tree::Expr) -> Value {
        if whole.ty.as_tuple().is_some() {
            let members = parts.iter().map(|(part, _)| {
                let value = self.operand(part);
                self.declare("member", false, value, part.at)
            });
            return Value::Tuple(whole.data_type().clone(), members.collect());
        }
        let values = self.operands(parts.iter().map(|(part, _)| part));
        self.assemble(values.into_iter().zip(parts.iter().map(|(_, offset)| *offset)), is_table, whole)
    }

    pub(super) fn repeated(&mut self, source: &tree::Expr, count: u32, is_table: bool, whole: &tree::Expr) -> Value {
        let (ty, element) = (whole.data_type(), source.data_type());
        let value = match self.operand(source) {
            Value::Scalar(scalar) => Value::Scalar(self.hold("t", scalar)),
            object => object,
        };
        if is_table || ty.units() <= MOST_PROMOTED {
            return self.assemble((0..count).map(|n| (value.clone(), n * element.size())), is_table, whole);
        }
        let location = self.temporary("array", ty);
        self.repeat(number(count), false, |this, index| {
            this.write(&Value::object(element, location.clone().step(index, element.size())), value, element, whole.at);
        });
        Value::object(ty, location)
    }

    /// Emits a loop of `count` trips.
    pub(super) fn repeat(&mut self, count: Expr, is_parallel: bool, trip: impl FnOnce(&mut Self, Expr)) {
        let index = self.new_var("i", Type::U32, false);
        let (body, ()) = self.collect(|this| trip(this, this.var(index)));
        let range = Range { index, start: number(0), end: count, grain: is_parallel.then_some(1), is_promised: false };
        self.emit(StmtKind::For(For { range, lockstep: 1, body }));
    }

    /// Copies a value. The two places may overlap.
    pub(super) fn copy(&mut self, ty: &Ty, mut from: Location, mut to: Location, at: Span) {
        for expr in from.exprs_mut().chain(to.exprs_mut()) {
            *expr = self.share(expr.clone());
        }
        if from.array == to.array {
            let between = self.temporary("copy", ty);
            self.copy(ty, from, between.clone(), at);
            from = between;
        }
        let unit = ty.unit();
        let copy_unit = |this: &mut Self, index: Expr| {
            if this.spend(1, at) {
                let value = this.load(&from.clone().step(index.clone(), unit.size()), unit);
                this.store(&to.clone().step(index, unit.size()), value);
            }
        };
        if ty.units() > MOST_PROMOTED {
            return self.repeat(number(ty.units()), false, copy_unit);
        }
        (0..ty.units()).for_each(|index| copy_unit(self, number(index)));
    }
}

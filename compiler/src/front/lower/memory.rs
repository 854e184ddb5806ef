//! Indexing, slicing and members, and the loads and stores that they come to.

use super::Lowerer;
use super::value::{Location, Rows, Slice, Value};
use crate::analysis::Affine;
use crate::diagnostics::Span;
use crate::front::check::tree;
use crate::front::check::types::{ExprType, Ty};
use crate::front::fold::{self, binary, number, with};
use codelet_ir::loops::BinaryOp::*;
use codelet_ir::loops::{Array, CompareOp, Expr, ExprKind, Place, StmtKind};
use codelet_ir::types::Type;

impl Location {
    /// The unit that holds the location, and the bit at which it starts there.
    fn place(&self) -> (Place, Expr) {
        let unit = self.unit.size();
        let index = binary(Add, self.index.clone(), with(Shr, self.byte.clone(), unit.ilog2()));
        let bit = with(Shl, with(And, self.byte.clone(), unit - 1), 3);
        (Place { array: self.array, row: self.row.clone(), index }, fold::convert(bit, fold::unsigned(self.unit)))
    }
}

impl Rows {
    pub(super) fn row(&self, row: Expr) -> Slice {
        let mut slice = self.each.clone();
        if let Some(field) = self.lengths {
            slice.len = Some(Expr::new(Type::U32, ExprKind::Len(field, Some(Box::new(row.clone())))));
        }
        slice.start.row = Some(row);
        slice
    }
}

/// `start` plus `rows` times the product of `sides`, grouped by Horner's rule as people write it.
fn plus_rows(start: Expr, rows: Expr, sides: &[Expr]) -> Expr {
    match (&start.kind, sides.split_last()) {
        (ExprKind::Binary(Mul, outer, side), Some((last, others))) if **side == *last => {
            binary(Mul, plus_rows((**outer).clone(), rows, others), last.clone())
        }
        _ => binary(Add, start, sides.iter().fold(rows, |product, side| binary(Mul, product, side.clone()))),
    }
}

impl Slice {
    pub(super) fn at(&self, index: Expr) -> Value {
        let start = self.start_of(index);
        let Some((len, inner)) = self.inner.split_first() else { return Value::object(&self.element, start) };
        Value::Slice(Box::new(Slice {
            start,
            len: Some(len.clone()),
            inner: inner.to_vec(),
            is_row: true,
            ..self.clone()
        }))
    }

    fn start_of(&self, index: Expr) -> Location {
        if self.inner.is_empty() || self.element.size() != self.start.unit.size() {
            return self.start.clone().step(binary(Mul, index, self.pitch()), self.element.size());
        }
        Location {
            index: plus_rows(self.start.index.clone(), index, &self.inner),
            is_whole: false,
            ..self.start.clone()
        }
    }
}

impl Lowerer<'_> {
    /// Reads a place that holds a scalar, and leaves anything else as it is.
    pub(super) fn read(&self, value: Value) -> Value {
        match value {
            Value::Variable(var) => Value::Scalar(self.var(var)),
            Value::Object(Ty::Scalar(ty), location) => Value::Scalar(self.load(&location, ty)),
            value => value,
        }
    }

    /// Assigns a value of type `ty` to a place. `at` is where the value comes from.
    pub(super) fn write(&mut self, place: &Value, value: Value, ty: &Ty, at: Span) {
        match (place, self.read(value)) {
            (Value::Variable(var), value) => self.emit(StmtKind::Assign(*var, value.into_scalar())),
            (Value::Object(_, location), Value::Scalar(value)) => self.store(location, value),
            (Value::Tuple(..), value) | (_, value @ Value::Tuple(..)) => {
                let places = self.pin(place.clone()).into_members();
                let values = self.pin(value).into_members();
                for ((place, value), member) in places.iter().zip(values).zip(ty.as_tuple().unwrap_or_default()) {
                    self.write(place, value, &member.ty, at);
                }
            }
            (_, value) => self.copy(ty, value.into_location(), place.clone().into_location(), at),
        }
    }

    /// Assigns the value of `source`, if it gives one.
    pub(super) fn write_from(&mut self, place: &Value, value: Value, source: &tree::Expr) {
        if let ExprType::Data(ty) = &source.ty {
            self.write(place, value, ty, source.at);
        }
    }

    fn load_unit(&self, place: Place, unit: Type) -> Expr {
        let table = if let Array::Local(id) = place.array { self.tables.get(&id) } else { None };
        match table.zip(place.index.as_const()).and_then(|(table, index)| table.get(index as usize)) {
            Some(&bits) => Expr::constant(unit, bits),
            None => Expr::new(unit, ExprKind::Load(Box::new(place))),
        }
    }

    pub(super) fn load(&self, location: &Location, ty: Type) -> Expr {
        let (place, bit) = location.place();
        let unit = self.load_unit(place, location.unit);
        if ty == location.unit {
            return unit;
        }
        let bits = fold::convert(binary(Shr, unit, bit), fold::unsigned(ty));
        match ty {
            Type::Bool => fold::compare(CompareOp::Ne, bits, Expr::constant(Type::U8, 0)),
            _ => fold::bitcast(bits, ty),
        }
    }

    pub(super) fn store(&mut self, location: &Location, value: Expr) {
        let ((place, bit), unit, ty) = (location.place(), location.unit, value.ty);
        let mut stored = if ty == unit { value } else { fold::convert(fold::bitcast(value, fold::unsigned(ty)), unit) };
        if ty.size() < unit.size() {
            let mask = binary(Shl, Expr::constant(unit, fold::unsigned(ty).mask()), bit.clone());
            let rest = binary(And, self.load_unit(place.clone(), unit), fold::not(mask));
            stored = binary(Or, rest, binary(Shl, stored, bit));
        }
        self.emit(StmtKind::Store(place, stored));
    }

    pub(super) fn indexed(&mut self, base: &tree::Expr, index: &tree::Expr) -> Value {
        let mut values = self.operands([base, index]);
        match (values.remove(0), values.remove(0).into_scalar()) {
            (Value::Rows(rows), row) => Value::Slice(Box::new(rows.row(row))),
            (vector, position) => self.element(&vector.into_slice(), position, base.at, index.at),
        }
    }

    pub(super) fn sliced(
        &mut self,
        base: &tree::Expr,
        [start, end]: [Option<&tree::Expr>; 2],
        is_inclusive: bool,
        at: Span,
    ) -> Value {
        let mut values = self.operands([Some(base), start, end].into_iter().flatten());
        let slice = values.remove(0).into_slice();
        let start = start.map_or(number(0), |_| values.remove(0).into_scalar());
        let end = values.pop().map(|end| with(Add, end.into_scalar(), is_inclusive.into()));
        Value::Slice(Box::new(self.subslice(slice, start, end, at)))
    }

    fn element(&mut self, slice: &Slice, mut index: Expr, base: Span, at: Span) -> Value {
        // The engines check only the unit, whose number is no index of the source and may have wrapped.
        let is_checked = slice.start.is_whole && slice.element.units() == 1 && !slice.is_shaped;
        if let Some(len) = &slice.len
            && !is_checked
            && !self.is_below(&index, len)
        {
            if fold::is_larger(&index, 32) {
                index = self.hold("index", index);
            }
            let which = if slice.is_shaped { format!(" `{}`", self.sources.excerpt(at)) } else { String::new() };
            let message = format!("the index{which} is out of range for `{}`", self.sources.excerpt(base));
            let is_in_range = fold::compare(CompareOp::Lt, index.clone(), len.clone());
            self.assert(is_in_range.clone(), message);
            // This shows that trips keep to their own rows. See `columns`.
            if slice.is_row && self.written.contains(&slice.start.array) && is_in_range.as_const().is_none() {
                self.emit(StmtKind::Assume(is_in_range));
            }
        }
        slice.at(index)
    }

    fn is_below(&self, index: &Expr, len: &Expr) -> bool {
        let bound = if let ExprKind::Var(var) = index.kind { self.bounds.get(&var) } else { None };
        bound.is_some_and(|bound| bound == len || bound.as_const().zip(len.as_const()).is_some_and(|(a, b)| a <= b))
    }

    fn subslice(&mut self, slice: Slice, start: Expr, end: Option<Expr>, at: Span) -> Slice {
        let message = format!("the slice `{}` is out of range", self.sources.excerpt(at));
        let sum = |expr: &Expr| Affine::of(expr, &|_| None);
        // Subtracting first shows that `x[p..p + 4]` has a constant length, whatever `p` is.
        let difference = end.as_ref().or(slice.len.as_ref()).map(|end| sum(end).minus(&sum(&start)));
        let simple = difference.filter(|len| len.terms.len() <= 1 && len.terms.iter().all(|term| term.1 > 0));
        let start = self.share(start);
        let is_whole = slice.start.is_whole && end.is_none() && start.as_const() == Some(0);
        let len = end.clone().or(slice.len.clone()).map(|last| {
            let last = self.share(last);
            if start.as_const() != Some(0) {
                self.assert(fold::compare(CompareOp::Le, start.clone(), last.clone()), &message);
            }
            if let (Some(_), Some(len)) = (end, &slice.len) {
                self.assert(fold::compare(CompareOp::Le, last.clone(), len.clone()), &message);
            }
            simple.map_or_else(|| binary(Sub, last, start.clone()), |len| len.to_expr())
        });
        let start = Location { is_whole, ..slice.start_of(start) };
        Slice { start, len, ..slice }
    }
}

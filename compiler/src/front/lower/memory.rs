//! Indexing, slicing and members, and the loads and stores that they come to.

use super::types::Ty;
use super::value::{Location, Rows, Scalar, Slice, Value};
use super::{Lower, Lowerer};
use crate::analysis::Affine;
use crate::diagnostics::{Code, Diagnostic, Span};
use crate::front::fold::{self, binary, number, with};
use crate::front::syntax::ast::{self, Name};
use codelet_ir::loops::BinaryOp::*;
use codelet_ir::loops::{Array, CompareOp, Expr, ExprKind, Place, StmtKind};
use codelet_ir::types::Type;

impl Location {
    /// The location `count` steps of `size` bytes further on.
    pub(super) fn step(mut self, count: Expr, size: u32) -> Location {
        let unit = self.unit.size();
        if size.is_multiple_of(unit) {
            self.index = binary(Add, self.index, with(Mul, count, size / unit));
        } else {
            self.byte = binary(Add, self.byte, with(Mul, count, size));
        }
        Location { is_whole: false, ..self }
    }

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

impl Slice {
    pub(super) fn at(&self, index: Expr) -> Value {
        Value::Object(self.element.clone(), Box::new(self.start.clone().step(index, self.element.size())))
    }
}

impl<'a> Lowerer<'a> {
    /// Reads a place that holds a scalar, and leaves anything else as it is.
    pub(super) fn read(&mut self, value: Value) -> Value {
        match value {
            Value::Variable(var, loose) => Value::Scalar(Scalar { expr: self.var(var), loose }),
            Value::Object(Ty::Scalar(ty), location) => {
                Value::Scalar(Scalar { expr: self.load(&location, ty), loose: location.loose })
            }
            value => value,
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

    pub(super) fn indexed(&mut self, base: &'a ast::Expr, index: &'a ast::Expr, at: Span) -> Lower<Value> {
        let (bounds, is_inclusive) = match &index.kind {
            ast::ExprKind::Range(first, last, is_inclusive) => {
                ([first.as_deref(), last.as_deref()], Some(*is_inclusive))
            }
            _ => ([Some(index), None], None),
        };
        let mut values = self.in_order(3, |this, before| match before.len().checked_sub(1).map(|n| bounds[n]) {
            None => this.expr(base, None),
            Some(Some(bound)) => this.index(bound).map(Value::from),
            Some(None) => Ok(Value::Unit),
        })?;
        let mut bound = || if let Some(Value::Scalar(scalar)) = values.pop() { Some(scalar.expr) } else { None };
        let (last, first) = (bound(), bound().unwrap_or(number(0)));
        match (&values[0], values[0].as_slice(), is_inclusive) {
            (Value::Rows(rows), _, None) => Ok(Value::Slice(Box::new(rows.row(first)))),
            (Value::Rows(_), ..) => self.error(Code::Type, at, "a vector of vectors is taken one row at a time"),
            (_, Some(slice), None) => self.element(&slice, first, base.at, index.at),
            (_, Some(slice), Some(is_inclusive)) => {
                let end = last.map(|last| with(Add, last, is_inclusive.into()));
                Ok(Value::Slice(Box::new(self.subslice(slice, first, end, at))))
            }
            (value, None, _) => {
                let value = self.read(value.clone());
                let error = Diagnostic::error(Code::Type, base.at, format!("cannot index {value}"));
                self.fail(if value.is_scalar() { error.help("a scalar is used by its name alone") } else { error })
            }
        }
    }

    fn element(&mut self, slice: &Slice, mut index: Expr, base: Span, at: Span) -> Lower<Value> {
        if let Some(len) = &slice.len {
            if let Some((index, len)) = index.as_const().zip(len.as_const()).filter(|(index, len)| index >= len) {
                let message = format!("index {index} is out of range for `{}`, of length {len}", self.excerpt(base));
                return self.error(Code::OutOfRange, at, message);
            }
            // The engines check only the unit, whose number is no index of the source and may have wrapped.
            let is_checked = slice.start.is_whole && slice.element.units() == 1;
            if !is_checked && !self.is_below(&index, len) {
                if fold::is_larger(&index, 32) {
                    index = self.hold("index", index);
                }
                let message = format!("the index is out of range for `{}`", self.excerpt(base));
                self.assert(fold::compare(CompareOp::Lt, index.clone(), len.clone()), message);
            }
        }
        Ok(slice.at(index))
    }

    fn is_below(&self, index: &Expr, len: &Expr) -> bool {
        let bound = if let ExprKind::Var(var) = index.kind { self.bounds.get(&var) } else { None };
        bound.is_some_and(|bound| bound == len || bound.as_const().zip(len.as_const()).is_some_and(|(a, b)| a <= b))
    }

    fn subslice(&mut self, slice: Slice, start: Expr, end: Option<Expr>, at: Span) -> Slice {
        let message = format!("the slice `{}` is out of range", self.excerpt(at));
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
        let start = Location { is_whole, ..slice.start.step(start, slice.element.size()) };
        Slice { element: slice.element, start, len }
    }

    /// The length of a slice, an array or a vector of vectors.
    pub(super) fn length(&mut self, value: &Value, at: Span) -> Lower<Expr> {
        let len = match (value, value.as_slice()) {
            (Value::Rows(rows), _) => rows.len.clone(),
            (_, Some(slice)) => slice.len,
            _ => {
                let value = self.read(value.clone());
                return self.error(Code::Type, at, format!("expected a slice or an array, found {value}"));
            }
        };
        len.map_or_else(
            || {
                let error = Diagnostic::error(Code::Type, at, format!("`{}` has no length", self.excerpt(at)));
                self.fail(error.note("`[T; _]` is a bare pointer").help("slice it, as in `x[..n]`"))
            },
            Ok,
        )
    }

    pub(super) fn member(&mut self, base: &'a ast::Expr, name: &'a Name) -> Lower<Value> {
        let unknown = |value: &Value| {
            Diagnostic::error(Code::UnknownName, name.at, format!("{value} has no member `{}`", name.text))
        };
        let value = self.operand(base, None)?;
        match &value {
            Value::Object(Ty::Record(record), location) => {
                let Some(member) = record.members.iter().find(|member| member.name == name.text) else {
                    let names = record.members.iter().map(|member| member.name.as_str());
                    return self.fail(unknown(&value).suggest(&name.text, names));
                };
                Ok(Value::Object(member.ty.clone(), Box::new(location.clone().step(number(1), member.offset))))
            }
            _ if value.location().is_none() => self.fail(unknown(&value)),
            _ if name.text == "len" => self.length(&value, base.at).map(Value::from),
            _ => self.fail(unknown(&value).help("its length is `.len`")),
        }
    }
}

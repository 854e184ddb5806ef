//! Array and record values: literals, constant tables and copies. All live in local arrays until `promote`.

use super::types::Ty;
use super::value::{Location, Owner, OwnerKind, Value};
use super::{Failed, Lower, Lowerer};
use crate::diagnostics::{Code, Diagnostic, Span};
use crate::front::fold::{self, number};
use crate::front::program::defined_twice;
use crate::front::promote::MOST_PROMOTED;
use crate::front::syntax::ast::{self, Name};
use codelet_ir::loops::{Array, Block, Expr, For, LocalArray, LocalId, Place, Range, Stmt, StmtKind};
use codelet_ir::types::Type;

impl<'a> Lowerer<'a> {
    /// New memory for a value of type `ty`.
    pub(super) fn temporary(&mut self, name: &str, ty: &Ty) -> Location {
        self.locals.push(LocalArray { name: name.to_owned(), ty: ty.unit(), len: ty.units() });
        let owner = Owner { name: name.to_owned(), at: Span::default(), kind: OwnerKind::Temporary };
        Location::start(Array::Local(LocalId(self.locals.len() as u32 - 1)), ty.unit(), owner)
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
    fn scalars(&mut self, value: &Value, offset: u32, into: &mut Vec<(u32, Expr)>, at: Span) -> Lower<()> {
        self.descend(at, |this| match this.read(value.clone()) {
            Value::Scalar(scalar) => {
                into.push((offset, scalar.expr));
                Ok(())
            }
            Value::Object(ty, location) => {
                let parts: Vec<(Ty, u32)> = match &ty {
                    Ty::Array(element, len) => (0..*len).map(|n| ((**element).clone(), n * element.size())).collect(),
                    Ty::Record(record) => record.members.iter().map(|part| (part.ty.clone(), part.offset)).collect(),
                    Ty::Scalar(_) => Vec::new(),
                };
                parts.into_iter().try_for_each(|(ty, start)| {
                    let part = Value::Object(ty, Box::new(location.clone().step(number(1), start)));
                    this.scalars(&part, offset + start, into, at)
                })
            }
            _ => Err(Failed),
        })
    }

    /// Puts parts, each with its offset, together as one value: a table if all are constant.
    fn assemble(&mut self, ty: Ty, parts: Vec<(Value, u32)>, at: Span) -> Lower<Location> {
        let (unit, mut scalars) = (ty.unit(), Vec::new());
        for (part, offset) in parts {
            self.scalars(&part, offset, &mut scalars, at)?;
        }
        let mut units = vec![Expr::constant(unit, 0); ty.units() as usize];
        for (offset, scalar) in scalars {
            let slot = &mut units[(offset / unit.size()) as usize];
            *slot = if scalar.ty == unit {
                scalar
            } else {
                let bits = fold::unsigned(scalar.ty);
                let bits = fold::convert(fold::bitcast(scalar, bits), unit);
                let moved = fold::with(codelet_ir::loops::BinaryOp::Shl, bits, offset % unit.size() * 8);
                fold::binary(codelet_ir::loops::BinaryOp::Or, slot.clone(), moved)
            };
        }
        let mut location = self.temporary("table", &ty);
        if let (Some(table), Array::Local(id)) = (units.iter().map(Expr::as_const).collect(), location.array) {
            self.tables.insert(id, table);
            location.owner = Owner { name: self.excerpt(at), at, kind: OwnerKind::Constant }.into();
        } else {
            for (index, value) in (0..).zip(units) {
                self.store(&location.clone().step(number(index), unit.size()), value);
            }
        }
        Ok(location)
    }

    pub(super) fn array_literal(&mut self, elements: &'a [ast::Expr], want: Option<Type>, at: Span) -> Lower<Value> {
        let values = self.alike(&elements.iter().collect::<Vec<_>>(), want)?;
        let values: Vec<_> = values.into_iter().zip(elements.iter().map(|element| element.at)).collect();
        let (element, parts, loose) = if values[0].0.is_scalar() {
            let (exprs, loose) = self.unify(values, want)?;
            (Ty::Scalar(exprs[0].ty), exprs.into_iter().map(Value::from).collect(), loose)
        } else {
            let (element, mut first) = self.fixed_object(values[0].0.clone(), values[0].1)?;
            let mut parts = Vec::new();
            for (value, at) in values {
                match &value {
                    Value::Object(ty, part) if *ty == element && !first.loose.is_firm() && !part.loose.is_firm() => {
                        first.loose.join(&part.loose);
                        parts.push(value);
                    }
                    _ => parts.push(Value::Object(element.clone(), Box::new(self.object_of(value, &element, at)?))),
                }
            }
            (element, parts, first.loose)
        };
        let offsets = (0..).step_by(element.size() as usize);
        let ty = self.array_type(element, parts.len() as u32, at)?;
        let location = self.assemble(ty.clone(), parts.into_iter().zip(offsets).collect(), at)?;
        Ok(Value::Object(ty, Box::new(Location { loose, ..location })))
    }

    pub(super) fn repeat_literal(
        &mut self,
        element: &'a ast::Expr,
        count: &'a ast::Expr,
        want: Option<Type>,
        at: Span,
    ) -> Lower<Value> {
        let value = self.operand(element, want)?;
        let (element, value, loose) = if value.is_scalar() {
            let scalar = self.scalar(value, want, element.at)?;
            (Ty::Scalar(scalar.expr.ty), self.hold("t", scalar.expr).into(), scalar.loose)
        } else {
            let (ty, location) = self.fixed_object(value, element.at)?;
            let loose = location.loose.clone();
            (ty.clone(), Value::Object(ty, Box::new(Location { loose: Default::default(), ..location })), loose)
        };
        let count = self.constant_u32(count)?;
        let ty = self.array_type(element.clone(), count, at)?;
        let location = if self.is_static || ty.units() <= MOST_PROMOTED {
            self.assemble(ty.clone(), (0..count).map(|n| (value.clone(), n * element.size())).collect(), at)?
        } else {
            let location = self.temporary("array", &ty);
            self.repeat(count, |this, index| {
                let place = Value::Object(element.clone(), Box::new(location.clone().step(index, element.size())));
                this.write(&place, value, at)
            })?;
            location
        };
        Ok(Value::Object(ty, Box::new(Location { loose, ..location })))
    }

    fn repeat(&mut self, count: u32, trip: impl FnOnce(&mut Self, Expr) -> Lower<()>) -> Lower<()> {
        let index = self.new_var("i", Type::U32, false);
        let (body, result): (Vec<Stmt>, _) = self.collect(|this| trip(this, this.var(index)));
        let range = Range { index, start: number(0), end: number(count), grain: None };
        self.emit(StmtKind::For(For { range, lockstep: 1, body }));
        result
    }

    pub(super) fn record_literal(&mut self, name: &'a Name, given: &'a [(Name, ast::Expr)], at: Span) -> Lower<Value> {
        let Ty::Record(record) = self.named_type(name)? else {
            return self.error(Code::Type, name.at, format!("`{}` is not a record", name.text));
        };
        let mut offsets = Vec::new();
        let values = self.in_order(given.len(), |this, before| {
            let (name, value) = &given[before.len()];
            if let Some((first, _)) = given[..before.len()].iter().find(|(other, _)| other.text == name.text) {
                return this.fail(defined_twice(name, first.at));
            }
            let Some(member) = record.members.iter().find(|member| member.name == name.text) else {
                let message = format!("`{}` has no member `{}`", record.name, name.text);
                let names = record.members.iter().map(|member| member.name.as_str());
                return this.fail(Diagnostic::error(Code::UnknownName, name.at, message).suggest(&name.text, names));
            };
            offsets.push(member.offset);
            if let Some(ty) = member.ty.as_scalar() {
                return this.typed(value, ty).map(Value::from);
            }
            let part = this.expr(value, member.ty.peel().1.as_scalar())?;
            Ok(Value::Object(member.ty.clone(), Box::new(this.object_of(part, &member.ty, value.at)?)))
        })?;
        if let Some(missing) = record.members.iter().find(|member| !offsets.contains(&member.offset)) {
            return self.error(Code::Arguments, at, format!("the member `{}` is missing", missing.name));
        }
        let ty = Ty::Record(record);
        let location = self.assemble(ty.clone(), values.into_iter().zip(offsets).collect(), at)?;
        Ok(Value::Object(ty, Box::new(location)))
    }

    /// An array, a record, or a slice of constant length.
    pub(super) fn fixed_object(&mut self, value: Value, at: Span) -> Lower<(Ty, Location)> {
        match self.read(value) {
            Value::Object(ty, location) => Ok((ty, *location)),
            Value::Slice(slice) if let Some(len) = slice.len.as_ref().and_then(Expr::as_const) => {
                Ok((self.array_type(slice.element, len, at)?, slice.start))
            }
            value @ (Value::Slice(_) | Value::Rows(_)) => {
                let error = Diagnostic::error(Code::Type, at, format!("{value} has no constant length"));
                self.fail(error.help("copy its elements in a `for` loop"))
            }
            value => self.error(Code::Type, at, format!("expected an array or a record, found {value}")),
        }
    }

    /// Where `value` is, which must have the type `needed`.
    pub(super) fn object_of(&mut self, value: Value, needed: &Ty, at: Span) -> Lower<Location> {
        let (found, location) = self.fixed_object(value, at)?;
        self.settle(&location.loose, found.unit(), needed.unit());
        if found != *needed {
            return self.error(Code::Type, at, format!("expected `{needed}`, found `{found}`"));
        }
        Ok(Location { loose: Default::default(), ..location })
    }

    /// Copies a value. The two places may overlap.
    pub(super) fn copy(&mut self, ty: &Ty, mut from: Location, mut to: Location, at: Span) -> Lower<()> {
        for expr in from.exprs_mut().chain(to.exprs_mut()) {
            *expr = self.share(expr.clone());
        }
        if from.array == to.array {
            let between = self.temporary("copy", ty);
            self.copy(ty, from, between.clone(), at)?;
            from = between;
        }
        let unit = ty.unit();
        let copy_unit = |this: &mut Self, index: Expr| {
            let value = this.load(&from.clone().step(index.clone(), unit.size()), unit);
            this.store(&to.clone().step(index, unit.size()), value);
            this.spend(1, at)
        };
        if ty.units() > MOST_PROMOTED {
            return self.repeat(ty.units(), copy_unit);
        }
        (0..ty.units()).try_for_each(|index| copy_unit(self, number(index)))
    }
}

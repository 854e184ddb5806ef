//! The fields of a vertex or exported function: their layouts, their lengths, and the facts required of them.

use super::checked::{Cause, Checked, Permission};
use super::known::{Known, Memory, RowLength, Term};
use super::resolve::Meaning;
use super::tree::{self, Binding, ExprKind};
use super::types::{ExprType, Ty};
use super::{Check, Checker, Failed};
use crate::diagnostics::{Code, Diagnostic, Span};
use crate::front::limits;
use crate::front::syntax::ast::{self, Length, Name, Param, TypeExpr, TypeKind};
use codelet_ir::loops;
use codelet_ir::signature::*;
use codelet_ir::target::Target;
use codelet_ir::types::Type;
use std::rc::Rc;

const MOST_ALIGNMENT: u32 = 4096;

/// Each scaled pointer, and the alignment that it needs.
const SCALED: [(&str, Layout, u32); 3] = [
    ("scaled32", Layout::ScaledPtr32, 4),
    ("scaled64", Layout::ScaledPtr64, 8),
    ("scaled128", Layout::ScaledPtr128, 16),
];

/// The length of one dimension of a field.
#[derive(Clone)]
struct Side {
    /// `Unknown` if the length is `given`.
    extent: Extent,
    given: Option<Rc<tree::Expr>>,
    /// `None` for a bare pointer.
    len: Option<Term>,
    /// The further sides of an array that has several.
    inner: Vec<(Rc<tree::Expr>, Term)>,
}

/// The fields of one instance while they are worked out.
struct Fields<'a> {
    params: &'a [Param],
    /// `None` until done; `started` tells a cycle.
    sides: Vec<Option<Check<Vec<Side>>>>,
    started: Vec<bool>,
    done: Vec<tree::Field>,
}

fn stored_length(field: FieldId) -> Term {
    Term::new(Type::U32, loops::ExprKind::Len(field, None))
}

impl<'a> Checker<'a> {
    /// Binds the name of each field, and describes them all.
    pub(super) fn fields(&mut self, params: &'a [Param]) -> Check<Vec<tree::Field>> {
        if let Some(extra) = params.get(limits::FIELDS) {
            return self.error(Code::Limit, extra.name.at, format!("there are over {} fields", limits::FIELDS));
        }
        let count = params.len();
        let mut fields = Fields { params, sides: vec![None; count], started: vec![false; count], done: Vec::new() };
        (0..count).for_each(|number| self.field_in_turn(&mut fields, number));
        match fields.sides.into_iter().filter_map(|sides| sides?.err()).max() {
            Some(failed) => Err(failed),
            None => Ok(fields.done),
        }
    }

    /// The number of the field that a name stands for.
    fn field_number(&self, params: &[Param], name: &Name) -> Option<usize> {
        let Meaning::Local(at) = self.names.meaning(name) else { return None };
        params.iter().position(|param| param.name.at == at)
    }

    /// Works out a field after those that its lengths name, wherever they are declared.
    fn field_in_turn(&mut self, fields: &mut Fields<'a>, number: usize) {
        if std::mem::replace(&mut fields.started[number], true) {
            return;
        }
        let (param, mut named) = (&fields.params[number], Vec::new());
        param.ty.names(&mut |name| named.extend(self.field_number(fields.params, name)));
        let is_cyclic = named.into_iter().any(|other| {
            self.field_in_turn(fields, other);
            fields.sides[other].is_none()
        });
        let sides = if is_cyclic {
            self.error(Code::Cycle, param.ty.at, format!("the length of `{}` depends on itself", param.name.text))
        } else {
            self.field(fields, FieldId(number as u32))
        };
        if let Err(failed) = sides {
            self.pass.bound.insert(param.name.at, Err(failed));
        }
        fields.sides[number] = Some(sides);
    }

    fn field(&mut self, fields: &mut Fields<'a>, id: FieldId) -> Check<Vec<Side>> {
        let param = &fields.params[id.0 as usize];
        let (levels, element) = (param.ty.levels(), self.element_type(&param.ty)?);
        if element.as_tuple().is_some() {
            let error = Diagnostic::error(Code::Layout, param.ty.at, "a field cannot hold tuples");
            return self.fail(error.help("declare a `struct`"));
        }
        let mut declared = self.scalar_field(param, &element)?;
        let (mut sides, mut dimensions) = (Vec::new(), Vec::new());
        for level in 0..levels.len() - 1 {
            let side = self.side(fields, id, level)?;
            let layout = self.layout(&levels, level, &side.extent, declared.align)?;
            dimensions.push(Dimension { layout, extent: side.extent.clone() });
            sides.push(side);
        }
        match &dimensions[..] {
            [] => {}
            [only] => declared.shape = Shape::Vector(only.clone()),
            [outer, inner, ..] => declared.shape = Shape::Rows { outer: outer.clone(), inner: inner.clone() },
        }
        let (ty, known) = self.field_value(element.clone(), &declared.shape, &sides);
        let permission = match declared.shape {
            Shape::Member => Permission::PlainMember,
            _ if declared.is_written() => Permission::Writable,
            _ => Permission::read_only(&declared.name, param.name.at.to(param.ty.at), Cause::Input),
        };
        let value = Checked { permission, ..Checked::new(ExprKind::Atom, ty, known, param.name.at) };
        let is_copied = param.is_mutable && param.access.is_none();
        let definition = self.bind(&param.name, if is_copied { Binding::Mutable } else { Binding::Alias }, &value);
        let lengths = sides.iter().map(|side| side.given.clone()).collect();
        let inner_sides = sides.iter().flat_map(|side| &side.inner).map(|(given, _)| given.clone()).collect();
        fields.done.push(tree::Field { id, definition, element, declared, lengths, inner_sides });
        Ok(sides)
    }

    /// Describes a field as if it had no brackets.
    fn scalar_field(&mut self, param: &'a Param, element: &Ty) -> Check<Field> {
        let (levels, name, is_plain) = (param.ty.levels(), param.name.text.clone(), param.access.is_none());
        let depth = levels.len() - 1;
        let error = |message: &str| Diagnostic::error(Code::Layout, param.ty.at, message);
        if depth > 2 {
            return self.fail(
                error("a field has at most two levels of vectors").help("give it sides, as in `[f32; a, b, c]`"),
            );
        }
        if is_plain && (depth > 0 || element.as_scalar().is_none()) {
            let help = format!("write `{name}: in {}`, or `out` or `inout`", self.sources.excerpt(param.ty.at));
            return self
                .fail(error("only a scalar can be a plain member").help(help).replace(param.ty.at.before(), "in "));
        }
        let field = Field {
            name,
            ty: element.unit(),
            record: self.record_layout(element, param.ty.at)?,
            access: param.access.unwrap_or(Access::In),
            shape: if is_plain { Shape::Member } else { Shape::Scalar },
            sides: Vec::new(),
            align: self.alignment(&levels, element.unit().size())?,
            interleaved: levels.iter().any(|level| level.word("interleaved").is_some()),
            at: self.sources.position(param.name.at),
        };
        let scalar = levels[depth];
        let has_vector_layout = scalar.like.is_some() || scalar.words.iter().any(|word| word.text != "interleaved");
        if has_vector_layout || is_plain && scalar.has_layout() {
            return self.error(Code::Layout, scalar.at, "a layout belongs after the bracket of a vector");
        }
        Ok(field)
    }

    fn field_value(&mut self, element: Ty, shape: &Shape, sides: &[Side]) -> (ExprType, Known) {
        let address = self.pass.symbols.fresh(Type::U32);
        match (sides, &element) {
            ([], Ty::Scalar(ty)) if *shape == Shape::Member => {
                ((*ty).into(), Known::Scalar(self.pass.symbols.fresh(*ty)))
            }
            ([], Ty::Scalar(ty)) => ((*ty).into(), Known::Variable { in_memory: true }),
            ([], _) => (ExprType::Data(element.clone()), Known::object(&element, address, None)),
            ([only], _) if !only.inner.is_empty() => {
                let sides: Vec<Term> = only.len.iter().chain(only.inner.iter().map(|side| &side.1)).cloned().collect();
                (ExprType::Shaped(element, sides.len()), Known::view(address, sides))
            }
            ([only], _) => (ExprType::Slice(element), Known::slice(address, None, only.len.clone())),
            ([outer, inner, ..], _) => {
                let row_len = match (&inner.len, &inner.given) {
                    (None, _) => RowLength::Absent,
                    (Some(len), Some(_)) => RowLength::Shared(len.clone()),
                    (Some(_), None) => RowLength::Stored,
                };
                let rows = Memory { address, table: None, len: outer.len.clone(), row_len };
                (ExprType::Rows(element), Known::Memory(Box::new(rows)))
            }
        }
    }

    fn record_layout(&mut self, element: &Ty, at: Span) -> Check<Option<Record>> {
        let Ty::Record(record) = element else { return Ok(None) };
        let mut members = Vec::new();
        let mut pending: Vec<_> =
            record.members.iter().rev().map(|m| (m.name.clone(), m.ty.clone(), m.offset)).collect();
        while let Some((name, ty, offset)) = pending.pop() {
            self.spend(1, 0, at)?;
            match (&ty, ty.peel()) {
                (_, (depth, Ty::Scalar(scalar))) => {
                    members.push(RecordMember { name, ty: *scalar, offset, len: (depth > 0).then(|| ty.units()) });
                }
                (Ty::Record(inner), _) => pending.extend(
                    inner.members.iter().rev().map(|m| (format!("{name}_{}", m.name), m.ty.clone(), offset + m.offset)),
                ),
                (Ty::Array(inner, len), _) => {
                    pending.extend(
                        (0..*len).rev().map(|n| (format!("{name}_{n}"), (**inner).clone(), offset + n * inner.size())),
                    );
                }
                (Ty::Scalar(_), _) => {}
            }
        }
        Ok(Some(Record { name: record.name.clone(), units: element.units(), members }))
    }

    fn alignment(&mut self, levels: &[&'a TypeExpr], natural: u32) -> Check<u32> {
        let data = levels[levels.len().saturating_sub(2)];
        let implied = SCALED.iter().filter(|row| data.word(row.0).is_some()).map(|row| row.2);
        let mut align = implied.fold(natural, u32::max);
        for given in levels.iter().filter_map(|level| level.align.as_deref()) {
            let bytes = self.constant_u32(given)?;
            if !bytes.is_power_of_two() || bytes > MOST_ALIGNMENT {
                let message = format!("an alignment is a power of two up to {MOST_ALIGNMENT}, in bytes");
                return self.error(Code::Layout, given.at, message);
            }
            align = align.max(bytes);
        }
        Ok(align)
    }

    fn field_named(&mut self, params: &[Param], name: &Name) -> Check<FieldId> {
        match (self.field_number(params, name), self.names.meaning(name)) {
            (Some(number), _) => Ok(FieldId(number as u32)),
            (None, Meaning::Unresolved) => Err(Failed::Unknown),
            (None, _) => self.error(Code::UnknownName, name.at, format!("there is no field `{}`", name.text)),
        }
    }

    /// A `like` stands for its own bracket and those inside it that give no length.
    fn side(&mut self, fields: &Fields<'a>, id: FieldId, level: usize) -> Check<Side> {
        let levels = fields.params[id.0 as usize].ty.levels();
        let like = levels[..=level].iter().rev().find_map(|ty| ty.like.as_ref());
        match (&levels[level].kind, like) {
            (TypeKind::Vector(_, Length::Stored), Some(name)) => self.side_like(fields, name, level, levels.len() - 1),
            (_, Some(name)) if levels[level].like.is_some() => {
                self.error(Code::Layout, name.at, "a vector has a length or `like`, not both")
            }
            (TypeKind::Vector(_, Length::Given(_) | Length::Sides(_)), _) => {
                let sides = levels[level].sides().into_iter().map(|side| self.given_side(side, levels[level].at));
                let mut inner = sides.collect::<Check<Vec<_>>>()?;
                let (given, len) = inner.remove(0);
                Ok(Side { extent: Extent::Unknown, given: Some(given), len: Some(len), inner })
            }
            (TypeKind::Vector(_, Length::Unknown), _) => {
                Ok(Side { extent: Extent::Unknown, given: None, len: None, inner: Vec::new() })
            }
            _ => {
                let len = Some(self.pass.symbols.fresh(Type::U32));
                Ok(Side { extent: Extent::Stored, given: None, len, inner: Vec::new() })
            }
        }
    }

    /// A length in the type at `at`.
    fn given_side(&mut self, side: Option<&'a ast::Expr>, at: Span) -> Check<(Rc<tree::Expr>, Term)> {
        let Some(side) = side else {
            let error = Diagnostic::error(Code::Layout, at, "every side of a field needs a length");
            return self.fail(error.help("add a member for it, as in `x: in [f32; rows, cols], rows: u32, cols: u32`"));
        };
        let len = self.statically("a length", side.at, |this| this.index(side))?;
        let term = len.term().clone();
        if term.any(&mut |part| matches!(part.kind, loops::ExprKind::Load(_) | loops::ExprKind::WorkerId)) {
            return self.fail(super::not_a_length(len.at));
        }
        Ok((Rc::new(len.expr), term))
    }

    /// Side `level` of a field that has `depth` of them, and the shape of the field `name`.
    fn side_like(&mut self, fields: &Fields<'a>, name: &Name, level: usize, depth: usize) -> Check<Side> {
        let id = self.field_named(fields.params, name)?;
        let sides = fields.sides[id.0 as usize].clone().expect("a model is worked out first")?;
        let Some(model) = sides.get(level).cloned() else {
            return self.error(Code::Layout, name.at, format!("`{}` has too few levels of vectors", name.text));
        };
        let extent = match model.extent {
            Extent::Stored if sides.len() != depth => Extent::Computed(stored_length(id)),
            Extent::Stored | Extent::Unknown if model.given.is_none() => Extent::Like(id),
            extent => extent,
        };
        let inner = if depth == 1 { model.inner } else { Vec::new() };
        Ok(Side { extent, inner, ..model })
    }

    fn layout(&mut self, levels: &[&'a TypeExpr], level: usize, extent: &Extent, align: u32) -> Check<Layout> {
        let (is_stored, is_table) = (*extent == Extent::Stored, levels.len() == 3 && level == 0);
        let delta = levels[0].word("delta").filter(|_| level > 0);
        let mut words = delta.into_iter().chain(&levels[level].words).filter(|word| word.text != "interleaved");
        let Some(word) = words.next() else { return Ok(if is_stored { Layout::Span } else { Layout::OnePtr }) };
        let error = |why: &str| Diagnostic::error(Code::Layout, word.at, format!("`{}` {why}", word.text));
        if let Some(second) = words.next() {
            return self.fail(error("is one of two layouts for this vector").label(second.at, "this is the other"));
        }
        let target = self.target.unwrap_or_default();
        let exists = |layout: Layout| layout.exists_on(target);
        let layout = match word.text.as_str() {
            "short" => Layout::ShortSpan,
            "delta" if is_table || delta.is_some() => Layout::DeltaElements,
            "delta" => return self.fail(error("describes a vector of vectors").help("write `[[T]] delta`")),
            "compact" => {
                let align = if is_table { 4 } else { align };
                SCALED.iter().rev().find(|row| row.2 <= align && exists(row.1)).map_or(Layout::OnePtr, |row| row.1)
            }
            name => SCALED.iter().find(|row| row.0 == name).map_or(Layout::OnePtr, |row| row.1),
        };
        if !exists(layout) && self.target.is_some() {
            let error = error(&format!("does not exist on {target}"));
            return self.fail(if target == Target::Ipu1 { error } else { error.help("`compact` suits every target") });
        }
        match (matches!(layout, Layout::ShortSpan | Layout::DeltaElements), is_stored) {
            (true, false) => self.fail(error("holds its own length").help("leave out the length or `like`")),
            (false, true) => self.fail(error("is a bare pointer").help("give a length, as in `[T; n]` or `[T; _]`")),
            _ => Ok(layout),
        }
    }

    /// The pairs of fields that `apart(names)` keeps apart.
    pub(super) fn apart(&mut self, params: &[Param], names: &[ast::Expr]) -> Check<Vec<(FieldId, FieldId)>> {
        let (mut ids, mut pairs) = (Vec::new(), Vec::new());
        for name in names {
            let id = name.as_name().map(|name| self.field_named(params, name)).transpose()?;
            let is_apt = |id: &FieldId| params[id.0 as usize].access.is_some() && !ids.contains(id) && names.len() > 1;
            let Some(id) = id.filter(is_apt) else {
                let message = "`apart` takes two or more different fields that are not plain members";
                return self.error(Code::Arguments, name.at, message);
            };
            pairs.extend(ids.iter().map(|earlier| (*earlier, id)));
            ids.push(id);
        }
        Ok(pairs)
    }

    pub(super) fn requirement(&mut self, condition: &'a ast::Expr) -> Check<tree::Expr> {
        let fact = self.typed(condition, Type::Bool)?.expr;
        if fact.constant == Some(0) {
            return self.error(Code::OutOfRange, condition.at, "this requirement can never be met");
        }
        Ok(fact)
    }
}

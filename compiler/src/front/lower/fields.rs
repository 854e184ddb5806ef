//! The fields of a vertex or exported function: their layouts, their lengths, and the facts required of them.

use super::types::Ty;
use super::value::{Location, Owner, OwnerKind, Rows, Slice, Value};
use super::{Failed, Lower, Lowerer};
use crate::diagnostics::{Code, Diagnostic, Span};
use crate::front::program::defined_twice;
use crate::front::syntax::ast::{self, Length, Name, Param, TypeExpr, TypeKind};
use crate::front::{fold, limits};
use codelet_ir::loops::{Array, Expr, ExprKind};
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

impl TypeExpr {
    /// This type and those in its brackets, outermost first.
    fn levels(&self) -> Vec<&TypeExpr> {
        let inner = |ty: &&TypeExpr| matches!(ty.kind, TypeKind::Vector(..));
        let mut levels = vec![self];
        while let Some(TypeKind::Vector(element, _)) = levels.last().filter(|ty| inner(ty)).map(|ty| &ty.kind) {
            levels.push(element);
        }
        levels
    }

    fn word(&self, word: &str) -> Option<&Name> {
        self.words.iter().find(|name| name.text == word)
    }
}

fn dimensions(shape: &Shape) -> Vec<&Dimension> {
    match shape {
        Shape::Member | Shape::Scalar => Vec::new(),
        Shape::Vector(dimension) => vec![dimension],
        Shape::Rows { outer, inner } => vec![outer, inner],
    }
}

/// The fields of one instance while they are worked out.
struct Fields<'a> {
    params: &'a [Param],
    /// `None` until done; `started` tells a cycle.
    done: Vec<Option<Field>>,
    started: Vec<bool>,
}

impl<'a> Lowerer<'a> {
    /// Binds the name of each field, and describes them all.
    pub(super) fn fields(&mut self, params: &'a [Param]) -> Lower<Vec<Field>> {
        if let Some(extra) = params.get(limits::FIELDS) {
            return self.error(Code::Limit, extra.name.at, format!("there are over {} fields", limits::FIELDS));
        }
        let mut fields = Fields { params, done: vec![None; params.len()], started: vec![false; params.len()] };
        for (number, param) in params.iter().enumerate() {
            if let Some(first) = params[..number].iter().find(|other| other.name.text == param.name.text) {
                return self.fail(defined_twice(&param.name, first.name.at));
            }
        }
        for number in 0..params.len() {
            self.field_in_turn(&mut fields, number);
        }
        fields.done.into_iter().collect::<Option<_>>().ok_or(Failed)
    }

    /// Works out a field after those that its lengths name, wherever they are declared.
    fn field_in_turn(&mut self, fields: &mut Fields<'a>, number: usize) {
        if std::mem::replace(&mut fields.started[number], true) {
            return;
        }
        let param = &fields.params[number];
        let mut named = Vec::new();
        param.ty.names(&mut |name| named.extend(fields.params.iter().position(|other| other.name.text == name.text)));
        for other in named {
            if fields.started[other] && self.local(&fields.params[other].name.text).is_none() {
                let message = format!("the length of `{}` depends on itself", param.name.text);
                self.errors.push(Diagnostic::error(Code::Cycle, param.ty.at, message));
                return self.bind(&param.name, Value::Poison);
            }
            self.field_in_turn(fields, other);
        }
        let value = self.field(fields, FieldId(number as u32)).map(|(field, value)| {
            fields.done[number] = Some(field);
            value
        });
        self.bind(&param.name, value.unwrap_or(Value::Poison));
    }

    fn field(&mut self, fields: &Fields<'a>, id: FieldId) -> Lower<(Field, Value)> {
        let param = &fields.params[id.0 as usize];
        let (levels, name) = (param.ty.levels(), param.name.text.clone());
        let (depth, element) = (levels.len() - 1, self.named_type(param.ty.peel().1)?);
        let error = |message: &str| Diagnostic::error(Code::Layout, param.ty.at, message);
        if depth > 2 {
            return self
                .fail(error("a field has at most two levels of vectors").help("flatten one, or use a `struct`"));
        }
        if param.access.is_none() && (depth > 0 || element.as_scalar().is_none()) {
            let help = format!("write `{name}: in {}`, or `out` or `inout`", self.excerpt(param.ty.at));
            return self.fail(error("only a scalar can be a plain member").help(help));
        }
        let mut field = Field {
            name: name.clone(),
            ty: element.unit(),
            record: self.record_layout(&element, param.ty.at)?,
            access: param.access.unwrap_or(Access::In),
            shape: if param.access.is_some() { Shape::Scalar } else { Shape::Member },
            align: self.alignment(&levels, element.unit().size())?,
            interleaved: levels.iter().any(|level| level.word("interleaved").is_some()),
            at: self.sources.position(param.name.at),
        };
        let scalar = levels[depth];
        let is_plain = param.access.is_none();
        if scalar.like.is_some()
            || scalar.words.iter().any(|word| is_plain || word.text != "interleaved")
            || is_plain && scalar.align.is_some()
        {
            return self.fail(Diagnostic::error(
                Code::Layout,
                scalar.at,
                "a layout belongs after the bracket of a vector",
            ));
        }
        let mut dimensions = Vec::new();
        for level in 0..depth {
            let extent = self.extent(fields, &levels, level)?;
            dimensions.push(Dimension { layout: self.layout(&levels, level, &extent, field.align)?, extent });
        }
        let len = |level: usize| match &dimensions[level].extent {
            Extent::Stored => (None, Some(id)),
            Extent::Computed(len) => (Some(len.clone()), None),
            Extent::Like(other) => {
                match fields.done[other.0 as usize].as_ref().map(|other| self::dimensions(&other.shape)[level]) {
                    Some(Dimension { extent: Extent::Computed(len), .. }) => (Some(len.clone()), None),
                    Some(Dimension { extent: Extent::Stored, .. }) => (None, Some(*other)),
                    _ => (None, None),
                }
            }
            Extent::Unknown => (None, None),
        };
        let outer_len = || len(0).0.or(len(0).1.map(|id| Expr::new(Type::U32, ExprKind::Len(id, None))));
        let kind = if field.is_written() { OwnerKind::Writable } else { OwnerKind::Input };
        let start =
            Location::start(Array::Field(id), field.ty, Owner { name, at: param.name.at.to(param.ty.at), kind });
        let value = match &dimensions[..] {
            [] if is_plain => Expr::new(field.ty, ExprKind::Member(id)).into(),
            [] => Value::Object(element, Box::new(Location { is_whole: false, ..start })),
            [only] => {
                field.shape = Shape::Vector(only.clone());
                Value::Slice(Box::new(Slice { element, start, len: outer_len() }))
            }
            [outer, inner, ..] => {
                field.shape = Shape::Rows { outer: outer.clone(), inner: inner.clone() };
                Value::Rows(Rc::new(Rows {
                    each: Slice { element, start, len: len(1).0 },
                    len: outer_len(),
                    lengths: len(1).1,
                }))
            }
        };
        Ok((field, value))
    }

    fn record_layout(&mut self, element: &Ty, at: Span) -> Lower<Option<Record>> {
        let Ty::Record(record) = element else { return Ok(None) };
        let mut members = Vec::new();
        let mut pending: Vec<_> =
            record.members.iter().rev().map(|m| (m.name.clone(), m.ty.clone(), m.offset)).collect();
        while let Some((name, ty, offset)) = pending.pop() {
            self.spend(1, at)?;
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

    fn alignment(&mut self, levels: &[&'a TypeExpr], natural: u32) -> Lower<u32> {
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

    fn field_named(&mut self, params: &[Param], name: &Name) -> Lower<FieldId> {
        let Some(number) = params.iter().position(|param| param.name.text == name.text) else {
            let error = Diagnostic::error(Code::UnknownName, name.at, format!("there is no field `{}`", name.text));
            return self.fail(error.suggest(&name.text, params.iter().map(|param| param.name.text.as_str())));
        };
        Ok(FieldId(number as u32))
    }

    /// A `like` stands for its own bracket and those inside it that give no length.
    fn extent(&mut self, fields: &Fields<'a>, levels: &[&'a TypeExpr], level: usize) -> Lower<Extent> {
        let like = levels[..=level].iter().rev().find_map(|ty| ty.like.as_ref());
        match (&levels[level].kind, like) {
            (TypeKind::Vector(_, Length::Stored), Some(name)) => {
                let id = self.field_named(fields.params, name)?;
                let model = dimensions(&fields.done[id.0 as usize].as_ref().ok_or(Failed)?.shape);
                match model.get(level).map(|dimension| &dimension.extent) {
                    None => self.error(Code::Layout, name.at, format!("`{}` has too few levels of vectors", name.text)),
                    Some(Extent::Like(first)) => Ok(Extent::Like(*first)),
                    Some(Extent::Stored) if model.len() == levels.len() - 1 => Ok(Extent::Like(id)),
                    Some(Extent::Stored) if level == 0 => {
                        Ok(Extent::Computed(Expr::new(Type::U32, ExprKind::Len(id, None))))
                    }
                    Some(Extent::Computed(len)) => Ok(Extent::Computed(len.clone())),
                    Some(_) => Ok(Extent::Like(id)),
                }
            }
            (_, Some(name)) if levels[level].like.is_some() => {
                self.error(Code::Layout, name.at, "a vector has a length or `like`, not both")
            }
            (TypeKind::Vector(_, Length::Given(len)), _) => {
                let value = self.statically("a length", len.at, |this| this.index(len))?;
                if !is_known_at_launch(&value) || fold::is_larger(&value, 1000) {
                    let error =
                        Diagnostic::error(Code::Layout, len.at, "a length is made of plain members and other lengths");
                    return self.fail(error.help("for a length that is in memory, write `[T; _]`"));
                }
                Ok(Extent::Computed(value))
            }
            (TypeKind::Vector(_, Length::Unknown), _) => Ok(Extent::Unknown),
            _ => Ok(Extent::Stored),
        }
    }

    fn layout(&mut self, levels: &[&'a TypeExpr], level: usize, extent: &Extent, align: u32) -> Lower<Layout> {
        let (is_stored, is_table) = (*extent == Extent::Stored, levels.len() == 3 && level == 0);
        let delta = levels[0].word("delta").filter(|_| level > 0);
        let mut words = delta.into_iter().chain(&levels[level].words).filter(|word| word.text != "interleaved");
        let Some(word) = words.next() else { return Ok(if is_stored { Layout::Span } else { Layout::OnePtr }) };
        let error = |why: &str| Diagnostic::error(Code::Layout, word.at, format!("`{}` {why}", word.text));
        if let Some(second) = words.next() {
            return self.fail(error("is one of two layouts for this vector").label(second.at, "this is the other"));
        }
        let is_first_generation = self.target == Target::Ipu1;
        let exists = |layout| match layout {
            Layout::ScaledPtr32 | Layout::ScaledPtr64 => is_first_generation,
            Layout::DeltaElements => !is_first_generation,
            _ => true,
        };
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
        if !exists(layout) {
            let error = error(&format!("does not exist on {}", self.target));
            return self.fail(if is_first_generation { error } else { error.help("`compact` suits every target") });
        }
        match (matches!(layout, Layout::ShortSpan | Layout::DeltaElements), is_stored) {
            (true, false) => self.fail(error("holds its own length").help("leave out the length or `like`")),
            (false, true) => self.fail(error("is a bare pointer").help("give a length, as in `[T; n]` or `[T; _]`")),
            _ => Ok(layout),
        }
    }

    /// Adds one condition of a `requires` to the signature. One that reads memory becomes an `assume`.
    pub(super) fn requirement(
        &mut self,
        params: &[Param],
        condition: &'a ast::Expr,
        signature: &mut Signature,
    ) -> Lower<()> {
        self.at = self.sources.position(condition.at);
        if let Some(names) = condition.as_call("apart") {
            let mut ids: Vec<FieldId> = Vec::new();
            for name in names {
                let id = name.as_name().map(|name| self.field_named(params, name)).transpose()?;
                let Some(id) =
                    id.filter(|id| signature.field(*id).shape != Shape::Member && !ids.contains(id) && names.len() > 1)
                else {
                    return self.error(
                        Code::Arguments,
                        name.at,
                        "`apart` takes two or more different fields that are not plain members",
                    );
                };
                signature.apart.extend(ids.iter().map(|earlier| (*earlier, id)));
                ids.push(id);
            }
            return Ok(());
        }
        let (_, fact) = self.collect(|this| this.typed(condition, Type::Bool));
        fact?;
        let errors = self.errors.len();
        match self.statically("a condition", condition.at, |this| this.typed(condition, Type::Bool)) {
            Ok(fact) if fact.as_const() == Some(0) => {
                self.error(Code::OutOfRange, condition.at, "this requirement can never be met")
            }
            Ok(fact) if is_known_at_launch(&fact) => {
                signature.requires.extend(fact.as_const().is_none().then_some((fact, self.at)));
                Ok(())
            }
            _ => {
                self.errors.truncate(errors);
                self.assume(condition)
            }
        }
    }
}

/// Whether the vertex state alone gives the value of `expr`.
fn is_known_at_launch(expr: &Expr) -> bool {
    !expr.any(&mut |part| {
        matches!(part.kind, ExprKind::Load(_) | ExprKind::Var(_) | ExprKind::WorkerId | ExprKind::Len(_, Some(_)))
    })
}

//! Makes a kernel of an entry point: its signature, the values of its fields, and its body.

use super::Lowerer;
use super::value::{Location, Rows, Slice, Storage, Value};
use crate::diagnostics::{Code, Diagnostic, Sources};
use crate::front::check::not_a_length;
use crate::front::check::tree::{self, Binding, Entry};
use crate::front::{fold, order};
use codelet_ir::loops::{Array, BinaryOp, Block, Expr, ExprKind, Kernel, StmtKind, Var, walk, walk_exprs};
use codelet_ir::signature::{Dimension, Extent, Field, FieldId, Kind, Shape, Signature};
use codelet_ir::types::Type;
use std::collections::BTreeMap;
use std::rc::Rc;

/// A larger length is no formula for a caller to keep to.
const MOST_LENGTH_NODES: usize = 1000;

/// Lowers an entry point. Also gives the steps that it took, which count towards the limit for a file.
pub fn kernel(entry: &Entry, sources: &Sources) -> (Result<Kernel, Diagnostic>, u32) {
    let mut lowerer = Lowerer::new(sources);
    let mut signature = lowerer.signature(entry);
    let (body, result) = entry.body.as_ref().map(|body| lowerer.entry_body(&entry.interface.fields, body)).unzip();
    if !signature.kind.is_supervised() && body.as_ref().is_some_and(uses_workers) {
        if let Kind::Function(_) = signature.kind {
            let error = Diagnostic::error(Code::Export, entry.at, "an exported function runs on one worker");
            lowerer.refuse(error.help("`parallel` and `worker_id()` need a `vertex` or a `supervisor fn`"));
        }
        signature.kind = Kind::MultiVertex;
    }
    let Lowerer { vars, locals, error, steps, .. } = lowerer;
    (error.map_or(Ok(Kernel { signature, vars, locals, body, result: result.flatten(), traps: false }), Err), steps)
}

/// Whether the workers differ in what they do.
fn uses_workers(body: &Block) -> bool {
    let mut found = false;
    walk_exprs(body, &mut |expr| found |= expr.kind == ExprKind::WorkerId);
    walk(body, &mut |stmt| found |= order::shared_range(stmt).is_some());
    found
}

/// Whether the vertex state alone gives the value of `expr`.
fn is_known_at_launch(expr: &Expr) -> bool {
    !expr.any(&mut |part| {
        matches!(part.kind, ExprKind::Load(_) | ExprKind::Var(_) | ExprKind::WorkerId | ExprKind::Len(_, Some(_)))
    })
}

fn dimensions(shape: &mut Shape) -> Vec<&mut Dimension> {
    match shape {
        Shape::Member | Shape::Scalar => Vec::new(),
        Shape::Vector(dimension) => vec![dimension],
        Shape::Rows { outer, inner } => vec![outer, inner],
    }
}

/// Where the length of one dimension of a field is to be found.
#[derive(Clone)]
enum Length {
    Computed(Expr),
    StoredIn(FieldId),
    Unknown,
}

impl Length {
    fn of_outer(&self) -> Option<Expr> {
        match self {
            Length::Computed(len) => Some(len.clone()),
            Length::StoredIn(field) => Some(Expr::new(Type::U32, ExprKind::Len(*field, None))),
            Length::Unknown => None,
        }
    }
}

fn field_value(field: &tree::Field, lengths: &[Length], sides: &[Expr]) -> Value {
    let (element, unit) = (field.element.clone(), field.declared.ty);
    let start = Location::start(Array::Field(field.id), unit, Storage::Named);
    match lengths {
        [] if field.declared.shape == Shape::Member => Value::Scalar(Expr::new(unit, ExprKind::Member(field.id))),
        [] => Value::object(&element, Location { is_whole: false, ..start }),
        _ if let Some((len, inner)) = sides.split_first() => {
            let (len, inner) = (Some(len.clone()), inner.to_vec());
            Value::Slice(Box::new(Slice { inner, is_shaped: true, ..Slice::new(element, start, len) }))
        }
        [only] => Value::Slice(Box::new(Slice::new(element, start, only.of_outer()))),
        [outer, inner, ..] => {
            let (len, lengths) = match inner {
                Length::StoredIn(field) => (None, Some(*field)),
                _ => (inner.of_outer(), None),
            };
            Value::Rows(Rc::new(Rows { each: Slice::new(element, start, len), len: outer.of_outer(), lengths }))
        }
    }
}

impl Lowerer<'_> {
    fn signature(&mut self, entry: &Entry) -> Signature {
        let interface = &entry.interface;
        self.move_to(interface.name_at);
        let mut fields = BTreeMap::new();
        for field in &interface.fields {
            let lowered = self.field(field, &fields);
            fields.insert(field.id, lowered);
        }
        let mut signature = Signature {
            name: entry.name.clone(),
            export: entry.export.clone(),
            kind: interface.kind.clone(),
            fields: fields.into_values().map(|(field, _)| field).collect(),
            requires: Vec::new(),
            apart: interface.apart.clone(),
            at: self.at,
        };
        interface.requires.iter().for_each(|condition| self.requirement(condition, &mut signature));
        self.at = signature.at;
        signature
    }

    /// Binds the name of a field, after the `earlier` ones that its lengths name.
    fn field(
        &mut self,
        field: &tree::Field,
        earlier: &BTreeMap<FieldId, (Field, Vec<Length>)>,
    ) -> (Field, Vec<Length>) {
        let (mut declared, mut lengths) = (field.declared.clone(), Vec::new());
        for (dimension, given) in dimensions(&mut declared.shape).into_iter().zip(&field.lengths) {
            if let Some(given) = given {
                let sides = [given].into_iter().chain(&field.inner_sides).map(|side| self.given_length(side));
                declared.sides = sides.collect();
                let len = declared.sides.iter().cloned().reduce(|a, b| fold::binary(BinaryOp::Mul, a, b));
                dimension.extent = Extent::Computed(len.expect("there is a first side"));
            }
            lengths.push(match &dimension.extent {
                Extent::Stored => Length::StoredIn(field.id),
                Extent::Computed(len) => Length::Computed(len.clone()),
                Extent::Like(model) => earlier[model].1[lengths.len()].clone(),
                Extent::Unknown => Length::Unknown,
            });
        }
        if field.inner_sides.is_empty() {
            declared.sides.clear();
        }
        self.written.extend(declared.is_written().then_some(Array::Field(field.id)));
        self.values.insert(field.definition.at, field_value(field, &lengths, &declared.sides));
        (declared, lengths)
    }

    fn given_length(&mut self, given: &tree::Expr) -> Expr {
        let (statements, len) = self.statically(|this| this.scalar(given));
        if !statements.is_empty() || !is_known_at_launch(&len) || fold::is_larger(&len, MOST_LENGTH_NODES) {
            self.refuse(not_a_length(given.at));
        }
        len
    }

    /// Adds a condition to the signature. One that needs more than the vertex state becomes an `assume`.
    fn requirement(&mut self, condition: &tree::Expr, signature: &mut Signature) {
        self.move_to(condition.at);
        let (statements, fact) = self.statically(|this| this.scalar(condition));
        if !statements.is_empty() || !is_known_at_launch(&fact) {
            self.assume(condition);
        } else if fact.as_const() != Some(1) {
            signature.requires.push((fact, self.at));
        }
    }

    /// The body, and the variable that holds its result.
    fn entry_body(&mut self, fields: &[tree::Field], body: &tree::Body) -> (Block, Option<Var>) {
        let mut copied: Vec<_> = fields.iter().filter(|field| field.definition.binding == Binding::Mutable).collect();
        copied.sort_by_key(|field| field.id);
        for field in copied {
            self.define_variable(&field.definition, self.values[&field.definition.at].clone());
        }
        let mut result = None;
        if let Value::Scalar(value) = self.function_body(body) {
            let var = self.new_var("result", value.ty, false);
            self.emit(StmtKind::Assign(var, value));
            result = Some(var);
        }
        let mut block = self.table_stores();
        block.append(&mut self.block);
        (block, result)
    }
}

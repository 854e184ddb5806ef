//! Checks that Loop IR which comes as text meets the outside world as the front end's always does.
//!
//! In:  a module that [`crate::loops::verify`] accepts, and a target.
//! Out: the first kernel whose symbol, layouts, lengths, grains or calling convention do not suit that target.

use crate::convention::WRONG_FILE;
use crate::loops::uniformity::Uniformity;
use crate::loops::{Expr, ExprKind, For, Kernel, Module, Reduce, StmtKind, walk};
use crate::signature::{Dimension, Extent, Field, Kind, Layout, Shape, Signature, Slot};
use crate::target::Target;
use crate::types::Position;
use crate::vliw::{is_symbol, symbol};
use rustc_hash::FxHashSet;

const MOST_FIELDS: usize = 256;
const MOST_ALIGNMENT: u32 = 4096;
const MOST_RECORD_BYTES: u32 = 1 << 16;
/// The front end deals out at most four trips at a time.
const MOST_GRAIN: u32 = 64;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct InterfaceError {
    pub at: Position,
    pub message: String,
}

pub fn verify(module: &Module, target: Target) -> Result<(), InterfaceError> {
    let (mut names, mut symbols) = (FxHashSet::default(), FxHashSet::default());
    for kernel in &module.kernels {
        let signature = &kernel.signature;
        if !names.insert(&signature.name) || !symbols.insert(symbol(signature)) {
            return Err(at(signature.at)(format!("`{:.60}` is exported twice", signature.name)));
        }
        verify_heading(signature).map_err(at(signature.at))?;
        for field in &signature.fields {
            verify_field(field, signature, target).map_err(at(field.at))?;
        }
        for (condition, position) in &signature.requires {
            verify_at_launch(condition, signature).map_err(at(*position))?;
        }
        verify_body(kernel)?;
    }
    Ok(())
}

fn at(at: Position) -> impl Fn(String) -> InterfaceError {
    move |message| InterfaceError { at, message }
}

fn verify_heading(signature: &Signature) -> Result<(), String> {
    let starts_well = signature.export.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_');
    if !starts_well || signature.export.contains(char::is_control) || !is_symbol(&symbol(signature)) {
        return Err(format!("{:.60?} is neither a C++ class name nor a C identifier", signature.export));
    } else if signature.fields.len() > MOST_FIELDS {
        return Err(format!("there are over {MOST_FIELDS} fields"));
    }
    let is_member = |id| signature.field(id).shape == Shape::Member;
    if signature.apart.iter().any(|&(a, b)| a == b || is_member(a) || is_member(b)) {
        return Err("`apart` takes two different fields that are not members".into());
    }
    verify_arguments(&signature.kind, &signature.fields)
}

fn verify_arguments(kind: &Kind, fields: &[Field]) -> Result<(), String> {
    for (field, homes) in fields.iter().zip(kind.convention().into_iter().flat_map(|it| &it.arguments)) {
        let words = field.state_size().div_ceil(4) as usize;
        let is_float = field.shape == Shape::Member && kind.passes_in_aux(field.ty);
        if homes.len() != words {
            return Err(format!("`{}` needs a home for each of its words, of which it has {words}", field.name));
        } else if homes.iter().any(|home| matches!((home, is_float), (Slot::Main(_), true) | (Slot::Aux(_), false))) {
            return Err(WRONG_FILE.into());
        }
    }
    kind.verify()
}

fn verify_field(field: &Field, signature: &Signature, target: Target) -> Result<(), String> {
    let (name, dimensions) = (&field.name, field.shape.dimensions());
    let least = field.ty.size().max(dimensions.last().map_or(1, |data| 1 << data.layout.shift()));
    if !(least..=MOST_ALIGNMENT).contains(&field.align) {
        return Err(format!("the alignment of `{name}` must be from {least} to {MOST_ALIGNMENT} bytes"));
    } else if field.shape == Shape::Member && (field.record.is_some() || field.interleaved) {
        return Err(format!("the member `{name}` must be a plain scalar"));
    } else if field.element_size() > MOST_RECORD_BYTES {
        return Err(format!("a record of `{name}` takes over {MOST_RECORD_BYTES} bytes"));
    }
    if let Some(record) = &field.record {
        let bytes: u64 = record.members.iter().map(|each| u64::from(each.len.unwrap_or(1) * each.ty.size())).sum();
        if !(1..=field.element_size().into()).contains(&bytes) {
            return Err(format!("a record of `{name}` has no members, or more than it has room for"));
        }
    }
    let deltas = dimensions.iter().filter(|dimension| dimension.layout == Layout::DeltaElements).count();
    if deltas == 1 {
        return Err("`delta_elements` is the layout of both levels of a vector of vectors".into());
    }
    field.sides.iter().try_for_each(|side| verify_at_launch(side, signature))?;
    dimensions.into_iter().try_for_each(|dimension| verify_dimension(dimension, signature, target))
}

fn verify_dimension(dimension: &Dimension, signature: &Signature, target: Target) -> Result<(), String> {
    if !dimension.layout.exists_on(target) {
        return Err(format!("this layout does not exist on {target}; give the target that the text was written for"));
    }
    match (&dimension.extent, dimension.layout.max_count()) {
        (Extent::Stored, Some(_)) | (Extent::Like(_) | Extent::Unknown, None) => Ok(()),
        (Extent::Computed(length), None) => verify_at_launch(length, signature),
        (Extent::Stored, None) => Err("a bare pointer needs a length, `like` or `unknown`".into()),
        (_, Some(_)) => Err("this layout holds its own length, and takes no other".into()),
    }
}

/// For an expression that a caller must be able to work out from the vertex state alone.
fn verify_at_launch(expr: &Expr, signature: &Signature) -> Result<(), String> {
    if expr.any(&mut |part| matches!(part.kind, ExprKind::Len(_, Some(_)))) {
        return Err("a signature cannot use the length of a row".into());
    }
    verify_lengths(expr, signature)
}

/// Tile code can read only the lengths that a descriptor holds.
fn verify_lengths(expr: &Expr, signature: &Signature) -> Result<(), String> {
    if let ExprKind::Len(id, row) = &expr.kind {
        let field = signature.field(*id);
        if field.shape.dimensions()[usize::from(row.is_some())].extent != Extent::Stored {
            return Err(format!(
                "the layout of `{}` holds no length; use the one that it is declared with",
                field.name
            ));
        }
    }
    expr.operands().into_iter().try_for_each(|operand| verify_lengths(operand, signature))
}

fn verify_body(kernel: &Kernel) -> Result<(), InterfaceError> {
    let (signature, mut statements) = (&kernel.signature, Vec::new());
    walk(kernel.body.as_deref().unwrap_or_default(), &mut |stmt| statements.push(stmt));
    for stmt in statements {
        if let StmtKind::For(For { range, .. }) | StmtKind::Reduce(Reduce { range, .. }) = &stmt.kind
            && range.grain > Some(MOST_GRAIN)
        {
            return Err(at(stmt.at)(format!("a grain has at most {MOST_GRAIN} trips")));
        }
        for expr in stmt.exprs() {
            verify_lengths(expr, signature).map_err(at(stmt.at))?;
            if signature.workers() == 1 && expr.any(&mut |part| part.kind == ExprKind::WorkerId) {
                return Err(at(stmt.at)("a kernel for one worker has no `worker_id`".into()));
            }
        }
    }
    if !signature.kind.is_supervised() {
        return Ok(());
    }
    match Uniformity::of(kernel).disagreements.first() {
        Some(found) => Err(at(found.at)("the workers may not all come here with the same values".into())),
        None => Ok(()),
    }
}

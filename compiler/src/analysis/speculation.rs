//! Whether code is safe to run where the source would not, given what is known there.

use super::affine::{Affine, Exact};
use super::hazards::{Hazard, hazard, may_trap};
use super::known::{Known, gap};
use codelet_ir::loops::{Array, CompareOp, Expr, ExprKind, Kernel, Place, Stmt, StmtKind};
use codelet_ir::signature::{Access, Dimension, Extent, FieldId, Kind, Shape};
use codelet_ir::types::Type;

/// The length of a field, or of one of its rows, as the front end writes it.
fn length(kernel: &Kernel, id: FieldId, row: Option<&Expr>) -> Option<Expr> {
    let dimension: &Dimension = match &kernel.signature.field(id).shape {
        Shape::Member | Shape::Scalar => return Some(Expr::constant(Type::U32, 1)),
        Shape::Rows { inner, .. } if row.is_some() => inner,
        Shape::Vector(outer) | Shape::Rows { outer, .. } => outer,
    };
    match &dimension.extent {
        Extent::Stored => Some(Expr::new(Type::U32, ExprKind::Len(id, row.cloned().map(Box::new)))),
        Extent::Computed(length) => Some(length.clone()),
        Extent::Like(other) => length(kernel, *other, row),
        Extent::Unknown => None,
    }
}

fn access(kernel: &Kernel, place: &Place) -> Access {
    match place.array {
        Array::Field(id) => kernel.signature.field(id).access,
        Array::Local(_) => Access::Out,
    }
}

impl Known {
    /// Whether `index < length × units`.
    fn is_below(&self, index: &Expr, length: &Expr, units: u32) -> bool {
        let ranges = self.asserted.as_ref().unwrap_or(&self.ranges);
        let end = Affine::from(length).exact().scaled(units.into());
        let is_inside = |index: Exact| ranges.is_not_negative(&end.minus(&index).offset(-1));
        // A sum that lies within the array has not wrapped.
        let sum = Affine::from(index).exact();
        ranges.is_not_negative(&sum) && is_inside(sum) || is_inside(Exact::factor(index.clone()))
    }

    fn has_touched(&self, place: &Place, must_be_stored: bool) -> bool {
        self.touched.iter().any(|touch| {
            matches!(&touch.access.kind, ExprKind::Load(other) if gap(other, place) == Some(0))
                && (touch.is_stored || !must_be_stored)
        })
    }

    /// Whether this worker has stored to the element on the way here.
    pub fn has_stored(&self, place: &Place) -> bool {
        self.has_touched(place, true)
    }

    fn has_row(&self, kernel: &Kernel, id: FieldId, row: &Expr) -> bool {
        let rows = length(kernel, id, None);
        let shows_row = |access: &Expr| match &access.kind {
            ExprKind::Len(other, Some(own)) if **own == *row => {
                *other == id || (rows.is_some() && length(kernel, *other, None) == rows)
            }
            _ => false,
        };
        self.touched.iter().any(|touch| shows_row(&touch.access))
            || rows.is_some_and(|rows| self.is_below(row, &rows, 1))
    }

    fn is_in_range(&self, kernel: &Kernel, place: &Place) -> bool {
        match place.array {
            Array::Local(id) => {
                self.is_below(&place.index, &Expr::constant(Type::U32, kernel.locals[id.0 as usize].len), 1)
            }
            Array::Field(id) => {
                let units = kernel.signature.field(id).units();
                place.row.iter().all(|row| self.has_row(kernel, id, row))
                    && length(kernel, id, place.row.as_ref())
                        .is_some_and(|end| self.is_below(&place.index, &end, units))
            }
        }
    }

    /// Whether the element holds a value, and no other worker is busy with it.
    fn is_own(&self, kernel: &Kernel, place: &Place) -> bool {
        let is_dealt = |index| self.sharing.is_trips_own(place, index);
        access(kernel, place) == Access::InOut
            && (kernel.signature.kind == Kind::Vertex || self.shared_index.is_some_and(is_dealt))
    }

    /// Whether storing the element's old value again is harmless.
    pub fn can_rewrite(&self, kernel: &Kernel, place: &Place) -> bool {
        self.has_stored(place)
            || self.is_own(kernel, place) && (self.has_touched(place, false) || self.is_in_range(kernel, place))
    }

    /// Whether an engine that checks would pass the outermost operation of `expr`.
    fn passes(&self, kernel: &Kernel, expr: &Expr) -> bool {
        match &expr.kind {
            ExprKind::Load(place) => self.has_touched(place, false) || self.is_in_range(kernel, place),
            ExprKind::Len(id, Some(row)) => self.has_row(kernel, *id, row),
            ExprKind::Binary(_, _, divisor) if hazard(expr) == Some(Hazard::Division) => {
                self.ranges.decide(CompareOp::Ne, divisor, &Expr::constant(divisor.ty, 0)) == Some(true)
            }
            _ => true,
        }
    }

    /// Whether the outermost operation of `expr` may run here, although the source would not run it.
    pub fn can_speculate_operation(&self, kernel: &Kernel, expr: &Expr) -> bool {
        !(kernel.traps && expr.can_raise()) && self.can_speculate_masked(kernel, expr)
    }

    /// The same, if float operations are masked under traps. An index would then be another.
    pub fn can_speculate_masked(&self, kernel: &Kernel, expr: &Expr) -> bool {
        match (&expr.kind, hazard(expr)) {
            (_, Some(Hazard::Access)) if may_trap(kernel, expr) => false,
            (ExprKind::Load(place), _) => {
                let is_readable = access(kernel, place) == Access::In || self.is_own(kernel, place);
                self.has_touched(place, false) || is_readable && self.is_in_range(kernel, place)
            }
            (_, Some(Hazard::Access)) => self.passes(kernel, expr),
            (_, hazard) => hazard.is_none(),
        }
    }

    pub fn can_speculate(&self, kernel: &Kernel, expr: &Expr) -> bool {
        !expr.any(&mut |part| !self.can_speculate_operation(kernel, part))
    }

    /// Whether no engine could stop in `block`. What is known must hold throughout it.
    pub fn cannot_fault(&self, kernel: &Kernel, block: &[Stmt]) -> bool {
        block.iter().all(|stmt| {
            let is_sure = match &stmt.kind {
                StmtKind::Store(place, _) => self.is_in_range(kernel, place),
                StmtKind::Assign(..) | StmtKind::If { .. } | StmtKind::Scope(..) | StmtKind::Leave(_) => true,
                _ => false,
            };
            is_sure
                && !stmt.exprs().into_iter().any(|expr| expr.any(&mut |part| !self.passes(kernel, part)))
                && stmt.blocks().into_iter().all(|inner| self.cannot_fault(kernel, inner))
        })
    }
}

//! The rules of expressions.

use super::{Checked, Checker, require};
use crate::loops::{Array, BinaryOp, Expr, ExprKind, Place, UnaryOp, Var};
use crate::signature::{Extent, Field, FieldId, Shape};
use crate::types::Type;

impl UnaryOp {
    /// The type of the result, if the operation takes an operand of type `ty`.
    pub fn result_type(self, ty: Type) -> Option<Type> {
        use UnaryOp::*;
        let takes = match (self, ty) {
            (Centred, Type::U32) => return Some(Type::F32),
            (Centred, Type::U16) => return Some(Type::F16),
            (Centred, _) => false,
            (Not, _) => !ty.is_float(),
            (Abs, _) => ty.is_float() || ty.is_signed(),
            (CountOnes | LeadingZeros, _) => matches!(ty, Type::U32 | Type::I32),
            (Sqrt | Rsqrt | Floor | Ceil | Trunc | RoundEven | RoundAway, _) => ty == Type::F32,
            (Exp | Exp2 | Ln | Log2 | Tanh | Sigmoid, _) => ty.is_float(),
        };
        takes.then_some(ty)
    }
}

impl BinaryOp {
    pub fn takes(self, ty: Type) -> bool {
        use BinaryOp::*;
        match self {
            Add | Sub | Mul | Min | Max => ty != Type::Bool,
            Div => ty.is_integer() || ty == Type::F32,
            Rem | Shl | Shr => ty.is_integer(),
            And | Or | Xor => !ty.is_float(),
        }
    }
}

impl<'k> Checker<'k> {
    pub(super) fn field(&self, id: FieldId) -> Result<&'k Field, String> {
        self.kernel.signature.fields.get(id.0 as usize).ok_or_else(|| format!("there is no field {}", id.0))
    }

    pub(super) fn var_type(&self, var: Var) -> Result<Type, String> {
        let info = self.kernel.vars.get(var.0 as usize);
        info.map(|info| info.ty).ok_or_else(|| format!("there is no variable {}", var.0))
    }

    pub(super) fn typed(&self, expr: &Expr, ty: Type) -> Checked {
        require!(expr.ty == ty, "found a value of type {} where {ty} is needed", expr.ty);
        self.expr(expr)
    }

    /// Gives the type of the element.
    pub(super) fn place(&self, place: &Place) -> Result<Type, String> {
        let (name, ty, has_rows) = match place.array {
            Array::Field(id) => {
                let field = self.field(id)?;
                require!(field.shape != Shape::Member, "the member `{}` is indexed", field.name);
                (&field.name, field.ty, matches!(field.shape, Shape::Rows { .. }))
            }
            Array::Local(id) => {
                let local = self.kernel.locals.get(id.0 as usize).ok_or("there is no such local array")?;
                (&local.name, local.ty, false)
            }
        };
        require!(place.row.is_some() == has_rows, "`{name}` has the wrong number of indices");
        place.exprs().into_iter().try_for_each(|index| self.typed(index, Type::U32))?;
        Ok(ty)
    }

    pub(super) fn expr(&self, expr: &Expr) -> Checked {
        let operands = match &expr.kind {
            ExprKind::Load(_) => Default::default(),
            _ => expr.operands(),
        };
        operands.into_iter().try_for_each(|operand| self.expr(operand))?;
        let ty = self.result_type(expr)?;
        require!(expr.ty == ty, "an expression of type {ty} claims to be {}", expr.ty);
        Ok(())
    }

    fn result_type(&self, expr: &Expr) -> Result<Type, String> {
        let same = |a: &Expr, b: &Expr| {
            require!(a.ty == b.ty, "operands of types {} and {} are mixed", a.ty, b.ty);
            Ok(a.ty)
        };
        Ok(match &expr.kind {
            ExprKind::Const(bits) => {
                require!(bits & !expr.ty.mask() == 0, "{bits:#x} does not fit {}", expr.ty);
                expr.ty
            }
            ExprKind::Var(var) => {
                let ty = self.var_type(*var)?;
                let name = &self.kernel.vars[var.0 as usize].name;
                require!(self.is_assigned(*var), "`{name}` ({}) may be read before it is assigned", var.0);
                ty
            }
            ExprKind::Member(id) => {
                let field = self.field(*id)?;
                require!(field.shape == Shape::Member, "`{}` is not a member", field.name);
                field.ty
            }
            ExprKind::Len(id, row) => {
                let field = self.field(*id)?;
                let dimension = match (&field.shape, row) {
                    (Shape::Vector(only) | Shape::Rows { outer: only, .. }, None) => only,
                    (Shape::Rows { inner, .. }, Some(row)) if row.ty == Type::U32 => inner,
                    _ => return Err(format!("`{}` has no such length", field.name)),
                };
                require!(dimension.extent != Extent::Unknown, "the length of `{}` is unknown", field.name);
                Type::U32
            }
            ExprKind::Load(place) => self.place(place)?,
            ExprKind::WorkerId => Type::U32,
            ExprKind::Unary(op, a) => op.result_type(a.ty).ok_or_else(|| format!("{op:?} does not take {}", a.ty))?,
            ExprKind::Binary(op, a, b) => {
                require!(op.takes(a.ty), "{op:?} does not take {}", a.ty);
                same(a, b)?
            }
            ExprKind::Compare(_, a, b) => same(a, b).and(Ok(Type::Bool))?,
            ExprKind::Select(condition, a, b) => {
                require!(condition.ty == Type::Bool, "a select's condition is {}", condition.ty);
                same(a, b)?
            }
            ExprKind::Clamp(x, low, high) => {
                require!(x.ty.is_float(), "Clamp does not take {}", x.ty);
                same(x, low).and(same(x, high))?
            }
            ExprKind::Convert(_) | ExprKind::Bitcast(_) if expr.ty == Type::Bool => {
                return Err("nothing is cast to bool".into());
            }
            ExprKind::Convert(_) => expr.ty,
            ExprKind::Bitcast(a) => {
                require!(a.ty.size() == expr.ty.size(), "{} and {} differ in size", a.ty, expr.ty);
                expr.ty
            }
        })
    }
}

//! Builds Loop IR expressions, working out whatever is already known with the tile's arithmetic.
//!
//! What folds here is constant to the language, and decides which branches are compiled. So any further rule belongs
//! in `loops::algebra`.

pub use super::hazards::can_fault;
use codelet_ir::arith::Fpu;
use codelet_ir::loops::{BinaryOp, CompareOp, Expr, ExprKind, UnaryOp};
use codelet_ir::types::Type;

pub fn number(value: u32) -> Expr {
    Expr::constant(Type::U32, value)
}

pub fn truth(value: bool) -> Expr {
    Expr::constant(Type::Bool, value.into())
}

pub fn float(ty: Type, value: f32) -> Expr {
    let bits = value.to_bits();
    Expr::constant(ty, if ty == Type::F16 { Fpu::default().narrow(bits).into() } else { bits })
}

pub fn unary(op: UnaryOp, operand: Expr) -> Expr {
    fold(Expr::unary(op, operand))
}

pub fn not(operand: Expr) -> Expr {
    unary(UnaryOp::Not, operand)
}

pub fn binary(op: BinaryOp, left: Expr, right: Expr) -> Expr {
    fold(Expr::binary(op, left, right))
}

/// An operation whose right operand is a constant of the left one's type.
pub fn with(op: BinaryOp, left: Expr, right: u32) -> Expr {
    let right = Expr::constant(left.ty, right);
    binary(op, left, right)
}

pub fn negate(operand: Expr) -> Expr {
    match operand.ty {
        // A product would be NaN.
        Type::F16 if let Some(bits @ (0x7C00 | 0xFC00)) = operand.as_const() => {
            Expr::constant(Type::F16, bits ^ 0x8000)
        }
        ty if ty.is_float() => binary(BinaryOp::Mul, float(ty, -1.0), operand),
        ty => binary(BinaryOp::Sub, Expr::constant(ty, 0), operand),
    }
}

pub fn compare(op: CompareOp, left: Expr, right: Expr) -> Expr {
    fold(Expr::compare(op, left, right))
}

pub fn select(condition: Expr, if_true: Expr, if_false: Expr) -> Expr {
    fold(Expr::select(condition, if_true, if_false))
}

pub fn convert(operand: Expr, ty: Type) -> Expr {
    fold(operand.convert(ty))
}

pub fn bitcast(operand: Expr, ty: Type) -> Expr {
    match operand.kind {
        _ if operand.ty == ty => operand,
        _ if !operand.ty.is_float() && !ty.is_float() => convert(operand, ty),
        ExprKind::Bitcast(inner) => bitcast(*inner, ty),
        _ => fold(Expr::new(ty, ExprKind::Bitcast(Box::new(operand)))),
    }
}

/// The unsigned integer type of the same size.
pub fn unsigned(ty: Type) -> Type {
    match ty.size() {
        1 => Type::U8,
        2 => Type::U16,
        _ => Type::U32,
    }
}

/// The 32-bit integer type of the same signedness.
pub fn word(ty: Type) -> Type {
    if ty.is_signed() { Type::I32 } else { Type::U32 }
}

/// Whether evaluating `expr` when it is not needed is harmless, and cheaper than a branch.
pub fn is_cheap(expr: &Expr) -> bool {
    use UnaryOp::*;
    !can_fault(expr)
        && !expr.any(&mut |part| match &part.kind {
            ExprKind::Binary(BinaryOp::Div | BinaryOp::Rem, _, divisor) => {
                part.ty.is_float() || !divisor.as_const().is_some_and(u32::is_power_of_two)
            }
            ExprKind::Unary(op, _) => matches!(op, Sqrt | Rsqrt | Exp | Exp2 | Ln | Log2 | Tanh | Sigmoid),
            _ => false,
        })
}

/// Whether `expr` has more than `nodes` nodes.
pub fn is_larger(expr: &Expr, nodes: usize) -> bool {
    let mut seen = 0;
    expr.any(&mut |_| {
        seen += 1;
        seen > nodes
    })
}

/// Simplifies the outermost operation of `expr`, whose operands are already simplified.
pub fn fold(expr: Expr) -> Expr {
    use BinaryOp::*;
    let ty = expr.ty;
    if let Some(bits) = codelet_ir::loops::fold::constant(&expr) {
        return Expr::constant(ty, bits);
    }
    let kind = match expr.kind {
        ExprKind::Binary(op, left, right) if !ty.is_float() => {
            let identity = match op {
                Mul | Div => Some(1),
                And => Some(ty.mask()),
                Max if ty.is_signed() => None,
                Min | Rem => None,
                _ => Some(0),
            };
            let decides = |known: &Expr, other: &Expr| {
                let absorbing = if op == Or { ty.mask() } else { 0 };
                matches!(op, Mul | And | Or) && known.as_const() == Some(absorbing) && !can_fault(other)
            };
            let is_identity = |operand: &Expr| identity.is_some() && operand.as_const() == identity;
            if is_identity(&right) || decides(&left, &right) {
                return *left;
            }
            if is_identity(&left) && matches!(op, Add | Mul | And | Or | Xor | Max) || decides(&right, &left) {
                return *right;
            }
            ExprKind::Binary(op, left, right)
        }
        ExprKind::Unary(UnaryOp::Not, operand) => match operand.kind {
            ExprKind::Unary(UnaryOp::Not, inner) => return *inner,
            ExprKind::Compare(op, a, b) if !a.ty.is_float() => ExprKind::Compare(opposite(op), a, b),
            _ => ExprKind::Unary(UnaryOp::Not, operand),
        },
        ExprKind::Select(condition, a, b) => match condition.as_const() {
            Some(1) if !can_fault(&b) => return *a,
            Some(0) if !can_fault(&a) => return *b,
            _ => ExprKind::Select(condition, a, b),
        },
        kind => kind,
    };
    Expr::new(ty, kind)
}

/// The comparison of integers that holds exactly when `op` does not.
pub fn opposite(op: CompareOp) -> CompareOp {
    use CompareOp::*;
    match op {
        Eq => Ne,
        Ne => Eq,
        Lt => Ge,
        Le => Gt,
        Gt => Le,
        Ge => Lt,
    }
}

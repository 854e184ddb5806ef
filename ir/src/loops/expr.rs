//! Expressions of the Loop IR.

use super::{LocalId, Var};
use crate::types::{FieldId, Type};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Expr {
    pub ty: Type,
    pub kind: ExprKind,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum ExprKind {
    /// The value's bits, zero-extended.
    Const(u32),
    Var(Var),
    /// A field of `Shape::Member`.
    Member(FieldId),
    /// The length of a field, or of one of its rows. Never asked of an `Extent::Unknown`.
    Len(FieldId, Option<Box<Expr>>),
    Load(Box<Place>),
    /// 0 to 5, as a `u32`.
    WorkerId,
    Unary(UnaryOp, Box<Expr>),
    /// Both operands have the type of the result.
    Binary(BinaryOp, Box<Expr>, Box<Expr>),
    /// Both operands have one type; the result is a `bool`.
    Compare(CompareOp, Box<Expr>, Box<Expr>),
    /// Condition, value if true, value if false. All three are evaluated.
    Select(Box<Expr>, Box<Expr>, Box<Expr>),
    /// Floats only: `min(max(x, low), high)`, except that a NaN `x` stays NaN.
    Clamp(Box<Expr>, Box<Expr>, Box<Expr>),
    /// Keeps the value. Integers wrap, float to integer truncates and saturates (NaN gives 0), and a
    /// `bool` is 0 or 1. Between `f16` and an integer the value passes through `f32`. Never to `bool`.
    Convert(Box<Expr>),
    /// Keeps the bits, between types of one size. Never to `bool`.
    Bitcast(Box<Expr>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Array {
    Field(FieldId),
    Local(LocalId),
}

/// One element in memory. `row` and `index` are `u32`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Place {
    pub array: Array,
    /// Present exactly when the array is a field of `Shape::Rows`.
    pub row: Option<Expr>,
    pub index: Expr,
}

/// The result has the operand's type, except for `Centred`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum UnaryOp {
    /// Integers and `bool`.
    Not,
    /// Signed integers (wrapping) and floats. An `f16` infinity stays one.
    Abs,
    /// 32-bit integers.
    CountOnes,
    /// 32-bit integers.
    LeadingZeros,
    // `f32` only; the front end takes an `f16` through `f32`.
    Sqrt,
    Rsqrt,
    Floor,
    Ceil,
    Trunc,
    RoundEven,
    RoundAway,
    // `f32` and `f16`.
    Exp,
    Exp2,
    Ln,
    Log2,
    Tanh,
    Sigmoid,
    /// The tile's `sufromui`: `u32` to `f32` or `u16` to `f16`, spread evenly over [-1/2, 1/2].
    Centred,
}

/// There is no negation: it is `0 - x` for integers and `-1 * x` for floats.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum BinaryOp {
    Add,
    Sub,
    Mul,
    /// Integers (truncating and wrapping; a zero divisor is a fault) and `f32`.
    Div,
    /// Integers; takes the sign of the dividend.
    Rem,
    Min,
    Max,
    /// Integers and `bool`, as are `Or` and `Xor`.
    And,
    Or,
    Xor,
    /// The count is masked to the width of the type.
    Shl,
    /// Arithmetic for signed types. The count is masked to the width of the type.
    Shr,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum CompareOp {
    Eq,
    Ne,
    Lt,
    Le,
    Gt,
    Ge,
}

impl Expr {
    pub fn new(ty: Type, kind: ExprKind) -> Expr {
        Expr { ty, kind }
    }

    pub fn constant(ty: Type, bits: u32) -> Expr {
        Expr::new(ty, ExprKind::Const(bits & ty.mask()))
    }

    pub fn var(ty: Type, var: Var) -> Expr {
        Expr::new(ty, ExprKind::Var(var))
    }

    pub fn unary(op: UnaryOp, operand: Expr) -> Expr {
        Expr::new(operand.ty, ExprKind::Unary(op, Box::new(operand)))
    }

    pub fn binary(op: BinaryOp, left: Expr, right: Expr) -> Expr {
        Expr::new(left.ty, ExprKind::Binary(op, Box::new(left), Box::new(right)))
    }

    pub fn compare(op: CompareOp, left: Expr, right: Expr) -> Expr {
        Expr::new(Type::Bool, ExprKind::Compare(op, Box::new(left), Box::new(right)))
    }

    pub fn select(condition: Expr, if_true: Expr, if_false: Expr) -> Expr {
        let ty = if_true.ty;
        Expr::new(ty, ExprKind::Select(Box::new(condition), Box::new(if_true), Box::new(if_false)))
    }

    pub fn convert(self, ty: Type) -> Expr {
        if self.ty == ty { self } else { Expr::new(ty, ExprKind::Convert(Box::new(self))) }
    }

    pub fn as_const(&self) -> Option<u32> {
        match self.kind {
            ExprKind::Const(bits) => Some(bits),
            _ => None,
        }
    }
}

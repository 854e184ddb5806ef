//! Expressions of the Loop IR as C++.
//!
//! A `bool` and a `u32` are plain C++. Every other type is a class of `arithmetic.hpp`, whose operators are the tile's.

use super::support::function_name;
use crate::cpp::is_plain_scalar;
use codelet_ir::arith::elementary::Function;
use codelet_ir::loops::{Array, BinaryOp, CompareOp, Expr, ExprKind, Kernel, Place, UnaryOp, Var, fold};
use codelet_ir::signature::FieldId;
use codelet_ir::types::Type;

/// The names in the body of one vertex.
pub struct Names<'k> {
    pub kernel: &'k Kernel,
    /// The running worker's number.
    pub worker: &'k str,
}

pub fn type_name(ty: Type) -> String {
    match ty {
        Type::Bool => "bool".into(),
        Type::U32 => "unsigned".into(),
        _ => format!("cl::{ty}"),
    }
}

/// A C++ scalar as a `ty`.
pub fn wrapped(ty: Type, scalar: &str) -> String {
    format!("{}({scalar})", type_name(ty))
}

fn is_plain(ty: Type) -> bool {
    matches!(ty, Type::Bool | Type::U32)
}

/// How tightly the C++ for `expr` binds: 3 for a call or a name, 2 for a product and 1 for a sum.
fn tightness(expr: &Expr) -> u8 {
    use BinaryOp::*;
    match &expr.kind {
        ExprKind::Binary(Min | Max, ..) => 3,
        ExprKind::Binary(Mul | Div | Rem, ..) | ExprKind::Unary(UnaryOp::Not, _) => 2,
        ExprKind::Binary(Add | Sub, ..) => 1,
        ExprKind::Binary(..) | ExprKind::Compare(..) | ExprKind::Select(..) => 0,
        _ => 3,
    }
}

fn literal(ty: Type, bits: u32) -> Option<String> {
    match ty {
        Type::Bool => Some((bits != 0).to_string()),
        Type::U32 => Some(format!("{bits}u")),
        Type::F16 | Type::F32 => {
            let value = f32::from_bits(fold::convert(&mut Default::default(), ty, Type::F32, bits));
            (value.is_normal() || value.to_bits() << 1 == 0).then(|| format!("{value:?}f"))
        }
        _ => Some(ty.integer(bits).to_string()),
    }
}

impl Names<'_> {
    /// With its number, so that it is no keyword and no macro.
    pub fn numbered(&self, name: &str, number: u32) -> String {
        let letters: String = name.chars().filter(|c| c.is_ascii_alphanumeric() || *c == '_').collect();
        let letters = letters.trim_start_matches(|c: char| !c.is_ascii_alphabetic()).to_lowercase();
        format!("{}_{number}", if letters.is_empty() { "unnamed" } else { &letters })
    }

    pub fn var(&self, var: Var) -> String {
        self.numbered(&self.kernel.vars[var.0 as usize].name, var.0)
    }

    pub fn array(&self, array: Array) -> String {
        match array {
            Array::Field(id) => self.field(id),
            Array::Local(id) => self.numbered(self.kernel.array_name(array), id.0) + "_array",
        }
    }

    /// Through `this`, if a name of the body could hide it.
    fn field(&self, id: FieldId) -> String {
        let name = &self.kernel.signature.field(id).name;
        let is_numbered = name.split('_').skip(1).any(|part| part.parse::<u32>().is_ok());
        let is_hidden = is_numbered || ["cl", "worker", "worker_id", "draw", "threshold"].contains(&name.as_str());
        format!("{}{name}", if is_hidden { "this->" } else { "" })
    }

    pub fn place(&self, place: &Place) -> String {
        let array = self.array(place.array);
        if matches!(place.array, Array::Field(id) if is_plain_scalar(self.kernel.signature.field(id))) {
            return format!("(*{array})");
        }
        place.exprs().into_iter().fold(array, |text, index| format!("{text}[{}]", self.expr(index)))
    }

    /// `expr` as a field holds it.
    pub fn scalar(&self, expr: &Expr) -> String {
        match &expr.kind {
            ExprKind::Load(place) if matches!(place.array, Array::Field(_)) => self.place(place),
            ExprKind::Member(id) => self.field(*id),
            _ if is_plain(expr.ty) => self.expr(expr),
            _ => format!("{}.get()", self.operand(expr, 3)),
        }
    }

    /// In brackets, unless it binds so tightly.
    pub fn operand(&self, expr: &Expr, least: u8) -> String {
        if tightness(expr) < least { format!("({})", self.expr(expr)) } else { self.expr(expr) }
    }

    pub fn expr(&self, expr: &Expr) -> String {
        let ty = expr.ty;
        let typed = |scalar: String| if is_plain(ty) { scalar } else { wrapped(ty, &scalar) };
        match &expr.kind {
            ExprKind::Const(bits) => literal(ty, *bits).map_or_else(|| of_bits(ty, &format!("{bits:#x}u")), typed),
            ExprKind::Var(var) => self.var(*var),
            ExprKind::Load(place) if matches!(place.array, Array::Local(_)) => self.place(place),
            ExprKind::Member(_) | ExprKind::Load(_) => typed(self.scalar(expr)),
            ExprKind::Len(id, None) => format!("unsigned({}.size())", self.field(*id)),
            ExprKind::Len(id, Some(row)) => format!("unsigned({}[{}].size())", self.field(*id), self.expr(row)),
            ExprKind::WorkerId => self.worker.into(),
            ExprKind::Unary(op, operand) => self.unary(*op, operand, expr),
            ExprKind::Binary(op, a, b) => self.binary(*op, a, b, expr),
            ExprKind::Compare(op, a, b) => {
                use CompareOp::*;
                let symbol = match op {
                    Eq => "==",
                    Ne => "!=",
                    Lt => "<",
                    Le => "<=",
                    Gt => ">",
                    Ge => ">=",
                };
                let least = if a.ty == Type::Bool { 3 } else { 1 };
                format!("{} {symbol} {}", self.operand(a, least), self.operand(b, least))
            }
            ExprKind::Select(condition, yes, no) => {
                format!("{} ? {} : {}", self.operand(condition, 1), self.operand(yes, 1), self.operand(no, 1))
            }
            ExprKind::Clamp(..) => self.call("clamp", expr),
            ExprKind::Convert(operand) => self.conversion(operand, ty),
            ExprKind::Bitcast(operand) => match operand.ty {
                _ if operand.ty == ty => self.operand(operand, 3),
                Type::F32 => wrapped(ty, &format!("{}.bits", self.operand(operand, 3))),
                Type::F16 => wrapped(ty, &format!("cl::half_bits({})", self.expr(operand))),
                _ if ty.is_float() => of_bits(ty, &self.word(operand)),
                _ => wrapped(ty, &self.scalar(operand)),
            },
        }
    }

    fn word(&self, integer: &Expr) -> String {
        if integer.ty == Type::U32 { self.expr(integer) } else { format!("{}.word()", self.operand(integer, 3)) }
    }

    fn call(&self, function: &str, expr: &Expr) -> String {
        let operands: Vec<String> = expr.operands().into_iter().map(|operand| self.expr(operand)).collect();
        format!("cl::{function}({})", operands.join(", "))
    }

    fn unary(&self, op: UnaryOp, operand: &Expr, whole: &Expr) -> String {
        use UnaryOp::*;
        let of_word = |function: &str| format!("cl::{function}({})", self.word(operand));
        match op {
            Not => format!("{}{}", if whole.ty == Type::Bool { '!' } else { '~' }, self.operand(operand, 3)),
            CountOnes => wrapped(whole.ty, &of_word("count_ones")),
            LeadingZeros => wrapped(whole.ty, &of_word("leading_zeros")),
            Centred => of_word(&format!("centred{}", whole.ty.bits())),
            Abs => self.call("abs", whole),
            Sqrt => self.call("sqrt", whole),
            Floor => self.call("floor", whole),
            Ceil => self.call("ceil", whole),
            Trunc => self.call("trunc", whole),
            RoundEven => self.call("round_even", whole),
            RoundAway => self.call("round_away", whole),
            Rsqrt | Exp | Exp2 | Ln | Log2 | Tanh | Sigmoid => {
                self.call(&function_name(Function::of(op).expect("these are the elementary functions")), whole)
            }
        }
    }

    fn binary(&self, op: BinaryOp, a: &Expr, b: &Expr, whole: &Expr) -> String {
        use BinaryOp::*;
        let symbol = match (op, whole.ty) {
            (Min, _) => return self.call("min", whole),
            (Max, _) => return self.call("max", whole),
            (And, Type::Bool) => "&&",
            (Or, Type::Bool) => "||",
            (Xor, Type::Bool) => "!=",
            (Add, _) => "+",
            (Sub, _) => "-",
            (Mul, _) => "*",
            (Div, _) => "/",
            (Rem, _) => "%",
            (And, _) => "&",
            (Or, _) => "|",
            (Xor, _) => "^",
            (Shl, _) => "<<",
            (Shr, _) => ">>",
        };
        let (left, right) = match tightness(whole) {
            0 if matches!(a.kind, ExprKind::Binary(own @ (And | Or), ..) if own == op) => (0, 3),
            0 => (3, 3),
            own => (own, own + 1),
        };
        let second = match (op, whole.ty, b.as_const()) {
            (Shl | Shr, Type::U32, Some(count)) => (count % 32).to_string(),
            (Shl | Shr, Type::U32, None) => format!("({} & 31)", self.operand(b, 3)),
            _ => self.operand(b, right),
        };
        format!("{} {symbol} {second}", self.operand(a, left))
    }

    fn conversion(&self, operand: &Expr, to: Type) -> String {
        let single = match operand.ty {
            from if from == to => return self.operand(operand, 3),
            Type::F32 => self.expr(operand),
            Type::F16 => format!("cl::widen({})", self.expr(operand)),
            _ if to.is_float() => wrapped(Type::F32, &self.scalar(operand)),
            _ => return wrapped(to, &self.scalar(operand)),
        };
        match to {
            Type::F32 => single,
            Type::F16 => format!("cl::narrow({single})"),
            _ => wrapped(to, &format!("cl::saturate({single}, {}, {})", to.limits().0, to.limits().1)),
        }
    }
}

/// The float whose bits are the `unsigned` in `word`.
fn of_bits(ty: Type, word: &str) -> String {
    format!("cl::{}({word})", if ty == Type::F16 { "half_of_bits" } else { "f32::of" })
}

//! The syntax tree.

use crate::diagnostics::Span;
use codelet_ir::loops::{BinaryOp, CompareOp};
use codelet_ir::signature::Access;
use codelet_ir::types::Type;

/// A name, a label or the contents of a string.
#[derive(Clone, Debug)]
pub struct Name {
    pub text: String,
    pub at: Span,
}

#[derive(Debug)]
pub enum Item {
    Import(Name),
    Const(Binding),
    Record(Record),
    Function(Box<Function>),
    Export(Export),
    Broken(Broken),
}

/// What can be told of an item that has a syntax error.
#[derive(Debug)]
pub struct Broken {
    /// The names that it may be meant to define.
    pub defines: Vec<String>,
    /// Every name in it.
    pub mentions: Vec<String>,
    /// A function less the statements that could not be read, which is still of use to an editor.
    pub remains: Option<Box<Function>>,
}

/// A `let` or a `const`.
#[derive(Debug)]
pub struct Binding {
    pub name: Name,
    pub is_mutable: bool,
    pub ty: Option<TypeExpr>,
    pub value: Expr,
}

/// What a `let` binds.
#[derive(Debug)]
pub enum Pattern {
    Name { name: Name, is_mutable: bool },
    Tuple(Vec<Pattern>, Span),
}

#[derive(Debug)]
pub struct Record {
    pub name: Name,
    pub members: Vec<(Name, TypeExpr)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FunctionKind {
    Fn,
    Vertex,
    MultiVertex,
}

/// A vertex or a `fn`.
#[derive(Debug)]
pub struct Function {
    pub kind: FunctionKind,
    pub is_supervisor: bool,
    pub name: Name,
    pub generics: Vec<Generic>,
    pub params: Vec<Param>,
    pub result: Option<TypeExpr>,
    pub result_register: Option<Name>,
    pub requires: Vec<Expr>,
    pub link: Option<Name>,
    /// Each register, or first and last of a run, and whether the last is included.
    pub preserves: Option<Vec<(Name, Name, bool)>>,
    pub scratch: Option<Expr>,
    pub body: Option<Block>,
}

#[derive(Debug)]
pub struct Generic {
    pub name: Name,
    /// The type of a constant parameter; `None` for a type parameter.
    pub constant: Option<TypeExpr>,
    /// The types allowed; any, if empty.
    pub bounds: Vec<Name>,
}

#[derive(Debug)]
pub struct Param {
    pub name: Name,
    pub is_mutable: bool,
    pub access: Option<Access>,
    pub ty: TypeExpr,
    pub register: Option<Name>,
}

#[derive(Debug)]
pub struct Export {
    pub name: Name,
    pub arguments: Vec<Expr>,
    pub symbol: Option<Name>,
    pub at: Span,
}

#[derive(Debug)]
pub struct TypeExpr {
    pub kind: TypeKind,
    pub align: Option<Box<Expr>>,
    pub like: Option<Name>,
    /// Those of `LAYOUT_WORDS` that follow the type.
    pub words: Vec<Name>,
    pub at: Span,
}

pub const LAYOUT_WORDS: [&str; 7] = ["interleaved", "short", "scaled32", "scaled64", "scaled128", "compact", "delta"];

#[derive(Debug)]
pub enum TypeKind {
    Named(Name),
    Vector(Box<TypeExpr>, Length),
    Tuple(Vec<TypeExpr>),
}

#[derive(Debug)]
pub enum Length {
    /// `[T]`
    Stored,
    /// `[T; _]`
    Unknown,
    Given(Box<Expr>),
    /// `[T; rows, cols]`, with `None` for a `_`. No other bracket is around it or in it.
    Sides(Vec<Option<Expr>>),
}

#[derive(Debug)]
pub struct Block {
    pub stmts: Vec<Stmt>,
    /// A last expression with no `;`.
    pub tail: Option<Box<Expr>>,
    pub at: Span,
}

#[derive(Debug)]
pub enum Stmt {
    Let(Binding),
    /// `let (a, b) = value;`
    Unpack(Pattern, Option<TypeExpr>, Expr),
    /// `let x;`
    Declare(Pattern, Option<TypeExpr>),
    Const(Binding),
    Expr(Expr),
}

#[derive(Debug)]
pub struct Expr {
    pub kind: ExprKind,
    pub at: Span,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Number {
    Integer(i64),
    /// Rounds to either float type as its digits do.
    Float(f64),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operator {
    Arithmetic(BinaryOp),
    Compare(CompareOp),
    AndThen,
    OrElse,
}

#[derive(Debug)]
pub enum ExprKind {
    Number(Number, Option<Type>),
    Bool(bool),
    String(String),
    Name(Name),
    /// `T::MAX`
    Associated(Name, Name),
    Negate(Box<Expr>),
    Not(Box<Expr>),
    /// `&place` or `&mut place`
    Borrow(Box<Expr>),
    Binary(Operator, Box<Expr>, Box<Expr>),
    /// Start, end, and whether the end is included.
    Range(Option<Box<Expr>>, Option<Box<Expr>>, bool),
    Index(Box<Expr>, Box<Expr>),
    Member(Box<Expr>, Name),
    Call(Call),
    Array(Vec<Expr>),
    Tuple(Vec<Expr>),
    /// `[value; count]`
    Repeat(Box<Expr>, Box<Expr>),
    Record(Name, Vec<(Name, Expr)>),
    Block(Block),
    If(Box<Expr>, Block, Option<Box<Expr>>),
    For(Box<For>),
    /// A `while`, or with no condition a `loop`.
    While(Option<Name>, Option<Box<Expr>>, Block),
    Break(Option<Name>, Option<Box<Expr>>),
    Continue(Option<Name>),
    Return(Option<Box<Expr>>),
    Assign(Option<BinaryOp>, Box<Expr>, Box<Expr>),
}

/// Also `x.f(y)`, and the conversions `T(x)` and `x as T`.
#[derive(Debug)]
pub struct Call {
    pub name: Name,
    pub generics: Vec<Expr>,
    pub arguments: Vec<Expr>,
    pub is_parallel: bool,
    /// Whether it is `tile`, which is parallel too.
    pub is_whole_tile: bool,
}

#[derive(Debug)]
pub struct For {
    pub label: Option<Name>,
    pub is_parallel: bool,
    pub variable: Name,
    pub over: Expr,
    /// Whether it is marked `independent`.
    pub is_promised: bool,
    pub body: Block,
}

impl Expr {
    pub fn name(name: Name) -> Expr {
        Expr { at: name.at, kind: ExprKind::Name(name) }
    }

    pub fn as_name(&self) -> Option<&Name> {
        match &self.kind {
            ExprKind::Name(name) => Some(name),
            _ => None,
        }
    }

    /// The places that an assignment to this writes: those in a tuple, but for any `_`, or else the expression itself.
    pub fn targets(&self) -> Vec<&Expr> {
        match &self.kind {
            ExprKind::Tuple(parts) => parts.iter().filter(|part| !part.is_blank()).flat_map(Expr::targets).collect(),
            _ => vec![self],
        }
    }

    pub fn is_blank(&self) -> bool {
        self.as_name().is_some_and(|name| name.text == "_")
    }

    /// The operands of `a && b && c`, or else the expression itself.
    pub fn conjuncts(&self) -> Vec<&Expr> {
        match &self.kind {
            ExprKind::Binary(Operator::AndThen, left, right) => [left.conjuncts(), right.conjuncts()].concat(),
            _ => vec![self],
        }
    }

    /// The arguments, if this is a call of `name`.
    pub fn as_call(&self, name: &str) -> Option<&[Expr]> {
        match &self.kind {
            ExprKind::Call(call) if call.name.text == name => Some(&call.arguments),
            _ => None,
        }
    }
}

impl Param {
    pub fn is_written(&self) -> bool {
        matches!(self.access, Some(Access::Out | Access::InOut))
    }
}

impl TypeExpr {
    /// With no layout.
    pub fn plain(kind: TypeKind, at: Span) -> TypeExpr {
        TypeExpr { kind, align: None, like: None, words: Vec::new(), at }
    }

    /// This type and those in its brackets, outermost first.
    pub fn levels(&self) -> Vec<&TypeExpr> {
        let inner = std::iter::successors(Some(self), |ty| match &ty.kind {
            TypeKind::Vector(element, _) => Some(element),
            TypeKind::Named(_) | TypeKind::Tuple(_) => None,
        });
        inner.collect()
    }

    /// The number of indices that reach an element, and the type inside the brackets.
    pub fn peel(&self) -> (usize, &TypeExpr) {
        let TypeKind::Vector(element, _) = &self.kind else { return (0, self) };
        let (depth, innermost) = element.peel();
        (depth + self.sides().len().max(1), innermost)
    }

    pub fn as_name(&self) -> Option<&Name> {
        if let TypeKind::Named(name) = &self.kind { Some(name) } else { None }
    }

    /// The `n` of `[T; n]`, or the sides of `[T; rows, cols]`.
    pub fn sides(&self) -> Vec<Option<&Expr>> {
        match &self.kind {
            TypeKind::Vector(_, Length::Given(len)) => vec![Some(len)],
            TypeKind::Vector(_, Length::Sides(sides)) => sides.iter().map(Option::as_ref).collect(),
            _ => Vec::new(),
        }
    }

    pub fn is_shaped(&self) -> bool {
        matches!(self.kind, TypeKind::Vector(_, Length::Sides(_)))
    }

    pub fn word(&self, word: &str) -> Option<&Name> {
        self.words.iter().find(|name| name.text == word)
    }

    pub fn has_layout(&self) -> bool {
        self.align.is_some() || self.like.is_some() || !self.words.is_empty()
    }
}

impl Block {
    /// Where the block's value comes from.
    pub fn value_at(&self) -> Span {
        self.tail.as_ref().map_or(Span { start: self.at.end - 1, ..self.at }, |tail| tail.at)
    }
}

impl Pattern {
    /// Each name, and whether it is mutable.
    pub fn names(&self) -> Vec<(&Name, bool)> {
        match self {
            Pattern::Name { name, is_mutable } => vec![(name, *is_mutable)],
            Pattern::Tuple(parts, _) => parts.iter().flat_map(Pattern::names).collect(),
        }
    }
}

impl Stmt {
    pub fn value(&self) -> Option<&Expr> {
        match self {
            Stmt::Let(binding) | Stmt::Const(binding) => Some(&binding.value),
            Stmt::Unpack(_, _, expr) | Stmt::Expr(expr) => Some(expr),
            Stmt::Declare(..) => None,
        }
    }

    pub fn declared_type(&self) -> Option<&TypeExpr> {
        match self {
            Stmt::Let(binding) | Stmt::Const(binding) => binding.ty.as_ref(),
            Stmt::Unpack(_, ty, _) | Stmt::Declare(_, ty) => ty.as_ref(),
            Stmt::Expr(_) => None,
        }
    }
}

impl Item {
    /// The name that the item defines.
    pub fn name(&self) -> Option<&Name> {
        match self {
            Item::Const(binding) => Some(&binding.name),
            Item::Record(record) => Some(&record.name),
            Item::Function(function) => Some(&function.name),
            Item::Import(_) | Item::Export(_) | Item::Broken(_) => None,
        }
    }
}

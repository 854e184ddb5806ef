//! The syntax tree of a generated program, and its text. Brackets stand only where precedence needs them.

use std::fmt::{Display, Formatter, Result};

use codelet_ir::types::Type;

/// Tells a variable, field or parameter from all others. Its name in the text may hide another's.
#[derive(Clone, Copy, PartialEq)]
pub struct Name {
    pub id: usize,
    pub spelling: usize,
}

pub struct Expr {
    pub ty: Type,
    pub kind: Kind,
}

pub enum Kind {
    /// Its text, and the number that this stands for in the type.
    Literal(String, f64),
    Read(Place),
    Length(Name),
    Prefix(&'static str, Box<Expr>),
    Infix(&'static str, Box<Expr>, Box<Expr>),
    /// With `as`, or else as a call.
    Convert(Box<Expr>, bool),
    /// As a method, or else as a call.
    Builtin(&'static str, Vec<Expr>, bool),
    If(Box<Expr>, Block, Block),
    Block(Block),
    Call(usize, Vec<Argument>),
    /// With the type of its terms.
    Reduce(&'static str, Type, Loop),
}

pub enum Place {
    Variable(Name),
    Element(View, Box<Expr>),
    Member(Name, usize),
}

/// The two ends, and whether the second is included.
pub type Cut = (Option<Expr>, Option<Expr>, bool);

/// A field, a local array or a slice, perhaps cut further.
pub struct View {
    pub base: Name,
    pub cut: Option<Box<Cut>>,
}

pub enum Argument {
    Value(Expr),
    Place(Place),
    View(View),
}

pub enum Sequence {
    Range(Expr, Expr, bool),
    Elements(View),
    Reversed(Box<Sequence>),
    Stepped(Box<Sequence>, Expr),
}

/// With no body, the items themselves are the terms of a reduction.
pub struct Loop {
    pub over: Box<Sequence>,
    pub body: Option<(Name, Block)>,
}

#[derive(Default)]
pub struct Block {
    pub stmts: Vec<Stmt>,
    pub value: Option<Box<Expr>>,
}

/// What a `let` binds.
pub enum Bound {
    Value(Expr),
    Array(Vec<Expr>),
    /// Each member's number and value, as written.
    Record(Vec<(usize, Expr)>),
    Copy(Name),
    Slice(View),
    Alias(Place),
}

pub enum Stmt {
    Let(Name, bool, Bound),
    Assign(Place, &'static str, Expr),
    /// From the second array or record to the first.
    Copy(Name, Name),
    Swap(Place, Place),
    If(Expr, Block, Block),
    /// Each loop has a label.
    For(usize, Loop),
    While(usize, Option<Expr>, Block),
    /// `break` or `continue`, the loop, and whether its label is written.
    Jump(&'static str, usize, bool),
    Return(Expr),
    Print(Expr),
}

#[derive(Clone, Copy, PartialEq)]
pub enum Passing {
    Value,
    Place,
    View,
}

pub struct Function {
    pub params: Vec<(Name, Passing, Type)>,
    pub result: Type,
    pub body: Block,
}

/// The vertex has a field for each type, whose name has the type's number.
pub struct Program {
    pub functions: Vec<Function>,
    pub body: Block,
}

pub const MEMBERS: [Type; 4] = [Type::U8, Type::F32, Type::I16, Type::U32];
pub const FIELD_LENGTH: usize = 8;

/// From the loosest operators to the tightest, as `spec/language.md` lists them.
const LEVELS: [&str; 9] = ["||", "&&", "== != < <= > >=", "|", "^", "&", "<< >>", "+ -", "* / %"];
const COMPARISON: usize = 3;
const AS: usize = 10;
const PREFIX: usize = 11;
const POSTFIX: usize = 12;

impl Expr {
    fn tightness(&self) -> usize {
        match &self.kind {
            Kind::If(..) | Kind::Block(_) => 0,
            Kind::Infix(op, ..) => 1 + LEVELS.iter().position(|level| level.split(' ').any(|it| it == *op)).unwrap(),
            Kind::Convert(_, true) => AS,
            Kind::Prefix(..) => PREFIX,
            Kind::Literal(text, _) if text.starts_with('-') => PREFIX,
            _ => POSTFIX,
        }
    }

    fn at_least(&self, tightness: usize) -> String {
        if self.tightness() < tightness { format!("({self})") } else { self.to_string() }
    }
}

fn list<T: Display>(items: impl IntoIterator<Item = T>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}

impl Display for Name {
    fn fmt(&self, f: &mut Formatter) -> Result {
        write!(f, "v{}", self.spelling)
    }
}

impl Display for Expr {
    fn fmt(&self, f: &mut Formatter) -> Result {
        let own = self.tightness();
        match &self.kind {
            Kind::Literal(text, _) => f.write_str(text),
            Kind::Read(place) => place.fmt(f),
            Kind::Length(name) => write!(f, "{name}.len"),
            Kind::Prefix(op, a) => write!(f, "{op}{}", a.at_least(PREFIX)),
            Kind::Infix(op, a, b) => {
                write!(f, "{} {op} {}", a.at_least(own + usize::from(own == COMPARISON)), b.at_least(own + 1))
            }
            Kind::Convert(a, true) => write!(f, "{} as {}", a.at_least(AS), self.ty),
            Kind::Convert(a, false) => write!(f, "{}({a})", self.ty),
            Kind::Builtin(name, operands, true) => {
                write!(f, "{}.{name}({})", operands[0].at_least(POSTFIX), list(&operands[1..]))
            }
            Kind::Builtin(name, operands, false) => write!(f, "{name}({})", list(operands)),
            Kind::If(test, then, otherwise) => write!(f, "if {} {then} else {otherwise}", test.at_least(1)),
            Kind::Block(block) => block.fmt(f),
            Kind::Call(number, arguments) => write!(f, "f{number}({})", list(arguments)),
            Kind::Reduce(name, _, terms) => write!(f, "{name}({terms})"),
        }
    }
}

impl Display for Place {
    fn fmt(&self, f: &mut Formatter) -> Result {
        match self {
            Place::Variable(name) => name.fmt(f),
            Place::Element(view, index) => write!(f, "{view}[{index}]"),
            Place::Member(name, number) => write!(f, "{name}.m{number}"),
        }
    }
}

impl Display for View {
    fn fmt(&self, f: &mut Formatter) -> Result {
        let Some((start, end, is_inclusive)) = self.cut.as_deref() else { return self.base.fmt(f) };
        write!(f, "{}[{}..{}{}]", self.base, list(start), if *is_inclusive { "=" } else { "" }, list(end))
    }
}

impl Display for Argument {
    fn fmt(&self, f: &mut Formatter) -> Result {
        match self {
            Argument::Value(value) => value.fmt(f),
            Argument::Place(place) => place.fmt(f),
            Argument::View(view) => view.fmt(f),
        }
    }
}

impl Display for Sequence {
    fn fmt(&self, f: &mut Formatter) -> Result {
        match self {
            Sequence::Range(start, end, is_inclusive) => {
                write!(f, "{start}..{}{end}", if *is_inclusive { "=" } else { "" })
            }
            Sequence::Elements(view) => view.fmt(f),
            Sequence::Reversed(inner) => write!(f, "({inner}).rev()"),
            Sequence::Stepped(inner, step) => write!(f, "({inner}).step_by({step})"),
        }
    }
}

impl Display for Loop {
    fn fmt(&self, f: &mut Formatter) -> Result {
        match &self.body {
            Some((name, body)) => write!(f, "for {name} in {} {body}", self.over),
            None => self.over.fmt(f),
        }
    }
}

impl Display for Block {
    fn fmt(&self, f: &mut Formatter) -> Result {
        let stmts: String = self.stmts.iter().map(|stmt| format!("\n{stmt}")).collect();
        write!(f, "{{{stmts} {} }}", list(&self.value))
    }
}

impl Display for Stmt {
    fn fmt(&self, f: &mut Formatter) -> Result {
        match self {
            Stmt::Let(name, is_mutable, bound) => {
                let value = match bound {
                    Bound::Value(value) => value.to_string(),
                    Bound::Array(elements) => format!("[{}]", list(elements)),
                    Bound::Record(members) => {
                        format!("R {{ {} }}", list(members.iter().map(|(number, value)| format!("m{number}: {value}"))))
                    }
                    Bound::Copy(other) => other.to_string(),
                    Bound::Slice(view) => view.to_string(),
                    Bound::Alias(place) => format!("&mut {place}"),
                };
                write!(f, "let {}{name} = {value};", if *is_mutable { "mut " } else { "" })
            }
            Stmt::Assign(place, op, value) => write!(f, "{place} {op}= {value};"),
            Stmt::Copy(to, from) => write!(f, "{to} = {from};"),
            Stmt::Swap(a, b) => write!(f, "swap({a}, {b});"),
            Stmt::If(test, then, otherwise) => write!(f, "if {} {then} else {otherwise}", test.at_least(1)),
            Stmt::For(label, each) => write!(f, "'l{label}: {each}"),
            Stmt::While(label, Some(test), body) => write!(f, "'l{label}: while {test} {body}"),
            Stmt::While(label, None, body) => write!(f, "'l{label}: loop {body}"),
            Stmt::Jump(word, label, true) => write!(f, "{word} 'l{label};"),
            Stmt::Jump(word, _, false) => write!(f, "{word};"),
            Stmt::Return(value) => write!(f, "return {value};"),
            Stmt::Print(value) => write!(f, "print({value});"),
        }
    }
}

impl Display for Program {
    fn fmt(&self, f: &mut Formatter) -> Result {
        writeln!(
            f,
            "struct R {{ {} }}",
            list(MEMBERS.iter().enumerate().map(|(number, ty)| format!("m{number}: {ty}")))
        )?;
        for (number, Function { params, result, body }) in self.functions.iter().enumerate() {
            let params = params.iter().map(|(name, passing, ty)| match passing {
                Passing::Value => format!("{name}: {ty}"),
                Passing::Place => format!("{name}: inout {ty}"),
                Passing::View => format!("{name}: inout [{ty}]"),
            });
            writeln!(f, "fn f{number}({}) -> {result} {body}", list(params))?;
        }
        let fields = Type::ALL.iter().enumerate().map(|(number, ty)| format!("v{number}: inout [{ty}]"));
        writeln!(f, "vertex V({}) {}", list(fields), self.body)
    }
}

//! The grammar of expressions, with Rust's precedence.

use super::ast::*;
use super::lexer::Kind;
use super::parser::{Cling, Parse, Parser};
use crate::diagnostics::{Code, Diagnostic, Span};
use codelet_ir::arith::decimal;
use codelet_ir::loops::{BinaryOp, CompareOp};
use codelet_ir::signature::MOST_SIDES;
use codelet_ir::types::Type;

const COMPARISON: u8 = 3;

/// Each binary operator with its symbol and how tightly it binds.
const OPERATORS: [(&str, Operator, u8); 18] = {
    use {BinaryOp::*, CompareOp::*, Operator::*};
    [
        ("||", OrElse, 1),
        ("&&", AndThen, 2),
        ("==", Compare(Eq), COMPARISON),
        ("!=", Compare(Ne), COMPARISON),
        ("<", Compare(Lt), COMPARISON),
        ("<=", Compare(Le), COMPARISON),
        (">", Compare(Gt), COMPARISON),
        (">=", Compare(Ge), COMPARISON),
        ("|", Arithmetic(Or), 4),
        ("^", Arithmetic(Xor), 5),
        ("&", Arithmetic(And), 6),
        ("<<", Arithmetic(Shl), 7),
        (">>", Arithmetic(Shr), 7),
        ("+", Arithmetic(Add), 8),
        ("-", Arithmetic(Sub), 8),
        ("*", Arithmetic(Mul), 9),
        ("/", Arithmetic(Div), 9),
        ("%", Arithmetic(Rem), 9),
    ]
};

pub(super) fn operator(symbol: &str) -> Option<(Operator, u8)> {
    OPERATORS.iter().find(|row| row.0 == symbol).map(|row| (row.1, row.2))
}

impl Operator {
    /// The symbol, or the name of the built-in function.
    pub fn symbol(self) -> &'static str {
        let function = if self == Operator::Arithmetic(BinaryOp::Min) { "min" } else { "max" };
        OPERATORS.iter().find(|row| row.1 == self).map_or(function, |row| row.0)
    }
}

/// Whether `Name {` starts a record, or the block after a condition.
#[derive(Clone, Copy, PartialEq)]
enum Brace {
    Record,
    Block,
}

impl Parser<'_> {
    pub(super) fn expr(&mut self) -> Parse<Expr> {
        self.range(Brace::Record)
    }

    /// An expression that a block follows.
    pub(super) fn condition(&mut self) -> Parse<Expr> {
        self.range(Brace::Block)
    }

    fn range(&mut self, brace: Brace) -> Parse<Expr> {
        let start = self.here();
        let at_dots = |parser: &Self| parser.at("..") || parser.at("..=");
        let first = match if at_dots(self) { None } else { Some(self.binary(0, brace)?) } {
            Some(first) if !at_dots(self) => return Ok(first),
            first => first.map(Box::new),
        };
        let is_inclusive = self.bump().text == "..=";
        let is_open = !is_inclusive && matches!(self.peek(0), "]" | ")" | "{" | ",");
        let last = if is_open { None } else { Some(Box::new(self.binary(0, brace)?)) };
        Ok(Expr { kind: ExprKind::Range(first, last, is_inclusive), at: start.to(self.previous()) })
    }

    /// Operands joined by operators that bind more tightly than `above`.
    fn binary(&mut self, above: u8, brace: Brace) -> Parse<Expr> {
        self.nested(|parser| {
            let start = parser.here();
            let mut left = parser.unary(brace)?;
            while parser.eat("as") {
                parser.deepen()?;
                let name = parser.name("a type")?;
                left = Expr { at: start.to(name.at), kind: call(name, Vec::new(), vec![left]) };
            }
            let mut has_compared = false;
            while let Some((op, power)) = operator(parser.peek(0)).filter(|(_, power)| *power > above) {
                if power == COMPARISON && std::mem::replace(&mut has_compared, true) {
                    let error = Diagnostic::error(Code::Syntax, parser.here(), "comparisons cannot be chained");
                    let ExprKind::Binary(_, _, middle) = &left.kind else { return parser.fail(error) };
                    let again = format!("&& {} ", &parser.text[middle.at.range()]);
                    let help = format!("join them with `&&`: write `{again:.60}{}` here", parser.peek(0));
                    return parser.fail(error.help(help).replace(parser.here().before(), again));
                }
                let symbol = parser.bump();
                if symbol.at.end == parser.here().start
                    && (parser.at(&symbol.text) && matches!(parser.peek(0), "+" | "*"))
                {
                    let help = if parser.at("+") { "write `+= 1`" } else { "multiply, or use `exp` and `ln`" };
                    let message = format!("there is no `{0}{0}` operator", symbol.text);
                    return parser
                        .fail(Diagnostic::error(Code::Syntax, symbol.at.to(parser.here()), message).help(help));
                }
                parser.deepen()?;
                let right = Box::new(parser.binary(power, brace)?);
                left = Expr { at: start.to(parser.previous()), kind: ExprKind::Binary(op, Box::new(left), right) };
            }
            Ok(left)
        })
    }

    fn unary(&mut self, brace: Brace) -> Parse<Expr> {
        let start = self.here();
        let make = if self.eat_clinging("-", Cling::Right) {
            ExprKind::Negate
        } else if self.eat_clinging("!", Cling::Right) {
            ExprKind::Not
        } else if self.eat_clinging("&", Cling::Right) {
            self.eat("mut");
            ExprKind::Borrow
        } else {
            return self.postfix(brace);
        };
        let operand = self.nested(|parser| parser.unary(brace))?;
        Ok(Expr { at: start.to(self.previous()), kind: make(Box::new(operand)) })
    }

    fn postfix(&mut self, brace: Brace) -> Parse<Expr> {
        let start = self.here();
        let mut expr = self.primary(brace)?;
        loop {
            let kind = if self.eat_clinging("[", Cling::Both) {
                self.indices(expr)?
            } else if self.at(".") && self.token(1).kind == Kind::Number {
                self.positions(expr)?
            } else if self.eat(".") {
                let name = self.name("a member's name")?;
                if self.at("(") {
                    call(name, Vec::new(), [expr].into_iter().chain(self.parenthesised(Self::expr)?).collect())
                } else {
                    ExprKind::Member(Box::new(expr), name)
                }
            } else {
                return Ok(expr);
            };
            self.deepen()?;
            expr = Expr { kind, at: start.to(self.previous()) };
        }
    }

    /// What follows the `[` after `base`. `x[i, j]` is `x[i][j]`.
    fn indices(&mut self, mut base: Expr) -> Parse<ExprKind> {
        let mut index = self.expr()?;
        while self.eat(",") && !self.at("]") {
            if let ExprKind::Range(..) = index.kind {
                let error = Diagnostic::error(Code::Syntax, index.at, "only the last index can be a range");
                return self.fail(error.note("the elements of a slice lie side by side, and those of a column do not"));
            }
            self.deepen()?;
            base = Expr { at: base.at, kind: ExprKind::Index(Box::new(base), Box::new(index)) };
            index = self.expr()?;
        }
        self.expect("]")?;
        Ok(ExprKind::Index(Box::new(base), Box::new(index)))
    }

    /// The `.0` after a tuple, or `.0.1`, in which the lexer sees one number.
    fn positions(&mut self, base: Expr) -> Parse<ExprKind> {
        self.bump();
        let Name { text, at } = self.bump();
        let Some((first, second)) = text.split_once('.') else {
            return Ok(ExprKind::Member(Box::new(base), Name { text, at }));
        };
        self.deepen()?;
        let first = Name { text: first.to_owned(), at: Span { end: at.start + first.len() as u32, ..at } };
        let second = Name { text: second.to_owned(), at: Span { start: first.at.end + 1, ..at } };
        let inner = Expr { at: base.at.to(first.at), kind: ExprKind::Member(Box::new(base), first) };
        Ok(ExprKind::Member(Box::new(inner), second))
    }

    fn primary(&mut self, brace: Brace) -> Parse<Expr> {
        let start = self.here();
        let kind = if self.at_block_like() {
            return self.block_like();
        } else if self.eat("(") {
            self.bracketed(Self::expr, |parts, at| Expr { kind: ExprKind::Tuple(parts), at })?.kind
        } else if self.eat("[") {
            self.array()?
        } else if self.kind() == Kind::Number {
            self.number()?
        } else if self.kind() == Kind::String {
            ExprKind::String(self.string()?.text)
        } else if self.at("true") || self.at("false") {
            ExprKind::Bool(self.bump().text == "true")
        } else if self.eat("break") {
            let label = self.label();
            let is_bare = matches!(self.peek(0), ";" | "}" | ")" | "]" | ",") || brace == Brace::Block && self.at("{");
            ExprKind::Break(label, if is_bare { None } else { Some(Box::new(self.range(brace)?)) })
        } else if self.eat("continue") {
            ExprKind::Continue(self.label())
        } else if self.eat("return") {
            ExprKind::Return(if matches!(self.peek(0), ";" | "}") { None } else { Some(Box::new(self.expr()?)) })
        } else if matches!(self.peek(0), "parallel" | "tile") && self.at_name(1) && self.peek(2) == "(" {
            let is_whole_tile = self.bump().text == "tile";
            let name = self.bump();
            ExprKind::Call(Call {
                name,
                generics: Vec::new(),
                arguments: self.parenthesised(Self::expr)?,
                is_parallel: true,
                is_whole_tile,
            })
        } else {
            self.named(brace)?
        };
        Ok(Expr { kind, at: start.to(self.previous()) })
    }

    fn array(&mut self) -> Parse<ExprKind> {
        let first = self.expr()?;
        if self.eat(";") {
            let (sides, at) = (self.sides()?, first.at.to(self.previous()));
            let repeat = |element, side| Expr { kind: ExprKind::Repeat(Box::new(element), Box::new(side)), at };
            return Ok(sides.into_iter().rev().fold(first, repeat).kind);
        }
        if !self.eat(",") && !self.at("]") {
            return self.expected("`,`, `;` or `]`");
        }
        Ok(ExprKind::Array([first].into_iter().chain(self.list("]", Self::expr)?).collect()))
    }

    /// What follows the `;` in square brackets, up to and including the `]`.
    pub(super) fn sides(&mut self) -> Parse<Vec<Expr>> {
        let mut sides = vec![self.expr()?];
        while self.eat(",") && !self.at("]") {
            if sides.len() == MOST_SIDES {
                let message = format!("an array has at most {MOST_SIDES} sides");
                return self.fail(Diagnostic::error(Code::Syntax, self.here(), message));
            }
            sides.push(self.expr()?);
        }
        self.expect("]").map(|()| sides)
    }

    fn named(&mut self, brace: Brace) -> Parse<ExprKind> {
        let name = self.name("an expression")?;
        if self.at("!") && self.peek(1) == "(" {
            let error = Diagnostic::error(Code::Syntax, self.here(), "there are no macros");
            return self.fail(error.help(format!("write `{}(...)`", name.text.replace("println", "print"))));
        }
        if self.at("::") && self.peek(1) != "<" {
            self.bump();
            let member = self.name("a name")?;
            if !self.at("(") {
                return Ok(ExprKind::Associated(name, member));
            }
            return Ok(call(member, vec![Expr::name(name)], self.parenthesised(Self::expr)?));
        }
        if self.eat("::") || self.at("(") || self.at_generic_call() {
            let generics = self.generic_arguments()?;
            return Ok(call(name, generics, self.parenthesised(Self::expr)?));
        }
        if brace == Brace::Record && self.at("{") && self.at_name(1) && matches!(self.peek(2), ":" | "," | "}") {
            self.bump();
            let members = self.list("}", |parser| {
                let member = parser.name("a member's name")?;
                let value = if parser.eat(":") { parser.expr()? } else { Expr::name(member.clone()) };
                Ok((member, value))
            })?;
            return Ok(ExprKind::Record(name, members));
        }
        Ok(ExprKind::Name(name))
    }

    /// Whether `<a, b>(` follows. Comparisons do not chain, so this is hardly ever anything but a call.
    fn at_generic_call(&self) -> bool {
        const MOST_ARGUMENTS: usize = 16;
        let is_argument = |ahead| matches!(self.token(ahead).kind, Kind::Name | Kind::Number);
        let mut arguments = (1..2 * MOST_ARGUMENTS).step_by(2).take_while(|&ahead| is_argument(ahead));
        self.at("<")
            && arguments
                .find(|&ahead| self.peek(ahead + 1) != ",")
                .is_some_and(|last| self.peek(last + 1) == ">" && self.peek(last + 2) == "(")
    }

    pub(super) fn generic_arguments(&mut self) -> Parse<Vec<Expr>> {
        if self.eat_clinging("<", Cling::Both) { self.list(">", Self::generic_argument) } else { Ok(Vec::new()) }
    }

    /// A type's name or a constant, which needs brackets unless it is a name or a literal.
    pub(super) fn generic_argument(&mut self) -> Parse<Expr> {
        if self.at_name(0) { Ok(Expr::name(self.bump())) } else { self.nested(|parser| parser.unary(Brace::Block)) }
    }

    fn number(&mut self) -> Parse<ExprKind> {
        let Name { text, at } = self.bump();
        let plain = text.replace('_', "");
        let prefixes = [("0x", 16), ("0b", 2), ("0o", 8)];
        let prefixed = prefixes.into_iter().find_map(|(prefix, radix)| Some((plain.strip_prefix(prefix)?, radix)));
        let (digits, radix) = prefixed.unwrap_or((&plain, 10));
        let suffixes = Type::ALL.into_iter().filter(|ty| ty.is_integer() || ty.is_float() && radix == 10);
        let suffix = suffixes.into_iter().find(|ty| digits.ends_with(ty.name()));
        let digits = &digits[..digits.len() - suffix.map_or(0, |ty| ty.name().len())];
        match (i64::from_str_radix(digits, radix), decimal::parse(digits)) {
            (Ok(value), ..) => Ok(ExprKind::Number(Number::Integer(value), suffix)),
            (_, Some(value)) if radix == 10 => Ok(ExprKind::Number(Number::Float(value), suffix)),
            _ => {
                let error = Diagnostic::error(Code::Syntax, at, format!("`{text:.40}` is not a valid number"));
                self.fail(error.help("numbers look like `7`, `0xFF`, `1.5`, `1e-3` or `2u8`"))
            }
        }
    }
}

fn call(name: Name, generics: Vec<Expr>, arguments: Vec<Expr>) -> ExprKind {
    ExprKind::Call(Call { name, generics, arguments, is_parallel: false, is_whole_tile: false })
}

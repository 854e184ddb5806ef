//! Integer expressions, of the preprocessor and of the assembler.
//!
//! The two differ. In assembly `&`, `|` and `^` bind tighter than `+`, shifts as tightly as `*`, a true comparison is
//! -1, and `>>` brings in zeros.

use crate::error::excerpt;
use crate::limits::check_depth;
use crate::preprocess::quoted_length;
use crate::suffix::Suffix;
use codelet_ir::target::Target;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dialect {
    C,
    Gnu,
}

/// A number, or an offset in a section whose address is not known yet.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Value {
    pub section: Option<usize>,
    pub offset: i64,
}

impl Value {
    pub fn number(offset: i64) -> Value {
        Value { section: None, offset }
    }

    pub fn as_number(self) -> Option<i64> {
        self.section.is_none().then_some(self.offset)
    }
}

#[derive(Clone, Copy, Debug)]
pub enum Term {
    Value(Value),
    /// An index into the object's symbols.
    Symbol(usize),
    Unary(char),
    Binary(&'static str),
    /// `?:`
    Choose,
}

/// What names mean where an expression stands.
pub trait Scope {
    /// `name` is a symbol, `.`, a control register or a local label such as `1f`.
    fn term(&mut self, name: &str) -> Result<Term, String>;

    /// `None` where there are no addresses.
    fn target(&self) -> Option<Target> {
        None
    }
}

/// The scope of `#if`, where any name left after expansion is 0.
pub struct NoSymbols;

impl Scope for NoSymbols {
    fn term(&mut self, _: &str) -> Result<Term, String> {
        Ok(Term::Value(Value::number(0)))
    }
}

/// Why an expression has no value.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Unknown {
    /// It needs a symbol that is not defined so far, or the address of a section.
    NotYet,
    /// No file defines this symbol.
    Undefined(String),
    Never(String),
}

/// The terms in postfix order.
#[derive(Clone, Debug)]
pub struct Expr {
    terms: Vec<Term>,
    dialect: Dialect,
    /// Applies to the whole value, whichever term it was written after.
    suffix: Option<Suffix>,
}

/// Each operator, longest first, with its precedence in C and in assembly. 0 means that it does not exist there.
const OPERATORS: [(&str, u8, u8); 20] = [
    ("||", 1, 1),
    ("&&", 2, 2),
    ("==", 6, 3),
    ("!=", 6, 3),
    ("<>", 0, 3),
    ("<=", 7, 3),
    (">=", 7, 3),
    ("<<", 8, 6),
    (">>", 8, 6),
    ("<", 7, 3),
    (">", 7, 3),
    ("+", 9, 4),
    ("-", 9, 4),
    ("|", 3, 5),
    ("^", 4, 5),
    ("&", 5, 5),
    ("!", 0, 5),
    ("*", 10, 6),
    ("/", 10, 6),
    ("%", 10, 6),
];

pub fn is_name_char(c: char) -> bool {
    c.is_ascii_alphanumeric() || matches!(c, '_' | '.' | '$')
}

/// Splits after the name or number that `text` starts with.
pub fn split_name(text: &str) -> (&str, &str) {
    text.split_at(text.find(|c| !is_name_char(c)).unwrap_or(text.len()))
}

impl Expr {
    pub fn parse(text: &str, dialect: Dialect, scope: &mut dyn Scope) -> Result<Expr, String> {
        let mut parser = Parser { rest: text.trim(), dialect, scope, terms: Vec::new(), suffix: None };
        parser.conditional(0)?;
        if !parser.rest.is_empty() {
            return Err(format!("unexpected `{}` after an expression", excerpt(parser.rest)));
        }
        Ok(Expr { terms: parser.terms, dialect, suffix: parser.suffix })
    }

    pub fn size(&self) -> usize {
        self.terms.len()
    }

    /// The value of an expression without symbols.
    pub fn constant(&self) -> Result<i64, String> {
        match self.evaluate(&mut |_| Err(Unknown::NotYet), &mut |value| value) {
            Ok(value) => Ok(value.offset),
            Err(Unknown::Never(message)) => Err(message),
            Err(_) => Err("the expression is not constant".into()),
        }
    }

    /// `symbol` gives the value of a symbol, and `place` may turn an offset in a section into an address.
    pub fn evaluate(
        &self,
        symbol: &mut dyn FnMut(usize) -> Result<Value, Unknown>,
        place: &mut dyn FnMut(Value) -> Value,
    ) -> Result<Value, Unknown> {
        // Failures travel as values, so that `0 && 1 / 0` is 0.
        let mut stack: Vec<Result<Value, Unknown>> = Vec::new();
        let number = |value: Result<Value, Unknown>| value?.as_number().ok_or(Unknown::NotYet);
        for &term in &self.terms {
            let mut pop = || stack.pop().expect("the parser emits operands before their operator");
            let value = match term {
                Term::Value(value) => Ok(place(value)),
                Term::Symbol(index) => Ok(symbol(index)?),
                Term::Unary('-') => number(pop()).map(|x| Value::number(x.wrapping_neg())),
                Term::Unary('~') => number(pop()).map(|x| Value::number(!x)),
                Term::Unary('!') => number(pop()).map(|x| Value::number(i64::from(x == 0))),
                Term::Unary(_) => pop(),
                Term::Choose => {
                    let (otherwise, then) = (pop(), pop());
                    number(pop()).and_then(|test| if test != 0 { then } else { otherwise })
                }
                Term::Binary(operator) => match (pop(), pop()) {
                    (_, Ok(left)) if operator == "&&" && left == Value::number(0) => Ok(left),
                    (_, Ok(left)) if operator == "||" && left.as_number().is_some_and(|x| x != 0) => {
                        Ok(Value::number(1))
                    }
                    (right, left) => left.and_then(|left| self.binary(operator, left, right?)),
                },
            };
            stack.push(value);
        }
        let value = stack.pop().expect("an expression has a term");
        match self.suffix {
            Some(suffix) => suffix.apply(number(value)?).map(Value::number).map_err(Unknown::Never),
            None => value,
        }
    }

    fn binary(&self, operator: &str, left: Value, right: Value) -> Result<Value, Unknown> {
        let (x, y) = (left.offset, right.offset);
        let section = match (operator, left.section, right.section) {
            (_, None, None) => None,
            ("+" | "-", section, None) | ("+", None, section) => section,
            ("-", first, second) if first == second => None,
            _ => return Err(Unknown::NotYet),
        };
        let is_c = self.dialect == Dialect::C;
        let truth = |holds: bool| if is_c { i64::from(holds) } else { -i64::from(holds) };
        let offset = match operator {
            "/" | "%" if y == 0 => return Err(Unknown::Never("division by zero".into())),
            "<<" | ">>" if !(0..64).contains(&y) => return Err(Unknown::Never(format!("a shift by {y}"))),
            "+" => x.wrapping_add(y),
            "-" => x.wrapping_sub(y),
            "*" => x.wrapping_mul(y),
            "/" => x.wrapping_div(y),
            "%" => x.wrapping_rem(y),
            "<<" => x << y,
            ">>" if is_c => x >> y,
            ">>" => (x as u64 >> y) as i64,
            "&" => x & y,
            "|" => x | y,
            "^" => x ^ y,
            "!" => x | !y,
            "&&" => i64::from(x != 0 && y != 0),
            "||" => i64::from(x != 0 || y != 0),
            "==" => truth(x == y),
            "<" => truth(x < y),
            "<=" => truth(x <= y),
            ">" => truth(x > y),
            ">=" => truth(x >= y),
            _ => truth(x != y),
        };
        Ok(Value { section, offset })
    }
}

struct Parser<'a> {
    rest: &'a str,
    dialect: Dialect,
    scope: &'a mut dyn Scope,
    terms: Vec<Term>,
    suffix: Option<Suffix>,
}

impl Parser<'_> {
    fn eat(&mut self, text: &str) -> bool {
        self.rest.strip_prefix(text).map(|rest| self.rest = rest.trim_start()).is_some()
    }

    fn expect(&mut self, text: &str) -> Result<(), String> {
        if self.eat(text) { Ok(()) } else { Err(format!("expected `{text}` in the expression")) }
    }

    fn conditional(&mut self, depth: usize) -> Result<(), String> {
        self.binary(1, depth)?;
        if self.dialect == Dialect::C && self.eat("?") {
            self.conditional(depth + 1)?;
            self.expect(":")?;
            self.conditional(depth + 1)?;
            self.terms.push(Term::Choose);
        }
        Ok(())
    }

    fn binary(&mut self, least: u8, depth: usize) -> Result<(), String> {
        self.operand(depth)?;
        self.suffix()?;
        while let Some(&(operator, in_c, in_gnu)) = OPERATORS.iter().find(|operator| self.rest.starts_with(operator.0))
        {
            let precedence = if self.dialect == Dialect::C { in_c } else { in_gnu };
            if precedence < least {
                break;
            }
            self.eat(operator);
            self.binary(precedence + 1, depth)?;
            self.terms.push(Term::Binary(operator));
        }
        Ok(())
    }

    fn suffix(&mut self) -> Result<(), String> {
        let (true, Some(target)) = (self.rest.starts_with('@'), self.scope.target()) else { return Ok(()) };
        let length = self.rest.find(|c| c != '@' && !is_name_char(c)).unwrap_or(self.rest.len());
        if self.suffix.replace(Suffix::parse(&self.rest[..length], target)?).is_some() {
            return Err("an expression takes one suffix".into());
        }
        self.rest = self.rest[length..].trim_start();
        Ok(())
    }

    fn operand(&mut self, depth: usize) -> Result<(), String> {
        check_depth(depth, "the parts of an expression")?;
        let first = self.rest.chars().next().ok_or("expected an expression")?;
        if self.eat("(") {
            self.conditional(depth + 1)?;
            return self.expect(")");
        }
        let (term, length) = if matches!(first, '-' | '+' | '~' | '!') {
            self.rest = self.rest[1..].trim_start();
            self.operand(depth + 1)?;
            (Term::Unary(first), 0)
        } else if let Some(length) = quoted_length(self.rest).filter(|_| first == '\'') {
            (Term::Value(Value::number(unquote(&self.rest[..length])[0].into())), length)
        } else {
            let (word, _) = split_name(self.rest);
            (self.word(word)?, word.len())
        };
        self.terms.push(term);
        self.rest = self.rest[length..].trim_start();
        Ok(())
    }

    fn word(&mut self, word: &str) -> Result<Term, String> {
        if word.is_empty() {
            return Err(format!("expected an expression, found `{}`", excerpt(self.rest)));
        }
        let is_local =
            word.strip_suffix(['f', 'b']).is_some_and(|digits| digits.bytes().all(|byte| byte.is_ascii_digit()));
        if !word.starts_with(|c: char| c.is_ascii_digit()) || (is_local && self.dialect == Dialect::Gnu) {
            return self.scope.term(word);
        }
        let digits = word.trim_end_matches(['u', 'U', 'l', 'L']);
        let (radix, digits) = match digits.split_at_checked(2) {
            Some(("0x" | "0X", digits)) => (16, digits),
            Some(("0b" | "0B", digits)) => (2, digits),
            _ => (if digits.starts_with('0') { 8 } else { 10 }, digits),
        };
        let value =
            u64::from_str_radix(digits, radix).map_err(|_| format!("`{}` is not a 64-bit integer", excerpt(word)))?;
        Ok(Term::Value(Value::number(value as i64)))
    }
}

/// The bytes of a string or character literal, given with its quotes.
pub fn unquote(literal: &str) -> Vec<u8> {
    let mut bytes = Vec::new();
    let mut rest = literal.as_bytes()[1..literal.len() - 1].iter().copied().peekable();
    while let Some(byte) = rest.next() {
        let escaped = if byte == b'\\' { rest.next() } else { None };
        let mut digits = |first: u32, radix: u32, most: usize| {
            let more = std::iter::from_fn(|| rest.next_if(|&b| char::from(b).is_digit(radix))).take(most);
            more.fold(first, |value, b| value * radix + char::from(b).to_digit(radix).unwrap_or(0)) as u8
        };
        bytes.push(match escaped {
            None => byte,
            Some(b'n') => b'\n',
            Some(b't') => b'\t',
            Some(b'r') => b'\r',
            Some(b'b') => 8,
            Some(b'f') => 12,
            Some(b'x') => digits(0, 16, 2),
            Some(digit @ b'0'..=b'7') => digits(u32::from(digit - b'0'), 8, 2),
            Some(other) => other,
        });
    }
    bytes
}

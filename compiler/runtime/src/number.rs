//! Numbers and nested lists as people write them, and their bits in a field's type.

use std::fmt;

use codelet_ir::arith::decimal;
use codelet_ir::types::Type;
use half::f16;
use serde::de::{Error, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Number {
    /// Every value of every type is exact in an `f64`.
    Value(f64),
    /// Written in hexadecimal: the bits themselves, whatever the type.
    Bits(u32),
}

#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(untagged)]
pub enum Literal {
    Number(Number),
    List(Vec<Literal>),
}

/// The value of `bits` in `ty`.
pub fn value(ty: Type, bits: u32) -> f64 {
    match ty {
        Type::F32 => f32::from_bits(bits).into(),
        Type::F16 => f16::from_bits(bits as u16).into(),
        _ => ty.integer(bits) as f64,
    }
}

/// The nearest float of `ty`, or the integer that `value` wraps to.
pub fn nearest(ty: Type, value: f64) -> u32 {
    match ty {
        Type::F32 => (value as f32).to_bits(),
        Type::F16 => decimal::nearest_half(value).into(),
        _ => value as i64 as u32 & ty.mask(),
    }
}

impl Number {
    /// Reads a decimal or hexadecimal number, `inf`, `nan`, `true` or `false`.
    pub fn parse(text: &str) -> Option<Number> {
        match text.to_ascii_lowercase().as_str() {
            "true" => Some(Number::Value(1.0)),
            "false" => Some(Number::Value(0.0)),
            text => match text.strip_prefix("0x") {
                Some(digits) => u32::from_str_radix(digits, 16).ok().map(Number::Bits),
                None => decimal::parse(text).map(Number::Value),
            },
        }
    }

    /// Floats are rounded; an integer must fit.
    pub fn bits(self, ty: Type) -> Result<u32, String> {
        match self {
            Number::Bits(bits) if bits <= ty.mask() => Ok(bits),
            Number::Value(number) if ty.is_float() || value(ty, nearest(ty, number)) == number => {
                Ok(nearest(ty, number))
            }
            _ if ty == Type::Bool => Err(format!("expected true or false, found {self}")),
            Number::Bits(_) => Err(format!("{self} has more than the {} bits of {ty}", ty.bits())),
            Number::Value(_) => {
                let low = if ty.is_signed() { ty.integer(1 << (ty.bits() - 1)) } else { 0 };
                let high = low + i64::from(ty.mask());
                Err(format!("{self} does not fit {ty}, which holds the integers from {low} to {high}"))
            }
        }
    }
}

impl fmt::Display for Number {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Number::Value(number) if number.is_nan() => f.write_str("nan"),
            Number::Value(number) if number.abs() >= 1e20 => write!(f, "{number:e}"),
            Number::Value(number) => write!(f, "{number}"),
            Number::Bits(bits) => write!(f, "{bits:#x}"),
        }
    }
}

impl Serialize for Number {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match *self {
            Number::Value(number) if (number as i64 as f64).to_bits() == number.to_bits() => {
                serializer.serialize_i64(number as i64)
            }
            Number::Value(number) if number.is_finite() => serializer.serialize_f64(number),
            _ => serializer.collect_str(self),
        }
    }
}

impl<'de> Deserialize<'de> for Number {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match Literal::deserialize(deserializer)? {
            Literal::Number(number) => Ok(number),
            Literal::List(_) => Err(D::Error::custom("expected a number, found a list")),
        }
    }
}

impl<'de> Deserialize<'de> for Literal {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(LiteralVisitor)
    }
}

pub struct LiteralVisitor;

impl<'de> Visitor<'de> for LiteralVisitor {
    type Value = Literal;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a number or a list")
    }

    fn visit_f64<E: Error>(self, number: f64) -> Result<Literal, E> {
        Ok(number.into())
    }

    fn visit_i64<E: Error>(self, number: i64) -> Result<Literal, E> {
        self.visit_f64(number as f64)
    }

    fn visit_u64<E: Error>(self, number: u64) -> Result<Literal, E> {
        self.visit_f64(number as f64)
    }

    fn visit_bool<E: Error>(self, truth: bool) -> Result<Literal, E> {
        self.visit_f64(truth.into())
    }

    fn visit_str<E: Error>(self, text: &str) -> Result<Literal, E> {
        let number = Number::parse(text).ok_or_else(|| E::custom(format!("{text:?} is not a number")))?;
        Ok(Literal::Number(number))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, items: A) -> Result<Literal, A::Error> {
        Ok(Literal::List(Vec::deserialize(serde::de::value::SeqAccessDeserializer::new(items))?))
    }
}

impl From<f64> for Literal {
    fn from(number: f64) -> Literal {
        Literal::Number(Number::Value(number))
    }
}

impl<T: Into<Literal>> FromIterator<T> for Literal {
    fn from_iter<I: IntoIterator<Item = T>>(items: I) -> Literal {
        Literal::List(items.into_iter().map(Into::into).collect())
    }
}

impl Literal {
    /// Reads a number, or a list such as `[[1, 2.5], [inf]]`.
    pub fn parse(text: &str) -> Result<Literal, String> {
        const DEEPEST: usize = 8;
        let mut open = vec![Vec::new()];
        // Whether a value may come next, which it may not straight after another.
        let mut is_separated = true;
        for piece in text.split_inclusive(['[', ']', ',']) {
            let word = piece.trim_end_matches(['[', ']', ',']);
            let (word, mark) = (word.trim(), &piece[word.len()..]);
            if !word.is_empty() {
                let number = Number::parse(word).filter(|_| is_separated);
                open.last_mut().into_iter().for_each(|list| list.extend(number.map(Literal::Number)));
                number.ok_or_else(|| format!("`{word:.40}` is not a number; lists are written as [1,2.5]"))?;
                is_separated = false;
            }
            match mark {
                "" => {}
                "[" if open.len() > DEEPEST => return Err(format!("lists nest at most {DEEPEST} deep")),
                "[" if is_separated => open.push(Vec::new()),
                "," if !is_separated && open.len() > 1 => is_separated = true,
                "]" if open.len() > 1 => {
                    let list = open.pop().map(Literal::List);
                    open.last_mut().into_iter().zip(list).for_each(|(outer, list)| outer.push(list));
                    is_separated = false;
                }
                _ => return Err(format!("unexpected `{mark}`; lists are written as [1,2.5]")),
            }
        }
        match (open.len(), open[0].pop()) {
            (1, Some(literal)) => Ok(literal),
            (1, None) => Err("expected a value".into()),
            _ => Err("a `[` is not closed; quote the list if it holds spaces".into()),
        }
    }

    /// Every number, in reading order.
    pub fn numbers(&self) -> Vec<Number> {
        match self {
            Literal::Number(number) => vec![*number],
            Literal::List(items) => items.iter().flat_map(Literal::numbers).collect(),
        }
    }
}

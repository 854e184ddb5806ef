//! What a case says of one field: its values outright, or a shape, a fill and a place.

use std::fmt;

use codelet_runtime::number::{Literal, LiteralVisitor};
use serde::de::value::{MapAccessDeserializer, SeqAccessDeserializer};
use serde::de::{Error, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::{Fill, is_default};

/// A bare number or list stands for `{"values": ...}`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(remote = "Self", default, deny_unknown_fields)]
pub struct FieldSpec {
    #[serde(skip_serializing_if = "is_default")]
    pub values: Option<Literal>,
    #[serde(skip_serializing_if = "is_default")]
    pub len: Option<u32>,
    /// The length of each row.
    #[serde(skip_serializing_if = "is_default")]
    pub rows: Option<Vec<u32>>,
    /// How often `rows` is repeated.
    #[serde(skip_serializing_if = "is_default")]
    pub repeat: Option<u32>,
    #[serde(skip_serializing_if = "is_default")]
    pub fill: Option<Fill>,
    #[serde(skip_serializing_if = "is_default")]
    pub offsets: Option<Offsets>,
    /// Free bytes before the field, or before each of its rows.
    #[serde(skip_serializing_if = "is_default")]
    pub gap: Option<u32>,
}

/// Bytes from an 8-byte boundary to the field's start. The case is launched for each.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase", expecting = "offsets: \"all\", or a list of byte counts")]
pub enum Offsets {
    /// Every one below 8 that the field's alignment allows.
    All,
    #[serde(untagged)]
    Each(Vec<u32>),
}

impl<T: Into<Literal>> From<T> for FieldSpec {
    fn from(values: T) -> FieldSpec {
        FieldSpec { values: Some(values.into()), ..FieldSpec::default() }
    }
}

impl Serialize for FieldSpec {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            FieldSpec { values: Some(values), offsets: None, gap: None, .. } => values.serialize(serializer),
            _ => FieldSpec::serialize(self, serializer),
        }
    }
}

impl<'de> Deserialize<'de> for FieldSpec {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(SpecVisitor)
    }
}

/// Written out, since an untagged enum would lose the line and the cause of a mistake.
struct SpecVisitor;

macro_rules! visit_literals {
    ($($method:ident($ty:ty)),*) => {$(
        fn $method<E: Error>(self, value: $ty) -> Result<FieldSpec, E> {
            LiteralVisitor.$method(value).map(FieldSpec::from)
        }
    )*};
}

impl<'de> Visitor<'de> for SpecVisitor {
    type Value = FieldSpec;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a number, a list, or an object such as {\"len\": 8}")
    }

    visit_literals!(visit_f64(f64), visit_i64(i64), visit_u64(u64), visit_bool(bool), visit_str(&str));

    fn visit_seq<A: SeqAccess<'de>>(self, items: A) -> Result<FieldSpec, A::Error> {
        Literal::deserialize(SeqAccessDeserializer::new(items)).map(FieldSpec::from)
    }

    fn visit_map<A: MapAccess<'de>>(self, entries: A) -> Result<FieldSpec, A::Error> {
        FieldSpec::deserialize(MapAccessDeserializer::new(entries))
    }
}

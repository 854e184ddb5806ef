//! Scalar types, field numbers and source positions, shared by every level.

use std::fmt;

/// A scalar type. A value travels as its bits in a `u32`, zero-extended; a `bool` is 0 or 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Type {
    Bool,
    U8,
    I8,
    U16,
    I16,
    U32,
    I32,
    F16,
    F32,
}

impl Type {
    pub const ALL: [Type; 9] = {
        use Type::*;
        [Bool, U8, I8, U16, I16, U32, I32, F16, F32]
    };

    /// Bytes in memory, which is also the natural alignment.
    pub fn size(self) -> u32 {
        match self {
            Type::Bool | Type::U8 | Type::I8 => 1,
            Type::U16 | Type::I16 | Type::F16 => 2,
            Type::U32 | Type::I32 | Type::F32 => 4,
        }
    }

    pub fn bits(self) -> u32 {
        self.size() * 8
    }

    /// The bits of a `u32` that a value of this type may set.
    pub fn mask(self) -> u32 {
        match self {
            Type::Bool => 1,
            _ => u32::MAX >> (32 - self.bits()),
        }
    }

    pub fn is_float(self) -> bool {
        matches!(self, Type::F16 | Type::F32)
    }

    pub fn is_integer(self) -> bool {
        !self.is_float() && self != Type::Bool
    }

    /// True for the signed integers only.
    pub fn is_signed(self) -> bool {
        matches!(self, Type::I8 | Type::I16 | Type::I32)
    }

    /// The number that `bits` stand for in this integer type.
    pub fn integer(self, bits: u32) -> i64 {
        let spare = 32 - self.bits();
        if self.is_signed() { i64::from((bits << spare) as i32 >> spare) } else { i64::from(bits & self.mask()) }
    }

    pub fn name(self) -> &'static str {
        ["bool", "u8", "i8", "u16", "i16", "u32", "i32", "f16", "f32"][self as usize]
    }

    pub fn from_name(name: &str) -> Option<Type> {
        Type::ALL.into_iter().find(|ty| ty.name() == name)
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

/// The position of a field in its kernel's signature.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct FieldId(pub u32);

/// A place in a source file. Lines and columns count from 1; line 0 means "nowhere".
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Position {
    /// An index into the module's list of files.
    pub file: u32,
    pub line: u32,
    pub column: u32,
}

//! The names that need no definition, and what to say of those that people expect from other languages.

use super::tree::Reducer;
use codelet_ir::loops::UnaryOp;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Builtin {
    Float(UnaryOp),
    Reduction(Reducer),
    Draw(Distribution),
    /// The prelude's function of this name.
    Maths(Operands),
    Abs,
    Clamp,
    CopySign,
    IsNan,
    CountOnes,
    LeadingZeros,
    Bitcast,
    ToBits,
    SizeOf,
    Len,
    Swap,
    Fill,
    Copy,
    WorkerId,
    Barrier,
    /// Has a meaning only on the right of `=` or `+=`.
    Matmul,
    /// Has a meaning only in `matmul`.
    Transpose,
    Assert,
    Assume,
    /// `likely` or `unlikely`.
    Hint,
    Print,
    /// Has a meaning only in the range of a `for`.
    Adapter,
    /// Has a meaning only after `requires`.
    Apart,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Distribution {
    Normal,
    Uniform,
    UniformCentred,
    Bits,
    Integer,
    Bernoulli,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operands {
    Float,
    TwoFloats,
    FloatAndInteger,
    /// A `u16`.
    Bits,
}

const FUNCTIONS: [(&str, Builtin); 62] = [
    ("sqrt", Builtin::Float(UnaryOp::Sqrt)),
    ("rsqrt", Builtin::Float(UnaryOp::Rsqrt)),
    ("floor", Builtin::Float(UnaryOp::Floor)),
    ("ceil", Builtin::Float(UnaryOp::Ceil)),
    ("trunc", Builtin::Float(UnaryOp::Trunc)),
    ("round", Builtin::Float(UnaryOp::RoundAway)),
    ("round_even", Builtin::Float(UnaryOp::RoundEven)),
    ("exp", Builtin::Float(UnaryOp::Exp)),
    ("exp2", Builtin::Float(UnaryOp::Exp2)),
    ("ln", Builtin::Float(UnaryOp::Ln)),
    ("log2", Builtin::Float(UnaryOp::Log2)),
    ("tanh", Builtin::Float(UnaryOp::Tanh)),
    ("sigmoid", Builtin::Float(UnaryOp::Sigmoid)),
    ("sin", Builtin::Maths(Operands::Float)),
    ("cos", Builtin::Maths(Operands::Float)),
    ("tan", Builtin::Maths(Operands::Float)),
    ("atan", Builtin::Maths(Operands::Float)),
    ("erf", Builtin::Maths(Operands::Float)),
    ("ln_1p", Builtin::Maths(Operands::Float)),
    ("exp_m1", Builtin::Maths(Operands::Float)),
    ("signum", Builtin::Maths(Operands::Float)),
    ("is_finite", Builtin::Maths(Operands::Float)),
    ("is_infinite", Builtin::Maths(Operands::Float)),
    ("to_bf16_bits", Builtin::Maths(Operands::Float)),
    ("atan2", Builtin::Maths(Operands::TwoFloats)),
    ("pow", Builtin::Maths(Operands::TwoFloats)),
    ("powi", Builtin::Maths(Operands::FloatAndInteger)),
    ("from_bf16_bits", Builtin::Maths(Operands::Bits)),
    ("normal", Builtin::Draw(Distribution::Normal)),
    ("uniform", Builtin::Draw(Distribution::Uniform)),
    ("uniform_centred", Builtin::Draw(Distribution::UniformCentred)),
    ("random_bits", Builtin::Draw(Distribution::Bits)),
    ("random_int", Builtin::Draw(Distribution::Integer)),
    ("bernoulli", Builtin::Draw(Distribution::Bernoulli)),
    ("abs", Builtin::Abs),
    ("clamp", Builtin::Clamp),
    ("copysign", Builtin::CopySign),
    ("is_nan", Builtin::IsNan),
    ("count_ones", Builtin::CountOnes),
    ("leading_zeros", Builtin::LeadingZeros),
    ("bitcast", Builtin::Bitcast),
    ("from_bits", Builtin::Bitcast),
    ("to_bits", Builtin::ToBits),
    ("size_of", Builtin::SizeOf),
    ("len", Builtin::Len),
    ("swap", Builtin::Swap),
    ("fill", Builtin::Fill),
    ("copy", Builtin::Copy),
    ("copy_from_slice", Builtin::Copy),
    ("worker_id", Builtin::WorkerId),
    ("barrier", Builtin::Barrier),
    ("matmul", Builtin::Matmul),
    ("transpose", Builtin::Transpose),
    ("assert", Builtin::Assert),
    ("assume", Builtin::Assume),
    ("likely", Builtin::Hint),
    ("unlikely", Builtin::Hint),
    ("print", Builtin::Print),
    ("rev", Builtin::Adapter),
    ("step_by", Builtin::Adapter),
    ("iter", Builtin::Adapter),
    ("apart", Builtin::Apart),
];

pub fn functions<'a>() -> impl Iterator<Item = (&'a str, Builtin)> {
    FUNCTIONS.into_iter().chain(Reducer::ALL.map(|reducer| (reducer.name(), Builtin::Reduction(reducer))))
}

pub fn function(name: &str) -> Option<Builtin> {
    functions().find(|row| row.0 == name).map(|row| row.1)
}

/// Advice for a name from C or Rust.
pub fn in_place_of(name: &str) -> Option<String> {
    let ours = match name {
        "log" => return Some("the logarithms are `ln` and `log2`".to_owned()),
        "log1p" => return Some("write `ln_1p`".to_owned()),
        "fmod" => return Some("write `x % y`".to_owned()),
        "half" => "f16",
        "float" | "double" | "f64" => "f32",
        "int" | "i64" | "isize" => "i32",
        "unsigned" | "uint" | "u64" | "usize" => "u32",
        _ => return None,
    };
    Some(format!("use `{ours}`; the types are `bool u8 i8 u16 i16 u32 i32 f16 f32`"))
}

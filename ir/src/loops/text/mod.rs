//! The text form of the Loop IR. `parse` gives back exactly the module that `Display` printed.

mod body;
mod lexer;
mod parser;
mod print;
mod print_signature;
mod signature;

pub use parser::{parse, parse_as_source};

use super::{BinaryOp, CompareOp, ReduceOp, UnaryOp};
use crate::signature::{Access, Layout};
use thiserror::Error;

const MAGIC: &str = "codelet_loops";
/// The newest. A module is printed as the oldest version that can say it.
const VERSION: u32 = 2;
const MAX_BYTES: usize = 16 << 20;
/// Blocks and expressions together.
const MAX_DEPTH: u32 = 400;

#[derive(Clone, Debug, PartialEq, Eq, Error)]
#[error("line {line}: {message}")]
pub struct ParseError {
    pub line: u32,
    pub message: String,
}

/// How each value of an enum is written.
type Spellings<T> = &'static [(T, &'static str)];

fn spelling<T: PartialEq>(table: Spellings<T>, value: T) -> &'static str {
    table.iter().find(|(entry, _)| *entry == value).expect("every value has a spelling").1
}

const UNARY: Spellings<UnaryOp> = &[
    (UnaryOp::Not, "not"),
    (UnaryOp::Abs, "abs"),
    (UnaryOp::CountOnes, "count_ones"),
    (UnaryOp::LeadingZeros, "leading_zeros"),
    (UnaryOp::Sqrt, "sqrt"),
    (UnaryOp::Rsqrt, "rsqrt"),
    (UnaryOp::Floor, "floor"),
    (UnaryOp::Ceil, "ceil"),
    (UnaryOp::Trunc, "trunc"),
    (UnaryOp::RoundEven, "round_even"),
    (UnaryOp::RoundAway, "round_away"),
    (UnaryOp::Exp, "exp"),
    (UnaryOp::Exp2, "exp2"),
    (UnaryOp::Ln, "ln"),
    (UnaryOp::Log2, "log2"),
    (UnaryOp::Tanh, "tanh"),
    (UnaryOp::Sigmoid, "sigmoid"),
    (UnaryOp::Centred, "centred"),
];

const BINARY: Spellings<BinaryOp> = &[
    (BinaryOp::Add, "+"),
    (BinaryOp::Sub, "-"),
    (BinaryOp::Mul, "*"),
    (BinaryOp::Div, "/"),
    (BinaryOp::Rem, "rem"),
    (BinaryOp::Min, "min"),
    (BinaryOp::Max, "max"),
    (BinaryOp::And, "&"),
    (BinaryOp::Or, "|"),
    (BinaryOp::Xor, "^"),
    (BinaryOp::Shl, "<<"),
    (BinaryOp::Shr, ">>"),
];

const COMPARE: Spellings<CompareOp> = &[
    (CompareOp::Eq, "=="),
    (CompareOp::Ne, "!="),
    (CompareOp::Lt, "<"),
    (CompareOp::Le, "<="),
    (CompareOp::Gt, ">"),
    (CompareOp::Ge, ">="),
];

const REDUCE: Spellings<ReduceOp> = &[(ReduceOp::Sum, "sum"), (ReduceOp::Min, "min"), (ReduceOp::Max, "max")];

const ACCESS: Spellings<Access> = &[(Access::In, "in"), (Access::Out, "out"), (Access::InOut, "inout")];

const LAYOUT: Spellings<Layout> = &[
    (Layout::OnePtr, "one_ptr"),
    (Layout::Span, "span"),
    (Layout::ShortSpan, "short_span"),
    (Layout::ScaledPtr32, "scaled_ptr32"),
    (Layout::ScaledPtr64, "scaled_ptr64"),
    (Layout::ScaledPtr128, "scaled_ptr128"),
    (Layout::DeltaElements, "delta_elements"),
];

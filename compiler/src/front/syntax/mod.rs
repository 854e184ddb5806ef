//! Source text to syntax trees.

pub mod ast;
mod exprs;
mod items;
pub mod lexer;
mod parser;
mod recovery;
mod stmts;
pub mod visit;

pub use parser::{Cling, Parsed, parse};

//! Tests of the binary as a user runs it, and of the library's surface.

mod asm;
mod compare;
mod compile;
mod editing;
mod explain;
mod faults;
mod ir_text;
mod library;
mod lsp;
mod manual;
mod npy;
mod poplar;
mod released;
mod run;
mod support;

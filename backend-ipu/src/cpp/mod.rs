//! Prints the C++ that goes with a `.S` file.
//!
//! In:  the kernels' signatures and their VLIW module.
//! Out: one file. Under `popc` it declares each vertex class (`class`); to a host program it gives a cycle estimate for
//!      each (`estimate`), which walks the same branches as the code (`slice`).

mod class;
mod estimate;
mod name;
mod slice;

use crate::comment::comment_text;
use codelet_ir::signature::{Kind, Signature};
use codelet_ir::types::Position;
use codelet_ir::vliw::{Module, symbol};

/// Something in a kernel's signature that C++ or Poplar cannot say.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct CppError {
    pub message: String,
    pub at: Position,
}

/// A vertex with no code in `module` gets a class and no estimate. Functions get neither.
pub fn print_cpp(signatures: &[&Signature], module: &Module) -> Result<String, CppError> {
    let (functions, vertices): (Vec<&Signature>, Vec<&Signature>) =
        signatures.iter().partition(|signature| matches!(signature.kind, Kind::Function(_)));
    let mut text =
        format!("// Compiled by codelet for {}. The code is in the assembly from the same source.\n", module.target);
    for function in functions {
        text += &format!("// {} is a function, which has no class.\n", comment_text(&function.export));
    }
    text += "\n#ifdef __POPC__\n\n#include <poplar/HalfFloat.hpp>\n#include <poplar/Vertex.hpp>\n";
    text += &class::declare_all(&vertices)?;
    text += "\n#else // a host program\n\n";
    text += include_str!("estimate.hpp");
    text += "\nnamespace codelet {\nnamespace cycles {\n";
    for vertex in vertices {
        if let Some(function) = module.function(&symbol(vertex)) {
            text += &estimate::define(vertex, function, module.target)?;
        }
    }
    Ok(text + "\n} // namespace cycles\n} // namespace codelet\n\n#endif\n")
}

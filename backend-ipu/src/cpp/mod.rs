//! Prints the C++ that goes with a `.S` file.
//!
//! In:  the kernels and their VLIW module.
//! Out: one file. Under `popc` it declares each vertex class (`class`), with a body for the targets that are no IPU
//!      (`compute`). To a host program it gives a cycle estimate for each (`estimate`), which walks the same branches as
//!      the code (`slice`).

mod class;
mod compute;
mod estimate;
mod name;
mod slice;

use crate::comment::comment_text;
use codelet_ir::loops::Kernel;
use codelet_ir::signature::{Field, Shape};
use codelet_ir::types::Position;
use codelet_ir::vliw::{Module, symbol};

/// Something in a kernel's signature that C++ or Poplar cannot say.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct CppError {
    pub message: String,
    pub at: Position,
}

/// Of Poplar's attributes, and of what a kernel's source is free to do, such as comparing a `u32` with 0.
const SILENCED_WARNINGS: &str = "pragmas unknown-warning-option attributes unknown-attributes unused-variable \
    unused-but-set-variable unused-local-typedefs self-assign self-assign-field type-limits tautological-compare \
    tautological-constant-compare bool-compare xor-used-as-pow div-by-zero array-bounds aggressive-loop-optimizations";

/// Whether the field is an edge to one scalar. With more to say of it, it is a vector of one.
fn is_plain_scalar(field: &Field) -> bool {
    field.shape == Shape::Scalar && field.units() == 1 && field.align <= field.ty.size() && !field.interleaved
}

/// A vertex with no code in `module` gets a class and no estimate. Functions get neither.
pub fn print_cpp(kernels: &[Kernel], module: &Module) -> Result<String, CppError> {
    let (functions, vertices): (Vec<&Kernel>, Vec<&Kernel>) =
        kernels.iter().partition(|kernel| kernel.signature.kind.convention().is_some());
    let mut text =
        format!("// Compiled by codelet for {}. The code is in the assembly from the same source.\n", module.target);
    for function in functions {
        text += &format!("// {} is a function, which has no class.\n", comment_text(&function.signature.export));
    }
    text += "\n#ifdef __POPC__\n\n#include <poplar/HalfFloat.hpp>\n#include <poplar/Vertex.hpp>\n";
    if vertices.iter().any(|vertex| vertex.body.is_some()) {
        text += &format!("\n#ifndef __IPU__\n{}#endif // __IPU__\n", compute::support(&vertices));
    }
    text += "\n#pragma GCC diagnostic push\n";
    text.extend(
        SILENCED_WARNINGS.split_whitespace().map(|name| format!("#pragma GCC diagnostic ignored \"-W{name}\"\n")),
    );
    text += &class::declare_all(&vertices)?;
    text += "\n#pragma GCC diagnostic pop\n";
    text += "\n#else // a host program\n\n";
    text += include_str!("estimate.hpp");
    text += "\nnamespace codelet {\nnamespace cycles {\n";
    for Kernel { signature: vertex, .. } in vertices {
        if let Some(function) = module.function(&symbol(vertex)) {
            text += &estimate::define(vertex, function, module.target)?;
        }
    }
    Ok(text + "\n} // namespace cycles\n} // namespace codelet\n\n#endif\n")
}

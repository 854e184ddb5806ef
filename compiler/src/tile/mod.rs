//! Loop IR to VLIW IR.

pub mod mir;

use codelet_ir::target::Target;

#[derive(Clone, Copy, Debug, Default)]
pub struct Options {
    pub target: Target,
    pub optimise_for_size: bool,
}

//! The VLIW IR's text and verifier, and what is printed from it.

mod assembly;
mod cpp;
mod cxx;
mod vliw;

use codelet_ir::vliw::Module;

const SAMPLE: &str = include_str!("sample.vliw");

fn sample() -> Module {
    codelet_ir::vliw::parse(SAMPLE).unwrap()
}

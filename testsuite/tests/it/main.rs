//! Tests that take source all the way through every engine.

mod baseline;
#[path = "../../../backend-ipu/tests/it/cxx.rs"]
mod cxx;
mod estimate;
mod machine;
mod support;
mod worklists;
mod cases;
mod contracts;
mod differences;
mod figures;
mod filetests;
mod hazards;
mod kernels;

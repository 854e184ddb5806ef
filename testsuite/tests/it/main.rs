//! Tests that take source all the way through every engine.

mod baseline;
mod cases;
mod compute;
mod contracts;
#[path = "../../../backend-ipu/tests/it/cxx.rs"]
mod cxx;
mod differences;
mod estimate;
mod examples;
mod figures;
mod filetests;
mod fuzz;
mod hazards;
mod help;
mod host;
mod imports;
mod kernels;
mod machine;
mod maths;
mod oracle;
mod phases;
mod planted;
mod products;
mod sharing;
mod sides;
mod small_loops;
mod spellings;
mod support;
mod targets;
mod traps;
mod worklists;

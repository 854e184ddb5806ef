//! Tests that take source all the way through every engine.

mod baseline;
mod machine;
mod support;
mod worklists;

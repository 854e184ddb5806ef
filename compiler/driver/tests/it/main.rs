//! Tests of the binary as a user runs it, and of the library's surface.

mod compare;
mod compile;
mod manual;
mod npy;
mod run;
mod support;

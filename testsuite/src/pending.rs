//! Stand-ins for parts that are not connected yet. Each one fails.
#![allow(dead_code, missing_docs)]

pub mod host {
    use codelet_ir::arguments::{Argument, Fault, Options, Outcome};
    pub enum Compiled {}
    pub fn prepare(_: &codelet_ir::loops::Kernel) {}
    impl Compiled {
        pub fn new<P>(_: P, _: codelet_backend_native::Cpu) -> Result<Compiled, &'static str> {
            Err("the host engine is not connected")
        }
        pub fn run(&self, _: &mut [Argument], _: &mut Options) -> Result<Outcome, Fault> {
            match *self {}
        }
    }
}

//! The tile's floating-point mode, for generated code: round to nearest, flush subnormals, trap on nothing.
//!
//! Rust leaves it undefined what its own code does in that mode. So a generated function enters the mode itself, and
//! gives its caller's mode back before it returns and around every call that leaves generated code.

use crate::{Cpu, Error};
use cranelift_codegen::ir::types::I32;
use cranelift_codegen::ir::{AbiParam, FuncRef, InstBuilder, Value};
use cranelift_frontend::FunctionBuilder;
use cranelift_module::{FuncId, Module};

/// `MXCSR` with flush-to-zero, denormals-are-zero and every exception masked.
const X86_MODE: u32 = 0x9FC0;
/// `FPCR` with `FZ`.
const AARCH64_MODE: u32 = 1 << 24;

/// The mode of the code that called a generated function.
#[derive(Clone, Copy)]
pub struct CallersMode {
    exchange: FuncRef,
    mode: Value,
}

impl CallersMode {
    /// Emits the switch to the tile's mode. `exchange` is from [`define_exchange`].
    pub fn leave(b: &mut FunctionBuilder, module: &mut dyn Module, exchange: FuncId, cpu: Cpu) -> CallersMode {
        let exchange = module.declare_func_in_func(exchange, b.func);
        let tile = b.ins().iconst(I32, i64::from(if cpu == Cpu::Neon { AARCH64_MODE } else { X86_MODE }));
        CallersMode { exchange, mode: switch(b, exchange, tile) }
    }

    pub fn restore(self, b: &mut FunctionBuilder) {
        switch(b, self.exchange, self.mode);
    }

    /// Emits `call` in the caller's mode.
    pub fn around(self, b: &mut FunctionBuilder, call: impl FnOnce(&mut FunctionBuilder)) {
        let tile = switch(b, self.exchange, self.mode);
        call(b);
        switch(b, self.exchange, tile);
    }
}

/// Gives the mode that it replaces.
fn switch(b: &mut FunctionBuilder, exchange: FuncRef, mode: Value) -> Value {
    let call = b.ins().call(exchange, &[mode]);
    b.inst_results(call)[0]
}

/// A `fn(mode: u32) -> u32` that sets the mode and returns the old one. Cranelift has no instruction for it.
pub fn define_exchange(module: &mut dyn Module, cpu: Cpu) -> Result<FuncId, Error> {
    const X86: [&[u8]; 8] = [
        &[0x0F, 0xAE, 0x5C, 0x24, 0xFC], // stmxcsr [rsp - 4]
        &[0x8B, 0x44, 0x24, 0xFC],       // mov eax, [rsp - 4]
        &[0x31, 0xC7],                   // xor edi, eax
        &[0x83, 0xE7, 0xC0],             // and edi, ~0x3F: the exception flags stay
        &[0x31, 0xC7],                   // xor edi, eax
        &[0x89, 0x7C, 0x24, 0xFC],       // mov [rsp - 4], edi
        &[0x0F, 0xAE, 0x54, 0x24, 0xFC], // ldmxcsr [rsp - 4]
        &[0xC3],                         // ret
    ];
    const AARCH64: [u32; 4] = [
        0x2A00_03E1, // mov w1, w0
        0xD53B_4400, // mrs x0, fpcr
        0xD51B_4401, // msr fpcr, x1
        0xD65F_03C0, // ret
    ];
    let code = if cpu == Cpu::Neon { AARCH64.map(u32::to_le_bytes).concat() } else { X86.concat() };
    let mut signature = module.make_signature();
    signature.params.push(AbiParam::new(I32));
    signature.returns.push(AbiParam::new(I32));
    let id = module.declare_anonymous_function(&signature).map_err(Error::internal)?;
    module.define_function_bytes(id, 16, &code, &[]).map(|()| id).map_err(Error::internal)
}

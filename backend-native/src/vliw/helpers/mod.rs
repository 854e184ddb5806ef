//! The functions that generated code calls for float instructions.
//!
//! The general one is the simulator's own. Quick ones serve launches in which nothing can observe the
//! exception flags, and leave them stale.

#[cfg(target_arch = "x86_64")]
mod x86;

use crate::Cpu;
use codelet_ir::isa::Opcode;
use codelet_machine::step::{Aux, Float, FloatOp};
use codelet_machine::{Context, Stop};

/// Takes the two sources, and gives the result without writing it. A fault goes to the last argument.
/// Unsafe to call only in that the processor must have the level that it was chosen for.
pub type Helper = unsafe extern "C" fn(&mut Context, u64, u64, &Aux, &mut Option<Stop>) -> u64;

pub const GENERAL: Helper = general;

pub fn join([low, high]: [u32; 2]) -> u64 {
    u64::from(high) << 32 | u64::from(low)
}

pub fn split(pair: u64) -> [u32; 2] {
    [pair as u32, (pair >> 32) as u32]
}

pub extern "C" fn general(context: &mut Context, _: u64, _: u64, aux: &Aux, stop: &mut Option<Stop>) -> u64 {
    context.run_aux(aux).map(join).unwrap_or_else(|fault| {
        *stop = Some(fault);
        0
    })
}

/// Makes a `Helper` of an expression. With `or general`, the expression is an `Option`.
macro_rules! helper {
    ($(#[$level:meta])? |$context:ident, $x:pat_param, $y:pat_param| $body:expr) => {
        helper!($(#[$level])? or general |$context, $x, $y| Some($body))
    };
    ($(#[$level:meta])? or general |$context:ident, $x:pat_param, $y:pat_param| $body:expr) => {{
        $(#[$level])?
        extern "C" fn helper($context: &mut Context, $x: u64, $y: u64, aux: &Aux, stop: &mut Option<Stop>) -> u64 {
            if let Some(result) = $body { result } else { general($context, 0, 0, aux, stop) }
        }
        helper as Helper
    }};
}
#[cfg(target_arch = "x86_64")]
use helper;

#[cfg_attr(not(target_arch = "x86_64"), expect(unused_variables))]
pub fn quick(float: &Float, cpu: Cpu) -> Option<Helper> {
    Some(match float.op {
        FloatOp::Other(Opcode::Urand32 | Opcode::Urand64) => helper!(|context, _, _| context.generator.bits()),
        FloatOp::Other(Opcode::F32v2grand) => {
            helper!(|context, _, _| join(context.generator.normals().map(f32::to_bits)))
        }
        FloatOp::Other(Opcode::F32v2gina) if float.immediate == 0 => {
            helper!(|context, x, _| join(context.accumulators.shift(0, split(x))))
        }
        #[cfg(target_arch = "x86_64")]
        _ if cpu >= Cpu::Avx => return x86::quick(float),
        _ => return None,
    })
}

//! Puts the processor in the tile's floating-point mode: round to nearest, flush subnormals, trap on nothing.
//!
//! Cranelift knows nothing of modes, so they are set around generated code.

use std::arch::asm;

/// `MXCSR` with flush-to-zero, denormals-are-zero and every exception masked.
pub(crate) const X86_MODE: u32 = 0x9FC0;
/// `FPCR` with `FZ`.
pub(crate) const AARCH64_MODE: u32 = 1 << 24;

/// Holds this thread in a mode, and restores the one before when dropped.
///
/// Rust's own float arithmetic assumes the default mode, so do none that cares while one is alive.
pub(crate) struct FloatMode(u32);

impl FloatMode {
    pub fn tile() -> FloatMode {
        FloatMode(exchange(if cfg!(target_arch = "aarch64") { AARCH64_MODE } else { X86_MODE }))
    }

    /// The mode that Rust expects, for a call back from generated code.
    pub fn standard() -> FloatMode {
        FloatMode(exchange(if cfg!(target_arch = "aarch64") { 0 } else { 0x1F80 }))
    }
}

impl Drop for FloatMode {
    fn drop(&mut self) {
        exchange(self.0);
    }
}

#[cfg(target_arch = "x86_64")]
fn exchange(mode: u32) -> u32 {
    /// Changing the sticky exception flags is slow, and nothing reads them.
    const FLAGS: u32 = 0x3F;
    let mut old = 0u32;
    // SAFETY: touches the two words and the control register, with no reserved bit set.
    unsafe {
        asm!("stmxcsr [{}]", in(reg) &raw mut old, options(nostack));
        asm!("ldmxcsr [{}]", in(reg) &(mode & !FLAGS | old & FLAGS), options(nostack));
    }
    old
}

#[cfg(target_arch = "aarch64")]
fn exchange(mode: u32) -> u32 {
    let old: u64;
    // SAFETY: touches only the control register.
    unsafe { asm!("mrs {0}, fpcr", "msr fpcr, {1}", out(reg) old, in(reg) u64::from(mode), options(nostack)) };
    old as u32
}

/// No code is generated for other processors.
#[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
fn exchange(mode: u32) -> u32 {
    mode
}

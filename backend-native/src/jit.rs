//! Executable memory that is freed when its owner is dropped.

use crate::{Cpu, Error};
use cranelift_jit::{JITBuilder, JITModule};
use cranelift_module::default_libcall_names;
use std::mem::ManuallyDrop;
use std::ops::{Deref, DerefMut};
use target_lexicon::Triple;

/// A `JITModule` for this machine. No pointer to its code may be called after it is dropped.
pub(crate) struct Memory(ManuallyDrop<JITModule>);

impl Memory {
    pub fn new(cpu: Cpu) -> Result<Memory, Error> {
        Memory::with_settings(cpu, &[])
    }

    /// For code that is already as it should be, where the time to compile it matters most.
    pub fn quick(cpu: Cpu) -> Result<Memory, Error> {
        Memory::with_settings(cpu, &[("opt_level", "none"), ("enable_verifier", "false")])
    }

    fn with_settings(cpu: Cpu, changes: &[(&str, &str)]) -> Result<Memory, Error> {
        if !cpu.is_available() {
            return Err(Error::Target(format!("this processor cannot run `{cpu}` code")));
        }
        let builder = JITBuilder::with_isa(cpu.isa_with(Triple::host(), changes)?, default_libcall_names());
        Ok(Memory(ManuallyDrop::new(JITModule::new(builder))))
    }
}

impl Deref for Memory {
    type Target = JITModule;

    fn deref(&self) -> &JITModule {
        &self.0
    }
}

impl DerefMut for Memory {
    fn deref_mut(&mut self) -> &mut JITModule {
        &mut self.0
    }
}

impl Drop for Memory {
    fn drop(&mut self) {
        // SAFETY: the module is taken once, and code runs only while its owner is borrowed.
        unsafe { ManuallyDrop::take(&mut self.0).free_memory() }
    }
}

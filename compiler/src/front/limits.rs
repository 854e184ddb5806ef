//! How much input the front end takes. Each limit is far above real use, and listed in the manual.

use crate::diagnostics::{Code, Diagnostic, Span};

/// Bytes of source, imports included.
pub const SOURCE_BYTES: usize = 4 << 20;
pub const FILES: usize = 256;
/// Brackets, blocks and operators inside one another in one item.
pub const NESTING: u32 = 200;
/// The same, with every call inlined.
pub const INLINED_NESTING: u32 = 500;
/// Expressions checked or lowered for one file, with every call inlined and every instance made.
pub const STEPS: u32 = 2_000_000;
/// The same for one vertex or function.
pub const KERNEL_STEPS: u32 = 200_000;
/// Operands and operators in one kernel's code. Past this, allocating its registers could take minutes.
pub const KERNEL_NODES: usize = 10_000;
/// Bytes in a local array, constant table or record.
pub const VALUE_BYTES: u32 = 1 << 16;
/// Variables of one item that are declared with no value.
pub const DEFERRED: usize = 256;
/// The length of a tuple's type, written out.
pub const TUPLE_TEXT: usize = 4096;
pub const FIELDS: usize = 256;

pub fn kernel_too_large(at: Span) -> Diagnostic {
    Diagnostic::error(Code::Limit, at, format!("with every call inlined, this has over {KERNEL_STEPS} expressions"))
}

pub fn file_too_large(at: Span) -> Diagnostic {
    Diagnostic::error(Code::Limit, at, format!("with every call inlined, this file has over {STEPS} expressions"))
}

/// Checking and inlining recurse as deeply as the limits allow: more than a caller's stack may hold.
pub fn on_deep_stack<T: Send>(work: impl FnOnce() -> T + Send) -> T {
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().stack_size(32 << 20).spawn_scoped(scope, work);
        thread.expect("a thread starts").join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}

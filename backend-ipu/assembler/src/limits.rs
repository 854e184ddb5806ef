//! Limits that keep any input quick to accept or refuse. The largest PopLibs file needs a small part of each.

use std::cell::Cell;

pub const FILE_BYTES: usize = 4 << 20;
/// Of includes, macro calls, parentheses, and symbols defined by other symbols.
pub const DEPTH: usize = 256;
/// The work of one stage on one file, in bytes of text read or produced. Each token or statement costs some more.
const WORK: usize = 32 << 20;

/// What is left of a stage's work.
pub struct Budget(Cell<usize>);

impl Budget {
    pub fn new() -> Budget {
        Budget(Cell::new(WORK))
    }

    pub fn spend(&self, work: usize) -> Result<(), String> {
        let left = self.0.get().checked_sub(work);
        self.0.set(left.unwrap_or(0));
        left.map(drop).ok_or_else(|| format!("the file expands to too much: the limit is {} MiB of work", WORK >> 20))
    }
}

pub fn check_depth(depth: usize, what: &str) -> Result<(), String> {
    if depth > DEPTH { Err(format!("{what} nest more than {DEPTH} deep")) } else { Ok(()) }
}

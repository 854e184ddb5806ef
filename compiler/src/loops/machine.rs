//! What the loop passes need to know about the machine that will run a kernel.

use codelet_ir::loops::Var;

#[derive(Clone, Copy, Debug)]
pub struct Machine {
    /// Whether a bad index or divisor must be reported, with its line. Otherwise it is the caller's fault.
    pub reports_faults: bool,
    /// No array has more elements.
    pub longest_array: u32,
    pub has_integer_lanes: bool,
    /// Whether a loop whose accesses might meet still gets lanes, behind a test that they do not.
    pub compares_streams: bool,
    /// False when compiling for size.
    pub may_copy_code: bool,
    /// Where memory has caches, the most rows that a walk down columns can keep in them.
    pub cached_rows: Option<u32>,
    pub unrolling: Unrolling,
    /// A search tests so many bytes in lanes before it asks whether it has found anything.
    pub search_bytes: u32,
    /// The variable that says whose generator a draw uses, where one thread does the work of all workers.
    pub generator: Option<Var>,
}

/// The limits on a loop that is written out.
#[derive(Clone, Copy, Debug)]
pub struct Unrolling {
    pub most_trips: u32,
    /// The same for a float sum, which has lanes of its own.
    pub most_terms: u32,
    pub most_nodes: usize,
    /// A loop that stores so many neighbouring bytes fills a vector by itself.
    pub vector_bytes: u32,
}

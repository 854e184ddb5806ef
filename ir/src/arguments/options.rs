//! The state and settings of one run.

use super::Argument;
use crate::arith::{FpControl, Generator};
use crate::loops::PrintPart;
use crate::signature::{Kind, Signature};
use crate::target::Target;

pub const WORKERS: u32 = Target::WORKERS;

pub struct Options<'a> {
    /// Each worker's generator, which a run advances. A vertex for one worker uses the first.
    pub generators: [Generator; WORKERS as usize],
    /// Whether an `f16` overflow gives NaN instead of saturating.
    pub nan_on_overflow: bool,
    /// The most loop trips, all workers together. For `None`, see `steps_for`.
    pub step_limit: Option<u64>,
    /// Takes each line of `print`, without a line break. `None` drops them.
    pub print: Option<&'a mut dyn FnMut(&str)>,
    /// The start of a line that has not ended yet.
    pub line: String,
}

impl Default for Options<'_> {
    fn default() -> Self {
        Options::seeded(0)
    }
}

impl Options<'_> {
    pub fn seeded(seed: u64) -> Self {
        Options {
            generators: Generator::for_workers(seed),
            nan_on_overflow: false,
            step_limit: None,
            print: None,
            line: String::new(),
        }
    }

    pub fn control(&self) -> FpControl {
        FpControl(if self.nan_on_overflow { FpControl::NAN_ON_OVERFLOW } else { 0 })
    }

    /// The limit in force. The default grows with the data: 20 million, and 1024 more for each byte.
    pub fn steps_for(&self, arguments: &[Argument]) -> u64 {
        self.step_limit.unwrap_or_else(|| {
            let bytes: usize = arguments.iter().flat_map(Argument::rows).map(|row| row.as_slice().len()).sum();
            20_000_000 + 1024 * bytes as u64
        })
    }

    /// Prints one line or a part of one, given the bits of its values in order.
    pub fn print_line(&mut self, parts: &[PrintPart], values: &[u32]) {
        let Some(print) = &mut self.print else { return };
        let mut values = values.iter();
        let show = |part: &PrintPart| match part {
            PrintPart::Text(text) => text.clone(),
            PrintPart::Value(value) => values.next().map(|&bits| value.ty.show(bits)).unwrap_or_default(),
            PrintPart::More => String::new(),
        };
        self.line.extend(parts.iter().map(show));
        if !parts.contains(&PrintPart::More) {
            print(&std::mem::take(&mut self.line));
        }
    }
}

impl Signature {
    /// How many workers run the kernel.
    pub fn workers(&self) -> u32 {
        if self.kind == Kind::MultiVertex || self.kind.is_supervised() { WORKERS } else { 1 }
    }
}

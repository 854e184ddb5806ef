//! A line of text for every bundle that runs.

use crate::Observer;
use codelet_ir::isa::RegSet;
use codelet_machine::image::Image;
use codelet_machine::step::Register;
use codelet_machine::{Context, SUPERVISOR};
use std::io::{self, Write};

/// Writes the slot, the context, the line of the source, the bundle and the registers that it wrote.
pub struct Trace<'a, W> {
    image: &'a Image,
    /// After an error the rest of the trace is dropped.
    out: io::Result<W>,
}

impl<'a, W: Write> Trace<'a, W> {
    pub fn new(image: &'a Image, out: W) -> Self {
        Trace { image, out: Ok(out) }
    }

    /// Flushes the writer, and gives it back or the first error that it met.
    pub fn finish(self) -> io::Result<W> {
        let mut out = self.out?;
        out.flush().map(|()| out)
    }
}

impl<W: Write> Observer for Trace<'_, W> {
    fn issued(&mut self, pc: u32, slot: u64, context: &Context) {
        let (Ok(out), Some(bundle)) = (&mut self.out, self.image.code.get(&pc)) else { return };
        let who = if context.id == SUPERVISOR { "s ".into() } else { format!("w{}", context.id) };
        let place = self.image.describe_bundle(bundle);
        let written = bundle.ops().fold(RegSet::EMPTY, |set, op| set | op.instr.writes()) & RegSet::GENERAL;
        let values: String =
            written.iter().map(|reg| format!(" {reg}={:#010x}", context.get(Register::of(reg)))).collect();
        let line = format!("{slot:>6} {who} {place:<16} {bundle:<64}{values}");
        if let Err(error) = writeln!(out, "{}", line.trim_end()) {
            self.out = Err(error);
        }
    }
}

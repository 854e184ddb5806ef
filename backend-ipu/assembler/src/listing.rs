//! The linked program as text: addresses, labels, what issues there and the line that it came from.

use crate::Assembly;
use codelet_ir::isa::{Immediate, Label, Operand, OperandForm};
use codelet_ir::vliw::{Bundle, Op};
use codelet_machine::image::Section;
use std::fmt::{self, Write};

impl Assembly {
    pub fn listing(&self) -> String {
        let mut text = String::new();
        for section in self.image.sections.iter().filter(|section| section.size > 0) {
            self.list_section(section, &mut text).expect("writing to a string cannot fail");
        }
        text
    }

    fn list_section(&self, section: &Section, text: &mut String) -> fmt::Result {
        let gap = if text.is_empty() { "" } else { "\n" };
        writeln!(text, "{gap}section {}: {} bytes", section.name, section.size)?;
        let end = section.address + section.size;
        let mut address = section.address;
        while address < end {
            for label in self.labels.get(&address).into_iter().flatten() {
                writeln!(text, "{label}:")?;
            }
            if let Some(bundle) = self.image.code.get(&address) {
                let at = bundle.ops().next().map(|op| self.image.describe(op.at)).unwrap_or_default();
                let padding = if self.padding.contains(&address) { " (padding)" } else { "" };
                writeln!(text, "  {address:05x}  {:<80} {at}{padding}", self.spell(bundle))?;
                address += bundle.bytes();
                continue;
            }
            let is_break = |at: &u32| self.labels.contains_key(at) || self.image.code.contains_key(at);
            let last = end.min(address + 16);
            let next = (address + 1..last).find(is_break).unwrap_or(last);
            let byte = |at: u32| format!(" {:02x}", section.data.get((at - section.address) as usize).unwrap_or(&0));
            writeln!(text, "  {address:05x} {}", (address..next).map(byte).collect::<String>())?;
            address = next;
        }
        Ok(())
    }

    /// With the names of branch targets in place of their addresses.
    fn spell(&self, bundle: &Bundle) -> String {
        let name = |Label(address)| {
            self.labels.get(&address).map_or_else(|| format!("{address:#x}"), |names| names[names.len() - 1].clone())
        };
        let spell = |op: &Op| {
            let mut instr = op.instr.clone();
            for (operand, form) in instr.operands.iter_mut().zip(&op.instr.opcode.forms()[0].operands) {
                if let (Operand::Imm(address), OperandForm::Imm(Immediate::Code)) = (*operand, form) {
                    *operand = Label(address as u32).into();
                }
            }
            let (mnemonic, operands) = instr.spell(&name);
            format!("{mnemonic} {}", operands.join(", ")).trim_end().to_string()
        };
        let halves = bundle.ops().map(spell).collect::<Vec<_>>().join(" ; ");
        if bundle.is_pair() { format!("{{ {halves} }}") } else { halves }
    }
}

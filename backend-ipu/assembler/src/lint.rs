//! Finds what wastes slots or bytes: padding that runs, values that nobody reads, and neighbours that could be bundled.
//!
//! Each warning is certain. Where control goes somewhere unknown, as at a return or a call, every register counts as
//! needed.

use crate::error::Diagnostic;
use crate::{Assembly, runtime};
use codelet_ir::isa::{Class, Instr, Lane, RegSet, Role, State};
use codelet_ir::types::Position;
use codelet_ir::vliw::{Bundle, Op};
use codelet_machine::image::{Node, needed_after};
use rustc_hash::FxHashSet;

impl Assembly {
    /// The program's own warnings, then those about waste in order of address. A macro's line is named once.
    pub fn warnings(&self) -> Vec<Diagnostic> {
        let nodes = self.image.flow_graph();
        let (needed, reached) = (needed_after(&nodes, needed_before), self.reached(&nodes));
        let mut found: Vec<(Position, String)> = Vec::new();
        let mut paired_until = 0;
        for (index, node) in nodes.iter().enumerate().filter(|&(index, _)| reached[index]) {
            for op in node.bundle.ops() {
                if self.padding.contains(&node.address) {
                    found.push((
                        op.at,
                        "the `nop` that this alignment inserts is executed, at the cost of a slot".into(),
                    ));
                }
                found.extend(dead_write(&op.instr, needed[index]).map(|message| (op.at, message)));
            }
            let is_alone = |next: &&Node| !next.is_join && !self.entries.contains(&next.address);
            let next = nodes.get(index + 1).filter(|_| node.successors == [index + 1]).filter(is_alone);
            if let Some((first, second)) = lone(node.bundle).zip(next.and_then(|next| lone(next.bundle)))
                && index >= paired_until
                && could_bundle(first, second)
            {
                found.push((
                    first.at,
                    format!("`{}` could share a bundle with the `{}` after it", first.instr, second.instr.opcode),
                ));
                paired_until = index + 2;
            }
        }
        let mut seen = FxHashSet::default();
        let is_own = |at: Position| !self.image.files[at.file as usize].starts_with(runtime::FOLDER);
        found.retain(|warning| is_own(warning.0) && seen.insert(warning.clone()));
        let warning = |(at, message): (Position, String)| Diagnostic {
            file: self.image.files[at.file as usize].clone(),
            line: at.line,
            message,
            notes: Vec::new(),
        };
        self.remarks.iter().cloned().chain(found.into_iter().map(warning)).collect()
    }

    fn reached(&self, nodes: &[Node]) -> Vec<bool> {
        // A program without a global symbol is a fragment: take it from the top.
        let is_fragment = !self.image.symbols.values().any(|symbol| symbol.is_global);
        let is_root = |index: &usize| self.entries.contains(&nodes[*index].address) || (*index == 0 && is_fragment);
        let mut pending: Vec<usize> = (0..nodes.len()).filter(is_root).collect();
        let mut reached = vec![false; nodes.len()];
        while let Some(index) = pending.pop() {
            if !std::mem::replace(&mut reached[index], true) {
                pending.extend(&nodes[index].successors);
            }
        }
        reached
    }
}

fn needed_before(bundle: &Bundle, after: RegSet) -> RegSet {
    let union = |part: fn(&Instr) -> RegSet| bundle.ops().fold(RegSet::EMPTY, |set, op| set | part(&op.instr));
    (after - union(Instr::writes)) | union(Instr::reads)
}

/// An instruction that does nothing but write registers that are not needed.
fn dead_write(instr: &Instr, needed: RegSet) -> Option<String> {
    let has_effect = instr.hidden_writes() != State::NONE || instr.opcode.class() == Class::Control;
    let written = instr.writes() & RegSet::GENERAL;
    let (reg, _) = instr.registers().find(|&(reg, role)| role != Role::Read && written.intersects(reg.into()))?;
    (!has_effect && !written.intersects(needed)).then(|| format!("nothing reads the {reg} that `{instr}` writes"))
}

fn lone(bundle: &Bundle) -> Option<&Op> {
    bundle.ops().next().filter(|op| !bundle.is_pair() && !op.instr.is_nop())
}

/// Whether issuing both at once does what issuing one after the other does.
fn could_bundle(first: &Op, second: &Op) -> bool {
    let (a, b) = (&first.instr, &second.instr);
    let (main, aux) = if a.lane() == Lane::Main { (first, second) } else { (second, first) };
    a.opcode.class() != Class::Control
        && Bundle::pair(main.clone(), aux.clone()).check().is_ok()
        && !(a.writes() & RegSet::GENERAL).intersects(b.reads())
        && !a.hidden_writes().intersects(b.hidden_reads() | b.hidden_writes())
}

//! Finds what wastes slots or bytes: padding that runs, values that nobody reads, and neighbours that could be bundled.
//!
//! Each warning is certain. Where control goes somewhere unknown, as at a return or a call, every register counts as
//! needed.

use crate::Assembly;
use crate::error::Diagnostic;
use codelet_ir::isa::{Class, Instr, Lane, Opcode, RegSet, Role, State};
use codelet_ir::types::Position;
use codelet_ir::vliw::{Bundle, Op};
use rustc_hash::FxHashSet;

/// One slot in the graph of control flow.
struct Node<'a> {
    address: u32,
    bundle: &'a Bundle,
    successors: Vec<usize>,
    /// Whether control may also go where the graph does not follow.
    escapes: bool,
    /// Whether control may arrive other than from the slot before.
    is_join: bool,
}

impl Assembly {
    /// The program's own warnings, then those about waste in order of address. A macro's line is named once.
    pub fn warnings(&self) -> Vec<Diagnostic> {
        let nodes = self.flow_graph();
        let (needed, reached) = (needed_after(&nodes), self.reached(&nodes));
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
            let next = nodes.get(index + 1).filter(|next| !next.is_join && next.address == node.address + 4);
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
        found.retain(|warning| seen.insert(warning.clone()));
        let warning = |(at, message): (Position, String)| Diagnostic {
            file: self.image.files[at.file as usize].clone(),
            line: at.line,
            message,
            notes: Vec::new(),
        };
        self.remarks.iter().cloned().chain(found.into_iter().map(warning)).collect()
    }

    fn flow_graph(&self) -> Vec<Node<'_>> {
        let addresses: Vec<u32> = self.image.code.keys().copied().collect();
        let starts: FxHashSet<u32> = self.image.sections.iter().map(|section| section.address).collect();
        let mut edges: Vec<(usize, Option<u32>)> = Vec::new();
        for (index, (&address, bundle)) in self.image.code.iter().enumerate() {
            let next = address + bundle.bytes();
            let control = bundle.ops().map(|op| &op.instr).find(|instr| instr.opcode.class() == Class::Control);
            if !control.is_some_and(|instr| instr.opcode.ends_flow()) {
                // Sections are neighbours only by chance.
                edges.push((index, Some(next).filter(|next| !starts.contains(next))));
            }
            let Some(instr) = control else { continue };
            let last = instr.operands.last().and_then(|operand| operand.imm()).map(|value| value as u32);
            match (instr.opcode, last) {
                (Opcode::Rpt, Some(size)) => {
                    edges.push((index, Some(next + 8 * size + 8)));
                    edges.extend(addresses.binary_search(&(next + 8 * size)).map(|end| (end, Some(next))));
                }
                (Opcode::Call, _) => edges.extend([(index, last), (index, None)]),
                (opcode, _) if opcode.is_exit() => {}
                _ => edges.push((index, last)),
            }
        }
        let node = |(&address, bundle)| Node {
            address,
            bundle,
            successors: Vec::new(),
            escapes: false,
            is_join: self.entries.contains(&address),
        };
        let mut nodes: Vec<Node> = self.image.code.iter().map(node).collect();
        for (from, to) in edges {
            match to.and_then(|address| addresses.binary_search(&address).ok()) {
                Some(to) => {
                    nodes[from].successors.push(to);
                    nodes[to].is_join |= to != from + 1;
                }
                None => nodes[from].escapes = true,
            }
        }
        nodes
    }

    fn reached(&self, nodes: &[Node]) -> Vec<bool> {
        let is_symbol: FxHashSet<u32> =
            self.image.symbols.values().filter(|symbol| symbol.is_global).map(|symbol| symbol.address).collect();
        // A file without a global symbol is a fragment: take it from the top.
        let is_root =
            |index: &usize| self.entries.contains(&nodes[*index].address) || (*index == 0 && is_symbol.is_empty());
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

/// For each slot, the registers whose values may be read after it.
fn needed_after(nodes: &[Node]) -> Vec<RegSet> {
    let mut predecessors = vec![Vec::new(); nodes.len()];
    for (index, node) in nodes.iter().enumerate() {
        node.successors.iter().for_each(|&successor| predecessors[successor].push(index));
    }
    let mut after: Vec<RegSet> =
        nodes.iter().map(|node| if node.escapes { RegSet::GENERAL } else { RegSet::EMPTY }).collect();
    let mut pending: Vec<usize> = (0..nodes.len()).collect();
    while let Some(index) = pending.pop() {
        let union =
            |part: fn(&Instr) -> RegSet| nodes[index].bundle.ops().fold(RegSet::EMPTY, |set, op| set | part(&op.instr));
        let before = (after[index] - union(Instr::writes)) | union(Instr::reads);
        for &predecessor in &predecessors[index] {
            if !(before - after[predecessor]).is_empty() {
                after[predecessor] |= before;
                pending.push(predecessor);
            }
        }
    }
    after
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

/// Whether issuing both at once does what issuing one after the other does, and leaves `rpt` bodies where they are.
fn could_bundle(first: &Op, second: &Op) -> bool {
    let (a, b) = (&first.instr, &second.instr);
    let (main, aux) = if a.lane() == Lane::Main { (first, second) } else { (second, first) };
    a.opcode.class() != Class::Control
        && Bundle::pair(main.clone(), aux.clone()).check().is_ok()
        && !(a.writes() & RegSet::GENERAL).intersects(b.reads())
        && !a.hidden_writes().intersects(b.hidden_reads() | b.hidden_writes())
}

//! The graph of control flow between an image's slots, and which registers matter along it.

use super::Image;
use codelet_ir::isa::{Class, Opcode, RegSet};
use codelet_ir::vliw::Bundle;
use rustc_hash::FxHashSet;

/// One slot of the graph.
pub struct Node<'a> {
    pub address: u32,
    pub bundle: &'a Bundle,
    pub successors: Vec<usize>,
    /// Whether control may also go where the graph does not follow, as at a call or a return.
    pub escapes: bool,
    /// Whether an edge arrives other than from the slot before.
    pub is_join: bool,
}

impl Image {
    /// Every slot, in order of address.
    pub fn flow_graph(&self) -> Vec<Node<'_>> {
        let addresses: Vec<u32> = self.code.keys().copied().collect();
        let starts: FxHashSet<u32> = self.sections.iter().map(|section| section.address).collect();
        let mut edges: Vec<(usize, Option<u32>)> = Vec::new();
        for (index, (&address, bundle)) in self.code.iter().enumerate() {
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
        let node =
            |(&address, bundle)| Node { address, bundle, successors: Vec::new(), escapes: false, is_join: false };
        let mut nodes: Vec<Node> = self.code.iter().map(node).collect();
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
}

/// For each slot, the registers that are needed after it; all are, where control escapes.
///
/// `before` says which are needed before a bundle, given those needed after it.
pub fn needed_after(nodes: &[Node], before: impl Fn(&Bundle, RegSet) -> RegSet) -> Vec<RegSet> {
    let mut predecessors = vec![Vec::new(); nodes.len()];
    for (index, node) in nodes.iter().enumerate() {
        node.successors.iter().for_each(|&successor| predecessors[successor].push(index));
    }
    let mut after: Vec<RegSet> =
        nodes.iter().map(|node| if node.escapes { RegSet::GENERAL } else { RegSet::EMPTY }).collect();
    let mut pending: Vec<usize> = (0..nodes.len()).collect();
    while let Some(index) = pending.pop() {
        let needed = before(nodes[index].bundle, after[index]);
        for &predecessor in &predecessors[index] {
            if !(needed - after[predecessor]).is_empty() {
                after[predecessor] |= needed;
                pending.push(predecessor);
            }
        }
    }
    after
}

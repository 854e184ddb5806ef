//! Writes the blocks out as bundles, in their final order, with each `rpt` body aligned.

use super::code::{Block, BlockRef, Exit};
use super::compact::{Layout, Routine};
use super::list;
use super::op::{Claim, Op};
use codelet_ir::isa::{Instr, Label, Lane, Opcode, Operand, Reg};
use codelet_ir::types::Position;
use codelet_ir::vliw::{self, Bundle, Item};

/// A bundle, and what the checker is told about its main instruction.
#[derive(Clone, Default)]
pub struct Slot {
    pub bundle: Bundle,
    pub claim: Claim,
    pub is_spill: bool,
}

/// The slots of one block.
#[derive(Clone, Default)]
pub struct Written {
    pub slots: Vec<Slot>,
    /// The edge that runs the last slot, when that is a jump after a conditional branch.
    pub jumping_edge: Option<usize>,
}

pub struct Emitted {
    pub items: Vec<Item>,
    pub is_padded: bool,
    /// One for each bundle in the order of memory, the `rpt` instructions included.
    pub claims: Vec<Claim>,
    /// Likewise, the block of each.
    pub owners: Vec<BlockRef>,
    /// By block.
    pub blocks: Vec<Written>,
}

fn slot_of<'a>(ops: impl Iterator<Item = &'a Op>) -> Slot {
    let mut slot = Slot::default();
    for op in ops {
        let real = Some(vliw::Op::new(op.instr(), op.at));
        match op.lane {
            Lane::Main => (slot.bundle.main, slot.claim, slot.is_spill) = (real, op.claim, op.is_spill()),
            Lane::Aux => slot.bundle.aux = real,
        }
    }
    slot
}

fn label(block: BlockRef) -> Operand {
    Operand::Label(Label(block.index() as u32))
}

impl Written {
    fn leave(&mut self, link: Option<Reg>, at: Position) {
        match link {
            Some(link) => self.close(Opcode::Br, &[link.into()], Claim::None, at),
            None => self.close(Opcode::Exitz, &[Reg::MZERO.into()], Claim::None, at),
        }
    }

    /// A jump to a bare return is that return.
    fn jump(&mut self, routine: &Routine, to: BlockRef, link: Option<Reg>, at: Position) {
        if routine[to].ops.is_empty() && matches!(routine[to].exit, Exit::Return(_)) {
            return self.leave(link, at);
        }
        self.close(Opcode::Bri, &[label(to)], Claim::None, at);
    }

    /// Adds a control instruction, in the last bundle if there is room.
    fn close(&mut self, opcode: Opcode, operands: &[Operand], claim: Claim, at: Position) {
        if !opcode.can_bundle() || self.slots.last().is_none_or(|last| last.bundle.main.is_some()) {
            self.slots.push(Slot::default());
        }
        if let Some(last) = self.slots.last_mut() {
            (last.bundle.main, last.claim) =
                (Some(vliw::Op::new(Instr::new(opcode, operands.iter().copied()), at)), claim);
        }
    }

    /// `next` is the block that it falls into, and `link` the register through which a function returns.
    fn new(routine: &Routine, block: &Block, next: Option<BlockRef>, link: Option<Reg>) -> Written {
        let (ops, at) = (&block.ops, block.at);
        let issues = if block.kernel().is_some() { list::bundles_of_kernel(ops) } else { list::bundle(ops, true) };
        let slots = issues.iter().map(|issue| slot_of(issue.iter().map(|&op| &ops[op]))).collect();
        let mut written = Written { slots, jumping_edge: None };

        match &block.exit {
            &Exit::Jump(to) if next == Some(to) => {}
            &Exit::Jump(to) => written.jump(routine, to, link, at),
            Exit::Branch(branch) => {
                let prefers_no = next == Some(branch.yes) || (next.is_none() && branch.chance < 0.5);
                let (opcode, taken, other) = match branch.opcode {
                    Opcode::Brnz if prefers_no => (Opcode::Brz, branch.no, branch.yes),
                    Opcode::Brneg if prefers_no => (Opcode::Brpos, branch.no, branch.yes),
                    opcode => (opcode, branch.yes, branch.no),
                };
                written.close(opcode, &[branch.value.reg().into(), label(taken)], branch.claim, at);
                if next != Some(other) {
                    written.jump(routine, other, link, at);
                    written.jumping_edge = Some(usize::from(other == branch.no));
                }
            }
            &Exit::Enter { count, claim, .. } => written.close(Opcode::Rpt, &[count.real()], claim, at),
            Exit::Again { .. } => {
                written.slots.resize(written.slots.len().max(1), Slot::default());
                written.slots.iter_mut().for_each(|slot| slot.bundle = std::mem::take(&mut slot.bundle).filled());
            }
            Exit::Return(_) => written.leave(link, at),
        }
        written
    }
}

pub fn emit(routine: &Routine, link: Option<Reg>) -> Emitted {
    let layout = Layout::new(routine);
    let order = layout.order(routine);
    let mut blocks = vec![Written::default(); routine.count()];
    order.iter().for_each(|&block| blocks[block] = Written::new(routine, &routine[block], layout.next[block], link));
    let mains = blocks.iter().flat_map(|block| &block.slots).filter_map(|slot| slot.bundle.main.as_ref());
    let mut labels = vec![None; routine.count()];
    for label in mains.filter_map(|op| op.instr.operands.last()?.label()) {
        labels[label.0 as usize] = Some(label);
    }
    // Labels are numbered in the order of memory.
    let numbered = order.iter().filter(|&&block| labels[block].is_some()).copied().collect::<Vec<_>>();
    numbered.into_iter().zip(1..).for_each(|(block, number)| labels[block] = Some(Label(number)));
    for op in blocks.iter_mut().flat_map(|block| &mut block.slots).filter_map(|slot| slot.bundle.main.as_mut()) {
        if let Some(Operand::Label(label)) = op.instr.operands.last_mut() {
            *label = labels[label.0 as usize].unwrap_or(*label);
        }
    }
    let (mut items, mut claims, mut is_padded) = (Vec::new(), Vec::new(), false);
    // The items up to the end of the last `rpt` body, which lies on 8 bytes.
    let mut aligned = 0;
    for &block in &order {
        items.extend(labels[block].map(Item::Label));
        let bundles = blocks[block].slots.iter().map(|slot| slot.bundle.clone());
        if routine[block].repeat.is_none() {
            items.extend(bundles.map(Item::Bundle));
        } else if let Some(Item::Bundle(Bundle { main: Some(rpt), aux: mut partner })) = items.pop() {
            let offset = items[aligned..].iter().map(Item::bytes).sum::<u32>();
            match (offset % 8 == 0, &partner) {
                (true, None) => partner = Some(vliw::Op::nop(Lane::Aux)),
                (false, Some(_)) => is_padded |= !widen_by_a_word(&mut items, &mut claims),
                _ => {}
            }
            let count = rpt.instr.operands[0];
            items.push(Item::Repeat(vliw::Repeat { count, partner, body: bundles.collect(), at: rpt.at }));
            aligned = items.len();
        }
        claims.extend(blocks[block].slots.iter().map(|slot| (slot.claim, block)));
    }
    let (claims, owners) = claims.into_iter().unzip();
    Emitted { items, is_padded, claims, owners, blocks }
}

/// Adds four bytes that take no slot, after the last `rpt` body. It fails if there is no such body.
fn widen_by_a_word(items: &mut Vec<Item>, claims: &mut Vec<(Claim, BlockRef)>) -> bool {
    let Some(last) = items.iter().rposition(|item| matches!(item, Item::Repeat(_))) else { return false };
    // The code since then is an odd number of words, so some instruction in it is alone.
    let is_lone = |item: &Item| matches!(item, Item::Bundle(bundle) if !bundle.is_pair());
    let position = items.iter().rposition(is_lone).unwrap_or(last);
    match &mut items[position] {
        Item::Bundle(bundle) if bundle.ops().all(|op| op.instr.opcode.can_bundle()) => {
            *bundle = bundle.clone().filled()
        }
        _ => {
            // It is an exit, so what follows it never runs.
            let later: usize = items[position + 1..].iter().map(|item| item.bundles().len()).sum();
            // The last claim is that of the `rpt`, which is not among the items yet.
            let at = claims.len() - 1 - later;
            claims.insert(at, (Claim::None, claims[at - 1].1));
            items.insert(position + 1, Item::Bundle(Bundle::lone(vliw::Op::nop(Lane::Main))));
        }
    }
    true
}

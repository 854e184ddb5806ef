//! Deletes instructions whose result is in place already, such as a second reload of one value.

use super::super::code::BlockRef;
use super::super::depend::may_conflict;
use super::super::op::{Claim, Kind, Op, Operand};
use super::routine::mask;
use super::{Routine, saves};
use codelet_ir::isa::{Opcode, State};

/// Instructions that would change nothing if they ran here.
type Settled = Vec<Op>;

fn are_alike(a: &Op, b: &Op) -> bool {
    let count = |op: &Op| matches!(op.claim, Claim::Count(..)).then_some(op.claim);
    (a.opcode, &a.operands, count(a)) == (b.opcode, &b.operands, count(b)) && a.has_effect() == b.has_effect()
}

/// An instruction that would change nothing if it ran straight after `op`.
fn echo(op: &Op) -> Option<Op> {
    if let (Kind::Slot { is_spill }, true) = (op.kind, op.is_store()) {
        let mut reload = Op::load_slot(op.place(0), op.place(0), is_spill, op.at);
        reload.operands[1..].copy_from_slice(&op.operands[1..]);
        return Some(reload).filter(|_| !op.place(0).is_fixed());
    }
    let is_timeless = op.hidden().0.0 & !(State::FLOAT_CONTROL | State::MEMORY).0 == 0 && op.opcode != Opcode::Uget;
    let writes = matches!(op.operands.first(), Some(Operand::Write(_)));
    (writes && is_timeless && !op.has_effect() && mask(op.reads()) & mask(op.writes()) == 0).then(|| op.clone())
}

/// Follows `ops`, and gives the positions of those that change nothing.
fn follow(settled: &mut Settled, ops: &[Op], is_kernel: bool) -> Vec<usize> {
    let mut idle = Vec::new();
    for (position, op) in ops.iter().enumerate() {
        if !is_kernel && settled.iter().any(|known| are_alike(known, op)) {
            idle.push(position);
            continue;
        }
        let written = mask(op.writes());
        let spares = |known: &Op| {
            let (ours, theirs) = (known.operands.get(1..), op.operands.get(1..));
            let is_other_slot =
                known.is_load() && op.opcode == Opcode::St32 && known.opcode == Opcode::Ld32 && ours != theirs;
            mask(known.places()) & written == 0 && (is_other_slot || !may_conflict(known, op))
        };
        settled.retain(spares);
        settled.extend(echo(op).filter(|_| !is_kernel));
    }
    idle
}

pub fn delete(routine: &mut Routine) {
    let flow = routine.flow.clone();
    let mut on_exit: Vec<Option<Settled>> = vec![None; routine.count()];
    let on_entry = |on_exit: &[Option<Settled>], block: BlockRef| {
        let mut known = flow.preds[block].iter().filter_map(|&(pred, _)| on_exit[pred.index()].as_ref());
        let mut settled = known.next().filter(|_| block != BlockRef::ENTRY).cloned().unwrap_or_default();
        known.for_each(|other| settled.retain(|op| other.iter().any(|known| are_alike(known, op))));
        settled
    };
    // A block's set only shrinks, so the same size means the same set.
    let mut has_changed = true;
    while std::mem::take(&mut has_changed) {
        for &block in &flow.order {
            let mut settled = on_entry(&on_exit, block);
            follow(&mut settled, &routine[block].ops, routine[block].repeat.is_some());
            let counter = mask(routine[block].exit.counter().map(|counter| counter.0));
            settled.retain(|op| mask(op.places()) & counter == 0);
            if let Some(before) = &on_exit[block] {
                settled.retain(|op| before.iter().any(|known| are_alike(known, op)));
            }
            has_changed |= on_exit[block].as_ref().is_none_or(|before| before.len() != settled.len());
            on_exit[block] = Some(settled);
        }
    }
    for &block in &flow.order {
        let idle = follow(&mut on_entry(&on_exit, block), &routine[block].ops, routine[block].repeat.is_some());
        if !idle.is_empty() {
            routine.edit(block, |ops| idle.iter().rev().for_each(|&position| drop(ops.remove(position))));
        }
    }
    saves::delete_unread(routine);
    routine.settle();
}

//! Tidies what pipelining leaves around a loop: chains of additions, and set-up that an outer loop repeats.

use super::code::{Block, BlockRef, Code, Exit, Flow};
use super::live::remove_dead;
use super::op::{Cell, Claim, Kind, Op, Operand, Place};
use codelet_ir::isa::{Opcode, State};
use rustc_hash::FxHashSet;

fn as_addition(op: &Op) -> Option<(Place, Place, i32)> {
    match (op.opcode, op.kind, op.claim, &op.operands[..]) {
        (Opcode::Add, Kind::Plain, Claim::None, &[Operand::Write(to), Operand::Read(from), Operand::Imm(amount)]) => {
            Some((to, from, amount))
        }
        _ => None,
    }
}

/// Two constants that are added in turn are added at once, if nothing needs the first sum.
pub fn fold_additions(code: &mut Code) {
    for block in code.blocks.iter_mut().filter(|block| block.repeat.is_none()) {
        let mut first = 0;
        while first < block.ops.len() {
            let folded = as_addition(&block.ops[first]).and_then(|(middle, start, amount)| {
                let touches = |op: &Op| op.places().any(|place| place.overlaps(middle) || place.overlaps(start));
                let second = (first + 1..block.ops.len()).take(16).find(|&later| touches(&block.ops[later]))?;
                let (end, from, more) = as_addition(&block.ops[second])?;
                let fits = from == middle && Opcode::Add.takes_immediate(2, amount + more);
                // The first stays, perhaps dead, unless it overwrites what both now start from.
                (fits && (start != middle || end == middle)).then_some((
                    second,
                    end,
                    start,
                    amount + more,
                    start == middle,
                ))
            });
            if let Some((second, end, start, amount, is_in_place)) = folded {
                let at = block.ops[second].at;
                block.ops[second] =
                    if amount == 0 { code.vars.copy(end, start, at) } else { Op::add(end, start, amount, at) };
                if is_in_place {
                    block.ops.remove(first);
                    continue;
                }
            }
            first += 1;
        }
    }
    remove_dead(code);
}

/// The blocks of the loop that starts at `header`, if one does.
fn loop_at(flow: &Flow, header: BlockRef) -> Vec<BlockRef> {
    let latches = flow.preds[header].iter().map(|edge| edge.0).filter(|&pred| flow.is_back_edge(pred, header));
    let mut work: Vec<BlockRef> = latches.collect();
    if work.is_empty() {
        return Vec::new();
    }
    let mut seen = FxHashSet::from_iter([header]);
    while let Some(block) = work.pop() {
        if seen.insert(block) {
            work.extend(flow.preds[block].iter().map(|edge| edge.0));
        }
    }
    let mut blocks = Vec::from_iter(seen);
    blocks.sort_by_key(|&block| flow.rank[block]);
    blocks
}

/// Moves the invariant instructions of each loop that lies directly around an `rpt` ahead of it. Tells whether there were any.
pub fn hoist_set_up(code: &mut Code) -> bool {
    let flow = code.flow();
    let mut writes = vec![0; code.vars.cells()];
    let written_by = |own: &Block| -> Vec<Cell> {
        own.ops.iter().flat_map(Op::written_cells).chain(own.exit.counter().map(|counter| counter.0.cell())).collect()
    };
    // As they are now: what leaves an inner loop is still written in the loops around that.
    let written: Vec<Vec<Cell>> = code.blocks.iter().map(written_by).collect();
    flow.order.iter().flat_map(|&block| &written[block]).for_each(|&cell| writes[cell] += 1);
    let (mut is_done, mut hoisted) = (vec![false; code.blocks.len()], Vec::new());
    for &header in flow.order.iter().rev().filter(|&&header| code.blocks[header].repeat.is_none()).collect::<Vec<_>>() {
        let mut blocks = loop_at(&flow, header);
        let entries: Vec<_> = flow.preds[header].iter().filter(|edge| !flow.is_back_edge(edge.0, header)).collect();
        let mut changing: FxHashSet<Cell> = blocks.iter().flat_map(|&block| &written[block]).copied().collect();
        blocks.retain(|&block| !std::mem::replace(&mut is_done[block], true));
        let [&entry] = entries[..] else { continue };
        let has_repeat = blocks.iter().any(|&block| code.blocks[block].kernel().is_some());
        if !has_repeat || !matches!(code.blocks[entry.0].exit, Exit::Jump(_) | Exit::Branch(_)) {
            continue;
        }
        let (mut moved, frequency) = (Vec::new(), code.blocks[entry.0].flow(entry.1));
        for block in blocks {
            let block = &mut code.blocks[block];
            if block.repeat.is_some() || block.frequency < 2.0 * frequency {
                continue;
            }
            moved.extend(block.ops.extract_if(.., |op| {
                let is_invariant = op.kind == Kind::Plain
                    && op.hidden() == (State::NONE, State::NONE)
                    && !op.has_effect()
                    && op.written_cells().all(|cell| writes[cell] == 1)
                    && op.read_cells().all(|cell| !changing.contains(&cell));
                if is_invariant {
                    for cell in op.written_cells() {
                        changing.remove(&cell);
                    }
                }
                is_invariant
            }));
        }
        hoisted.push((entry, moved));
    }
    hoisted.retain(|(_, moved)| !moved.is_empty());
    let has_any = !hoisted.is_empty();
    hoisted.into_iter().for_each(|(entry, moved)| code.insert_on_edge(entry, moved));
    code.straighten();
    has_any
}

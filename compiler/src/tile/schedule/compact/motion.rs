//! Moves instructions into the idle lanes of the blocks before and after their own.

use super::super::allocate::starts;
use super::super::cells::bits;
use super::super::code::{BlockRef, Edge, Exit};
use super::super::depend::{are_disjoint, dependences, may_conflict};
use super::super::op::{Op, Operand, Place};
use super::Routine;
use super::routine::mask;
use codelet_ir::isa::{Lane, Opcode, State};

/// How far into a block it looks, how many instructions move in a row, and through how many blocks.
const WINDOW: usize = 24;
const RUN: usize = 6;
const CLIMB: usize = 4;
const LARGEST_DETOUR: usize = 24;

/// The blocks between `head` and a block that always follows it, once.
pub struct Detour {
    pub head: BlockRef,
    pub blocks: Vec<BlockRef>,
}

impl Detour {
    /// The shortest one that ends at `join`.
    pub fn to(routine: &Routine, join: BlockRef) -> Option<Detour> {
        let flow = &routine.flow;
        let mut blocks: Vec<BlockRef> = Vec::new();
        let mut frontier: Vec<BlockRef> = Vec::new();
        let mut newest = join;
        loop {
            for &(pred, _) in &flow.preds[newest] {
                if pred == join {
                    return None;
                }
                if !blocks.contains(&pred) && !frontier.contains(&pred) {
                    frontier.push(pred);
                }
            }
            frontier.sort_by_key(|&block| flow.rank[block]);
            newest = frontier.pop()?;
            let is_inside = |next: &BlockRef| *next == join || blocks.contains(next);
            let stays = |block: &BlockRef| routine[*block].exit.successors().iter().all(is_inside);
            if frontier.is_empty() && !blocks.is_empty() && blocks.iter().chain([&newest]).all(stays) {
                return Some(Detour { head: newest, blocks });
            }
            if blocks.len() == LARGEST_DETOUR || newest == BlockRef::ENTRY {
                return None;
            }
            blocks.push(newest);
        }
    }

    /// Whether `op` means the same on either side of the detour.
    fn lets_through(&self, routine: &Routine, op: &Op) -> bool {
        let passes_block = |&block: &BlockRef| {
            passes_exit(op, &routine[block].exit) && routine[block].ops.iter().all(|other| commute(op, other))
        };
        passes_exit(op, &routine[self.head].exit) && self.blocks.iter().all(passes_block)
    }
}

fn commute(a: &Op, b: &Op) -> bool {
    let touched = |op: &Op| {
        let state = |state: State| u64::from(state.0 & !State::MEMORY.0) << 32;
        let (reads, writes) = op.hidden();
        (u64::from(mask(op.reads())) | state(reads), u64::from(mask(op.writes())) | state(writes))
    };
    let (ours, theirs) = (touched(a), touched(b));
    ours.1 & (theirs.0 | theirs.1) == 0 && ours.0 & theirs.1 == 0 && (!may_conflict(a, b) || are_disjoint(a, b))
}

fn passes_exit(op: &Op, exit: &Exit) -> bool {
    let touched = if exit.counter().is_some() { mask(op.places()) } else { mask(op.writes()) };
    touched & mask(exit.reads()) == 0
}

/// Whether `op` may run on a path that would not have reached it.
fn is_harmless(routine: &Routine, op: &Op) -> bool {
    !op.has_effect()
        && op.opcode != Opcode::Uget
        && op.memory.is_none_or(|memory| memory.always_mapped)
        && !(op.is_float() && (op.may_see_junk || routine.prices.traps))
        && !op.hidden().0.intersects(State::ACCUMULATORS)
        && routine.prices.target.slots(op.opcode) == 1
}

/// The instructions of `block` that could be its first, or else its last.
fn movable(routine: &Routine, block: BlockRef, upwards: bool) -> Vec<usize> {
    let ops = &routine[block].ops;
    let window = if upwards { 0..ops.len().min(WINDOW) } else { ops.len().saturating_sub(WINDOW)..ops.len() };
    routine.budget.spend(window.len());
    let found = dependences(&ops[window.clone()]);
    let is_held = |op: usize| found.iter().any(|edge| window.start + if upwards { edge.to } else { edge.from } == op);
    let mut free: Vec<usize> = window.clone().filter(|&op| !is_held(op)).collect();
    if !upwards {
        free.reverse();
    }
    free
}

fn has_idle(routine: &Routine, block: BlockRef, lane: Lane) -> bool {
    let is_closed = matches!(routine[block].exit, Exit::Branch(_) | Exit::Enter { .. }) && lane == Lane::Main;
    routine[block].ops.iter().filter(|op| op.lane == lane).count() + usize::from(is_closed)
        < routine.length(block) as usize
}

/// Makes a run of single moves out of `block`, and keeps as much of the run as pays best.
fn run<'a>(
    routine: &mut Routine<'a>,
    block: BlockRef,
    upwards: bool,
    step: fn(&Routine<'a>, BlockRef, usize) -> Option<Routine<'a>>,
) -> bool {
    let mut has_gained = false;
    let mut trial: Option<Routine> = None;
    let mut measure = routine.measures[block];
    for _ in 0..RUN {
        let before = trial.as_ref().unwrap_or(routine);
        if before[block].repeat.is_some() || before[block].ops.is_empty() {
            break;
        }
        let Some(after) = movable(before, block, upwards).into_iter().find_map(|op| step(before, block, op)) else {
            break;
        };
        let now = after.measures[block];
        let is_in_loop = after[block].exit.successors().contains(&block);
        if now.open < measure.open || now.closed < measure.closed || (is_in_loop && now.open <= measure.open) {
            has_gained |= routine.adopt(after.clone());
            measure = now;
        }
        trial = Some(after);
    }
    has_gained
}

pub fn hoist(routine: &mut Routine, block: BlockRef) -> bool {
    !routine.flow.preds[block].is_empty() && run(routine, block, true, hoist_one)
}

pub fn sink(routine: &mut Routine, block: BlockRef) -> bool {
    matches!(routine[block].exit, Exit::Branch(_) | Exit::Enter { .. }) && run(routine, block, false, sink_one)
}

/// Lifts an instruction until it finds a slot that costs nothing on the busiest path.
fn hoist_one<'a>(routine: &Routine<'a>, mut block: BlockRef, mut index: usize) -> Option<Routine<'a>> {
    let lane = routine[block].ops[index].lane;
    // A block with so little in it may not be worth its jump.
    let may_cost = routine[block].ops.len() <= 2 && matches!(routine[block].exit, Exit::Jump(_));
    let above = |routine: &Routine, block: BlockRef| {
        let detour = (routine.flow.preds[block].len() > 1).then(|| Detour::to(routine, block)).flatten();
        (detour, routine.busiest_edge_into(block))
    };
    let mut path =
        std::iter::successors(Some(block), |&at| Some(routine.busiest_edge_into(at)?.0)).skip(1).take(2 * CLIMB);
    if !may_cost && !path.any(|at| routine[at].repeat.is_none() && has_idle(routine, at, lane)) {
        return None;
    }
    let mut trial = routine.clone();
    for _ in 0..CLIMB {
        let (detour, busiest) = above(&trial, block);
        let detour = detour.filter(|detour| detour.lets_through(&trial, &trial[block].ops[index]));
        let host = detour.as_ref().map_or(busiest?.0, |detour| detour.head);
        let length = trial.length(host);
        if detour.is_some() {
            let op = trial.edit(block, |ops| ops.remove(index));
            trial.edit(host, |ops| ops.push(op));
        } else {
            copy_to_predecessors(&mut trial, block, index, busiest?)?;
        }
        trial.refresh();
        if trial.length(host) <= length || may_cost {
            return Some(trial);
        }
        let (moved, earlier) = trial[host].ops.split_last()?;
        if !earlier.iter().all(|other| commute(moved, other)) {
            return None;
        }
        (block, index) = (host, earlier.len());
    }
    None
}

fn copy_to_predecessors(trial: &mut Routine, block: BlockRef, index: usize, busiest: Edge) -> Option<()> {
    let edges = trial.flow.preds[block].clone();
    let is_plain = |&(pred, _): &Edge| match trial[pred].exit {
        Exit::Jump(_) => true,
        Exit::Branch(branch) => branch.yes != branch.no,
        _ => false,
    };
    if !edges.iter().all(is_plain) {
        return None;
    }
    let needed_elsewhere = |trial: &Routine, (pred, edge): Edge| match trial[pred].exit {
        Exit::Branch(branch) => Some(trial.live[if edge == 0 { branch.no } else { branch.yes }] | mask([branch.value])),
        _ => None,
    };
    let fits = |trial: &Routine, op: &Op, edge: Edge| {
        needed_elsewhere(trial, edge).is_none_or(|needed| {
            is_harmless(trial, op) && mask(op.writes()) & needed == 0 && passes_exit(op, &trial[edge.0].exit)
        })
    };
    if !fits(trial, &trial[block].ops[index], busiest) {
        let needed = needed_elsewhere(trial, busiest).filter(|_| is_harmless(trial, &trial[block].ops[index]))?;
        rename_result(trial, block, index, needed, busiest.0)?;
        if !fits(trial, &trial[block].ops[index], busiest) {
            return None;
        }
    }
    let op = trial.edit(block, |ops| ops.remove(index));
    for edge in edges {
        if fits(trial, &op, edge) {
            trial.edit(edge.0, |ops| ops.push(op.clone()));
        } else {
            trial.split_edge(edge, vec![op.clone()]);
        }
    }
    Some(())
}

/// Gives the result of an instruction registers outside `avoid`, if only its own block reads it.
fn rename_result(trial: &mut Routine, block: BlockRef, index: usize, avoid: u32, host: BlockRef) -> Option<()> {
    let ops = &trial[block].ops;
    let (Operand::Write(old), 1) = (*ops[index].operands.first()?, ops[index].writes().count()) else { return None };
    // The value lasts until something writes over all of it.
    let end = (index + 1..ops.len()).find(|&later| ops[later].writes().any(|place| place.overlaps(old)));
    let ends_cleanly = match end {
        Some(end) => {
            ops[end].operands.iter().any(|operand| matches!(operand, Operand::Write(new) if new.contains(old)))
        }
        None => trial.live_after(block) & mask([old]) == 0,
    };
    let readers = index + 1..end.map_or(ops.len(), |end| end + 1);
    let is_whole = |place: Place| !place.overlaps(old) || old.contains(place);
    if !ends_cleanly || !ops[readers.clone()].iter().flat_map(Op::reads).all(is_whole) {
        return None;
    }
    let last = readers.clone().rfind(|&reader| ops[reader].reads().any(|place| place.overlaps(old)))?;
    let busy = avoid | trial.live[block] | mask(ops[..last].iter().flat_map(Op::places));
    let file = if old.cell() < 16 { 0xFFFF } else { 0xFFFF_0000 };
    let in_host = trial.measures[host].reads | trial.measures[host].writes;
    let options = bits(starts(trial.spare & file & !busy, old.width)).map(|first| Place::new(first, old.width));
    let new = options.min_by_key(|&new| mask([new]) & in_host != 0)?;
    trial.edit(block, |ops| {
        ops[index].operands[0] = Operand::Write(new);
        for operand in ops[readers].iter_mut().flat_map(|op| &mut op.operands).filter(|operand| !operand.is_written()) {
            if let Some(place) = operand.place_mut().filter(|place| old.contains(**place)) {
                *place = new.part((place.cell() - old.cell()) as u8, place.width);
            }
        }
    });
    Some(())
}

/// Moves an instruction to the successors that need it, if that adds less than it could save.
fn sink_one<'a>(routine: &Routine<'a>, block: BlockRef, index: usize) -> Option<Routine<'a>> {
    let (op, exit) = (&routine[block].ops[index], &routine[block].exit);
    let mut edges: Vec<(usize, BlockRef, f32)> = Vec::new();
    if let &Exit::Enter { body, done, .. } = exit {
        let detour = Detour { head: block, blocks: vec![body] };
        (routine.flow.preds[done].len() == 2 && detour.lets_through(routine, op)).then_some(())?;
        edges.push((1, done, routine[block].frequency));
    } else {
        passes_exit(op, exit).then_some(())?;
        let all = exit.successors().into_iter().enumerate().map(|(edge, next)| (edge, next, routine[block].flow(edge)));
        edges.extend(all.filter(|&(_, next, _)| op.has_effect() || routine.live[next] & mask(op.writes()) != 0));
    }
    let is_private = |next: BlockRef| routine.flow.preds[next].len() == 1 || matches!(exit, Exit::Enter { .. });
    let allowance = 0.7 * routine[block].frequency;
    let is_dear = |&&(_, next, _): &&(usize, BlockRef, f32)| !is_private(next) || !has_idle(routine, next, op.lane);
    if edges.iter().filter(is_dear).map(|edge| edge.2).sum::<f32>() > allowance {
        return None;
    }
    let mut trial = routine.clone();
    trial.edit(block, |ops| ops.remove(index));
    let mut added = 0.0;
    for (edge, next, flow) in edges {
        if is_private(next) {
            trial.edit(next, |ops| ops.insert(0, op.clone()));
            added += flow * f32::from(trial.length(next) > routine.length(next));
        } else {
            trial.split_edge((block, edge), vec![op.clone()]);
            added += flow;
        }
    }
    (added <= allowance).then(|| trial.refresh())?;
    Some(trial)
}

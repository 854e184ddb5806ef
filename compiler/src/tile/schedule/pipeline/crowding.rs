//! Makes a crowded loop body fit the registers, by loading again what is in memory anyway.
//!
//! Those are invariants and elements that nothing writes. Unlike a spill, that costs no store, and the loads take
//! their turn in idle main slots like any others.

use super::super::cells::Cells;
use super::super::code::{BlockRef, Code, File, Variables};
use super::super::op::{Cell, Kind, Op, Operand, Place};
use codelet_ir::isa::Addressing;
use rustc_hash::{FxHashMap, FxHashSet};

/// Each reload takes a look at the whole body.
const MOST_RELOADS: usize = 96;
const MOST_INSTRUCTIONS: usize = 400;

pub struct Relieved {
    pub ops: Vec<Op>,
    /// The stores that must run ahead of the loop.
    pub before: Vec<Op>,
}

struct Crowd<'a> {
    ops: Vec<Op>,
    before: Vec<Op>,
    live_after: &'a Cells,
    vars: &'a mut Variables,
    may_repeat_loads: bool,
}

/// A variable that need not be in a register at some instruction.
struct Victim {
    var: Place,
    /// The positions of the instructions that read it.
    readers: Vec<usize>,
    /// The loads that make it, unless it is an invariant.
    loads: Vec<usize>,
}

/// `None` if the body fits already, or if nothing can be done.
pub fn relieve(
    ops: &[Op],
    live_after: &Cells,
    vars: &mut Variables,
    capacity: [u32; 2],
    may_repeat_loads: bool,
) -> Option<Relieved> {
    if ops.len() > MOST_INSTRUCTIONS {
        return None;
    }
    let mut crowd = Crowd { ops: ops.to_vec(), before: Vec::new(), live_after, vars, may_repeat_loads };
    for file in [File::Aux, File::Main] {
        for _ in 0..MOST_RELOADS {
            let pressures = crowd.pressures(file);
            let mut crowded = (0..pressures.len()).filter(|&at| pressures[at] > capacity[file as usize]);
            let Some((at, victim)) = crowded.find_map(|at| Some((at, crowd.victim(at, file)?))) else { break };
            crowd.evict(&victim, at);
        }
    }
    (crowd.ops.len() > ops.len()).then_some(Relieved { ops: crowd.ops, before: crowd.before })
}

impl Crowd<'_> {
    /// The words of `file` that the body itself needs at each instruction.
    fn pressures(&self, file: File) -> Vec<u32> {
        let counts = |cell: &Cell| Place::new(*cell, 1).is_virtual() && self.vars.file(*cell) == file;
        let written = self.ops.iter().flat_map(Op::written_cells);
        let mut live: FxHashSet<Cell> =
            written.filter(|&cell| counts(&cell) && self.live_after.contains(cell)).collect();
        let results = live.clone();
        let mut pressures = vec![0; self.ops.len()];
        // The first walk finds what the next trip needs.
        for _ in 0..2 {
            live.extend(&results);
            for (op, pressure) in self.ops.iter().zip(&mut pressures).rev() {
                live.extend(op.written_cells().filter(counts));
                let after = live.len();
                op.written_cells().for_each(|cell| _ = live.remove(&cell));
                live.extend(op.read_cells().filter(counts));
                *pressure = after.max(live.len()) as u32;
            }
        }
        pressures
    }

    /// Of those that the instruction at `at` does not touch, the one that frees most for each load that it costs.
    fn victim(&self, at: usize, file: File) -> Option<Victim> {
        let mut touches: FxHashMap<usize, [Vec<usize>; 2]> = FxHashMap::default();
        for (position, op) in self.ops.iter().enumerate() {
            op.reads().for_each(|place| touches.entry(place.var()).or_default()[0].push(position));
            op.writes().for_each(|place| touches.entry(place.var()).or_default()[1].push(position));
        }
        let is_steady = |place: Place| {
            let writers = touches.get(&place.var()).map_or(&[][..], |own| &own[1]);
            writers.iter().all(|&writer| matches!(self.ops[writer].kind, Kind::Step(_)))
        };
        let is_repeatable = |&load: &usize| {
            let op = &self.ops[load];
            let is_constant = self.may_repeat_loads && op.memory.is_some_and(|memory| memory.regions == 0);
            let is_plain = Addressing::of(op.opcode).is_some_and(|form| form.plain == op.opcode);
            let is_reload = op.is_spill() && op.is_load();
            is_reload || (is_constant && is_plain && op.kind == Kind::Plain && op.reads().all(is_steady))
        };
        let mut best: Option<(f32, Victim)> = None;
        for (&var, [readers, loads]) in &touches {
            let place = Place::new(4 * var, 1);
            if !place.is_virtual() || self.vars.file(place.cell()) != file || readers.contains(&at) {
                continue;
            }
            let var = self.vars.whole(var);
            let (previous, next) = (readers.iter().rfind(|&&read| read < at), readers.iter().find(|&&read| read > at));
            let (gap, cost) = match (previous, next) {
                _ if var.width > 2 || readers.iter().any(|&read| matches!(self.ops[read].kind, Kind::Strided(_))) => {
                    continue;
                }
                (Some(previous), Some(next)) if loads.is_empty() => {
                    (self.ops.len() + readers[0] - readers[readers.len() - 1] + next - previous, 2)
                }
                _ if loads.is_empty() => (self.ops.len() + readers[0] - readers[readers.len() - 1], 1),
                (Some(previous), Some(next))
                    if self.is_made_by(var, loads, readers[0]) && loads.iter().all(is_repeatable) =>
                {
                    (next - previous, loads.len())
                }
                _ => continue,
            };
            let gain = (gap * usize::from(var.width)) as f32 / cost as f32;
            if best.as_ref().is_none_or(|best| (gain, var.cell()) > (best.0, best.1.var.cell())) {
                best = Some((gain, Victim { var, readers: readers.clone(), loads: loads.clone() }));
            }
        }
        best.map(|best| best.1)
    }

    /// Whether these instructions write each word of `var` once, before `first_read`, and only this trip needs it.
    fn is_made_by(&self, var: Place, writers: &[usize], first_read: usize) -> bool {
        let mut written: Vec<Cell> = writers.iter().flat_map(|&writer| self.ops[writer].written_cells()).collect();
        written.sort_unstable();
        written.into_iter().eq(var.cells())
            && writers.iter().all(|&writer| writer < first_read)
            && !var.cells().any(|cell| self.live_after.contains(cell))
    }

    fn evict(&mut self, victim: &Victim, at: usize) {
        let (early, late) = victim.readers.split_at(victim.readers.partition_point(|&read| read < at));
        if !victim.loads.is_empty() {
            let loads: Vec<Op> = victim.loads.iter().map(|&load| self.ops[load].clone()).collect();
            return self.reload(victim.var, loads, late);
        }
        let (slot, position) = (self.vars.fresh(File::Frame, victim.var.width), self.ops[at].at);
        self.before.push(Op::store_slot(slot, victim.var, true, position));
        for readers in [late, early].into_iter().filter(|readers| !readers.is_empty()) {
            self.reload(victim.var, vec![Op::load_slot(victim.var, slot, true, position)], readers);
        }
    }

    /// Has `readers` use a copy of `var`, which `loads` make just ahead of them.
    fn reload(&mut self, var: Place, mut loads: Vec<Op>, readers: &[usize]) {
        let copy = self.vars.fresh(self.vars.file(var.cell()), var.width);
        readers.iter().for_each(|&reader| self.ops[reader].rename(var, copy));
        for load in &mut loads {
            load.rename(var, copy);
            load.memory.iter_mut().for_each(|memory| memory.read_ahead = 0);
        }
        self.ops.splice(readers[0]..readers[0], loads);
    }
}

/// Fills each slot of an invariant where the value is made, if that runs less often. A field needs no slot at all.
pub fn save_at_the_source(code: &mut Code) {
    let mut writers: FxHashMap<Cell, Vec<(usize, usize)>> = FxHashMap::default();
    let mut saves = Vec::new();
    for (id, block) in code.blocks.iter().enumerate() {
        for (at, op) in block.ops.iter().enumerate() {
            op.written_cells().for_each(|cell| writers.entry(cell).or_default().push((id, at)));
            saves.extend((op.is_spill() && op.is_store()).then_some((id, at)));
        }
        if let Some((counter, _)) = block.exit.counter() {
            writers.entry(counter.cell()).or_default().extend([(id, 0); 2]);
        }
    }
    let (mut fields, mut moves) = (FxHashMap::default(), Vec::new());
    for (id, at) in saves {
        let save = &code.blocks[BlockRef::new(id)].ops[at];
        let only_writer = |cell: Cell| writers.get(&cell).filter(|all| all.len() == 1).map(|all| all[0]);
        let Some(sources) = save.place(0).cells().map(only_writer).collect::<Option<Vec<_>>>() else { continue };
        let Some(&(home, last)) = sources.iter().max().filter(|last| sources.iter().all(|own| own.0 == last.0)) else {
            continue;
        };
        let (block, source) = (&code.blocks[BlockRef::new(home)], &code.blocks[BlockRef::new(home)].ops[last]);
        let is_field = source.memory.is_some_and(|memory| memory.always_mapped && memory.regions == 0)
            && source.reads().next().is_none()
            && source.operands[0] == Operand::Write(save.place(0));
        if is_field {
            fields.insert(save.place(3), source.clone());
        } else if block.repeat.is_none()
            && block.frequency < code.blocks[BlockRef::new(id)].frequency
            && source.kind != Kind::Arrive
        {
            moves.push(((home, last + 1), Some(save.clone())));
            moves.push(((id, at), None));
        }
    }
    // Last first, so that the positions of the rest stay true. At one position, removing comes before inserting.
    moves.sort_by_key(|(site, save)| (std::cmp::Reverse(*site), save.is_some()));
    for ((id, at), save) in moves {
        let ops = &mut code.blocks[BlockRef::new(id)].ops;
        match save {
            Some(save) => ops.insert(at, save),
            None => drop(ops.remove(at)),
        }
    }
    for op in code.blocks.iter_mut().flat_map(|block| &mut block.ops).filter(|op| op.is_spill() && op.is_load()) {
        if let Some(load) = fields.get(&op.place(3)) {
            let (to, is_paired) = (op.operands[0], op.is_paired);
            *op = Op { is_paired, ..load.clone() };
            op.operands[0] = to;
        }
    }
}

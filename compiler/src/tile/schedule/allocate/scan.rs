//! Walks the blocks in order, and decides what each register holds at each instruction.
//!
//! When it needs room it takes the register whose value is read last. A join follows its busiest edge, so the
//! repairs fall on the cold ones. A loop starts as the previous pass saw it end, so what a trip pushes out is
//! pushed out once, ahead of the loop.

use super::super::cells::{Cells, bits};
use super::super::code::{BlockRef, Code, Exit, File};
use super::super::op::{Cell, Kind, Op, Operand, Place};
use super::colour::starts;
use super::distance::{Distances, urgency};
use super::registers::{Mover, Registers};
use super::{Allocated, Problem, kernel_operands};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

/// What one pass tells the next.
#[derive(Default)]
pub struct Lessons {
    /// For the first block of each loop, how its busiest back edge leaves the registers.
    at_latch: FxHashMap<BlockRef, Registers>,
    /// Cells that are cheaper to store when they are written than when they leave.
    stored_at_once: FxHashSet<Cell>,
    pub are_new: bool,
}

pub struct Scan<'a> {
    problem: &'a Problem<'a>,
    distances: &'a mut Distances,
    lessons: &'a Lessons,
    mover: Mover<'a>,
    /// Where each variable was last put.
    wishes: Vec<Option<Cell>>,
    /// What `Homes::claimed` has said of each cell.
    claimed: FxHashMap<Cell, u32>,
    on_entry: Vec<Registers>,
    on_exit: Vec<Registers>,
    /// The block and the instruction that it has reached.
    here: (BlockRef, usize),
}

fn mask(first: Cell, width: u8) -> u32 {
    ((1 << width) - 1) << first
}

impl<'a> Scan<'a> {
    pub fn run(problem: &Problem, distances: &mut Distances, lessons: &mut Lessons) -> Allocated {
        let states = vec![Registers::default(); problem.code.blocks.len()];
        let mut scan = Scan {
            problem,
            distances,
            lessons,
            mover: Mover::new(problem),
            wishes: problem.homes.firsts.clone(),
            claimed: FxHashMap::default(),
            on_entry: states.clone(),
            on_exit: states,
            here: (BlockRef::ENTRY, 0),
        };
        let mut code = problem.code.clone();
        for &block in &problem.live.flow.order {
            scan.block(block, &mut code);
        }
        let at_latch = scan.repair_edges(&mut code);
        let Mover { vars, stores, cost, .. } = scan.mover;
        let known = lessons.stored_at_once.len();
        let is_dear = |&(cell, stored): &(Cell, f32)| stored > 1.01 * problem.writes[cell].1;
        // Stores inside a loop say nothing until the loop has been told how it ends.
        if lessons.at_latch.len() == at_latch.len() {
            lessons.stored_at_once.extend(stores.into_iter().filter(is_dear).map(|(cell, _)| cell));
        }
        lessons.are_new = lessons.stored_at_once.len() > known || lessons.at_latch != at_latch;
        lessons.at_latch = at_latch;
        code.vars = vars;
        Allocated { code, cost }
    }

    fn is_in_file(&self, place: Place) -> bool {
        place.is_virtual() && self.problem.code.vars.file(place.cell()) != File::Frame
    }

    fn usable(&self, cell: Cell) -> u32 {
        self.problem.frame.allocatable() & self.problem.code.vars.file(cell).mask()
    }

    fn is_always_clean(&self, cell: Cell) -> bool {
        self.problem.recipes.contains_key(&cell) || self.lessons.stored_at_once.contains(&cell)
    }

    fn block(&mut self, id: BlockRef, code: &mut Code) {
        let problem = self.problem;
        let block = &problem.code.blocks[id];
        (self.mover.frequency, self.mover.at, self.here) = (block.frequency, block.at, (id, 0));
        if block.repeat.is_none() {
            self.on_entry[id] = self.join(id);
        }
        let mut state = self.on_entry[id].only(&problem.live.on_entry[id]);
        if block.kernel().is_some() {
            let registers = self.kernel_registers(id);
            for place in code.blocks[id].places_mut().filter(|place| self.is_in_file(**place)) {
                *place = Place::new(registers[&place.cell()], place.width);
            }
            self.on_exit[id] = self.on_entry[id];
            return;
        }
        let mut live = problem.live.before_exit(problem.code, id);
        let mut ends: Vec<SmallVec<[Cell; 4]>> = Vec::with_capacity(block.ops.len());
        for op in block.ops.iter().rev() {
            ends.push(op.places().flat_map(Place::cells).filter(|&cell| !live.contains(cell)).collect());
            live.step_back(std::slice::from_ref(op));
        }
        for (position, (op, ends)) in block.ops.iter().zip(ends.iter().rev()).enumerate() {
            self.here.1 = position;
            self.op(op, ends, &mut state);
        }
        self.here.1 = block.ops.len();
        let exit = &mut code.blocks[id].exit;
        self.exit(exit, &mut state);
        self.on_exit[id] = state;
        code.blocks[id].ops = std::mem::take(&mut self.mover.ops);
    }

    /// `ends` are the cells of `op` that are dead after it.
    fn op(&mut self, op: &Op, ends: &[Cell], state: &mut Registers) {
        let mut real = op.clone();
        let mut order: SmallVec<[usize; 6]> = (0..op.operands.len()).collect();
        order.retain(|index| op.operands[*index].place().is_some_and(|place| self.is_in_file(place)));
        order.sort_by_key(|&index| (!op.operands[index].is_read(), std::cmp::Reverse(op.place(index).width)));
        let arrivals = if op.kind == Kind::Arrive { self.problem.frame.arrivals() } else { Vec::new() };
        let is_overwritten = |cell: Cell| {
            op.operands.iter().any(|operand| matches!(operand, Operand::Write(place) if place.cells().contains(&cell)))
        };
        let mut before = *state;
        // The registers that are read; those of them that may be written as well; and those that are written.
        let (mut read, mut released, mut written) = (0, 0, 0);
        for &index in &order {
            let place = op.place(index);
            let first = if let Some(&reg) = arrivals.get(index) {
                Place::of(reg).cell()
            } else if op.operands[index].is_read() {
                let first = self.gather(place, read, &mut before);
                read |= mask(first, place.width);
                for (cell, register) in place.cells().zip(first..) {
                    released |= u32::from(ends.contains(&cell) || is_overwritten(cell)) << register;
                }
                first
            } else {
                let hint = op.as_copy().and_then(|(_, from)| before.find(from.cell()));
                let mut seen = before;
                bits(released).for_each(|register| seen.clear(register));
                let first = self.choose(place, (read & !released) | written, &seen, hint);
                let target = mask(first, place.width);
                for register in bits(target & !released) {
                    self.displace(register, read | written | target, &mut before);
                }
                first
            };
            if op.operands[index].is_written() {
                written |= mask(first, place.width);
            }
            self.wishes[place.var()] = first.checked_sub(place.cell() % 4);
            if let Some(operand) = real.operands[index].place_mut() {
                *operand = Place::new(first, place.width);
            }
        }
        self.mover.change(state, &before);
        *state = before;
        bits(released).for_each(|register| state.clear(register));
        let mut stores = Vec::new();
        for &index in order.iter().filter(|&&index| op.operands[index].is_written()) {
            for (cell, register) in op.place(index).cells().zip(real.place(index).cells()) {
                if !ends.contains(&cell) {
                    state.put(register, cell, self.is_always_clean(cell));
                    stores.extend(self.lessons.stored_at_once.contains(&cell).then_some((register, cell)));
                }
            }
        }
        if op.kind != Kind::Arrive {
            self.mover.ops.push(real);
        }
        self.mover.store(&stores);
    }

    /// Brings `place` into aligned registers, without disturbing `locked`.
    fn gather(&mut self, place: Place, locked: u32, state: &mut Registers) -> Cell {
        if let Some(first) = state.find(place.cell())
            && first.is_multiple_of(place.width.into())
            && place.cells().zip(first..).all(|(cell, register)| state.holder(register) == Some(cell))
        {
            return first;
        }
        let first = self.choose(place, locked, state, None);
        let saved: SmallVec<[bool; 4]> = place.cells().map(|cell| state.is_saved(cell)).collect();
        place.cells().for_each(|cell| state.forget(cell));
        let target = mask(first, place.width);
        for ((cell, register), is_clean) in place.cells().zip(first..).zip(saved) {
            self.displace(register, locked | target, state);
            state.put(register, cell, is_clean);
        }
        first
    }

    /// Empties `register`, into a free one if there is one outside `locked`.
    fn displace(&mut self, register: Cell, locked: u32, state: &mut Registers) {
        let Some(cell) = state.holder(register) else { return };
        let free = self.usable(cell) & !locked & !state.occupied;
        if free != 0 && !state.is_clean(register) && !self.problem.frame.preserved() >> register & 1 != 0 {
            let first = self.choose(Place::new(cell, 1), !free, state, None);
            state.bring(cell, first);
        } else {
            state.clear(register);
        }
    }

    /// The cheapest registers for `place` outside `locked`.
    fn choose(&mut self, place: Place, locked: u32, state: &Registers, hint: Option<Cell>) -> Cell {
        let usable = self.usable(place.cell());
        let candidates = starts(usable & !locked, place.width);
        let free = starts(usable & !locked & !state.occupied, place.width);
        let home = self.problem.homes.of(place.cell());
        let wish = self.wishes[place.var()].map(|first| first + place.cell() % 4);
        let is_new = place.cells().all(|cell| state.find(cell).is_none());
        if let Some(first) = [wish, home].into_iter().flatten().find(|&first| first < 32 && free >> first & 1 != 0)
            && is_new
        {
            return first;
        }
        let claimed =
            *self.claimed.entry(place.cell()).or_insert_with(|| self.problem.homes.claimed(place.cell(), usable));
        let mut best = (f32::INFINITY, 0);
        for first in bits(if free != 0 && is_new { free } else { candidates }) {
            let breaks_pair = place.width == 1 && first >= 16 && free >> (first ^ 1) & 1 != 0;
            let mut cost = 0.002 * f32::from(claimed & mask(first, place.width) != 0) + 0.001 * f32::from(breaks_pair)
                - 0.003 * f32::from(hint == Some(first))
                - 0.0005 * f32::from(wish == Some(first));
            for (own, register) in place.cells().zip(first..) {
                cost += match state.holder(register) {
                    Some(cell) if cell == own => -0.5,
                    Some(cell) if !place.cells().contains(&cell) => {
                        let (block, position) = self.here;
                        let distance = self.distances.until_next_read(self.problem, block, position, cell);
                        let accesses = if state.is_clean(register) { 1.0 } else { 2.0 };
                        1.0 + accesses * urgency(distance)
                    }
                    _ => 0.0,
                };
            }
            if cost < best.0 {
                best = (cost, first);
            }
        }
        best.1
    }

    fn exit(&mut self, exit: &mut Exit, state: &mut Registers) {
        let mut wanted = *state;
        match exit {
            Exit::Jump(_) => {}
            Exit::Branch(branch) if branch.value.is_virtual() => {
                let register = self.gather(branch.value, 0, &mut wanted);
                self.mover.change(state, &wanted);
                wanted.clean &= !(u32::from(branch.counts_down()) << register);
                (branch.value, *state) = (Place::new(register, 1), wanted);
            }
            Exit::Branch(_) => {}
            Exit::Enter { count, body, .. } => wanted = self.enter(count, *body, state),
            Exit::Again { body, .. } => {
                // What the trip leaves is noted for the next pass, and then put back as the loop began.
                return self.mover.change(state, &self.on_entry[*body]);
            }
            Exit::Return(results) => {
                wanted = Registers::default();
                for (place, reg) in results {
                    wanted.put(Place::of(*reg).cell(), place.cell(), false);
                    *place = Place::of(*reg);
                }
            }
        }
        self.mover.change(state, &wanted);
        *state = wanted;
    }

    /// Settles the registers of the loop `body`, and gives the state at its `rpt`.
    fn enter(&mut self, count: &mut Operand, body: BlockRef, state: &Registers) -> Registers {
        let live = self.problem.live.after_exit(self.problem.code, body);
        let mut inside = match self.problem.code.blocks[body].kernel() {
            Some(_) => self.around_kernel(body, state, &live),
            None => self.at_loop_head(body, *state, &live),
        };
        let mut at_rpt = inside;
        if let Some(place) = count.place_mut().filter(|place| place.is_virtual()) {
            let cell = place.cell();
            let register = inside.find(cell).unwrap_or_else(|| {
                let needed = self.problem.code.blocks[body].ops.iter().flat_map(Op::places).flat_map(Place::cells);
                let mut locked = needed.filter_map(|cell| inside.find(cell)).fold(0, |set, at| set | 1 << at);
                locked = if self.usable(cell) & !locked == 0 { 0 } else { locked };
                let stays = state.find(cell).filter(|&register| inside.holder(register).is_none());
                stays.unwrap_or_else(|| self.choose(*place, locked, &inside, None))
            });
            if inside.holder(register) != Some(cell) {
                inside.clear(register);
                at_rpt.put(register, cell, live.contains(cell));
            }
            *place = Place::new(register, 1);
        }
        self.on_entry[body] = inside;
        at_rpt
    }

    /// The register of each cell that a kernel names.
    fn kernel_registers(&self, body: BlockRef) -> FxHashMap<Cell, Cell> {
        let operands = || kernel_operands(&self.problem.code.blocks[body], &self.problem.code.vars);
        let cells = || operands().flat_map(|(place, first)| place.cells().zip(first..));
        let at_home = cells().map(|(cell, _)| Some((cell, self.problem.homes.of(cell)?)));
        at_home.collect::<Option<_>>().unwrap_or_else(|| cells().collect())
    }

    fn around_kernel(&mut self, body: BlockRef, state: &Registers, live: &Cells) -> Registers {
        let registers = self.kernel_registers(body);
        let taken = registers.values().fold(0u32, |set, register| set | 1 << register);
        let mut inside = state.only(live);
        registers.keys().for_each(|&cell| inside.forget(cell));
        for register in bits(taken) {
            self.displace(register, taken, &mut inside);
        }
        for (&cell, &register) in registers.iter().filter(|(cell, _)| live.contains(**cell)) {
            let is_unchanged = self.problem.writes[cell].1.is_finite();
            inside.put(register, cell, is_unchanged && state.is_saved(cell));
        }
        inside
    }

    /// How a loop that is entered in `state` should keep its registers.
    fn at_loop_head(&self, head: BlockRef, state: Registers, live: &Cells) -> Registers {
        let mut wanted = self.lessons.at_latch.get(&head).unwrap_or(&state).only(live);
        for (register, cell) in wanted.contents() {
            let stays_saved = self.problem.writes[cell].0 == 1 && self.problem.live.on_entry[head].contains(cell);
            let is_written_inside =
                || self.problem.code.blocks[head].ops.iter().flat_map(Op::written_cells).any(|c| c == cell);
            let is_clean = stays_saved && state.is_saved(cell) && !is_written_inside();
            wanted.put(register, cell, is_clean || self.is_always_clean(cell));
        }
        wanted
    }

    fn join(&self, id: BlockRef) -> Registers {
        let (code, flow, live) = (self.problem.code, &self.problem.live.flow, &self.problem.live.on_entry[id]);
        let is_rpt = |pred: BlockRef| matches!(code.blocks[pred].exit, Exit::Enter { .. });
        if let Some(&(body, _)) = flow.preds[id].iter().find(|&&(pred, _)| code.blocks[pred].repeat.is_some()) {
            return self.on_entry[body].only(live);
        }
        let mut edges = flow.preds[id].clone();
        edges.retain(|&mut (pred, _)| !flow.is_back_edge(pred, id) && !is_rpt(pred));
        edges.sort_by(|a, b| code.blocks[b.0].flow(b.1).total_cmp(&code.blocks[a.0].flow(a.1)));
        let states: SmallVec<[Registers; 2]> = edges.iter().map(|&(pred, _)| self.on_exit[pred].only(live)).collect();
        let Some(mut joined) = states.first().copied() else { return Registers::default() };
        let mut unsaved = Cells::default();
        for state in &states {
            unsaved.extend(state.contents().filter(|&(register, _)| !state.is_clean(register)).map(|(_, cell)| cell));
        }
        // Reloading on the edges that lack a value costs no more than reloading later, and spares the others a store.
        for (register, cell) in states[1..].iter().flat_map(Registers::contents) {
            if unsaved.contains(cell) && joined.find(cell).is_none() && joined.holder(register).is_none() {
                joined.put(register, cell, false);
            }
        }
        for (register, cell) in joined.contents() {
            joined.put(register, cell, !unsaved.contains(cell));
        }
        if edges.len() < flow.preds[id].len() { self.at_loop_head(id, joined, live) } else { joined }
    }

    /// Makes both ends of each edge agree, and gives what the busiest back edge of each loop brought.
    fn repair_edges(&mut self, code: &mut Code) -> FxHashMap<BlockRef, Registers> {
        let problem = self.problem;
        let mut latches: FxHashMap<BlockRef, (f32, Registers)> = FxHashMap::default();
        for &id in &problem.live.flow.order {
            let block = &problem.code.blocks[id];
            for (edge, next) in block.exit.successors().into_iter().enumerate() {
                let from = if block.repeat.is_some() {
                    self.on_exit[id]
                } else {
                    self.on_exit[id].only(&problem.live.on_entry[next])
                };
                if problem.live.flow.is_back_edge(id, next) && latches.get(&next).is_none_or(|l| l.0 < block.flow(edge))
                {
                    latches.insert(next, (block.flow(edge), from));
                }
                if matches!(block.exit, Exit::Jump(_) | Exit::Branch(_)) {
                    (self.mover.frequency, self.mover.at) = (block.flow(edge), block.at);
                    self.mover.change(&from, &self.on_entry[next]);
                    code.insert_on_edge((id, edge), std::mem::take(&mut self.mover.ops));
                }
            }
        }
        latches.into_iter().map(|(head, (_, state))| (head, state)).collect()
    }
}

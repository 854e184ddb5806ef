//! Removes the moves that the scan added, by giving both sides of each the same register.
//!
//! The registers are valid throughout. Lives that a move joins become one *family*, which takes a register
//! together and pushes its neighbours to others. If they cannot all find room, the move stays.

use super::super::cells::{Cells, bits};
use super::super::coalesce::split_webs;
use super::super::code::{BlockRef, Code, Exit, File};
use super::super::frame::Frame;
use super::super::live::{Liveness, remove_dead};
use super::super::op::{Cell, FIRST_VIRTUAL, Op, Place, issue_groups};
use super::starts;
use smallvec::SmallVec;

/// How far a chain of displaced families may reach, and the attempts allowed for one move and for all.
const DEPTH: u32 = 3;
const ATTEMPTS: u32 = 200;
const ALL_ATTEMPTS: u32 = 20_000;
/// A family with more neighbours stays where it is, since each attempt to move it would look at them all.
const MOST_NEIGHBOURS: usize = 2_000;

struct Families<'a> {
    code: &'a Code,
    neighbours: Vec<Vec<u32>>,
    allocatable: u32,
    /// By variable: its first register, and its family.
    homes: Vec<Cell>,
    family: Vec<usize>,
    /// By family.
    members: Vec<Vec<usize>>,
    neighbour_counts: Vec<usize>,
    is_pinned: Vec<bool>,
    /// Each family that has moved, and how far.
    trail: Vec<(usize, isize)>,
    attempts: u32,
}

pub fn recolour(real: &mut Code, frame: &Frame) {
    let (code, homes) = into_lives(real, frame);
    let live = Liveness::new(&code);
    let count = code.vars.count();
    let neighbours = interference(&code, &live);
    let neighbour_counts: Vec<usize> = neighbours.chunks(4).map(|cells| cells.iter().map(Vec::len).sum()).collect();
    let mut families = Families {
        code: &code,
        neighbours,
        allocatable: frame.allocatable(),
        homes,
        family: (0..count).collect(),
        members: (0..count).map(|var| vec![var]).collect(),
        is_pinned: neighbour_counts.iter().map(|&count| count > MOST_NEIGHBOURS).collect(),
        neighbour_counts,
        trail: Vec::new(),
        attempts: 0,
    };
    let mut moves = Vec::new();
    live.on_entry[BlockRef::ENTRY].iter().for_each(|cell| families.is_pinned[cell / 4] = true);
    for block in live.flow.order.iter().map(|&block| &code.blocks[block]).filter(|block| block.kernel().is_none()) {
        if let Exit::Return(results) = &block.exit {
            results.iter().for_each(|(place, _)| families.is_pinned[place.var()] = true);
        }
        let sides = block.ops.iter().filter_map(Op::as_copy).filter(|(to, from)| to.is_virtual() && from.is_virtual());
        moves.extend(sides.map(|(to, from)| (block.frequency, [to.cell(), from.cell()])));
    }
    moves.sort_by(|a, b| b.0.total_cmp(&a.0));
    let mut budget = ALL_ATTEMPTS;
    for (_, sides) in moves {
        let granted = budget.min(ATTEMPTS);
        families.attempts = granted;
        families.unite(sides);
        budget -= granted - families.attempts;
    }

    let homes = families.homes;
    *real = code;
    for &block in &live.flow.order {
        for place in real.blocks[block].places_mut() {
            if place.is_virtual() && real.vars.file(place.cell()) != File::Frame {
                *place = Place::new(homes[place.var()] + place.cell() % 4, place.width);
            }
        }
    }
    remove_dead(real);
}

/// For each cell in a register, those of its file that hold a value when it is written, or the reverse. A copy alone
/// does not set its two sides against each other. The graph is small, since few registers are live at once.
fn interference(code: &Code, live: &Liveness) -> Vec<Vec<u32>> {
    let in_registers: Cells =
        (FIRST_VIRTUAL..code.vars.cells()).filter(|&cell| code.vars.file(cell) != File::Frame).collect();
    let mut neighbours = vec![Vec::new(); code.vars.cells()];
    let mut separate = |written: Cell, live: &Cells, source: Option<Cell>| {
        for other in live.iter() {
            if other != written && Some(other) != source && code.vars.file(other) == code.vars.file(written) {
                neighbours[written].push(other as u32);
                neighbours[other].push(written as u32);
            }
        }
    };
    let is_in_register = |cell: &Cell| in_registers.contains(*cell);
    for &block in &live.flow.order {
        if let Some((counter, yes)) = code.blocks[block].exit.counter() {
            separate(counter.cell(), &live.on_entry[yes].intersection(&in_registers).collect(), None);
        }
        let mut cells: Cells = live.before_exit(code, block).intersection(&in_registers).collect();
        for group in issue_groups(&code.blocks[block].ops).rev() {
            let copy = if let [op] = group { op.as_copy() } else { None };
            let written = || group.iter().flat_map(Op::written_cells).filter(is_in_register);
            cells.extend(written());
            for cell in written() {
                separate(cell, &cells, copy.map(|(to, from)| from.cell() + cell - to.cell()));
            }
            written().for_each(|cell| cells.remove(cell));
            cells.extend(group.iter().flat_map(Op::read_cells).filter(is_in_register));
        }
    }
    for list in &mut neighbours {
        list.sort_unstable();
        list.dedup();
    }
    neighbours
}

/// The same code with a variable for each life of a register, and the first register of each variable.
fn into_lives(real: &Code, frame: &Frame) -> (Code, Vec<Cell>) {
    let mut code = real.clone();
    let first = code.vars.cells();
    for register in (0..FIRST_VIRTUAL).step_by(4) {
        code.vars.fresh(code.vars.file(register), 4);
    }
    let order = code.flow().order;
    let mut registers = Vec::new();
    for &block in &order {
        for place in code.blocks[block].places_mut() {
            let is_ours = !place.is_virtual() && frame.allocatable() >> place.cell() & 1 != 0;
            registers.push(is_ours.then_some(place.cell()));
            *place = if is_ours { Place::new(first + place.cell(), place.width) } else { *place };
        }
    }
    split_webs(&mut code);
    let mut homes = vec![0; code.vars.count()];
    let mut registers = registers.into_iter();
    for &block in &order {
        for (place, register) in code.blocks[block].places_mut().zip(&mut registers) {
            homes[place.var()] = register.map_or(0, |register| register - place.cell() % 4);
        }
    }
    (code, homes)
}

impl Families<'_> {
    fn register(&self, cell: Cell) -> Cell {
        self.homes[cell / 4] + cell % 4
    }

    fn unite(&mut self, sides: [Cell; 2]) {
        let [a, b] = sides.map(|cell| self.family[cell / 4]);
        if a == b {
            return;
        }
        let were_pinned = [a, b].map(|family| self.is_pinned[family]);
        let present = sides.map(|cell| self.register(cell));
        let others = bits(self.allocatable & self.code.vars.file(sides[0]).mask());
        let targets: Vec<Cell> = present.into_iter().chain(others.filter(|other| !present.contains(other))).collect();
        (self.is_pinned[a], self.is_pinned[b]) = (true, true);
        let has_met = present[0] == present[1]
            || [0, DEPTH].into_iter().any(|depth| {
                targets.iter().any(|&target| {
                    let [by_a, by_b] = present.map(|register| target as isize - register as isize);
                    let may_go = (by_a == 0 || !were_pinned[0]) && (by_b == 0 || !were_pinned[1]);
                    let moves: SmallVec<[_; 2]> =
                        [(a, by_a), (b, by_b)].into_iter().filter(|&(_, by)| by != 0).collect();
                    may_go && self.shift(&moves, depth)
                })
            });
        self.trail.clear();
        [self.is_pinned[a], self.is_pinned[b]] = were_pinned;
        if has_met {
            self.join(a, b);
        }
    }

    fn join(&mut self, a: usize, b: usize) {
        let count = self.neighbour_counts[a] + self.neighbour_counts[b];
        let is_pinned = self.is_pinned[a] || self.is_pinned[b] || count > MOST_NEIGHBOURS;
        // A family that can grow without bound takes in the smaller one.
        let (kept, gone) = if is_pinned && self.members[b].len() > self.members[a].len() { (b, a) } else { (a, b) };
        let joining = std::mem::take(&mut self.members[gone]);
        joining.iter().for_each(|&var| self.family[var] = kept);
        self.members[kept].extend(joining);
        (self.neighbour_counts[kept], self.is_pinned[kept]) = (count, is_pinned);
    }

    fn slide(&mut self, family: usize, by: isize) {
        for &var in &self.members[family] {
            self.homes[var] = self.homes[var].wrapping_add_signed(by);
        }
    }

    fn fits(&self, family: usize, by: isize) -> bool {
        self.members[family].iter().all(|&var| {
            let whole = self.code.vars.whole(var);
            let allowed = starts(self.allocatable & self.code.vars.file(whole.cell()).mask(), whole.width);
            self.homes[var].checked_add_signed(by).is_some_and(|first| first < 32 && allowed >> first & 1 != 0)
        })
    }

    /// The families that want a register of `family` while it needs it.
    fn rivals(&self, family: usize) -> Vec<usize> {
        let mut rivals = Vec::new();
        for cell in self.members[family].iter().flat_map(|&var| self.code.vars.whole(var).cells()) {
            let sharing =
                self.neighbours[cell].iter().filter(|&&other| self.register(other as Cell) == self.register(cell));
            rivals.extend(sharing.map(|&other| self.family[other as usize / 4]));
        }
        rivals.sort_unstable();
        rivals.dedup();
        rivals
    }

    /// Moves these pinned families, and then those in their way. If that fails, nothing has moved.
    fn shift(&mut self, moves: &[(usize, isize)], depth: u32) -> bool {
        if !moves.iter().all(|&(family, by)| self.fits(family, by)) {
            return false;
        }
        let mark = self.trail.len();
        for &(family, by) in moves {
            self.slide(family, by);
            self.trail.push((family, by));
        }
        let rivals: Vec<usize> = moves.iter().flat_map(|&(family, _)| self.rivals(family)).collect();
        let may_push = depth > 0 && rivals.len() <= 6 && rivals.iter().all(|&rival| !self.is_pinned[rival]);
        if rivals.is_empty() || (may_push && rivals.into_iter().all(|rival| self.evict(rival, depth - 1))) {
            return true;
        }
        for (family, by) in self.trail.split_off(mark) {
            self.slide(family, -by);
        }
        false
    }

    fn evict(&mut self, family: usize, depth: u32) -> bool {
        if self.rivals(family).is_empty() {
            return true;
        }
        let Some(attempts) = self.attempts.checked_sub(1) else { return false };
        self.attempts = attempts;
        let cell = 4 * self.members[family][0];
        let (present, file) = (self.register(cell), self.allocatable & self.code.vars.file(cell).mask());
        self.is_pinned[family] = true;
        let has_moved = [0, depth].into_iter().take(if depth == 0 { 1 } else { 2 }).any(|depth| {
            bits(file & !(1 << present))
                .any(|target| self.shift(&[(family, target as isize - present as isize)], depth))
        });
        self.is_pinned[family] = false;
        has_moved
    }
}

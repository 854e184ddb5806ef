//! Finds a home register for as many variables as it can, the busiest first.
//!
//! Where no register is free it tries to move the neighbours in the way. It changes no code: a variable
//! that stays homeless is the business of the scan.

use super::super::cells::bits;
use super::super::code::{BlockRef, Code, Exit, File};
use super::super::frame::Frame;
use super::super::op::{Cell, FIRST_VIRTUAL, Kind, Op, Place};
use super::super::ranges::{LiveRanges, Occupancy};
use super::degree::degrees;

/// How far a chain of displaced neighbours may reach, and the attempts allowed for one variable.
const DEPTH: u32 = 4;
const ATTEMPTS: u32 = 150;
/// The neighbours that a run may look at before it stops displacing, which would take minutes in a very crowded kernel.
const VISITS: usize = 1_000_000;
/// A plan that would displace more variables than this is not tried.
const MOST_BLOCKERS: usize = 6;

pub struct Homes<'a> {
    ranges: &'a LiveRanges,
    /// The first register of each variable.
    pub firsts: Vec<Option<Cell>>,
    registers: [Occupancy; 32],
}

impl<'a> Homes<'a> {
    fn new(ranges: &'a LiveRanges, variables: usize) -> Homes<'a> {
        Homes { ranges, firsts: vec![None; variables], registers: Default::default() }
    }

    pub fn of(&self, cell: Cell) -> Option<Cell> {
        self.firsts[cell / 4].map(|first| first + cell % 4)
    }

    /// Those of `among` that are home to a neighbour of `cell`.
    pub fn claimed(&self, cell: Cell, among: u32) -> u32 {
        let others = bits(among).filter(|&register| self.of(cell) != Some(register));
        let claimed = others.filter(|&register| !self.registers[register].has_room(self.ranges, cell));
        claimed.fold(0, |set, register| set | 1 << register)
    }

    /// Gives the variable `whole` another home, in which there is room, and returns the one that it had.
    fn replace(&mut self, whole: Place, first: Option<Cell>) -> Option<Cell> {
        let old = std::mem::replace(&mut self.firsts[whole.var()], first);
        for (cell, register) in old.into_iter().flat_map(|old| whole.cells().zip(old..)) {
            self.registers[register].remove(self.ranges, cell);
        }
        for (cell, register) in first.into_iter().flat_map(|first| whole.cells().zip(first..)) {
            self.registers[register].insert(self.ranges, cell);
        }
        old
    }

    /// The variables that keep `whole` from starting at `first`, unless they are too many.
    fn blockers(&self, whole: Place, first: Cell) -> Option<Vec<usize>> {
        let mut blockers = Vec::new();
        for (cell, register) in whole.cells().zip(first..) {
            let known = blockers.len();
            for rival in self.registers[register].rivals(self.ranges, cell) {
                if !blockers.contains(&(rival / 4)) {
                    blockers.push(rival / 4);
                }
                if blockers.len() > MOST_BLOCKERS {
                    return None;
                }
            }
            blockers[known..].sort_unstable();
        }
        Some(blockers)
    }
}

/// The registers at which a group of `width` can start within `allowed`.
pub fn starts(allowed: u32, width: u8) -> u32 {
    match width {
        1 => allowed,
        2 => allowed & allowed >> 1 & 0x5555_5555,
        _ => starts(allowed, 2) & allowed >> 2 & allowed >> 3 & 0x1111_1111,
    }
}

struct Colouring<'a> {
    code: &'a Code,
    degrees: Vec<usize>,
    /// For each variable, its cells that are copied to or from another cell.
    affinities: Vec<Vec<(Cell, Cell)>>,
    homes: Homes<'a>,
    is_pinned: Vec<bool>,
    is_in_kernel: Vec<bool>,
    /// The registers that each variable may take.
    palettes: Vec<u32>,
    /// The registers that cost nothing to use.
    free: u32,
    /// When each register was last given out.
    last_given: [u32; 32],
    clock: u32,
    trail: Vec<(usize, Option<Cell>)>,
    attempts: u32,
    visits: usize,
}

pub fn colour<'a>(code: &'a Code, frame: &Frame, ranges: &'a LiveRanges) -> Homes<'a> {
    let count = code.vars.count();
    let mut weights = vec![0.0f32; count];
    let mut affinities = vec![Vec::new(); count];
    for block in &code.blocks {
        let boost = if block.kernel().is_some() { 1e6 } else { 1.0 };
        let places = block.ops.iter().flat_map(Op::places).chain(block.exit.reads());
        places.for_each(|place| weights[place.var()] += block.frequency * boost);
        let mut copies: Vec<(Place, Place)> = block.ops.iter().filter_map(Op::as_copy).collect();
        if let Exit::Return(results) = &block.exit {
            copies.extend(results.iter().map(|&(place, reg)| (place, Place::of(reg))));
        }
        for (to, from) in copies {
            affinities[to.var()].push((to.cell(), from.cell()));
            affinities[from.var()].push((from.cell(), to.cell()));
        }
    }
    let mut order: Vec<usize> = (FIRST_VIRTUAL / 4..count).filter(|&var| weights[var] > 0.0).collect();
    order.retain(|&var| code.vars.file(4 * var) != File::Frame);
    let degrees = degrees(code, ranges);
    // A short life is a poor thing to leave homeless: it frees a register nowhere else.
    let worth = |var: usize| weights[var] / (8 + degrees[var]) as f32;
    order.sort_by(|&a, &b| worth(b).total_cmp(&worth(a)));

    let mut is_in_kernel = vec![false; count];
    kernel_operands(code).for_each(|(place, _)| is_in_kernel[place.var()] = true);
    let free = frame.allocatable() & !frame.preserved();
    let mut colouring = Colouring {
        code,
        degrees,
        affinities,
        homes: Homes::new(ranges, count),
        is_pinned: vec![false; count],
        is_in_kernel,
        palettes: vec![free; count],
        free,
        last_given: [0; 32],
        clock: 0,
        trail: Vec::new(),
        attempts: 0,
        visits: 0,
    };
    colouring.run(frame, &order, false);
    let is_housed = |homes: &Homes| kernel_operands(code).all(|(place, _)| homes.of(place.cell()).is_some());
    if !is_housed(&colouring.homes) {
        colouring.run(frame, &order, true);
    }
    colouring.homes
}

/// The register operands of all kernels, each with the register that is known to suit it.
fn kernel_operands(code: &Code) -> impl Iterator<Item = (Place, Cell)> + '_ {
    code.blocks.iter().flat_map(|block| super::kernel_operands(block, &code.vars))
}

impl Colouring<'_> {
    fn run(&mut self, frame: &Frame, order: &[usize], pins_kernels: bool) {
        self.homes = Homes::new(self.homes.ranges, self.code.vars.count());
        self.visits = 0;
        self.is_pinned.fill(false);
        let arrive = self.code.blocks[BlockRef::ENTRY].ops.first().filter(|op| op.kind == Kind::Arrive);
        let arrivals = arrive.into_iter().flat_map(Op::places).zip(frame.arrivals());
        let arrivals = arrivals.map(|(place, reg)| (place, Place::of(reg).cell()));
        let mut yielding = Vec::new();
        for (place, register) in arrivals.chain(kernel_operands(self.code).filter(|_| pins_kernels)) {
            let (var, first) = (place.var(), register.wrapping_sub(place.cell() % 4));
            // What is only kept for the caller makes way for a kernel, and the scan saves it.
            let must_yield = self.free >> register & 1 == 0 && !self.is_in_kernel[var];
            if must_yield {
                yielding.push(var);
            } else if self.homes.firsts[var].is_none()
                && first < 32
                && self.options(var, frame.allocatable()) >> first & 1 != 0
            {
                self.set(var, Some(first));
                self.is_pinned[var] = true;
            }
        }
        for &var in order {
            let costly = self.is_in_kernel[var].then_some(frame.allocatable());
            for palette in [self.free].into_iter().chain(costly.filter(|_| frame.preserved() != 0)) {
                if self.homes.firsts[var].is_none() && !yielding.contains(&var) {
                    self.trail.clear();
                    (self.attempts, self.palettes[var]) = (ATTEMPTS, palette);
                    self.place(var, DEPTH);
                }
            }
        }
    }

    /// Where `var` can start among `allowed` without moving anything.
    fn options(&self, var: usize, allowed: u32) -> u32 {
        let whole = self.code.vars.whole(var);
        let mut options = starts(allowed & self.code.vars.file(whole.cell()).mask(), whole.width);
        for cell in whole.cells() {
            options &= !(self.homes.claimed(cell, options << (cell % 4)) >> (cell % 4));
        }
        options
    }

    fn set(&mut self, var: usize, home: Option<Cell>) {
        self.trail.push((var, self.homes.replace(self.code.vars.whole(var), home)));
    }

    /// Prefers a register that saves a copy, then one that breaks up no free pair. Among the rest it takes
    /// turns, which leaves later passes the most freedom to reorder.
    fn choose(&mut self, var: usize, options: u32) -> Option<Cell> {
        let wished = self.affinities[var].iter().fold(0u32, |set, &(own, other)| {
            let register = if other < FIRST_VIRTUAL { Some(other) } else { self.homes.of(other) };
            set | register.map_or(0, |register| (1u32 << register) >> (own % 4))
        });
        let is_single_aux = self.code.vars.whole(var).width == 1 && self.code.vars.file(4 * var) == File::Aux;
        let first = bits(options).min_by_key(|&first| {
            let breaks_pair = is_single_aux && options >> (first ^ 1) & 1 != 0;
            let is_costly = self.free >> first & 1 == 0;
            (is_costly, wished >> first & 1 == 0, breaks_pair, if is_costly { 0 } else { self.last_given[first] })
        })?;
        self.clock += 1;
        self.last_given[first..first + usize::from(self.code.vars.whole(var).width)].fill(self.clock);
        Some(first)
    }

    fn place(&mut self, var: usize, depth: u32) -> bool {
        if let Some(first) = self.choose(var, self.options(var, self.palettes[var])) {
            self.set(var, Some(first));
            return true;
        }
        self.visits += self.degrees[var];
        if depth == 0 || self.visits > VISITS {
            return false;
        }
        let whole = self.code.vars.whole(var);
        let allowed = starts(self.palettes[var] & self.code.vars.file(whole.cell()).mask(), whole.width);
        let plan = |first: Cell| Some((first, self.homes.blockers(whole, first)?));
        let mut plans: Vec<(Cell, Vec<usize>)> = bits(allowed).filter_map(plan).collect();
        plans.retain(|(_, blockers)| blockers.iter().all(|&other| !self.is_pinned[other]));
        plans.sort_by_key(|(_, blockers)| blockers.len());
        for (first, blockers) in plans {
            if self.attempts == 0 {
                break;
            }
            self.attempts -= 1;
            let mark = self.trail.len();
            blockers.iter().for_each(|&other| self.set(other, None));
            self.set(var, Some(first));
            self.is_pinned[var] = true;
            let has_worked = blockers.iter().all(|&other| self.place(other, depth - 1));
            self.is_pinned[var] = false;
            if has_worked {
                return true;
            }
            for (changed, home) in self.trail.drain(mark..).rev() {
                self.homes.replace(self.code.vars.whole(changed), home);
            }
        }
        false
    }
}

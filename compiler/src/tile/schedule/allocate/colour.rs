//! Finds a home register for as many variables as it can, the busiest first.
//!
//! Where no register is free it tries to move the neighbours in the way. It changes no code: a variable
//! that stays homeless is the business of the scan.

use super::super::code::{Code, Exit, File};
use super::super::frame::Frame;
use super::super::live::bits;
use super::super::op::{Cell, FIRST_VIRTUAL, Kind, Op, Place};

/// How far a chain of displaced neighbours may reach, and the attempts allowed for one variable.
const DEPTH: u32 = 4;
const ATTEMPTS: u32 = 150;
/// The neighbours that a run may look at before it stops displacing, which would take minutes in a very crowded kernel.
const VISITS: usize = 1_000_000;

/// The first register of each variable.
pub type Homes = Vec<Option<Cell>>;

pub fn home_of(homes: &Homes, cell: Cell) -> Option<Cell> {
    homes[cell / 4].map(|first| first + cell % 4)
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
    neighbours: &'a [Vec<u32>],
    /// For each variable, its cells that are copied to or from another cell.
    affinities: Vec<Vec<(Cell, Cell)>>,
    homes: Homes,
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

pub fn colour(code: &Code, frame: &Frame, neighbours: &[Vec<u32>]) -> Homes {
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
    // A short life is a poor thing to leave homeless: it frees a register nowhere else.
    let worth = |var: usize| weights[var] / (8 + neighbours[4 * var].len()) as f32;
    order.sort_by(|&a, &b| worth(b).total_cmp(&worth(a)));

    let mut is_in_kernel = vec![false; count];
    kernel_operands(code).for_each(|(place, _)| is_in_kernel[place.var()] = true);
    let free = frame.allocatable() & !frame.preserved();
    let mut colouring = Colouring {
        code,
        neighbours,
        affinities,
        homes: vec![None; count],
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
    let is_housed = |homes: &Homes| kernel_operands(code).all(|(place, _)| homes[place.var()].is_some());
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
        self.homes.fill(None);
        self.visits = 0;
        self.is_pinned.fill(false);
        let arrive = self.code.blocks[0].ops.first().filter(|op| op.kind == Kind::Arrive);
        let arrivals = arrive.into_iter().flat_map(Op::places).zip(frame.arrivals());
        let arrivals = arrivals.map(|(place, reg)| (place, Place::of(reg).cell()));
        let mut yielding = Vec::new();
        for (place, register) in arrivals.chain(kernel_operands(self.code).filter(|_| pins_kernels)) {
            let (var, first) = (place.var(), register.wrapping_sub(place.cell() % 4));
            // What is only kept for the caller makes way for a kernel, and the scan saves it.
            let must_yield = self.free >> register & 1 == 0 && !self.is_in_kernel[var];
            if must_yield {
                yielding.push(var);
            } else if self.homes[var].is_none()
                && first < 32
                && self.options(var, frame.allocatable()) >> first & 1 != 0
            {
                (self.homes[var], self.is_pinned[var]) = (Some(first), true);
            }
        }
        for &var in order {
            let costly = self.is_in_kernel[var].then_some(frame.allocatable());
            for palette in [self.free].into_iter().chain(costly.filter(|_| frame.preserved() != 0)) {
                if self.homes[var].is_none() && !yielding.contains(&var) {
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
            let taken = self.neighbours[cell].iter().filter_map(|&other| home_of(&self.homes, other as usize));
            options &= !(taken.fold(0u32, |set, register| set | 1 << register) >> (cell % 4));
        }
        options
    }

    fn set(&mut self, var: usize, home: Option<Cell>) {
        self.trail.push((var, std::mem::replace(&mut self.homes[var], home)));
    }

    /// Prefers a register that saves a copy, then one that breaks up no free pair. Among the rest it takes
    /// turns, which leaves later passes the most freedom to reorder.
    fn choose(&mut self, var: usize, options: u32) -> Option<Cell> {
        let wished = self.affinities[var].iter().fold(0u32, |set, &(own, other)| {
            let register = if other < FIRST_VIRTUAL { Some(other) } else { home_of(&self.homes, other) };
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
        self.visits += self.neighbours[4 * var].len();
        if depth == 0 || self.visits > VISITS {
            return false;
        }
        let whole = self.code.vars.whole(var);
        let allowed = starts(self.palettes[var] & self.code.vars.file(whole.cell()).mask(), whole.width);
        let mut plans: Vec<(Cell, Vec<usize>)> = bits(allowed).map(|first| (first, Vec::new())).collect();
        for cell in whole.cells() {
            for &other in &self.neighbours[cell] {
                let first = home_of(&self.homes, other as usize).map(|register| register.wrapping_sub(cell % 4));
                if let Some((_, blockers)) = plans.iter_mut().find(|plan| Some(plan.0) == first)
                    && !blockers.contains(&(other as usize / 4))
                {
                    blockers.push(other as usize / 4);
                }
            }
        }
        plans.retain(|(_, blockers)| blockers.len() <= 6 && blockers.iter().all(|&other| !self.is_pinned[other]));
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
                self.homes[changed] = home;
            }
        }
        false
    }
}

//! What the registers hold at one point, and the instructions that lead from one such state to another.

use super::super::cells::{Cells, bits};
use super::super::code::{File, Variables};
use super::super::op::{Cell, Op, Operand, Place};
use super::Problem;
use codelet_ir::types::Position;
use rustc_hash::FxHashMap;

/// A live cell that is in no register is in its slot, or has a recipe.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Registers {
    cells: [u32; 32],
    pub occupied: u32,
    /// The registers whose cell could leave without a store.
    pub clean: u32,
}

impl Registers {
    pub fn holder(&self, register: Cell) -> Option<Cell> {
        (self.occupied >> register & 1 != 0).then_some(self.cells[register] as Cell)
    }

    /// Each occupied register with its cell.
    pub fn contents(&self) -> impl Iterator<Item = (Cell, Cell)> + use<> {
        let cells = self.cells;
        bits(self.occupied).map(move |register| (register, cells[register] as Cell))
    }

    pub fn find(&self, cell: Cell) -> Option<Cell> {
        bits(self.occupied).find(|&register| self.cells[register] as Cell == cell)
    }

    pub fn is_clean(&self, register: Cell) -> bool {
        self.clean >> register & 1 != 0
    }

    /// Whether `cell` could be had from memory.
    pub fn is_saved(&self, cell: Cell) -> bool {
        self.find(cell).is_none_or(|register| self.is_clean(register))
    }

    pub fn put(&mut self, register: Cell, cell: Cell, is_clean: bool) {
        self.clear(register);
        self.cells[register] = cell as u32;
        self.occupied |= 1 << register;
        self.clean |= u32::from(is_clean) << register;
    }

    pub fn clear(&mut self, register: Cell) {
        self.cells[register] = 0;
        self.occupied &= !(1 << register);
        self.clean &= !(1 << register);
    }

    pub fn forget(&mut self, cell: Cell) {
        if let Some(register) = self.find(cell) {
            self.clear(register);
        }
    }

    /// Moves `cell` to `register`, from another or from memory.
    pub fn bring(&mut self, cell: Cell, register: Cell) {
        let is_clean = self.is_saved(cell);
        self.forget(cell);
        self.put(register, cell, is_clean);
    }

    pub fn only(mut self, live: &Cells) -> Registers {
        self.contents().filter(|&(_, cell)| !live.contains(cell)).for_each(|(register, _)| self.clear(register));
        self
    }
}

/// Writes the moves, stores and reloads, and keeps count of them.
pub struct Mover<'a> {
    problem: &'a Problem<'a>,
    pub vars: Variables,
    /// By variable.
    slots: FxHashMap<usize, Place>,
    /// How often each cell is stored.
    pub stores: FxHashMap<Cell, f32>,
    pub cost: f32,
    /// What has been written and not yet taken, how often it will run, and where it is said to come from.
    pub ops: Vec<Op>,
    pub frequency: f32,
    pub at: Position,
}

/// Groups (register, cell) pairs, in the order of their registers, into the widest transfers.
fn transfers(words: &[(Cell, Cell)]) -> impl Iterator<Item = (Place, Place)> + '_ {
    let is_pair = |a: &(Cell, Cell), b: &(Cell, Cell)| {
        a.0 >= 16 && a.0.is_multiple_of(2) && a.1.is_multiple_of(2) && *b == (a.0 + 1, a.1 + 1)
    };
    words.chunk_by(is_pair).map(|run| (Place::new(run[0].0, run.len() as u8), Place::new(run[0].1, run.len() as u8)))
}

impl<'a> Mover<'a> {
    pub fn new(problem: &'a Problem<'a>) -> Mover<'a> {
        let (slots, stores, at) = Default::default();
        Mover {
            problem,
            vars: problem.code.vars.clone(),
            slots,
            stores,
            cost: 0.0,
            ops: Vec::new(),
            frequency: 1.0,
            at,
        }
    }

    fn emit(&mut self, op: Op) {
        self.cost += self.frequency;
        self.ops.push(op);
    }

    fn slot(&mut self, cells: Place) -> Place {
        let width = self.vars.whole(cells.var()).width;
        let slot = *self.slots.entry(cells.var()).or_insert_with(|| self.vars.fresh(File::Frame, width));
        slot.part((cells.cell() % 4) as u8, cells.width)
    }

    /// Stores (register, cell) pairs.
    pub fn store(&mut self, words: &[(Cell, Cell)]) {
        for (register, cells) in transfers(words) {
            cells.cells().for_each(|cell| *self.stores.entry(cell).or_default() += self.frequency);
            let slot = self.slot(cells);
            self.emit(Op::store_slot(slot, register, true, self.at));
        }
    }

    fn reload(&mut self, mut words: Vec<(Cell, Cell)>) {
        words.sort_unstable();
        words.retain(|&(register, cell)| {
            let Some(mut op) = self.problem.recipes.get(&cell).cloned() else { return true };
            op.operands[0] = Operand::Write(Place::new(register, 1));
            self.emit(op);
            false
        });
        for (register, cells) in transfers(&words) {
            let slot = self.slot(cells);
            self.emit(Op::load_slot(register, slot, true, self.at));
        }
    }

    /// Leads from `from`, which holds only live cells, to `to`.
    pub fn change(&mut self, from: &Registers, to: &Registers) {
        if from == to {
            return;
        }
        let unsaved = from.contents().filter(|&(register, cell)| !from.is_clean(register) && to.is_saved(cell));
        self.store(&unsaved.collect::<Vec<_>>());
        let (mut moves, mut reloads) = (Vec::new(), Vec::new());
        for (register, cell) in to.contents() {
            match from.find(cell) {
                Some(source) if source == register => {}
                Some(source) => moves.push((register, source)),
                None => reloads.push((register, cell)),
            }
        }
        while !moves.is_empty() {
            let sources = moves.iter().fold(0u32, |set, &(_, source)| set | 1 << source);
            let ready: Vec<(Cell, Cell)> = moves.extract_if(.., |&mut (to, _)| sources >> to & 1 == 0).collect();
            for (to, source) in transfers(&ready) {
                self.emit(self.vars.copy(to, source, self.at));
            }
            if !ready.is_empty() {
                continue;
            }
            // Only cycles are left. One of them opens through a spare register, or through memory.
            let (register, source) = moves[0];
            let waiting = reloads.iter().fold(0u32, |set, &(register, _)| set | 1 << register);
            let spare = (!to.occupied | waiting) & self.problem.frame.allocatable() & self.vars.file(source).mask();
            if let Some(spare) = bits(spare).next() {
                self.emit(self.vars.copy(Place::new(spare, 1), Place::new(source, 1), self.at));
                moves[0].1 = spare;
            } else if let Some(cell) = from.holder(source) {
                if !from.is_clean(source) && !to.is_clean(register) {
                    self.store(&[(source, cell)]);
                }
                moves.remove(0);
                reloads.push((register, cell));
            }
        }
        self.reload(reloads);
    }
}

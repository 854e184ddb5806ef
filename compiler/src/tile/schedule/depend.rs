//! The order that a straight line of instructions must keep.

use super::cells::bits;
use super::op::{Addressing, Cell, Kind, Op, Operand, Place};
use codelet_ir::isa::{Opcode, State};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cause {
    /// The later one reads this cell, which the earlier one wrote.
    Value(Cell),
    /// The later one overwrites what the earlier one reads. They may share a bundle.
    Overwrite,
    /// Both write one cell.
    Rewrite,
    /// Memory or hidden state.
    Order,
}

#[derive(Clone, Copy, Debug)]
pub struct Dependence {
    pub from: usize,
    pub to: usize,
    pub cause: Cause,
}

impl Dependence {
    pub fn latency(&self) -> i32 {
        i32::from(self.cause != Cause::Overwrite)
    }
}

pub fn dependences(ops: &[Op]) -> Vec<Dependence> {
    let mut all = through_registers(ops.iter(), State::NONE);
    all.extend(through_memory(ops));
    all
}

/// Dependences through cells, and through hidden state other than memory and `ignored`.
pub fn through_registers<'a>(ops: impl Iterator<Item = &'a Op>, ignored: State) -> Vec<Dependence> {
    #[derive(Default)]
    struct History {
        writer: Option<usize>,
        readers: SmallVec<[usize; 4]>,
    }
    const FIRST_STATE: Cell = usize::MAX - 8;
    let states = |state: State| bits(state.0 & !(State::MEMORY | ignored).0).map(|bit| FIRST_STATE + bit);
    let mut histories: FxHashMap<Cell, History> = FxHashMap::default();
    let mut found = Vec::new();
    for (to, op) in ops.enumerate() {
        let (reads, writes) = op.hidden();
        let cause = |cell: Cell, cause: Cause| if cell >= FIRST_STATE { Cause::Order } else { cause };
        for cell in op.read_cells().chain(states(reads)) {
            let history = histories.entry(cell).or_default();
            found.extend(history.writer.map(|from| Dependence { from, to, cause: cause(cell, Cause::Value(cell)) }));
            history.readers.push(to);
        }
        for cell in op.written_cells().chain(states(writes)) {
            let history = histories.entry(cell).or_default();
            let readers = history.readers.drain(..).filter(|&from| from != to);
            found.extend(readers.map(|from| Dependence { from, to, cause: cause(cell, Cause::Overwrite) }));
            let writer = history.writer.replace(to).filter(|&from| from != to);
            found.extend(writer.map(|from| Dependence { from, to, cause: cause(cell, Cause::Rewrite) }));
        }
    }
    found
}

/// Whether the order of two instructions could matter, wherever their addresses point.
pub fn may_conflict(a: &Op, b: &Op) -> bool {
    let (ours, theirs) = (regions(a), regions(b));
    ours & theirs != 0 && (a.is_store() || b.is_store() || a.is_barrier() || b.is_barrier())
}

/// Whether two plain accesses take different bytes from the same registers, which must not change between them.
pub fn are_disjoint(a: &Op, b: &Op) -> bool {
    let bytes = |op: &Op| match (Addressing::of(op.opcode)?, op.operands[3]) {
        (form, Operand::Imm(units)) if form.plain == op.opcode => Some(units * form.bytes..(units + 1) * form.bytes),
        _ => None,
    };
    let both = bytes(a).zip(bytes(b));
    both.is_some_and(|(ours, theirs)| {
        a.operands[1..3] == b.operands[1..3] && (ours.end <= theirs.start || theirs.end <= ours.start)
    })
}

/// The regions of the machine IR, and one more for frame slots that have addresses.
fn regions(op: &Op) -> u128 {
    match (op.memory, op.kind, op.operands.last()) {
        (Some(memory), ..) => memory.regions.into(),
        (_, Kind::Slot { .. }, Some(Operand::Imm(_))) => 1 << 64,
        _ if op.is_barrier() => u128::MAX,
        _ => 0,
    }
}

/// Bytes at a known distance from the sum of two unknown values.
#[derive(Clone, Copy)]
struct Extent {
    roots: [usize; 2],
    start: i64,
    end: i64,
}

/// Follows pointers through additions of constants.
#[derive(Default)]
struct Pointers {
    known: FxHashMap<Cell, (usize, i64)>,
    unknowns: usize,
}

impl Pointers {
    fn value(&self, place: Place) -> (usize, i64) {
        self.known.get(&place.cell()).copied().unwrap_or((place.cell(), 0))
    }

    /// Runs `op`, and gives the bytes that it accesses.
    fn run(&mut self, op: &Op) -> Option<Extent> {
        let mut advanced = None;
        let mut extent = None;
        if let Some(form) = Addressing::of(op.opcode) {
            let (base, delta) = (self.value(op.place(1)), self.value(op.place(2)));
            let mut offset = if let Operand::Imm(units) = op.operands[3] { Some(units * form.bytes) } else { None };
            if op.opcode == form.stepping {
                advanced = offset.replace(0).map(|stride| (op.place(2), (delta.0, delta.1 + i64::from(stride))));
            }
            extent = offset.map(|offset| {
                let start = base.1 + delta.1 + i64::from(offset);
                Extent { roots: [base.0.min(delta.0), base.0.max(delta.0)], start, end: start + i64::from(form.bytes) }
            });
        } else if let (Opcode::Add, &[Operand::Write(to), Operand::Read(from), Operand::Imm(amount)]) =
            (op.opcode, &op.operands[..])
        {
            let (root, offset) = self.value(from);
            advanced = Some((to, (root, offset + i64::from(amount))));
        }
        for cell in op.written_cells() {
            self.unknowns += 1;
            self.known.insert(cell, (usize::MAX - self.unknowns, 0));
        }
        self.known.extend(advanced.map(|(place, value)| (place.cell(), value)));
        extent
    }
}

/// How far apart two accesses may be shown to lie. The checker believes no greater distance.
pub const PROVABLE_DISTANCE: i64 = 1 << 22;

pub fn through_memory(ops: &[Op]) -> Vec<Dependence> {
    let mut found = Vec::new();
    if !ops.iter().any(|op| op.is_store() || op.is_barrier()) {
        return found;
    }
    let mut pointers = Pointers::default();
    let mut earlier: Vec<(usize, Option<Extent>)> = Vec::new();
    for (to, op) in ops.iter().enumerate() {
        let extent = pointers.run(op);
        if regions(op) == 0 {
            continue;
        }
        for &(from, other) in &earlier {
            let are_disjoint = extent.zip(other).is_some_and(|(a, b)| {
                a.roots == b.roots
                    && (a.end <= b.start || b.end <= a.start)
                    && (a.start - b.start).abs() < PROVABLE_DISTANCE
            });
            if !are_disjoint && may_conflict(&ops[from], op) {
                found.push(Dependence { from, to, cause: Cause::Order });
            }
        }
        earlier.push((to, extent));
    }
    found
}

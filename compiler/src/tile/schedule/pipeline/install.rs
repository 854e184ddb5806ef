//! Puts an expanded loop into the code, with the tests that send short counts past the kernel.

use super::super::code::{Block, BlockRef, Branch, Code, Exit, File, Kernel, Variables};
use super::super::import::count_less;
use super::super::op::{Claim, Op, Operand, Place};
use super::expand::Expansion;
use codelet_ir::isa::{Lane, Opcode};
use codelet_ir::types::Position;
use rustc_hash::FxHashMap;

/// The chance that a loop has at least one more trip, at each test of its prologue.
const GOES_ON: f32 = 0.9;

pub fn install(code: &mut Code, entry: BlockRef, mut expansion: Expansion, trips: (u32, u32), sums: &Sums) {
    let Exit::Enter { mut count, mut claim, body, done } = code.blocks[entry].exit else { return };
    let at = code.blocks[entry].at;
    let after = code.push(code.blocks[done].clone());
    let begun = expansion.drains.len();
    let known = begun.min(trips.0 as usize);
    let counter = code.vars.fresh(File::Main, 1);
    let mut current = entry;
    code.blocks[entry].ops.append(&mut expansion.body.before);
    let early = pack_addresses(&expansion, true, &mut code.vars);
    code.blocks[entry].ops.extend(early);
    // The count of the kernel, where it takes no instruction to find.
    let at_hand = match count {
        _ if known < begun => None,
        Operand::Imm(whole) => Some(Operand::Imm(whole - known as i32)),
        _ => sums.without(count, known).map(Operand::Read),
    };
    if let (Some(less), Claim::Count(source, _)) = (at_hand, claim) {
        (count, claim) = (less, Claim::Count(source, known as u32));
    } else if let (Operand::Read(whole), 0, 1..) = (count, known, begun) {
        code.blocks[entry].ops.push(Op::copy(Lane::Main, counter, whole, at));
        count = Operand::Read(counter);
    } else if begun > 0 {
        code.blocks[entry].ops.push(count_less(counter, count, claim, known as u32, at));
        (count, claim) = (Operand::Read(counter), Claim::None);
    }
    let drains = std::mem::take(&mut expansion.drains).into_iter().map(Some).chain([None]);
    for (begun, (ops, drain)) in std::mem::take(&mut expansion.prologue).into_iter().zip(drains).enumerate() {
        code.blocks[current].ops.extend(ops);
        if let Some(drain) = drain.filter(|_| begun >= known) {
            let frequency = code.blocks[current].frequency;
            let no = code.push(Block::new(drain, Exit::Jump(after), frequency * (1.0 - GOES_ON), at));
            let yes = code.push(Block::new(Vec::new(), Exit::Jump(after), frequency * GOES_ON, at));
            let claim = std::mem::take(&mut claim);
            let opcode = Opcode::Brnzdec;
            code.blocks[current].exit =
                Exit::Branch(Branch { opcode, value: counter, yes, no, chance: GOES_ON, claim });
            current = yes;
        }
    }
    let late = pack_addresses(&expansion, false, &mut code.vars);
    code.blocks[current].ops.extend(late);
    let moves = catch_up(&expansion, count, claim, &mut code.vars, at);
    expansion.epilogue.extend(moves);
    code.blocks[current].exit = Exit::Enter { count, claim, body, done };
    code.blocks[done] = Block::new(expansion.epilogue, Exit::Jump(after), code.blocks[current].frequency, at);
    code.blocks[body].ops = expansion.kernel;
    if let Some(repeat) = &mut code.blocks[body].repeat {
        repeat.kernel = Some(Kernel { stages: expansion.stages, registers: expansion.registers });
    }
}

/// The variables that are another plus a constant, as the count of `0..=last` is. Each has one write, outside every
/// `rpt`, so installing a loop leaves them true.
pub struct Sums(FxHashMap<Place, (Place, i32)>);

impl Sums {
    pub fn new(code: &Code) -> Sums {
        let mut writes = vec![0; code.vars.cells()];
        let mut sums = FxHashMap::default();
        for block in &code.blocks {
            // What a loop writes is written many times.
            let times = if block.repeat.is_some() { 2 } else { 1 };
            block.ops.iter().flat_map(Op::written_cells).for_each(|cell| writes[cell] += times);
            if let Some((counter, _)) = block.exit.counter() {
                writes[counter.cell()] += 2;
            }
            for op in block.ops.iter().filter(|op| op.opcode == Opcode::Add && op.claim == Claim::None) {
                if let [Operand::Write(sum), Operand::Read(term), Operand::Imm(amount)] = op.operands[..] {
                    sums.insert(sum, (term, amount));
                }
            }
        }
        let is_written_once = |place: Place| place.is_virtual() && writes[place.cell()] == 1;
        sums.retain(|&sum, &mut (term, _)| is_written_once(sum) && is_written_once(term));
        Sums(sums)
    }

    /// A variable that holds `count` less `amount`.
    fn without(&self, count: Operand, amount: usize) -> Option<Place> {
        let &(term, added) = self.0.get(&count.place()?)?;
        (added == amount as i32).then_some(term)
    }
}

/// Packs the addresses that the prologue needs, or else those that only the kernel does.
fn pack_addresses(expansion: &Expansion, from_the_start: bool, vars: &mut Variables) -> Vec<Op> {
    let body = &expansion.body;
    let mut ops = Vec::new();
    for pace in body.paces.iter().filter(|pace| pace.is_packed_from_the_start() == from_the_start) {
        let (mut addresses, mut at) = ([Place::MZERO; 3], Position::default());
        for &(index, lead) in &expansion.leads {
            let access = &body.ops[index];
            let Some(member) = pace.member(access) else { continue };
            let base = (!access.place(1).is_zero()).then_some(access.operands[1]);
            let mut address = access.place(2);
            at = access.at;
            for term in base.into_iter().chain((lead != 0).then_some(Operand::Imm(lead))) {
                let sum = vars.fresh(File::Main, 1);
                ops.push(Op::integer(Opcode::Add, sum, std::mem::replace(&mut address, sum), term, at));
            }
            addresses[member.port as usize] = address;
        }
        ops.extend(pace.set_up(addresses, at));
    }
    ops
}

/// Moves on the pointers that the kernel has left behind.
fn catch_up(expansion: &Expansion, count: Operand, claim: Claim, vars: &mut Variables, at: Position) -> Vec<Op> {
    let mut ops = Vec::new();
    let mut distances: Vec<(i32, Place)> = Vec::new();
    for stream in &expansion.left_behind {
        let known = distances.iter().find(|distance| distance.0 == stream.step).map(|distance| distance.1);
        let distance = known.unwrap_or_else(|| {
            let distance = vars.fresh(File::Main, 1);
            let (trips, claim) = count.place().map(|place| (place, claim)).unwrap_or_else(|| {
                ops.push(Op::new(Lane::Main, Opcode::Setzi, [Operand::Write(distance), count], at).with_claim(claim));
                (distance, Claim::None)
            });
            ops.push(Op::integer(Opcode::Mul, distance, trips, Operand::Imm(stream.step), at).with_claim(claim));
            distances.push((stream.step, distance));
            distance
        });
        ops.push(Op::integer(Opcode::Add, stream.pointer, stream.pointer, Operand::Read(distance), at));
    }
    ops
}

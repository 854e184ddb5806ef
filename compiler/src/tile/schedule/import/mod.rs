//! Turns machine IR into the scheduler's code.
//!
//! Block parameters, joins and tied operands become copies, which coalescing later removes. Every pseudo
//! instruction becomes real ones. The result is correct as it stands, so each later pass is optional.

mod copies;
mod delayed;
mod facts;
mod inst;
mod repeat;
mod strides;

pub use repeat::{count_less, into_branches};

use super::code::{Block, BlockRef, Branch, Code, Exit, File};
use super::frame::{Frame, register_of};
use super::op::{Claim, Kind, Op, Operand, Place};
use crate::tile::mir::{self, Arg, BlockId, Class, Graph, Test, Value};
use codelet_ir::isa::{Lane, Opcode, Reg, RegSet};
use codelet_ir::signature::Slot;
use codelet_ir::types::Position;
use delayed::Clearing;
use facts::Facts;

struct Importer<'a> {
    function: &'a mir::Function,
    graph: Graph,
    facts: Facts<'a>,
    frame: &'a Frame<'a>,
    clearing: Clearing,
    code: Code,
    places: Vec<Option<Place>>,
    /// Values whose instruction has become part of another.
    is_absorbed: Vec<bool>,
    /// What each return must put back.
    preserved: Vec<(Place, Reg)>,
    /// The block being filled, and where its invariants go: in a `Repeat` that is the block before.
    current: BlockRef,
    outside: BlockRef,
}

pub fn import(function: &mir::Function, frame: &Frame) -> Code {
    let graph = Graph::new(function);
    let frequencies = graph.frequencies(function);
    let mut code = Code::default();
    for (block, frequency) in function.blocks.iter().zip(frequencies) {
        code.push(Block::new(Vec::new(), Exit::Return(Vec::new()), frequency.clamp(1e-4, 1e12), block.at));
    }
    let values = function.classes.len();
    let mut importer = Importer {
        function,
        facts: Facts::new(function, &graph),
        clearing: Clearing::of(function, &graph),
        graph,
        frame,
        code,
        places: vec![None; values],
        is_absorbed: vec![false; values],
        preserved: Vec::new(),
        current: BlockRef::ENTRY,
        outside: BlockRef::ENTRY,
    };
    importer.arrive();
    for id in importer.graph.order.clone() {
        (importer.current, importer.outside) = (id.into(), id.into());
        importer.clear_accumulators_before(id);
        match function[id].repeat() {
            Some(repeat) => importer.repeat(id, repeat),
            None => importer.block(id),
        }
    }
    importer.code
}

fn file_of(class: Class) -> File {
    if class == Class::Main { File::Main } else { File::Aux }
}

fn zero_of(class: Class) -> Option<Place> {
    match class {
        Class::Main => Some(Place::MZERO),
        Class::Aux => Some(Place::AZERO),
        Class::AuxPair => Some(Place::AZEROS),
        Class::AuxQuad => None,
    }
}

impl Importer<'_> {
    fn emit(&mut self, op: Op) {
        self.code.blocks[self.current].ops.push(op);
    }

    /// Runs `emit` with the code going ahead of the current `Repeat`, if there is one.
    fn hoisted<T>(&mut self, emit: impl FnOnce(&mut Self) -> T) -> T {
        let inside = std::mem::replace(&mut self.current, self.outside);
        let result = emit(self);
        self.current = inside;
        result
    }

    fn fresh_like(&mut self, value: Value) -> Place {
        let class = self.function.class(value);
        self.code.vars.fresh(file_of(class), class.words() as u8)
    }

    fn place(&mut self, value: Value) -> Place {
        let place = self.places[value.index()].unwrap_or_else(|| self.fresh_like(value));
        self.places[value.index()] = Some(place);
        place
    }

    fn arrive(&mut self) {
        let Some(convention) = self.frame.convention else { return };
        let entry = &self.function[BlockId::ENTRY];
        let mut arrived = Vec::new();
        for reg in self.frame.arrivals() {
            let file = self.code.vars.file(Place::of(reg).cell());
            arrived.push((self.code.vars.fresh(file, 1), reg));
        }
        let writes = arrived.iter().map(|&(place, _)| Operand::Write(place));
        self.emit(Op::new(Lane::Main, Opcode::Setzi, writes, entry.at).with_kind(Kind::Arrive));
        for (&param, &slot) in entry.params.iter().zip(convention.arguments.iter().flatten()) {
            if let Slot::Stack(word) = slot {
                let (base, zero) = (Operand::Read(Place::of(Reg::SP)), Operand::Read(Place::MZERO));
                let operands = [Operand::Write(self.place(param)), base, zero, Operand::Imm(word as i32)];
                self.emit(Op::new(Lane::Main, Opcode::Ld32, operands, entry.at).with_kind(Kind::StackArgument));
            } else if let Some(&(place, _)) = arrived.iter().find(|&&(_, reg)| Some(reg) == register_of(slot)) {
                self.places[param.index()] = Some(place);
            }
        }
        arrived.retain(|&(_, reg)| RegSet(self.frame.preserved()).contains(reg));
        self.preserved = arrived;
    }

    fn block(&mut self, id: BlockId) {
        let block = &self.function[id];
        let decrement = self.decrement_of(id);
        if let Some(result) = decrement {
            self.is_absorbed[result.index()] = true;
        }
        for index in self.facts.order_of(id) {
            self.inst(id, index);
        }
        self.code.blocks[id.index()].tag = block.tag;
        self.code.blocks[id.index()].exit = match &block.exit {
            mir::Exit::Jump(edge) => {
                self.pass(&self.function[edge.to].params, &edge.args, block.at);
                Exit::Jump(edge.to.into())
            }
            &mir::Exit::Branch { test, value, ref yes, ref no, chance } => {
                let mut opcode = if test == Test::NonZero { Opcode::Brnz } else { Opcode::Brneg };
                let mut tested = self.place(value);
                if let Some(result) = decrement {
                    (opcode, tested) = (Opcode::Brnzdec, self.place(result));
                    self.assign(tested, value, block.at);
                }
                let frequency = self.code.blocks[id.index()].frequency;
                let yes = self.edge_block(yes, frequency * chance, block.at);
                let no = self.edge_block(no, frequency * (1.0 - chance), block.at);
                Exit::Branch(Branch { opcode, value: tested, yes, no, chance, claim: Claim::Branch(id) })
            }
            mir::Exit::Return(value) => {
                let mut results = self.preserved.clone();
                let slot = self.frame.convention.and_then(|convention| convention.result);
                if let (Some(value), Some(reg)) = (*value, slot.and_then(|(_, slot)| register_of(slot))) {
                    let result = self.fresh_like(value);
                    self.assign(result, value, block.at);
                    results.retain(|&(_, other)| other != reg);
                    results.push((result, reg));
                }
                Exit::Return(results)
            }
            mir::Exit::Unreachable | mir::Exit::Repeat(_) => Exit::Return(Vec::new()),
        };
    }

    /// The result of an `add x, -1` that the block's test of `x` can make as a `brnzdec`.
    fn decrement_of(&self, id: BlockId) -> Option<Value> {
        let mir::Exit::Branch { test: Test::NonZero, value, yes, .. } = &self.function[id].exit else { return None };
        // Simplification makes `(x - 1) - 1` into `x - 2`.
        let as_sum = |inst: &mir::Inst| match (inst.op, &inst.args[..]) {
            (mir::Op::Machine(Opcode::Add), &[Arg::Value(start), Arg::Imm(amount)]) => Some((start, amount)),
            _ => None,
        };
        let less_one = [Some((*value, -1)), self.facts.inst(*value).and_then(as_sum).map(|sum| (sum.0, sum.1 - 1))];
        let decrements = |block: BlockId| {
            let is_decrement = |inst: &&mir::Inst| as_sum(inst).is_some() && less_one.contains(&as_sum(inst));
            self.function[block].insts.iter().filter(is_decrement).map(|inst| inst.results[0])
        };
        let only_passed = |result: &Value| {
            yes.args.iter().filter(|&arg| arg == result).count() == self.facts.use_count(*result) as usize
        };
        let is_private = self.graph.preds[yes.to.index()].len() == 1 && self.function[yes.to].repeat().is_none();
        decrements(yes.to).find(|_| is_private).or_else(|| decrements(id).find(only_passed))
    }

    /// A new block that passes the edge's arguments.
    fn edge_block(&mut self, edge: &mir::Edge, frequency: f32, at: Position) -> BlockRef {
        let block = self.code.push(Block::new(Vec::new(), Exit::Jump(edge.to.into()), frequency, at));
        (self.current, self.outside) = (block, block);
        self.pass(&self.function[edge.to].params, &edge.args, at);
        block
    }

    /// Gives `params` the values of `args`, all at once.
    fn pass(&mut self, params: &[Value], args: &[Value], at: Position) {
        let (mut copies, mut made) = (Vec::new(), Vec::new());
        for (&param, &arg) in params.iter().zip(args) {
            let (to, from) = (self.place(param), self.place(arg));
            if self.facts.is_cheap(arg) {
                made.push((to, arg));
            } else if to != from {
                copies.push((to, from));
            }
        }
        for (to, from) in copies::in_sequence(copies, &mut self.code.vars) {
            self.copy(to, from, at);
        }
        for (to, arg) in made {
            // A loop's parameter may as well keep what it has.
            if !self.facts.is_undefined(arg) || self.current == self.outside {
                self.assign(to, arg, at);
            }
        }
    }

    fn assign(&mut self, to: Place, value: Value, at: Position) {
        match self.facts.constant(value) {
            Some(bits) if self.facts.is_cheap(value) => self.constant(to, bits, at),
            _ if self.facts.is_undefined(value) && self.current == self.outside => self.emit(Op::undefine(to)),
            _ => {
                let from = self.place(value);
                self.copy(to, from, at);
            }
        }
    }

    fn copy(&mut self, to: Place, from: Place, at: Position) {
        let width = to.width.min(2);
        for offset in (0..to.width).step_by(2) {
            self.emit(self.code.vars.copy(to.part(offset, width), from.part(offset, width), at));
        }
    }
}

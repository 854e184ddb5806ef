//! Changes a function without spoiling the sites that an `Analysis` of it holds.
//!
//! Instructions are overwritten or appended at once. Insertions and replacements of values wait in [`Edits`], so
//! that one walk over the function makes all those of a pass.

use super::analysis::{Access, Analysis, Invariant, Loop, Site};
use crate::tile::mir::{Arg, BlockId, Class, Edge, Exit, Function, Inst, Op, Repeat, Value};
use codelet_ir::isa::{Opcode, RegFile};
use codelet_ir::types::Position;
use rustc_hash::FxHashMap;

#[derive(Default)]
pub struct Edits {
    insertions: Vec<(Site, Inst)>,
    replacements: FxHashMap<Value, Value>,
}

impl Edits {
    /// Every use of `old` will take `new`.
    pub fn replace(&mut self, old: Value, new: Value) {
        self.replacements.insert(old, new);
    }

    pub fn replacement(&self, value: Value) -> Value {
        std::iter::successors(Some(value), |value| self.replacements.get(value).copied()).last().unwrap_or(value)
    }

    /// It goes after what has been inserted at `site` already.
    pub fn insert(&mut self, site: Site, inst: Inst) {
        self.insertions.push((site, inst));
    }

    /// Emits instructions ahead of `site`.
    pub fn before<'a>(&'a mut self, function: &'a mut Function, site: Site) -> Emitter<'a> {
        Emitter { function, site, edits: Some(self) }
    }

    pub fn apply(mut self, function: &mut Function) {
        self.insertions.sort_by_key(|insertion| insertion.0);
        let mut insertions = std::mem::take(&mut self.insertions).into_iter().peekable();
        while let Some(&(Site { block, .. }, _)) = insertions.peek() {
            let mut old = std::mem::take(&mut function[block].insts).into_iter();
            let mut taken = 0;
            while let Some((site, inst)) = insertions.next_if(|insertion| insertion.0.block == block) {
                function[block].insts.extend(old.by_ref().take(site.at - taken).chain([inst]));
                taken = site.at;
            }
            function[block].insts.extend(old);
        }
        if !self.replacements.is_empty() {
            function.blocks.iter_mut().for_each(|block| block.rename(&mut |value| *value = self.replacement(*value)));
        }
    }
}

/// Calls `rewrite` for the loops up to `max_height`, inner ones first. It tells whether it has changed anything.
/// Loops of one height do not overlap, so they share an analysis.
pub fn rewrite_loops(
    function: &mut Function,
    max_height: u32,
    mut rewrite: impl FnMut(&mut Function, Loop, &mut Edits) -> bool,
) {
    let mut analysis = Analysis::new(function);
    let highest = analysis.loops().last().map_or(0, |each| each.height).min(max_height);
    for height in 1..=highest {
        let (mut edits, mut has_changed) = (Edits::default(), false);
        for each in analysis.loops().filter(|each| each.height == height) {
            has_changed |= rewrite(function, each, &mut edits);
        }
        edits.apply(function);
        if has_changed && height < highest {
            analysis = Analysis::new(function);
        }
    }
}

/// Emits integer instructions at one place. It does not simplify: `simplify` will.
pub struct Emitter<'a> {
    function: &'a mut Function,
    site: Site,
    /// Absent where the instructions are appended at once.
    edits: Option<&'a mut Edits>,
}

impl Emitter<'_> {
    pub fn inst(&mut self, op: Op, args: &[Arg]) -> Value {
        let at = self.site.inst(self.function).map_or(self.function[self.site.block].at, |inst| inst.at);
        let (value, inst) = self.function.make(op, Class::Main, args, at);
        match &mut self.edits {
            Some(edits) => edits.insert(self.site, inst),
            None => self.function[self.site.block].insts.push(inst),
        }
        value
    }

    pub fn value(&mut self, arg: Arg) -> Value {
        match arg {
            Arg::Imm(number) => self.inst(Op::Const(number as u32), &[]),
            _ => arg.value().expect("what is no immediate is a value"),
        }
    }

    /// An immediate that the instruction cannot hold goes into a register.
    pub fn op(&mut self, opcode: Opcode, a: impl Into<Arg>, b: impl Into<Arg>) -> Value {
        let args = [(1, a.into()), (2, b.into())].map(|(position, arg)| match arg {
            Arg::Imm(number) if opcode.takes_immediate_in(RegFile::Main, position, number) => arg,
            _ => self.value(arg).into(),
        });
        self.inst(Op::Machine(opcode), &args)
    }

    pub fn invariant(&mut self, invariant: &Invariant) -> Arg {
        match invariant {
            Invariant::Known(number) => Arg::Imm(*number),
            Invariant::Value(value) => Arg::Value(*value),
            Invariant::Computed(opcode, operands) => {
                let [a, b] = operands.each_ref().map(|operand| self.invariant(operand));
                self.op(*opcode, a, b).into()
            }
        }
    }

    pub fn invariant_value(&mut self, invariant: &Invariant) -> Value {
        let arg = self.invariant(invariant);
        self.value(arg)
    }
}

impl Function {
    /// An instruction with one new result.
    pub(super) fn make(&mut self, op: Op, class: Class, args: &[Arg], at: Position) -> (Value, Inst) {
        let value = self.new_value(class);
        (value, Inst { op, results: [value].into_iter().collect(), args: args.into(), memory: None, at })
    }

    /// Adds an instruction at the end of a block.
    pub(super) fn append(&mut self, block: BlockId, op: Op, class: Class, args: &[Arg]) -> Value {
        let (value, inst) = self.make(op, class, args, self[block].at);
        self[block].insts.push(inst);
        value
    }

    /// Adds a load like this one, at the address that it now holds, to the end of a block.
    pub(super) fn copy_load(&mut self, load: &Access, block: BlockId) -> Value {
        let (value, copy) = self.make_load(load);
        self[block].insts.push(copy);
        value
    }

    pub(super) fn make_load(&mut self, load: &Access) -> (Value, Inst) {
        let (args, at) = ([load.base.into(), load.delta.into(), load.offset], self.inst_mut(load.site).at);
        let (value, inst) = self.make(Op::Machine(load.opcode), self.class(load.data), &args, at);
        (value, Inst { memory: Some(load.memory), ..inst })
    }

    pub(super) fn at_end_of(&mut self, block: BlockId) -> Emitter<'_> {
        Emitter { function: self, site: Site::exit(block), edits: None }
    }

    pub(super) fn inst_mut(&mut self, site: Site) -> &mut Inst {
        &mut self[site.block].insts[site.at]
    }

    /// Takes an instruction out, and leaves a dead one in its place.
    pub(super) fn take_inst(&mut self, site: Site) -> Inst {
        let (_, dead) = self.make(Op::Undefined, Class::Main, &[], self[site.block].at);
        std::mem::replace(self.inst_mut(site), dead)
    }

    /// The arguments with which `from` goes to `to`, which for a hardware loop may be itself.
    pub(super) fn args(&self, from: BlockId, to: BlockId) -> &[Value] {
        match (&self[from].exit, from == to) {
            (Exit::Repeat(repeat), true) => &repeat.next,
            (exit, _) => &exit.edges().into_iter().find(|edge| edge.to == to).expect("the edge exists").args,
        }
    }

    pub(super) fn args_mut(&mut self, from: BlockId, to: BlockId) -> &mut Vec<Value> {
        match (&mut self[from].exit, from == to) {
            (Exit::Repeat(repeat), true) => &mut repeat.next,
            (exit, _) => &mut exit.edges_mut().into_iter().find(|edge| edge.to == to).expect("the edge exists").args,
        }
    }

    pub(super) fn repeat_mut(&mut self, each: Loop) -> &mut Repeat {
        let Exit::Repeat(repeat) = &mut self[each.header].exit else { unreachable!("it is a hardware loop") };
        repeat
    }

    /// Has the loop carry `param`, which is `start` on the first trip and `next` on the one after.
    pub(super) fn add_param(&mut self, each: Loop, param: Value, start: Value, next: Value) {
        self[each.header].params.push(param);
        self.args_mut(each.preheader, each.header).push(start);
        self.args_mut(each.latch().expect("the loop has one latch"), each.header).push(next);
    }

    pub(super) fn set_start(&mut self, each: Loop, position: usize, start: &Invariant) {
        self.args_mut(each.preheader, each.header)[position] = self.at_end_of(each.preheader).invariant_value(start);
    }

    /// Has a stream of a hardware loop go on as `next`, which some instruction gives along with its own work.
    pub(super) fn end_stream(&mut self, each: Loop, position: usize, next: Value) {
        let repeat = self.repeat_mut(each);
        repeat.next[position] = next;
        repeat.streams.retain(|&stream| stream != position);
    }

    /// Has the code after a hardware loop see what `compute` makes of the last value of a parameter. The loop gets
    /// a new name for the parameter, so nothing after it needs renaming.
    pub(super) fn redefine_after(
        &mut self,
        each: Loop,
        position: usize,
        compute: impl FnOnce(&mut Emitter, Value) -> Value,
    ) {
        let (after, new) = (self.new_block(), self.new_value(Class::Main));
        let done = std::mem::replace(&mut self.repeat_mut(each).done, Edge { to: after, args: Vec::new() });
        let old = std::mem::replace(&mut self[each.header].params[position], new);
        self[each.header].rename(&mut |value| *value = if *value == old { new } else { *value });
        (self[after].at, self[after].exit) = (self[each.header].at, Exit::Jump(done));
        let seen = compute(&mut self.at_end_of(after), new);
        self.at_end_of(after).op(Opcode::Add, seen, Arg::Imm(0));
        self[after].insts.last_mut().expect("the copy was just made").results[0] = old;
    }
}

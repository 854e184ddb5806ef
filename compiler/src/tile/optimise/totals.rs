//! Keeps the floats that a hardware loop only adds to in the accumulators, where that shortens the loop.
//!
//! They go in ahead of the loop and come out after it, so the accumulators are free everywhere else.

use super::Settings;
use super::accumulate::uses_accumulators;
use super::analysis::{Analysis, Loop};
use super::edit::Edits;
use crate::tile::mir::{Arg, BlockId, Class, Edge, Exit, Function, Inst, Op, Value};
use crate::tile::patterns::Context;
use crate::tile::patterns::accumulators::{CLEAR_ACCUMULATORS, Fused};
use crate::tile::patterns::totals::{Addition, Operand};
use codelet_ir::isa::Opcode::{self, *};
use codelet_ir::isa::csr;
use codelet_ir::target::Target;
use rustc_hash::FxHashMap;

/// The pairs in the chain that `f32v2gina` moves.
const CHAIN: usize = 4;
/// About the slots that totals take to come out, and to go in if they do not start at zero.
const LEAVING: u32 = 2;
const ENTERING: u32 = 4;
/// The trips that a loop is taken to have, unless it is known to have fewer.
const TRIPS: u32 = 16;
/// No more of a loop's totals are considered.
const MOST_TOTALS: usize = 8;

/// A parameter that each trip adds some terms to, one after another.
struct Total {
    position: usize,
    param: Value,
    /// Each term, with the sum that it gives.
    steps: Vec<(Value, Value)>,
}

struct Plan<'a> {
    totals: &'a [Total],
    additions: Vec<Addition>,
    stay: Stay,
}

/// Where totals enter and leave the accumulators.
struct Stay {
    before: BlockId,
    starts: Vec<Value>,
    /// The edge out: its block and its target.
    exit: (BlockId, BlockId),
}

pub fn accumulate_totals(function: &mut Function, settings: &Settings) {
    let analysis = Analysis::new(function);
    let mut edits = Edits::default();
    for each in analysis.hardware_loops() {
        let is_taken = |inst: &Inst| uses_accumulators(inst) || matches!(inst.op, Op::Delayed(_));
        if function[each.header].insts.iter().any(is_taken) {
            continue;
        }
        let positions = 0..function[each.header].params.len();
        let totals: Vec<Total> = positions.filter_map(|at| Total::at(function, each, at)).take(MOST_TOTALS).collect();
        let groups = [4, 2, 1].into_iter().flat_map(|size| totals.windows(size));
        let plans = groups.filter_map(|group| Plan::of(function, each, group));
        let gains = plans.map(|plan| (plan.gain(function, each, settings.options.target), plan));
        if let Some((_, plan)) = gains.filter(|(gain, _)| *gain > 0).min_by_key(|(gain, _)| -gain) {
            plan.apply(function, each, &mut edits);
        }
    }
    edits.apply(function);
}

impl Total {
    fn at(function: &Function, each: Loop, position: usize) -> Option<Total> {
        let block = &function[each.header];
        let (param, next) = (block.params[position], block.repeat()?.next[position]);
        let (mut steps, mut sum) = (Vec::new(), param);
        loop {
            let [user] = each.uses(sum).collect::<Vec<_>>()[..] else { return None };
            if sum == next {
                return (!steps.is_empty()).then_some(Total { position, param, steps });
            }
            let inst = user.inst(function).filter(|inst| matches!(inst.op, Op::Machine(F32add | F32v2add)))?;
            let [Arg::Value(a), Arg::Value(b)] = inst.args[..] else { return None };
            steps.push((if a == sum { b } else { a }, inst.results[0]));
            sum = inst.results[0];
        }
    }
}

impl Stay {
    fn of(function: &Function, each: Loop, totals: &[Total]) -> Option<Stay> {
        let starts = totals.iter().map(|total| function.args(each.preheader, each.header)[total.position]).collect();
        let exit = (each.header, function[each.header].repeat()?.done.to);
        let own = Stay { before: each.preheader, starts, exit };
        Some(own.around_chunks(function, each, totals).unwrap_or(own))
    }

    /// The totals can stay in across the loop that runs a long count in chunks, which only hands them round.
    fn around_chunks(&self, function: &Function, each: Loop, totals: &[Total]) -> Option<Stay> {
        let (analysis, test) = (each.analysis, self.exit.1);
        let outer = analysis.loop_around(each.preheader).filter(|outer| outer.header == each.preheader)?;
        let latch = outer.latch().filter(|&latch| outer.blocks == [outer.header, each.header, test, latch])?;
        let Exit::Branch { yes, no, .. } = &function[test].exit else { return None };
        let is_idle = |block: BlockId| function[block].insts.iter().all(|inst| inst.op == Op::Machine(Add));
        let is_integer = |inst: &Inst| inst.results.iter().any(|&result| function.class(result) == Class::Main);
        if yes.to != latch || !is_idle(test) || !is_idle(latch) || !function[outer.header].insts.iter().all(is_integer)
        {
            return None;
        }
        let start = |(total, &carried): (&Total, &Value)| {
            let position = function[outer.header].params.iter().position(|&param| param == carried)?;
            // Its addition and the way round are its only uses in there.
            let is_handed_round = function.args(latch, outer.header)[position] == total.param
                && outer.uses(total.param).count() == 2
                && analysis.is_used_once(carried);
            is_handed_round.then(|| function.args(outer.preheader, outer.header)[position])
        };
        let starts = totals.iter().zip(&self.starts).map(start).collect::<Option<_>>()?;
        Some(Stay { before: outer.preheader, starts, exit: (test, no.to) })
    }

    fn starts_at_zero(&self, analysis: &Analysis) -> bool {
        self.starts.iter().all(|&start| analysis.is_zero(start))
    }
}

impl<'a> Plan<'a> {
    fn of(function: &Function, each: Loop, totals: &'a [Total]) -> Option<Plan<'a>> {
        let (class, steps) = (function.class(totals[0].param), totals[0].steps.len());
        if totals.iter().any(|total| function.class(total.param) != class || total.steps.len() != steps) {
            return None;
        }
        let context = Context {
            definition: &|value| each.analysis.definition(value),
            varies: &|value| !each.is_invariant(value),
        };
        let addition =
            |step: usize| context.addition(&totals.iter().map(|total| total.steps[step].0).collect::<Vec<_>>(), class);
        let additions = (0..steps).map(addition).collect::<Option<_>>()?;
        Some(Plan { totals, additions, stay: Stay::of(function, each, totals)? })
    }

    /// The slots that it saves in one run of the loop.
    fn gain(&self, function: &Function, each: Loop, target: Target) -> i32 {
        let mut fused = FxHashMap::default();
        for total in self.totals {
            for (step, addition) in self.additions.iter().enumerate() {
                let mut operands: Vec<Value> = addition.operands.iter().flat_map(Operand::values).collect();
                operands.extend(total.steps[..step].last().map(|earlier| earlier.1));
                fused.insert(total.steps[step].1, Fused { op: Op::Machine(addition.opcode), operands, scales: vec![] });
            }
        }
        let (old, new) = (each.slots(function, target, &FxHashMap::default()), each.slots(function, target, &fused));
        // `slots` has counted an addition once for each of its totals.
        let own = self.additions.iter().map(|addition| 1 + addition.operands.iter().map(Operand::slots).sum::<u32>());
        let aux = new.aux - fused.len() as u32 + own.sum::<u32>();
        let trips = function[each.header].repeat().map_or(0, |repeat| repeat.trips.1.min(TRIPS));
        let overhead = LEAVING + if self.stay.starts_at_zero(each.analysis) { 0 } else { ENTERING };
        (trips * old.main.max(old.aux)) as i32 - (trips * new.main.max(aux) + overhead) as i32
    }

    fn apply(&self, function: &mut Function, each: Loop, edits: &mut Edits) {
        self.enter(function, each.analysis);
        for addition in &self.additions {
            let mut args: Vec<Arg> =
                addition.operands.iter().map(|operand| make(function, each.header, operand).into()).collect();
            args.extend((addition.opcode == F32v2aop).then_some(Arg::Imm(0)));
            append_effect(function, each.header, addition.opcode, &args);
        }
        for (total, result) in self.totals.iter().zip(self.leave(function)) {
            // What is left of the parameter goes round unread, and will be deleted.
            let idle = function.new_value(function.class(total.param));
            let mut retire = |value: &mut Value| *value = if *value == total.param { idle } else { *value };
            let around = each.analysis.loop_around(self.stay.exit.0).expect("the edge leaves a loop");
            around.blocks.iter().for_each(|&block| function[block].rename(&mut retire));
            function[each.header].params[total.position] = idle;
            edits.replace(total.param, result);
        }
    }

    fn enter(&self, function: &mut Function, analysis: &Analysis) {
        let Stay { before, ref starts, .. } = self.stay;
        if self.stay.starts_at_zero(analysis) {
            let bit = function.append(before, Op::Const(CLEAR_ACCUMULATORS), Class::Aux, &[]);
            return append_effect(function, before, Uput, &[Arg::Imm(csr::operand(csr::FP_CLR)), bit.into()]);
        }
        let mut pairs: Vec<Operand> = starts.iter().map(|&start| Operand::Value(start)).collect();
        if function.class(starts[0]) == Class::Aux {
            pairs.resize(pairs.len().next_multiple_of(2), Operand::Zero(Class::Aux));
            pairs = pairs.chunks(2).map(|two| Operand::Made(Op::Join, Class::AuxPair, two.to_vec())).collect();
        }
        pairs.resize(CHAIN, Operand::Zero(Class::AuxPair));
        for pair in &pairs {
            shift(function, before, pair);
        }
    }

    /// Reads the totals out in a new block, on the edge that leaves.
    fn leave(&self, function: &mut Function) -> Vec<Value> {
        let ((from, to), after) = (self.stay.exit, function.new_block());
        let edge = function[from].exit.edges_mut().into_iter().find(|edge| edge.to == to).expect("the edge exists");
        let onward = std::mem::replace(edge, Edge { to: after, args: Vec::new() });
        (function[after].at, function[after].exit) = (function[from].at, Exit::Jump(onward));
        let mut results = Vec::new();
        while results.len() < self.totals.len() {
            let pair = shift(function, after, &Operand::Zero(Class::AuxPair));
            match function.class(self.totals[0].param) {
                Class::Aux => {
                    results.extend([0, 1].map(|at| function.append(after, Op::Part(at), Class::Aux, &[pair.into()])))
                }
                _ => results.push(pair),
            }
        }
        results
    }
}

fn make(function: &mut Function, block: BlockId, operand: &Operand) -> Value {
    match operand {
        Operand::Value(value) => *value,
        Operand::Zero(class) => function.append(block, Op::Const(0), *class, &[]),
        Operand::Made(op, class, parts) => {
            let args: Vec<Arg> = parts.iter().map(|part| make(function, block, part).into()).collect();
            function.append(block, *op, *class, &args)
        }
    }
}

/// Puts a pair at the back of the chain, and gives the one from its front.
fn shift(function: &mut Function, block: BlockId, pair: &Operand) -> Value {
    let pair = make(function, block, pair);
    function.append(block, Op::Machine(F32v2gina), Class::AuxPair, &[pair.into(), Arg::Imm(0)])
}

fn append_effect(function: &mut Function, block: BlockId, opcode: Opcode, args: &[Arg]) {
    let (op, at) = (Op::Machine(opcode), function[block].insts.last().map_or(function[block].at, |inst| inst.at));
    function[block].insts.push(Inst { op, results: Default::default(), args: args.into(), memory: None, at });
}

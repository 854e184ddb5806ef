//! Chooses the loops that gain from the accumulators, and sets the scale that they need.

use super::Settings;
use super::analysis::{Analysis, Loop, Site};
use crate::tile::Options;
use crate::tile::mir::{Arg, Block, BlockId, Class, Delayed, Function, Inst, Op, STOP, Value};
use crate::tile::patterns::Context;
use crate::tile::patterns::accumulators::{Fused, Scale, half_of, scaled};
use codelet_ir::isa::Opcode::{self, *};
use codelet_ir::isa::{State, csr};
use rustc_hash::{FxHashMap, FxHashSet};

type Plan = FxHashMap<Value, Fused>;

pub fn use_accumulators(function: &mut Function, settings: &Settings) {
    let analysis = Analysis::new(function);
    let plan = |each: Loop| Some((each.header, best_plan(function, each, &settings.options)?));
    let mut plans: Vec<(BlockId, Plan)> = analysis.hardware_loops().filter_map(plan).collect();
    let scaled: Vec<(BlockId, Vec<Scale>)> = (plans.iter())
        .filter_map(|(block, plan)| Some((*block, plan.values().next()?.scales.clone())))
        .filter(|(_, scales)| !scales.is_empty())
        .collect();
    if let Some((place, others)) = one_place_for_all(function, &analysis, &scaled, plans.len()) {
        set_scale(function, &analysis, place, &scaled[0].1);
        plans.extend(others);
    } else {
        for (block, scales) in &scaled {
            set_scale(function, &analysis, analysis.graph.dominator[block.index()], scales);
        }
    }
    plans.into_iter().for_each(|(block, plan)| apply(function, block, plan));
}

/// With one scale in the whole kernel, it is set once, outside every loop in which it stays the same. Gives that
/// place, and plans for the other blocks that can then use it.
fn one_place_for_all(
    function: &Function,
    analysis: &Analysis,
    scaled: &[(BlockId, Vec<Scale>)],
    planned_loops: usize,
) -> Option<(BlockId, Vec<(BlockId, Plan)>)> {
    let scales = &scaled.first()?.1;
    // Nothing shows that a launch keeps the scale.
    let has_stop = function.blocks.iter().flat_map(|block| &block.insts).any(|inst| inst.op == Op::Machine(STOP));
    if has_stop || scaled.iter().any(|(_, other)| other != scales) {
        return None;
    }
    let loops = scaled.iter().map(|each| each.0);
    if planned_loops == scaled.len() {
        let others = plans_outside_loops(function, analysis, scales);
        let users: Vec<BlockId> = loops.clone().chain(others.iter().map(|plan| plan.0)).collect();
        if let Some(place) = place_for_scale(analysis, &users, scales) {
            return Some((place, others));
        }
    }
    Some((place_for_scale(analysis, &loops.collect::<Vec<_>>(), scales)?, Vec::new()))
}

/// The least busy block that comes before all `users`, and after the values of `scales` are made.
fn place_for_scale(analysis: &Analysis, users: &[BlockId], scales: &[Scale]) -> Option<BlockId> {
    if users.contains(&BlockId::ENTRY) {
        return None;
    }
    let has_values = |block: BlockId| {
        scales.iter().filter_map(|scale| scale.value).all(|value| analysis.is_available(value, Site::exit(block)))
    };
    let before = users.iter().map(|user| analysis.graph.dominator[user.index()]);
    let common = before.reduce(|a, b| analysis.common_dominator(a, b));
    let above = std::iter::successors(common, |&block| Some(analysis.loop_around(block)?.preheader));
    above.take_while(|&block| has_values(block)).last().filter(|&block| !analysis.is_hardware_loop(block))
}

/// In heads and tails, entering and draining take no longer than the sum in singles, and need no register for a scale.
fn plans_outside_loops(function: &Function, analysis: &Analysis, scales: &[Scale]) -> Vec<(BlockId, Plan)> {
    let blocks = || analysis.graph.order.iter().map(|&id| (id, &function[id]));
    if blocks().flat_map(|(_, block)| &block.insts).any(uses_accumulators) {
        return Vec::new();
    }
    let varies = |value: Value| scales.iter().all(|scale| scale.value != Some(value));
    let context = Context { definition: &|value| analysis.definition(value), varies: &varies };
    let plans = blocks().filter(|(_, block)| block.repeat().is_none()).map(|(id, block)| {
        let results = block.insts.iter().filter_map(|inst| inst.results.first());
        let mixes = results
            .filter_map(|&result| Some((result, scaled(&context, result).filter(|fused| fused.scales == scales)?)));
        (id, mixes.collect::<Plan>())
    });
    plans.filter(|plan| !plan.1.is_empty()).collect()
}

pub fn uses_accumulators(inst: &Inst) -> bool {
    matches!(inst.op, Op::Machine(opcode) if opcode.hidden_reads().intersects(State::ACCUMULATORS))
}

fn best_plan(function: &Function, each: Loop, options: &Options) -> Option<Plan> {
    let block = &function[each.header];
    if !block.repeat()?.independent || block.insts.iter().any(uses_accumulators) {
        return None;
    }
    let context =
        Context { definition: &|value| each.analysis.definition(value), varies: &|value| !each.is_invariant(value) };
    let mut plans =
        vec![Plan::default(), plan(block, |value| context.mix(value)), plan(block, |value| context.axpy(value))];
    if !options.optimise_for_size {
        plans.push(plan(block, |value| context.widened_macs(value)));
    }
    // Zeros push the last results out, and an infinite scale times zero would trap.
    let is_finite = |value: Value| matches!(each.analysis.definition(value), Some((Op::Const(bits), _)) if f32::from_bits(bits).is_finite());
    plans.retain(|plan| {
        !options.traps || plan.values().flat_map(|fused| &fused.scales).all(|scale| scale.value.is_none_or(is_finite))
    });
    let bound = |plan: &Plan| {
        let slots = each.slots(function, options.target, plan);
        // In a long body, a scale in `$TAS` also frees a register.
        (slots.main.max(slots.aux), slots.aux.max(5))
    };
    plans.into_iter().min_by_key(bound).filter(|plan| !plan.is_empty())
}

/// The matches of one pattern that have the scales of the first. A result comes out only when later operands go
/// in, so none may depend on another, nor be handed to the next trip.
fn plan(block: &Block, pattern: impl Fn(Value) -> Option<Fused>) -> Plan {
    let (mut plan, mut delayed) = (Plan::default(), FxHashSet::default());
    for inst in &block.insts {
        let fused = inst.results.first().and_then(|&result| pattern(result)).filter(|fused| {
            plan.values().next().is_none_or(|other: &Fused| other.scales == fused.scales)
                && !fused.operands.iter().any(|operand| delayed.contains(operand))
        });
        if fused.is_some() || inst.uses().any(|value| delayed.contains(&value)) {
            delayed.extend(inst.results.iter().copied());
        }
        plan.extend(fused.map(|fused| (inst.results[0], fused)));
    }
    if block.exit.uses().iter().any(|value| delayed.contains(value)) { Plan::default() } else { plan }
}

fn apply(function: &mut Function, id: BlockId, mut plan: Plan) {
    for mut inst in std::mem::take(&mut function[id].insts) {
        let mut extra = Vec::new();
        match inst.results.first().and_then(|result| plan.remove(result)) {
            Some(fused) if fused.op == Op::Delayed(Delayed::WidenedMac) => {
                let mut words: Vec<Arg> = Vec::new();
                for three in fused.operands.chunks(3) {
                    let mut args: Vec<Arg> = three.iter().map(|&operand| operand.into()).collect();
                    if function.class(three[1]) == Class::Aux {
                        let (pair, join) = function.make(Op::Join, Class::AuxPair, &[args[1]; 2], inst.at);
                        args[1] = pair.into();
                        extra.push(join);
                    }
                    let (word, mac) = function.make(Op::Delayed(Delayed::WidenedMac), Class::Aux, &args, inst.at);
                    extra.push(mac);
                    words.push(word.into());
                }
                (inst.op, inst.args) = match words.len() {
                    1 => extra.pop().map(|mac| (mac.op, mac.args)).expect("it was just pushed"),
                    _ => (Op::Join, words.into()),
                };
            }
            Some(fused)
                if fused.op == Op::Delayed(Delayed::Axpy) && function.class(fused.operands[1]) == Class::Aux =>
            {
                let (pair, join) = function.make(Op::Join, Class::AuxPair, &[fused.operands[1].into(); 2], inst.at);
                extra.push(join);
                (inst.op, inst.args) = (fused.op, [fused.operands[0].into(), pair.into()][..].into());
            }
            Some(fused) if function.class(fused.operands[0]) == Class::Aux => {
                let mut emit = |op: Op, class: Class, args: &[Arg]| {
                    let (value, new) = function.make(op, class, args, inst.at);
                    extra.push(new);
                    Arg::Value(value)
                };
                let zero = emit(Op::Const(0), Class::Aux, &[]);
                let pairs = [0, 1].map(|side| emit(Op::Join, Class::AuxPair, &[fused.operands[side].into(), zero]));
                (inst.op, inst.args) = (Op::Part(0), [emit(fused.op, Class::AuxPair, &pairs)][..].into());
            }
            Some(fused) => (inst.op, inst.args) = (fused.op, fused.operands.into_iter().map(Arg::Value).collect()),
            None => {}
        }
        function[id].insts.extend(extra.into_iter().chain([inst]));
    }
}

/// One scale, as a single or as a half in both places.
#[derive(Clone, Copy)]
enum Word {
    Known(u32),
    Held(Value),
}

fn set_scale(function: &mut Function, analysis: &Analysis, place: BlockId, scales: &[Scale]) {
    let is_half = scales.len() == 2;
    let (one, sign, multiply) =
        if is_half { (0x3C00_3C00, 0x8000_8000, F16v2mul) } else { (0x3F80_0000, 1 << 31, F32mul) };
    let constant = |function: &mut Function, bits: u32| function.append(place, Op::Const(bits), Class::Aux, &[]);
    let binary = |function: &mut Function, opcode: Opcode, a: Value, b: Value| {
        function.append(place, Op::Machine(opcode), Class::Aux, &[a.into(), b.into()])
    };
    let mut words = Vec::new();
    for scale in scales {
        let word = match scale.value.map(|value| (value, analysis.definition(value))) {
            None => Word::Known(one),
            Some((_, Some((Op::Const(bits), _)))) if is_half => {
                Word::Known(half_of(bits).map_or(0, u32::from) * 0x1_0001)
            }
            Some((_, Some((Op::Const(bits), _)))) => Word::Known(bits),
            Some((_, Some((_, args)))) if is_half => Word::Held(args[0].value().expect("a conversion has an operand")),
            Some((value, _)) => Word::Held(value),
        };
        words.push(match word {
            Word::Known(bits) if scale.negated => Word::Known(bits ^ sign),
            Word::Held(word) if scale.negated => {
                let minus_one = constant(function, one ^ sign);
                Word::Held(binary(function, multiply, minus_one, word))
            }
            _ => word,
        });
    }
    let hold = |function: &mut Function, word: Word| match word {
        Word::Known(bits) => constant(function, bits),
        Word::Held(value) => value,
    };
    let word = match words[..] {
        [Word::Known(low), Word::Known(high)] => constant(function, low & 0xFFFF | high << 16),
        [low, high] => {
            let (low, high) = (hold(function, low), hold(function, high));
            binary(function, Sort4x16lo, low, high)
        }
        _ => hold(function, words[0]),
    };
    let args = [Arg::Imm(csr::operand(csr::TAS)), word.into()][..].into();
    let inst = Inst { op: Op::Machine(Uput), results: Default::default(), args, memory: None, at: function[place].at };
    function[place].insts.push(inst);
}

//! Chooses the loops that gain from the accumulators, and sets the scale that they need.

use super::index::{Index, Plain};
use crate::tile::Options;
use crate::tile::mir::{Arg, BlockId, Class, Delayed, Function, Inst, Op, Value};
use crate::tile::patterns::Context;
use crate::tile::patterns::accumulators::{Fused, Scale, half_of, scaled};
use codelet_ir::isa::Opcode::{self, *};
use codelet_ir::isa::{State, csr};
use rustc_hash::{FxHashMap, FxHashSet};

type Plan = FxHashMap<Value, Fused>;

pub fn use_accumulators(function: &mut Function, options: &Options) {
    let index = Index::new(function);
    let repeats =
        index.graph.order.iter().filter(|&&id| function[id].repeat().is_some_and(|repeat| repeat.independent));
    let mut plans: Vec<(BlockId, Plan)> =
        repeats.filter_map(|&id| Some((id, best_plan(function, &index, id, options)?))).collect();
    let scales = |plan: &Plan| plan.values().next().map(|fused| fused.scales.clone()).unwrap_or_default();
    let mut settings: Vec<(BlockId, Vec<Scale>)> = plans.iter().map(|(id, plan)| (*id, scales(plan))).collect();
    settings.retain(|setting| !setting.1.is_empty());
    let is_only_scale = settings.iter().all(|setting| setting.1 == settings[0].1);
    // With one scale in the whole kernel, it is set once, outside every loop in which it stays the same.
    if let Some((_, scales)) = settings.first().filter(|_| is_only_scale).cloned() {
        let users = |plans: &[(BlockId, Plan)]| plans.iter().map(|plan| plan.0).collect::<Vec<_>>();
        let others = plans_outside_loops(function, &index, &scales);
        let all = [users(&plans), users(&others)].concat();
        let place = |users: &[BlockId]| place_for_scale(&index, users, &scales);
        let with_others = place(&all).filter(|_| plans.len() == settings.len());
        if let Some(place) =
            with_others.or_else(|| place(&settings.iter().map(|setting| setting.0).collect::<Vec<_>>()))
        {
            plans.extend(others.into_iter().filter(|_| with_others.is_some()));
            settings = vec![];
            set_scale(function, &index, place, &scales);
        }
    }
    for (id, scales) in settings {
        set_scale(function, &index, index.preheader(id), &scales);
    }
    plans.into_iter().for_each(|(id, plan)| apply(function, id, plan));
}

/// The least busy block that comes before all `users`, and after the values of `scales` are made.
fn place_for_scale(index: &Index, users: &[BlockId], scales: &[Scale]) -> Option<BlockId> {
    let graph = &index.graph;
    let has_values = |block: BlockId| {
        scales.iter().filter_map(|scale| scale.value).all(|value| graph.dominates(index.home[value.index()], block))
    };
    let before = users.iter().map(|&user| (user != BlockId::ENTRY).then(|| graph.dominator[user.index()]));
    let common = before.collect::<Option<Vec<_>>>()?.into_iter().reduce(|a, b| graph.common_dominator(a, b))?;
    let above = std::iter::successors(Some(common), |&block| {
        Some(index.preheader(graph.loops[graph.loop_of[block.index()]?].header))
    });
    above.take_while(|&block| has_values(block)).last().filter(|&block| !index.is_repeat[block.index()])
}

/// In heads and tails, entering and draining take no longer than the sum in singles, and need no register for a scale.
fn plans_outside_loops(function: &Function, index: &Index, scales: &[Scale]) -> Vec<(BlockId, Plan)> {
    let blocks = || index.graph.order.iter().map(|&id| (id, &function[id]));
    if blocks().flat_map(|(_, block)| &block.insts).any(uses_accumulators) {
        return Vec::new();
    }
    let varies = |value: Value| scales.iter().all(|scale| scale.value != Some(value));
    let context = Context { definition: &|value| index.definition(value), varies: &varies };
    let plans = blocks().filter(|(_, block)| block.repeat().is_none()).map(|(id, block)| {
        let results = block.insts.iter().filter_map(|inst| inst.results.first());
        let mixes = results
            .filter_map(|&result| Some((result, scaled(&context, result).filter(|fused| fused.scales == scales)?)));
        (id, mixes.collect::<Plan>())
    });
    plans.filter(|plan| !plan.1.is_empty()).collect()
}

fn uses_accumulators(inst: &Inst) -> bool {
    matches!(inst.op, Op::Machine(opcode) if opcode.hidden_reads().intersects(State::ACCUMULATORS))
}

fn best_plan(function: &Function, index: &Index, id: BlockId, options: &Options) -> Option<Plan> {
    let block = &function[id];
    if block.insts.iter().any(uses_accumulators) {
        return None;
    }
    let context =
        Context { definition: &|value| index.definition(value), varies: &|value| index.home[value.index()] == id };
    let forms: [&dyn Fn(Value) -> Option<Fused>; 4] =
        [&|_| None, &|value| context.mix(value), &|value| context.axpy(value), &|value| {
            context.widened_macs(value).filter(|_| !options.optimise_for_size)
        }];
    let plans = forms.into_iter().map(|form| {
        // A result comes out only when later operands go in, so none may depend on another.
        let (mut plan, mut delayed) = (Plan::default(), FxHashSet::default());
        for inst in &block.insts {
            let fused = inst.results.first().and_then(|&result| form(result)).filter(|fused| {
                plan.values().all(|other: &Fused| other.scales == fused.scales)
                    && !fused.operands.iter().any(|operand| delayed.contains(operand))
            });
            if fused.is_some() || inst.uses().any(|value| delayed.contains(&value)) {
                delayed.extend(inst.results.iter().copied());
            }
            plan.extend(fused.map(|fused| (inst.results[0], fused)));
        }
        if block.exit.uses().iter().any(|value| delayed.contains(value)) { Plan::default() } else { plan }
    });
    plans.min_by_key(|plan| bound(function, index, id, plan, options)).filter(|plan| !plan.is_empty())
}

/// The slots of a trip under a plan.
fn bound(function: &Function, index: &Index, id: BlockId, plan: &Plan, options: &Options) -> u32 {
    let block = &function[id];
    let is_stream = |value: Value| {
        let is_address =
            |&(user, at): &(BlockId, usize)| user == id && block.insts.get(at).and_then(Plain::of).is_some();
        index.uses[value.index()].iter().any(is_address)
    };
    let mut live: FxHashSet<Value> = block.exit.uses().into_iter().collect();
    let (mut main, mut aux) = (0, 0);
    for inst in block.insts.iter().rev() {
        let result = inst.results.first();
        if result.is_some_and(|result| !live.contains(result)) {
            continue;
        }
        match (result.and_then(|result| plan.get(result)), inst.op) {
            (Some(fused), _) => {
                aux +=
                    if fused.op == Op::Delayed(Delayed::WidenedMac) { fused.operands.len() as u32 / 3 * 2 } else { 1 };
                live.extend(&fused.operands);
                continue;
            }
            (_, Op::Machine(Add)) if inst.uses().any(|value| block.params.contains(&value) && is_stream(value)) => {}
            (_, Op::Machine(_))
                if inst.memory.is_some() || result.is_some_and(|&result| function.class(result) == Class::Main) =>
            {
                main += 1
            }
            (_, Op::Machine(opcode)) => {
                // A long instruction holds both lanes.
                main += options.target.slots(opcode) - 1;
                aux += options.target.slots(opcode);
            }
            (_, Op::ToAux) => main += 2,
            _ => {}
        }
        live.extend(inst.uses());
    }
    let paced = block.repeat().is_some_and(|repeat| !repeat.apart.is_empty());
    aux.max(main - u32::from(paced && main > 1))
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

fn set_scale(function: &mut Function, index: &Index, place: BlockId, scales: &[Scale]) {
    let is_half = scales.len() == 2;
    let (one, sign, multiply) =
        if is_half { (0x3C00_3C00, 0x8000_8000, F16v2mul) } else { (0x3F80_0000, 1 << 31, F32mul) };
    let constant = |function: &mut Function, bits: u32| function.append(place, Op::Const(bits), Class::Aux, &[]);
    let binary = |function: &mut Function, opcode: Opcode, a: Value, b: Value| {
        function.append(place, Op::Machine(opcode), Class::Aux, &[a.into(), b.into()])
    };
    let mut words = Vec::new();
    for scale in scales {
        let flip = if scale.negated { sign } else { 0 };
        let word = match scale.value.map(|value| (value, index.definition(value))) {
            None => Err(one),
            Some((_, Some((Op::Const(bits), _)))) if is_half => Err(half_of(bits).map_or(0, u32::from) * 0x1_0001),
            Some((_, Some((Op::Const(bits), _)))) => Err(bits),
            Some((_, Some((_, args)))) if is_half => Ok(args[0].value().expect("a conversion has an operand")),
            Some((value, _)) => Ok(value),
        };
        words.push(match word {
            Err(bits) => Err(bits ^ flip),
            Ok(word) if scale.negated => {
                let minus_one = constant(function, one ^ sign);
                Ok(binary(function, multiply, minus_one, word))
            }
            Ok(word) => Ok(word),
        });
    }
    let word = match words[..] {
        [Err(low), Err(high)] => constant(function, low & 0xFFFF | high << 16),
        _ => {
            let words: Vec<Value> =
                words.into_iter().map(|word| word.unwrap_or_else(|bits| constant(function, bits))).collect();
            if is_half { binary(function, Sort4x16lo, words[0], words[1]) } else { words[0] }
        }
    };
    let args = [Arg::Imm(csr::operand(csr::TAS)), word.into()][..].into();
    let inst = Inst { op: Op::Machine(Uput), results: Default::default(), args, memory: None, at: function[place].at };
    function[place].insts.push(inst);
}

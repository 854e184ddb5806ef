//! Induction variable elimination: frees a hardware loop from advancing variables that no trip needs.
//!
//! One that only the code after the loop reads is worked out there, from the count. One that trips only *sample*,
//! as in `if x[i] > best { at = i; }`, gives way to a stream: the loop samples that pointer instead, and the code
//! after it turns the pointer back into a number. An invariant that is sampled along with it is set after the loop.

use crate::tile::mir::{Arg, Class, Function, Op, Value};
use crate::tile::optimise::Settings;
use crate::tile::optimise::analysis::{Access, Analysis, Induction, Invariant, Loop, Recurrence, Site, has_effect};
use crate::tile::optimise::edit::{Edits, Emitter};
use codelet_ir::isa::Opcode::{Add, Atom, Movnz, Mul, Shrs, Sub};
use rustc_hash::{FxHashMap, FxHashSet};

/// A loop that is known to have fewer trips would not win back the work after it.
const FEWEST_TRIPS: u32 = 8;

pub fn eliminate_inductions(function: &mut Function, settings: &Settings) {
    let (analysis, mut edits) = (Analysis::new(function), Edits::default());
    for each in analysis.hardware_loops() {
        let slots = each.slots(function, settings.options.target, &FxHashMap::default());
        if slots.main > slots.aux && function.repeat_mut(each).trips.1 >= FEWEST_TRIPS {
            eliminate_in(function, each, &mut edits);
        }
    }
    edits.apply(function);
}

fn eliminate_in(function: &mut Function, each: Loop, edits: &mut Edits) {
    let inductions = each.inductions(function);
    let clock = Clock::find(function, each);
    let positions = 0..if clock.is_some() { function[each.header].params.len() } else { 0 };
    let mut samples: Vec<Sample> =
        positions.filter_map(|position| Sample::at(function, each, position, &inductions)).collect();
    let followers: Vec<Sample> = samples.extract_if(.., |sample| sample.recurrence.step == Invariant::ZERO).collect();
    // Sampling a pointer gains nothing if the variable stays.
    let needed = needed_values(function, each, &inductions, &samples);
    samples.retain(|sample| each.linear(sample.taken).terms.iter().all(|term| !needed.contains(&term.0)));
    let needed = needed_values(function, each, &inductions, &samples);
    if let Some(clock) = clock
        && !samples.is_empty()
    {
        clock.take_over(function, each, &samples, &followers, edits);
    }
    let count = function.repeat_mut(each).count;
    for induction in inductions.iter().filter(|induction| !needed.contains(&induction.value)) {
        function.redefine_after(each, induction.position, |emit, _| {
            let [start, step] = [&induction.start, &induction.step].map(|part| emit.invariant(part));
            let distance = emit.op(Mul, count, step);
            emit.op(Add, distance, start)
        });
    }
}

/// The values that the loop needs for its effects and for its other parameters, if it takes no `samples`.
fn needed_values(function: &Function, each: Loop, inductions: &[Induction], samples: &[Sample]) -> FxHashSet<Value> {
    let block = &function[each.header];
    let mut nexts: FxHashMap<Value, Value> =
        block.params.iter().copied().zip(function.args(each.header, each.header).iter().copied()).collect();
    let increments: FxHashMap<Value, Value> =
        inductions.iter().filter_map(|each| nexts.remove_entry(&each.value)).collect();
    for sample in samples {
        nexts.insert(block.params[sample.position], sample.test);
    }
    let effects = block.insts.iter().filter(|inst| has_effect(inst)).flat_map(|inst| inst.uses());
    let (mut work, mut needed): (Vec<Value>, _) = (effects.chain(nexts.into_values()).collect(), FxHashSet::default());
    while let Some(value) = work.pop() {
        if each.is_invariant(value) || !needed.insert(value) {
            continue;
        }
        match each.analysis.site(value).and_then(|site| site.inst(function)) {
            Some(inst) => work.extend(inst.uses()),
            None => work.extend(increments.get(&value)),
        }
    }
    needed
}

/// A parameter that some trips set to a recurrence, and that none reads.
struct Sample {
    position: usize,
    /// The `movnz` that gives its next value.
    select: Site,
    test: Value,
    /// Whether it is set when the test is zero, and not the other way round.
    is_inverted: bool,
    taken: Value,
    recurrence: Recurrence,
    /// Whether the test comes from the aux lane. It is then known only once the next trip has stepped the pointer,
    /// so each trip acts on the test of the trip before.
    is_late: bool,
}

impl Sample {
    fn at(function: &Function, each: Loop, position: usize, inductions: &[Induction]) -> Option<Sample> {
        let analysis = each.analysis;
        let (param, next) = (function[each.header].params[position], function.args(each.header, each.header)[position]);
        let (Op::Machine(Movnz), args) = analysis.definition(next)? else { return None };
        let [Arg::Value(no), Arg::Value(test), Arg::Value(yes)] = args[..] else { return None };
        if ![no, yes].contains(&param) || each.uses(param).count() != 1 || !analysis.is_used_once(next) {
            return None;
        }
        let (is_inverted, taken) = if no == param { (false, yes) } else { (true, no) };
        let recurrence = each.recurrence(taken, inductions)?;
        let is_late = !each.is_invariant(test) && analysis.op(test) == Some(Op::Machine(Atom));
        let select = analysis.site(next)?;
        Some(Sample { position, select, test, is_inverted, taken, recurrence, is_late })
    }

    /// Sets an invariant sample after the loop, if some trip has moved `leader` from `origin`.
    fn set_if_moved(&self, function: &mut Function, each: Loop, leader: &Sample, origin: Value) {
        let (initial, pointer) =
            (function.args(each.preheader, each.header)[self.position], function[each.header].params[leader.position]);
        function.redefine_after(each, self.position, |emit, _| {
            let (moved, taken) = (emit.op(Sub, pointer, origin), emit.invariant_value(&self.recurrence.start));
            emit.inst(Op::Machine(Movnz), &[initial.into(), moved.into(), taken.into()])
        });
    }
}

/// A stream whose pointer tells the trip.
struct Clock {
    stream: Induction,
    step: i32,
    /// The access that will step it, and its stride.
    last: Access,
    stride: Arg,
}

impl Clock {
    fn find(function: &Function, each: Loop) -> Option<Clock> {
        let apart = &function[each.header].repeat()?.apart;
        let clock = |stream: Induction| {
            let last = *stream.accesses(function, each.uses(stream.value))?.last()?;
            let step = stream.step.known()?;
            let is_paced = apart.iter().any(|&(a, b)| a == stream.position || b == stream.position);
            if is_paced || step == 0 || last.offset != Arg::Imm(0) || !each.analysis.is_used_once(stream.next) {
                return None;
            }
            Some(Clock { stream, step, last, stride: last.stride_for(step)? })
        };
        each.streams(function).into_iter().filter_map(clock).min_by_key(|clock| (clock.last.is_store, clock.last.site))
    }

    fn take_over(
        &self,
        function: &mut Function,
        each: Loop,
        samples: &[Sample],
        followers: &[Sample],
        edits: &mut Edits,
    ) {
        let stepped = function.new_value(Class::Main);
        self.last.post_increment(function, self.stride, stepped);
        function.end_stream(each, self.stream.position, stepped);
        let (mut selects, mut followers) = (Vec::new(), Vec::from_iter(followers));
        for sample in samples {
            let follows = |other: &mut &Sample| {
                !sample.is_late && (other.test, other.is_inverted) == (sample.test, sample.is_inverted)
            };
            let own: Vec<&Sample> = followers.extract_if(.., follows).collect();
            let test = if sample.is_late { test_of_trip_before(function, each, sample) } else { sample.test };
            let origin = self.convert(function, each, sample, test, !own.is_empty());
            own.into_iter().for_each(|follower| follower.set_if_moved(function, each, sample, origin));
            let mut select = function.take_inst(sample.select);
            select.args[1] = test.into();
            select.args[if sample.is_inverted { 0 } else { 2 }] = stepped.into();
            selects.push((sample.is_late, select));
        }
        for (is_late, select) in selects {
            let after_step = Site { at: self.last.site.at + 1, ..self.last.site };
            edits.insert(if is_late { after_step } else { Site::exit(each.header) }, select);
        }
    }

    /// Has the sample start as a pointer, and be a number again after the loop. Gives that pointer, which no trip
    /// samples if `must_move`.
    fn convert(&self, function: &mut Function, each: Loop, sample: &Sample, test: Value, must_move: bool) -> Value {
        let initial = each.analysis.invariant(function.args(each.preheader, each.header)[sample.position]);
        let Recurrence { start, step } = sample.recurrence.clone();
        // It starts as if the first trip had set it, if that comes to the same, and otherwise the trip before that.
        let is_first = initial == start && !must_move;
        let start = if is_first { start } else { start.minus(step.clone()) };
        let ticks = i32::from(is_first) + i32::from(sample.is_late);
        let origin = self.stream.start.clone().plus(Invariant::Known(ticks * self.step));
        let origin = function.at_end_of(each.preheader).invariant_value(&origin);
        function.set_start(each, sample.position, &Invariant::Value(origin));
        function.redefine_after(each, sample.position, |emit, mut sampled| {
            if sample.is_late {
                let beyond = emit.op(Add, self.stream.value, Arg::Imm(self.step));
                let [no, yes] = if sample.is_inverted { [beyond, sampled] } else { [sampled, beyond] };
                sampled = emit.inst(Op::Machine(Movnz), &[no.into(), test.into(), yes.into()]);
            }
            let bytes = emit.op(Sub, sampled, origin);
            let trips = divide_exactly(emit, bytes, self.step);
            let [first, step] = [&start, &step].map(|part| emit.invariant(part));
            let distance = emit.op(Mul, trips, step);
            let number = emit.op(Add, distance, first);
            if initial == start {
                return number;
            }
            let initial = emit.invariant_value(&initial);
            emit.inst(Op::Machine(Movnz), &[initial.into(), bytes.into(), number.into()])
        });
        origin
    }
}

/// A new parameter, which on the first trip leaves the sample as it is.
fn test_of_trip_before(function: &mut Function, each: Loop, sample: &Sample) -> Value {
    let param = function.new_value(Class::Main);
    let start = function.at_end_of(each.preheader).value(Arg::Imm(sample.is_inverted.into()));
    function.add_param(each, param, start, sample.test);
    param
}

/// Divides a multiple of `divisor` by it: shifts out its twos, and multiplies by the inverse of the rest modulo 2³².
fn divide_exactly(emit: &mut Emitter, multiple: Value, divisor: i32) -> Value {
    let (twos, odd) = (divisor.trailing_zeros(), divisor >> divisor.trailing_zeros());
    // An odd number is its own inverse modulo 8, and each of Newton's steps doubles the bits that are right.
    let inverse = (0..4).fold(odd, |inverse, _| inverse.wrapping_mul(2i32.wrapping_sub(odd.wrapping_mul(inverse))));
    let shifted = emit.op(Shrs, multiple, Arg::Imm(twos as i32));
    emit.op(Mul, shifted, Arg::Imm(inverse))
}

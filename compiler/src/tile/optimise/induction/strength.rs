//! Strength reduction: a value that is linear in an induction variable is carried from trip to trip instead.

use crate::tile::mir::{Arg, Class, Function, Value};
use crate::tile::optimise::Settings;
use crate::tile::optimise::analysis::{Access, Induction, Invariant, Loop, Recurrence, Site};
use crate::tile::optimise::edit::{Edits, rewrite_loops};
use codelet_ir::isa::Opcode::Add;
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::{BTreeMap, BTreeSet};

/// Each new variable holds a register for the whole loop, and its step perhaps another.
const MOST_NEW: usize = 4;
/// A new variable costs an addition on every trip, so what it replaces must run on this share of them.
const BUSY: f32 = 0.6;

pub fn reduce_strength(function: &mut Function, settings: &Settings) {
    rewrite_loops(function, settings.max_height, |function, each, edits| {
        let mut has_changed = false;
        for counter in each.inductions(function) {
            let family = Family::of(function, each, counter);
            let plan = family.plan(function);
            has_changed |= !plan.values.is_empty() || !plan.accesses.is_empty();
            family.carry(function, &plan, edits);
        }
        has_changed
    });
}

/// An induction variable, and the values that are linear in it alone.
struct Family<'a> {
    each: Loop<'a>,
    counter: Induction,
    members: BTreeMap<Value, Recurrence>,
}

/// What gets a variable of its own.
#[derive(Default)]
struct Plan {
    values: BTreeSet<Value>,
    /// Each has a member as its index, and gets a pointer.
    accesses: Vec<Access>,
}

enum Use {
    /// By another member, or by the counter's increment.
    Within,
    /// As the index of an access on every trip.
    Index(Access),
    /// As the address of an access on every trip, which can step it.
    Address,
    Number,
}

impl<'a> Family<'a> {
    fn of(function: &Function, each: Loop<'a>, counter: Induction) -> Family<'a> {
        let (mut members, mut work) = (BTreeMap::new(), vec![counter.value]);
        while let Some(value) = work.pop() {
            if value == counter.next || members.contains_key(&value) {
                continue;
            }
            if let Some(recurrence) = each.recurrence(value, std::slice::from_ref(&counter)) {
                members.insert(value, recurrence);
                work.extend(each.uses(value).filter_map(|site| site.inst(function)?.results.first()));
            }
        }
        Family { each, counter, members }
    }

    fn classify(&self, function: &Function, value: Value, site: Site) -> Use {
        let Some(inst) = site.inst(function) else { return Use::Number };
        if inst.results.iter().any(|result| *result == self.counter.next || self.members.contains_key(result)) {
            return Use::Within;
        }
        match Access::at(function, site) {
            Some(access) if !self.each.runs_once_a_trip(site.block) || access.data == value => Use::Number,
            Some(access)
                if access.offset == value.into()
                    && self.each.is_invariant(access.base)
                    && self.each.analysis.is_zero(access.delta) =>
            {
                Use::Index(access)
            }
            Some(access) if access.delta == value && access.offset == Arg::Imm(0) => Use::Address,
            _ => Use::Number,
        }
    }

    /// Carries everything that is needed, if that leaves fewer instructions. Otherwise only what is dear to compute.
    fn plan(&self, function: &Function) -> Plan {
        let analysis = self.each.analysis;
        let (mut plan, mut addresses) = (Plan::default(), BTreeSet::new());
        for &value in self.members.keys() {
            for &site in analysis.uses(value) {
                match self.classify(function, value, site) {
                    Use::Within => {}
                    Use::Index(access) => plan.accesses.push(access),
                    Use::Address => {
                        plan.values.insert(value);
                        addresses.insert(value);
                    }
                    Use::Number => drop(plan.values.insert(value)),
                }
            }
        }
        let pointers: FxHashSet<_> = plan.accesses.iter().map(pointer_key).collect();
        let keeps_counter = plan.values.remove(&self.counter.value) || !analysis.is_used_once(self.counter.next);
        let additions = plan.values.difference(&addresses).count() + usize::from(keeps_counter);
        let fits = plan.values.len() + pointers.len() <= MOST_NEW;
        if fits && additions < self.members.len() {
            return plan;
        }
        let pays = |&value: &Value| {
            let own = self.each.linear_through(value, &|part| part == value || analysis.is_used_once(part));
            let is_busy = |home| analysis.frequency(home) > BUSY * analysis.frequency(self.each.header);
            own.size >= 2 && analysis.home(value).is_some_and(is_busy)
        };
        Plan { values: plan.values.into_iter().filter(pays).take(MOST_NEW).collect(), accesses: Vec::new() }
    }

    fn carry(&self, function: &mut Function, plan: &Plan, edits: &mut Edits) {
        let mut pointers = FxHashMap::default();
        for access in &plan.accesses {
            let pointer = *pointers.entry(pointer_key(access)).or_insert_with(|| {
                let index = self.members[&access.offset.value().expect("an index is a value")].clone();
                let [start, step] = [index.start, index.step].map(|part| part.times(Invariant::Known(access.width)));
                self.new_variable(function, &Recurrence { start: start.plus(Invariant::Value(access.base)), step })
            });
            // The delta is zero, and now serves as the base.
            Access { base: access.delta, delta: pointer, offset: Arg::Imm(0), ..*access }.write(function);
        }
        for value in &plan.values {
            edits.replace(*value, self.new_variable(function, &self.members[value]));
        }
    }

    /// It advances where the counter does.
    fn new_variable(&self, function: &mut Function, recurrence: &Recurrence) -> Value {
        let mut ahead = function.at_end_of(self.each.preheader);
        let (start, step) = (ahead.invariant_value(&recurrence.start), ahead.invariant_value(&recurrence.step));
        let place = self.each.analysis.home(self.counter.next).expect("the counter is as old as the analysis");
        let param = function.new_value(Class::Main);
        let next = function.at_end_of(place).op(Add, param, step);
        function.add_param(self.each, param, start, next);
        param
    }
}

/// Accesses that agree in this share a pointer.
fn pointer_key(access: &Access) -> (Value, Arg, i32) {
    (access.base, access.offset, access.width)
}

//! Two scalar operations of one trip that one vector instruction does, as on the parts of a complex number.
//!
//! The search starts from words that already lie side by side in a pair, and follows their uses.

use crate::tile::mir::{Arg, Class, Inst, Op, Value};
use codelet_ir::isa::Broadcast;
use codelet_ir::isa::Opcode::{self, *};
use rustc_hash::FxHashMap;

/// The search is quadratic.
const MOST_INSTRUCTIONS: usize = 160;

/// Each scalar instruction, its form for pairs, and whether its operands commute.
const FORMS: [(Opcode, Opcode, bool); 16] = [
    (F32add, F32v2add, true),
    (F32sub, F32v2sub, false),
    (F32mul, F32v2mul, true),
    (F32min, F32v2min, true),
    (F32max, F32v2max, true),
    (F32absadd, F32v2absadd, true),
    (F32absmax, F32v2absmax, true),
    (F32cmpeq, F32v2cmpeq, true),
    (F32cmpne, F32v2cmpne, true),
    (F32cmplt, F32v2cmplt, false),
    (F32cmple, F32v2cmple, false),
    (F32cmpgt, F32v2cmpgt, false),
    (F32cmpge, F32v2cmpge, false),
    (And, And64, true),
    (Andc, Andc64, false),
    (Or, Or64, true),
];

#[derive(Clone, Copy)]
pub struct Twins {
    /// The positions of the instructions of the lower and the upper lane.
    pub lanes: [usize; 2],
    /// The one of those at which the vector instruction goes.
    pub place: usize,
    pub opcode: Opcode,
    pub operands: [Operand; 2],
}

#[derive(Clone, Copy, PartialEq)]
pub enum Operand {
    Pair(Value),
    /// The result of the twins with this number.
    Twins(usize),
    Broadcast(Value),
    /// Two words that no trip changes, or that nothing has tied to other registers yet.
    Join(Value, Value),
}

struct Search<'a> {
    insts: &'a [&'a Inst],
    /// For each word that lies in a pair: the pair, and whether it is the upper word.
    sides: FxHashMap<Value, (Operand, bool)>,
    /// The position at which each value of the trip is made.
    made_at: FxHashMap<Value, usize>,
    /// For each word that is joined to another, the two.
    joined: FxHashMap<Value, (Value, Value)>,
    found: Vec<Twins>,
}

/// `insts` are those of a trip that are needed and that vary. Twins come after those whose results they use.
pub fn find(insts: &[&Inst], class: &dyn Fn(Value) -> Class) -> Vec<Twins> {
    let mut search = Search {
        insts,
        sides: FxHashMap::default(),
        made_at: FxHashMap::default(),
        joined: FxHashMap::default(),
        found: Vec::new(),
    };
    for (at, inst) in insts.iter().enumerate() {
        search.made_at.extend(inst.results.iter().map(|&result| (result, at)));
        match (inst.op, inst.uses().next()) {
            (Op::Part(word), Some(pair)) if class(pair) == Class::AuxPair => {
                search.sides.insert(inst.results[0], (Operand::Pair(pair), word == 1));
            }
            (Op::Join, _) if let [Arg::Value(low), Arg::Value(high)] = inst.args[..] => search.join(low, high),
            _ => {}
        }
    }
    let is_scalar = |at: &usize| form_of(insts[*at]).is_some() && class(insts[*at].results[0]) == Class::Aux;
    let mut single: Vec<usize> = (0..insts.len()).filter(is_scalar).collect();
    while !search.sides.is_empty() && insts.len() <= MOST_INSTRUCTIONS {
        let couples = single.iter().flat_map(|&low| single.iter().map(move |&high| [low, high]));
        let choices: Vec<Twins> = couples.filter_map(|lanes| search.couple(lanes)).collect();
        // Whoever has the fewest partners chooses first, so that few are left over.
        let partners = |at: usize| choices.iter().filter(|choice| choice.lanes.contains(&at)).count();
        let joins =
            |choice: &Twins| choice.operands.iter().filter(|operand| matches!(operand, Operand::Join(..))).count();
        let Some(&best) =
            choices.iter().min_by_key(|choice| (joins(choice), choice.lanes.map(partners).into_iter().min()))
        else {
            break;
        };
        single.retain(|at| !best.lanes.contains(at));
        search.accept(best);
    }
    search.found
}

fn form_of(inst: &Inst) -> Option<(Opcode, bool, [Value; 2])> {
    let &(_, vector, commutes) = FORMS.iter().find(|form| inst.op == Op::Machine(form.0))?;
    let [Arg::Value(a), Arg::Value(b)] = inst.args[..] else { return None };
    Some((vector, commutes, [a, b]))
}

impl Search<'_> {
    fn couple(&self, lanes: [usize; 2]) -> Option<Twins> {
        let [low, high] = lanes.map(|at| self.insts[at]);
        if low.op != high.op || lanes[0] == lanes[1] {
            return None;
        }
        let ((opcode, commutes, [a, b]), (_, _, [c, d])) = form_of(low).zip(form_of(high))?;
        let orders = [[(a, c), (b, d)], [(b, d), (a, c)], [(a, d), (b, c)], [(b, c), (a, d)]];
        orders.into_iter().take(if commutes { 4 } else { 1 }).find_map(|[first, second]| {
            let operands =
                [self.operand(first, opcode.takes_broadcast(Broadcast::Word))?, self.operand(second, false)?];
            let has_pair = operands.iter().any(|operand| matches!(operand, Operand::Pair(_) | Operand::Twins(_)));
            let is_only_second = !matches!(operands[1], Operand::Join(x, y) if x == y) || !commutes;
            let is_best_order = is_only_second || !opcode.takes_broadcast(Broadcast::Word);
            let place = self.place(lanes, operands)?;
            (has_pair && is_best_order).then_some(Twins { lanes, place, opcode, operands })
        })
    }

    fn operand(&self, (low, high): (Value, Value), may_broadcast: bool) -> Option<Operand> {
        let is_free = |word: Value| {
            let is_computed = self.made_at.get(&word).is_some_and(|&at| matches!(self.insts[at].op, Op::Machine(_)));
            is_computed
                && !self.sides.contains_key(&word)
                && self.joined.get(&word).is_none_or(|both| *both == (low, high))
        };
        match (self.sides.get(&low), self.sides.get(&high)) {
            (Some(&(pair, false)), Some(&(other, true))) if pair == other => Some(pair),
            _ if low == high && may_broadcast => Some(Operand::Broadcast(low)),
            _ if !self.made_at.contains_key(&low) && !self.made_at.contains_key(&high) => {
                Some(Operand::Join(low, high))
            }
            _ if low != high && is_free(low) && is_free(high) => Some(Operand::Join(low, high)),
            _ => None,
        }
    }

    /// The earlier position if the operands are ready there, or the later if nothing needs a result before it.
    fn place(&self, lanes: [usize; 2], operands: [Operand; 2]) -> Option<usize> {
        let (early, late) = (lanes[0].min(lanes[1]), lanes[0].max(lanes[1]));
        let made_at = |value: Value| self.made_at.get(&value).copied();
        let ready = operands.into_iter().filter_map(|operand| match operand {
            Operand::Pair(value) | Operand::Broadcast(value) => made_at(value),
            Operand::Twins(number) => Some(self.found[number].place),
            Operand::Join(low, high) => made_at(low).max(made_at(high)),
        });
        let ready = ready.max();
        if ready < Some(early) {
            return Some(early);
        }
        let result = self.insts[early].results[0];
        // A user that has a twin may have moved up.
        let moved_to =
            |at: usize| self.found.iter().find(|twins| twins.lanes.contains(&at)).map_or(at, |twins| twins.place);
        let is_needed_sooner =
            |(at, inst): (usize, &&Inst)| inst.uses().any(|value| value == result) && moved_to(at) <= late;
        (ready < Some(late) && !self.insts.iter().enumerate().any(is_needed_sooner)).then_some(late)
    }

    fn join(&mut self, low: Value, high: Value) {
        self.joined.extend([low, high].map(|word| (word, (low, high))));
    }

    fn accept(&mut self, twins: Twins) {
        for (at, is_upper) in twins.lanes.into_iter().zip([false, true]) {
            let result = self.insts[at].results[0];
            self.sides.insert(result, (Operand::Twins(self.found.len()), is_upper));
            self.made_at.insert(result, twins.place);
        }
        for operand in twins.operands {
            if let Operand::Join(low, high) = operand {
                self.join(low, high);
            }
        }
        self.found.push(twins);
    }
}

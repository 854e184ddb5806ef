//! Regroups sums and products, so that their invariant parts are worked out ahead of the loop.
//!
//! `((origin + tap) * channels << 1) + base` becomes `tap * k + j`, with `k` and `j` made once.

use super::index::{Index, loops_within};
use crate::tile::mir::{Arg, BlockId, Class, Function, Inst, Op, Value};
use codelet_ir::isa::Opcode::{self, *};

/// How many instructions deep a sum is followed.
const DEPTH: u32 = 6;

/// Values of the loop, each times an invariant, plus an invariant.
#[derive(Default)]
struct Sum {
    terms: Vec<(Value, Option<Arg>)>,
    rest: Option<Arg>,
    /// The instructions that it takes as it stands.
    size: usize,
}

impl Sum {
    fn regrouped_size(&self) -> usize {
        let products = self.terms.iter().filter(|term| term.1.is_some()).count();
        products + self.terms.len().saturating_sub(1) + usize::from(self.rest.is_some())
    }
}

struct Loop<'a> {
    index: &'a Index,
    blocks: &'a [BlockId],
    /// The instructions that go ahead of it, if the sum in hand is regrouped.
    ahead: Vec<Inst>,
}

pub fn regroup(function: &mut Function, reach: u32) {
    let mut index = Index::new(function);
    let frequency = index.graph.frequencies(function);
    for blocks in loops_within(function, &index.graph, reach) {
        let preheader = index.preheader(blocks[0]);
        let is_own = |id: &&BlockId| {
            let is_busy = frequency[id.index()] > 2.0 * frequency[preheader.index()];
            let is_direct = index.graph.loop_of[id.index()] == index.graph.loop_of[blocks[0].index()];
            **id == blocks[0] || (is_busy && is_direct && !index.is_repeat[id.index()])
        };
        let mut each = Loop { index: &index, blocks: &blocks, ahead: Vec::new() };
        let mut has_changed = false;
        for &id in blocks.iter().filter(is_own) {
            for inst in std::mem::take(&mut function[id].insts) {
                each.ahead.clear();
                let root = inst.results.first().copied().filter(|&root| each.is_root(root));
                match root.map(|root| each.expand(function, root.into(), 0)) {
                    Some(sum) if !sum.terms.is_empty() && sum.regrouped_size() < sum.size => {
                        function[preheader].insts.append(&mut each.ahead);
                        replace(function, id, inst, &sum);
                        has_changed = true;
                    }
                    _ => function[id].insts.push(inst),
                }
            }
        }
        if has_changed {
            index = Index::new(function);
        }
    }
}

/// Ends `block` with instructions that give the result of `old`.
fn replace(function: &mut Function, block: BlockId, old: Inst, sum: &Sum) {
    let emit = |function: &mut Function, opcode: Opcode, args: [Arg; 2]| {
        let (value, inst) = function.make(Op::Machine(opcode), Class::Main, &args, old.at);
        function[block].insts.push(inst);
        Arg::Value(value)
    };
    let mut total = sum.rest.unwrap_or(Arg::Imm(0));
    for &(value, factor) in &sum.terms {
        let product = factor.map_or(value.into(), |factor| emit(function, Mul, [value.into(), factor]));
        total = emit(function, Add, [product, total]);
    }
    function[block].insts.last_mut().expect("a sum has a term").results = old.results;
}

impl Loop<'_> {
    fn is_invariant(&self, arg: Arg) -> bool {
        arg.value().is_none_or(|value| !self.blocks.contains(&self.index.home[value.index()]))
    }

    /// The instruction that gives `value`, if it is a sum or has an invariant factor, which then comes last.
    fn linear(&self, value: Value) -> Option<(Opcode, Arg, Arg)> {
        let (Op::Machine(opcode), args) = self.index.definition(value)? else { return None };
        match (opcode, &args[..]) {
            (Add, &[a, b]) | (Shl, &[a, b @ Arg::Imm(0..32)]) => Some((opcode, a, b)),
            (Mul, &[a, b] | &[b, a]) if self.is_invariant(b) => Some((opcode, a, b)),
            _ => None,
        }
    }

    fn is_root(&self, value: Value) -> bool {
        self.linear(value).is_some()
    }

    fn ahead(&mut self, function: &mut Function, opcode: Opcode, args: [Arg; 2]) -> Arg {
        let (value, inst) = function.make(Op::Machine(opcode), Class::Main, &args, function[self.blocks[0]].at);
        self.ahead.push(inst);
        value.into()
    }

    fn expand(&mut self, function: &mut Function, arg: Arg, depth: u32) -> Sum {
        let Some(value) = arg.value().filter(|_| !self.is_invariant(arg)) else {
            return Sum { rest: Some(arg), ..Sum::default() };
        };
        let is_private = depth == 0 || (depth < DEPTH && self.index.uses[value.index()].len() == 1);
        let Some((opcode, a, b)) = self.linear(value).filter(|_| is_private) else {
            return Sum { terms: vec![(value, None)], ..Sum::default() };
        };
        let mut sum = self.expand(function, a, depth + 1);
        sum.size += 1;
        if opcode == Add {
            let other = self.expand(function, b, depth + 1);
            sum.terms.extend(other.terms);
            sum.size += other.size;
            sum.rest = match (sum.rest, other.rest) {
                (Some(a), Some(b)) => Some(self.ahead(function, Add, [a, b])),
                (a, b) => a.or(b),
            };
            return sum;
        }
        let factor = if let (Shl, Arg::Imm(count)) = (opcode, b) { Arg::Imm(1 << count) } else { b };
        for (_, own) in &mut sum.terms {
            *own = Some(own.map_or(factor, |own| self.ahead(function, Mul, [own, factor])));
        }
        sum.rest = sum.rest.map(|rest| self.ahead(function, Mul, [rest, factor]));
        sum
    }
}

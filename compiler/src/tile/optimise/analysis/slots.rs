//! Estimates how busy a trip of a hardware loop keeps each lane.

use super::{Access, Loop};
use crate::tile::mir::{Class, Delayed, Function, Op, Value};
use crate::tile::patterns::accumulators::Fused;
use codelet_ir::isa::Opcode;
use codelet_ir::target::Target;
use rustc_hash::{FxHashMap, FxHashSet};

#[derive(Clone, Copy, Default)]
pub struct Slots {
    pub main: u32,
    pub aux: u32,
}

impl Loop<'_> {
    /// As if the values in `fused` were made by the accumulators.
    pub fn slots(self, function: &Function, target: Target, fused: &FxHashMap<Value, Fused>) -> Slots {
        let block = &function[self.header];
        // An access can step its pointer for nothing, and an index will become a pointer.
        let mut inductions = self.inductions(function);
        inductions.retain(|induction| self.uses(induction.value).any(|site| Access::at(function, site).is_some()));
        let free: FxHashSet<Value> = inductions.iter().map(|induction| induction.next).collect();
        let mut live: FxHashSet<Value> = block.exit.uses().into_iter().collect();
        let mut slots = Slots::default();
        for inst in block.insts.iter().rev() {
            let result = inst.results.first();
            if result.is_some_and(|result| !live.contains(result)) {
                continue;
            }
            if let Some(fused) = result.and_then(|result| fused.get(result)) {
                let is_mac = fused.op == Op::Delayed(Delayed::WidenedMac);
                slots.aux += if is_mac { fused.operands.len() as u32 / 3 * 2 } else { 1 };
                live.extend(&fused.operands);
                continue;
            }
            let is_main = inst.memory.is_some() || result.is_some_and(|&result| function.class(result) == Class::Main);
            match inst.op {
                Op::Machine(Opcode::Add) if free.contains(&inst.results[0]) => {}
                Op::Machine(_) if is_main => slots.main += 1,
                Op::Machine(opcode) => {
                    // A long instruction holds both lanes.
                    slots.main += target.slots(opcode) - 1;
                    slots.aux += target.slots(opcode);
                }
                Op::ToAux => slots.main += 2,
                _ => {}
            }
            live.extend(inst.uses());
        }
        // One `pace` instruction serves two streams.
        if slots.main > 1 && block.repeat().is_some_and(|repeat| !repeat.apart.is_empty()) {
            slots.main -= 1;
        }
        slots
    }
}

//! Gives vector registers to the values of one vector of trips.
//!
//! Carried values have the first registers. The constants and inputs that are used most have as many as the
//! rest of the work leaves. Anything else is in memory, in a register or both, and the value that is wanted
//! last gives way first.

use super::assembler::Operand;
use super::{Encoder, SCRATCH, codes};
use crate::host::vector::Body;
use crate::host::vector::graph::{Id, Node};
use codelet_ir::wide::Then;
use rustc_hash::FxHashMap;
use std::cmp::Reverse;

const COUNT: u8 = 16;
/// Free between bodies, and throughout one that works on single elements.
pub const SPARE: u8 = COUNT - 1;
/// Three operands and a result.
const LEAST_FREE: usize = 4;

pub struct Registers {
    /// The constants and inputs of all stages.
    pub fixed: Vec<Node>,
    /// Where those are: a register, memory or both.
    fixed_registers: FxHashMap<Node, u8>,
    fixed_homes: FxHashMap<Node, Operand>,
    /// The registers that are neither carried, fixed nor spare.
    free: std::ops::Range<u8>,
    vector_bytes: u32,
    lasting_slots: u32,
    most_slots: u32,
    // The rest is for the present body.
    /// By node: the steps that read it. Stores and carried values come after the last of `Body::order`.
    uses: Vec<Vec<usize>>,
    pinned: Vec<Option<u8>>,
    homes: Vec<Option<Operand>>,
    holders: [Option<Id>; COUNT as usize],
    slots: u32,
    pub step: usize,
}

fn uses(body: &Body) -> Vec<Vec<usize>> {
    let mut uses = vec![Vec::new(); body.nodes.len()];
    for (step, id) in body.order.iter().enumerate() {
        body.nodes[id.0].operands().iter().for_each(|operand| uses[operand.0].push(step));
    }
    let stored = body.stores.iter().map(|store| store.value);
    let results = body.verdict.into_iter().chain(stored).chain(body.updates.iter().map(|(_, next)| *next));
    (body.order.len()..).zip(results).for_each(|(step, id)| uses[id.0].push(step));
    uses
}

/// The most values that are alive at once, less those that are fixed or carried.
pub fn crowd(body: &Body) -> usize {
    let (uses, mut ends) = (uses(body), Vec::<usize>::new());
    let is_own = |id: &Id| !body.nodes[id.0].is_fixed() && !matches!(body.nodes[id.0], Node::Carried(_));
    let alive = body.order.iter().enumerate().filter(|(_, id)| is_own(id)).map(|(step, id)| {
        ends.retain(|&end| end > step);
        ends.extend(uses[id.0].last());
        ends.len()
    });
    alive.max().unwrap_or(0)
}

impl Registers {
    /// Serves the first stage best, and in that its innermost loops.
    pub fn new(stages: &[&[Body]], carried: usize) -> Registers {
        let bodies = || stages.iter().copied().flatten();
        let mut fixed = Vec::new();
        for node in bodies().flat_map(|body| body.order.iter().map(|id| &body.nodes[id.0])) {
            if node.is_fixed() && !fixed.contains(node) {
                fixed.push(node.clone());
            }
        }
        let mut weights = FxHashMap::<&Node, usize>::default();
        let mut depth = 0;
        for body in stages[0] {
            for (node, uses) in body.nodes.iter().zip(uses(body)).filter(|(node, _)| node.is_fixed()) {
                *weights.entry(node).or_default() += uses.len() << (4 * depth);
            }
            depth = if matches!(body.then, Then::Enter(_)) { depth + 1 } else { depth.max(1) - 1 };
        }
        let updated = bodies().flat_map(|body| &body.updates).map(|(register, _)| register + 1);
        let carried = updated.fold(carried, usize::max);
        let crowd = stages[0].iter().map(crowd).max().unwrap_or(0);
        let mut best = fixed.clone();
        best.sort_by_key(|node| Reverse(weights.get(node)));
        best.truncate(usize::from(COUNT).saturating_sub(carried + LEAST_FREE.max(crowd) + 1));
        Registers {
            fixed,
            free: (carried + best.len()) as u8..COUNT,
            fixed_registers: best.into_iter().zip(carried as u8..).collect(),
            fixed_homes: FxHashMap::default(),
            vector_bytes: stages[0][0].shape.bytes,
            lasting_slots: 0,
            most_slots: 0,
            uses: Vec::new(),
            pinned: Vec::new(),
            homes: Vec::new(),
            holders: [None; COUNT as usize],
            slots: 0,
            step: 0,
        }
    }

    pub fn fixed_register(&self, node: &Node) -> Option<u8> {
        self.fixed_registers.get(node).copied()
    }

    pub fn fixed_home(&self, node: &Node) -> Option<Operand> {
        self.fixed_homes.get(node).copied()
    }

    pub fn set_fixed_home(&mut self, node: &Node, home: Operand) {
        self.fixed_homes.insert(node.clone(), home);
    }

    pub fn home(&self, id: Id) -> Option<Operand> {
        self.homes[id.0]
    }

    pub fn set_home(&mut self, id: Id, home: impl Into<Option<Operand>>) {
        self.homes[id.0] = home.into();
    }

    /// A place in the scratch area, until the end of the body.
    pub fn slot(&mut self) -> Operand {
        self.slots += 1;
        self.most_slots = self.most_slots.max(self.slots);
        Operand::Memory(SCRATCH, ((self.slots - 1) * self.vector_bytes) as i32)
    }

    /// One that outlives each body. All are taken before the first of those.
    pub fn lasting_slot(&mut self) -> Operand {
        self.lasting_slots += 1;
        self.slot()
    }

    pub fn scratch_size(&self) -> u32 {
        self.most_slots * self.vector_bytes
    }

    pub fn start_body(&mut self, body: &Body) {
        self.uses = uses(body);
        self.holders = [None; COUNT as usize];
        self.slots = self.lasting_slots;
        self.free.end = if body.shape.is_single || body.has_lone_loads() { SPARE } else { COUNT };
        (self.pinned, self.homes) = (vec![None; body.nodes.len()], vec![None; body.nodes.len()]);
        for id in &body.order {
            match &body.nodes[id.0] {
                Node::Carried(nth) => self.pinned[id.0] = Some(*nth as u8),
                node if node.is_fixed() => {
                    (self.pinned[id.0], self.homes[id.0]) = (self.fixed_register(node), self.fixed_home(node));
                }
                _ => {}
            }
        }
    }

    pub fn holding(&self, id: Id) -> Option<u8> {
        self.pinned[id.0].or_else(|| (0..COUNT).find(|&register| self.holders[usize::from(register)] == Some(id)))
    }

    /// The carried register that `id` will be moved to, if nothing reads its old value after this step.
    fn destination(&self, body: &Body, id: Id) -> Option<u8> {
        let &(register, _) = body.updates.iter().find(|(_, next)| *next == id)?;
        let is_read = |old: &Id| body.nodes[old.0] == Node::Carried(register) && self.is_used_again(*old);
        (body.verdict.is_none() && !body.order.iter().any(is_read)).then_some(register as u8)
    }

    fn next_use(&self, id: Id, from: usize) -> Option<usize> {
        self.uses[id.0].iter().copied().find(|&step| step >= from)
    }

    /// Hands the register of `operand` to `id`, if it is not needed after this step.
    pub fn take_over(&mut self, operand: Id, id: Id) -> bool {
        let is_free = !self.is_used_again(operand);
        let holder = self.holders.iter_mut().find(|holder| is_free && **holder == Some(operand));
        holder.map(|holder| *holder = Some(id)).is_some()
    }

    pub fn last_use(&self, id: Id) -> usize {
        self.uses[id.0].last().copied().unwrap_or(self.step)
    }

    pub fn is_used_again(&self, id: Id) -> bool {
        self.next_use(id, self.step + 1).is_some()
    }
}

impl Encoder<'_> {
    /// Gives `id` a register whose value no step from `from` on needs, or else saves the one needed last.
    fn take_register(&mut self, id: Id, from: usize) -> u8 {
        let registers = &mut self.registers;
        let wanted =
            |register: u8| registers.holders[usize::from(register)].and_then(|held| registers.next_use(held, from));
        let register = registers.free.clone().min_by_key(|&register| Reverse(wanted(register).unwrap_or(usize::MAX)));
        let register = register.expect("some registers are never pinned");
        let is_wanted = wanted(register).is_some();
        if let Some(held) = registers.holders[usize::from(register)].replace(id)
            && is_wanted
            && registers.home(held).is_none()
        {
            let slot = registers.slot();
            registers.set_home(held, slot);
            self.emit(codes::STORE, &[slot, self.whole(register)]);
        }
        register
    }

    /// A register for the result of this step, which may be that of an operand that is not used again.
    pub(super) fn result(&mut self, id: Id) -> u8 {
        if let Some(register) = self.registers.destination(self.body, id) {
            self.registers.holders[usize::from(register)] = Some(id);
            return register;
        }
        self.take_register(id, self.registers.step + 1)
    }

    /// A register for a result that is written before the operands are read.
    pub(super) fn early_result(&mut self, id: Id) -> u8 {
        self.take_register(id, self.registers.step)
    }

    pub(super) fn in_register(&mut self, id: Id) -> u8 {
        self.registers.holding(id).unwrap_or_else(|| {
            let (home, register) = (self.registers.home(id), self.early_result(id));
            self.emit(codes::LOAD, &[self.whole(register), home.expect("a value with no register has a home")]);
            register
        })
    }

    /// A register, or memory if that saves an instruction.
    pub(super) fn anywhere(&mut self, id: Id) -> Operand {
        let is_worth_keeping = self.registers.is_used_again(id) && !self.body.nodes[id.0].is_fixed();
        match self.registers.home(id) {
            Some(home) if self.registers.holding(id).is_none() && !is_worth_keeping => home,
            _ => {
                let register = self.in_register(id);
                self.whole(register)
            }
        }
    }
}

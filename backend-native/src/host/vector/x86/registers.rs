//! Gives vector registers to the values of one vector of trips.
//!
//! Carried values have the first registers. The constants and inputs that are used most have as many as the
//! rest of the work leaves. Anything else is in memory, in a register or both, and the value that is wanted
//! last gives way first.

use super::assembler::Operand;
use super::{Encoder, SCRATCH, codes};
use crate::host::vector::Body;
use crate::host::vector::graph::{Id, Node};
use std::cmp::Reverse;

pub const COUNT: u8 = 16;
/// Three operands and a result.
const LEAST_FREE: usize = 4;

pub struct Registers {
    /// By node: the steps that read it. Stores and carried values come after the last of `Body::order`.
    uses: Vec<Vec<usize>>,
    pinned: Vec<Option<u8>>,
    homes: Vec<Option<Operand>>,
    /// The first register that is not pinned.
    first_free: u8,
    holders: [Option<Id>; COUNT as usize],
    vector_bytes: u32,
    lasting_slots: u32,
    slots: u32,
    most_slots: u32,
    pub step: usize,
}

fn uses(body: &Body) -> Vec<Vec<usize>> {
    let mut uses = vec![Vec::new(); body.nodes.len()];
    for (step, id) in body.order.iter().enumerate() {
        body.nodes[id.0].operands().iter().for_each(|operand| uses[operand.0].push(step));
    }
    let stored = body.stores.iter().map(|store| store.value);
    let results = body.verdict.into_iter().chain(stored).chain(body.carried.iter().map(|(_, next)| *next));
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
    pub fn new(body: &Body) -> Registers {
        let (uses, crowd) = (uses(body), crowd(body));
        let carried = |node: &Node| if let Node::Carried(nth) = node { Some(*nth as u8) } else { None };
        let mut pinned: Vec<Option<u8>> = body.nodes.iter().map(carried).collect();
        let mut fixed: Vec<Id> = body.order.iter().copied().filter(|id| body.nodes[id.0].is_fixed()).collect();
        fixed.sort_by_key(|id| Reverse(uses[id.0].len()));
        fixed.truncate(usize::from(COUNT).saturating_sub(body.carried.len() + LEAST_FREE.max(crowd + 1)));
        (body.carried.len() as u8..).zip(&fixed).for_each(|(register, id)| pinned[id.0] = Some(register));
        Registers {
            uses,
            pinned,
            homes: vec![None; body.nodes.len()],
            first_free: (body.carried.len() + fixed.len()) as u8,
            holders: [None; COUNT as usize],
            vector_bytes: body.shape.bytes,
            lasting_slots: 0,
            slots: 0,
            most_slots: 0,
            step: 0,
        }
    }

    pub fn pinned(&self, id: Id) -> Option<u8> {
        self.pinned[id.0]
    }

    pub fn home(&self, id: Id) -> Option<Operand> {
        self.homes[id.0]
    }

    pub fn set_home(&mut self, id: Id, home: impl Into<Option<Operand>>) {
        self.homes[id.0] = home.into();
    }

    fn slot(&mut self, id: Id) -> Operand {
        let home = Operand::Memory(SCRATCH, (self.slots * self.vector_bytes) as i32);
        self.slots += 1;
        self.most_slots = self.most_slots.max(self.slots);
        self.set_home(id, home);
        home
    }

    /// A home that outlives each vector of trips. All are taken before the first of those.
    pub fn lasting_slot(&mut self, id: Id) -> Operand {
        self.lasting_slots += 1;
        self.slot(id)
    }

    pub fn scratch_size(&self) -> u32 {
        self.most_slots * self.vector_bytes
    }

    pub fn start_vector(&mut self, body: &Body) {
        self.uses = uses(body);
        self.holders = [None; COUNT as usize];
        self.slots = self.lasting_slots;
        body.order.iter().filter(|id| !body.nodes[id.0].is_fixed()).for_each(|id| self.homes[id.0] = None);
    }

    pub fn holding(&self, id: Id) -> Option<u8> {
        self.pinned(id).or_else(|| (0..COUNT).find(|&register| self.holders[usize::from(register)] == Some(id)))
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
        let register =
            (registers.first_free..COUNT).min_by_key(|&register| Reverse(wanted(register).unwrap_or(usize::MAX)));
        let register = register.expect("some registers are never pinned");
        let is_wanted = wanted(register).is_some();
        if let Some(held) = registers.holders[usize::from(register)].replace(id)
            && is_wanted
            && registers.home(held).is_none()
        {
            let slot = registers.slot(held);
            self.emit(codes::STORE, &[slot, self.whole(register)]);
        }
        register
    }

    /// A register for the result of this step, which may be that of an operand that is not used again.
    pub(super) fn result(&mut self, id: Id) -> u8 {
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

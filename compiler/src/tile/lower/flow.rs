//! Keeps variables in SSA form across branches and loops.

use super::Lowering;
use super::lanes::Val;
use crate::tile::build::Facts;
use crate::tile::mir::{BlockId, Class, Value};
use codelet_ir::loops::{Array, Var};
use codelet_ir::types::Type;
use std::collections::BTreeMap;

/// A variable of the kernel, or one of lowering's own, such as a pointer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Slot(u32);

impl From<Var> for Slot {
    fn from(var: Var) -> Slot {
        Slot(var.0)
    }
}

#[derive(Clone, Default)]
pub struct State {
    slots: BTreeMap<Slot, Val>,
    /// Changes whenever the array may have. Absent means 0.
    versions: BTreeMap<Array, u32>,
}

/// The paths that go to one place further on.
#[derive(Default)]
pub struct Merge(Vec<(BlockId, State)>);

/// The top of a loop, and the slots that are its parameters.
pub struct Header {
    pub block: BlockId,
    pub slots: Vec<Slot>,
}

impl Lowering<'_> {
    pub(super) fn new_slot(&mut self, value: Value) -> Slot {
        self.slot_types.push(if self.b.class(value) == Class::Main { Type::U32 } else { Type::F32 });
        let slot = Slot(self.slot_types.len() as u32 - 1);
        self.set(slot, value);
        slot
    }

    pub(super) fn slot_type(&self, slot: Slot) -> Type {
        self.slot_types[slot.0 as usize]
    }

    pub(super) fn is_set(&self, slot: Slot) -> bool {
        self.state.slots.contains_key(&slot)
    }

    pub(super) fn read(&mut self, slot: Slot) -> Val {
        let class = if self.slot_type(slot).is_float() { Class::Aux } else { Class::Main };
        // If-conversion may select between a value and that of a variable which has none yet.
        self.state.slots.get(&slot).cloned().unwrap_or_else(|| Val::Same(self.b.constant(class, 0)))
    }

    pub(super) fn write(&mut self, slot: Slot, value: Val) {
        self.state.slots.insert(slot, value);
    }

    pub(super) fn forget(&mut self, slot: Slot) {
        self.state.slots.remove(&slot);
    }

    /// The value of a slot that is the same in every lane.
    pub(super) fn get(&mut self, slot: Slot) -> Value {
        let value = self.read(slot);
        self.first_lane(&value, self.slot_type(slot))
    }

    pub(super) fn set(&mut self, slot: Slot, value: Value) {
        self.write(slot, Val::Same(value));
    }

    pub(super) fn memory_version(&self, array: Array) -> u32 {
        self.state.versions.get(&array).copied().unwrap_or(0)
    }

    pub(super) fn fresh_version(&mut self) -> u32 {
        self.last_version += 1;
        self.last_version
    }

    pub(super) fn clobber(&mut self, array: Array) {
        let version = self.fresh_version();
        self.state.versions.insert(array, version);
    }

    /// The slot's value in the one form that it has wherever paths meet.
    fn settled(&mut self, slot: Slot) -> Val {
        let (value, ty) = (self.read(slot), self.slot_type(slot));
        if self.group.lanes == 1 || !self.group.shape.varying.contains(&Var(slot.0)) {
            Val::Same(self.first_lane(&value, ty))
        } else if ty.is_float() {
            Val::Packed(self.packed(&value, ty))
        } else {
            Val::Each(self.each(&value, ty))
        }
    }

    /// Leaves the current path waiting for `merge` to land.
    pub(super) fn depart(&mut self, merge: &mut Merge) {
        if std::mem::take(&mut self.is_reached) {
            merge.0.push((self.b.block, std::mem::take(&mut self.state)));
        }
    }

    /// Continues where the current path and those of `merge` meet.
    pub(super) fn land(&mut self, mut merge: Merge) {
        self.depart(&mut merge);
        let Some((first_block, first)) = merge.0.first().cloned() else { return };
        self.is_reached = true;
        if merge.0.len() == 1 {
            (self.b.block, self.state) = (first_block, first);
            return;
        }
        let mut joined = first;
        joined.slots.retain(|slot, _| merge.0.iter().all(|path| path.1.slots.contains_key(slot)));
        let differs = |(slot, value): &(&Slot, &Val)| merge.0.iter().any(|path| path.1.slots[slot] != **value);
        let changed: Vec<Slot> = joined.slots.iter().filter(differs).map(|(slot, _)| *slot).collect();
        for (array, _) in merge.0.iter().flat_map(|path| &path.1.versions) {
            if merge.0.iter().any(|path| path.1.versions.get(array) != joined.versions.get(array)) {
                joined.versions.insert(*array, self.fresh_version());
            }
        }
        let dominator = merge.0.iter().fold(first_block, |above, path| self.b.common_dominator(above, path.0));
        let block = self.b.new_block(dominator);
        let mut facts: Vec<Facts> = Vec::new();
        for (from, state) in merge.0 {
            (self.b.block, self.state) = (from, state);
            let mut args = Vec::new();
            for &slot in &changed {
                let value = self.settled(slot);
                args.extend(value.values());
                joined.slots.insert(slot, value);
            }
            facts = (args.iter().enumerate())
                .map(|(i, &arg)| facts.get(i).map_or(self.b.facts(arg), |all| all.or_else(self.b.facts(arg))))
                .collect();
            self.b.jump(block, args);
        }
        (self.b.block, self.state) = (block, joined);
        let mut facts = facts.into_iter();
        for slot in changed {
            self.make_params(slot, || facts.next().unwrap_or(Facts::UNKNOWN));
        }
    }

    /// Replaces the slot's values with parameters of the current block.
    fn make_params(&mut self, slot: Slot, mut facts: impl FnMut() -> Facts) {
        let mut value = self.read(slot);
        for part in value.values_mut() {
            *part = self.b.param(self.b.block, self.b.class(*part), facts());
        }
        self.write(slot, value);
    }

    /// Starts a loop that may change these slots, of which the facts hold on every trip and after the last.
    pub(super) fn open_loop(&mut self, changing: Vec<(Slot, Facts)>, stored: impl Iterator<Item = Array>) -> Header {
        let changing: Vec<(Slot, Facts)> = changing.into_iter().filter(|entry| self.is_set(entry.0)).collect();
        let slots: Vec<Slot> = changing.iter().map(|entry| entry.0).collect();
        let header = Header { block: self.b.new_block(self.b.block), slots };
        let args = self.header_args(&header);
        self.b.jump(header.block, args);
        self.b.block = header.block;
        for (slot, facts) in changing {
            let ty = self.slot_type(slot);
            let of_type = if ty.is_signed() || ty.is_float() { u32::MAX } else { ty.mask() };
            self.make_params(slot, || facts.and_also(Facts::between(0, of_type)));
        }
        stored.for_each(|array| self.clobber(array));
        header
    }

    pub(super) fn header_args(&mut self, header: &Header) -> Vec<Value> {
        let mut args = Vec::new();
        for &slot in &header.slots {
            let value = self.settled(slot);
            args.extend(value.values());
            self.write(slot, value);
        }
        args
    }

    pub(super) fn go_round(&mut self, header: &Header) {
        if std::mem::take(&mut self.is_reached) {
            let args = self.header_args(header);
            self.b.jump(header.block, args);
        }
    }

    /// Sends the current path to `merge` unless `condition` is not zero, which has this chance.
    pub(super) fn depart_unless(&mut self, condition: Value, chance: f32, merge: &mut Merge) {
        self.branch_off(condition, chance, |_| {}, merge);
    }

    /// Goes on along the path on which `condition` is not zero. The other runs `otherwise`, and then waits in `merge`.
    fn branch_off(&mut self, condition: Value, chance: f32, otherwise: impl FnOnce(&mut Self), merge: &mut Merge) {
        let facts = self.b.facts(condition);
        if !self.is_reached || facts.min > 0 {
            return;
        }
        let other = (facts.max > 0).then(|| {
            let [yes, no] = self.b.branch(condition, chance);
            self.b.block = no;
            (yes, self.state.clone())
        });
        otherwise(self);
        self.depart(merge);
        if let Some((block, state)) = other {
            (self.b.block, self.state, self.is_reached) = (block, state, true);
        }
    }

    pub(super) fn either(
        &mut self,
        condition: Value,
        chance: f32,
        yes: impl FnOnce(&mut Self),
        no: impl FnOnce(&mut Self),
    ) {
        let mut merge = Merge::default();
        self.branch_off(condition, chance, no, &mut merge);
        if self.is_reached {
            yes(self);
        }
        self.land(merge);
    }

    pub(super) fn when(&mut self, condition: Value, chance: f32, then: impl FnOnce(&mut Self)) {
        self.either(condition, chance, then, |_| {});
    }
}

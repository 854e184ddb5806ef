//! Keeps side by side in registers the variables that a loop updates alike, such as a total for each channel.

use super::Lowering;
use super::flow::Slot;
use super::lanes::Val;
use crate::tile::pack::{Updates, like_updates};
use codelet_ir::loops::{Stmt, Var};

/// The variables of some [`Updates`], and the slots that hold them while their loop runs.
#[derive(Clone)]
pub struct Held {
    vars: Vec<Var>,
    pub slots: Vec<Slot>,
}

impl Lowering<'_> {
    /// Packs the variables, ahead of the loop over `body`.
    pub(super) fn open_updates(&mut self, body: &[Stmt]) {
        for Updates { vars, ty, .. } in like_updates(body) {
            let scalars = Val::Each(vars.iter().map(|&var| self.get(var.into())).collect());
            let parts = self.in_lanes(vars.len() as u32, |this, _| this.packed(&scalars, ty));
            let slots = parts.into_iter().map(|part| self.new_slot(part)).collect();
            self.held.push(Held { vars, slots });
        }
    }

    fn held_value(&mut self, held: &Held) -> Val {
        Val::Packed(held.slots.iter().map(|&slot| self.get(slot)).collect())
    }

    /// The value of the variables that `first` leads.
    pub(super) fn carried_pack(&mut self, first: Var) -> Val {
        let held = self.held.iter().find(|held| held.vars[0] == first).expect("its loop has packed it").clone();
        self.held_value(&held)
    }

    /// Lowers the updates that `block` starts with, if their variables are packed. Gives how many it has done.
    pub(super) fn packed_updates(&mut self, block: &[Stmt]) -> usize {
        let Some(held) = self.held.iter().find(|held| block[0].assigned()[..] == held.vars[..1]).cloned() else {
            return 0;
        };
        let Updates { pack, ty, .. } = Updates::of(&block[..held.vars.len()]).expect("they were found before");
        self.b.at = block[0].at;
        let parts = self.in_lanes(held.vars.len() as u32, |this, outer| {
            let value = this.pack(&pack, ty, outer);
            this.packed(&value, ty)
        });
        held.slots.iter().zip(parts).for_each(|(&slot, part)| self.set(slot, part));
        held.vars.len()
    }

    pub(super) fn close_updates(&mut self) {
        for held in std::mem::take(&mut self.held) {
            if self.is_reached {
                let (value, ty) = (self.held_value(&held), self.kernel.var_type(held.vars[0]));
                let scalars = self.in_lanes(held.vars.len() as u32, |this, _| this.each(&value, ty));
                held.vars.iter().zip(scalars).for_each(|(&var, scalar)| self.set(var.into(), scalar));
            }
            held.slots.iter().for_each(|&slot| self.forget(slot));
        }
    }
}

//! Lowers an inner loop that the lanes of a group leave at different times.
//!
//! The loop goes round while any lane is in it. A lane that has left keeps the variables that outlive the
//! loop, and computes along with the rest otherwise. Its first test comes before any mask is made, so that a
//! group whose lanes all leave at once pays for one comparison and one branch.

use super::Lowering;
use super::float::{ABS_MAX, LE, LT};
use super::flow::{Merge, Slot};
use super::lanes::Val;
use super::stmt::{LEAVES_LOOP, chance_of};
use crate::analysis::assigned_in;
use crate::analysis::forms::as_exit;
use crate::tile::build::Facts;
use crate::tile::mir::{Class, Op, Value};
use codelet_ir::isa::Opcode::*;
use codelet_ir::loops::{Expr, ExprKind, Label, Stmt, StmtKind, Var};
use codelet_ir::types::Type;
use std::collections::BTreeSet;

struct Lanes<'a> {
    /// The mask of the lanes that are in the loop, as pairs or a word.
    active: Vec<Slot>,
    width: Type,
    kept: &'a BTreeSet<Var>,
}

impl Lowering<'_> {
    pub(super) fn divergent_loop(&mut self, label: Label, body: &[Stmt]) {
        let (shape, at) = (self.group.shape.clone(), self.b.at);
        let kept = &shape.divergent[&label];
        let is_narrow = kept.iter().any(|&var| self.kernel.var_type(var) == Type::F16);
        let width = if is_narrow { Type::F16 } else { Type::F32 };
        let varying_exit = |stmt| as_exit(stmt, label).filter(|exit| shape.varies(exit.0));
        let first_test = body.first().and_then(varying_exit).filter(|exit| exit.1.is_empty()).map(|exit| exit.0);
        let rest = &body[usize::from(first_test.is_some())..];
        // Lanes that leave early keep their values round the loop, so even one that it assigns first needs a start.
        for &var in kept {
            let first = self.read(var.into());
            self.write(var.into(), first);
        }
        let mut done = Merge::default();
        let mut active = Val::Same(self.b.int(1));
        if let Some(leaves) = first_test {
            active = self.stays(leaves);
            let any = self.any_magnitude_above(&active).unwrap_or_else(|| self.any(&active));
            let is_hinted = matches!(body[0].kind, StmtKind::If { likely: Some(_), .. });
            self.depart_unless(any, if is_hinted { 1.0 - chance_of(&body[0]) } else { 0.5 }, &mut done);
        }
        if let Some(real) = self.group.real_lanes.filter(|_| self.is_reached) {
            let real = self.lanes_below(real);
            active = self.logical(codelet_ir::loops::BinaryOp::And, &active, &real);
            let any = self.any(&active);
            self.depart_unless(any, 0.5, &mut done);
        }
        if !self.is_reached {
            return self.land(done);
        }

        let masks = self.mask(&active, width);
        let lanes = Lanes { active: masks.into_iter().map(|mask| self.new_slot(mask)).collect(), width, kept };
        let mut changing = self.changed_by(body);
        changing.extend(lanes.active.iter().map(|&slot| (slot, Facts::UNKNOWN)));
        let header = self.open_loop(changing, std::iter::empty());
        self.b.function[header.block].tag = Some(self.note_loop(at, self.group.lanes, None, true));
        for stmt in rest {
            match as_exit(stmt, label) {
                _ if !self.is_reached => {}
                Some((condition, last)) if !shape.varies(condition) => {
                    let leaves = self.scalar(condition);
                    self.when(leaves, LEAVES_LOOP, |this| {
                        let active = this.active(&lanes);
                        this.masked(last, &active, lanes.kept);
                        this.depart(&mut done);
                    });
                }
                Some((condition, last)) => self.thin_out(&lanes, condition, last, true, &mut done),
                None => {
                    let active = self.active(&lanes);
                    self.masked(std::slice::from_ref(stmt), &active, kept);
                }
            }
        }
        if let Some(leaves) = first_test.filter(|_| self.is_reached) {
            // A lane that has left by the only such test would fail it again, since what it tests is kept.
            let assigned = assigned_in(body);
            let may_return = self.group.real_lanes.is_some()
                || rest.iter().any(|stmt| varying_exit(stmt).is_some())
                || leaves.any(
                    &mut |part| matches!(part.kind, ExprKind::Var(v) if assigned.contains(&v) && !kept.contains(&v)),
                );
            self.thin_out(&lanes, leaves, &[], may_return, &mut done);
        }
        self.go_round(&header);
        self.land(done);
        lanes.active.iter().for_each(|&slot| self.forget(slot));
        // What the loop does not keep may now differ between the lanes, but nothing reads it.
        assigned_in(body)
            .difference(kept)
            .filter(|var| shape.varying.contains(var))
            .for_each(|&var| self.forget(var.into()));
    }

    fn stays(&mut self, leaves: &Expr) -> Val {
        let leaves = self.expr(leaves);
        self.not(&leaves)
    }

    fn active(&mut self, lanes: &Lanes) -> Val {
        Val::Mask(lanes.width, lanes.active.iter().map(|&slot| self.get(slot)).collect())
    }

    /// Takes the lanes for which `leaves` holds out of the loop, after running `last` for them.
    fn thin_out(&mut self, lanes: &Lanes, leaves: &Expr, last: &[Stmt], may_return: bool, done: &mut Merge) {
        use codelet_ir::loops::BinaryOp::And;
        let (before, stays) = (self.active(lanes), self.stays(leaves));
        let leaves = self.not(&stays);
        let leaving = self.logical(And, &before, &leaves);
        self.masked(last, &leaving, lanes.kept);
        let staying = if may_return { self.logical(And, &before, &stays) } else { stays };
        for (&slot, mask) in lanes.active.iter().zip(self.mask(&staying, lanes.width)) {
            self.set(slot, mask);
        }
        let any = self.any(&staying);
        self.depart_unless(any, 0.5, done);
    }

    /// Runs assignments and draws, leaving the `kept` variables of the other lanes as they were.
    fn masked(&mut self, block: &[Stmt], active: &Val, kept: &BTreeSet<Var>) {
        for stmt in block {
            let assigned = stmt.assigned().into_iter().filter(|var| kept.contains(var));
            let old: Vec<(Slot, Val)> = assigned.map(|var| (var.into(), self.read(var.into()))).collect();
            self.block(std::slice::from_ref(stmt));
            for (slot, old) in old {
                let new = self.read(slot);
                let merged = self.select(active, &new, &old, self.slot_type(slot));
                self.write(slot, merged);
            }
        }
    }

    /// A mask of the first `count` of four lanes.
    fn lanes_below(&mut self, count: Value) -> Val {
        let count = self.float_from(count, Type::U32);
        let count = self.narrow(&Val::Same(count));
        let [low, high] = [0x3C00_0000, 0x4200_4000].map(|halves| self.b.constant(Class::Aux, halves));
        let numbers = Val::Packed([self.b.join(low, high)].into_iter().collect());
        self.float_compare(codelet_ir::loops::CompareOp::Lt, &numbers, &count, Type::F16)
    }

    /// Not zero if the `bool` holds in any lane.
    pub(super) fn any(&mut self, truth: &Val) -> Value {
        let Val::Mask(_, parts) = truth else {
            let each = self.each(truth, Type::Bool);
            return each.into_iter().reduce(|a, b| self.b.op(Or, a, b)).expect("a group has lanes");
        };
        let words = self.b.words(parts);
        let word = words.into_iter().reduce(|a, b| self.b.logic(Or, a, b)).expect("a group has lanes");
        self.b.in_main(word)
    }

    /// `any` of `limit < abs(x)` on a pair, by the larger magnitudes of its two words, which needs no mask.
    fn any_magnitude_above(&mut self, truth: &Val) -> Option<Value> {
        let &Val::Mask(ty, ref masks) = truth else { return None };
        let (op, args) = self.b.definition(masks[0]).filter(|_| masks.len() == 1)?;
        let family = [LT, LE].into_iter().find(|family| op == Op::Machine(family.opcode(ty, Class::AuxPair)))?;
        let limit = args[0].value().filter(|&limit| self.b.class(limit) == Class::Aux)?;
        let pair = self.under_abs(args[1].value()?, ty)?;
        let words = self.b.words(&[pair]);
        let largest = self.float_op(ABS_MAX, words[0], words[1], ty);
        let is_above = self.float_op(family, limit, largest, ty);
        Some(self.b.in_main(is_above))
    }
}

//! Lowers draws from the worker's generator.

use super::Lowering;
use super::lanes::{List, Val};
use crate::tile::mir::{Class, Value};
use codelet_ir::isa::Opcode::*;
use codelet_ir::loops::{DrawKind, Var};
use codelet_ir::types::Type;
use smallvec::smallvec;

impl Lowering<'_> {
    /// The values of one `Draw`, in the order of its variables.
    pub(super) fn draw(&mut self, kind: &DrawKind, vars: &[Var]) -> Vec<Val> {
        let ty = vars.first().map_or(Type::F32, |&var| self.kernel.var_type(var));
        let (lanes, served) = (self.group.lanes, self.group.lockstep.max(vars.len() as u32));
        let (opcode, class, lane_type) = match kind {
            DrawKind::Normal if ty == Type::F16 => (F16v2grand, Class::Aux, ty),
            DrawKind::Normal => (F32v2grand, Class::AuxPair, ty),
            DrawKind::Bits => (Urand64, Class::AuxPair, ty),
            DrawKind::Bernoulli(_) if served <= 2 => (F32v2rmask, Class::AuxPair, Type::F32),
            DrawKind::Bernoulli(_) => (F16v4rmask, Class::AuxPair, Type::F16),
        };
        let args = match kind {
            DrawKind::Bernoulli(threshold) => {
                let threshold = self.scalar(threshold);
                smallvec![self.b.constant(class, u32::MAX).into(), self.b.in_aux(threshold).into()]
            }
            _ => smallvec![],
        };
        let count = served.div_ceil(4 * class.words() / lane_type.size());
        let parts: List = (0..count).map(|_| self.b.stateful(opcode, class, args.clone())).collect();
        let mut words = self.b.words(&parts);
        if lanes > 1 {
            words.truncate((lanes * lane_type.size() / 4) as usize);
        }
        let parts = self.b.pairs(&words);
        let drawn = if ty == Type::Bool { Val::Mask(lane_type, parts) } else { Val::Packed(parts) };
        if let Some(real) = self.group.real_lanes.filter(|_| self.options.traps) {
            return vec![self.copy_to_idle_lanes(&drawn, ty, real)];
        } else if lanes > 1 {
            return vec![drawn];
        }
        // The instruction's lanes are taken apart as if they were those of a group.
        self.group.lanes = 2;
        let scalars = (0..vars.len() as u32).map(|lane| Val::Same(self.lane(&drawn, ty, lane))).collect();
        self.group.lanes = 1;
        scalars
    }

    /// Lanes that stand for no trip repeat the last real one. With draws of their own, they could trap.
    fn copy_to_idle_lanes(&mut self, drawn: &Val, ty: Type, real: Value) -> Val {
        let mut lanes = self.each(drawn, ty);
        for lane in 1..lanes.len() {
            let is_idle = Val::Same(self.b.op_with(Cmpult, real, lane as u32 + 1));
            let chosen = self.select(&is_idle, &Val::Same(lanes[lane - 1]), &Val::Same(lanes[lane]), ty);
            lanes[lane] = self.first_lane(&chosen, ty);
        }
        Val::Each(lanes)
    }
}

//! `fill` and `copy`, as loops.

use super::Lowerer;
use super::value::{Location, Slice};
use crate::analysis::Affine;
use crate::diagnostics::Span;
use crate::front::check::tree;
use crate::front::fold::{self, binary, with};
use codelet_ir::loops::BinaryOp::*;
use codelet_ir::loops::{CompareOp, Expr, StmtKind};

/// Whether `to` lies after `from`, in one array.
fn is_after(to: &Location, from: &Location) -> Expr {
    let is_in_units = to.byte == from.byte;
    let [to, from] = [to, from].map(|it| match is_in_units {
        true => it.index.clone(),
        false => binary(Add, with(Mul, it.index.clone(), it.unit.size()), it.byte.clone()),
    });
    match Affine::from(&to).above(&Affine::from(&from)) {
        Some(gap) => fold::truth(gap > 0),
        None => fold::compare(CompareOp::Gt, to, from),
    }
}

impl Lowerer<'_> {
    pub(super) fn fill(&mut self, target: &tree::Expr, source: &tree::Expr, is_parallel: bool) {
        let slice = self.pinned(target).into_slice();
        let value = self.operand(source);
        let value = self.declare("value", false, value, source.at);
        let len = slice.len.clone().expect("it is not a bare pointer");
        self.repeat(len, is_parallel, |this, index| this.write_from(&slice.at(index), value, source));
    }

    /// The two may overlap.
    pub(super) fn copy_slice(&mut self, target: &tree::Expr, source: &tree::Expr, is_parallel: bool) {
        let [to, from] = [target, source].map(|view| self.pinned(view).into_slice().unnested());
        let message = "`copy` needs two slices of one shape";
        self.assert_equal(to.len.as_slice(), from.len.as_slice(), message);
        self.assert_equal(&to.inner, &from.inner, message);
        let (mut to, from) = (to.flat(), from.flat());
        to.len = to.len.or(from.len.clone());
        let may_overlap = to.start.array == from.start.array && !is_parallel;
        let condition = if may_overlap { is_after(&to.start, &from.start) } else { fold::truth(false) };
        let copy = |this: &mut Self, is_downwards| this.copy_elements(&to, &from, is_downwards, is_parallel, source.at);
        if let Some(is_downwards) = condition.as_const() {
            return copy(self, is_downwards == 1);
        }
        let [then, otherwise] = [true, false].map(|is_downwards| self.collect(|this| copy(this, is_downwards)).0);
        self.emit(StmtKind::If { condition, likely: None, then, otherwise });
    }

    fn copy_elements(&mut self, to: &Slice, from: &Slice, is_downwards: bool, is_parallel: bool, at: Span) {
        let len = to.len.clone().expect("one of the two has a length");
        self.repeat(len.clone(), is_parallel, |this, trip| {
            let index = if is_downwards { binary(Sub, with(Sub, len, 1), trip) } else { trip };
            this.write(&to.at(index.clone()), from.at(index), &to.element, at);
        });
    }
}

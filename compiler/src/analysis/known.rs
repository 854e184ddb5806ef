//! What is known at one point of a kernel: the values of variables, the outcomes of conditions, the ranges of
//! integers, and the elements that have been touched.
//!
//! A walk carries it forwards, and makes it forget whatever a statement changes.

use super::affine::{Affine, Exact};
use super::effects::{Effects, Reads};
use super::fold;
use super::forms::{is_word, mentions};
use super::ranges::Ranges;
use super::sharing::Sharing;
use codelet_ir::loops::{BinaryOp, CompareOp, Expr, ExprKind, Kernel, Place, Range, Stmt, UnaryOp, Var};
use codelet_ir::types::Type;
use std::rc::Rc;

/// Older entries are forgotten, so that long kernels take linear time.
const MOST_VALUES: usize = 128;
const MOST_TOUCHED: usize = 32;

/// A variable or a condition, and an expression that has its value.
pub struct Definition {
    name: Expr,
    pub value: Expr,
    /// The run of straight code in which it was made.
    pub run: u32,
    reads: Reads,
}

/// A load or the length of a row, which has been evaluated and so cannot fault.
pub(super) struct Touch {
    pub access: Expr,
    pub is_stored: bool,
    reads: Reads,
}

#[derive(Clone)]
pub struct Known {
    values: Vec<Rc<Definition>>,
    pub ranges: Ranges,
    /// The same with what `assert` says. That may be false on the tile, so it only shows that elements exist.
    pub(super) asserted: Option<Ranges>,
    pub(super) touched: Vec<Rc<Touch>>,
    /// The index of the loop around that the workers share.
    pub(super) shared_index: Option<Var>,
    pub sharing: Rc<Sharing>,
}

fn push_within<T>(list: &mut Vec<Rc<T>>, most: usize, entry: T) {
    if list.len() == most {
        list.remove(0);
    }
    list.push(Rc::new(entry));
}

impl Known {
    /// At the start of a kernel, whose signature gives `ranges`.
    pub fn at_entry(kernel: &Kernel, ranges: Ranges) -> Known {
        let sharing = Rc::new(Sharing::of(kernel));
        Known { values: Vec::new(), ranges, asserted: None, touched: Vec::new(), shared_index: None, sharing }
    }

    fn all_ranges(&mut self) -> impl Iterator<Item = &mut Ranges> {
        [&mut self.ranges].into_iter().chain(&mut self.asserted)
    }

    /// That of a variable or a condition.
    pub fn definition(&self, name: &Expr) -> Option<&Definition> {
        self.values.iter().rev().find(|entry| entry.name == *name).map(|entry| &**entry)
    }

    /// Whether a power of two divides `sum`, by what is known of its variables or of their values.
    pub fn is_multiple(&self, sum: &Affine, of: u32) -> bool {
        let value = |var| {
            let mut names = self.values.iter().rev();
            names.find(|entry| entry.name.kind == ExprKind::Var(var)).map(|entry| Affine::from(&entry.value))
        };
        let divides = |(factors, coefficient): &(Vec<Expr>, i32)| {
            let term = Affine::product(factors.clone(), *coefficient);
            self.ranges.is_multiple(&term, of) || self.ranges.is_multiple(&Affine::of(&term.to_expr(), &value), of)
        };
        (sum.constant as u32).is_multiple_of(of) && sum.terms.iter().all(divides)
    }

    fn name(&mut self, name: Expr, value: Expr, run: u32) {
        let reads = Reads::of([&name, &value]);
        push_within(&mut self.values, MOST_VALUES, Definition { name, value, run, reads });
    }

    pub fn assign(&mut self, var: Var, value: &Expr, run: u32) {
        self.forget(&Effects { assigned: [var].into(), ..Effects::default() });
        if mentions(value, var) {
            return;
        }
        let name = Expr::var(value.ty, var);
        if is_word(value.ty) && !matches!(value.kind, ExprKind::Load(_) | ExprKind::Const(_) | ExprKind::Var(_)) {
            let gap = Exact::factor(name.clone()).minus(&self.ranges.exact(value));
            for ranges in self.all_ranges() {
                ranges.learn_not_negative(gap.clone());
                ranges.learn_not_negative(gap.scaled(-1));
            }
        }
        self.name(name, value.clone(), run);
    }

    pub fn store(&mut self, place: &Place, ty: Type) {
        let effects = Effects { stored: [place.array].into(), ..Effects::default() };
        self.touch(Expr::new(ty, ExprKind::Load(Box::new(place.clone()))), true);
        let mut may_meet = |part: &Expr| match &part.kind {
            ExprKind::Load(other) => other.array == place.array && gap(other, place).is_none_or(|gap| gap == 0),
            _ => false,
        };
        self.values.retain(|entry| {
            entry.reads.survives(&effects) || !(entry.name.any(&mut may_meet) || entry.value.any(&mut may_meet))
        });
        self.touched.retain(|entry| entry.reads.survives(&effects));
        self.all_ranges().for_each(|ranges| ranges.forget(&effects));
    }

    /// Notes the accesses of an expression that has been evaluated.
    pub fn evaluate(&mut self, expr: &Expr) {
        expr.walk(&mut |part| {
            let is_access = matches!(part.kind, ExprKind::Load(_) | ExprKind::Len(_, Some(_)));
            if is_access && !self.touched.iter().any(|touch| touch.access == *part) {
                self.touch(part.clone(), false);
            }
        });
    }

    fn touch(&mut self, access: Expr, is_stored: bool) {
        let reads = Reads::of(access.operands());
        push_within(&mut self.touched, MOST_TOUCHED, Touch { access, is_stored, reads });
    }

    /// Notes the outcome of a condition.
    pub fn learn(&mut self, condition: &Expr, holds: bool) {
        match &condition.kind {
            ExprKind::Unary(UnaryOp::Not, inverse) => self.learn(inverse, !holds),
            ExprKind::Binary(op @ (BinaryOp::And | BinaryOp::Or), a, b) if holds == (*op == BinaryOp::And) => {
                self.learn(a, holds);
                self.learn(b, holds);
            }
            _ => {
                if let ExprKind::Compare(CompareOp::Eq, name, value) = &condition.kind
                    && holds
                    && name.ty.is_integer()
                    && matches!((&name.kind, &value.kind), (ExprKind::Var(_), ExprKind::Const(_)))
                {
                    self.name((**name).clone(), (**value).clone(), 0);
                }
                self.all_ranges().for_each(|ranges| ranges.learn(condition, holds));
                self.name(condition.clone(), fold::truth(holds), 0);
            }
        }
    }

    pub fn learn_asserted(&mut self, condition: &Expr) {
        self.asserted.get_or_insert_with(|| self.ranges.clone()).learn(condition, true);
    }

    pub fn forget(&mut self, effects: &Effects) {
        self.values.retain(|entry| entry.reads.survives(effects));
        // After a barrier, an element may be another worker's.
        self.touched.retain(|entry| entry.reads.survives(effects) && !effects.waits);
        self.all_ranges().for_each(|ranges| ranges.forget(effects));
    }

    /// Keeps what is known on another path to here too.
    pub fn meet(&mut self, other: &Known) {
        self.values.retain(|entry| other.values.iter().any(|theirs| Rc::ptr_eq(entry, theirs)));
        self.touched.retain(|entry| other.touched.iter().any(|theirs| Rc::ptr_eq(entry, theirs)));
        self.ranges.meet(&other.ranges);
        if let Some(asserted) = &mut self.asserted {
            asserted.meet(other.asserted.as_ref().unwrap_or(&other.ranges));
        }
    }

    /// What is known at the top of every trip of a loop that starts here.
    pub fn inside(&self, range: Option<&Range>, body: &[Stmt]) -> Known {
        let mut inside = self.clone();
        if let Some(range) = range {
            let own = Effects { assigned: [range.index].into(), ..Effects::default() };
            inside.forget(&own);
            if !own.changes(&range.start) && !own.changes(&range.end) {
                inside.all_ranges().for_each(|ranges| ranges.learn_range(range));
            }
            if range.grain.is_some() {
                inside.shared_index = Some(range.index);
            }
        }
        inside.forget(&Effects::of_whole_trip(body));
        inside
    }
}

/// How many elements `b` lies above `a`, if that is known.
pub fn gap(a: &Place, b: &Place) -> Option<i32> {
    if a.array != b.array || a.row != b.row {
        return None;
    }
    Affine::from(&b.index).above(&Affine::from(&a.index))
}

//! Arrays with several sides, and the lengths and sides that parameters are declared with.

use super::checked::Checked;
use super::known::{Known, Term};
use super::tree::{Expr, ExprKind};
use super::types::{ExprType, Ty};
use super::{Check, Checker};
use crate::diagnostics::Code;
use crate::front::fold;
use crate::front::syntax::ast;
use codelet_ir::loops::BinaryOp;
use codelet_ir::types::Type;

/// The sides of a view and of the arrays in it, outermost first. That of a bare pointer is `None`.
pub fn sides_of(value: &Checked) -> Vec<Option<Term>> {
    let mut sides = vec![value.known.len().cloned()];
    sides.extend(value.known.inner_sides().iter().cloned().map(Some));
    let mut element = value.ty().element();
    while let Some(Ty::Array(inner, len)) = element {
        sides.push(Some(fold::number(*len)));
        element = Some(inner);
    }
    sides
}

impl<'a> Checker<'a> {
    /// All the elements of an array with several sides, or of nested arrays, as one slice. Anything else stays as it is.
    pub(super) fn flat(&mut self, value: Checked) -> Checked {
        let Some((2.., element)) = value.ty().peel().filter(|_| value.ty().is_contiguous()) else { return value };
        let sides: Option<Vec<Term>> = sides_of(&value).into_iter().collect();
        let len = sides.and_then(|sides| sides.into_iter().reduce(|a, b| fold::binary(BinaryOp::Mul, a, b)));
        let len = len.map(|len| self.pass.symbols.bounded(len));
        let (ty, at, whole) = (ExprType::Slice(element.clone()), value.at, value.expr.at);
        let known = Known::slice(self.pass.symbols.fresh(Type::U32), None, len);
        let mut flat = Checked { at, known, ..value.wrap(whole, ExprKind::Flat) };
        flat.expr.ty = ty;
        flat
    }

    /// Checks the `n` of a parameter `[T; n]`, or its sides, which are then those that the body sees.
    pub(super) fn declared_sides(&mut self, param: &'a ast::Param) -> Check<Vec<Option<Expr>>> {
        let mut value = self.local(param.name.at)?;
        if param.ty.sides().is_empty() || !value.ty().is_contiguous() {
            return Ok(Vec::new());
        }
        let mut side = |side: &'a ast::Expr| self.as_statement(side, |this| this.index(side));
        let sides = param.ty.sides().into_iter().map(|given| given.map(&mut side).transpose());
        let sides = sides.collect::<Check<Vec<Option<Checked>>>>();
        let sides = sides.inspect_err(|failed| drop(self.pass.bound.insert(param.name.at, Err(*failed))))?;
        let (found, mut terms) = (sides_of(&value), Vec::new());
        for (position, side) in sides.iter().enumerate() {
            terms.push(match side.as_ref().map(Checked::term) {
                Some(term) if fold::can_fault(term) && found.get(position) != Some(&Some(term.clone())) => {
                    self.hold(term)
                }
                Some(term) => term.clone(),
                None => found[position].clone().expect("the caller has checked that the argument has this side"),
            });
        }
        if let (Known::Memory(memory), [len]) = (&mut value.known, &terms[..]) {
            if memory.len.replace(len.clone()).as_ref() != Some(len)
                && let Some(element) = value.ty().element()
            {
                value.expr.ty = ExprType::Slice(element.clone());
            }
        } else if let (Some(memory), Some((_, element))) = (value.known.memory(), value.ty().peel()) {
            let ty = ExprType::Shaped(element.clone(), terms.len());
            (value.known, value.expr.ty) = (Known::view(memory.address.clone(), terms), ty);
        }
        self.pass.bound.insert(param.name.at, Ok(value));
        Ok(sides.into_iter().map(|side| side.map(|side| side.expr)).collect())
    }

    /// Refuses an argument whose constant sides do not suit those of its parameter. Only the first may be longer.
    pub(super) fn check_sides(&mut self, name: &str, declared: &[Option<Expr>], value: &Checked) -> Check<()> {
        let mut declared: Vec<Option<u32>> = declared.iter().map(|side| side.as_ref()?.constant).collect();
        let found = sides_of(value);
        if found.len() == 1 && declared.len() > 1 {
            declared = vec![declared.into_iter().try_fold(1u32, |all, side| Some(all.saturating_mul(side?)))];
        }
        for (position, (declared, found)) in declared.into_iter().zip(found).enumerate() {
            let message = match declared.zip(found.and_then(|found| found.as_const())) {
                Some((least, len)) if position == 0 && len < least => {
                    format!("this is shorter than `{name}` is declared to be")
                }
                Some((side, found)) if position > 0 && side != found => {
                    format!("this has a side of {found} where `{name}` is declared with {side}")
                }
                _ => continue,
            };
            return self.error(Code::OutOfRange, value.at, message);
        }
        Ok(())
    }
}

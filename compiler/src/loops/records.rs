//! Scalar replacement: gives the members of a record that is packed into words variables of their own.
//!
//! The front end keeps a record of mixed types as it lies in memory, and shifts and masks its members in and out.
//! Each part of a word that is read gets a variable, assigned wherever the word is. The word then mostly dies.

use crate::analysis::assigned_in;
use crate::analysis::fold::{self, with};
use crate::analysis::forms::is_loop;
use codelet_ir::loops::build::Builder;
use codelet_ir::loops::{BinaryOp, Block, Expr, ExprKind, Kernel, StmtKind, Var, walk, walk_exprs, walk_mut};
use codelet_ir::types::Type;
use std::collections::{BTreeMap, BTreeSet};

/// A value of type `ty` that lies `shift` bits up in a word.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Member {
    word: Var,
    shift: u32,
    ty: Type,
}

pub fn split_records(kernel: &mut Kernel) {
    let body = kernel.body.as_deref().unwrap_or_default();
    let (mut read, mut in_loops) = (BTreeSet::new(), BTreeSet::new());
    walk_exprs(body, &mut |expr| read.extend(as_member(expr)));
    if read.is_empty() {
        return;
    }
    // For each word its values, or `None` if something other than an assignment gives it one.
    let mut values: BTreeMap<Var, Option<Vec<&Expr>>> = BTreeMap::new();
    walk(body, &mut |stmt| {
        match &stmt.kind {
            StmtKind::Assign(var, value) => {
                values.entry(*var).or_insert(Some(Vec::new())).iter_mut().for_each(|all| all.push(value))
            }
            _ => values.extend(stmt.assigned().into_iter().map(|var| (var, None))),
        }
        if is_loop(stmt) {
            in_loops.extend(assigned_in(std::slice::from_ref(stmt)));
        }
    });
    let wanted = read.into_iter().filter(|member| in_loops.contains(&member.word));
    let members: BTreeSet<Member> = wanted.filter_map(|member| with_sources(member, &values)).flatten().collect();
    let names = members.into_iter().map(|member| {
        let name = kernel.vars[member.word.0 as usize].name.clone();
        (member, kernel.new_var(name, member.ty))
    });
    let names: BTreeMap<Member, Var> = names.collect();
    Builder::replace(kernel, |builder, stmt| {
        let StmtKind::Assign(word, value) = &stmt.kind else { return None };
        let (mut out, mut updates) = (Block::new(), Block::new());
        for (member, var) in names.iter().filter(|entry| entry.0.word == *word) {
            let part = extract(value, member.shift, member.ty, &mut |source| Expr::var(source.ty, names[&source]))?;
            let part = builder.bind(&mut out, "member", part);
            updates.push(builder.assign(*var, part));
        }
        Some([out, vec![stmt.clone()], updates].concat())
    });
    walk_mut(kernel.body.as_deref_mut().unwrap_or_default(), &mut |stmt| {
        stmt.exprs_mut().into_iter().for_each(|expr| read_members(expr, &names));
    });
}

fn read_members(expr: &mut Expr, names: &BTreeMap<Member, Var>) {
    match as_member(expr).and_then(|member| names.get(&member)) {
        Some(var) => expr.kind = ExprKind::Var(*var),
        None => expr.operands_mut().into_iter().for_each(|operand| read_members(operand, names)),
    }
}

/// `member` and the members that it is copied from, if each is only ever packed from a value of its own.
fn with_sources(member: Member, values: &BTreeMap<Var, Option<Vec<&Expr>>>) -> Option<BTreeSet<Member>> {
    let (mut found, mut work) = (BTreeSet::new(), vec![member]);
    while let Some(member) = work.pop() {
        if !found.insert(member) {
            continue;
        }
        for value in values.get(&member.word)?.as_ref()? {
            extract(value, member.shift, member.ty, &mut |source| {
                work.push(source);
                Expr::var(source.ty, source.word)
            })?;
        }
    }
    Some(found)
}

/// The member that `expr` reads, if that is all it does.
fn as_member(expr: &Expr) -> Option<Member> {
    let mut word = expr;
    if let ExprKind::Bitcast(bits) | ExprKind::Convert(bits) = &word.kind
        && bits.ty.size() == expr.ty.size()
        && (matches!(word.kind, ExprKind::Bitcast(_)) || expr.ty.is_signed())
    {
        word = bits;
    }
    if let ExprKind::Convert(wide) = &word.kind
        && word.ty.is_integer()
        && wide.ty.size() > word.ty.size()
    {
        word = wide;
    }
    let is_part = word.ty != expr.ty && is_unsigned(word.ty);
    let (word, shift) = match &word.kind {
        ExprKind::Binary(BinaryOp::Shr, word, shift) => (&**word, shift.as_const()?),
        _ => (word, 0),
    };
    let ExprKind::Var(var) = word.kind else { return None };
    (is_part && shift < word.ty.bits() && shift + expr.ty.bits() <= word.ty.bits()).then_some(Member {
        word: var,
        shift,
        ty: expr.ty,
    })
}

fn is_unsigned(ty: Type) -> bool {
    ty.is_integer() && !ty.is_signed()
}

/// The value of type `ty` that lies `shift` bits up in `word`, without the shifts and masks that put it there.
fn extract(word: &Expr, shift: u32, ty: Type, name: &mut dyn FnMut(Member) -> Expr) -> Option<Expr> {
    let zero = Expr::constant(ty, 0);
    if shift >= word.ty.bits() && is_unsigned(word.ty) {
        return Some(zero);
    }
    if shift + ty.bits() > word.ty.bits() {
        return None;
    }
    match &word.kind {
        ExprKind::Const(bits) => Some(Expr::constant(ty, bits >> shift)),
        ExprKind::Bitcast(value) if value.ty == ty => Some((**value).clone()),
        _ if word.ty == ty => Some(word.clone()),
        ExprKind::Var(var) if is_unsigned(word.ty) => Some(name(Member { word: *var, shift, ty })),
        ExprKind::Convert(value) if value.ty.is_integer() && word.ty.is_integer() => extract(value, shift, ty, name)
            .or_else(|| (shift == 0 && ty.is_integer()).then(|| fold::convert((**value).clone(), ty))),
        ExprKind::Binary(BinaryOp::Shl, value, count) => match count.as_const()? % word.ty.bits() {
            count if count <= shift => extract(value, shift - count, ty, name),
            count => (count >= shift + ty.bits()).then_some(zero),
        },
        ExprKind::Binary(BinaryOp::And, value, mask) => match mask.as_const()? >> shift & ty.mask() {
            0 => Some(zero),
            kept if kept == ty.mask() => extract(value, shift, ty, name),
            _ => None,
        },
        ExprKind::Binary(BinaryOp::Or, a, b) => {
            let (a, b) = (extract(a, shift, ty, name)?, extract(b, shift, ty, name)?);
            if a == zero { Some(b) } else { (b == zero).then_some(a) }
        }
        ExprKind::Select(condition, a, b) => {
            Some(Expr::select((**condition).clone(), extract(a, shift, ty, name)?, extract(b, shift, ty, name)?))
        }
        ExprKind::Load(_) if ty.is_float() && is_unsigned(word.ty) => {
            Some(fold::bitcast(fold::convert(with(BinaryOp::Shr, word.clone(), shift), fold::unsigned(ty)), ty))
        }
        _ => None,
    }
}

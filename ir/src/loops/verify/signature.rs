//! The rules of signatures.

use super::{Checked, Checker, MAX_LOCAL_BYTES, require};
use crate::loops::{Expr, ExprKind};
use crate::signature::{Access, Dimension, Extent, Field, MOST_SIDES, Shape};
use crate::types::Type;
use rustc_hash::FxHashSet;

impl Checker<'_> {
    pub(super) fn signature(&mut self) -> Checked {
        let signature = &self.kernel.signature;
        let bytes: u64 = self.kernel.locals.iter().map(|local| u64::from(local.len) * u64::from(local.ty.size())).sum();
        require!(bytes <= MAX_LOCAL_BYTES, "the local arrays take more than {MAX_LOCAL_BYTES} bytes");
        if let Some(convention) = signature.kind.convention() {
            require!(convention.arguments.len() == signature.fields.len(), "each argument needs a home");
        }
        for &(a, b) in &signature.apart {
            self.field(a).and(self.field(b))?;
        }
        let mut names = FxHashSet::default();
        for field in &signature.fields {
            self.at = field.at;
            require!(names.insert(&field.name), "two fields are called `{}`", field.name);
            self.declaration(field)?;
        }
        for (condition, at) in &signature.requires {
            self.at = *at;
            self.over_fields(condition, Type::Bool)?;
        }
        Ok(())
    }

    fn declaration(&self, field: &Field) -> Checked {
        let name = &field.name;
        require!(field.align.is_power_of_two(), "the alignment of `{name}` is not a power of two");
        require!(field.shape != Shape::Member || field.access == Access::In, "the member `{name}` is written");
        require!((1..=1 << 20).contains(&field.units()), "a record of `{name}` is empty or too large");
        for member in field.record.iter().flat_map(|record| &record.members) {
            let end = u64::from(member.offset) + u64::from(member.len.unwrap_or(1)) * u64::from(member.ty.size());
            require!(end <= field.element_size().into(), "`{}` lies outside a record of `{name}`", member.name);
        }
        if !field.sides.is_empty() {
            let is_computed = matches!(field.shape, Shape::Vector(Dimension { extent: Extent::Computed(_), .. }));
            require!(is_computed, "`{name}` has sides, so it must be a vector with a length");
            require!((2..=MOST_SIDES).contains(&field.sides.len()), "`{name}` must have 2 to {MOST_SIDES} sides");
            field.sides.iter().try_for_each(|side| self.over_fields(side, Type::U32))?;
        }
        for (depth, dimension) in field.shape.dimensions().into_iter().enumerate() {
            match &dimension.extent {
                Extent::Stored | Extent::Unknown => {}
                Extent::Computed(length) => self.over_fields(length, Type::U32)?,
                Extent::Like(other) => {
                    let model = self.field(*other)?.shape.dimensions().get(depth).map(|model| &model.extent);
                    let is_own = model.is_some_and(|extent| !matches!(extent, Extent::Like(_)));
                    require!(is_own, "`{name}` is like a field that has no such length of its own");
                }
            }
        }
        Ok(())
    }

    fn over_fields(&self, expr: &Expr, ty: Type) -> Checked {
        let runs = expr.any(&mut |part| matches!(part.kind, ExprKind::Var(_) | ExprKind::Load(_) | ExprKind::WorkerId));
        require!(!runs, "a signature may use only members and lengths");
        self.typed(expr, ty)
    }
}

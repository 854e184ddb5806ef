//! Rewrites the Loop IR into the shapes that lowering handles best, keeping its meaning.

mod copies;
mod flatten;
mod jam;
mod pitches;
mod promote;
mod restructure;
mod unswitch;

use super::Options;
use super::shape::Shape;
use codelet_ir::loops::build::Builder;
use codelet_ir::loops::{Kernel, StmtKind, lockstep, reduce};

pub fn prepare(kernel: &Kernel, options: &Options) -> Kernel {
    let mut kernel = kernel.clone();
    copies::propagate_copies(&mut kernel);
    restructure::straighten_exits(&mut kernel);
    if !options.optimise_for_size {
        unswitch::specialise_small_counts(&mut kernel);
        restructure::unroll_short_loops(&mut kernel);
        unswitch::unswitch(&mut kernel);
    }
    flatten::convert_ifs(&mut kernel);
    promote::keep_elements_in_variables(&mut kernel);
    if !options.optimise_for_size {
        jam::interchange(&mut kernel);
        pitches::version_nests(&mut kernel);
    }
    expand_what_cannot_run_in_lanes(&mut kernel);
    kernel
}

/// A lockstep loop or a reduction that does not vectorise becomes the plain loop that defines it.
fn expand_what_cannot_run_in_lanes(kernel: &mut Kernel) {
    Builder::replace(kernel, |builder, stmt| {
        let fits = |lanes: u32, grain: Option<u32>| {
            Shape::of(builder.kernel, stmt).is_ok_and(|shape| shape.most_lanes >= lanes)
                && grain.is_none_or(|grain| grain == lanes)
        };
        match &stmt.kind {
            StmtKind::For(each) if each.lockstep > 1 && !fits(each.lockstep, each.range.grain) => {
                Some(lockstep::lockstep_loop(builder, each))
            }
            StmtKind::Reduce(fold) if !fits(fold.lanes, fold.range.grain) => Some(reduce::reduce_loop(builder, fold)),
            _ => None,
        }
    });
}

//! Groups the accesses of a loop that move through an array together.

use crate::analysis::{Access, Affine, LoopFacts};
use codelet_ir::loops::{Expr, ExprKind, Place, Var};
use codelet_ir::wide::{Cell, Motion, Plan, Stream, Wide};

/// The accesses of one stream are at most this far from its first one.
const MOST_DISTANCE: u32 = 1 << 16;

pub struct Streams<'a> {
    pub streams: Vec<Stream>,
    /// The cell of each access that has one.
    cells: Vec<(&'a Place, Cell)>,
}

/// How a sum moves with the loop's index, and with the `row` index of a nest. `None` if it does not move evenly.
pub fn motion(sum: &Affine, facts: &LoopFacts, row: Option<Var>) -> Option<Motion> {
    let (stride, rest) = sum.split(facts.index)?;
    let (pitch, rest) = row.map_or(Some((Affine::number(0), rest.clone())), |row| rest.split(row))?;
    let is_even = [&stride, &pitch, &rest].into_iter().flat_map(Affine::factors).all(|part| facts.is_invariant(part));
    is_even.then(|| Motion { first: sum.to_expr(), stride: stride.to_expr(), pitch: pitch.to_expr() })
}

impl<'a> Streams<'a> {
    /// Accesses that do not move get streams only `with_fixed`.
    pub fn find(facts: &LoopFacts<'a>, row: Option<Var>, with_fixed: bool) -> Streams<'a> {
        let mut groups: Vec<(&Access, Vec<(&'a Place, i32)>)> = Vec::new();
        let mut found = Streams { streams: Vec::new(), cells: Vec::new() };
        for access in &facts.accesses {
            let moves = |motion: Motion| [motion.stride, motion.pitch].iter().any(|step| step.as_const() != Some(0));
            let is_steady = access.linear.is_some() && access.place.row.iter().all(|row| facts.is_invariant(row));
            if !is_steady || !motion(&access.index, facts, row).is_some_and(|motion| with_fixed || moves(motion)) {
                continue;
            }
            if let Some((members, gap)) =
                groups.iter_mut().find_map(|(first, members)| Some((members, gap(first, access)?)))
            {
                members.push((access.place, gap));
            } else {
                groups.push((access, vec![(access.place, 0)]));
            }
        }
        for (first, members) in groups {
            let (lowest, stream) = (members.iter().map(|(_, gap)| *gap).min().unwrap_or(0), found.streams.len());
            let Some(motion) = motion(&first.index.plus(&Affine::number(lowest)), facts, row) else { continue };
            found.cells.extend(
                members.into_iter().map(|(place, gap)| (place, Cell { stream, offset: (gap - lowest) as u32 })),
            );
            found.streams.push(Stream { array: first.place.array, row: first.place.row.clone(), motion });
        }
        found
    }

    /// `place` points into the loop's body.
    pub fn cell(&self, place: &Place) -> Option<Cell> {
        self.cells.iter().find(|(other, _)| std::ptr::eq(*other, place)).map(|(_, cell)| *cell)
    }

    /// A plan knows a place by how it is written, so one that names a variable of the body stays checked.
    pub fn into_plan(self, wide: Option<Wide>, facts: &LoopFacts) -> Plan {
        let mut is_own = |part: &Expr| matches!(part.kind, ExprKind::Var(var) if facts.assigned.contains(&var));
        let plain = self.cells.iter().filter(|(place, _)| !place.exprs().into_iter().any(|expr| expr.any(&mut is_own)));
        let places = plain.map(|(place, cell)| ((*place).clone(), *cell));
        Plan { places: places.collect(), streams: self.streams, wide, nest: None }
    }
}

/// How many elements `b` lies after `a`, if that is the same on every trip.
fn gap(a: &Access, b: &Access) -> Option<i32> {
    let ((stride, offset), (other_stride, other_offset)) = (a.linear.as_ref()?, b.linear.as_ref()?);
    let together = a.place.array == b.place.array && a.place.row == b.place.row && stride == other_stride;
    together.then(|| other_offset.above(offset))?.filter(|gap| gap.unsigned_abs() <= MOST_DISTANCE)
}

//! Groups the accesses of a loop that move through an array together.

use crate::analysis::{Access, Affine, LoopFacts};
use codelet_ir::loops::{Expr, Place};
use codelet_ir::types::Type;
use codelet_ir::wide::{Cell, Plan, Stream, Wide};

/// The accesses of one stream are at most this far from its first one.
const MOST_DISTANCE: u32 = 1 << 16;

pub struct Streams<'a> {
    pub streams: Vec<Stream>,
    /// The cell of each access that has one.
    cells: Vec<(&'a Place, Cell)>,
    others: Vec<&'a Place>,
}

impl<'a> Streams<'a> {
    /// Accesses that do not move get streams only `with_fixed`.
    pub fn find(facts: &LoopFacts<'a>, with_fixed: bool) -> Streams<'a> {
        let mut groups: Vec<(&Access, Vec<(&'a Place, i32)>)> = Vec::new();
        let mut found = Streams { streams: Vec::new(), cells: Vec::new(), others: Vec::new() };
        for access in &facts.accesses {
            if access.linear.is_none() || (access.stride() == Some(0) && !with_fixed) {
                found.others.push(access.place);
            } else if let Some((members, gap)) =
                groups.iter_mut().find_map(|(first, members)| Some((members, gap(first, access)?)))
            {
                members.push((access.place, gap));
            } else {
                groups.push((access, vec![(access.place, 0)]));
            }
        }
        let index = Affine::factor(Expr::var(Type::U32, facts.index));
        for (first, members) in groups {
            let Some((stride, offset)) = &first.linear else { continue };
            let (lowest, stream) = (members.iter().map(|(_, gap)| *gap).min().unwrap_or(0), found.streams.len());
            found.cells.extend(
                members.into_iter().map(|(place, gap)| (place, Cell { stream, offset: (gap - lowest) as u32 })),
            );
            found.streams.push(Stream {
                array: first.place.array,
                row: first.place.row.clone(),
                first: stride.times(&index).plus(offset).plus(&Affine::number(lowest)).to_expr(),
                stride: stride.to_expr(),
            });
        }
        found
    }

    /// `place` points into the loop's body.
    pub fn cell(&self, place: &Place) -> Option<Cell> {
        self.cells.iter().find(|(other, _)| std::ptr::eq(*other, place)).map(|(_, cell)| *cell)
    }

    /// A plan knows a place by how it is written, so one that stands for several elements stays checked.
    pub fn into_plan(self, wide: Option<Wide>) -> Plan {
        let is_plain = |place: &Place, cell: Cell| {
            !self.others.contains(&place)
                && self.cells.iter().all(|(other, other_cell)| *other_cell == cell || *other != place)
        };
        let places = self
            .cells
            .iter()
            .filter(|(place, cell)| is_plain(place, *cell))
            .map(|(place, cell)| ((*place).clone(), *cell));
        Plan { places: places.collect(), streams: self.streams, wide }
    }
}

/// How many elements `b` lies after `a`, if that is the same on every trip.
fn gap(a: &Access, b: &Access) -> Option<i32> {
    let ((stride, offset), (other_stride, other_offset)) = (a.linear.as_ref()?, b.linear.as_ref()?);
    let together = a.place.array == b.place.array && a.place.row == b.place.row && stride == other_stride;
    together.then(|| other_offset.minus(offset).as_constant())?.filter(|gap| gap.unsigned_abs() <= MOST_DISTANCE)
}

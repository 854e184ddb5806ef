//! Groups the accesses of a loop that move through an array together.

use crate::analysis::{Access, Affine, LoopFacts};
use codelet_ir::loops::build::count;
use codelet_ir::loops::{Expr, ExprKind, Place, Var};
use codelet_ir::types::Type;
use codelet_ir::wide::{Cell, Jump, Motion, Plan, Stream, Wide};

/// The accesses of one stream are at most this far from its first one.
const MOST_DISTANCE: u32 = 1 << 16;

pub struct Streams<'a> {
    pub streams: Vec<Stream>,
    /// The cell of each access that has one.
    cells: Vec<(&'a Place, Cell)>,
}

/// How a sum moves with the loop's index, and with the `others` of its nest. `None` if it does not move evenly.
pub fn motion(sum: &Affine, facts: &LoopFacts, others: &[Var]) -> Option<Motion> {
    let (stride, mut rest) = sum.split(facts.index)?;
    let mut pitches = Vec::new();
    for &index in others {
        let (pitch, remainder) = rest.split(index)?;
        pitches.push(pitch);
        rest = remainder;
    }
    if !pitches.iter().chain([&stride, &rest]).flat_map(Affine::factors).all(|part| facts.is_invariant(part)) {
        return None;
    }
    Some(Motion {
        first: sum.to_expr(),
        stride: stride.to_expr(),
        pitches: pitches.iter().map(Affine::to_expr).collect(),
    })
}

/// The motion of an access that stays in one row of its array.
pub fn motion_of(access: &Access, facts: &LoopFacts, others: &[Var]) -> Option<Motion> {
    if !access.place.row.iter().all(|row| facts.is_invariant(row)) {
        return None;
    }
    motion(&access.index, facts, others)
}

impl<'a> Streams<'a> {
    /// Accesses that do not move get streams only `with_fixed`.
    pub fn find(facts: &LoopFacts<'a>, others: &[Var], with_fixed: bool) -> Streams<'a> {
        let mut groups: Vec<(&Access, Vec<(&'a Place, i32)>)> = Vec::new();
        let mut found = Streams { streams: Vec::new(), cells: Vec::new() };
        let moves = |motion: Motion| motion.pitches.iter().chain([&motion.stride]).any(|by| by.as_const() != Some(0));
        for access in &facts.accesses {
            if !motion_of(access, facts, others).is_some_and(|motion| with_fixed || moves(motion)) {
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
            let Some(motion) = motion(&first.index.plus(&Affine::number(lowest)), facts, others) else { continue };
            found.cells.extend(
                members.into_iter().map(|(place, gap)| (place, Cell { stream, offset: (gap - lowest) as u32 })),
            );
            found.streams.push(Stream {
                array: first.place.array,
                row: first.place.row.clone(),
                motion,
                is_sparse: false,
                jump: None,
            });
        }
        found
    }

    /// Gives streams to the accesses of a nest that start each row at a loaded position, as in `table[ids[row] * n + i]`.
    pub fn add_jumps(&mut self, facts: &LoopFacts<'a>, row: Var) {
        for access in &facts.accesses {
            let Some(stream) = self.jumping(access, facts, row) else { continue };
            let nth = self.streams.iter().position(|other| *other == stream).unwrap_or_else(|| {
                self.streams.push(stream);
                self.streams.len() - 1
            });
            self.cells.push((access.place, Cell { stream: nth, offset: 0 }));
        }
    }

    fn jumping(&self, access: &Access, facts: &LoopFacts, row: Var) -> Option<Stream> {
        let (loaded, by) =
            access.index.factors().find_map(|factor| Some((factor, self.row_value(factor, facts, row)?)))?;
        // The row's index stands in for the loaded value, so that the scale comes out as a pitch.
        let mut index = access.index.clone();
        for factor in index.terms.iter_mut().flat_map(|term| &mut term.0) {
            if factor == loaded {
                *factor = Expr::var(Type::U32, row);
            } else if factor.kind == ExprKind::Var(row) {
                return None;
            }
        }
        let Motion { stride, mut pitches, .. } = motion(&index, facts, &[row])?;
        if stride.as_const() != Some(1) || !access.place.row.iter().all(|row| facts.is_invariant(row)) {
            return None;
        }
        let motion = Motion { first: index.split(row)?.1.to_expr(), stride, pitches: vec![count(0)] };
        let jump = Some(Jump { by, scale: pitches.remove(0) });
        Some(Stream { array: access.place.array, row: access.place.row.clone(), motion, is_sparse: false, jump })
    }

    /// The cell of an integer that is loaded once for each row, and needs no sign extension.
    fn row_value(&self, factor: &Expr, facts: &LoopFacts, row: Var) -> Option<Cell> {
        let load = match &factor.kind {
            ExprKind::Convert(narrow) if matches!(narrow.ty, Type::U8 | Type::U16) => narrow,
            _ => factor,
        };
        let ExprKind::Load(place) = &load.kind else { return None };
        let stays = motion(&Affine::from(&place.index), facts, &[row])?.constant_stride() == Some(0);
        if !stays || facts.stored.contains(&place.array) {
            return None;
        }
        self.cells.iter().find(|(other, _)| *other == &**place).map(|(_, cell)| *cell)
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
    if a.place.array != b.place.array || a.place.row != b.place.row {
        return None;
    }
    b.index.above(&a.index).filter(|gap| gap.unsigned_abs() <= MOST_DISTANCE)
}

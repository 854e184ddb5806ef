//! Turns the accesses of a loop whose index is linear in the trip into pointers that advance.

use super::Lowering;
use super::flow::Slot;
use crate::analysis::{Access, Affine, LoopFacts, is_harmless};
use crate::tile::build::Facts;
use crate::tile::mir::Value;
use codelet_ir::isa::Opcode::*;
use codelet_ir::loops::{Array, Expr, ExprKind, Var};
use codelet_ir::types::Type;
use std::collections::BTreeSet;

/// More pointers than this would crowd the registers, so those with one stride then share one.
const OWN_POINTERS: usize = 4;
/// Accesses further apart than this, in elements, get pointers of their own.
const REACH: i32 = 1000;

pub type StreamId = usize;

#[derive(Clone)]
pub struct Stream {
    pub array: Array,
    /// Bytes in an element.
    pub size: u32,
    pub pointer: Slot,
    /// If the pointer is another stream's: what to add to it.
    pub base: Option<Value>,
    /// Bytes from one trip to the next.
    pub step: Value,
    /// The same in elements, if it is a constant.
    pub stride: Option<i32>,
    pub stores: u32,
    /// Whether its accesses are at more than one offset.
    pub is_offset: bool,
    /// Whether it has an access to each element that its stride passes, as to the channels of a record.
    pub is_dense: bool,
    /// Whether nothing in the loop writes the array.
    pub is_read_only: bool,
    /// How far the pointer now lies below the stream, so as to be aligned.
    pub bias: u32,
    /// Whether a misaligned load takes the aligned ones around it, one of which the trip before has made.
    pub is_windowed: bool,
    /// Whether two groups are being lowered, which one load serves.
    pub is_read_by_quads: bool,
    /// For the loads now being lowered.
    pub read_ahead: u8,
}

#[derive(Clone, Copy)]
pub struct Route {
    pub stream: StreamId,
    /// In bytes above the stream.
    pub offset: u32,
    /// Whether every trip also loads the element above, and the element below.
    pub has_neighbour: [bool; 2],
}

/// The accesses that will make up one stream.
pub struct StreamPlan<'f, 'a> {
    /// Each with its offset in elements from the lowest.
    pub accesses: Vec<(&'f Access<'a>, i32)>,
    pub stride: Affine,
    /// The index of the lowest, less the stride times the loop's index.
    pub offset: Affine,
}

impl StreamPlan<'_, '_> {
    fn is_dense(&self) -> bool {
        let is_accessed = |offset: i32| self.accesses.iter().any(|entry| entry.1 == offset);
        matches!(self.stride.as_constant(), Some(stride @ 2..=8) if (0..stride).all(is_accessed))
    }
}

impl Stream {
    /// The alignment that lets wide accesses serve a group, if that is more than its elements have.
    pub fn wanted_alignment(&self, width: u32) -> Option<u32> {
        let stride = self.stride.filter(|&stride| stride.abs() == 1 || self.is_dense)?;
        let bytes = 1 << (width * stride.unsigned_abs() * self.size).trailing_zeros().min(3);
        (bytes > self.size && bytes >= 4).then_some(bytes)
    }

    /// How far the boundary that should be aligned lies above the pointer.
    pub fn edge(&self) -> u32 {
        if self.stride == Some(-1) { self.size } else { 0 }
    }
}

impl Lowering<'_> {
    pub(super) fn plan_streams<'f, 'a>(&mut self, facts: &'f LoopFacts<'a>) -> Vec<StreamPlan<'f, 'a>> {
        let mut plans: Vec<StreamPlan> = Vec::new();
        for access in &facts.accesses {
            let Some((stride, offset)) = access.linear.as_ref().filter(|linear| linear.0 != Affine::number(0)) else {
                continue;
            };
            let is_risky = stride.factors().chain(offset.factors()).any(|factor| !is_harmless(self.kernel, factor));
            let place = std::ptr::from_ref(access.place);
            let has_lanes = self.group.lanes == 1
                || self.group.strides.contains_key(&place)
                || self.group.pitches.contains_key(&place);
            if !has_lanes || (!access.every_trip && (is_risky || !self.is_row_known(access))) {
                continue;
            }
            let near = plans.iter_mut().find_map(|plan| {
                let other = plan.accesses[0].0.place;
                let is_alike =
                    (other.array, &other.row, &plan.stride) == (access.place.array, &access.place.row, stride);
                let gap = offset.above(&plan.offset).filter(|gap| is_alike && gap.unsigned_abs() < REACH as u32)?;
                Some((plan, gap))
            });
            match near {
                Some((plan, gap)) => plan.accesses.push((access, gap)),
                None => plans.push(StreamPlan {
                    accesses: vec![(access, 0)],
                    stride: stride.clone(),
                    offset: offset.clone(),
                }),
            }
        }
        for plan in &mut plans {
            let lowest = plan.accesses.iter().map(|entry| entry.1).min().unwrap_or(0);
            plan.offset = plan.offset.plus(&Affine::number(lowest));
            plan.accesses.iter_mut().for_each(|entry| entry.1 -= lowest);
        }
        plans
    }

    /// Whether the access has no row, or one that is known to exist.
    pub(super) fn is_row_known(&mut self, access: &Access) -> bool {
        let (Array::Field(field), Some(row)) = (access.place.array, &access.place.row) else { return true };
        is_harmless(self.kernel, row) && {
            let row = self.scalar(row);
            self.has_row(field, row)
        }
    }

    pub(super) fn affine(&mut self, sum: &Affine, scale: u32) -> Value {
        if let ([(factors, coefficient)], 0) = (&sum.terms[..], sum.constant) {
            // The factors that change least often come first, so that their product can move out of loops.
            let mut factors: Vec<&Expr> = factors.iter().collect();
            factors.sort_by_key(|factor| self.level_of(factor));
            let steadiest = factors.partition_point(|factor| self.level_of(factor) == self.level_of(factors[0]));
            let mut values: Vec<Value> = factors.into_iter().map(|factor| self.scalar(factor)).collect();
            // The scale follows the steadiest, whose product the source may use too.
            values.insert(steadiest, self.b.int(scale.wrapping_mul(*coefficient as u32)));
            return values.into_iter().reduce(|a, b| self.b.op(Mul, a, b)).expect("a term has a factor");
        }
        let value = self.scalar(&sum.to_expr());
        self.b.op_with(Mul, value, scale)
    }

    /// What is known, ahead of the loop `around`, about the bytes from one trip's element to the next.
    pub(super) fn step_facts(&mut self, access: &Access, around: &LoopFacts) -> Facts {
        let is_at_hand = |factor: &Expr| around.is_at_hand(self.kernel, factor);
        let stride = access.linear.as_ref().map(|linear| &linear.0).filter(|stride| stride.factors().all(is_at_hand));
        let Some(stride) = stride.filter(|stride| !self.varies_in_outer_loop(stride)) else { return Facts::UNKNOWN };
        let step = self.affine(stride, self.kernel.element_type(access.place.array).size());
        self.b.facts(step)
    }

    /// The fewest bytes that an access is known to advance by. A step that may be negative counts as none.
    pub(super) fn least_step(&mut self, access: &Access, around: &LoopFacts) -> u32 {
        Some(self.step_facts(access, around)).filter(|step| step.max < 1 << 24).map_or(0, |step| step.min)
    }

    /// A step of whole 8-byte words, in the form in which a 64-bit access can take it as its stride.
    fn in_words(&mut self, step: Value, array: Array) -> Value {
        let is_whole = (self.group.lanes > 1 || self.is_interleaved(array)) && self.b.facts(step).residue(8) == Some(0);
        let Some((elements, count @ 1..3)) = self.b.as_op_with(step, Shl).filter(|_| is_whole) else { return step };
        let words = self.b.op_with(Shr, elements, 3 - count);
        self.b.op_with(Shl, words, 3)
    }

    /// How many of the loops around change `expr`.
    fn level_of(&self, expr: &Expr) -> usize {
        let changes = |vars: &&BTreeSet<Var>| {
            expr.any(&mut |part| matches!(part.kind, ExprKind::Var(var) if vars.contains(&var)))
        };
        self.loops.iter().filter(changes).count()
    }

    /// Whether a term that only outer loops change differs between the lanes.
    pub(super) fn varies_in_outer_loop(&self, sum: &Affine) -> bool {
        sum.factors().any(|factor| self.group.shape.varies(factor) && self.level_of(factor) < self.loops.len())
    }

    /// Adds to `origin` the terms of an index that only outer loops change, outermost first, so that each sum can
    /// move out to its own loop. Gives that address and the rest of the index.
    pub(super) fn by_level(&mut self, mut origin: Value, index: &Affine, size: u32) -> (Value, Affine) {
        let mut rest = index.clone();
        for level in 0..self.loops.len() {
            let terms =
                rest.terms.extract_if(.., |term| term.0.iter().all(|factor| self.level_of(factor) <= level)).collect();
            let bytes = self.affine(&Affine { constant: 0, terms }, size);
            origin = self.b.op(Add, origin, bytes);
        }
        (origin, rest)
    }

    /// Makes a stream of each plan, pointing at the trip with index `start`.
    pub(super) fn open_streams(
        &mut self,
        facts: &LoopFacts,
        plans: &[StreamPlan],
        start: Value,
        share: bool,
    ) -> Vec<StreamId> {
        let share = share || plans.len() > OWN_POINTERS;
        let first = self.streams.len();
        let mut origins: Vec<Value> = Vec::new();
        for plan in plans {
            let place = plan.accesses[0].0.place;
            let size = self.kernel.element_type(place.array).size();
            let row = place.row.as_ref().map(|row| self.scalar(row));
            let (origin, step) = (self.array_base(place.array, row), self.affine(&plan.stride, size));
            let step = self.in_words(step, place.array);
            let leader =
                self.streams[first..].iter().position(|other| share && (other.step, other.size) == (step, size));
            let (pointer, base) = match leader {
                Some(leader) => {
                    let apart = self.b.op(Sub, origin, origins[leader]);
                    let further = self.affine(&plan.offset.minus(&plans[leader].offset), size);
                    (self.streams[first + leader].pointer, Some(self.b.op(Add, apart, further)))
                }
                None => {
                    let (outer, own) = self.by_level(origin, &plan.offset, size);
                    let bytes = if self.b.as_const(start) == Some(0) {
                        self.affine(&own, size)
                    } else {
                        let (stride, offset) = (self.affine(&plan.stride, 1), self.affine(&own, 1));
                        let skipped = self.b.op(Mul, stride, start);
                        let index = self.b.op(Add, skipped, offset);
                        self.b.op_with(Mul, index, size)
                    };
                    let pointer = self.b.op(Add, outer, bytes);
                    (self.new_slot(pointer), None)
                }
            };
            for (access, offset) in &plan.accesses {
                let is_loaded = |at: i32| {
                    plan.accesses.iter().any(|(other, own)| *own == at && !other.is_store && other.every_trip)
                };
                let has_neighbour = [offset + 1, offset - 1].map(is_loaded);
                self.routes.insert(
                    access.place,
                    Route { stream: self.streams.len(), offset: *offset as u32 * size, has_neighbour },
                );
            }
            origins.push(origin);
            self.streams.push(Stream {
                array: place.array,
                size,
                pointer,
                base,
                step,
                stride: plan.stride.as_constant(),
                stores: plan.accesses.iter().filter(|entry| entry.0.is_store).count() as u32,
                is_offset: plan.accesses.iter().any(|entry| entry.1 != 0),
                is_dense: plan.is_dense(),
                is_read_only: !facts.stored.contains(&place.array),
                bias: 0,
                is_windowed: false,
                is_read_by_quads: false,
                read_ahead: 0,
            });
        }
        (first..self.streams.len()).collect()
    }

    pub(super) fn close_streams(&mut self, ids: &[StreamId]) {
        let Some(&first) = ids.first() else { return };
        self.routes.retain(|_, route| route.stream < first);
        for stream in self.streams.split_off(first) {
            self.forget(stream.pointer);
        }
    }

    /// What is known about the address that a stream has reached.
    pub(super) fn stream_facts(&mut self, id: StreamId) -> Facts {
        let pointer = self.get(self.streams[id].pointer);
        let facts = self.b.facts(pointer);
        self.streams[id].base.map_or(facts, |base| Facts::of(Add, facts, self.b.facts(base)))
    }

    /// Adds to a slot that holds a `u32`.
    pub(super) fn bump(&mut self, slot: Slot, by: Value) {
        debug_assert_eq!(self.slot_type(slot), Type::U32);
        let old = self.get(slot);
        let new = self.b.op(Add, old, by);
        self.set(slot, new);
    }

    pub(super) fn bump_by(&mut self, slot: Slot, by: i32) {
        let by = self.b.int(by as u32);
        self.bump(slot, by);
    }
}

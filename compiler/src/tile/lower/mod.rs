//! Lowers a kernel of the Loop IR to machine IR, vectorising its loops on the way.
//!
//! Statements are lowered for a *group* of one or more consecutive trips of a loop, each in a lane. Scalar
//! code is the group of one, so a loop's body, its peeled head and its tails all come from the same code.

mod cost;
mod counted;
mod divergent;
mod expr;
mod fields;
mod float;
mod flow;
mod folds;
mod gather;
mod integer;
mod interleaved;
mod lanes;
mod memory;
mod packs;
mod peel;
mod phases;
mod quads;
mod random;
mod reduce;
mod repeat;
mod share;
mod shuffles;
mod stmt;
mod streams;
mod updates;
mod vector;
mod versions;
mod words;

use super::Options;
use super::build::Builder;
use super::mir::{BlockId, Exit, Function, Value};
use super::phases::Phases;
use super::shape::Shape;
use crate::analysis::Sharing;
use codelet_ir::layout::StateLayout;
use codelet_ir::loops::{Array, Kernel, Label, Place, Var};
use codelet_ir::signature::{FieldId, Kind, Slot as Home};
use codelet_ir::types::{Position, Type};
use flow::{Merge, Slot, State};
use rustc_hash::FxHashMap;
use std::collections::BTreeSet;
use std::rc::Rc;
use streams::{Route, Stream, StreamId};

/// What lowering knows about a machine loop. Its position in the list is the loop's tag.
#[derive(Clone, Debug)]
pub struct LoopNote {
    pub at: Position,
    pub version: String,
    pub lanes: u32,
    pub why_scalar: Option<String>,
    pub is_innermost: bool,
}

/// The trips that are being lowered side by side.
#[derive(Clone, Default)]
struct Group {
    /// 1 in scalar code.
    lanes: u32,
    /// The lanes that a draw serves. More than `lanes` in the tail of a lockstep loop.
    lockstep: u32,
    shape: Rc<Shape>,
    /// How many elements lie between the lanes of an access, where that is a constant.
    strides: Rc<FxHashMap<*const Place, i32>>,
    /// The same where it is a size that the loop does not change, such as the length of a row.
    pitches: Rc<FxHashMap<*const Place, crate::analysis::Affine>>,
    partials: Vec<folds::Partials>,
    /// In a tail, how many of the lanes stand for real trips.
    real_lanes: Option<Value>,
}

struct Lowering<'a> {
    kernel: &'a Kernel,
    options: Options,
    layout: StateLayout,
    b: Builder,
    /// The words of each field of a function.
    arguments: Vec<Vec<Value>>,
    /// Rows whose descriptors have been read, so that they exist in the blocks that this one dominates.
    known_rows: Vec<(BlockId, FieldId, Value)>,
    state: State,
    /// The type of each slot: the kernel's variables, then lowering's own.
    slot_types: Vec<Type>,
    /// False after a jump, until the next place that something jumps to.
    is_reached: bool,
    last_version: u32,
    scopes: Vec<(Label, Merge)>,
    group: Group,
    streams: Vec<Stream>,
    routes: FxHashMap<*const Place, Route>,
    /// While a part of a word is being filled: the stream whose stores are pushed into the slot's word.
    feed: Option<(StreamId, Slot)>,
    /// The arrays whose loads are now marked `may_accompany`.
    accompanying: Vec<Array>,
    /// The conditions under which the code being lowered runs, for the report.
    version: Vec<&'static str>,
    notes: Vec<LoopNote>,
    /// For each loop around the code being lowered, outermost first, the variables that it assigns.
    loops: Vec<BTreeSet<Var>>,
    /// The partial results that the loop around keeps for the loops in it.
    lasting_partials: Vec<folds::Partials>,
    /// The variables that the innermost loop keeps side by side.
    held: Vec<updates::Held>,
    sharing: Sharing,
    phases: &'a mut Phases,
}

pub fn lower(kernel: &Kernel, phases: &mut Phases, options: &Options) -> (Function, Vec<LoopNote>) {
    let mut lowering = Lowering {
        kernel,
        options: *options,
        layout: StateLayout::of(&kernel.signature),
        b: Builder::new(kernel.signature.at),
        arguments: Vec::new(),
        known_rows: Vec::new(),
        state: State::default(),
        slot_types: kernel.vars.iter().map(|var| var.ty).collect(),
        is_reached: true,
        last_version: 0,
        scopes: Vec::new(),
        group: Group { lanes: 1, lockstep: 1, ..Group::default() },
        streams: Vec::new(),
        routes: FxHashMap::default(),
        feed: None,
        accompanying: Vec::new(),
        version: Vec::new(),
        notes: Vec::new(),
        loops: Vec::new(),
        lasting_partials: Vec::new(),
        held: Vec::new(),
        sharing: Sharing::of(kernel),
        phases,
    };
    lowering.receive_arguments();
    for (condition, at) in &kernel.signature.requires {
        lowering.b.at = *at;
        lowering.assume(condition);
    }
    lowering.block(kernel.body.as_deref().unwrap_or_default());
    if lowering.is_reached {
        let result = lowering.result();
        lowering.b.at = kernel.signature.at;
        lowering.b.end(Exit::Return(result));
    }
    lowering.b.function.local_bytes = lowering.local_offset(kernel.locals.len());
    (lowering.b.function, lowering.notes)
}

impl Lowering<'_> {
    fn result(&mut self) -> Option<Value> {
        let Kind::Function(convention) = &self.kernel.signature.kind else { return None };
        let ((ty, home), var) = convention.result.zip(self.kernel.result)?;
        let value = self.read(var.into());
        let value = self.first_lane(&value, ty);
        Some(if matches!(home, Home::Aux(_)) { self.b.in_aux(value) } else { self.b.in_main(value) })
    }

    /// Registers a machine loop for the report, and gives its tag.
    fn note_loop(&mut self, at: Position, lanes: u32, why_scalar: Option<String>, is_innermost: bool) -> u32 {
        self.notes.push(LoopNote { at, version: self.version.join(", "), lanes, why_scalar, is_innermost });
        self.notes.len() as u32 - 1
    }
}

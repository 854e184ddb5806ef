//! The supervisor's stack frame, which is also the workers' vertex state.
//!
//! It starts with a copy of the real state, or with a function's arguments. After that comes whatever the workers share.
//! If they share nothing there is no copy, and they are given the state itself.

use codelet_ir::layout::StateLayout;
use codelet_ir::loops::build::count;
use codelet_ir::loops::{Array, Kernel};
use codelet_ir::signature::{Access, Dimension, Extent, Field, FieldId, Layout, Shape, Signature};
use codelet_ir::target::Target;
use codelet_ir::types::Type;
use std::collections::BTreeMap;

/// A number that the supervisor and all workers can get at.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Given {
    Known(u32),
    /// The word with this index in the frame.
    Word(u32),
}

#[derive(Clone, Debug, Default)]
pub struct Frame {
    pub state_words: u32,
    words: u32,
    /// The size of each array that the compiler has added to the fields, and its first word once code uses it.
    arrays: BTreeMap<FieldId, (u32, Option<u32>)>,
}

impl Frame {
    pub fn new(signature: &Signature) -> Frame {
        let state_words = StateLayout::of(signature).size / 4;
        Frame { state_words, words: state_words, arrays: BTreeMap::new() }
    }

    pub fn words(&self) -> u32 {
        self.words
    }

    /// Gives the first of `words` more, which is aligned to 8 bytes.
    pub fn reserve(&mut self, words: u32) -> u32 {
        let first = self.words.next_multiple_of(2);
        self.words = first + words;
        first
    }

    /// The same with a word for each worker.
    pub fn reserve_for_each_worker(&mut self) -> u32 {
        self.reserve(Target::WORKERS)
    }

    /// Adds a field that lies in the frame.
    pub fn add_array(&mut self, kernel: &mut Kernel, ty: Type, len: u32) -> Array {
        let signature = &mut kernel.signature;
        let id = FieldId(signature.fields.len() as u32);
        signature.fields.push(Field {
            name: format!("shared {}", id.0),
            ty,
            record: None,
            access: Access::InOut,
            shape: Shape::Vector(Dimension { layout: Layout::OnePtr, extent: Extent::Computed(count(len)) }),
            sides: Vec::new(),
            align: 8,
            interleaved: false,
            at: signature.at,
        });
        self.arrays.insert(id, ((len * ty.size()).div_ceil(4), None));
        Array::Field(id)
    }

    /// The first word of a field, if it lies in the frame.
    pub fn place_of(&mut self, field: FieldId) -> Option<u32> {
        let (words, first) = *self.arrays.get(&field)?;
        let first = first.unwrap_or_else(|| self.reserve(words));
        self.arrays.insert(field, (words, Some(first)));
        Some(first)
    }
}

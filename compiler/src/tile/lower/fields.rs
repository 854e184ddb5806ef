//! Finds a kernel's fields: in the vertex state, or in a function's arguments.

use super::Lowering;
use crate::tile::build::Facts;
use crate::tile::mir::{Arg, BlockId, Class, Memory, Op, Value};
use codelet_ir::isa::Opcode::{self, *};
use codelet_ir::isa::csr;
use codelet_ir::layout::{DELTA_ADDRESS_BITS, SHORT_SPAN_ADDRESS_BITS, delta_offset_bits};
use codelet_ir::loops::Array;
use codelet_ir::signature::{Extent, FieldId, Kind, Layout, Shape, Slot};
use codelet_ir::target::Target;
use codelet_ir::types::Type;
use smallvec::smallvec;

/// Every address of every tile fits, and unlike a mask of all the bits that a delta list has for one, `setzi` makes it.
const ADDRESS_MASK: u32 = (1 << SHORT_SPAN_ADDRESS_BITS) - 1;

/// The load that gives a scalar of this type, and where it puts it.
pub fn scalar_load(ty: Type) -> (Opcode, Class) {
    match ty {
        Type::Bool | Type::U8 => (Ldz8, Class::Main),
        Type::I8 => (Lds8, Class::Main),
        Type::U16 => (Ldz16, Class::Main),
        Type::I16 => (Lds16, Class::Main),
        Type::U32 | Type::I32 => (Ld32, Class::Main),
        Type::F16 => (Ldb16, Class::Aux),
        Type::F32 => (Ld32, Class::Aux),
    }
}

impl Lowering<'_> {
    pub(super) fn receive_arguments(&mut self) {
        let Kind::Function(convention) = &self.kernel.signature.kind else { return };
        for (homes, field) in convention.arguments.iter().zip(&self.kernel.signature.fields) {
            let words = homes.iter().map(|home| {
                let is_float = field.shape == Shape::Member && field.ty.is_float();
                let in_aux = matches!(home, Slot::Aux(_)) || (matches!(home, Slot::Stack(_)) && is_float);
                self.b.param(BlockId::ENTRY, if in_aux { Class::Aux } else { Class::Main }, Facts::UNKNOWN)
            });
            self.arguments.push(words.collect());
        }
    }

    pub(super) fn worker_id(&mut self) -> Value {
        let status = self.b.leaf_with(Op::Machine(Get), Class::Main, smallvec![Arg::Imm(csr::operand(csr::WSR))]);
        let id = self.b.op_with(And, status, 7);
        self.b.learn(id, Facts::between(0, Target::WORKERS - 1));
        id
    }

    /// Notes that a scalar fresh from memory lies within its type.
    pub(super) fn loaded(&mut self, value: Value, ty: Type) -> Value {
        if !ty.is_float() && !ty.is_signed() {
            self.b.learn(value, Facts::between(0, ty.mask()));
        }
        value
    }

    /// Word number `word` of a field's own entry in the vertex state, or of its argument.
    fn own(&mut self, field: FieldId, word: u32, ty: Type) -> Value {
        if let Some(words) = self.arguments.get(field.0 as usize) {
            let bits = words[word as usize];
            return match ty {
                Type::F32 => self.b.in_aux(bits),
                Type::F16 => {
                    let bits = self.b.in_aux(bits);
                    self.half_lane(bits, false)
                }
                _ => {
                    let bits = self.b.in_main(bits);
                    self.extend(bits, ty)
                }
            };
        }
        let (base, zero) = (self.b.leaf(Op::VertexBase, Class::Main), self.b.int(0));
        let offset = self.b.int(self.layout.offset(field) / ty.size() + word);
        self.fixed_load(ty, [base, zero, offset], true)
    }

    /// Loads from a base, a delta and an index, in memory that nothing writes.
    fn fixed_load(&mut self, ty: Type, [base, delta, index]: [Value; 3], always_mapped: bool) -> Value {
        let (opcode, class) = scalar_load(ty);
        let index = self.b.as_const(index).filter(|&k| k < 1 << 12).map_or(index.into(), |k| Arg::Imm(k as i32));
        let memory = Memory { always_mapped, ..Memory::default() };
        let value = self.b.load(opcode, class, smallvec![base.into(), delta.into(), index], memory, 0);
        self.loaded(value, ty)
    }

    pub(super) fn member(&mut self, field: FieldId) -> Value {
        self.own(field, 0, self.kernel.signature.field(field).ty)
    }

    /// The layout of a field's descriptor, or of its rows' descriptors.
    fn layout_of(&self, field: FieldId, of_row: bool) -> Layout {
        match &self.kernel.signature.field(field).shape {
            Shape::Rows { inner, .. } if of_row => inner.layout,
            Shape::Rows { outer, .. } | Shape::Vector(outer) => outer.layout,
            Shape::Member | Shape::Scalar => Layout::OnePtr,
        }
    }

    /// A word of the descriptor of a field, or of one of its rows.
    fn descriptor(&mut self, field: FieldId, row: Option<Value>, word: u32) -> Value {
        let layout = self.layout_of(field, row.is_some());
        let ty = if layout.size() == 2 { Type::U16 } else { Type::U32 };
        let Some(row) = row else { return self.own(field, word, ty) };
        let table = match layout {
            Layout::DeltaElements => {
                let packed = self.descriptor(field, None, 1);
                self.b.op_with(And, packed, ADDRESS_MASK)
            }
            _ => self.pointer(field, None),
        };
        self.known_rows.push((self.b.block, self.model_of(field), row));
        let address = match layout {
            Layout::Span => [table, self.b.op_with(Shl, row, 3), self.b.int(word)],
            _ => [table, self.b.int(0), row],
        };
        self.fixed_load(ty, address, false)
    }

    /// The field that has as many rows as this one because the source says so.
    fn model_of(&self, field: FieldId) -> FieldId {
        match &self.kernel.signature.field(field).shape {
            Shape::Rows { outer, .. } => {
                if let Extent::Like(model) = outer.extent {
                    model
                } else {
                    field
                }
            }
            _ => field,
        }
    }

    /// Whether this path has already shown that the row exists.
    pub(super) fn has_row(&self, field: FieldId, row: Value) -> bool {
        let model = self.model_of(field);
        self.known_rows.iter().any(|known| (known.1, known.2) == (model, row) && self.b.is_dominated_by(known.0))
    }

    fn pointer(&mut self, field: FieldId, row: Option<Value>) -> Value {
        if let Some(word) = self.phases.frame.place_of(field) {
            let frame = self.b.leaf(Op::VertexBase, Class::Main);
            return self.b.op_with(Add, frame, 4 * word);
        }
        let word = self.descriptor(field, row, 0);
        let align = self.kernel.signature.field(field).align;
        match self.layout_of(field, row.is_some()) {
            Layout::OnePtr | Layout::Span => word,
            Layout::ShortSpan => self.b.op_with(And, word, ADDRESS_MASK),
            Layout::DeltaElements => {
                let packed = self.descriptor(field, None, 0);
                let data = self.b.op_with(And, packed, ADDRESS_MASK);
                let units = self.b.op_with(And, word, (1 << delta_offset_bits(align)) - 1);
                let offset = self.b.op_with(Mul, units, align);
                self.b.op(Add, data, offset)
            }
            scaled => {
                let address = self.b.op_with(Shl, word, scaled.shift());
                let origin = if scaled == Layout::ScaledPtr32 { self.options.target.memory().start } else { 0 };
                self.b.op_with(Add, address, origin)
            }
        }
    }

    /// The address of element 0 of an array, or of one of its rows.
    pub(super) fn array_base(&mut self, array: Array, row: Option<Value>) -> Value {
        let (address, align) = match array {
            Array::Field(id) => (self.pointer(id, row), self.kernel.signature.field(id).align),
            Array::Local(id) => {
                let locals = self.b.leaf(Op::Locals, Class::Main);
                (self.b.op_with(Add, locals, self.local_offset(id.0 as usize)), 8)
            }
        };
        let align = align.max(self.kernel.element_type(array).size());
        self.b.learn(address, Facts::with_bits(align - 1, 0));
        address
    }

    /// The bytes that the first `count` local arrays take.
    pub(super) fn local_offset(&self, count: usize) -> u32 {
        let sizes = self.kernel.locals[..count].iter().map(|local| (local.len * local.ty.size()).next_multiple_of(8));
        sizes.fold(0, u32::saturating_add)
    }

    pub(super) fn length(&mut self, field: FieldId, row: Option<Value>) -> Value {
        let declared = self.kernel.signature.field(field);
        let layout = self.layout_of(field, row.is_some());
        let word = self.descriptor(field, row, u32::from(layout == Layout::Span));
        let length = match layout {
            Layout::ShortSpan => self.b.op_with(Shr, word, SHORT_SPAN_ADDRESS_BITS),
            Layout::DeltaElements if row.is_some() => self.b.op_with(Shr, word, delta_offset_bits(declared.align)),
            Layout::DeltaElements => {
                let words = [self.descriptor(field, None, 1), word];
                let [low, high] = words.map(|word| self.b.op_with(Shr, word, DELTA_ADDRESS_BITS));
                self.b.op(Shuf8x8lo, low, high)
            }
            _ => word,
        };
        let is_table = row.is_none() && matches!(declared.shape, Shape::Rows { .. });
        let fits = self.options.target.memory().len() as u32 / if is_table { 2 } else { declared.element_size() };
        let holds = if is_table { layout.max_count() } else { layout.max_row_length(declared.align) };
        self.b.learn(length, Facts::between(0, fits.min(holds.unwrap_or(u32::MAX))));
        length
    }
}

//! Lowers loads and stores, as wide as the known alignment allows.

use super::Lowering;
use super::expr::Want;
use super::fields::scalar_load;
use super::flow::Merge;
use super::lanes::{List, Val};
use super::quads::QUAD_BYTES;
use crate::analysis::Affine;
use crate::tile::build::Facts;
use crate::tile::mir::{Arg, Args, Class, Memory, Op, Value};
use codelet_ir::isa::Opcode::{self, *};
use codelet_ir::loops::{Array, Expr, ExprKind, Place};
use codelet_ir::signature::Shape;
use codelet_ir::types::Type;
use smallvec::smallvec;

/// The regions of local arrays, and of all stores that rewrite a word: two fields may share one.
const LOCALS: u64 = 1 << 62;
pub const PART_WORDS: u64 = 1 << 63;

/// `base + delta + offset`, and for a scalar that stands alone perhaps an index in place of the offset.
#[derive(Clone, Copy)]
pub struct Address {
    pub array: Array,
    pub base: Value,
    pub delta: Value,
    pub offset: i32,
    pub index: Option<Value>,
    pub read_ahead: u8,
    pub is_windowed: bool,
}

impl Address {
    pub fn plus(self, bytes: i32) -> Address {
        Address { offset: self.offset.wrapping_add(bytes), ..self }
    }
}

impl Lowering<'_> {
    pub(super) fn lane_stride(&self, place: &Place) -> Option<i32> {
        self.group.strides.get(&std::ptr::from_ref(place)).copied()
    }

    /// The addresses of the first `lanes` lanes.
    pub(super) fn addresses(&mut self, place: &Place, lanes: u32, indexed: bool) -> Vec<Address> {
        let (array, zero) = (place.array, self.b.int(0));
        let size = self.kernel.element_type(array).size();
        let plain =
            Address { array, base: zero, delta: zero, offset: 0, index: None, read_ahead: 0, is_windowed: false };
        if let Some(route) = self.routes.get(&std::ptr::from_ref(place)).copied() {
            let stream = self.streams[route.stream].clone();
            let first = Address {
                base: stream.base.unwrap_or(zero),
                delta: self.get(stream.pointer),
                offset: (route.offset + stream.bias) as i32,
                read_ahead: stream.read_ahead,
                is_windowed: stream.is_windowed,
                ..plain
            };
            let step = match (self.lane_stride(place), self.group.pitches.get(&std::ptr::from_ref(place)).cloned()) {
                (Some(stride), _) => self.b.int(size.wrapping_mul(stride as u32)),
                (None, Some(pitch)) => self.affine(&pitch, size),
                (None, None) => stream.step,
            };
            return (0..lanes).map(|lane| self.lane_address(first, step, lane)).collect();
        }
        let row = place.row.as_ref().map(|row| self.expr(row));
        // Copies of loads would lose their streams, and a row may differ between the lanes.
        let is_plain = place.row.is_none() && !place.index.any(&mut |part| matches!(part.kind, ExprKind::Load(_)));
        let sum = Affine::of(&place.index, &|_| None);
        // `by_level` takes each term from the first lane.
        let is_plain = is_plain && (lanes == 1 || !self.varies_in_outer_loop(&sum));
        let outer = (is_plain && sum.terms.len() > 1 && !self.loops.is_empty()).then(|| {
            let origin = self.array_base(array, None);
            self.by_level(origin, &sum, size)
        });
        let index = match &outer {
            Some((_, rest)) => self.expr(&rest.to_expr()),
            None => self.expr(&place.index),
        };
        let of_lane = |lane| {
            let row = row.as_ref().map(|row| self.lane(row, Type::U32, lane));
            let base = outer.as_ref().map_or_else(|| self.array_base(array, row), |outer| outer.0);
            let whole = self.lane(&index, Type::U32, lane);
            let (varying, fixed) = self.b.split_constant(whole);
            let is_scaled_already = self.b.as_op_with(whole, Shr).is_some_and(|(bytes, shift)| {
                1 << (shift % 32) == size && self.b.facts(bytes).residue(size) == Some(0)
            });
            match fixed {
                0 if indexed && varying != zero && !is_scaled_already => Address { base, index: Some(whole), ..plain },
                1024.. if indexed => Address { base, index: Some(whole), ..plain },
                _ => Address { base, delta: self.b.op_with(Mul, varying, size), ..plain }
                    .plus(fixed.wrapping_mul(size) as i32),
            }
        };
        (0..lanes).map(of_lane).collect()
    }

    fn lane_address(&mut self, first: Address, step: Value, lane: u32) -> Address {
        let lane = self.real_lane(lane);
        let further = self.b.op(Mul, step, lane);
        match self.b.as_const(further) {
            Some(bytes) => first.plus(bytes as i32),
            None => Address { base: self.b.op(Add, first.base, further), ..first },
        }
    }

    /// The number of the trip that a lane works on. In a tail, spare lanes repeat the last real one.
    pub(super) fn real_lane(&mut self, lane: u32) -> Value {
        let lane = self.b.int(lane);
        self.group.real_lanes.map_or(lane, |real| {
            let last = self.b.op_with(Add, real, u32::MAX);
            self.b.op(Min, last, lane)
        })
    }

    fn operands(&mut self, address: Address, width: u32) -> Args {
        let Address { base, delta, offset, .. } = address;
        match address.index {
            Some(index) => smallvec![base.into(), delta.into(), index.into()],
            None if (offset as u32).is_multiple_of(width) && offset as u32 / width < 1 << 12 => {
                smallvec![base.into(), delta.into(), Arg::Imm(offset / width as i32)]
            }
            // Nearby accesses of a misaligned pointer share one base.
            None if (-(width as i32)..256).contains(&offset) => {
                let below = offset.rem_euclid(width as i32) - width as i32;
                let units = Arg::Imm((offset - below) / width as i32);
                smallvec![self.b.op_with(Add, base, below as u32).into(), delta.into(), units]
            }
            None => smallvec![self.b.op_with(Add, base, offset as u32).into(), delta.into(), Arg::Imm(0)],
        }
    }

    pub(super) fn residue(&self, address: Address, modulus: u32) -> Option<u32> {
        let sum = Facts::of(Add, self.b.facts(address.base), self.b.facts(address.delta));
        Facts::of(Add, sum, Facts::exactly(address.offset as u32)).residue(modulus)
    }

    pub(super) fn is_read_only(&self, array: Array) -> bool {
        !self.kernel.is_written(array)
    }

    fn memory(&self, address: Address) -> Memory {
        let (regions, always_mapped) = match address.array {
            Array::Local(_) => (LOCALS, false),
            Array::Field(id) => {
                let field = self.kernel.signature.field(id);
                (u64::from(field.is_written()) << (id.0 % 62), field.shape == Shape::Scalar && address.index.is_none())
            }
        };
        Memory {
            regions,
            always_mapped,
            read_ahead: address.read_ahead,
            may_accompany: self.accompanying.contains(&address.array),
            holds_bools: self.kernel.element_type(address.array) == Type::Bool,
            ..Memory::default()
        }
    }

    pub(super) fn fetch(&mut self, opcode: Opcode, class: Class, address: Address, width: u32) -> Value {
        let operands = self.operands(address, width);
        self.b.load(opcode, class, operands, self.memory(address), self.memory_version(address.array))
    }

    fn load_scalar(&mut self, address: Address, ty: Type) -> Value {
        let (opcode, class) = scalar_load(ty);
        let value = self.fetch(opcode, class, address, ty.size());
        self.loaded(value, ty)
    }

    pub(super) fn load(&mut self, place: &Place, want: Want) -> Val {
        let (ty, lanes) = (self.kernel.element_type(place.array), self.group.lanes);
        let is_whole = want == Want::Packed || (ty.is_float() && want != Want::Scalars);
        if lanes == 1 || self.lane_stride(place) == Some(0) {
            let address = self.addresses(place, 1, true)[0];
            if is_whole && lanes == 1 && matches!(ty, Type::U16 | Type::I16) {
                return Val::Packed(smallvec![self.load_scalar(address, Type::F16)]);
            }
            return Val::Same(self.load_element(place, address, is_whole));
        }
        let bytes = lanes * ty.size();
        if is_whole && bytes >= 4 && self.lane_stride(place) == Some(1) && self.group.real_lanes.is_none() {
            let first = self.addresses(place, 1, false)[0];
            let parts = self.between_neighbours(place, first, ty).or_else(|| self.in_a_quad(place, first, bytes));
            return Val::Packed(parts.unwrap_or_else(|| self.load_words(first, ty)));
        }
        if is_whole && let Some(value) = self.load_reversed(place, ty) {
            return value;
        }
        let addresses = self.addresses(place, lanes, self.lane_stride(place).is_none());
        Val::Each(addresses.into_iter().map(|address| self.load_element(place, address, is_whole)).collect())
    }

    /// The bytes of all lanes, from `first` on.
    pub(super) fn load_words(&mut self, first: Address, ty: Type) -> List {
        let bytes = self.group.lanes * ty.size();
        let parts = (0..bytes as i32).step_by(8).flat_map(|at| match bytes {
            4 => smallvec![self.load_word(first, ty)],
            _ => self.load_pair(first.plus(at), ty),
        });
        parts.collect()
    }

    /// The pairs of a group that fills a quad, or half of one whose other half the next group takes.
    fn in_a_quad(&mut self, place: &Place, first: Address, bytes: u32) -> Option<List> {
        let route = self.routes.get(&std::ptr::from_ref(place))?;
        let is_wanted = bytes == QUAD_BYTES || self.streams[route.stream].is_read_by_quads;
        let skew = self.residue(first, QUAD_BYTES).filter(|skew| is_wanted && skew % bytes == 0)?;
        self.is_interleaved(place.array).then(|| {
            let quad = self.fetch(Ld128, Class::AuxQuad, first.plus(-(skew as i32)), QUAD_BYTES);
            (skew..skew + bytes).step_by(8).map(|at| self.b.half_of(quad, at != 0)).collect()
        })
    }

    /// A misaligned pair of words, from the two pairs that the trip loads one word below and one word above.
    fn between_neighbours(&mut self, place: &Place, first: Address, ty: Type) -> Option<List> {
        let is_between = self.routes.get(&std::ptr::from_ref(place))?.has_neighbour == [true; 2];
        if !is_between || ty != Type::F32 || self.group.lanes != 2 || self.residue(first, 8) == Some(0) {
            return None;
        }
        let around = [-4, 4].map(|at| self.load_pair(first.plus(at), ty)[0]);
        Some(smallvec![self.b.machine(Roll32, Class::AuxPair, around)])
    }

    /// Two floats or words that a trip reads side by side come from one load, if that is aligned.
    fn load_element(&mut self, place: &Place, address: Address, is_whole: bool) -> Value {
        let ty = self.kernel.element_type(place.array);
        let neighbours = self.routes.get(&std::ptr::from_ref(place)).map_or([false; 2], |route| route.has_neighbour);
        let skew = self
            .residue(address, 2 * ty.size())
            .filter(|&skew| is_whole && (ty.is_float() || ty.size() == 4) && neighbours[usize::from(skew != 0)]);
        let Some(skew) = skew else { return self.load_scalar(address, ty) };
        let start = address.plus(-(skew as i32));
        if ty.size() == 4 {
            let pair = self.fetch(Ld64, Class::AuxPair, start, 8);
            let word = self.b.half_of(pair, skew != 0);
            // A store or a conversion sees through the move, which is then never made.
            if ty.is_float() { word } else { self.b.in_main(word) }
        } else if self.group.lanes > 1 {
            // The lanes of a stream of couples lie two to a pair.
            let first = self.addresses(place, 1, false)[0].plus(-(skew as i32));
            let is_dense = self.lane_stride(place) == Some(2) && self.group.real_lanes.is_none();
            let word = match self.residue(start, 8) {
                Some(within) if is_dense && self.residue(first, 8) == Some(0) => {
                    let pair = self.fetch(Ld64, Class::AuxPair, start.plus(-(within as i32)), 8);
                    self.b.half_of(pair, within != 0)
                }
                _ => self.fetch(Ld32, Class::Aux, start, 4),
            };
            self.half_lane(word, skew != 0)
        } else {
            self.load_scalar(address, ty)
        }
    }

    pub(super) fn load_pair(&mut self, address: Address, ty: Type) -> List {
        match self.residue(address, 8) {
            Some(0) => smallvec![self.fetch(Ld64, Class::AuxPair, address, 8)],
            Some(4) if address.is_windowed => {
                let around = [-4, 4].map(|at| self.fetch(Ld64, Class::AuxPair, address.plus(at), 8));
                smallvec![self.b.machine(Roll32, Class::AuxPair, around)]
            }
            _ => {
                let words: List = [0, 4].into_iter().map(|at| self.load_word(address.plus(at), ty)).collect();
                if words.iter().all(|&word| self.b.class(word) == Class::Aux) { self.b.pairs(&words) } else { words }
            }
        }
    }

    pub(super) fn load_word(&mut self, address: Address, ty: Type) -> Value {
        match self.residue(address, 4) {
            Some(0) => self.fetch(Ld32, Class::Aux, address, 4),
            Some(skew) if address.is_windowed => {
                let (opcode, class) =
                    [(Roll8r, Class::Main), (Roll16, Class::Aux), (Roll8l, Class::Main)][skew as usize - 1];
                let [low, high] = [0, 4].map(|at| self.fetch(Ld32, class, address.plus(at - skew as i32), 4));
                self.b.permute(opcode, low, high)
            }
            _ if ty.size() == 4 => self.fetch(Ld32, Class::Aux, address, 4),
            _ => {
                let [low, high] = [0, 2].map(|at| {
                    if ty.size() == 2 {
                        return self.load_scalar(address.plus(at), Type::F16);
                    }
                    let [low, high] = [at, at + 1].map(|at| self.load_scalar(address.plus(at), Type::U8));
                    self.b.op(Shuf8x8lo, low, high)
                });
                self.b.permute(Sort4x16lo, low, high)
            }
        }
    }

    pub(super) fn store(&mut self, place: &Place, value: &Expr) {
        let (ty, lanes) = (value.ty, self.group.lanes);
        let is_contiguous = lanes > 1 && lanes * ty.size() >= 4 && self.lane_stride(place) == Some(1);
        let is_whole = lanes == 1 || is_contiguous || self.lane_stride(place) == Some(-1);
        let value = self.expr_for(value, if is_whole { Want::Packed } else { Want::LowBits });
        let route = self.routes.get(&std::ptr::from_ref(place)).map(|route| route.stream);
        if let Some((_, word)) = self.feed.filter(|feed| Some(feed.0) == route) {
            let (old, byte) = (self.get(word), self.first_lane(&value, ty));
            let new = self.b.op(Roll8r, old, byte);
            return self.set(word, new);
        }
        if self.store_reversed(place, &value, ty) {
            return;
        }
        if is_contiguous {
            let first = self.addresses(place, 1, false)[0];
            if (ty.size() == 4 || self.residue(first, 4) == Some(0))
                && (self.group.real_lanes.is_none() || ty.size() == 2)
            {
                let words = self.packed_words(&value, ty);
                return self.store_words(first, &words);
            }
        }
        let addresses = self.addresses(place, lanes, ty.size() == 4 && self.lane_stride(place).is_none());
        for (lane, address) in (0..lanes).zip(addresses) {
            let is_real = self.is_real_lane(lane);
            self.when(is_real, 0.5, |this| {
                let scalar = match &value {
                    Val::Packed(word) if lanes == 1 => word[0],
                    _ => this.lane(&value, ty, lane),
                };
                this.store_scalar(address, scalar, ty);
            });
        }
    }

    fn is_real_lane(&mut self, lane: u32) -> Value {
        let Some(real) = self.group.real_lanes else { return self.b.int(1) };
        let is_spare = self.b.op_with(Cmpult, real, lane + 1);
        self.b.op_with(Cmpeq, is_spare, 0)
    }

    pub(super) fn store_words(&mut self, first: Address, words: &[Value]) {
        if self.group.real_lanes.is_some() {
            // Four halves, of which at least one is real.
            let (has_four, mut done) = (self.is_real_lane(3), Merge::default());
            self.when(has_four, 0.9, |this| {
                let real_lanes = this.group.real_lanes.take();
                this.store_words(first, words);
                this.group.real_lanes = real_lanes;
                this.depart(&mut done);
            });
            if self.is_reached {
                let has_two = self.is_real_lane(1);
                let two_or_three = |this: &mut Self| {
                    this.store_word(first, words[0], 0);
                    let has_three = this.is_real_lane(2);
                    this.when(has_three, 0.5, |this| this.store_scalar(first.plus(4), words[1], Type::F16));
                };
                self.either(has_two, 0.6, two_or_three, |this| this.store_scalar(first, words[0], Type::F16));
            }
            return self.land(done);
        }
        for (two, at) in words.chunks(2).zip((0..).step_by(8)) {
            let address = first.plus(at);
            let in_aux: List = two.iter().filter_map(|&word| self.b.aux_twin(word)).collect();
            if in_aux.len() == 2 && self.residue(address, 8) == Some(0) {
                let pair = self.b.join(in_aux[0], in_aux[1]);
                self.emit_store(St64, pair, address, 0);
            } else {
                two.iter().zip([0, 4]).for_each(|(&word, at)| self.store_word(address.plus(at), word, 0));
            }
        }
    }

    pub(super) fn emit_store(&mut self, opcode: Opcode, data: Value, address: Address, regions: u64) {
        let operands = self.operands(address, 4 * self.b.class(data).words());
        let mut memory = self.memory(address);
        (memory.regions, memory.read_ahead) = (memory.regions | regions, 0);
        self.b.effect(Op::Machine(opcode), None, [data.into()].into_iter().chain(operands).collect(), Some(memory));
        self.clobber(address.array);
    }

    /// Stores from whichever file the word came from.
    pub(super) fn store_word(&mut self, address: Address, word: Value, regions: u64) {
        let source = self.b.as_unary(word, Op::ToAux).or(self.b.as_unary(word, Op::Machine(Atom))).unwrap_or(word);
        self.emit_store(St32, source, address, regions);
        let operands = self.operands(address, 4);
        self.b.remember_load(Ld32, operands, self.memory_version(address.array), word);
    }

    /// Loads what a store of part of a word must put back.
    pub(super) fn load_neighbours(&mut self, opcode: Opcode, class: Class, address: Address, width: u32) -> Value {
        let memory = Memory { regions: self.memory(address).regions | PART_WORDS, ..Memory::default() };
        let (operands, version) = (self.operands(address, width), self.fresh_version());
        self.b.load(opcode, class, operands, memory, version)
    }

    /// A 16-bit `value` is in the low half of a register of either file.
    fn store_scalar(&mut self, address: Address, value: Value, ty: Type) {
        let class = self.b.class(value);
        match (ty.size(), self.residue(address, 4)) {
            (4, _) => self.store_word(address, value, 0),
            (2, Some(skew)) => {
                let word = address.plus(-(skew as i32));
                let word = if word.offset < 0 { self.rebased(word) } else { word };
                let opcode = if class == Class::Aux { Ldb16 } else { Ldz16 };
                let other = self.load_neighbours(opcode, class, word.plus(2 - skew as i32), 2);
                let [low, high] = if skew == 0 { [value, other] } else { [other, value] };
                let merged = self.b.permute(Sort4x16lo, low, high);
                self.store_word(word, merged, PART_WORDS);
            }
            (_, skew) => {
                let (word, shift) = match skew {
                    Some(skew) => (address.plus(-(skew as i32)), self.b.int(8 * skew)),
                    None => {
                        let exact = self.rebased(address);
                        let bits = self.b.op_with(Shl, exact.delta, 3);
                        (
                            Address { delta: self.b.op_with(And, exact.delta, !3), ..exact },
                            self.b.op_with(And, bits, 24),
                        )
                    }
                };
                let (old, ones) =
                    (self.load_neighbours(Ld32, Class::Main, word, 4), self.b.int(u32::MAX >> (32 - ty.bits())));
                let value = self.b.in_main(value);
                let low_bits = self.b.op(And, value, ones);
                let [hole, placed] = [ones, low_bits].map(|bits| self.b.op(Shl, bits, shift));
                let kept = self.b.op(Andc, old, hole);
                let merged = self.b.op(Or, kept, placed);
                self.store_word(word, merged, PART_WORDS);
            }
        }
    }

    /// The same address, all in its delta.
    fn rebased(&mut self, address: Address) -> Address {
        let sum = self.b.op(Add, address.base, address.delta);
        Address { base: self.b.int(0), delta: self.b.op_with(Add, sum, address.offset as u32), offset: 0, ..address }
    }
}

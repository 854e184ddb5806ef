//! The operations of one vector of trips, with none twice.
//!
//! What is the same on every trip goes straight to Cranelift, ahead of the loop, and enters the graph as an
//! input. What vector units lack is spelt with what they have.

mod bounds;

use super::Shape;
use crate::host::arithmetic::{Lanes, Primitive, Sign, soft_round};
use crate::host::clif::Clif;
use bounds::Bounded;
use codelet_ir::loops::CompareOp;
use codelet_ir::types::Type;
use cranelift_codegen::ir::Value;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Id(pub usize);

/// Bytes at a distance from the pointer of a stream.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Address {
    pub stream: usize,
    pub offset: i32,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Node {
    /// The same bits in every lane.
    Constant(u32),
    /// The bytes of a whole vector.
    Table(Vec<u8>),
    /// A 128-bit value from before the loop, repeated to fill the vector.
    Input(Value),
    /// A value that an earlier vector of trips, or an earlier part of this one, left.
    Carried(usize),
    /// One element for each lane, extended to it. An `f16` is converted to `f32`.
    Load(Address, Type),
    /// As `Load`, with one element in every lane.
    Spread(Address, Type),
    /// As `Load`, with a stride of the stream between the elements.
    Sparse(Address, Type),
    /// As `Load`, from a table at indices that are in range.
    Gather(usize, Type, [Id; 1]),
    /// Integers are compared only by `Eq` and a signed `Gt`.
    Apply(Primitive, SmallVec<[Id; 3]>),
    Move(Move, SmallVec<[Id; 3]>),
}

/// A rearrangement of 32-bit lanes, within each 128 bits unless it says otherwise.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Move {
    /// Lanes 0 and 1 come from these lanes of the first operand, and 2 and 3 from the second.
    Pick([u8; 4]),
    /// The lower halves of the operands, interleaved.
    ZipLow,
    ZipHigh,
    /// Across the whole vector. The second operand is a table with the source of each lane.
    Permute,
    /// The second operand is a table with the source of each byte, or 0x80 for zero.
    Bytes,
    /// Puts these 128 bits of the vector lowest.
    Quarter(u8),
}

impl Node {
    pub fn operands(&self) -> &[Id] {
        match self {
            Node::Apply(_, operands) | Node::Move(_, operands) => operands,
            Node::Gather(_, _, index) => index,
            _ => &[],
        }
    }

    /// Whether the value is there before a vector of trips begins, and never changes.
    pub fn is_fixed(&self) -> bool {
        matches!(self, Node::Constant(_) | Node::Table(_) | Node::Input(_))
    }
}

pub struct Graph<'c, 'f> {
    pub clif: &'c mut Clif<'f>,
    pub shape: Shape,
    pub nodes: Vec<Node>,
    numbers: FxHashMap<Node, Id>,
    bounds: FxHashMap<Id, Bounded>,
}

impl<'c, 'f> Graph<'c, 'f> {
    pub fn new(clif: &'c mut Clif<'f>, shape: Shape) -> Self {
        Graph { clif, shape, nodes: Vec::new(), numbers: FxHashMap::default(), bounds: FxHashMap::default() }
    }

    pub fn add(&mut self, node: Node) -> Id {
        *self.numbers.entry(node).or_insert_with_key(|node| {
            self.nodes.push(node.clone());
            Id(self.nodes.len() - 1)
        })
    }

    /// A table of 32-bit lanes.
    pub fn table(&mut self, lane: impl Fn(u32) -> u32) -> Id {
        self.add(Node::Table((0..self.shape.bytes / 4).flat_map(|at| lane(at).to_le_bytes()).collect()))
    }

    pub fn rearrange(&mut self, how: Move, operands: &[Id]) -> Id {
        if how == Move::Quarter(0) { operands[0] } else { self.add(Node::Move(how, operands.into())) }
    }

    pub fn is_uniform(&self, id: Id) -> bool {
        matches!(self.nodes[id.0], Node::Constant(_) | Node::Input(_))
    }

    /// The Cranelift value of a constant or an input.
    pub fn uniform(&mut self, id: Id) -> Value {
        match self.nodes[id.0] {
            Node::Constant(bits) => self.clif.constant(bits),
            Node::Input(value) => value,
            _ => unreachable!("only constants and inputs are uniform"),
        }
    }

    fn all_ones(&self) -> u32 {
        u32::MAX >> (32 - self.bits())
    }

    fn compare(&mut self, op: CompareOp, sign: Sign, a: Id, b: Id) -> Id {
        let opposite = match (op, sign) {
            (CompareOp::Eq, _) => return self.plain(Primitive::Compare(op, Sign::Signed), &[a, b]),
            (CompareOp::Gt, Sign::Signed) => return self.plain(Primitive::Compare(op, sign), &[a, b]),
            (CompareOp::Lt, _) => return self.compare(CompareOp::Gt, sign, b, a),
            (CompareOp::Ge, _) => return self.compare(CompareOp::Le, sign, b, a),
            (CompareOp::Le, Sign::Unsigned) => {
                let least = self.plain(Primitive::Min(sign), &[a, b]);
                return self.compare(CompareOp::Eq, sign, least, a);
            }
            (CompareOp::Ne, _) => CompareOp::Eq,
            (CompareOp::Gt, Sign::Unsigned) => CompareOp::Le,
            (CompareOp::Le, Sign::Signed) => CompareOp::Gt,
        };
        let fails = self.compare(opposite, sign, a, b);
        self.not(fails)
    }

    fn select(&mut self, truth: Id, a: Id, b: Id) -> Id {
        match &self.nodes[truth.0] {
            _ if self.known(b) == Some(0) => self.plain(Primitive::And, &[truth, a]),
            Node::Apply(Primitive::Xor, operands) if self.known(operands[1]) == Some(self.all_ones()) => {
                self.select(operands[0], b, a)
            }
            _ if self.known(a) == Some(self.all_ones()) => self.plain(Primitive::Or, &[truth, b]),
            _ => self.plain(Primitive::Select, &[truth, a, b]),
        }
    }

    /// Shifts by each bit of the count in turn.
    fn shift_by_lane(&mut self, op: Primitive, a: Id, count: Id) -> Id {
        (0..self.bits().ilog2()).fold(a, |value, bit| {
            let part = self.with(Primitive::And, count, 1 << bit);
            let stays = self.with(Primitive::Compare(CompareOp::Eq, Sign::Signed), part, 0);
            let shifted = self.with(op, value, 1 << bit);
            self.select(stays, value, shifted)
        })
    }

    fn count_ones(&mut self, a: Id) -> Id {
        let bytes =
            [(1, 0x5555_5555), (2, 0x3333_3333), (4, 0x0F0F_0F0F)].into_iter().fold(a, |sums, (width, mask)| {
                let upper = self.with(Primitive::ShiftRight(Sign::Unsigned), sums, width);
                let halves = [sums, upper].map(|half| self.with(Primitive::And, half, mask));
                self.plain(Primitive::Add, &halves)
            });
        let total = self.with(Primitive::Mul, bytes, 0x0101_0101);
        self.with(Primitive::ShiftRight(Sign::Unsigned), total, 24)
    }

    fn leading_zeros(&mut self, a: Id) -> Id {
        let smeared = (0..5).fold(a, |bits, step| {
            let lower = self.with(Primitive::ShiftRight(Sign::Unsigned), bits, 1 << step);
            self.plain(Primitive::Or, &[bits, lower])
        });
        let zeros = self.not(smeared);
        self.count_ones(zeros)
    }

    pub fn plain(&mut self, op: Primitive, operands: &[Id]) -> Id {
        if !operands.iter().all(|&id| self.is_uniform(id)) {
            return self.add(Node::Apply(op, operands.into()));
        }
        // Remembered as if it were a node, so that it is computed once.
        let key = Node::Apply(op, operands.into());
        if let Some(&id) = self.numbers.get(&key) {
            return id;
        }
        let values: SmallVec<[Value; 3]> = operands.iter().map(|&id| self.uniform(id)).collect();
        let value = self.clif.apply(op, &values);
        let id = self.add(Node::Input(value));
        self.numbers.insert(key, id);
        id
    }
}

impl Lanes for Graph<'_, '_> {
    type Value = Id;

    fn bits(&self) -> u32 {
        self.shape.lane_bits
    }

    fn choice_flushes(&self, operands: [Id; 2]) -> bool {
        self.shape.encoded.is_some() && !operands.into_iter().all(|id| self.is_uniform(id))
    }

    fn flushes_before_rounding(&self) -> bool {
        self.clif.flushes_before_rounding()
    }

    fn converts_halves(&self) -> bool {
        self.shape.encoded.is_some()
    }

    fn finite_half(&mut self, a: Id, may_be_infinite: bool) -> Id {
        self.bounded_half(a, may_be_infinite)
    }

    fn constant(&mut self, bits: u32) -> Id {
        self.add(Node::Constant(bits & self.all_ones()))
    }

    fn truth(&mut self, holds: bool) -> Id {
        self.constant(if holds { !0 } else { 0 })
    }

    fn known(&self, id: Id) -> Option<u32> {
        if let Node::Constant(bits) = self.nodes[id.0] { Some(bits) } else { None }
    }

    fn apply(&mut self, op: Primitive, operands: &[Id]) -> Id {
        let (a, b) = (operands[0], operands[operands.len() - 1]);
        let is_uniform = operands.iter().all(|&id| self.is_uniform(id));
        let shifts_by_lane = self.shape.has_avx2() && self.bits() == 32 && !is_uniform;
        if let Some(id) = self.apply_to_bounded(op, a, b) {
            return id;
        }
        match op {
            Primitive::Compare(op, sign) => self.compare(op, sign, a, b),
            Primitive::Select => self.select(a, operands[1], b),
            Primitive::ShiftLeft | Primitive::ShiftRight(_) if self.known(b).is_none() && !shifts_by_lane => {
                self.shift_by_lane(op, a, b)
            }
            Primitive::CountOnes => self.count_ones(a),
            Primitive::LeadingZeros => self.leading_zeros(a),
            Primitive::RoundHalf if self.shape.encoded.is_none() => soft_round(self, a),
            Primitive::FloatMulAdd if !self.shape.has_avx2() => {
                let product = self.plain(Primitive::FloatMul, &operands[..2]);
                self.plain(Primitive::FloatAdd, &[product, b])
            }
            _ => self.plain(op, operands),
        }
    }
}

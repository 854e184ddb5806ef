//! Lowers a `Wide` to the graph of one vector of trips.

use super::Shape;
use super::graph::{Address, Graph, Id, Move, Node};
use crate::host::arithmetic::{Arithmetic, Form, Lanes, Number, Primitive};
use crate::host::clif::Clif;
use codelet_ir::loops::Kernel;
use codelet_ir::types::Type;
use codelet_ir::wide::{Cell, Fold, NodeId, Op, Stream, Wide};
use cranelift_codegen::ir::Value;
use std::collections::BTreeMap;

/// A loop over vectors of trips, after which each stream's pointer has moved on.
pub struct Body {
    pub shape: Shape,
    pub nodes: Vec<Node>,
    /// The nodes to compute, in order, before any store.
    pub order: Vec<Id>,
    pub stores: Vec<Store>,
    /// The first value, and the next one. The folds come first.
    pub carried: Vec<(Value, Id)>,
    /// For each stream, in bytes for one trip.
    pub steps: Vec<i32>,
    /// Whether a last vector may overlap the one before, so as to leave no trips.
    pub is_repeatable: bool,
}

#[derive(Clone, Copy)]
pub struct Store {
    pub address: Address,
    pub value: Id,
    /// So many low bytes of the vector, or `None` to convert every lane to `f16`.
    pub bytes: Option<u32>,
}

pub struct Lowering<'a> {
    pub kernel: &'a Kernel,
    pub wide: &'a Wide,
    pub streams: &'a [Stream],
    /// For each `Op::Input`, its value in every lane.
    pub inputs: &'a [Option<Number<Value>>],
    /// For each fold, the vector with which it starts.
    pub totals: &'a [Number<Value>],
    pub nan_on_overflow: bool,
}

struct Lowerer<'a, 'c, 'f> {
    from: &'a Lowering<'a>,
    graph: Graph<'c, 'f>,
    values: Vec<Option<Number<Id>>>,
    /// Whether lane `n` must hold trip `n`. Any order will do if all streams are shuffled alike.
    in_order: bool,
}

impl Lowering<'_> {
    /// What is the same on every trip is emitted at `clif`'s position.
    pub fn body(&self, clif: &mut Clif, shape: Shape) -> Body {
        let (wide, needed) = (self.wide, self.wide.needed());
        let counts_trips = wide.nodes.iter().zip(&needed).any(|(node, &needed)| needed && node.op == Op::Trip);
        let is_even = |stream: &Stream| stride(stream).unsigned_abs().is_power_of_two();
        let alike = self.streams.iter().all(|stream| is_even(stream) && stream.stride == self.streams[0].stride);
        let in_order = !alike || counts_trips || wide.folds.iter().any(|fold| matches!(fold, Fold::Sum { .. }));
        let mut lowerer = Lowerer { from: self, graph: Graph::new(clif, shape), values: Vec::new(), in_order };
        for (at, needed) in needed.into_iter().enumerate() {
            let value = needed.then(|| lowerer.node(NodeId(at as u32)));
            lowerer.values.push(value);
        }
        let mut carried: Vec<_> =
            (0..wide.folds.len()).map(|nth| (self.totals[nth].value, lowerer.fold(nth))).collect();
        if counts_trips {
            let first = lowerer.graph.add(Node::Carried(carried.len()));
            carried.push((lowerer.graph.clif.constant(0), lowerer.graph.with(Primitive::Add, first, shape.lanes())));
        }
        let stores = lowerer.stores();
        let nodes = lowerer.graph.nodes;
        let results = stores.iter().map(|store| store.value).chain(carried.iter().map(|(_, next)| *next));
        let steps = self.streams.iter().map(|stream| stride(stream) * self.element(stream).size() as i32).collect();
        let is_repeatable = wide.is_repeatable && carried.is_empty();
        Body { shape, order: live(&nodes, results), nodes, stores, carried, steps, is_repeatable }
    }

    fn element(&self, stream: &Stream) -> Type {
        self.kernel.element_type(stream.array)
    }
}

fn stride(stream: &Stream) -> i32 {
    stream.constant_stride().expect("the streams of a wide loop have constant strides")
}

fn live(nodes: &[Node], results: impl Iterator<Item = Id>) -> Vec<Id> {
    let mut live = vec![false; nodes.len()];
    results.for_each(|id| live[id.0] = true);
    for (at, node) in nodes.iter().enumerate().rev() {
        if live[at] {
            node.operands().iter().for_each(|id| live[id.0] = true);
        }
    }
    (0..nodes.len()).filter(|&at| live[at]).map(Id).collect()
}

impl Body {
    /// How many vectors the main loop takes at a time.
    pub fn unrolling(&self) -> u32 {
        match self.order.iter().filter(|id| !self.nodes[id.0].is_fixed()).count() + self.stores.len() {
            0..=14 => 4,
            15..=30 => 2,
            _ => 1,
        }
    }

    /// The distance from a stream's pointer, in the `copy`th vector after it.
    pub fn displacement(&self, address: Address, copy: u32) -> i32 {
        address.offset + self.steps[address.stream] * (copy * self.shape.lanes()) as i32
    }
}

impl<'c, 'f> Lowerer<'_, 'c, 'f> {
    fn arithmetic(&mut self) -> Arithmetic<'_, Graph<'c, 'f>> {
        Arithmetic { lanes: &mut self.graph, nan_on_overflow: self.from.nan_on_overflow }
    }

    fn value(&self, id: NodeId) -> Number<Id> {
        self.values[id.0 as usize].expect("an operand comes before its user")
    }

    fn node(&mut self, id: NodeId) -> Number<Id> {
        let node = self.from.wide.node(id);
        let x: Vec<Number<Id>> = node.op.operands().into_iter().map(|operand| self.value(operand)).collect();
        match node.op {
            Op::Const(bits) => self.arithmetic().constant(node.ty, bits),
            Op::Input(_) => {
                let input = self.from.inputs[id.0 as usize].expect("every input has a value");
                Number::new(self.graph.add(Node::Input(input.value)), node.ty, input.form)
            }
            Op::Trip => {
                let operands = [self.graph.add(Node::Carried(self.from.totals.len())), self.graph.table(|lane| lane)];
                Number::clean(self.graph.apply(Primitive::Add, &operands), node.ty)
            }
            Op::Load(cell) => {
                let value = self.load(cell);
                if self.converts(node.ty) {
                    Number::new(value, node.ty, Form::Raw)
                } else {
                    self.arithmetic().loaded(node.ty, value)
                }
            }
            Op::Unary(op, _) => self.arithmetic().unary(op, x[0]),
            Op::Binary(op, ..) => self.arithmetic().binary(op, x[0], x[1]),
            Op::Compare(op, ..) => self.arithmetic().compare(op, x[0], x[1]),
            Op::Select(..) => self.arithmetic().select(x[0], x[1], x[2]),
            Op::Clamp(..) => self.arithmetic().clamp(x[0], x[1], x[2]),
            Op::Convert(_) => self.arithmetic().convert(x[0], node.ty),
            Op::Bitcast(_) => self.arithmetic().bitcast(x[0], node.ty),
        }
    }

    /// Whether loads and stores of this type convert it to and from `f32`.
    fn converts(&self, ty: Type) -> bool {
        ty == Type::F16 && self.graph.shape.encoded.is_some() && self.graph.bits() == 32
    }

    /// The vectors in memory that hold this cell's group for every trip, and which member of it the cell is.
    fn group(&self, cell: Cell) -> (Vec<Address>, u32) {
        let (stream, lanes) = (&self.from.streams[cell.stream], self.graph.shape.lanes() as i32);
        let (members, size) = (stride(stream).abs(), self.from.element(stream).size() as i32);
        let member = cell.offset as i32 % members;
        let first = cell.offset as i32 - member - if stride(stream) < 0 { lanes - 1 } else { 0 };
        let address = |vector| Address { stream: cell.stream, offset: (first + vector * lanes) * size };
        ((0..members).map(address).collect(), member as u32)
    }

    fn load(&mut self, cell: Cell) -> Id {
        let stream = &self.from.streams[cell.stream];
        let ty = match self.from.element(stream) {
            Type::F16 if !self.converts(Type::F16) => Type::U16,
            ty => ty,
        };
        let (addresses, member) = self.group(cell);
        let vectors: Vec<Id> = addresses.into_iter().map(|address| self.graph.add(Node::Load(address, ty))).collect();
        let value = self.graph.unzip(&vectors, member, self.in_order);
        if stride(stream) < 0 && self.in_order { self.graph.reverse(value) } else { value }
    }

    fn stores(&mut self) -> Vec<Store> {
        let mut groups = BTreeMap::<Cell, BTreeMap<u32, NodeId>>::new();
        for &(cell, value) in &self.from.wide.stores {
            let member = self.group(cell).1;
            groups.entry(Cell { offset: cell.offset - member, ..cell }).or_default().insert(member, value);
        }
        groups.into_iter().flat_map(|(first, members)| self.store_group(first, &members)).collect()
    }

    /// Members that are not given are written back as they were.
    fn store_group(&mut self, first: Cell, members: &BTreeMap<u32, NodeId>) -> Vec<Store> {
        let (stream, addresses) = (&self.from.streams[first.stream], self.group(first).0);
        let ty = self.from.element(stream);
        let lanes = (0..addresses.len() as u32).map(|member| match members.get(&member).map(|&id| self.value(id)) {
            None => self.load(Cell { offset: first.offset + member, ..first }),
            Some(value) if !self.converts(ty) => self.arithmetic().stored(value),
            Some(value) if value.form == Form::Bits => self.arithmetic().settled(value).value,
            Some(value) => value.value,
        });
        let mut lanes: Vec<Id> = lanes.collect();
        if stride(stream) < 0 && self.in_order {
            lanes[0] = self.graph.reverse(lanes[0]);
        }
        let vectors = self.graph.zip(&lanes, self.in_order);
        let bytes = (!self.converts(ty)).then_some(self.graph.shape.lanes() * ty.size());
        let store = |(address, value)| Store {
            address,
            value: bytes.map_or(value, |_| self.graph.pack(value, ty.size())),
            bytes,
        };
        addresses.into_iter().zip(vectors).map(store).collect()
    }

    /// The total after this vector of trips.
    fn fold(&mut self, nth: usize) -> Id {
        let (start, total) = (self.from.totals[nth], self.graph.add(Node::Carried(nth)));
        match self.from.wide.folds[nth] {
            Fold::Unordered { op, term, .. } => {
                let term = self.value(term);
                self.arithmetic().accumulate(op, Number::new(total, start.ty, start.form), term).value
            }
            Fold::Sum { ref partials, paired, term } => {
                let (mut terms, count) = (self.value(term).value, partials.len() as u8);
                if paired {
                    let [first, second] = [0, 1].map(|odd| self.swizzle(terms, [odd, odd + 2, odd, odd + 2]));
                    terms = self.graph.apply(Primitive::FloatAdd, &[first, second]);
                }
                // The partial results are the lowest lanes of the total, and the others mean nothing.
                (0..self.graph.shape.quarters() as u8).fold(total, |total, quarter| {
                    let terms = self.graph.rearrange(Move::Quarter(quarter), &[terms]);
                    (0..if paired { 2 } else { 4 }).step_by(count.into()).fold(total, |total, first| {
                        let next = self.swizzle(terms, [0, 1, 2, 3].map(|lane| (first + lane) % 4));
                        self.graph.apply(Primitive::FloatAdd, &[total, next])
                    })
                })
            }
        }
    }

    fn swizzle(&mut self, a: Id, lanes: [u8; 4]) -> Id {
        if lanes == [0, 1, 2, 3] { a } else { self.graph.rearrange(Move::Pick(lanes), &[a, a]) }
    }
}

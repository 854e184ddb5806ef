//! Lowers a `Wide` to the graph of one vector of trips.

use super::Shape;
use super::graph::{Address, Graph, Id, Move, Node};
use super::lanes::{Order, natural_order};
use crate::host::arithmetic::{Arithmetic, Form, Lanes, Number, Primitive};
use crate::host::clif::Clif;
use codelet_ir::loops::Kernel;
use codelet_ir::types::Type;
use codelet_ir::wide::{Cell, Fold, NodeId, Op, Stream, Wide};
use cranelift_codegen::ir::Value;
use std::collections::BTreeMap;

/// A loop over vectors of trips, after which each stream's pointer has moved on.
#[derive(Clone)]
pub struct Body {
    pub shape: Shape,
    pub nodes: Vec<Node>,
    /// The nodes to compute, in order, before any store.
    pub order: Vec<Id>,
    /// A truth without which, in any lane, nothing is stored and the trips are left to another body.
    pub verdict: Option<Id>,
    pub stores: Vec<Store>,
    /// The first value, and the next one. The folds come first.
    pub carried: Vec<(Value, Id)>,
    /// For each stream, in bytes for one trip.
    pub steps: Vec<i32>,
    /// Whether a last vector may overlap the one before, so as to leave no trips.
    pub is_repeatable: bool,
    /// The most trips whose loads may all come before their stores.
    pub most_lanes: u32,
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
    /// For each fold, the vectors with which it starts.
    pub totals: &'a [Vec<Number<Value>>],
    pub nan_on_overflow: bool,
}

struct Lowerer<'a, 'c, 'f> {
    from: &'a Lowering<'a>,
    graph: Graph<'c, 'f>,
    values: Vec<Option<Number<Id>>>,
    order: Order,
}

impl Lowering<'_> {
    /// What is the same on every trip is emitted at `clif`'s position.
    pub fn body(&self, clif: &mut Clif, shape: Shape) -> Body {
        let (wide, needed) = (self.wide, self.wide.needed());
        let order = self.order(shape.lanes());
        let mut lowerer = Lowerer { from: self, graph: Graph::new(clif, shape), values: Vec::new(), order };
        for (at, needed) in needed.into_iter().enumerate() {
            let value = needed.then(|| lowerer.node(NodeId(at as u32)));
            lowerer.values.push(value);
        }
        let mut carried = Vec::new();
        for (fold, totals) in wide.folds.iter().zip(self.totals) {
            let nexts = lowerer.fold(fold, totals, carried.len());
            carried.extend(totals.iter().map(|total| total.value).zip(nexts));
        }
        if wide.counts_trips() {
            let first = lowerer.graph.add(Node::Carried(carried.len()));
            carried.push((lowerer.graph.clif.constant(0), lowerer.graph.with(Primitive::Add, first, shape.lanes())));
        }
        let stores = lowerer.stores();
        let nodes = lowerer.graph.nodes;
        let results = stores.iter().map(|store| store.value).chain(carried.iter().map(|(_, next)| *next));
        let steps = self.streams.iter().map(|stream| stride(stream) * self.element(stream).size() as i32).collect();
        let is_repeatable = wide.is_repeatable && carried.is_empty();
        let most_lanes = if wide.apart.is_empty() { wide.most_lanes } else { shape.lanes() };
        Body {
            shape,
            order: live_nodes(&nodes, results),
            nodes,
            stores,
            carried,
            steps,
            is_repeatable,
            most_lanes,
            verdict: None,
        }
    }

    /// Trips may lie in the lanes in any order, unless they are summed. Takes the one that permutes least.
    fn order(&self, lanes: u32) -> Order {
        let is_summed = self.wide.folds.iter().any(|fold| matches!(fold, Fold::Sum { .. }));
        let natural = |stream: &Stream| Some((natural_order(stride(stream), lanes)?, stride(stream).abs()));
        let orders: Vec<(Order, i32)> = self.streams.iter().filter(|_| !is_summed).filter_map(natural).collect();
        let spared = |order: &Order| orders.iter().filter(|other| other.0 == *order).map(|other| other.1).sum::<i32>();
        orders.iter().map(|(order, _)| order.clone()).max_by_key(spared).unwrap_or_else(|| (0..lanes).collect())
    }

    fn element(&self, stream: &Stream) -> Type {
        self.kernel.element_type(stream.array)
    }
}

fn stride(stream: &Stream) -> i32 {
    stream.motion.constant_stride().expect("the streams of a wide loop have constant strides")
}

/// In the order of their numbers.
pub fn live_nodes(nodes: &[Node], results: impl Iterator<Item = Id>) -> Vec<Id> {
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
    /// The operations of one vector of trips.
    pub fn size(&self) -> usize {
        self.order.iter().filter(|id| !self.nodes[id.0].is_fixed()).count() + self.stores.len()
    }

    /// How many vectors the main loop takes at a time.
    pub fn unrolling(&self) -> u32 {
        match self.size() {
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
                let first = self.graph.add(Node::Carried(self.from.totals.iter().map(Vec::len).sum()));
                let operands = [first, self.graph.table(|lane| self.order[lane as usize])];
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
        if stride(stream) == 0 {
            let address = Address { stream: cell.stream, offset: (cell.offset * ty.size()) as i32 };
            return self.graph.add(Node::Spread(address, ty));
        }
        let (addresses, member) = self.group(cell);
        let vectors: Vec<Id> = addresses.into_iter().map(|address| self.graph.add(Node::Load(address, ty))).collect();
        let (value, order) = (self.graph.unzip(&vectors, member), self.order_in_memory(stream, member));
        self.graph.reorder(value, &order, &self.order)
    }

    fn order_in_memory(&self, stream: &Stream, member: u32) -> Order {
        let natural = natural_order(stride(stream), self.graph.shape.lanes());
        natural.unwrap_or_else(|| self.graph.member_order(stride(stream) as u32, member))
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
        for (member, value) in (0..).zip(&mut lanes) {
            let order = self.order_in_memory(stream, member);
            *value = self.graph.reorder(*value, &self.order, &order);
        }
        let vectors = self.graph.zip(&lanes);
        let bytes = (!self.converts(ty)).then_some(self.graph.shape.lanes() * ty.size());
        let store = |(address, value)| Store {
            address,
            value: bytes.map_or(value, |_| self.graph.pack(value, ty.size())),
            bytes,
        };
        addresses.into_iter().zip(vectors).map(store).collect()
    }

    /// The totals after this vector of trips. They are the carried values from `first` on.
    fn fold(&mut self, fold: &Fold, starts: &[Number<Value>], first: usize) -> Vec<Id> {
        let mut totals: Vec<Id> = (0..starts.len()).map(|nth| self.graph.add(Node::Carried(first + nth))).collect();
        match *fold {
            Fold::Unordered { op, term, .. } => {
                let (total, term) = (Number::new(totals[0], starts[0].ty, starts[0].form), self.value(term));
                let term = self.arithmetic().foldable(op, term);
                totals[0] = self.arithmetic().binary(op, total, term).value;
            }
            Fold::Sum { ref partials, paired, term } => {
                let mut terms = self.value(term).value;
                if paired {
                    let [first, second] = [0, 1].map(|odd| self.swizzle(terms, [odd, odd + 2, odd, odd + 2]));
                    terms = self.graph.apply(Primitive::FloatAdd, &[first, second]);
                }
                // The partial results are the lowest lanes of the totals, and the others mean nothing.
                for quarter in 0..self.graph.shape.quarters() as u8 {
                    let terms = self.graph.rearrange(Move::Quarter(quarter), &[terms]);
                    for first in (0..if paired { 2 } else { 4 }).step_by(partials.len()) {
                        let next = self.swizzle(terms, [0, 1, 2, 3].map(|lane| (first + lane) % 4));
                        totals[0] = self.graph.apply(Primitive::FloatAdd, &[totals[0], next]);
                        totals.rotate_left(1);
                    }
                }
            }
        }
        totals
    }

    fn swizzle(&mut self, a: Id, lanes: [u8; 4]) -> Id {
        if lanes == [0, 1, 2, 3] { a } else { self.graph.rearrange(Move::Pick(lanes), &[a, a]) }
    }
}

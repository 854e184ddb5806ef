//! Lowers a `Wide` to the graph of one vector of trips, once for each width that its loop uses.

use super::Shape;
use super::body::{Body, Store, VectorLoop, live_nodes};
use super::graph::{Address, Graph, Id, Move, Node};
use super::lanes::{Order, natural_order};
use crate::host::arithmetic::{Arithmetic, Form, Lanes, Number, Primitive, Sign};
use crate::host::clif::Clif;
use codelet_ir::loops::{CompareOp, Kernel};
use codelet_ir::types::Type;
use codelet_ir::wide::{Cell, Fold, NodeId, Op, Part, Stream, Then, Wide};
use cranelift_codegen::ir::Value;
use std::collections::BTreeMap;

pub struct Lowering<'a> {
    pub kernel: &'a Kernel,
    pub wide: &'a Wide,
    /// For each `Op::Input`, its value in every lane.
    pub inputs: &'a [Option<Number<Value>>],
    /// For each table, its last index in every lane.
    pub last_indices: &'a [Value],
    /// For each fold, the vectors with which it starts.
    pub totals: &'a [Vec<Number<Value>>],
    pub nan_on_overflow: bool,
}

struct Lowerer<'a, 'c, 'f> {
    from: &'a Lowering<'a>,
    graph: Graph<'c, 'f>,
    values: Vec<Option<Number<Id>>>,
    order: Order,
    /// The `Op::Kept` nodes that are needed.
    kept: Vec<NodeId>,
    /// Which of the carried values is the first of them.
    first_kept: usize,
}

impl Lowering<'_> {
    /// What is the same on every trip is emitted at `clif`'s position.
    pub fn vector_loop(&self, clif: &mut Clif, shape: Shape) -> VectorLoop {
        let (wide, needed) = (self.wide, self.wide.needed());
        let mut firsts: Vec<Value> = self.totals.iter().flatten().map(|total| total.value).collect();
        firsts.extend(wide.counts_trips().then(|| clif.constant(0)));
        let ids = || (0..).map(NodeId).zip(&needed);
        let kept = ids().filter(|&(id, needed)| *needed && matches!(wide.node(id).op, Op::Kept(_))).map(|(id, _)| id);
        let mut lowerer = Lowerer {
            from: self,
            graph: Graph::new(clif, shape),
            values: Vec::new(),
            order: Order::new(),
            kept: kept.collect(),
            first_kept: firsts.len(),
        };
        let mut widths: Vec<Vec<Body>> = Vec::new();
        for shape in std::iter::successors(Some(shape), |own| own.narrower().filter(|_| shape.takes_all_trips(wide))) {
            (lowerer.graph.shape, lowerer.order, lowerer.values) = (shape, self.order(shape.lanes()), Vec::new());
            for (id, needed) in ids() {
                let value = needed.then(|| lowerer.node(id));
                lowerer.values.push(value);
            }
            widths.push(wide.parts.iter().map(|part| lowerer.part(part)).collect());
        }
        widths.iter_mut().flatten().for_each(|body| body.nodes.clone_from(&lowerer.graph.nodes));
        let step = |stream: &Stream| Some(stream.dense_stride()? * self.element(stream).size() as i32);
        VectorLoop {
            widths,
            steps: wide.streams.iter().map(step).collect(),
            is_repeatable: wide.is_repeatable && firsts.is_empty(),
            firsts,
            kept: lowerer.kept.len(),
            most_lanes: if wide.apart.is_empty() { wide.most_lanes } else { shape.lanes() },
        }
    }

    /// Trips may lie in the lanes in any order, unless they are summed. Takes the one that permutes least.
    fn order(&self, lanes: u32) -> Order {
        let is_summed = self.wide.folds.iter().any(|fold| matches!(fold, Fold::Sum { .. }));
        if is_summed || lanes == 1 {
            return (0..lanes).collect();
        }
        let natural = |stride: i32| Some((natural_order(stride, lanes)?, stride.abs()));
        let strides = self.wide.streams.iter().map(|stream| stream.dense_stride().unwrap_or(1));
        let orders: Vec<(Order, i32)> = strides.filter_map(natural).collect();
        let spared = |order: &Order| orders.iter().filter(|other| other.0 == *order).map(|other| other.1).sum::<i32>();
        orders.iter().map(|(order, _)| order.clone()).max_by_key(spared).unwrap_or_else(|| (0..lanes).collect())
    }

    fn element(&self, stream: &Stream) -> Type {
        self.kernel.element_type(stream.array)
    }
}

fn stride(stream: &Stream) -> i32 {
    stream.dense_stride().expect("only a dense stream is read in groups")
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
                let operands = [first, self.graph.table(|lane| self.order.get(lane as usize).copied().unwrap_or(0))];
                Number::clean(self.graph.apply(Primitive::Add, &operands), node.ty)
            }
            Op::Load(cell) => {
                let value = self.load(cell);
                self.loaded(node.ty, value)
            }
            Op::Gather(table, _) => {
                let index = self.within(table, x[0]);
                let value = self.graph.add(Node::Gather(table, self.type_in_memory(node.ty), [index]));
                self.loaded(node.ty, value)
            }
            Op::Exists(table, _) => {
                let operands = [self.within(table, x[0]), x[0].value];
                Number::clean(self.graph.apply(Primitive::Compare(CompareOp::Eq, Sign::Signed), &operands), Type::Bool)
            }
            Op::Kept(_) => {
                let nth = self.register(id).expect("the node is needed");
                Number::new(self.graph.add(Node::Carried(nth)), node.ty, self.kept_form(node.ty))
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

    fn loaded(&mut self, ty: Type, value: Id) -> Number<Id> {
        if self.converts(ty) { Number::new(value, ty, Form::Raw) } else { self.arithmetic().loaded(ty, value) }
    }

    fn type_in_memory(&self, ty: Type) -> Type {
        if ty == Type::F16 && !self.converts(ty) { Type::U16 } else { ty }
    }

    /// The index, or the table's last. So even a lane that fails its check reads inside the table.
    fn within(&mut self, table: usize, index: Number<Id>) -> Id {
        let last = self.graph.add(Node::Input(self.from.last_indices[table]));
        self.graph.apply(Primitive::Min(Sign::Unsigned), &[index.value, last])
    }

    /// Which of the carried values a kept node is, if it is needed.
    fn register(&self, kept: NodeId) -> Option<usize> {
        Some(self.first_kept + self.kept.iter().position(|other| *other == kept)?)
    }

    fn kept_form(&self, ty: Type) -> Form {
        match ty {
            Type::F16 if self.graph.bits() < 32 => Form::Bits,
            Type::F16 | Type::F32 => Form::Raw,
            _ => Form::Clean,
        }
    }

    /// The body has no nodes yet.
    fn part(&mut self, part: &Part) -> Body {
        let checks: Vec<Id> = part.checks.iter().map(|&check| self.value(check).value).collect();
        let verdict = checks.into_iter().reduce(|a, b| self.graph.apply(Primitive::And, &[a, b]));
        let mut updates: Vec<(usize, Id)> =
            part.keeps.iter().filter_map(|&(kept, next)| self.keep(kept, next)).collect();
        if part.then == Then::End {
            for (fold, totals) in self.from.wide.folds.iter().zip(self.from.totals) {
                let first = updates.len();
                updates.extend((first..).zip(self.fold(fold, totals, first)));
            }
            if updates.len() < self.first_kept {
                let trips = self.graph.add(Node::Carried(updates.len()));
                updates.push((updates.len(), self.graph.with(Primitive::Add, trips, self.graph.shape.lanes())));
            }
        }
        let stores = self.stores(part);
        let results = stores.iter().map(|store| store.value).chain(updates.iter().map(|(_, next)| *next));
        let order = live_nodes(&self.graph.nodes, results.chain(verdict));
        Body { shape: self.graph.shape, nodes: Vec::new(), order, verdict, stores, updates, then: part.then }
    }

    fn keep(&mut self, kept: NodeId, next: NodeId) -> Option<(usize, Id)> {
        let (register, next) = (self.register(kept).filter(|_| kept != next)?, self.value(next));
        let value = match self.kept_form(next.ty) {
            Form::Bits => self.arithmetic().stored(next),
            _ => self.arithmetic().settled(next).value,
        };
        // It is copied, since a store or another update could change it first.
        if matches!(self.graph.nodes[value.0], Node::Carried(_) | Node::Load(..)) {
            return Some((register, self.graph.apply(Primitive::Or, &[value, value])));
        }
        Some((register, value))
    }

    /// Whether loads and stores of this type convert it to and from `f32`.
    fn converts(&self, ty: Type) -> bool {
        ty == Type::F16 && self.graph.shape.encoded.is_some() && self.graph.bits() == 32
    }

    /// The vectors in memory that hold this cell's group for every trip, and which member of it the cell is.
    fn group(&self, cell: Cell) -> (Vec<Address>, u32) {
        let (stream, lanes) = (&self.from.wide.streams[cell.stream], self.graph.shape.lanes() as i32);
        let (members, size) = (stride(stream).abs(), self.from.element(stream).size() as i32);
        let member = cell.offset as i32 % members;
        let first = cell.offset as i32 - member - if stride(stream) < 0 { lanes - 1 } else { 0 };
        let address = |vector| Address { stream: cell.stream, offset: (first + vector * lanes) * size };
        ((0..members).map(address).collect(), member as u32)
    }

    /// Of the cell in the first trip.
    fn address(&self, cell: Cell) -> Address {
        let size = self.from.element(&self.from.wide.streams[cell.stream]).size();
        Address { stream: cell.stream, offset: (cell.offset * size) as i32 }
    }

    fn load(&mut self, cell: Cell) -> Id {
        let stream = &self.from.wide.streams[cell.stream];
        let ty = self.type_in_memory(self.from.element(stream));
        if stream.is_sparse || self.graph.shape.is_single {
            let value = self.graph.add(Node::Sparse(self.address(cell), ty));
            return self.graph.reorder(value, &(0..self.graph.shape.lanes()).collect::<Order>(), &self.order);
        } else if stride(stream) == 0 {
            return self.graph.add(Node::Spread(self.address(cell), ty));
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

    fn stores(&mut self, part: &Part) -> Vec<Store> {
        if self.graph.shape.is_single {
            let store = |&(cell, value): &(Cell, NodeId)| {
                let ty = self.value(value).ty;
                let bytes = (!self.converts(ty)).then_some(ty.size());
                Store { address: self.address(cell), value: self.stored(value), bytes }
            };
            return part.stores.iter().map(store).collect();
        }
        let mut groups = BTreeMap::<Cell, BTreeMap<u32, NodeId>>::new();
        for &(cell, value) in &part.stores {
            let member = self.group(cell).1;
            groups.entry(Cell { offset: cell.offset - member, ..cell }).or_default().insert(member, value);
        }
        groups.into_iter().flat_map(|(first, members)| self.store_group(first, &members)).collect()
    }

    fn stored(&mut self, id: NodeId) -> Id {
        match self.value(id) {
            value if !self.converts(value.ty) => self.arithmetic().stored(value),
            value if value.form == Form::Bits => self.arithmetic().settled(value).value,
            value => value.value,
        }
    }

    /// Members that are not given are written back as they were.
    fn store_group(&mut self, first: Cell, members: &BTreeMap<u32, NodeId>) -> Vec<Store> {
        let (stream, addresses) = (&self.from.wide.streams[first.stream], self.group(first).0);
        let ty = self.from.element(stream);
        let lanes = (0..addresses.len() as u32).map(|member| match members.get(&member) {
            None => self.load(Cell { offset: first.offset + member, ..first }),
            Some(&value) => self.stored(value),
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

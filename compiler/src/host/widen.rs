//! Turns one trip of a loop, without branches, into a graph of operations that can run on many trips side by side.
//!
//! Variables and memory cells hold nodes, so all loads come before all stores. An inner loop cuts the trip into parts,
//! and only what is kept passes from one to the next.

use super::folds;
use super::overlap::{mark_sparse_streams, order_memory, order_parts};
use super::streams::{Streams, motion};
use crate::analysis::{Affine, LoopFacts, assigned_in};
use crate::loops::if_conversion::Converted;
use codelet_ir::loops::build::count;
use codelet_ir::loops::{Array, For, Range, UnaryOp, Var, fold};
use codelet_ir::loops::{BinaryOp, CompareOp, Expr, ExprKind, Kernel, Place, Reduce, Stmt, StmtKind};
use codelet_ir::signature::Access;
use codelet_ir::types::Type;
use codelet_ir::wide::{Cell, Fold, Limit, Node, NodeId, Op, Part, Stream, Table, Then, Wide};
use rustc_hash::FxHashMap;
use std::collections::BTreeMap;

const MOST_NODES: usize = 1500;
/// An `assert` is checked before the loop if its condition is no deeper than this.
const GUARD_DEPTH: u32 = 7;
const MOST_TERMS: usize = 16;

pub struct Widened {
    pub wide: Wide,
    /// Whether elements are stored that the trips would have left alone.
    pub writes_back: bool,
}

/// The other loops of a nest, with which its streams also move.
#[derive(Clone, Copy)]
pub enum Others<'a> {
    None,
    /// The loop around, by its index.
    Rows(Var),
    /// All the loops inside, in the order in which they start.
    Inner(&'a [Var]),
}

impl Others<'_> {
    fn indices(&self) -> &[Var] {
        match self {
            Others::None => &[],
            Others::Rows(index) => std::slice::from_ref(index),
            Others::Inner(indices) => indices,
        }
    }
}

struct Widener<'a> {
    facts: &'a LoopFacts<'a>,
    others: Others<'a>,
    streams: Streams<'a>,
    wide: Wide,
    numbers: FxHashMap<Node, NodeId>,
    values: BTreeMap<Var, NodeId>,
    /// The kept integers that are sums over indices and invariants.
    sums: FxHashMap<NodeId, Affine>,
    /// What the present part stores and checks.
    stored: BTreeMap<Cell, NodeId>,
    checks: Vec<NodeId>,
}

/// `reduction` is the statement if the loop is one, with its partial results. Trips with inner loops must be
/// independent. `None` if the loop must stay scalar.
pub fn widen<'a>(
    kernel: &Kernel,
    trip: &Converted,
    reduction: Option<(&Reduce, &[Var])>,
    facts: &'a LoopFacts<'a>,
    others: Others<'a>,
) -> Option<Widened> {
    if facts.leaves {
        return None;
    }
    let mut streams = Streams::find(facts, others.indices(), false);
    if let Others::Rows(row) = others {
        streams.add_jumps(facts, row);
    }
    let mut widener = Widener {
        facts,
        others,
        wide: Wide { streams: streams.streams.clone(), most_lanes: u32::MAX, ..Wide::default() },
        streams,
        numbers: FxHashMap::default(),
        values: BTreeMap::new(),
        sums: FxHashMap::default(),
        stored: BTreeMap::new(),
        checks: Vec::new(),
    };
    let mut itself = |var: Var| (var, widener.input(Expr::var(kernel.var_type(var), var)));
    // A carried variable stands for itself until its update is recognised as a fold.
    let carried: Vec<(Var, NodeId)> = facts.carried.iter().copied().map(&mut itself).collect();
    // The index of the row also stands for itself, and may reach only indices and limits.
    let row = if let Others::Rows(index) = others { Some(itself(index)) } else { None };
    widener.values = carried.iter().chain(&row).copied().collect();
    trip.code.iter().try_for_each(|stmt| widener.stmt(stmt))?;
    if let Some((fold, partials)) = reduction {
        let term = widener.expr(&fold.term)?;
        widener.wide.folds.push(Fold::Sum { partials: partials.to_vec(), paired: fold.paired, term });
    }
    widener.end_part(Vec::new(), Then::End);
    let Widener { mut wide, values, .. } = widener;
    let updates: Vec<_> = carried.into_iter().map(|(var, before)| (var, before, values[&var])).collect();
    folds::collect(&mut wide, &updates)?;
    if row.is_some_and(|(_, id)| wide.needed()[id.0 as usize]) {
        return None;
    }
    let mut writes_back = trip.writes_back;
    mark_sparse_streams(&mut wide)?;
    if wide.loops.is_empty() {
        order_memory(&mut wide, &mut writes_back)?
    } else {
        order_parts(&mut wide)?
    }
    // An unwritten output may hold any byte, which would not survive being read as a `bool`.
    let is_bool_output = |stream: &Stream| {
        let field = if let Array::Field(id) = stream.array { Some(kernel.signature.field(id)) } else { None };
        field.is_some_and(|field| field.ty == Type::Bool && field.access == Access::Out)
    };
    if writes_back && wide.streams.iter().any(is_bool_output) {
        return None;
    }
    Some(Widened { wide, writes_back })
}

impl Widener<'_> {
    fn add(&mut self, ty: Type, op: Op) -> NodeId {
        let constant = |id: NodeId| if let Op::Const(bits) = self.wide.node(id).op { Some(bits) } else { None };
        let op = match op {
            Op::Select(_, a, b) if a == b => return a,
            Op::Select(condition, a, b) if constant(condition).is_some() => {
                return if constant(condition) == Some(0) { b } else { a };
            }
            Op::Binary(BinaryOp::And, a, b) if ty == Type::Bool && constant(a) == Some(1) => return b,
            Op::Select(condition, a, b) if ty.is_integer() => self.as_extreme(condition, a, b).unwrap_or(op),
            _ if op.operands().into_iter().all(|id| constant(id).is_some()) => self
                .as_expr(&Node { ty, op: op.clone() }, 1)
                .and_then(|expr| fold::constant(&expr))
                .map_or(op, Op::Const),
            _ => op,
        };
        *self.numbers.entry(Node { ty, op }).or_insert_with_key(|node| {
            self.wide.nodes.push(node.clone());
            NodeId(self.wide.nodes.len() as u32 - 1)
        })
    }

    /// `if a < b { a } else { b }` is `min`.
    fn as_extreme(&self, condition: NodeId, a: NodeId, b: NodeId) -> Option<Op> {
        let (low, high) = match self.wide.node(condition).op {
            Op::Compare(CompareOp::Lt | CompareOp::Le, low, high)
            | Op::Compare(CompareOp::Gt | CompareOp::Ge, high, low) => (low, high),
            _ => return None,
        };
        let op =
            [((low, high), BinaryOp::Min), ((high, low), BinaryOp::Max)].into_iter().find(|(pair, _)| *pair == (a, b));
        op.map(|(_, op)| Op::Binary(op, a, b))
    }

    /// The node as an expression that can be evaluated before the loop.
    fn as_expr(&self, node: &Node, depth: u32) -> Option<Expr> {
        let part = |id: NodeId| self.as_expr(self.wide.node(id), depth.checked_sub(1)?).map(Box::new);
        let kind = match node.op {
            Op::Input(ref expr) => return self.facts.is_invariant(expr).then(|| expr.clone()),
            Op::Trip | Op::Load(_) | Op::Gather(..) | Op::Exists(..) | Op::Kept(_) => return None,
            Op::Const(bits) => ExprKind::Const(bits),
            Op::Unary(op, a) => ExprKind::Unary(op, part(a)?),
            Op::Binary(op, a, b) => ExprKind::Binary(op, part(a)?, part(b)?),
            Op::Compare(op, a, b) => ExprKind::Compare(op, part(a)?, part(b)?),
            Op::Select(a, b, c) => ExprKind::Select(part(a)?, part(b)?, part(c)?),
            Op::Clamp(a, b, c) => ExprKind::Clamp(part(a)?, part(b)?, part(c)?),
            Op::Convert(a) => ExprKind::Convert(part(a)?),
            Op::Bitcast(a) => ExprKind::Bitcast(part(a)?),
        };
        Some(Expr::new(node.ty, kind))
    }

    /// A 32-bit integer node as a sum over indices and invariants.
    fn as_sum(&self, id: NodeId, depth: u32) -> Option<Affine> {
        let node = self.wide.node(id);
        let part = |id| self.as_sum(id, depth.checked_sub(1)?);
        Some(match node.op {
            _ if !matches!(node.ty, Type::U32 | Type::I32) => return None,
            // It is always added to the loop's index, which stands for both.
            Op::Trip => Affine::number(0),
            Op::Kept(_) => self.sums.get(&id)?.clone(),
            Op::Const(bits) => Affine::number(bits as i32),
            Op::Input(ref expr) => Affine::of(expr, &|_| None),
            Op::Convert(a) | Op::Bitcast(a) => part(a)?,
            Op::Binary(BinaryOp::Add, a, b) => part(a)?.plus(&part(b)?),
            Op::Binary(BinaryOp::Sub, a, b) => part(a)?.minus(&part(b)?),
            Op::Binary(BinaryOp::Mul, a, b) => {
                Some(part(a)?.times(&part(b)?)).filter(|sum| sum.terms.len() < MOST_TERMS)?
            }
            _ => return None,
        })
    }

    /// Arranges for a condition to be checked before the loop.
    fn require(&mut self, condition: NodeId) -> Option<()> {
        if let Some(guard) = self.as_expr(self.wide.node(condition), GUARD_DEPTH) {
            self.wide.guards.push(guard);
            return Some(());
        }
        let (low, high, margin) = match self.wide.node(condition).op {
            Op::Binary(BinaryOp::And, a, b) => return self.require(a).and_then(|()| self.require(b)),
            Op::Compare(CompareOp::Lt, low, high) | Op::Compare(CompareOp::Gt, high, low) => (low, high, 1),
            Op::Compare(CompareOp::Le, low, high) | Op::Compare(CompareOp::Ge, high, low) => (low, high, 0),
            _ => return None,
        };
        let end = self.as_expr(self.wide.node(high), GUARD_DEPTH).filter(|end| end.ty == Type::U32)?;
        let motion = motion(&self.as_sum(low, GUARD_DEPTH)?, self.facts, self.others.indices())?;
        self.wide.limits.push(Limit { motion, margin, end });
        Some(())
    }

    fn input(&mut self, expr: Expr) -> NodeId {
        self.add(expr.ty, expr.as_const().map_or_else(|| Op::Input(expr.clone()), Op::Const))
    }

    fn expr(&mut self, expr: &Expr) -> Option<NodeId> {
        // The back end makes use of knowing that a float came from an `f16`.
        let widens_half = matches!(&expr.kind, ExprKind::Convert(half) if half.ty == Type::F16 && expr.ty == Type::F32);
        if self.facts.is_invariant(expr) && !widens_half {
            return Some(self.input(expr.clone()));
        }
        let x = expr.operands().into_iter().map(|operand| self.expr(operand)).collect::<Option<Vec<NodeId>>>()?;
        let op = match &expr.kind {
            ExprKind::Var(var) if *var == self.facts.index => {
                let trip = self.add(Type::U32, Op::Trip);
                let trip = if expr.ty == Type::U32 { trip } else { self.add(expr.ty, Op::Bitcast(trip)) };
                Op::Binary(BinaryOp::Add, self.input(expr.clone()), trip)
            }
            ExprKind::Var(var) => return self.values.get(var).copied(),
            ExprKind::Load(place) => return self.element(place, x[x.len() - 1], expr.ty),
            ExprKind::Binary(op @ (BinaryOp::Div | BinaryOp::Rem), ..) if expr.ty.is_integer() => {
                self.guard_divisor(x[1])?;
                Op::Binary(*op, x[0], x[1])
            }
            ExprKind::Unary(op, _) => Op::Unary(*op, x[0]),
            ExprKind::Binary(op, ..) => Op::Binary(*op, x[0], x[1]),
            ExprKind::Compare(op, ..) => Op::Compare(*op, x[0], x[1]),
            ExprKind::Select(..) => Op::Select(x[0], x[1], x[2]),
            ExprKind::Clamp(..) => Op::Clamp(x[0], x[1], x[2]),
            ExprKind::Convert(_) => Op::Convert(x[0]),
            ExprKind::Bitcast(_) => Op::Bitcast(x[0]),
            _ => return None,
        };
        (self.wide.nodes.len() < MOST_NODES).then(|| self.add(expr.ty, op))
    }

    fn guard_divisor(&mut self, divisor: NodeId) -> Option<()> {
        let mut size = self.as_expr(self.wide.node(divisor), GUARD_DEPTH)?;
        if let Op::Const(bits) = self.wide.node(divisor).op {
            return (bits != 0).then_some(());
        }
        if size.ty.is_signed() {
            size = Expr::unary(UnaryOp::Abs, size.convert(Type::I32));
        }
        let below = Expr::binary(BinaryOp::Sub, size.convert(Type::U32), count(1));
        self.wide.guards.push(Expr::compare(CompareOp::Lt, below, count(Wide::MOST_DIVISOR)));
        Some(())
    }

    fn element(&mut self, place: &Place, index: NodeId, ty: Type) -> Option<NodeId> {
        if self.streams.cell(place).is_some() {
            let cell = self.cell(place)?;
            let stored = self.stored.get(&cell).copied();
            return Some(stored.unwrap_or_else(|| self.add(ty, Op::Load(cell))));
        }
        // Its index may not move, though it is written with variables of the body.
        let sum = self.facts.access(place)?.index.to_expr();
        let load = Expr::new(ty, ExprKind::Load(Box::new(Place { index: sum, ..place.clone() })));
        if self.facts.is_invariant(&load) { Some(self.input(load)) } else { self.gather(place, index, ty) }
    }

    /// `None` if a store that waits may be to the same element by another name, in a trip with inner loops. Other trips
    /// compare such streams when the loop starts.
    fn cell(&self, place: &Place) -> Option<Cell> {
        let cell = self.streams.cell(place)?;
        let may_alias =
            |other: &Cell| other.stream != cell.stream && self.wide.streams[other.stream].array == place.array;
        if matches!(self.others, Others::Inner(_)) && self.stored.keys().any(may_alias) {
            return None;
        }
        Some(cell)
    }

    fn gather(&mut self, place: &Place, index: NodeId, ty: Type) -> Option<NodeId> {
        if self.facts.stored.contains(&place.array) || !place.row.iter().all(|row| self.facts.is_invariant(row)) {
            return None;
        }
        let (table, tables) = (Table { array: place.array, row: place.row.clone() }, &mut self.wide.tables);
        let nth = tables.iter().position(|other| *other == table).unwrap_or_else(|| {
            tables.push(table);
            tables.len() - 1
        });
        let exists = self.add(Type::Bool, Op::Exists(nth, index));
        self.check(exists);
        Some(self.add(ty, Op::Gather(nth, index)))
    }

    fn check(&mut self, condition: NodeId) {
        if !self.checks.contains(&condition) {
            self.checks.push(condition);
        }
    }

    fn stmt(&mut self, stmt: &Stmt) -> Option<()> {
        let x = stmt.exprs().into_iter().map(|expr| self.expr(expr)).collect::<Option<Vec<NodeId>>>()?;
        match &stmt.kind {
            StmtKind::Assign(var, _) => _ = self.values.insert(*var, x[0]),
            StmtKind::Store(place, _) => _ = self.stored.insert(self.cell(place)?, x[x.len() - 1]),
            StmtKind::Assume(_) | StmtKind::Assert(..) => self.require(x[0]).unwrap_or_else(|| self.check(x[0])),
            StmtKind::For(each) => self.inner_loop(each, x[0], x[1])?,
            _ => return None,
        }
        Some(())
    }

    fn end_part(&mut self, keeps: Vec<(NodeId, NodeId)>, then: Then) {
        let stores = std::mem::take(&mut self.stored).into_iter().collect();
        self.wide.parts.push(Part { checks: std::mem::take(&mut self.checks), stores, keeps, then });
    }

    fn inner_loop(&mut self, each: &For, first: NodeId, end: NodeId) -> Option<()> {
        let [start, end] = [first, end].map(|bound| self.as_expr(self.wide.node(bound), GUARD_DEPTH));
        let (nth, index, ty) = (self.wide.loops.len(), each.range.index, each.range.start.ty);
        self.wide.loops.push(Range { index, start: start?, end: end?, grain: None, is_promised: false });

        self.values.insert(index, first);
        let mut changing = assigned_in(&each.body);
        changing.insert(index);
        let mut keeps = Vec::new();
        for (var, value) in self.values.clone() {
            let node = self.wide.node(value);
            let lasts = matches!(node.op, Op::Kept(_)) || self.as_expr(node, GUARD_DEPTH).is_some();
            if lasts && !changing.contains(&var) {
                continue;
            }
            let kept = self.add_kept(node.ty);
            if var == index {
                self.sums.insert(kept, Affine::from(&Expr::var(ty, index)));
            } else if !changing.contains(&var) {
                self.sums.extend(self.as_sum(value, GUARD_DEPTH).map(|sum| (kept, sum)));
            }
            self.values.insert(var, kept);
            keeps.push((kept, value));
        }
        self.end_part(keeps, Then::Enter(nth));

        let at_top = self.values.clone();
        each.body.iter().try_for_each(|stmt| self.stmt(stmt))?;
        let one = self.add(ty, Op::Const(1));
        let next = self.add(ty, Op::Binary(BinaryOp::Add, at_top[&index], one));
        self.values.insert(index, next);
        let changed = at_top.iter().filter(|(var, _)| changing.contains(var));
        let keeps = changed.map(|(var, &kept)| Some((kept, *self.values.get(var)?))).collect::<Option<_>>()?;
        self.end_part(keeps, Then::Repeat(nth));
        self.values = at_top;
        self.values.remove(&index);
        Some(())
    }

    fn add_kept(&mut self, ty: Type) -> NodeId {
        let number = self.wide.nodes.len();
        self.wide.nodes.push(Node { ty, op: Op::Kept(number) });
        NodeId(number as u32)
    }
}

//! Turns one trip of a loop, without branches, into a graph of operations that can run on many trips side by side.
//!
//! Variables and memory cells hold nodes, so all loads come before all stores.

use super::folds;
use super::overlap::order_memory;
use super::streams::{Streams, motion};
use crate::analysis::{Affine, LoopFacts};
use crate::loops::if_conversion::Converted;
use codelet_ir::loops::{Array, Var, fold};
use codelet_ir::loops::{BinaryOp, CompareOp, Expr, ExprKind, Kernel, Place, Reduce, Stmt, StmtKind};
use codelet_ir::signature::Access;
use codelet_ir::types::Type;
use codelet_ir::wide::{Cell, Fold, Limit, Node, NodeId, Op, Stream, Wide};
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

struct Widener<'a> {
    kernel: &'a Kernel,
    facts: &'a LoopFacts<'a>,
    row: Option<Var>,
    streams: &'a Streams<'a>,
    wide: Wide,
    numbers: FxHashMap<Node, NodeId>,
    values: BTreeMap<Var, NodeId>,
    stored: BTreeMap<Cell, NodeId>,
}

/// `reduction` is the statement if the loop is one, with its partial results, and `row` the other index of a nest.
/// `None` if the loop must stay scalar.
pub fn widen(
    kernel: &Kernel,
    trip: &Converted,
    reduction: Option<(&Reduce, &[Var])>,
    facts: &LoopFacts,
    row: Option<Var>,
    streams: &Streams,
) -> Option<Widened> {
    let is_regular = |stream: &Stream| matches!(stream.motion.constant_stride(), Some(-1..=Wide::MOST_STRIDE));
    if facts.leaves || !streams.streams.iter().all(is_regular) {
        return None;
    }
    let wide = Wide { most_lanes: u32::MAX, ..Wide::default() };
    let mut widener = Widener {
        kernel,
        facts,
        row,
        streams,
        wide,
        numbers: FxHashMap::default(),
        values: BTreeMap::new(),
        stored: BTreeMap::new(),
    };
    // A carried variable stands for itself until its update is recognised as a fold.
    let carried: Vec<(Var, NodeId)> =
        facts.carried.iter().map(|&var| (var, widener.input(Expr::var(kernel.var_type(var), var)))).collect();
    // The index of the row also stands for itself, and may reach only indices and limits.
    let row = row.map(|var| (var, widener.input(Expr::var(kernel.var_type(var), var))));
    widener.values = carried.iter().chain(&row).copied().collect();
    trip.code.iter().try_for_each(|stmt| widener.stmt(stmt))?;
    if let Some((fold, partials)) = reduction {
        let term = widener.expr(&fold.term)?;
        widener.wide.folds.push(Fold::Sum { partials: partials.to_vec(), paired: fold.paired, term });
    }
    widener.wide.stores = std::mem::take(&mut widener.stored).into_iter().collect();
    let updates: Vec<_> = carried.into_iter().map(|(var, before)| (var, before, widener.values[&var])).collect();
    folds::collect(&mut widener.wide, &updates)?;
    if row.is_some_and(|(_, id)| widener.wide.needed()[id.0 as usize]) {
        return None;
    }
    let mut writes_back = trip.writes_back;
    order_memory(&mut widener.wide, &streams.streams, &mut writes_back)?;
    // An unwritten output may hold any byte, which would not survive being read as a `bool`.
    let is_bool_output = |stream: &Stream| {
        let field = if let Array::Field(id) = stream.array { Some(kernel.signature.field(id)) } else { None };
        field.is_some_and(|field| field.ty == Type::Bool && field.access == Access::Out)
    };
    if writes_back && streams.streams.iter().any(is_bool_output) {
        return None;
    }
    Some(Widened { wide: widener.wide, writes_back })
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
            Op::Trip | Op::Load(_) => return None,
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
        let motion = motion(&self.as_sum(low, GUARD_DEPTH)?, self.facts, self.row)?;
        self.wide.limits.push(Limit { motion, margin, end });
        Some(())
    }

    fn input(&mut self, expr: Expr) -> NodeId {
        self.add(expr.ty, expr.as_const().map_or_else(|| Op::Input(expr.clone()), Op::Const))
    }

    fn load(&mut self, cell: Cell) -> NodeId {
        self.add(self.kernel.element_type(self.streams.streams[cell.stream].array), Op::Load(cell))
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
            ExprKind::Load(place) => return self.element(place, expr.ty),
            ExprKind::Binary(BinaryOp::Div | BinaryOp::Rem, ..)
                if expr.ty.is_integer() && !matches!(self.wide.node(x[1]).op, Op::Const(1..)) =>
            {
                return None;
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

    fn element(&mut self, place: &Place, ty: Type) -> Option<NodeId> {
        if let Some(cell) = self.streams.cell(place) {
            let stored = self.stored.get(&cell).copied();
            return Some(stored.unwrap_or_else(|| self.load(cell)));
        }
        // Its index does not move, though it is written with variables of the body.
        let index = self.facts.access(place)?.linear.as_ref()?.1.to_expr();
        let load = Expr::new(ty, ExprKind::Load(Box::new(Place { index, ..place.clone() })));
        self.facts.is_invariant(&load).then(|| self.input(load))
    }

    fn stmt(&mut self, stmt: &Stmt) -> Option<()> {
        let x = stmt.exprs().into_iter().map(|expr| self.expr(expr)).collect::<Option<Vec<NodeId>>>()?;
        match &stmt.kind {
            StmtKind::Assign(var, _) => _ = self.values.insert(*var, x[0]),
            StmtKind::Store(place, _) => _ = self.stored.insert(self.streams.cell(place)?, x[x.len() - 1]),
            StmtKind::Assume(_) | StmtKind::Assert(..) => self.require(x[0])?,
            _ => return None,
        }
        Some(())
    }
}

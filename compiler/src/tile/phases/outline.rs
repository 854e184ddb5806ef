//! Writes out, after the middle end, what the workers pass to each other, and the loops that hold stops.

use super::{Frame, Phases};
use crate::analysis::fold::{self, binary, number, with};
use crate::tile::matrix;
use codelet_ir::loops::build::{Builder, trips, worker_id};
use codelet_ir::loops::{BinaryOp, Block, CompareOp, Exchange, Expr, For, Kernel, Place, Stmt, StmtKind, waits};
use codelet_ir::target::Target;
use codelet_ir::types::Type;

const WORKERS: u32 = Target::WORKERS;

pub fn outline(kernel: &mut Kernel, target: Target) -> Phases {
    if !kernel.signature.kind.is_supervised() {
        return Phases::default();
    }
    let mut frame = Frame::new(&kernel.signature);
    matrix::plan_products(kernel, &mut frame, target);
    let builder = Builder::new(kernel);
    let (body, mut start) = (builder.kernel.body.take().unwrap_or_default(), Block::new());
    let mut outliner = Outliner { builder, frame, start: &mut start };
    let mut body = outliner.block(body, false);
    let (mut frame, mut builder) = (outliner.frame, outliner.builder);
    let result = builder.kernel.result.take().map(|var| {
        let value = as_word(builder.read(var));
        let array = frame.add_array(builder.kernel, value.ty, WORKERS);
        builder.at = builder.kernel.signature.at;
        body.push(builder.store(Place { array, row: None, index: worker_id() }, value));
        array
    });
    let is_straight = body.iter().all(|stmt| stmt.is_wait() || !waits(stmt));
    kernel.body = Some([start, body].concat());
    Phases { frame, is_straight, stops: Vec::new(), result }
}

/// Each worker needs a whole word to itself.
fn as_word(value: Expr) -> Expr {
    match value.ty {
        Type::F32 => value,
        Type::F16 => fold::convert(fold::bitcast(value, Type::U16), Type::U32),
        _ => fold::convert(value, Type::U32),
    }
}

fn from_word(word: Expr, ty: Type) -> Expr {
    match ty {
        Type::F16 => fold::bitcast(fold::convert(word, Type::U16), ty),
        Type::Bool => fold::compare(CompareOp::Ne, word, number(0)),
        _ => fold::convert(word, ty),
    }
}

struct Outliner<'k, 's> {
    builder: Builder<'k>,
    frame: Frame,
    /// What must run first.
    start: &'s mut Block,
}

impl Outliner<'_, '_> {
    /// It `repeats` if a loop is around it.
    fn block(&mut self, block: Block, repeats: bool) -> Block {
        let mut out = Block::new();
        for mut stmt in block {
            if waits(&stmt) {
                let repeats = repeats || matches!(stmt.kind, StmtKind::For(_) | StmtKind::Loop(_));
                stmt.blocks_mut().into_iter().for_each(|inner| *inner = self.block(std::mem::take(inner), repeats));
            }
            self.builder.at = stmt.at;
            match stmt.kind {
                StmtKind::Barrier(exchanges) => self.exchange(&exchanges, repeats, &mut out),
                StmtKind::For(each) if each.body.iter().any(waits) => self.count_down(each, &mut out),
                _ => out.push(stmt),
            }
        }
        out
    }

    /// In a loop, one worker may bring its next value while another still reads the last. So there are two places.
    fn exchange(&mut self, exchanges: &[Exchange], repeats: bool, out: &mut Block) {
        let (builder, mut first, mut loads) = (&mut self.builder, number(0), Block::new());
        if repeats && !exchanges.is_empty() {
            let var = builder.var("first", Type::U32);
            first = builder.read(var);
            self.start.push(builder.assign(var, number(0)));
            out.push(builder.assign(var, binary(BinaryOp::Sub, number(WORKERS), first.clone())));
        }
        for Exchange { own, all } in exchanges {
            let word = as_word(own.clone());
            let array = self.frame.add_array(builder.kernel, word.ty, WORKERS << u32::from(repeats));
            let place = |worker| Place { array, row: None, index: binary(BinaryOp::Add, first.clone(), worker) };
            out.push(builder.store(place(worker_id()), word));
            let load =
                |(worker, &var)| builder.assign(var, from_word(builder.kernel.load(place(number(worker))), own.ty));
            loads.extend((0..).zip(all).map(load));
        }
        out.push(builder.barrier());
        out.append(&mut loads);
    }

    /// Lowering copies the body of a counted loop as it sees fit, and a stop must have one place.
    fn count_down(&mut self, For { range, body, .. }: For, out: &mut Block) {
        let builder = &mut self.builder;
        let (left, label) = (builder.var("left", Type::U32), builder.label());
        let start = builder.bind(out, "start", range.start);
        out.extend([builder.assign(left, trips(start.clone(), range.end)), builder.assign(range.index, start)]);
        let leave = builder.stmt(StmtKind::Leave(label));
        let mut trip: Vec<Stmt> = vec![
            builder.when(fold::compare(CompareOp::Eq, builder.read(left), number(0)), vec![leave]),
            builder.assign(left, with(BinaryOp::Sub, builder.read(left), 1)),
        ];
        trip.extend(body);
        trip.push(builder.assign(range.index, with(BinaryOp::Add, builder.read(range.index), 1)));
        out.push(builder.stmt(StmtKind::Scope(label, vec![builder.stmt(StmtKind::Loop(trip))])));
    }
}

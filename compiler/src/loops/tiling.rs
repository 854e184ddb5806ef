//! Cuts a matrix product into blocks of `b`, and copies the parts that a block needs. Each back end adds its own core.

use crate::analysis::fold::{self, binary, number, with};
use codelet_ir::loops::BinaryOp::{Add, And, Min, Mul, Or, Shr, Sub};
use codelet_ir::loops::build::Builder;
use codelet_ir::loops::{Block, CompareOp, Expr, ExprKind, Place, Product, Stmt, StmtKind};

/// Some of the indices along one side.
#[derive(Clone)]
pub struct Stretch {
    pub first: Expr,
    pub len: Expr,
    /// Whether it is as long as a block.
    pub is_whole: Expr,
}

impl Stretch {
    pub fn at(&self, offset: Expr) -> Expr {
        binary(Add, self.first.clone(), offset)
    }
}

/// `step` is a power of two.
pub fn is_multiple(value: Expr, step: u32) -> Expr {
    fold::compare(CompareOp::Eq, with(And, value, step - 1), number(0))
}

/// The product with operands that are worked out once, at the end of `out`.
pub fn with_bound_operands(builder: &mut Builder, product: &Product, out: &mut Block) -> Product {
    let mut stmt = builder.stmt(StmtKind::Product(Box::new(product.clone())));
    for operand in stmt.exprs_mut().into_iter().filter(|operand| !matches!(operand.kind, ExprKind::Member(_))) {
        *operand = builder.bind(out, "operand", operand.clone());
    }
    let StmtKind::Product(product) = stmt.kind else { unreachable!("it was made as one") };
    *product
}

/// A loop over `side` in stretches of `block`, which is a power of two.
pub fn by_blocks(
    builder: &mut Builder,
    side: &Expr,
    block: u32,
    grain: Option<u32>,
    body: impl FnOnce(&mut Builder, &Stretch) -> Block,
) -> Stmt {
    let blocks = binary(Add, with(Shr, side.clone(), block.ilog2()), with(Min, with(And, side.clone(), block - 1), 1));
    builder.shared("block", blocks, grain, |builder, index| {
        let mut out = Block::new();
        let first = builder.bind(&mut out, "first", with(Mul, index, block));
        let (left, is_even) = (binary(Sub, side.clone(), first.clone()), is_multiple(side.clone(), block));
        let len = builder.bind(&mut out, "len", fold::select(is_even.clone(), number(block), with(Min, left, block)));
        let is_whole = binary(Or, is_even, fold::compare(CompareOp::Eq, len.clone(), number(block)));
        [out, body(builder, &Stretch { first, len, is_whole })].concat()
    })
}

/// `to(i) = from(i)` for each `i` below `len`, converted if their types differ.
pub fn copy(
    builder: &mut Builder,
    len: &Expr,
    to: impl FnOnce(Expr) -> Place,
    from: impl FnOnce(Expr) -> Place,
) -> Stmt {
    builder.counted("element", len.clone(), |builder, index| {
        let (to, value) = (to(index.clone()), builder.kernel.load(from(index)));
        let value = value.convert(builder.kernel.element_type(to.array));
        vec![builder.store(to, value)]
    })
}

/// `to(i) = bits` for each `i` below `len`.
pub fn fill(builder: &mut Builder, len: &Expr, to: impl FnOnce(Expr) -> Place, bits: u32) -> Stmt {
    builder.counted("element", len.clone(), |builder, index| {
        let to = to(index);
        let value = Expr::constant(builder.kernel.element_type(to.array), bits);
        vec![builder.store(to, value)]
    })
}

/// The arm that a constant condition takes, or else both. Only an arm that can run is built.
pub fn either(
    builder: &mut Builder,
    condition: Expr,
    likely: Option<bool>,
    mut arm: impl FnMut(&mut Builder, bool) -> Block,
) -> Block {
    if let Some(holds) = condition.as_const() {
        return arm(builder, holds == 1);
    }
    let (then, otherwise) = (arm(builder, true), arm(builder, false));
    vec![builder.stmt(StmtKind::If { condition, likely, then, otherwise })]
}

//! Writes a `Reduce` out as a plain loop with the same order of operations.
//!
//! Each trip updates the first partial result and rotates it to the back, so the loop needs no
//! unrolling and no tail. The final fold does not notice the rotation.

use super::build::{Builder, not};
use super::{BinaryOp, Block, Expr, For, Reduce, ReduceOp, StmtKind, Var};
use crate::arith::MAX_16;
use crate::types::Type;

/// A quiet NaN, which the tile makes in one slot.
const NO_HALF: u32 = 0xFFFF;

impl ReduceOp {
    pub fn binary(self) -> BinaryOp {
        match self {
            ReduceOp::Sum => BinaryOp::Add,
            ReduceOp::Min => BinaryOp::Min,
            ReduceOp::Max => BinaryOp::Max,
        }
    }

    /// The bits at which a partial result of type `ty` starts.
    pub fn identity(self, ty: Type) -> u32 {
        match self {
            ReduceOp::Sum => 0,
            _ if ty == Type::F16 => NO_HALF,
            ReduceOp::Min => f32::INFINITY.to_bits(),
            ReduceOp::Max => f32::NEG_INFINITY.to_bits(),
        }
    }

    /// For `f16`, the result where there is no term but NaNs.
    pub fn of_no_halves(self, ty: Type) -> Option<u32> {
        (ty == Type::F16).then_some(u32::from(MAX_16) | u32::from(self == ReduceOp::Max) << 15)
    }

    /// The result, given a variable that holds the fold of all partial results.
    pub fn finish(self, folded: Expr) -> Expr {
        let Some(far_end) = self.of_no_halves(folded.ty) else { return folded };
        let opposite = if self == ReduceOp::Min { BinaryOp::Max } else { BinaryOp::Min };
        let bounded = Expr::binary(self.binary(), folded.clone(), Expr::constant(folded.ty, far_end));
        Expr::binary(opposite, folded, bounded)
    }
}

impl Reduce {
    /// How many partial results there are.
    pub fn partials(&self) -> u32 {
        if self.paired { 2 } else { self.lanes }
    }
}

/// The plain statements that one `Reduce` stands for. They reuse the labels of its body.
pub fn reduce_loop(builder: &mut Builder, fold: &Reduce) -> Block {
    let partials: Vec<Var> = (0..fold.partials()).map(|_| builder.var("partial", fold.term.ty)).collect();
    reduce_into(builder, fold, &partials)
}

/// As `reduce_loop`, in given variables. They are in their first order again after every `lanes` trips.
pub fn reduce_into(builder: &mut Builder, fold: &Reduce, partials: &[Var]) -> Block {
    let ty = fold.term.ty;
    let join = |a, b| Expr::binary(fold.op.binary(), a, b);
    let identity = Expr::constant(ty, fold.op.identity(ty));
    let mut out: Block = partials.iter().map(|&partial| builder.assign(partial, identity.clone())).collect();
    let accumulate = |builder: &mut Builder, term: Expr| {
        let mut steps = Block::new();
        let joined = builder.bind(&mut steps, "joined", join(builder.read(partials[0]), term));
        steps.extend(partials.windows(2).map(|pair| builder.assign(pair[0], builder.read(pair[1]))));
        steps.push(builder.assign(partials[partials.len() - 1], joined));
        steps
    };

    let mut body = fold.body.clone();
    let mut last = None;
    if fold.paired {
        let (held, odd) = (builder.var("held", ty), builder.var("odd", Type::Bool));
        out.extend([builder.assign(held, identity), builder.assign(odd, Expr::constant(Type::Bool, 0))]);
        let term = builder.bind(&mut body, "term", fold.term.clone());
        let both = accumulate(builder, join(builder.read(held), term.clone()));
        body.push(builder.when(builder.read(odd), both));
        body.extend([builder.assign(held, term), builder.assign(odd, not(builder.read(odd)))]);
        let alone = builder.assign(partials[0], join(builder.read(partials[0]), builder.read(held)));
        last = Some(builder.when(builder.read(odd), vec![alone]));
    } else {
        body.extend(accumulate(builder, fold.term.clone()));
    }
    out.push(builder.stmt(StmtKind::For(For { range: fold.range.clone(), lockstep: 1, body })));
    out.extend(last);
    let values = partials.iter().map(|&partial| builder.read(partial)).collect();
    out.push(builder.assign(fold.result, fold_by_halving(values, join)));
    out.extend((ty == Type::F16).then(|| builder.assign(fold.result, fold.op.finish(builder.read(fold.result)))));
    out
}

/// `join(join(p0, p2), join(p1, p3))`, for any power of two of values.
pub fn fold_by_halving<T>(mut values: Vec<T>, mut join: impl FnMut(T, T) -> T) -> T {
    while values.len() > 1 {
        let upper = values.split_off(values.len() / 2);
        values = values.into_iter().zip(upper).map(|(a, b)| join(a, b)).collect();
    }
    values.remove(0)
}

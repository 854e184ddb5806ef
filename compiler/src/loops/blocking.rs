//! Register blocking: two rows of a matrix product share one walk down the columns.
//!
//! With two columns in lanes that makes a block of four totals, in which each load serves two products. The walk
//! takes two steps a trip where that lets one load bring both factors of a row.

use super::edit::{as_for, copied, for_loop, rename, substituted, var_like};
use super::rewriter::Rewriter;
use crate::analysis::fold::{self, with};
use crate::analysis::forms::{has_loop, is_ordered, is_straight, mentions};
use crate::analysis::{Access, Affine, LoopFacts, Sharing, dependence, size};
use codelet_ir::loops::BinaryOp::*;
use codelet_ir::loops::build::{Builder, trips};
use codelet_ir::loops::{Array, Block, CompareOp, Expr, ExprKind, For, Kernel, Range, Stmt, StmtKind, Var, walk_mut};
use codelet_ir::types::Type;

/// The most expression nodes in a nest that is copied.
const LARGEST_NEST: usize = 120;

/// Three loops, of which the innermost adds up products of one factor from a row and one from a column.
struct Product<'a> {
    rows: &'a For,
    columns: &'a For,
    walk: &'a For,
    /// Of the loop over the rows.
    facts: LoopFacts<'a>,
}

/// `has_lanes` tells whether a loop's trips could run side by side. `sharing` is of the kernel as the pass began.
pub fn block_products(
    rewriter: &mut Rewriter,
    stmt: &Stmt,
    sharing: &Sharing,
    has_lanes: impl Fn(&Kernel, &Stmt) -> bool,
) -> Option<Block> {
    let product = Product::of(rewriter, stmt)?;
    let (range, in_twos) = (&product.rows.range, product.gains_from_two_steps(rewriter)?);
    let grain = match range.grain {
        Some(1) if rewriter.place.loops > 0 || !sharing.can_deal_anew(&product.rows.body) => return None,
        grain => grain.map(|grain| grain.div_ceil(2)),
    };
    let builder = &mut rewriter.builder;
    builder.at = stmt.at;
    let (count, pair) = (trips(range.start.clone(), range.end.clone()), builder.var("pair", Type::U32));
    let first = fold::binary(Add, range.start.clone(), with(Mul, builder.read(pair), 2));
    let alone = substituted(builder, &product.rows.body, range.index, &first);
    let mut second = substituted(builder, &product.rows.body, range.index, &with(Add, first, 1));
    for &var in product.facts.assigned.iter().filter(|&&var| !product.is_index(var)) {
        rename(&mut second, var, var_like(builder, var));
    }
    let mut both = jammed(copied(builder, &alone), second);
    if !both.iter().filter(|stmt| as_for(stmt).is_some()).all(|columns| has_lanes(builder.kernel, columns)) {
        return None;
    }
    if in_twos {
        both = product.with_two_steps(builder, both);
    }
    let whole = with(Shr, count.clone(), 1);
    let condition = fold::compare(CompareOp::Ne, builder.read(pair), whole.clone());
    let (end, body) = match rewriter.known.ranges.is_multiple(&(&count).into(), 2) {
        true => (whole, both),
        false => {
            let choice = builder.stmt(StmtKind::If { condition, likely: Some(true), then: both, otherwise: alone });
            (fold::binary(Sub, count, whole), vec![choice])
        }
    };
    Some(vec![for_loop(builder, Range { index: pair, start: fold::number(0), end, grain, is_promised: false }, body)])
}

/// The one loop of a block that is otherwise straight.
fn only_loop(block: &[Stmt]) -> Option<&For> {
    let mut others = block.iter().filter(|stmt| !is_straight(std::slice::from_ref(stmt)));
    as_for(others.next()?).filter(|each| others.next().is_none() && each.range.start.ty == Type::U32)
}

impl<'a> Product<'a> {
    fn of(rewriter: &Rewriter, stmt: &'a Stmt) -> Option<Product<'a>> {
        let rows = only_loop(std::slice::from_ref(stmt)).filter(|rows| size(&rows.body) <= LARGEST_NEST)?;
        let columns = only_loop(&rows.body).filter(|columns| columns.range.grain.is_none())?;
        let walk = only_loop(&columns.body).filter(|walk| walk.range.grain.is_none() && !has_loop(&walk.body))?;
        let [Stmt { kind: StmtKind::Assign(total, sum), .. }] = &walk.body[..] else { return None };
        let ExprKind::Binary(Add, a, b) = &sum.kind else { return None };
        let adds_product = |(own, term): (&Expr, &Expr)| {
            own.kind == ExprKind::Var(*total)
                && matches!(term.kind, ExprKind::Binary(Mul, ..))
                && !mentions(term, *total)
        };
        let facts = LoopFacts::new(rows.range.index, &rows.body, None);
        let mut bounds = [rows, columns, walk].into_iter().flat_map(|each| [&each.range.start, &each.range.end]);
        let hands_on = |var: &Var| {
            ![columns, walk].iter().any(|each| each.range.index == *var)
                && rewriter.liveness.outlives_trip(rows.range.index, *var)
        };
        let fits = sum.ty == Type::F32
            && [(&**a, &**b), (&**b, &**a)].into_iter().any(adds_product)
            && facts.accesses.iter().all(|access| rewriter.kernel().element_type(access.place.array).size() == 4)
            && bounds.all(|bound| facts.is_invariant(bound))
            && !facts.assigned.iter().any(hands_on)
            && !is_ordered(&rows.body)
            && dependence::nearest(&facts, &rows.range, &rewriter.known.ranges).is_none();
        fits.then_some(Product { rows, columns, walk, facts })
    }

    fn is_index(&self, var: Var) -> bool {
        var == self.columns.range.index || var == self.walk.range.index
    }

    /// How far an access moves in its row with a trip of `each`, unless it moves to another row.
    fn stride(access: &Access, each: &For) -> Option<Affine> {
        let stays = access.place.row.iter().all(|row| !mentions(row, each.range.index));
        Some(access.index.split(each.range.index).filter(|_| stays)?.0)
    }

    /// `None` unless the factors are one that all rows share, of neighbouring columns, and one that all columns do.
    fn gains_from_two_steps(&self, rewriter: &Rewriter) -> Option<bool> {
        let moves_by = |access: &Access, each: &For, by: i32| Self::stride(access, each) == Some(Affine::number(by));
        let is_aligned = |access: &Access| match access.place.array {
            Array::Field(id) => rewriter.kernel().signature.field(id).align >= 8,
            Array::Local(_) => false,
        };
        let loads: Vec<&Access> = self.facts.accesses.iter().filter(|access| access.within.len() == 2).collect();
        let [a, b] = loads[..] else { return None };
        let (of_row, of_column) = if moves_by(a, self.columns, 0) { (a, b) } else { (b, a) };
        let is_uneven = Self::stride(of_column, self.walk)
            .is_some_and(|pitch| is_aligned(of_column) && !rewriter.known.ranges.is_multiple(&pitch, 2));
        let fits = moves_by(of_row, self.columns, 0)
            && moves_by(of_column, self.rows, 0)
            && moves_by(of_column, self.columns, 1);
        fits.then(|| {
            !is_uneven
                && is_aligned(of_row)
                && moves_by(of_row, self.walk, 1)
                && self.walk.range.start == fold::number(0)
        })
    }

    /// `block`, and for an even count a copy in which the walk takes two steps a trip.
    fn with_two_steps(&self, builder: &mut Builder, block: Block) -> Block {
        let Range { index, ref end, .. } = self.walk.range;
        let mut then = copied(builder, &block);
        walk_mut(&mut then, &mut |stmt| match &mut stmt.kind {
            StmtKind::For(walk) if walk.range.index == index => {
                let first = with(Mul, builder.read(index), 2);
                let steps = [0, 1].map(|step| substituted(builder, &walk.body, index, &with(Add, first.clone(), step)));
                (walk.range.end, walk.body) = (with(Shr, end.clone(), 1), steps.concat());
            }
            _ => {}
        });
        let condition = fold::compare(CompareOp::Eq, with(And, end.clone(), 1), fold::number(0));
        vec![builder.stmt(StmtKind::If { condition, likely: Some(true), then, otherwise: block })]
    }
}

/// Two copies of one block, with each loop doing the work of its twin too.
fn jammed(first: Block, second: Block) -> Block {
    let (mut block, mut waiting) = (Block::new(), Block::new());
    for (mut own, twin) in first.into_iter().zip(second) {
        match (&mut own.kind, twin.kind) {
            (StmtKind::For(each), StmtKind::For(other)) => {
                each.body = jammed(std::mem::take(&mut each.body), other.body);
                block.append(&mut waiting);
            }
            (_, kind) => waiting.push(Stmt { kind, at: twin.at }),
        }
        block.push(own);
    }
    block.into_iter().chain(waiting).collect()
}

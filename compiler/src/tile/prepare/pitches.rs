//! Compiles a nest of loops over matrices twice, and chooses once for all rows by the length of a row.
//!
//! If that *pitch* is a whole number of 8-byte words, every row is as well aligned as the first, and lowering
//! finds that it needs no heads, tails or tests of alignment.

use crate::analysis::forms::{is_loop, is_straight};
use crate::analysis::{Affine, LoopFacts, assigned_in, size};
use crate::loops::{Rewriter, copied};
use crate::tile::mir::PACED_STEP_BYTES;
use crate::tile::shape::Shape;
use codelet_ir::loops::build::{Builder, count};
use codelet_ir::loops::{Array, BinaryOp, Block, CompareOp, Expr, ExprKind, Kernel, Range, Stmt, StmtKind, Var, walk};
use codelet_ir::types::Type;
use std::collections::{BTreeMap, BTreeSet};

/// The most expression nodes in a nest that is copied, and the most pitches that it tests.
const LARGEST_NEST: usize = 400;
const MOST_PITCHES: usize = 2;
/// The largest immediate of a comparison, and the largest count of an `rpt`.
const LONGEST_ROW: u32 = 0xFFFF;

/// What the nest is asked of some invariant.
struct Pitch {
    length: Expr,
    multiple: u32,
    /// Whether it is also the number of an inner loop's trips.
    is_count: bool,
    /// Whether that loop could pass the limit of an `rpt` without its arrays outgrowing the tile.
    needs_bound: bool,
    /// Whether a `pace` instruction could step over two rows, if they were short enough.
    is_paced: bool,
}

struct Nest<'a> {
    kernel: &'a Kernel,
    facts: LoopFacts<'a>,
    /// The variables that the nest assigns just once, as sums.
    sums: BTreeMap<Var, Affine>,
    pitches: Vec<Pitch>,
}

/// Versions the outermost loop of a nest, or else the nests inside it.
pub fn version_nest(rewriter: &mut Rewriter, stmt: &Stmt) -> Option<Block> {
    if rewriter.place.loops > 0 || !is_loop(stmt) {
        return None;
    }
    let mut block = vec![stmt.clone()];
    version_outermost(&mut rewriter.builder, &mut block).then_some(block)
}

fn version_outermost(builder: &mut Builder, block: &mut Block) -> bool {
    let mut has_versions = false;
    for stmt in block {
        let tests = Nest::pitches(builder.kernel, stmt).into_iter().flat_map(|pitch| {
            let length = pitch.length.convert(Type::U32);
            let spare = Expr::binary(BinaryOp::And, length.clone(), count(pitch.multiple - 1));
            let is_short =
                pitch.is_paced.then(|| Expr::compare(CompareOp::Lt, length.clone(), count(PACED_STEP_BYTES / 8)));
            let fits_one_rpt = (pitch.is_count && pitch.needs_bound && !pitch.is_paced)
                .then(|| Expr::compare(CompareOp::Lt, length.clone(), count(LONGEST_ROW)));
            let has_trips = pitch.is_count.then(|| Expr::compare(CompareOp::Ne, length, count(0)));
            [Expr::compare(CompareOp::Eq, spare, count(0))]
                .into_iter()
                .chain(has_trips)
                .chain(is_short)
                .chain(fits_one_rpt)
        });
        let Some(condition) = tests.reduce(|a, b| Expr::binary(BinaryOp::And, a, b)) else {
            stmt.blocks_mut().into_iter().for_each(|inner| has_versions |= version_outermost(builder, inner));
            continue;
        };
        builder.at = stmt.at;
        let (then, otherwise) = (copied(builder, std::slice::from_ref(stmt)), vec![stmt.clone()]);
        *stmt = builder.stmt(StmtKind::If { condition, likely: Some(true), then, otherwise });
        has_versions = true;
    }
    has_versions
}

impl<'a> Nest<'a> {
    fn pitches(kernel: &'a Kernel, stmt: &'a Stmt) -> Vec<Pitch> {
        let StmtKind::For(outer) = &stmt.kind else { return Vec::new() };
        if outer.lockstep > 1 || size(&outer.body) > LARGEST_NEST {
            return Vec::new();
        }
        let facts = LoopFacts::new(outer.range.index, &outer.body, None);
        let mut nest = Nest { kernel, facts, sums: BTreeMap::new(), pitches: Vec::new() };
        let mut seen = BTreeSet::new();
        walk(&outer.body, &mut |inner| match &inner.kind {
            StmtKind::Assign(var, value) if matches!(value.ty, Type::U32 | Type::I32) => {
                let sum = nest.expanded(value);
                if seen.insert(*var) {
                    nest.sums.insert(*var, sum)
                } else {
                    nest.sums.remove(var)
                };
            }
            StmtKind::For(each) => nest.inner_loop(inner, &each.range, &each.body, None),
            StmtKind::Reduce(fold) => nest.inner_loop(inner, &fold.range, &fold.body, Some(&fold.term)),
            _ => {}
        });
        if nest.pitches.len() > MOST_PITCHES { Vec::new() } else { nest.pitches }
    }

    fn expanded(&self, expr: &Expr) -> Affine {
        Affine::of(expr, &|var| self.sums.get(&var).cloned())
    }

    fn inner_loop(&mut self, stmt: &Stmt, range: &Range, body: &[Stmt], term: Option<&Expr>) {
        if !is_straight(body) {
            return;
        }
        let has_lanes = Shape::of(self.kernel, stmt).is_ok();
        let (facts, assigned) = (LoopFacts::new(range.index, body, term), assigned_in(body));
        let trips = self.expanded(&range.end).minus(&self.expanded(&range.start));
        let stores_column = facts.accesses.iter().any(|it| it.is_store && it.linear.is_some() && it.stride().is_none());
        for access in &facts.accesses {
            let (Array::Field(id), Some((stride, offset))) = (access.place.array, &access.linear) else { continue };
            let field = self.kernel.signature.field(id);
            let mut multiple = 8 / field.ty.size();
            let offset = self.expanded(&offset.to_expr());
            let is_outer_index = |term: &(Vec<Expr>, i32)| {
                matches!(&term.0[..], [Expr { kind: ExprKind::Var(var), .. }] if !assigned.contains(var)) && term.1 == 1
            };
            let terms = match stride.as_constant() {
                _ if field.align < 8 => continue,
                Some(1) if has_lanes => offset.terms,
                // A row that is stored as a column, of which two elements come from one load.
                Some(1) if stores_column && !access.is_store && field.ty.is_float() => {
                    multiple = 2;
                    offset.terms
                }
                // A column, whose neighbours go along with it: in the lanes of an outer loop, or else two by jamming.
                None if (field.ty.is_float() || field.ty.size() == 4) && offset.terms.iter().any(is_outer_index) => {
                    multiple = if has_lanes && !facts.stored.is_empty() { 2 } else { multiple };
                    self.expanded(&stride.to_expr()).terms
                }
                _ => continue,
            };
            for (factors, _) in terms.iter().filter(|term| !(term.1 as u32).is_multiple_of(multiple)) {
                let is_steady = |factor: &&Expr| self.facts.is_at_hand(self.kernel, factor);
                let steady: Vec<&Expr> = factors.iter().filter(is_steady).collect();
                let is_count = |factor: &Expr| Affine::factor(factor.clone()) == trips;
                let is_product = factors.len() > steady.len() || stride.as_constant().is_none();
                if let Some(&length) = steady.iter().max_by_key(|factor| is_count(factor)).filter(|_| is_product) {
                    let is_paced = has_lanes
                        && field.ty == Type::F32
                        && trips.as_constant().is_none()
                        && *stride == Affine::factor(length.clone())
                        && self.kernel.signature.apart.iter().any(|pair| pair.0 == id || pair.1 == id);
                    let needs_bound =
                        facts.accesses.iter().all(|it| facts.stored.is_empty() || it.place.array == access.place.array);
                    self.ask(Pitch {
                        length: length.clone(),
                        multiple,
                        is_count: is_count(length),
                        needs_bound,
                        is_paced,
                    });
                }
            }
        }
    }

    fn ask(&mut self, pitch: Pitch) {
        match self.pitches.iter_mut().find(|known| known.length == pitch.length) {
            Some(known) => {
                known.multiple = known.multiple.max(pitch.multiple);
                known.is_count |= pitch.is_count;
                known.needs_bound |= pitch.needs_bound;
                known.is_paced |= pitch.is_paced;
            }
            None => self.pitches.push(pitch),
        }
    }
}

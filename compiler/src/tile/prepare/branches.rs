//! Decides which branches of a loop are worth running both arms of.
//!
//! That pays when it lets the loop run in lanes or become an `rpt`, or when the arms are tiny.

use crate::analysis::forms::{any_stmt, is_straight, loop_parts};
use crate::analysis::{Liveness, Roots, assigned_in, size};
use crate::loops::if_conversion::{Speculation, convert};
use crate::loops::{Rewriter, reductions};
use crate::tile::shape::Shape;
use codelet_ir::loops::{Block, Stmt, StmtKind, walk};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Goal {
    Vectorise,
    HardwareLoop,
    Shorten,
}

impl Goal {
    /// The most expression nodes in both arms.
    fn most_nodes(self) -> usize {
        match self {
            Goal::Vectorise => 160,
            Goal::HardwareLoop => 24,
            Goal::Shorten => 4,
        }
    }
}

pub fn remove_branches(rewriter: &mut Rewriter, stmt: &Stmt) -> Option<Block> {
    let (_, body, _) = loop_parts(stmt)?;
    if !any_stmt(body, |inner| matches!(inner.kind, StmtKind::If { .. })) {
        let mut straight = stmt.clone();
        normalise_reductions(rewriter, &mut straight);
        return (straight != *stmt).then_some(vec![straight]);
    }
    [Goal::Vectorise, Goal::HardwareLoop, Goal::Shorten].into_iter().find_map(|goal| {
        // Inner counted loops have had their turn.
        let level = rewriter.place.counted_loops + 1;
        let mut block = rewriter.trial(vec![stmt.clone()], |rewriter, inner| {
            let is_wanted = rewriter.place.counted_loops == level && is_worth_converting(inner, goal);
            if !is_wanted {
                return None;
            }
            convert(&mut rewriter.builder, inner, Speculation::Proved(&rewriter.known)).map(|converted| converted.code)
        });
        normalise_reductions(rewriter, block.first_mut()?);
        reaches(rewriter, &block[0], goal).then_some(block)
    })
}

fn normalise_reductions(rewriter: &mut Rewriter, stmt: &mut Stmt) {
    if let StmtKind::For(each) = &mut stmt.kind {
        reductions::normalise(&mut rewriter.builder, each.range.index, &mut each.body);
    }
}

fn is_worth_converting(stmt: &Stmt, goal: Goal) -> bool {
    let is_hinted = match &stmt.kind {
        StmtKind::If { likely, .. } => likely.is_some(),
        StmtKind::Scope(..) => false,
        _ => return false,
    };
    let arms = stmt.blocks();
    if arms.iter().map(|arm| size(arm)).sum::<usize>() > goal.most_nodes() || is_hinted && goal != Goal::Vectorise {
        return false;
    }
    // A float select takes three instructions, and a trip through memory for an integer condition.
    let mut instructions = assigned_in(std::slice::from_ref(stmt)).len();
    for arm in arms {
        walk(arm, &mut |inner| match &inner.kind {
            StmtKind::Assign(_, value) if !value.ty.is_float() => {
                instructions += usize::from(!value.operands().is_empty())
            }
            _ => instructions += 3,
        });
    }
    goal != Goal::Shorten || instructions <= 2
}

fn reaches(rewriter: &Rewriter, stmt: &Stmt, goal: Goal) -> bool {
    let Some((range, body, _)) = loop_parts(stmt) else { return false };
    match goal {
        Goal::Vectorise => {
            let lasting =
                assigned_in(body).into_iter().filter(|var| rewriter.liveness.outlives_trip(range.index, *var));
            let mut pruned = vec![stmt.clone()];
            Liveness::prune(
                &mut pruned,
                &Roots { after: lasting.chain(stmt.assigned()).collect(), ..Roots::default() },
            );
            pruned.iter().all(|stmt| Shape::of(rewriter.kernel(), stmt).is_ok())
        }
        Goal::HardwareLoop => is_straight(body),
        Goal::Shorten => true,
    }
}

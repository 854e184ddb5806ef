//! Makes a failing program, its spelling and its input as small as they can be while they fail in the same way.
//!
//! A step need not keep the program valid: the front end and the interpreter turn down any that does not.

use codelet_ir::types::Type;
use codelet_runtime::placement::Placement;

use super::input::Input;
use super::respell::Spelling;
use super::sample::Sample;
use super::tree::{Node, Sort};

/// The most candidates that are tried.
const ATTEMPTS: u32 = 4000;

/// `fails` gives the input on which a candidate still fails, if it does; or `Some(None)` if it needs none.
pub fn shrink(mut best: Sample, fails: &mut dyn FnMut(&Sample) -> Option<Option<Input>>) -> Sample {
    let mut attempts = 0;
    let mut adopt = |best: &mut Sample, candidate: Sample| {
        attempts += 1;
        let Some(input) = (attempts <= ATTEMPTS).then(|| fails(&candidate)).flatten() else { return false };
        *best =
            Sample { inputs: input.map_or_else(|| candidate.inputs[..1].to_vec(), |input| vec![input]), ..candidate };
        true
    };
    loop {
        let before = (best.tree.clone(), best.inputs.clone());
        while simpler_inputs(best.inputs[0]).into_iter().any(|input| {
            let candidate = Sample { inputs: reseeded(input), ..best.clone() };
            adopt(&mut best, candidate)
        }) {}
        while best.spellings.get(1).map(Spelling::simpler).into_iter().flatten().any(|spelling| {
            let candidate = Sample { spellings: vec![Spelling::default(), spelling], ..best.clone() };
            adopt(&mut best, candidate)
        }) {}
        let mut position = 0;
        while let Some(choices) = best.tree.all().get(position).map(|node| replacements(node)) {
            let is_smaller = choices.iter().any(|new| {
                let candidate = Sample {
                    tree: best.tree.replaced(position, new),
                    inputs: reseeded(best.inputs[0]),
                    ..best.clone()
                };
                adopt(&mut best, candidate)
            });
            position += usize::from(!is_smaller);
        }
        if before == (best.tree.clone(), best.inputs.clone()) {
            return best;
        }
    }
}

/// Any change moves the data, so a fault that needs luck gets a few more chances.
fn reseeded(input: Input) -> Vec<Input> {
    (0..4).map(|step| Input { seed: input.seed + step, ..input }).collect()
}

fn simpler_inputs(input: Input) -> Vec<Input> {
    let shorter = [0, 1, 2, 3, 4, 8, input.n / 2, input.n.saturating_sub(8), input.n.saturating_sub(1)];
    let shorter = shorter.into_iter().filter(|&n| n < input.n).map(|n| Input { n, ..input });
    let plainer = [
        Input { m: input.m.min(1), ..input },
        Input { m: input.m.min(2), ..input },
        Input { placement: Placement::Near, ..input },
        Input { is_spread: false, ..input },
        Input { is_skewed: false, ..input },
        Input { is_special: false, ..input },
        Input { nan_on_overflow: false, ..input },
    ];
    shorter.chain(plainer.into_iter().filter(|other| *other != input)).collect()
}

/// What could stand in a node's place, each shorter than it, and the shortest first.
fn replacements(node: &Node) -> Vec<Node> {
    let mut choices = match node.sort {
        Sort::Fixed | Sort::Terms => return Vec::new(),
        Sort::Optional | Sort::Statement => vec![Node::optional("")],
        Sort::Expr(Type::Bool) => vec![Node::expr(Type::Bool, "true", []), Node::expr(Type::Bool, "false", [])],
        Sort::Expr(ty) => ["0", "1"].map(|digit| Node::expr(ty, format!("{digit}{ty}"), [])).into(),
    };
    if node.sort != Sort::Optional {
        choices.extend(node.all().into_iter().filter(|part| part.sort == node.sort).cloned());
    }
    let size = |node: &Node| node.to_string().len();
    choices.retain(|choice| size(choice) < size(node));
    choices.sort_by_key(size);
    choices.dedup_by(|a, b| a.to_string() == b.to_string());
    choices
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fuzz::coverage::Coverage;
    use crate::fuzz::trial::{Stages, Verdict, examine};

    #[test]
    fn all_goes_but_what_the_fault_needs() {
        let is_valid = |sample: &Sample| {
            matches!(examine(sample, &Stages::default(), &mut Coverage::default()), Verdict::Agreed(_))
        };
        let has_fault = |sample: &Sample| sample.tree.to_string().contains("tanh(") && is_valid(sample);
        let large = (0..).map(Sample::new).filter(|sample| sample.tree.to_string().len() > 600 && has_fault(sample));
        for sample in large.take(3) {
            let (before, longest) = (sample.tree.to_string(), *sample.inputs.last().unwrap());
            let small = shrink(Sample { inputs: vec![longest], ..sample }, &mut |candidate| {
                (candidate.inputs[0].n >= 5 && has_fault(candidate)).then_some(Some(candidate.inputs[0]))
            });
            let after = small.tree.to_string();
            assert!(after.contains("tanh(") && 2 * after.len() < before.len(), "{before}\n{after}");
            assert_eq!(small.inputs[0].n, 5);
        }
    }
}

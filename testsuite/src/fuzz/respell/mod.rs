//! Other ways to write a program, which must give the same bits.
//!
//! In:  a generated program.
//! Out: the files of one spelling of it.
//!
//! A rewrite changes every place in the kernel where it applies, so a spelling still means something when the program
//! is shrunk. The spelling fixes the order of draws, the lanes of reductions and the grains of shared loops: programs
//! that draw are only repackaged, and no rewrite enters a reduction or changes a loop that is or holds a shared one.

mod branches;
mod effects;
mod loops;
mod package;
mod values;

use std::fmt;

pub use package::{File, Package};

use super::dice::Dice;
use super::forms::FILE;
use super::tree::{Node, Sort};

/// What the rewrites of one spelling have added.
#[derive(Default)]
struct Additions {
    names: u32,
    items: Vec<Node>,
}

impl Additions {
    fn name(&mut self, prefix: &str) -> String {
        self.names += 1;
        format!("{prefix}{}", self.names)
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Rewrite {
    pub name: &'static str,
    /// Those that seldom apply weigh more.
    weight: u32,
    /// Gives what may stand in a node's place.
    rule: Rule,
}

type Rule = fn(&mut Additions, &Node) -> Option<Node>;

const fn rewrite(name: &'static str, weight: u32, rule: Rule) -> Rewrite {
    Rewrite { name, weight, rule }
}

/// In the order of application. Those that ask what a statement touches come before those that make aliases.
pub const REWRITES: [Rewrite; 28] = [
    rewrite("reversed range", 3, loops::reversed),
    rewrite("count-down", 3, loops::count_down),
    rewrite("flat loop", 12, loops::flattened),
    rewrite("total in its output", 6, values::total_in_output),
    rewrite("record of running values", 5, values::running_record),
    rewrite("slices", 2, values::slices),
    rewrite("named bases", 10, values::named_bases),
    rewrite("flipped comparisons", 4, values::flipped),
    rewrite("commuted operands", 1, values::commuted),
    rewrite("long assignments", 3, values::long_assignment),
    rewrite("`if` statements", 12, branches::if_statement),
    rewrite("`if` expressions", 12, branches::if_expression),
    rewrite("nested `if`s", 20, branches::nested),
    rewrite("joined `if`s", 20, branches::joined),
    rewrite("swapped arms", 6, branches::swapped),
    rewrite("flag for `break`", 20, loops::flag),
    rewrite("early `continue`", 8, loops::early_continue),
    rewrite("helpers", 3, values::helper),
    rewrite("named indices", 3, values::named_indices),
    rewrite("named operands", 2, values::named_operands),
    rewrite("`while`", 2, loops::as_while),
    rewrite("`loop`", 1, loops::as_loop),
    rewrite("trips left", 1, loops::trips_left),
    rewrite("own counter", 1, loops::own_counter),
    rewrite("shifted range", 1, loops::shifted),
    rewrite("signed range", 1, loops::signed),
    rewrite("`step_by`", 1, loops::stepped),
    rewrite("unrolled by two", 1, loops::unrolled),
];

impl Rewrite {
    /// Works from the leaves up.
    fn everywhere(self, additions: &mut Additions, node: &Node) -> Node {
        if node.sort == Sort::Terms {
            return node.clone();
        }
        let node = node.map_children(|child| self.everywhere(additions, child));
        (self.rule)(additions, &node).unwrap_or(node)
    }
}

/// The default is the program as it was generated.
#[derive(Clone, Debug, Default)]
pub struct Spelling {
    pub rewrites: Vec<Rewrite>,
    pub package: Package,
}

fn parts(tree: &Node) -> &[Node; 3] {
    tree.parts(FILE).expect("a program is a file")
}

impl Spelling {
    /// Up to `count` different spellings of one to three rewrites, each of which changes something.
    pub fn choose(dice: &mut Dice, tree: &Node, count: usize) -> Vec<Spelling> {
        let [_, kernel, _] = parts(tree);
        let applies = |&number: &usize| REWRITES[number].everywhere(&mut Additions::default(), kernel) != *kernel;
        let choices: Vec<(u32, usize)> =
            (0..REWRITES.len()).filter(applies).map(|number| (REWRITES[number].weight, number)).collect();
        let (mut spellings, mut seen) = (Vec::new(), vec![kernel.clone()]);
        for _ in 0..count.min(choices.len()) {
            let chosen: Vec<usize> = (0..dice.pick(&[1, 1, 2, 3])).map(|_| dice.weighted(&choices)).collect();
            let (mut rewrites, mut additions, mut respelt) = (Vec::new(), Additions::default(), kernel.clone());
            for (_, rewrite) in REWRITES.into_iter().enumerate().filter(|(number, _)| chosen.contains(number)) {
                let next = rewrite.everywhere(&mut additions, &respelt);
                if next != respelt {
                    rewrites.push(rewrite);
                    respelt = next;
                }
            }
            if !seen.contains(&respelt) {
                seen.push(respelt);
                spellings.push(Spelling { rewrites, package: Package::default() });
            }
        }
        spellings
    }

    /// The main file, `{stem}.vtx`, and then those that it imports.
    pub fn files(&self, tree: &Node, stem: &str) -> Vec<File> {
        let ([items, kernel, export], mut additions) = (parts(tree), Additions::default());
        let kernel = self.rewrites.iter().fold(kernel.clone(), |kernel, each| each.everywhere(&mut additions, &kernel));
        self.package.files([items.children.clone(), additions.items].concat(), kernel, export.to_string(), stem)
    }

    /// Spellings with one thing less.
    pub fn simpler(&self) -> Vec<Spelling> {
        let without = |number| {
            let mut rewrites = self.rewrites.clone();
            rewrites.remove(number);
            Spelling { rewrites, ..*self }
        };
        let repackaged = self.package.simpler().map(|package| Spelling { package, ..self.clone() });
        (0..self.rewrites.len()).map(without).chain(repackaged).collect()
    }
}

impl fmt::Display for Spelling {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let names: Vec<&str> = self.rewrites.iter().map(|rewrite| rewrite.name).chain(self.package.names()).collect();
        if names.is_empty() { f.write_str("as generated") } else { f.write_str(&names.join(", ")) }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;
    use crate::fuzz::coverage::Coverage;
    use crate::fuzz::forms::for_loop;
    use crate::fuzz::sample::Sample;
    use crate::fuzz::trial::{Stages, Verdict, examine};
    use crate::fuzz::{Finding, shrunk};

    fn respelt() -> impl Iterator<Item = (u64, Sample)> {
        (0..).map(|seed| (seed, Sample::new(seed))).filter(|(_, sample)| sample.spellings.len() > 1)
    }

    /// Interprets every spelling, and compiles none.
    fn finding(seed: u64, sample: Sample) -> Option<Finding> {
        match examine(&sample, &Stages::default(), &mut Coverage::default()) {
            Verdict::Failed(fault) => Some(shrunk(seed, sample, fault)),
            _ => None,
        }
    }

    #[test]
    fn every_rewrite_is_used_and_keeps_the_bits() {
        let (mut used, mut findings) = (BTreeSet::new(), Vec::new());
        let rounds = std::env::var("CODELET_FUZZ_ROUNDS").map_or(500, |rounds| rounds.parse().unwrap());
        for (seed, sample) in respelt().take(rounds) {
            used.extend(sample.spellings.iter().flat_map(|spelling| &spelling.rewrites).map(|rewrite| rewrite.name));
            findings.extend(finding(seed, sample).as_ref().map(Finding::to_string));
        }
        assert!(findings.is_empty(), "{}", findings.join("\n"));
        assert_eq!(used, REWRITES.iter().map(|rewrite| rewrite.name).collect());
    }

    #[test]
    fn a_spelling_with_other_bits_is_found_and_loses_its_harmless_rewrites() {
        let careless = rewrite("careless reversal", 0, |_, node| {
            let loops::Counted { label, index, start, end, body } = loops::Counted::of(node)?;
            Some(for_loop(label, index, &format!("({start}..{end}).rev()"), body.clone()))
        });
        let rewrites = vec![careless, rewrite("commuted operands", 0, values::commuted)];
        let spellings = vec![Spelling::default(), Spelling { rewrites, ..Spelling::default() }];
        let mut samples =
            respelt().take(100).map(|(seed, sample)| (seed, Sample { spellings: spellings.clone(), ..sample }));
        let text =
            samples.find_map(|(seed, sample)| finding(seed, sample)).expect("some loop has an order").to_string();
        assert!(
            text.contains("but the interpreter gives") && text.contains("a spelling (careless reversal) of"),
            "{text}"
        );
    }
}

//! One random program with its other spellings and its inputs, all from one seed.

use std::fmt;

use codelet_ir::target::Target;

use super::dice::Dice;
use super::generate::{Brief, Generated, generate};
use super::input::{Input, Sizes};
use super::respell::{File, Package, Spelling};
use super::tree::Node;

/// How many other spellings a respelt program is tried in.
const SPELLINGS: usize = 3;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Family {
    Small,
    Idiom,
    /// Its spellings count towards the spread of slots.
    Respelt,
    /// Also written with imports or with parameters.
    Packaged,
    Large,
    /// With barriers, tile reductions and products.
    Tile,
}

impl Family {
    /// In a hundred. A large program takes as long as twenty small ones.
    const MIX: [(u32, Family); 6] = [
        (32, Family::Small),
        (34, Family::Idiom),
        (16, Family::Respelt),
        (6, Family::Packaged),
        (2, Family::Large),
        (10, Family::Tile),
    ];

    /// Ranges of the long size, one for each input. Short lengths reach heads and tails, and longer ones the versions
    /// that need many trips.
    fn spans(self, dice: &mut Dice, target: Target) -> Vec<(u32, u32)> {
        let mut spans = vec![(0, 1), (1, 3), (2, 7), (4, 12), (8, 24), (16, 70)];
        match self {
            Family::Small | Family::Tile => spans.extend([(16, 70), (160, 400)]),
            Family::Idiom => spans.extend([(16, 70), (100, 200), (160, 400), (260, 700)]),
            Family::Respelt | Family::Packaged | Family::Large => spans.push((160, 400)),
        }
        if matches!(self, Family::Small | Family::Idiom) {
            spans.extend(dice.chance(25).then_some((330, 2040)));
            if target == Target::Ipu1 && dice.chance(4) {
                spans.push(dice.pick(&[(4094, 4100), (8188, 8200), (16_380, 16_400)]));
            }
        }
        spans
    }
}

impl fmt::Display for Family {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Family::Small => "small",
            Family::Idiom => "around an idiom",
            Family::Respelt => "respelt",
            Family::Packaged => "repackaged",
            Family::Large => "large",
            Family::Tile => "with a supervisor",
        })
    }
}

#[derive(Clone, Debug)]
pub struct Sample {
    pub family: Family,
    pub tree: Node,
    /// The first is the program as it was generated.
    pub spellings: Vec<Spelling>,
    pub sizes: Sizes,
    pub target: Target,
    pub inputs: Vec<Input>,
}

impl Sample {
    pub fn new(seed: u64) -> Sample {
        let mut dice = Dice(seed);
        let family = dice.weighted(&Family::MIX);
        let brief = Brief {
            is_large: family == Family::Large,
            has_idiom: family == Family::Idiom || !matches!(family, Family::Small | Family::Tile) && dice.chance(40),
            is_respellable: family == Family::Respelt,
            has_phases: family == Family::Tile,
            has_helpers: family == Family::Packaged,
        };
        let Generated { tree, sizes, target, ty } = generate(&mut dice, brief);
        let mut spellings = vec![Spelling::default()];
        if family == Family::Respelt {
            spellings.extend(Spelling::choose(&mut dice, &tree, SPELLINGS));
        } else if family == Family::Packaged || family == Family::Large && dice.chance(15) {
            spellings.push(Spelling { rewrites: Vec::new(), package: Package::choose(&mut dice, ty) });
        }
        let special = if brief.has_idiom { 45 } else { 25 };
        let spans = family.spans(&mut dice, target);
        let inputs = spans.into_iter().map(|span| Input::choose(&mut dice, span, special)).collect();
        Sample { family, tree, spellings, sizes, target, inputs }
    }

    /// The main file of one spelling, `{stem}.vtx`, and then those that it imports.
    pub fn files(&self, spelling: usize, stem: &str) -> Vec<File> {
        self.spellings[spelling].files(&self.tree, stem)
    }
}

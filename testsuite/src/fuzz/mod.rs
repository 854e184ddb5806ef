//! Random programs, compared in every engine.
//!
//! In:  a seed.
//! Out: a count of what the programs reached, the spread of slots between spellings, and each kind of fault as a
//!      small filetest.

mod coverage;
mod dice;
mod forms;
mod generate;
mod input;
mod reproducer;
mod respell;
mod sample;
mod shrink;
mod spread;
mod tree;
mod trial;

use std::collections::BTreeMap;
use std::fmt;

use codelet_backend_native::Cpu;
use codelet_runtime::engine::Engine;

pub use coverage::Coverage;
pub use dice::Dice;
pub use respell::File;
pub use sample::Family;
pub use spread::{Gap, Ratios, Spread};

use respell::Spelling;
use sample::Sample;
use trial::{Fault, Stage, Stages, Verdict, examine};

/// How many faults with one kind of message are shrunk. Wrong results all look alike, whatever their cause.
const SHRUNK_OF_A_KIND: u64 = 4;

/// The seed of each program of a run. The first is the run's own, so a run of one program repeats any of them.
pub fn seeds(seed: u64) -> impl Iterator<Item = u64> {
    (0..).map(move |number: u64| seed.wrapping_add(number << 32))
}

/// The source of the program with this seed.
pub fn source(seed: u64) -> String {
    reproducer::tidy(&Sample::new(seed).tree.to_string())
}

/// Each spelling of the program with this seed, with a case file for `codelet compare`.
pub fn spellings(seed: u64) -> Vec<File> {
    reproducer::spellings(seed, &Sample::new(seed))
}

#[derive(Clone, Debug)]
pub struct Finding {
    /// A filetest, and then any files that it imports.
    pub files: Vec<File>,
}

#[derive(Clone, Debug, Default)]
pub struct Campaign {
    pub agreed: BTreeMap<Family, u64>,
    /// Of those, the programs that also agreed with imports, and with each kind of parameter.
    pub packaged: BTreeMap<&'static str, u64>,
    /// Programs by the reason that they proved nothing, and by the kind of their fault.
    pub discarded: BTreeMap<String, u64>,
    pub failed: BTreeMap<String, u64>,
    pub coverage: Coverage,
    pub spread: Spread,
}

impl Campaign {
    /// Tries one more program. A fault is shrunk, unless several of its kind have been.
    pub fn try_program(&mut self, seed: u64) -> Option<Finding> {
        let sample = Sample::new(seed);
        match examine(&sample, &stages(seed), &mut self.coverage) {
            Verdict::Agreed(slots) => {
                *self.agreed.entry(sample.family).or_default() += 1;
                for name in sample.spellings.iter().flat_map(|spelling| spelling.package.names()) {
                    *self.packaged.entry(name).or_default() += 1;
                }
                if sample.family == Family::Respelt {
                    self.spread.add(seed, &sample.spellings, &slots);
                }
            }
            Verdict::Discarded(reason) => *self.discarded.entry(reason).or_default() += 1,
            Verdict::Failed(fault) => {
                let count = self.failed.entry(format!("{}: {}", fault.at.stage, fault.kind())).or_default();
                *count += 1;
                return (*count <= SHRUNK_OF_A_KIND).then(|| shrunk(seed, sample, fault));
            }
        }
        None
    }

    pub fn agreements(&self) -> u64 {
        self.agreed.values().sum()
    }

    pub fn failures(&self) -> u64 {
        self.failed.values().sum()
    }
}

/// The simulator goes first, since it says most about a fault. The levels of the host take turns.
fn stages(seed: u64) -> Stages {
    let tile = [Engine::Sim, Engine::Vliw].map(|engine| [false, true].map(|is_small| Stage::Tile { engine, is_small }));
    let (levels, mut dice) = (Cpu::available(), Dice(!seed));
    let host = levels.get(dice.below(levels.len() as u32) as usize).map(|&cpu| Stage::Host(cpu));
    let mut respelt = vec![tile[0][0]];
    if dice.chance(50) {
        respelt.extend(host);
    }
    let traps = Stage::Traps { is_small: dice.chance(20) };
    if dice.chance(25) {
        respelt.push(traps);
    }
    Stages { generated: tile.into_iter().flatten().chain(host).chain([traps]).collect(), respelt }
}

/// Keeps only the spelling, the stage and the input that failed, and makes them smaller.
fn shrunk(seed: u64, mut sample: Sample, mut fault: Fault) -> Finding {
    sample.inputs = fault.at.input.map_or(sample.inputs, |input| vec![input]);
    let (stage, kind) = (fault.at.stage, fault.kind());
    let stages = if fault.at.spelling == 0 {
        sample.spellings.truncate(1);
        Stages { generated: vec![stage], respelt: Vec::new() }
    } else {
        sample.spellings = vec![Spelling::default(), sample.spellings.swap_remove(fault.at.spelling)];
        fault.at.spelling = 1;
        Stages { generated: Vec::new(), respelt: vec![stage] }
    };
    let sample = shrink::shrink(sample, &mut |candidate| match examine(candidate, &stages, &mut Coverage::default()) {
        Verdict::Failed(found) if found.at.stage == stage && found.kind() == kind => {
            fault = found;
            Some(fault.at.input)
        }
        _ => None,
    });
    Finding { files: reproducer::filetest(seed, &sample, &fault) }
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.files[0].text)?;
        self.files[1..].iter().try_for_each(|File { path, text }| write!(f, "\n// The file {path}:\n{text}"))
    }
}

impl fmt::Display for Campaign {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (agreed, failed, discarded) = (self.agreements(), self.failures(), self.discarded.values().sum::<u64>());
        let all = agreed + failed + discarded;
        writeln!(f, "{all} programs: {agreed} agreed, {failed} failed, {discarded} discarded")?;
        self.failed.iter().try_for_each(|(kind, count)| writeln!(f, "{count} failed in {kind}"))?;
        self.discarded.iter().try_for_each(|(reason, count)| writeln!(f, "{count} discarded: {reason}"))?;
        let families: Vec<String> = self.agreed.iter().map(|(family, count)| format!("{count} {family}")).collect();
        let packages: Vec<String> = self.packaged.iter().map(|(name, count)| format!("{count} with {name}")).collect();
        for counts in [families, packages].iter().filter(|counts| !counts.is_empty()) {
            writeln!(f, "{}", counts.join(", "))?;
        }
        self.coverage.fmt(f)?;
        self.spread.fmt(f)
    }
}

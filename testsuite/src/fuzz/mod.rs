//! Random programs, compared in every engine.
//!
//! In:  a seed.
//! Out: a count of what the programs reached, and each kind of fault as a small filetest.

mod coverage;
mod dice;
mod generate;
mod input;
mod shrink;
mod tree;
mod trial;

use std::collections::BTreeMap;
use std::fmt;

use codelet_backend_native::Cpu;
use codelet_compiler::{front, tile};
use codelet_runtime::engine::Engine;
use codelet_runtime::program::Program;

pub use coverage::Coverage;
pub use dice::Dice;

use generate::Sample;
use trial::{Fault, Stage, Verdict, examine};

/// How many faults with one kind of message are shrunk. Wrong results all look alike, whatever their cause.
const SHRUNK_OF_A_KIND: u64 = 4;

/// The seed of each program of a run. The first is the run's own, so a run of one program repeats any of them.
pub fn seeds(seed: u64) -> impl Iterator<Item = u64> {
    (0..).map(move |number: u64| seed.wrapping_add(number << 32))
}

/// The source of the program with this seed.
pub fn source(seed: u64) -> String {
    tidy(&Sample::new(seed))
}

fn tidy(sample: &Sample) -> String {
    let text = sample.tree.to_string().replace(", )", ")");
    front::format("sample.vtx", &text).unwrap_or(text)
}

#[derive(Clone, Debug)]
pub struct Finding {
    pub seed: u64,
    pub filetest: String,
}

#[derive(Clone, Debug, Default)]
pub struct Campaign {
    pub agreed: u64,
    /// Programs by the reason that they proved nothing, and by the kind of their fault.
    pub discarded: BTreeMap<String, u64>,
    pub failed: BTreeMap<String, u64>,
    pub coverage: Coverage,
}

impl Campaign {
    /// Tries one more program. A fault is shrunk, unless several of its kind have been.
    pub fn try_program(&mut self, seed: u64) -> Option<Finding> {
        let sample = Sample::new(seed);
        match examine(&sample, &stages(seed), &mut self.coverage) {
            Verdict::Agreed => self.agreed += 1,
            Verdict::Discarded(reason) => *self.discarded.entry(reason).or_default() += 1,
            Verdict::Failed(fault) => {
                let engine = fault.stage.to_string();
                let count = self.failed.entry(format!("{engine}: {}", fault.kind())).or_default();
                *count += 1;
                return (*count <= SHRUNK_OF_A_KIND).then(|| Finding { seed, filetest: shrunk(seed, sample, fault) });
            }
        }
        None
    }

    pub fn failures(&self) -> u64 {
        self.failed.values().sum()
    }
}

/// The simulator goes first, since it says most about a fault. The levels of the host take turns.
fn stages(seed: u64) -> Vec<Stage> {
    let tile = [Engine::Sim, Engine::Vliw].map(|engine| [false, true].map(|is_small| Stage::Tile { engine, is_small }));
    let levels = Cpu::available();
    let host = levels.get(Dice(!seed).below(levels.len() as u32) as usize).map(|&cpu| Stage::Host(cpu));
    tile.into_iter().flatten().chain(host).collect()
}

fn shrunk(seed: u64, mut sample: Sample, mut fault: Fault) -> String {
    sample.inputs = fault.input.map_or(sample.inputs, |input| vec![input]);
    let (stage, kind) = (fault.stage, fault.kind());
    let sample =
        shrink::shrink(sample, &mut |candidate| match examine(candidate, &[stage], &mut Coverage::default()) {
            Verdict::Failed(found) if found.stage == stage && found.kind() == kind => {
                fault = found;
                Some(fault.input)
            }
            _ => None,
        });
    filetest(seed, &sample, &fault)
}

fn filetest(seed: u64, sample: &Sample, fault: &Fault) -> String {
    let (source, input) = (tidy(sample), fault.input.unwrap_or(sample.inputs[0]));
    let mut options = vec![sample.target.name()];
    options.extend(matches!(fault.stage, Stage::Tile { is_small: true, .. }).then_some("-Os"));
    options.extend(input.nan_on_overflow.then_some("nan-on-overflow"));
    let lower =
        || Program::from_source("sample.vtx", &source, tile::Options { target: sample.target, ..Default::default() });
    let program = std::panic::catch_unwind(lower).ok().and_then(Result::ok);
    let case = program
        .and_then(|program| serde_json::to_string(&input.case(&sample.sizes, &program.kernel(0).signature)).ok());
    let claim = case.map_or("test: compile".to_owned(), |case| format!("case: {case}"));
    let detail: String = fault.detail.lines().take(6).map(|line| format!("// {line}\n")).collect();
    format!(
        "// From `codelet fuzz --seed {seed} --programs 1`, in {}:\n{detail}//\n// options: {}\n// {claim}\n\n{source}",
        fault.stage,
        options.join(", ")
    )
}

impl fmt::Display for Campaign {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (agreed, failed, discarded) = (self.agreed, self.failures(), self.discarded.values().sum::<u64>());
        writeln!(
            f,
            "{} programs: {agreed} agreed, {failed} failed, {discarded} discarded",
            agreed + failed + discarded
        )?;
        self.failed.iter().try_for_each(|(kind, count)| writeln!(f, "{count} failed in {kind}"))?;
        self.discarded.iter().try_for_each(|(reason, count)| writeln!(f, "{count} discarded: {reason}"))?;
        self.coverage.fmt(f)
    }
}

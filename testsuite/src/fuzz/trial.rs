//! Compiles one random program in each of its spellings, and runs it in every engine, against the interpreter.

use std::fmt;
use std::io;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Component, Path, PathBuf};

use codelet_backend_ipu::simulator::Profile;
use codelet_backend_native::Cpu;
use codelet_compiler::diagnostics::{Report, Severity};
use codelet_compiler::{front, tile};
use codelet_ir::arguments::{self, Data, FaultKind};
use codelet_ir::loops;
use codelet_runtime::engine::{Engine, Failure, Launch, Output, Settings, interpret};
use codelet_runtime::placement::{Footprint, Map};
use codelet_runtime::program::Program;

use super::coverage::Coverage;
use super::input::Input;
use super::respell::File;
use super::sample::Sample;
use crate::difference;

/// Nested loops over a long input would take most of the time, and find nothing more.
const TRIPS: u64 = 3000;
const TRIPS_PER_ELEMENT: u64 = 3;
/// A kernel with a supervisor may have so many times as many.
const PHASES: u64 = 4;
/// Far more than so few trips can need, so that only an endless loop reaches it.
const SLOTS: u64 = 20_000_000;
/// Slots are compared between spellings on inputs at least this long.
pub const MEASURED: u32 = 16;
/// Room that an input must leave for the code and the stacks.
const FOOTPRINT: Footprint = Footprint { image_end: 0, stack_bytes: 4096 };

const UNSPECIFIED: &str = "the result is unspecified";

/// One way of running a program.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    /// The front end, the verifier, the text of the Loop IR and the interpreter.
    Front,
    Host(Cpu),
    Tile {
        engine: Engine,
        is_small: bool,
    },
    /// The simulator, with a trap for each exception that the interpreter does not raise.
    Traps {
        is_small: bool,
    },
}

impl fmt::Display for Stage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Stage::Front => f.write_str("the front end"),
            Stage::Host(cpu) => write!(f, "`host` for {cpu}"),
            Stage::Tile { engine, is_small } => write!(f, "`{engine}`{}", if *is_small { " with -Os" } else { "" }),
            Stage::Traps { is_small } => write!(f, "`sim` with --traps{}", if *is_small { " -Os" } else { "" }),
        }
    }
}

/// What is run after the front end: on the program as it was generated, and on its other spellings.
#[derive(Default)]
pub struct Stages {
    pub generated: Vec<Stage>,
    pub respelt: Vec<Stage>,
}

/// How far a trial has come.
#[derive(Clone, Copy, Debug)]
pub struct Progress {
    pub spelling: usize,
    pub stage: Stage,
    /// `None` until something runs.
    pub input: Option<Input>,
}

#[derive(Clone, Debug)]
pub struct Fault {
    pub at: Progress,
    pub detail: String,
}

impl Fault {
    pub fn kind(&self) -> String {
        if self.detail.contains("but the interpreter gives") { "a wrong result".into() } else { gist(&self.detail) }
    }
}

/// The first words of a message that do not depend on the program.
fn gist(message: &str) -> String {
    let prose: String = message.lines().next().unwrap_or_default().split('`').step_by(2).collect();
    let words = prose.split([' ', ':', ',']).filter(|word| !word.is_empty() && word.chars().all(char::is_alphabetic));
    words.take(14).collect::<Vec<_>>().join(" ")
}

pub enum Verdict {
    /// With the slots of each spelling on each measured input.
    Agreed(Vec<Vec<u64>>),
    /// The program proves nothing, for this reason.
    Discarded(String),
    Failed(Fault),
}

/// An input that the interpreter accepts.
struct Run {
    input: Input,
    fields: Vec<Data>,
    launch: Launch,
    settings: Settings,
    expected: Output,
}

enum Stop {
    Discard(String),
    Fault(String),
}

impl From<Failure> for Stop {
    fn from(failure: Failure) -> Stop {
        match failure {
            Failure::Compile(tile::Error::Refused { .. }) => Stop::Discard("refused for the tile".into()),
            failure => Stop::Fault(failure.to_string()),
        }
    }
}

/// A panic is a fault like any other.
pub fn examine(sample: &Sample, stages: &Stages, coverage: &mut Coverage) -> Verdict {
    let mut trial = Trial { sample, coverage, at: Progress { spelling: 0, stage: Stage::Front, input: None } };
    let result = catch_unwind(AssertUnwindSafe(|| trial.run(stages))).unwrap_or_else(|panic| {
        let message = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
        Err(Stop::Fault(format!("a panic: {}", message.unwrap_or_default())))
    });
    match result {
        Ok(slots) => Verdict::Agreed(slots),
        Err(Stop::Discard(reason)) => Verdict::Discarded(reason),
        Err(Stop::Fault(detail)) => Verdict::Failed(Fault { at: trial.at, detail }),
    }
}

/// Lowers the first file, which may import the others.
pub fn lower(files: &[File], options: tile::Options) -> Result<Program, Report> {
    let load = |path: &Path| {
        let mut plain = PathBuf::new();
        for part in path.components() {
            if part == Component::ParentDir {
                plain.pop();
            } else {
                plain.push(part);
            }
        }
        let file = files.iter().find(|file| Path::new(&file.path) == plain);
        file.map(|file| file.text.clone()).ok_or(io::ErrorKind::NotFound.into())
    };
    let front::Lowered { module, report } = front::lower(&files[0].path, &files[0].text, &load, &options.target);
    match module {
        Some(module) => Ok(Program::new(module, report, options)),
        None => Err(report),
    }
}

struct Trial<'a> {
    sample: &'a Sample,
    coverage: &'a mut Coverage,
    at: Progress,
}

impl Trial<'_> {
    fn run(&mut self, stages: &Stages) -> Result<Vec<Vec<u64>>, Stop> {
        let programs = (0..self.sample.spellings.len()).map(|spelling| self.lower(spelling));
        let programs = programs.collect::<Result<Vec<_>, _>>()?;
        let (runs, mut slots) = (self.accepted_inputs(&programs)?, Vec::new());
        for (spelling, program) in programs.iter().enumerate() {
            self.at.spelling = spelling;
            slots.push(self.run_stages(
                program,
                if spelling == 0 { &stages.generated } else { &stages.respelt },
                &runs,
            )?);
        }
        Ok(slots)
    }

    fn lower(&mut self, spelling: usize) -> Result<Program, Stop> {
        self.at.spelling = spelling;
        let options = tile::Options { target: self.sample.target, ..Default::default() };
        let program = lower(&self.sample.files(spelling, "sample"), options).map_err(|report| {
            let error = report.diagnostics.iter().find(|found| found.severity == Severity::Error);
            let message = error.map(|error| error.message.as_str()).unwrap_or_default();
            match spelling {
                0 => Stop::Discard(format!("refused: {}", gist(message))),
                _ => Stop::Fault(format!("only one spelling is refused: {message}")),
            }
        })?;
        let module = &program.module;
        loops::verify_module(module).map_err(|error| Stop::Fault(format!("the Loop IR is invalid: {error}")))?;
        if loops::parse(&module.to_string()).as_ref() != Ok(module) {
            return Err(Stop::Fault("the text of the Loop IR does not parse back".into()));
        }
        Ok(program)
    }

    /// The inputs on which the program has one meaning. The interpreter must find the same in every spelling.
    fn accepted_inputs(&mut self, programs: &[Program]) -> Result<Vec<Run>, Stop> {
        let (mut runs, mut reason) = (Vec::new(), "");
        for &input in &self.sample.inputs {
            self.at = Progress { spelling: 0, stage: Stage::Front, input: Some(input) };
            reason = match judge(&programs[0], self.sample, input) {
                Ok(run) if self.is_specified_in_all(programs, &run)? => {
                    runs.push(run);
                    continue;
                }
                Ok(_) => UNSPECIFIED,
                Err(why) => why,
            };
            self.coverage.skip_input(reason);
        }
        if runs.is_empty() { Err(Stop::Discard(format!("no input is left: {reason}"))) } else { Ok(runs) }
    }

    fn is_specified_in_all(&mut self, programs: &[Program], run: &Run) -> Result<bool, Stop> {
        for (spelling, program) in programs.iter().enumerate().skip(1) {
            self.at.spelling = spelling;
            let output = program.run(0, Engine::Interp, &run.fields, &run.launch, &run.settings)?;
            if output.unspecified.is_some() {
                return Ok(false);
            }
            run.check(program, &output)?;
        }
        Ok(true)
    }

    /// Gives the slots of the code for speed.
    fn run_stages(&mut self, fast: &Program, stages: &[Stage], runs: &[Run]) -> Result<Vec<u64>, Stop> {
        let copy = |options| Program::new(fast.module.clone(), fast.report.clone(), options);
        let (small, mut slots) = (copy(tile::Options { optimise_for_size: true, ..fast.options }), Vec::new());
        for &stage in stages {
            self.at = Progress { stage, input: None, ..self.at };
            match stage {
                Stage::Front => {}
                Stage::Host(cpu) => {
                    let mut program = copy(fast.options);
                    program.set_cpu(Some(cpu));
                    self.compare(&program, Engine::Host, runs)?;
                }
                Stage::Traps { is_small: optimise_for_size } => {
                    self.compare(
                        &copy(tile::Options { optimise_for_size, traps: true, ..fast.options }),
                        Engine::Sim,
                        runs,
                    )?;
                }
                // The same code would only do the same again.
                Stage::Tile { is_small: true, .. }
                    if stages.len() > 1 && small.compiled()?.module == fast.compiled()?.module => {}
                Stage::Tile { engine, is_small: true } => drop(self.compare(&small, engine, runs)?),
                Stage::Tile { engine, is_small: false } => slots.extend(self.compare(fast, engine, runs)?),
            }
        }
        Ok(slots)
    }

    /// Gives the slots on the measured inputs, if the engine counts them.
    fn compare(&mut self, program: &Program, engine: Engine, runs: &[Run]) -> Result<Vec<u64>, Stop> {
        let (signature, mut slots) = (&program.kernel(0).signature, Vec::new());
        let is_profiled = engine == Engine::Sim && self.at.spelling == 0 && !program.options.traps;
        let mut profiled =
            is_profiled.then(|| program.assembled()).transpose()?.map(|code| (code, Profile::new(code.image())));
        for run @ Run { input, fields, launch, settings, .. } in runs {
            self.at.input = Some(*input);
            let settings = &Settings { traps: program.settings().traps, ..*settings }.sparing(&run.expected);
            let output = match &mut profiled {
                Some((code, profile)) => code.observe(signature, fields, launch, settings, profile)?,
                None => program.run(0, engine, fields, launch, settings)?,
            };
            run.check(program, &output)?;
            if input.n >= MEASURED {
                slots.extend(output.slots);
            }
        }
        if let Some((_, profile)) = &profiled {
            self.coverage.add(&program.compiled()?.reports[0], profile, program.options.optimise_for_size);
        }
        Ok(slots)
    }
}

impl Run {
    fn check(&self, program: &Program, output: &Output) -> Result<(), Stop> {
        if output.failed {
            return Err(Stop::Fault("a worker exited with a false status".into()));
        }
        let difference = difference::first(&program.kernel(0).signature, &self.expected, output, None);
        difference.map_or(Ok(()), |detail| Err(Stop::Fault(detail)))
    }
}

fn judge(program: &Program, sample: &Sample, input: Input) -> Result<Run, &'static str> {
    const TOO_LARGE: &str = "too large for its layout or the tile";
    let kernel = program.module.kernels.first().ok_or("no kernel")?;
    let signature = &kernel.signature;
    let (mut fields, mut launches) = input.case(&sample.sizes, signature).build(signature).map_err(|_| TOO_LARGE)?;
    let launch = launches.swap_remove(0);
    arguments::validate_for_tile(signature, &arguments::borrow(&mut fields)).map_err(|_| TOO_LARGE)?;
    Map::new(signature, &fields, &launch.arrangement, sample.target, FOOTPRINT).map_err(|_| TOO_LARGE)?;
    let mut settings =
        Settings { slot_limit: Some(SLOTS), nan_on_overflow: input.nan_on_overflow, ..Settings::default() };
    let phases = if signature.kind.is_supervised() { PHASES } else { 1 };
    let limit = phases * (TRIPS + TRIPS_PER_ELEMENT * u64::from(input.n));
    let expected = interpret(kernel, fields.clone(), &launch, &Settings { trip_limit: Some(limit), ..settings });
    let expected = expected.map_err(|fault| match fault.kind {
        FaultKind::StepLimit(_) => "too many trips",
        FaultKind::Race { .. } => "workers race",
        _ => "the kernel faults",
    })?;
    settings.trip_limit = Some(SLOTS);
    if expected.unspecified.is_some() {
        Err(UNSPECIFIED)
    } else {
        Ok(Run { input, fields, launch, settings, expected })
    }
}

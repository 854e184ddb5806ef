//! Compiles one random program and runs it in every engine, against the interpreter.

use std::fmt;
use std::panic::{AssertUnwindSafe, catch_unwind};

use codelet_backend_ipu::simulator::Profile;
use codelet_backend_native::Cpu;
use codelet_compiler::diagnostics::Severity;
use codelet_compiler::tile;
use codelet_ir::arguments::{self, Data, FaultKind};
use codelet_ir::loops;
use codelet_runtime::engine::{Engine, Failure, Launch, Output, Settings, interpret};
use codelet_runtime::placement::{Footprint, Map};
use codelet_runtime::program::Program;

use super::coverage::Coverage;
use super::generate::Sample;
use super::input::Input;
use crate::difference;

/// Nested loops over a long input would take most of the time, and find nothing more.
const TRIPS: u64 = 3000;
const TRIPS_PER_ELEMENT: u64 = 3;
/// Far more than so few trips can need, so that only an endless loop reaches it.
const SLOTS: u64 = 20_000_000;
/// Room that an input must leave for the code and the stacks.
const FOOTPRINT: Footprint = Footprint { image_end: 0, stack_bytes: 4096 };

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
}

impl fmt::Display for Stage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Stage::Front => f.write_str("the front end"),
            Stage::Host(cpu) => write!(f, "`host` for {cpu}"),
            Stage::Tile { engine, is_small } => write!(f, "`{engine}`{}", if *is_small { " with -Os" } else { "" }),
        }
    }
}

#[derive(Clone, Debug)]
pub struct Fault {
    pub stage: Stage,
    /// `None` if it did not get as far as running.
    pub input: Option<Input>,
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
    Agreed,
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

/// Runs `step`, for which a panic is a fault like any other.
fn guarded<T>(stage: Stage, step: impl FnOnce(&mut Option<Input>) -> Result<T, Stop>) -> Result<T, Verdict> {
    let mut input = None;
    let result = catch_unwind(AssertUnwindSafe(|| step(&mut input))).unwrap_or_else(|panic| {
        let message = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
        Err(Stop::Fault(format!("a panic: {}", message.unwrap_or_default())))
    });
    result.map_err(|stop| match stop {
        Stop::Discard(reason) => Verdict::Discarded(reason),
        Stop::Fault(detail) => Verdict::Failed(Fault { stage, input, detail }),
    })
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

pub fn examine(sample: &Sample, stages: &[Stage], coverage: &mut Coverage) -> Verdict {
    let all = |coverage: &mut Coverage| {
        let (fast, runs) = guarded(Stage::Front, |input| prepare(sample, input, coverage))?;
        let copy = |options| Program::new(fast.module.clone(), fast.report.clone(), options);
        let small = copy(tile::Options { optimise_for_size: true, ..fast.options });
        stages.iter().try_for_each(|&stage| {
            guarded(stage, |input| match stage {
                Stage::Front => Ok(()),
                Stage::Host(cpu) => {
                    let mut program = copy(fast.options);
                    program.set_cpu(Some(cpu));
                    compare(&program, Engine::Host, &runs, input, coverage)
                }
                // The same code would only do the same again.
                Stage::Tile { is_small: true, .. }
                    if stages.len() > 1 && small.compiled()?.module == fast.compiled()?.module =>
                {
                    Ok(())
                }
                Stage::Tile { engine, is_small } => {
                    compare(if is_small { &small } else { &fast }, engine, &runs, input, coverage)
                }
            })
        })
    };
    all(coverage).err().unwrap_or(Verdict::Agreed)
}

fn prepare(sample: &Sample, current: &mut Option<Input>, coverage: &mut Coverage) -> Result<(Program, Vec<Run>), Stop> {
    let options = tile::Options { target: sample.target, ..Default::default() };
    let program = Program::from_source("sample.vtx", &sample.tree.to_string(), options).map_err(|report| {
        let error = report.diagnostics.iter().find(|found| found.severity == Severity::Error);
        Stop::Discard(format!("refused: {}", error.map(|error| gist(&error.message)).unwrap_or_default()))
    })?;
    loops::verify_module(&program.module).map_err(|error| Stop::Fault(format!("the Loop IR is invalid: {error}")))?;
    if loops::parse(&program.module.to_string()).as_ref() != Ok(&program.module) {
        return Err(Stop::Fault("the text of the Loop IR does not parse back".into()));
    }
    let (mut runs, mut reason) = (Vec::new(), "");
    for &input in &sample.inputs {
        *current = Some(input);
        match judge(&program, sample, input) {
            Ok(run) => runs.push(run),
            Err(why) => {
                coverage.skip_input(why);
                reason = why;
            }
        }
    }
    if runs.is_empty() { Err(Stop::Discard(format!("no input is left: {reason}"))) } else { Ok((program, runs)) }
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
    let limit = TRIPS + TRIPS_PER_ELEMENT * u64::from(input.n);
    let expected = interpret(kernel, fields.clone(), &launch, &Settings { trip_limit: Some(limit), ..settings });
    let expected = expected.map_err(|fault| match fault.kind {
        FaultKind::StepLimit(_) => "too many trips",
        FaultKind::Race { .. } => "workers race",
        _ => "the kernel faults",
    })?;
    settings.trip_limit = Some(SLOTS);
    if expected.unspecified.is_some() {
        Err("the result is unspecified")
    } else {
        Ok(Run { input, fields, launch, settings, expected })
    }
}

fn compare(
    program: &Program,
    engine: Engine,
    runs: &[Run],
    current: &mut Option<Input>,
    coverage: &mut Coverage,
) -> Result<(), Stop> {
    let signature = &program.kernel(0).signature;
    let simulated = (engine == Engine::Sim).then(|| program.assembled()).transpose()?;
    let mut profiled = simulated.map(|code| (code, Profile::new(code.image())));
    for Run { input, fields, launch, settings, expected } in runs {
        *current = Some(*input);
        let output = match &mut profiled {
            Some((code, profile)) => code.observe(signature, fields, launch, settings, profile)?,
            None => program.run(0, engine, fields, launch, settings)?,
        };
        let status = output.failed.then(|| "a worker exited with a false status".to_owned());
        status
            .or_else(|| difference::first(signature, expected, &output, None))
            .map_or(Ok(()), |detail| Err(Stop::Fault(detail)))?;
    }
    if let Some((_, profile)) = &profiled {
        coverage.add(&program.compiled()?.reports[0], profile, program.options.optimise_for_size);
    }
    Ok(())
}

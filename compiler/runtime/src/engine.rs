//! The four engines, what a run in any of them is given, and how it ends.

use std::fmt;
use std::sync::OnceLock;

use codelet_compiler::diagnostics::Code;
use codelet_compiler::tile;
use codelet_ir::arguments::{self, Data, Fault, Outcome, Unspecified};
use codelet_ir::arith::Generator;
use codelet_ir::interp;
use codelet_ir::loops::Kernel;
use codelet_ir::types::Position;

use crate::placement::Arrangement;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Engine {
    /// The reference interpreter, on the Loop IR before any optimisation.
    Interp,
    /// Native code from the Loop IR.
    Host,
    /// Native code from the VLIW IR.
    Vliw,
    /// The simulator, on the printed assembly.
    Sim,
}

impl Engine {
    pub const ALL: [Engine; 4] = [Engine::Interp, Engine::Host, Engine::Vliw, Engine::Sim];

    pub fn is_on_tile(self) -> bool {
        matches!(self, Engine::Vliw | Engine::Sim)
    }
}

impl fmt::Display for Engine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(["interp", "host", "vliw", "sim"][*self as usize])
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Settings {
    /// The most loop trips off the tile. `None` is a default that grows with the data.
    pub trip_limit: Option<u64>,
    /// The most slots of one worker on the tile.
    pub slot_limit: Option<u64>,
    /// Whether an `f16` overflow gives NaN instead of saturating.
    pub nan_on_overflow: bool,
    /// The floating-point exceptions that stop the tile, as `arith::flag`s.
    pub traps: u32,
    /// Turns off the simulator's checks of the contract. The guards are still checked.
    pub lenient: bool,
    /// Turns off only the checks of over-reads and unset values.
    pub allows_any_read: bool,
}

impl Settings {
    /// With no trap for an exception that the source itself raises, as `interpreted` shows.
    pub fn sparing(&self, interpreted: &Output) -> Settings {
        Settings { traps: self.traps & !interpreted.raised, ..*self }
    }
}

/// What differs between the launches of one input.
#[derive(Clone, Debug)]
pub struct Launch {
    pub arrangement: Arrangement,
    pub generators: [Generator; 6],
    /// Chooses what the registers hold at entry.
    pub junk: u64,
}

impl Launch {
    pub fn seeded(seed: u64) -> Launch {
        Launch { arrangement: Arrangement::default(), generators: Generator::for_workers(seed), junk: seed }
    }

    pub fn options<'a>(&self, settings: &Settings) -> arguments::Options<'a> {
        arguments::Options {
            generators: self.generators,
            nan_on_overflow: settings.nan_on_overflow,
            step_limit: settings.trip_limit,
            ..Default::default()
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Output {
    /// Every field, written or not.
    pub fields: Vec<Data>,
    /// The bits that a function returned.
    pub result: Option<u32>,
    /// The slowest worker's, from the simulator.
    pub slots: Option<u64>,
    /// From the simulator, if a supervisor ran.
    pub supervised_clocks: Option<u64>,
    /// Whether some worker's exit condition was false.
    pub failed: bool,
    /// The first place after which engines may differ. Only the interpreter looks for one.
    pub unspecified: Option<(Unspecified, Position)>,
    /// The floating-point exceptions of the source, as `arith::flag`s. Only the interpreter gives them.
    pub raised: u32,
}

impl Output {
    pub fn new(fields: Vec<Data>, outcome: Outcome) -> Output {
        let Outcome { result, unspecified, raised, .. } = outcome;
        Output { fields, result, unspecified, raised, ..Output::default() }
    }

    /// With no supervisor, those of the slowest worker.
    pub fn clocks(&self) -> Option<u64> {
        self.supervised_clocks.or(self.slots.map(clocks_of))
    }
}

/// A worker issues once in six clocks.
pub fn clocks_of(slots: u64) -> u64 {
    u64::from(arguments::WORKERS) * slots
}

#[derive(Clone, Debug, thiserror::Error)]
pub enum Failure {
    /// The input or the source is at fault.
    #[error("{0}")]
    Kernel(#[from] Fault),
    #[error("{0}")]
    Compile(#[from] tile::Error),
    /// The code could not be made, or the fields do not fit.
    #[error("{0}")]
    Setup(String),
    /// The code read, or let a value go, where the contract forbids it. Hardware would have gone on.
    #[error("{0}")]
    Contract(String),
    /// A floating-point exception stopped the tile.
    #[error("{place}: {what}")]
    Trap { place: String, what: String },
    /// The code did on the tile what it must not.
    #[error("{0}")]
    Tile(String),
}

impl Failure {
    pub fn setup(cause: impl ToString) -> Failure {
        Failure::Setup(cause.to_string())
    }

    pub(crate) fn place(&self) -> Option<(Code, Position)> {
        let place = match self {
            Failure::Kernel(fault) => (Code::Fault, fault.at),
            Failure::Compile(tile::Error::Refused { at, .. }) => (Code::NotForTile, *at),
            Failure::Compile(tile::Error::Internal { at, .. }) => (Code::Internal, *at),
            _ => return None,
        };
        (place.1.line > 0).then_some(place)
    }

    /// With its place, given the module's list of files.
    pub fn located(&self, files: &[String]) -> String {
        match self.place().and_then(|(_, at)| Some((files.get(at.file as usize)?, at))) {
            Some((file, at)) => format!("{file}:{}:{}: {self}", at.line, at.column),
            None => self.to_string(),
        }
    }
}

/// Makes some code on first use, and keeps it or its failure.
pub(crate) fn cached<T>(
    cell: &OnceLock<Result<T, Failure>>,
    make: impl FnOnce() -> Result<T, Failure>,
) -> Result<&T, Failure> {
    cell.get_or_init(make).as_ref().map_err(Clone::clone)
}

pub fn interpret(
    kernel: &Kernel,
    mut fields: Vec<Data>,
    launch: &Launch,
    settings: &Settings,
) -> Result<Output, Fault> {
    let outcome = interp::run(kernel, &mut arguments::borrow(&mut fields), &mut launch.options(settings))?;
    Ok(Output::new(fields, outcome))
}

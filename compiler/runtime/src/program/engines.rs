//! Makes the code of each engine, and runs one kernel on one input in it.

use std::path::Path;
use std::sync::OnceLock;

use codelet_backend_ipu::assembler::{self, Source};
use codelet_backend_native::{Cpu, host};
use codelet_compiler::diagnostics;
use codelet_ir::arguments::{self, Argument, Data, Outcome};
use codelet_ir::interp;
use codelet_ir::loops::{ExprKind, walk_exprs};
use codelet_machine::image::Image;

use super::Program;
use crate::engine::{Engine, Failure, Launch, Output, Settings, cached};
use crate::placement::{Footprint, Map};
use crate::tile::Code;

/// The loop trips of each worker in which `rule_out_races` looks.
pub const RACE_TRIPS: u64 = 1_000_000;

#[derive(Default)]
pub(super) struct Engines {
    cpu: Option<Cpu>,
    assembled: OnceLock<Result<Code, Failure>>,
    linked: OnceLock<Result<Code, Failure>>,
    /// One for each kernel.
    native: OnceLock<Vec<OnceLock<Result<host::Compiled, Failure>>>>,
}

impl Program {
    /// Limits the instructions that the `host` engine may use; by default it takes the best of this machine.
    pub fn set_cpu(&mut self, cpu: Option<Cpu>) {
        self.engines.cpu = cpu;
    }

    /// The name that `assembled` gives to the printed text.
    fn assembly_name(&self) -> String {
        let source = self.module.files.first().map_or("kernel", String::as_str);
        Path::new(source).with_extension("S").display().to_string()
    }

    /// The printed assembly, read back: all that the simulator sees of the compiler, but for the places that it names.
    pub fn assembled(&self) -> Result<&Code, Failure> {
        cached(&self.engines.assembled, || {
            let source = Source::new(self.assembly_name(), self.assembly()?);
            let options = assembler::Options { target: self.options.target, ..Default::default() };
            let image = assembler::assemble(&[source], &options);
            let refused = |error| Failure::setup(format!("internal error: our assembly is refused: {error}"));
            let mut image = image.map_err(refused)?;
            image.take_places(&Image::from_module(&self.compiled()?.module).map_err(Failure::setup)?);
            Ok(Code::new(image))
        })
    }

    /// The VLIW IR, linked without passing through text.
    pub fn linked(&self) -> Result<&Code, Failure> {
        cached(&self.engines.linked, || {
            let module = &self.compiled()?.module;
            Image::from_module(module).map(Code::new).map_err(Failure::setup)
        })
    }

    pub fn native(&self, index: usize) -> Result<&host::Compiled, Failure> {
        let cells = self.engines.native.get_or_init(|| self.module.kernels.iter().map(|_| OnceLock::new()).collect());
        cached(&cells[index], || {
            let cpu = self.engines.cpu.map_or_else(Cpu::best, Ok).map_err(Failure::setup)?;
            host::Compiled::new(codelet_compiler::host::prepare(self.kernel(index)), cpu).map_err(Failure::setup)
        })
    }

    /// Tile code carries no checks, so `vliw` and `sim` should be given only what `check` has accepted.
    pub fn run(
        &self,
        index: usize,
        engine: Engine,
        fields: &[Data],
        launch: &Launch,
        settings: &Settings,
    ) -> Result<Output, Failure> {
        let kernel = self.kernel(index);
        if !engine.is_on_tile() || kernel.body.is_none() {
            let mut fields = fields.to_vec();
            let outcome =
                self.run_in_place(index, engine, &mut arguments::borrow(&mut fields), &mut launch.options(settings))?;
            return Ok(Output::new(fields, outcome));
        }
        let output = self.code(engine)?.run(&kernel.signature, engine, fields, launch, settings)?;
        if output.failed { Err(Failure::Tile("a worker exited with a false status".into())) } else { Ok(output) }
    }

    /// What `vliw` or `sim` runs.
    pub fn code(&self, engine: Engine) -> Result<&Code, Failure> {
        if engine == Engine::Sim { self.assembled() } else { self.linked() }
    }

    /// Runs `host`, or for any other engine the interpreter, on the caller's memory.
    pub fn run_in_place(
        &self,
        index: usize,
        engine: Engine,
        arguments: &mut [Argument],
        options: &mut arguments::Options,
    ) -> Result<Outcome, Failure> {
        match self.kernel(index) {
            kernel if engine != Engine::Host || kernel.body.is_none() => Ok(interp::run(kernel, arguments, options)?),
            _ => Ok(self.native(index)?.run(arguments, options)?),
        }
    }

    /// Looks for a race, which `host` would not notice, in the interpreter. Says whether there can be none that it missed.
    pub fn rule_out_races(
        &self,
        index: usize,
        fields: &[Data],
        launch: &Launch,
        settings: &Settings,
    ) -> Result<bool, Failure> {
        /// Where the compiler has shown that there is no race, a second look is worth little time.
        const SMALL_BYTES: usize = 1 << 16;
        let (kernel, is_shown) = (self.kernel(index), self.is_shown_free_of_races(index));
        let bytes: usize = fields.iter().flat_map(Data::rows).map(Vec::len).sum();
        if kernel.signature.workers() == 1 || is_shown && bytes > SMALL_BYTES {
            return Ok(true);
        }
        let (mut fields, trips) = (fields.to_vec(), if is_shown { RACE_TRIPS / 16 } else { RACE_TRIPS });
        match interp::run_briefly(kernel, &mut arguments::borrow(&mut fields), &mut launch.options(settings), trips) {
            Err(fault) if fault.kind.is_race() => Err(fault.into()),
            // The run itself reports any other fault, after what it prints.
            outcome => Ok(is_shown || outcome.unwrap_or(true)),
        }
    }

    fn is_shown_free_of_races(&self, index: usize) -> bool {
        let (kernel, mut asks_for_worker) = (self.kernel(index), false);
        walk_exprs(kernel.body.as_deref().unwrap_or_default(), &mut |expr| {
            asks_for_worker |= expr.kind == ExprKind::WorkerId
        });
        let is_doubted = self.report.diagnostics.iter().any(|found| found.code == diagnostics::Code::DependentTrips);
        !(asks_for_worker || is_doubted || kernel.has_promised_loop() || self.ir_file.is_some())
    }

    /// Passes an input for the tile through the interpreter, which names the line of any fault.
    pub fn check(
        &self,
        index: usize,
        fields: &[Data],
        launch: &Launch,
        settings: &Settings,
    ) -> Result<Outcome, Failure> {
        let (kernel, mut fields) = (self.kernel(index), fields.to_vec());
        arguments::validate_for_tile(&kernel.signature, &arguments::borrow(&mut fields))?;
        let map = Map::new(&kernel.signature, &fields, &launch.arrangement, self.options.target, Footprint::default());
        map.map_err(Failure::Setup)?;
        if kernel.body.is_none() {
            return Ok(Outcome::default());
        }
        Ok(interp::run(kernel, &mut arguments::borrow(&mut fields), &mut launch.options(settings))?)
    }

    /// Lays a trap of our code on the statement that `check` found to raise first. The instruction may name a later one,
    /// since a value is worked out where it is used.
    pub fn place_trap(&self, failure: Failure, checked: &Outcome) -> Failure {
        let place = checked
            .first_raised
            .and_then(|at| Some(format!("{}:{}", self.module.files.get(at.file as usize)?, at.line)));
        match (failure, place) {
            (Failure::Trap { what, .. }, Some(place)) => Failure::Trap { place, what },
            (failure, _) => failure,
        }
    }
}

//! `codelet run`: one kernel on the user's data, in one engine.

mod results;

use std::io::{BufWriter, stderr};
use std::path::PathBuf;

use codelet_backend_ipu::simulator::{Profile, Trace};
use codelet_ir::arguments::{self, Data};
use codelet_ir::signature::Signature;
use codelet_runtime::engine::{Engine, Failure, Launch, Output, Settings};
use codelet_runtime::program::{Program, RACE_TRIPS};
use codelet_runtime::tile::Code;

use crate::error::{Error, Result};
use crate::inputs::Inputs;
use crate::options::{self, CodeOptions, CpuOption, Execution, Preprocessor, TargetOption, fail};
use crate::output;

const EXAMPLES: &str = "\
Examples:
  codelet run axpy.vtx 'y=[1,2]' 'x=[3,4]' a=0.5
  codelet run axpy.vtx --on sim --json y=@y.npy x=@x.npy a=0.5 --save y=result.npy
  codelet run noise.vtx out.len=1000 --seed 7
  codelet run axpy.vtx --asm original.S -I include --profile 'y=[1,2]' 'x=[3,4]' a=0.5";

/// Run a kernel on literals or .npy files
#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The source file, or Loop IR in FILE.ir
    #[arg(value_name = "FILE.vtx")]
    file: PathBuf,
    /// a=0.5, x=[1,2], rows=[[1],[2,3]] or x=@x.npy; for an output, y.len=8 or rows.len=[1,2]
    #[arg(value_name = "FIELD=VALUE")]
    fields: Vec<String>,
    /// The kernel to run, if the file has several
    #[arg(long, value_name = "NAME")]
    vertex: Option<String>,
    /// The engine [default: host, or sim with --asm, --trace, --profile or --traps]
    #[arg(long, value_enum, value_name = "ENGINE")]
    on: Option<On>,
    /// Run this assembly in place of the kernel's body; repeat it to link several files
    #[arg(long, value_name = "ORIGINAL.S")]
    asm: Vec<PathBuf>,
    #[command(flatten)]
    preprocessor: Preprocessor,
    /// Print the outputs as JSON
    #[arg(long)]
    json: bool,
    /// Write an output to a .npy file instead of printing it
    #[arg(long, value_name = "FIELD=FILE.npy")]
    save: Vec<String>,
    /// Seeds the workers' random generators
    #[arg(long, default_value_t = 0, value_name = "N")]
    seed: u64,
    /// Write every slot to standard error: worker, bundle and registers written
    #[arg(long)]
    trace: bool,
    /// Write the listing to standard error, with slots per line and the idle lanes of each loop
    #[arg(long)]
    profile: bool,
    /// Let assembly do whatever hardware would: no checks of over-reads, unset values or races
    #[arg(long, requires = "asm")]
    lenient: bool,
    #[command(flatten)]
    execution: Execution,
    #[command(flatten)]
    target: TargetOption,
    #[command(flatten)]
    code: CodeOptions,
    #[command(flatten)]
    cpu: CpuOption,
}

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
enum On {
    /// The reference interpreter
    Interp,
    /// Native code, for data of any size
    Host,
    /// The tile's bundles, as native code
    Vliw,
    /// The tile simulator, which counts slots
    Sim,
}

impl Args {
    pub fn run(self) -> Result {
        let engine = self.engine()?;
        let mut program = options::load(&self.file, self.code.for_target(self.target.target))?;
        program.set_cpu(self.cpu.cpu);
        let index = options::select_one(&program, self.vertex.as_deref())?;
        let signature = &program.kernel(index).signature;
        let saves = results::saves(signature, &self.save)?;
        saves.iter().try_for_each(|(_, path)| output::keep_inputs(path, program.inputs()))?;
        let Inputs { fields, shapes } = Inputs::read(signature, &self.fields)?;
        let original = self.preprocessor.assemble(&self.asm, self.target.target)?;
        let result = self.execute(&program, index, engine, original.as_ref(), fields);
        let result = result.map_err(|failure| fail(&program, failure))?;
        if let Some((what, at)) = result.unspecified {
            output::message(
                "warning",
                &format!("{}:{}: {what}, so engines may differ", program.module.files[at.file as usize], at.line),
            );
        }
        results::write(signature, &result, &saves, &shapes, self.json)
    }

    fn engine(&self) -> Result<Engine> {
        let needs_simulator = self.trace || self.profile || self.code.traps;
        match self.on.map(|on| Engine::ALL[on as usize]) {
            None => Ok(if needs_simulator || !self.asm.is_empty() { Engine::Sim } else { Engine::Host }),
            Some(engine) if needs_simulator && engine != Engine::Sim => {
                Err(Error::Usage("--trace, --profile and --traps need --on sim".into()))
            }
            Some(engine) if !self.asm.is_empty() && !engine.is_on_tile() => {
                Err(Error::Usage("--asm needs --on sim or --on vliw".into()))
            }
            Some(engine) => Ok(engine),
        }
    }

    fn execute(
        &self,
        program: &Program,
        index: usize,
        engine: Engine,
        original: Option<&Code>,
        mut fields: Vec<Data>,
    ) -> std::result::Result<Output, Failure> {
        let (kernel, launch) = (program.kernel(index), Launch::seeded(self.seed));
        let settings = Settings { lenient: self.lenient, ..self.execution.settings(program) };
        if !engine.is_on_tile() || original.is_none() && kernel.body.is_none() {
            if engine == Engine::Host && !program.rule_out_races(index, &fields, &launch, &settings)? {
                let checked = format!("races were looked for in only the first {RACE_TRIPS} loop trips of each worker");
                output::message("warning", &format!("{checked}; `--on interp` checks them all"));
            }
            let mut print = |line: &str| output::log(&format!("{line}\n"));
            let mut options = arguments::Options { print: Some(&mut print), ..launch.options(&settings) };
            let outcome = program.run_in_place(index, engine, &mut arguments::borrow(&mut fields), &mut options)?;
            return Ok(Output::new(fields, outcome));
        }
        let checked = program.check(index, &fields, &launch, &settings)?;
        let code = original.map_or_else(|| program.code(engine), Ok)?;
        let output = if self.trace || self.profile {
            self.observe(code, &kernel.signature, &fields, &launch, &settings)
        } else {
            code.run(&kernel.signature, engine, &fields, &launch, &settings)
        };
        output.map_err(|failure| if original.is_some() { failure } else { program.place_trap(failure, &checked) })
    }

    fn observe(
        &self,
        code: &Code,
        signature: &Signature,
        fields: &[Data],
        launch: &Launch,
        settings: &Settings,
    ) -> std::result::Result<Output, Failure> {
        let trace = self.trace.then(|| Trace::new(code.image(), BufWriter::new(stderr())));
        let mut observers = (trace, self.profile.then(|| Profile::new(code.image())));
        let result = code.observe(signature, fields, launch, settings, &mut observers);
        // The trace is flushed before the profile, and a reader that has left is no error.
        drop(observers.0.map(Trace::finish));
        observers.1.into_iter().for_each(|profile| output::log(&profile.to_string()));
        result
    }
}

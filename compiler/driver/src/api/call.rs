//! One run of a kernel.

use std::str::FromStr;

use codelet_ir::arguments::{self, Argument, Data};
use codelet_runtime::engine::{self, Failure, Launch, Output, Settings};
use codelet_runtime::{fields, number, shapes};

use super::with_stack;
use crate::{Error, Kernel, Value};

/// A way to run a kernel. All give the same bits. It parses from its name in lower case.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Engine {
    /// The reference interpreter.
    Interp,
    /// Native code, for data of any size.
    #[default]
    Host,
    /// The tile's bundles as native code, for data that fits a tile.
    Vliw,
    /// The tile simulator, which counts slots.
    Sim,
}

impl FromStr for Engine {
    type Err = Error;

    fn from_str(name: &str) -> Result<Engine, Error> {
        let mut engines = [Engine::Interp, Engine::Host, Engine::Vliw, Engine::Sim].into_iter();
        let engine = engines.find(|&engine| engine::Engine::ALL[engine as usize].to_string() == name);
        engine.ok_or_else(|| Error::argument(format!("the engine is host, interp, vliw or sim, not `{name}`")))
    }
}

/// One run of a kernel, being set up. Every field must be given, but for the members that the arrays imply.
///
/// ```
/// use codelet::{Engine, ErrorKind};
///
/// let module = codelet::compile("fn pick(x: in [u32], i: u32) -> u32 { x[i] } export pick;")?;
/// let call = |i: u32| module.kernel("pick")?.call().on(Engine::Sim).with("x", &[5u32, 6]).with("i", i).run();
/// assert_eq!(call(1)?.result, Some(6.0));
/// assert!(call(1)?.slots.is_some());
/// assert_eq!(call(2).unwrap_err().kind(), ErrorKind::Run);
/// # Ok::<(), codelet::Error>(())
/// ```
#[must_use]
pub struct Call<'a> {
    pub(super) kernel: Kernel<'a>,
    values: Vec<(&'a str, Value<'a>)>,
    engine: Engine,
    pub(super) seed: u64,
    pub(super) settings: Settings,
    print: Option<Print<'a>>,
}

type Print<'a> = Box<dyn FnMut(&str) + Send + 'a>;

/// What a run gives besides the fields that it wrote.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Outcome {
    /// The slowest worker's slots, on [`Engine::Sim`].
    pub slots: Option<u64>,
    /// The clocks of the whole launch, likewise: six for each of those slots, or with a supervisor all that it takes.
    pub clocks: Option<u64>,
    /// What a function returned. Every scalar is exact in an `f64`.
    pub result: Option<f64>,
}

impl<'m> Kernel<'m> {
    /// Starts to set up a run.
    pub fn call(&self) -> Call<'m> {
        let (values, settings) = (Vec::new(), self.program.settings());
        Call { kernel: *self, values, engine: Engine::Host, seed: 0, settings, print: None }
    }
}

impl<'a> Call<'a> {
    /// Gives a field its value. One that is written takes a mutable borrow.
    pub fn with(mut self, field: &'a str, value: impl Into<Value<'a>>) -> Call<'a> {
        self.values.push((field, value.into()));
        self
    }

    /// Chooses the engine; the default is [`Engine::Host`].
    pub fn on(self, engine: Engine) -> Call<'a> {
        Call { engine, ..self }
    }

    /// Seeds the workers' random generators; the default is 0.
    pub fn seed(self, seed: u64) -> Call<'a> {
        Call { seed, ..self }
    }

    /// Stops the run after this many loop trips, or on the tile this many slots of one worker.
    pub fn step_limit(self, steps: u64) -> Call<'a> {
        Call { settings: Settings { trip_limit: Some(steps), slot_limit: Some(steps), ..self.settings }, ..self }
    }

    /// Takes each line that the kernel prints on `host` or `interp`. Without this they go to standard error.
    pub fn on_print(self, print: impl FnMut(&str) + Send + 'a) -> Call<'a> {
        Call { print: Some(Box::new(print)), ..self }
    }

    /// Runs the kernel. After a fault on `host` or `interp`, written fields may have changed in part.
    pub fn run(self) -> Result<Outcome, Error> {
        let Call { kernel, values, engine, seed, settings, print } = self;
        let mut homes = vec![[0; 4]; kernel.signature().fields.len()];
        let mut arguments = arrange(kernel, values, &mut homes).map_err(Error::argument)?;
        let (engine, launch) = (engine::Engine::ALL[engine as usize], Launch::seeded(seed));
        let outcome = with_stack(|| {
            if engine.is_on_tile() {
                run_on_tile(kernel, engine, &mut arguments, &launch, &settings)
            } else {
                let mut print = print.unwrap_or_else(|| Box::new(|line| eprintln!("{line}")));
                let mut options = arguments::Options { print: Some(&mut *print), ..launch.options(&settings) };
                kernel
                    .program
                    .run_in_place(kernel.index, engine, &mut arguments, &mut options)
                    .map(|outcome| Output::new(Vec::new(), outcome))
            }
        });
        let output = outcome.map_err(|failure| Error::failure(kernel.program, failure))?;
        Ok(Outcome {
            slots: output.slots,
            clocks: output.clocks(),
            result: kernel.signature().result_type().zip(output.result).map(|(ty, bits)| number::value(ty, bits)),
        })
    }

    #[cfg(feature = "compare")]
    pub(super) fn into_fields(self) -> Result<Vec<Data>, Error> {
        let mut homes = vec![[0; 4]; self.kernel.signature().fields.len()];
        Ok(arrange(self.kernel, self.values, &mut homes).map_err(Error::argument)?.iter().map(copied).collect())
    }
}

fn copied(argument: &Argument) -> Data {
    match argument {
        Argument::Member(bits) => Data::Member(*bits),
        Argument::Vector(bytes) => Data::Vector(bytes.as_slice().to_vec()),
        Argument::Rows(rows) => Data::Rows(rows.iter().map(|row| row.as_slice().to_vec()).collect()),
    }
}

/// The values in the order of the fields.
fn arrange<'a>(
    kernel: Kernel,
    values: Vec<(&str, Value<'a>)>,
    homes: &'a mut [[u8; 4]],
) -> Result<Vec<Argument<'a>>, String> {
    let signature = kernel.signature();
    let mut given: Vec<Option<Value>> = signature.fields.iter().map(|_| None).collect();
    for (name, value) in values {
        if given[fields::find(signature, name)?].replace(value).is_some() {
            return Err(format!("`{name}` is given twice"));
        }
    }
    let (mut arguments, mut arrays) = (Vec::new(), Vec::new());
    for ((field, value), home) in signature.fields.iter().zip(given).zip(homes) {
        let shape = value.as_ref().and_then(Value::shape);
        shape.iter().try_for_each(|shape| shapes::check_rank(signature, field, shape))?;
        let argument = value.map(|value| value.into_argument(field, home)).transpose();
        let argument = argument.map_err(|cause| format!("`{}`: {cause}", field.name))?;
        arrays.push(match &argument {
            Some(Argument::Vector(bytes)) => {
                Some(shapes::Given { len: bytes.as_slice().len() as u64 / u64::from(field.element_size()), shape })
            }
            _ => None,
        });
        arguments.push(argument);
    }
    let arguments = signature.field_ids().zip(arguments).map(|(id, argument)| {
        let argument = argument.or_else(|| shapes::implied(signature, &arrays, id).map(Argument::Member));
        argument.ok_or_else(|| format!("`{}` needs a value for `{}`", signature.name, signature.field(id).name))
    });
    let arguments = arguments.collect::<Result<Vec<_>, _>>()?;
    shapes::check(signature, &arrays, &arguments).map(|()| arguments)
}

/// Copies the fields to a tile and the outputs back.
fn run_on_tile(
    kernel: Kernel,
    engine: engine::Engine,
    arguments: &mut [Argument],
    launch: &Launch,
    settings: &Settings,
) -> Result<Output, Failure> {
    arguments::validate_for_tile(kernel.signature(), arguments)?;
    let fields: Vec<Data> = arguments.iter().map(copied).collect();
    let checked = kernel.program.check(kernel.index, &fields, launch, settings)?;
    let output = kernel.program.run(kernel.index, engine, &fields, launch, settings);
    let output = output.map_err(|failure| kernel.program.place_trap(failure, &checked))?;
    let rows = arguments.iter_mut().flat_map(Argument::rows_mut).zip(output.fields.iter().flat_map(Data::rows));
    rows.filter_map(|(row, new)| Some((row.as_mut_slice()?, new))).for_each(|(row, new)| row.copy_from_slice(new));
    Ok(output)
}

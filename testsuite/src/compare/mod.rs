//! The differential engine.
//!
//! In:  a kernel, cases, and perhaps a hand-written original or its golden record.
//! Out: for each case, the slots of both and whatever disagrees with the reference interpreter.
//!
//! The interpreter is the judge. It shares no optimisation with the other engines, so when they all agree with it
//! and the original does not, the difference is the original's.

mod original;
mod report;

use codelet_ir::arguments::{self, Data};
use codelet_ir::signature::{Field, Shape, Signature};
use codelet_runtime::engine::{Engine, Failure, Launch, Output, Settings};
use codelet_runtime::program::{Program, draws};
use codelet_runtime::tile::Code;

pub use report::{CaseReport, Culprit, Finding, KernelReport, Method};

use crate::case::{self, Case, CaseFile, Tolerance};
use crate::difference;
use crate::golden::{Entry, Golden};

#[derive(Clone, Copy, Default)]
pub enum Original<'a> {
    #[default]
    None,
    Assembly(&'a Code),
    Golden(&'a Golden, &'a Entry),
    /// Another version of the source, and its kernel.
    Version(&'a Program, usize),
}

impl<'a> Original<'a> {
    /// The kernel of `other` that has this one's name, or else its only one. It must take the same data.
    pub fn version(signature: &Signature, other: &'a Program) -> Result<Self, String> {
        let index = other.find(&signature.name).or((other.module.kernels.len() == 1).then_some(0));
        let index = index.ok_or_else(|| format!("it has no `{}`; it exports {}", signature.name, other.names()))?;
        let data = |signature: &Signature| {
            let form =
                |field: &Field| (field.ty, field.element_size(), field.access, std::mem::discriminant(&field.shape));
            signature.fields.iter().map(form).collect::<Vec<_>>()
        };
        let kernel = other.kernel(index);
        if kernel.body.is_none() || data(signature) != data(&kernel.signature) {
            return Err(format!(
                "its `{}` needs a body, and fields of the same kinds and types",
                kernel.signature.name
            ));
        }
        other.assembled().map_err(|failure| other.describe(&failure))?;
        Ok(Original::Version(other, index))
    }

    /// The kernel's counterpart in the assembly or the record, if either is given.
    pub fn find(signature: &Signature, assembly: Option<&'a Code>, golden: Option<&'a Golden>) -> Result<Self, String> {
        let symbol = codelet_ir::vliw::symbol(signature);
        match (assembly, golden) {
            (Some(code), _) => {
                code.bytes(signature).map(|_| Original::Assembly(code)).ok_or_else(|| code.missing(signature))
            }
            (None, Some(golden)) => {
                let find = |symbol: &str| golden.entries.iter().find(|entry| entry.symbol == symbol);
                find(&symbol)
                    .or_else(|| find(&codelet_ir::vliw::former_symbol(signature)))
                    .map(|entry| Original::Golden(golden, entry))
                    .ok_or(format!("the record has nothing on `{symbol}`"))
            }
            (None, None) => Ok(Original::None),
        }
    }
}

#[derive(Clone, Copy)]
pub struct Comparison<'a> {
    pub program: &'a Program,
    /// An index into the program's kernels.
    pub kernel: usize,
    pub original: Original<'a>,
    /// For the original. `run` takes it from the record or the case file.
    pub tolerance: Option<&'a Tolerance>,
    /// Those that are compared with the interpreter.
    pub engines: &'a [Engine],
    pub settings: Settings,
    /// Varies the cases made from the declaration.
    pub seed: u32,
}

/// A case, built, and what the interpreter makes of it.
struct Trial {
    fields: Vec<Data>,
    launches: Vec<Launch>,
    /// One for each launch if the kernel draws, else one for all; none if it has no body.
    expected: Vec<Output>,
}

impl Trial {
    fn expected(&self, launch: usize) -> Option<&Output> {
        self.expected.get(launch).or(self.expected.first())
    }

    /// A trap is a difference only if the source would not raise that exception.
    fn settings(&self, launch: usize, settings: &Settings) -> Settings {
        self.expected(launch).map_or(*settings, |expected| settings.sparing(expected))
    }
}

/// Whether a case keeps the promises of another version too.
fn takes(other: &Program, index: usize, trial: &Trial, settings: &Settings) -> Result<(), String> {
    let fields = &other.kernel(index).signature.fields;
    let mut spacings = trial.launches.iter().flat_map(|launch| fields.iter().zip(&launch.arrangement.spacings));
    if let Some((field, _)) = spacings.find(|(field, spacing)| !spacing.offset.is_multiple_of(field.align)) {
        return Err(format!("it needs `{}` aligned to {} bytes", field.name, field.align));
    }
    other
        .check(index, &trial.fields, &trial.launches[0], settings)
        .map(drop)
        .map_err(|failure| other.describe(&failure))
}

impl<'a> Comparison<'a> {
    /// Of all the engines, with no original.
    pub fn new(program: &'a Program, kernel: usize) -> Comparison<'a> {
        let (original, engines) = (Original::None, &Engine::ALL[1..]);
        Comparison { program, kernel, original, tolerance: None, engines, settings: program.settings(), seed: 0 }
    }

    fn signature(&self) -> &'a Signature {
        &self.program.kernel(self.kernel).signature
    }

    /// With the declaration under which it runs.
    pub fn original_code(&self) -> Option<(&'a Code, &'a Signature)> {
        match self.original {
            Original::Assembly(code) => Some((code, self.signature())),
            Original::Version(other, index) => Some((other.assembled().ok()?, &other.kernel(index).signature)),
            Original::None | Original::Golden(..) => None,
        }
    }

    /// Runs the cases of the golden record if there is one, else those of `file`, whose names pass `wanted`.
    pub fn run(&self, file: &CaseFile, wanted: &dyn Fn(&str) -> bool) -> KernelReport {
        let (signature, files) = (self.signature(), &self.program.module.files);
        let tolerance =
            if let Original::Golden(golden, _) = self.original { &golden.tolerance } else { &file.tolerance };
        let tolerant = Comparison { tolerance: tolerance.as_ref(), ..*self };
        let mut generated = case::Generated::default();
        let cases: Vec<&Case> = match self.original {
            Original::Golden(_, entry) => entry.cases.iter().map(|record| &record.case).collect(),
            _ => {
                if file.generated {
                    let (kernel, target) = (self.program.kernel(self.kernel), self.program.options.target);
                    generated = case::generate(kernel, target, self.seed, &self.settings, wanted);
                }
                file.cases.iter().filter(|case| case.is_for(signature)).chain(&generated.cases).collect()
            }
        };
        KernelReport {
            name: signature.name.clone(),
            symbol: codelet_ir::vliw::symbol(signature),
            cases: cases.into_iter().filter(|case| wanted(&case.name)).map(|case| tolerant.case(case)).collect(),
            tolerance: tolerance.clone(),
            bytes: self.program.assembled().ok().and_then(|code| code.bytes(signature)),
            original_bytes: match self.original {
                Original::Golden(_, entry) => Some(entry.bytes),
                _ => self.original_code().and_then(|(code, signature)| code.bytes(signature)),
            },
            refused: generated.refused.iter().map(|(name, fault)| (name.clone(), fault.located(files))).collect(),
            unbounded: generated.unbounded.iter().map(|(sizes, fault)| fault.located(files) + sizes).collect(),
            mostly_refused: generated.refused.len() > generated.cases.len(),
        }
    }

    pub fn case(&self, case: &Case) -> CaseReport {
        let mut report = CaseReport::new(case);
        let trial = match self.prepare(case) {
            Ok(trial) => trial,
            Err(detail) => {
                report.findings.push(Finding { culprit: Culprit::Input, detail });
                return report;
            }
        };
        report.launches = trial.launches.len();
        report.elements = self.elements(&trial.fields);
        if let Some((what, at)) = trial.expected.iter().find_map(|output| output.unspecified) {
            report.method = Method::Unspecified;
            report.notes.push(format!("line {}: {what}, so engines may differ", at.line));
            return report;
        }
        for &engine in self.engines.iter().filter(|_| !trial.expected.is_empty()) {
            match self.check_engine(engine, &trial) {
                Ok([slots, clocks]) => {
                    (report.slots, report.supervised_clocks) =
                        (slots.or(report.slots), clocks.or(report.supervised_clocks));
                }
                Err(detail) => report.findings.push(Finding { culprit: Culprit::Engine(engine), detail }),
            }
        }
        match self.original {
            Original::None => {}
            Original::Version(other, index) if let Err(cause) = takes(other, index, &trial, &self.settings) => {
                report.notes.push(format!("the other version was not run: {cause}"));
            }
            Original::Assembly(_) | Original::Version(..) => self.check_assembly(&trial, &mut report),
            Original::Golden(_, entry) => {
                if let Some(record) = entry.cases.iter().find(|record| record.case == *case) {
                    self.check_record(record, &trial, &mut report);
                }
            }
        }
        report
    }

    fn prepare(&self, case: &Case) -> Result<Trial, String> {
        let (kernel, files) = (self.program.kernel(self.kernel), &self.program.module.files);
        let (mut fields, launches) = case.build(&kernel.signature)?;
        let valid = arguments::validate_for_tile(&kernel.signature, &arguments::borrow(&mut fields));
        valid.map_err(|fault| fault.located(files))?;
        let count = if draws(kernel) { launches.len() } else { usize::from(kernel.body.is_some()) };
        let bytes: usize = fields.iter().flat_map(Data::rows).map(Vec::len).sum();
        if bytes * launches.len() > 1 << 28 {
            return Err("the launches of one case may be given at most 256 MiB in all".into());
        }
        let interpret = |launch| self.program.run(self.kernel, Engine::Interp, &fields, launch, &self.settings);
        let expected = launches[..count].iter().map(interpret).collect::<Result<_, _>>();
        let expected = expected.map_err(|failure| failure.located(files) + &case::sizes(&kernel.signature, &fields))?;
        Ok(Trial { expected, fields, launches })
    }

    /// Returns the slots and the clocks under a supervisor, if the engine counts them.
    fn check_engine(&self, engine: Engine, trial: &Trial) -> Result<[Option<u64>; 2], String> {
        // Off the tile, only the generators tell launches apart.
        let count = if engine.is_on_tile() { trial.launches.len() } else { trial.expected.len() };
        let check = |(number, launch): (usize, &Launch)| {
            let output =
                self.program.run(self.kernel, engine, &trial.fields, launch, &trial.settings(number, &self.settings));
            let output = output.map_err(|failure| self.failure_in(trial, number, &failure))?;
            match trial
                .expected(number)
                .and_then(|expected| difference::first(self.signature(), expected, &output, None))
            {
                Some(detail) => Err(self.in_launch(trial, number, &detail)),
                None => Ok([output.slots, output.supervised_clocks]),
            }
        };
        let times = trial.launches[..count].iter().enumerate().map(check).collect::<Result<Vec<_>, _>>()?;
        Ok([0, 1].map(|unit| times.iter().map(|time| time[unit]).sum()))
    }

    fn failure_in(&self, trial: &Trial, launch: usize, failure: &Failure) -> String {
        self.in_launch(trial, launch, &failure.located(&self.program.module.files))
    }

    /// Adds which launch it was, if there are several.
    fn in_launch(&self, trial: &Trial, launch: usize, detail: &str) -> String {
        if trial.launches.len() == 1 {
            return detail.into();
        }
        let spaced = self.signature().fields.iter().zip(&trial.launches[launch].arrangement.spacings);
        let vectors = spaced.filter(|(field, _)| field.shape != Shape::Member);
        let offsets: String =
            vectors.map(|(field, spacing)| format!(", `{}` at +{}", field.name, spacing.offset)).collect();
        format!("{detail} (launch {}{offsets})", launch + 1)
    }

    /// The elements of the largest field.
    fn elements(&self, fields: &[Data]) -> u32 {
        let count = |(field, data)| codelet_runtime::fields::lengths(field, data).into_iter().sum();
        self.signature().fields.iter().zip(fields).map(count).max().unwrap_or(0)
    }
}

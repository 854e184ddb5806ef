//! One comparison of a kernel.

use std::path::PathBuf;

use codelet_backend_ipu::assembler;
use codelet_report::compare::{html, text};
use codelet_runtime::tile::Code;
use codelet_testsuite::case::CaseFile;
use codelet_testsuite::compare::{self, Original};
use codelet_testsuite::golden::Golden;

use super::with_stack;
use crate::{Error, Kernel};

/// One comparison of a kernel, being set up. The four engines are always compared with each other.
///
/// ```
/// let module = codelet::compile("vertex Double(y: inout [u16]) { for i in 0..y.len { y[i] *= 2; } }")?;
/// let comparison = module.kernel("Double")?.compare().run()?;
/// assert!(comparison.differences.is_empty());
/// assert!(comparison.cases > 64);
/// # Ok::<(), codelet::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Compare<'m> {
    kernel: Kernel<'m>,
    originals: Vec<PathBuf>,
    version: Option<Kernel<'m>>,
    include_dirs: Vec<PathBuf>,
    cases: Option<PathBuf>,
    golden: Option<PathBuf>,
}

/// What a comparison found.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Comparison {
    /// How many cases ran.
    pub cases: usize,
    /// A line for each difference: the case, the engine or original at fault, the element and its values.
    pub differences: Vec<String>,
    /// Our simulated slots over the original's, as the geometric mean of the cases that agree; clocks, if either has
    /// a supervisor.
    pub slot_ratio: Option<f64>,
    /// As `codelet compare` prints it.
    pub text: String,
    /// The page that `codelet compare --html` writes.
    pub html: String,
}

impl<'m> Kernel<'m> {
    /// Starts to set up a comparison.
    pub fn compare(&self) -> Compare<'m> {
        Compare {
            kernel: *self,
            originals: Vec::new(),
            version: None,
            include_dirs: Vec::new(),
            cases: None,
            golden: None,
        }
    }
}

impl<'m> Compare<'m> {
    /// Adds a file of hand-written assembly to compare with. Several are linked.
    pub fn against(mut self, assembly: impl Into<PathBuf>) -> Compare<'m> {
        self.originals.push(assembly.into());
        self
    }

    /// Compares with another version of the kernel, which takes the same data.
    pub fn against_version(self, other: Kernel<'m>) -> Compare<'m> {
        Compare { version: Some(other), ..self }
    }

    /// Adds a folder in which that assembly finds its includes.
    pub fn include(mut self, folder: impl Into<PathBuf>) -> Compare<'m> {
        self.include_dirs.push(folder.into());
        self
    }

    /// Takes the cases from a case file, instead of making them from the declaration.
    pub fn cases(self, file: impl Into<PathBuf>) -> Compare<'m> {
        Compare { cases: Some(file.into()), ..self }
    }

    /// Compares with a golden record, on its cases. It cannot go with `against` or `cases`.
    pub fn golden(self, file: impl Into<PathBuf>) -> Compare<'m> {
        Compare { golden: Some(file.into()), ..self }
    }

    /// Runs every case. A difference is no error: it is listed in the result.
    pub fn run(self) -> Result<Comparison, Error> {
        with_stack(|| self.compare())
    }

    fn compare(self) -> Result<Comparison, Error> {
        let (program, signature) = (self.kernel.program, self.kernel.signature());
        if self.golden.is_some() && (self.cases.is_some() || !self.originals.is_empty()) {
            return Err(Error::argument("a golden record cannot go with an original or a case file".into()));
        }
        if self.version.is_some() && (self.golden.is_some() || !self.originals.is_empty()) {
            return Err(Error::argument("another version cannot go with an original or a golden record".into()));
        }
        program.assembled().map_err(|failure| Error::failure(program, failure))?;
        let target = program.options.target;
        let options = assembler::Options { target, include_dirs: self.include_dirs, ..Default::default() };
        let assembly = Code::assemble(&self.originals, &options).map_err(Error::source)?;
        let golden = self.golden.map(|path| Golden::read(&path, target)).transpose().map_err(Error::source)?;
        let cases = self.cases.map(|path| CaseFile::read(&path, program)).transpose().map_err(Error::source)?;
        let version = self.version.map(|other| other.program.only(other.index));
        let original = match &version {
            Some(other) => Original::version(signature, other)
                .map_err(|cause| Error::argument(format!("the other version: {cause}")))?,
            None => Original::find(signature, assembly.as_ref(), golden.as_ref()).map_err(Error::source)?,
        };
        let comparison = compare::Comparison { original, ..compare::Comparison::new(program, self.kernel.index) };
        let reports = [comparison.run(&cases.unwrap_or_default(), &|_| true)];
        Ok(Comparison {
            cases: reports[0].cases.len(),
            differences: reports[0].problems(),
            slot_ratio: reports[0].mean_ratio(),
            text: text::render(&reports, &|_, _| None),
            html: html::render(&program.inputs()[0], &[comparison], &reports),
        })
    }
}

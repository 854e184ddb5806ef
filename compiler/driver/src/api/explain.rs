//! What `codelet explain` says of a kernel.

use std::path::Path;

use codelet_report::explain::{self, Input};
use codelet_runtime::engine::Settings;
use codelet_testsuite::case::CaseFile;

use super::with_stack;
use crate::{Call, Error, Kernel};

/// Where a kernel's simulated time goes, what limits its loops, and the changes that were measured to save some.
///
/// ```
/// let module = codelet::compile("vertex Double(y: inout [f32]) { for i in 0..y.len { y[i] *= 2.0; } }")?;
/// let explanation = module.kernel("Double")?.call().with("y", &mut vec![1.0f32; 600]).explain()?;
/// assert!(explanation.text.contains("y.len=600") && explanation.text.contains("`parallel for`"));
/// # Ok::<(), codelet::Error>(())
/// ```
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Explanation {
    /// As `codelet explain` prints it.
    pub text: String,
    /// As `codelet explain --json` prints it.
    pub json: String,
}

impl Kernel<'_> {
    /// Explains it on the cases of a case file, or with none on made-up inputs.
    pub fn explain(&self, cases: Option<&Path>) -> Result<Explanation, Error> {
        let file = cases.map(|path| CaseFile::read(path, self.program)).transpose().map_err(Error::source)?;
        let own = file.into_iter().flat_map(|file| file.cases).filter(|case| case.is_for(self.signature()));
        let inputs: Vec<Input> = own.map(Input::Case).collect();
        if let Some(path) = cases.filter(|_| inputs.is_empty()) {
            return Err(Error::source(format!("{}: it has no case for `{}`", path.display(), self.name())));
        }
        self.explain_on(inputs, &self.program.settings())
    }

    fn explain_on(&self, inputs: Vec<Input>, settings: &Settings) -> Result<Explanation, Error> {
        let explained = with_stack(|| explain::explain(self.program, self.index, inputs, settings));
        let (explained, sources) =
            (explained.map_err(|failure| Error::failure(self.program, failure))?, &self.program.report.sources);
        let text = explain::text::render(explained.as_slice(), sources, false);
        Ok(Explanation { text, json: explain::json::render(explained.as_slice(), sources) })
    }
}

impl Call<'_> {
    /// Explains the kernel on these values, in place of running it. None of them is changed.
    pub fn explain(self) -> Result<Explanation, Error> {
        let (kernel, seed, settings) = (self.kernel, self.seed, self.settings);
        kernel.explain_on(vec![Input::Given(self.into_fields()?, seed)], &settings)
    }
}

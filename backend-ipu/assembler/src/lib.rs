//! Internal to codelet: an assembler for Graphcore IPU assembly.
//!
//! In:  `.S` files as `popc` takes them.
//! Out: a linked [`Image`], or the first refusal with its line and the macros and includes that led there.
//!
//! Each file goes through the C preprocessor (`preprocess`), then the GNU macro language and directives (`gnu`), which
//! leave an `object` of sections with open references. `runtime` adds what they need of Poplar's run-time, and `link`
//! places the sections and closes the references.

#![forbid(unsafe_code)]

mod error;
mod expr;
mod gnu;
mod headers;
mod limits;
mod link;
mod lint;
mod listing;
mod object;
mod preprocess;
mod runtime;
mod source;
mod suffix;

pub use error::{Diagnostic, Error};
pub use source::Source;

use codelet_ir::target::Target;
use codelet_machine::image::Image;
use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

#[derive(Clone, Debug, Default)]
pub struct Options {
    pub target: Target,
    /// Searched in order for `#include`, before the built-in stand-ins for the SDK's headers.
    pub include_dirs: Vec<PathBuf>,
    /// Names and values, as for `-D`.
    pub defines: Vec<(String, String)>,
    /// Lets a symbol that no file defines stand for address 0.
    pub allow_undefined: bool,
}

/// A linked program, with what only its text could tell.
#[derive(Clone, Debug)]
pub struct Assembly {
    pub image: Image,
    /// Every label by address, the temporary ones included.
    labels: BTreeMap<u32, Vec<String>>,
    /// The addresses of the `nop`s that alignment inserted.
    padding: BTreeSet<u32>,
    /// The addresses that an instruction or data names, or that are global.
    entries: BTreeSet<u32>,
    /// What `#warning` and its kin asked to be said.
    remarks: Vec<Diagnostic>,
}

/// Assembles each source on its own and links them.
pub fn assemble(sources: &[Source], options: &Options) -> Result<Image, Error> {
    Assembly::new(sources, options).map(|assembly| assembly.image)
}

impl Assembly {
    /// Like [`assemble`], for a caller that also wants a listing or warnings.
    pub fn new(sources: &[Source], options: &Options) -> Result<Assembly, Error> {
        let mut files = source::Files::default();
        let mut objects = Vec::new();
        for source in sources {
            let object = preprocess::run(source, options, &mut files).and_then(|text| gnu::run(text, options.target));
            // A file that became one long comment fails far from its cause, or not at all.
            let is_suspect =
                object.as_ref().map_or(true, |object| object.sections.iter().all(|section| section.size == 0));
            if is_suspect && let Some(error) = files.lost_line_breaks() {
                return Err(error);
            }
            objects.push(object?);
        }
        let stack_bytes = runtime::default_stack_bytes(&objects);
        let for_stand_ins = runtime::options(stack_bytes, options.target);
        for source in runtime::stand_ins(&objects) {
            objects.push(gnu::run(preprocess::run(&source, &for_stand_ins, &mut files)?, options.target)?);
        }
        let mut assembly = link::link(objects, files.into_names(), options)?;
        assembly.image.default_stack_bytes = stack_bytes;
        Ok(assembly)
    }
}

//! Cases: short descriptions of a kernel's inputs, from a case file or made from its declaration.
//!
//! In:  a case and a signature.
//! Out: the data of every field, and the launches that run on it.

mod build;
mod edges;
mod field;
mod fill;
mod generate;
mod members;
mod solve;
mod typical;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use codelet_backend_ipu::simulator::Profile;
use codelet_ir::signature::Signature;
use codelet_runtime::engine::Settings;
use codelet_runtime::placement::Placement;
use codelet_runtime::program::{Program, is_named};
use codelet_runtime::tile::Code;
use serde::{Deserialize, Serialize};

pub use field::{FieldSpec, Offsets};
pub use fill::Fill;
pub use generate::{Generated, generate, of_length};
pub use members::sizes;
pub use typical::{Typical, typical};

use crate::stored::{self, Stored};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct CaseFile {
    pub version: u32,
    /// For people: what the cases are for.
    #[serde(default, skip_serializing_if = "is_default")]
    pub about: String,
    /// Whether the cases made from the declaration run too.
    #[serde(default, skip_serializing_if = "is_default")]
    pub generated: bool,
    #[serde(default, skip_serializing_if = "is_default")]
    pub tolerance: Option<Tolerance>,
    #[serde(default)]
    pub cases: Vec<Case>,
}

/// How far an original's floats may lie from ours. Our own engines are never given any.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Tolerance {
    #[serde(default)]
    pub absolute: f64,
    #[serde(default)]
    pub relative: f64,
    pub reason: String,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Case {
    pub name: String,
    /// The kernel's name or export; without one, the case is for every kernel in the file.
    #[serde(default, skip_serializing_if = "is_default")]
    pub vertex: Option<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub seed: u32,
    /// Launches for each combination of offsets, each with other states of the workers' generators.
    #[serde(default, skip_serializing_if = "is_default")]
    pub launches: Option<u32>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub placement: Placement,
    #[serde(default)]
    pub fields: BTreeMap<String, FieldSpec>,
}

impl Stored for CaseFile {
    const NEWEST: u32 = 1;
}

impl CaseFile {
    /// Reads the cases for the kernels of `program`.
    pub fn read(path: &Path, program: &Program) -> Result<CaseFile, stored::Error> {
        let file: CaseFile = stored::read(path)?;
        let stray = file.cases.iter().find_map(|case| case.vertex.as_ref().filter(|name| program.find(name).is_none()));
        match stray.map(|name| format!("a case is for `{name:.60}`, but the source exports {}", program.names())) {
            Some(cause) => Err(stored::Error { file: path.display().to_string(), cause }),
            None => Ok(file),
        }
    }

    /// Where a kernel file keeps the cases that it is compared on by default.
    pub fn beside(source: &Path) -> PathBuf {
        source.with_extension("cases.json")
    }
}

impl Default for CaseFile {
    /// The cases made from the declaration, and no others.
    fn default() -> CaseFile {
        CaseFile {
            version: CaseFile::NEWEST,
            about: String::new(),
            generated: true,
            tolerance: None,
            cases: Vec::new(),
        }
    }
}

impl Case {
    pub fn is_for(&self, signature: &Signature) -> bool {
        self.vertex.as_ref().is_none_or(|name| is_named(signature, name))
    }

    /// The profile of every launch of this case on the simulator.
    pub fn profile<'a>(
        &self,
        code: &'a Code,
        signature: &Signature,
        settings: &Settings,
    ) -> Result<Profile<'a>, String> {
        let ((fields, launches), mut profile) = (self.build(signature)?, Profile::new(code.image()));
        for launch in &launches {
            code.observe(signature, &fields, launch, settings, &mut profile).map_err(|failure| failure.to_string())?;
        }
        Ok(profile)
    }
}

impl Tolerance {
    pub fn allows(&self, expected: f64, actual: f64) -> bool {
        expected.is_finite() && (expected - actual).abs() <= self.absolute + self.relative * expected.abs()
    }
}

pub(crate) fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

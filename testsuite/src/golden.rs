//! Golden records: what an original did on some cases, kept so that it need not be at hand.

use std::path::Path;

use codelet_ir::target::Target;
use codelet_runtime::number::Number;
use serde::{Deserialize, Serialize};

use crate::case::{Case, Tolerance, is_default};
use crate::stored::{self, Stored};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Golden {
    pub version: u32,
    /// For people: where the figures come from.
    #[serde(default)]
    pub about: String,
    pub target: String,
    #[serde(default, skip_serializing_if = "is_default")]
    pub tolerance: Option<Tolerance>,
    pub entries: Vec<Entry>,
}

/// One entry point of the original.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Entry {
    pub symbol: String,
    pub bytes: u32,
    pub cases: Vec<Record>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Record {
    pub case: Case,
    /// The slowest worker's, summed over the launches.
    #[serde(default, skip_serializing_if = "is_default")]
    pub slots: Option<u64>,
    /// Summed likewise, if the original has a supervisor. Since version 2.
    #[serde(default, skip_serializing_if = "is_default")]
    pub clocks: Option<u64>,
    /// See [`crate::difference::Checksum`].
    #[serde(default, skip_serializing_if = "is_default")]
    pub crc32: Option<String>,
    /// Where a tolerance was needed, a checksum says nothing: the [`spots`] of each output of the first launch.
    #[serde(default, skip_serializing_if = "is_default")]
    pub spots: Vec<Vec<Number>>,
    /// What stopped the original, or how its distribution differed.
    #[serde(default, skip_serializing_if = "is_default")]
    pub fault: Option<String>,
}

impl Stored for Golden {
    const NEWEST: u32 = 2;
}

impl Golden {
    /// The oldest version that can hold these entries.
    pub fn version_for(entries: &[Entry]) -> u32 {
        1 + u32::from(entries.iter().flat_map(|entry| &entry.cases).any(|record| record.clocks.is_some()))
    }

    /// Reads a record that was made for `target`.
    pub fn read(path: &Path, target: Target) -> Result<Golden, stored::Error> {
        let golden: Golden = stored::read(path)?;
        if golden.target != target.name() {
            let cause = format!("it was recorded for the target {:.20}, not {target}", golden.target);
            return Err(stored::Error { file: path.display().to_string(), cause });
        }
        Ok(golden)
    }
}

/// At most 16 indices below `len`, evenly spread, the first and the last among them.
pub fn spots(len: usize) -> impl Iterator<Item = usize> {
    let count = len.min(16);
    (0..count).map(move |spot| spot * (len - 1) / (count - 1).max(1))
}

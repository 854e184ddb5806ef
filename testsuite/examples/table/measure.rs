//! Measures each kernel that has a golden record, in `golden/` for those of `kernels/`, and beside it in `benchmarks/`.

use std::path::{Path, PathBuf};

use codelet_compiler::tile::{LoopReport, Options};
use codelet_runtime::engine::Engine;
use codelet_runtime::program::Program;
use codelet_testsuite::case::CaseFile;
use codelet_testsuite::compare::{Comparison, KernelReport, Original};
use codelet_testsuite::golden::Golden;

/// The files whose originals were the first target; the other records follow them.
const HEADLINE: [&str; 5] =
    ["truncated_normal", "compare_and_swap", "slice_copy", "packed_gfloat_params", "scaled_add_2d"];

pub fn folder() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

/// Kernels whose figures have one mean.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Set {
    Headline,
    Families,
    Poplibs,
    Popc,
    Everyday,
}

/// Each folder of records, that of their sources, and their set.
const FOLDERS: [(&str, &str, Set); 4] = [
    ("golden", "kernels", Set::Families),
    ("benchmarks/poplibs", "benchmarks/poplibs", Set::Poplibs),
    ("benchmarks/popc", "benchmarks/popc", Set::Popc),
    ("benchmarks/everyday", "benchmarks/everyday", Set::Everyday),
];

pub struct Family {
    pub name: String,
    pub set: Set,
    pub source: PathBuf,
    pub golden: Golden,
}

/// One entry point.
pub struct Row {
    pub family: String,
    pub set: Set,
    pub fast: KernelReport,
    /// With `-Os`.
    pub small: KernelReport,
    /// The innermost loop with the most source trips for each slot.
    pub best_loop: Option<LoopReport>,
    /// Of the whole file, less blank lines and comments.
    pub lines: usize,
}

impl Family {
    pub fn all() -> Result<Vec<Family>, String> {
        let mut families = Vec::new();
        for (records, sources, set) in FOLDERS {
            let files = std::fs::read_dir(folder().join(records)).map_err(|cause| format!("{records}: {cause}"))?;
            for path in
                files.flatten().map(|file| file.path()).filter(|path| path.extension().is_some_and(|e| e == "json"))
            {
                let name = path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
                let golden = Golden::read(&path, Default::default()).map_err(|error| error.to_string())?;
                let set = if HEADLINE.contains(&name.as_str()) { Set::Headline } else { set };
                families.push(Family {
                    source: folder().join(sources).join(&name).with_extension("vtx"),
                    name,
                    set,
                    golden,
                });
            }
        }
        families.sort_by_key(|family| {
            (family.set, HEADLINE.iter().position(|&name| name == family.name), family.name.clone())
        });
        Ok(families)
    }

    pub fn program(&self, optimise_for_size: bool) -> Result<Program, String> {
        let program = Program::read(&self.source, Options { optimise_for_size, ..Options::default() })?;
        program.assembled().map_err(|failure| failure.located(&program.module.files))?;
        Ok(program)
    }

    /// The comparison with the record of each entry point.
    pub fn comparisons<'a>(
        &'a self,
        program: &'a Program,
        engines: &'a [Engine],
    ) -> Result<Vec<Comparison<'a>>, String> {
        let comparison = |entry: &'a codelet_testsuite::golden::Entry| {
            let kernel =
                program.find(&entry.symbol).ok_or(format!("{}.vtx does not export `{}`", self.name, entry.symbol))?;
            Ok(Comparison {
                original: Original::Golden(&self.golden, entry),
                engines,
                ..Comparison::new(program, kernel)
            })
        };
        self.golden.entries.iter().map(comparison).collect()
    }

    pub fn measure(&self, engines: &[Engine]) -> Result<Vec<Row>, String> {
        let (fast, small) = (self.program(false)?, self.program(true)?);
        let source = fast.report.sources.files[0].text.lines().map(str::trim);
        let lines = source.filter(|line| !line.is_empty() && !line.starts_with("//")).count();
        let reports = &fast.compiled().map_err(|failure| failure.to_string())?.reports;
        let row = |(fast, small): (Comparison, Comparison)| {
            let [fast, small] = [fast, small].map(|comparison| comparison.run(&CaseFile::default(), &|_| true));
            let loops = reports.iter().filter(|report| report.symbol == fast.symbol).flat_map(|report| &report.loops);
            let cheaper = |a: &&LoopReport, b: &&LoopReport| (a.slots * b.lanes).cmp(&(b.slots * a.lanes));
            let best_loop = loops.filter(|each| each.is_innermost).min_by(cheaper).cloned();
            Row { family: self.name.clone(), set: self.set, fast, small, best_loop, lines }
        };
        Ok(self.comparisons(&fast, engines)?.into_iter().zip(self.comparisons(&small, engines)?).map(row).collect())
    }
}

impl Row {
    pub fn problems(&self) -> Vec<String> {
        self.fast
            .problems()
            .into_iter()
            .chain(self.small.problems().into_iter().map(|text| format!("-Os: {text}")))
            .collect()
    }
}

//! Where the time of a launch goes, by bundle and by line of source.
//!
//! Only the slowest worker counts, since a launch takes as long as it does. So the parts add up to what `run` reports.

use std::collections::{BTreeMap, BTreeSet};

use codelet_backend_ipu::simulator::Profile;
use codelet_compiler::tile::KernelReport;
use codelet_ir::arguments::Data;
use codelet_ir::signature::Signature;
use codelet_ir::vliw::{self, Op};
use codelet_machine::image::Image;
use codelet_runtime::engine::{Engine, Failure, Launch, Output, Settings, clocks_of};
use codelet_runtime::tile::Code;

/// Of one case.
const MOST_LAUNCHES: usize = 64;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unit {
    Slots,
    /// Where there is a supervisor.
    Clocks,
}

impl Unit {
    pub fn of(is_supervised: bool) -> Unit {
        if is_supervised { Unit::Clocks } else { Unit::Slots }
    }

    pub fn name(self) -> &'static str {
        if self == Unit::Slots { "slots" } else { "clocks" }
    }

    pub fn time(self, clocks: f64) -> f64 {
        if self == Unit::Slots { clocks / clocks_of(1) as f64 } else { clocks }
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub struct BundleUse {
    pub runs: f64,
    pub clocks: f64,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct LineUse {
    pub clocks: f64,
    /// Those of them that are spent outside innermost loops.
    pub set_up: f64,
}

/// The sum, over some cases, of the mean of each one's launches.
#[derive(Clone, Debug, Default)]
pub struct Usage {
    pub clocks: f64,
    /// By address. A bundle that only other workers ran is here too, with no time.
    pub bundles: BTreeMap<u32, BundleUse>,
}

/// The data of a case, and the launches that run on it.
pub type Built = (Vec<Data>, Vec<Launch>);

fn mean_clocks(outputs: &[Output]) -> f64 {
    outputs.iter().filter_map(Output::clocks).sum::<u64>() as f64 / outputs.len() as f64
}

/// The mean clocks of a launch, and what the first one gave.
pub fn time(
    code: &Code,
    signature: &Signature,
    (fields, launches): &Built,
    settings: &Settings,
) -> Result<(f64, Output), Failure> {
    let run = |launch| code.run(signature, Engine::Sim, fields, launch, settings);
    let mut outputs = launches.iter().take(MOST_LAUNCHES).map(run).collect::<Result<Vec<_>, _>>()?;
    Ok((mean_clocks(&outputs), outputs.swap_remove(0)))
}

/// The address from which the offsets of a kernel's report count.
pub fn section_start(image: &Image, symbol: &str) -> u32 {
    image.symbols.get(symbol).map_or(0, |symbol| image.sections[symbol.section].address)
}

impl Usage {
    pub fn add(
        &mut self,
        code: &Code,
        signature: &Signature,
        (fields, launches): &Built,
        settings: &Settings,
    ) -> Result<(), Failure> {
        let weight = 1.0 / launches.len().min(MOST_LAUNCHES) as f64;
        for launch in launches.iter().take(MOST_LAUNCHES) {
            let mut profile = Profile::new(code.image());
            self.clocks += weight * mean_clocks(&[code.observe(signature, fields, launch, settings, &mut profile)?]);
            for (address, bundle, _) in profile.bundles().filter(|(_, _, runs)| *runs > 0) {
                let runs = profile.runs_by_context(address)[profile.slowest_worker()];
                let clocks =
                    clocks_of(runs * u64::from(bundle.slots(code.image().target))) + profile.supervisor_clocks(address);
                let used = self.bundles.entry(address).or_default();
                used.runs += weight * runs as f64;
                used.clocks += weight * clocks as f64;
            }
        }
        Ok(())
    }

    /// By file and line. The two halves of a bundle share its time.
    pub fn by_line(&self, image: &Image, report: &KernelReport) -> BTreeMap<(u32, u32), LineUse> {
        let start = section_start(image, &report.symbol);
        let innermost = report.loops.iter().filter(|each| each.is_innermost);
        let mut in_loops: BTreeSet<u32> =
            innermost.flat_map(|each| &each.offsets).map(|offset| start + offset).collect();
        in_loops.extend(image.repeat_bodies().flat_map(|(_, body)| body.step_by(8)));
        let mut lines = BTreeMap::<_, LineUse>::new();
        for (address, used) in self.bundles.iter().filter(|(_, used)| used.clocks > 0.0) {
            let ops = working_ops(&image.code[address]);
            for op in &ops {
                let (line, share) =
                    (lines.entry((op.at.file, op.at.line)).or_default(), used.clocks / ops.len() as f64);
                line.clocks += share;
                line.set_up += if in_loops.contains(address) { 0.0 } else { share };
            }
        }
        lines
    }

    /// The clocks in which the slowest worker waits for the others, or for its next launch.
    pub fn waiting(&self) -> f64 {
        (self.clocks - self.bundles.values().map(|used| used.clocks).sum::<f64>()).max(0.0)
    }
}

/// Those that do something, if any does.
fn working_ops(bundle: &vliw::Bundle) -> Vec<&Op> {
    let is_idle = bundle.ops().all(|op| op.instr.is_nop());
    bundle.ops().filter(|op| is_idle || !op.instr.is_nop()).collect()
}

//! How often each bundle ran, over any number of launches: for coverage, and as a listing.

use crate::Observer;
use codelet_ir::isa::{Form, Opcode};
use codelet_ir::vliw::{Bundle, Op};
use codelet_machine::image::Image;
use codelet_machine::{Context, SUPERVISOR};
use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::ops::Range;

/// Displays as the listing of every section that ran, followed by its loops.
pub struct Profile<'a> {
    image: &'a Image,
    base: u32,
    /// For each word of code, a count for each context.
    runs: Vec<[u64; SUPERVISOR + 1]>,
    /// The clocks for which each of its instructions has held the supervisor.
    clocks: BTreeMap<u32, u64>,
    /// How many slots each context has taken.
    totals: [u64; SUPERVISOR + 1],
}

impl Observer for Profile<'_> {
    fn issued(&mut self, pc: u32, _slot: u64, context: &Context) {
        self.totals[context.id] = context.slots;
        if let Some(runs) = self.runs.get_mut(pc.wrapping_sub(self.base) as usize / 4) {
            runs[context.id] += 1;
        }
    }

    fn timed(&mut self, pc: u32, clocks: u64) {
        *self.clocks.entry(pc).or_default() += clocks;
    }
}

impl<'a> Profile<'a> {
    pub fn new(image: &'a Image) -> Profile<'a> {
        let base = image.target.memory().start;
        let words = image.code.last_key_value().map_or(0, |(last, _)| last.saturating_sub(base) as usize / 4 + 1);
        Profile { image, base, runs: vec![[0; _]; words], clocks: BTreeMap::new(), totals: [0; _] }
    }

    /// How often the bundle at `address` ran.
    pub fn runs(&self, address: u32) -> u64 {
        self.runs_by_context(address).iter().sum()
    }

    pub fn runs_by_context(&self, address: u32) -> [u64; SUPERVISOR + 1] {
        self.runs.get(address.wrapping_sub(self.base) as usize / 4).copied().unwrap_or_default()
    }

    /// Of the last launch.
    pub fn slowest_worker(&self) -> usize {
        (0..SUPERVISOR).rev().max_by_key(|&worker| self.totals[worker]).unwrap_or(0)
    }

    /// How long the instruction at `address` has held the supervisor.
    pub fn supervisor_clocks(&self, address: u32) -> u64 {
        self.clocks.get(&address).copied().unwrap_or(0)
    }

    /// Every bundle of the image, with its address and how often it ran.
    pub fn bundles(&self) -> impl Iterator<Item = (u32, &'a Bundle, u64)> {
        self.within(0..u32::MAX)
    }

    /// The form of each instruction that ran; a form may come more than once.
    pub fn forms(&self) -> impl Iterator<Item = (Opcode, &'static Form)> {
        let ops = self.bundles().filter(|&(_, _, runs)| runs > 0).flat_map(|(_, bundle, _)| bundle.ops());
        ops.filter_map(|op| Some((op.instr.opcode, op.instr.form()?)))
    }

    fn within(&self, addresses: Range<u32>) -> impl Iterator<Item = (u32, &'a Bundle, u64)> {
        self.image.code.range(addresses).map(|(&address, bundle)| (address, bundle, self.runs(address)))
    }

    /// The slots that workers spent on the bundles in `addresses` for which `counts` holds.
    fn slots(&self, addresses: Range<u32>, counts: impl Fn(&Bundle) -> bool) -> u64 {
        let chosen =
            self.within(addresses).filter(|(address, bundle, _)| counts(bundle) && !self.clocks.contains_key(address));
        chosen.map(|(_, bundle, runs)| runs * u64::from(bundle.slots(self.image.target))).sum()
    }

    /// Whether the code from `start` on can come to `goal`, short of a computed jump.
    fn leads_to(&self, start: u32, goal: u32) -> bool {
        let (mut seen, mut work) = (BTreeSet::new(), vec![start]);
        while let Some(address) = work.pop() {
            let Some(bundle) = self.image.code.get(&address).filter(|_| seen.insert(address)) else { continue };
            work.extend(branch_target(bundle));
            if bundle.main.as_ref().is_none_or(|op| !op.instr.opcode.ends_flow()) {
                work.push(address + bundle.bytes());
            }
        }
        seen.contains(&goal)
    }

    /// The body of each `rpt`, and the span of each branch back that closes a loop, if it ran.
    fn loops(&self) -> Vec<(&'a Op, Range<u32>)> {
        let has_run = |address: u32| self.runs(address) > 0 && !self.clocks.contains_key(&address);
        let mut spans: BTreeMap<u32, Range<u32>> = self.image.repeat_bodies().filter(|(at, _)| has_run(*at)).collect();
        for (address, bundle, _) in self.bundles().filter(|(address, ..)| has_run(*address)) {
            let start = branch_target(bundle).filter(|&to| to <= address && self.leads_to(to, address));
            spans.extend(start.map(|start| (address, start..address + bundle.bytes())));
        }
        spans.into_iter().filter_map(|(at, span)| Some((self.image.code[&at].main.as_ref()?, span))).collect()
    }
}

fn branch_target(bundle: &Bundle) -> Option<u32> {
    use Opcode::*;
    let branch =
        bundle.main.as_ref().filter(|op| matches!(op.instr.opcode, Bri | Brz | Brnz | Brneg | Brpos | Brnzdec))?;
    Some(branch.instr.operands.last()?.imm()? as u32)
}

fn percent(part: u64, whole: u64) -> f64 {
    100.0 * part as f64 / whole.max(1) as f64
}

impl fmt::Display for Profile<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let total = self.slots(0..u32::MAX, |_| true);
        let labels: BTreeMap<u32, &str> =
            self.image.symbols.iter().map(|(name, at)| (at.address, name.as_str())).collect();
        let place = |bundle: &Bundle| self.image.describe_bundle(bundle);
        let width = self.bundles().map(|(_, bundle, _)| place(bundle).len()).max().unwrap_or(0);
        writeln!(f, "{:>10} {:>6}  {:<width$}  ({total} slots on all workers together)", "slots", "share", "line")?;
        for section in self.image.sections.iter().filter(|section| section.is_code) {
            let addresses = section.address..section.address + section.size;
            if self.within(addresses.clone()).all(|(_, _, runs)| runs == 0) {
                continue;
            }
            for (address, bundle, _) in self.within(addresses) {
                if let Some(label) = labels.get(&address) {
                    writeln!(f, "{:20}{:width$} {label}:", "", "")?;
                }
                let (count, share) = match self.slots(address..address + 1, |_| true) {
                    _ if let Some(clocks) = self.clocks.get(&address) => (clocks.to_string(), "clocks".into()),
                    0 => ("-".into(), String::new()),
                    slots => (slots.to_string(), format!("{:.1}%", percent(slots, total))),
                };
                writeln!(f, "{count:>10} {share:>6}  {:<width$}    {bundle}", place(bundle))?;
            }
        }
        if !self.clocks.is_empty() {
            let (own, workers) = (self.clocks.values().sum::<u64>(), &self.totals[..SUPERVISOR]);
            writeln!(
                f,
                "supervisor: {} instructions, {own} clocks, less its waits for the workers",
                self.totals[SUPERVISOR]
            )?;
            writeln!(f, "workers: {workers:?} slots, of 6 clocks each")?;
        }
        let is_idle = |half: &Option<Op>| half.as_ref().is_none_or(|op| op.instr.is_nop());
        for (op, body) in self.loops() {
            let slots = self.slots(body.clone(), |_| true);
            writeln!(
                f,
                "loop of `{}` at {}: {} bundles, {} trips, {slots} slots; main lane idle {:.0}%, aux lane idle {:.0}%",
                op.instr.opcode,
                self.image.describe(op.at),
                self.within(body.clone()).count(),
                self.runs(body.start),
                percent(self.slots(body.clone(), |bundle| is_idle(&bundle.main)), slots),
                percent(self.slots(body, |bundle| is_idle(&bundle.aux)), slots),
            )?;
        }
        Ok(())
    }
}

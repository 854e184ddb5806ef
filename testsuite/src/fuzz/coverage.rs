//! What the random programs reached, and what they did not.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use codelet_backend_ipu::simulator::Profile;
use codelet_compiler::tile::{KernelReport, LoopReport};
use codelet_ir::isa::{Form, Mode, Opcode};
use codelet_ir::vliw::Bundle;

#[derive(Clone, Copy, Debug, Default)]
pub struct Share {
    pub emitted: u64,
    pub ran: u64,
}

impl Share {
    fn count(&mut self, ran: bool) {
        self.emitted += 1;
        self.ran += u64::from(ran);
    }
}

#[derive(Clone, Debug, Default)]
pub struct Coverage {
    /// Programs that, compiled for speed, have a loop in lanes, a loop whose trips overlap, or a spill.
    pub vectorised: u64,
    pub pipelined: u64,
    pub spilled: u64,
    pub bundles: Share,
    /// `rpt` loops, by the version of a source loop that they are.
    pub versions: BTreeMap<String, Share>,
    /// Inputs that were left out, by reason.
    pub skipped: BTreeMap<&'static str, u64>,
    /// Whether each form that was emitted ever ran, by its position among those of its opcode.
    forms: BTreeMap<(Opcode, usize), bool>,
}

impl Coverage {
    pub(super) fn skip_input(&mut self, reason: &'static str) {
        *self.skipped.entry(reason).or_default() += 1;
    }

    pub(super) fn add(&mut self, report: &KernelReport, profile: &Profile, is_small: bool) {
        if !is_small {
            self.vectorised += u64::from(report.loops.iter().any(|each| each.lanes > 1));
            self.pipelined += u64::from(report.loops.iter().any(|each| each.stages > 1));
            self.spilled += u64::from(report.spills > 0);
        }
        let bundles: Vec<(&Bundle, bool)> = profile.bundles().map(|(_, bundle, runs)| (bundle, runs > 0)).collect();
        for &(bundle, ran) in &bundles {
            self.bundles.count(ran);
            for instr in bundle.ops().map(|op| &op.instr) {
                let form = instr.opcode.forms().iter().position(|form| form.accepts(&instr.operands));
                *self.forms.entry((instr.opcode, form.unwrap_or_default())).or_default() |= ran;
            }
        }
        for each in report.loops.iter().filter(|each| each.is_repeat) {
            let version = if each.version.is_empty() { "the only version" } else { &each.version };
            self.versions.entry(version.to_owned()).or_default().count(has_run(each, &bundles));
        }
    }

    /// The forms that were emitted and never ran.
    pub fn idle_forms(&self) -> Vec<String> {
        let idle = self.forms.iter().filter(|(_, ran)| !**ran);
        idle.map(|(&(opcode, position), _)| spell(opcode, &opcode.forms()[position])).collect()
    }

    pub fn forms_run(&self) -> usize {
        self.forms.values().filter(|ran| **ran).count()
    }

    /// What a worker could run and no program held: whole instructions, and forms of the others.
    fn absent(&self) -> (Vec<String>, Vec<String>) {
        let emitted: BTreeSet<Opcode> = self.forms.keys().map(|key| key.0).collect();
        let (mut opcodes, mut forms) = (Vec::new(), Vec::new());
        for &opcode in Opcode::ALL {
            let mut absent = opcode.forms().iter().enumerate().filter(|&(position, form)| {
                form.mode != Mode::Supervisor && !self.forms.contains_key(&(opcode, position))
            });
            if emitted.contains(&opcode) {
                forms.extend(absent.map(|(_, form)| spell(opcode, form)));
            } else if absent.next().is_some() {
                opcodes.push(opcode.to_string());
            }
        }
        (opcodes, forms)
    }
}

/// A report has no addresses, so a loop is found by its instructions.
fn has_run(each: &LoopReport, bundles: &[(&Bundle, bool)]) -> bool {
    let is_same = |a: &Bundle, b: &Bundle| {
        let [a, b] = [a, b].map(|bundle| bundle.ops().map(|op| &op.instr).filter(|instr| !instr.is_nop()));
        a.eq(b)
    };
    bundles.windows(each.kernel.len() + 1).any(|window| {
        let is_repeat = window[0].0.ops().any(|op| op.instr.opcode == Opcode::Rpt);
        is_repeat && window[1..].iter().zip(&each.kernel).all(|(&(bundle, ran), own)| ran && is_same(bundle, own))
    })
}

fn spell(opcode: Opcode, form: &Form) -> String {
    let operands: Vec<String> = form.operands.iter().map(ToString::to_string).collect();
    format!("{opcode} {}", operands.join(", "))
}

impl fmt::Display for Coverage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{} vectorised, {} pipelined, {} spilled", self.vectorised, self.pipelined, self.spilled)?;
        self.skipped.iter().try_for_each(|(reason, count)| writeln!(f, "{count} inputs left out: {reason}"))?;
        writeln!(f, "\n{:>9} {:>9}  paths", "emitted", "never ran")?;
        let loops = self.versions.iter().map(|(version, share)| (format!("`rpt` loops: {version}"), share));
        for (name, Share { emitted, ran }) in [("bundles".to_owned(), &self.bundles)].into_iter().chain(loops) {
            writeln!(f, "{emitted:>9} {:>9}  {name}", emitted - ran)?;
        }
        writeln!(f, "\n{} instruction forms ran", self.forms_run())?;
        let (opcodes, forms) = self.absent();
        let lists = [
            ("forms emitted, but never run", self.idle_forms(), "; "),
            ("other forms of those instructions, never emitted", forms, "; "),
            ("instructions never emitted", opcodes, " "),
        ];
        for (title, list, separator) in lists.into_iter().filter(|entry| !entry.1.is_empty()) {
            writeln!(f, "{} {title}: {}", list.len(), list.join(separator))?;
        }
        Ok(())
    }
}

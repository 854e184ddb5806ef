//! Finds the code that some roots reach, and where its blocks start.

use codelet_machine::Program;
use codelet_machine::step::{Control, Data, Main, Step, Test};
use std::collections::BTreeSet;

#[derive(Default)]
pub struct Graph {
    /// The first address of each block.
    pub leaders: BTreeSet<u32>,
    /// The leaders at which code may start or pause: roots, heads of loops, and likely targets of `br`.
    /// Every cycle passes through one.
    pub entries: BTreeSet<u32>,
}

/// False for the bundles that are left to `Program::execute`.
pub fn is_compiled(step: &Step) -> bool {
    step.for_supervisor != Some(true)
        && matches!(step.main, Main::Nop | Main::Data(_) | Main::Control(_))
        && !matches!(step.main, Main::Control(Control::Exit { .. }))
}

impl Graph {
    pub fn new(program: &Program, roots: &[u32]) -> Graph {
        let mut graph = Graph::default();
        let mut seen = BTreeSet::new();
        let mut pending = Vec::new();
        let mut reach = |pending: &mut Vec<u32>, address: u32, is_entry: bool| {
            if program.step(address).is_some() {
                pending.push(address);
                graph.leaders.insert(address);
                graph.entries.extend(is_entry.then_some(address));
            }
        };
        roots.iter().for_each(|&root| reach(&mut pending, root, true));
        while let Some(address) = pending.pop() {
            let Some(step) = program.step(address).filter(|_| seen.insert(address)) else { continue };
            let mut reach = |target, is_entry| reach(&mut pending, target, is_entry || target <= address);
            match step.main {
                Main::Control(Control::Branch { test: Test::Always, target, .. }) => reach(target, false),
                Main::Control(Control::Branch { target, .. } | Control::CountDown { target, .. }) => {
                    reach(target, false);
                    reach(step.next, false);
                }
                Main::Control(Control::Call { target, .. }) => {
                    reach(target, false);
                    reach(step.next, true);
                }
                Main::Control(Control::Repeat { end, .. }) => pending.push(end),
                Main::Control(Control::Jump(_) | Control::Exit { .. }) | Main::Fail(_) => {}
                Main::Get { .. } | Main::Put { .. } | Main::Run { .. } | Main::Sync | Main::LoadWeights { .. } => {
                    reach(step.next, true)
                }
                // A constant that is the address of code is most likely bound for a `br`.
                Main::Data(Data::Word { a, .. }) => {
                    reach(a.constant, true);
                    pending.push(step.next);
                }
                Main::Data(_) | Main::Nop => pending.push(step.next),
            }
        }
        graph
    }
}

//! Makes each stop of the scheduled code an exit and an entry, and adds the passes of its products and the supervisor.

use super::flow::{Flow, as_stop, is_exit};
use super::supervisor::{self, Course, Site, Told};
use super::{Phases, Stop};
use crate::tile::Error;
use crate::tile::matrix::write_passes;
use crate::tile::schedule::Scheduled;
use crate::tile::written::{Writer, emit};
use codelet_ir::isa::{Reg, RegFile, RegSet, csr};
use codelet_ir::signature::Signature;
use codelet_ir::target::Target;
use codelet_ir::types::Position;
use codelet_ir::vliw::{Bundle, Function, Item};
use std::collections::{BTreeMap, BTreeSet};

pub fn link(mut scheduled: Scheduled, mut phases: Phases, signature: &Signature) -> Result<Scheduled, Error> {
    let workers = &scheduled.function;
    let refuse = |why: &str| Error::Refused { message: format!("`{}` {why}", signature.name), at: signature.at };
    if signature.kind.convention().is_some_and(|convention| !convention.has_stack) {
        return Err(refuse("needs a stack, for its workers to find the arguments; add `m11` to `preserves`"));
    }
    let (items, flow) = (&workers.items, Flow::new(&workers.items));
    let last_label = items.iter().filter_map(|item| if let Item::Label(label) = item { Some(label.0) } else { None });
    let mut writer = Writer::new(workers.entry_offset(), last_label.max().unwrap_or(0), signature.at);
    let mut sites = sites(items, &flow, &phases, &mut writer);
    if sites.values().map(|site| site.number).collect::<BTreeSet<_>>().len() < sites.len() {
        let message = format!("a barrier of `{}` has been copied", signature.name);
        return Err(Error::Internal { message, at: signature.at, reproducer: workers.to_string() });
    }
    let mailbox = (!phases.is_straight).then(|| phases.frame.reserve_for_each_worker());
    let told_in_advance = mailbox.and_then(|_| told_in_advance(&flow, &sites));
    let end =
        mailbox.map(|_| (writer.new_label(), Told::Task(sites.values().filter(|site| site.has_task()).count() as i32)));

    let start = writer.here();
    let mut linker = Linker { writer, phases: &mut phases, mailbox, saved: BTreeMap::new() };
    let mut new_numbers = Vec::new();
    for (at, item) in items.iter().enumerate() {
        new_numbers.extend((linker.writer.bundles()..).take(item.bundles().len()));
        match (sites.get(&at), end) {
            (Some(site), _) => linker.stop(item, site, flow.live_after(at), told_in_advance != Some(at)),
            (None, Some((label, _))) if is_exit(item) => emit!(linker.writer, Bri, label),
            _ => linker.writer.push(item.clone()),
        }
    }
    linker.writer.at = signature.at;
    if let Some((label, told)) = end {
        linker.writer.place(label);
        let own = linker.own_offset();
        linker.tell(told, own, RegSet::EMPTY);
        emit!(linker.writer, Exitz, Reg::MZERO);
    }
    let mut writer = linker.writer;
    for site in sites.values_mut() {
        if let Stop::Product(product) = &site.stop {
            writer.at = site.at;
            site.passes = Some(write_passes(&mut writer, product));
        }
    }
    let preset = told_in_advance.map(|at| sites[&at].told);
    let has_start = !flow
        .first_work(0)
        .is_some_and(|item| matches!(item, Item::Bundle(it) if !it.is_pair()) && as_stop(item).is_some());
    let mut sites: Vec<Site> = sites.into_values().collect();
    sites.sort_by_key(|site| site.number);
    let course = Course { start, has_start, sites, mailbox, preset };
    if let Err(fault) = supervisor::write(&mut writer, &course, &mut phases, signature) {
        let message = format!("a product of `{}` fails its check: {fault}", signature.name);
        let reproducer = Function { items: writer.items, ..scheduled.function }.to_string();
        return Err(Error::Internal { message, at: signature.at, reproducer });
    }
    if phases.frame.words() >= 1 << 12 {
        return Err(refuse("has too many tile reductions and products for one stack frame"));
    }
    scheduled.loops.iter_mut().flat_map(|each| &mut each.bundles).for_each(|number| *number = new_numbers[*number]);
    scheduled.function.items = writer.items;
    Ok(scheduled)
}

/// The stops by their positions.
fn sites(items: &[Item], flow: &Flow, phases: &Phases, writer: &mut Writer) -> BTreeMap<usize, Site> {
    let (mut sites, mut tasks) = (BTreeMap::new(), 0);
    let number = |item| as_stop(item)?.operands[2].imm().map(|number| number as usize);
    let mut found: Vec<(usize, usize)> =
        items.iter().enumerate().filter_map(|(at, item)| Some((at, number(item)?))).collect();
    // The supervisor finds the first task the soonest.
    found.sort_by_key(|&(_, number)| (!matches!(phases.stops[number], Stop::Product(_)), number));
    for (position, number) in found {
        let (stop, resume) = (phases.stops[number].clone(), writer.new_label());
        let told = if matches!(stop, Stop::Barrier) { Told::Entry(resume) } else { Told::Task(tasks) };
        tasks += i32::from(matches!(told, Told::Task(_)));
        let at = items[position].bundles()[0].main.as_ref().map_or(Position::default(), |op| op.at);
        let is_last = flow.first_work(position + 1).is_some_and(is_exit);
        sites.insert(position, Site { number, stop, resume, told, is_last, at, passes: None });
    }
    sites
}

/// The mailbox keeps what it was last told. So a stop need tell nothing, if it follows only itself and the start.
fn told_in_advance(flow: &Flow, sites: &BTreeMap<usize, Site>) -> Option<usize> {
    let follow_others =
        sites.keys().flat_map(|&at| flow.next_stops(at + 1).into_iter().filter(move |&next| next != at));
    let first = &flow.next_stops(0) - &follow_others.collect();
    first
        .into_iter()
        .max_by_key(|at| (matches!(sites[at].stop, Stop::Product(_)), flow.next_stops(at + 1).contains(at)))
}

struct Linker<'p> {
    writer: Writer,
    phases: &'p mut Phases,
    mailbox: Option<u32>,
    /// Where in the frame each register waits, when it must.
    saved: BTreeMap<Reg, u32>,
}

impl Linker<'_> {
    fn stop(&mut self, item: &Item, site: &Site, live: RegSet, must_tell: bool) {
        let own = as_stop(item).and_then(|instr| instr.operands[0].reg()).unwrap_or(Reg::MZERO);
        let end = self.writer.offset() + item.bytes();
        for aux in item.bundles().into_iter().filter_map(|bundle| bundle.aux) {
            self.writer.push(Item::Bundle(Bundle::lone(aux)));
        }
        self.writer.at = site.at;
        let lost = if matches!(site.stop, Stop::Product(_)) { live } else { RegSet::EMPTY };
        lost.iter().for_each(|reg| self.save(reg, own));
        if must_tell {
            self.tell(site.told, own, live - lost);
        }
        emit!(self.writer, Exitz, Reg::MZERO);
        // Restoring takes three instructions more than there are registers. The loops below must stay aligned.
        let restoring = if lost.is_empty() { 0 } else { 4 * (lost.0.count_ones() + 3) };
        if (self.writer.offset() + restoring) % 8 != end % 8 {
            self.writer.nop();
        }
        self.writer.place(site.resume);
        if !lost.is_empty() {
            let own = self.own_offset();
            let others = (lost - own.into()).iter();
            others.chain((lost & own.into()).iter()).for_each(|reg| self.restore(reg, own));
        }
    }

    /// Gives a register with four times the worker's number.
    fn own_offset(&mut self) -> Reg {
        let own = Reg::m(0);
        emit!(self.writer, Get, own, csr::operand(csr::WSR));
        emit!(self.writer, And, own, own, Target::WORKERS.next_power_of_two() as i32 - 1);
        emit!(self.writer, Shl, own, own, 2);
        own
    }

    fn place_of(&mut self, reg: Reg) -> i32 {
        *self.saved.entry(reg).or_insert_with(|| self.phases.frame.reserve_for_each_worker()) as i32
    }

    fn save(&mut self, reg: Reg, own: Reg) {
        emit!(self.writer, St32, reg, Reg::VERTEX_BASE, own, self.place_of(reg));
    }

    fn restore(&mut self, reg: Reg, own: Reg) {
        emit!(self.writer, Ld32, reg, Reg::VERTEX_BASE, own, self.place_of(reg));
    }

    /// Each worker has a word of the mailbox, though the supervisor reads only the first.
    fn tell(&mut self, told: Told, own: Reg, live: RegSet) {
        let Some(mailbox) = self.mailbox else { return };
        let others = || (0..RegFile::Main.general()).map(Reg::m).filter(|&reg| reg != own);
        let spare = others().min_by_key(|&reg| live.contains(reg)).expect("there are other registers");
        let is_borrowed = live.contains(spare) && told != Told::Task(0);
        if is_borrowed {
            self.save(spare, own);
        }
        let word = told.put_in(&mut self.writer, spare);
        emit!(self.writer, St32, word, Reg::VERTEX_BASE, own, mailbox as i32);
        if is_borrowed {
            self.restore(spare, own);
        }
    }
}

//! The supervisor: it makes the frame, launches each phase, and does its tasks between them.

use super::{Phases, Stop};
use crate::tile::matrix::{BUFFER_WORDS, Paced, Passes, check, load_block, run_passes};
use crate::tile::written::{Writer, emit};
use codelet_ir::isa::matrix::LOCAL_ZONE;
use codelet_ir::isa::{Label, Reg, RegSet};
use codelet_ir::layout::StateLayout;
use codelet_ir::loops::Array;
use codelet_ir::signature::{Signature, Slot};
use codelet_ir::types::Position;
use codelet_ir::vliw::Item;
use std::ops::Range;

/// A register that is read sooner than so many clocks after it is written stalls the supervisor.
const LATENCY: u8 = 6;
const ENTRY: Reg = Reg::m(4);

/// What the workers leave in the mailbox.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Told {
    /// They only wait, and go on here.
    Entry(Label),
    /// The supervisor has work to do. The last task is to return.
    Task(i32),
}

impl Told {
    /// An entry is its address, and a task is the negative of its number. Gives the register that holds it.
    pub fn put_in(self, writer: &mut Writer, spare: Reg) -> Reg {
        match self {
            Told::Task(0) => return Reg::MZERO,
            Told::Task(number) => writer.set(spare, -number),
            Told::Entry(label) => emit!(writer, Setzi, spare, label),
        }
        spare
    }
}

pub struct Site {
    pub number: usize,
    pub stop: Stop,
    pub resume: Label,
    pub told: Told,
    /// Whether the workers have nothing left to do after it.
    pub is_last: bool,
    pub passes: Option<Passes>,
    pub at: Position,
}

impl Site {
    pub fn has_task(&self) -> bool {
        matches!(self.told, Told::Task(_))
    }
}

pub struct Course {
    pub start: Label,
    /// Whether the workers have something to do before the first stop.
    pub has_start: bool,
    /// In the order of the source.
    pub sites: Vec<Site>,
    pub mailbox: Option<u32>,
    pub preset: Option<Told>,
}

/// The error says how a product failed its check.
pub fn write(writer: &mut Writer, course: &Course, phases: &mut Phases, signature: &Signature) -> Result<(), String> {
    let convention = signature.kind.convention();
    let buffer = course.sites.iter().any(|site| needs_buffer(&site.stop)).then(|| phases.frame.reserve(BUFFER_WORDS));
    let has_frame = convention.is_some() || phases.frame.words() > phases.frame.state_words;
    let first = writer.items.len();
    let (base, buffer) = (if has_frame { Reg::SP } else { Reg::m(0) }, buffer.unwrap_or(0));
    let mut supervisor = Supervisor { writer, base, buffer, products: Vec::new() };
    match course.mailbox {
        Some(mailbox) => supervisor.dispatch(course, mailbox),
        None => supervisor.in_order(course),
    }
    for (product, task) in supervisor.products {
        check(&writer.items, task, &product, base, buffer)?;
    }
    writer.at = signature.at;
    let link = convention.map_or(Reg::LR, |convention| Reg::m(convention.link));
    // PopLibs' own vertices keep no more than these.
    let preserved = convention.map_or(RegSet::from(Reg::m(9)), |convention| RegSet(convention.preserves_main.into()));
    let changed = writer.written_since(first) | copying_registers().fold(RegSet::EMPTY, |set, reg| set | reg.into());
    let saved = (changed & (preserved | link.into()) & RegSet::GENERAL).iter();
    let saved: Vec<(Reg, u32)> = saved.map(|reg| (reg, phases.frame.reserve(1))).collect();
    let result =
        phases.result.and_then(|array| if let Array::Field(id) = array { phases.frame.place_of(id) } else { None });
    let stack_bytes = if has_frame { (4 * phases.frame.words()).next_multiple_of(8) } else { 0 };

    saved.iter().for_each(|&(reg, word)| writer.load(reg, Reg::SP, word));
    if let (Some(word), Some((_, Slot::Main(number)))) = (result, convention.and_then(|convention| convention.result)) {
        writer.load(Reg::m(number), Reg::SP, word);
    }
    if has_frame {
        emit!(writer, Add, Reg::SP, Reg::SP, stack_bytes as i32);
    }
    emit!(writer, Br, link);

    // The supervisor has no loops to keep aligned, so its prologue can go in last.
    let body = writer.items.split_off(first);
    writer.push(Item::Supervisor { stack_bytes });
    if has_frame {
        emit!(writer, Add, Reg::SP, Reg::SP, -(stack_bytes as i32));
        fill_frame(writer, signature, &saved, phases.frame.state_words, stack_bytes / 4);
    }
    writer.items.extend(body);
    Ok(())
}

fn needs_buffer(stop: &Stop) -> bool {
    match stop {
        Stop::Barrier => false,
        Stop::Weights(block) => !block.is_transposed,
        Stop::Product(product) => !product.weights.is_transposed,
    }
}

fn copying_registers() -> impl Iterator<Item = Reg> + Clone {
    (1..=LATENCY).map(Reg::m)
}

fn fill_frame(writer: &mut Writer, signature: &Signature, saved: &[(Reg, u32)], state_words: u32, frame_words: u32) {
    let save = |writer: &mut Writer| saved.iter().for_each(|&(reg, word)| writer.store(reg, Reg::SP, word));
    let Some(convention) = signature.kind.convention() else {
        copy_words(writer, Reg::m(0), &Vec::from_iter((0..state_words).map(|word| (word, word))));
        return save(writer);
    };
    save(writer);
    let (layout, mut stacked) = (StateLayout::of(signature), Vec::new());
    for (id, homes) in signature.field_ids().zip(&convention.arguments) {
        for (word, home) in (layout.offset(id) / 4..).zip(homes) {
            match *home {
                Slot::Main(number) | Slot::Aux(number) => writer.store(Reg::m(number), Reg::SP, word),
                Slot::Stack(above) => stacked.push((frame_words + above, word)),
            }
        }
    }
    copy_words(writer, Reg::SP, &stacked);
}

/// Each pair is a word from `base`, and its place in the frame.
fn copy_words(writer: &mut Writer, base: Reg, words: &[(u32, u32)]) {
    for batch in words.chunks(LATENCY.into()) {
        batch.iter().zip(copying_registers()).for_each(|(word, reg)| writer.load(reg, base, word.0));
        (batch.len()..LATENCY.into()).for_each(|_| writer.nop());
        batch.iter().zip(copying_registers()).for_each(|(word, reg)| writer.store(reg, Reg::SP, word.1));
    }
}

struct Supervisor<'w> {
    writer: &'w mut Writer,
    /// The workers' vertex state.
    base: Reg,
    /// The first word of the place in the frame where blocks of weights are transposed.
    buffer: u32,
    /// The paced products so far, each with the items that run it.
    products: Vec<(Paced, Range<usize>)>,
}

impl Supervisor<'_> {
    fn launch(&mut self) {
        emit!(self.writer, Runall, ENTRY, self.base, 0);
    }

    fn sync(&mut self) {
        emit!(self.writer, Sync, LOCAL_ZONE as i32);
    }

    fn task(&mut self, site: &Site) {
        self.writer.at = site.at;
        match (&site.stop, &site.passes) {
            (Stop::Product(product), Some(passes)) => {
                let first = self.writer.items.len();
                run_passes(self.writer, product, passes, self.base, self.buffer);
                self.products.push((*product, first..self.writer.items.len()));
            }
            (Stop::Weights(block), _) => load_block(self.writer, block, self.base, self.buffer),
            _ => {}
        }
    }

    fn in_order(&mut self, course: &Course) {
        let mut next = course.has_start.then_some(course.start);
        for site in course.sites.iter().map(Some).chain([None]) {
            if let Some(entry) = next {
                emit!(self.writer, Setzi, ENTRY, entry);
                self.launch();
                self.sync();
            }
            site.into_iter().for_each(|site| self.task(site));
            next = site.filter(|site| !site.is_last).map(|site| site.resume);
        }
    }

    /// A plain barrier goes round the first loop alone, whose branch back runs while the workers leave.
    fn dispatch(&mut self, course: &Course, mailbox: u32) {
        let mut tasks: Vec<&Site> = course.sites.iter().filter(|site| site.has_task()).collect();
        tasks.sort_by_key(|site| if let Told::Task(number) = site.told { number } else { 0 });
        let handlers: Vec<Label> = (0..=tasks.len()).map(|_| self.writer.new_label()).collect();
        let (end, later) = (handlers[tasks.len()], self.writer.new_label());
        emit!(self.writer, Setzi, ENTRY, course.start);
        if let Some(told) = course.preset {
            let word = told.put_in(self.writer, Reg::m(1));
            self.writer.store(word, self.base, mailbox);
        }
        self.launch();
        let wait = self.writer.here();
        self.sync();
        self.writer.load(ENTRY, self.base, mailbox);
        (1..LATENCY).for_each(|_| self.writer.nop());
        emit!(self.writer, Brz, ENTRY, handlers[0]);
        if !tasks.is_empty() {
            emit!(self.writer, Brneg, ENTRY, later);
        }
        let again = self.writer.here();
        self.launch();
        emit!(self.writer, Bri, wait);
        if !tasks.is_empty() {
            self.writer.place(later);
            for &handler in &handlers[1..tasks.len()] {
                emit!(self.writer, Add, ENTRY, ENTRY, 1);
                emit!(self.writer, Brz, ENTRY, handler);
            }
            emit!(self.writer, Bri, end);
        }
        // The first task comes last, where it may run on into the return.
        for (position, (site, &handler)) in tasks.iter().zip(&handlers).enumerate().rev() {
            self.writer.place(handler);
            self.task(site);
            if !site.is_last {
                emit!(self.writer, Setzi, ENTRY, site.resume);
                emit!(self.writer, Bri, again);
            } else if position > 0 {
                emit!(self.writer, Bri, end);
            }
        }
        self.writer.place(end);
    }
}

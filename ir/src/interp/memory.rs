//! The fields and local arrays of a run, with a record of who touched what.

use crate::arguments::{Argument, FaultKind, Given, Unspecified};
use crate::loops::{Array, Kernel};
use crate::signature::{Access, Field};
use crate::types::Type;
use rustc_hash::FxHashMap;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Element {
    pub array: Array,
    /// 0 where there are no rows.
    pub row: u32,
    pub index: u32,
}

pub struct Memory<'a, 'd> {
    kernel: &'a Kernel,
    arguments: &'a mut [Argument<'d>],
    /// By field and row; empty for a field that is only read.
    histories: Vec<Vec<History>>,
    /// By worker, which is empty until it runs, and then by array.
    locals: Vec<Vec<Vec<Option<u32>>>>,
    /// The number of barriers so far.
    phase: u32,
    worker: u32,
    /// The trip of the promised loop that is running, if one is.
    pub promised_trip: Option<u32>,
    /// For each element that this worker's run of it has touched: the first trip that did, and whether any wrote it.
    owners: FxHashMap<Element, (u32, bool)>,
}

struct History {
    /// By element, for an `out` field.
    unwritten: Vec<bool>,
    /// For each offset in a word at which the row may start, who has used each word.
    words: Vec<(usize, Vec<Users>)>,
}

/// Sets of workers, one bit each.
#[derive(Clone, Copy, Default)]
struct Users {
    touched: u8,
    wrote: u8,
    /// When they did.
    phase: u32,
}

impl History {
    fn new(field: &Field, bytes: usize, is_shared: bool) -> History {
        // A narrow member of a record is stored by reading the rest of its unit, and putting that back.
        let is_packed = field.record.iter().flat_map(|record| &record.members).any(|m| m.ty.size() < field.ty.size());
        let elements = if field.access == Access::Out && !is_packed { bytes / field.ty.size() as usize } else { 0 };
        let skews = (0..if is_shared { 4 } else { 0 }).step_by(field.align.max(field.ty.size()) as usize);
        History {
            unwritten: vec![true; elements],
            words: skews.map(|skew| (skew, vec![Users::default(); bytes / 4 + 2])).collect(),
        }
    }

    /// Records an access to the byte at `offset`, and gives a worker with which it clashes.
    fn touch(&mut self, offset: usize, worker: u32, writes: bool, phase: u32) -> Option<u32> {
        self.words.iter_mut().find_map(|(skew, words)| {
            let users = &mut words[(offset + *skew) / 4];
            if users.phase != phase {
                *users = Users { phase, ..Users::default() };
            }
            users.touched |= 1 << worker;
            users.wrote |= u8::from(writes) << worker;
            let others = if writes { users.touched } else { users.wrote } & !(1 << worker);
            (others != 0).then(|| others.trailing_zeros())
        })
    }
}

impl<'a, 'd> Memory<'a, 'd> {
    pub fn new(kernel: &'a Kernel, arguments: &'a mut [Argument<'d>]) -> Self {
        let is_shared = kernel.signature.workers() > 1;
        let histories = kernel.signature.fields.iter().zip(arguments.iter()).map(|(field, argument)| {
            let rows = if field.is_written() { argument.rows() } else { &[] };
            rows.iter().map(|row| History::new(field, row.as_slice().len(), is_shared)).collect()
        });
        Memory {
            kernel,
            histories: histories.collect(),
            arguments,
            locals: vec![Vec::new(); kernel.signature.workers() as usize],
            phase: 0,
            worker: 0,
            promised_trip: None,
            owners: FxHashMap::default(),
        }
    }

    pub fn switch_to(&mut self, worker: u32) {
        self.worker = worker;
        self.end_promised_loop();
        let locals = &mut self.locals[worker as usize];
        if locals.is_empty() {
            *locals = self.kernel.locals.iter().map(|local| vec![None; local.len as usize]).collect();
        }
    }

    /// What was touched before this cannot race with what is touched after it.
    pub fn synchronise(&mut self) {
        self.phase = self.phase.wrapping_add(1);
    }

    pub fn end_promised_loop(&mut self) {
        self.promised_trip = None;
        self.owners.clear();
    }

    pub fn given(&self) -> Given<'_, 'd> {
        Given { signature: &self.kernel.signature, arguments: self.arguments }
    }

    pub fn load(&mut self, element: Element) -> Result<(u32, Option<Unspecified>), FaultKind> {
        let was_written = self.access(element, false)?;
        let (ty, index) = (self.kernel.element_type(element.array), element.index as usize);
        let bits = match element.array {
            Array::Local(id) => self.locals[self.worker as usize][id.0 as usize][index].unwrap_or(0),
            Array::Field(id) => {
                let row = self.arguments[id.0 as usize].rows()[element.row as usize].as_slice();
                let bytes = &row[index * ty.size() as usize..][..ty.size() as usize];
                bytes.iter().rev().fold(0, |bits, &byte| bits << 8 | u32::from(byte))
            }
        };
        if ty == Type::Bool && bits > 1 {
            return Ok((1, Some(Unspecified::InvalidBool)));
        }
        Ok((bits, (!was_written).then_some(Unspecified::Unwritten)))
    }

    pub fn store(&mut self, element: Element, bits: u32) -> Result<(), FaultKind> {
        self.access(element, true)?;
        let (size, index) = (self.kernel.element_type(element.array).size() as usize, element.index as usize);
        match element.array {
            Array::Local(id) => self.locals[self.worker as usize][id.0 as usize][index] = Some(bits),
            Array::Field(id) => {
                let row = self.arguments[id.0 as usize].rows_mut()[element.row as usize].as_mut_slice();
                let row = row.expect("validation refuses read-only data for a written field");
                row[index * size..][..size].copy_from_slice(&bits.to_le_bytes()[..size]);
            }
        }
        Ok(())
    }

    /// Checks and records an access, and says whether the element had a value.
    fn access(&mut self, Element { array, row, index }: Element, writes: bool) -> Result<bool, FaultKind> {
        let outside = |name: &str, len: usize| FaultKind::Index { array: name.into(), index, len: len as u32 };
        let id = match array {
            Array::Field(id) => id,
            Array::Local(id) => {
                let (local, name) =
                    (&self.locals[self.worker as usize][id.0 as usize], &self.kernel.locals[id.0 as usize].name);
                return local.get(index as usize).map(Option::is_some).ok_or_else(|| outside(name, local.len()));
            }
        };
        let (field, rows) = (self.kernel.signature.field(id), self.arguments[id.0 as usize].rows());
        let Some(bytes) = rows.get(row as usize) else {
            return Err(FaultKind::Row { array: field.name.clone(), row, len: rows.len() as u32 });
        };
        let size = field.ty.size() as usize;
        if index as usize * size >= bytes.as_slice().len() {
            return Err(outside(&field.name, bytes.as_slice().len() / size));
        }
        let Some(history) = self.histories[id.0 as usize].get_mut(row as usize) else { return Ok(true) };
        if let Some(other) = history.touch(index as usize * size, self.worker, writes, self.phase) {
            return Err(FaultKind::Race { array: field.name.clone(), index, worker: self.worker, other });
        }
        if let Some(trip) = self.promised_trip {
            let (first, is_written) = self.owners.entry(Element { array, row, index }).or_insert((trip, false));
            *is_written |= writes;
            if *is_written && *first != trip {
                return Err(FaultKind::Dependent { array: field.name.clone(), index });
            }
        }
        let Some(unwritten) = history.unwritten.get_mut(index as usize) else { return Ok(true) };
        *unwritten &= !writes;
        Ok(!*unwritten)
    }
}

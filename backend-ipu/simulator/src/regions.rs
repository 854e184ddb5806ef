//! The memory that a contract allows, which of its bits are defined, and who has written each word.

use codelet_ir::signature::{Access, Slot};
use codelet_ir::target::Target;
use codelet_machine::image::Image;
use codelet_machine::{Contract, FaultKind, Launch, Mode, SUPERVISOR, Stop, Use, WORKERS};

const NOBODY: u8 = u8::MAX;
const PAGE_BYTES: u32 = 1 << 10;
const PAGES: usize = 1 << 10;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    Input,
    /// Only defined values may be stored.
    Output,
    /// Anything may be stored, by the owner if there is one.
    Temporary {
        owner: Option<usize>,
    },
}

struct Region<'a> {
    name: &'a str,
    start: u32,
    end: u32,
    kind: Kind,
    /// For a temporary region, the undefined bits of each byte.
    undefined: Vec<u8>,
    /// The context that has written each word since the last `synchronise`; empty if none has.
    writers: Vec<u8>,
}

impl Region<'_> {
    fn is_open_to(&self, context: usize) -> bool {
        !matches!(self.kind, Kind::Temporary { owner: Some(owner) } if owner != context)
    }

    fn place(&self, address: u32) -> String {
        let name = match self.kind {
            Kind::Temporary { owner: Some(owner) } => format!("{} of worker {owner}", self.name),
            Kind::Temporary { owner: None } => self.name.to_string(),
            Kind::Input | Kind::Output => format!("`{}`", self.name),
        };
        match address {
            _ if address < self.start => format!("{} bytes before {name}", self.start - address),
            _ if address >= self.end => format!("{} bytes past the end of {name}", address - self.end),
            _ => format!("byte {} of {name}", address - self.start),
        }
    }

    fn undefined(&self, address: u32) -> u8 {
        self.undefined.get((address - self.start) as usize).copied().unwrap_or(0)
    }
}

pub struct Regions<'a> {
    /// Sorted, and without overlaps.
    all: Vec<Region<'a>>,
    /// For each page, the region that was last found in it. Most accesses need no search.
    recent: [u32; PAGES],
    allows_any_read: bool,
    /// Whether a store that changes nothing is no race. Some of PopLibs' supervisors have all workers clear one word.
    excuses_repeats: bool,
}

impl<'a> Regions<'a> {
    pub fn new(image: &'a Image, launch: &Launch, contract: &'a Contract) -> Regions<'a> {
        let memory = image.target.memory();
        let mut regions = Vec::new();
        let mut add = |name, start: u32, size: u32, kind, undefined: u8| {
            let [start, end] = [start, start.saturating_add(size)].map(|at| at.clamp(memory.start, memory.end));
            let tracked = if matches!(kind, Kind::Temporary { .. }) { end - start } else { 0 };
            regions.push(Region {
                name,
                start,
                end,
                kind,
                undefined: vec![undefined; tracked as usize],
                writers: vec![],
            });
        };
        for buffer in &contract.buffers {
            let kind = if buffer.access == Access::In { Kind::Input } else { Kind::Output };
            add(buffer.name.as_str(), buffer.address, buffer.size, kind, 0);
        }
        for section in image.sections.iter().filter(|section| !section.is_code) {
            add(section.name.as_str(), section.address, section.size, Kind::Temporary { owner: None }, 0);
        }
        let contexts = match launch.mode {
            Mode::Vertex | Mode::Function { .. } => 1,
            Mode::MultiVertex => WORKERS,
            Mode::Supervisor { .. } | Mode::SupervisorFunction { .. } => WORKERS + 1,
        };
        for id in 0..contexts {
            let (private, pointer) = launch.private_memory(id);
            let kind = Kind::Temporary { owner: (id != SUPERVISOR).then_some(id) };
            if let Some((convention, arguments)) = launch.mode.call_of(id) {
                let scratch = launch.worker_bases[0].saturating_add(4 * convention.scratch.start);
                add("scratch", scratch, 4 * convention.scratch.len() as u32, kind, !0);
                if convention.has_stack {
                    add("the stack", private.start, pointer - private.start, kind, !0);
                    let words = arguments.iter().filter(|(slot, _)| matches!(slot, Slot::Stack(_))).count();
                    add("the arguments", pointer, 4 * words as u32, kind, 0);
                }
            } else {
                add(
                    if id == SUPERVISOR { "the stack" } else { "stack and scratch" },
                    private.start,
                    private.len() as u32,
                    kind,
                    !0,
                );
            }
        }
        regions.sort_by_key(|region| (region.start, region.end));
        // Inputs may overlap each other; each byte then goes to the first.
        let mut covered = 0;
        for region in &mut regions {
            region.start = region.start.max(covered);
            region.end = region.end.max(region.start);
            covered = region.end;
        }
        let excuses_repeats = contract.allows_any_read && matches!(launch.mode, Mode::Supervisor { .. });
        Regions { all: regions, recent: [0; PAGES], allows_any_read: contract.allows_any_read, excuses_repeats }
    }

    pub fn synchronise(&mut self) {
        self.all.iter_mut().for_each(|region| region.writers.clear());
    }

    /// The number of regions that start at or below `address`.
    #[inline(always)]
    fn rank(&self, address: u32) -> usize {
        self.all.partition_point(|region| region.start <= address)
    }

    #[inline(always)]
    fn holding(&self, address: u32, context: usize) -> Option<usize> {
        self.rank(address).checked_sub(1).filter(|&at| address < self.all[at].end && self.all[at].is_open_to(context))
    }

    fn nearest(&self, address: u32) -> Option<&Region<'a>> {
        self.all
            .iter()
            .min_by_key(|region| region.start.saturating_sub(address).max((address + 1).saturating_sub(region.end)))
    }

    /// Where an address lies, in terms of the nearest region.
    #[cold]
    fn place(&self, address: u32) -> String {
        self.nearest(address).map_or("there are no buffers".into(), |region| region.place(address))
    }

    /// The field that holds all these bytes, if one does.
    #[inline(always)]
    fn field(&mut self, address: u32, bytes: u32) -> Option<usize> {
        let page = (address / PAGE_BYTES) as usize % PAGES;
        let holds = |region: &Region| region.start <= address && address + bytes <= region.end;
        if !self.all.get(self.recent[page] as usize).is_some_and(holds) {
            self.recent[page] = self.rank(address).checked_sub(1).filter(|&at| holds(&self.all[at]))? as u32;
        }
        Some(self.recent[page] as usize).filter(|&at| matches!(self.all[at].kind, Kind::Input | Kind::Output))
    }

    /// Whether a load is all inside one field, and so allowed and defined.
    #[inline(always)]
    pub fn is_in_field(&mut self, address: u32, bytes: u32) -> bool {
        self.field(address, bytes).is_some()
    }

    /// As `store`, for whole words that are defined. False, with nothing done, unless they are inside one output.
    #[inline(always)]
    pub fn store_in_output(&mut self, address: u32, bytes: u32, context: usize) -> Result<bool, Stop> {
        let Some(at) =
            self.field(address, bytes).filter(|&at| self.all[at].kind == Kind::Output && !self.excuses_repeats)
        else {
            return Ok(false);
        };
        self.claim(at, address, context)?;
        if bytes > 4 {
            self.claim(at, address + 4, context)?;
        }
        Ok(true)
    }

    /// The undefined bits of a load, lowest byte first.
    pub fn load(&self, address: u32, bytes: u32, context: usize) -> Result<u128, Stop> {
        if self.allows_any_read {
            return Ok(0);
        }
        let end = address + bytes;
        if let Some(region) = self.holding(address, context).map(|at| &self.all[at]).filter(|region| end <= region.end)
        {
            return Ok((address..end).rev().fold(0, |bits, byte| bits << 8 | u128::from(region.undefined(byte))));
        }
        // Reading may start at the 8-byte boundary below a region.
        let allows = |region: &Region| {
            region.is_open_to(context) && region.start & !7 <= address && end <= region.end + Target::OVER_READ_BYTES
        };
        let near = self.all[..self.rank(address | 7)].iter().rev();
        if !near.take_while(|region| end <= region.end + Target::OVER_READ_BYTES).any(allows) {
            let place = match self.nearest(address) {
                Some(region) if region.start <= address && region.is_open_to(context) => {
                    format!("it reaches {}", region.place(end))
                }
                _ => self.place(address),
            };
            return Err(Box::new(FaultKind::OverRead { address, place }));
        }
        let undefined = |byte| self.holding(byte, context).map_or(!0, |at| self.all[at].undefined(byte));
        Ok((address..end).rev().fold(0, |bits, byte| bits << 8 | u128::from(undefined(byte))))
    }

    /// Checks the store of one word, in which the bits `changed` differ from what memory holds.
    pub fn store(&mut self, address: u32, changed: u32, undefined: u32, context: usize) -> Result<(), Stop> {
        let outside =
            |regions: &Self, address| Box::new(FaultKind::StoreOutside { address, place: regions.place(address) });
        let mut is_allowed = false;
        let mut byte = address;
        while byte < address + 4 {
            let shift = 8 * (byte - address);
            let Some(at) = self.holding(byte, context).filter(|&at| self.all[at].kind != Kind::Input) else {
                if (changed >> shift) as u8 != 0 {
                    return Err(outside(self, byte));
                }
                byte += 1;
                continue;
            };
            let region = &mut self.all[at];
            let count = (region.end.min(address + 4) - byte) as usize;
            if region.kind != Kind::Output {
                let offset = (byte - region.start) as usize;
                region.undefined[offset..][..count].copy_from_slice(&(undefined >> shift).to_le_bytes()[..count]);
            } else if (undefined >> shift) << (32 - 8 * count) != 0 {
                let first = byte + (undefined >> shift).trailing_zeros() / 8;
                return Err(Box::new(FaultKind::Undefined(Use::Output(self.place(first)))));
            }
            if changed != 0 || !self.excuses_repeats {
                self.claim(at, byte, context)?;
            }
            is_allowed = true;
            byte += count as u32;
        }
        if is_allowed { Ok(()) } else { Err(outside(self, address)) }
    }

    #[inline(always)]
    fn claim(&mut self, at: usize, address: u32, context: usize) -> Result<(), Stop> {
        let region = &mut self.all[at];
        let first = region.start / 4;
        if region.writers.is_empty() {
            region.writers.resize((region.end.div_ceil(4) - first) as usize, NOBODY);
        }
        match std::mem::replace(&mut region.writers[(address / 4 - first) as usize], context as u8) {
            other if other == NOBODY || usize::from(other) == context => Ok(()),
            other => Err(Box::new(FaultKind::Race {
                address: address & !3,
                other: other.into(),
                place: self.place(address),
            })),
        }
    }
}

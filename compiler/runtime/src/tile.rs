//! Runs code on a tile: writes the fields, their descriptors and guards around them, launches, and reads back.

use std::cell::RefCell;
use std::ops::Range;
use std::path::PathBuf;
use std::sync::OnceLock;

use codelet_backend_ipu::assembler::{self, Source};
use codelet_backend_ipu::simulator::{Observer, Simulator};
use codelet_backend_native::vliw::Jit;
use codelet_ir::arguments::Data;
use codelet_ir::layout::{StateLayout, pack_delta_list, pack_delta_row};
use codelet_ir::signature::{Access, Field, FieldId, Kind, Layout, Shape, Signature};
use codelet_ir::target::Target;
use codelet_ir::types::Type;
use codelet_ir::vliw;
use codelet_machine::image::Image;
use codelet_machine::{self as machine, Buffer, Contract, FaultKind, Mode, Tile};

use crate::engine::{Engine, Failure, Launch, Output, Settings, cached};
use crate::fields::lengths;
use crate::placement::{Footprint, Map};

const GUARD_BYTES: u32 = 32;
const STATE: &str = "the vertex state";

thread_local! {
    /// A tile is too large to make anew for each of many short launches.
    static TILES: RefCell<[Option<Tile>; 3]> = RefCell::default();
}

/// A linked image, ours or hand-written, ready for `sim` and `vliw`.
pub struct Code {
    pub simulator: Simulator,
    jit: OnceLock<Result<Jit, Failure>>,
}

impl Code {
    pub fn new(image: Image) -> Code {
        Code { simulator: Simulator::new(&image), jit: OnceLock::new() }
    }

    /// Assembles and links hand-written files, if there are any.
    pub fn assemble(files: &[PathBuf], options: &assembler::Options) -> Result<Option<Code>, assembler::Error> {
        let sources = files.iter().map(Source::read).collect::<Result<Vec<_>, _>>()?;
        (!sources.is_empty()).then(|| assembler::assemble(&sources, options).map(Code::new)).transpose()
    }

    pub fn image(&self) -> &Image {
        self.simulator.image()
    }

    /// The bytes of every section that the kernel's entry point reaches, if it is defined here.
    pub fn bytes(&self, signature: &Signature) -> Option<u32> {
        self.image().reached_bytes(&[&vliw::symbol(signature)])
    }

    /// Says which symbols there are, when the kernel's is not among them.
    pub fn missing(&self, signature: &Signature) -> String {
        let globals = self.image().symbols.iter().filter(|(_, symbol)| symbol.is_global).map(|(name, _)| name);
        let wanted = vliw::symbol(signature);
        let mut globals: Vec<&String> = globals.collect();
        let shared = |name: &str| name.bytes().zip(wanted.bytes()).take_while(|(a, b)| a == b).count();
        globals.sort_by_key(|name| std::cmp::Reverse(shared(name)));
        let listed: String = globals.iter().take(6).map(|name| format!("\n  it defines `{name}`")).collect();
        format!("the assembly does not define `{wanted}`, the symbol of `{}`{listed}", signature.name)
    }

    /// `engine` is `Sim` or `Vliw`.
    pub fn run(
        &self,
        signature: &Signature,
        engine: Engine,
        fields: &[Data],
        launch: &Launch,
        settings: &Settings,
    ) -> Result<Output, Failure> {
        if engine == Engine::Sim {
            return self.run_with(signature, fields, launch, settings, |tile, launch| self.simulator.run(tile, launch));
        }
        let jit = cached(&self.jit, || Jit::new(self.image()).map_err(Failure::setup))?;
        let output = self.run_with(signature, fields, launch, settings, |tile, launch| jit.run(tile, launch))?;
        Ok(Output { slots: None, supervised_clocks: None, ..output })
    }

    /// Runs on the simulator, and shows each slot to `observer`.
    pub fn observe(
        &self,
        signature: &Signature,
        fields: &[Data],
        launch: &Launch,
        settings: &Settings,
        observer: &mut dyn Observer,
    ) -> Result<Output, Failure> {
        self.run_with(signature, fields, launch, settings, |tile, launch| {
            self.simulator.observe(tile, launch, observer)
        })
    }

    /// Sets a tile up for `execute`, and reads the results.
    fn run_with(
        &self,
        signature: &Signature,
        fields: &[Data],
        launch: &Launch,
        settings: &Settings,
        execute: impl FnOnce(&mut Tile, &machine::Launch) -> Result<machine::Outcome, machine::Fault>,
    ) -> Result<Output, Failure> {
        let target = self.image().target;
        let symbol = self.image().symbols.get(&vliw::symbol(signature));
        let symbol = symbol.ok_or_else(|| Failure::Setup(self.missing(signature)))?;
        let workers = self.image().symbols.get(&vliw::workers_symbol(&vliw::symbol(signature)));
        // Hand-written code may start any function on its workers, and with no word of their stack.
        let least = workers.map_or(self.image().default_stack_bytes, |workers| workers.stack_bytes.unwrap_or(0));
        let stack = match symbol.stack_bytes {
            Some(own) if !symbol.is_supervisor => own,
            own => own.unwrap_or(0).max(least),
        };
        let supervisor_base = self.image().symbols.get(Image::SUPERVISOR_BASE).map(|base| base.address);
        let footprint =
            Footprint { image_end: self.image().end().max(supervisor_base.unwrap_or(0)), stack_bytes: stack };
        let map = Map::new(signature, fields, &launch.arrangement, target, footprint).map_err(Failure::Setup)?;
        let contents = Contents::new(signature, fields, &map, target).map_err(Failure::Setup)?;
        let words = |(slots, &descriptor): (&Vec<_>, &u64)| {
            slots.clone().into_iter().zip([descriptor as u32, (descriptor >> 32) as u32])
        };
        let call = signature.kind.convention().map(|convention| {
            (convention.clone(), convention.arguments.iter().zip(&contents.descriptors).flat_map(words).collect())
        });
        let top = supervisor_base.unwrap_or(map.supervisor_stack);
        let mode = match (call, symbol.is_supervisor) {
            (_, false) if signature.kind.is_supervised() => {
                return Err(Failure::Setup(format!(
                    "`{}` is declared `supervisor`, but its code is a worker's",
                    signature.name
                )));
            }
            (Some((convention, arguments)), true) => Mode::SupervisorFunction { stack: top, convention, arguments },
            (Some((convention, arguments)), false) => Mode::Function { convention, arguments },
            (None, true) => Mode::Supervisor { stack: top },
            (None, false) if signature.kind == Kind::MultiVertex => Mode::MultiVertex,
            (None, false) => Mode::Vertex,
        };
        let mut start = machine::Launch::new(symbol.address, mode, map.vertex_base, map.worker_bases);
        start.generators = Some(launch.generators);
        start.junk = launch.junk;
        start.fp_control = launch.options(settings).control();
        start.fp_control.0 |= settings.traps;
        start.step_limit = settings.slot_limit.unwrap_or(start.step_limit);
        let buffers = || contents.regions.iter().map(|region| region.buffer.clone()).collect();
        start.contract = (!settings.lenient).then(|| Contract {
            buffers: buffers(),
            stack,
            allows_any_read: settings.allows_any_read,
        });
        TILES.with_borrow_mut(|tiles| {
            let tile = tiles[target as usize].get_or_insert_with(|| Tile::new(target));
            contents.write(tile, target);
            let before = contents.surroundings(tile, target);
            let outcome = execute(tile, &start).map_err(failure)?;
            let fields = read_back(signature, fields, &map, tile);
            contents.check_guards(tile, target, &before).map_err(Failure::Tile)?;
            let result = signature.result_type().zip(outcome.result).map(|(ty, bits)| bits & ty.mask());
            let (slots, supervised_clocks) = (Some(outcome.slots()), outcome.supervised_clocks);
            Ok(Output { fields, result, slots, supervised_clocks, failed: !outcome.success, ..Output::default() })
        })
    }
}

fn failure(fault: machine::Fault) -> Failure {
    match fault.kind {
        FaultKind::OverRead { .. } | FaultKind::Undefined(_) | FaultKind::Race { .. } => {
            Failure::Contract(fault.to_string())
        }
        FaultKind::FloatingPoint { .. } => Failure::Trap { what: fault.without_place(), place: fault.place },
        _ => Failure::Tile(fault.to_string()),
    }
}

fn read(tile: &Tile, addresses: Range<u32>) -> &[u8] {
    tile.memory.read(addresses.start, addresses.len()).expect("buffers are placed in memory")
}

fn write(tile: &mut Tile, address: u32, bytes: &[u8]) {
    tile.memory.write(address, bytes).expect("buffers are placed in memory");
}

fn read_back(signature: &Signature, fields: &[Data], map: &Map, tile: &Tile) -> Vec<Data> {
    let mut fields = fields.to_vec();
    for (index, data) in fields.iter_mut().enumerate().filter(|(index, _)| signature.fields[*index].is_written()) {
        for (row, &address) in data.rows_mut().iter_mut().zip(&map.rows[index]) {
            let end = address + row.len() as u32;
            row.copy_from_slice(read(tile, address..end));
        }
    }
    fields
}

/// Everything that a launch is given in memory.
struct Contents {
    regions: Vec<Region>,
    /// What the vertex state or the arguments hold for each field.
    descriptors: Vec<u64>,
}

struct Region {
    buffer: Buffer,
    bytes: Vec<u8>,
    ty: Type,
}

impl Region {
    fn new(name: String, address: u32, bytes: Vec<u8>, access: Access, ty: Type) -> Region {
        Region { buffer: Buffer { name, address, size: bytes.len() as u32, access }, bytes, ty }
    }

    fn with_guards(&self, target: Target) -> Range<u32> {
        let Buffer { address, size, .. } = self.buffer;
        // Only the vertex state lies so near the start of a memory element that its guard could reach the image.
        let before = if self.buffer.name == STATE { 4 } else { GUARD_BYTES };
        address - before..(address + size + GUARD_BYTES).min(target.memory().end)
    }

    /// Signalling NaNs beside floats, and mixed bytes beside integers.
    fn guard(&self, address: u32) -> u8 {
        match self.ty {
            Type::F16 => [0x01, 0x7D][address as usize % 2],
            Type::F32 => [0x01, 0x7D, 0xA0, 0x7F][address as usize % 4],
            _ => (address.wrapping_mul(0x9E37_79B9) >> 24) as u8,
        }
    }
}

impl Contents {
    fn new(signature: &Signature, fields: &[Data], map: &Map, target: Target) -> Result<Contents, String> {
        let mut contents = Contents { regions: Vec::new(), descriptors: Vec::new() };
        let layout = StateLayout::of(signature);
        let mut state = vec![0xA5; layout.size as usize];
        for (index, (field, data)) in signature.fields.iter().zip(fields).enumerate() {
            let descriptor = contents.add(field, data, &map.rows[index], map.tables[index], target);
            let descriptor = descriptor
                .ok_or_else(|| format!("the layout of `{}` cannot hold its address or length", field.name))?;
            let size = field.state_size() as usize;
            state[layout.offset(FieldId(index as u32)) as usize..][..size]
                .copy_from_slice(&descriptor.to_le_bytes()[..size]);
            contents.descriptors.push(descriptor);
        }
        if signature.kind.convention().is_none() {
            contents.regions.push(Region::new(STATE.into(), map.vertex_base, state, Access::In, Type::U32));
        }
        Ok(contents)
    }

    /// Adds a field's rows and table, and returns its descriptor.
    fn add(&mut self, field: &Field, data: &Data, addresses: &[u32], table: u32, target: Target) -> Option<u64> {
        for (number, (row, &address)) in data.rows().iter().zip(addresses).enumerate() {
            let name = if let Data::Rows(_) = data { format!("{}[{number}]", field.name) } else { field.name.clone() };
            self.regions.push(Region::new(name, address, row.clone(), field.access, field.ty));
        }
        let (lengths, base) = (lengths(field, data), target.memory().start);
        let (outer, inner) = match (&field.shape, data) {
            (_, Data::Member(bits)) if field.ty.is_signed() => return Some((field.ty.integer(*bits) as u32).into()),
            (_, Data::Member(bits)) => return Some((*bits).into()),
            (Shape::Rows { outer, inner }, _) => (outer.layout, inner.layout),
            _ => return field.outer_layout()?.pack(addresses[0], lengths[0], base),
        };
        let (first, mut entries) = (addresses.first().copied().unwrap_or(table & !7), Vec::new());
        for (&address, &length) in addresses.iter().zip(&lengths) {
            let entry = match inner {
                Layout::DeltaElements => pack_delta_row(address - first, length, field.align)?.into(),
                _ => inner.pack(address, length, base)?,
            };
            entries.extend(&entry.to_le_bytes()[..inner.entry_size() as usize]);
        }
        self.regions.push(Region::new(format!("the table of {}", field.name), table, entries, Access::In, Type::U32));
        match outer {
            Layout::DeltaElements => pack_delta_list(first, table, lengths.len() as u32),
            _ => outer.pack(table, lengths.len() as u32, base),
        }
    }

    /// Guards go first, since packed buffers lie on each other's.
    fn write(&self, tile: &mut Tile, target: Target) {
        for region in &self.regions {
            let (all, Buffer { address, size, .. }) = (region.with_guards(target), &region.buffer);
            for side in [all.start..*address, address + size..all.end] {
                write(tile, side.start, &side.map(|address| region.guard(address)).collect::<Vec<u8>>());
            }
        }
        self.regions.iter().for_each(|region| write(tile, region.buffer.address, &region.bytes));
    }

    fn surroundings(&self, tile: &Tile, target: Target) -> Vec<Vec<u8>> {
        self.regions.iter().map(|region| read(tile, region.with_guards(target)).to_vec()).collect()
    }

    /// Puts the outputs back as they were, after which nothing may differ from `before`.
    fn check_guards(&self, tile: &mut Tile, target: Target, before: &[Vec<u8>]) -> Result<(), String> {
        for region in self.regions.iter().filter(|region| region.buffer.access != Access::In) {
            write(tile, region.buffer.address, &region.bytes);
        }
        for (region, before) in self.regions.iter().zip(before) {
            let after = read(tile, region.with_guards(target));
            if after != before {
                let position = before.iter().zip(after).take_while(|(a, b)| a == b).count();
                let Buffer { name, address, size, .. } = &region.buffer;
                let offset = position as i64 - i64::from(address - region.with_guards(target).start);
                let what = if (0..i64::from(*size)).contains(&offset) { "read-only" } else { "guard" };
                let (old, new) = (before[position], after[position]);
                return Err(format!(
                    "the {what} byte at offset {offset} of `{name}` changed from {old:#04x} to {new:#04x}"
                ));
            }
        }
        Ok(())
    }
}

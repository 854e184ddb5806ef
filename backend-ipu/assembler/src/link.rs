//! Places the sections of all objects, gives symbols their addresses and checks what depends on those.
//!
//! Code lies from the start of memory in the order given. Data follows in memory elements of its own, since a load
//! from the bank that code is fetched from may clash.

use crate::error::{Error, Line, excerpt};
use crate::expr::{Expr, Unknown, Value};
use crate::gnu::immediate;
use crate::limits::Budget;
use crate::object::{self, Binding, Definition, Object, OpenOperand, Slot, enter, store};
use crate::{Assembly, Options};
use codelet_ir::isa::{Lane, Opcode};
use codelet_ir::target::Target;
use codelet_ir::vliw::Bundle;
use codelet_machine::image::{Image, Section, Symbol};
use rustc_hash::FxHashMap;
use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};

type Placement = Vec<Vec<Option<(usize, u32)>>>;

struct Linker<'a> {
    objects: &'a [Object],
    options: &'a Options,
    /// For each object's each section: its index in the image and its address, if it is loaded.
    placed: Placement,
    /// Each section of the image as it was assembled, and its address.
    by_index: FxHashMap<usize, (&'a object::Section, u32)>,
    /// The object and the symbol that define each global name.
    globals: FxHashMap<&'a str, (usize, usize)>,
    /// The sections that evaluation has met since this was last emptied.
    met: RefCell<BTreeSet<usize>>,
    /// The first symbol that each section of the image lacks.
    undefined: RefCell<BTreeMap<usize, Error>>,
    budget: Budget,
}

pub fn link(objects: Vec<Object>, files: Vec<String>, options: &Options) -> Result<Assembly, Error> {
    let mut image = Image { target: options.target, files, ..Image::default() };
    let placed = place(&objects, &mut image)?;
    let sections = objects.iter().flat_map(|object| &object.sections).zip(placed.iter().flatten());
    let by_index =
        sections.filter_map(|(section, at)| at.map(|(index, address)| (index, (section, address)))).collect();
    let linker = Linker {
        objects: &objects,
        options,
        placed,
        by_index,
        globals: globals(&objects)?,
        met: RefCell::default(),
        undefined: RefCell::default(),
        budget: Budget::new(),
    };
    let (labels, padding, entries) = Default::default();
    let remarks = objects.iter().flat_map(|object| object.remarks.clone()).collect();
    let mut assembly = Assembly { image, labels, padding, entries, remarks };
    for (unit, object) in objects.iter().enumerate() {
        for (section, &placed) in object.sections.iter().zip(&linker.placed[unit]) {
            let Some((index, address)) = placed else { continue };
            linker.fill(unit, section, index, &mut assembly)?;
            check_repeats(section, address, &assembly.image)?;
        }
    }
    (0..objects.len()).for_each(|unit| linker.publish_symbols(unit, &mut assembly));
    report_undefined(linker.undefined.take(), &mut assembly)?;
    Ok(assembly)
}

/// Poplar's linker drops the sections that no global symbol reaches, so there a missing symbol is only a warning.
fn report_undefined(undefined: BTreeMap<usize, Error>, assembly: &mut Assembly) -> Result<(), Error> {
    let image = &assembly.image;
    let roots: Vec<_> = image.symbols.values().filter(|symbol| symbol.is_global).map(|symbol| symbol.section).collect();
    let is_fragment = roots.is_empty();
    let reached = image.reached_sections(roots);
    for (section, mut error) in undefined {
        if is_fragment || reached[section] {
            return Err(error);
        }
        error.message += ", but nothing uses this section";
        assembly.remarks.push(*error);
    }
    Ok(())
}

fn place(objects: &[Object], image: &mut Image) -> Result<Placement, Error> {
    let mut placed: Vec<_> = objects.iter().map(|object| vec![None; object.sections.len()]).collect();
    let target = image.target;
    let mut next = target.memory().start;
    for (is_code, end) in [(true, target.plain_region().end), (false, target.memory().end)] {
        for (unit, object) in objects.iter().enumerate() {
            let loaded = object.sections.iter().enumerate().filter(|(_, section)| section.is_loaded);
            for (index, section) in loaded.filter(|(_, section)| section.is_code == is_code) {
                let address = next.next_multiple_of(section.align);
                next = address + section.size;
                if next > end {
                    let (name, memory) = (excerpt(&section.name), if is_code { "executable memory" } else { "memory" });
                    return Err(section.origin.error(format!("section `{name}` does not fit in the tile's {memory}")));
                }
                placed[unit][index] = Some((image.sections.len(), address));
                let (name, size, data) = (section.name.clone(), section.size, section.data.clone());
                image.sections.push(Section { name, address, size, is_code, data, references: Vec::new() });
            }
        }
        next = next.next_multiple_of(Target::BANK_BYTES);
    }
    Ok(placed)
}

fn globals(objects: &[Object]) -> Result<FxHashMap<&str, (usize, usize)>, Error> {
    let mut globals: FxHashMap<&str, (usize, usize)> = FxHashMap::default();
    for binding in [Binding::Global, Binding::Weak] {
        for (unit, object) in objects.iter().enumerate() {
            for (index, symbol) in object.symbols.all.iter().enumerate().filter(|(_, symbol)| symbol.binding == binding)
            {
                let Some((_, at)) = &symbol.definition else { continue };
                let first = *globals.entry(&symbol.name).or_insert((unit, index));
                if binding == Binding::Global
                    && first != (unit, index)
                    && let Some((_, first)) = &objects[first.0].symbols.all[first.1].definition
                {
                    return Err(at.error(format!("`{}` is already defined, at {first}", excerpt(&symbol.name))));
                }
            }
        }
    }
    Ok(globals)
}

impl Linker<'_> {
    fn address(&self, unit: usize, value: Value) -> Value {
        let Some(section) = value.section else { return value };
        let Some((index, address)) = self.placed[unit][section] else { return Value::number(value.offset) };
        self.met.borrow_mut().insert(index);
        Value::number(value.offset.wrapping_add(address.into()))
    }

    fn evaluate(&self, unit: usize, expr: &Expr, depth: usize) -> Result<Value, Unknown> {
        enter(expr, &self.budget, depth)?;
        expr.evaluate(&mut |index| self.symbol(unit, index, depth), &mut |value| self.address(unit, value))
    }

    fn symbol(&self, unit: usize, index: usize, depth: usize) -> Result<Value, Unknown> {
        let symbol = &self.objects[unit].symbols.all[index];
        let is_own = symbol.definition.is_some() && symbol.binding != Binding::Weak;
        let global = if is_own { None } else { self.globals.get(&*symbol.name).copied() };
        let (unit, index) = global.unwrap_or((unit, index));
        match &self.objects[unit].symbols.all[index].definition {
            Some((Definition::Label(value) | Definition::Value(value), _)) => Ok(self.address(unit, *value)),
            Some((Definition::Later(expr), _)) => self.evaluate(unit, expr, depth + 1),
            None if symbol.name.starts_with(|c: char| c.is_ascii_digit()) => Err(Unknown::Never(format!(
                "no label `{}:` follows this line",
                excerpt(symbol.name.trim_end_matches('f'))
            ))),
            None if symbol.binding == Binding::Weak => Ok(Value::number(0)),
            None if symbol.name.starts_with(".L") => Err(Unknown::Never(not_defined(&symbol.name))),
            None if self.options.allow_undefined => Err(Unknown::NotYet),
            None => Err(Unknown::Undefined(symbol.name.clone())),
        }
    }

    /// `None` if it needs a symbol that is missing.
    fn resolve(&self, unit: usize, section: usize, expr: &Expr, line: &Line) -> Result<Option<i64>, Error> {
        match self.evaluate(unit, expr, 0) {
            Ok(value) => Ok(Some(value.offset)),
            Err(Unknown::NotYet) => Ok(None),
            Err(Unknown::Undefined(name)) => {
                self.undefined.borrow_mut().entry(section).or_insert_with(|| line.error(not_defined(&name)));
                Ok(None)
            }
            Err(Unknown::Never(message)) => Err(line.error(message)),
        }
    }

    /// Puts a section's code and data into the image, with every open value closed.
    fn fill(&self, unit: usize, section: &object::Section, index: usize, assembly: &mut Assembly) -> Result<(), Error> {
        self.met.take();
        let start = assembly.image.sections[index].address;
        for Slot { offset, bundle, open, is_padding, .. } in &section.slots {
            let mut bundle = bundle.clone();
            for operand in open {
                let Some(value) = self.resolve(unit, index, &operand.value, &operand.line)? else { continue };
                self.close(&mut bundle, operand, value).map_err(|message| operand.line.error(message))?;
                assembly.entries.insert(value as u32);
            }
            assembly.image.code.insert(start + offset, bundle);
            assembly.padding.extend(is_padding.then_some(start + offset));
        }
        let placed = &mut assembly.image.sections[index];
        for data in &section.open_data {
            let value = self.resolve(unit, index, &data.value, &data.line)?.unwrap_or(0);
            store(&mut placed.data[data.offset as usize..][..data.bytes], value)
                .map_err(|message| data.line.error(message))?;
            assembly.entries.insert(value as u32);
        }
        placed.references = self.met.take().into_iter().filter(|&other| other != index).collect();
        Ok(())
    }

    fn close(&self, bundle: &mut Bundle, operand: &OpenOperand, value: i64) -> Result<(), String> {
        let op = if operand.lane == Lane::Main { &mut bundle.main } else { &mut bundle.aux };
        let instr = &mut op.as_mut().expect("an open operand belongs to an instruction").instr;
        let target = self.options.target;
        let value = match instr.opcode {
            // `run` counts words from the start of memory.
            Opcode::Run => value.wrapping_sub(target.memory().start.into()) / 4,
            Opcode::Rpt if !(0..Target::MAX_REPEAT_BODY as i64).contains(&value) => {
                return Err(format!("an `rpt` body is 1 to 256 bundles, not {}", value.saturating_add(1)));
            }
            _ => value,
        };
        instr.operands[operand.position] = immediate(value)?;
        instr.check(target).map(drop)
    }

    /// The mode of the first instruction from `address` on: `popc` writes `.supervisor` after a function's label.
    fn is_supervisor(&self, section: usize, address: u32) -> bool {
        let (section, start) = self.by_index[&section];
        let from = section.slots.partition_point(|slot| start + slot.offset < address);
        section.slots[from..].iter().find(|slot| !slot.is_padding).is_some_and(|slot| slot.is_supervisor)
    }

    fn publish_symbols(&self, unit: usize, assembly: &mut Assembly) {
        let object = &self.objects[unit];
        for (index, symbol) in object.symbols.all.iter().enumerate() {
            let Some((definition, _)) = &symbol.definition else { continue };
            let is_global = self.globals.get(&*symbol.name) == Some(&(unit, index));
            let is_number = symbol.name.starts_with(|c: char| c.is_ascii_digit());
            if is_number
                || (!is_global && !matches!(definition, Definition::Label(_)))
                || (symbol.binding == Binding::Weak && !is_global)
            {
                continue;
            }
            self.met.take();
            let address = self.symbol(unit, index, 0).ok().and_then(|value| u32::try_from(value.offset).ok());
            let (Some(address), Some(&section)) = (address, self.met.take().first()) else { continue };
            assembly.labels.entry(address).or_default().push(symbol.name.clone());
            assembly.entries.extend(is_global.then_some(address));
            let declared = |name| object.stack_usage.get(name).copied();
            let stack_bytes = declared(&symbol.name).or_else(|| declared(&assembly.image.sections[section].name));
            let is_supervisor = self.is_supervisor(section, address);
            let is_shadowed =
                self.globals.contains_key(&*symbol.name) || assembly.image.symbols.contains_key(&symbol.name);
            if is_global || !(is_shadowed || symbol.name.starts_with(".L")) {
                assembly
                    .image
                    .symbols
                    .insert(symbol.name.clone(), Symbol { address, section, is_global, is_supervisor, stack_bytes });
            }
        }
    }
}

fn not_defined(name: &str) -> String {
    format!("`{}` is not defined", excerpt(name))
}

fn check_repeats(section: &object::Section, start: u32, image: &Image) -> Result<(), Error> {
    for (index, slot) in section.slots.iter().enumerate().filter(|(_, slot)| slot.is_checked) {
        let head = &image.code[&(start + slot.offset)];
        let Some(rpt) = head.main.as_ref().filter(|op| op.instr.opcode == Opcode::Rpt) else { continue };
        let mut next = slot.offset + head.bytes();
        if section.align < 8 {
            return Err(slot
                .origin
                .error("an `rpt` needs a section that is aligned to 8 bytes: add `.align 8` at its start"));
        } else if !next.is_multiple_of(8) {
            let fix = if head.is_pair() { "put a `nop` before the bundle" } else { "bundle the `rpt` with `fnop`" };
            return Err(slot
                .origin
                .error(format!("the body of this `rpt` does not start on an 8-byte boundary: {fix}")));
        }
        for ahead in 0..=rpt.instr.operands[1].imm().unwrap_or(0) as usize {
            let inside = section.slots.get(index + 1 + ahead).filter(|inside| inside.offset == next);
            let inside =
                inside.ok_or_else(|| slot.origin.error("the body of this `rpt` runs past the end of the code"))?;
            inside.bundle.check_repeatable().map_err(|message| inside.origin.error(message))?;
            next += 8;
        }
    }
    Ok(())
}

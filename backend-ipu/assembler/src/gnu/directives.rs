//! Directives for sections, symbols, alignment, data and the checks of Graphcore's assembler.

use super::Assembler;
use super::instructions::half_literal;
use super::text::{comma_separated, unquoted};
use crate::error::{Line, excerpt};
use crate::expr::unquote;
use crate::object::{Binding, OpenData, Slot, store};
use crate::preprocess::quoted_length;
use codelet_ir::isa::{Instr, Lane};
use codelet_ir::vliw::{Bundle, Op};

/// Directives that say nothing about what runs.
const IGNORED: [&str; 13] = [
    ".type",
    ".extern",
    ".file",
    ".loc",
    ".ident",
    ".hidden",
    ".protected",
    ".internal",
    ".addrsig",
    ".addrsig_sym",
    ".print",
    // A register group or an address that does not exist cannot be run, so it is refused in any case.
    ".allow_invalid_operands",
    ".error_on_invalid_operands",
];

impl Assembler {
    pub(super) fn directive(&mut self, name: &str, text: &str, line: &Line) -> Result<(), String> {
        if self.macro_directive(name, text, &line.origin)? || self.switch(name) {
            return Ok(());
        }
        let arguments = comma_separated(text);
        match (name, &arguments[..]) {
            _ if IGNORED.contains(&name) || name.starts_with(".cfi_") => {}
            (".size", [_, _]) => {}
            (".error" | ".err" | ".abort", _) => return Err(format!("{name} {}", excerpt(text))),
            (".warning", _) => self.object.remarks.push(*line.origin.error(excerpt(unquoted(text)))),
            (".equiv", [symbol, _]) if self.object.symbols.find_defined(symbol).is_some() => {
                return Err(format!("`{}` is already defined", excerpt(symbol)));
            }
            (".equ" | ".set" | ".equiv", [symbol, value]) => self.assign(symbol, value, &line.origin)?,
            (".globl" | ".global" | ".weak" | ".local", [_, ..]) => {
                for symbol in arguments {
                    let index = self.object.symbols.named(unquoted(symbol));
                    self.object.symbols.all[index].binding = match name {
                        ".weak" => Binding::Weak,
                        ".local" => Binding::Local,
                        _ => Binding::Global,
                    };
                }
            }
            (".codelet_stack_usage", [bytes, symbol]) => {
                let bytes = u32::try_from(self.constant(bytes)?).map_err(|_| "the stack usage is out of range")?;
                self.object.stack_usage.insert(unquoted(symbol).into(), bytes);
            }
            _ => {
                self.outside_bundle("this directive")?;
                self.layout_directive(name, &arguments, line)?;
            }
        }
        Ok(())
    }

    fn switch(&mut self, name: &str) -> bool {
        let switches = &mut self.switches;
        match name {
            ".worker" | ".supervisor" => switches.supervisor = name == ".supervisor",
            ".allow_optimizations" => switches.optimize = true,
            ".allow_invalid_repeat" => switches.any_repeat = true,
            ".allow_invalid_execution_mode" | ".error_on_invalid_execution_mode" => {
                switches.any_mode = name.starts_with(".allow")
            }
            ".warn_on_invalid_bundles" | ".error_on_invalid_bundles" => switches.any_bundle = name.starts_with(".warn"),
            _ => return false,
        }
        true
    }

    fn layout_directive(&mut self, name: &str, arguments: &[&str], line: &Line) -> Result<(), String> {
        match (name, arguments) {
            (".text" | ".data" | ".bss" | ".rodata", []) => self.enter_section(name, name == ".text", &line.origin),
            (".section" | ".pushsection", [section, rest @ ..]) => {
                if name == ".pushsection" {
                    self.section_stack.push(self.section);
                }
                self.named_section(unquoted(section), rest.first().copied(), line);
            }
            (".comm" | ".lcomm", [symbol, size, boundary @ ..]) if boundary.len() <= 1 => {
                let (size, boundary) = (self.constant(size)?, self.optional(boundary.first())?);
                let sections = (self.section, self.previous_section);
                self.enter_section(".bss", false, &line.origin);
                self.align(boundary.unwrap_or(8), None, None, line)?;
                self.label(symbol, &line.origin)?;
                self.fill(size, 1, 0, line)?;
                (self.section, self.previous_section) = sections;
                // Files that name one common symbol share it.
                if name == ".comm" {
                    self.directive(".weak", symbol, line)?;
                }
            }
            (".popsection", []) => self.section = self.section_stack.pop().ok_or("no `.pushsection` is open")?,
            (".previous", []) => std::mem::swap(&mut self.section, &mut self.previous_section),
            (".align" | ".balign" | ".p2align", [boundary, rest @ ..]) if rest.len() <= 2 => {
                let boundary = self.constant(boundary)?;
                let bytes = if name == ".p2align" { 1 << boundary.clamp(0, 32) } else { boundary };
                let (fill, most) = (self.optional(rest.first())?, self.optional(rest.get(1))?);
                self.align(bytes, fill, most, line)?;
            }
            (".space" | ".skip" | ".zero", [count, rest @ ..]) if rest.len() <= 1 => {
                let (count, fill) = (self.constant(count)?, self.optional(rest.first())?);
                self.fill(count, 1, fill.unwrap_or(0), line)?;
            }
            (".fill", [count, rest @ ..]) if rest.len() <= 2 => {
                let (count, size, value) =
                    (self.constant(count)?, self.optional(rest.first())?, self.optional(rest.get(1))?);
                self.fill(count, size.unwrap_or(1), value.unwrap_or(0), line)?;
            }
            _ => return self.data_directive(name, arguments, line),
        }
        Ok(())
    }

    fn named_section(&mut self, name: &str, flags: Option<&str>, line: &Line) {
        let flags = flags.filter(|flags| flags.starts_with('"'));
        let has_flag = |flag| flags.is_some_and(|flags| flags.contains(flag));
        let is_of = |family| name.strip_prefix(family).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'));
        let is_new = !self.sections_by_name.contains_key(name);
        let is_code = has_flag('x') || is_of(".text");
        self.enter_section(name, is_code, &line.origin);
        if is_new && flags.is_some() {
            self.current().is_loaded = is_code || has_flag('a') || [".data", ".rodata", ".bss"].into_iter().any(is_of);
        }
    }

    fn data_directive(&mut self, name: &str, arguments: &[&str], line: &Line) -> Result<(), String> {
        if arguments.is_empty() {
            return Err(unknown(name));
        }
        for &text in arguments {
            match name {
                ".byte" => self.integer(1, text, line)?,
                ".short" | ".hword" | ".2byte" | ".half" => self.integer(2, text, line)?,
                ".int" | ".long" | ".word" | ".4byte" => self.integer(4, text, line)?,
                ".quad" | ".8byte" => self.integer(8, text, line)?,
                ".uleb128" | ".sleb128" => {
                    let value = self.constant(text)?;
                    self.emit(&leb128(value, name == ".sleb128"), line)?;
                }
                ".float" | ".single" => {
                    let value: f32 = text.parse().map_err(|_| format!("`{}` is not a number", excerpt(text)))?;
                    self.emit(&value.to_le_bytes(), line)?;
                }
                ".ascii" | ".asciz" | ".string" => {
                    if quoted_length(text) != Some(text.len()) {
                        return Err(format!("`{name}` takes quoted strings"));
                    }
                    self.emit(&unquote(text), line)?;
                    self.emit(if name == ".ascii" { &[] } else { &[0] }, line)?;
                }
                _ => return Err(unknown(name)),
            }
        }
        Ok(())
    }

    fn optional(&mut self, text: Option<&&str>) -> Result<Option<i64>, String> {
        text.filter(|text| !text.is_empty()).map(|text| self.constant(text)).transpose()
    }

    fn emit(&mut self, bytes: &[u8], line: &Line) -> Result<(), String> {
        let offset = self.grow(bytes.len() as u64, &line.origin)?;
        let data = &mut self.current().data;
        data.resize(offset as usize, 0);
        data.extend(bytes);
        Ok(())
    }

    fn integer(&mut self, size: usize, text: &str, line: &Line) -> Result<(), String> {
        if let Some(bits) = half_literal(text) {
            return self.fill(1, size as i64, bits, line);
        }
        let value = self.expression(text)?;
        let known = self.number(&value)?;
        if known.is_none() {
            self.budget.spend(line.text.len())?;
            let offset = self.current().size;
            self.current().open_data.push(OpenData { offset, bytes: size, value, line: line.clone() });
        }
        self.fill(1, size as i64, known.unwrap_or(0), line)
    }

    fn fill(&mut self, count: i64, size: i64, value: i64, line: &Line) -> Result<(), String> {
        if count < 0 || !(1..=8).contains(&size) {
            return Err("the count is negative, or the size is not 1 to 8 bytes".into());
        }
        let mut unit = vec![0; size as usize];
        store(&mut unit, value)?;
        (0..count).try_for_each(|_| self.emit(&unit, line))
    }

    /// Pads code with `nop`s, which run if execution comes this way.
    fn align(&mut self, boundary: i64, fill: Option<i64>, most: Option<i64>, line: &Line) -> Result<(), String> {
        let boundary = u32::try_from(boundary).ok().map(|bytes| bytes.max(1));
        let boundary = boundary.filter(|&bytes| bytes.is_power_of_two() && bytes <= 1 << 16);
        let boundary = boundary.ok_or("an alignment is a power of two, of at most 65536 bytes")?;
        let section = self.current();
        section.align = section.align.max(boundary);
        let gap = i64::from(section.size.next_multiple_of(boundary) - section.size);
        if most.is_some_and(|most| gap > most) {
            return Ok(());
        } else if !section.is_code || fill.is_some() {
            return self.fill(gap, 1, fill.unwrap_or(0), line);
        }
        self.fill(gap % 4, 1, 0, line)?;
        for _ in 0..gap / 4 {
            let offset = self.grow(4, &line.origin)?;
            let bundle = Bundle::lone(Op::new(Instr::nop(Lane::Main), line.origin.position()));
            let origin = line.origin.clone();
            self.current().slots.push(Slot {
                offset,
                bundle,
                open: Vec::new(),
                origin,
                is_padding: true,
                is_supervisor: false,
                is_checked: true,
            });
        }
        Ok(())
    }
}

/// Seven bits a byte, lowest first. The top bit says that more follow.
fn leb128(value: i64, is_signed: bool) -> Vec<u8> {
    let mut rest = if is_signed { i128::from(value) } else { i128::from(value as u64) };
    let last = if is_signed { -64..64 } else { 0..128 };
    let mut bytes = Vec::new();
    while !last.contains(&rest) {
        bytes.push(rest as u8 | 0x80);
        rest >>= 7;
    }
    bytes.push(rest as u8 & 0x7F);
    bytes
}

fn unknown(name: &str) -> String {
    format!("unknown directive `{}`, or the wrong arguments for it", excerpt(name))
}

//! A linked program, as the simulator and the JIT run it.
//!
//! In:  a VLIW module, or (in the assembler) text.
//! Out: decoded bundles by address, and data. Instructions are never encoded, so code reads as zeros.

mod flow;

pub use flow::{Node, needed_after};

use codelet_ir::isa::{Label, Lane, Opcode, Operand};
use codelet_ir::target::Target;
use codelet_ir::types::Position;
use codelet_ir::vliw::{Bundle, Function, Item, Module, Op, workers_symbol};
use rustc_hash::FxHashMap;
use std::collections::BTreeMap;
use std::ops::Range;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Image {
    pub target: Target,
    /// Indexed by the `Position::file` of each instruction.
    pub files: Vec<String>,
    /// What issues at each address. Every label is now the `Operand::Imm` of a byte address, and an `rpt` is an
    /// ordinary instruction whose second operand is one less than the bundles of its body.
    pub code: BTreeMap<u32, Bundle>,
    /// In order of address: code from the start of memory, then data in memory elements of its own.
    pub sections: Vec<Section>,
    pub symbols: BTreeMap<String, Symbol>,
    /// The stack for an entry point that declares none.
    pub default_stack_bytes: u32,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Section {
    pub name: String,
    pub address: u32,
    pub size: u32,
    pub is_code: bool,
    /// The first `data.len()` bytes of the section; the rest are zero.
    pub data: Vec<u8>,
    /// The other sections whose addresses this one uses.
    pub references: Vec<usize>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Symbol {
    pub address: u32,
    /// An index into `Image::sections`.
    pub section: usize,
    pub is_global: bool,
    /// Whether the code there stands under `.supervisor`.
    pub is_supervisor: bool,
    /// The stack usage declared for the symbol or for its section.
    pub stack_bytes: Option<u32>,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum LinkError {
    #[error("`{symbol}` uses the label {label}, which it does not define")]
    UndefinedLabel { symbol: String, label: Label },
    #[error("`{0}` is defined twice")]
    DuplicateSymbol(String),
    #[error("the code does not fit in the {0} bytes of executable memory")]
    TooLarge(usize),
}

impl Image {
    /// If this symbol is defined, the supervisor's stack must end there: `popc`'s stack check measures from it.
    pub const SUPERVISOR_BASE: &str = "__supervisor_base";

    /// Links a module without printing it. The layout is the one that the assembler gives to its text.
    pub fn from_module(module: &Module) -> Result<Image, LinkError> {
        let mut image = Image { target: module.target, files: module.files.clone(), ..Image::default() };
        for function in &module.functions {
            image.append(function)?;
        }
        Ok(image)
    }

    fn append(&mut self, function: &Function) -> Result<(), LinkError> {
        let (start, size) = (self.end().next_multiple_of(8), function.bytes());
        let region = self.target.plain_region();
        if start + size > region.end {
            return Err(LinkError::TooLarge(region.len()));
        }
        let labels: FxHashMap<Label, u32> = function
            .placed_items()
            .filter_map(
                |(offset, item)| if let Item::Label(label) = item { Some((*label, start + offset)) } else { None },
            )
            .collect();
        let mut address = start + function.entry_offset();
        let mut symbol = Symbol {
            address,
            section: self.sections.len(),
            is_global: true,
            is_supervisor: false,
            stack_bytes: Some(function.stack_bytes),
        };
        if let Some((offset, stack_bytes)) = function.supervisor() {
            self.symbols.insert(workers_symbol(&function.symbol), Symbol { is_global: false, ..symbol });
            symbol = Symbol { address: start + offset, is_supervisor: true, stack_bytes: Some(stack_bytes), ..symbol };
        }
        if self.symbols.insert(function.symbol.clone(), symbol).is_some() {
            return Err(LinkError::DuplicateSymbol(function.symbol.clone()));
        }
        self.code.extend(function.padded.then(|| (start, Bundle::lone(Op::nop(Lane::Main)))));
        let mut last_place = Position::default();
        for mut bundle in function.items.iter().flat_map(Item::bundles) {
            // Padding has no source, and goes with its neighbour.
            last_place = bundle.ops().map(|op| op.at).find(|at| at.line > 0).unwrap_or(last_place);
            bundle.ops_mut().filter(|op| op.at.line == 0).for_each(|op| op.at = last_place);
            for operand in bundle.ops_mut().flat_map(|op| &mut op.instr.operands) {
                if let Operand::Label(label) = *operand {
                    let undefined = || LinkError::UndefinedLabel { symbol: function.symbol.clone(), label };
                    *operand = Operand::Imm(*labels.get(&label).ok_or_else(undefined)? as i32);
                }
            }
            let bytes = bundle.bytes();
            self.code.insert(address, bundle);
            address += bytes;
        }
        let name = format!(".text.{}", function.symbol);
        self.sections.push(Section { name, address: start, size, is_code: true, ..Section::default() });
        Ok(())
    }

    /// Gives each instruction the place in the source that it has in `twin`, which is the same code.
    pub fn take_places(&mut self, twin: &Image) {
        self.files.clone_from(&twin.files);
        for (address, bundle) in &mut self.code {
            let mut places = twin.code.get(address).into_iter().flat_map(Bundle::ops).map(|op| op.at);
            bundle.ops_mut().for_each(|op| op.at = places.next().unwrap_or_default());
        }
    }

    /// The body of each `rpt`, by the address of that instruction.
    pub fn repeat_bodies(&self) -> impl Iterator<Item = (u32, Range<u32>)> {
        self.code.iter().filter_map(|(&address, bundle)| {
            let rpt = bundle.main.as_ref().filter(|op| op.instr.opcode == Opcode::Rpt)?;
            let (more, first) = (rpt.instr.operands.last()?.imm()? as u32, address + bundle.bytes());
            Some((address, first..first + 8 * (more + 1)))
        })
    }

    /// The first address past every section.
    pub fn end(&self) -> u32 {
        self.sections.last().map_or(self.target.memory().start, |section| section.address + section.size)
    }

    /// The sizes of the sections that any of `symbols` reaches, padding included. `None` if one is not defined.
    pub fn reached_bytes(&self, symbols: &[&str]) -> Option<u32> {
        let roots = symbols.iter().map(|&name| Some(self.symbols.get(name)?.section)).collect::<Option<_>>()?;
        let sections = self.sections.iter().zip(self.reached_sections(roots));
        Some(sections.filter(|&(_, is_reached)| is_reached).map(|(section, _)| section.size).sum())
    }

    /// For each section, whether it is one of `roots` or one that they lead to.
    pub fn reached_sections(&self, roots: Vec<usize>) -> Vec<bool> {
        let (mut pending, mut reached) = (roots, vec![false; self.sections.len()]);
        while let Some(index) = pending.pop() {
            if !std::mem::replace(&mut reached[index], true) {
                pending.extend(&self.sections[index].references);
            }
        }
        reached
    }

    /// `file:line`, with a second line if the halves of the bundle come from two.
    pub fn describe_bundle(&self, bundle: &Bundle) -> String {
        match bundle.ops().map(|op| op.at).collect::<Vec<_>>()[..] {
            [main, aux] if main.file != aux.file => format!("{},{}", self.describe(main), self.describe(aux)),
            [main, aux] if main.line != aux.line => format!("{},{}", self.describe(main), aux.line),
            [first, ..] => self.describe(first),
            [] => String::new(),
        }
    }

    /// `file:line`, for a message.
    pub fn describe(&self, at: Position) -> String {
        format!("{}:{}", self.files.get(at.file as usize).map_or("?", String::as_str), at.line)
    }
}

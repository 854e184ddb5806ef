//! The VLIW IR: scheduled code over real registers.
//!
//! It is exact. What a function holds is what is emitted, word for word: nobody adds padding, expands a macro or
//! reorders it later, so sizes and slot counts can be read from it.

mod parse;
mod print;
mod symbol;
mod verify;

pub use parse::{ParseError, parse, parse_verified};
pub use symbol::{canonical_class, former_symbol, is_symbol, mangle, symbol, workers_symbol};
pub use verify::{VerifyError, verify};

use crate::isa::{Instr, Label, Lane, Opcode, Operand};
use crate::signature::Kind;
use crate::target::Target;
use crate::types::Position;
use std::fmt;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Module {
    pub target: Target,
    /// The names of the source files, indexed by `Position::file`.
    pub files: Vec<String>,
    pub functions: Vec<Function>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Function {
    /// See [`symbol`].
    pub symbol: String,
    pub kind: Kind,
    /// The stack that a worker uses, not counting the scratch area.
    pub stack_bytes: u32,
    /// Whether the entry lies at 4 modulo 8, behind one word that never runs. Otherwise it is aligned to 8.
    pub padded: bool,
    pub items: Vec<Item>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Item {
    Label(Label),
    /// A line of prose about what follows.
    Comment(String),
    Bundle(Bundle),
    Repeat(Repeat),
    /// The entry of a function with a supervisor. All that follows is the supervisor's, and all before it the workers'.
    Supervisor {
        stack_bytes: u32,
    },
}

/// An instruction and the place that it came from.
#[derive(Clone, Debug, PartialEq)]
pub struct Op {
    pub instr: Instr,
    pub at: Position,
}

/// What one slot issues: a lone instruction of 4 bytes, or both lanes in 8. Both halves read before either writes.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Bundle {
    pub main: Option<Op>,
    pub aux: Option<Op>,
}

/// An `rpt` and its body, which must start on an 8-byte boundary.
#[derive(Clone, Debug, PartialEq)]
pub struct Repeat {
    /// An `$m` register or an immediate.
    pub count: Operand,
    /// An aux instruction, perhaps `fnop`, that is bundled with the `rpt` and runs once.
    pub partner: Option<Op>,
    /// Every bundle has both halves: see [`Bundle::filled`].
    pub body: Vec<Bundle>,
    pub at: Position,
}

impl Op {
    pub fn new(instr: Instr, at: Position) -> Op {
        Op { instr, at }
    }

    pub fn nop(lane: Lane) -> Op {
        Op::new(Instr::nop(lane), Position::default())
    }
}

impl Bundle {
    pub fn lone(op: Op) -> Bundle {
        match op.instr.lane() {
            Lane::Main => Bundle { main: Some(op), aux: None },
            Lane::Aux => Bundle { main: None, aux: Some(op) },
        }
    }

    pub fn pair(main: Op, aux: Op) -> Bundle {
        Bundle { main: Some(main), aux: Some(aux) }
    }

    /// With `nop` or `fnop` in any empty lane.
    pub fn filled(self) -> Bundle {
        Bundle::pair(self.main.unwrap_or_else(|| Op::nop(Lane::Main)), self.aux.unwrap_or_else(|| Op::nop(Lane::Aux)))
    }

    pub fn is_pair(&self) -> bool {
        self.main.is_some() && self.aux.is_some()
    }

    /// Main first.
    pub fn ops(&self) -> impl Iterator<Item = &Op> {
        self.main.iter().chain(&self.aux)
    }

    pub fn ops_mut(&mut self) -> impl Iterator<Item = &mut Op> {
        self.main.iter_mut().chain(&mut self.aux)
    }

    pub fn bytes(&self) -> u32 {
        4 * self.ops().count() as u32
    }

    pub fn slots(&self, target: Target) -> u32 {
        self.ops().map(|op| target.slots(op.instr.opcode)).max().unwrap_or(0)
    }
}

impl fmt::Display for Bundle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (&self.main, &self.aux) {
            (Some(main), Some(aux)) => f.pad(&format!("{{ {} ; {} }}", main.instr, aux.instr)),
            (Some(op), None) | (None, Some(op)) => op.instr.fmt(f),
            (None, None) => f.pad("{ }"),
        }
    }
}

impl Repeat {
    /// The slot that holds the `rpt` instruction itself.
    pub fn head(&self) -> Bundle {
        let rpt = Instr::new(Opcode::Rpt, [self.count, Operand::Imm(self.body.len() as i32 - 1)]);
        Bundle { main: Some(Op::new(rpt, self.at)), aux: self.partner.clone() }
    }
}

impl Item {
    pub fn bytes(&self) -> u32 {
        match self {
            Item::Label(_) | Item::Comment(_) | Item::Supervisor { .. } => 0,
            Item::Bundle(bundle) => bundle.bytes(),
            Item::Repeat(repeat) => {
                4 + 4 * u32::from(repeat.partner.is_some()) + repeat.body.iter().map(Bundle::bytes).sum::<u32>()
            }
        }
    }

    /// The item's slots in the order of memory, an `rpt` before its body.
    pub fn bundles(&self) -> Vec<Bundle> {
        match self {
            Item::Label(_) | Item::Comment(_) | Item::Supervisor { .. } => Vec::new(),
            Item::Bundle(bundle) => vec![bundle.clone()],
            Item::Repeat(repeat) => std::iter::once(repeat.head()).chain(repeat.body.iter().cloned()).collect(),
        }
    }
}

impl Function {
    /// Where the workers' code begins in the function's section.
    pub fn entry_offset(&self) -> u32 {
        4 * u32::from(self.padded)
    }

    /// The size of the function's section, with its padding.
    pub fn bytes(&self) -> u32 {
        self.entry_offset() + self.items.iter().map(Item::bytes).sum::<u32>()
    }

    /// The offset of the supervisor's entry, and the stack that it uses.
    pub fn supervisor(&self) -> Option<(u32, u32)> {
        self.placed_items().find_map(|(offset, item)| match item {
            Item::Supervisor { stack_bytes } => Some((offset, *stack_bytes)),
            _ => None,
        })
    }

    /// Each item with its offset in the section.
    pub fn placed_items(&self) -> impl Iterator<Item = (u32, &Item)> {
        self.items.iter().scan(self.entry_offset(), |next, item| {
            let offset = *next;
            *next += item.bytes();
            Some((offset, item))
        })
    }
}

impl Module {
    pub fn function(&self, symbol: &str) -> Option<&Function> {
        self.functions.iter().find(|function| function.symbol == symbol)
    }
}

//! The text form of a VLIW module. [`super::parse`] reads it back to an equal module.

use super::{Bundle, Function, Item, Module, Op};
use crate::signature::{Convention, Kind, Slot};
use crate::types::Position;
use std::fmt::{self, Display, Formatter};

/// The newest. A module is printed as the oldest version that can say it.
pub(super) const VERSION: u32 = 2;

impl Display for Module {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let version = if self.functions.iter().any(|function| function.kind.is_supervised()) { VERSION } else { 1 };
        writeln!(f, "vliw {version}\ntarget {}", self.target)?;
        for file in &self.files {
            writeln!(f, "file {}", escape(file))?;
        }
        self.functions.iter().try_for_each(|function| write!(f, "\n{function}"))
    }
}

impl Display for Function {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let kind = match self.kind {
            Kind::Vertex => "vertex",
            Kind::MultiVertex => "multivertex",
            Kind::Function(_) => "function",
            Kind::Supervisor => "supervisor_vertex",
            Kind::SupervisorFunction(_) => "supervisor_function",
        };
        write!(f, "{kind} {} stack={}{}", self.symbol, self.stack_bytes, if self.padded { " padded" } else { "" })?;
        if let Some(convention) = self.kind.convention() {
            write_convention(f, convention)?;
        }
        writeln!(f)?;
        for item in &self.items {
            match item {
                Item::Label(label) => writeln!(f, "{label}:")?,
                Item::Comment(text) => writeln!(f, "    // {}", escape(text))?,
                Item::Bundle(bundle) => writeln!(f, "    {}", slot(bundle))?,
                Item::Supervisor { stack_bytes } => writeln!(f, "supervisor stack={stack_bytes}")?,
                Item::Repeat(repeat) => {
                    writeln!(f, "    {}", slot(&repeat.head()))?;
                    repeat.body.iter().try_for_each(|bundle| writeln!(f, "        {}", slot(bundle)))?;
                }
            }
        }
        writeln!(f, "end")
    }
}

fn write_convention(f: &mut Formatter<'_>, convention: &Convention) -> fmt::Result {
    let Convention { arguments, link, preserves_main, preserves_aux, scratch, has_stack, result } = convention;
    write!(f, " link={link} keeps_m={preserves_main:#x} keeps_a={preserves_aux:#x} scratch={scratch:?}")?;
    write!(f, "{}", if *has_stack { " has_stack" } else { "" })?;
    for words in arguments {
        write!(f, " argument={}", words.iter().map(|&slot| home(slot)).collect::<Vec<_>>().join(","))?;
    }
    result.iter().try_for_each(|&(ty, slot)| write!(f, " result={ty},{}", home(slot)))
}

fn home(slot: Slot) -> String {
    match slot {
        Slot::Main(number) => format!("m{number}"),
        Slot::Aux(number) => format!("a{number}"),
        Slot::Stack(word) => format!("s{word}"),
    }
}

/// The bundle, then `#` and the place of each instruction if any has one.
fn slot(bundle: &Bundle) -> String {
    if bundle.ops().all(|op| op.at == Position::default()) {
        return bundle.to_string();
    }
    let place = |op: &Op| format!(" {}:{}:{}", op.at.file, op.at.line, op.at.column);
    format!("{bundle:<76} #{}", bundle.ops().map(place).collect::<String>())
}

/// Keeps free text on one line, and its outer spaces: `%` and a byte in hex stand for what would not survive.
fn escape(text: &str) -> String {
    let mut escaped = String::new();
    for (at, c) in text.char_indices() {
        let is_outer = at == 0 || at + c.len_utf8() == text.len();
        if c == '%' || c.is_control() || (c.is_whitespace() && is_outer) {
            escaped.extend(c.to_string().bytes().map(|byte| format!("%{byte:02X}")));
        } else {
            escaped.push(c);
        }
    }
    escaped
}

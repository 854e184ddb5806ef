//! Checks that a VLIW module is code that the machine and Graphcore's assembler accept.
//!
//! Enforced: operand forms and ranges for the target, the kind of context, lanes, what may share a bundle, the rules of `rpt`
//! (size, alignment, contents), labels, symbols, stack alignment, no use of the registers that hold nothing, no write
//! to a read-only one, the right way out for the function's kind, and no running off the end.
//!
//! Not enforced, because they depend on values: addresses, banks, a register's `rpt` count, reads of registers never
//! written, and which registers a function preserves. The simulator checks those.

use super::{Bundle, Function, Item, Module, Repeat, is_symbol};
use crate::isa::{Class, Instr, Label, Lane, Mode, Opcode, Reg, RegSet};
use crate::signature::Kind;
use crate::target::Target;
use rustc_hash::FxHashSet;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("in `{symbol}` at byte {offset}: {message}")]
pub struct VerifyError {
    pub symbol: String,
    /// An index into `Module::functions`.
    pub function: usize,
    /// From the start of the function's section.
    pub offset: u32,
    /// Counts the function's heading, from 0, and then its labels, comments and bundles.
    pub row: usize,
    pub message: String,
}

pub fn verify(module: &Module) -> Result<(), VerifyError> {
    let mut symbols = FxHashSet::default();
    for (index, function) in module.functions.iter().enumerate() {
        let mut cursor = Cursor::default();
        let is_new = symbols.insert(&function.symbol);
        let checked = require(is_new, || "the symbol is defined twice".into())
            .and_then(|()| verify_function(function, module.target, &mut cursor));
        let Cursor { offset, row } = cursor;
        checked.map_err(|message| VerifyError {
            symbol: function.symbol.clone(),
            function: index,
            offset,
            row,
            message,
        })?;
    }
    Ok(())
}

/// How far the check of a function has come.
#[derive(Default)]
struct Cursor {
    offset: u32,
    row: usize,
}

fn require(holds: bool, message: impl FnOnce() -> String) -> Result<(), String> {
    if holds { Ok(()) } else { Err(message()) }
}

fn verify_function(function: &Function, target: Target, cursor: &mut Cursor) -> Result<(), String> {
    require(is_symbol(&function.symbol), || "a symbol is made of letters, digits and `_`".into())?;
    require(function.stack_bytes.is_multiple_of(8), || "the stack is not a multiple of 8 bytes".into())?;
    let label = |item: &Item| if let Item::Label(label) = item { Some(*label) } else { None };
    let labels: FxHashSet<Label> = function.items.iter().filter_map(label).collect();
    let (end, mut passed, mut ends_flow) = (function.bytes(), FxHashSet::default(), false);
    let mut mode = Mode::Worker;
    *cursor = Cursor { offset: function.entry_offset(), row: 1 };
    for item in &function.items {
        match item {
            Item::Label(label) => {
                require(passed.insert(*label), || format!("{label} is defined twice"))?;
                require(cursor.offset < end, || format!("no code follows {label}"))?;
                cursor.row += 1;
            }
            Item::Comment(_) => cursor.row += 1,
            Item::Supervisor { stack_bytes } => {
                require(function.kind.is_supervised() && mode == Mode::Worker, || {
                    "a supervisor has no place here".into()
                })?;
                require(std::mem::take(&mut ends_flow), || "the workers' code runs off its end".into())?;
                require(stack_bytes.is_multiple_of(8), || "the stack is not a multiple of 8 bytes".into())?;
                (mode, cursor.row) = (Mode::Supervisor, cursor.row + 1);
            }
            Item::Repeat(repeat) => verify_repeat(repeat, cursor.offset)?,
            Item::Bundle(bundle) => {
                let is_repeat = bundle.ops().any(|op| op.instr.opcode == Opcode::Rpt);
                require(!is_repeat, || format!("`{bundle}`: an `rpt` stands outside a repeat region"))?;
            }
        }
        for (position, bundle) in item.bundles().into_iter().enumerate() {
            if position > 0 {
                bundle.check_repeatable()?;
            }
            let checked = bundle.ops().try_for_each(|op| verify_instr(&op.instr, function, mode, &labels, target));
            checked.and_then(|()| bundle.check()).map_err(|message| format!("`{bundle}`: {message}"))?;
            ends_flow = bundle.ops().any(|op| op.instr.opcode.ends_flow());
            cursor.offset += bundle.bytes();
            cursor.row += 1;
        }
    }
    require(function.kind.is_supervised() == (mode == Mode::Supervisor), || "there is no supervisor".into())?;
    require(ends_flow, || "the code runs off its end".into())
}

fn verify_repeat(repeat: &Repeat, offset: u32) -> Result<(), String> {
    let bundles = repeat.body.len();
    require((1..=Target::MAX_REPEAT_BODY).contains(&bundles), || format!("an `rpt` body of {bundles} bundles"))?;
    require((offset + repeat.head().bytes()).is_multiple_of(8), || "the `rpt` body is not aligned to 8 bytes".into())
}

fn verify_instr(
    instr: &Instr,
    function: &Function,
    mode: Mode,
    labels: &FxHashSet<Label>,
    target: Target,
) -> Result<(), String> {
    let other = if mode == Mode::Worker { "the supervisor" } else { "a worker" };
    require([mode, Mode::Both].contains(&instr.check(target)?.mode), || format!("only {other} can run this"))?;
    for label in instr.operands.iter().filter_map(|operand| operand.label()) {
        require(labels.contains(&label), || format!("{label} is not defined"))?;
    }
    let is_branch = instr.opcode.class() == Class::Control && instr.opcode != Opcode::Rpt;
    require(!is_branch || instr.operands.iter().all(|operand| operand.imm().is_none()), || {
        "a branch needs a label".into()
    })?;
    let is_vertex = !matches!(function.kind, Kind::Function(_));
    require(is_vertex || !instr.opcode.is_exit(), || "a function must return, not exit".into())?;

    let writable = RegSet::GENERAL | Reg::MZERO.into() | Reg::AZEROS.into();
    let readable = writable | Reg::WORKER_BASE.into() | Reg::VERTEX_BASE.into();
    if let Some(reg) = (instr.reads() - readable).iter().next() {
        return Err(format!("{reg} holds nothing"));
    }
    match (instr.writes() - writable).iter().next() {
        Some(reg) if !instr.is_nop() => Err(format!("{reg} cannot be written")),
        _ => Ok(()),
    }
}

impl Bundle {
    /// Whether these instructions, each valid, can issue together.
    pub fn check(&self) -> Result<(), String> {
        require(self.bytes() > 0, || "the bundle is empty".into())?;
        for (op, lane, name) in [(&self.main, Lane::Main, "main"), (&self.aux, Lane::Aux, "aux")] {
            let Some(op) = op else { continue };
            require(op.instr.lane() == lane, || {
                format!("a bundle is `{{ main ; aux }}`, and `{}` cannot run on the {name} lane", op.instr)
            })?;
            require(!self.is_pair() || op.instr.opcode.can_bundle(), || {
                format!("`{}` cannot be bundled", op.instr.opcode)
            })?;
        }
        let (Some(main), Some(aux)) = (&self.main, &self.aux) else { return Ok(()) };
        match (main.instr.writes() & aux.instr.writes()).iter().next() {
            Some(reg) => Err(format!("both halves of the bundle write {reg}")),
            None => Ok(()),
        }
    }

    /// Whether this may stand in the body of an `rpt`.
    pub fn check_repeatable(&self) -> Result<(), String> {
        for op in self.ops() {
            let class = match op.instr.opcode.class() {
                Class::Plain => continue,
                Class::Control => "control",
                Class::System => "system",
            };
            return Err(format!("`{}` is a {class} instruction, which an `rpt` body cannot hold", op.instr.opcode));
        }
        require(self.is_pair(), || format!("an `rpt` body holds only bundles: pair `{self}` with `nop` or `fnop`"))
    }
}

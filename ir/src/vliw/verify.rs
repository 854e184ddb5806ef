//! Checks that a VLIW module is code that the machine and Graphcore's assembler accept.
//!
//! Enforced: operand forms and ranges for the target, worker mode, lanes, what may share a bundle, the rules of `rpt`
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
    /// From the start of the function's section.
    pub offset: u32,
    pub message: String,
}

pub fn verify(module: &Module) -> Result<(), VerifyError> {
    let mut symbols = FxHashSet::default();
    for function in &module.functions {
        let error = |(offset, message)| VerifyError { symbol: function.symbol.clone(), offset, message };
        if !symbols.insert(&function.symbol) {
            return Err(error((0, "the symbol is defined twice".into())));
        }
        verify_function(function, module.target).map_err(error)?;
    }
    Ok(())
}

fn require(holds: bool, message: impl FnOnce() -> String) -> Result<(), String> {
    if holds { Ok(()) } else { Err(message()) }
}

fn verify_function(function: &Function, target: Target) -> Result<(), (u32, String)> {
    require(is_symbol(&function.symbol), || "a symbol is made of letters, digits and `_`".into())
        .map_err(|e| (0, e))?;
    require(function.stack_bytes.is_multiple_of(8), || "the stack is not a multiple of 8 bytes".into())
        .map_err(|e| (0, e))?;
    let mut labels = FxHashSet::default();
    for (offset, item) in function.placed_items() {
        if let Item::Label(label) = item {
            require(labels.insert(*label), || format!("{label} is defined twice")).map_err(|e| (offset, e))?;
            require(offset < function.bytes(), || format!("no code follows {label}")).map_err(|e| (offset, e))?;
        }
    }
    let mut ends_flow = false;
    for (offset, item) in function.placed_items() {
        if let Item::Repeat(repeat) = item {
            verify_repeat(repeat, offset).map_err(|e| (offset, e))?;
        }
        let mut offset = offset;
        for bundle in item.bundles() {
            let is_bare_rpt = matches!(item, Item::Bundle(_)) && bundle.ops().any(|op| op.instr.opcode == Opcode::Rpt);
            require(!is_bare_rpt, || "an `rpt` stands outside a repeat region".into())
                .and_then(|()| bundle.ops().try_for_each(|op| verify_instr(&op.instr, function, &labels, target)))
                .and_then(|()| bundle.check())
                .map_err(|message| (offset, format!("`{bundle}`: {message}")))?;
            ends_flow = bundle.ops().any(|op| op.instr.opcode.ends_flow());
            offset += bundle.bytes();
        }
    }
    require(ends_flow, || "the code runs off its end".into()).map_err(|e| (function.bytes(), e))
}

fn verify_repeat(repeat: &Repeat, offset: u32) -> Result<(), String> {
    let bundles = repeat.body.len();
    require((1..=Target::MAX_REPEAT_BODY).contains(&bundles), || format!("an `rpt` body of {bundles} bundles"))?;
    require((offset + repeat.head().bytes()).is_multiple_of(8), || "the `rpt` body is not aligned to 8 bytes".into())?;
    repeat.body.iter().try_for_each(Bundle::check_repeatable)
}

fn verify_instr(instr: &Instr, function: &Function, labels: &FxHashSet<Label>, target: Target) -> Result<(), String> {
    require(instr.check(target)?.mode != Mode::Supervisor, || "only the supervisor can run this".into())?;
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

//! From an instruction as it is written to its full form: aliases, short forms and operand suffixes.
//!
//! The assembler and the parser of VLIW text both come through here. Refusals are messages for the user.

use super::{Broadcast, Form, Immediate, Instr, Lane, Opcode, Operand, OperandForm, Reg, RegFile, csr};
use crate::target::Target;

/// An operand with the suffix, such as `+=`, that was written after it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Spelt {
    pub operand: Operand,
    pub suffix: &'static str,
}

impl From<Operand> for Spelt {
    fn from(operand: Operand) -> Spelt {
        Spelt { operand, suffix: "" }
    }
}

impl Spelt {
    /// Reads `$a0:1`, `$m2+=` or `$a3:BL`. `Ok(None)` if the text names no register.
    pub fn register(text: &str) -> Result<Option<Spelt>, String> {
        let compact: String = text.split_whitespace().collect();
        let Some(name) = compact.strip_prefix('$') else { return Ok(None) };
        let suffix = ["+=", "++", ">>", "@"].into_iter().find(|suffix| name.ends_with(suffix)).unwrap_or("");
        let name = &name[..name.len() - suffix.len()];
        let broadcast = name.rfind(':').and_then(|at| Some((&name[..at], Broadcast::from_suffix(&name[at..])?)));
        let base = broadcast.map_or(name, |(base, _)| base);
        let Some(reg) = Reg::from_name(base) else { return Ok(None) };
        if !reg.is_valid() {
            return Err(format!(
                "`${base}` is no register: a pair starts at an even number, and a quad at a multiple of 4"
            ));
        }
        let operand = match broadcast {
            Some(_) if base == "azero" => return Err("a broadcast needs the register's number: write `$a15`".into()),
            Some((_, kind)) => Operand::Broadcast(reg, kind),
            None => Operand::Reg(reg),
        };
        Ok(Some(Spelt { operand, suffix }))
    }
}

/// The aliases that force the signed or the unsigned immediate form, by a last letter of `s` or `z`.
const FORCED: [Opcode; 5] = [Opcode::Add, Opcode::Sub, Opcode::Cmpeq, Opcode::Min, Opcode::Max];
const ALIASES: [&str; 6] = ["nop", "fnop", "mov", "zero", "swap16", "strap"];

impl Instr {
    /// Whether `mnemonic` is an instruction or an alias for one.
    pub fn is_mnemonic(mnemonic: &str) -> bool {
        Opcode::from_mnemonic(mnemonic).is_some() || ALIASES.contains(&mnemonic) || forced(mnemonic).is_some()
    }

    /// The instruction that is written this way, if `target` has it.
    pub fn from_spelling(mnemonic: &str, spelt: &[Spelt], target: Target) -> Result<Instr, String> {
        let operands: Vec<Operand> = spelt.iter().map(|spelt| spelt.operand).collect();
        let instr = match Opcode::from_mnemonic(mnemonic) {
            Some(opcode) => complete(opcode, &operands)?,
            None => expand_alias(mnemonic, &operands)?,
        };
        let form = instr.check(target)?;
        for (position, spelt) in spelt.iter().enumerate() {
            let wanted = form.operands.get(position).and_then(|form| form.reg()).map_or("", |reg| reg.suffix);
            if spelt.suffix != wanted {
                let needs =
                    if wanted.is_empty() { "takes no suffix".into() } else { format!("needs the suffix `{wanted}`") };
                return Err(format!("operand {} of `{mnemonic}` {needs}", position + 1));
            }
        }
        Ok(instr)
    }

    /// The form that this has on `target`, or why it has none.
    pub fn check(&self, target: Target) -> Result<&'static Form, String> {
        match self.form() {
            Some(form) if form.exists_on(target) => Ok(form),
            Some(form) => Err(format!("`{self}` does not exist on {target}: it came with {}", form.since)),
            None => Err(self.mismatch()),
        }
    }

    /// Names the first operand that no form accepts after those before it.
    fn mismatch(&self) -> String {
        let mut forms: Vec<&Form> = self.opcode.forms().iter().collect();
        let (wanted, given) = (forms[0].operands.len(), self.operands.len());
        if wanted != given {
            return format!(
                "`{}` takes {wanted} operand{}, not {given}",
                self.opcode,
                if wanted == 1 { "" } else { "s" }
            );
        }
        for (position, &operand) in self.operands.iter().enumerate() {
            let mut choices: Vec<String> = Vec::new();
            for choice in forms.iter().map(|form| form.operands[position].to_string()) {
                if !choices.contains(&choice) {
                    choices.push(choice);
                }
            }
            forms.retain(|form| form.operands[position].accepts(operand));
            if forms.is_empty() {
                let found = self.spell(&|label| label.to_string()).1;
                let found = if found.len() == given { found[position].clone() } else { plain(operand) };
                return format!("`{}` cannot take {found} there: expected {}", self.opcode, choices.join(" or "));
            }
        }
        unreachable!("a form that accepts every operand accepts the instruction")
    }
}

fn plain(operand: Operand) -> String {
    match operand {
        Operand::Reg(reg) | Operand::Broadcast(reg, _) => reg.to_string(),
        Operand::Imm(value) => value.to_string(),
        Operand::Label(label) => label.to_string(),
    }
}

fn forced(mnemonic: &str) -> Option<(Opcode, Immediate)> {
    let (stem, range) = match mnemonic.strip_suffix('s') {
        Some(stem) => (stem, Immediate::Signed(16)),
        None => (mnemonic.strip_suffix('z')?, Immediate::Unsigned(16)),
    };
    Some((Opcode::from_mnemonic(stem).filter(|opcode| FORCED.contains(opcode))?, range))
}

fn expand_alias(mnemonic: &str, operands: &[Operand]) -> Result<Instr, String> {
    if let Some((opcode, range)) = forced(mnemonic) {
        let position = if opcode == Opcode::Sub { 1 } else { 2 };
        let range = OperandForm::Imm(range);
        return match operands.get(position) {
            Some(&operand) if range.accepts(operand) => Ok(Instr::new(opcode, operands.iter().copied())),
            _ => Err(format!("operand {} of `{mnemonic}` must be {range}", position + 1)),
        };
    }
    let instr = match (mnemonic, operands) {
        ("nop", []) => Some(Instr::nop(Lane::Main)),
        ("fnop", []) => Some(Instr::nop(Lane::Aux)),
        ("strap", []) => Some(Instr::new(Opcode::Put, [csr::operand(csr::SYSTEM_TRAP).into(), Reg::MZERO.into()])),
        ("mov", &[Operand::Reg(to), Operand::Reg(from)]) => Instr::mov(to, from),
        ("swap16", &[to, from]) => Some(Instr::new(Opcode::Roll16, [to, from, from])),
        ("zero", &[Operand::Reg(reg)]) => match (reg.file, reg.width) {
            (RegFile::Main, 1) => Some((Opcode::Or, Reg::MZERO)),
            (RegFile::Aux, 1) => Some((Opcode::Or, Reg::AZERO)),
            (RegFile::Aux, 2) => Some((Opcode::Or64, Reg::AZEROS)),
            _ => None,
        }
        .map(|(opcode, zero)| Instr::new(opcode, [reg.into(), zero.into(), zero.into()])),
        _ => None,
    };
    instr.ok_or_else(|| match mnemonic {
        "mov" => "`mov` copies a register or an `$a` pair within its file, or `$a` to `$m`; \
                  `$m` to `$a` goes through memory, and a constant needs `setzi`"
            .into(),
        _ if ALIASES.contains(&mnemonic) => format!("wrong operands for `{mnemonic}`"),
        _ => format!("unknown instruction `{}`", mnemonic.chars().take(60).collect::<String>()),
    })
}

/// Fills in what the short forms of a real mnemonic leave out.
fn complete(opcode: Opcode, operands: &[Operand]) -> Result<Instr, String> {
    let mut instr = Instr::new(opcode, operands.iter().copied());
    if opcode.has_optional_delta() {
        // Graphcore's assembler takes any register in an address by its number, and PopLibs has `$azero` there.
        for operand in instr.operands.iter_mut().skip(1).filter(|operand| **operand == Reg::AZERO.into()) {
            *operand = Reg::MZERO.into();
        }
    }
    match (opcode, operands) {
        (Opcode::Sub, &[to, from @ Operand::Reg(_), Operand::Imm(value)]) => {
            let negated = value
                .checked_neg()
                .filter(|&negated| [value, negated].into_iter().all(|x| Immediate::Signed(16).accepts(x)));
            let negated = negated.ok_or_else(|| format!("`sub` cannot take {value} there: expected -32767..=32767"))?;
            instr = Instr::new(Opcode::Add, [to, from, negated.into()]);
        }
        (Opcode::Get, _) if instr.lane() == Lane::Aux => instr.opcode = Opcode::Uget,
        (Opcode::Put, _) if instr.lane() == Lane::Aux => instr.opcode = Opcode::Uput,
        (_, [_, _, _]) if opcode.has_optional_delta() => instr.operands.insert(2, Reg::MZERO.into()),
        // `:B` and `:BL` have one encoding, so either spelling does for both.
        (_, &[_, Operand::Broadcast(reg, kind @ (Broadcast::Word | Broadcast::Low)), _]) if instr.form().is_none() => {
            let mut other = instr.clone();
            other.operands[1] =
                Operand::Broadcast(reg, if kind == Broadcast::Word { Broadcast::Low } else { Broadcast::Word });
            if other.form().is_some() {
                instr = other;
            }
        }
        _ => {}
    }
    Ok(instr)
}

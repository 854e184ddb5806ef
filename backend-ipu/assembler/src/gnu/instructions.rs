//! Instructions and bundles. The operand rules themselves are in the instruction table.

use super::text::comma_separated;
use super::{Assembler, not_constant};
use crate::error::{Line, Origin, excerpt};
use crate::expr::{Expr, split_name};
use crate::object::{OpenOperand, Slot};
use codelet_ir::isa::{Immediate, Instr, Lane, Opcode, Operand, OperandForm, Spelt, csr};
use codelet_ir::vliw::{Bundle, Op};

/// The operands whose values may wait for the linker, besides the size of an `rpt`.
const RELOCATED: [Immediate; 6] = [
    Immediate::Code,
    Immediate::Address,
    Immediate::Csr,
    Immediate::Either16,
    Immediate::Unsigned(16),
    Immediate::Signed(16),
];

/// An instruction, and those of its operands that wait for the linker.
type Half = (Op, Vec<OpenOperand>);

/// A bundle whose `}` has not come yet.
pub struct OpenBundle {
    pub origin: Origin,
    halves: Vec<Half>,
}

/// The bits of a literal such as `1.0h` or `-infh`.
pub fn half_literal(text: &str) -> Option<i64> {
    let number = text.strip_suffix('h')?.replace(' ', "");
    let magnitude = number.trim_start_matches('-');
    let is_real =
        magnitude == "inf" || (magnitude.starts_with(|c: char| c.is_ascii_digit()) && magnitude.contains(['.', 'e']));
    is_real.then(|| number.parse().ok()).flatten().map(|value| half::f16::from_f64(value).to_bits().into())
}

/// A value as an operand. Only a high immediate may be spelt with bit 31 set.
pub fn immediate(value: i64) -> Result<Operand, String> {
    let high = u32::try_from(value).ok().map(|word| word as i32).filter(|&word| Immediate::High12.accepts(word));
    i32::try_from(value)
        .ok()
        .or(high)
        .map(Operand::Imm)
        .ok_or_else(|| format!("{value:#x} is too large for an operand"))
}

impl Assembler {
    pub(super) fn instruction(&mut self, word: &str, text: &str, line: &Line) -> Result<(), String> {
        let mnemonic = &*word.to_ascii_lowercase();
        let texts = comma_separated(text);
        if mnemonic == "ldconst" {
            return self.load_constant(&texts, line);
        } else if !Instr::is_mnemonic(mnemonic) {
            return Err(format!("unknown instruction or macro `{}`", excerpt(word)));
        }
        let forms = Opcode::from_mnemonic(mnemonic).map_or(&[][..], Opcode::forms);
        let mut spelt = Vec::new();
        let mut waiting: Vec<(usize, Expr)> = Vec::new();
        for (position, &text) in texts.iter().enumerate() {
            if let Some(register) = Spelt::register(text)? {
                spelt.push(register);
                continue;
            }
            let takes = |range| forms.iter().any(|form| form.operands.get(position) == Some(&OperandForm::Imm(range)));
            let takes_label = takes(Immediate::Code) || takes(Immediate::Address);
            if text.starts_with('$') && !takes_label && !self.names_value(text) {
                return Err(format!("`{}` is not a register", excerpt(text)));
            }
            let value = match half_literal(text) {
                Some(bits) => bits,
                None => {
                    let expr = self.expression(text)?;
                    let known = self.number(&expr)?;
                    if known.is_none() {
                        if (mnemonic, position) != ("rpt", 1) && !RELOCATED.into_iter().any(takes) {
                            return Err(not_constant(text));
                        }
                        waiting.push((position, expr));
                    }
                    known.unwrap_or(0)
                }
            };
            // A bare number as a branch target counts words; `call` has one more bit, which is ignored.
            let value = if mnemonic == "call" && value >> 19 == 1 { value - (1 << 19) } else { value };
            spelt.push(immediate(if takes(Immediate::Code) { value.saturating_mul(4) } else { value })?.into());
        }
        let instr = Instr::from_spelling(mnemonic, &spelt, self.target)?;
        let lane = instr.lane();
        let open =
            waiting.into_iter().map(|(position, value)| OpenOperand { lane, position, value, line: line.clone() });
        self.issue(instr, open.collect(), line)
    }

    /// Whether `text`, which starts with `$`, starts with a control register or a symbol that is defined.
    fn names_value(&self, text: &str) -> bool {
        let (name, _) = split_name(text);
        csr::from_name(&name[1..]).is_some() || self.object.symbols.find_defined(name).is_some()
    }

    /// `ldconst` is a `setzi` of the low 20 bits, and an `or` of the rest if there are any.
    fn load_constant(&mut self, texts: &[&str], line: &Line) -> Result<(), String> {
        self.outside_bundle("`ldconst`")?;
        let &[register, text] = texts else { return Err("`ldconst` takes a register and a constant".into()) };
        let register =
            Spelt::register(register)?.ok_or_else(|| format!("`{}` is not a register", excerpt(register)))?;
        let value = half_literal(text).map_or_else(|| self.constant(text), Ok)?;
        if !(i64::from(i32::MIN)..=i64::from(u32::MAX)).contains(&value) {
            return Err(format!("{value:#x} does not fit in 32 bits"));
        }
        let (low, high) = (Operand::Imm(value as i32 & 0xF_FFFF), value as i32 & !0xF_FFFF);
        self.issue(Instr::from_spelling("setzi", &[register, low.into()], self.target)?, Vec::new(), line)?;
        if high != 0 {
            self.issue(Instr::new(Opcode::Or, [register.operand, register.operand, high.into()]), Vec::new(), line)?;
        }
        Ok(())
    }

    fn issue(&mut self, instr: Instr, open: Vec<OpenOperand>, line: &Line) -> Result<(), String> {
        self.check_mode(instr.check(self.target)?.mode, || instr.to_string())?;
        let op = Op::new(instr, line.origin.position());
        match &mut self.bundle {
            Some(bundle) if bundle.halves.len() == 2 => {
                Err("a bundle holds two instructions, and this is a third".into())
            }
            Some(bundle) => {
                bundle.halves.push((op, open));
                Ok(())
            }
            None => self.place(Bundle::lone(op), open, line.origin.clone()),
        }
    }

    pub(super) fn open_bundle(&mut self, at: &Origin) -> Result<(), String> {
        self.outside_bundle("`{`")?;
        self.bundle = Some(OpenBundle { origin: at.clone(), halves: Vec::new() });
        Ok(())
    }

    pub(super) fn close_bundle(&mut self) -> Result<(), String> {
        let OpenBundle { origin, halves } = self.bundle.take().ok_or("this `}` closes no bundle")?;
        let mut halves: [Half; 2] =
            halves.try_into().map_err(|_| "a bundle holds two instructions: add `nop` or `fnop`")?;
        if self.switches.optimize && halves.each_ref().map(|half| half.0.instr.lane()) == [Lane::Aux, Lane::Main] {
            halves.reverse();
        }
        let mut open = Vec::new();
        for (half, lane) in halves.iter_mut().zip([Lane::Main, Lane::Aux]) {
            open.extend(half.1.drain(..).map(|operand| OpenOperand { lane, ..operand }));
        }
        let [(main, _), (aux, _)] = halves;
        let is_padded_rpt = main.instr.opcode == Opcode::Rpt && aux.instr == Instr::nop(Lane::Aux);
        let mut bundle = Bundle::pair(main, aux);
        match bundle.check() {
            Err(message) if self.switches.any_bundle => self.object.remarks.push(*origin.error(message)),
            checked => checked?,
        }
        if is_padded_rpt && self.switches.optimize && self.current().size % 8 == 4 {
            bundle.aux = None;
        }
        self.place(bundle, open, origin)
    }

    fn place(&mut self, bundle: Bundle, open: Vec<OpenOperand>, origin: Origin) -> Result<(), String> {
        let offset = self.grow(bundle.bytes().into(), &origin)?;
        if !offset.is_multiple_of(4) {
            return Err("an instruction must lie on a 4-byte boundary: add `.align 4` after the data".into());
        }
        let raises = self.switches.optimize && bundle.ops().any(|op| op.instr.opcode == Opcode::Rpt);
        let (is_checked, is_supervisor) = (!self.switches.any_repeat, self.switches.supervisor);
        let section = self.current();
        (section.is_code, section.is_loaded) = (true, true);
        section.align = section.align.max(if raises { 8 } else { 4 });
        section.slots.push(Slot { offset, bundle, open, origin, is_padding: false, is_supervisor, is_checked });
        Ok(())
    }
}

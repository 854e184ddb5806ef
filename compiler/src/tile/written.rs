//! Writes VLIW code in the order and the registers given, for what the scheduler does not make: the supervisor, and
//! the passes of the matrix units. Arithmetic on constants is done as it is written.

use codelet_ir::isa::{Immediate, Instr, Label, Lane, Opcode, Operand, Reg, RegSet};
use codelet_ir::types::Position;
use codelet_ir::vliw::{Bundle, Item, Op, Repeat};
use std::collections::VecDeque;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Number {
    Known(i32),
    In(Reg),
}

impl From<i32> for Number {
    fn from(value: i32) -> Number {
        Number::Known(value)
    }
}

impl From<Reg> for Number {
    fn from(reg: Reg) -> Number {
        Number::In(reg)
    }
}

impl Number {
    pub fn known(self) -> Option<i32> {
        if let Number::Known(value) = self { Some(value) } else { None }
    }
}

pub struct Writer {
    pub items: Vec<Item>,
    pub at: Position,
    /// A register that may hold a constant which fits no immediate.
    pub spare: Reg,
    /// Where the next item lies in its section.
    offset: u32,
    bundles: usize,
    labels: u32,
    /// Aux instructions that are to share the next bundles.
    riders: VecDeque<Instr>,
}

/// Writes one instruction: `emit!(writer, Add, to, from, 1)`.
macro_rules! emit {
    ($writer:expr, $opcode:ident $(, $operand:expr)*) => {{
        let instr = codelet_ir::isa::Instr::new(codelet_ir::isa::Opcode::$opcode, [$($operand.into()),*]);
        $writer.instr(instr)
    }};
}
pub(super) use emit;

impl Writer {
    /// Its code starts at `offset`, and its labels come after `last_label`.
    pub fn new(offset: u32, last_label: u32, at: Position) -> Writer {
        Writer {
            items: Vec::new(),
            at,
            spare: Reg::SP,
            offset,
            bundles: 0,
            labels: last_label,
            riders: VecDeque::new(),
        }
    }

    pub fn offset(&self) -> u32 {
        self.offset
    }

    /// How many it has written.
    pub fn bundles(&self) -> usize {
        self.bundles
    }

    pub fn push(&mut self, item: Item) {
        self.bundles += item.bundles().len();
        self.offset += item.bytes();
        self.items.push(item);
    }

    pub fn new_label(&mut self) -> Label {
        self.labels += 1;
        Label(self.labels)
    }

    pub fn place(&mut self, label: Label) {
        self.push(Item::Label(label));
    }

    pub fn here(&mut self) -> Label {
        let label = self.new_label();
        self.place(label);
        label
    }

    pub fn comment(&mut self, text: &str) {
        self.push(Item::Comment(text.to_owned()));
    }

    pub fn pair(&self, main: Instr, aux: Instr) -> Bundle {
        Bundle::pair(Op::new(main, self.at), Op::new(aux, self.at))
    }

    pub fn instr(&mut self, instr: Instr) {
        let bundle = match self.riders.pop_front() {
            Some(aux) => self.pair(instr, aux),
            None => Bundle::lone(Op::new(instr, self.at)),
        };
        self.push(Item::Bundle(bundle));
    }

    pub fn nop(&mut self) {
        self.instr(Instr::nop(Lane::Main));
    }

    pub fn ride(&mut self, aux: Instr) {
        self.riders.push_back(aux);
    }

    /// The `rpt` takes a partner if its body needs that to be aligned.
    pub fn repeat(&mut self, count: Operand, body: Vec<Bundle>) {
        let partner = self.offset.is_multiple_of(8).then(|| Op::nop(Lane::Aux));
        self.push(Item::Repeat(Repeat { count, partner, body, at: self.at }));
    }

    /// The registers that the items from `first` on write.
    pub fn written_since(&self, first: usize) -> RegSet {
        let bundles = self.items[first..].iter().flat_map(Item::bundles);
        bundles.fold(RegSet::EMPTY, |set, bundle| bundle.ops().fold(set, |set, op| set | op.instr.writes()))
    }

    pub fn load(&mut self, to: Reg, base: Reg, word: u32) {
        emit!(self, Ld32, to, base, Reg::MZERO, word as i32);
    }

    pub fn store(&mut self, from: Reg, base: Reg, word: u32) {
        emit!(self, St32, from, base, Reg::MZERO, word as i32);
    }

    /// Puts a number in a register.
    pub fn set(&mut self, to: Reg, number: impl Into<Number>) {
        match number.into() {
            Number::In(from) if from == to => {}
            Number::In(from) => emit!(self, Or, to, from, 0),
            Number::Known(value) if Immediate::Address.accepts(value) => emit!(self, Setzi, to, value),
            Number::Known(value) if Immediate::Either16.accepts(value) => emit!(self, Add, to, Reg::MZERO, value),
            Number::Known(value) => {
                emit!(self, Setzi, to, value & 0xF_FFFF);
                emit!(self, Or, to, to, value & !0xF_FFFF);
            }
        }
    }

    /// An operand of `opcode` at this position: an immediate, or else a register, which is `home` for a constant.
    pub fn operand(&mut self, opcode: Opcode, position: usize, number: Number, home: Reg) -> Operand {
        match number {
            Number::Known(value) if opcode.takes_immediate(position, value) => value.into(),
            Number::Known(_) => {
                self.set(home, number);
                home.into()
            }
            Number::In(reg) => reg.into(),
        }
    }

    /// `a` and `b` joined by an operation on words. The result is in `to`, unless it is known.
    pub fn compute(&mut self, opcode: Opcode, to: Reg, a: impl Into<Number>, b: impl Into<Number>) -> Number {
        let (mut a, mut b) = (a.into(), b.into());
        if let (Some(a), Some(b), Some(op)) = (a.known(), b.known(), opcode.word_op()) {
            return Number::Known(op.apply(a as u32, b as u32) as i32);
        }
        if a.known().is_some() && matches!(opcode, Opcode::Add | Opcode::Mul | Opcode::Max | Opcode::Min) {
            (a, b) = (b, a);
        }
        let operands = [to.into(), self.operand(opcode, 1, a, self.spare), self.operand(opcode, 2, b, self.spare)];
        self.instr(Instr::new(opcode, operands));
        Number::In(to)
    }
}

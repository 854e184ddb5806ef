//! The text of the machine IR, for `--emit mir` and for the reproducer of an internal error.
//!
//! The letter of a value gives its class: `m` main, `a` aux, `p` pair and `q` quad. What follows a `;` is a hint or a
//! promise. A function that the verifier refuses can still be printed.

use super::{Arg, Block, BlockId, Class, Edge, Exit, Function, Graph, Inst, Memory, Op, Repeat, Test, Value};
use codelet_ir::isa::{Opcode, csr};
use std::fmt;

fn with_notes(text: String, notes: Vec<String>) -> String {
    if notes.is_empty() { text } else { format!("{text}  ; {}", notes.join(", ")) }
}

/// Small numbers are counts and offsets, and large ones are patterns of bits.
fn number_text(number: i32) -> String {
    if (-0x8000..0x1000).contains(&number) { number.to_string() } else { format!("{number:#x}") }
}

fn op_text(op: Op) -> String {
    match op {
        Op::Machine(opcode) => opcode.to_string(),
        Op::Const(bits) => format!("const {}", number_text(bits as i32)),
        Op::Undefined => "undefined".to_owned(),
        Op::VertexBase => "vertex_base".to_owned(),
        Op::Locals => "locals".to_owned(),
        Op::Part(first) => format!("part {first} of"),
        Op::Join => "join".to_owned(),
        Op::ToAux => "to_aux".to_owned(),
        Op::Delayed(delayed) => delayed.unit().name.to_owned(),
    }
}

fn memory_notes(memory: Memory) -> Vec<String> {
    let regions: Vec<String> =
        (0..64).filter(|bit| memory.regions >> bit & 1 != 0).map(|bit| bit.to_string()).collect();
    let mut notes = vec![if regions.is_empty() { "constant".into() } else { format!("regions {}", regions.join(" ")) }];
    if memory.always_mapped {
        notes.push("always mapped".to_owned());
    }
    if memory.read_ahead > 0 {
        notes.push(format!("ahead {}", memory.read_ahead));
    }
    if memory.holds_bools {
        notes.push("bools".to_owned());
    }
    if memory.is_in_second_half {
        notes.push("second half".to_owned());
    }
    if memory.has_odd_base {
        notes.push("odd base".to_owned());
    }
    if memory.may_accompany {
        notes.push("may accompany".to_owned());
    }
    notes
}

impl Function {
    fn name(&self, value: Value) -> String {
        let prefix = match self.classes.get(value.index()) {
            Some(Class::Main) => 'm',
            Some(Class::Aux) => 'a',
            Some(Class::AuxPair) => 'p',
            Some(Class::AuxQuad) => 'q',
            None => '?',
        };
        format!("{prefix}{}", value.0)
    }

    fn names(&self, values: &[Value]) -> String {
        values.iter().map(|&value| self.name(value)).collect::<Vec<_>>().join(", ")
    }

    fn block_with(&self, block: BlockId, values: &[Value]) -> String {
        if values.is_empty() { format!("b{}", block.0) } else { format!("b{}({})", block.0, self.names(values)) }
    }

    fn edge_text(&self, edge: &Edge) -> String {
        self.block_with(edge.to, &edge.args)
    }

    pub(super) fn header_text(&self, id: BlockId) -> String {
        let notes = self[id].tag.iter().map(|tag| format!("loop {tag}")).collect();
        with_notes(self.block_with(id, &self[id].params) + ":", notes)
    }

    fn arg_text(&self, op: Op, arg: Arg) -> String {
        match (arg, op) {
            (Arg::Value(value), _) => self.name(value),
            (Arg::BroadcastLow(value), _) => self.name(value) + ":BL",
            (Arg::BroadcastHigh(value), _) => self.name(value) + ":BU",
            (Arg::Imm(low), Op::Machine(opcode @ (Opcode::Get | Opcode::Put | Opcode::Uget | Opcode::Uput))) => {
                let base = if matches!(opcode, Opcode::Uget | Opcode::Uput) { csr::UPPER } else { 0 };
                csr::name(base.wrapping_add(low as u32)).map_or_else(|| low.to_string(), |name| format!("${name}"))
            }
            (Arg::Imm(number), _) => number_text(number),
        }
    }

    pub(super) fn inst_text(&self, inst: &Inst) -> String {
        let args: Vec<String> = inst.args.iter().map(|&arg| self.arg_text(inst.op, arg)).collect();
        let equals = if inst.results.is_empty() { "" } else { " = " };
        let text = format!("{}{equals}{} {}", self.names(&inst.results), op_text(inst.op), args.join(", "));
        with_notes(text.trim_end().to_owned(), inst.memory.map(memory_notes).unwrap_or_default())
    }

    pub(super) fn exit_text(&self, block: &Block) -> String {
        match &block.exit {
            Exit::Unreachable => "unreachable".to_owned(),
            Exit::Jump(edge) => format!("jump {}", self.edge_text(edge)),
            Exit::Branch { test, value, yes, no, chance } => {
                let test = if *test == Test::NonZero { "!=" } else { "<" };
                let (value, yes, no) = (self.name(*value), self.edge_text(yes), self.edge_text(no));
                format!("if {value} {test} 0 then {yes} else {no}  ; chance {chance:.2}")
            }
            Exit::Repeat(repeat) => self.repeat_text(block, repeat),
            Exit::Return(None) => "return".to_owned(),
            Exit::Return(Some(value)) => format!("return {}", self.name(*value)),
        }
    }

    fn repeat_text(&self, block: &Block, repeat: &Repeat) -> String {
        let param = |position: usize| block.params.get(position).map_or("?".to_owned(), |&param| self.name(param));
        let mut notes = vec![format!("{} to {} trips", repeat.trips.0, repeat.trips.1)];
        if repeat.independent {
            notes.push("independent".to_owned());
        }
        notes.extend(repeat.streams.iter().map(|&stream| format!("stream {}", param(stream))));
        notes.extend(repeat.apart.iter().map(|&(a, b)| {
            if a == b { format!("{} interleaved", param(a)) } else { format!("{} apart from {}", param(a), param(b)) }
        }));
        let (count, next, done) = (self.name(repeat.count), self.names(&repeat.next), self.edge_text(&repeat.done));
        with_notes(format!("repeat {count} with ({next}) then {done}"), notes)
    }
}

impl fmt::Display for Function {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for id in Graph::new(self).order {
            writeln!(f, "{}", self.header_text(id))?;
            for inst in &self[id].insts {
                writeln!(f, "    {}", self.inst_text(inst))?;
            }
            writeln!(f, "    {}", self.exit_text(&self[id]))?;
        }
        Ok(())
    }
}

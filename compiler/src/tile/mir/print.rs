//! Prints the machine IR, for the reproducer of an internal error.

use super::{Arg, Class, Edge, Exit, Function, Graph, Inst, Op, Value};
use std::fmt;

impl Function {
    fn name(&self, value: Value) -> String {
        let prefix = match self.class(value) {
            Class::Main => 'm',
            Class::Aux => 'a',
            Class::AuxPair => 'p',
            Class::AuxQuad => 'q',
        };
        format!("{prefix}{}", value.0)
    }

    fn names(&self, values: &[Value]) -> String {
        values.iter().map(|&value| self.name(value)).collect::<Vec<_>>().join(", ")
    }

    fn edge_text(&self, edge: &Edge) -> String {
        format!("b{}({})", edge.to.0, self.names(&edge.args))
    }

    fn inst_text(&self, inst: &Inst) -> String {
        let op = match inst.op {
            Op::Machine(opcode) => format!("{opcode:?}").to_lowercase(),
            Op::Const(bits) => format!("Const {bits:#x}"),
            other => format!("{other:?}"),
        };
        let args = inst.args.iter().map(|&arg| match arg {
            Arg::Value(value) => self.name(value),
            Arg::BroadcastLow(value) => self.name(value) + ":BL",
            Arg::BroadcastHigh(value) => self.name(value) + ":BU",
            Arg::Imm(number) => number.to_string(),
        });
        let equals = if inst.results.is_empty() { "" } else { " = " };
        let memory = inst
            .memory
            .map_or(String::new(), |memory| format!("  ; regions {:#x}, ahead {}", memory.regions, memory.read_ahead));
        format!("{}{equals}{op} {}{memory}", self.names(&inst.results), args.collect::<Vec<_>>().join(", "))
    }

    fn exit_text(&self, exit: &Exit) -> String {
        match exit {
            Exit::Unreachable => "unreachable".to_owned(),
            Exit::Jump(edge) => format!("jump {}", self.edge_text(edge)),
            Exit::Branch { test, value, yes, no, chance } => {
                let (value, yes, no) = (self.name(*value), self.edge_text(yes), self.edge_text(no));
                format!("if {test:?} {value} ({chance:.2}) {yes} else {no}")
            }
            Exit::Repeat(repeat) => format!(
                "repeat {} {:?} with ({}) then {}  ; independent {}, apart {:?}",
                self.name(repeat.count),
                repeat.trips,
                self.names(&repeat.next),
                self.edge_text(&repeat.done),
                repeat.independent,
                repeat.apart,
            ),
            Exit::Return(value) => format!("return {}", self.names(value.as_slice())),
        }
    }
}

impl fmt::Display for Function {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for id in Graph::new(self).order {
            writeln!(f, "b{}({}):", id.0, self.names(&self[id].params))?;
            for inst in &self[id].insts {
                writeln!(f, "    {}", self.inst_text(inst))?;
            }
            writeln!(f, "    {}", self.exit_text(&self[id].exit))?;
        }
        Ok(())
    }
}

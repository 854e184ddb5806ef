//! `print`. A slice is printed by a loop, in the middle of its line.

use super::Lowerer;
use super::loops::Sweep;
use super::value::Value;
use crate::diagnostics::Span;
use crate::front::check::tree::Printed;
use crate::front::check::types::Ty;
use crate::front::fold::{self, number};
use codelet_ir::loops::{CompareOp, PrintPart, StmtKind};

fn text(text: impl Into<String>) -> PrintPart {
    PrintPart::Text(text.into())
}

impl Lowerer<'_> {
    pub(super) fn print(&mut self, parts: &[Printed]) {
        let values = self.in_order(parts, |this, part| match part {
            Printed::Text(_) => Value::Nothing,
            Printed::Value(value) => this.operand(value),
        });
        let mut line = Vec::new();
        for (part, value) in parts.iter().zip(values) {
            match part {
                Printed::Text(own) => line.push(text(own)),
                Printed::Value(source) => self.show(value, &mut line, source.at),
            }
        }
        self.emit(StmtKind::Print(line));
    }

    /// Adds a value to `line`, which holds the parts that have not been emitted.
    fn show(&mut self, value: Value, line: &mut Vec<PrintPart>, at: Span) {
        if !self.spend(1, at) {
            return;
        }
        match self.read(value) {
            Value::Scalar(value) => line.push(PrintPart::Value(value)),
            ref whole @ (Value::Tuple(Ty::Record(ref record), _) | Value::Object(Ty::Record(ref record), _)) => {
                let is_tuple = Ty::Record(record.clone()).as_tuple().is_some();
                line.push(text(if is_tuple { "(".into() } else { format!("{} {{ ", record.name) }));
                for (position, (value, member)) in
                    whole.clone().into_members().into_iter().zip(&record.members).enumerate()
                {
                    line.extend((position > 0).then(|| text(", ")));
                    line.extend((!is_tuple).then(|| text(format!("{}: ", member.name))));
                    self.show(value, line, at);
                }
                line.push(text(if is_tuple { ")" } else { " }" }));
            }
            vector => {
                line.push(text("["));
                self.print_so_far(line);
                self.repeat(vector.length(), false, |this, index| {
                    let (comma, ()) = this.collect(|this| this.print_so_far(&mut vec![text(", ")]));
                    this.emit_if(fold::compare(CompareOp::Ne, index.clone(), number(0)), comma);
                    this.show(Sweep::over(vector).item(index), line, at);
                    this.print_so_far(line);
                });
                line.push(text("]"));
            }
        }
    }

    fn print_so_far(&mut self, line: &mut Vec<PrintPart>) {
        line.push(PrintPart::More);
        self.emit(StmtKind::Print(std::mem::take(line)));
    }
}

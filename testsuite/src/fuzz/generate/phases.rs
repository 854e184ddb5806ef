//! Random phases: shared loops, tile reductions and products, in loops and under conditions that all workers share.

use codelet_ir::types::Type;

use super::{Array, Generator, Rule};
use crate::fuzz::tree::{Node, Sort};

const DEEPEST: u32 = 2;

impl Generator {
    pub(super) fn phases(&mut self, depth: u32) -> Node {
        let mut stmts = Vec::new();
        for _ in 0..self.dice.between(1, 4 - depth) {
            self.budget = self.dice.between(1, 3);
            let rules: [(u32, Rule<u32>); 5] = [
                (8, |this, _| this.any_loop(&mut Generator::block)),
                (6, |this, _| this.reduced()),
                (4, |this, _| Some(this.product())),
                (2, |this, _| this.statement()),
                (if depth < DEEPEST { 5 } else { 0 }, |this, depth| Some(this.together(depth))),
            ];
            stmts.extend(self.apply(&rules, depth));
            if self.dice.chance(60) {
                stmts.push(self.barrier());
            }
        }
        Node::sequence(stmts)
    }

    /// After it, each written field is again either divided among the workers, or read by all of them.
    fn barrier(&mut self) -> Node {
        let is_written = |array: &&mut Array| array.name.starts_with('y') && array.is_readable;
        for array in self.arrays.iter_mut().filter(is_written) {
            array.is_divided = self.dice.chance(40);
            array.is_writable = array.is_divided;
        }
        Node::stmt("barrier();", [])
    }

    fn together(&mut self, depth: u32) -> Node {
        let (member, name) = (self.member(Type::U32), self.name("t"));
        let verdict = self.reduction(Type::Bool).filter(|verdict| verdict.template.starts_with("tile"));
        let test = verdict.filter(|_| self.dice.chance(50)).unwrap_or(Node::fixed(format!("{member} & 2 == 0")));
        let arm = |this: &mut Generator| {
            this.scoped(|this| Node::sequence([this.barrier(), this.phases(depth + 1), this.barrier()]))
        };
        let (template, parts) = match self.dice.below(6) {
            0 => (format!("for _ in 0..{member} & 3 {{\n$}}"), vec![arm(self)]),
            1 => (format!("for _ in 0..{} {{\n$}}", self.dice.between(1, 3)), vec![arm(self)]),
            2 => ("if $ {\n$}".into(), vec![test, arm(self)]),
            3 => ("if $ {\n$} else {\n$}".into(), vec![test, arm(self), arm(self)]),
            4 => (format!("let mut {name} = 0;\nwhile {name} < 3 && ($) {{\n{name} += 1;\n$}}"), vec![test, arm(self)]),
            _ => {
                let jump = self.dice.pick(&["break", "continue", "return"]);
                (format!("for _ in 0..2 {{\nif $ {{ {jump}; }}\n$}}"), vec![test, arm(self)])
            }
        };
        Node::sequence([
            Node::stmt("barrier();", []),
            Node::new(Sort::Statement, template + "\n", parts),
            self.barrier(),
        ])
    }
}

//! Random statements, and the body that they make.

use codelet_ir::types::Type;

use super::fields::RESULTS;
use super::places::Use;
use super::{Array, Element, Feature, Generator, Kind, Rule, Variable};
use crate::fuzz::forms;
use crate::fuzz::input::{Length, Side};
use crate::fuzz::tree::{Node, Sort};

impl Generator {
    /// Variables, loops that work on them and on the fields, and stores that show what the variables came to.
    pub(super) fn body(&mut self, result: Option<Type>) -> Node {
        let is_crowded = self.dice.chance(3);
        let has_loops = is_crowded || self.is_large || self.has(Feature::Idioms) || self.dice.chance(88);
        let count =
            if is_crowded { self.dice.between(6, 16) } else { self.dice.below(self.with(Feature::Variables, 5)) };
        let mut stmts: Vec<Node> = (0..count).map(|_| self.declaration(true)).collect();
        if self.has(Feature::Phases) {
            stmts.push(self.phases(0));
        } else {
            stmts.extend(self.work(is_crowded, has_loops, result));
        }
        for (number, Variable { name, ty, .. }) in (0..RESULTS).zip(self.scope.variables.clone()) {
            stmts.push(forms::set(&self.result_place(ty, number), forms::leaf(ty, name)));
        }
        stmts.extend(result.map(|ty| Node::new(Sort::Fixed, "return $;\n", [self.operand(ty)])));
        Node::list(Sort::Statement, stmts)
    }

    fn work(&mut self, is_crowded: bool, has_loops: bool, result: Option<Type>) -> Vec<Node> {
        let mut stmts = Vec::new();
        self.scope.jumps.extend(result.is_none().then(|| "return".to_owned()));
        if !has_loops {
            stmts.extend(self.without_loops());
        }
        if is_crowded {
            stmts.extend(self.any_loop(&mut |this| this.update_all()));
        }
        if self.has(Feature::Idioms) {
            stmts.push(self.idiom());
        }
        while self.budget > 0 && (self.is_large || !self.has(Feature::Idioms)) {
            self.budget -= 1;
            let rules: [(u32, Rule<()>); 3] = [
                (30, |this, ()| this.any_loop(&mut Generator::block)),
                (self.with(Feature::Reductions, 60), |this, ()| this.reduced()),
                (4 + self.with(Feature::Locals, 20), |this, ()| this.statement()),
            ];
            stmts.extend(self.apply(&rules, ()));
            // One rich loop finds more than two plain ones, and costs less.
            if !self.is_large && !self.arrays.iter().all(|array| array.name == "x") && self.dice.chance(60) {
                break;
            }
        }
        stmts
    }

    /// Deep expressions and branches on a few values, for what the compiler knows about ranges and bits.
    fn without_loops(&mut self) -> Vec<Node> {
        self.features |= Feature::Selects.bit(true) | Feature::Bits.bit(true);
        (self.depth, self.budget) = (self.depth + 1, 0);
        let step = |_| if self.dice.chance(70) { self.declaration(true) } else { self.branch() };
        (0..4).map(step).collect()
    }

    /// Keeps every variable alive around a loop.
    fn update_all(&mut self) -> Node {
        let variables = self.scope.variables.clone().into_iter().filter(|variable| variable.is_mutable);
        let mut stmts: Vec<Node> = variables.map(|Variable { name, ty, .. }| self.update(&name, ty, 1)).collect();
        stmts.push(self.block());
        Node::list(Sort::Statement, stmts)
    }

    /// At least one statement, the last of which has an effect.
    pub(super) fn block(&mut self) -> Node {
        self.scoped(|this| {
            let mut stmts = Vec::new();
            while this.budget > 1 && this.dice.chance(80) {
                this.budget -= 1;
                stmts.extend(this.statement());
            }
            this.budget = this.budget.saturating_sub(1);
            let rules: [(u32, Rule<()>); 5] = [
                (this.with(Feature::Branches, 4), |this, ()| this.conditional_effect()),
                (this.with(Feature::Groups, 12), |this, ()| this.group()),
                (this.with(Feature::Tables, 4), |this, ()| this.lookup()),
                (3, |this, ()| this.store(None)),
                (1, |this, ()| this.assignment()),
            ];
            stmts.extend(this.apply(&rules, ()));
            Node::list(Sort::Statement, stmts)
        })
    }

    /// One store or assignment, under one test or two.
    fn conditional_effect(&mut self) -> Option<Node> {
        let effect = self.assignment().or_else(|| self.store(None))?;
        let test = self.condition();
        Some(match self.dice.below(5) {
            0 => forms::when(test, forms::when(self.condition(), effect)),
            1 => forms::when(Node::expr(Type::Bool, "$ && $", [test, self.condition()]), effect),
            2 | 3 => {
                let [place, _, value] = effect.parts(forms::ASSIGN)?;
                let other = forms::assign(place.clone(), "=", self.leaf(value.ty()?));
                forms::either(test, effect, other)
            }
            _ => forms::when(test, effect),
        })
    }

    pub(super) fn statement(&mut self) -> Option<Node> {
        let nests = self.with(Feature::Nests, 40);
        let rules: [(u32, Rule<()>); 15] = [
            (self.with(Feature::Guards, 90), |this, ()| Some(this.guarded())),
            (25, |this, ()| this.store(None)),
            (15, |this, ()| Some(this.declaration(false))),
            (self.with(Feature::Variables, 10), |this, ()| Some(this.declaration(true))),
            (20, |this, ()| this.assignment()),
            (self.with(Feature::Branches, 60), |this, ()| Some(this.branch())),
            (self.with(Feature::Jumps, 40), |this, ()| this.jump()),
            (2 + nests, |this, ()| this.any_loop(&mut Generator::block)),
            (1 + nests, |this, ()| this.accumulation()),
            (self.with(Feature::Locals, 30), |this, ()| Some(this.local_array())),
            (self.with(Feature::Slices, 40), |this, ()| this.view()),
            (self.with(Feature::Records, 20), |this, ()| this.record_copy()),
            (self.with(Feature::Checks, 30), |this, ()| Some(this.check())),
            (self.with(Feature::Draws, 10), |this, ()| Some(this.retry())),
            (3, |this, ()| this.swap()),
        ];
        self.apply(&rules, ())
    }

    pub(super) fn bind(&mut self, ty: Type, is_mutable: bool, value: Node) -> (String, Node) {
        let name = self.name("v");
        self.scope.variables.push(Variable { name: name.clone(), ty, is_mutable });
        let stmt = if is_mutable { forms::let_mut(&name, ty, value) } else { forms::bind(&name, ty, value) };
        (name, stmt)
    }

    fn declaration(&mut self, is_mutable: bool) -> Node {
        let ty = self.any_type();
        let value =
            if self.scope.loops == 0 && self.budget > 0 && is_mutable { self.steady(ty) } else { self.operand(ty) };
        self.bind(ty, is_mutable, value).1
    }

    pub(super) fn operator(&mut self, ty: Type) -> &'static str {
        self.dice.pick(match ty {
            Type::Bool => &["|=", "&=", "^="][..],
            Type::F16 | Type::F32 => &["+=", "+=", "-=", "*="],
            _ => &["+=", "+=", "+=", "-=", "*=", "^=", "|="],
        })
    }

    fn update(&mut self, name: &str, ty: Type, depth: u32) -> Node {
        let value = if self.dice.chance(15) { self.steady(ty) } else { self.expr(ty, depth) };
        let (operator, value) = match self.dice.below(10) {
            0 | 1 if ty != Type::Bool => {
                ("=", Node::expr(ty, self.dice.pick(&["min($, $)", "max($, $)"]), [forms::leaf(ty, name), value]))
            }
            2 | 3 => ("=", value),
            _ => (self.operator(ty), value),
        };
        forms::assign(Node::fixed(name), operator, value)
    }

    fn assignment(&mut self) -> Option<Node> {
        let ty = self.any_type();
        self.variable(ty, true).map(|name| self.update(&name, ty, self.depth))
    }

    pub(super) fn store(&mut self, value: Option<(Type, Node)>) -> Option<Node> {
        let ty = value.as_ref().map_or_else(|| self.any_type(), |value| value.0);
        let usage = if self.dice.chance(25) { Use::Update } else { Use::Write };
        let place = self.place(ty, usage)?;
        let operator = if usage == Use::Update { self.operator(ty) } else { "=" };
        Some(forms::assign(place, operator, value.map_or_else(|| self.operand(ty), |value| value.1)))
    }

    fn swap(&mut self) -> Option<Node> {
        let ty = self.any_type();
        Some(Node::stmt("swap($, $);", [self.place(ty, Use::Update)?, self.place(ty, Use::Update)?]))
    }

    fn branch(&mut self) -> Node {
        let template =
            self.dice.weighted(&[(8, "if $ {\n$}$"), (1, "if likely($) {\n$}$"), (1, "if unlikely($) {\n$}$")]);
        let condition = if self.dice.chance(15) { self.steady(Type::Bool) } else { self.condition() };
        let then = self.block();
        let otherwise = match self.dice.below(10) {
            0..4 => Node::new(Sort::Optional, forms::ELSE, [self.block()]),
            4 => Node::new(Sort::Optional, " else if $ {\n$}", [self.condition(), self.block()]),
            _ => Node::optional(""),
        };
        Node::stmt(template, [condition, then, otherwise])
    }

    fn jump(&mut self) -> Option<Node> {
        let (jump, condition) = (self.dice.recent(&self.scope.jumps)?, self.condition());
        let before = if self.dice.chance(30) { self.block() } else { Node::optional("") };
        Some(forms::when(condition, Node::sequence([before, forms::jump(&jump)])))
    }

    /// Stores a variable's value, unless the end of the body will.
    fn shown(&mut self, name: String, ty: Type, mut stmts: Vec<Node>) -> Node {
        if self.scope.loops > 0 {
            stmts.extend(self.store(Some((ty, Node::expr(ty, name, [])))));
        }
        Node::list(Sort::Statement, stmts)
    }

    fn accumulation(&mut self) -> Option<Node> {
        let ty = self.any_type();
        let start = self.steady(ty);
        let (name, first) = self.bind(ty, true, start);
        let each = self.any_loop(&mut |this| this.update(&name, ty, this.depth));
        Some(self.shown(name, ty, [first].into_iter().chain(each).collect()))
    }

    pub(super) fn reduced(&mut self) -> Option<Node> {
        let ty = if self.dice.chance(40) { Type::F32 } else { self.any_type() };
        let value = self.reduction(ty)?;
        let (name, first) = self.bind(ty, false, value);
        Some(self.shown(name, ty, vec![first]))
    }

    fn local_array(&mut self) -> Node {
        let (ty, name, len) = (self.any_type(), self.name("t"), self.dice.pick(&[1, 2, 3, 4, 4, 5, 8, 70]));
        let is_table = len < 70 && self.dice.chance(25);
        let is_record = !is_table && self.sometimes(Feature::Records, 40);
        let list = vec!["$"; len as usize].join(", ");
        let stmt = if is_table {
            let entries: Vec<Node> = (0..len).map(|_| self.literal(ty, false)).collect();
            self.items.push(Node::new(Sort::Optional, format!("const {name}: [{ty}; {len}] = [{list}];\n"), entries));
            Node::optional("")
        } else if is_record {
            Node::stmt(format!("let mut {name} = [$; {len}];"), [self.record_literal()])
        } else if len > 5 || self.dice.chance(50) {
            Node::stmt(format!("let mut {name} = [$; {len}];"), [self.expr(ty, 0)])
        } else {
            Node::stmt(format!("let mut {name} = [{list}];"), (0..len).map(|_| self.expr(ty, 0)))
        };
        let element = if is_record { Element::Record } else { Element::Scalar(ty) };
        self.scope.arrays.push(Array::local(name, element, Length::constant(len), !is_table));
        self.budget += u32::from(self.dice.chance(70));
        stmt
    }

    fn view(&mut self) -> Option<Node> {
        let is_shared = matches!(self.kind, Kind::Shared { .. });
        let (ty, usage) = (self.any_type(), if !is_shared && self.dice.chance(30) { Use::Update } else { Use::Read });
        let ((text, whole), name) = (self.slice(ty, usage)?, self.name("s"));
        self.scope.arrays.push(Array::local(name.clone(), whole.element, Length::of(Side::Long), whole.is_writable));
        Some(Node::stmt(format!("let {name} = {text};"), []))
    }

    fn record_literal(&mut self) -> Node {
        let last = self.record.len() - 1;
        let members: String = (0..last).map(|number| format!("p{number}: $, ")).collect();
        let types: Vec<Type> = self.record.iter().chain(self.record.last()).copied().collect();
        Node::new(
            Sort::Fixed,
            format!("Record {{ {members}p{last}: [$, $] }}"),
            types.into_iter().map(|ty| self.expr(ty, 0)),
        )
    }

    fn record_copy(&mut self) -> Option<Node> {
        let place = self.whole_record(Use::Write)?;
        let value = self.whole_record(Use::Read).filter(|_| self.dice.chance(60));
        Some(Node::stmt("$ = $;", [place, value.unwrap_or_else(|| self.record_literal())]))
    }

    /// A value, and a true statement about it.
    fn check(&mut self) -> Node {
        if let Some(index) = self.index_below(Side::Long).filter(|_| self.dice.chance(30)) {
            // Neither holds after a loop that had no trips.
            let low = self.dice.pick(&[index, "0".into()]);
            return Node::stmt(format!("assume({low} < {});", self.scope.n), []);
        }
        let ty = Some(self.any_type()).filter(|ty| ty.is_integer()).unwrap_or(Type::U32);
        let (form, fact) = self.dice.pick(&[
            ("$ & 12", "% 4 == 0"),
            ("$ & 15", "< 16"),
            ("$ | 1", "!= 0"),
            ("max($, 2)", ">= 2"),
            ("min($, 9)", "<= 9"),
        ]);
        let value = Node::expr(ty, form, [self.operand(ty)]);
        let ((name, first), verb) =
            (self.bind(ty, false, value), self.dice.pick(&["assume", "assume", "assert", "print"]));
        Node::list(Sort::Statement, vec![first, Node::stmt(format!("{verb}({name} {fact});"), [])])
    }

    /// Draws until a value is small enough, which makes lanes leave a loop at different times.
    fn retry(&mut self) -> Node {
        let ty = Some(self.any_type()).filter(|ty| ty.is_float()).unwrap_or(Type::F32);
        let start = self.steady(ty);
        let (name, first) = self.bind(ty, true, start);
        let header = self.dice.pick(&["loop", "for _ in 0..3", "for _ in 0..20"]);
        let again = format!("{header} {{\n{name} = normal();\nif abs({name}) < 0.8 {{ break; }}\n}}");
        self.shown(name, ty, vec![first, Node::stmt(again, [])])
    }
}

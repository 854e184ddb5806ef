//! Running extremes with their positions, counts, and searches that stop early.

use codelet_ir::types::Type;

use super::Vector;
use crate::fuzz::forms::{self, HELPER, compare, leaf, number, select, set, when};
use crate::fuzz::generate::Generator;
use crate::fuzz::generate::places::Use;
use crate::fuzz::tree::{Node, Sort};

/// A running minimum or maximum.
struct Extreme {
    ty: Type,
    is_greatest: bool,
    best: String,
    /// The variable that notes where it was, and its type.
    position: Option<(String, Type)>,
    /// A variable that takes one fixed value when the position changes, as the row of a matrix does.
    mark: Option<String>,
}

impl Generator {
    pub(super) fn running_extreme(&mut self) -> Node {
        let of = self.numeric_type();
        let x = self.vector(of, 1, Use::Read);
        if self.dice.chance(8) {
            return self.position_alone(&x);
        }
        let ty = if self.dice.chance(88) { of } else { self.dice.pick(&[Type::F32, Type::F16, Type::I32]) };
        let term = self.dice.weighted(&[(7, "$"), (2, "abs($)"), (1, "-$")]);
        let term = if ty == of { term.into() } else { format!("{ty}({term})") };
        let term = |index: &str| if term == "$" { x.at(index) } else { Node::expr(ty, &term, [x.at(index)]) };
        let (mut stmts, mut extremes) = (Vec::new(), Vec::new());
        let is_greatest = self.dice.chance(50);
        for is_greatest in [is_greatest, !is_greatest].into_iter().take(self.dice.pick(&[1, 1, 1, 1, 2])) {
            extremes.push(self.start_extreme(ty, is_greatest, term("0"), &mut stmts));
        }
        stmts.push(self.along(|this, i| {
            let value = if this.dice.chance(15) { this.vary(ty, term(i)) } else { term(i) };
            let (name, load) = this.bind(ty, false, value);
            let updates: Vec<Node> =
                extremes.iter().map(|each| this.update_extreme(each, leaf(ty, &name), i)).collect();
            let shown = this.dice.chance(6).then(|| this.show(ty, leaf(ty, &extremes[0].best)));
            Node::sequence([load].into_iter().chain(updates).chain(shown).chain([this.noise()]))
        }));
        if extremes[0].position.is_some() && self.dice.chance(30) {
            self.scope.variables.retain(|variable| variable.name != extremes[0].best);
        }
        Node::sequence(stmts)
    }

    fn start_extreme(&mut self, ty: Type, is_greatest: bool, first_term: Node, stmts: &mut Vec<Node>) -> Extreme {
        let far_ends = if ty.is_float() { ["INFINITY", "NEG_INFINITY"] } else { ["MAX", "MIN"] };
        let start = match self.dice.below(10) {
            0..3 => leaf(ty, format!("{ty}::{}", far_ends[usize::from(is_greatest)])),
            3..6 => first_term,
            6 => leaf(ty, format!("0{ty}")),
            _ => self.steady(ty),
        };
        let (best, first) = self.bind(ty, true, start);
        stmts.push(first);
        let position = self.dice.chance(55).then(|| {
            let (name, ty, first) = self.position();
            stmts.push(first);
            (name, ty)
        });
        let mark = (position.is_some() && self.dice.chance(25)).then(|| {
            let (name, first) = self.bind(Type::U32, true, leaf(Type::U32, "7u32"));
            stmts.push(first);
            name
        });
        Extreme { ty, is_greatest, best, position, mark }
    }

    /// A variable for an index, which starts at 0 or at a value that means "none".
    fn position(&mut self) -> (String, Type, Node) {
        let ty = self.dice.weighted(&[(12, Type::U32), (3, Type::I32), (1, Type::U16), (1, Type::U8)]);
        let start = self.dice.pick(&["0", "0", &self.scope.n, "u32::MAX"]).to_owned();
        let (name, first) = self.bind(ty, true, leaf(ty, format!("{ty}({start})")));
        (name, ty, first)
    }

    /// Whether `value` takes the place of `best`. Ties and NaNs tell the forms apart.
    fn beats(&mut self, value: Node, best: Node, is_greatest: bool) -> Node {
        let [towards, away] = if is_greatest { [">", "<"] } else { ["<", ">"] };
        let or_equal = if self.dice.chance(30) { "=" } else { "" };
        match self.dice.below(10) {
            0..6 => compare(value, &format!("{towards}{or_equal}"), best),
            6..9 => compare(best, &format!("{away}{or_equal}"), value),
            _ => forms::not(compare(value, &format!("{away}{or_equal}"), best)),
        }
    }

    fn update_extreme(&mut self, extreme: &Extreme, value: Node, i: &str) -> Node {
        let &Extreme { ty, is_greatest, best: ref name, ref position, ref mark } = extreme;
        let best = leaf(ty, name);
        let mut test = self.beats(value.clone(), best.clone(), is_greatest);
        let mut kept = value.clone();
        let mut noted = i.to_owned();
        match self.dice.below(24) {
            0 => test = Node::expr(Type::Bool, self.dice.pick(&["$ && $", "$ || $"]), [test, self.condition()]),
            1 => kept = self.vary(ty, kept),
            2 => noted = format!("{i} + 1"),
            3 => noted = self.dice.pick(&[format!("{i} % 5"), format!("{} - {i}", self.scope.n)]),
            _ => {}
        }
        let position = position.as_ref().map(|(at, ty)| (at, *ty, leaf(*ty, format!("{ty}({noted})"))));
        let marked = mark.as_ref().map(|mark| set(mark, leaf(Type::U32, self.member(Type::U32))));
        let note = Node::sequence(position.iter().map(|(at, _, index)| set(at, index.clone())).chain(marked));
        let operands = if self.dice.chance(70) { [best.clone(), kept.clone()] } else { [kept.clone(), best.clone()] };
        let by_call = set(name, Node::expr(ty, if is_greatest { "max($, $)" } else { "min($, $)" }, operands));
        match self.dice.below(12) {
            0..4 => when(test, Node::sequence([set(name, kept), note])),
            4 => when(test, Node::sequence([note, set(name, kept)])),
            5..8 => {
                let note = position.map(|(at, ty, index)| set(at, select(test.clone(), index, leaf(ty, at))));
                let mut stmts: Vec<Node> = note.into_iter().chain([set(name, select(test, kept, best))]).collect();
                // The position is then tested against the new extreme.
                if self.dice.chance(15) {
                    stmts.reverse();
                }
                Node::sequence(stmts)
            }
            _ if position.is_none() => by_call,
            8..11 => Node::sequence([when(test, note), by_call]),
            _ => Node::sequence([by_call, when(compare(value, "==", best), note)]),
        }
    }

    /// Keeps only the position, and loads the extreme again on every trip.
    fn position_alone(&mut self, x: &Vector) -> Node {
        let (at, first) = self.counter(Type::U32, "0");
        let each = self.along(|this, i| {
            let is_greatest = this.dice.chance(50);
            when(this.beats(x.at(i), x.at(&at), is_greatest), set(&at, number(i)))
        });
        Node::sequence([first, each])
    }

    /// A test of an element. A rare one lets a search go far.
    fn hit(&mut self, value: Node, is_rare: bool) -> Node {
        let ty = value.ty().expect("an element has a type");
        if !is_rare {
            let level = if self.dice.chance(70) { self.steady(ty) } else { self.leaf(ty) };
            return compare(value, self.dice.pick(&["<", "<=", ">", ">=", "==", "!="]), level);
        }
        let tests: &[&str] = match ty {
            Type::F16 | Type::F32 => {
                &["$ > 3.9", "$ >= 3.98", "$ < -3.95", "!($ <= 3.97)", "abs($) < 0.02", "is_nan($)", "$ == 0.0"]
            }
            _ => &["($ & 63) == 5", "$ == 0", "$ == 11", "$ > T::MAX - T::MAX / 100", "$ <= T::MIN + T::MAX / 100"],
        };
        Node::expr(Type::Bool, self.dice.pick(tests).replace('T', ty.name()), [value])
    }

    /// Counts the elements that pass a test, or notes whether or where one last did.
    pub(super) fn tally(&mut self) -> Node {
        use Type::*;
        let of = self.numeric_type();
        let x = self.vector(of, 0, Use::Read);
        let ty = self.dice.weighted(&[(10, U32), (3, I32), (1, U16), (1, U8), (1, F32), (1, F16), (3, Bool)]);
        let start = if ty == Bool || self.dice.chance(20) { self.steady(ty) } else { leaf(ty, format!("0{ty}")) };
        let (name, first) = self.bind(ty, true, start);
        let each = self.along(|this, i| {
            let is_rare = this.dice.chance(if ty == Bool { 80 } else { 15 });
            let (mut test, count) = (this.hit(x.at(i), is_rare), leaf(ty, &name));
            if this.dice.chance(25) {
                test = Node::expr(Bool, this.dice.pick(&["$ && $", "$ || $"]), [test, this.hit(x.at(i), false)]);
            }
            let amount = |by: u32| leaf(ty, format!("{by}{ty}"));
            let add = |by| forms::assign(Node::fixed(&name), "+=", by);
            let update = match this.dice.below(12) {
                0..4 if ty == Bool => when(test, set(&name, this.literal(Bool, false))),
                _ if ty == Bool => {
                    set(&name, Node::expr(Bool, this.dice.pick(&["$ || $", "$ && !$", "$ ^ $"]), [count, test]))
                }
                0..4 => when(test, add(amount(this.dice.pick(&[1, 1, 1, 3])))),
                4 | 5 => add(Node::expr(ty, format!("{ty}($)"), [test])),
                6 | 7 => add(select(test, amount(1), amount(this.dice.pick(&[0, 0, 2])))),
                8 => forms::either(test, add(amount(1)), forms::assign(Node::fixed(&name), "-=", amount(1))),
                9 => forms::either(test, add(amount(1)), set(&name, amount(0))),
                10 => when(test, add(this.leaf(ty))),
                _ => when(test, set(&name, leaf(ty, format!("{ty}({i})")))),
            };
            Node::sequence([update, this.noise()])
        });
        Node::sequence([first, each])
    }

    /// Finds the first element that passes a test. Work before or after the test must stop at the right trip.
    pub(super) fn search(&mut self) -> Node {
        let (ty, is_rare) = (self.numeric_type(), self.dice.chance(80));
        let usage = self.dice.weighted(&[(6, Use::Read), (1, Use::Update)]);
        let x = self.vector(ty, 1, usage);
        match self.dice.below(10) {
            0 => self.search_by_return(&x),
            1..4 => self.search_by_while(&x, is_rare),
            _ => self.search_by_break(&x, usage, is_rare),
        }
    }

    fn search_by_return(&mut self, Vector { name: field, ty }: &Vector) -> Node {
        let (name, test) = (self.name(HELPER), self.hit(leaf(*ty, "s[i]"), true));
        let body = "for i in 0..s.len {\nif $ { return i; }\n}\ns.len";
        self.items.push(Node::new(Sort::Optional, format!("fn {name}(s: in [{ty}]) -> u32 {{\n{body}\n}}\n"), [test]));
        self.bind(Type::U32, false, number(format!("{name}({field}[..{}])", self.scope.n))).1
    }

    fn search_by_while(&mut self, x: &Vector, is_rare: bool) -> Node {
        let ((c, first), n) = (self.counter(Type::U32, "0"), self.scope.n.clone());
        let (test, (label, work)) = (self.hit(x.at(&c), is_rare), self.by_hand(Some(&c), Generator::noise));
        let done = self.name("v");
        let (flag, step) = (format!("let mut {done} = false;\n"), format!("${c} += 1;\n"));
        let template = self.dice.pick(&[
            format!("{label}while {c} < {n} && !$ {{\n{step}}}"),
            format!("{label}while !$ && {c} < {n} {{\n{step}}}"),
            format!("{flag}{label}while !{done} && {c} < {n} {{\nif $ {{ {done} = true; }} else {{\n{step}}}\n}}"),
            format!("{flag}{label}while {c} < {n} && !{done} {{\n{done} = $;\n{step}}}"),
        ]);
        Node::sequence([first, Node::stmt(template, [test, work])])
    }

    fn search_by_break(&mut self, x: &Vector, usage: Use, is_rare: bool) -> Node {
        let (at, at_ty, first) = self.position();
        let each = self.along(|this, i| {
            let found = set(&at, leaf(at_ty, format!("{at_ty}({i})")));
            let stop = forms::jump("break");
            let test = match this.dice.chance(15) {
                true => compare(x.at(i), this.dice.pick(&["==", ">"]), x.at(format!("{i} + 1"))),
                false => this.hit(x.at(i), is_rare),
            };
            let exit = match this.dice.below(8) {
                0 => Node::sequence([found, when(test, stop)]),
                1 => Node::sequence([when(test, stop), forms::assign(Node::fixed(&at), "+=", leaf(at_ty, "1"))]),
                2 => Node::sequence([
                    when(this.hit(x.at(i), true), stop.clone()),
                    when(test, Node::sequence([found, stop])),
                ]),
                _ => when(test, Node::sequence([found, this.noise(), stop])),
            };
            let store = (usage == Use::Update).then(|| x.store(format!("{i} + 1"), this.operand(x.ty)));
            Node::sequence([this.noise(), exit, this.noise()].into_iter().chain(store))
        });
        Node::sequence([first, each])
    }

    /// A search that only its data keeps inside the field, so that it must not read far ahead.
    pub(super) fn sentinel_search(&mut self) -> Node {
        let (ty, n) = (self.numeric_type(), self.scope.n.clone());
        let x = self.vector(ty, 1, Use::Update);
        let (c, first) = self.counter(Type::U32, "0");
        let name = &x.name;
        let search = self.dice.pick(&[
            format!("while {name}[{c}] != 3{ty} {{ {c} += 1; }}"),
            format!("for i in 0..{n} + 1000 {{\nif {name}[i] == 3{ty} {{\n{c} = i;\nbreak;\n}}\n}}"),
        ]);
        Node::sequence([x.store(n, leaf(ty, format!("3{ty}"))), first, forms::line(search)])
    }
}

//! Loops that can be reversed, forwarded, rerolled or fused only if their accesses do not meet.

use codelet_ir::types::Type;

use super::trimmed;
use crate::fuzz::forms::{self, leaf};
use crate::fuzz::generate::places::{Use, linear};
use crate::fuzz::generate::{Bound, Generator, Index};
use crate::fuzz::input::Side;
use crate::fuzz::tree::Node;

/// How far past the long size `nearby` may reach.
const MARGIN: u32 = 9;

/// What is wrong with a sliding window.
#[derive(Clone, Copy, PartialEq)]
enum WindowMiss {
    Nothing,
    StoreIntoWindow,
    OtherStart,
    NextElementAsStart,
    FirstTripSkipped,
    Gap,
    ShiftsReversed,
    ShiftUnderTest,
}

/// What is wrong with an unrolled body.
#[derive(Clone, Copy, PartialEq)]
enum UnrollMiss {
    Nothing,
    OtherCopy,
    RepeatedCopy,
    SwappedCopies,
    MissingCopy,
    NoTail,
    OtherTail,
    MisplacedTail,
}

/// How the main loop of an unrolled body counts.
#[derive(Clone, Copy, PartialEq)]
enum Header {
    Groups,
    StepBy,
    While,
}

impl Generator {
    /// One of the misses, or as often `none`.
    fn miss<T: Copy>(&mut self, none: T, misses: &[T]) -> T {
        if self.dice.chance(50) { none } else { self.dice.pick(misses) }
    }

    /// An index that is `i`, or may meet it in the same trip or in another.
    fn nearby(&mut self, i: &str) -> String {
        match self.dice.below(20) {
            0..10 => i.into(),
            10..15 => linear(1, i, self.dice.pick(&[1, 1, 2, 3, 4, 8])),
            15 => format!("{} - 1 - {i}", self.scope.n),
            16 => format!("{i} / 2"),
            17 => self.dice.below(MARGIN).to_string(),
            18 => format!("min({}, {MARGIN} - 1)", self.member(Type::U32)),
            _ => format!("{i} + ({} & 3)", self.member(Type::U32)),
        }
    }

    /// A field updated from itself, mostly downwards; perhaps with a variable whose end depends on the order.
    pub(super) fn recurrence(&mut self) -> Node {
        let ty = self.numeric_type();
        let (y, start) = (self.vector(ty, MARGIN, Use::Update), self.steady(ty));
        let carried = self.dice.chance(35).then(|| self.bind(ty, true, start));
        let n = &self.scope.n;
        let range = self.dice.weighted(&[
            (6, format!("(0..{n}).rev()")),
            (1, format!("(1..{n}).rev()")),
            (1, format!("(0..{n}).rev().step_by(2)")),
            (3, format!("0..{n}")),
        ]);
        let each = self.sweep(Side::Long, &range, |this, i| {
            let old = y.at(this.nearby(i));
            let value = this.vary(ty, old);
            let store = y.store(this.nearby(i), value);
            let update = carried.iter().map(|(name, _)| {
                let update = forms::assign(Node::fixed(name), this.dice.pick(&["=", "+="]), y.at(i));
                this.perhaps(30, update)
            });
            Node::sequence([store].into_iter().chain(update))
        });
        Node::sequence(carried.map(|(_, first)| first).into_iter().chain([each]))
    }

    /// Stores and loads of one field in one trip, some under conditions.
    pub(super) fn forwarding(&mut self) -> Node {
        let ty = self.numeric_type();
        let y = self.vector(ty, MARGIN, Use::Update);
        self.along(|this, i| {
            let usual = this.nearby(i);
            let mut stmts = Vec::new();
            for number in 0..this.dice.between(2, 4) {
                let index = if this.dice.chance(65) { usual.clone() } else { this.nearby(i) };
                let stmt = match this.dice.below(if number == 0 { 2 } else { 4 }) {
                    0 => y.store(index, this.operand(ty)),
                    1 => forms::assign(y.at(index), this.operator(ty), this.leaf(ty)),
                    _ => this.show(ty, y.at(index)),
                };
                stmts.push(this.perhaps(18, stmt));
            }
            Node::sequence(stmts)
        })
    }

    /// Variables that hold the last few elements, unless one starts, shifts or is overwritten out of turn.
    pub(super) fn sliding_window(&mut self) -> Node {
        use WindowMiss::*;
        let misses =
            [StoreIntoWindow, OtherStart, NextElementAsStart, FirstTripSkipped, Gap, ShiftsReversed, ShiftUnderTest];
        let (ty, width, miss) = (self.numeric_type(), self.dice.between(1, 3), self.miss(Nothing, &misses));
        let x = self.vector(ty, width + 1, if miss == StoreIntoWindow { Use::Update } else { Use::Read });
        let odd = self.dice.below(width);
        let (mut names, mut stmts) = (Vec::new(), Vec::new());
        for number in 0..width {
            let start = match miss {
                OtherStart if number == odd => self.steady(ty),
                NextElementAsStart if number == odd => x.at((number + 1).to_string()),
                _ => x.at(number.to_string()),
            };
            let (name, first) = self.bind(ty, true, start);
            names.push(name);
            stmts.push(first);
        }
        let range = trimmed(u32::from(miss == FirstTripSkipped), &self.scope.n, 0);
        stmts.push(self.sweep(Side::Long, &range, |this, i| {
            let (newest, load) = this.bind(ty, false, x.at(linear(1, i, width + u32::from(miss == Gap))));
            names.push(newest);
            let value = names[1..].iter().fold(leaf(ty, &names[0]), |sum, name| this.combine(sum, leaf(ty, name)));
            let output = match miss {
                StoreIntoWindow => x.store(linear(1, i, this.dice.below(width + 2)), value),
                _ => this.show(ty, value),
            };
            let mut shifts: Vec<Node> = names.windows(2).map(|pair| forms::set(&pair[0], leaf(ty, &pair[1]))).collect();
            if miss == ShiftsReversed {
                shifts.reverse();
            }
            Node::sequence([
                load,
                output,
                this.perhaps(if miss == ShiftUnderTest { 100 } else { 0 }, Node::sequence(shifts)),
            ])
        }));
        // A window that is not read afterwards is the easier case.
        if self.dice.chance(60) {
            self.scope.variables.retain(|variable| !names.contains(&variable.name));
        }
        Node::sequence(stmts)
    }

    /// Statements for one element, at the index `i`.
    fn model(&mut self, i: &str) -> Node {
        self.scoped(|this| {
            this.enter(Some(Index { text: i.into(), bound: Bound::Side(Side::Long) }), true);
            this.scope.jumps.clear();
            this.block()
        })
    }

    /// A body written out several times, and a tail. A copy may differ, be missing or be out of order.
    pub(super) fn unrolled(&mut self) -> Node {
        use UnrollMiss::*;
        let (i, k, n) = (self.name("i"), self.name("k"), self.scope.n.clone());
        let misses = [OtherCopy, RepeatedCopy, SwappedCopies, MissingCopy, NoTail, OtherTail, MisplacedTail];
        let (factor, miss) = (self.dice.pick(&[2, 2, 3, 4, 4]), self.miss(Nothing, &misses));
        let (model, header) = (self.model(&i), self.dice.pick(&[Header::Groups, Header::StepBy, Header::While]));
        let scale = if header == Header::Groups { factor } else { 1 };
        let copy = |model: &Node, number| forms::braced(model.renamed(&i, &format!("({})", linear(scale, &k, number))));
        let mut copies: Vec<Node> = (0..factor).map(|number| copy(&model, number)).collect();
        match miss {
            OtherCopy => copies[1] = copy(&self.model(&i), 1),
            RepeatedCopy => copies[1] = copy(&model, 0),
            SwappedCopies => copies.swap(0, 1),
            MissingCopy => copies.truncate(factor as usize - 1),
            _ => {}
        }
        let (body, whole) = (Node::sequence(copies), format!("{n} - {n} % {factor}"));
        let main = match header {
            Header::Groups => forms::for_loop("", &k, &format!("0..{n} / {factor}"), body),
            Header::StepBy => forms::for_loop("", &k, &format!("(0..{whole}).step_by({factor})"), body),
            Header::While => Node::stmt(
                format!("let mut {k} = 0u32;\nwhile {k} + {factor} <= {n} {{\n${k} += {factor};\n}}"),
                [body],
            ),
        };
        let tail = match miss {
            NoTail => Node::sequence([]),
            OtherTail => forms::for_loop("", &i, &format!("{whole}..{n}"), self.model(&i)),
            MisplacedTail => forms::for_loop("", &i, &format!("{n} - {n} % {}..{n}", factor + 1), model),
            _ if factor == 2 && self.dice.chance(50) => {
                Node::stmt(format!("if {n} % 2 == 1 {{\nlet {i} = {n} - 1;\n$}}"), [model])
            }
            _ if header == Header::While => {
                Node::stmt(format!("while {k} < {n} {{\nlet {i} = {k};\n${k} += 1;\n}}"), [model])
            }
            _ => forms::for_loop("", &i, &format!("{whole}..{n}"), model),
        };
        Node::sequence([main, tail])
    }

    /// Loops in a row, mostly over one range, which share a field and perhaps a total.
    pub(super) fn adjacent_loops(&mut self) -> Node {
        let ty = self.numeric_type();
        let (y, start) = (self.vector(ty, MARGIN, Use::Update), self.steady(ty));
        let total = self.dice.chance(35).then(|| self.bind(ty, true, start));
        let mut stmts: Vec<Node> = total.iter().map(|(_, first)| first.clone()).collect();
        for _ in 0..self.dice.pick(&[2, 2, 2, 3]) {
            let [start, short_by] = self.dice.weighted(&[(12, [0, 0]), (1, [1, 0]), (1, [0, 1])]);
            stmts.push(self.sweep(Side::Long, &trimmed(start, &self.scope.n.clone(), short_by), |this, i| {
                let place = y.at(this.nearby(i));
                let stmt = match (this.dice.below(6), &total) {
                    (0..3, Some((total, _))) => forms::assign(Node::fixed(total), "+=", place),
                    (0 | 3, _) => this.show(ty, place),
                    (1 | 4, _) => forms::assign(place, this.operator(ty), this.leaf(ty)),
                    _ => forms::assign(place, "=", this.operand(ty)),
                };
                Node::sequence([stmt, this.noise()])
            }));
            if self.dice.chance(10) {
                stmts.push(y.store(self.dice.below(MARGIN).to_string(), self.steady(ty)));
            }
        }
        Node::sequence(stmts)
    }
}

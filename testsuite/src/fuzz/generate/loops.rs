//! Random loops and reductions, each of which ends.

use codelet_ir::types::Type;

use super::places::Use;
use super::{Bound, Element, Feature, Generator, Index, Kind, Variable};
use crate::fuzz::forms;
use crate::fuzz::input::{Length, Side};
use crate::fuzz::tree::{Node, Sort};

pub const DEEPEST: u32 = 3;

type Body<'a> = &'a mut dyn FnMut(&mut Generator) -> Node;

impl Generator {
    pub(super) fn any_loop(&mut self, body: Body) -> Option<Node> {
        let is_first = self.scope.loops == 0 && !self.scope.is_helper;
        let has_plane = self.has(Feature::Rows) || self.has(Feature::Matrices);
        let shared = match self.kind {
            Kind::Shared { side, .. } if self.scope.owner.is_none() && !self.scope.is_helper => Some(side),
            _ => None,
        };
        if self.scope.loops >= DEEPEST {
            None
        } else if is_first && (shared == Some(Side::Short) || has_plane && self.dice.chance(85)) {
            let is_transposed = shared != Some(Side::Short) && self.dice.chance(30);
            let [outer, inner] = if is_transposed { [Side::Long, Side::Short] } else { [Side::Short, Side::Long] };
            Some(self.over(outer, shared == Some(outer), &mut |this| {
                let before = if this.dice.chance(25) { this.statement() } else { None };
                let inside = this.over(inner, shared == Some(inner), body);
                Node::list(Sort::Statement, before.into_iter().chain([inside]).collect())
            }))
        } else if self.scope.long_loops == 0 && self.dice.chance(92)
            || self.scope.long_loops == 1 && self.dice.chance(12)
        {
            Some(self.over(Side::Long, is_first && shared == Some(Side::Long), body))
        } else {
            Some(self.short_loop(body))
        }
    }

    /// Opens the scope of a loop, and gives its label.
    pub(super) fn enter(&mut self, index: Option<Index>, can_break: bool) -> String {
        self.scope.loops += 1;
        self.deepest = self.deepest.max(self.scope.loops);
        self.scope.long_loops += u32::from(
            index.as_ref().is_some_and(|index| !matches!(index.bound, Bound::Constant(_) | Bound::Side(Side::Short))),
        );
        self.scope.indices.extend(index);
        // A bare jump now means this loop.
        self.scope.jumps.retain(|jump| can_break && jump != "break" && jump != "continue");
        let label = if self.sometimes(Feature::Jumps, 50) { format!("'{}", self.name("l")) } else { String::new() };
        let verbs = ["continue", "break"].into_iter().take(1 + usize::from(can_break));
        self.scope.jumps.extend(verbs.map(|verb| format!("{verb} {label}").trim_end().to_owned()));
        if label.is_empty() { label } else { label + ": " }
    }

    /// Some or all of the numbers below `end`, in some order.
    fn range(&mut self, end: &str) -> String {
        if !self.sometimes(Feature::Ranges, 65) {
            return format!("0..{end}");
        }
        let (small, step) = (self.dice.between(1, 5), self.dice.between(2, 4));
        let start = match self.dice.recent(&self.scope.indices) {
            Some(outer) => outer.text,
            None if self.scope.is_helper => small.to_string(),
            None => format!("({} & 7)", self.member(Type::U32)),
        };
        self.dice.pick(&[
            format!("{small}..{end}"),
            format!("{start}..{end}"),
            format!("0..{end} / {step}"),
            format!("{end} / 2..{end}"),
            format!("0..min({end}, {small})"),
            format!("(0..{end}).rev()"),
            format!("({small}..{end}).rev()"),
            format!("(0..{end}).step_by({step})"),
            format!("({small}..{end}).step_by({start} + 1)"),
            format!("(0..{end}).step_by({step}).rev()"),
        ])
    }

    fn over(&mut self, side: Side, is_shared: bool, body: Body) -> Node {
        let (name, end) = (self.name(if side == Side::Long { "i" } else { "j" }), self.side(side));
        let mut index = Index { text: name.clone(), bound: Bound::Side(side) };
        self.scoped(|this| {
            if is_shared {
                let range = if this.arrays.iter().any(|array| array.is_divided) {
                    format!("0..{end}")
                } else {
                    this.range(&end)
                };
                let label = this.enter(Some(index), false);
                this.scope.owner = Some(name.clone());
                let header = match this.kind {
                    Kind::Shared { is_by_hand: true, .. } => {
                        format!("for {name} in (worker_id()..{end}).step_by(WORKERS)")
                    }
                    _ => format!("parallel for {name} in {range}"),
                };
                return Node::stmt(format!("{label}{header} {{\n$}}"), [body(this)]);
            }
            if this.sometimes(Feature::Whiles, 70) {
                return this.counted_by_hand(index, &end, body);
            }
            let rows = this.arrays.iter().find(|array| array.has_rows && array.has_len).map(|array| array.name.clone());
            let mut range = this.range(&end);
            if let (Some(row), Side::Long, true) =
                (this.index_below(Side::Short), side, this.sometimes(Feature::Rows, 60))
                && let Some(rows) = rows.or_else(|| this.ragged_field())
            {
                range = this.range(&format!("{rows}[{row}].len"));
                index.bound = Bound::Row(row);
            } else if this.sometimes(Feature::Ranges, 15) {
                (range, index.text) = (format!("-2..i32({end}) - 2"), format!("u32({name} + 2)"));
                this.scope.variables.push(Variable { name: name.clone(), ty: Type::I32, is_mutable: false });
            }
            let label = this.enter(Some(index), true);
            forms::for_loop(&label, &name, &range, body(this))
        })
    }

    fn ragged_field(&mut self) -> Option<String> {
        let (element, length) = (Element::Scalar(self.any_type()), Length::of(Side::Long));
        self.declare_array(element, length, true, Use::Read).filter(|array| array.has_len).map(|array| array.name)
    }

    /// A loop whose index is a variable that the body steps.
    fn counted_by_hand(&mut self, index: Index, end: &str, body: Body) -> Node {
        let (name, counter, bound) = (index.text.clone(), self.name("c"), index.bound.clone());
        let (step, first) = (self.dice.pick(&[1, 1, 1, 2, 3]), format!("let mut {counter} = 0u32;\n"));
        let also = if self.dice.chance(25) {
            Node::new(Sort::Optional, " && $", [self.condition()])
        } else {
            Node::optional("")
        };
        let label = self.enter(Some(index), true);
        let (template, last) = match self.dice.below(5) {
            0 => (
                format!(
                    "{first}{label}while {counter} < {end}$ {{\nlet {name} = {counter};\n{counter} += {step};\n$}}"
                ),
                also,
            ),
            1 => {
                let test = format!("if {counter} >= {end} {{ break; }}");
                (
                    format!("{first}{label}loop$ {{\n{test}\nlet {name} = {counter};\n{counter} += {step};\n$}}"),
                    Node::optional(""),
                )
            }
            2 => {
                let start = format!("let mut {counter} = {end};\n");
                (format!("{start}{label}while {counter} > 0$ {{\n{counter} -= 1;\nlet {name} = {counter};\n$}}"), also)
            }
            // A second index that keeps up with the first, or falls behind it.
            form => {
                self.scope.indices.push(Index { text: counter.clone(), bound });
                let body = body(self);
                let step = match form {
                    3 => Node::stmt(format!("{counter} += 1;"), []),
                    _ => Node::stmt(format!("if $ {{ {counter} += 1; }}"), [self.condition()]),
                };
                return Node::stmt(format!("{first}{label}for {name} in 0..{end} {{\n$$}}"), [body, step]);
            }
        };
        Node::stmt(template, [last, body(self)])
    }

    /// A loop of a few trips: a constant number, or one that depends on data.
    fn short_loop(&mut self, body: Body) -> Node {
        let (name, trips) = (self.name("k"), self.dice.pick(&[1, 2, 2, 3, 3, 4, 4, 5, 8, 11]));
        self.scoped(|this| {
            let ty = this.any_type();
            if ty.is_integer() && this.dice.chance(40) {
                let start = this.expr(ty, 0);
                let (first, bound) = this.bind(ty, false, start);
                let label = this.enter(None, true);
                this.scope.variables.push(Variable { name: name.clone(), ty, is_mutable: false });
                // Halving keeps `..=` below the end of the type. The other range is empty where it wraps.
                let range = this
                    .dice
                    .pick(&[format!("{first}..{first} + {trips}"), format!("{first} / 2..={first} / 2 + {trips}")]);
                return Node::stmt(format!("${label}for {name} in {range} {{\n$}}"), [bound, body(this)]);
            }
            let end = this.dice.chance(30).then(|| this.expr(Type::U32, 0));
            let label = this.enter(Some(Index { text: name.clone(), bound: Bound::Constant(trips) }), true);
            match end {
                Some(end) => Node::stmt(format!("{label}for {name} in 0..min($, {trips}) {{\n$}}"), [end, body(this)]),
                None => forms::for_loop(&label, &name, &format!("0..{trips}u32"), body(this)),
            }
        })
    }

    pub(super) fn reduction(&mut self, ty: Type) -> Option<Node> {
        let of = self.any_type();
        let name = match (ty, of) {
            _ if self.scope.long_loops > 1 || self.scope.long_loops == 1 && self.dice.chance(75) => return None,
            (Type::Bool, _) => self.dice.pick(&["any", "all"]),
            (_, Type::Bool) => "sum",
            _ => self.dice.pick(&["sum", "sum", "sum_squares", "dot", "min", "max", "argmin", "argmax"]),
        };
        let of = if ty == Type::Bool { ty } else { of };
        let is_shared = matches!(self.kind, Kind::Shared { .. }) && self.scope.loops == 0 && !self.scope.is_helper;
        let prefix = match is_shared {
            true if self.sometimes(Feature::Phases, 85) => "tile ",
            true if self.dice.chance(80) => "parallel ",
            _ => "",
        };
        let terms = if name == "dot" || self.dice.chance(40) {
            let slices = (0..1 + u32::from(name == "dot")).map(|_| self.slice(of, Use::Read).map(|slice| slice.0));
            Node::new(Sort::Terms, slices.collect::<Option<Vec<_>>>()?.join(", "), [])
        } else {
            self.scoped(|this| {
                let (index, end) = (this.name("i"), this.scope.n.clone());
                let range = this.range(&end);
                this.enter(Some(Index { text: index.clone(), bound: Bound::Side(Side::Long) }), false);
                this.scope.jumps.clear();
                let before = if this.dice.chance(20) { this.statement() } else { None };
                let parts = [Node::list(Sort::Statement, before.into_iter().collect()), this.operand(of)];
                Node::new(Sort::Terms, format!("for {index} in {range} {{ $$ }}"), parts)
            })
        };
        let reduced = format!("{prefix}{name}($)");
        Some(Node::expr(ty, if ty == Type::Bool { reduced } else { format!("{ty}({reduced})") }, [terms]))
    }
}

//! Counted loops written with `while` and `loop`, and variables that step beside a loop's own.

use codelet_ir::types::Type;

use crate::fuzz::forms::{self, leaf, line, number};
use crate::fuzz::generate::Generator;
use crate::fuzz::generate::places::{Use, linear};
use crate::fuzz::input::{Length, Side};
use crate::fuzz::tree::Node;

impl Generator {
    pub(super) fn counted_while(&mut self) -> Node {
        match self.dice.below(10) {
            0..5 => self.counting_up(),
            5..8 => self.counting_down(),
            _ => self.moving_bound(),
        }
    }

    fn stride(&mut self) -> String {
        match self.dice.below(10) {
            0..5 => "1".into(),
            5..9 => self.dice.pick(&[2, 2, 3, 4, 7]).to_string(),
            _ => format!("(({} & 3) + 1)", self.member(Type::U32)),
        }
    }

    /// Adds to a counter: once a trip, or in a way that only looks like it.
    fn advance(&mut self, counter: &str, stride: &str) -> Node {
        let by = |stride: &str| line(format!("{counter} += {stride};"));
        match self.dice.below(14) {
            0 => Node::sequence([forms::when(self.condition(), by("1")), by(stride)]),
            1 => forms::either(self.condition(), by(stride), by(self.dice.pick(&[stride, "2"]))),
            2 => Node::sequence([by(stride), by("1")]),
            3 => line(format!("{counter} += {counter} / 8 + 1;")),
            4 => line(format!("{counter} = {stride} + {counter};")),
            _ => by(stride),
        }
    }

    fn counting_up(&mut self) -> Node {
        let (n, stride) = (self.scope.n.clone(), self.stride());
        let start = match self.dice.below(8) {
            0 => format!("{} & 7", self.member(Type::U32)),
            1 => self.dice.between(1, 5).to_string(),
            _ => "0".into(),
        };
        let (c, first) = self.counter(Type::U32, &start);
        let is_exact = start == "0" && stride == "1" && self.dice.chance(25);
        let (label, body) = self.by_hand(Some(&c), |this| {
            Node::sequence([
                this.block(),
                if is_exact { line(format!("{c} += 1;")) } else { this.advance(&c, &stride) },
            ])
        });
        let test = self.dice.weighted(&[
            (6, format!("{c} < {n}")),
            (1, format!("{n} > {c}")),
            (2, format!("{c} + {stride} <= {n}")),
            (1, format!("{c} + 2 < {n}")),
            (1, format!("2 * {c} < {n}")),
            (1, format!("{c} * {c} < {n}")),
            (1, format!("i32({c}) <= i32({n}) - 1")),
            (1, format!("{c} < {n} && {c} < 21")),
        ]);
        let test = if is_exact { format!("{c} != {n}") } else { test };
        let template = self.dice.weighted(&[
            (6, format!("{label}while {test} {{\n$}}")),
            (2, format!("{label}loop {{\nif !({test}) {{ break; }}\n$}}")),
            (2, format!("if {c} < {n} {{\n{label}loop {{\n$if !({test}) {{ break; }}\n}}\n}}")),
        ]);
        Node::sequence([first, Node::stmt(template, [body])])
    }

    fn counting_down(&mut self) -> Node {
        let (n, stride, i) = (self.scope.n.clone(), self.stride(), self.name("i"));
        let (ty, start) = self.dice.pick(&[
            (Type::U32, n.clone()),
            (Type::U32, format!("{n} + u32::MAX")),
            (Type::I32, format!("i32({n}) - 1")),
        ]);
        let (c, first) = self.counter(ty, &start);
        let (label, body) = self.by_hand(Some(&i), Generator::block);
        let template = match ty {
            Type::I32 => format!("while {c} >= 0 {{\nlet {i} = u32({c});\n${c} -= i32({stride});\n}}"),
            // It ends by wrapping past zero.
            _ if start != n => format!("while {c} < {n} {{\nlet {i} = {c};\n${c} -= {stride};\n}}"),
            _ => self.dice.pick(&[
                format!("while {c} >= {stride} {{\n{c} -= {stride};\nlet {i} = {c};\n$}}"),
                format!("while {c} != 0 {{\nlet {i} = {n} - {c};\n${c} -= 1;\n}}"),
                format!("while {c} > 0 {{\nlet {i} = {c} - 1;\n${c} -= min({c}, {stride});\n}}"),
            ]),
        };
        Node::sequence([first, Node::stmt(label + &template, [body])])
    }

    /// The body moves the end towards the counter. A `for` has read its end once, and a `while` reads it again.
    fn moving_bound(&mut self) -> Node {
        let (end, first) = self.counter(Type::U32, &self.scope.n.clone());
        let (c, second) = self.counter(Type::U32, "0");
        let change = self.dice.pick(&[format!("{end} -= min({end}, 1);"), format!("{end} = min({end}, {c} + 3);")]);
        let (label, body) =
            self.by_hand(Some(&c), |this| Node::sequence([this.block(), this.perhaps(60, line(change))]));
        let header = self.dice.weighted(&[(3, format!("while {c} < {end}")), (1, format!("for _ in 0..{end}"))]);
        Node::sequence([first, second, Node::stmt(format!("{label}{header} {{\n${c} += 1;\n}}"), [body])])
    }

    /// A counter of any integer type that ends at, near or past a point where it wraps.
    pub(super) fn near_type_end(&mut self) -> Node {
        use Type::*;
        let ty = self.dice.pick(&[U32, U32, U32, I32, I32, U16, I16, U8, I8]);
        let (stride, slack) = (self.dice.pick(&[1, 1, 2, 3, 4]), self.dice.below(4));
        let (low, high, trips) = (self.name("g"), self.name("g"), format!("{ty}(min({}, 100))", self.scope.n));
        let top = self.dice.weighted(&[
            (4, format!("{ty}::MAX - {slack}")),
            (2, format!("{ty}::MIN + {trips} + {slack}")),
            (1, format!("{ty}::MAX / 2 + {slack} + 1")),
            (1, format!("{ty}::MIN + {slack}")),
        ]);
        let ends = line(format!("let {high}: {ty} = {top};\nlet {low}: {ty} = {high} - {trips};"));
        let (start, end, step, relations) =
            self.dice.weighted(&[(2, (&low, &high, "+=", ["<", "<="])), (1, (&high, &low, "-=", [">", ">="]))]);
        let relation = if stride == 1 && self.dice.chance(35) { "!=" } else { self.dice.pick(&relations) };
        let (c, first) = self.counter(ty, start);
        let (total, second) = self.counter(U32, "0");
        let (label, body) = self.by_hand(None, Generator::noise);
        let update = self.dice.pick(&[format!("+= u32({c})"), format!("= {total} * 3 + u32({c})"), "+= 1".into()]);
        // Without a second exit, an input on which a wide counter steps over its end is left out.
        let escape = self.dice.weighted(&[(2, String::new()), (1, format!("if {total} % 64 == 63 {{ break; }}\n"))]);
        let template =
            format!("{label}while {c} {relation} {end} {{\n{escape}${total} {update};\n{c} {step} {stride};\n}}");
        Node::sequence([ends, first, second, Node::stmt(template, [body])])
    }

    pub(super) fn derived_counter(&mut self) -> Node {
        if self.dice.chance(65) { self.derived_index() } else { self.derived_value() }
    }

    /// A second counter that indexes a field, and steps before or after its use, and up or down.
    fn derived_index(&mut self) -> Node {
        let (ty, scale) = (self.numeric_type(), self.dice.pick(&[1, 1, 2, 3, 4]));
        let usage = self.dice.pick(&[Use::Read, Use::Update]);
        let field = self.field(ty, Length { side: Side::Long, scale, extra: scale + 1 }, usage);
        let is_rising = self.dice.chance(70);
        let start = if is_rising { self.dice.below(2).to_string() } else { linear(scale, &self.scope.n, 0) };
        let (c, first) = self.counter(Type::U32, &start);
        let each = self.along(|this, _| {
            let place = field.at(linear(1, &c, this.dice.below(scale)));
            let access = match usage {
                Use::Read => this.show(ty, place),
                _ => forms::assign(place, this.dice.pick(&["=", "+="]), this.operand(ty)),
            };
            let step = this.perhaps(20, line(format!("{c} {} {scale};", if is_rising { "+=" } else { "-=" })));
            let wrap = (is_rising && this.dice.chance(15)).then(|| line(format!("if {c} >= 6 {{ {c} = 0; }}")));
            let [early, late] = if this.dice.chance(70) { [access, step] } else { [step, access] };
            Node::sequence([early, this.noise(), late].into_iter().chain(wrap))
        });
        Node::sequence([first, each])
    }

    /// A stepped value. A narrow one wraps, a float rounds at each step, and one that adds the index is quadratic.
    fn derived_value(&mut self) -> Node {
        let ty = self.numeric_type();
        let start = self.steady(ty);
        let (name, first) = self.bind(ty, true, start);
        let each = self.along(|this, i| {
            let by =
                if this.dice.chance(75) { this.steady(ty) } else { Node::expr(ty, format!("{ty}($)"), [number(i)]) };
            let step = forms::assign(Node::fixed(&name), this.dice.pick(&["+=", "+=", "-="]), by);
            let step = this.perhaps(15, step);
            let wide = if this.dice.chance(50) { ty } else { this.numeric_type() };
            let shown = this
                .dice
                .chance(80)
                .then(|| this.show(wide, Node::expr(wide, format!("{wide}($)"), [leaf(ty, &name)])));
            Node::sequence(shown.into_iter().chain([step]))
        });
        Node::sequence([first, each])
    }
}

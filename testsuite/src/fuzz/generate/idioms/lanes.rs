//! Bodies whose lanes must be moved about or paired: channels, halves of words, mirrors and stencils.

use codelet_ir::types::Type;

use super::{Idiom, Vector};
use crate::fuzz::forms::{self, leaf, line};
use crate::fuzz::generate::Generator;
use crate::fuzz::generate::places::{Use, linear};
use crate::fuzz::input::{Length, Side};
use crate::fuzz::tree::Node;

impl Generator {
    pub(super) fn lane_idiom(&mut self) -> Node {
        let idioms: [(u32, Idiom); 10] = [
            (5, Self::channel_totals),
            (5, Self::narrow_logic),
            (6, Self::channels),
            (4, Self::moved_halves),
            (2, Self::mirror),
            (4, Self::stencil),
            (3, Self::running_total),
            (3, Self::magnitudes),
            (2, Self::quantiser),
            (2, Self::panels),
        ];
        self.dice.weighted(&idioms)(self)
    }

    fn records(&mut self, ty: Type, channels: u32, usage: Use) -> Vector {
        self.field(ty, Length { side: Side::Long, scale: channels, extra: 1 }, usage)
    }

    pub(super) fn float(&mut self) -> Type {
        self.dice.pick(&[Type::F32, Type::F16])
    }

    /// A total for each channel of a record. Near misses take another channel's element, or another's total.
    fn channel_totals(&mut self) -> Node {
        let (stored, channels) = (self.float(), self.dice.pick(&[2, 4, 4, 3]));
        let ty = if self.dice.chance(60) { stored } else { self.float() };
        let (x, y) = (self.records(stored, channels, Use::Read), self.field(ty, Length::constant(4), Use::Update));
        let totals: Vec<String> = (0..channels).map(|_| self.name("g")).collect();
        let form = self.dice.pick(&["T + E", "E + T", "max(T, E)", "T + E * E", "T + abs(E)", "T * 0.5 + E"]);
        let each = self.along(|this, i| {
            Node::sequence((0..channels).map(|channel| {
                let [from, old] = [(); 2].map(|()| if this.dice.chance(4) { 0 } else { channel });
                let element = format!("{ty}({}[{channels} * {i} + {from}])", x.name);
                let value = form.replace('T', &totals[old as usize]).replace('E', &element);
                line(format!("{} = {value};", totals[channel as usize]))
            }))
        });
        let starts = totals.iter().zip(0..).map(|(total, at)| line(format!("let mut {total} = {}[{at}];", y.name)));
        let ends = totals.iter().zip(0..).map(|(total, at)| line(format!("{}[{at}] = {total};", y.name)));
        Node::sequence(starts.chain([each]).chain(ends))
    }

    /// Logic, shifts and selects on bytes and halves. Near misses add, or extend a sign.
    fn narrow_logic(&mut self) -> Node {
        let integers = [Type::U8, Type::U16, Type::I8, Type::I16];
        let (ty, other) = (
            self.dice.weighted(&[(3, Type::Bool), (3, Type::U8), (3, Type::U16), (1, Type::I8), (1, Type::I16)]),
            self.dice.pick(&integers),
        );
        let [a, b, c, d] = [ty, ty, Type::Bool, other].map(|ty| self.vector(ty, 0, Use::Read).name);
        let (y, member, shift) = (self.vector(ty, 0, Use::Update), self.member(ty), self.dice.below(ty.bits()));
        self.along(|this, i| {
            let mut value = format!("{a}[{i}]");
            for _ in 0..this.dice.between(1, 3) {
                let operand = this.dice.pick(&[format!("{b}[{i}]"), format!("{}[{i}]", y.name), member.clone()]);
                let logic = ["&", "|", "^"].map(|op| format!("({value} {op} {operand})"));
                let any = [format!("!{value}"), format!("(if {c}[{i}] {{ {value} }} else {{ {operand} }})")];
                let of_integers = [
                    format!("({value} << {shift})"),
                    format!("({value} >> {shift})"),
                    format!("({value} | {ty}({d}[{i}] >> {}))", shift % other.bits()),
                    format!("({value} ^ {ty}({d}[{i}]))"),
                    format!("({value} + {operand})"),
                ];
                value = this.dice.pick(&[&logic[..], &any, if ty == Type::Bool { &[] } else { &of_integers }].concat());
            }
            y.store(i, leaf(ty, value))
        })
    }

    /// Each channel of a record comes from some of another. Near misses leave one out, or read one just written.
    fn channels(&mut self) -> Node {
        let ty = if self.dice.chance(40) { Type::F32 } else { self.numeric_type() };
        let count = self.dice.pick(&[2, 2, 2, 3, 4, 4]);
        let (x, w, y) = (
            self.records(ty, count, Use::Read),
            self.records(ty, count, Use::Read),
            self.records(ty, count, Use::Update),
        );
        self.along(|this, i| {
            let (mut stmts, skipped) = (Vec::new(), this.dice.below(8 * count));
            let form = if ty.is_float() {
                this.dice.pick(&["$ * $ + $", "$ * $ - $", "max($, $) * $"])
            } else {
                "($ + $) ^ $"
            };
            let sources = [&x, &w, this.dice.pick(&[&x, &y])];
            for channel in (0..count).filter(|&channel| channel != skipped) {
                let operands = sources.map(|source| {
                    let own = if this.dice.chance(70) { channel } else { this.dice.below(count + 1) };
                    source.at(linear(count, i, own))
                });
                let mut value = Node::expr(ty, form, operands);
                if this.dice.chance(25) {
                    let name = this.name("v");
                    stmts.push(forms::bind(&name, ty, value));
                    value = leaf(ty, name);
                }
                stmts.push(y.store(linear(count, i, channel), value));
            }
            Node::sequence(stmts)
        })
    }

    /// Near misses extend a sign, shift by another count, or add halves that overlap.
    fn moved_halves(&mut self) -> Node {
        use Type::*;
        let (from, to, form) = self.dice.pick(&[
            (U16, F32, "f32::from_bits(u32($) << 16 | u32($))"),
            (U16, U32, "u32($) * 65536 + u32($)"),
            (I16, U32, "u32($) << 16 | u32($)"),
            (U16, U32, "(u32($) << 15) + u32($)"),
            (U32, U32, "$ >> 16 | $ << 16"),
            (U32, U32, "($ & 0xFFFF) ^ ($ & 0xFFFF_0000)"),
            (U32, U32, "($ & 0xFFFF) + ($ >> 16)"),
            (I32, I32, "$ >> 16 | $ << 16"),
            (F32, U16, "u16($.to_bits() >> 16 | $.to_bits() << 16)"),
            (U16, F32, "f32::from_bits(u32($) << 16)"),
            (U32, I16, "i16($)"),
            (I16, I32, "i32($)"),
            (U16, I32, "i32($)"),
            (U8, I16, "i16($)"),
            (I8, I16, "i16($)"),
            (I16, U8, "u8($)"),
        ]);
        let (x, y) = (self.vector(from, 2, Use::Read), self.vector(to, 0, Use::Write));
        self.along(|this, i| {
            let operands: Vec<Node> =
                form.matches('$').map(|_| x.at(linear(1, i, this.dice.pick(&[0, 0, 0, 1, 2])))).collect();
            y.store(i, Node::expr(to, form, operands))
        })
    }

    fn mirror(&mut self) -> Node {
        let (ty, extra) = (self.numeric_type(), self.dice.pick(&[0, 0, 1, 3]));
        let (x, y, z) =
            (self.vector(ty, extra, Use::Read), self.vector(ty, 0, Use::Write), self.vector(ty, extra, Use::Update));
        let last = format!("{} + {extra} - 1", self.scope.n);
        self.along(|this, i| {
            let (value, other) = (this.vary(ty, x.at(format!("{last} - {i}"))), this.vary(ty, x.at(i)));
            let mut stmts = vec![y.store(i, value)];
            stmts.extend(this.dice.chance(40).then(|| z.store(format!("{last} - {i}"), other)));
            Node::sequence(stmts)
        })
    }

    /// Taps at small offsets, with so many weights that the registers may run out.
    fn stencil(&mut self) -> Node {
        let ty = self.dice.pick(&[Type::F32, Type::F32, Type::F16, Type::I32]);
        let (x, w, y) = (self.vector(ty, 4, Use::Read), self.vector(ty, 4, Use::Read), self.vector(ty, 4, Use::Write));
        let weights: Vec<String> = (0..self.dice.pick(&[1, 2, 3, 9])).map(|_| self.member(ty)).collect();
        self.along(|this, i| {
            let mut total = w.at(linear(1, i, 1));
            for tap in 0..this.dice.between(2, 5).max(weights.len() as u32) {
                let source = this.dice.pick(&[&x, &x, &x, &w]).at(linear(1, i, tap % this.dice.pick(&[3, 3, 5])));
                total = Node::expr(ty, "$ + $ * $", [total, leaf(ty, this.dice.pick(&weights)), source]);
            }
            y.store(linear(1, i, this.dice.pick(&[0, 1, 1, 2])), total)
        })
    }

    /// Near misses store the total on every trip, or take it from the term.
    fn running_total(&mut self) -> Node {
        let (ty, total) = (self.float(), self.name("t"));
        let (x, y) = (self.vector(ty, 0, Use::Read), self.vector(ty, 0, Use::Write));
        let each = self.along(|this, i| {
            let form = this.dice.pick(&["@ += $;", "@ += $;", "@ -= $;", "@ *= $;", "@ = $ + @;", "@ = $ - @;"]);
            let stored = if this.dice.chance(15) { leaf(ty, &total) } else { this.vary(ty, x.at(i)) };
            let mut stmts = vec![Node::stmt(form.replace('@', &total), [this.vary(ty, x.at(i))])];
            stmts.extend(this.dice.chance(60).then(|| y.store(i, stored)));
            Node::sequence(stmts)
        });
        Node::sequence([line(format!("let mut {total}: {ty} = 1.0;")), each, self.show(ty, leaf(ty, &total))])
    }

    /// Whether all of some rows are finite, or their largest magnitude. Near misses have another bound.
    fn magnitudes(&mut self) -> Node {
        let (ty, found, n) = (self.float(), self.name("t"), self.scope.n.clone());
        let x = self.vector(ty, 2, Use::Read).name;
        let (row, i) = (self.name("j"), self.name("i"));
        let v = format!("{x}[{i} + {row}]");
        let test = self.dice.pick(&[
            format!("abs({v}) <= {ty}::MAX"),
            format!("abs({v}) < {ty}::INFINITY"),
            format!("{v} - {v} == 0.0"),
            format!("abs({v}) < {ty}::MAX"),
            format!("{v} < 3.9"),
        ]);
        let (result, start, step) = self.dice.pick(&[
            (Type::Bool, "false", format!("{found} |= any(for {i} in 0..{n} {{ !({test}) }});")),
            (Type::Bool, "true", format!("{found} &= all(for {i} in 0..{n} {{ {test} }});")),
            (Type::Bool, "false", format!("{found} |= all(for {i} in 0..{n} {{ {test} }});")),
            (Type::Bool, "false", format!("for {i} in 0..{n} {{ if {test} {{ {found} = true; }} }}")),
            (ty, "-1.0", format!("for {i} in 0..{n} {{ {found} = max({found}, abs({v})); }}")),
            (ty, "0.0", format!("{found} += max(for {i} in 0..{n} {{ abs({v}) }});")),
        ]);
        let rows = line(format!("for {row} in 0..min({n}, 3) {{ {step} }}"));
        let shown = Node::sequence(self.store(Some((result, leaf(result, &found)))));
        Node::sequence([line(format!("let mut {found}: {result} = {start};")), rows, shown])
    }

    /// A float becomes an integer. It may or may not be whole and in range by then.
    fn quantiser(&mut self) -> Node {
        let to = self.dice.pick(&[Type::I8, Type::U8, Type::I16, Type::U16, Type::I32, Type::U32]);
        let (x, y) = (self.vector(Type::F32, 0, Use::Read), self.vector(to, 0, Use::Write));
        self.along(|this, i| {
            let mut value = Node::expr(Type::F32, "$ * 70.3", [x.at(i)]);
            for _ in 0..this.dice.between(1, 3) {
                let steps =
                    ["round($)", "round_even($)", "floor($)", "clamp($, -127.0, 127.0)", "clamp($, 0.0, 255.0)"];
                let misses = ["clamp($, -100.5, 128.0)", "max($, 0.0)", "min($, 99.5)", "min($, 255.0)"];
                value = Node::expr(Type::F32, this.dice.pick(&[&steps[..], &misses[..]].concat()), [value]);
            }
            y.store(i, Node::expr(to, format!("{to}($)"), [value]))
        })
    }

    /// An inner loop of a few whole vectors, whose rows have gaps or overlap.
    fn panels(&mut self) -> Node {
        let (ty, width, column) = (self.numeric_type(), self.dice.pick(&[4, 8, 12, 16]), self.name("c"));
        let pitch = self.dice.pick(&[width, width, width + 4, width - 2]);
        let length = Length { side: Side::Short, scale: pitch, extra: 2 };
        let (x, y) = (self.field(ty, length, Use::Read), self.field(ty, length, Use::Update));
        let (bias, range) =
            (self.field(ty, Length::constant(width), Use::Read), format!("0..{}", self.side(Side::Short)));
        self.sweep(Side::Short, &range, |this, row| {
            let index = format!("{row} * {pitch} + {column}");
            let value = this.dice.pick(&[&x, &y]).at(&index);
            forms::for_loop("", &column, &format!("0..{width}"), y.store(index, this.combine(value, bias.at(&column))))
        })
    }
}

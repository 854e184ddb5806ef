//! Elements and slices of arrays, at indices that are in range for every input.

use codelet_ir::types::Type;

use super::{Array, Bound, Element, Feature, Generator, Index};
use crate::fuzz::forms::{self, number};
use crate::fuzz::input::{Length, Side};
use crate::fuzz::tree::{Node, Sort};

/// Stands for the number of a store in its group, until each gets its own.
pub const MEMBER: &str = "MEMBER";

/// What is done with a place.
#[derive(Clone, Copy, PartialEq)]
pub enum Use {
    Read,
    Write,
    Update,
}

impl Array {
    pub fn local(name: String, element: Element, length: Length, is_writable: bool) -> Array {
        Array {
            name,
            element,
            length,
            has_rows: false,
            has_len: true,
            is_readable: true,
            is_writable,
            is_divided: false,
        }
    }

    fn allows(&self, usage: Use) -> bool {
        (self.is_readable || usage == Use::Write) && (self.is_writable || usage == Use::Read)
    }
}

pub fn linear(scale: u32, index: &str, offset: u32) -> String {
    let multiple = if scale == 1 { index.to_owned() } else { format!("{scale} * {index}") };
    if offset == 0 { multiple } else { format!("{multiple} + {offset}") }
}

impl Generator {
    fn visible(&self, wanted: impl Fn(&Array) -> bool) -> Vec<Array> {
        let fields = self.arrays.iter().filter(|_| !self.scope.is_helper);
        fields.chain(&self.scope.arrays).filter(|array| wanted(array)).cloned().collect()
    }

    fn open_index(&mut self, wanted: impl Fn(&Bound) -> bool) -> Option<Index> {
        let open: Vec<Index> = self.scope.indices.iter().filter(|index| wanted(&index.bound)).cloned().collect();
        self.dice.recent(&open)
    }

    pub(super) fn index_below(&mut self, side: Side) -> Option<String> {
        self.open_index(|bound| *bound == Bound::Side(side)).map(|index| index.text)
    }

    /// A scalar in memory.
    pub(super) fn place(&mut self, ty: Type, usage: Use) -> Option<Node> {
        let members: Vec<usize> = (0..self.record.len()).filter(|&number| self.record[number] == ty).collect();
        let holds = |element| element == Element::Scalar(ty) || element == Element::Record && !members.is_empty();
        (0..4).find_map(|_| {
            let known = self.visible(|array| holds(array.element) && array.allows(usage));
            let is_apt = |array: &Array| self.scope.group.is_none_or(|count| array.length.scale == count);
            let is_new = self.dice.below(known.len() as u32 + 2) < 1 || !known.iter().any(is_apt);
            let old = self.dice.recent(&known).filter(|_| !is_new);
            let array = old.or_else(|| self.new_array(ty, usage))?;
            let element = self.element(&array)?;
            if array.element != Element::Record {
                let is_echoed = usage != Use::Read && array.is_readable;
                self.scope.echoes.extend(is_echoed.then(|| Node { sort: Sort::Expr(ty), ..element.clone() }));
                return Some(element);
            }
            let member = self.dice.pick(&members);
            if member + 1 < self.record.len() {
                return Some(Node::new(Sort::Fixed, format!("$.p{member}"), [element]));
            }
            Some(Node::new(Sort::Fixed, format!("$.p{member}[$]"), [element, self.index(Length::constant(2))?]))
        })
    }

    pub(super) fn whole_record(&mut self, usage: Use) -> Option<Node> {
        let known = self.visible(|array| array.element == Element::Record && array.allows(usage));
        self.dice.recent(&known).and_then(|array| self.element(&array))
    }

    fn row(&mut self, array: &Array) -> Option<String> {
        if array.is_divided { self.scope.owner.clone() } else { self.index_below(Side::Short) }
    }

    fn element(&mut self, array: &Array) -> Option<Node> {
        let (mut name, Length { scale, extra, .. }) = (array.name.clone(), array.length);
        let index = if array.has_rows {
            let row = self.row(array)?;
            name = format!("{name}[{row}]");
            let along = self.open_index(|bound| *bound == Bound::Row(row.clone()));
            along.map(|index| number(index.text)).or_else(|| self.index(array.length))?
        } else if array.is_divided {
            let (owner, is_group) = (self.scope.owner.clone()?, self.scope.group == Some(scale));
            let first = linear(scale, &owner, extra + if is_group { 0 } else { self.dice.below(scale) });
            number(if is_group { format!("{first} + {MEMBER}") } else { first })
        } else {
            self.index(array.length)?
        };
        Some(forms::element(&name, index))
    }

    fn index(&mut self, length: Length) -> Option<Node> {
        let Length { side, scale, extra } = length;
        let plain = match side {
            _ if scale == 0 => None,
            Side::Both if self.index_below(side).is_some() && self.dice.chance(60) => self.index_below(side),
            Side::Both => {
                let (i, j, n) = (self.index_below(Side::Long)?, self.index_below(Side::Short)?, &self.scope.n);
                Some(if self.dice.chance(65) { format!("({j} * {n} + {i})") } else { format!("({i} * m + {j})") })
            }
            _ => self.index_below(side),
        };
        if (plain.is_some() || extra > 0) && self.sometimes(Feature::Gathers, if plain.is_some() { 20 } else { 70 }) {
            return Some(self.gather(length));
        }
        if plain.is_some() && self.sometimes(Feature::Guards, 15) {
            // No trip changes these, but they exist only if there is a trip.
            let end = self.side(side);
            return Some(number(self.dice.pick(&["0".into(), format!("{end} - 1"), format!("{end} / 2")])));
        }
        let (mut text, room) = match plain.filter(|_| extra == 0 || self.dice.chance(94)) {
            Some(mut index) => {
                if self.sometimes(Feature::Strides, 20) {
                    let (end, by) = (self.side(side), self.dice.between(2, 4));
                    index =
                        self.dice.weighted(&[(3, format!("({end} - 1 - {index})")), (1, format!("({index} / {by})"))]);
                }
                let step = if self.dice.chance(85) { scale } else { self.dice.between(1, scale) };
                (linear(step, &index, 0), extra + scale)
            }
            None if extra > 0 => (String::new(), extra),
            None => return None,
        };
        let small = self.open_index(|bound| matches!(bound, Bound::Constant(len) if *len <= room));
        let room = match small.filter(|_| self.dice.chance(85)) {
            Some(Index { text: tap, bound: Bound::Constant(len) }) => {
                text = if text.is_empty() { tap } else { format!("{text} + {tap}") };
                room - len + 1
            }
            _ => room,
        };
        if room > 1 && self.sometimes(Feature::Offsets, 15) && !self.scope.is_helper {
            let shift = format!("min({}, {})", self.member(Type::U32), room - 1);
            return Some(number(if text.is_empty() { shift } else { format!("{text} + {shift}") }));
        }
        let offset = self.dice.below(room);
        Some(number(if text.is_empty() { offset.to_string() } else { linear(1, &text, offset) }))
    }

    /// An index that depends on data, into an array that is not empty.
    fn gather(&mut self, length: Length) -> Node {
        let ty = self.dice.pick(&[Type::U32, Type::U32, Type::U16, Type::U8]);
        let features = self.features;
        self.features &= !Feature::Gathers.bit(self.dice.chance(85));
        let depth = self.dice.below(2);
        let (value, len) = (self.expr(ty, depth), self.length(length));
        self.features = features;
        let value = if ty == Type::U32 { value } else { Node::expr(Type::U32, "u32($)", [value]) };
        let template = match length.extra.checked_ilog2() {
            Some(bits) if self.dice.chance(70) => format!("$ & {}", (1 << bits) - 1),
            _ if self.sometimes(Feature::Division, 70) => format!("$ % ({len})"),
            _ => format!("min($, {len} - 1)"),
        };
        Node::expr(Type::U32, template, [value])
    }

    /// A slice that is as long as the long size: its text, and the array that it is part of.
    pub(super) fn slice(&mut self, ty: Type, usage: Use) -> Option<(String, Array)> {
        let is_long = |array: &Array| array.length.scale > 0 && array.length.side != Side::Short;
        let known = self.visible(|array| {
            array.element == Element::Scalar(ty) && array.allows(usage) && is_long(array) && !array.is_divided
        });
        let array = self.dice.recent(&known).filter(|_| self.dice.chance(65)).or_else(|| {
            let has_rows = self.has(Feature::Rows) && self.index_below(Side::Short).is_some();
            let length =
                Length { extra: if has_rows { 0 } else { self.dice.pick(&[0, 0, 3]) }, ..Length::of(Side::Long) };
            (usage == Use::Read).then(|| self.declare_array(Element::Scalar(ty), length, has_rows, usage))?
        })?;
        let (name, n) = (&array.name, self.scope.n.clone());
        let text = match (array.length.side, self.dice.below(array.length.extra + 1)) {
            _ if array.has_rows => format!("{name}[{}][..{n}]", self.row(&array)?),
            (Side::Both, _) => format!("{name}[{0} * {n}..({0} + 1) * {n}]", self.index_below(Side::Short)?),
            _ if array.has_len && array.length == Length::of(Side::Long) => name.clone(),
            (_, 0) => format!("{name}[..{n}]"),
            (_, start) => format!("{name}[{start}..{start} + {n}]"),
        };
        Some((text, array))
    }
}

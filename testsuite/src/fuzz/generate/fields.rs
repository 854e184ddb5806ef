//! Declares fields in every layout, and the facts that go with them.

use codelet_ir::target::Target;
use codelet_ir::types::Type;

use super::places::Use;
use super::{Array, Bound, Element, Feature, Generator, Kind, Variable};
use crate::fuzz::input::{Length, Side};
use crate::fuzz::tree::{Node, Sort};

const MOST_ARRAYS: usize = 9;
const MOST_ARRAYS_IF_LARGE: usize = 14;
/// The room that each worker has in a field of final values.
pub const RESULTS: u32 = 32;

impl Element {
    pub fn name(self) -> &'static str {
        if let Element::Scalar(ty) = self { ty.name() } else { "Record" }
    }
}

impl Generator {
    pub(super) fn declare(&mut self, name: &str, rest: &str, words: impl IntoIterator<Item = Node>) {
        let field = Node::new(Sort::Optional, format!("{name}: {rest}, "), words);
        self.fields.insert(self.dice.below(self.fields.len() as u32 + 1) as usize, field);
    }

    /// Chooses where the long size comes from, and gives the `requires` on it.
    pub(super) fn declare_sizes(&mut self) -> Vec<Node> {
        self.scope.n = match self.dice.below(10) {
            0 => {
                let n = self.dice.pick(&[1, 2, 3, 4, 5, 6, 7, 8, 9, 12, 16, 17, 31, 64, 200]);
                (self.sizes.least, self.sizes.most) = (n, n);
                self.scope.n = format!("{n}u32");
                return Vec::new();
            }
            1..6 if self.kind != (Kind::Shared { side: Side::Short, is_by_hand: false }) => {
                let (ty, is_written) = (self.any_type(), self.kind == Kind::Vertex && self.dice.chance(40));
                let words = [self.alignment(false), Node::optional(if self.dice.chance(25) { " short" } else { "" })];
                self.declare("x", &format!("{} [{ty}]$$", if is_written { "inout" } else { "in" }), words);
                self.sizes.lengths.insert("x".into(), Length::of(Side::Long));
                let x = Array::local("x".into(), Element::Scalar(ty), Length::of(Side::Long), is_written);
                self.arrays.push(x);
                "x.len".into()
            }
            6 | 7 => {
                self.declare("n", "u16", []);
                "u32(n)".into()
            }
            _ => {
                self.declare("n", "u32", []);
                "n".into()
            }
        };
        let (n, mut facts) = (&self.scope.n, Vec::new());
        if self.dice.chance(12 + self.with(Feature::Matrices, 25)) {
            self.sizes.step = self.dice.pick(&[2, 3, 4, 8]);
            facts.push(format!("{n} % {} == 0", self.sizes.step));
        }
        if self.dice.chance(12) {
            self.sizes.least = self.sizes.step * self.dice.pick(&[1, 1, 2, 5]);
            facts.push(format!("{n} >= {}", self.sizes.least));
        }
        if self.dice.chance(8) {
            self.sizes.most = self.sizes.step * self.dice.pick(&[5, 7, 8, 300]);
            facts.push(format!("{n} <= {}", self.sizes.most));
        }
        facts.into_iter().map(|fact| Node::optional(format!(" requires {fact}"))).collect()
    }

    pub(super) fn declare_record(&mut self) {
        let members = self.record.iter().enumerate().map(|(number, ty)| match number + 1 == self.record.len() {
            true => format!("p{number}: [{ty}; 2]"),
            false => format!("p{number}: {ty}"),
        });
        let members = members.collect::<Vec<_>>().join(", ");
        self.items.push(Node::optional(format!("struct Record {{ {members} }}\n")));
    }

    pub(super) fn side(&mut self, side: Side) -> String {
        if side != Side::Long && self.sizes.lengths.insert("m".into(), Length::of(Side::Short)).is_none() {
            self.declare("m", "u32", []);
        }
        [self.scope.n.clone(), "m".into(), format!("{} * m", self.scope.n)][side as usize].clone()
    }

    pub(super) fn length(&mut self, Length { side, scale, extra }: Length) -> String {
        let multiple = match scale {
            0 => return format!("{extra}u32"),
            1 => self.side(side),
            _ => format!("{scale} * {}", self.side(side)),
        };
        if extra == 0 { multiple } else { format!("{multiple} + {extra}") }
    }

    /// A plain member, or a scalar field that is only read.
    pub(super) fn member(&mut self, ty: Type) -> String {
        let known: Vec<Variable> = self.members.iter().filter(|member| member.ty == ty).cloned().collect();
        if let Some(member) = self.dice.recent(&known).filter(|_| self.dice.chance(50) || known.len() > 2) {
            return member.name;
        }
        let (name, access) = (self.name("k"), if self.dice.chance(25) { "in " } else { "" });
        self.declare(&name, &format!("{access}{ty}"), []);
        self.members.push(Variable { name: name.clone(), ty, is_mutable: false });
        name
    }

    /// Where the final value of the variable with this number goes. It has a word type if the workers each have one.
    pub(super) fn result_place(&mut self, ty: Type, number: u32) -> String {
        let is_shared = matches!(self.kind, Kind::Shared { .. });
        if !is_shared && number < 2 {
            let name = self.name("r");
            self.declare(&name, &format!("out {ty}"), []);
            return name;
        }
        let (name, len) = (format!("last_{ty}"), RESULTS * if is_shared { 6 } else { 1 });
        if self.sizes.lengths.insert(name.clone(), Length::constant(len)).is_none() {
            self.declare(&name, &format!("out [{ty}; {len}] align 4"), []);
        }
        if is_shared { format!("{name}[worker_id() * {RESULTS} + {number}]") } else { format!("{name}[{number}]") }
    }

    fn alignment(&mut self, needs_words: bool) -> Node {
        let loose = if needs_words { 0 } else { 8 };
        let widest = self.with(Feature::Layouts, 2) + self.with(Feature::Banks, 40);
        let words = [(loose, ""), (3, " align 4"), (9, " align 8"), (widest, " align 16")];
        Node::optional(self.dice.weighted(&words))
    }

    /// What follows the element inside a bracket, the word after the bracket, and whether there is a `.len`.
    fn dimension(&mut self, length: Option<String>) -> (String, Node, bool) {
        let pointers: &[&str] = match self.target {
            Target::Ipu1 => &[" compact", " scaled32", " scaled64", " scaled128"],
            _ => &[" compact", " scaled128"],
        };
        let (inside, has_len) = match (self.dice.below(10), length) {
            (0..7, Some(length)) => (format!("; {length}"), true),
            (7, _) => ("; _".into(), false),
            _ => (String::new(), true),
        };
        let word = self.dice.pick(if inside.is_empty() { &[" short"] } else { pointers });
        (inside, Node::optional(if self.sometimes(Feature::Layouts, 60) { word } else { "" }), has_len)
    }

    /// A length that suits the loops around here, and whether it is that of each of several rows.
    fn suitable_length(&mut self, is_written: bool) -> Option<(Length, bool)> {
        let is_open = |side| self.scope.indices.iter().any(|index| index.bound == Bound::Side(side));
        let (long, short) = (is_open(Side::Long), is_open(Side::Short));
        let in_row = self.scope.indices.iter().any(|index| matches!(index.bound, Bound::Row(_)));
        let has_tap = self.scope.group.is_none()
            && self.scope.indices.iter().any(|index| matches!(index.bound, Bound::Constant(_)));
        let rows = (Length::of(Side::Long), true);
        let scale = if self.sometimes(Feature::Strides, 50) { self.dice.pick(&[2, 2, 3, 4, 5, 8]) } else { 1 };
        let scale = self.scope.group.filter(|_| self.dice.chance(85)).unwrap_or(scale);
        let mut extra = if self.sometimes(Feature::Offsets, 70) { self.dice.pick(&[1, 2, 3, 4, 8, 9]) } else { 0 };
        if self.sometimes(Feature::Offsets, 3) {
            extra = self.dice.pick(&[130, 520, 1030, 4100]);
        }
        let line = |side| (Length { side, scale, extra }, false);
        if let (true, Kind::Shared { side, .. }) = (is_written, self.kind) {
            return self.scope.owner.as_ref().map(|_| if side == Side::Long { line(side) } else { rows });
        }
        let table = (Length::constant(self.dice.pick(&[4, 8, 9, 16, 33])), false);
        let weight = |is_possible: bool, weight: u32| if is_possible { weight } else { 0 };
        Some(self.dice.weighted(&[
            (weight(long, 40), line(Side::Long)),
            (weight(short, if long || in_row { 8 } else { 40 }), line(Side::Short)),
            (weight(long && short, self.with(Feature::Matrices, 90)), (Length::of(Side::Both), false)),
            (weight(long && short, self.with(Feature::Rows, 90)) + weight(in_row, 200), rows),
            (1 + self.with(Feature::Gathers, 10) + weight(has_tap && !is_written, 60), table),
        ]))
    }

    pub(super) fn new_array(&mut self, ty: Type, usage: Use) -> Option<Array> {
        let is_written = usage != Use::Read;
        let is_divided = is_written && matches!(self.kind, Kind::Shared { .. });
        let (length, has_rows) = self.suitable_length(is_written)?;
        let is_record = self.record.contains(&ty) && self.sometimes(Feature::Records, 50);
        let by_hand = matches!(self.kind, Kind::Shared { is_by_hand: true, .. });
        if is_divided && by_hand && !has_rows && ty.size() < 4 {
            return None;
        }
        self.declare_array(if is_record { Element::Record } else { Element::Scalar(ty) }, length, has_rows, usage)
    }

    /// A new field, if there is room for one.
    pub(super) fn declare_array(
        &mut self,
        element: Element,
        length: Length,
        has_rows: bool,
        usage: Use,
    ) -> Option<Array> {
        let most = if self.is_large { MOST_ARRAYS_IF_LARGE } else { MOST_ARRAYS };
        if self.scope.is_helper || self.arrays.len() >= most {
            return None;
        }
        Some(self.add_array(element, length, has_rows, usage))
    }

    pub(super) fn add_array(&mut self, element: Element, length: Length, has_rows: bool, usage: Use) -> Array {
        let is_writable = usage != Use::Read;
        let is_divided = is_writable && matches!(self.kind, Kind::Shared { .. });
        let is_readable = usage != Use::Write || self.dice.chance(40);
        let access = if is_writable { ["out", "inout"][usize::from(is_readable)] } else { "in" };
        let (name, text) = (self.name(if is_writable { "y" } else { "x" }), self.length(length));
        let (inside, word, mut has_len) = self.dimension(Some(text).filter(|_| !(has_rows && self.sizes.is_ragged)));
        let is_interleaved = self.sometimes(Feature::Layouts, 20) || self.sometimes(Feature::Banks, 70);
        let region = Node::optional(if is_interleaved { " interleaved" } else { "" });
        let (align, scalar) = (self.alignment(is_divided), element.name());
        let is_model = |other: &&Array| (other.length, other.has_rows, other.has_len) == (length, has_rows, true);
        let model = self.arrays.iter().find(is_model).map(|other| other.name.clone()).filter(|_| self.dice.chance(30));
        let (ty, words) = match (model, has_rows) {
            (Some(model), _) => {
                has_len = true;
                let ty = if has_rows { format!("[[{scalar}]$$]") } else { format!("[{scalar}]$$") };
                (format!("{ty} like {model}"), vec![align, region])
            }
            (None, false) => (format!("[{scalar}{inside}]$$$"), vec![align, word, region]),
            (None, true) if self.target != Target::Ipu1 && self.dice.chance(20) => {
                has_len = true;
                (format!("[[{scalar}]$] delta"), vec![align])
            }
            (None, true) => {
                let rows = self.side(Side::Short);
                let (outside, outer, _) = self.dimension(Some(rows));
                (format!("[[{scalar}{inside}]$$${outside}]$"), vec![align, word, region, outer])
            }
        };
        self.declare(&name, &format!("{access} {ty}"), words);
        self.sizes.lengths.insert(name.clone(), length);
        let array = Array { name, element, length, has_rows, has_len, is_readable, is_writable, is_divided };
        self.arrays.push(array.clone());
        array
    }

    /// A field with these sides, whose product is `scale` times both sizes. Only its idiom uses it.
    pub(super) fn add_shaped(&mut self, ty: Type, sides: &str, scale: u32, access: &str) -> String {
        let (name, align) = (self.name("z"), self.alignment(false));
        self.declare(&name, &format!("{access} [{ty}; {sides}]$"), [align]);
        self.sizes.lengths.insert(name.clone(), Length { scale, ..Length::of(Side::Both) });
        name
    }

    pub(super) fn apart(&mut self) -> Option<Node> {
        let count =
            if self.dice.chance(25 + self.with(Feature::Banks, 20)) { self.dice.between(2, 4) as usize } else { 0 };
        let names: Vec<&str> = self.arrays.iter().rev().take(count).map(|array| array.name.as_str()).collect();
        (names.len() > 1).then(|| Node::optional(format!(" requires apart({})", names.join(", "))))
    }

    pub(super) fn short_multiple(&mut self) -> Option<Node> {
        (self.sizes.lengths.contains_key("m") && self.dice.chance(15)).then(|| {
            self.sizes.short_step = self.dice.pick(&[2, 4]);
            Node::optional(format!(" requires m % {} == 0", self.sizes.short_step))
        })
    }

    pub(super) fn convention(&mut self) -> Node {
        let link = self.dice.pick(&["", "", " link m7", " link m4"]);
        let preserves = self.dice.pick(&["", "", "m11", "m0..=m11, a0..=a7", "m5..=m11, a2..=a5"]);
        let preserves = if preserves.is_empty() { String::new() } else { format!(" preserves {preserves}") };
        let scratch = self.dice.pick(&["", " scratch 3..=6", " scratch 0..11", " scratch 5..6"]);
        Node::list(Sort::Optional, [link, &preserves, scratch].map(Node::optional).into())
    }
}

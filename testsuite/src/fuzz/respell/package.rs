//! Spreads a program over files, and gives it type and constant parameters. Its code stays the same.

use codelet_ir::types::Type;

use crate::fuzz::dice::Dice;
use crate::fuzz::forms::{ASSIGN, KERNEL, leaf};
use crate::fuzz::tree::Node;

#[derive(Clone, Debug, PartialEq)]
pub struct File {
    /// From the folder of the main file.
    pub path: String,
    pub text: String,
}

/// The default is one file with no parameters.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Package {
    /// How many files are imported. With two, they import each other, and the kernel is in one of them.
    pub libraries: usize,
    /// The type that becomes the parameter `T`.
    pub ty: Option<Type>,
    /// Whether the kernel's first whole number becomes the parameter `C`.
    pub has_constant: bool,
}

impl Package {
    pub fn choose(dice: &mut Dice, ty: Type) -> Package {
        let libraries = dice.pick(&[0, 1, 2]);
        Package { libraries, ty: (libraries == 0 || dice.chance(50)).then_some(ty), has_constant: dice.chance(35) }
    }

    pub fn names(self) -> impl Iterator<Item = &'static str> {
        let parts = [
            (self.libraries > 0, "imports"),
            (self.ty.is_some(), "a type parameter"),
            (self.has_constant, "a constant parameter"),
        ];
        parts.into_iter().filter(|part| part.0).map(|part| part.1)
    }

    pub fn simpler(self) -> impl Iterator<Item = Package> {
        let fewer = Package { libraries: self.libraries.saturating_sub(1), ..self };
        let others = [fewer, Package { ty: None, ..self }, Package { has_constant: false, ..self }];
        others.into_iter().filter(move |other| *other != self)
    }

    pub(super) fn files(self, mut items: Vec<Node>, mut kernel: Node, mut export: String, stem: &str) -> Vec<File> {
        let (mut parameters, mut arguments) = (Vec::new(), Vec::new());
        if let Some(ty) = self.ty {
            items = items.iter().map(|item| generic_helper(item, ty)).collect();
            kernel = tested(&kernel.renamed(ty.name(), "T"), ty);
            parameters.push(if ty.is_float() { "T: f16 | f32".to_owned() } else { "T".to_owned() });
            arguments.push(ty.to_string());
        }
        if self.has_constant
            && let Some((ty, number)) = kernel.all().into_iter().find_map(whole_number)
        {
            kernel = kernel.substituted(&leaf(ty, format!("{number}{ty}")), &leaf(ty, "C"));
            parameters.push(format!("const C: {ty}"));
            arguments.push(number.to_string());
        }
        if !parameters.is_empty() {
            kernel.template = kernel.template.replacen('(', &format!("<{}>(", parameters.join(", ")), 1);
            export = format!("export {KERNEL}<{}>;\n", arguments.join(", "));
        } else if self.libraries == 2 {
            export = format!("export {KERNEL};\n");
        }
        let file = |path: String, imports: &[&str]| File {
            path,
            text: imports.iter().map(|path| format!("import \"{path}\";\n")).collect(),
        };
        let [main, first, second] = ["", "/first", "/inner/second"].map(|name| format!("{stem}{name}.vtx"));
        let mut files = match self.libraries {
            0 => vec![file(main, &[])],
            1 => vec![file(main, &[&first]), file(first, &[])],
            _ => vec![file(main, &[&first]), file(first, &["./inner/second.vtx"]), file(second, &["../first.vtx"])],
        };
        for (number, item) in items.iter().enumerate() {
            files[(number + 1) % (self.libraries + 1)].text += &item.to_string();
        }
        files[if self.libraries == 2 { 2 } else { 0 }].text += &kernel.to_string();
        files[0].text += &export;
        files
    }
}

/// A function with `T` for `ty`, if its arguments will show what `T` is.
fn generic_helper(item: &Node, ty: Type) -> Node {
    let head = item.template.split(')').next().unwrap_or_default();
    if !head.starts_with("fn ") || head.contains('<') || !Node::fixed(head).mentions(ty.name()) {
        return item.clone();
    }
    let item = item.renamed(ty.name(), "T");
    Node { template: item.template.replacen('(', "<T>(", 1), ..item }
}

/// Puts each assignment that names `T` under a test of it.
fn tested(node: &Node, ty: Type) -> Node {
    if node.template == ASSIGN && node.mentions("T") {
        return Node::stmt(format!("if T == {ty} {{\n$}}"), [node.clone()]);
    }
    node.map_children(|child| tested(child, ty))
}

fn whole_number(node: &Node) -> Option<(Type, u32)> {
    let ty = node.ty().filter(|ty| ty.is_integer())?;
    Some((ty, node.template.strip_suffix(ty.name())?.parse().ok()?))
}

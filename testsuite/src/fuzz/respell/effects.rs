//! What a piece of a generated program may read, change or leave. Each answer errs on the safe side.

use codelet_ir::types::Type;

use crate::fuzz::forms::{ASSIGN, FOR, HELPER, IF, LET, LET_MUT};
use crate::fuzz::tree::{Node, Sort, words};

/// Whether a word names a variable or a field: one letter, or letters and then a number.
pub fn is_name(word: &str) -> bool {
    let is_numbered = word.ends_with(|c: char| c.is_ascii_digit()) && !["exp2", "log2", "atan2"].contains(&word);
    word.starts_with(char::is_alphabetic) && (word.len() == 1 || is_numbered) && Type::from_name(word).is_none()
}

/// The variable or field that a place is part of.
pub fn root(place: &str) -> &str {
    words(place).next().unwrap_or_default()
}

pub fn has_reduction(node: &Node) -> bool {
    node.all().iter().any(|node| node.sort == Sort::Terms)
}

pub fn has_jump(node: &Node) -> bool {
    ["break", "continue", "return"].iter().any(|verb| node.mentions(verb))
}

/// Whether evaluating its expressions changes nothing, so that they can be moved, repeated and reordered.
pub fn is_pure(node: &Node) -> bool {
    node.all().iter().all(|node| node.sort != Sort::Terms && !node.template.starts_with(HELPER))
}

/// Whether `stmts` declare, or may assign, a variable with this name.
pub fn changes(stmts: &Node, name: &str) -> bool {
    let text = stmts.to_string();
    let declarations = ["let", "let mut", "for"].map(|keyword| format!("{keyword} {name}"));
    let assignments = ["=", "+=", "-="].map(|operator| format!("{name} {operator} "));
    declarations.iter().chain(&assignments).any(|phrase| text.contains(phrase))
}

/// Whether the trips of a loop give the same results in any order.
pub fn has_independent_trips(index: &str, body: &Node) -> bool {
    let nodes = body.all();
    let is_known = |node: &&Node| {
        node.sort != Sort::Statement || node.is_list() || [LET, LET_MUT, ASSIGN, IF, FOR].contains(&&*node.template)
    };
    if !is_pure(body) || !nodes.iter().all(is_known) {
        return false;
    }
    let declared = nodes.iter().filter_map(|node| match &*node.template {
        LET | LET_MUT => Some(&*node.children[0].template),
        FOR => Some(&*node.children[1].template),
        _ => None,
    });
    let (declared, text): (Vec<&str>, _) = (declared.collect(), body.to_string());
    nodes.iter().filter_map(|node| node.parts(ASSIGN)).all(|[place, operator, value]| {
        let place = place.to_string();
        let name = root(&place);
        if declared.contains(&name) {
            return true;
        }
        if name == place {
            let is_integer_total = operator.template == "+=" && value.ty().is_some_and(Type::is_integer);
            return is_integer_total && words(&text).filter(|word| *word == name).count() == 1;
        }
        let is_own_element = !place.contains(['/', '%', '&', ','])
            && words(&place).filter(|word| *word == index).count() == 1
            && !words(&place).any(|word| declared.contains(&word));
        is_own_element
            && !words(&text.replace(&place, " ").replace(&format!("{name}.len"), " ")).any(|word| word == name)
    })
}

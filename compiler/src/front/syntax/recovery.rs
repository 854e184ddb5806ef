//! Goes on after a syntax error, at the next statement or item. An item with an error becomes `Broken`, so that the
//! others can be checked without it.

use super::ast::{Broken, Item};
use super::lexer::{Kind, Token};
use super::parser::Parser;
use std::ops::Range;

impl<'a> Parser<'a> {
    pub(super) fn items(&mut self) -> Vec<Item> {
        let (mut items, mut previous) = (Vec::new(), 0);
        while self.kind() != Kind::End {
            let (start, reported) = (self.next, self.errors.len());
            let item = self.item().inspect_err(|_| self.skip_item(start));
            let tokens = start..self.next;
            let has_stray = self.tokens[tokens.clone()].iter().any(|token| token.kind == Kind::Stray);
            match item {
                _ if has_stray => {
                    // The parser has only found the gaps that these leave.
                    self.errors.truncate(reported);
                    items.push(self.broken(tokens, item.ok()));
                }
                Ok(item) if self.errors.len() == reported || !matches!(item, Item::Function(_)) => items.push(item),
                _ => {
                    if self.closes_too_much(tokens.clone()) && matches!(items.last(), Some(Item::Function(_))) {
                        // This is the rest of a function that a brace has ended early.
                        let first_part = items.pop();
                        items.push(self.broken(previous..start, first_part));
                    }
                    items.push(self.broken(tokens, item.ok()));
                }
            }
            previous = start;
        }
        items
    }

    fn words(&self, tokens: Range<usize>) -> impl Iterator<Item = (Kind, &'a str)> {
        let text = self.text;
        self.tokens[tokens].iter().map(move |Token { kind, at }| (*kind, &text[at.range()]))
    }

    fn closes_too_much(&self, tokens: Range<usize>) -> bool {
        let count = |brace| self.words(tokens.clone()).filter(|(_, word)| *word == brace).count();
        let is_headed =
            matches!(self.words(tokens.clone()).next(), Some((_, "vertex" | "multi" | "supervisor" | "fn" | "struct")));
        !is_headed && count("}") > count("{")
    }

    fn broken(&mut self, tokens: Range<usize>, parsed: Option<Item>) -> Item {
        let words: Vec<_> = self.words(tokens).collect();
        let (mut defines, mut mentions) = (Vec::new(), Vec::new());
        for (number, (_, word)) in words.iter().enumerate().filter(|(_, (kind, _))| *kind == Kind::Name) {
            // The name is near the start, whatever is wrong there; and an open block takes in the constants after it.
            let is_near_start = number < 3 && words[0].1 != "export";
            if is_near_start || matches!(words[number.saturating_sub(1)].1, "const" | "fn" | "struct" | "vertex") {
                defines.push((*word).to_owned());
            }
            mentions.push(word.trim_start_matches("r#").to_owned());
            self.is_incomplete |= number < 2 && matches!(*word, "import" | "include" | "use");
        }
        let remains = if let Some(Item::Function(function)) = parsed { Some(function) } else { None };
        Item::Broken(Broken { defines, mentions, remains })
    }

    /// Skips to the next item, still looking for errors in the body of this one.
    fn skip_item(&mut self, start: usize) {
        let failed_at = std::mem::replace(&mut self.next, start);
        let has_body = matches!(self.bump().text.as_str(), "vertex" | "multi" | "supervisor" | "fn");
        self.next = self.next.max(failed_at);
        while self.kind() != Kind::End && !self.at_item_start() && !self.seems_item_start(has_body) {
            if has_body && self.at("{") {
                self.block().ok();
                if self.starts_line() {
                    return;
                }
            } else {
                self.bump();
            }
        }
    }

    /// Whether the layout suggests an item here, though the words alone could be a statement or nothing at all.
    fn seems_item_start(&self, is_in_function: bool) -> bool {
        let is_at_margin = self.text[..self.here().start as usize].ends_with('\n');
        let follows_item = !is_in_function && matches!(&self.text[self.previous().range()], ";" | "}");
        if self.at("const") { is_at_margin || follows_item } else { is_at_margin && follows_item && self.at_name(0) }
    }

    /// Whether an item starts here that cannot be a statement.
    pub(super) fn at_item_start(&self) -> bool {
        match self.peek(0) {
            "vertex" | "multi" | "fn" | "struct" | "export" => self.at_name(1),
            "supervisor" => matches!(self.peek(1), "vertex" | "fn"),
            "import" => self.token(1).kind == Kind::String,
            _ => false,
        }
    }

    /// Skips the statement that began at token `start` and holds an error: to its `;`, or the end of its block.
    pub(super) fn skip_statement(&mut self, start: usize) {
        let failed_at = std::mem::replace(&mut self.next, start);
        let (mut braces, mut brackets) = (0u32, 0u32);
        while self.kind() != Kind::End && !(self.next > start && self.at_item_start() && self.starts_line()) {
            let is_past = self.next >= failed_at;
            match self.peek(0) {
                "{" => braces += 1,
                "}" if braces == 0 => return,
                "}" => braces -= 1,
                "[" | "(" => brackets += 1,
                "]" | ")" => brackets = brackets.saturating_sub(1),
                _ => {}
            }
            let last = self.bump().text;
            let ends = last == ";" && (brackets == 0 || self.starts_line())
                || last == "}" && !matches!(self.peek(0), "else" | ";" | ")" | ",");
            if is_past && braces == 0 && ends {
                return;
            }
        }
    }
}

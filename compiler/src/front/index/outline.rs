//! Finds definitions by their tokens alone, so that text which does not parse still has some.

use crate::diagnostics::{Report, Span};
use crate::front::syntax::lexer::{self, KEYWORDS, Kind, Token};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sort {
    Function,
    Record,
    Member,
    Constant,
    Variable,
}

/// The tokens of one file, less its comments.
pub struct Outline {
    text: String,
    tokens: Vec<Token>,
    comments: Vec<Span>,
}

impl Outline {
    pub fn new(file: u32, text: &str) -> Outline {
        let (comments, tokens): (Vec<_>, _) =
            lexer::tokens(file, text, &mut Report::default()).into_iter().partition(|it| it.kind == Kind::Comment);
        Outline { text: text.to_owned(), tokens, comments: comments.iter().map(|comment| comment.at).collect() }
    }

    /// Empty past either end.
    fn word(&self, number: usize) -> &str {
        self.tokens.get(number).map_or("", |token| &self.text[token.at.range()])
    }

    fn is_name(&self, number: usize) -> bool {
        self.tokens.get(number).is_some_and(|token| token.kind == Kind::Name) && !KEYWORDS.contains(&self.word(number))
    }

    /// How many tokens start before `offset`.
    fn before(&self, offset: u32) -> usize {
        self.tokens.partition_point(|token| token.at.start < offset)
    }

    /// The name or string that holds `offset`, or ends there.
    pub fn name_at(&self, offset: u32) -> Option<Span> {
        let near = self.tokens[..self.before(offset + 1)].iter().rev().take(2);
        near.filter(|token| matches!(token.kind, Kind::Name | Kind::String))
            .map(|token| token.at)
            .find(|at| offset <= at.end)
    }

    /// The tokens before and after one.
    pub fn neighbours(&self, at: Span) -> [&str; 2] {
        [self.word(self.before(at.start).wrapping_sub(1)), self.word(self.before(at.end))]
    }

    pub fn is_in_comment(&self, offset: u32) -> bool {
        self.comments.iter().any(|at| at.start < offset && offset <= at.end)
    }

    /// The names of its functions, records, members and constants.
    pub fn items(&self) -> Vec<(Span, Sort)> {
        let (mut items, mut is_in_record, mut depth) = (Vec::new(), false, 0u32);
        for number in 0..self.tokens.len() {
            let sort = match self.word(number.wrapping_sub(1)) {
                _ if !self.is_name(number) => None,
                "fn" | "vertex" => Some(Sort::Function),
                "struct" => Some(Sort::Record),
                "const" if depth == 0 && !matches!(self.word(number.wrapping_sub(2)), "<" | ",") => {
                    Some(Sort::Constant)
                }
                _ => (is_in_record && self.word(number + 1) == ":").then_some(Sort::Member),
            };
            match (sort, self.word(number)) {
                (Some(Sort::Function | Sort::Record), _) => (is_in_record, depth) = (sort == Some(Sort::Record), 0),
                (_, "{") => depth += 1,
                (_, "}") => (is_in_record, depth) = (false, depth.saturating_sub(1)),
                _ => {}
            }
            items.extend(sort.map(|sort| (self.tokens[number].at, sort)));
        }
        items
    }

    /// The parameters and variables that are in scope at `offset`, innermost last.
    pub fn locals(&self, offset: u32) -> Vec<Span> {
        // What a header or a `for` names belongs to the next block.
        let (mut scopes, mut next_scope, mut is_in_header) = (Vec::<Vec<Span>>::new(), Vec::new(), false);
        for number in 0..self.before(offset) {
            match self.word(number) {
                "fn" | "vertex" if self.is_name(number + 1) => {
                    (scopes, next_scope, is_in_header) = (Vec::new(), Vec::new(), true)
                }
                "{" => {
                    scopes.push(std::mem::take(&mut next_scope));
                    is_in_header = false;
                }
                "}" => drop(scopes.pop()),
                "for" if self.is_name(number + 1) => next_scope.push(self.tokens[number + 1].at),
                "let" | "const" if !is_in_header => {
                    let pattern = (number + 1..)
                        .take_while(|&at| self.is_name(at) || ["mut", "(", ",", ")"].contains(&self.word(at)));
                    let names = pattern.filter(|&at| self.is_name(at)).map(|at| self.tokens[at].at);
                    if let Some(scope) = scopes.last_mut() {
                        scope.extend(names);
                    }
                }
                _ if is_in_header
                    && self.is_name(number)
                    && (self.word(number + 1) == ":" || self.word(number - 1) == "<") =>
                {
                    next_scope.push(self.tokens[number].at);
                }
                _ => {}
            }
        }
        scopes.into_iter().flatten().chain(next_scope).collect()
    }

    /// How the name at `at` is declared: a function's header, a field or a member with its type, or else a statement.
    pub fn declaration(&self, at: Span) -> &str {
        let name = self.before(at.start);
        let is_opening = |number: &usize| {
            ["fn", "vertex", "supervisor", "multi", "struct", "const", "let", "mut", "for"]
                .contains(&self.word(*number))
        };
        let first = (0..name).rev().take_while(is_opening).last().unwrap_or(name);
        let is_in_list = first == name || matches!(self.word(first.wrapping_sub(1)), "<" | "," | "(");
        let (mut last, mut depth) = (name, 0);
        while last + 2 < self.tokens.len() && last - name < 200 {
            match self.word(last + 1) {
                "(" | "[" => depth += 1,
                "{" if self.word(first) == "struct" => depth += 1,
                ")" | "]" | "}" if depth > 0 => depth -= 1,
                "{" | "}" | ")" | "]" => break,
                ";" if depth == 0 => break,
                "," | ">" if depth == 0 && is_in_list => break,
                _ => {}
            }
            last += 1;
            if self.word(last) == "}" {
                break;
            }
        }
        &self.text[self.tokens[first].at.to(self.tokens[last].at).range()]
    }
}

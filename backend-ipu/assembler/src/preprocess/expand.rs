//! `#define`: definitions, and their expansion by the rules of C.

use super::token::{Kind, Lexer, Token, join};
use crate::error::excerpt;
use crate::limits::{Budget, check_depth};
use rustc_hash::{FxHashMap, FxHashSet};
use std::rc::Rc;

struct Definition {
    /// Each parameter's position. `None` for a macro without parentheses.
    parameters: Option<FxHashMap<Rc<str>, usize>>,
    is_variadic: bool,
    body: Vec<Token>,
}

pub struct Macros {
    definitions: FxHashMap<Rc<str>, Rc<Definition>>,
    /// The macros whose expansions are being read.
    active: FxHashSet<Rc<str>>,
    pub budget: Budget,
    /// For `__FILE__` and `__LINE__`, and the line to blame after a failure.
    pub file: String,
    pub line: u32,
    counter: u32,
}

impl Macros {
    pub fn new() -> Macros {
        let (definitions, active) = Default::default();
        Macros { definitions, active, budget: Budget::new(), file: String::new(), line: 0, counter: 0 }
    }

    pub fn is_defined(&self, name: &str) -> bool {
        self.definitions.contains_key(name)
    }

    pub fn undefine(&mut self, name: &str) {
        self.definitions.remove(name);
    }

    /// Takes what follows `#define`.
    pub fn define(&mut self, tokens: &[Token]) -> Result<(), String> {
        let (name, mut body) =
            tokens.split_first().filter(|(name, _)| name.kind == Kind::Name).ok_or("`#define` needs a name")?;
        let (mut parameters, mut is_variadic) = (None, false);
        if body.first().is_some_and(|token| token.is("(") && !token.spaced) {
            let close = body.iter().position(|token| token.is(")")).ok_or("the parameter list is never closed")?;
            let names: &mut FxHashMap<Rc<str>, usize> = parameters.insert(FxHashMap::default());
            for parameter in body[1..close].split(|token| token.is(",")).filter(|_| close > 1) {
                let (name, dots) = match parameter {
                    [dots] if dots.is("...") => ("__VA_ARGS__".into(), true),
                    [name] if name.kind == Kind::Name => (name.text.clone(), false),
                    [name, dots] if name.kind == Kind::Name && dots.is("...") => (name.text.clone(), true),
                    _ => return Err(format!("`{}` is not a parameter", excerpt(&join(parameter)))),
                };
                if std::mem::replace(&mut is_variadic, dots) || names.insert(name, names.len()).is_some() {
                    return Err("a parameter is repeated, or follows `...`".into());
                }
            }
            body = &body[close + 1..];
        }
        if body.first().into_iter().chain(body.last()).any(|token| token.is("##")) {
            return Err("`##` cannot start or end a macro".into());
        }
        self.definitions
            .insert(name.text.clone(), Rc::new(Definition { parameters, is_variadic, body: body.to_vec() }));
        Ok(())
    }

    pub fn expand(&mut self, mut pending: Vec<Token>, depth: usize) -> Result<Vec<Token>, String> {
        check_depth(depth, "macro arguments")?;
        pending.reverse();
        let mut output = Vec::new();
        while let Some(mut token) = self.take(&mut pending) {
            let is_live = token.kind == Kind::Name && !token.spent;
            let Some(definition) = is_live.then(|| self.definitions.get(&token.text).cloned()).flatten() else {
                self.replace_built_in(&mut token);
                output.push(token);
                continue;
            };
            let mut arguments = Vec::new();
            if let Some(parameters) = &definition.parameters {
                let next =
                    pending.iter().rev().find(|token| !matches!(token.kind, Kind::EndOfMacro | Kind::NewLine(_)));
                if !next.is_some_and(|token| token.is("(")) {
                    output.push(token);
                    continue;
                }
                let line = self.line;
                let read = self.arguments(&mut pending, parameters.len(), definition.is_variadic);
                self.line = line;
                arguments = read.map_err(|message| format!("macro `{}` {message}", excerpt(&token.text)))?;
            }
            let mut body = self.substitute(&definition, &arguments, depth)?;
            if let Some(first) = body.first_mut() {
                first.spaced = token.spaced;
            } else if let Some(next) = pending.last_mut() {
                next.spaced |= token.spaced;
            }
            self.budget.spend(token.work())?;
            self.active.insert(token.text.clone());
            pending.push(Token { kind: Kind::EndOfMacro, spaced: false, ..token });
            pending.extend(body.into_iter().rev());
        }
        Ok(output)
    }

    /// The next token of the stack, past the ends of any expansions.
    fn take(&mut self, pending: &mut Vec<Token>) -> Option<Token> {
        let mut spaced = false;
        loop {
            let mut token = pending.pop()?;
            spaced |= token.spaced;
            match token.kind {
                Kind::EndOfMacro => {
                    self.active.remove(&token.text);
                    continue;
                }
                Kind::NewLine(next) => self.line = next,
                Kind::Name => token.spent |= self.active.contains(&token.text),
                _ => {}
            }
            return Some(Token { spaced, ..token });
        }
    }

    fn replace_built_in(&mut self, token: &mut Token) {
        let (kind, text) = match &*token.text {
            "__LINE__" => (Kind::Number, self.line.to_string()),
            "__FILE__" => (Kind::Quoted, format!("{:?}", self.file)),
            "__COUNTER__" => {
                self.counter += 1;
                (Kind::Number, (self.counter - 1).to_string())
            }
            _ => return,
        };
        *token = Token::new(kind, &text, token.spaced);
    }

    /// Reads from a call's `(` to its `)`, over line ends too.
    fn arguments(
        &mut self,
        pending: &mut Vec<Token>,
        wanted: usize,
        is_variadic: bool,
    ) -> Result<Vec<Vec<Token>>, String> {
        while self.take(pending).is_some_and(|token| !token.is("(")) {}
        let (mut arguments, mut current) = (Vec::new(), Vec::new());
        let (mut nesting, mut new_line) = (0, false);
        loop {
            let mut token = self.take(pending).ok_or("is never given its closing `)`")?;
            match &*token.text {
                _ if matches!(token.kind, Kind::NewLine(_)) => {
                    new_line = true;
                    continue;
                }
                ")" if nesting == 0 => break,
                "," if nesting == 0 && !(is_variadic && arguments.len() + 1 == wanted) => {
                    arguments.push(std::mem::take(&mut current));
                    continue;
                }
                "(" => nesting += 1,
                ")" => nesting -= 1,
                _ => {}
            }
            token.spaced |= std::mem::take(&mut new_line);
            current.push(token);
        }
        if wanted > 0 || !current.is_empty() || !arguments.is_empty() {
            arguments.push(current);
        }
        if is_variadic && arguments.len() + 1 == wanted {
            arguments.push(Vec::new());
        }
        if arguments.len() == wanted {
            Ok(arguments)
        } else {
            Err(format!("takes {wanted} arguments, not {}", arguments.len()))
        }
    }

    fn substitute(
        &mut self,
        definition: &Definition,
        arguments: &[Vec<Token>],
        depth: usize,
    ) -> Result<Vec<Token>, String> {
        let parameter = |token: &Token| definition.parameters.as_ref()?.get(&token.text).copied();
        let mut expanded: Vec<Option<Vec<Token>>> = vec![None; arguments.len()];
        let mut output: Vec<Token> = Vec::new();
        let mut body = definition.body.iter().peekable();
        // Whether `##` came before, and whether its left side had any token.
        let (mut pastes, mut has_left) = (false, false);
        while let Some(token) = body.next() {
            if token.is("##") {
                pastes = true;
                continue;
            }
            let stringified = if token.is("#") { body.next_if(|next| parameter(next).is_some()) } else { None };
            let mut piece = match (stringified.and_then(parameter), parameter(token)) {
                (Some(index), _) => vec![stringify(&arguments[index])],
                (_, Some(index)) if pastes || body.peek().is_some_and(|next| next.is("##")) => arguments[index].clone(),
                (_, Some(index)) => match &expanded[index] {
                    Some(tokens) => tokens.clone(),
                    None => {
                        self.budget.spend(arguments[index].iter().map(Token::work).sum())?;
                        expanded[index].insert(self.expand(arguments[index].clone(), depth + 1)?).clone()
                    }
                },
                _ => vec![token.clone()],
            };
            self.budget.spend(token.work() + piece.iter().map(Token::work).sum::<usize>())?;
            if let Some(first) = piece.first_mut() {
                first.spaced = token.spaced;
            }
            let is_rest = definition.is_variadic && parameter(token) == Some(arguments.len() - 1);
            let pastes_here = std::mem::take(&mut pastes) && has_left;
            has_left = pastes_here || !piece.is_empty();
            if pastes_here && is_rest && output.last().is_some_and(|left| left.is(",")) {
                // The GNU rule: `, ## __VA_ARGS__` drops the comma when there are none.
                output.truncate(output.len() - usize::from(piece.is_empty()));
            } else if pastes_here
                && !piece.is_empty()
                && let Some(left) = output.pop()
            {
                let text = format!("{}{}", left.text, piece[0].text);
                let mut pasted = Lexer::new(&text).line(|work| self.budget.spend(work))?;
                pasted.iter_mut().take(1).for_each(|first| first.spaced = left.spaced);
                piece.splice(..1, pasted);
            }
            output.append(&mut piece);
        }
        Ok(output)
    }
}

fn stringify(tokens: &[Token]) -> Token {
    let escape = |token: &Token| match token.kind {
        Kind::Quoted => Token::new(Kind::Quoted, &token.text.replace('\\', "\\\\").replace('"', "\\\""), token.spaced),
        _ => token.clone(),
    };
    Token::new(Kind::Quoted, &format!("\"{}\"", join(&tokens.iter().map(escape).collect::<Vec<_>>())), false)
}

//! The C preprocessor, as `popc` runs it over assembly.
//!
//! In:  a source file.
//! Out: its lines with includes, conditions and `#define`s done, each with its origin.
//!
//! A line that starts with `#` and no directive is a comment.

mod expand;
mod token;

pub use token::quoted_length;

use crate::error::{Diagnostic, Error, Line, Origin, Via, excerpt};
use crate::expr::{Dialect, Expr, NoSymbols};
use crate::limits::check_depth;
use crate::source::{Files, Source};
use crate::{Options, headers};
use expand::Macros;
use rustc_hash::FxHashSet;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use token::{Kind, Lexer, Token, join, splice};

#[derive(Default)]
pub struct Preprocessed {
    pub lines: Vec<Line>,
    pub remarks: Vec<Diagnostic>,
}

/// What opening a file and reading a line cost from the budget, besides their text.
const INCLUDE_WORK: usize = 8192;
const LINE_WORK: usize = 16;

pub fn run(source: &Source, options: &Options, files: &mut Files) -> Result<Preprocessed, Error> {
    let mut macros = Macros::new();
    let version = options.target.arch_version().to_string();
    let built_in = [("__IPU__", "1"), ("__ASSEMBLER__", "1"), ("__IPU_ARCH_VERSION__", &version)];
    for (name, value) in built_in.into_iter().chain(options.defines.iter().map(|(name, value)| (&**name, &**value))) {
        Lexer::new(&format!("{name} {value}"))
            .line(|_| Ok(()))
            .and_then(|tokens| macros.define(&tokens))
            .map_err(|message| Diagnostic::about_file(&format!("-D {}", excerpt(name)), message))?;
    }
    let mut preprocessor =
        Preprocessor { options, files, macros, once: FxHashSet::default(), output: Preprocessed::default() };
    preprocessor.file(source, None, 0)?;
    Ok(preprocessor.output)
}

/// Nested `#if`s or `.if`s.
#[derive(Default)]
pub struct Conditions(Vec<Condition>);

struct Condition {
    opened: Origin,
    is_active: bool,
    /// Whether no later branch may run: one has, or all of this is skipped.
    is_decided: bool,
    has_else: bool,
}

impl Conditions {
    pub fn is_active(&self) -> bool {
        self.0.last().is_none_or(|condition| condition.is_active)
    }

    pub fn depth(&self) -> usize {
        self.0.len()
    }

    pub fn truncate(&mut self, depth: usize) {
        self.0.truncate(depth);
    }

    /// Starts a chain. Its first branch follows with [`Conditions::branch`].
    pub fn open(&mut self, at: &Origin) {
        self.0.push(Condition { opened: at.clone(), is_active: false, is_decided: !self.is_active(), has_else: false });
    }

    /// Whether the test of the next branch matters.
    pub fn is_undecided(&self) -> bool {
        self.0.last().is_some_and(|condition| !condition.is_decided)
    }

    /// Enters the next branch; `holds` is `None` for the `else`.
    pub fn branch(&mut self, holds: Option<bool>) -> Result<(), String> {
        let condition = self.0.last_mut().ok_or("this branch has no `if`")?;
        if std::mem::replace(&mut condition.has_else, holds.is_none()) {
            return Err("this branch follows the `else`".into());
        }
        condition.is_active = !condition.is_decided && holds.unwrap_or(true);
        condition.is_decided |= condition.is_active;
        Ok(())
    }

    pub fn close(&mut self) -> Result<(), String> {
        self.0.pop().map(drop).ok_or_else(|| "this `endif` has no `if`".into())
    }

    pub fn finish(&self) -> Result<(), Error> {
        self.0.last().map_or(Ok(()), |condition| Err(condition.opened.error("this `if` has no `endif`")))
    }
}

struct Preprocessor<'a> {
    options: &'a Options,
    files: &'a mut Files,
    macros: Macros,
    /// The files that said `#pragma once`.
    once: FxHashSet<PathBuf>,
    output: Preprocessed,
}

fn identity(name: &str) -> PathBuf {
    std::fs::canonicalize(name).unwrap_or_else(|_| name.into())
}

impl Preprocessor<'_> {
    fn file(&mut self, source: &Source, via: Option<Rc<Via>>, depth: usize) -> Result<(), Error> {
        let text = source.clean_text()?;
        let file = self.files.add(&source.name, &text);
        let at = |line| Origin { file: file.clone(), line, via: via.clone() };
        self.macros
            .budget
            .spend(text.len() + LINE_WORK * text.lines().count())
            .map_err(|message| at(1).error(message))?;
        let text = splice(&text);
        let mut lexer = Lexer::new(&text);
        let mut conditions = Conditions::default();
        // Text is gathered up to the next directive, since a macro's arguments may span lines.
        let mut run = Vec::new();
        while !lexer.is_done() {
            let line = lexer.line;
            let tokens =
                lexer.line(|work| self.macros.budget.spend(work)).map_err(|message| at(lexer.line).error(message))?;
            if tokens.first().is_some_and(|token| token.is("#")) {
                self.flush(std::mem::take(&mut run), &at)?;
                let origin = at(line);
                self.macros.line = line;
                let included =
                    self.directive(&tokens[1..], &origin, &mut conditions).map_err(|message| origin.error(message))?;
                if let Some(included) = included {
                    check_depth(depth + 1, "includes").map_err(|message| origin.error(message))?;
                    self.file(&included, Some(Rc::new(Via { macro_name: None, from: origin })), depth + 1)?;
                }
            } else if conditions.is_active() && !tokens.is_empty() {
                run.push(Token::new(Kind::NewLine(line), "", false));
                run.extend(tokens);
            }
        }
        self.flush(run, &at)?;
        conditions.finish()
    }

    fn flush(&mut self, run: Vec<Token>, at: &impl Fn(u32) -> Origin) -> Result<(), Error> {
        self.macros.file.clone_from(&at(0).file.name);
        let tokens = self.macros.expand(run, 0).map_err(|message| at(self.macros.line).error(message))?;
        for line in tokens.chunk_by(|_, next| !matches!(next.kind, Kind::NewLine(_))) {
            if let Kind::NewLine(number) = line[0].kind {
                self.output.lines.push(Line { text: join(&line[1..]), origin: at(number) });
            }
        }
        Ok(())
    }

    /// Obeys a directive. For `#include`, returns the file.
    fn directive(
        &mut self,
        tokens: &[Token],
        at: &Origin,
        conditions: &mut Conditions,
    ) -> Result<Option<Source>, String> {
        let Some((name, rest)) = tokens.split_first() else { return Ok(None) };
        let subject = || {
            let subject = rest.first().filter(|token| token.kind == Kind::Name);
            subject.map(|token| &*token.text).ok_or_else(|| format!("`#{}` needs a name", name.text))
        };
        match &*name.text {
            test @ ("if" | "ifdef" | "ifndef" | "elif" | "elifdef" | "elifndef") => {
                if test.starts_with("if") {
                    conditions.open(at);
                }
                let holds = conditions.is_undecided()
                    && match test.trim_start_matches("el") {
                        "if" => self.holds(rest, at)?,
                        test => self.macros.is_defined(subject()?) == (test == "ifdef"),
                    };
                conditions.branch(Some(holds))?;
            }
            "else" => conditions.branch(None)?,
            "endif" => conditions.close()?,
            _ if !conditions.is_active() => {}
            "define" => self.macros.define(rest)?,
            "undef" => self.macros.undefine(subject()?),
            "include" => {
                let name = self.header_name(rest)?;
                let missing = || format!("cannot find {}: add its directory with -I", excerpt(&name));
                let source = self.find(&name, at)?.ok_or_else(missing)?;
                return Ok((!self.once.contains(&identity(&source.name))).then_some(source));
            }
            "pragma" if subject() == Ok("once") => {
                self.macros.budget.spend(INCLUDE_WORK)?;
                self.once.insert(identity(&at.file.name));
            }
            "error" => return Err(format!("#error {}", excerpt(&join(rest)))),
            "warning" => self.output.remarks.push(*at.error(excerpt(&join(rest)))),
            _ => {}
        }
        Ok(None)
    }

    /// The name with its `""` or `<>`.
    fn header_name(&mut self, tokens: &[Token]) -> Result<String, String> {
        let is_literal = tokens.first().is_some_and(|token| token.kind != Kind::Name);
        let text = if is_literal { join(tokens) } else { join(&self.macros.expand(tokens.to_vec(), 0)?) };
        let length = if text.starts_with('<') { text.find('>').map(|at| at + 1) } else { quoted_length(&text) };
        Ok(text[..length.ok_or("expected \"FILE\" or <FILE>")?].into())
    }

    fn find(&self, header: &str, from: &Origin) -> Result<Option<Source>, String> {
        self.macros.budget.spend(INCLUDE_WORK)?;
        let name = &header[1..header.len() - 1];
        let beside = Path::new(&from.file.name).parent().filter(|_| header.starts_with('"'));
        let directories = beside.into_iter().chain(self.options.include_dirs.iter().map(PathBuf::as_path));
        match directories.map(|directory| directory.join(name)).find(|path| path.is_file()) {
            Some(path) => Source::read(path).map(Some).map_err(|error| error.to_string()),
            None => Ok(headers::built_in(name, self.options.target).map(|text| Source::new(format!("<{name}>"), text))),
        }
    }

    fn holds(&mut self, mut tokens: &[Token], at: &Origin) -> Result<bool, String> {
        let mut resolved = Vec::new();
        while let Some((token, rest)) = tokens.split_first() {
            tokens = rest;
            if !token.is("defined") && !token.is("__has_include") {
                resolved.push(token.clone());
                continue;
            }
            let (subject, length) = match rest.first() {
                Some(open) if open.is("(") => {
                    let close = rest.iter().position(|token| token.is(")")).ok_or("expected `)`")?;
                    (&rest[1..close], close + 1)
                }
                Some(_) => (&rest[..1], 1),
                None => return Err(format!("`{}` needs a name", token.text)),
            };
            tokens = &rest[length..];
            let holds = if token.is("defined") {
                self.macros.is_defined(&join(subject))
            } else {
                let header = self.header_name(subject)?;
                self.find(&header, at)?.is_some()
            };
            resolved.push(Token::new(Kind::Number, if holds { "1" } else { "0" }, true));
        }
        let text = join(&self.macros.expand(resolved, 0)?);
        Ok(Expr::parse(&text, Dialect::C, &mut NoSymbols)?.constant()? != 0)
    }
}

//! `.macro`, `.rept`, `.irp` and `.irpc`: text that is read again with arguments put in.

use super::text::{head, statements, take_argument};
use crate::error::{Line, Origin, Via, excerpt};
use crate::expr::split_name;
use crate::limits::{Budget, check_depth};
use rustc_hash::FxHashMap;
use std::rc::Rc;

/// What reading a statement costs from the budget, besides its text.
const STATEMENT_WORK: usize = 96;

struct Parameter {
    name: String,
    default: String,
    is_required: bool,
    takes_rest: bool,
}

#[derive(Default)]
pub struct Macro {
    pub name: String,
    parameters: Vec<Parameter>,
    positions: FxHashMap<String, usize>,
    pub body: Vec<Line>,
}

impl Macro {
    /// A macro with no body yet, from what follows `.macro`.
    pub fn declare(header: &str) -> Result<Macro, String> {
        let (name, rest) = head(header);
        if name.is_empty() {
            return Err("`.macro` needs a name".into());
        }
        let mut declared = Macro { name: name.into(), ..Macro::default() };
        let mut rest = rest.trim_start_matches(',').trim_start();
        while !rest.is_empty() {
            let (name, mut qualifier);
            (name, rest) = head(rest);
            qualifier = "";
            if let Some(after) = rest.strip_prefix(':') {
                (qualifier, rest) = head(after.trim_start());
            }
            if name.is_empty() || !matches!(qualifier, "" | "req" | "vararg") {
                return Err("a parameter is NAME, NAME=DEFAULT, NAME:req or NAME:vararg".into());
            }
            let mut default = String::new();
            if let Some(after) = rest.strip_prefix('=') {
                rest = after.trim_start();
                default = take_argument(&mut rest)?;
            } else {
                rest = rest.strip_prefix(',').unwrap_or(rest).trim_start();
            }
            let follows_rest = declared.parameters.last().is_some_and(|last| last.takes_rest);
            if follows_rest || declared.positions.insert(name.into(), declared.parameters.len()).is_some() {
                return Err(format!("the parameter `{}` is repeated, or follows a `:vararg`", excerpt(name)));
            }
            let (is_required, takes_rest) = (qualifier == "req", qualifier == "vararg");
            declared.parameters.push(Parameter { name: name.into(), default, is_required, takes_rest });
        }
        Ok(declared)
    }

    /// The value of each parameter in a call.
    pub fn bind(&self, mut text: &str, budget: &Budget) -> Result<Vec<String>, String> {
        budget.spend(self.parameters.iter().map(|parameter| parameter.default.len() + 16).sum())?;
        let name = excerpt(&self.name);
        let mut values = vec![String::new(); self.parameters.len()];
        let mut next = 0;
        while !text.is_empty() {
            let (keyword, after) = head(text);
            if let Some(value) = after.strip_prefix('=').filter(|value| !keyword.is_empty() && !value.starts_with('='))
            {
                let unknown = || format!("macro `{name}` has no parameter `{}`", excerpt(keyword));
                next = *self.positions.get(keyword).ok_or_else(unknown)?;
                text = value.trim_start();
            }
            let too_many = || format!("too many arguments: macro `{name}` takes {}", self.parameters.len());
            let parameter = self.parameters.get(next).ok_or_else(too_many)?;
            values[next] =
                if parameter.takes_rest { std::mem::take(&mut text).into() } else { take_argument(&mut text)? };
            next += 1;
        }
        for (value, parameter) in values.iter_mut().zip(&self.parameters).filter(|(value, _)| value.is_empty()) {
            if parameter.is_required {
                return Err(format!("macro `{name}` needs a value for `{}`", excerpt(&parameter.name)));
            }
            value.clone_from(&parameter.default);
        }
        Ok(values)
    }

    /// Replaces `\name`, `\@` and `\()`.
    fn substitute(&self, text: &str, values: &[String], count: usize, budget: &Budget) -> Result<String, String> {
        let mut pieces = text.split('\\');
        let mut output = String::from(pieces.next().unwrap_or(""));
        for piece in pieces {
            let (name, after) = split_name(piece);
            if let Some(&position) = self.positions.get(name) {
                budget.spend(values[position].len())?;
                output.extend([&values[position], after]);
            } else if let Some(after) = piece.strip_prefix('@') {
                output.extend([&count.to_string(), after]);
            } else if let Some(after) = piece.strip_prefix("()") {
                output.push_str(after);
            } else {
                output.extend(["\\", piece]);
            }
        }
        Ok(output)
    }
}

/// The statements still to be read: the file's, and above them those of each macro that is running.
#[derive(Default)]
pub struct Input {
    frames: Vec<Frame>,
    calls: usize,
}

struct Frame {
    /// Last first.
    statements: Vec<Line>,
    /// How many conditions were open at the call.
    conditions: usize,
}

fn push_statements(into: &mut Vec<Line>, text: &str, origin: &Origin, budget: &Budget) -> Result<(), String> {
    budget.spend(text.len() + 8)?;
    for statement in statements(text) {
        budget.spend(STATEMENT_WORK)?;
        into.push(Line { text: statement.into(), origin: origin.clone() });
    }
    Ok(())
}

impl Input {
    pub fn new(lines: &[Line], budget: &Budget) -> Result<Input, crate::Error> {
        let mut statements = Vec::new();
        for line in lines {
            push_statements(&mut statements, &line.text, &line.origin, budget)
                .map_err(|message| line.origin.error(message))?;
        }
        statements.reverse();
        Ok(Input { frames: vec![Frame { statements, conditions: 0 }], calls: 0 })
    }

    pub fn next(&mut self) -> Option<Line> {
        loop {
            if let Some(line) = self.frames.last_mut()?.statements.pop() {
                return Some(line);
            }
            self.frames.pop();
        }
    }

    /// Takes the statements up to the end of the block that `opener` has just begun.
    pub fn capture(&mut self, opener: &str) -> Result<Vec<Line>, String> {
        let (openers, closers): (&[&str], &[&str]) = match opener {
            ".macro" => (&[".macro"], &[".endm", ".endmacro"]),
            _ => (&[".rept", ".irp", ".irpc"], &[".endr"]),
        };
        let mut body = Vec::new();
        let mut nesting = 1;
        while let Some(line) = self.frames.last_mut().and_then(|frame| frame.statements.pop()) {
            let word = head(&line.text).0;
            nesting += i32::from(openers.contains(&word)) - i32::from(closers.contains(&word));
            if nesting == 0 {
                return Ok(body);
            }
            body.push(line);
        }
        Err(format!("this `{opener}` has no `{}`", closers[0]))
    }

    /// Reads the macro's body next, once for each set of values.
    pub fn call(
        &mut self,
        called: &Macro,
        rounds: impl Iterator<Item = Vec<String>>,
        from: &Origin,
        conditions: usize,
        budget: &Budget,
    ) -> Result<(), String> {
        check_depth(self.frames.len(), "macro calls")?;
        let via = Some(Rc::new(Via { macro_name: Some(called.name.clone()), from: from.clone() }));
        let mut statements = Vec::new();
        for values in rounds {
            budget.spend(STATEMENT_WORK)?;
            for line in &called.body {
                budget.spend(line.text.len())?;
                let text = called.substitute(&line.text, &values, self.calls, budget)?;
                push_statements(&mut statements, &text, &Origin { via: via.clone(), ..line.origin.clone() }, budget)?;
            }
        }
        self.calls += usize::from(!called.name.starts_with(".irp") && called.name != ".rept");
        statements.reverse();
        self.frames.push(Frame { statements, conditions });
        Ok(())
    }

    /// Leaves the innermost macro, and returns how many conditions were open at its call.
    pub fn exit(&mut self) -> Result<usize, String> {
        let frame = if self.frames.len() > 1 { self.frames.pop() } else { None };
        frame.map(|frame| frame.conditions).ok_or_else(|| "`.exitm` stands outside a macro".into())
    }
}

//! The directives that choose what is assembled: conditions, macros and repeated blocks.

use super::Assembler;
use super::macros::Macro;
use super::text::{comma_separated, head, take_argument, unquoted};
use crate::error::{Origin, excerpt};
use std::rc::Rc;

impl Assembler {
    /// Obeys `word` if it is part of a condition, in skipped text too.
    pub(super) fn condition(&mut self, word: &str, rest: &str, at: &Origin) -> Result<bool, String> {
        match word {
            ".else" => self.conditions.branch(None)?,
            ".endif" => self.conditions.close()?,
            _ if rest.starts_with([':', '=']) => return Ok(false),
            _ if word.starts_with(".if") || word == ".elseif" => {
                if word != ".elseif" {
                    self.conditions.open(at);
                }
                let holds = self.conditions.is_undecided() && self.holds(word, rest)?;
                self.conditions.branch(Some(holds))?;
            }
            _ => return Ok(false),
        }
        Ok(true)
    }

    fn holds(&mut self, test: &str, text: &str) -> Result<bool, String> {
        // The first comma divides the two texts, and quotes count as part of them.
        let same = || {
            let first = comma_separated(text).first().copied().unwrap_or("");
            let second = text[first.len()..].trim_start().strip_prefix(',');
            second.map(|second| first == second.trim()).ok_or_else(|| format!("`{test}` needs two texts and a comma"))
        };
        Ok(match test {
            ".if" | ".ifne" | ".elseif" => self.constant(text)? != 0,
            ".ifeq" => self.constant(text)? == 0,
            ".ifgt" => self.constant(text)? > 0,
            ".ifge" => self.constant(text)? >= 0,
            ".iflt" => self.constant(text)? < 0,
            ".ifle" => self.constant(text)? <= 0,
            ".ifc" | ".ifeqs" => same()?,
            ".ifnc" | ".ifnes" => !same()?,
            ".ifb" => text.is_empty(),
            ".ifnb" => !text.is_empty(),
            ".ifdef" => self.object.symbols.find_defined(text).is_some(),
            ".ifndef" | ".ifnotdef" => self.object.symbols.find_defined(text).is_none(),
            _ => return Err(format!("unknown directive `{}`", excerpt(test))),
        })
    }

    pub(super) fn call(
        &mut self,
        called: &Macro,
        rounds: impl Iterator<Item = Vec<String>>,
        at: &Origin,
    ) -> Result<(), String> {
        self.input.call(called, rounds, at, self.conditions.depth(), &self.budget)
    }

    /// Obeys `name` if it is a directive of the macro language.
    pub(super) fn macro_directive(&mut self, name: &str, text: &str, at: &Origin) -> Result<bool, String> {
        match name {
            ".macro" => {
                let mut defined = Macro::declare(text)?;
                defined.body = self.input.capture(name)?;
                if let Some(old) = self.macros.insert(defined.name.clone(), Rc::new(defined)) {
                    return Err(format!("macro `{}` is already defined", excerpt(&old.name)));
                }
            }
            ".purgem" => {
                self.macros.remove(text).ok_or_else(|| format!("there is no macro `{}`", excerpt(text)))?;
            }
            ".exitm" => self.conditions.truncate(self.input.exit()?),
            ".rept" => {
                let count = usize::try_from(self.constant(text)?).map_err(|_| "the count is negative")?;
                self.repeat(name, "", std::iter::repeat_n(Vec::new(), count), at)?;
            }
            ".irp" | ".irpc" => {
                let (parameter, rest) = head(text);
                if parameter.is_empty() {
                    return Err(format!("`{name}` needs a parameter"));
                }
                let mut rest = rest.trim_start_matches(',').trim_start();
                let mut values = Vec::new();
                if name == ".irpc" {
                    values.extend(unquoted(std::mem::take(&mut rest)).chars().map(String::from));
                }
                while !rest.is_empty() || values.is_empty() {
                    values.push(take_argument(&mut rest)?);
                }
                self.repeat(name, parameter, values.into_iter().map(|value| vec![value]), at)?;
            }
            ".endm" | ".endmacro" | ".endr" => return Err(format!("this `{name}` closes nothing")),
            _ => return Ok(false),
        }
        Ok(true)
    }

    fn repeat(
        &mut self,
        name: &str,
        parameter: &str,
        rounds: impl Iterator<Item = Vec<String>>,
        at: &Origin,
    ) -> Result<(), String> {
        let mut block = Macro::declare(&format!("{name} {parameter}"))?;
        block.body = self.input.capture(name)?;
        self.call(&block, rounds, at)
    }
}

//! Reads the text form of a VLIW module.

use super::print::VERSION;
use super::{Bundle, Function, Item, Module, Op, Repeat, verify};
use crate::isa::{Instr, Label, Opcode, Operand, Spelt, csr};
use crate::signature::{Convention, Kind, Slot};
use crate::target::Target;
use crate::types::{Position, Type};

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("line {line}: {message}")]
pub struct ParseError {
    pub line: usize,
    pub message: String,
}

/// Checks each instruction alone; the rest is for [`verify`].
pub fn parse(text: &str) -> Result<Module, ParseError> {
    Parser::read(text).map(|parser| parser.module)
}

/// Reads a module that people may have edited, and lays whatever the verifier finds on its line.
pub fn parse_verified(text: &str) -> Result<Module, ParseError> {
    let Parser { module, rows, headings, .. } = Parser::read(text)?;
    for (function, &heading) in module.functions.iter().zip(&headings) {
        function.kind.verify().map_err(|message| ParseError { line: rows[heading], message })?;
    }
    verify(&module)
        .map_err(|error| ParseError { line: rows[headings[error.function] + error.row], message: error.message })?;
    Ok(module)
}

struct Parser<'a> {
    lines: std::str::Lines<'a>,
    line: usize,
    /// The number of each line that is not blank.
    rows: Vec<usize>,
    /// Where each function starts in `rows`.
    headings: Vec<usize>,
    module: Module,
}

impl<'a> Parser<'a> {
    fn read(text: &'a str) -> Result<Parser<'a>, ParseError> {
        let lines = text.trim_start_matches('\u{feff}').lines();
        let mut parser = Parser { lines, line: 0, rows: Vec::new(), headings: Vec::new(), module: Module::default() };
        match parser.module() {
            Ok(()) => Ok(parser),
            Err(message) => Err(ParseError { line: parser.line.max(1), message }),
        }
    }

    fn next_line(&mut self) -> Option<&'a str> {
        let line = self.lines.by_ref().inspect(|_| self.line += 1).map(str::trim).find(|line| !line.is_empty())?;
        self.rows.push(self.line);
        Some(line)
    }

    /// The next line outside a function, where comments are not kept.
    fn next_heading(&mut self) -> Option<(&'a str, &'a str)> {
        std::iter::from_fn(|| self.next_line()).find(|line| !line.starts_with("//")).map(first_word)
    }

    fn module(&mut self) -> Result<(), String> {
        let Some(("vliw", version)) = self.next_heading() else { return Err("expected `vliw` and a version".into()) };
        let version: u32 = version.parse().map_err(|_| bad("version", version))?;
        if !(1..=VERSION).contains(&version) {
            return Err(format!("this is VLIW IR version {version}, and this release reads versions 1 to {VERSION}"));
        }
        let Some(("target", name)) = self.next_heading() else { return Err("expected `target` and a tile".into()) };
        self.module.target = Target::from_name(name).ok_or_else(|| bad("target", name))?;
        while let Some(heading) = self.next_heading() {
            match heading {
                ("file", name) => self.module.files.push(unescape(name)?),
                (kind, header) => {
                    self.headings.push(self.rows.len() - 1);
                    let mut function = header_line(kind, header)?;
                    while let Some(item) = self.item()? {
                        function.items.push(item);
                    }
                    self.module.functions.push(function);
                }
            }
        }
        Ok(())
    }

    /// `None` at the end of the function.
    fn item(&mut self) -> Result<Option<Item>, String> {
        let line = self.next_line().ok_or("the function has no `end`")?;
        if line == "end" {
            return Ok(None);
        } else if let Some(text) = line.strip_prefix("//") {
            return Ok(Some(Item::Comment(unescape(text.trim_start())?)));
        } else if let Some(bytes) = line.strip_prefix("supervisor stack=") {
            return Ok(Some(Item::Supervisor { stack_bytes: number(bytes).ok_or_else(|| bad("size", bytes))? }));
        } else if let Some(label) = line.strip_suffix(':').and_then(label) {
            return Ok(Some(Item::Label(label)));
        }
        let bundle = self.bundle(line)?;
        let Some(rpt) = bundle.main.as_ref().filter(|op| op.instr.opcode == Opcode::Rpt) else {
            return Ok(Some(Item::Bundle(bundle)));
        };
        let mut repeat =
            Repeat { count: rpt.instr.operands[0], at: rpt.at, partner: bundle.aux.clone(), body: Vec::new() };
        for _ in 0..=rpt.instr.operands[1].imm().unwrap_or(0) {
            let line = self.next_line().filter(|&line| line != "end").ok_or("the `rpt` body is cut short")?;
            repeat.body.push(self.bundle(line)?);
        }
        Ok(Some(Item::Repeat(repeat)))
    }

    fn bundle(&self, line: &str) -> Result<Bundle, String> {
        let (code, places) = line.split_once('#').unwrap_or((line, ""));
        let mut places = places.split_whitespace();
        let mut op = |text: &str| -> Result<Op, String> {
            let at = places.next().map(|place| position(place).ok_or_else(|| bad("position", place))).transpose()?;
            Ok(Op::new(instr(text.trim(), self.module.target)?, at.unwrap_or_default()))
        };
        let Some(inner) = code.trim().strip_prefix('{') else { return Ok(Bundle::lone(op(code)?)) };
        let (main, aux) =
            inner.strip_suffix('}').and_then(|inner| inner.split_once(';')).ok_or("expected `{ main ; aux }`")?;
        Ok(Bundle::pair(op(main)?, op(aux)?))
    }
}

fn bad(what: &str, text: &str) -> String {
    format!("`{}` is not a valid {what}", text.chars().take(60).collect::<String>())
}

fn first_word(line: &str) -> (&str, &str) {
    line.split_once(char::is_whitespace).map_or((line, ""), |(word, rest)| (word, rest.trim_start()))
}

fn header_line(kind: &str, header: &str) -> Result<Function, String> {
    let (arguments, scratch) = (Vec::new(), 0..0);
    let blank =
        Convention { arguments, link: 0, preserves_main: 0, preserves_aux: 0, scratch, has_stack: false, result: None };
    let kind = match kind {
        "vertex" => Kind::Vertex,
        "multivertex" => Kind::MultiVertex,
        "function" => Kind::Function(blank),
        "supervisor_vertex" => Kind::Supervisor,
        "supervisor_function" => Kind::SupervisorFunction(blank),
        _ => return Err(bad("kind of function", kind)),
    };
    let mut words = header.split_whitespace();
    let symbol = words.next().ok_or("expected a symbol")?.to_string();
    let mut function = Function { symbol, kind, stack_bytes: 0, padded: false, items: Vec::new() };
    for word in words {
        attribute(&mut function, word).ok_or_else(|| bad("attribute here", word))?;
    }
    Ok(function)
}

fn attribute(function: &mut Function, word: &str) -> Option<()> {
    let (key, value) = word.split_once('=').unwrap_or((word, ""));
    let convention = match &mut function.kind {
        Kind::Function(convention) | Kind::SupervisorFunction(convention) => Some(convention),
        _ => None,
    };
    match (key, convention) {
        ("stack", _) => function.stack_bytes = number(value)?,
        ("padded", _) if value.is_empty() => function.padded = true,
        ("link", Some(convention)) => convention.link = number(value)?,
        ("keeps_m", Some(convention)) => convention.preserves_main = number(value)?,
        ("keeps_a", Some(convention)) => convention.preserves_aux = number(value)?,
        ("has_stack", Some(convention)) if value.is_empty() => convention.has_stack = true,
        ("scratch", Some(convention)) => {
            let (start, end) = value.split_once("..")?;
            convention.scratch = number(start)?..number(end)?;
        }
        ("argument", Some(convention)) => {
            convention.arguments.push(value.split_terminator(',').map(home).collect::<Option<_>>()?);
        }
        ("result", Some(convention)) => {
            let (ty, slot) = value.split_once(',')?;
            convention.result = Some((Type::from_name(ty)?, home(slot)?));
        }
        _ => return None,
    }
    Some(())
}

fn home(text: &str) -> Option<Slot> {
    match text.split_at_checked(1)? {
        ("m", n) => number(n).map(Slot::Main),
        ("a", n) => number(n).map(Slot::Aux),
        ("s", n) => number(n).map(Slot::Stack),
        _ => None,
    }
}

fn number<T: TryFrom<i64>>(text: &str) -> Option<T> {
    text.strip_prefix("0x").map_or_else(|| text.parse(), |hex| i64::from_str_radix(hex, 16)).ok()?.try_into().ok()
}

fn label(text: &str) -> Option<Label> {
    number(text.strip_prefix(".L")?).map(Label)
}

fn position(text: &str) -> Option<Position> {
    let [file, line, column] = text.split(':').map(number).collect::<Option<Vec<u32>>>()?[..] else { return None };
    Some(Position { file, line, column })
}

fn instr(text: &str, target: Target) -> Result<Instr, String> {
    let (mnemonic, operands) = first_word(text);
    let operands = operands.split_terminator(',').map(|text| operand(text.trim())).collect::<Result<Vec<_>, _>>()?;
    Instr::from_spelling(mnemonic, &operands, target)
}

fn operand(text: &str) -> Result<Spelt, String> {
    if let Some(register) = Spelt::register(text)? {
        return Ok(register);
    }
    let control = || text.strip_prefix('$').and_then(csr::from_name).map(|(index, _)| csr::operand(index));
    let value = number(text).or_else(|| number::<u32>(text).map(|word| word as i32)).or_else(control);
    value
        .map(Operand::Imm)
        .or_else(|| label(text).map(Operand::Label))
        .map(Spelt::from)
        .ok_or_else(|| bad("operand", text))
}

fn unescape(text: &str) -> Result<String, String> {
    let mut pieces = text.split('%');
    let mut bytes = pieces.next().unwrap_or("").as_bytes().to_vec();
    for piece in pieces {
        let byte = piece.get(..2).and_then(|hex| u8::from_str_radix(hex, 16).ok());
        bytes.push(byte.ok_or_else(|| bad("escaped text", text))?);
        bytes.extend(piece[2..].bytes());
    }
    String::from_utf8(bytes).map_err(|_| bad("escaped text", text))
}

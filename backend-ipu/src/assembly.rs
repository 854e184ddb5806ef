//! Prints a VLIW module as a `.S` file for `popc`.
//!
//! In:  a verified module, and the text of its source files.
//! Out: assembly that needs only the SDK's own headers, with each source line quoted above its code.
//!
//! The file does not ask for `.allow_optimizations`: every word lies where the scheduler put it.

use crate::comment::comment_text;
use codelet_ir::isa::matrix::LOCAL_ZONE;
use codelet_ir::isa::{Label, Meaning, Opcode};
use codelet_ir::signature::{Convention, Kind, Slot};
use codelet_ir::target::Target;
use codelet_ir::vliw::{Bundle, Function, Item, Module, Op, workers_symbol};
use std::collections::BTreeSet;
use std::fmt::{self, Write};

/// `sources` holds the text of each of `module.files`; a file without one is not quoted.
pub fn print_assembly(module: &Module, sources: &[&str]) -> String {
    let lines: Vec<Vec<&str>> = sources.iter().map(|source| source.lines().collect()).collect();
    let mut printer = Printer { module, lines, text: String::new(), function: 0, quoted: BTreeSet::new() };
    printer.module().expect("writing to a string cannot fail");
    printer.text
}

struct Printer<'a> {
    module: &'a Module,
    lines: Vec<Vec<&'a str>>,
    text: String,
    /// The number of the function being printed, which keeps its labels apart from the others'.
    function: usize,
    /// The source lines quoted since the last label or loop.
    quoted: BTreeSet<(u32, u32)>,
}

impl Printer<'_> {
    fn module(&mut self) -> fmt::Result {
        let module = self.module;
        let from =
            module.files.first().map_or(String::new(), |file| format!(" from {}", comment_text(file_name(file))));
        writeln!(self.text, "// Compiled by codelet{from} for {}.", module.target)?;
        writeln!(self.text, "#ifdef __IPU__\n\n#include \"poplar/StackSizeDefs.hpp\"")?;
        if module.functions.iter().any(|function| function.kind.is_supervised()) {
            writeln!(self.text, "#include \"poplar/TileConstants.hpp\"")?;
        }
        writeln!(self.text)?;
        // Layouts and the memory map differ between Mk1 and the rest; code for ipu2 also runs on ipu21.
        let refused = match module.target {
            Target::Ipu1 => "!= 1",
            Target::Ipu2 => "< 2",
            Target::Ipu21 => "< 21",
        };
        writeln!(self.text, "#if __IPU_ARCH_VERSION__ {refused}\n#error \"compiled for {}\"\n#endif", module.target)?;
        for (index, function) in module.functions.iter().enumerate() {
            self.function = index;
            self.function(function)?;
        }
        writeln!(self.text, "\n#endif // __IPU__")
    }

    fn function(&mut self, function: &Function) -> fmt::Result {
        let Function { symbol: entry, stack_bytes, .. } = function;
        let kind = match &function.kind {
            Kind::Vertex => "A vertex for one worker".into(),
            Kind::MultiVertex => "A MultiVertex: all six workers enter here".into(),
            Kind::Function(convention) => format!("A function {}", describe(convention)),
            Kind::Supervisor => "A SupervisorVertex, after the code of its workers".into(),
            Kind::SupervisorFunction(convention) => format!("A supervisor's function {}", describe(convention)),
        };
        let mut symbol = if function.kind.is_supervised() { workers_symbol(entry) } else { entry.clone() };
        writeln!(self.text, "\n// {kind}. {} bytes.", function.bytes())?;
        writeln!(self.text, "DEF_STACK_USAGE {stack_bytes} {symbol}\n.section .text.{entry}, \"ax\"")?;
        writeln!(self.text, ".globl {entry}\n.type {symbol}, @function\n.align 8\n.worker")?;
        if function.padded {
            writeln!(self.text, "    nop // never runs: it aligns the loops below")?;
        }
        writeln!(self.text, "{symbol}:")?;
        self.quoted.clear();
        for item in &function.items {
            match item {
                Item::Label(label) => {
                    self.quoted.clear();
                    writeln!(self.text, "{}:", self.label(*label))?;
                }
                Item::Comment(text) => writeln!(self.text, "    // {}", comment_text(text))?,
                Item::Bundle(bundle) => self.run(std::slice::from_ref(bundle))?,
                Item::Supervisor { stack_bytes } => {
                    writeln!(self.text, ".size {symbol}, . - {symbol}\n\nDEF_STACK_USAGE {stack_bytes} {entry}")?;
                    writeln!(
                        self.text,
                        ".section .text.{entry}, \"ax\"\n.type {entry}, @function\n.supervisor\n{entry}:"
                    )?;
                    symbol.clone_from(entry);
                }
                Item::Repeat(repeat) => {
                    self.run(&[repeat.head()])?;
                    writeln!(self.text, "1:")?;
                    self.quoted.clear();
                    self.run(&repeat.body)?;
                    writeln!(self.text, "2:")?;
                    self.quoted.clear();
                }
            }
        }
        writeln!(self.text, ".size {symbol}, . - {symbol}")
    }

    /// Prints bundles under the source lines that they come from. A loop interleaves its lines, so all come first.
    fn run(&mut self, bundles: &[Bundle]) -> fmt::Result {
        let places: BTreeSet<(u32, u32)> =
            bundles.iter().flat_map(Bundle::ops).map(|op| (op.at.file, op.at.line)).collect();
        for (file, line) in places {
            let text = self.lines.get(file as usize).and_then(|lines| lines.get((line as usize).checked_sub(1)?));
            if let Some(text) = text.filter(|_| self.quoted.insert((file, line))) {
                let name = self.module.files.get(file as usize).filter(|_| file > 0);
                let name = name.map_or(String::new(), |name| comment_text(file_name(name)) + ":");
                writeln!(self.text, "    // {name}{line}: {}", comment_text(text))?;
            }
        }
        for bundle in bundles {
            match &bundle.ops().map(|op| self.instruction(op)).collect::<Vec<_>>()[..] {
                [main, aux] => writeln!(self.text, "  {{ {main:<48} ; {aux} }}")?,
                lone => writeln!(self.text, "    {}", lone.concat())?,
            }
        }
        Ok(())
    }

    fn instruction(&self, op: &Op) -> String {
        let (mnemonic, mut operands) = op.instr.spell(&|label| self.label(label));
        // The values of some flags are not public, so the SDK's headers must give them.
        let last = op.instr.operands.last().and_then(|operand| operand.imm()).map(|number| number as u32);
        let name = match (op.instr.opcode, op.instr.opcode.meaning()) {
            (Opcode::Rpt, _) => Some("(2f - 1f) / 8 - 1".into()),
            (Opcode::Sync, _) if last == Some(LOCAL_ZONE) => Some("TEXCH_SYNCZONE_LOCAL".into()),
            (_, Meaning::Matrix(matrix)) if self.module.functions[self.function].kind.is_supervised() => {
                last.and_then(|flags| matrix.flags_name(flags))
            }
            _ => None,
        };
        operands.last_mut().into_iter().zip(name).for_each(|(operand, name)| *operand = name);
        format!("{mnemonic:<10} {}", operands.join(", ")).trim_end().into()
    }

    fn label(&self, label: Label) -> String {
        format!(".L{}_{}", self.function, label.0)
    }
}

/// Without its directory, so that the output is the same wherever it is compiled.
fn file_name(path: &str) -> &str {
    path.rsplit(['/', '\\']).next().unwrap_or(path)
}

fn describe(convention: &Convention) -> String {
    let home = |slot: &Slot| match slot {
        Slot::Main(number) => format!("$m{number}"),
        Slot::Aux(number) => format!("$a{number}"),
        Slot::Stack(word) => format!("$sp + {}", 4 * word),
    };
    let arguments: Vec<String> = convention.arguments.iter().flatten().map(home).collect();
    let result = convention.result.map_or(String::new(), |(_, slot)| format!(" -> {}", home(&slot)));
    format!("({}){result} that returns through $m{}", arguments.join(", "), convention.link)
}

//! Translates the part of a function that decides its branches and counts into C++ that adds up slots.
//!
//! An instruction is kept if a branch or an `rpt` count can depend on it, which leaves most loop bodies empty, and then
//! a loop is one multiplication. Results of the data, of floats and of anything else without a rule below are unknown.
//! Stores are followed only into the scratch area and the stack, where registers are spilled, and into a supervisor's frame.

use codelet_ir::isa::{Access, AccessKind, Class, Instr, Opcode, Operand, Reg, RegSet, WordOp, csr};
use codelet_ir::target::Target;
use codelet_ir::vliw::{Bundle, Function, Module};
use codelet_machine::image::{Image, LinkError, Node, needed_after};
use std::collections::BTreeSet;

/// Below tile memory, where no data can be.
pub const STATE_ADDRESS: u32 = 0x1004;
const WORKER_BASE: u32 = 0x3_F000;

const UNKNOWN: &str = "Word{0, false}";

/// The statements of the function's walk, which is called `name`.
pub fn walk(name: &str, function: &Function, target: Target) -> Result<String, LinkError> {
    let image = Image::from_module(&Module { target, files: Vec::new(), functions: vec![function.clone()] })?;
    let nodes = image.flow_graph();
    let entry = image.symbols[&function.symbol].address;
    let is_supervised = function.kind.is_supervised();
    let mut slicer = Slicer { has_stack: function.stack_bytes > 0 || is_supervised, kept: RegSet::EMPTY };
    let needed = loop {
        let needed = needed_after(&nodes, |bundle, after| slicer.needed_before(bundle, after));
        // A later launch may enter wherever flow does not fall in.
        let entries = nodes
            .windows(2)
            .zip(&needed[1..])
            .filter(|(pair, _)| is_supervised && pair[1].address < entry && pair[0].successors.is_empty());
        let kept = entries.fold(slicer.kept, |kept, (pair, &after)| kept | slicer.needed_before(pair[1].bundle, after));
        if std::mem::replace(&mut slicer.kept, kept) == kept {
            break needed;
        }
    };
    let instrs = || nodes.iter().flat_map(|node| node.bundle.ops()).map(|op| &op.instr);
    let jumps = instrs().any(|instr| instr.opcode == Opcode::Br);
    let targets: BTreeSet<u32> = instrs().filter_map(branch_target).collect();

    let mut writer = Writer { text: String::new(), slots: 0 };
    let mut cases = String::new();
    let mut index = usize::from(function.padded);
    while let Some(Node { address, bundle, .. }) = nodes.get(index) {
        if jumps || targets.contains(address) {
            writer.settle();
            writer.text += &format!("at_{address:x}:\n");
            cases += &format!("  case {address:#x}: goto at_{address:x};\n");
        }
        if is_supervised && *address >= entry {
            writer.text += &supervise(bundle, name);
        } else {
            writer.slots += bundle.slots(target);
        }
        writer.text += &slicer.assignments(bundle, needed[index], "  ");
        index += 1;
        let Some(instr) = bundle.ops().map(|op| &op.instr).find(|instr| is_control(instr)) else { continue };
        writer.settle();
        if instr.opcode != Opcode::Rpt {
            writer.text += &branch(instr, address + bundle.bytes(), is_supervised && *address >= entry);
            continue;
        }
        let body = index..=index + instr.operands[1].imm().unwrap_or(0) as usize;
        let slots: u32 = nodes[body.clone()].iter().map(|node| node.bundle.slots(target)).sum();
        let kept: String = body.clone().map(|at| slicer.assignments(nodes[at].bundle, needed[at], "    ")).collect();
        let count = format!("walk.take({}, {:#x})", word(instr.operands[0]), target.max_repeat_count());
        writer.text += &match kept.as_str() {
            "" => format!("  walk.slots += {slots} * {count};\n"),
            _ => format!(
                "  for (std::uint32_t trips = {count}; trips != 0; --trips, walk.slots += {slots}) {{\n{kept}  }}\n"
            ),
        };
        index = body.end() + 1;
    }
    let registers = if is_supervised { "(&m)[12] = walk.m, (&a)[8] = walk.a" } else { "m[12] = {}, a[8] = {}" };
    let mut text = format!("  using namespace walk1;\n  Word {registers};\n  (void)m, (void)a, (void)worker;\n");
    if jumps {
        text += &match is_supervised {
            true => format!("  std::uint32_t next = walk.entry != 0 ? walk.entry : {entry:#x};\n  goto jump;\n"),
            false => "  std::uint32_t next = 0;\n".into(),
        };
        writer.text += &format!("jump:\n  if (walk.endless()) return;\n  switch (next) {{\n{cases}  }}\n");
    }
    Ok(text + &writer.text)
}

/// Gathers the slots of straight code into one addition.
struct Writer {
    text: String,
    slots: u32,
}

impl Writer {
    fn settle(&mut self) {
        if self.slots > 0 {
            self.text += &format!("  walk.slots += {};\n", std::mem::take(&mut self.slots));
        }
    }
}

/// What an instruction of the supervisor adds to its clocks, but for a branch that is taken.
fn supervise(bundle: &Bundle, name: &str) -> String {
    let Some(instr) = bundle.main.as_ref().map(|op| &op.instr) else { return String::new() };
    let [reads, writes] = [instr.reads(), instr.writes()].map(|set| (set & RegSet::GENERAL).0);
    let is_long = matches!(instr.opcode, Opcode::Put | Opcode::Get | Opcode::Br);
    match instr.opcode {
        Opcode::Sync => "  walk.sync();\n".into(),
        Opcode::Runall => {
            format!("  walk.issue({reads:#x}, 0, 1);\n  walk.launch({name}, {});\n", word(instr.operands[0]))
        }
        _ => format!("  walk.issue({reads:#x}, {writes:#x}, {});\n", if is_long { 6 } else { 1 }),
    }
}

fn is_control(instr: &Instr) -> bool {
    instr.opcode.class() == Class::Control
}

fn branch_target(instr: &Instr) -> Option<u32> {
    let is_branch = is_control(instr) && instr.opcode != Opcode::Rpt;
    instr.operands.last()?.imm().filter(|_| is_branch).map(|address| address as u32)
}

/// The statement for a control instruction other than `rpt`. `next` is the address after its slot.
fn branch(instr: &Instr, next: u32, is_supervisor: bool) -> String {
    let first = instr.operands[0];
    let taken = if is_supervisor { "walk.slots += 5; " } else { "" };
    let go = format!("{taken}if (walk.endless()) return; goto at_{:x};", branch_target(instr).unwrap_or(0));
    let when = |test: &str| format!("  if (walk.test({})) {{ ", formula(test, &[first]));
    match instr.opcode {
        Opcode::Bri => format!("  {{ {go} }}\n"),
        Opcode::Brz => format!("{}{go} }}\n", when("x == 0")),
        Opcode::Brnz => format!("{}{go} }}\n", when("x")),
        Opcode::Brneg => format!("{}{go} }}\n", when("x >> 31")),
        Opcode::Brpos => format!("{}{go} }}\n", when("~x >> 31")),
        Opcode::Brnzdec => format!("  if (walk.has_trips({0})) {{ --{0}.bits; {go} }}\n", word(first)),
        Opcode::Call => format!("  {{ {} = Word{{{next:#x}, true}}; {go} }}\n", word(first)),
        Opcode::Br => format!("  next = walk.take({}, ~0u);\n  goto jump;\n", word(first)),
        _ => "  return;\n".into(),
    }
}

struct Slicer {
    has_stack: bool,
    /// What a later launch needs of a worker that exits.
    kept: RegSet,
}

impl Slicer {
    fn is_spill(&self, instr: &Instr) -> bool {
        let bases = RegSet::from(Reg::WORKER_BASE)
            | Reg::VERTEX_BASE.into()
            | if self.has_stack { Reg::SP.into() } else { RegSet::EMPTY };
        let names_base = |operand: &Operand| operand.reg().is_some_and(|reg| bases.contains(reg));
        matches!(instr.opcode, Opcode::St32 | Opcode::St64) && instr.operands[1..3].iter().any(names_base)
    }

    fn needed_before(&self, bundle: &Bundle, after: RegSet) -> RegSet {
        let (mut written, mut read) = (RegSet::EMPTY, RegSet::EMPTY);
        for instr in bundle.ops().map(|op| &op.instr) {
            written |= instr.writes();
            if is_control(instr) || self.is_spill(instr) || instr.opcode == Opcode::Runall {
                read |= instr.reads();
            }
            if instr.opcode.is_exit() {
                read |= self.kept;
            }
            for reg in (instr.writes() & after & RegSet::GENERAL).iter() {
                read |= result(instr, reg).map_or(RegSet::EMPTY, |result| result.1);
            }
        }
        ((after - written) | read) & RegSet::GENERAL
    }

    /// What a slot does, apart from control, to the registers that are needed after it and to spilled values.
    fn assignments(&self, bundle: &Bundle, needed: RegSet, indent: &str) -> String {
        let mut text = String::new();
        let mut values: Vec<(String, String)> = Vec::new();
        for instr in bundle.ops().map(|op| &op.instr).filter(|instr| !is_control(instr)) {
            if let (true, Operand::Reg(data)) = (self.is_spill(instr), instr.operands[0]) {
                for part in 0..data.width {
                    let at = address(instr, 4 * u32::from(data.width), 4 * u32::from(part));
                    text += &format!("{indent}walk.store({at}, {});\n", word(data.part(part, 1).into()));
                }
            }
            let value = |reg: Reg| (word(reg.into()), result(instr, reg).map_or(UNKNOWN.into(), |result| result.0));
            values.extend((instr.writes() & needed & RegSet::GENERAL).iter().map(value));
        }
        match &values[..] {
            [] => text,
            [(reg, value)] => text + &format!("{indent}{reg} = {value};\n"),
            _ => {
                // Every value is read before any is written.
                let all: Vec<&str> = values.iter().map(|value| value.1.as_str()).collect();
                let writes: String =
                    values.iter().enumerate().map(|(at, value)| format!(" {} = new_[{at}];", value.0)).collect();
                text + &format!("{indent}{{ const Word new_[] = {{{}}};{writes} }}\n", all.join(", "))
            }
        }
    }
}

/// The bits of an operand that never changes.
fn constant(operand: Operand) -> Option<u32> {
    match operand {
        Operand::Imm(value) => Some(value as u32),
        Operand::Reg(Reg::WORKER_BASE) => Some(WORKER_BASE),
        Operand::Reg(Reg::VERTEX_BASE) => Some(STATE_ADDRESS),
        _ => operand.reg().filter(|reg| reg.is_zero()).map(|_| 0),
    }
}

fn word(operand: Operand) -> String {
    match (constant(operand), operand.reg()) {
        (None, Some(reg)) if RegSet::GENERAL.contains(reg) => {
            format!("{}[{}]", ["m", "a"][reg.file as usize], reg.number)
        }
        (Some(bits), _) => format!("Word{{{bits:#x}u, true}}"),
        _ => UNKNOWN.into(),
    }
}

/// A `Word` from an expression in which `x`, `y` and `z` are the bits of the operands. It is known if they all are.
fn formula(expression: &str, operands: &[Operand]) -> String {
    let bits = |operand: Operand| constant(operand).map_or_else(|| word(operand) + ".bits", |bits| format!("{bits}u"));
    let spell = |c: char| match "xyz".find(c) {
        Some(position) => bits(operands[position]),
        None if c == 'S' => "std::int32_t".into(),
        None => c.into(),
    };
    let variable: BTreeSet<String> = operands
        .iter()
        .filter(|&&operand| constant(operand).is_none())
        .map(|&operand| word(operand) + ".known")
        .collect();
    let known = if variable.is_empty() { "true".into() } else { Vec::from_iter(variable).join(" && ") };
    let expression: String = expression.chars().map(spell).collect();
    let expression = expression.replace("LEAD", "leading_zeros").replace("ONE", "ones").replace("PICK", "pick");
    format!("Word{{std::uint32_t({expression}), {known}}}")
}

/// The address, plus `extra`, of a plain or a stepping access of `size` bytes.
fn address(instr: &Instr, size: u32, extra: u32) -> String {
    match instr.opcode.has_optional_delta() {
        true => formula(&format!("x + y + z * {size} + {extra}"), &instr.operands[1..4]),
        false => formula(&format!("x + y + {extra}"), &instr.operands[1..3]),
    }
}

/// The value that `instr` gives the single register `reg`, and the registers that it needs. `None` if it is unknown.
fn result(instr: &Instr, reg: Reg) -> Option<(String, RegSet)> {
    let set = |operands: &[Operand]| {
        operands.iter().filter_map(|operand| operand.reg()).fold(RegSet::EMPTY, |set, reg| set | reg.into())
    };
    let of = |expression: &str, operands: &[Operand]| Some((formula(expression, operands), set(operands)));
    let operands = &instr.operands[..];
    let lane = reg.number.wrapping_sub(operands[0].reg()?.number);
    if let Some(Access { kind, bytes }) = instr.opcode.access() {
        let size = u32::from(bytes);
        if kind == AccessKind::Store || !operands[0].reg()?.overlaps(reg) {
            return of(&format!("x + y * {size}"), &operands[operands.len() - 2..]);
        }
        let loaded = format!("walk.load({}, {})", address(instr, size, 4 * u32::from(lane)), size.min(4));
        let value = match kind {
            AccessKind::LoadSigned => format!("extend({loaded}, {})", 8 * size),
            AccessKind::LoadBroadcast => return None,
            _ => loaded,
        };
        return Some((value, set(&operands[1..])));
    }
    let expression = match instr.opcode {
        Opcode::Get if instr.csr() == Some(csr::WSR) => return Some(("Word{worker, true}".into(), RegSet::EMPTY)),
        Opcode::Movnz => return of("y != 0 ? z : x", operands),
        opcode => expression(opcode.word_op()?, operands.len() > 2)?,
    };
    let part = |operand: &Operand| match *operand {
        Operand::Reg(group) if group.width > 1 => Some(group.part(lane, 1).into()),
        Operand::Broadcast(..) => None,
        single => Some(single),
    };
    of(&expression, &operands[1..].iter().map(part).collect::<Option<Vec<_>>>()?)
}

/// An operation on words in the notation of [`formula`].
fn expression(op: WordOp, has_second_source: bool) -> Option<String> {
    let text = match op {
        WordOp::Or if !has_second_source => "x",
        WordOp::Xnor if !has_second_source => "~x",
        WordOp::Add => "x + y",
        WordOp::Sub => "x - y",
        WordOp::Mul => "x * y",
        WordOp::And => "x & y",
        WordOp::AndNot => "x & ~y",
        WordOp::Or => "x | y",
        WordOp::Xor => "x ^ y",
        WordOp::Xnor => "~(x ^ y)",
        WordOp::ShiftLeft => "x << (y & 31)",
        WordOp::ShiftRight => "x >> (y & 31)",
        WordOp::ShiftRightSigned => "S(x) >> (y & 31)",
        WordOp::Equal => "x == y",
        WordOp::NotEqual => "x != y",
        WordOp::Below => "std::int64_t(x) - y < 0",
        WordOp::Less => "S(x) < S(y)",
        WordOp::Min => "S(x) < S(y) ? x : y",
        WordOp::Max => "S(x) < S(y) ? y : x",
        WordOp::Abs => "(S(x) < 0 ? 0 - x : x) & 2147483647",
        WordOp::LeadingZeros => "LEAD(x)",
        WordOp::CountOnes => "ONE(x)",
        WordOp::Permute(order) if has_second_source => &format!("PICK(x, y, {}u)", u32::from_le_bytes(order.0)),
        WordOp::Permute(_) | WordOp::LeadingSigns | WordOp::ReverseInBytes => return None,
    };
    Some(text.into())
}

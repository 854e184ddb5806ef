//! Runs the instructions of a paced product on fingerprints. The workers take their turns one after another.

use super::fingerprints::{Memory, add_term, mix, narrow};
use codelet_ir::isa::Opcode::*;
use codelet_ir::isa::matrix::MatrixOp;
use codelet_ir::isa::units::Weights;
use codelet_ir::isa::{Access, Instr, Label, Meaning, Operand, Reg, csr};
use codelet_ir::target::Target;
use codelet_ir::types::Type;
use codelet_ir::vliw::{Bundle, Item};
use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};
use std::ops::Range;

/// Of each of three packed addresses.
pub const ADDRESS_BITS: u32 = 21;
const WORKERS: usize = Target::WORKERS as usize;
const SUPERVISOR: usize = WORKERS;

type Words = SmallVec<[u32; 8]>;

pub struct Code {
    bundles: Vec<Bundle>,
    labels: FxHashMap<Label, u32>,
    task: Range<usize>,
}

impl Code {
    pub fn new(items: &[Item], task: Range<usize>) -> Code {
        let (mut bundles, mut labels, mut starts) = (Vec::new(), FxHashMap::default(), vec![0]);
        for item in items {
            if let Item::Label(label) = item {
                labels.insert(*label, bundles.len() as u32);
            }
            bundles.extend(item.bundles());
            starts.push(bundles.len());
        }
        Code { bundles, labels, task: starts[task.start]..starts[task.end] }
    }
}

#[derive(Clone, Copy)]
struct Context {
    registers: [u32; 32],
    accumulators: [u32; 32],
}

enum Control {
    Next,
    Jump(u32),
    Repeat { count: u32, bundles: usize },
    Exit,
}

pub struct Tile<'c> {
    code: &'c Code,
    memory: Memory,
    /// Where the workers may store, and where the supervisor may.
    results: Range<u32>,
    buffer: Range<u32>,
    /// Who has stored each word.
    writers: FxHashMap<u32, usize>,
    contexts: [Context; WORKERS + 1],
    weights: Weights,
    weight_address: u32,
    /// Whether there has been no `sync` since the last launch.
    are_workers_running: bool,
    steps_left: u32,
}

fn require(holds: bool, fault: &str) -> Result<(), String> {
    if holds { Ok(()) } else { Err(fault.to_owned()) }
}

fn cells(reg: Reg) -> Range<usize> {
    let first = 16 * reg.file as usize + usize::from(reg.number);
    first..first + usize::from(reg.width)
}

fn pack([first, second, third]: [u32; 3]) -> [u32; 2] {
    let mask = (1 << ADDRESS_BITS) - 1;
    [first & mask | third << ADDRESS_BITS, second & mask | (third & mask) >> (32 - ADDRESS_BITS) << ADDRESS_BITS]
}

fn unpack([low, high]: [u32; 2]) -> [u32; 3] {
    [low, high, low >> ADDRESS_BITS | high >> ADDRESS_BITS << (32 - ADDRESS_BITS)].map(|it| it % (1 << ADDRESS_BITS))
}

impl Tile<'_> {
    pub fn new(code: &Code, memory: Memory, results: Range<u32>, buffer: Range<u32>) -> Tile<'_> {
        let junk = |who: usize| std::array::from_fn(|cell| mix(!(64 * who + cell) as u32));
        let contexts = std::array::from_fn(|who| Context { registers: junk(who), accumulators: junk(who + 8) });
        let (writers, weights) = (FxHashMap::default(), Weights::all(mix(0)));
        Tile {
            code,
            memory,
            results,
            buffer,
            writers,
            contexts,
            weights,
            weight_address: 0,
            are_workers_running: false,
            steps_left: 0,
        }
    }

    /// Runs the supervisor's task, with the address of its frame in `base`.
    pub fn run(mut self, base: Reg, frame: u32, most_steps: u32) -> Result<Memory, String> {
        self.steps_left = most_steps;
        self.contexts[SUPERVISOR].registers[cells(base).start] = frame;
        self.run_context(SUPERVISOR, self.code.task.start)?;
        require(!self.are_workers_running, "the last pass is not waited for")?;
        Ok(self.memory)
    }

    fn run_context(&mut self, who: usize, mut at: usize) -> Result<(), String> {
        let (code, mut body, mut trips) = (self.code, 0..0, 0);
        while self.steps_left > 0 {
            self.steps_left -= 1;
            if who == SUPERVISOR && at == code.task.end {
                return Ok(());
            }
            let bundle = code.bundles.get(at).ok_or("the code runs off its end")?;
            let (before, mut control) = (self.contexts[who].registers, Control::Next);
            for op in [&bundle.aux, &bundle.main].into_iter().flatten().filter(|op| !op.instr.is_nop()) {
                control = self.instr(who, &op.instr, &before).map_err(|fault| format!("{fault}, in `{bundle}`"))?;
            }
            at = match control {
                Control::Exit => return Ok(()),
                Control::Jump(to) => to as usize,
                Control::Repeat { count, bundles } => {
                    (body, trips) = (at + 1..at + 1 + bundles, count);
                    if count == 0 { body.end } else { body.start }
                }
                Control::Next if at + 1 == body.end && trips > 0 => {
                    trips -= 1;
                    if trips == 0 { body.end } else { body.start }
                }
                Control::Next => at + 1,
            };
        }
        Err("a loop does not end".to_owned())
    }

    fn instr(&mut self, who: usize, instr: &Instr, registers: &[u32; 32]) -> Result<Control, String> {
        let (mut sources, mut written) = (Words::new(), SmallVec::<[usize; 8]>::new());
        for (&operand, form) in instr.operands.iter().zip(&instr.opcode.forms()[0].operands) {
            match operand {
                Operand::Imm(number) => sources.push(number as u32),
                Operand::Label(label) => sources.push(*self.code.labels.get(&label).ok_or("a label is missing")?),
                Operand::Reg(reg) | Operand::Broadcast(reg, _) => {
                    let (reads, writes) = form.reg().map_or((true, false), |it| (it.role.reads(), it.role.writes()));
                    sources
                        .extend(cells(reg).filter(|_| reads).map(|cell| registers[cell] * u32::from(!reg.is_zero())));
                    written.extend(cells(reg).filter(|_| writes));
                }
            }
        }
        let jump_if = |holds: bool| Ok(if holds { Control::Jump(sources[1]) } else { Control::Next });
        let words = match instr.opcode {
            Bri | Br => return Ok(Control::Jump(sources[0])),
            Brz => return jump_if(sources[0] == 0),
            Brnz => return jump_if(sources[0] != 0),
            Brneg => return jump_if((sources[0] as i32) < 0),
            Rpt => return Ok(Control::Repeat { count: sources[0], bundles: sources[1] as usize + 1 }),
            Exitz => return Ok(Control::Exit),
            _ => self.compute(who, instr, &sources)?,
        };
        written.into_iter().zip(words).for_each(|(cell, word)| self.contexts[who].registers[cell] = word);
        Ok(Control::Next)
    }

    /// From the words that an instruction reads, gives those that it writes.
    fn compute(&mut self, who: usize, instr: &Instr, sources: &[u32]) -> Result<Words, String> {
        let address = |base: u32, delta: u32, words: u32| base.wrapping_add(delta).wrapping_add(words.wrapping_mul(4));
        let names = |register: u32| sources[0] as i32 == csr::operand(register);
        let is_waiting = require(!self.are_workers_running, "the workers may still be running");
        match (instr.opcode, instr.opcode.meaning(), sources) {
            (_, Meaning::Word(op), _) => return Ok(smallvec![op.apply(sources[0], *sources.get(1).unwrap_or(&0))]),
            (_, Meaning::Paced(accesses), _) => return self.pace(who, accesses, sources),
            (_, Meaning::Matrix(op), _) => return self.multiply(who, op, sources),
            (Movnz, _, &[old, condition, new]) => return Ok(smallvec![if condition != 0 { new } else { old }]),
            (Tapack, _, &[a, b, c]) => return Ok(pack([a, b, c])[..].into()),
            (Get, ..) if names(csr::WSR) => return Ok(smallvec![mix(0) << 3 | who as u32]),
            (Ld32, _, &[base, delta, words]) => return Ok(smallvec![self.memory.load(address(base, delta, words))]),
            (St32, _, &[word, base, delta, words]) => self.store(who, address(base, delta, words), word)?,
            // What the accumulators held before reaches no result, so clearing them only guards against traps.
            (Uput, ..) if names(csr::FP_CLR) => {}
            (Put, _, &[_, value]) if names(csr::CCCSLOAD) => self.weight_address = value,
            (Ld64putcs, _, &[register]) => {
                is_waiting?;
                let words = [0, 1].map(|word| self.memory.load(address(self.weight_address, 0, word)));
                *self.weights.0.get_mut(register as usize).ok_or("there is no such weight")? = words;
                self.weight_address = address(self.weight_address, 0, 2);
            }
            (Runall, _, &[entry, state, 0]) if who == SUPERVISOR => {
                is_waiting?;
                for worker in 0..WORKERS {
                    self.contexts[worker].registers[cells(Reg::VERTEX_BASE).start] = state;
                    self.run_context(worker, entry as usize)?;
                }
                self.are_workers_running = true;
            }
            (Sync, ..) => self.are_workers_running = false,
            _ => return Err("the check does not know this instruction".to_owned()),
        }
        Ok(Words::new())
    }

    fn store(&mut self, who: usize, address: u32, word: u32) -> Result<(), String> {
        let allowed = if who == SUPERVISOR { &self.buffer } else { &self.results };
        require(allowed.contains(&address), "it stores out of bounds")?;
        require(*self.writers.entry(address).or_insert(who) == who, "two workers store the same word")?;
        self.memory.store(address, word);
        Ok(())
    }

    fn pace(&mut self, who: usize, accesses: [Option<Access>; 3], sources: &[u32]) -> Result<Words, String> {
        let &[ref stored @ .., low, high, strides, selectors] = sources else { unreachable!("the table's operands") };
        let (mut addresses, mut words) = (unpack([low, high]), Words::new());
        for (turn, which) in (0..3).filter(|&which| accesses[which].is_some()).enumerate() {
            let address = addresses[which];
            require(address % 8 == 0, "an address is misaligned")?;
            if which == 2 {
                (0..).zip(stored).try_for_each(|(nth, &word)| self.store(who, address + 4 * nth, word))?;
            } else {
                words.extend([address, address + 4].map(|address| self.memory.load(address)));
            }
            let stride = match selectors >> (2 * turn) & 3 {
                0 => 1,
                field => ((strides >> (10 * (field - 1))) as i32) << 22 >> 22,
            };
            addresses[which] = address.wrapping_add_signed(8 * stride);
        }
        words.extend(pack(addresses));
        Ok(words)
    }

    fn multiply(&mut self, who: usize, op: MatrixOp, sources: &[u32]) -> Result<Words, String> {
        let (&flags, registers) = sources.split_last().expect("the flags come last");
        let (input, partial) = registers.split_at(if op.input == Type::F32 { 1 } else { 2 });
        let [input, [low, high]] = [input, partial].map(|words| [words[0], *words.get(1).unwrap_or(&0)]);
        let partials = match op.partial {
            Type::F32 => [low, high, 0, 0],
            _ => [low & 0xFFFF, low >> 16, high & 0xFFFF, high >> 16],
        };
        let (flags, sums) = (op.flags(flags).ok_or("the flags mean nothing")?, &mut self.contexts[who].accumulators);
        let results = op.run(sums, flags, &self.weights, partials, |sum, weight| add_term(sum, input, weight));
        let [a, b, c, d] = results.unwrap_or([mix(0); 4]);
        Ok(match op.result {
            Type::F32 => smallvec![a, b],
            _ => smallvec![narrow(a) | narrow(b) << 16, narrow(c) | narrow(d) << 16],
        })
    }
}

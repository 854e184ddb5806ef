//! Machine IR: unscheduled tile instructions in SSA form, over virtual registers.
//!
//! Lowering builds it, the optimiser rewrites it, and `schedule` turns it into bundles. [`verify`] checks it
//! after each of the first two.
//!
//! Hidden state (accumulators, `$TAS`, the generator) has no values: instructions that touch the same
//! state keep their order, unless both only read it.

mod delayed;
mod graph;
mod print;
#[cfg(test)]
pub mod testing;
mod verify;

pub use delayed::{Delayed, Input, Phase, Step, Unit};
pub use graph::{Graph, NaturalLoop};
pub use verify::{Broken, VerifyError, verify};

use codelet_ir::isa::{Opcode, RegFile};
use codelet_ir::types::Position;
use smallvec::{SmallVec, smallvec};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Value(pub u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct BlockId(pub u32);

impl Value {
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

impl BlockId {
    pub const ENTRY: BlockId = BlockId(0);

    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// The register file and width of a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Class {
    Main,
    Aux,
    AuxPair,
    AuxQuad,
}

impl Class {
    /// No value is a pair of main registers.
    pub fn of(file: RegFile, words: u8) -> Option<Class> {
        match (file, words) {
            (RegFile::Main, 1) => Some(Class::Main),
            (RegFile::Aux, 1) => Some(Class::Aux),
            (RegFile::Aux, 2) => Some(Class::AuxPair),
            (RegFile::Aux, 4) => Some(Class::AuxQuad),
            _ => None,
        }
    }

    pub fn words(self) -> u32 {
        match self {
            Class::Main | Class::Aux => 1,
            Class::AuxPair => 2,
            Class::AuxQuad => 4,
        }
    }
}

#[derive(Clone, Debug, Default)]
pub struct Function {
    /// The parameters of block 0 are a function's argument words, in the order of its convention.
    /// Nothing jumps to block 0.
    pub blocks: Vec<Block>,
    /// Indexed by `Value`.
    pub classes: Vec<Class>,
    /// Bytes of local arrays, a multiple of 8.
    pub local_bytes: u32,
}

#[derive(Clone, Debug, Default)]
pub struct Block {
    pub params: Vec<Value>,
    pub insts: Vec<Inst>,
    pub exit: Exit,
    /// Where the exit comes from.
    pub at: Position,
    /// On the header of a loop: the number under which the schedule reports on it.
    pub tag: Option<u32>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Inst {
    pub op: Op,
    pub results: SmallVec<[Value; 2]>,
    pub args: Args,
    /// Present on every load and store.
    pub memory: Option<Memory>,
    pub at: Position,
}

pub type Args = SmallVec<[Arg; 4]>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    /// `results` are the registers that it writes and `args` the operands that it reads, each in
    /// assembly order. An operand that is both (`movnz`, a post-increment) appears in both lists.
    /// A control register is an `Arg::Imm` of its index, less 256 for `uget` and `uput`.
    Machine(Opcode),
    /// These bits in every word of the result. Zero costs nothing: it is the zero register.
    Const(u32),
    /// Any bits at all.
    Undefined,
    /// `$mvertex_base`.
    VertexBase,
    /// The address of the local arrays, 8-byte aligned.
    Locals,
    /// The words of the argument from this one on, as many as the result has.
    Part(u8),
    /// Two values of one class side by side, the lower first.
    Join,
    /// From a main register to an aux one, which takes a trip through memory.
    ToAux,
    /// Goes through the accumulators.
    Delayed(Delayed),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Arg {
    Value(Value),
    /// `:B` or `:BL` of an aux value.
    BroadcastLow(Value),
    /// `:BU` of an aux value.
    BroadcastHigh(Value),
    Imm(i32),
}

impl Arg {
    pub fn value(self) -> Option<Value> {
        match self {
            Arg::Value(value) | Arg::BroadcastLow(value) | Arg::BroadcastHigh(value) => Some(value),
            Arg::Imm(_) => None,
        }
    }

    pub fn value_mut(&mut self) -> Option<&mut Value> {
        match self {
            Arg::Value(value) | Arg::BroadcastLow(value) | Arg::BroadcastHigh(value) => Some(value),
            Arg::Imm(_) => None,
        }
    }
}

impl From<Value> for Arg {
    fn from(value: Value) -> Arg {
        Arg::Value(value)
    }
}

/// What is known about a load or store.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Memory {
    /// Two accesses can overlap only if these sets meet. Empty for memory that nothing writes: such a
    /// load may be repeated later in place of a spill.
    pub regions: u64,
    /// The load is harmless wherever its address is available, even on a path that would not reach it.
    pub always_mapped: bool,
    /// In a `Repeat`, the load may run for this many trips past the last (the first of them being trip 0
    /// when there are none), so long as what it finds reaches neither float arithmetic nor memory.
    pub read_ahead: u8,
    /// In a `Repeat`, on the loads of a stream of offsets and on those that gather by them: the two lie in
    /// different banks, and the stream goes on past the last trip.
    pub may_accompany: bool,
    /// In a `Repeat` whose trips do two of the source's, whether it belongs to the second. `independent` holds
    /// between the two as well.
    pub is_in_second_half: bool,
    /// In an interleaved stream, whether its base is an odd number of 8-byte words.
    pub has_odd_base: bool,
    /// The elements are `bool`s, so a load of one byte gives 0 or 1.
    pub holds_bools: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Edge {
    pub to: BlockId,
    /// One for each parameter of `to`.
    pub args: Vec<Value>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Test {
    NonZero,
    Negative,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub enum Exit {
    /// The block is unfinished, or no path reaches it.
    #[default]
    Unreachable,
    Jump(Edge),
    /// Tests a main value. `chance` is the estimated probability of `yes`.
    Branch {
        test: Test,
        value: Value,
        yes: Edge,
        no: Edge,
        chance: f32,
    },
    /// Makes the block a hardware loop.
    Repeat(Box<Repeat>),
    /// Ends the vertex, or returns from the function with its result.
    Return(Option<Value>),
}

/// Stands for a place where the workers wait for each other, until `phases` links the code. It reads four times the
/// worker's number if it needs that, and a zero. Its immediate is the stop's number. It must never be copied.
pub const STOP: Opcode = Opcode::Runall;

/// A `pace` instruction has 10 signed bits for a stride, in units of 8 bytes.
pub const PACED_STEP_BYTES: u32 = 4096;

/// The block's instructions run `count` times, perhaps not at all, and after each trip its parameters
/// become `next`. Later code sees the last values of the parameters, but none of the block's results.
///
/// Exactly one `Jump` enters the block. It holds no `get`, `put`, `uget` or `uput`.
#[derive(Clone, Debug, PartialEq)]
pub struct Repeat {
    /// Defined before the block.
    pub count: Value,
    /// Bounds on `count`. The upper one is within the target's limit.
    pub trips: (u32, u32),
    pub next: Vec<Value>,
    pub done: Edge,
    /// No trip touches memory that another writes.
    pub independent: bool,
    /// The pointers that every trip advances by the same step, as positions among the parameters. The `next` of
    /// each is `add(parameter, step)` in that order, where the step is a constant or is made before the block.
    /// If one serves only as the delta of plain accesses with immediate offsets, the scheduler folds its step
    /// into them.
    pub streams: Vec<usize>,
    /// Pairs of streams, as positions among the parameters, whose accesses never share a bank. Trips of
    /// theirs may share a `pace` instruction if they are at most 4 apart and neither is read-ahead.
    /// A stream that is paired with itself lies in interleaved memory, where the bank changes every 8 bytes.
    /// A step that is not a constant is below `PACED_STEP_BYTES`. In an interleaved stream it is a multiple of 16, and
    /// only half of it need be below.
    pub apart: Vec<(usize, usize)>,
}

impl Exit {
    pub fn edges(&self) -> SmallVec<[&Edge; 2]> {
        match self {
            Exit::Unreachable | Exit::Return(_) => smallvec![],
            Exit::Jump(edge) => smallvec![edge],
            Exit::Branch { yes, no, .. } => smallvec![yes, no],
            Exit::Repeat(repeat) => smallvec![&repeat.done],
        }
    }

    pub fn edges_mut(&mut self) -> SmallVec<[&mut Edge; 2]> {
        match self {
            Exit::Unreachable | Exit::Return(_) => smallvec![],
            Exit::Jump(edge) => smallvec![edge],
            Exit::Branch { yes, no, .. } => smallvec![yes, no],
            Exit::Repeat(repeat) => smallvec![&mut repeat.done],
        }
    }

    /// Every value that the exit reads, the arguments of its edges included.
    pub fn uses(&self) -> Vec<Value> {
        let own: Vec<Value> = match self {
            Exit::Branch { value, .. } | Exit::Return(Some(value)) => vec![*value],
            Exit::Repeat(repeat) => [repeat.count].into_iter().chain(repeat.next.iter().copied()).collect(),
            _ => vec![],
        };
        own.into_iter().chain(self.edges().into_iter().flat_map(|edge| edge.args.iter().copied())).collect()
    }

    pub fn rename(&mut self, rename: &mut impl FnMut(&mut Value)) {
        match self {
            Exit::Branch { value, .. } | Exit::Return(Some(value)) => rename(value),
            Exit::Repeat(repeat) => {
                rename(&mut repeat.count);
                repeat.next.iter_mut().for_each(&mut *rename);
            }
            _ => {}
        }
        for edge in self.edges_mut() {
            edge.args.iter_mut().for_each(&mut *rename);
        }
    }
}

impl Inst {
    pub fn uses(&self) -> impl Iterator<Item = Value> + '_ {
        self.args.iter().filter_map(|arg| arg.value())
    }

    pub fn rename(&mut self, rename: &mut impl FnMut(&mut Value)) {
        self.args.iter_mut().filter_map(Arg::value_mut).for_each(rename);
    }
}

impl Block {
    pub fn repeat(&self) -> Option<&Repeat> {
        match &self.exit {
            Exit::Repeat(repeat) => Some(repeat),
            _ => None,
        }
    }

    /// Visits every use of a value in the block.
    pub fn rename(&mut self, rename: &mut impl FnMut(&mut Value)) {
        for inst in &mut self.insts {
            inst.rename(rename);
        }
        self.exit.rename(rename);
    }
}

impl Function {
    pub fn new_value(&mut self, class: Class) -> Value {
        self.classes.push(class);
        Value(self.classes.len() as u32 - 1)
    }

    pub fn new_block(&mut self) -> BlockId {
        self.blocks.push(Block::default());
        BlockId(self.blocks.len() as u32 - 1)
    }

    pub fn class(&self, value: Value) -> Class {
        self.classes[value.index()]
    }

    pub fn block_ids(&self) -> impl Iterator<Item = BlockId> + use<> {
        (0..self.blocks.len() as u32).map(BlockId)
    }
}

impl std::ops::Index<BlockId> for Function {
    type Output = Block;

    fn index(&self, id: BlockId) -> &Block {
        &self.blocks[id.index()]
    }
}

impl std::ops::IndexMut<BlockId> for Function {
    fn index_mut(&mut self, id: BlockId) -> &mut Block {
        &mut self.blocks[id.index()]
    }
}

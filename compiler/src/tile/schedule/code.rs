//! The scheduler's own form of a function: blocks of [`Op`]s over variables that may be written many times.

use super::op::{Cell, Claim, FIRST_VIRTUAL, Op, Operand, Place};
use crate::tile::mir;
use codelet_ir::isa::{Lane, Opcode, Reg};
use codelet_ir::types::Position;
use smallvec::{SmallVec, smallvec};
use std::ops::{Index, IndexMut};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum File {
    Main,
    Aux,
    /// Scratch or stack memory.
    Frame,
}

impl File {
    /// The lane that copies within the file.
    pub fn lane(self) -> Lane {
        if self == File::Aux { Lane::Aux } else { Lane::Main }
    }

    /// Its registers, as bits of a `RegSet`.
    pub fn mask(self) -> u32 {
        [0xFFFF, 0xFFFF_0000, 0][self as usize]
    }
}

/// The file and width of each variable. The first eight are the machine's registers.
#[derive(Clone, Debug)]
pub struct Variables(Vec<(File, u8)>);

impl Default for Variables {
    fn default() -> Variables {
        Variables((0..FIRST_VIRTUAL / 4).map(|var| (if var < 4 { File::Main } else { File::Aux }, 4)).collect())
    }
}

impl Variables {
    pub fn fresh(&mut self, file: File, width: u8) -> Place {
        self.0.push((file, width));
        self.whole(self.0.len() - 1)
    }

    pub fn whole(&self, var: usize) -> Place {
        Place::new(4 * var, self.0[var].1)
    }

    pub fn file(&self, cell: Cell) -> File {
        self.0[cell / 4].0
    }

    pub fn count(&self) -> usize {
        self.0.len()
    }

    pub fn cells(&self) -> usize {
        4 * self.0.len()
    }

    pub fn copy(&self, to: Place, from: Place, at: Position) -> Op {
        Op::copy(self.file(to.cell()).lane(), to, from, at)
    }
}

/// A block of a [`Code`]. It indexes any list that has an entry for each block.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct BlockRef(u32);

impl BlockRef {
    pub const ENTRY: BlockRef = BlockRef(0);

    pub fn new(index: usize) -> BlockRef {
        BlockRef(index as u32)
    }

    pub fn all(count: usize) -> impl Iterator<Item = BlockRef> {
        (0..count).map(BlockRef::new)
    }

    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// The blocks of the machine IR keep their numbers.
impl From<mir::BlockId> for BlockRef {
    fn from(id: mir::BlockId) -> BlockRef {
        BlockRef(id.0)
    }
}

impl<T> Index<BlockRef> for Vec<T> {
    type Output = T;

    fn index(&self, block: BlockRef) -> &T {
        &self[block.index()]
    }
}

impl<T> IndexMut<BlockRef> for Vec<T> {
    fn index_mut(&mut self, block: BlockRef) -> &mut T {
        &mut self[block.index()]
    }
}

#[derive(Clone, Debug, Default)]
pub struct Code {
    /// A block that nothing reaches is garbage.
    pub blocks: Vec<Block>,
    pub vars: Variables,
}

#[derive(Clone, Debug)]
pub struct Block {
    pub ops: Vec<Op>,
    pub exit: Exit,
    pub at: Position,
    /// How often it runs in one call. The body of an `rpt` counts every trip.
    pub frequency: f32,
    pub tag: Option<u32>,
    /// On the body of an `rpt`.
    pub repeat: Option<Box<Repeat>>,
}

#[derive(Clone, Debug)]
pub struct Repeat {
    pub source: mir::BlockId,
    pub expected_trips: f32,
    /// Present once the body is a kernel, whose bundles no later pass may change. The `read_ahead` of each load
    /// in it is then the number of trips by which it does overshoot.
    pub kernel: Option<Kernel>,
    /// The fewest slots that a trip could take, and why.
    pub bound: Option<(u32, Limit)>,
}

/// What keeps a loop from being shorter.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Limit {
    MainLane,
    AuxLane,
    Recurrence,
    Registers,
}

#[derive(Clone, Debug)]
pub struct Kernel {
    pub stages: u32,
    /// Registers that are known to suit it: one for each virtual register operand, in order.
    pub registers: Vec<Cell>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Exit {
    Jump(BlockRef),
    Branch(Branch),
    /// An `rpt`. Nothing can be put on its edges, nor on those of `Again`.
    Enter {
        count: Operand,
        claim: Claim,
        body: BlockRef,
        done: BlockRef,
    },
    /// Ends the body of an `rpt`.
    Again {
        body: BlockRef,
        done: BlockRef,
    },
    /// Each place must be in its register.
    Return(Vec<(Place, Reg)>),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Branch {
    /// `brnz`, `brneg` or `brnzdec`, which goes to `yes` when it is taken.
    pub opcode: Opcode,
    pub value: Place,
    pub yes: BlockRef,
    pub no: BlockRef,
    pub chance: f32,
    pub claim: Claim,
}

impl Branch {
    pub fn counts_down(&self) -> bool {
        self.opcode == Opcode::Brnzdec
    }
}

impl Exit {
    pub fn successors(&self) -> SmallVec<[BlockRef; 2]> {
        match *self {
            Exit::Jump(to) => smallvec![to],
            Exit::Branch(Branch { yes, no, .. }) => smallvec![yes, no],
            Exit::Enter { body, done, .. } | Exit::Again { body, done } => smallvec![body, done],
            Exit::Return(_) => smallvec![],
        }
    }

    /// The edges that may be led elsewhere, in the order of `successors`.
    pub fn targets_mut(&mut self) -> SmallVec<[&mut BlockRef; 2]> {
        match self {
            Exit::Jump(to) => smallvec![to],
            Exit::Branch(Branch { yes, no, .. }) => smallvec![yes, no],
            _ => smallvec![],
        }
    }

    pub fn places_mut(&mut self) -> SmallVec<[&mut Place; 2]> {
        match self {
            Exit::Branch(branch) => smallvec![&mut branch.value],
            Exit::Enter { count, .. } => count.place_mut().into_iter().collect(),
            Exit::Return(results) => results.iter_mut().map(|(place, _)| place).collect(),
            _ => smallvec![],
        }
    }

    /// Leaves out the fixed registers.
    pub fn reads(&self) -> SmallVec<[Place; 2]> {
        let mut places: SmallVec<[Place; 2]> = match self {
            Exit::Branch(branch) => smallvec![branch.value],
            Exit::Enter { count, .. } => count.place().into_iter().collect(),
            Exit::Return(results) => results.iter().map(|&(place, _)| place).collect(),
            _ => smallvec![],
        };
        places.retain(|place| !place.is_fixed());
        places
    }

    /// The counter of a `brnzdec`, and where it goes when it changes it.
    pub fn counter(&self) -> Option<(Place, BlockRef)> {
        match self {
            Exit::Branch(branch) if branch.counts_down() => Some((branch.value, branch.yes)),
            _ => None,
        }
    }
}

impl Block {
    pub fn new(ops: Vec<Op>, exit: Exit, frequency: f32, at: Position) -> Block {
        Block { ops, exit, at, frequency, tag: None, repeat: None }
    }

    pub fn kernel(&self) -> Option<&Kernel> {
        self.repeat.as_ref()?.kernel.as_ref()
    }

    /// How often the edge with this position among the successors is taken.
    pub fn flow(&self, edge: usize) -> f32 {
        let first = match (&self.exit, &self.repeat) {
            (Exit::Branch(branch), _) => branch.chance,
            (Exit::Again { .. }, Some(repeat)) => 1.0 - 1.0 / repeat.expected_trips,
            _ => 1.0,
        };
        self.frequency * if edge == 0 { first } else { 1.0 - first }
    }

    pub fn places_mut(&mut self) -> impl Iterator<Item = &mut Place> {
        self.ops.iter_mut().flat_map(Op::places_mut).chain(self.exit.places_mut())
    }
}

/// A block, and a position among its successors.
pub type Edge = (BlockRef, usize);

/// The shape of the control flow.
#[derive(Clone, Debug)]
pub struct Flow {
    /// The blocks that the entry reaches, in reverse postorder.
    pub order: Vec<BlockRef>,
    pub preds: Vec<SmallVec<[Edge; 2]>>,
    pub rank: Vec<usize>,
}

impl Flow {
    pub fn new<'a>(count: usize, exit: impl Fn(BlockRef) -> &'a Exit) -> Flow {
        let mut preds = vec![SmallVec::new(); count];
        let mut order = Vec::with_capacity(count);
        let mut stack = vec![(BlockRef::ENTRY, exit(BlockRef::ENTRY).successors())];
        while let Some((block, rest)) = stack.last_mut() {
            let Some(next) = rest.pop() else {
                order.push(*block);
                stack.pop();
                continue;
            };
            preds[next].push((*block, rest.len()));
            if preds[next].len() == 1 && next != BlockRef::ENTRY {
                stack.push((next, exit(next).successors()));
            }
        }
        order.reverse();
        let mut rank = vec![usize::MAX; count];
        for (position, &block) in order.iter().enumerate() {
            rank[block] = position;
        }
        Flow { order, preds, rank }
    }

    pub fn is_back_edge(&self, from: BlockRef, to: BlockRef) -> bool {
        self.rank[to] <= self.rank[from]
    }
}

impl Code {
    pub fn flow(&self) -> Flow {
        Flow::new(self.blocks.len(), |block| &self.blocks[block].exit)
    }

    pub fn push(&mut self, block: Block) -> BlockRef {
        self.blocks.push(block);
        BlockRef::new(self.blocks.len() - 1)
    }

    /// Runs `ops` whenever a jump or branch takes `edge`.
    pub fn insert_on_edge(&mut self, (from, edge): Edge, ops: Vec<Op>) {
        let block = &mut self.blocks[from];
        if ops.is_empty() || matches!(block.exit, Exit::Jump(_)) {
            return block.ops.extend(ops);
        }
        let between = Block::new(ops, Exit::Jump(block.exit.successors()[edge]), block.flow(edge), block.at);
        let between = self.push(between);
        *self.blocks[from].exit.targets_mut()[edge] = between;
    }

    /// Bypasses empty blocks, joins straight lines, and empties the blocks that nothing reaches.
    pub fn straighten(&mut self) {
        for block in BlockRef::all(self.blocks.len()) {
            let mut exit = self.blocks[block].exit.clone();
            for target in exit.targets_mut() {
                // The limit is for a loop of empty blocks.
                for _ in 0..16 {
                    let empty = &mut self.blocks[*target];
                    let (Exit::Jump(next), true) = (&empty.exit, empty.ops.is_empty()) else { break };
                    let (next, tag) = (*next, empty.tag.take());
                    self.blocks[next].tag = self.blocks[next].tag.or(tag);
                    *target = next;
                }
            }
            self.blocks[block].exit = exit;
        }
        let flow = self.flow();
        let garbage = || Block::new(Vec::new(), Exit::Return(Vec::new()), 0.0, Position::default());
        for block in BlockRef::all(self.blocks.len()) {
            if flow.rank[block] == usize::MAX {
                self.blocks[block] = garbage();
            }
        }
        for &block in &flow.order {
            while let Exit::Jump(next) = self.blocks[block].exit
                && flow.preds[next].len() == 1
                && next != block
            {
                let tail = std::mem::replace(&mut self.blocks[next], garbage());
                let head = &mut self.blocks[block];
                head.ops.extend(tail.ops);
                (head.exit, head.at, head.tag) = (tail.exit, tail.at, head.tag.or(tail.tag));
            }
        }
    }
}

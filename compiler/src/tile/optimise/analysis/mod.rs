//! What the passes know about a function: definitions and uses, loops, linear forms and addresses.

mod access;
mod linear;
mod loops;
mod slots;

pub use access::Access;
pub use linear::{Induction, Invariant, Linear, Recurrence};
pub use loops::Loop;

use crate::tile::mir::{Arg, Args, BlockId, Function, Graph, Inst, Op, Value};
use codelet_ir::isa::{self, Opcode, State};
use loops::Forest;
use smallvec::SmallVec;

/// An instruction's block and position, or a block's exit.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Site {
    pub block: BlockId,
    pub at: usize,
}

impl Site {
    /// It comes after every instruction, however many are appended.
    pub fn exit(block: BlockId) -> Site {
        Site { block, at: usize::MAX }
    }

    pub fn inst(self, function: &Function) -> Option<&Inst> {
        function[self.block].insts.get(self.at)
    }
}

/// A snapshot. Its sites stay true while a pass only overwrites and appends instructions, and it knows nothing of
/// values that are made after it.
pub struct Analysis {
    pub graph: Graph,
    forest: Forest,
    /// How often each block is entered. A hardware loop counts once.
    frequencies: Vec<f32>,
    values: Vec<Option<ValueInfo>>,
}

#[derive(Clone)]
struct ValueInfo {
    home: BlockId,
    /// Of its instruction, unless it is a parameter.
    at: Option<usize>,
    /// Unless the instruction has other results too.
    definition: Option<(Op, Args)>,
    uses: SmallVec<[Site; 2]>,
}

impl Analysis {
    pub fn new(function: &Function) -> Analysis {
        let graph = Graph::new(function);
        let mut values: Vec<Option<ValueInfo>> = vec![None; function.classes.len()];
        let note_use = |values: &mut [Option<ValueInfo>], value: Value, site: Site| {
            values[value.index()].as_mut().expect("a definition comes before its uses").uses.push(site);
        };
        for &block in &graph.order {
            let info = |at, definition| Some(ValueInfo { home: block, at, definition, uses: SmallVec::new() });
            function[block].params.iter().for_each(|param| values[param.index()] = info(None, None));
            for (at, inst) in function[block].insts.iter().enumerate() {
                inst.uses().for_each(|value| note_use(&mut values, value, Site { block, at }));
                for result in &inst.results {
                    values[result.index()] =
                        info(Some(at), (inst.results.len() == 1).then(|| (inst.op, inst.args.clone())));
                }
            }
            function[block].exit.uses().into_iter().for_each(|value| note_use(&mut values, value, Site::exit(block)));
        }
        Analysis { forest: Forest::new(function, &graph), frequencies: graph.frequencies(function), graph, values }
    }

    fn info(&self, value: Value) -> Option<&ValueInfo> {
        self.values.get(value.index())?.as_ref()
    }

    /// The block that defines the value.
    pub fn home(&self, value: Value) -> Option<BlockId> {
        Some(self.info(value)?.home)
    }

    /// The instruction that defines the value.
    pub fn site(&self, value: Value) -> Option<Site> {
        let info = self.info(value)?;
        Some(Site { block: info.home, at: info.at? })
    }

    pub fn definition(&self, value: Value) -> Option<(Op, Args)> {
        self.info(value)?.definition.clone()
    }

    pub fn op(&self, value: Value) -> Option<Op> {
        Some(self.info(value)?.definition.as_ref()?.0)
    }

    /// The machine instruction of two operands that defines the value.
    pub fn binary(&self, value: Value) -> Option<(Opcode, Arg, Arg)> {
        let (Op::Machine(opcode), args) = self.info(value)?.definition.as_ref()? else { return None };
        let [a, b] = args[..] else { return None };
        Some((*opcode, a, b))
    }

    /// In reverse postorder, once for each operand.
    pub fn uses(&self, value: Value) -> &[Site] {
        self.info(value).map_or(&[], |info| &info.uses)
    }

    pub fn is_used_once(&self, value: Value) -> bool {
        self.uses(value).len() == 1
    }

    pub fn constant(&self, arg: Arg) -> Option<i32> {
        match arg {
            Arg::Imm(number) => Some(number),
            _ if let Op::Const(bits) = self.op(arg.value()?)? => Some(bits as i32),
            _ => None,
        }
    }

    pub fn is_zero(&self, value: Value) -> bool {
        self.op(value) == Some(Op::Const(0))
    }

    /// Whether `value` is defined on every path to `site`.
    pub fn is_available(&self, value: Value, site: Site) -> bool {
        self.info(value).is_some_and(|info| {
            if info.home == site.block { info.at < Some(site.at) } else { self.graph.dominates(info.home, site.block) }
        })
    }

    pub fn frequency(&self, block: BlockId) -> f32 {
        self.frequencies[block.index()]
    }

    /// The nearest block that dominates both, at once if `a` does.
    pub fn common_dominator(&self, a: BlockId, b: BlockId) -> BlockId {
        if self.graph.dominates(a, b) { a } else { self.graph.common_dominator(a, b) }
    }
}

/// Whether the instruction does more than give its results.
pub fn has_effect(inst: &Inst) -> bool {
    inst.results.is_empty() || matches!(inst.op, Op::Machine(opcode) if opcode.hidden_writes() != State::NONE)
}

/// Whether the results follow from the operands alone.
pub fn is_pure(inst: &Inst) -> bool {
    match inst.op {
        Op::Machine(opcode) if inst.memory.is_none() => {
            !has_effect(inst) && [State::NONE, State::FLOAT_CONTROL].contains(&opcode.hidden_reads())
        }
        Op::Machine(_) => {
            inst.results.len() == 1 && !has_effect(inst) && inst.memory.is_some_and(|memory| memory.regions == 0)
        }
        Op::Delayed(_) => false,
        _ => true,
    }
}

pub fn is_system(inst: &Inst) -> bool {
    matches!(inst.op, Op::Machine(opcode) if opcode.class() == isa::Class::System)
}

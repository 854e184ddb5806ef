//! Checks that a function is well-formed machine IR. It looks only at the blocks that the entry reaches.
//!
//! Enforced:
//! - Control: every block has an exit, nothing jumps to the entry, and every loop is entered at its header. A branch
//!   tests a main value, with a chance from 0 to 1.
//! - SSA: a value is defined once, and its definition dominates its uses.
//! - Edges: one argument of the right class for each parameter.
//! - Instructions: the classes, broadcasts and immediates of some form in the instruction table that a worker of the
//!   target has; no branch among them; the classes that each pseudo instruction takes and gives. An `st32` of
//!   a main value may have an index and no delta, since the optimiser makes that an `stm32` once its file is settled.
//! - `Repeat`: one `Jump` enters it; its count is a main value from before it, with bounds that an `rpt` can hold;
//!   nothing after it sees its results; it holds no system instruction; its delayed operations are of one kind, and
//!   have the accumulators to themselves; each stream adds a fixed step; each pair of `apart` names two main
//!   parameters.
//! - Memory notes: on every load and store and on nothing else; a store has a region and does not read ahead.
//!
//! Not enforced, because they are promises about values: that a count keeps its bounds, that trips are independent,
//! that streams lie apart, and that a memory note is true. The simulator checks what follows from those. The
//! scheduler's checker holds the entry's parameters and the result to the convention.

mod inst;
#[cfg(test)]
mod tests;

use super::{Arg, BlockId, Class, Exit, Function, Graph, Inst, Op, Repeat, Value};
use codelet_ir::isa::{self, Opcode, State};
use codelet_ir::target::Target;
use smallvec::smallvec;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("in b{}, at `{line}`: {rule}", block.0)]
pub struct VerifyError {
    pub block: BlockId,
    /// As the function's text has it.
    pub line: String,
    pub rule: Broken,
}

/// The rule that does not hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Broken {
    #[error("the block has no exit")]
    NoExit,
    #[error("it jumps to the entry")]
    JumpToEntry,
    #[error("it enters a loop other than at its header")]
    Irreducible,
    #[error("the chance is no probability")]
    Chance,
    #[error("value {} is defined twice", .0.0)]
    DefinedTwice(Value),
    #[error("no definition of value {} dominates this use", .0.0)]
    NotDominated(Value),
    #[error("value {} is a result of a `repeat` that has ended", .0.0)]
    OutlivesRepeat(Value),
    #[error("value {} must be in a main register", .0.0)]
    NotMain(Value),
    #[error("the arguments do not match the parameters")]
    EdgeArguments,
    #[error("no form of the instruction has these operands")]
    Operands,
    #[error("only an exit may branch")]
    Control,
    #[error("loads and stores have a memory note, and nothing else has")]
    MemoryNote,
    #[error("a store needs a region, and cannot read ahead")]
    StoreNote,
    #[error("one `jump` must enter a `repeat`, and nothing else")]
    RepeatEntry,
    #[error("the count is defined in the loop")]
    CountInside,
    #[error("an `rpt` cannot hold these bounds")]
    Trips,
    #[error("a `repeat` cannot hold a system instruction")]
    SystemInRepeat,
    #[error("the loop uses the accumulators in two ways")]
    SharedAccumulators,
    #[error("a stream must add a constant, or a value from before the loop")]
    Stream,
    #[error("`apart` must name main parameters")]
    Apart,
}

/// Where a value is defined: at `position` 0 for a parameter, and otherwise one past its instruction's.
#[derive(Clone, Copy)]
struct Definition {
    block: BlockId,
    position: usize,
}

struct Verifier<'a> {
    function: &'a Function,
    target: Target,
    graph: Graph,
    definitions: Vec<Option<Definition>>,
}

pub fn verify(function: &Function, target: Target) -> Result<(), VerifyError> {
    let graph = Graph::new(function);
    let definitions = definitions(function, &graph)?;
    let verifier = Verifier { function, target, graph, definitions };
    for &block in &verifier.graph.order {
        for (position, inst) in function[block].insts.iter().enumerate() {
            let error = |rule| VerifyError { block, line: function.inst_text(inst), rule };
            verifier.inst(block, position, inst).map_err(error)?;
        }
        let error = |rule| VerifyError { block, line: function.exit_text(&function[block]), rule };
        verifier.exit(block).map_err(error)?;
    }
    Ok(())
}

fn require(holds: bool, otherwise: Broken) -> Result<(), Broken> {
    if holds { Ok(()) } else { Err(otherwise) }
}

fn definitions(function: &Function, graph: &Graph) -> Result<Vec<Option<Definition>>, VerifyError> {
    let mut definitions = vec![None; function.classes.len()];
    for &block in &graph.order {
        let results = function[block].insts.iter().map(|inst| &inst.results[..]);
        for (position, values) in [&function[block].params[..]].into_iter().chain(results).enumerate() {
            for &value in values {
                if definitions[value.index()].replace(Definition { block, position }).is_some() {
                    let line = match position {
                        0 => function.header_text(block),
                        _ => function.inst_text(&function[block].insts[position - 1]),
                    };
                    return Err(VerifyError { block, line, rule: Broken::DefinedTwice(value) });
                }
            }
        }
    }
    Ok(definitions)
}

impl Verifier<'_> {
    /// Checks a use by the instruction at `position` of `block`, and gives the definition.
    fn use_at(&self, block: BlockId, position: usize, value: Value) -> Result<Definition, Broken> {
        let definition = self.definitions.get(value.index()).copied().flatten().ok_or(Broken::NotDominated(value))?;
        if definition.block == block {
            require(definition.position <= position, Broken::NotDominated(value))?;
        } else {
            require(self.graph.dominates(definition.block, block), Broken::NotDominated(value))?;
            require(!self.is_result_of_repeat(definition), Broken::OutlivesRepeat(value))?;
        }
        Ok(definition)
    }

    fn is_result_of_repeat(&self, definition: Definition) -> bool {
        definition.position > 0 && self.function[definition.block].repeat().is_some()
    }

    fn require_main(&self, value: Value) -> Result<(), Broken> {
        require(self.function.class(value) == Class::Main, Broken::NotMain(value))
    }

    fn inst(&self, block: BlockId, position: usize, inst: &Inst) -> Result<(), Broken> {
        for value in inst.uses() {
            self.use_at(block, position, value)?;
        }
        inst::verify(self.function, self.as_stm32(inst).as_ref().unwrap_or(inst), self.target)?;
        let is_system = matches!(inst.op, Op::Machine(opcode) if opcode.class() == isa::Class::System);
        require(!is_system || self.function[block].repeat().is_none(), Broken::SystemInRepeat)
    }

    /// The `stm32` that an `st32` of a main value by an index stands for.
    fn as_stm32(&self, inst: &Inst) -> Option<Inst> {
        let [Arg::Value(data), base, Arg::Value(delta), index @ Arg::Value(_)] = inst.args[..] else { return None };
        let Definition { block, position } = self.definitions[delta.index()]?;
        let is_zero = position > 0 && self.function[block].insts[position - 1].op == Op::Const(0);
        if inst.op != Op::Machine(Opcode::St32) || self.function.class(data) != Class::Main || !is_zero {
            return None;
        }
        Some(Inst { op: Op::Machine(Opcode::Stm32), args: smallvec![data.into(), base, index], ..inst.clone() })
    }

    fn exit(&self, id: BlockId) -> Result<(), Broken> {
        let block = &self.function[id];
        for value in block.exit.uses() {
            self.use_at(id, block.insts.len(), value)?;
        }
        for edge in block.exit.edges() {
            require(edge.to != BlockId::ENTRY, Broken::JumpToEntry)?;
            require(!self.graph.is_back_edge(id, edge.to) || self.graph.dominates(edge.to, id), Broken::Irreducible)?;
            self.arguments(edge.to, &edge.args)?;
        }
        match &block.exit {
            Exit::Unreachable => Err(Broken::NoExit),
            Exit::Jump(_) | Exit::Return(_) => Ok(()),
            Exit::Branch { value, chance, .. } => {
                self.require_main(*value)?;
                require((0.0..=1.0).contains(chance), Broken::Chance)
            }
            Exit::Repeat(repeat) => self.repeat(id, repeat),
        }
    }

    fn arguments(&self, to: BlockId, args: &[Value]) -> Result<(), Broken> {
        let class = |&value: &Value| self.function.class(value);
        require(self.function[to].params.iter().map(class).eq(args.iter().map(class)), Broken::EdgeArguments)
    }

    fn is_stream(&self, id: BlockId, repeat: &Repeat, position: usize) -> bool {
        let made_inside = |value: Value| self.definitions[value.index()].filter(|definition| definition.block == id);
        let inst = |definition: Definition| self.function[id].insts.get(definition.position.checked_sub(1)?);
        let Some(add) = made_inside(repeat.next[position]).and_then(inst) else { return false };
        let is_constant = |step: Definition| inst(step).is_some_and(|step| matches!(step.op, Op::Const(_)));
        add.op == Op::Machine(isa::Opcode::Add)
            && add.args[0] == self.function[id].params[position].into()
            && add.args[1].value().and_then(made_inside).is_none_or(is_constant)
    }

    fn repeat(&self, id: BlockId, repeat: &Repeat) -> Result<(), Broken> {
        let block = &self.function[id];
        let is_jump = |pred: BlockId| matches!(self.function[pred].exit, Exit::Jump(_));
        require(matches!(self.graph.preds[id.index()][..], [pred] if is_jump(pred)), Broken::RepeatEntry)?;
        self.arguments(id, &repeat.next)?;
        self.require_main(repeat.count)?;
        require(self.use_at(id, block.insts.len(), repeat.count)?.block != id, Broken::CountInside)?;
        let (fewest, most) = repeat.trips;
        require(fewest <= most && most <= self.target.max_repeat_count(), Broken::Trips)?;
        for &value in &repeat.done.args {
            let definition = self.use_at(id, block.insts.len(), value)?;
            require(!self.is_result_of_repeat(definition), Broken::OutlivesRepeat(value))?;
        }
        let is_main = |at: usize| block.params.get(at).is_some_and(|&param| self.function.class(param) == Class::Main);
        require(repeat.apart.iter().all(|&(a, b)| is_main(a) && is_main(b)), Broken::Apart)?;
        require(repeat.streams.iter().all(|&at| is_main(at) && self.is_stream(id, repeat, at)), Broken::Stream)?;

        let Some(delayed) = block.insts.iter().map(|inst| inst.op).find(|op| matches!(op, Op::Delayed(_))) else {
            return Ok(());
        };
        let is_rival = |inst: &Inst| match inst.op {
            Op::Machine(opcode) => opcode.hidden_reads().intersects(State::ACCUMULATORS),
            Op::Delayed(_) => inst.op != delayed,
            _ => false,
        };
        require(!block.insts.iter().any(is_rival), Broken::SharedAccumulators)
    }
}

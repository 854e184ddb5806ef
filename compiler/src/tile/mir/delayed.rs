//! Operations whose result comes out of the accumulators only when later operands go in.
//!
//! Each treats the accumulators as a queue. One instruction *advances* it: that takes operands in at the back, and
//! gives out what has reached the front. An operation is complete by itself, since zeros can push it through, but in
//! a loop the scheduler has the operands of later operations do that. Everything that the scheduler, its checker and
//! the verifier know of an operation is its [`Unit`] and the rows of the instruction table that this names.

use super::Class;
use codelet_ir::isa::{Opcode, OperandForm, Role};
use smallvec::SmallVec;

/// All of them clobber the accumulators, so a `Repeat` holds only one kind.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Delayed {
    /// `$TAS * x + y` on pairs `x` and `y`.
    Axpy,
    /// `$TAS.low * x + $TAS.high * y` on pairs `x` and `y` of four halves each.
    Mix,
    /// `f16(f32(a) + x * y)` for two halves `a` and pairs `x` and `y`.
    WidenedMac,
}

/// How an operation uses the accumulators.
#[derive(Clone, Copy, Debug)]
pub struct Unit {
    pub name: &'static str,
    /// Takes the operation's first arguments, and zero for any immediate.
    pub advance: Opcode,
    /// A result leaves with the advance that comes this many after its own.
    pub depth: usize,
    /// Takes the remaining arguments, and works them into what is at the front of the queue.
    pub update: Option<Opcode>,
    /// Whether the queue holds singles and gives out halves. What an earlier user left in it could then overflow.
    pub narrows: bool,
}

/// The part that one instruction plays in an operation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Phase {
    /// Advances with the arguments.
    Enter,
    /// Advances with zeros.
    Push,
    Update,
    /// Advances with zeros, and gives the result.
    Leave,
}

/// One instruction of an operation that runs by itself.
#[derive(Clone, Debug)]
pub struct Step {
    pub phase: Phase,
    pub opcode: Opcode,
    /// What it writes. Only `Phase::Leave` writes anything of use.
    pub output: Option<Class>,
    pub inputs: SmallVec<[Input; 3]>,
}

#[derive(Clone, Copy, Debug)]
pub enum Input {
    /// The operation's argument at this position.
    Argument(usize, Class),
    Zero(Class),
    ZeroImmediate,
}

impl Delayed {
    pub const ALL: [Delayed; 3] = [Delayed::Axpy, Delayed::Mix, Delayed::WidenedMac];

    pub const fn unit(self) -> Unit {
        use Opcode::*;
        match self {
            Delayed::Axpy => Unit { name: "axpy", advance: F32v2axpy, depth: 1, update: None, narrows: false },
            Delayed::Mix => Unit { name: "mix", advance: F16v4mix, depth: 1, update: None, narrows: true },
            Delayed::WidenedMac => {
                Unit { name: "widened_mac", advance: F16v2gina, depth: 4, update: Some(F32v2mac), narrows: true }
            }
        }
    }

    /// The instructions that make the operation when nothing overlaps it.
    pub fn steps(self) -> Vec<Step> {
        let unit = self.unit();
        let mut phases = vec![(Phase::Enter, unit.advance)];
        phases.extend((1..unit.depth).map(|_| (Phase::Push, unit.advance)));
        phases.extend(unit.update.map(|opcode| (Phase::Update, opcode)));
        phases.push((Phase::Leave, unit.advance));
        let mut arguments = 0;
        phases.into_iter().map(|(phase, opcode)| Step::new(phase, opcode, &mut arguments)).collect()
    }

    pub fn argument_classes(self) -> Vec<Class> {
        let inputs = self.steps().into_iter().flat_map(|step| step.inputs);
        inputs.filter_map(|input| if let Input::Argument(_, class) = input { Some(class) } else { None }).collect()
    }

    pub fn result_class(self) -> Class {
        Step::new(Phase::Leave, self.unit().advance, &mut 0).output.expect("an advance gives a result")
    }
}

impl Step {
    /// `arguments` counts those that earlier steps have taken.
    fn new(phase: Phase, opcode: Opcode, arguments: &mut usize) -> Step {
        let mut step = Step { phase, opcode, output: None, inputs: SmallVec::new() };
        for operand in &opcode.forms()[0].operands {
            let OperandForm::Reg(reg) = operand else {
                step.inputs.push(Input::ZeroImmediate);
                continue;
            };
            let class = Class::of(reg.file, reg.width).expect("the accumulators work on aux registers");
            if reg.role == Role::Write {
                step.output = Some(class);
            } else if matches!(phase, Phase::Enter | Phase::Update) {
                step.inputs.push(Input::Argument(*arguments, class));
                *arguments += 1;
            } else {
                step.inputs.push(Input::Zero(class));
            }
        }
        step
    }
}

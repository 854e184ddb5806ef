//! Plants one fault at a time in a function that is right, to show that each rule can fail.

use super::super::testing::{Builder, region};
use super::super::{Arg, BlockId, Class::*, Delayed, Edge, Exit, Function, Memory, Op, Repeat, Test, Value};
use super::{Broken, verify};
use codelet_ir::isa::Opcode::*;
use codelet_ir::signature::Kind;
use codelet_ir::target::Target;

/// The entry branches to `before` or `skip`. The first leads through the `Repeat` in `body` to `after`, and both
/// ways meet in `end`.
struct Sample {
    function: Function,
    skip: BlockId,
    before: BlockId,
    body: BlockId,
    after: BlockId,
    end: BlockId,
    scale: Value,
    /// Made in `before`, and in `body`.
    start: Value,
    next: Value,
}

/// The positions of the instructions in `body`.
const LOAD: usize = 0;
const MULTIPLY: usize = 1;
const AXPY: usize = 2;
const STORE: usize = 3;
const STEP: usize = 4;

fn sample() -> Sample {
    let mut b = Builder::new(Kind::Vertex);
    let (count, scale) = (b.field(Main, 0), b.field(Aux, 1));
    let [before, skip] = b.branch(Test::NonZero, count, 0.9);
    let start = b.field(Main, 2);
    let pointers = b.enter(&[start, start]);
    let body = b.block;
    let x = b.load(AuxPair, [b.zero, pointers[0]], 0, Memory { read_ahead: 1, ..region(0) });
    let y = b.inst(Op::Machine(F32v2mul), &[AuxPair], &[Arg::BroadcastLow(scale), x.into()], None)[0];
    let sum = b.op(Op::Delayed(Delayed::Axpy), AuxPair, &[x, y]);
    b.store(sum, [b.zero, pointers[1]], 0, region(1));
    let next: Vec<Value> = pointers.iter().map(|&pointer| b.immediate(Add, pointer, 8)).collect();
    b.repeat(count, next.clone(), |repeat| repeat.apart = vec![(0, 1)]);
    let after = b.block;
    b.enter(&[pointers[0]]);
    b.finish(None);
    let end = std::mem::replace(&mut b.block, skip);
    b.jump(end, &[count]);
    Sample { function: b.function, skip, before, body, after, end, scale, start, next: next[0] }
}

impl Sample {
    fn inst(&mut self, position: usize) -> &mut super::Inst {
        &mut self.function[self.body].insts[position]
    }

    fn repeat(&mut self) -> &mut Repeat {
        let Exit::Repeat(repeat) = &mut self.function[self.body].exit else { unreachable!() };
        repeat
    }

    fn jump(&mut self, from: BlockId, to: BlockId, args: &[Value]) {
        self.function[from].exit = Exit::Jump(Edge { to, args: args.to_vec() });
    }

    fn branch(&mut self) -> (&mut Value, &mut f32) {
        let Exit::Branch { value, chance, .. } = &mut self.function[BlockId::ENTRY].exit else { unreachable!() };
        (value, chance)
    }
}

#[track_caller]
fn assert_breaks(rule: Broken, plant: impl FnOnce(&mut Sample)) {
    let mut sample = sample();
    assert_eq!(verify(&sample.function, Target::Ipu1), Ok(()));
    plant(&mut sample);
    assert_eq!(verify(&sample.function, Target::Ipu1).map_err(|error| error.rule), Err(rule));
}

#[test]
fn faults_in_the_control_flow_are_found() {
    let Sample { scale, start, .. } = sample();
    assert_breaks(Broken::NoExit, |s| s.function[s.end].exit = Exit::Unreachable);
    assert_breaks(Broken::JumpToEntry, |s| s.jump(s.skip, BlockId::ENTRY, &[]));
    assert_breaks(Broken::Irreducible, |s| s.jump(s.end, s.skip, &[]));
    assert_breaks(Broken::Chance, |s| *s.branch().1 = f32::NAN);
    assert_breaks(Broken::NotMain(scale), |s| *s.branch().0 = scale);
    assert_breaks(Broken::EdgeArguments, |s| s.jump(s.skip, s.end, &[]));
    assert_breaks(Broken::EdgeArguments, |s| s.jump(s.skip, s.end, &[scale]));
    assert_breaks(Broken::EdgeArguments, |s| s.jump(s.before, s.body, &[start, start, start]));
}

#[test]
fn faults_in_the_ssa_form_are_found() {
    let Sample { start, next, .. } = sample();
    let unknown = Value(u32::MAX);
    assert_breaks(Broken::DefinedTwice(start), |s| s.inst(STEP).results[0] = start);
    assert_breaks(Broken::DefinedTwice(start), |s| s.function[s.end].params[0] = start);
    assert_breaks(Broken::NotDominated(start), |s| s.jump(s.skip, s.end, &[start]));
    assert_breaks(Broken::NotDominated(next), |s| s.inst(LOAD).args[1] = next.into());
    assert_breaks(Broken::NotDominated(next), |s| s.inst(STEP).args[0] = next.into());
    assert_breaks(Broken::NotDominated(unknown), |s| s.inst(STEP).args[0] = unknown.into());
}

#[test]
fn operands_that_no_form_takes_are_found() {
    let Sample { scale, .. } = sample();
    assert_breaks(Broken::Operands, |s| s.inst(STEP).args[0] = scale.into());
    assert_breaks(Broken::Operands, |s| s.inst(STEP).args[1] = Arg::Imm(1 << 16));
    assert_breaks(Broken::Operands, |s| s.inst(STEP).args.push(Arg::Imm(0)));
    assert_breaks(Broken::Operands, |s| s.inst(LOAD).op = Op::Machine(Ld32));
    assert_breaks(Broken::Operands, |s| s.inst(LOAD).op = Op::Machine(Ld64step));
    assert_breaks(Broken::Operands, |s| s.inst(MULTIPLY).args[0] = Arg::BroadcastHigh(scale));
    assert_breaks(Broken::Operands, |s| s.inst(MULTIPLY).args[0] = scale.into());
    assert_breaks(Broken::Operands, |s| s.inst(AXPY).op = Op::Delayed(Delayed::WidenedMac));
    assert_breaks(Broken::Operands, |s| s.inst(AXPY).op = Op::Join);
    assert_breaks(Broken::Operands, |s| {
        s.inst(AXPY).op = Op::Part(2);
        s.inst(AXPY).args.pop();
    });
    assert_breaks(Broken::Control, |s| s.inst(STEP).op = Op::Machine(Brnzdec));
}

#[test]
fn a_main_value_is_stored_by_an_index_only_without_a_delta() {
    for (has_delta, expected) in [(false, Ok(())), (true, Err(Broken::Operands))] {
        let mut b = Builder::new(Kind::Vertex);
        let word = b.field(Main, 0);
        let args = [word, word, if has_delta { word } else { b.zero }, word].map(Arg::Value);
        b.inst(Op::Machine(St32), &[], &args, Some(region(0)));
        b.finish(None);
        assert_eq!(verify(&b.function, Target::Ipu2).map_err(|error| error.rule), expected);
    }
}

#[test]
fn a_form_must_exist_on_the_target() {
    let mut b = Builder::new(Kind::Vertex);
    let word = b.field(Aux, 0);
    b.machine(Swap8, Aux, &[word]);
    b.finish(None);
    assert_eq!(verify(&b.function, Target::Ipu21), Ok(()));
    let error = verify(&b.function, Target::Ipu2).unwrap_err();
    assert_eq!(error.to_string(), "in b0, at `a3 = swap8 a2`: no form of the instruction has these operands");
}

#[test]
fn faults_in_memory_notes_are_found() {
    assert_breaks(Broken::MemoryNote, |s| s.inst(LOAD).memory = None);
    assert_breaks(Broken::MemoryNote, |s| s.inst(STEP).memory = Some(region(0)));
    assert_breaks(Broken::MemoryNote, |s| s.inst(AXPY).memory = Some(region(0)));
    assert_breaks(Broken::StoreNote, |s| s.inst(STORE).memory = Some(Memory::default()));
    assert_breaks(Broken::StoreNote, |s| s.inst(STORE).memory = s.inst(LOAD).memory);
}

#[test]
fn faults_in_a_repeat_are_found() {
    let Sample { scale, next, .. } = sample();
    assert_breaks(Broken::OutlivesRepeat(next), |s| s.jump(s.after, s.end, &[next]));
    assert_breaks(Broken::OutlivesRepeat(next), |s| s.repeat().done = Edge { to: s.end, args: vec![next] });
    assert_breaks(Broken::RepeatEntry, |s| {
        let count = s.repeat().count;
        s.jump(s.skip, s.body, &[count, count]);
    });
    assert_breaks(Broken::EdgeArguments, |s| s.repeat().next[1] = scale);
    assert_breaks(Broken::NotMain(scale), |s| s.repeat().count = scale);
    assert_breaks(Broken::CountInside, |s| s.repeat().count = next);
    assert_breaks(Broken::Trips, |s| s.repeat().trips = (0, 4096));
    assert_breaks(Broken::Trips, |s| s.repeat().trips = (2, 1));
    assert_breaks(Broken::Stream, |s| s.repeat().streams.push(2));
    assert_breaks(Broken::Stream, |s| s.repeat().next[1] = next);
    assert_breaks(Broken::Stream, |s| s.inst(STEP).args[1] = s.inst(STEP).args[0]);
    assert_breaks(Broken::Apart, |s| s.repeat().apart = vec![(0, 2)]);
    assert_breaks(Broken::SystemInRepeat, |s| {
        s.inst(STEP).op = Op::Machine(Get);
        s.inst(STEP).args.remove(0);
    });
    for rival in [Op::Delayed(Delayed::Mix), Op::Machine(F32v2axpy)] {
        assert_breaks(Broken::SharedAccumulators, |s| {
            s.inst(MULTIPLY).op = rival;
            s.inst(MULTIPLY).args[0] = s.inst(MULTIPLY).args[1];
        });
    }
}

#[test]
fn the_text_shows_what_the_rules_speak_of() {
    let expected = "\
b0:
    m0 = const 0
    m1 = vertex_base
    m2 = ld32 m1, m0, 0  ; constant, always mapped
    m3 = vertex_base
    a4 = ld32 m3, m0, 1  ; constant, always mapped
    if m2 != 0 then b1 else b2  ; chance 0.90
b1:
    m5 = vertex_base
    m6 = ld32 m5, m0, 2  ; constant, always mapped
    jump b3(m6, m6)
b3(m7, m8):  ; loop 0
    p9 = ld64 m0, m7, 0  ; regions 0, ahead 1
    p10 = f32v2mul a4:BL, p9
    p11 = axpy p9, p10
    st64 p11, m0, m8, 0  ; regions 1
    m12 = add m7, 8
    m13 = add m8, 8
    repeat m2 with (m12, m13) then b4  ; 0 to 4095 trips, independent, stream m7, stream m8, m7 apart from m8
b4:
    jump b5(m7)
b2:
    jump b5(m2)
b5(m14):
    return
";
    pretty_assertions::assert_eq!(sample().function.to_string(), expected);
}

//! Builds one Cranelift function from a graph of bundles: control flow, slot counts and the aux lane.

use super::graph::{self, Graph};
use super::{Code, Pause, helpers};
use crate::{Cpu, Error, jit};
use codelet_ir::isa::{Broadcast, WordOp};
use codelet_machine::datapath::{self, Datapath};
use codelet_machine::step::{Aux, Control, Float, Main, Register, Step, Test};
use codelet_machine::{Context, Program};
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{I32, I64};
use cranelift_codegen::ir::{AbiParam, Block, InstBuilder, MemFlagsData, SigRef, Type, Value};
use cranelift_frontend::{FunctionBuilder, FunctionBuilderContext, Switch};
use cranelift_module::Module;
use std::collections::BTreeMap;
use std::mem::offset_of;

pub struct Emitter<'a> {
    pub b: FunctionBuilder<'a>,
    pub program: &'a Program,
    /// The arguments of `Code`.
    pub context: Value,
    pub origin: Value,
    until: Value,
    stop: Value,
    blocks: BTreeMap<u32, Block>,
    /// Takes a target and the address of the `br` that goes there.
    dispatch: Block,
    /// Takes the address and the `Pause`.
    exit: Block,
    helper: SigRef,
    cpu: Cpu,
    is_careful: bool,
    /// The bundle being emitted.
    pc: u32,
    /// Slots that have yet to be added to the context's.
    uncounted: u64,
    /// The values that registers are known to hold in this block.
    pub known: [Option<Value>; Register::COUNT],
}

pub fn compile(
    memory: &mut jit::Memory,
    program: &Program,
    graph: &Graph,
    cpu: Cpu,
    is_careful: bool,
) -> Result<Code, Error> {
    let mut function = memory.make_context();
    let mut helper = memory.make_signature();
    helper.params.extend([AbiParam::new(I64); 5]);
    helper.returns.push(AbiParam::new(I64));
    function.func.signature.params.extend([AbiParam::new(I64); 4]);
    function.func.signature.returns.push(AbiParam::new(I32));

    let mut scratch = FunctionBuilderContext::new();
    let mut b = FunctionBuilder::new(&mut function.func, &mut scratch);
    let [start, dispatch, exit] = [(); 3].map(|()| b.create_block());
    b.append_block_params_for_function_params(start);
    b.switch_to_block(start);
    let [context, origin, until, stop] = [0, 1, 2, 3].map(|n| b.block_params(start)[n]);
    let blocks = graph.leaders.iter().map(|&leader| (leader, b.create_block())).collect();
    let helper = b.import_signature(helper);
    let known = [None; Register::COUNT];
    let mut emitter = Emitter {
        b,
        program,
        context,
        origin,
        until,
        stop,
        blocks,
        dispatch,
        exit,
        helper,
        cpu,
        is_careful,
        pc: 0,
        uncounted: 0,
        known,
    };
    emitter.frame(graph);
    graph.leaders.iter().for_each(|&leader| emitter.block(leader, graph.entries.contains(&leader)));
    emitter.b.seal_all_blocks();
    emitter.b.finalize(memory.target_config());

    let id = memory.declare_anonymous_function(&function.func.signature).map_err(Error::internal)?;
    memory.define_function(id, &mut function).map_err(Error::internal)?;
    memory.finalize_definitions().map_err(Error::internal)?;
    // SAFETY: the function was built with this signature, in the host's C convention.
    Ok(unsafe { std::mem::transmute::<*const u8, Code>(memory.get_finalized_function(id)) })
}

impl<'a> Emitter<'a> {
    pub fn constant(&mut self, value: u32) -> Value {
        self.b.ins().iconst(I32, i64::from(value))
    }

    pub fn load_field(&mut self, ty: Type, offset: usize) -> Value {
        self.b.ins().load(ty, MemFlagsData::trusted(), self.context, offset as i32)
    }

    pub fn store_field(&mut self, offset: usize, value: Value) {
        self.b.ins().store(MemFlagsData::trusted(), value, self.context, offset as i32);
    }

    /// The ways in and out.
    fn frame(&mut self, graph: &Graph) {
        let pc = self.load_field(I32, offset_of!(Context, pc));
        self.b.ins().jump(self.dispatch, &[pc.into(), pc.into()]);

        self.b.switch_to_block(self.dispatch);
        let [target, from] = [(); 2].map(|()| self.b.append_block_param(self.dispatch, I32));
        let unknown = self.b.create_block();
        let mut switch = Switch::new();
        graph.entries.iter().for_each(|entry| switch.set_entry((*entry).into(), self.blocks[entry]));
        switch.emit(&mut self.b, target, unknown);
        self.b.switch_to_block(unknown);
        let pause = self.constant(Pause::Jump as u32);
        self.b.ins().jump(self.exit, &[from.into(), pause.into()]);

        self.b.switch_to_block(self.exit);
        self.b.set_cold_block(self.exit);
        let [pc, pause] = [(); 2].map(|()| self.b.append_block_param(self.exit, I32));
        self.store_field(offset_of!(Context, pc), pc);
        self.b.ins().return_(&[pause]);
    }

    fn pause(&mut self, pause: Pause) {
        let arguments = [self.pc, pause as u32].map(|value| self.constant(value).into());
        self.b.ins().jump(self.exit, &arguments);
    }

    /// Pauses at this bundle if `condition` is not zero.
    pub fn pause_if(&mut self, condition: Value, pause: Pause) {
        let (leave, stay) = (self.b.create_block(), self.b.create_block());
        self.b.ins().brif(condition, leave, &[], stay, &[]);
        self.b.switch_to_block(leave);
        self.b.set_cold_block(leave);
        self.pause(pause);
        self.b.switch_to_block(stay);
    }

    fn add_slots(&mut self, slots: Value) {
        let before = self.load_field(I64, offset_of!(Context, slots));
        let after = self.b.ins().iadd(before, slots);
        self.store_field(offset_of!(Context, slots), after);
    }

    fn count_slots(&mut self) {
        if self.uncounted > 0 {
            let slots = self.b.ins().iconst(I64, std::mem::take(&mut self.uncounted) as i64);
            self.add_slots(slots);
        }
    }

    fn enter(&mut self, block: Block) {
        self.b.switch_to_block(block);
        self.known.fill(None);
    }

    fn block(&mut self, leader: u32, is_entry: bool) {
        self.enter(self.blocks[&leader]);
        self.pc = leader;
        if is_entry {
            let slots = self.load_field(I64, offset_of!(Context, slots));
            let is_over = self.b.ins().icmp(IntCC::UnsignedGreaterThanOrEqual, slots, self.until);
            self.pause_if(is_over, Pause::Before);
        }
        loop {
            let Some(step) = self.program.step(self.pc).filter(|step| self.can_emit(step)) else {
                self.count_slots();
                return self.pause(Pause::Before);
            };
            let Some(next) = self.bundle(step) else { return };
            self.pc = next;
            if let Some(&block) = self.blocks.get(&next) {
                self.count_slots();
                self.b.ins().jump(block, &[]);
                return;
            }
        }
    }

    fn can_emit(&self, step: &Step) -> bool {
        let has_block = |address| self.blocks.contains_key(&address);
        graph::is_compiled(step)
            && match step.main {
                Main::Control(Control::Branch { test: Test::Always, target, .. } | Control::Call { target, .. }) => {
                    has_block(target)
                }
                Main::Control(Control::Branch { target, .. } | Control::CountDown { target, .. }) => {
                    has_block(target) && has_block(step.next)
                }
                Main::Control(Control::Repeat { end, .. }) => self.body(step.next, end).is_some(),
                _ => true,
            }
    }

    /// The bundles of an `rpt`, unless one of them cannot be compiled.
    fn body(&self, first: u32, end: u32) -> Option<Vec<&'a Step>> {
        (first..end).step_by(8).map(|at| self.program.step(at).filter(|step| graph::is_compiled(step))).collect()
    }

    /// Emits one bundle. Gives the address that follows, unless the bundle ends its block.
    fn bundle(&mut self, step: &Step) -> Option<u32> {
        let result = self.aux(step);
        if let Main::Data(data) = &step.main {
            let Ok(()) = datapath::run(self, data);
        }
        match result {
            AuxResult::Nothing => {}
            AuxResult::Words(words) => {
                for (to, word) in step.aux_to.into_iter().zip(words) {
                    if let Some(word) = word {
                        self.write(to, word);
                    }
                }
            }
            AuxResult::Pair(pair) if step.aux_to[1] != Register::SINK => self.write_pair(step.aux_to[0], pair),
            AuxResult::Pair(pair) => {
                let word = self.b.ins().ireduce(I32, pair);
                self.write(step.aux_to[0], word);
            }
        }
        self.uncounted += u64::from(step.slots);
        // Control instructions use only `$m` registers, which the aux half has not written.
        let Main::Control(control) = step.main else { return Some(step.next) };
        self.count_slots();
        self.control(control, step.next)
    }

    fn control(&mut self, control: Control, next: u32) -> Option<u32> {
        match control {
            Control::Branch { test, on, target } => {
                let value = self.read(on);
                let condition = match test {
                    Test::Always => {
                        self.b.ins().jump(self.blocks[&target], &[]);
                        return None;
                    }
                    Test::Zero => IntCC::Equal,
                    Test::NotZero => IntCC::NotEqual,
                    Test::Negative => IntCC::SignedLessThan,
                    Test::NotNegative => IntCC::SignedGreaterThanOrEqual,
                };
                let is_taken = self.b.ins().icmp_imm_s(condition, value, 0);
                self.b.ins().brif(is_taken, self.blocks[&target], &[], self.blocks[&next], &[]);
            }
            Control::CountDown { counter, target } => {
                let (count, taken) = (self.read(counter), self.b.create_block());
                self.b.ins().brif(count, taken, &[], self.blocks[&next], &[]);
                self.b.switch_to_block(taken);
                let count = self.with_constant(WordOp::Sub, count, 1);
                self.write(counter, count);
                self.b.ins().jump(self.blocks[&target], &[]);
            }
            Control::Call { link, target } => {
                let next = self.constant(next);
                self.write(link, next);
                self.b.ins().jump(self.blocks[&target], &[]);
            }
            Control::Jump(to) => {
                let target = self.read(to);
                let from = self.constant(self.pc);
                self.b.ins().jump(self.dispatch, &[target.into(), from.into()]);
            }
            Control::Repeat { count, end } => {
                let count = self.source(count);
                self.repeat(count, next, end);
                return Some(end);
            }
            Control::Exit { .. } => unreachable!("exits are not compiled"),
        }
        None
    }

    fn repeat(&mut self, count: Value, first: u32, end: u32) {
        for (offset, address) in [(offset_of!(Context, repeat_first), first), (offset_of!(Context, repeat_end), end)] {
            let address = self.constant(address);
            self.store_field(offset, address);
        }
        let count = self.with_constant(WordOp::And, count, self.program.map.target.max_repeat_count());
        let (body, after) = (self.b.create_block(), self.b.create_block());
        self.b.ins().brif(count, body, &[count.into()], after, &[]);

        self.enter(body);
        let left = self.b.append_block_param(body, I32);
        self.pc = first;
        for step in self.body(first, end).unwrap_or_default() {
            self.bundle(step);
            self.pc = step.next;
        }
        let left = self.with_constant(WordOp::Sub, left, 1);
        self.b.ins().brif(left, body, &[left.into()], after, &[]);

        self.enter(after);
        let trips = self.b.ins().uextend(I64, count);
        let slots = self.b.ins().imul_imm_s(trips, std::mem::take(&mut self.uncounted) as i64);
        self.add_slots(slots);
    }

    fn aux(&mut self, step: &Step) -> AuxResult {
        let (helper, [x, y]) = match step.aux {
            Aux::Nop => return AuxResult::Nothing,
            Aux::Words { op, operands } => {
                return AuxResult::Words([0, 1].map(|n| {
                    (step.aux_to[n] != Register::SINK).then(|| {
                        let [a, b] = operands[n].map(|source| self.source(source));
                        self.compute(op, a, b)
                    })
                }));
            }
            Aux::Float(float) if let Some(helper) = helpers::quick(&float, self.cpu).filter(|_| !self.is_careful) => {
                (helper, self.operands(&float))
            }
            _ => (helpers::GENERAL, [self.context; 2]),
        };
        let [helper, aux] = [helper as usize, std::ptr::from_ref(&step.aux).expose_provenance()]
            .map(|address| self.b.ins().iconst(I64, address as i64));
        let call = self.b.ins().call_indirect(self.helper, helper, &[self.context, x, y, aux, self.stop]);
        let result = self.b.inst_results(call)[0];
        // Reloading is cheaper than keeping values across a call.
        self.known.fill(None);
        if self.is_careful || !matches!(step.aux, Aux::Float(_)) {
            let stop = self.b.ins().load(I64, MemFlagsData::trusted(), self.stop, 0);
            self.pause_if(stop, Pause::AuxFault);
        }
        AuxResult::Pair(result)
    }

    /// The two 64-bit arguments of a quick helper. A quad fills both.
    fn operands(&mut self, float: &Float) -> [Value; 2] {
        let sources = if float.x.1 == 4 { [(float.x.0, 2), (float.x.0.plus(2), 2)] } else { [float.x, float.y] };
        let [x, y] = sources.map(|(register, count)| match count {
            0 => self.context,
            1 => {
                let word = self.read(register);
                self.b.ins().uextend(I64, word)
            }
            _ => self.read_pair(register),
        });
        let (lane, copies) = match float.broadcast {
            None => return [x, y],
            Some(Broadcast::Word) => (x, 0x1_0000_0001),
            Some(Broadcast::Low) => (self.b.ins().band_imm_u(x, 0xFFFF), 0x1_0001_0001_0001),
            Some(Broadcast::High) => (self.b.ins().ushr_imm_u(x, 16), 0x1_0001_0001_0001),
        };
        [self.b.ins().imul_imm_u(lane, copies), y]
    }
}

/// What the aux half has computed, and has yet to write.
enum AuxResult {
    Nothing,
    Words([Option<Value>; 2]),
    Pair(Value),
}

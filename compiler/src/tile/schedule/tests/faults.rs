//! Plants faults in finished schedules, to show that the checker can fail.

use super::super::{schedule_unchecked, verify};
use super::loops::{scaled_add, stream_loop};
use crate::tile::Options;
use crate::tile::mir::testing::{Builder, region};
use crate::tile::mir::{Arg, Class, Delayed, Op};
use crate::tile::patterns::accumulators::CLEAR_ACCUMULATORS;
use crate::tile::planted::with_each_fault;
use codelet_ir::isa::{Instr, Opcode, Operand, Reg, csr};
use codelet_ir::vliw::Function;

/// The instructions that still pass the checker when `spoil` has changed them.
fn survivors(builder: &Builder, spoil: impl Fn(&Instr) -> Option<Instr>) -> Vec<String> {
    let (signature, options) = (builder.signature(), Options::default());
    let (scheduled, claims) = schedule_unchecked(&builder.function, &signature, &options).unwrap();
    let planted = with_each_fault(&scheduled.function.items, spoil);
    assert!(planted.len() > 5);
    let passes = |items| {
        let faulty = Function { items, ..scheduled.function.clone() };
        verify(&builder.function, &signature, options.target, &faulty, &claims).is_ok()
    };
    planted.into_iter().filter_map(|(name, faulty)| passes(faulty).then_some(name)).collect()
}

#[test]
fn the_checker_sees_each_planted_fault() {
    let dropped = |instr: &Instr| Some(Instr::nop(instr.lane()));
    let wrong_address = |instr: &Instr| {
        let (&Operand::Imm(units), 4) = (instr.operands.last()?, instr.operands.len()) else { return None };
        Some(Instr::new(instr.opcode, instr.operands[..3].iter().copied().chain([Operand::Imm(units + 1)])))
    };
    let wrong_source = |instr: &Instr| {
        let mut spoilt = instr.clone();
        let is_store = matches!(instr.opcode, Opcode::St64 | Opcode::St64step);
        let Operand::Reg(reg) =
            spoilt.operands.get_mut(usize::from(!is_store)).filter(|_| instr.opcode != Opcode::Uput)?
        else {
            return None;
        };
        *reg = Reg { number: reg.number ^ reg.width, ..*reg };
        (reg.number < 8).then_some(spoilt)
    };
    for op in [Op::Delayed(Delayed::Axpy), Op::Delayed(Delayed::WidenedMac)] {
        let builder = scaled_add(op);
        // Clearing the accumulators only guards against a trap, and only `axpy` needs the scale.
        let is_needless = |name: &String| {
            op == Op::Delayed(Delayed::WidenedMac)
                && ["uput", "setzi", "ld32 $a"].iter().any(|start| name.starts_with(start))
        };
        let mut missed = survivors(&builder, dropped);
        missed.extend(survivors(&builder, wrong_address));
        missed.extend(survivors(&builder, wrong_source));
        missed.retain(|name| !is_needless(name));
        assert_eq!(missed, [""; 0]);
    }
}

#[test]
fn the_checker_follows_sums_through_the_matrix_units() {
    let builder = stream_loop(&[64, 64], 0, &[], |b, at, _| {
        let clear = b.op(Op::Const(CLEAR_ACCUMULATORS), Class::Aux, &[]);
        b.inst(Op::Machine(Opcode::Uput), &[], &[Arg::Imm(csr::operand(csr::FP_CLR)), clear.into()], None);
        for step in 0..8 {
            let [input, partial] = [0, 1].map(|stream| b.load(Class::AuxPair, at[stream], step, region(stream as u32)));
            let operands = [input.into(), partial.into(), Arg::Imm(16 + step % 4)];
            let result = b.inst(Op::Machine(Opcode::F16v4sisoamp), &[Class::AuxPair], &operands, None)[0];
            b.store(result, at[1], step, region(1));
        }
    });
    let changed = |instr: &Instr, change: fn(&mut [Operand])| {
        let mut spoilt = Some(instr.clone()).filter(|instr| instr.opcode == Opcode::F16v4sisoamp)?;
        change(&mut spoilt.operands);
        Some(spoilt)
    };
    let wrong_phase =
        |instr: &Instr| changed(instr, |operands| operands[3] = Operand::Imm(operands[3].imm().unwrap() ^ 1));
    let swapped = |instr: &Instr| changed(instr, |operands| operands.swap(1, 2));
    let dropped = |instr: &Instr| changed(instr, |_| {}).map(|instr| Instr::nop(instr.lane()));
    let missed = [survivors(&builder, wrong_phase), survivors(&builder, swapped), survivors(&builder, dropped)];
    assert_eq!(missed.concat(), [""; 0]);
}

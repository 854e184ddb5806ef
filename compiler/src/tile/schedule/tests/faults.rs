//! Plants faults in finished schedules, to show that the checker can fail.

use super::super::{schedule_unchecked, verify};
use super::loops::scaled_add;
use crate::tile::Options;
use crate::tile::mir::testing::Builder;
use crate::tile::mir::{Delayed, Op};
use codelet_ir::isa::{Instr, Opcode, Operand, Reg};
use codelet_ir::vliw::{Function, Item};

fn instrs(function: &mut Function) -> Vec<&mut Instr> {
    let bundles = function.items.iter_mut().flat_map(|item| match item {
        Item::Bundle(bundle) => std::slice::from_mut(bundle),
        Item::Repeat(repeat) => &mut repeat.body[..],
        _ => &mut [],
    });
    bundles.flat_map(|bundle| bundle.ops_mut()).map(|op| &mut op.instr).filter(|instr| !instr.is_nop()).collect()
}

/// The instructions that still pass the checker when `spoil` has changed them. It gives `None` to leave one alone.
fn survivors(builder: &Builder, spoil: impl Fn(&Instr) -> Option<Instr>) -> Vec<String> {
    let (signature, options) = (builder.signature(), Options::default());
    let (mut scheduled, claims) = schedule_unchecked(&builder.function, &signature, &options).unwrap();
    let (mut planted, mut survivors) = (0, Vec::new());
    for index in 0..instrs(&mut scheduled.function).len() {
        let mut faulty = scheduled.function.clone();
        let instr = instrs(&mut faulty).swap_remove(index);
        let Some(spoilt) = spoil(instr) else { continue };
        let name = std::mem::replace(instr, spoilt).to_string();
        planted += 1;
        if verify(&builder.function, &signature, options.target, &faulty, &claims).is_ok() {
            survivors.push(name);
        }
    }
    assert!(planted > 5);
    survivors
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

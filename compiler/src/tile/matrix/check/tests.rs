//! Runs the check on products of every form, and plants faults to show that it can fail.

use super::super::{Block, Paced, Unit, run_passes, write_passes};
use super::check;
use crate::tile::phases::Given::{self, Known, Word};
use crate::tile::planted::with_each_fault;
use crate::tile::written::Writer;
use codelet_ir::isa::{Instr, Meaning, Opcode, Operand, Reg};
use codelet_ir::types::Position;
use codelet_ir::vliw::Item;
use std::ops::Range;

const BUFFER: u32 = 8;
const UNITS: [Opcode; 5] =
    [Opcode::F32sisoamp, Opcode::F32sisov2amp, Opcode::F16v4sisoamp, Opcode::F16v4hihoamp, Opcode::F16v4hihov4amp];

fn product(opcode: Opcode, sizes: [Given; 3], is_transposed: bool, is_added: bool) -> Paced {
    let Meaning::Matrix(op) = opcode.meaning() else { panic!("{opcode:?}") };
    let pitch = sizes[if is_transposed { 1 } else { 2 }];
    let weights = Block { unit: Unit { opcode, op }, address: Word(4), pitch, is_transposed };
    Paced { weights, a: Word(3), c: Word(5), sizes, least_rows: 3, is_added }
}

fn written(product: &Paced) -> (Vec<Item>, Range<usize>) {
    let mut writer = Writer::new(0, 0, Position::default());
    let passes = write_passes(&mut writer, product);
    let first = writer.items.len();
    run_passes(&mut writer, product, &passes, Reg::SP, BUFFER);
    let task = first..writer.items.len();
    (writer.items, task)
}

#[test]
fn every_mix_of_known_and_unknown_sizes_passes() {
    let mut count = 0;
    for opcode in UNITS {
        for m in [Word(0), Word(1), Known(3), Known(12), Known(20)] {
            for k in [Word(1), Known(16), Known(48)] {
                for n in [Word(2), Word(1), Known(16), Known(32)] {
                    count += 1;
                    let product = product(opcode, [m, k, n], count % 7 < 4, count % 5 < 3);
                    let (items, task) = written(&product);
                    assert_eq!(check(&items, task.clone(), &product, Reg::SP, BUFFER), Ok(()), "{product:?}");
                    let other = Paced { is_added: !product.is_added, ..product };
                    assert!(check(&items, task, &other, Reg::SP, BUFFER).is_err(), "{product:?}");
                }
            }
        }
    }
}

/// The instructions that still pass when `spoil` has changed them.
fn survivors(product: &Paced, spoil: impl Fn(&Instr) -> Option<Instr>) -> Vec<String> {
    let (items, task) = written(product);
    let planted = with_each_fault(&items, spoil);
    assert!(planted.len() > 20);
    let passes = |items: &[Item]| check(items, task.clone(), product, Reg::SP, BUFFER).is_ok();
    planted.into_iter().filter_map(|(name, faulty)| passes(&faulty).then_some(name)).collect()
}

#[test]
fn the_check_sees_each_planted_fault() {
    let dropped = |instr: &Instr| Some(Instr::nop(instr.lane()));
    let wrong_weight = |instr: &Instr| {
        let register = instr.operands[0].imm().filter(|_| instr.opcode == Opcode::Ld64putcs)?;
        Some(Instr::new(instr.opcode, [Operand::Imm(register ^ 1)]))
    };
    // These guard against traps, even out the workers' rows, and keep the last pass's idle loads inside the matrices.
    let harmless =
        ["setzi $a0, 8", "uput $FP_CLR, $a0", "mul $m4, $m1, 0x2aab", "add $m1, $m1, $m7", "add $m0, $m0, $m6"];
    for is_transposed in [true, false] {
        let product = product(Opcode::F16v4hihov4amp, [Word(0), Word(1), Word(2)], is_transposed, true);
        assert_eq!([survivors(&product, dropped), survivors(&product, wrong_weight)].concat(), harmless);
    }
}

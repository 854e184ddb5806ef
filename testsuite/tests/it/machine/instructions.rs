//! Every instruction form, on both engines, against results worked out from its description.

use super::{function, image_for, launch, run_both};
use codelet_ir::arith::Generator;
use codelet_ir::isa::{Form, Meaning, Opcode, Reg};
use codelet_ir::signature::Slot;
use codelet_ir::target::Target;
use codelet_machine::Tile;
use codelet_machine::step::Register;
use half::f16;

const NAMES: [(&str, u32); 5] =
    [("P", 0x6_0000), ("Q", 0x6_4000), ("R", 0x8_0000), ("A", 0xA3A2_A1A0), ("B", 0xB3B2_B1B0)];

fn value(text: &str) -> u32 {
    let half = |text: &str| u32::from(f16::from_f32(text.parse().unwrap()).to_bits());
    if let Some((left, right)) = text.split_once('+') {
        value(left) + value(right)
    } else if let Some((_, named)) = NAMES.iter().find(|(name, _)| *name == text) {
        *named
    } else if let Some(digits) = text.strip_prefix("0x") {
        u32::from_str_radix(digits, 16).unwrap()
    } else if let Some(single) = text.strip_suffix('f') {
        single.parse::<f32>().unwrap().to_bits()
    } else if let Some((low, high)) = text.strip_suffix('h').and_then(|pair| pair.split_once(',')) {
        half(high) << 16 | half(low)
    } else {
        text.parse::<i64>().unwrap() as u32
    }
}

fn apply(tile: &mut Tile, assignments: &str) {
    for (place, values) in assignments.split_whitespace().map(|assignment| assignment.split_once('=').unwrap()) {
        for (n, word) in values.split(':').map(value).enumerate() {
            let worker = &mut tile.contexts[0];
            match (place, Reg::from_name(place)) {
                (_, Some(reg)) => worker.set(Register::of(reg).plus(n as u8), word),
                ("acc", _) => worker.accumulators.0[2 * n] = word,
                ("odd", _) => worker.accumulators.0[2 * n + 1] = word,
                _ => tile.memory.write(value(place) + 4 * n as u32, &word.to_le_bytes()).unwrap(),
            }
        }
    }
}

fn choices(code: &str) -> Vec<String> {
    let Some((before, (options, after))) = code.split_once('<').and_then(|(a, b)| Some((a, b.split_once('>')?))) else {
        return vec![code.into()];
    };
    options.split('/').flat_map(|option| choices(&format!("{before}{option}{after}"))).collect()
}

/// Runs one row, and gives the forms in it.
fn check(code: &str, before: &str, changes: &str) -> Vec<(Opcode, &'static Form)> {
    // This clears the accumulators. It lies after the code, whose addresses some rows know.
    let prologue = "st32 $a7, $mworker_base, 0; setzi $a7, 8; uput $FP_CLR, $a7; ld32 $a7, $mworker_base, 0; bri start";
    let image = image_for(Target::Ipu21, &format!("{code}\nbr $m10\nentry: {prologue}"));
    let slots: Vec<Slot> = (0..10).map(Slot::Main).chain((0..8).map(Slot::Aux)).collect();
    let registers = |tile: &Tile| -> Vec<_> {
        slots.iter().map(|&slot| (slot, tile.contexts[0].get(Register::of_slot(slot).unwrap()))).collect()
    };

    let mut tile = Tile::new(Target::Ipu21);
    for (n, (_, address)) in NAMES[..3].iter().enumerate() {
        tile.memory.write(*address, &std::array::from_fn::<u8, 64, _>(|byte| (64 * n + byte) as u8)).unwrap();
    }
    slots
        .iter()
        .zip(0x5555_0000..)
        .for_each(|(&slot, pattern)| tile.contexts[0].set(Register::of_slot(slot).unwrap(), pattern));
    apply(&mut tile, before);
    let mut expected = tile.clone();
    apply(&mut expected, changes);

    let mut launch = launch(&image, function(registers(&tile)));
    launch.entry = image.end() - 20;
    launch.generators = Some([Generator([1, 3]); 6]);
    run_both(&image, &mut tile, &launch).unwrap_or_else(|fault| panic!("{code}: {fault}"));
    assert_eq!(format!("{:x?}", registers(&tile)), format!("{:x?}", registers(&expected)), "{code}");
    assert_eq!(tile.contexts[0].accumulators, expected.contexts[0].accumulators, "{code}");
    assert!(tile.memory.read(0x5_8000, 0x3_0000) == expected.memory.read(0x5_8000, 0x3_0000), "memory after {code}");
    let ops = image.code.range(..launch.entry).flat_map(|(_, bundle)| bundle.ops());
    ops.map(|op| (op.instr.opcode, op.instr.form().unwrap())).collect()
}

/// Rows for the instructions that work lane by lane, on numbers whose results are exact.
fn lanewise_rows() -> Vec<String> {
    type Lane = fn(f32, f32) -> f32;
    const X: [f32; 4] = [1.5, -4.0, 3.0, -0.5];
    const Y: [f32; 4] = [2.0, -4.0, -7.0, 0.25];
    let operations: [(&str, bool, Lane); 13] = [
        ("add", true, |x, y| x + y),
        ("sub", true, |x, y| x - y),
        ("mul", true, |x, y| x * y),
        ("cmpeq", true, |x, y| f32::from(x == y)),
        ("cmpne", true, |x, y| f32::from(x != y)),
        ("cmplt", true, |x, y| f32::from(x < y)),
        ("cmple", true, |x, y| f32::from(x <= y)),
        ("cmpgt", true, |x, y| f32::from(x > y)),
        ("cmpge", true, |x, y| f32::from(x >= y)),
        ("min", false, f32::min),
        ("max", false, f32::max),
        ("absadd", false, |x, y| x.abs() + y.abs()),
        ("absmax", false, |x, y| x.abs().max(y.abs())),
    ];
    let shapes = [
        ("f32", 1, &[][..]),
        ("f32v2", 2, &[("$a2:B", 0)][..]),
        ("f16v2", 2, &[("$a2:BL", 0), ("$a2:BU", 1)][..]),
        ("f16v4", 4, &[("$a2:BL", 0), ("$a2:BU", 1)][..]),
    ];
    let mut rows = Vec::new();
    for (name, has_broadcast, operation) in operations {
        for (shape, lanes, broadcasts) in shapes {
            let per_word = if shape.starts_with("f16") { 2 } else { 1 };
            let pack = |values: &[f32], is_mask: bool| {
                let bits = |x: f32| match (is_mask, per_word) {
                    (true, _) => x as u32 * (u32::MAX >> (32 - 32 / per_word)),
                    (false, 1) => x.to_bits(),
                    (false, _) => f16::from_f32(x).to_bits().into(),
                };
                let word = |lanes: &[f32]| (bits(lanes[0]) | lanes.get(1).map_or(0, |&x| bits(x) << 16)).to_string();
                values[..lanes].chunks(per_word).map(word).collect::<Vec<_>>().join(":")
            };
            let [to, x, y] = if lanes > per_word { ["$a0:1", "$a2:3", "$a4:5"] } else { ["$a0", "$a2", "$a4"] };
            let sources = broadcasts.iter().filter(|_| has_broadcast).map(|&(source, lane)| (source, [X[lane]; 4]));
            for (source, seen) in sources.chain([(x, X)]) {
                let result = pack(&[0, 1, 2, 3].map(|n| operation(seen[n], Y[n])), name.starts_with("cmp"));
                let (x, y_lanes) = (pack(&X, false), pack(&Y, false));
                rows.push(format!("{shape}{name} {to}, {source}, {y} | a2={x} a4={y_lanes} | a0={result}"));
            }
        }
    }
    rows
}

#[test]
fn every_form_does_what_its_description_says() {
    let written = include_str!("instructions.txt").lines().filter(|row| !row.is_empty() && !row.starts_with('#'));
    let mut tested = Vec::new();
    for row in written.map(String::from).chain(lanewise_rows()) {
        let [code, before, changes] = row.split('|').collect::<Vec<_>>()[..] else { panic!("bad row: {row}") };
        tested.extend(choices(code).iter().flat_map(|code| check(code, before, changes)));
    }
    // The tests of launches and of faults have the rest.
    let elsewhere = [Opcode::Run, Opcode::Runall, Opcode::Sync, Opcode::Trap, Opcode::Ld64putcs, Opcode::Ld128putcs];
    for &opcode in Opcode::ALL {
        let is_modelled = !matches!(opcode.meaning(), Meaning::Matrix(_) | Meaning::Fp8);
        let is_elsewhere = opcode.is_exit() || elsewhere.contains(&opcode) || !is_modelled;
        for form in opcode.forms() {
            assert!(is_elsewhere || tested.contains(&(opcode, form)), "no row runs {opcode} as {form:?}");
        }
    }
}

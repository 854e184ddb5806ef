//! How sums move through the matrix units, in the forms that compiled products do not use.

use codelet_ir::target::Target;
use codelet_machine::{Mode, Tile};
use half::f16;

use super::{STATE, image, launch, run_both, word};

/// Runs `steps` on every worker, each with the input `[x, 0, 0, 0]`, and gives what each step gave.
/// Weight register `r` is `[r + 1, 0, 0, 0]`, and the partials are 1000 and 2000.
fn results(steps: &[(&str, u32, f32)]) -> Vec<[f32; 2]> {
    let half = |value: f32| f16::from_f32(value).to_bits();
    let loads: String = (0..32).map(|register| format!("ld64putcs {register}; ")).collect();
    let weights: String = (1..=32u8).map(|weight| format!(".int {}, 0; ", half(weight.into()))).collect();
    let step = |(&(opcode, flags, x), at): (&(&str, u32, f32), u32)| {
        format!(
            "setzi $a0, {}; {opcode} $a4:5, $a0:1, $a2:3, {flags}; st64 $a4:5, $mvertex_base, $mzero, {at}\n",
            half(x)
        )
    };
    let steps_text: String = steps.iter().zip(0..).map(step).collect();
    let image = image(&format!(
        ".supervisor; setzi $m1, weights; put $CCCSLOAD, $m1; {loads} setzi $m1, worker; runall $m1, $m0, 0; sync 2; br $lr
        .worker; worker: setzi $a0, 8; uput $FP_CLR, $a0; zero $a1; setzi $a2, 0xA0000; or $a2, $a2, 0x44700000
        f32add $a3, $a2, $a2; {steps_text} exitz $mzero; .data; .align 8; weights: {weights}"
    ));
    let mut tile = Tile::new(Target::Ipu2);
    run_both(&image, &mut tile, &launch(&image, Mode::Supervisor { stack: 0x5_7800 })).unwrap();
    (0..steps.len() as u32).map(|at| [0, 4].map(|lane| f32::from_bits(word(&tile, STATE + 8 * at + lane)))).collect()
}

#[test]
fn slic_slides_four_taps_along_its_input() {
    let x = [1.0, 2.0, 4.0, 8.0, 16.0, 0.0];
    for column in [0, 1] {
        let given = results(&x.map(|x| ("f16v4sisoslic", column, x)));
        let weight = |tap: u32, lane: u32| (4 * (6 - 2 * tap + lane) + column + 1) as f32;
        let window = |first: usize, lane| (0..4).map(|tap| x[first + tap as usize] * weight(tap, lane)).sum::<f32>();
        assert_eq!(given[4..], [0, 1].map(|first| [1000.0 + window(first, 0), 2000.0 + window(first, 1)]));
    }
}

#[test]
fn amp_on_fewer_engines_has_shorter_rounds() {
    let one = results(&[0.0, 2.0, 0.0].map(|x| ("f16v4sisoamp", 0, x)));
    assert_eq!(one[2], [1000.0 + 2.0 * 1.0, 2000.0 + 2.0 * 5.0]);
    let two = results(
        &[(8, 0.0), (9, 0.0), (8, 2.0), (9, 3.0), (8, 0.0), (9, 0.0)].map(|(flags, x)| ("f16v4sisoamp", flags, x)),
    );
    let sum = |unit: f32| 2.0 * (4.0 * unit + 1.0) + 3.0 * (4.0 * unit + 2.0);
    assert_eq!(two[4..], [[1000.0 + sum(0.0), 2000.0 + sum(1.0)], [1000.0 + sum(2.0), 2000.0 + sum(3.0)]]);
}

//! Slot counts, exits, the order of workers, and the supervisor.

use super::{STATE, image, launch, run_both, word};
use codelet_backend_ipu::simulator::Simulator;
use codelet_ir::arith::FpControl;
use codelet_ir::signature::Access;
use codelet_ir::target::Target;
use codelet_machine::{Buffer, Contract, Launch, Mode, Outcome, Tile};

const ID: &str = "get $m0, $WSR; and $m0, $m0, 7";

fn run(mode: Mode, code: &str) -> (Outcome, Tile) {
    let (image, mut tile) = (image(code), Tile::new(Target::Ipu2));
    (run_both(&image, &mut tile, &launch(&image, mode)).unwrap_or_else(|fault| panic!("{fault}")), tile)
}

fn state<const WORDS: usize>(tile: &Tile) -> [u32; WORDS] {
    std::array::from_fn(|n| word(tile, STATE + 4 * n as u32))
}

#[test]
fn slots_are_counted_for_each_worker() {
    let code = format!("{ID}; {{ rpt $m0, 1; fnop }}; {{ nop; f32ln $a0, $a0 }}; {{ nop; fnop }}; exitz $mzero");
    assert_eq!(run(Mode::MultiVertex, &code).0.worker_slots, [4, 11, 18, 25, 32, 39]);
    assert_eq!(run(Mode::Vertex, &code).0.worker_slots, [4, 0, 0, 0, 0, 0]);
    for (code, slots) in
        [("f32sqrt $a0, $a0", 5), ("f32div $a0, $a0, $a0", 3), ("f16v2exp $a0, $a0", 2), ("f16v2tanh $a0, $a0", 1)]
    {
        assert_eq!(run(Mode::Vertex, &format!("{code}; exitz $mzero")).0.slots(), slots + 1);
    }
}

#[test]
fn an_exit_reports_its_condition() {
    for (test, holds) in [
        ("z", [false, true, false]),
        ("nz", [true, false, true]),
        ("neg", [true, false, false]),
        ("pos", [false, true, true]),
    ] {
        let success =
            [-1, 0, 1].map(|value| run(Mode::Vertex, &format!("add $m0, $mzero, {value}; exit{test} $m0")).0.success);
        assert_eq!(success, holds, "exit{test}");
    }
    assert!(!run(Mode::MultiVertex, &format!("{ID}; cmpeq $m0, $m0, 3; exitz $m0")).0.success);
}

#[test]
fn the_simulator_issues_round_robin() {
    // All six load the counter before any stores it.
    let image = image("ld32 $m0, $mvertex_base, 0; add $m0, $m0, 1; st32 $m0, $mvertex_base, 0; exitz $mzero");
    let mut tile = Tile::new(Target::Ipu2);
    Simulator::new(&image).run(&mut tile, &launch(&image, Mode::MultiVertex)).unwrap();
    assert_eq!(state(&tile), [1]);
}

#[test]
fn a_worker_may_wait_for_a_later_one() {
    let image = image(&format!(
        "{ID}; cmpeq $m1, $m0, 5; brz $m1, 1f; st32 $m0, $mvertex_base, 0; 1: brnz $m0, 2f
        3: ld32 $m1, $mvertex_base, 0; brz $m1, 3b; st32 $m1, $mvertex_base, 1; 2: exitz $mzero"
    ));
    let mut tile = Tile::new(Target::Ipu2);
    let jit = codelet_backend_native::vliw::Jit::new(&image).unwrap();
    jit.run(&mut tile, &launch(&image, Mode::MultiVertex)).unwrap();
    assert_eq!(state(&tile), [5, 5]);
}

#[test]
fn a_computed_branch_may_land_anywhere() {
    let ladder = "add $m1, $m1, 1; ".repeat(50);
    let code = format!(
        "zero $m1; setzi $m0, 49; 1: shl $m2, $m0, 2; setzi $m3, 2f; add $m2, $m2, $m3; br $m2
        2: {ladder} brnzdec $m0, 1b; st32 $m1, $mvertex_base, 0; exitz $mzero"
    );
    assert_eq!(state(&run(Mode::Vertex, &code).1), [50 * 51 / 2]);
}

#[test]
fn data_sections_are_loaded() {
    let code = "setzi $m0, table; ld32 $m0, $m0, 1; st32 $m0, $mvertex_base, 0; exitz $mzero; .data; .align 4; table: .int 3, 4";
    assert_eq!(state(&run(Mode::Vertex, code).1), [4]);
}

#[test]
fn entry_state_is_junk_that_follows_the_seed() {
    let image = image("ld32 $m1, $mworker_base, 0; uget $a1, $TAS; f32v2gina $a2:3, $azeros, 0; exitz $mzero");
    let [first, again, second] = [1, 1, 2].map(|junk| {
        let mut tile = Tile::new(Target::Ipu2);
        run_both(&image, &mut tile, &Launch { junk, ..launch(&image, Mode::Vertex) }).unwrap();
        [0, 1, 11, 16, 17, 18].map(|index| tile.contexts[0].registers[index])
    });
    assert_eq!(first, again);
    assert!(first.iter().zip(second).all(|(a, b)| *a != b));
}

#[test]
fn stochastic_rounding_draws_once_for_each_instruction() {
    let rounding = "or $a0, $azero, 0x3F800000; or $a0, $a0, 0x800; f32tof16 $a1, $a0";
    let draws = |code: &str, control| {
        let (image, mut tile) = (image(&format!("{code}; exitz $mzero")), Tile::new(Target::Ipu2));
        run_both(&image, &mut tile, &Launch { fp_control: FpControl(control), ..launch(&image, Mode::Vertex) })
            .unwrap();
        tile.contexts[0].generator
    };
    assert_eq!(draws(rounding, 0), draws("nop", 0));
    assert_eq!(draws(rounding, FpControl::STOCHASTIC), draws("urand32 $a0", 0));
    assert_eq!(draws("f32add $a0, $a0, $a0; f16v2max $a0, $a0, $a0", FpControl::STOCHASTIC), draws("nop", 0));
}

/// Each worker adds one more than its number to the word at its vertex base.
fn supervised(code: &str) -> String {
    format!(
        ".supervisor; setzi $m1, worker\n{code}\nbr $lr
        .worker; worker: {ID}; ld32 $m1, $mvertex_base, 0; uget $a0, $FP_CTL; atom $m2, $a0
        add $m1, $m1, $m0; add $m1, $m1, $m2; add $m1, $m1, 1; st32 $m1, $mvertex_base, 0; exitz $mzero"
    )
}

const SUPERVISOR: Mode = Mode::Supervisor { stack: 0x5_7800 };

#[test]
fn the_supervisor_starts_workers_and_waits_for_them() {
    let twice = "runall $m1, $m0, 1; sync 2; ld32 $m2, $m0, 5; st32 $m2, $m0, 6; setzi $m2, 0x80
        put $FP_ICTL, $m2; runall $m1, $m0, 1; sync 2";
    let (outcome, mut tile) = run(SUPERVISOR, &supervised(twice));
    assert_eq!(state(&tile), [130, 132, 134, 136, 138, 140, 6]);
    assert_eq!(
        (outcome.worker_slots, outcome.supervised_clocks, outcome.success),
        ([20; 6], Some(2 * (6 * 10 + 12) + 34), true)
    );

    // A second writer after a `sync` is no race.
    let image = image(&supervised(&twice.replace("st32 $m2, $m0, 6", "st32 $m2, $m0, 0")));
    let buffers = vec![Buffer { name: "state".into(), address: STATE, size: 24, access: Access::InOut }];
    let launch =
        Launch { contract: Some(Contract { buffers, stack: 0, allows_any_read: false }), ..launch(&image, SUPERVISOR) };
    Simulator::new(&image).run(&mut tile, &launch).unwrap();
}

#[test]
fn run_starts_one_worker_at_a_relative_base() {
    let runs: String = (0..7).map(|n| format!("run $m1, $m2, {n}; ")).collect();
    let (outcome, tile) = run(SUPERVISOR, &supervised(&format!("setzi $m2, 0x8000; {runs} sync 2")));
    assert_eq!(state(&tile), [1, 2, 3, 4, 5, 6, 1]);
    assert_eq!(outcome.worker_slots, [20, 10, 10, 10, 10, 10]);
}

#[test]
fn the_supervisor_faults_too() {
    for (code, cause) in [
        ("runall $m1, $m0, 0; runall $m1, $m0, 0", "invalid instruction: `runall` while workers may be running"),
        ("runall $m0, $m0, 0", "there is no instruction at 0x54000"),
        ("runall $m1, $m0, 0; ld64putcs 0", "invalid instruction: weights are loaded while workers may be running"),
        ("ld128putcs 1", "invalid instruction: there is no such weight register"),
        ("sync 3", "synchronising with other tiles is not modelled"),
    ] {
        let image = image(&supervised(code));
        let message =
            run_both(&image, &mut Tile::new(Target::Ipu2), &launch(&image, SUPERVISOR)).unwrap_err().to_string();
        assert!(message.starts_with(&format!("t.S:2: supervisor: {cause}")), "{message}");
    }
}

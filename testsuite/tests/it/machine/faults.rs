//! What would stop the hardware, or the model, stops both engines with the same message.

use super::{function, image, image_for, launch, run_both};
use codelet_backend_ipu::simulator::Simulator;
use codelet_backend_native::vliw::Jit;
use codelet_ir::arith::FpControl;
use codelet_ir::signature::Slot;
use codelet_ir::target::Target;
use codelet_machine::{FaultKind, Launch, Mode, Tile};

/// The message from `code`, which is on line 2, with `$m0` to `$m2` given and packed into `$m4:5`.
fn fault(code: &str, addresses: [u32; 3]) -> Option<String> {
    let image = image(&format!("tapack $m4:5, $m0, $m1, $m2; zero $a0:1\n{code}\nbr $m10"));
    let arguments = (0..3).map(Slot::Main).zip(addresses).collect();
    let launch = Launch { fp_control: FpControl(FpControl::TRAPS), ..launch(&image, function(arguments)) };
    let message = run_both(&image, &mut Tile::new(Target::Ipu2), &launch).err()?.to_string();
    Some(message.strip_prefix("t.S:2: worker 0: ").unwrap_or_else(|| panic!("{message}")).into())
}

fn assert_fault(code: &str, addresses: [u32; 3], cause: &str) {
    let message = fault(code, addresses).unwrap_or_else(|| panic!("{code} ran at {addresses:x?}"));
    assert!(message.contains(cause), "{code}: {message}");
}

#[test]
fn addresses_must_be_aligned_and_mapped() {
    for (access, bytes) in
        [("ldz16 $m3", 2), ("ld32 $a0", 4), ("st32 $m3", 4), ("ld64 $a0:1", 8), ("st64 $a0:1", 8), ("ld128 $a0:3", 16)]
    {
        let code = format!("{access}, $m0, 0");
        assert_fault(&code, [0x8_0000 + bytes / 2, 0, 0], &format!("the {bytes}-byte access at"));
        for outside in [0, 0x4_C000 - bytes, 0xE_8000, 0x10_0000 + 0x8_0000, bytes.wrapping_neg()] {
            assert_fault(&code, [outside, 0, 0], &format!("there is no memory at {outside:#x}"));
        }
        assert_fault(&code, [0x5_0000 - bytes, 0, 0], "in a bank that holds code");
        assert_eq!(fault(&code, [0xE_8000 - bytes, 0, 0]), None);
    }
    assert_eq!(fault("ld32 $m3, $m0, 0", [0x5_0000, 0, 0]), None);
    assert_fault("ld128 $a0:3, $m0, 0", [0x7_FFF0, 0, 0], "must be in interleaved memory");
}

#[test]
fn two_accesses_must_be_in_different_banks() {
    let pairs = [
        (0x6_0000, 0x6_3FF8, true),
        (0x6_3FF8, 0x6_4000, false),
        (0x7_FFF8, 0x8_0008, false),
        (0x8_0000, 0x7_C000, false),
        (0x8_0000, 0x8_0008, false),
        (0x8_0000, 0x8_7FF0, true),
        (0x8_0008, 0x8_4008, true),
        (0x8_0000, 0x8_8000, false),
    ];
    for (first, second, conflicts) in pairs {
        for (code, addresses) in [
            ("ld2x64pace $a0:1, $a2:3, $m4:5+=, $mzero, 0", [first, second, 0]),
            ("ldst64pace $a0:1, $a2:3, $m4:5+=, $mzero, 0", [first, 0, second]),
            ("ld2xst64pace $a0:3, $a2:3, $m4:5+=, $mzero, 0", [first, 0xA_0000, second]),
            ("ldd16a64 $a0:1, $m0++, $m1, $m2@", [first, second, 0]),
        ] {
            let expected = format!("bank conflict: {first:#x} and {second:#x} are in one bank, in `");
            assert_eq!(fault(code, addresses).map(|message| message.starts_with(&expected)), conflicts.then_some(true));
        }
    }
    let code = "ld2xst64pace $a0:3, $a2:3, $m4:5+=, $mzero, 0";
    assert_fault(code, [0x8_0000, 0x6_0000, 0x6_4000], "0x60000 must be in interleaved memory");
    assert_fault(code, [0x6_0000, 0x8_0000, 0x8_0010], "bank conflict");
}

#[test]
fn exceptions_trap_when_asked_to() {
    assert_fault("f32div $a0, $a0, $a0", [0; 3], "trap: invalid operation");
    assert_fault("f32ln $a0, $a0", [0; 3], "trap: division by zero");
    assert_fault("or $a0, $a0, 0x47800000; f32tof16 $a0, $a0", [0; 3], "trap: overflow");
    assert_fault("setzi $a0, 0x7C01; f16v2cmpeq $a0, $a0, $a1", [0; 3], "trap: invalid operation");
    assert_fault("setzi $a0, 0x7E00; f16v2add $a0, $a0, $a1", [0; 3], "trap: invalid operation");
    assert_eq!(fault("uput $FP_CTL, $azero; f32div $a0, $a0, $a0", [0; 3]), None);
}

#[test]
fn what_cannot_run_is_named() {
    for (code, cause) in [
        ("f16v4sisoamp $a0:1, $a0:1, $a2:3, 4", "this flag value is not modelled"),
        ("f32sisoslic $a0:1, $a0, $a2:3, 0", "SLIC on `f32` is not modelled"),
        ("get $m0, 200", "reading this control register is not modelled"),
        ("uput $FP_STS, $a0", "writing this control register is not modelled"),
        ("f32v2aop $a0:1, $a0:1, 1", "this flag value is not modelled"),
        ("f32int $a0, $a0, 7", "no such rounding mode"),
        ("mov $a0, $a9", "reads a register that holds nothing"),
        ("ld2x64pace $azeros, $azeros, $m4:5+=, $mzero, 0", "destinations of a dual load must differ"),
        ("trap 0", "`trap` stops the context"),
        (".supervisor; runall $m0, $m0, 0; .worker", "this kind of context cannot run it"),
        (".allow_invalid_repeat; nop; rpt 1, 0; nop; nop", "the body of an `rpt`"),
        ("br $m0", "there is no instruction at 0x4c002"),
        ("bri 1f + 64; 1:", "there is no instruction at"),
        ("exitz $mzero", "a function must return"),
    ] {
        assert_fault(code, [0x4_C002, 0, 0], cause);
    }
    for code in ["f8v2tof16 $a0, $a1", "f16v2tof8 $a0, $a1", "f16v8tof8 $a4:5, $a0:3"] {
        let image = image_for(Target::Ipu21, code);
        let fault = run_both(&image, &mut Tile::new(Target::Ipu21), &launch(&image, Mode::Vertex)).unwrap_err();
        assert!(fault.to_string().contains("8-bit floating point is not modelled"), "{fault}");
    }
    let image = image("nop");
    let fault = run_both(&image, &mut Tile::new(Target::Ipu2), &launch(&image, Mode::Vertex)).unwrap_err();
    assert_eq!(fault.to_string(), "0x4c004: worker 0: there is no instruction at 0x4c004");
}

#[test]
fn a_fault_names_the_worker_that_had_it() {
    let image =
        image("get $m0, $WSR; and $m0, $m0, 7; cmpeq $m0, $m0, 4\nld32 $m0, $mvertex_base, $m0, 0\nexitz $mzero");
    let fault = run_both(&image, &mut Tile::new(Target::Ipu2), &launch(&image, Mode::MultiVertex)).unwrap_err();
    let expected = "t.S:2: worker 4: the 4-byte access at 0x54001 is misaligned, in `ld32 $m0, $mvertex_base, $m0, 0`";
    assert_eq!(fault.to_string(), expected);
}

#[test]
fn the_step_limit_is_exact() {
    let run = |code, step_limit| {
        let image = image(code);
        let (launch, mut tile) = (Launch { step_limit, ..launch(&image, Mode::MultiVertex) }, Tile::new(Target::Ipu2));
        [Simulator::new(&image).run(&mut tile, &launch), Jit::new(&image).unwrap().run(&mut tile, &launch)]
            .map(|result| result.map(|outcome| outcome.slots()).map_err(|fault| fault.kind))
    };
    for endless in [
        "bri start",
        "setzi $m0, start; br $m0",
        "call $m0, start",
        "1: get $m0, $PC; br $m0",
        "nop; rpt 9, 0; {nop; fnop}; bri start",
    ] {
        assert_eq!(run(endless, 1000), [(); 2].map(|()| Err(FaultKind::StepLimit(1000))), "{endless}");
    }
    let counted = "nop; rpt 97, 0; {nop; fnop}; exitz $mzero";
    assert_eq!(run(counted, 100), [Ok(100), Ok(100)]);
    assert_eq!(run(counted, 99), [(); 2].map(|()| Err(FaultKind::StepLimit(99))));
}

#[test]
fn a_launch_that_does_not_fit_the_tile_is_refused() {
    let refused = |target, worker_bases| {
        let image = image_for(target, "exitz $mzero");
        let launch = Launch { worker_bases, ..launch(&image, Mode::Vertex) };
        matches!(
            run_both(&image, &mut Tile::new(Target::Ipu1), &launch).map_err(|fault| fault.kind),
            Err(FaultKind::BadLaunch(_))
        )
    };
    assert!(!refused(Target::Ipu1, super::WORKER_BASES));
    assert!(refused(Target::Ipu2, super::WORKER_BASES));
    assert!(refused(Target::Ipu1, [0x7_FFF8; 6]));
}

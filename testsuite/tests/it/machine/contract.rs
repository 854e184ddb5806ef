//! The simulator's checks of a contract: what they catch, and what they must let through.

use super::{STATE, convention, image, launch};
use codelet_backend_ipu::simulator::Simulator;
use codelet_ir::signature::{Access, Convention, Slot};
use codelet_ir::target::Target;
use codelet_ir::types::Type;
use codelet_machine::{Buffer, Contract, Launch, Mode, Tile};

/// The message from `code`, on line 2. `$m0` is 4 bytes below `x`, a 10-byte input; `$m1` is `y`, a 10-byte output.
fn run(mode: Mode, code: &str) -> Option<String> {
    let image = image(&format!("setzi $m0, 0x60000; setzi $m1, 0x64000\n{code}\nexitz $mzero"));
    let buffer = |name: &str, address, size, access| Buffer { name: name.into(), address, size, access };
    let buffers = vec![
        buffer("y", 0x6_4000, 10, Access::Out),
        buffer("x", 0x6_0004, 10, Access::In),
        buffer("the same x", 0x6_0004, 6, Access::In),
        buffer("empty", 0x6_8000, 0, Access::Out),
        buffer("state", STATE, 4, Access::In),
    ];
    let launch =
        Launch { contract: Some(Contract { buffers, stack: 16, allows_any_read: false }), ..launch(&image, mode) };
    let mut tile = Tile::new(Target::Ipu2);
    tile.memory.write(0x6_4000, &[0x55; 16]).unwrap();
    let message = Simulator::new(&image).run(&mut tile, &launch).err()?.to_string();
    Some(message.strip_prefix("t.S:2: ").unwrap_or_else(|| panic!("{message}")).into())
}

/// An empty cause means that the code is right.
fn check(mode: Mode, cases: &[(&str, &str)]) {
    for (code, cause) in cases {
        match run(mode.clone(), code) {
            None => assert!(cause.is_empty(), "{code} passed"),
            Some(message) => assert!(!cause.is_empty() && message.contains(cause), "{code}: {message}"),
        }
    }
}

#[test]
fn stores_stay_inside_the_outputs() {
    check(
        Mode::Vertex,
        &[
            ("st64 $azeros, $m1, 0", ""),
            (
                "st32 $mzero, $m1, 2",
                "worker 0: the store to 0x6400a is outside the outputs (0 bytes past the end of `y`)",
            ),
            ("ld32 $a0, $m1, 2; sort4x16hi $a0, $azero, $a0; st32 $a0, $m1, 2", ""),
            ("ld32 $a0, $m1, 3; st32 $a0, $m1, 3", "outside the outputs"),
            ("ld64 $a0:1, $m1, 1; st64 $a0:1, $m1, 1", "the store to 0x6400c"),
            ("st32 $mzero, $m0, 3", "`x`"),
            ("st32 $mzero, $mvertex_base, 0", "(byte 0 of `state`)"),
            ("setzi $m2, 0x68000; st32 $mzero, $m2, 0", "`empty`"),
            ("st32 $m5, $mworker_base, 11; sub $m2, $mworker_base, 16; st32 $m5, $m2, 0", ""),
            ("st32 $m0, $mworker_base, 12", "past the end of stack and scratch of worker 0"),
            ("sub $m2, $mworker_base, 20; st32 $m0, $m2, 0", "bytes before stack and scratch"),
        ],
    );
}

#[test]
fn loads_stay_within_the_allowance() {
    check(
        Mode::Vertex,
        &[
            ("ld64 $a0:1, $m0, 0; ldz16 $m2, $m0, 18", ""),
            (
                "ldz8 $m2, $m0, 38",
                "the load from 0x60026 is beyond the 24-byte over-read allowance (it reaches 25 bytes past the end of `x`)",
            ),
            ("ld64 $a0:1, $m0, 4", "over-read allowance"),
            ("sub $m0, $m0, 1; ldz8 $m2, $m0, 0", "5 bytes before"),
            ("setzi $m2, 0x68000; ld64 $a0:1, $m2, 2", ""),
        ],
    );
}

#[test]
fn undefined_bits_may_be_carried_and_masked() {
    check(
        Mode::Vertex,
        &[
            ("ld32 $a0, $m0, 3; f16tof32 $a1, $a0; sort4x16lo $a0, $a0, $azero; f16v2add $a0, $a0, $a0", ""),
            ("ld64 $a0:1, $m0, 0; roll32 $a0:1, $a0:1, $azeros; f32v2add $a0:1, $a0:1, $a0:1", ""),
            ("ld64 $a0:1, $m0, 0; f32v2mul $a0:1, $a1:B, $azeros", ""),
            ("ld32 $a0, $m0, 3; f16v4mul $a0:1, $a0:BL, $azeros", ""),
            ("get $m2, $WSR; and $m2, $m2, 7; brnz $m2, start", ""),
            ("shl $m2, $m5, 8; or $m2, $m2, 1; brz $m2, start; and $m2, $m2, 255; st32 $m2, $m1, 0", ""),
            ("xor $m5, $m5, $m5; st32 $m5, $m1, 0", ""),
            ("st32 $m0, $mworker_base, 0; ld64 $a0:1, $mworker_base, 0; st32 $a0, $m1, 0", ""),
            (
                "uput $TAS, $azero; f32v2axpy $a0:1, $azeros, $azeros; f32v2axpy $a0:1, $azeros, $azeros; st64 $a0:1, $m1, 0",
                "",
            ),
            (
                "f16v2gina $a0, $azero, 0; f16v2gina $a0, $azero, 0; f16v2gina $a0, $azero, 0; f16v2gina $a0, $azero, 0; f32mac $azero, $azero",
                "",
            ),
            ("setzi $a0, 8; uput $FP_CLR, $a0; f16v4gacc $a0:1; st64 $a0:1, $m1, 0", ""),
            ("tapack $m2:3, $m5, $m6, $m1; st64pace $azeros, $m2:3+=, $m7, 0", ""),
            ("movnz $m5, $m0, $m1; st32 $m5, $m1, 0", ""),
        ],
    );
}

#[test]
fn undefined_bits_may_not_be_used() {
    let arithmetic = "an unset or over-read value reaches float arithmetic";
    check(
        Mode::Vertex,
        &[
            ("f32add $a0, $a1, $azero", arithmetic),
            ("ld32 $a0, $m0, 3; f16v2add $a0, $a0, $azero", arithmetic),
            ("ld32 $a0, $m0, 3; f16v4mul $a0:1, $a0:BU, $azeros", arithmetic),
            ("ld64 $a0:1, $m0, 0; f32v2cmpeq $a0:1, $azeros, $a0:1", arithmetic),
            ("zero $a0:1; zero $a2; f32v4tof16 $a0:1, $a0:3", arithmetic),
            ("f32v2axpy $azeros, $azeros, $azeros", arithmetic),
            ("f32mac $azero, $azero", arithmetic),
            ("st32 $m5, $mworker_base, 0; ld32 $a0, $mworker_base, 0; f32sqrt $a0, $a0", arithmetic),
            ("ld32 $m2, $m0, 3; st32 $m2, $m1, 1", "reaches an output (byte 6 of `y`)"),
            ("ld32 $m2, $mworker_base, 3; st32 $m2, $m1, 0", "reaches an output"),
            ("uput $TAS, $azero; f16v4mix $a0:1, $azeros, $azeros; st32 $a1, $m1, 0", "reaches an output"),
            ("f32v2gina $a0:1, $azeros, 0; st32 $a1, $m1, 0", "reaches an output"),
            ("movnz $m0, $m5, $m1; st32 $m0, $m1, 0", "reaches an output"),
            ("setzi $m2, 32; shr $m2, $m0, $m2; st32 $m2, $m1, 0", "reaches an output"),
            ("ld32 $m2, $m5, 0", "reaches an address"),
            ("get $m2, $WSR; brz $m2, start", "reaches a branch"),
            ("lds16 $m2, $m0, 7; brneg $m2, start", "reaches a branch"),
            ("exitz $m5", "reaches a branch, an exit"),
            ("uput $FP_CTL, $a0", "reaches a control register"),
        ],
    );
}

#[test]
fn an_rpt_count_must_fit() {
    check(
        Mode::Vertex,
        &[
            ("setzi $m2, 0xFFFF; rpt $m2, 0; { nop; fnop }", ""),
            ("setzi $m2, 0x10000; rpt $m2, 0; { nop; fnop }", "the `rpt` count 65536 is above the limit of 65535"),
            ("nop; rpt $m2, 0; { nop; fnop }", "or a count"),
        ],
    );
}

#[test]
fn workers_keep_to_their_own_words() {
    let id = "get $m2, $WSR; and $m2, $m2, 7";
    check(
        Mode::MultiVertex,
        &[
            (&format!("{id}; cmpult $m3, $m2, 2; brz $m3, 1f; stm32 $m2, $m1, $m2; stm32 $m3, $m1, $m2; 1:"), ""),
            (
                &format!("{id}; cmpult $m3, $m2, 3; brnz $m3, 1f; st32 $mzero, $m1, 1; 1:"),
                "worker 4: worker 3 also wrote the word at 0x64004 (byte 4 of `y`)",
            ),
            ("setzi $m2, 0x54800; st32 $mzero, $m2, 0", "worker 1: the store to 0x54800 is outside"),
        ],
    );
}

#[test]
fn a_function_keeps_its_convention() {
    let result = Some((Type::U8, Slot::Main(2)));
    let convention = Convention {
        preserves_main: 1 << 7,
        preserves_aux: 1 << 6,
        scratch: 3..7,
        has_stack: true,
        result,
        ..convention()
    };
    check(
        Mode::Function { convention, arguments: vec![(Slot::Main(3), 1), (Slot::Stack(0), 2)] },
        &[
            ("ld32 $m2, $sp, 0; st32 $m7, $mworker_base, 6; zero $m7; ld32 $m7, $mworker_base, 6; br $m10", ""),
            ("sub $sp, $sp, 16; st32 $m3, $sp, 0; add $sp, $sp, 16; shl $m2, $m2, 8; br $m10", ""),
            ("zero $m2; zero $m7; br $m10", "the calling convention preserves $m7, but it has changed"),
            ("zero $m2; zero $a6; br $m10", "preserves $a6"),
            ("zero $m2; sub $sp, $sp, 8; br $m10", "preserves $m11"),
            ("st32 $m3, $mworker_base, 2", "outside the outputs"),
            ("st32 $m3, $mworker_base, 7", "outside the outputs"),
            ("br $m10", "reaches the function's result"),
        ],
    );
}

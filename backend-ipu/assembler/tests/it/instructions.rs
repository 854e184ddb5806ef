use crate::*;
use codelet_ir::isa::{Immediate, Instr, Lane, Mode, Opcode, Operand, OperandForm, Reg};
use codelet_ir::target::Target;

/// One of each shape of operands, with the lane that it runs on. Each prints as it is written.
#[test]
fn forms_have_their_lanes() {
    let main = "add $m0, $m1, $m2 | add $m0, $m1, -32768 | add $m0, $m1, 0xffff | sub $m0, 7, $m1 | mul $m0, $m1, -3
        cmpult $m0, $m1, 0xffff | shl $m0, $m1, 31 | xnor $m0, $m1, $m2 | popc $m0, $m1 | movnz $m0, $m1, $m2
        and $m0, $m1, 4095 | or $m0, $m1, 0xfff00000 | setzi $m11, 0xfffff | roll8l $m0, $m1, $m2 | swap8 $m0, $m1
        sort4x16lo $m0, $m1, $m2 | atom $m0, $a1 | tapack $m2:3, $m0, $m1, $mzero | ldz8 $m0, $m1, $m2, 4095
        lds16step $m0, $m1, $m2+=, -128 | ldb16 $a0, $m1, $m2, $m3 | ld32 $a0, $mvertex_base, 1
        ld64step $azeros, $mzero, $m0+=, $m1 | ld128 $a4:7, $m0, 0 | st32 $m0, $mworker_base, 3 | st32 $a0, $m0, $m1, $m2
        st64step $a6:7, $m0, $m1+=, 127 | stm32 $m0, $m1, $m2 | stm32step $m0, $m1+=, $m2
        ld2x64pace $a0:1, $a2:3, $m0:1+=, $m2, 15 | ld64b16pace $a0:1, $a2, $m0:1+=, $m2, 0
        ldst64pace $a0:1, $a0:1, $m0:1+=, $m2, 6 | ld2xst64pace $a0:3, $a4:5, $m0:1+=, $m2, 63
        st64pace $a0:1, $m0:1+=, $m2, 1 | ld64a32 $a0:3, $m0++, $m1, $m2 | ldb16b16 $a0:1, $m0, $m1++, $m2>>
        ldd16a32 $a0, $m0++, $m1, $m2@ | br $m10 | get $m0, $WSR | exitz $mzero | trap 15 | nop";
    let aux = "andc $a0, $a1, 0x80000000 | and $a0, $a1, 4095 | not64 $a0:1, $a2:3 | roll32 $a0:1, $a2:3, $a4:5
        setzi $a0, 1 | roll16 $a0, $a1, $a2 | sort4x16lo $a0, $a1:BU, $a2 | sort4x16hi $a0, $a1:BL, $a2
        f32div $a0, $a1, $a2 | f32clamp $a0, $a1, $a2:3 | f32int $a0, $a1, 4 | f32v2sub $a0:1, $a15:B, $a2:3
        f16v2cmpge $a0, $a1:BU, $a2 | f16v4mul $a0:1, $a2:BL, $a4:5 | f16v4clamp $a0:1, $a2:3, $a4 | f16v4class $a0, $a2:3
        f16v2tof32 $a0:1, $a2 | f32v4tof16 $a0:1, $a4:7 | f32v2axpy $azeros, $a0:1, $a2:3 | f32mac $a0, $a1
        f16v8sqacc $a0:3 | f32v2gina $a0:1, $azeros, 0 | f16v4gacc $a0:1 | f16v4sisoamp $a0:1, $a2:3, $a4:5, 1
        f32v2rmask $a0:1, $a2:3, $a4 | urand64 $a0:1 | uput $TAS, $a0 | uget $a0, $FP_STS | mov $a0:1, $a2:3 | fnop";
    for (list, lane) in [(main, Lane::Main), (aux, Lane::Aux)] {
        for text in list.split(['|', '\n']).map(str::trim) {
            let image = image(text);
            assert_eq!(slots(&image), [text]);
            let instr = &image.code[&0x4C000].ops().next().unwrap().instr;
            assert_eq!((instr.lane(), instr.form().unwrap().lane), (lane, lane), "{text}");
        }
    }
}

#[test]
fn every_form_in_the_table_assembles_from_its_own_spelling() {
    for &opcode in Opcode::ALL {
        for form in opcode.forms() {
            let operand = |(position, form): (usize, &OperandForm)| match *form {
                OperandForm::Reg(reg) => {
                    let group = Reg::new(reg.file, position as u8 * reg.width % 8, reg.width);
                    reg.broadcast.map_or(Operand::Reg(group), |kind| Operand::Broadcast(group, kind))
                }
                OperandForm::Imm(Immediate::Code) => Operand::Imm(0),
                OperandForm::Imm(Immediate::High12) => Operand::Imm(-1 << 20),
                OperandForm::Imm(_) => Operand::Imm(1),
            };
            let instr = Instr::new(opcode, form.operands.iter().enumerate().map(operand));
            let mode = if form.mode == Mode::Supervisor { ".supervisor" } else { ".worker" };
            let text = format!(".allow_invalid_repeat\n{mode}\n{instr}");
            for target in Target::ALL {
                let assembled = assemble_with(&text, &Options { target, ..Options::default() });
                let found = assembled.ok().map(|done| done.image.code.into_values().next().unwrap());
                assert_eq!(
                    found.map(|bundle| bundle.ops().next().unwrap().instr.clone()),
                    form.exists_on(target).then(|| instr.clone())
                );
            }
        }
    }
}

#[test]
fn generations_differ() {
    let accepted =
        |text| Target::ALL.map(|target| assemble_with(text, &Options { target, ..Options::default() }).is_ok());
    assert_eq!(accepted("sort4x16hi $a0, $a1:BL, $a2"), [false, true, true]);
    assert_eq!(accepted("roll8l $a0, $a1, $a2"), [false, false, true]);
    assert_eq!(accepted("uput $FP_SCL, $a0"), [false, false, true]);
    assert_eq!(accepted(".supervisor; put $FP_INFMT, $m0"), [false, false, true]);
    assert_eq!(accepted("f8v4tof16 $a0:1, $a2"), [false, false, true]);
}

#[test]
fn aliases_expand() {
    let cases: [(&str, &[&str]); 23] = [
        ("sub $m0, $m1, 5", &["add $m0, $m1, -5"]),
        ("subs $m0, -5, $m1", &["sub $m0, -5, $m1"]),
        ("maxz $m0, $m1, 65535", &["max $m0, $m1, 0xffff"]),
        ("mov $m0, $a1", &["atom $m0, $a1"]),
        ("movz $m0, $m1, $m2", &["movnz $m0, $m1, $m2"]),
        ("zero $a2:3", &["mov $a2:3, $azeros"]),
        ("zero $sp", &["or $m11, $mzero, $mzero"]),
        ("swap16 $lr, $fp", &["roll16 $m10, $m9, $m9"]),
        ("ld32 $bp, $m12, $m15, 2", &["ld32 $m8, $mworker_base, 2"]),
        ("ld32 $a0, $m1, $azero, 2", &["ld32 $a0, $m1, 2"]),
        ("get $a0, $FP_CTL; put $FP_CLR, $a0", &["uget $a0, $FP_CTL", "uput $FP_CLR, $a0"]),
        ("put $FP_CTL, $m0", &["put $VERTEX_BASE, $m0"]),
        ("f16v4add $a0:1, $a2:B, $a4:5", &["f16v4add $a0:1, $a2:BL, $a4:5"]),
        ("ldconst $m0, 0x12345", &["setzi $m0, 0x12345"]),
        ("ldconst $a0, -1", &["setzi $a0, 0xfffff", "or $a0, $a0, 0xfff00000"]),
        ("ldconst $a0, -2.0h; setzi $a1, infh", &["setzi $a0, 0xc000", "setzi $a1, 0x7c00"]),
        ("f32v2add $ap1, $ap7, $apzero", &["f32v2add $a2:3, $azeros, $azeros"]),
        ("ld128 $aq1, $m0, 0; ld128 $aq15, $m0, 0", &["ld128 $a4:7, $m0, 0", "ld128 $a12:15, $m0, 0"]),
        ("strap", &["put 255, $mzero"]),
        ("f16v4sisov2slic $a0:1, $a2:3, $a4:5, 63", &["f16v4sisoslic $a0:1, $a2:3, $a4:5, 63"]),
        (".set $n, 50; get $m1, $n; setzi $m0, $late; .set $late, 4", &["get $m1, 50", "setzi $m0, 4"]),
        ("bri 3", &["bri 12"]),
        ("ADD $m0, $m1, 'a'", &["add $m0, $m1, 97"]),
    ];
    for (text, expanded) in cases {
        assert_eq!(code(text), expanded);
    }
}

#[test]
fn wrong_operands_are_refused() {
    assert_refused(&[
        ("frob $m0", "unknown instruction"),
        ("add $m0, $m1", "takes 3 operands"),
        ("add $m0, $m1, 65536", "-32768..=65535"),
        ("add $m0, $m1, 0xffffffff", "too large"),
        ("adds $m0, $m1, 32768", "-32768..=32767"),
        ("sub $m0, $m1, 32768", "cannot take"),
        ("sub $m0, $m1, -32768", "cannot take"),
        ("mul $m0, $m1, 32768", "cannot take"),
        ("cmpult $m0, $m1, -1", "cannot take"),
        ("cmpne $m0, $m1, 1", "expected $mN"),
        ("xor $m0, $m1, 1", "expected $mN"),
        ("and $m0, $m1, 0x80000000", "cannot take"),
        ("or $m0, $m1, 0x1000", "cannot take"),
        ("setzi $m0, 1 << 20", "cannot take"),
        ("add $a0, $a1, $a2", "expected $mN"),
        ("mov $a0, $m0", "through memory"),
        ("ld32 $m0, $m1, -1", "0..=4095"),
        ("ld32 $m0, $m1, later\n.set later, 1", "must be a constant"),
        ("ld32step $m0, $m1, $m2+=, 128", "-128..=127"),
        ("ld32step $m0, $m1, $m2, 1", "needs the suffix `+=`"),
        ("ld32 $m0, $m1, $m2+=, 1", "takes no suffix"),
        ("ldd16a32 $a0, $m0+=, $m1, $m2@", "needs the suffix `++`"),
        ("st32 $m0, $m1, $m2, $m3", "0..=4095"),
        ("ld64 $m0:1, $m2, 0", "expected $aN:N+1"),
        ("ld64 $a1:2, $m2, 0", "even number"),
        ("ld128 $a2:5, $m2, 0", "multiple of 4"),
        ("ld64 $ap16, $m0, 0", "not a register"),
        ("cmpult $m0, $m0, late; .set late, 65536", "0..=65535"),
        ("add $m16, $m0, 1", "not a register"),
        ("f32v2max $a0:1, $a2:B, $a4:5", "cannot take"),
        ("f32v2add $a0:1, $a2:3, $a4:B", "cannot take"),
        ("f32v2add $a0:1, $azero:B, $a4:5", "`$a15`"),
        ("bri 1 << 19", "cannot take"),
        ("bri $m0", "expected label"),
        ("ldconst $m0, 1 << 32", "32 bits"),
        ("x: ldconst $m0, x", "must be a constant"),
        (".align 8; nop; rpt 4096, 0", "0..=4095"),
    ]);
}

#[test]
fn modes_select_instructions_and_control_registers() {
    assert_refused(&[
        ("runall $m0, $m1, 0", "`.supervisor`"),
        ("get $m0, $FP_ICTL", "`.supervisor`"),
        (".supervisor; f32add $a0, $a0, $a0", "`.worker`"),
        (".supervisor; ld64 $a0:1, $m0, 0", "`.worker`"),
        (".supervisor; exitz $mzero", "`.worker`"),
        (".supervisor; get $m0, $WSR", "`.worker`"),
    ]);
    assert_eq!(code(".allow_invalid_execution_mode; sync 2"), ["sync 2"]);
    assert_eq!(
        code(".supervisor; put $CWEI_1_2, $m0; s: run $m0, $m1, s"),
        ["put $REPEAT_END, $m0", "run $m0, $m1, 1"]
    );
}

#[test]
fn bundles_follow_the_lane_rules() {
    assert_eq!(code("{ br $lr\n  uput $TAS, $a0 } { nop; fnop; }"), ["{ br $m10 ; uput $TAS, $a0 }", "{ nop ; fnop }"]);
    assert_eq!(code(".allow_optimizations\n{ fnop; nop }"), ["{ nop ; fnop }"]);
    assert_eq!(code(".warn_on_invalid_bundles\n{ exitz $m0; fnop }"), ["{ exitz $m0 ; fnop }"]);
    assert_refused(&[
        ("{ fnop; nop }", "main lane"),
        ("{ nop; nop }", "aux lane"),
        ("{ nop }", "two instructions"),
        ("{ }", "two instructions"),
        ("{ nop; fnop; fnop }", "third"),
        ("{ nop; fnop", "no `}`"),
        ("nop }", "closes no bundle"),
        ("{ exitz $mzero; fnop }", "cannot be bundled"),
        ("{ ldconst $m0, 1; fnop }", "inside a bundle"),
        ("{ ld64 $a0:1, $m0, 0; setzi $a1, 0 }", "both halves of the bundle write $a1"),
        ("{ ld64 $azeros, $m0, 0; f32v2axpy $azeros, $a0:1, $a2:3 }", "both halves"),
    ]);
}

#[test]
fn rpt_bodies_are_aligned_plain_bundles() {
    let body = "1: { nop; fnop }; { nop; fnop }; 2:";
    let head = |text: &str| code(&format!("{text}\n{body}")).into_iter().find(|slot| slot.contains("rpt")).unwrap();
    assert_eq!(head(".align 8; nop; rpt $m0, (2f - 1f) / 8 - 1"), "rpt $m0, 1");
    assert_eq!(head(".align 8; { rpt 4095, 1; fnop }"), "{ rpt 4095, 1 ; fnop }");
    assert_eq!(head(".allow_optimizations; nop; { rpt 2, 1; fnop }"), "rpt 2, 1");
    assert_eq!(head(".allow_optimizations; { rpt 2, 1; fnop }"), "{ rpt 2, 1 ; fnop }");
    assert_eq!(head(".allow_invalid_repeat; rpt 2, 1"), "rpt 2, 1");
    assert_refused(&[
        ("nop; rpt 2, 0; { nop; fnop }", "`.align 8`"),
        (".align 8; rpt 2, 0; { nop; fnop }", "with `fnop`"),
        (".align 8; nop; { rpt 2, 0; fnop }; { nop; fnop }", "put a `nop`"),
        (".align 8; nop; rpt 2, 0\nnop; nop", "t.S:2: an `rpt` body holds only bundles"),
        (".align 8; nop; rpt 2, 0; { br $m0; fnop }", "control instruction"),
        (".align 8; nop; rpt 2, 0; { nop; uput $TAS, $a0 }", "system instruction"),
        (".align 8; nop; rpt 2, 1; { nop; fnop }", "past the end"),
        (".align 8; nop; rpt 2, (2f - 1f) / 8 - 1; 1: .rept 257; { nop; fnop }; .endr; 2:", "not 257"),
    ]);
}

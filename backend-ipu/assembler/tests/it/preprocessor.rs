use crate::*;

#[test]
fn macros_expand_by_the_rules_of_c() {
    let cases: [(&str, &[u8]); 12] = [
        ("#define A B + 1\n#define B 2\n.byte A\n#undef B\n#define B 5\n.byte A", &[3, 6]),
        ("#define ADD(x, y) (x + y)\n.byte ADD(ADD(1, 2), (3))\n.byte ADD(4,\n 5)", &[6, 9]),
        (".set x, 4\n#define x x + 1\n.byte x", &[5]),
        (".set a, 1\n.set b, 2\n#define a b\n#define b a\n.byte a, b", &[1, 2]),
        (".set f, 7\n#define f(x) x\n.byte f, f(8)", &[7, 8]),
        ("#define G F\n#define F(x) x * 2\n.byte G(4)", &[8]),
        (
            "#define CAT(a, b) a ## b\n#define XCAT(a, b) CAT(a, b)\n#define N 2\n#define N1 9\n.byte CAT(N, 1), XCAT(N, 1), CAT(, 3)",
            &[9, 21, 3],
        ),
        ("#define S(x) #x\n#define Q 1\n.ascii S(Q  \"b\"), \"Q\"", b"Q \"b\"Q"),
        ("#define L(first, ...) .byte first , ## __VA_ARGS__\nL(1)\nL(2, 3, 4)", &[1, 2, 3, 4]),
        ("#define LONG 1 + \\\n 2\n.byte LONG, __LINE__, __COUNTER__, __COUNTER__", &[3, 3, 0, 1]),
        (".byte 1 /* , 2\n , 3 */ , 4 // , 5\n# it's a comment\n.byte 6 # and that's one; .byte 7", &[1, 4, 6]),
        (".ascii \"//;#\"", b"//;#"),
    ];
    for (text, bytes) in cases {
        assert_eq!(data(text), bytes, "{text}");
    }
    assert_eq!(
        code("#define sum a2:3\n#define at m4\nld64step $sum, $mzero, $at+=, 1"),
        ["ld64step $a2:3, $mzero, $m4+=, 1"]
    );
}

#[test]
fn conditions_use_c_precedence() {
    let holds = |test: &str| data(&format!("#define ONE 1\n#if {test}\n.byte 1\n#else\n.byte 0\n#endif")) == [1];
    for test in [
        "defined ONE && defined(__IPU__)",
        "1 + 1 << 1 == 4",
        "(2 > 1) == 1",
        "ONE ? 3 : 1 / 0",
        "-8 >> 1 == -4",
        "1uL || 1 / 0",
    ] {
        assert!(holds(test), "{test}");
    }
    for test in ["UNKNOWN", "0 && 1 / 0", "2 & 2 == 2", "__IPU_ARCH_VERSION__ != 2", "__has_include(\"none.h\")"] {
        assert!(!holds(test), "{test}");
    }
    assert_eq!(
        data("#if 0\n#if 1 / 0\n#error no\n#endif\n#elif 1\n.byte 1\n#elif 1\n.byte 2\n#else\n.byte 3\n#endif"),
        [1]
    );
    assert_eq!(data("#ifndef X\n.byte 1\n#endif\n#ifdef X\n.byte 2\n#endif"), [1]);
}

#[test]
fn stand_in_headers_follow_the_target() {
    let text = "#include <poplar/TileConstants.hpp>\n#include \"poplar/AvailableVTypes.h\"
        setzi $m0, TMEM_REGION0_BASE_ADDR\nsetzi $m1, CSR_W_REPEAT_COUNT__VALUE__MASK
        #ifdef VECTOR_AVAIL_SCALED_PTR64\nsetzi $m2, N\n#endif";
    assert_eq!(code(text), ["setzi $m0, 0x4c000", "setzi $m1, 0xffff"]);
    let options = Options {
        target: codelet_ir::target::Target::Ipu1,
        defines: vec![("N".into(), "3".into())],
        ..Options::default()
    };
    assert_eq!(
        slots(&assemble_with(text, &options).unwrap().image),
        ["setzi $m0, 0x40000", "setzi $m1, 4095", "setzi $m2, 3"]
    );
}

#[test]
fn an_error_names_its_macros_and_includes() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::create_dir(folder.path().join("sub")).unwrap();
    std::fs::write(
        folder.path().join("sub/outer.h"),
        "#pragma once\n#include \"inner.h\"\n.macro OUTER r\nINNER \\r\n.endm",
    )
    .unwrap();
    std::fs::write(folder.path().join("sub/inner.h"), "\n.macro INNER r\n  add \\r, $m0, 1\n.endm\n").unwrap();
    std::fs::write(folder.path().join("body.h"), "nop\nOUTER $a0\n").unwrap();
    let options = Options { include_dirs: vec![folder.path().into()], ..Options::default() };
    let error =
        assemble_with("#include <sub/outer.h>\n#include <sub/outer.h>\n#include \"body.h\"", &options).unwrap_err();
    assert_eq!(
        error.to_string().replace(&format!("{}/", folder.path().display()), ""),
        "sub/inner.h:3: `add` cannot take $a0 there: expected $mN
  | add $a0, $m0, 1
  in `INNER`, used at sub/outer.h:4
  in `OUTER`, used at body.h:2
  included from t.S:3"
    );
}

#[test]
fn mistakes_are_refused_at_their_line() {
    assert_refused(&[
        ("\n#error not for this target", "t.S:2: #error not for this target"),
        ("#include \"none.h\"", "cannot find \"none.h\""),
        ("#include", "expected \"FILE\""),
        ("\n#if 1\nnop", "t.S:2: this `if` has no `endif`"),
        ("#endif", "no `if`"),
        ("#if 1\n#else\n#else\n#endif", "follows the `else`"),
        ("#if 1 +\n#endif", "expected an expression"),
        ("#if 1 / 0\n#endif", "division by zero"),
        ("#define F(a, b) a\nnop\nF(1)", "t.S:3: macro `F` takes 2 arguments, not 1"),
        ("#define F(a) a\nF(1\nnop", "t.S:2: macro `F` is never given its closing"),
        ("#define F(a, a) a", "repeated"),
        ("#define F ## x", "cannot start"),
        ("nop\n/* open\n", "t.S:2: this comment is never closed"),
        ("#define A \\\n 1\n/*\n*/\nfrob", "t.S:5:"),
    ]);
}

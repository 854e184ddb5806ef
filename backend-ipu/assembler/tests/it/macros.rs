use crate::*;

#[test]
fn arguments_bind_by_position_name_and_default() {
    let call = |arguments: &str| data(&format!(".macro M a, b=2 c = 3\n.byte \\a, \\b, \\c\n.endm\nM {arguments}"));
    assert_eq!(call("1"), [1, 2, 3]);
    assert_eq!(call("4 5 6"), [4, 5, 6]);
    assert_eq!(call("4,,6"), [4, 2, 6]);
    assert_eq!(call("c=9, a=8"), [8, 2, 9]);
    assert_eq!(call("1 + 1 (2 * 2) \"3, 4\""), [2, 4, 3, 4]);
    assert_eq!(data(".macro M a rest:vararg\n.byte \\rest, \\a\n.endm\nM 1, 2, 3"), [2, 3, 1]);
}

#[test]
fn substitution_builds_names() {
    let text = ".macro OP kind, body\n.L\\@: f32\\kind\\()2 $a0, $a1\nbri .L\\@\n\\body\n.endm\nOP exp\nOP log, \"{nop; fnop}\"";
    assert_eq!(code(text), ["f32exp2 $a0, $a1", "bri 0x4c000", "f32log2 $a0, $a1", "bri 0x4c008", "{ nop ; fnop }"]);
    assert_eq!(code(".macro HALF\nfnop\n.endm\n{ nop; HALF }"), ["{ nop ; fnop }"]);
}

#[test]
fn macros_nest_recurse_and_exit() {
    assert_eq!(
        data(".macro DOWN n\n.ifeq \\n\n.exitm\n.endif\n.byte \\n\nDOWN \\n-1\n.endm\nDOWN 3\n.byte 9"),
        [3, 2, 1, 9]
    );
    assert_eq!(
        data(".macro DEF name, v\n.macro \\name\n.byte \\v\n.endm\n.endm\nDEF X, 1\nX\n.purgem X\nDEF X, 2\nX"),
        [1, 2]
    );
    assert_eq!(
        data(".rept 2\n.irp x, 1, 2\n.byte \\x\n.endr\n.endr\n.irpc d, 78\n.byte \\d\n.endr\n.rept 0\nfrob\n.endr"),
        [1, 2, 1, 2, 7, 8]
    );
}

#[test]
fn every_kind_of_condition_chooses() {
    let holds = |test: &str| data(&format!(".set one, 1\n{test}\n.byte 1\n.else\n.byte 0\n.endif")) == [1];
    let pairs = [
        (".if one", ".if one - 1"),
        (".ifeq 0", ".ifne 0"),
        (".ifge 0", ".ifgt 0"),
        (".ifle 0", ".iflt 0"),
        (".ifc a b , a b", ".ifc a, \"a\""),
        (".ifnc, a, a", ".ifnc a,a"),
        (".ifeqs \"a\", \"a\"", ".ifnes \"a\", \"a\""),
        (".ifb", ".ifnb"),
        (".ifdef one", ".ifndef one"),
    ];
    for (yes, no) in pairs {
        assert!(holds(yes) && !holds(no), "{yes} / {no}");
    }
    assert_eq!(data(".if 0\n.if x\n.error \"no\"\n.endif\n.elseif 1\n.byte 1\n.elseif 1\n.byte 2\n.endif"), [1]);
}

#[test]
fn a_condition_sees_the_location_counter() {
    let text = ".macro EVEN\n.if (. - 7b) & 7\nfnop\n.endif\n.endm\n7: EVEN\nnop\nEVEN\nEVEN";
    assert_eq!(code(text), ["nop", "fnop"]);
}

#[test]
fn mistakes_are_refused() {
    assert_refused(&[
        (".macro M a\n.endm\nM 1 2", "too many arguments"),
        (".macro M a:req\n.endm\nM", "needs a value for `a`"),
        (".macro M a\n.endm\nM b=1", "no parameter `b`"),
        (".macro M a\n.endm\nM (1", "without its `)`"),
        (".macro M\n.endm\n.macro M\n.endm", "already defined"),
        (".macro M a:vararg b\n.endm", "follows a `:vararg`"),
        (".macro M\nnop", "no `.endm`"),
        (".rept 2\nnop", "no `.endr`"),
        (".endm", "closes nothing"),
        (".exitm", "outside a macro"),
        (".if 1", "no `endif`"),
        (".else", "no `if`"),
        (".if 1f - .\n.endif\n1:", "must be a constant"),
        (".error \"wrong type\"", "wrong type"),
    ]);
}

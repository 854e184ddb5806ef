//! One small loop of each form, with terms and conditions of every kind and type. The fuzzer's larger programs seldom
//! leave a loop so plain that an idiom takes it with an unusual term.

use codelet_compiler::tile::Options;
use codelet_ir::target::Target;
use codelet_testsuite::case::CaseFile;
use codelet_testsuite::compare::Comparison;
use codelet_testsuite::fuzz::Dice;

use crate::support::{for_each, program_for, rounds};

// A `$` and a letter stand for a choice that `source` makes once for the kernel.
const KERNEL: &str = "vertex V(x: in [$S] $A, z: in [$S; x.len] $A, w: in [$T; x.len] $A, b: in [bool; x.len] $A,
    y: inout [$T; x.len] $A, j: in [u32; x.len], q: in [$T], c: $S, k: $T, d: u32, flag: bool, r: out $T, p: out u32) {
    let mut v: $T = $V;
    let mut at = 0u32;
    $L
    r = v;
    p = at;
}";
const LOOPS: [&str; 8] = [
    "for i in 0..x.len { $B }",
    "for i in 1..x.len { $B }",
    "for i in (0..x.len).rev() { $B }",
    "for i in (0..x.len).step_by(2) { $B }",
    "for row in 0..x.len / 6 { for i in 6 * row..6 * row + 6 { $B } }",
    "v $O= $T(sum(for i in 0..x.len { $E }));",
    "at = u32(any(for i in 0..x.len { $C })) + 2 * u32(all(for i in 0..x.len { $C }));",
    "at = arg$M(for i in 0..x.len { $E });",
];
const BODIES: [&str; 26] = [
    "v $O= $E;",
    "v = $E $O v;",
    "v = $M(v, $E);",
    "v = v * k + $E;",
    "v $O= $E; y[i] = v;",
    "at += u32($C); v $O= $E;",
    "if $E $R v { v = $E; }",
    "if $E $R v { v = $E; at = i; }",
    "let e = $E; if e $R v { v = e; at = i; }",
    "if $C { v $O= $E; }",
    "if $C { v = $E; }",
    "if $C { v = $M($E, v); }",
    "if $C { at += 1; } else { v $O= $E; }",
    "y[i] = $E;",
    "y[i] $O= $E; v $O= y[i];",
    "if $C { y[i] = $E; }",
    "if $C { y[at] = $E; at += 1; }",
    "if $C { continue; } y[i] $O= $E;",
    "y[i] = v; v = $E;",
    "let e = $E; y[i] = e - v; v = e;",
    "if $C { break; } v $O= $E;",
    "if $C { at = i; break; }",
    "let e = $E; if e $R k { at = i; break; }",
    "for h in 0..3u32 { v $O= $E; }",
    "for h in 0..min(i, 4) { y[h] $O= $E; }",
    "for h in 0..min(q.len, 9) { y[i] += q[h] * $E; }",
];
const TERMS: [&str; 9] =
    ["$T(x[i])", "$T(x[i] * z[i])", "$T(x[i] - c)", "$T($U(x[i]))", "w[i]", "$T($C)", "$T(i)", "k", "$T(1)"];
const GUARDED_TERMS: [&str; 9] = [
    "if j[i] < q.len { q[j[i]] } else { k }",
    "if i + 1 < x.len { $T(x[i + 1]) } else { w[i] }",
    "if i >= 2 { w[i - 2] } else { $T(0) }",
    "if i < q.len { q[i] } else { w[i] }",
    "if q.len > 0 { q[0] } else { k }",
    "if flag && q.len > 0 { q[i % q.len] } else { k }",
    "if j[i] != 0 { $T(100 / j[i]) } else { $T(2) }",
    "if z[i] != $S(0) { $T(x[i] / z[i]) } else { k }",
    "if d != 0 { $T(i % d) } else { w[i] }",
];
const CONDITIONS: [&str; 14] = [
    "x[i] $R $S(1)",
    "x[i] $R z[i]",
    "x[i] == z[i]",
    "x[i] != x[i]",
    "!(x[i] $R c)",
    "w[i] $R k",
    "is_finite(f32(x[i]))",
    "b[i]",
    "!b[i]",
    "flag",
    "i % 2 == 0",
    "i < 5",
    "j[i] < q.len && q[j[i]] > k",
    "i + 1 < x.len && x[i + 1] > x[i]",
];
const TYPES: [&str; 12] = ["f32", "f32", "f32", "f16", "f16", "f16", "u32", "i32", "u16", "i16", "u8", "i8"];

fn term(dice: &mut Dice) -> String {
    let mut part = || if dice.chance(25) { dice.pick(&GUARDED_TERMS) } else { dice.pick(&TERMS) };
    let (a, b) = (part(), part());
    match dice.below(8) {
        0 => format!("(if $C {{ {a} }} else {{ {b} }})"),
        1 => format!("{}({a}, {b})", dice.pick(&["min", "max"])),
        2 => format!("(({a}) {} ({b}))", dice.pick(&["+", "-", "*"])),
        _ => format!("({a})"),
    }
}

fn condition(dice: &mut Dice) -> String {
    let [a, b] = [(); 2].map(|()| dice.pick(&CONDITIONS));
    if dice.chance(75) { a.to_owned() } else { format!("({a}) {} ({b})", dice.pick(&["&&", "||", "&", "^", "=="])) }
}

fn source(dice: &mut Dice) -> String {
    let [input, between, total] = [(); 3].map(|()| dice.pick(&TYPES));
    let operators = ["+", "+", "+", "-", "*", "&", "|", "^"];
    let each = if dice.chance(50) { LOOPS[0] } else { dice.pick(&LOOPS) };
    // Each may bring in only those after it.
    let choices = [
        ("$L", each),
        ("$B", dice.pick(&BODIES)),
        ("$E", &term(dice)),
        ("$C", &condition(dice)),
        ("$V", dice.pick(&["k", "k", "$T(0)", "$T(1)"])),
        ("$O", dice.pick(&operators[..if total.starts_with('f') { 5 } else { 8 }])),
        ("$M", dice.pick(&["min", "max"])),
        ("$R", dice.pick(&["<", "<=", ">", ">="])),
        ("$A", dice.pick(&["align 8", "align 8", ""])),
        ("$S", input),
        ("$U", between),
        ("$T", total),
    ];
    choices.into_iter().fold(KERNEL.to_owned(), |text, (letter, choice)| text.replace(letter, choice))
}

#[test]
fn the_engines_agree_on_small_loops() {
    for_each(&Vec::from_iter(0..rounds(60)), |&seed| {
        let mut dice = Dice(seed);
        let source = source(&mut dice);
        let target = dice.weighted(&[(5, Target::Ipu2), (1, Target::Ipu1)]);
        let options = Options { target, optimise_for_size: dice.chance(15), traps: dice.chance(30) };
        let cases = CaseFile { generated: true, ..CaseFile::default() };
        let problems = Comparison::new(&program_for(&source, options), 0).run(&cases, &|_| true).problems();
        assert!(problems.is_empty(), "{}\n{options:?}\n{source}", problems[0]);
    });
}

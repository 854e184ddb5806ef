//! Each operation on each type, in vector code and in scalar code, on ordinary and special values.

use codelet_ir::arguments::Data;
use codelet_ir::types::Type;
use codelet_testsuite::case::Fill;

use super::{Levels, fields};
use crate::support::{for_each, program};

/// Of elements `a`, `b` and `c` and the member `s`, all of type `T`.
const COMMON: &str = "min(a, b); max(a, s); max(min(a, c), b); a + b; a - s; a * b; clamp(a, b, c); if a < b { c } \
    else { a }; T(a == b); T(a != s); T(a <= b && b > c); T(!(a >= s) || a < c); if a > s { a } else { s }; \
    if a < s { a } else { s }";
const INTEGER: &str = "a & b | c ^ !s; a << b; a >> b; a << s; a >> s; a << 3; a >> 3; (a + b) >> 1; a / 7; a % 10; a \
    / 4; T(count_ones(a)); T(leading_zeros(a)); min(a + b, c); T(u32(a) * u32(b) >> 8); T(i32(a) - i32(b) >> 1); \
    T(min(u16(a) + u16(b), 127)); T(max(i16(a) * i16(s), -100) >> 2); T(i32(a) * 3 + i32(b) > 100)";
const SIGNED: &str = "abs(a); -a; a / -1; a / -3; a % -8; T::MIN / 2 + a / T::MIN";
const FLOAT: &str = "-a; abs(a); a / b; a * s + b; (a + b) * (a - c); max(a, 0.0); min(a, 0.0); max(-0.0, a); min(a, \
    2.0); clamp(a, 0.0, 1.0); clamp(a, -abs(s), abs(s)); clamp(a, s, 0.0); max(a * b, c); if a < 0.0 { s * a } else { \
    a }; T(f32(a) * f32(s) + f32(b)); T(is_nan(a + b)); T(a * b > c); 0.5 * a; a + 1.0; abs(a - b); min(abs(a), s); \
    T(f32(a) * f32(b) + f32(s) * f32(c)); T(f32(a) * 1e34 * f32(b) - f32(c)); 0.5 * a + 0.25 * b; (if a < b { a * c } \
    else { b }) + c";
const ELEMENTARY: &str = "sqrt(a); rsqrt(a); floor(a); ceil(a); trunc(a); round(a); round_even(a); exp(a); exp2(a); \
    ln(a); log2(a); tanh(a); sigmoid(a); sigmoid(a * b) * c; exp(s) * a";

/// Every tail of the widest loop, and too few elements for any vector.
const LENGTHS: [u32; 4] = [3, 64, 349, 1031];

/// Each result goes to an array of its own. A few to a loop keep its lanes as narrow as they can be.
fn check(ty: Type, results: &[(Type, String)]) {
    let outputs: String = results.iter().enumerate().map(|(nth, (to, _))| format!("y{nth}: out [{to}; n], ")).collect();
    let stores: String =
        results.iter().enumerate().map(|(nth, (_, value))| format!("y{nth}[i] = {value};\n")).collect();
    let source = format!(
        "vertex Each<T>(x0: in [T; n], x1: in [T; n], x2: in [T; n], {outputs} s: T, n: u32) {{
            for i in 0..n {{ let a = x0[i]; let b = x1[i]; let c = x2[i]; {stores} }}
        }}
        export Each<{ty}>;"
    );
    println!("{source}");
    let program = program(&source);
    let levels = Levels::of(program.kernel(0));
    // Short runs are many, since they alone reach scalar code, and each has one value of `s`.
    for (seed, n) in (0..).zip(LENGTHS.into_iter().chain([3; 200]).chain([67; 30])) {
        let is_other_mode = seed % 4 == 3 && results.iter().any(|(to, _)| *to == Type::F16);
        let (output, _) = levels.agree(&fields(levels.kernel, n, 0, &Fill::Special, seed), is_other_mode).unwrap();
        assert_eq!(output.unspecified, None);
    }
}

#[test]
fn every_operation_gives_the_interpreters_bits() {
    let mut groups = Vec::new();
    for ty in Type::ALL.into_iter().filter(|&ty| ty != Type::Bool) {
        let lists = [(COMMON, true), (INTEGER, ty.is_integer()), (SIGNED, ty.is_signed())];
        let lists = lists.into_iter().chain([FLOAT, ELEMENTARY].map(|list| (list, ty.is_float())));
        for (list, _) in lists.filter(|(_, suits)| *suits) {
            let results: Vec<_> = list.split("; ").map(|value| (ty, value.to_string())).collect();
            groups.extend(results.chunks(3).map(|group| (ty, group.to_vec())));
        }
    }
    for_each(&groups, |(ty, results)| check(*ty, results));
}

/// Long runs of ordinary halves take a shorter way, which must notice the one that is not.
#[test]
fn one_overflow_or_infinity_among_ordinary_halves_is_noticed() {
    let values = [
        "a + b",
        "(a * b - b) * 0.001",
        "min(a * b, b)",
        "f16(f32(a) * 2.0 + f32(b))",
        "if a < b { a * b } else { a }",
        "(a + a) * 0.0 + b",
        "tanh(a * b) * b",
        "f16(f32(a * b) - f32(a))",
    ];
    for_each(&values, |value| {
        let program = program(&format!(
            "vertex Each(x: inout [f16; n], y: in [f16; n], n: u32) {{
                for i in 0..n {{ let a = x[i]; let b = y[i]; x[i] = {value}; }}
            }}"
        ));
        let levels = Levels::of(program.kernel(0));
        for at in 0..140 {
            for bits in [0x7BFFu16, 0xFBFF, 0x7C00, 0xFC00, 0x7E00, 0x7800] {
                let mut fields = fields(levels.kernel, 140, 0, &Fill::Random, at as u32);
                fields[at % 2].rows_mut()[0][2 * at..][..2].copy_from_slice(&bits.to_le_bytes());
                levels.agree(&fields, false).unwrap();
            }
        }
    });
}

#[test]
fn a_product_that_rounds_up_to_the_least_normal_number_is_kept() {
    let program = program("vertex Scale(y: inout [f32; n], a: f32, n: u32) { for i in 0..n { y[i] *= a; } }");
    // (1 + 2^-23) * (1 - 2^-23) is 1 - 2^-46.
    let all = |bits: u32| Data::Vector(bits.to_le_bytes().repeat(37));
    let fields = [all(0x8080_0001), Data::Member(0x3F7F_FFFE), Data::Member(37)];
    assert_eq!(Levels::of(program.kernel(0)).agree(&fields, false).unwrap().0.fields[0], all(0x8080_0000));
}

#[test]
fn every_conversion_gives_the_interpreters_bits() {
    for_each(&Type::ALL, |&from| {
        let targets = Type::ALL.into_iter().filter(|&to| to != Type::Bool);
        let results: Vec<_> = targets.map(|to| (to, format!("{to}(a)"))).collect();
        results.chunks(4).for_each(|group| check(from, group));
    });
}

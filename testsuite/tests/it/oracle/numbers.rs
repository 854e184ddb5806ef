//! The operations on scalars, as `spec/language.md` and `spec/machine.md` state them. Every value is exact in an `f64`.

use codelet_ir::types::Type;

fn bits(ty: Type) -> u32 {
    8 * ty.size()
}

pub fn limits(ty: Type) -> (f64, f64) {
    let count = if ty == Type::Bool { 2.0 } else { 2f64.powi(bits(ty) as i32) };
    if ty.is_signed() { (-count / 2.0, count / 2.0 - 1.0) } else { (0.0, count - 1.0) }
}

fn wrapped(ty: Type, value: i128) -> f64 {
    let (least, greatest) = limits(ty);
    ((value - least as i128).rem_euclid((greatest - least) as i128 + 1) + least as i128) as f64
}

/// An `f32` subnormal reads as zero.
fn flushed(value: f64) -> f64 {
    if value.abs() < f32::MIN_POSITIVE.into() { 0f64.copysign(value) } else { value }
}

/// What arithmetic makes of an operand.
fn operand(ty: Type, value: f64) -> f64 {
    if ty == Type::F16 && value.is_infinite() { f64::NAN } else { flushed(value) }
}

fn rounded(ty: Type, value: f64) -> f64 {
    let single = flushed((value as f32).into());
    if ty == Type::F32 { single } else { half::f16::from_f32(single.clamp(-65504.0, 65504.0) as f32).into() }
}

pub fn convert(from: Type, to: Type, value: f64) -> f64 {
    match (from.is_float(), to.is_float()) {
        _ if from == to => value,
        _ if to == Type::Bool => (flushed(value) != 0.0).into(),
        (_, true) => rounded(to, operand(from, value)),
        (false, false) => wrapped(to, value as i128),
        (true, false) if operand(from, value).is_nan() => 0.0,
        (true, false) => value.trunc().clamp(limits(to).0, limits(to).1) + 0.0,
    }
}

pub fn prefix(op: &str, ty: Type, a: f64) -> f64 {
    match op {
        "-" if ty.is_float() => rounded(ty, -operand(ty, a)),
        "-" => wrapped(ty, -(a as i128)),
        _ => wrapped(ty, !(a as i128)),
    }
}

/// `ty` is that of the left operand.
pub fn infix(op: &str, ty: Type, a: f64, b: f64) -> f64 {
    let (x, y) = (flushed(a), flushed(b));
    let (m, n) = (a as i128, b as i128);
    let float = |op: fn(f64, f64) -> f64| rounded(ty, op(operand(ty, a), operand(ty, b)));
    match op {
        "==" => (x == y).into(),
        "!=" => (x != y).into(),
        "<" => (x < y).into(),
        "<=" => (x <= y).into(),
        ">" => (x > y).into(),
        ">=" => (x >= y).into(),
        "+" if ty.is_float() => float(|a, b| a + b),
        "-" if ty.is_float() => float(|a, b| a - b),
        "*" if ty.is_float() => float(|a, b| a * b),
        "/" if ty.is_float() => float(|a, b| a / b),
        "+" => wrapped(ty, m + n),
        "-" => wrapped(ty, m - n),
        "*" => wrapped(ty, m * n),
        "/" => wrapped(ty, m / n),
        "%" => wrapped(ty, m % n),
        "&" => wrapped(ty, m & n),
        "|" => wrapped(ty, m | n),
        "^" => wrapped(ty, m ^ n),
        "<<" => wrapped(ty, m << n.rem_euclid(bits(ty).into())),
        ">>" => wrapped(ty, m >> n.rem_euclid(bits(ty).into())),
        _ => unreachable!("{op}"),
    }
}

/// `ty` is that of the first operand.
pub fn builtin(name: &str, ty: Type, operands: &[f64]) -> f64 {
    let numbers = operands.iter().map(|value| flushed(*value)).filter(|value| !value.is_nan());
    let (a, pattern) = (operands[0], (operands[0] as i128).rem_euclid(1 << bits(ty)) as u32);
    let whole = |op: fn(f64) -> f64| rounded(ty, op(operand(ty, a)));
    match name {
        "min" => numbers.min_by(f64::total_cmp).unwrap_or(f64::NAN),
        "max" => numbers.max_by(f64::total_cmp).unwrap_or(f64::NAN),
        "clamp" if a.is_nan() => a,
        "clamp" => builtin("min", ty, &[builtin("max", ty, &operands[..2]), operands[2]]),
        "abs" if ty.is_float() => flushed(a).abs(),
        "abs" => wrapped(ty, a.abs() as i128),
        "floor" => whole(f64::floor),
        "ceil" => whole(f64::ceil),
        "trunc" => whole(f64::trunc),
        "round" => whole(f64::round),
        "round_even" => whole(f64::round_ties_even),
        "sqrt" => whole(f64::sqrt),
        "is_nan" => a.is_nan().into(),
        "count_ones" => pattern.count_ones().into(),
        "leading_zeros" => (pattern.leading_zeros() + bits(ty) - 32).into(),
        _ => unreachable!("{name}"),
    }
}

/// `terms` are of the type `ty`, each with its position. Floats are summed only where they are the elements of a slice.
pub fn reduce(name: &str, ty: Type, result: Type, terms: &[(f64, f64)], first_position: f64) -> f64 {
    let values: Vec<f64> = terms.iter().map(|term| term.1).collect();
    let (least, greatest) = match ty {
        Type::F32 => (f64::NEG_INFINITY, f64::INFINITY),
        Type::F16 => (-65504.0, 65504.0),
        _ => limits(ty),
    };
    let extreme = |name| values.first().map(|_| builtin(name, ty, &values)).filter(|value| !value.is_nan());
    let position =
        |name| terms.iter().find(|term| Some(flushed(term.1)) == extreme(name)).map_or(first_position, |term| term.0);
    let add = |a, b| infix("+", result, a, b);
    match name {
        "min" => extreme("min").unwrap_or(greatest),
        "max" => extreme("max").unwrap_or(least),
        "argmin" => position("min"),
        "argmax" => position("max"),
        "any" => values.contains(&1.0).into(),
        "all" => (!values.contains(&0.0)).into(),
        _ => {
            let mut parts = vec![0.0; if ty == Type::F16 { 4 } else { 2 }];
            for (number, value) in values.iter().map(|value| convert(ty, result, *value)).enumerate() {
                let lane = number % parts.len();
                parts[lane] = add(parts[lane], if name == "sum" { value } else { infix("*", result, value, value) });
            }
            if let [a, b, c, d] = parts[..] { add(add(a, c), add(b, d)) } else { add(parts[0], parts[1]) }
        }
    }
}

//! The C++ that the bodies of `compute` call: the arithmetic, and such functions and draws as they use.

use codelet_ir::arith::Generator;
use codelet_ir::arith::elementary::{Function, Operations};
use codelet_ir::loops::{ExprKind, Kernel, StmtKind, lockstep, walk, walk_exprs};

pub const NAMESPACE: &str = "codelet_tile1";

pub fn support(kernels: &[&Kernel]) -> String {
    let bodies = || kernels.iter().filter_map(|kernel| kernel.body.as_deref());
    let mut functions = Vec::new();
    for body in bodies() {
        walk_exprs(body, &mut |expr| {
            if let ExprKind::Unary(op, _) = expr.kind {
                functions.extend(Function::of(op).filter(|function| !functions.contains(function)));
            }
        });
    }
    let mut parts = vec![include_str!("arithmetic.hpp").to_owned()];
    parts.extend(functions.into_iter().map(define));
    if bodies().any(lockstep::draws) {
        let seeds = Generator::for_workers(0).map(|Generator([p, q])| format!("    {{{p:#018x}, {q:#018x}}},\n"));
        parts.push(include_str!("draws.hpp").replace("@SEEDS@", &seeds.concat()));
    }
    let mut has_product = false;
    bodies().for_each(|body| walk(body, &mut |stmt| has_product |= matches!(stmt.kind, StmtKind::Product(_))));
    parts.extend(has_product.then(|| include_str!("dot.hpp").to_owned()));
    parts.join("\n")
}

pub fn function_name(function: Function) -> String {
    format!("{function:?}").to_lowercase()
}

/// Printed from the one definition that every engine runs.
fn define(function: Function) -> String {
    let (name, mut steps) = (function_name(function), Steps { values: vec!["x".into()], text: String::new() });
    let result = function.apply(&mut steps, 0);
    let guard = format!("CODELET_{}_1", name.to_uppercase());
    format!(
        "#ifndef {guard}\n#define {guard}\nnamespace {NAMESPACE} {{\ninline f32 {name}(f32 x) {{\n{}  return {};\n}}\n\
         inline f16 {name}(f16 x) {{ return narrow({name}(widen(x))); }}\n}} // namespace {NAMESPACE}\n#endif\n",
        steps.text, steps.values[result]
    )
}

/// A variable for each operation. All are singles, whose bits serve as the integers.
struct Steps {
    values: Vec<String>,
    text: String,
}

impl Steps {
    /// `form` has a `@` for each operand.
    fn step<const N: usize>(&mut self, form: &str, operands: [usize; N]) -> usize {
        let value =
            operands.iter().fold(form.to_owned(), |text, &operand| text.replacen('@', &self.values[operand], 1));
        let name = format!("t{}", self.text.lines().count());
        self.text += &format!("  const f32 {name} = {value};\n");
        self.values.push(name);
        self.values.len() - 1
    }
}

impl Operations for Steps {
    type Value = usize;

    fn constant(&mut self, bits: u32) -> usize {
        let value = f32::from_bits(bits);
        self.values.push(if value.is_normal() { format!("f32({value:?}f)") } else { format!("f32::of({bits:#x}u)") });
        self.values.len() - 1
    }

    fn add(&mut self, a: usize, b: usize) -> usize {
        self.step("@ + @", [a, b])
    }

    fn sub(&mut self, a: usize, b: usize) -> usize {
        self.step("@ - @", [a, b])
    }

    fn mul(&mut self, a: usize, b: usize) -> usize {
        self.step("@ * @", [a, b])
    }

    fn div(&mut self, a: usize, b: usize) -> usize {
        self.step("@ / @", [a, b])
    }

    fn sqrt(&mut self, a: usize) -> usize {
        self.step("sqrt(@)", [a])
    }

    fn select_less(&mut self, a: usize, b: usize, then: usize, otherwise: usize) -> usize {
        self.step("@ < @ ? @ : @", [a, b, then, otherwise])
    }

    fn and(&mut self, a: usize, b: usize) -> usize {
        self.step("f32::of(@.bits & @.bits)", [a, b])
    }

    fn or(&mut self, a: usize, b: usize) -> usize {
        self.step("f32::of(@.bits | @.bits)", [a, b])
    }

    fn int_add(&mut self, a: usize, b: usize) -> usize {
        self.step("f32::of(@.bits + @.bits)", [a, b])
    }

    fn int_sub(&mut self, a: usize, b: usize) -> usize {
        self.step("f32::of(@.bits - @.bits)", [a, b])
    }

    fn shift_left(&mut self, a: usize, count: u32) -> usize {
        self.step(&format!("f32::of(@.bits << {count})"), [a])
    }

    fn shift_right_signed(&mut self, a: usize, count: u32) -> usize {
        self.step(&format!("f32::of(unsigned(int(@.bits) >> {count}))"), [a])
    }

    fn int_to_float(&mut self, a: usize) -> usize {
        self.step("f32(int(@.bits))", [a])
    }
}

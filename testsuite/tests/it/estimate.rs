//! The C++ of compiled kernels: the classes compile, and the cycle estimates are the simulator's counts.

use std::fmt::Write;

use codelet_ir::arguments::Data;
use codelet_ir::signature::{Field, Kind, Layout, Shape};
use codelet_testsuite::case::generate;
use codelet_testsuite::engine::{Engine, Launch, Settings};
use codelet_testsuite::program::Program;

use crate::cxx::run_cpp;
use crate::support::program;

const KERNELS: &str = "
    vertex Axpy(a: f32, y: inout [f32] align 8, x: in [f32; y.len] align 8) {
        parallel for i in 0..y.len { y[i] = a * x[i] + y[i]; }
    }
    vertex Copy(x: in [f16] align 8, y: out [f16; x.len] scaled128) {
        for i in 0..x.len { y[i] = x[i]; }
    }
    vertex Rows(a: inout [[f16] align 8 short], b: in [[f32] align 8] like a, scale: in f32) {
        for r in 0..a.len { for i in 0..a[r].len { a[r][i] = f16(f32(a[r][i]) + scale * b[r][i]); } }
    }
    vertex List(a: inout [[f32] align 8] delta) {
        for r in 0..a.len { for i in 0..a[r].len { a[r][i] = tanh(a[r][i]); } }
    }
    vertex Sums(rows: u16, bias: f16, cols: u32, x: in [f32; u32(rows) * cols], y: out [f32; u32(rows)]) {
        parallel for r in 0..u32(rows) { y[r] = f32(bias) + sum(x[r * cols..r * cols + cols]); }
    }
    vertex Search(x: in [u32], found: out u32) {
        let mut i = 0;
        while i < x.len && x[i] % 64 != 0 { i += 1; }
        found = i;
    }";

/// What the estimate takes for a field, with a comma after it.
fn argument(field: &Field, data: &Data) -> String {
    let stores = |layout: Layout| layout.max_count().is_some();
    let lengths: Vec<String> =
        data.rows().iter().map(|row| (row.len() as u32 / field.element_size()).to_string()).collect();
    match (&field.shape, data) {
        (_, Data::Member(bits)) if !field.ty.is_float() && field.record.is_none() => {
            format!("{}, ", field.ty.integer(*bits))
        }
        (Shape::Vector(only), _) if stores(only.layout) => format!("{}, ", lengths[0]),
        (Shape::Rows { inner, .. }, _) if stores(inner.layout) => format!("{{{}}}, ", lengths.join(", ")),
        (Shape::Rows { outer, .. }, _) if stores(outer.layout) => format!("{}, ", lengths.len()),
        _ => String::new(),
    }
}

/// Checks every case that the data does not decide. Returns the kernels that have another kind, if there is a compiler.
fn check(program: &Program) -> Option<Vec<String>> {
    let (cpp, settings) = (program.cpp().unwrap(), Settings::default());
    run_cpp(&format!("{cpp}int main() {{}}\n"), &["-D__POPC__"])?;
    let mut main = cpp + "#include <cstdio>\nint main() {\nbool guessed = false;\nunsigned long long clocks = 0;\n";
    let mut simulated = Vec::new();
    for (index, kernel) in program.module.kernels.iter().enumerate() {
        let signature = &kernel.signature;
        let wanted = |name: &str| ["n0", "n1", "n2", "n7", "n13", "n64", "n255", "n1000", "n24577"].contains(&name);
        let cases = generate(kernel, program.options.target, 1, &settings, &wanted).cases;
        for case in cases.iter().filter(|_| !matches!(signature.kind, Kind::Function(_))) {
            let (fields, _) = case.build(signature).unwrap();
            let slots = program.run(index, Engine::Sim, &fields, &Launch::seeded(1), &settings).unwrap().slots.unwrap();
            let arguments: String =
                signature.fields.iter().zip(&fields).map(|(field, data)| argument(field, data)).collect();
            writeln!(main, "clocks = codelet::cycles::{}({arguments}false, &guessed);", signature.name).unwrap();
            simulated.push((&signature.name, case.name.clone(), 6 * slots));
            main += "std::printf(\"%llu %d\\n\", clocks, guessed);\n";
        }
    }
    let printed = run_cpp(&(main + "(void)clocks, (void)guessed;\n}\n"), &[])?;
    assert_eq!(printed.lines().count(), simulated.len());
    let mut guessed = Vec::new();
    for (line, (kernel, case, clocks)) in printed.lines().zip(simulated) {
        if line.ends_with(" 1") {
            guessed.push(kernel.clone());
        } else {
            assert_eq!(line, format!("{clocks} 0"), "{kernel} {case}");
        }
    }
    guessed.dedup();
    Some(guessed)
}

#[test]
fn estimates_are_exact_unless_the_data_decides() {
    if let Some(guessed) = check(&program(KERNELS)) {
        assert_eq!(guessed, ["Search"]);
    }
}

//! An oracle for the front end, which all engines share. Programs are made as syntax trees and evaluated directly, by
//! code that knows only the manual. Their text must mean the same to the parser, the checker and lowering.

mod evaluate;
mod generate;
mod numbers;
mod tree;

use codelet_compiler::diagnostics::Code;
use codelet_ir::arguments::{self, Data, Options};
use codelet_ir::types::Type;
use codelet_runtime::engine::Engine;
use codelet_runtime::number::nearest;
use codelet_runtime::program::Program;

use crate::support::{for_each, rounds};
use evaluate::Evaluator;
use generate::Generator;
use tree::FIELD_LENGTH;

fn as_fields(values: &[f64]) -> Vec<Data> {
    let bytes = |(ty, values): (Type, &[f64])| {
        values.iter().flat_map(|value| nearest(ty, *value).to_le_bytes().into_iter().take(ty.size() as usize)).collect()
    };
    Type::ALL.into_iter().zip(values.chunks(FIELD_LENGTH)).map(bytes).map(Data::Vector).collect()
}

/// Every element as text, which tells the zeros apart and not the NaNs.
fn shown(fields: &[Data]) -> Vec<String> {
    let elements = |(ty, data): (Type, &Data)| {
        let bits = |bytes: &[u8]| bytes.iter().rev().fold(0, |bits, byte| bits << 8 | u32::from(*byte));
        data.rows()[0].chunks(ty.size() as usize).map(|bytes| ty.show(bits(bytes))).collect::<Vec<_>>().join(" ")
    };
    Type::ALL.into_iter().zip(fields).map(elements).collect()
}

/// Gives the number of lines that were printed and compared.
fn check(seed: u32) -> usize {
    let (tree, mut generator) = Generator::program(seed);
    let text = tree.to_string();
    let program = match Program::from_source("oracle.vtx", &text, Default::default()) {
        Ok(program) => program,
        Err(report) if report.diagnostics.iter().any(|found| found.code == Code::Limit) => return 0,
        Err(report) => panic!("seed {seed}: {}\n{text}", report.to_text(false)),
    };
    let mut lines = 0;
    for engine in [Engine::Interp, if seed.is_multiple_of(50) { Engine::Host } else { Engine::Interp }] {
        let values: Vec<f64> =
            Type::ALL.into_iter().flat_map(|ty| [ty; FIELD_LENGTH]).map(|ty| generator.value(ty, false)).collect();
        let (mut fields, mut printed) = (as_fields(&values), Vec::new());
        let mut print = |line: &str| printed.push(line.to_owned());
        let mut options = Options { print: Some(&mut print), ..Options::default() };
        let outcome = program.run_in_place(0, engine, &mut arguments::borrow(&mut fields), &mut options);
        let place = format!("seed {seed} on {engine}, from {:?}\n{text}", shown(&as_fields(&values)));
        outcome.unwrap_or_else(|failure| panic!("{}: {place}", failure.located(&program.module.files)));
        let expected = Evaluator::run(&tree, values);
        let expected_lines: Vec<String> =
            expected.printed.iter().map(|&(ty, value)| ty.show(nearest(ty, value))).collect();
        assert_eq!((printed, shown(&fields)), (expected_lines, shown(&as_fields(&expected.cells))), "{place}");
        lines += expected.printed.len();
    }
    lines
}

#[test]
fn source_means_what_the_evaluator_says() {
    let batches: Vec<u32> = (0..rounds(2000) as u32).step_by(100).collect();
    for_each(&batches, |&first| {
        assert!((first..first + 100).map(check).sum::<usize>() > 500, "too little was compared")
    });
}

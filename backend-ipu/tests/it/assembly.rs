use crate::*;
use codelet_backend_ipu::assembler::{Options, Source, assemble};
use codelet_backend_ipu::print_assembly;
use codelet_ir::target::Target;
use codelet_ir::vliw::Item;
use codelet_machine::image::Image;

fn assert_assembles_to_its_module(text: &str, module: &Module) {
    let (read, direct) =
        (assemble(&[Source::new("k.S", text)], &Options::default()).unwrap(), Image::from_module(module).unwrap());
    let code =
        |image: &Image| image.code.iter().map(|(&address, bundle)| (address, bundle.to_string())).collect::<Vec<_>>();
    assert_eq!(code(&read), code(&direct));
    for function in &module.functions {
        let facts = |image: &Image| {
            let symbol = image.symbols[&function.symbol];
            (symbol.address, symbol.is_global, symbol.stack_bytes, image.reached_bytes(&[&function.symbol]))
        };
        assert_eq!(facts(&read), facts(&direct));
    }
}

#[test]
fn printed_text_is_the_module() {
    let text = print_assembly(&sample(), &["vertex Rows() {\r\n    for i in 0..n {\r\n        x[i] *= 2;\r\n"]);
    assert_assembles_to_its_module(&text, &sample());
    assert!(text.starts_with("// Compiled by codelet from sample.vtx for ipu2.\n"));
    assert!(text.contains("1:\n    // 3: x[i] *= 2;\n  { add "), "{text}");
}

#[test]
fn code_for_one_generation_is_refused_by_an_older_one() {
    let source = [Source::new("k.S", print_assembly(&sample(), &[]))];
    let accepted = Target::ALL.map(|target| assemble(&source, &Options { target, ..Options::default() }).is_ok());
    assert_eq!(accepted, [false, true, true]);
}

#[test]
fn user_text_stays_text() {
    for hostile in [
        "x \\",
        "x \\ \t",
        "x ??/",
        "x\rtrap 0",
        "x\ntrap 0",
        "x\u{2028}trap 0",
        "*/ trap 0 /*",
        "\0",
        &"\\".repeat(300),
    ] {
        let mut module = sample();
        module.files[0] = hostile.into();
        module.functions[0].items.insert(0, Item::Comment(hostile.into()));
        let text = print_assembly(&module, &[&format!("\n{hostile}\n{hostile}")]);
        assert!(text.lines().all(|line| !line.ends_with("??/")));
        assert_assembles_to_its_module(&text, &module);
    }
}

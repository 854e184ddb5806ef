//! Running kernels through the public library. Its doctests show the rest.

use codelet::{Engine, ErrorKind, Options, Shape, Type, Value, f16};

use crate::support::{AXPY, ENGINES, Folder};

fn engines() -> [Engine; 4] {
    ENGINES.map(|name| name.parse().unwrap())
}

#[test]
fn threads_share_a_module_in_every_engine() {
    let module = codelet::compile(AXPY).unwrap();
    let axpy = module.kernel("Axpy").unwrap();
    std::thread::scope(|scope| {
        for engine in engines() {
            scope.spawn(move || {
                let mut y = [9.0f32, 1.0, 2.0, 3.0];
                let call = axpy.call().on(engine).with("a", 2).with("y", &mut y[1..]).with("x", &[1.0f32, 2.0, 3.0]);
                assert_eq!(call.run().unwrap().slots.is_some(), engine == Engine::Sim);
                assert_eq!(y, [9.0, 3.0, 6.0, 9.0]);
            });
        }
    });
}

#[test]
fn a_wrong_value_is_named_in_every_engine() {
    let module = codelet::compile(AXPY).unwrap();
    for engine in engines() {
        let (mut first, mut second, mut third, mut fourth) = ([0f32], [0f32], [0f32], [0f32]);
        let call = || module.kernel("Axpy").unwrap().call().on(engine).with("a", 1);
        for (call, cause) in [
            (call().with("y", &mut first), "needs a value for `x`"),
            (call().with("y", &[0f32]).with("x", &[0f32]), "`y` is written, but its data is read-only"),
            (call().with("y", &mut second).with("x", &[f16::ONE]), "`x`: expected elements of f32, found f16"),
            (call().with("y", &mut third).with("x", &[0f32; 2]), "`x` has 2 elements"),
            (call().with("y", &mut fourth).with("x", Value::bytes(&[0; 3])), "3 bytes"),
            (call().with("a", 2), "`a` is given twice"),
            (call().with("b", 2), "no field `b`"),
        ] {
            let error = call.run().unwrap_err();
            assert!(error.kind() == ErrorKind::Argument && error.to_string().contains(cause), "{error}");
        }
    }
}

#[test]
fn records_describe_their_bytes() {
    let source = "struct P { kind: u8, at: [i16; 2] }
                  vertex V(p: inout [P]) { p[0].at[1] -= i16(p[0].kind); print(\"kind\", p[0].kind); }";
    let module = codelet::compile(source).unwrap();
    let kernel = module.kernel("V").unwrap();
    let field = kernel.fields().next().unwrap();
    assert_eq!((field.shape(), field.element_type(), field.element_size()), (Shape::Vector, None, 6));
    let members: Vec<_> = field.members().map(|each| (each.name, each.element_type, each.offset, each.len)).collect();
    assert_eq!(members, [("kind", Type::U8, 0, None), ("at", Type::I16, 2, Some(2))]);
    let (mut bytes, mut lines) = ([3, 0, 0, 0, 1, 0], Vec::new());
    kernel.call().with("p", Value::bytes_mut(&mut bytes)).on_print(|line| lines.push(line.to_string())).run().unwrap();
    assert_eq!((bytes, &lines[..]), ([3, 0, 0, 0, 0xFE, 0xFF], &["kind 3".to_string()][..]));
}

#[test]
fn a_build_script_gets_what_the_command_writes() {
    let folder = Folder::new();
    folder.write("gain.vtx", "const GAIN: f32 = 2.0;");
    folder.write("k.vtx", "import \"gain.vtx\";\nvertex V(y: out f32) { let idle = 1; y = GAIN; }");
    let options = Options::new().target("ipu1".parse().unwrap()).optimise_for_size(true);
    let module = options.compile_file(folder.path("k.vtx")).unwrap();
    assert_eq!(module.assembly().unwrap(), folder.succeeds("compile k.vtx --target ipu1 -Os"));
    assert_eq!(module.cpp().unwrap(), folder.succeeds("compile k.vtx --target ipu1 -Os --emit cpp"));
    assert_eq!(module.files().collect::<Vec<_>>(), [folder.path("k.vtx"), folder.path("gain.vtx")]);
    assert!(module.warnings().next().unwrap().contains("idle"));
}

#[test]
fn deep_source_needs_no_deep_stack() {
    let source = format!("fn f(x: f32) -> f32 {{ {}x{} }} export f;", "sqrt(".repeat(180), ")".repeat(180));
    let work = move || {
        let module = codelet::compile(&source).unwrap();
        engines().map(|engine| module.kernel("f").unwrap().call().on(engine).with("x", 1).run().unwrap().result)
    };
    let thread = std::thread::Builder::new().stack_size(128 << 10).spawn(work).unwrap();
    assert_eq!(thread.join().unwrap(), [Some(1.0); 4]);
}

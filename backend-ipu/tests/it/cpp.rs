use crate::cxx::run_cpp;
use crate::*;
use codelet_backend_ipu::CppError;
use codelet_backend_ipu::simulator::Simulator;
use codelet_ir::layout::StateLayout;
use codelet_ir::loops::Kernel;
use codelet_ir::signature::*;
use codelet_ir::types::{Position, Type};
use codelet_machine::image::Image;
use codelet_machine::{Launch, Mode, Tile};

/// For declarations with no body.
fn print_cpp(vertices: &[&Signature], module: &Module) -> Result<String, CppError> {
    let declared = |&vertex: &&Signature| Kernel {
        signature: vertex.clone(),
        vars: Vec::new(),
        locals: Vec::new(),
        body: None,
        result: None,
        traps: false,
    };
    codelet_backend_ipu::print_cpp(&Vec::from_iter(vertices.iter().map(declared)), module)
}

fn field(name: &str, ty: Type, shape: Shape) -> Field {
    let (access, at) = (Access::In, Position::default());
    Field {
        name: name.into(),
        ty,
        record: None,
        access,
        shape,
        sides: Vec::new(),
        align: ty.size(),
        interleaved: false,
        at,
    }
}

fn dimension(layout: Layout) -> Dimension {
    Dimension { layout, extent: if layout.max_count().is_some() { Extent::Stored } else { Extent::Unknown } }
}

fn rows(outer: Layout, inner: Layout) -> Shape {
    Shape::Rows { outer: dimension(outer), inner: dimension(inner) }
}

fn vertex(export: &str, fields: Vec<Field>) -> Signature {
    let (requires, apart, at) = Default::default();
    Signature { name: "Rows".into(), export: export.into(), kind: Kind::MultiVertex, fields, requires, apart, at }
}

#[test]
#[ignore = "needs a C++ compiler"]
fn the_class_has_the_fields_of_the_vertex_state() {
    let fields = vec![
        field("flag", Type::Bool, Shape::Member),
        Field {
            align: 16,
            interleaved: true,
            access: Access::InOut,
            ..field("x", Type::F16, Shape::Vector(dimension(Layout::ScaledPtr128)))
        },
        field("byte", Type::I8, Shape::Member),
        field("y", Type::F32, Shape::Vector(dimension(Layout::Span))),
        field("h", Type::F16, Shape::Member),
        field("scale", Type::F32, Shape::Scalar),
        Field { access: Access::Out, ..field("z", Type::U16, rows(Layout::OnePtr, Layout::ShortSpan)) },
        field("list", Type::F16, rows(Layout::DeltaElements, Layout::DeltaElements)),
        field("n", Type::U32, Shape::Member),
    ];
    let offsets = [0, 2, 4, 8, 16, 20, 24, 28, 36];
    let first = Signature {
        apart: vec![(FieldId(1), FieldId(6))],
        ..vertex("ns::All<unsigned int, true, 4, ns::op::Kind::ADD>", fields)
    };
    let second = Signature { kind: Kind::Vertex, ..vertex("ns::All<half,false,2,ns::op::Kind::MUL>", Vec::new()) };
    let mut text = print_cpp(&[&first, &second], &Module::default()).unwrap();
    for line in [
        "class [[poplar::constraint(\"elem(*x) != elem(**z)\")]] All<unsigned int, true, 4, ::ns::op::Kind::ADD> : public poplar::MultiVertex {",
        "  poplar::InOut<poplar::Vector<half, poplar::VectorLayout::SCALED_PTR128, 16, true>> x;",
        "  poplar::Input<float> scale;",
        "  poplar::Vector<poplar::Output<poplar::Vector<unsigned short, poplar::VectorLayout::SHORT_SPAN, 2>>, poplar::VectorLayout::ONE_PTR> z;",
    ] {
        assert!(text.lines().any(|found| found == line), "{line}\n{text}");
    }
    text += "#include <cstddef>\nusing V = ns::All<unsigned, true, 4, ns::op::Kind::ADD>;\n";
    text += "static_assert(V::isExternalCodelet, \"\");\nint main() {}\n";
    for (id, offset) in first.field_ids().zip(offsets) {
        assert_eq!(StateLayout::of(&first).offset(id), offset);
        text += &format!("static_assert(offsetof(V, {}) == {offset}, \"\");\n", first.field(id).name);
    }
    run_cpp(&text, &["-D__POPC__", "-D__IPU__"]);
}

#[test]
#[ignore = "needs a C++ compiler"]
fn a_template_argument_may_be_a_class_or_an_enumerator() {
    let vertex = vertex("Ns::V<Ns::Add, tags::MAX, Plain, Ns::Op::Sub>", Vec::new());
    let text = print_cpp(&[&vertex], &Module::default()).unwrap();
    assert!(text.contains("template <typename, typename, typename, ::Ns::Op> class V;"), "{text}");
    run_cpp(&format!("{text}{} vertex;\nint main() {{}}\n", vertex.export), &["-D__POPC__"]);
}

#[test]
fn names_that_cpp_cannot_take_are_refused() {
    let error = |vertices: &[&Signature]| print_cpp(vertices, &Module::default()).unwrap_err().message;
    assert!(error(&[&vertex("V", vec![field("new", Type::U32, Shape::Member)])]).contains("`new` cannot be a name"));
    assert!(error(&[&vertex("V {}; int main", Vec::new())]).contains("cannot be a name"));
    assert!(error(&[&vertex("V<int>; f<int>", Vec::new())]).contains("template argument"));
    assert!(error(&[&vertex("V<int>", Vec::new()), &vertex("V<true>", Vec::new())]).contains("differ"));
}

#[test]
#[ignore = "needs a C++ compiler"]
fn the_estimate_is_the_simulators_count() {
    let fields = vec![
        field("gain", Type::F32, Shape::Member),
        field("x", Type::F32, rows(Layout::Span, Layout::ShortSpan)),
        field("extra", Type::U16, Shape::Member),
    ];
    let simulator = Simulator::new(&Image::from_module(&sample()).unwrap());
    let mut tile = Tile::new(sample().target);
    let mut program =
        print_cpp(&[&vertex("Rows", fields)], &sample()).unwrap() + "#include <cstdio>\nint main() {\nbool guessed;\n";
    let mut expected = String::new();
    for (lengths, extra) in [(&[][..], 0), (&[0], 0), (&[1], 3), (&[2, 7, 2047, 40], 500)] {
        let words = |words: &[u32]| words.iter().flat_map(|word| word.to_le_bytes()).collect::<Vec<u8>>();
        tile.memory.write(0x54004, &words(&[0, 0x58000, lengths.len() as u32, extra])).unwrap();
        tile.memory
            .write(0x58000, &words(&lengths.iter().map(|length| 0x80000 | length << 20).collect::<Vec<_>>()))
            .unwrap();
        let launch = Launch::new(
            0x4C000,
            Mode::MultiVertex,
            0x54004,
            std::array::from_fn(|worker| 0x54800 + 0x800 * worker as u32),
        );
        expected += &format!("{} 0\n", 6 * simulator.run(&mut tile, &launch).unwrap().slots());
        let list = format!("{lengths:?}").replace('[', "{").replace(']', "}");
        program +=
            &format!("std::printf(\"%u\", unsigned(codelet::cycles::Rows({list}, {extra}, false, &guessed)));\n");
        program += "std::printf(\" %d\\n\", guessed);\n";
    }
    assert_eq!(run_cpp(&(program + "}\n"), &[]), expected);
}

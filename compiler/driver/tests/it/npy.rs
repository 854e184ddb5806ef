//! `.npy` files in and out. The bytes here are laid out by hand, as NumPy documents them.

use serde_json::json;

use crate::support::{ENGINES, Folder};

fn npy(dtype: &str, is_fortran: bool, shape: &str, data: &[u8]) -> Vec<u8> {
    let order = if is_fortran { "True" } else { "False" };
    let header = format!("{:117}\n", format!("{{'descr': {dtype}, 'fortran_order': {order}, 'shape': {shape}, }}"));
    [b"\x93NUMPY\x01\x00", &(header.len() as u16).to_le_bytes()[..], header.as_bytes(), data].concat()
}

fn folder() -> Folder {
    let folder = Folder::new();
    let keep = |name: &str, field: &str| format!("vertex {name}(x: inout {field}) {{}}\n");
    folder.write(
        "k.vtx",
        [keep("Floats", "[f32]"), keep("Shorts", "[i16]"), keep("Rows", "[[u8]]"), keep("One", "f16")].concat(),
    );
    folder
}

#[test]
fn any_number_type_is_converted_in_either_byte_order() {
    let folder = folder();
    for (dtype, data) in [
        ("f8", [1f64, -2.0].map(f64::to_le_bytes).concat()),
        ("f4", [1f32, -2.0].map(f32::to_le_bytes).concat()),
        ("f2", [0x3C00u16, 0xC000].map(u16::to_le_bytes).concat()),
        ("i8", [1i64, -2].map(i64::to_le_bytes).concat()),
        ("i2", [1i16, -2].map(i16::to_le_bytes).concat()),
    ] {
        let swapped: Vec<u8> = data.chunks(data.len() / 2).flat_map(|element| element.iter().rev()).copied().collect();
        for (order, data) in [('<', &data), ('>', &swapped)] {
            folder.write("x.npy", npy(&format!("'{order}{dtype}'"), false, "(2,)", data));
            assert_eq!(
                folder.json("run k.vtx --on interp --vertex Floats x=@x.npy")["outputs"]["x"],
                json!([1.0, -2.0])
            );
            assert_eq!(folder.json("run k.vtx --on interp --vertex Shorts x=@x.npy")["outputs"]["x"], json!([1, -2]));
        }
    }
}

#[test]
fn either_memory_order_is_read_in_c_order_and_saved_in_its_shape() {
    let folder = folder();
    for (is_fortran, data) in [(false, [1, 2, 3, 4, 5, 6]), (true, [1, 4, 2, 5, 3, 6])] {
        folder.write("x.npy", npy("'|u1'", is_fortran, "(2, 3)", &data));
        assert_eq!(folder.json("run k.vtx --vertex Rows x=@x.npy")["outputs"]["x"], json!([[1, 2, 3], [4, 5, 6]]));
        assert_eq!(folder.succeeds("run k.vtx --vertex Shorts x=@x.npy --save x=out.npy"), "");
        let saved = std::fs::read(folder.path("out.npy")).unwrap();
        let header = String::from_utf8_lossy(&saved).replace(' ', "");
        assert!(header.contains("'<i2'") && header.contains("False") && header.contains("(2,3"), "{header}");
        assert!(saved.ends_with(&[1, 0, 2, 0, 3, 0, 4, 0, 5, 0, 6, 0]));
    }
    folder.succeeds("run k.vtx --vertex One x=1.5 --save x=out.npy");
    assert_eq!(folder.succeeds("run k.vtx --vertex One x=@out.npy"), "x = 1.5\n");
    folder.fails("run k.vtx --vertex Rows x=[[1],[]] --save x=ragged.npy", 2, &["rows differ in length"]);
    assert!(!folder.path("ragged.npy").exists());
}

#[test]
fn a_file_that_does_not_suit_is_refused_with_the_cause() {
    let folder = folder();
    let deep = format!("{}{}", "[".repeat(4000), "]".repeat(4000));
    for (vertex, file, cause) in [
        ("Shorts", npy("'<i8'", false, "(1,)", &40_000i64.to_le_bytes()), "element 0: 40000 does not fit i16"),
        ("Shorts", npy("'<f8'", false, "(1,)", &0.5f64.to_le_bytes()), "0.5 does not fit i16"),
        (
            "Rows",
            npy("'|u1'", false, "(2,)", &[1, 2]),
            "expected two dimensions, rows and columns, found an array of shape (2,)",
        ),
        ("One", npy("'|u1'", false, "(2,)", &[1, 2]), "expected one element"),
        ("Floats", npy("'<f4'", false, "(3,)", &[0; 8]), "cut short: shape (3,) needs 12 bytes"),
        ("Floats", npy("'<f4'", false, "(99999999999, 99999999999)", &[]), "too large"),
        ("Rows", npy("'|u1'", false, "(4000000000, 0)", &[]), "at most 16777216 rows"),
        ("Floats", npy("'<c8'", false, "(1,)", &[0; 8]), "`<c8`"),
        ("Floats", npy("[('a', '<f4')]", false, "(1,)", &[0; 4]), "structured"),
        ("Floats", npy(&deep, false, "(1,)", &[]), "structured"),
        ("Floats", b"PK\x03\x04 an archive".to_vec(), ".npz"),
        ("Floats", b"1,2,3\n".to_vec(), "not a .npy file"),
        ("Floats", Vec::new(), "not a .npy file"),
    ] {
        folder.write("x.npy", file);
        folder.fails(&format!("run k.vtx --vertex {vertex} x=@x.npy"), 1, &["x.npy: ", cause]);
    }
}

#[test]
fn a_damaged_header_never_crashes() {
    let folder = folder();
    let clean = npy("'<f4'", true, "(1, 2)", &[0; 8]);
    let mut random = codelet_testsuite::random::Lcg(1);
    for position in 6..72 {
        let mut damaged = clean.clone();
        damaged[position] = random.pick(b"\x00\xFF09-'(),:OUSj");
        folder.write("x.npy", &damaged[..if position % 8 == 0 { position } else { damaged.len() }]);
        let printed = folder.run("run k.vtx --on interp --vertex Floats x=@x.npy");
        assert!(
            printed.status == Some(0) || printed.status == Some(1) && printed.stderr.contains("x.npy: "),
            "{printed:?}"
        );
    }
}

#[test]
fn arrays_give_their_sides_and_outputs_are_saved_in_theirs() {
    let folder = Folder::new();
    let source = "vertex V(r#in: in [u8; h + 1, w], bias: in [u8; n], y: out [u8; w, h], h: u32, w: u16, n: u32) {
        for i in 0..h { for j in 0..w { y[j, i] = r#in[i + 1, j] + u8(n); } }
        print(y, bias, (h, w));
    }";
    folder.write("k.vtx", source);
    folder.write("x.npy", npy("'|u1'", false, "(3, 3)", &[0, 0, 0, 1, 2, 3, 4, 5, 6]));
    for engine in ENGINES {
        let outputs = folder.json(&format!("run k.vtx --on {engine} in=@x.npy bias=[9]"));
        assert_eq!(outputs["outputs"]["y"], json!([[2, 5], [3, 6], [4, 7]]));
    }
    folder.succeeds("compile k.vtx --emit ir -o k.ir");
    for file in ["k.vtx", "k.ir --on interp"] {
        folder.fails(&format!("run {file} in=[[0,0],[1,2]] bias=[]"), 0, &["y = [[1], [2]]", "[[1], [2]] [] (1, 2)\n"]);
    }
    folder.succeeds("run k.vtx r#in=[0,0,1,2] h=1 w=2 bias=[] --save y=y.npy");
    assert!(String::from_utf8_lossy(&std::fs::read(folder.path("y.npy")).unwrap()).contains("(2, 1"));

    folder.fails(
        "run k.vtx in=@x.npy bias=[] w=4",
        2,
        &["`in` has the shape (3, 3), but its declaration asks for (3, 4)"],
    );
    folder.fails("run k.vtx in=[[[1]]] bias=[]", 2, &["shape (1, 1, 1), but its declaration asks for (_, w)"]);
    folder.fails("run k.vtx in=[[1],[2,3]] bias=[]", 2, &["its rows differ in length"]);
    folder.fails("run k.vtx in=[1,2,3] h=1 w=2 bias=[]", 2, &["has 3 elements, but its declaration asks for 2 x 2"]);
    folder.fails("run k.vtx in=[1,2] bias=[]", 2, &["needs a value for `h`"]);
}

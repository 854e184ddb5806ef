//! The front end: snapshots of its reports and its formatting, programs that check themselves, and bad input.

use codelet_compiler::diagnostics::Code;
use codelet_compiler::front::{self, Lowered};
use codelet_ir::arguments::{self, Data, Options};
use codelet_ir::loops::{self, Kernel};
use codelet_ir::signature::{Dimension, Extent, Layout, Shape};
use codelet_ir::target::Target;
use pretty_assertions::assert_eq;
use std::path::{Path, PathBuf};
use std::{fs, io};

fn sources(folder: &str) -> Vec<(PathBuf, String)> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/front").join(folder);
    let mut paths: Vec<PathBuf> = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect();
    paths.retain(|path| path.extension().is_some_and(|extension| extension == "vtx"));
    paths.sort();
    assert!(!paths.is_empty());
    paths.into_iter().map(|path| (path.clone(), fs::read_to_string(path).unwrap())).collect()
}

fn lower_for(target: Target, text: &str) -> Lowered {
    let lowered = front::lower("k.vtx", text, &|_| Err(io::ErrorKind::NotFound.into()), &target);
    if let Some(Err(error)) = lowered.module.as_ref().map(loops::verify_module) {
        panic!("{error} in\n{text}");
    }
    lowered
}

fn lower(text: &str) -> Lowered {
    lower_for(Target::default(), text)
}

fn kernels(text: &str) -> Vec<Kernel> {
    let Lowered { module, report } = lower(text);
    assert!(report.diagnostics.is_empty(), "{}", report.to_text(false));
    module.unwrap().kernels
}

fn snapshot(source: &Path, actual: &str) {
    let path = source.with_extension("txt");
    if std::env::var_os("CODELET_BLESS").is_some() {
        fs::write(&path, actual).unwrap();
    }
    assert_eq!(fs::read_to_string(&path).unwrap(), actual, "{}; CODELET_BLESS=1 refreshes it", path.display());
}

/// Runs a kernel whose members are all 3, on zeros.
fn run(kernel: &Kernel) -> Result<(), String> {
    let len = |expr: &loops::Expr| {
        let mut expr = expr.clone();
        expr.rewrite(&mut |part| {
            part.kind = loops::ExprKind::Const(part.as_const().or(loops::fold::constant(part)).unwrap_or(3))
        });
        expr.as_const().unwrap()
    };
    let data = |field: &codelet_ir::signature::Field| match &field.shape {
        Shape::Vector(Dimension { extent: Extent::Computed(expr), .. }) => {
            Data::Vector(vec![0; (len(expr) * field.element_size()) as usize])
        }
        _ => Data::Member(3),
    };
    let mut fields: Vec<Data> = kernel.signature.fields.iter().map(data).collect();
    let outcome = codelet_ir::interp::run(kernel, &mut arguments::borrow(&mut fields), &mut Options::seeded(1));
    outcome.map(drop).map_err(|fault| fault.located(&["k.vtx".to_owned()]))
}

#[test]
fn reports_match_their_snapshots() {
    for (path, text) in sources("reports") {
        let Lowered { module, report } = lower(&text);
        let shown =
            module.filter(|_| report.diagnostics.is_empty()).map_or(report.to_text(false), |module| module.to_string());
        snapshot(&path, &shown);
        for line in report.to_json().lines() {
            let object: serde_json::Value = serde_json::from_str(line).unwrap();
            assert!(
                shown.contains(object["rendered"].as_str().unwrap()) && object["spans"][0]["line"].as_u64() > Some(0)
            );
        }
    }
}

#[test]
fn programs_pass_their_own_assertions() {
    for (_, text) in sources("programs") {
        kernels(&text).iter().for_each(|kernel| assert_eq!(run(kernel), Ok(())));
    }
}

#[test]
fn a_view_is_checked_against_its_own_ends() {
    for fault in
        ["x[..n][n]", "x[n..n + 9][0]", "x[n..2][0]", "first(x[..2], n)", "[[1; 3]; 3][0][n]", "dot(x, x[1..])"]
    {
        let text = format!(
            "fn first(x: [u32; n], n: u32) -> u32 {{ x[0] }}
             vertex V(x: in [u32; 9], n: u32) {{ print(first(x, n), {fault}); }}"
        );
        assert!(run(&kernels(&text)[0]).is_err(), "{fault}");
    }
}

#[test]
fn an_index_of_records_cannot_wrap_into_range() {
    let text = "struct P { a: u32, b: u32 } vertex V(x: in [P; 4], n: u32) { print(x[n + (1 << 31)].a); }";
    assert!(run(&kernels(text)[0]).unwrap_err().contains("out of range for `x`"));
}

#[test]
fn a_wrong_range_hides_no_mistake_in_its_body() {
    let text = "vertex V(x: in [f32]) { let t = 0.0; for i in 0..x.length { t += x[i]; break; } }";
    let codes: Vec<Code> = lower(text).report.diagnostics.iter().map(|found| found.code).collect();
    assert_eq!(codes, [Code::UnknownName, Code::ReadOnly]);
}

/// Each of these has an instance that is accepted, which the use beside it proves.
#[test]
fn a_function_that_can_be_instantiated_draws_no_warning() {
    for (function, usage) in [
        ("fn f<T>(x: T) -> T { x << 1 }", "print(f(1));"),
        ("fn f<T>(p: T) -> f32 { p.mass }", "print(f(Body { mass: 1.0 }));"),
        ("fn f<T: f16 | f32>(x: T) -> f32 { x }", "print(f(1.0));"),
        ("fn f<T: f16 | f32>(x: T) -> f32 { if T == f16 { f32(x) } else { x } }", "print(f(1.0));"),
        (
            "fn f<A, B, C, D>(a: A, b: B, c: C, d: D) -> f16 { a + b + c + d }",
            "print(f<f16, f16, f16, f16>(1, 2, 3, 4));",
        ),
        ("fn f<const N: u32>() -> u32 { let t: [u32; 4] = [0; N]; t[3] }", "print(f<4>());"),
        ("fn f<const N: u32>() -> u32 { if N > 0 { return 1; } }", "print(f<1>());"),
        ("fn f<const B: bool>() { print(if B { 1u8 } else { 1.5f32 }); }", "f<true>();"),
        ("fn f<const B: bool>(h: f16) { let mut s = 0.0; if B { s += h; } else { s += 1f32; } }", "f<true>(1.0);"),
        ("fn f<const N: u32>() -> f16 { let t = [1f16; N]; let mut s = 0; s += t[0]; return sqrt(s); }", "f<1>();"),
        ("fn f<T>(n: u32, x: [T]) { let mut t = x; t[0] = T(n); print([0; n].len); }", "f(2, [1, 2]);"),
        ("fn f<T>(m: [[T]]) -> T { m[0..1][0][0] }", "print(f([[1]]));"),
        ("fn z<T>() -> T { T(0) } fn f<const N: u32>() { let mut t = [1u8; N]; t[0] = z(); }", "f<1>();"),
        ("fn g<T>(x: T, b: bool) { if b { print(!x); } } fn f<const B: bool>() { g(1f32, B); }", "f<false>();"),
        ("vertex W<const A: u32>(x: out [u8] align A) { x[A] = 1; }", "} export W<8>; fn _end() {"),
    ] {
        let alone = lower(function).report;
        assert!(alone.diagnostics.iter().all(|found| found.code == Code::Unused), "{}", alone.to_text(false));
        let used = lower(&format!("struct Body {{ mass: f32 }} {function} vertex V() {{ {usage} }}"));
        assert!(used.module.is_some(), "{}", used.report.to_text(false));
    }
}

#[test]
fn an_unexported_vertex_draws_warnings_and_spoils_nothing() {
    let Lowered { module, report } =
        lower("vertex _Fill<T: f16 | f32>(y: out [T], n: u32) { y[0] = n; } vertex V(y: out u32) { y = 1; }");
    assert_eq!(report.diagnostics.iter().map(|found| found.id()).collect::<Vec<_>>(), ["W0300"]);
    assert_eq!(module.unwrap().kernels.len(), 1);
}

#[test]
fn the_conditions_of_an_uncalled_function_draw_only_warnings() {
    let report = lower("fn f(n: u32) -> f32 requires n > 0.5 { n }").report;
    assert_eq!(report.diagnostics.iter().map(|found| found.id()).collect::<Vec<_>>(), ["W0300", "E0300"]);
}

/// Drops each token of some items in turn. A mistake further on is still found, and nothing is blamed on its vertex.
#[test]
fn a_syntax_error_hides_and_causes_nothing_in_other_items() {
    let items = "const N : u32 = 4 ; \n const M = 2 ; \n struct P { a : f32 , b : f32 } \n \
                 fn f < T > ( x : T , t : [ f32 ; N ] ) -> T { if t [ 0 ] > 1.0 { return x ; } x + x } \n";
    let user = "vertex V(p: in P, y: out f32, z: out u32) { y = f(p.a, [p.b; N]); print(M); z = 1f32; }";
    let words: Vec<&str> = items.split(' ').collect();
    let mut broken = 0;
    for dropped in 0..words.len() {
        // With its name gone, an item no longer says what it defines.
        if dropped > 0 && matches!(words[dropped - 1], "const" | "struct" | "fn") {
            continue;
        }
        let text = [&words[..dropped], &words[dropped + 1..]].concat().join(" ") + user;
        let report = lower(&text).report;
        if report.diagnostics.iter().all(|found| found.code != Code::Syntax) {
            continue;
        }
        broken += 1;
        let others = report.diagnostics.iter().filter(|found| found.code != Code::Syntax);
        let blamed: Vec<&str> = others.map(|found| report.sources.text(found.at())).collect();
        assert_eq!(blamed, ["1f32"], "{}", report.to_text(false));
    }
    assert!(broken > 40, "only {broken} had a syntax error");
}

#[test]
fn a_missing_import_may_define_any_name() {
    let report = lower("import \"gone.vtx\"; vertex V(y: out f32, n: u32) { y = gain(SCALE); y = n; }").report;
    assert_eq!(report.diagnostics.iter().map(|found| found.code).collect::<Vec<_>>(), [Code::Import, Code::Type]);
}

/// Were each call checked, the mistake at the end would lie past the limit on size.
#[test]
fn an_instance_is_checked_once_however_often_it_is_called() {
    let chain: String = (0..40).map(|k| format!("fn g{k}(x: u32) -> u32 {{ g{0}(x) + g{0}(x + 1) }}", k + 1)).collect();
    let text = chain + "fn g40(x: u32) -> u32 { x } vertex V(y: out f32, n: u32) { y = g0(n); }";
    assert_eq!(lower(&text).report.diagnostics.iter().map(|found| found.code).collect::<Vec<_>>(), [Code::Type]);
}

#[test]
fn layouts_follow_the_target() {
    let layout = |target, words: &str| {
        let module = lower_for(target, &format!("vertex V(x: in {words});")).module?;
        module.kernels[0].signature.fields[0].outer_layout()
    };
    for (words, first, later) in [
        ("[f32; _] compact", Some(Layout::ScaledPtr32), Some(Layout::OnePtr)),
        ("[f16; _] compact", Some(Layout::OnePtr), Some(Layout::OnePtr)),
        ("[f16; _] compact align 16", Some(Layout::ScaledPtr128), Some(Layout::ScaledPtr128)),
        ("[f16; _] scaled64", Some(Layout::ScaledPtr64), None),
        ("[[f16] align 8] delta", None, Some(Layout::DeltaElements)),
        ("[[f16]] short", Some(Layout::ShortSpan), Some(Layout::ShortSpan)),
    ] {
        assert_eq!((layout(Target::Ipu1, words), layout(Target::Ipu2, words)), (first, later), "{words}");
    }
}

#[test]
fn imports_are_read_once_from_the_importing_folder() {
    let loader = |path: &Path| match path.to_str() {
        Some("top/lib/a.vtx") => {
            Ok("import \"b.vtx\"; import \"../main.vtx\"; const A = B + 1; vertex Hidden() {}".to_owned())
        }
        Some("top/lib/b.vtx") => Ok("import \"./a.vtx\"; const B = 2;".to_owned()),
        _ => Err(io::ErrorKind::NotFound.into()),
    };
    let main = "import \"lib/a.vtx\"; vertex V(n: u32) { assert(n == A); }";
    let module = front::lower("top/main.vtx", main, &loader, &Target::Ipu2).module.unwrap();
    assert_eq!(module.files, ["top/main.vtx", "top/lib/a.vtx", "top/lib/b.vtx"]);
    assert_eq!(module.kernels.iter().map(run).collect::<Vec<_>>(), [Ok(())]);
    assert!(lower(main).report.to_text(false).contains("cannot read `lib/a.vtx`"));
}

#[test]
fn a_file_means_the_same_however_it_was_saved() {
    let (_, text) = &sources("programs")[0];
    let saved = format!("\u{feff}{} // größer → fin", text.trim_end().replace('\n', "\r\n"));
    assert_eq!(kernels(&saved), kernels(text));
    assert_eq!(
        front::format("k.vtx", &text.replace("    ", "\t").replace('\n', "\r\n")).ok(),
        front::format("k.vtx", text).ok()
    );
}

#[test]
fn formatting_matches_its_snapshot() {
    for (path, text) in sources("format") {
        snapshot(&path, &front::format("k.vtx", &text).unwrap());
    }
}

#[test]
fn input_past_a_limit_is_refused() {
    let body = |text: String| format!("vertex V(y: out u32, n: u32) {{ {text} }}");
    let chain = |each: &dyn Fn(u32) -> String, count| (0..count).map(each).collect::<String>();
    for text in [
        body(format!("y = {}1;", "(".repeat(100_000))),
        body(format!("y = {}1;", "-".repeat(100_000))),
        body(format!("y = n{};", " + n".repeat(100_000))),
        body(format!("y = n{};", ".abs()".repeat(100_000))),
        body("if n > 0 {} else ".repeat(100_000)),
        body("{".repeat(100_000)),
        body("y = n * n + 1;".repeat(2000)),
        body("let t = [[0; 60000]; 60000];".to_owned()),
        body(chain(&|k| format!("let mut t{k} = [n; 16000]; t{k}[n] = 1; y = t{k}[n];"), 40)),
        format!("vertex V(x: in {}", "[".repeat(100_000)),
        " ".repeat(5 << 20),
        chain(&|k| format!("fn g{k}(x: u32) -> u32 {{ g{0}(x) + g{0}(x) }}", k + 1), 60)
            + "fn g60(x: u32) -> u32 { x }"
            + &body("y = g0(n);".into()),
        chain(&|k| format!("fn g{k}() {{ g{}(); }}", k + 1), 5000) + "fn g5000() {}" + &body("g0();".into()),
        chain(&|k| format!("const C{k} = C{0} + C{0};", k + 1), 60) + "const C60 = 1;" + &body("y = C0;".into()),
        chain(&|k| format!("const C{k} = C{};", k + 1), 5000) + "const C5000 = 1;" + &body("y = C0;".into()),
    ] {
        let report = lower(&text).report;
        assert!(
            report.diagnostics.iter().any(|found| found.code == Code::Limit),
            "{text:.80}: {:.400}",
            report.to_text(false)
        );
        assert!(report.to_text(false).len() < 20_000, "{text:.80}");
    }
}

/// Damages valid and invalid programs a word at a time. Whatever is still accepted must verify, and must keep its
/// words when it is formatted.
#[test]
fn damaged_source_never_panics() {
    let texts = [sources("programs"), sources("reports"), sources("format")].concat();
    let items: Vec<&str> = texts.iter().flat_map(|(_, text)| text.split("\n\n")).collect();
    let split = |text| str::split_inclusive(text, |c: char| !c.is_alphanumeric() && c != '_');
    let words: Vec<&str> = items.iter().flat_map(|item| split(item)).collect();
    let mut shared = String::new();
    for item in items.iter().filter(|item| !item.contains("vertex") && lower(item).module.is_some()) {
        let more = format!("{shared}\n{item}");
        shared = if lower(&more).module.is_some() { more } else { shared };
    }
    let mut state = 1u64;
    let mut below = |bound: usize| {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        (state >> 33) as usize % bound
    };
    let rounds = std::env::var("CODELET_FUZZ_ROUNDS").map_or(3000, |rounds| rounds.parse().unwrap());
    let mut accepted = 0;
    for _ in 0..rounds {
        let mut parts: Vec<&str> = split(items[below(items.len())]).chain([" "]).collect();
        for _ in 0..1 + below(2) {
            let (at, own) = (below(parts.len()), parts[below(parts.len())]);
            parts[at] = [own, own, "", "\n", words[below(words.len())]][below(5)];
        }
        let text = parts.concat() + &shared;
        let Lowered { module, report } = lower(&text);
        assert_eq!(module.is_none(), report.to_text(false).contains("error["), "{text}");
        accepted += u32::from(module.is_some());
        if let Ok(formatted) = front::format("k.vtx", &text) {
            let squeeze = |text: &str| text.split_whitespace().collect::<String>();
            assert_eq!(squeeze(&formatted), squeeze(&text));
            assert_eq!(front::format("k.vtx", &formatted).ok(), Some(formatted), "{text}");
        }
    }
    assert!(accepted > rounds / 20, "only {accepted} were accepted");
}

#[test]
fn a_program_and_the_prelude_keep_their_own_names() {
    let text = "fn abs(x: f32) -> f32 { x + 100.0 }
                fn nearest() -> f32 { abs(0.0) }
                fn sin(x: f32) -> f32 { x + nearest() }
                const PI = 3;
                vertex V(n: u32) { let cos = f32(n - PI); assert(sin(1.0) == 101.0 && cos(cos) == 1.0); }";
    assert_eq!(run(&kernels(text)[0]), Ok(()));
    assert!(lower("vertex V() { print(parity(1.0)); }").report.to_text(false).contains("unknown function `parity`"));
}

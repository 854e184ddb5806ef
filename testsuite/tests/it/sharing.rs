//! What `parallel for` accepts, refuses and warns of. The interpreter, which sees every race, is the judge.

use codelet_ir::arguments::Data;
use codelet_runtime::engine::{Launch, Settings, interpret};
use codelet_runtime::program::Program;
use codelet_testsuite::case::CaseFile;
use codelet_testsuite::compare::Comparison;
use codelet_testsuite::random::Lcg;

use crate::support::{for_each, rounds};

fn source(ty: &str, requires: &str, body: &str) -> String {
    let fields = format!("y: inout [{ty}; h * p] align 8, x: in [{ty}; h * p] align 8, h: u32, w: u32, p: u32");
    format!("vertex K({fields}) requires w <= p{requires} {{ {body} }}")
}

fn codes(text: &str) -> Vec<String> {
    let report = Program::from_source("k.vtx", text, Default::default()).map_or_else(|report| report, |it| it.report);
    report.diagnostics.iter().map(|found| found.id()).filter(|id| id != "W0500").collect()
}

const ROWS: [&str; 22] = [
    "for c in 0..w { y[r * p + c] += x[c]; }",
    "let s = y[r * p..(r + 1) * p]; for c in 0..w { s[c] += 1.0; }",
    "let s = y[r * p..][..w]; for c in 0..s.len { s[c] += 1.0; }",
    "y[r * p] = 0.0; y[r * p + p - 1] = 0.0; for c in 1..p - 1 { y[r * p + c] += 1.0; }",
    "for k in r * p..r * p + w { y[k] = x[k]; }",
    "for k in (r * p..(r + 1) * p).rev() { y[k] = x[k]; }",
    "for c in (0..w).step_by(3) { y[r * p + c] = 1.0; }",
    "for c in 0..min(r + 1, w) { y[r * p + c] = 1.0; }",
    "for c in r..w { y[r * p + c] = 1.0; }",
    "for c in 0..100 { if c < w { y[r * p + c] = 1.0; } }",
    "for c in 0..100 { if c >= w { break; } y[r * p + c] = 1.0; }",
    "let mut c = 0; while c < w { y[r * p + c] += 1.0; c += 1; }",
    "let mut c = 0; while c != w { y[r * p + c] += 1.0; c += 1; }",
    "let mut c = w; while c > 0 { c -= 1; y[r * p + c] += 1.0; }",
    "let mut c = 0; loop { y[r * p + c] += 1.0; c += 1; if c == p { break; } }",
    "let mut k = r * p; for _c in 0..w { y[k] = x[k]; k += 1; }",
    "let mut k = r * p; let end = k + w; while k + 1 < end { y[k] = y[k + 1]; k += 2; } while k < end { y[k] = 0.0; k += 1; }",
    "let mut n = 0; for c in 0..w { if x[r * p + c] > 0.0 { y[r * p + n] = x[r * p + c]; n += 1; } }",
    "let mut a = 0; let mut b = p - 1; while a < b { swap(y[r * p + a], y[r * p + b]); a += 1; b -= 1; }",
    "let s = y[r * p..r * p + w]; for c in 1..w { let v = s[c]; let mut j = c; while j > 0 && s[j - 1] > v { s[j] = s[j - 1]; j -= 1; } s[j] = v; }",
    "y[r * p + argmax(x[r * p..(r + 1) * p])] = 1.0;",
    "for c in 0..w { y[r * p + if c + 1 < w { c + 1 } else { 0 }] = x[c]; }",
];

const BLOCKS: [&str; 6] = [
    "parallel for b in 0..(y.len + 15) / 16 { for i in 16 * b..min(16 * b + 16, y.len) { y[i] = x[i]; } }",
    "parallel for s in (0..y.len).step_by(8) { let e = if s + 8 < y.len { s + 8 } else { y.len }; for i in s..e { y[i] = x[i]; } }",
    "parallel for b in 0..y.len / 6 { let mut k = 6 * b; for _i in 0..3 { for _j in 0..2 { y[k] = x[k]; k += 1; } } }",
    "for r in 0..h { parallel for c in 0..w { y[r * p + c] = x[c]; } }",
    "if w > 3 { parallel for i in 0..h * p { y[i] = 1.0; } return; } parallel for i in 0..h * p / 2 { y[2 * i] = 2.0; }",
    "if w == 1 { parallel for i in 0..y.len { y[i] = 1.0; } } if w == 2 { parallel for i in 1..y.len { y[i] = 2.0; } }",
];

/// These keep to no blocks, so they suit only whole words.
const SCATTERED: [&str; 4] = [
    "parallel for b in 0..6 { for i in b * y.len / 6..(b + 1) * y.len / 6 { y[i] += x[i]; } }",
    "parallel for i in 0..y.len / 2 { swap(y[i], y[y.len - 1 - i]); }",
    "parallel for r in 0..min(h, p) { for c in 0..r { swap(y[r * p + c], y[c * p + r]); } }",
    "parallel for r in 0..min(h, p) { for c in 0..=r { y[r * (r + 1) / 2 + c] = x[r * p + c]; } }",
];

#[test]
fn plainly_safe_loops_compile_without_a_warning_and_agree_in_every_engine() {
    let rows = ROWS.map(|row| format!("parallel for r in 0..h {{ {row} }}"));
    let blocked = rows.iter().map(String::as_str).chain(BLOCKS);
    let sources = blocked.flat_map(|body| [source("f32", ", p > 0", body), source("f16", ", p > 0, p % 2 == 0", body)]);
    let sources: Vec<String> = sources.chain(SCATTERED.map(|body| source("f32", "", body))).collect();
    for_each(&sources, |text| {
        assert_eq!(codes(text), [""; 0]);
        let program = crate::support::program(text);
        let report =
            Comparison::new(&program, 0).run(&CaseFile::default(), &|name| name.len() == 3 && name.starts_with("n1"));
        assert_eq!(report.problems(), [""; 0]);
    });
}

/// Changes one number or name of a safe loop. Whatever is still accepted without a word must be free of races.
#[test]
fn no_near_miss_is_accepted_with_a_race() {
    let rows = ROWS.map(|row| format!("parallel for r in 0..h {{ {row} }}"));
    let bodies: Vec<&str> = rows.iter().map(String::as_str).chain(BLOCKS).chain(SCATTERED).collect();
    let (mut random, mut accepted, mut refused) = (Lcg(1), 0, 0);
    for round in 0..rounds(1000) as usize {
        let mut words: Vec<String> =
            bodies[round % bodies.len()].split_inclusive([' ', ']', '[', ')', '(', ';', '.']).map(Into::into).collect();
        let stem = |word: &str| word.trim_end_matches([' ', ']', '[', ')', '(', ';', '.']).to_owned();
        let kinds: [&[&str]; 3] = [
            &["0", "1", "2", "w", "p", "h", "r", "(w + 1)", "(p - 1)", "c", "6", "8", "16"],
            &["+", "-"],
            &["<", "<=", ">", "!=", ">=", "=="],
        ];
        let places: Vec<_> = (0..words.len())
            .filter_map(|at| Some((at, kinds.iter().find(|kind| kind.contains(&&*stem(&words[at])))?)))
            .collect();
        let (at, kind) = places[random.below(places.len() as u32) as usize];
        words[at] = words[at].replacen(&stem(&words[at]), kind[random.below(kind.len() as u32) as usize], 1);
        let (ty, size, unit) = [("f32", 4, 1), ("f16", 2, 2), ("f16", 2, 1)][random.below(3) as usize];
        let text = source(ty, &format!(", w >= 2, p % {unit} == 0"), &words.concat());
        if !codes(&text).is_empty() {
            refused += 1;
            continue;
        }
        accepted += 1;
        let program = crate::support::program(&text);
        for _ in 0..24 {
            let (h, w) = (1 + random.below(9), 2 + random.below(8));
            let p = (w + random.below(3)).next_multiple_of(unit);
            let mut vector = || Data::Vector((0..h * p * size).map(|_| (random.draw() >> 8) as u8 & 0xBF).collect());
            let fields = vec![vector(), vector(), Data::Member(h), Data::Member(w), Data::Member(p)];
            let settings = Settings { trip_limit: Some(5000), ..Settings::default() };
            let fault = interpret(program.kernel(0), fields, &Launch::seeded(0), &settings).err();
            assert!(
                fault.as_ref().is_none_or(|fault| !fault.kind.is_race()),
                "{fault:?} at h={h} w={w} p={p} in\n{text}"
            );
        }
    }
    assert!(accepted > refused / 4 && refused > accepted / 4, "{accepted} accepted and {refused} refused");
}

#[test]
fn a_partial_result_draws_a_warning_wherever_it_stands_for_the_whole() {
    let warns = |body: &str| {
        codes(&format!("vertex K(x: in [f32] align 8, y: out [f32; _] align 8) {{ {body} }}")) == ["W0413"]
    };
    let total = "let mut t = 0.0; parallel for i in 0..x.len { t += x[i]; }";
    for body in [
        "let t = parallel sum(x); if worker_id() == 0 { y[0] = sqrt(t); }",
        "let t = parallel max(x); parallel for i in 0..x.len { y[i] = x[i] / t; }",
        "if parallel any(for v in x { v > 0.0 }) && worker_id() == 5 { y[0] = 1.0; }",
        "let mut t = 0.0; parallel for i in 0..x.len { t += x[i]; y[i] = t; }",
        "let mut n = [0.0; 99]; parallel for v in x { n[u32(v)] += 1.0; } parallel for i in 0..99 { y[i] = n[i]; }",
        &format!("{total} if worker_id() == 0 {{ y[0] = t; }}"),
    ] {
        assert!(warns(body), "{body}");
    }
    for body in [
        "y[worker_id()] = parallel sum(x);",
        "let own = y[2 * worker_id()..]; own[0] = parallel min(x); own[1] = f32(parallel argmin(x));",
        "let t = sum(x); parallel for i in 0..x.len { y[i] = x[i] / t; }",
        "let mut t = 0.0; parallel for i in 0..x.len { t = x[i]; y[i] = t; }",
        "let mut state = worker_id(); parallel for i in 0..x.len { state = state * 5 + 1; y[i] = f32(state); }",
        &format!("{total} for w in 0..WORKERS {{ if worker_id() == w {{ y[w] = t; }} }}"),
    ] {
        assert!(!warns(body), "{body}");
    }
}

//! A quick slice of `codelet fuzz`, and damage to the text of its programs. `CODELET_FUZZ_ROUNDS` asks for more damage.

use crate::support::rounds;
use std::panic::{AssertUnwindSafe, catch_unwind};

use codelet_compiler::tile;
use codelet_ir::loops;
use codelet_ir::target::Target;
use codelet_runtime::engine::Settings;
use codelet_runtime::program::Program;
use codelet_testsuite::case::{CaseFile, of_length};
use codelet_testsuite::compare::{Comparison, Culprit};
use codelet_testsuite::fuzz::{self, Campaign, Dice, Family};

const PROGRAMS: u64 = 1000;

#[test]
fn random_programs_agree_in_every_engine() {
    let mut campaign = Campaign::default();
    for seed in fuzz::seeds(0).take(PROGRAMS as usize) {
        if let Some(finding) = campaign.try_program(seed) {
            panic!("{finding}");
        }
    }
    // Programs that were all refused, or all plain, would agree too.
    let coverage = &campaign.coverage;
    let reached = [coverage.vectorised, coverage.pipelined, coverage.spilled];
    assert!(
        campaign.agreements() > PROGRAMS * 19 / 20 && reached.iter().all(|&count| count > PROGRAMS / 20),
        "{campaign}"
    );
    assert!(coverage.bundles.ran > coverage.bundles.emitted * 4 / 5 && coverage.forms_run() > 150, "{campaign}");
    let kinds = [Family::Small, Family::Idiom, Family::Respelt, Family::Packaged, Family::Large, Family::Tile];
    let counts: Vec<u64> =
        kinds.iter().map(|kind| campaign.agreed[kind]).chain(campaign.packaged.values().copied()).collect();
    assert!(counts.len() == 9 && counts.iter().all(|&count| count >= PROGRAMS / 200), "{campaign}");
    assert!(campaign.spread.all.count > PROGRAMS / 4 && campaign.spread.by_rewrite.len() > 20, "{campaign}");
    assert!(campaign.spread.all.geometric_mean() <= 1.1, "{campaign}");
}

#[test]
fn written_spellings_run_on_their_case_files() {
    let mut cases_run = 0;
    for files in fuzz::seeds(2).map(fuzz::spellings).filter(|files| files.len() == 8).take(3) {
        for pair in files.chunks(2) {
            let program = lowered(&pair[0].text).unwrap();
            for case in serde_json::from_str::<CaseFile>(&pair[1].text).unwrap().cases {
                let findings = Comparison::new(&program, 0).case(&case).findings;
                assert!(findings.is_empty(), "{findings:?} in {}", pair[0].text);
                cases_run += 1;
            }
        }
    }
    assert!(cases_run >= 16, "{cases_run}");
}

/// Replaces a word or two by others of the text, by edge values, or by nothing.
fn damaged(text: &str, dice: &mut Dice) -> String {
    const EDGES: [&str; 10] = ["", "0", "1", "255", "65536", "2147483648", "4294967295", "f16", "i8", "é"];
    let mut words = Vec::new();
    for piece in text.split_inclusive(|c: char| !c.is_alphanumeric() && c != '_') {
        let (word, mark) = piece.split_at(piece.floor_char_boundary(piece.len() - 1));
        words.extend([word, mark].into_iter().filter(|part| !part.is_empty()));
    }
    let visible: Vec<usize> = (0..words.len()).filter(|&at| !words[at].trim().is_empty()).collect();
    for _ in 0..dice.between(1, 2) {
        let at = dice.pick(&visible);
        let class = |word: &str| word.chars().next().map(|c| (c.is_alphabetic(), c.is_numeric()));
        let alike: Vec<&str> = words.iter().copied().filter(|word| class(word) == class(words[at])).collect();
        words[at] = if dice.chance(75) { dice.pick(&alike) } else { dice.pick(&EDGES) };
    }
    words.concat()
}

/// Whatever gets past a parser must compile or be refused, and then mean the same in every engine.
fn check(program: &Program) {
    if let Err(failure) = program.assembled() {
        let is_refused =
            matches!(program.compiled(), Err(codelet_runtime::engine::Failure::Compile(tile::Error::Refused { .. })));
        return assert!(is_refused, "{failure}");
    }
    for (index, kernel) in program.module.kernels.iter().enumerate() {
        let Some(case) = of_length(kernel, Target::Ipu2, 11) else { continue };
        let settings = Settings { trip_limit: Some(100_000), ..Settings::default() };
        let mut findings = Comparison { settings, ..Comparison::new(program, index) }.case(&case).findings;
        findings.retain(|finding| finding.culprit != Culprit::Input);
        assert!(findings.is_empty(), "{findings:?} in {}", serde_json::to_string(&case).unwrap());
    }
}

/// Gives `read` damaged copies of what `print` makes of random programs. It tells whether it accepted one.
fn survives_damage(print: fn(String) -> Option<String>, read: fn(&str) -> bool) {
    let (rounds, mut accepted) = (rounds(1200), 0);
    for seed in fuzz::seeds(1).take(rounds as usize / 4) {
        let (Some(text), mut dice) = (print(fuzz::source(seed)), Dice(seed)) else { continue };
        for _ in 0..4 {
            let text = damaged(&text, &mut dice);
            accepted +=
                u64::from(catch_unwind(AssertUnwindSafe(|| read(&text))).unwrap_or_else(|_| panic!("on:\n{text}")));
        }
    }
    assert!((rounds / 50..rounds / 2).contains(&accepted), "{accepted} of {rounds} were accepted");
}

fn lowered(source: &str) -> Option<Program> {
    Program::from_source("k.vtx", source, Default::default())
        .inspect_err(|report| assert!(report.to_text(false).contains("k.vtx:")))
        .ok()
}

#[test]
fn damaged_source_is_refused_or_means_one_thing() {
    survives_damage(Some, |text| lowered(text).inspect(check).is_some());
}

#[test]
fn damaged_loop_ir_is_refused_or_parses_back() {
    let read = |text: &str| match loops::parse(text) {
        Ok(module) => {
            assert_eq!(loops::parse(&module.to_string()).as_ref(), Ok(&module));
            // The interpreter must survive whatever the verifier lets through.
            module.kernels.iter().for_each(|kernel| drop(of_length(kernel, Target::Ipu2, 3)));
            true
        }
        Err(error) => {
            assert!(
                (1..=text.lines().count() as u32 + 1).contains(&error.line) && error.message.len() < 300,
                "{error}"
            );
            false
        }
    };
    survives_damage(|source| lowered(&source).map(|program| program.module.to_string()), read);
}

#[test]
fn loop_ir_past_a_limit_is_refused() {
    let kernel = |body: String| format!("codelet_loops 1\nvertex V as \"V\" {{\nvar %x.0: u32\nbody {{ {body} }} }}");
    let record = "field $x: f32 [span] in align 4 record R units 2 (a: f32[3] at 0)\nvar";
    assert!(loops::parse(&kernel("%x.0 = not(1)".into())).is_ok());
    for (text, cause) in [
        (kernel(format!("%x.0 = {}1", "not(".repeat(100_000))), "line 4: nested more than 400 deep"),
        (kernel("loop { ".repeat(100_000)), "line 4: nested more than 400 deep"),
        (" ".repeat(17 << 20), "longer than 16 MiB"),
        (kernel(String::new()).replace("var", record), "`a` lies outside a record of `x`"),
        ("codelet_loops 3".into(), "this is Loop IR version 3"),
    ] {
        let error = loops::parse(&text).unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
}

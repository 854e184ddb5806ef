//! Runs the examples of the README and of `spec/`.
//!
//! A `vtx` block must compile. A block whose fence has `title="NAME"` is saved under that name for the rest of its
//! page. In a `console` block, each `$` line runs in a shell and must print the lines after it, where `...` stands for
//! any lines. With `CODELET_BLESS` set, output that has no `...` is rewritten instead.

#![cfg(unix)]

use std::path::{Path, PathBuf};
use std::process::Command;

use crate::support::Folder;

#[test]
fn every_example_in_the_manual_holds() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
    let pages = std::fs::read_dir(root.join("spec"))
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .chain([root.join("README.md")]);
    let pages: Vec<PathBuf> = pages.filter(|page| page.exists() && page.extension().unwrap() == "md").collect();
    assert!(pages.iter().any(|page| page.ends_with("tutorial.md")));
    let problems: Vec<String> = pages.iter().flat_map(|page| check_page(page, &root)).collect();
    assert!(problems.is_empty(), "{}\nto refresh outputs: CODELET_BLESS=1 cargo test", problems.join("\n\n"));
}

fn check_page(page: &Path, root: &Path) -> Vec<String> {
    let (folder, text) = (Folder::new(), std::fs::read_to_string(page).unwrap());
    std::os::unix::fs::symlink(root.join("testsuite"), folder.path("testsuite")).unwrap();
    let (mut problems, mut pieces) = (Vec::new(), text.split("\n```").map(String::from).collect::<Vec<_>>());
    for block in pieces.iter_mut().skip(1).step_by(2) {
        let (fence, body) = block.split_once('\n').unwrap_or_default();
        let title = fence.split('"').nth(1);
        title.inspect(|name| folder.write(name, format!("{body}\n")));
        if fence.starts_with("vtx") {
            folder.write("example.vtx", body);
            let printed = folder.run("check example.vtx");
            // A titled example may be wrong on purpose, and a console block then shows how.
            problems.extend((title.is_none() && printed.status != Some(0)).then_some(printed.stderr));
        } else if fence == "console" {
            *block = format!("{fence}\n{}", check_session(&folder, body, &mut problems).trim_end());
        }
    }
    if std::env::var_os("CODELET_BLESS").is_some() && pieces.join("\n```") != text {
        std::fs::write(page, pieces.join("\n```")).unwrap();
    }
    problems.into_iter().map(|problem| format!("{}: {problem}", page.file_name().unwrap().display())).collect()
}

/// Returns the session with the output that its commands really give.
fn check_session(folder: &Folder, session: &str, problems: &mut Vec<String>) -> String {
    let binaries = Path::new(env!("CARGO_BIN_EXE_codelet")).parent().unwrap();
    let path = format!("{}:{}", binaries.display(), std::env::var("PATH").unwrap());
    let mut updated = String::new();
    for step in format!("\n{session}").split("\n$ ").skip(1) {
        let (command, expected) = step.split_once('\n').unwrap_or((step, ""));
        let script =
            format!("exec 2>&1; {}", command.replace("cargo run -q --", "codelet").replace("cargo run --", "codelet"));
        let actual = folder.execute(Command::new("sh").args(["-c", &script]).env("PATH", &path)).stdout;
        let holds =
            matches(&expected.trim_end().lines().collect::<Vec<_>>(), &actual.trim_end().lines().collect::<Vec<_>>());
        let is_blessed =
            std::env::var_os("CODELET_BLESS").is_some() && !expected.lines().any(|line| line.trim() == "...");
        if !holds && !is_blessed {
            problems.push(format!("$ {command}\nexpected:\n{expected}\nfound:\n{actual}"));
        }
        updated += format!("$ {command}\n{}", if is_blessed { &actual } else { expected }).trim_end();
        updated += "\n";
    }
    updated
}

fn matches(expected: &[&str], actual: &[&str]) -> bool {
    match expected.split_first() {
        None => actual.is_empty(),
        Some((line, rest)) if line.trim() == "..." => {
            (0..=actual.len()).any(|skipped| matches(rest, &actual[skipped..]))
        }
        Some((line, rest)) => {
            actual.first().is_some_and(|first| first.trim_end() == line.trim_end() && matches(rest, &actual[1..]))
        }
    }
}

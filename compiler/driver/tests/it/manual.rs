//! Runs the examples of the README and of `spec/`.
//!
//! A `vtx` block must compile. A block whose fence has `title="NAME"` is saved under that name for the rest of its
//! page. In an `sh` block, each `cargo run --` line must succeed. In a `console` block, each `$` line runs in a shell
//! and must print the lines after it; after a last line of `...`, more paragraphs may follow. With `CODELET_BLESS`
//! set, that output is rewritten instead.

#![cfg(unix)]

use std::path::{Path, PathBuf};
use std::process::Command;

use crate::support::Folder;

fn root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

fn pages() -> Vec<PathBuf> {
    let spec = std::fs::read_dir(root().join("spec")).unwrap().map(|entry| entry.unwrap().path());
    spec.filter(|page| page.extension().is_some_and(|found| found == "md")).chain([root().join("README.md")]).collect()
}

#[test]
fn every_example_in_the_manual_holds() {
    let problems: Vec<String> = pages().iter().flat_map(|page| check_page(page)).collect();
    assert!(problems.is_empty(), "{}\nto refresh outputs: CODELET_BLESS=1 cargo test", problems.join("\n\n"));
}

#[test]
fn every_link_and_path_in_the_manual_leads_somewhere() {
    let anchor = |heading: &str| -> String {
        let words = heading.trim_start_matches('#').trim().to_lowercase().replace(' ', "-");
        words.chars().filter(|&c| c.is_alphanumeric() || c == '-' || c == '_').collect()
    };
    let mut broken = Vec::new();
    for page in pages() {
        let text = std::fs::read_to_string(&page).unwrap();
        let prose: String = text.split("\n```").step_by(2).collect();
        let links = prose.split("](").skip(1).filter_map(|rest| rest.split(')').next());
        for link in links.filter(|link| !link.contains("://")) {
            let (file, section) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { page.clone() } else { page.parent().unwrap().join(file) };
            let headings = std::fs::read_to_string(&target).unwrap_or_default();
            let has_section = headings.lines().any(|line| line.starts_with('#') && anchor(line) == section);
            if !target.exists() || !section.is_empty() && !has_section {
                broken.push(format!("{}: {link}", page.display()));
            }
        }
        let is_path = |code: &&str| {
            let folders = ["ir/", "compiler/", "backend-ipu/", "backend-native/", "testsuite/", "spec/"];
            folders.iter().any(|folder| code.starts_with(folder)) && !code.contains([' ', '*', '{'])
        };
        let paths = prose.split('`').skip(1).step_by(2).filter(is_path);
        let missing = paths.filter(|path| !path.contains("NAME") && !root().join(path).exists());
        broken.extend(missing.map(|path| format!("{}: {path}", page.display())));
    }
    assert!(broken.is_empty(), "{broken:#?}");
}

fn check_page(page: &Path) -> Vec<String> {
    let (folder, text) = (Folder::new(), std::fs::read_to_string(page).unwrap());
    std::os::unix::fs::symlink(root().join("testsuite"), folder.path("testsuite")).unwrap();
    let is_blessed = std::env::var_os("CODELET_BLESS").is_some();
    let (mut problems, mut pieces) = (Vec::new(), text.split("\n```").map(String::from).collect::<Vec<_>>());
    for block in pieces.iter_mut().skip(1).step_by(2) {
        let (fence, body) = block.split_once('\n').unwrap_or_default();
        let title = fence.split('"').nth(1);
        title.inspect(|name| folder.write(name, format!("{body}\n")));
        // A titled example may be wrong on purpose, and a console block then shows how.
        let commands = match fence {
            "vtx" => {
                folder.write("example.vtx", body);
                vec!["check example.vtx"]
            }
            "sh" => body.lines().filter_map(|line| line.strip_prefix("cargo run -- ")?.split(" #").next()).collect(),
            _ => Vec::new(),
        };
        let failures = commands.into_iter().map(|words| folder.run(words)).filter(|printed| printed.status != Some(0));
        problems.extend(failures.map(|printed| printed.stdout + &printed.stderr));
        if fence == "console" {
            let actual = replay(&folder, body);
            problems.extend((actual != body && !is_blessed).then(|| format!("expected:\n{body}\nfound:\n{actual}")));
            *block = format!("{fence}\n{actual}");
        }
    }
    if is_blessed && pieces.join("\n```") != text {
        std::fs::write(page, pieces.join("\n```")).unwrap();
    }
    problems.into_iter().map(|problem| format!("{}: {problem}", page.file_name().unwrap().display())).collect()
}

/// The transcript with the output that its commands really give.
fn replay(folder: &Folder, transcript: &str) -> String {
    let binaries = Path::new(env!("CARGO_BIN_EXE_codelet")).parent().unwrap();
    let path = format!("{}:{}", binaries.display(), std::env::var("PATH").unwrap());
    let step = |step: &str| {
        let (command, shown) = step.split_once('\n').unwrap_or((step, ""));
        let script = format!("exec 2>&1; {command}");
        let mut output = folder.execute(Command::new("sh").args(["-c", &script]).env("PATH", &path)).stdout;
        if shown.lines().last() == Some("...") {
            let kept: Vec<&str> = output.trim_end().split("\n\n").take(shown.split("\n\n").count()).collect();
            output = kept.join("\n\n") + "\n...";
        }
        format!("$ {command}\n{output}").trim_end().to_string()
    };
    format!("\n{transcript}").split("\n$ ").skip(1).map(step).collect::<Vec<_>>().join("\n")
}

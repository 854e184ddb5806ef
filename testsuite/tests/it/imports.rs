//! No files of the workspace import each other in a circle, other than a child and the modules above it.
//!
//! A file imports the file that defines what it names, so re-exports and globs are followed. Unit tests are left out.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use proc_macro2::{Delimiter, TokenStream, TokenTree};

/// A path as written, such as `super::op::Cell`.
type Segments = Vec<String>;

/// What one file says about names.
#[derive(Default)]
struct Module {
    is_crate_root: bool,
    defined: BTreeSet<String>,
    /// What each `use` binds.
    bound: BTreeMap<String, Segments>,
    globs: Vec<Segments>,
    /// The paths that it needs itself, which leaves out those that it only re-exports.
    named: BTreeSet<Segments>,
}

/// By their paths less `.rs`, or for `mod.rs` and a crate's root by their folders.
#[derive(Default)]
struct Workspace(BTreeMap<PathBuf, Module>);

fn is_separator(tokens: &[TokenTree]) -> bool {
    matches!(tokens, [TokenTree::Punct(a), TokenTree::Punct(b), ..] if a.as_char() == ':' && b.as_char() == ':')
}

fn is_parenthesised(token: &TokenTree) -> bool {
    matches!(token, TokenTree::Group(group) if group.delimiter() == Delimiter::Parenthesis)
}

/// Reads the path or the `use` tree at the start of `tokens`. Gives each leaf with the name that it binds.
fn leaves(tokens: &[TokenTree], mut path: Segments) -> Vec<(Segments, String)> {
    match tokens {
        [TokenTree::Group(group), ..] if group.delimiter() == Delimiter::Brace => {
            let inner: Vec<TokenTree> = group.stream().into_iter().collect();
            let branches = inner.split(|token| matches!(token, TokenTree::Punct(mark) if mark.as_char() == ','));
            branches.flat_map(|branch| leaves(branch, path.clone())).collect()
        }
        [TokenTree::Punct(mark), ..] if mark.as_char() == '*' => vec![(path, "*".into())],
        [TokenTree::Ident(name), rest @ ..] => {
            if name != "self" || path.is_empty() {
                path.push(name.to_string());
            }
            let bound = match rest {
                _ if is_separator(rest) => return leaves(&rest[2..], path),
                [TokenTree::Ident(word), TokenTree::Ident(alias), ..] if word == "as" => alias.to_string(),
                _ => path[path.len() - 1].clone(),
            };
            vec![(path, bound)]
        }
        _ if path.is_empty() => Vec::new(),
        _ => vec![(path, String::new())],
    }
}

impl Module {
    fn read(&mut self, stream: TokenStream) {
        const DEFINES: [&str; 7] = ["struct", "enum", "trait", "type", "fn", "const", "static"];
        let tokens: Vec<TokenTree> = stream.into_iter().collect();
        let word = |at: usize| match tokens.get(at) {
            Some(TokenTree::Group(_)) | None => String::new(),
            Some(token) => token.to_string(),
        };
        let mut at = 0;
        while let Some(token) = tokens.get(at) {
            let [earlier, before] = [2, 1].map(|back| word(at.wrapping_sub(back)));
            match token {
                TokenTree::Group(_) if earlier == "mod" && before == "tests" => {}
                TokenTree::Group(group) => self.read(group.stream()),
                TokenTree::Ident(name) if name == "use" && word(at + 1) != "<" => {
                    self.import(&tokens[at + 1..], before == "pub" || earlier == "pub");
                    at += (at..tokens.len()).take_while(|&end| word(end) != ";").count();
                }
                TokenTree::Ident(name) if DEFINES.contains(&before.as_str()) => {
                    self.defined.insert(name.to_string());
                }
                TokenTree::Ident(name) if before != "." && !(earlier == ":" && before == ":") => {
                    // A lone word in lower case is a variable, unless it is called.
                    let is_call = tokens.get(at + 1).is_some_and(is_parenthesised);
                    if is_call || is_separator(&tokens[at + 1..]) || name.to_string().starts_with(char::is_uppercase) {
                        self.named.extend(leaves(&tokens[at..], Vec::new()).into_iter().map(|(path, _)| path));
                    }
                }
                _ => {}
            }
            at += 1;
        }
    }

    fn import(&mut self, tree: &[TokenTree], is_re_export: bool) {
        for (path, name) in leaves(tree, Vec::new()) {
            if !is_re_export {
                self.named.insert(path.clone());
            }
            if name == "*" {
                self.globs.push(path);
            } else {
                self.bound.insert(name, path);
            }
        }
    }
}

impl Workspace {
    /// Globs may lead back to where they started.
    const MOST_HOPS: u32 = 6;

    fn add(&mut self, file: &Path, text: &str) {
        let is_crate_root = file.ends_with("lib.rs") || file.ends_with("main.rs");
        let stands_for_folder = is_crate_root || file.ends_with("mod.rs");
        let key = if stands_for_folder { file.parent().unwrap().to_owned() } else { file.with_extension("") };
        let module = self.0.entry(key).or_default();
        module.is_crate_root = is_crate_root;
        module.read(text.parse().unwrap_or_else(|error| panic!("{}: {error}", file.display())));
    }

    fn add_folder(&mut self, root: &Path, folder: &Path) {
        for entry in std::fs::read_dir(root.join(folder)).unwrap() {
            let path = folder.join(entry.unwrap().file_name());
            if path.extension().is_some_and(|extension| extension == "rs") {
                self.add(&path, &std::fs::read_to_string(root.join(&path)).unwrap());
            } else if root.join(&path).is_dir() && !path.ends_with("target") {
                self.add_folder(root, &path);
            }
        }
    }

    /// The module that `path` names from `scope`, or that defines the item. `None` outside the crate.
    fn resolve(&self, scope: &Path, path: &[String], hops: u32) -> Option<PathBuf> {
        let module = self.0.get(scope)?;
        let Some((first, rest)) = path.split_first() else { return Some(scope.to_owned()) };
        let child = scope.join(first);
        let is_root = |folder: &&Path| self.0.get(*folder).is_some_and(|module| module.is_crate_root);
        match first.as_str() {
            "crate" => self.resolve(scope.ancestors().find(is_root)?, rest, hops),
            "super" => self.resolve(scope.parent()?, rest, hops),
            "self" => self.resolve(scope, rest, hops),
            _ if self.0.contains_key(&child) && !(rest.is_empty() && module.defined.contains(first)) => {
                self.resolve(&child, rest, hops)
            }
            _ if module.defined.contains(first) => Some(scope.to_owned()),
            _ if hops >= Self::MOST_HOPS => None,
            _ if let Some(target) = module.bound.get(first) => self.resolve(scope, &[target, rest].concat(), hops + 1),
            _ => module.globs.iter().find_map(|glob| self.resolve(scope, &[glob, path].concat(), hops + 2)),
        }
    }

    /// Each import that lies on a circle, with a name that it is for.
    fn circles(&self) -> Vec<String> {
        let mut imports: BTreeMap<&Path, BTreeMap<PathBuf, &Segments>> = BTreeMap::new();
        for (scope, module) in &self.0 {
            let resolved = module.named.iter().filter_map(|path| Some((self.resolve(scope, path, 0)?, path)));
            imports.insert(scope, resolved.filter(|(to, _)| !scope.starts_with(to)).collect());
        }
        let reaches = |from: &Path, goal: &Path| {
            let (mut pending, mut seen) = (vec![from], BTreeSet::new());
            while let Some(next) = pending.pop() {
                pending.extend(imports[next].keys().map(PathBuf::as_path).filter(|&to| seen.insert(to)));
            }
            seen.contains(goal)
        };
        let all = imports.iter().flat_map(|(&from, each)| each.iter().map(move |(to, path)| (from, to, path)));
        all.filter(|(from, to, _)| reaches(to, from))
            .map(|(from, to, path)| format!("{} -> {} for {}", from.display(), to.display(), path.join("::")))
            .collect()
    }
}

#[test]
fn no_files_import_each_other_in_a_circle() {
    let (mut workspace, root) = (Workspace::default(), Path::new(env!("CARGO_MANIFEST_DIR")).join(".."));
    for folder in ["ir", "compiler", "backend-ipu", "backend-native", "testsuite"] {
        workspace.add_folder(&root, Path::new(folder));
    }
    let circles = workspace.circles();
    assert!(circles.is_empty(), "these imports lie on circles:\n{}", circles.join("\n"));
}

#[test]
fn a_circle_is_found_however_it_is_spelt() {
    let circles = |second: &str| {
        let mut workspace = Workspace::default();
        for (file, text) in [
            ("src/lib.rs", "mod outer;"),
            ("src/outer/mod.rs", "mod first; mod second; pub use first::First; pub struct Shared(second::Second);"),
            ("src/outer/first.rs", "use super::second::Second; pub struct First(Second);"),
            ("src/outer/second.rs", &format!("pub struct Second; {second}")),
        ] {
            workspace.add(Path::new(file), text);
        }
        workspace.circles().len()
    };
    for circular in [
        "use super::first::First;",
        "use super::{Shared, First as Other};",
        "use super::*; fn make() -> First {}",
        "use crate::outer; fn make() -> outer::First {}",
        "fn make() { crate::outer::first::First::new() }",
    ] {
        assert_eq!(circles(circular), 2, "{circular}");
    }
    for sound in ["use super::Shared;", "use super::*; // First", "mod tests { use super::super::First; }"] {
        assert_eq!(circles(sound), 0, "{sound}");
    }
}

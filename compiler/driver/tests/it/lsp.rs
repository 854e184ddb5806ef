//! `lsp`, as an editor drives it.

use std::io::BufReader;
use std::process::{Child, ChildStdout, Command, Stdio};

use lsp_server::{Message, Notification, Request};
use serde_json::{Value, json};

use crate::support::Folder;

struct Editor {
    folder: Folder,
    server: Child,
    output: BufReader<ChildStdout>,
    /// What the server has sent, and no one has asked for yet.
    unread: Vec<Value>,
    requests: i32,
}

/// The position of the first `mark` in a text.
fn at(text: &str, mark: &str) -> Value {
    let before = &text[..text.find(mark).unwrap()];
    json!({"line": before.matches('\n').count(), "character": before.rsplit('\n').next().unwrap().encode_utf16().count()})
}

impl Editor {
    fn new() -> Editor {
        let mut command = Command::new(env!("CARGO_BIN_EXE_codelet"));
        let mut server =
            command.arg("lsp").stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        let output = BufReader::new(server.stdout.take().unwrap());
        let mut editor = Editor { folder: Folder::new(), server, output, unread: Vec::new(), requests: 0 };
        assert_eq!(
            editor.ask("initialize", json!({"capabilities": {}}))["result"]["capabilities"]["hoverProvider"],
            true
        );
        editor.tell("initialized", json!({}));
        editor
    }

    fn uri(&self, file: &str) -> String {
        url::Url::from_file_path(self.folder.path("").canonicalize().unwrap().join(file)).unwrap().into()
    }

    fn send(&mut self, message: impl Into<Message>) {
        message.into().write(self.server.stdin.as_mut().unwrap()).unwrap();
    }

    fn tell(&mut self, method: &str, params: Value) {
        self.send(Notification::new(method.into(), params));
    }

    fn await_message(&mut self, is_wanted: impl Fn(&Value) -> bool) -> Value {
        loop {
            if let Some(found) = self.unread.iter().position(&is_wanted) {
                return self.unread.remove(found);
            }
            self.unread.push(serde_json::to_value(Message::read(&mut self.output).unwrap().unwrap()).unwrap());
        }
    }

    fn ask(&mut self, method: &str, params: Value) -> Value {
        self.requests += 1;
        let id = self.requests;
        self.send(Request::new(id.into(), method.into(), params));
        self.await_message(|message| message["id"] == id)
    }

    /// About `k.vtx`.
    fn query(&mut self, what: &str, mut params: Value) -> Value {
        params["textDocument"] = json!({"uri": self.uri("k.vtx")});
        let answer = self.ask(&format!("textDocument/{what}"), params);
        assert!(answer["error"].is_null(), "{answer}");
        answer["result"].clone()
    }

    fn hover(&mut self, text: &str, mark: &str) -> String {
        self.query("hover", json!({"position": at(text, mark)}))["contents"]["value"]
            .as_str()
            .unwrap_or_default()
            .into()
    }

    fn completions(&mut self, text: &str, mark: &str) -> Vec<String> {
        let items = self.query("completion", json!({"position": at(text, mark)}));
        items.as_array().unwrap().iter().map(|item| item["label"].as_str().unwrap().into()).collect()
    }

    fn open(&mut self, file: &str, text: &str) -> Value {
        self.tell("textDocument/didOpen", json!({"textDocument": {"uri": self.uri(file), "version": 1, "text": text}}));
        self.diagnostics(file, 1)
    }

    fn change(&mut self, file: &str, version: u32, edit: Value) {
        self.tell(
            "textDocument/didChange",
            json!({"textDocument": {"uri": self.uri(file), "version": version}, "contentChanges": [edit]}),
        );
    }

    fn diagnostics(&mut self, file: &str, version: u32) -> Value {
        let uri = self.uri(file);
        self.await_message(|message| message["params"]["uri"] == uri && message["params"]["version"] == version)["params"]["diagnostics"].clone()
    }
}

impl Drop for Editor {
    fn drop(&mut self) {
        drop(self.server.stdin.take());
        self.server.wait().unwrap();
    }
}

const MIXED: &str = "vertex V(x: in [f16], y: out [f32; x.len], gain: f32) {\n    for i in 0..x.len { /* é😀 */ y[i] = gain * x[i]; }\n}\n";

#[test]
fn a_fix_applies_at_its_utf16_position_however_the_file_was_saved() {
    for text in [MIXED.to_owned(), MIXED.replace('\n', "\r\n"), format!("\u{feff}{}", MIXED.replace('\n', " "))] {
        let mut editor = Editor::new();
        let found = editor.open("k.vtx", &text)[0].clone();
        assert_eq!((&found["code"], &found["range"]["start"]), (&json!("E0300"), &at(&text, "x[i]")));
        let fix = editor.query("codeAction", json!({"range": found["range"], "context": {"diagnostics": []}}));
        let edits = fix[0]["edit"]["changes"][editor.uri("k.vtx")].as_array().unwrap().clone();
        for (version, edit) in (2..).zip(edits.iter().rev()) {
            editor.change("k.vtx", version, json!({"range": edit["range"], "text": edit["newText"]}));
        }
        assert_eq!(editor.diagnostics("k.vtx", 1 + edits.len() as u32), json!([]));
    }
}

const LIBRARY: &str = "struct Cell { mass: f32 }\n// Twice its argument.\nfn twice<T>(x: T) -> T { x + x }\n";
const USER: &str = "import \"my lib.vtx\";
vertex V(cells: inout [Cell], scale: f32) {
    let mut total = 0.0;
    for i in 0..cells.len {
        let weight = twice(cells[i].mass);
        total += sqrt(weight) * scale;
    }
    cells[0].mass = total;
}
";

#[test]
fn names_have_their_types_and_definitions_in_whole_and_broken_text() {
    let damages = [
        ("", ""),
        ("* scale;", "* scale +;"),
        ("* scale;", "* scale; $"),
        ("total;\n}", "total;"),
        ("0..cells.len {", "0.. ) {"),
    ];
    for (number, (old, new)) in damages.into_iter().enumerate() {
        let (mut editor, text) = (Editor::new(), USER.replacen(old, new, 1));
        editor.folder.write("my lib.vtx", LIBRARY);
        assert_eq!(editor.open("k.vtx", &text) == json!([]), number == 0);
        let weight = if number < 3 { "weight: f32" } else { "let weight = twice(cells[i].mass)" };
        for (mark, expected) in [
            ("weight)", weight),
            ("cells[i]", "cells: inout [Cell]"),
            ("mass)", "mass: f32"),
            ("twice", "fn twice<T>(x: T) -> T\n```\nTwice its argument."),
            ("sqrt", "`sqrt rsqrt"),
        ] {
            let shown = editor.hover(&text, mark);
            assert!(shown.contains(expected), "{mark} in {text}: {shown}");
        }
        for (mark, file, defined) in [
            ("twice", "my lib.vtx", at(LIBRARY, "twice")),
            ("i].", "k.vtx", at(&text, "i in")),
            ("lib.vtx", "my lib.vtx", at(LIBRARY, "")),
        ] {
            let found = editor.query("definition", json!({"position": at(&text, mark)}));
            assert_eq!(
                (&found["uri"], &found["range"]["start"]),
                (&json!(editor.uri(file)), &defined),
                "{mark} in {text}"
            );
        }
        let has = |offered: &[String], names: &str| {
            names.split(' ').map(|name| offered.contains(&name.into())).collect::<Vec<_>>()
        };
        assert_eq!(
            has(&editor.completions(&text, "sqrt"), "weight i scale twice Cell exp f32 mass"),
            [true, true, true, true, true, true, true, false]
        );
        assert_eq!(has(&editor.completions(&text, "cells[0]"), "total weight i"), [true, false, false]);
        assert_eq!(has(&editor.completions(&text, "mass)"), "mass len total"), [true, true, false]);
    }
}

#[test]
fn an_import_is_read_from_the_editor_while_it_is_open() {
    let mut editor = Editor::new();
    assert_eq!(editor.open("k.vtx", USER)[0]["code"], "E0102");
    editor.open("my lib.vtx", LIBRARY);
    assert_eq!(editor.diagnostics("k.vtx", 1), json!([]));
    editor.change("my lib.vtx", 2, json!({"text": LIBRARY.replace("x + x", "x << 1")}));
    let found = editor.diagnostics("k.vtx", 1)[0].clone();
    assert_eq!(found["range"]["start"], at(USER, "twice"));
    assert_eq!(found["relatedInformation"][0]["location"]["uri"], editor.uri("my lib.vtx"));
}

#[test]
fn every_built_in_has_a_line_of_the_manual_and_a_colour() {
    let mut editor = Editor::new();
    editor.open("k.vtx", "");
    let items = editor.query("completion", json!({"position": at("", "")}));
    let functions: Vec<&Value> = items.as_array().unwrap().iter().filter(|item| item["kind"] == 3).collect();
    let grammar = include_str!("../../../editors/vscode/syntaxes/vtx.tmLanguage.json");
    assert!(functions.len() > 60);
    for function in functions {
        let (name, line) = (function["label"].as_str().unwrap(), function["documentation"]["value"].as_str());
        assert!(line.is_some_and(|line| line.contains(name) && !line.contains("](")), "{function}");
        assert!(grammar.split(['|', ':', ')']).any(|word| word == name), "the grammar lacks {name}");
    }
}

#[test]
fn hints_give_each_loop_its_slots_bound_and_reason() {
    let text = "vertex V(x: inout [f32] align 8) {\r\nfor i in 0..x.len { x[i] *= 2.0; } // 😀\r\nfor i in 1..x.len { x[i] *= x[i - 1]; }\r\n}";
    let mut editor = Editor::new();
    editor.open("k.vtx", text);
    let hints =
        editor.query("inlayHint", json!({"range": {"start": at(text, ""), "end": {"line": 4, "character": 0}}}));
    assert_eq!((hints.as_array().unwrap().len(), &hints[0]["position"]), (2, &at(text, "\r\nfor i in 1")));
    assert_eq!(hints[0]["label"], "2 slots for 2 trips, bound 2 by the main lane");
    assert!(hints[1]["label"].as_str().unwrap().contains("scalar, since"), "{hints}");

    let edits = editor.query("formatting", json!({}));
    assert!(edits[0]["newText"].as_str().unwrap().contains("{\r\n    for i in 0"), "{edits}");
    editor.change("k.vtx", 2, json!({"range": edits[0]["range"], "text": edits[0]["newText"]}));
    assert_eq!(editor.query("formatting", json!({})), json!([]));
}

#[test]
fn it_answers_at_every_keystroke_and_ends_with_the_last_text() {
    let (mut editor, mut typed) = (Editor::new(), String::new());
    editor.folder.write("my lib.vtx", LIBRARY);
    editor.open("k.vtx", "");
    for (version, key) in (2..).zip(USER.chars()) {
        let end = at(&format!("{typed}^"), "^");
        editor.change("k.vtx", version, json!({"range": {"start": end, "end": end}, "text": key}));
        typed.push(key);
        ["hover", "definition", "completion"]
            .into_iter()
            .for_each(|what| _ = editor.query(what, json!({"position": end})));
    }
    assert_eq!(editor.diagnostics("k.vtx", 1 + USER.len() as u32), json!([]));
    assert_eq!(editor.query("hover", json!({"position": {"line": 900, "character": 900}})), Value::Null);
    assert_eq!(editor.ask("textDocument/rename", json!({}))["error"]["code"], -32601);
    assert_eq!(editor.ask("textDocument/hover", json!({"position": 3}))["error"]["code"], -32602);
    editor.ask("shutdown", Value::Null);
    editor.tell("exit", Value::Null);
    assert!(editor.server.wait().unwrap().success());
}

//! Answers the editor's messages.
//!
//! A document is checked only when no message waits, so a burst of edits costs one check. Compiling for the tile takes
//! longer and has a thread of its own; a request for hints waits for that, and nothing else does.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use codelet_compiler::{front, tile};
use codelet_runtime::program::Program;
use crossbeam_channel::{Sender, select_biased};
use lsp_server::{Connection, ErrorCode, Message, Notification, Request, RequestId, Response};
use serde::Deserialize;
use serde_json::{Value, json};

use super::hints::{self, Compiled, Job};
use super::positions::{Position, Range};
use super::workspace::{Document, Findings, Workspace, file_name};
use super::{diagnostics, names};

/// What any of the messages that are understood may hold.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Params {
    text_document: TextDocument,
    position: Position,
    range: Option<Range>,
    content_changes: Vec<Edit>,
    id: Option<RequestId>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct TextDocument {
    uri: String,
    version: Option<i64>,
    text: String,
}

#[derive(Deserialize)]
struct Edit {
    /// `None` for the whole text.
    range: Option<Range>,
    text: String,
}

/// A request for hints that are not ready.
struct Waiting {
    id: RequestId,
    uri: String,
    range: Range,
}

struct Server {
    editor: Sender<Message>,
    jobs: Sender<Job>,
    options: tile::Options,
    workspace: Workspace,
    waiting: Vec<Waiting>,
    is_shut_down: bool,
}

/// Says whether the editor asked for a shutdown before it left.
pub fn serve(Connection { sender, receiver }: Connection, options: tile::Options) -> bool {
    let ((jobs, results), workspace) = (hints::start(), Workspace { target: options.target, ..Workspace::default() });
    let mut server = Server { editor: sender, jobs, options, workspace, waiting: Vec::new(), is_shut_down: false };
    loop {
        while let Some(uri) = server.unchecked().filter(|_| receiver.is_empty()) {
            server.check(&uri);
        }
        server.answer_waiting();
        select_biased! {
            recv(receiver) -> message => match message {
                Ok(Message::Request(request)) => server.request(request),
                Ok(Message::Notification(notification)) if notification.method != "exit" => server.notification(notification),
                Ok(Message::Response(_)) => {}
                _ => return server.is_shut_down,
            },
            recv(results) -> compiled => compiled.into_iter().for_each(|compiled| server.take(compiled)),
        }
    }
}

impl Server {
    /// If the editor has left, the next receive says so.
    fn send(&self, message: impl Into<Message>) {
        let _ = self.editor.send(message.into());
    }

    fn refuse(&self, id: RequestId, code: ErrorCode, why: impl ToString) {
        self.send(Response::new_err(id, code as i32, why.to_string()));
    }

    fn request(&mut self, Request { id, method, params }: Request) {
        if self.is_shut_down {
            return self.refuse(id, ErrorCode::InvalidRequest, "the server has been shut down");
        }
        let Params { text_document: TextDocument { uri, .. }, position, range, .. } =
            match serde_json::from_value::<Option<Params>>(params) {
                Ok(params) => params.unwrap_or_default(),
                Err(cause) => return self.refuse(id, ErrorCode::InvalidParams, cause),
            };
        let range = range.unwrap_or(Range::ALL);
        if method == "textDocument/inlayHint" {
            return self.waiting.push(Waiting { id, uri, range });
        }
        match catch_unwind(AssertUnwindSafe(|| self.answer(&method, &uri, position, range))) {
            Ok(Ok(result)) => self.send(Response::new_ok(id, result)),
            Ok(Err(code)) => self.refuse(id, code, format!("`{method}` is not served")),
            Err(_) => self.refuse(id, ErrorCode::InternalError, "this is a bug in codelet"),
        }
    }

    fn answer(
        &mut self,
        method: &str,
        uri: &str,
        position: Position,
        range: Range,
    ) -> Result<Option<Value>, ErrorCode> {
        Ok(match method {
            "shutdown" => {
                self.is_shut_down = true;
                None
            }
            "textDocument/hover" => self.workspace.index(uri).and_then(|(index, _)| names::hover(index, position)),
            "textDocument/definition" => {
                self.workspace.index(uri).and_then(|(index, all)| names::definition(all, index, position))
            }
            "textDocument/completion" => {
                self.workspace.index(uri).map(|(index, _)| names::completions(index, position))
            }
            "textDocument/formatting" => {
                self.workspace.documents.get(uri).and_then(|document| formatted(uri, &document.text))
            }
            "textDocument/codeAction" => {
                self.check(uri);
                let report = self.workspace.documents.get(uri).and_then(|document| document.findings.report.as_ref());
                report.map(|report| diagnostics::fixes(&self.workspace, report, range))
            }
            _ => return Err(ErrorCode::MethodNotFound),
        })
    }

    fn notification(&mut self, Notification { method, params }: Notification) {
        let Ok(Params { text_document: TextDocument { uri, version, text }, content_changes, id, .. }) =
            serde_json::from_value(params)
        else {
            return;
        };
        let documents = &mut self.workspace.documents;
        match method.as_str() {
            "$/cancelRequest" => {
                return self.give_up(|waiting| Some(&waiting.id) == id.as_ref(), ErrorCode::RequestCanceled);
            }
            "workspace/didChangeWatchedFiles" => {
                return documents.values_mut().for_each(|it| it.findings = Findings::default());
            }
            "textDocument/didOpen" => {
                drop(documents.insert(uri.clone(), Document { text, version, ..Document::default() }))
            }
            "textDocument/didChange" if let Some(document) = documents.get_mut(&uri) => {
                for Edit { range, text } in content_changes {
                    let Range { start, end } = range.unwrap_or(Range::ALL);
                    document
                        .text
                        .replace_range(start.offset(&document.text)..end.max(start).offset(&document.text), &text);
                }
                document.version = version;
            }
            "textDocument/didClose" => {
                documents.remove(&uri);
                self.publish(&uri);
            }
            // An import may have changed on disk meanwhile.
            "textDocument/didSave" => return self.workspace.note_change(&uri),
            _ => return,
        }
        self.workspace.note_change(&uri);
        self.give_up(|waiting| waiting.uri == uri, ErrorCode::ContentModified);
    }

    fn give_up(&mut self, is_stale: impl Fn(&Waiting) -> bool, code: ErrorCode) {
        for Waiting { id, .. } in self.waiting.extract_if(.., |waiting| is_stale(waiting)).collect::<Vec<_>>() {
            self.refuse(id, code, "the hints are no longer wanted");
        }
    }

    fn unchecked(&self) -> Option<String> {
        let mut documents = self.workspace.documents.iter();
        documents.find(|(_, document)| document.findings.report.is_none()).map(|(uri, _)| uri.clone())
    }

    /// Unless that has been done: publishes what the front end finds, and starts to compile.
    fn check(&mut self, uri: &str) {
        if self.workspace.documents.get(uri).is_none_or(|document| document.findings.report.is_some()) {
            return;
        }
        let lowered = catch_unwind(AssertUnwindSafe(|| self.workspace.lower(uri)));
        let (module, report) = lowered.map_or_else(|_| Default::default(), |lowered| (lowered.module, lowered.report));
        let Some(Document { findings, .. }) = self.workspace.documents.get_mut(uri) else { return };
        let job = module.map(|module| Job {
            uri: uri.to_owned(),
            program: Program::new(module, report.clone(), self.options),
            ticket: Arc::downgrade(&findings.ticket),
        });
        let is_compiling = job.is_some_and(|job| self.jobs.send(job).is_ok());
        (findings.report, findings.hints) = (Some(report), (!is_compiling).then(Vec::new));
        self.publish(uri);
    }

    fn take(&mut self, Compiled { job, hints, errors }: Compiled) {
        let document = self.workspace.documents.get_mut(&job.uri).filter(|_| job.ticket.strong_count() > 0);
        let Some(Document { findings: Findings { report: Some(report), hints: known, .. }, .. }) = document else {
            return;
        };
        *known = Some(hints);
        if !errors.is_empty() {
            errors.into_iter().for_each(|error| report.add(error));
            self.publish(&job.uri);
        }
    }

    fn publish(&self, uri: &str) {
        let document = self.workspace.documents.get(uri);
        let reports = document.and_then(|document| document.findings.report.as_ref()).into_iter();
        let found = reports
            .flat_map(|report| report.diagnostics.iter().map(|it| diagnostics::describe(&self.workspace, report, it)));
        let mut params = json!({ "uri": uri, "diagnostics": found.collect::<Value>() });
        if let Some(version) = document.and_then(|document| document.version) {
            params["version"] = version.into();
        }
        self.send(Notification::new("textDocument/publishDiagnostics".into(), params));
    }

    fn answer_waiting(&mut self) {
        for waiting in std::mem::take(&mut self.waiting) {
            let hints =
                self.workspace.documents.get(&waiting.uri).map_or(Some(&[][..]), |it| it.findings.hints.as_deref());
            let Some(hints) = hints else {
                self.waiting.push(waiting);
                continue;
            };
            let lines = waiting.range.start.line..=waiting.range.end.line;
            self.send(Response::new_ok(
                waiting.id,
                Vec::from_iter(hints.iter().filter(|hint| lines.contains(&hint.position.line))),
            ));
        }
    }
}

/// One edit of the whole text, which keeps its kind of line end. `None` if it has a syntax error.
fn formatted(uri: &str, text: &str) -> Option<Value> {
    let plain = front::format(&file_name(uri), text).ok()?;
    let new = if text.contains("\r\n") { plain.replace('\n', "\r\n") } else { plain };
    let lines = text.replace("\r\n", "\n");
    let last = lines.rsplit(['\r', '\n']).next().unwrap_or_default();
    let end =
        Position { line: lines.matches(['\r', '\n']).count() as u32, character: last.encode_utf16().count() as u32 };
    Some(if new == text { json!([]) } else { json!([{ "range": Range { end, ..Range::ALL }, "newText": new }]) })
}

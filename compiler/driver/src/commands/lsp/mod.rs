//! `codelet lsp`: a language server on standard input and output.

mod diagnostics;
mod hints;
mod manual;
mod names;
mod positions;
mod server;
mod workspace;

use lsp_server::Connection;
use serde_json::json;

use crate::error::{Error, Result};
use crate::options::{CodeOptions, TargetOption};

/// Serve an editor by the Language Server Protocol, on standard input and output
#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:\n  codelet lsp\n  codelet lsp --target ipu1")]
pub struct Args {
    #[command(flatten)]
    target: TargetOption,
    #[command(flatten)]
    code: CodeOptions,
    /// Some clients pass this, though there is no other way
    #[arg(long, hide = true)]
    stdio: bool,
}

impl Args {
    pub fn run(self) -> Result {
        let (connection, threads) = Connection::stdio();
        let capabilities = json!({
            "positionEncoding": "utf-16",
            "textDocumentSync": { "openClose": true, "change": 2, "save": true },
            "hoverProvider": true,
            "definitionProvider": true,
            "completionProvider": { "triggerCharacters": ["."] },
            "codeActionProvider": { "codeActionKinds": ["quickfix"] },
            "documentFormattingProvider": true,
            "inlayHintProvider": true,
        });
        let about = json!({ "name": "codelet", "version": env!("CARGO_PKG_VERSION") });
        let (id, _) = connection.initialize_start().map_err(Error::input)?;
        connection
            .initialize_finish(id, json!({ "capabilities": capabilities, "serverInfo": about }))
            .map_err(Error::input)?;
        let was_shut_down = server::serve(connection, self.code.for_target(self.target.target));
        threads.join().map_err(|cause| Error::Input(format!("the editor's messages: {cause}")))?;
        if was_shut_down { Ok(()) } else { Err(Error::Input("the editor left with no `shutdown`".into())) }
    }
}

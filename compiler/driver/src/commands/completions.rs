//! `codelet completions`: a script for the user's shell.

use clap::CommandFactory;

use crate::error::Result;
use crate::output;

/// Print a shell's completion script
#[derive(Debug, clap::Args)]
#[command(
    after_help = "Examples:\n  source <(codelet completions bash)\n  codelet completions zsh > ~/.zfunc/_codelet"
)]
pub struct Args {
    /// The shell that will read the script
    shell: clap_complete::Shell,
}

impl Args {
    pub fn run(self) -> Result {
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut super::Cli::command(), "codelet", &mut script);
        output::print(script)
    }
}

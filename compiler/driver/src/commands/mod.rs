//! The command line. Each command is one file, with an `Args` and its `run`.

mod asm;
mod check;
mod compare;
mod compile;
mod completions;
mod explain;
mod fmt;
mod fuzz;
mod lsp;
mod run;

use crate::error::Result;
use crate::output::MessageFormat;

const EXAMPLES: &str = "\
Examples:
  codelet compile axpy.vtx -o axpy.S
  codelet run axpy.vtx --on sim 'y=[1,2]' x=@x.npy a=0.5
  codelet compare axpy.vtx --against original.S -I include
  codelet explain axpy.vtx

Exit status: 0 success, 1 a fault in an input file or a difference found, 2 a wrong call.";

/// A compiler for Graphcore IPU vertex kernels
#[derive(Debug, clap::Parser)]
#[command(name = "codelet", version, after_help = EXAMPLES)]
pub struct Cli {
    #[command(subcommand)]
    command: Command,
    /// How errors and warnings are written to standard error
    #[arg(long, global = true, value_enum, default_value_t, value_name = "FORMAT", display_order = 100)]
    message_format: MessageFormat,
}

#[derive(Debug, clap::Subcommand)]
enum Command {
    Compile(compile::Args),
    Run(run::Args),
    Compare(compare::Args),
    Asm(asm::Args),
    Explain(explain::Args),
    Check(check::Args),
    Fmt(fmt::Args),
    Lsp(lsp::Args),
    Fuzz(fuzz::Args),
    Completions(completions::Args),
}

impl Cli {
    pub fn run(self) -> Result {
        self.message_format.choose();
        match self.command {
            Command::Compile(args) => args.run(),
            Command::Run(args) => args.run(),
            Command::Compare(args) => args.run(),
            Command::Asm(args) => args.run(),
            Command::Explain(args) => args.run(),
            Command::Check(args) => args.run(),
            Command::Fmt(args) => args.run(),
            Command::Lsp(args) => args.run(),
            Command::Fuzz(args) => args.run(),
            Command::Completions(args) => args.run(),
        }
    }
}

//! The `codelet` command.

#![forbid(unsafe_code)]

mod commands;
mod error;
mod inputs;
mod npy;
mod options;
mod output;

use std::process::ExitCode;

use clap::Parser;

fn main() -> ExitCode {
    match commands::Cli::parse().run() {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => error.report(),
    }
}

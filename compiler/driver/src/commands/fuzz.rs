//! `codelet fuzz`: random programs in every engine.

use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use codelet_testsuite::fuzz::{self, Campaign, File, Finding};
use indicatif::{ProgressBar, ProgressStyle};

use crate::error::{Error, Result};
use crate::output;

/// Thousands of times what a program takes, and still several times what shrinking one does.
const PATIENCE: Duration = Duration::from_secs(300);
const STACK_BYTES: usize = 16 << 20;

/// Compare the engines on random programs in several spellings, and shrink any that differ
#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:\n  codelet fuzz\n  codelet fuzz --seed 7 --programs 100000 -o findings")]
pub struct Args {
    /// The same seed gives the same programs
    #[arg(long, default_value_t = 0, value_name = "N")]
    seed: u64,
    /// How many programs to try
    #[arg(long, default_value_t = 1000, value_name = "N")]
    programs: u64,
    /// Also write each finding to this folder, as SEED.vtx
    #[arg(short, long, value_name = "DIR")]
    output: Option<PathBuf>,
    /// Write the programs whose spellings differ most in slots to this folder, as SEED-N.vtx with case files
    #[arg(long, value_name = "DIR")]
    spellings: Option<PathBuf>,
}

enum Event {
    Started(u64),
    Found(Finding),
    Finished(Box<Campaign>),
}

impl Args {
    pub fn run(self) -> Result {
        for folder in self.output.iter().chain(&self.spellings) {
            std::fs::create_dir_all(folder).map_err(|cause| Error::file(folder, cause))?;
        }
        let style = ProgressStyle::with_template("{bar:30} {pos}/{len} programs, {eta} left, seed {msg}");
        let bar = ProgressBar::new(self.programs).with_style(style.expect("the template is valid"));
        let (events, mut seed) = (self.start()?, self.seed);
        let campaign = loop {
            match events.recv_timeout(PATIENCE) {
                Ok(Event::Started(next)) => {
                    seed = next;
                    bar.set_message(seed.to_string());
                    bar.inc(1);
                }
                Ok(Event::Found(finding)) => bar.suspend(|| self.show(&finding))?,
                Ok(Event::Finished(campaign)) => break campaign,
                Err(stop) => {
                    bar.finish_and_clear();
                    let what = if stop == RecvTimeoutError::Timeout { "does not end" } else { "stopped the fuzzer" };
                    return Err(Error::Input(format!("the program with seed {seed} {what}:\n{}", fuzz::source(seed))));
                }
            }
        };
        bar.finish_and_clear();
        output::print(campaign.to_string())?;
        if let Some(folder) = &self.spellings {
            campaign.spread.widest.iter().try_for_each(|gap| write_files(folder, &fuzz::spellings(gap.seed)))?;
        }
        if campaign.failures() == 0 { Ok(()) } else { Err(Error::Reported) }
    }

    /// The programs run on a thread of their own, so that one which hangs the compiler can still be named.
    fn start(&self) -> Result<mpsc::Receiver<Event>> {
        let (sender, events) = mpsc::channel();
        let seeds = fuzz::seeds(self.seed).zip(0..self.programs).map(|(seed, _)| seed);
        let work = move || {
            let mut campaign = Campaign::default();
            for seed in seeds {
                sender.send(Event::Started(seed))?;
                campaign.try_program(seed).map_or(Ok(()), |finding| sender.send(Event::Found(finding)))?;
            }
            sender.send(Event::Finished(Box::new(campaign)))
        };
        // A panic is reported as a finding, and shrinking would print it hundreds of times.
        std::panic::set_hook(Box::new(|_| {}));
        std::thread::Builder::new().stack_size(STACK_BYTES).spawn(work).map_err(Error::input)?;
        Ok(events)
    }

    fn show(&self, finding: &Finding) -> Result {
        if let Some(folder) = &self.output {
            write_files(folder, &finding.files)?;
        }
        output::print(format!("{finding}\n"))
    }
}

fn write_files(folder: &Path, files: &[File]) -> Result {
    for File { path, text } in files {
        let path = folder.join(path);
        let inner = path.parent().unwrap_or(folder);
        std::fs::create_dir_all(inner).map_err(|cause| Error::file(inner, cause))?;
        output::write_file(&path, text.as_bytes())?;
    }
    Ok(())
}

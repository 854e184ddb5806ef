//! A scratch folder in which to run the binary.

use std::path::PathBuf;
use std::process::Command;

use serde_json::Value;

pub const ENGINES: [&str; 4] = ["interp", "host", "vliw", "sim"];

pub const AXPY: &str = "\
vertex Axpy(y: inout [f32] align 8, x: in [f32; y.len] align 8, a: f32) {
    parallel for i in 0..y.len {
        y[i] = a * x[i] + y[i];
    }
}
";

pub fn released(name: &str) -> PathBuf {
    [env!("CARGO_MANIFEST_DIR"), "tests/released", name].iter().collect()
}

pub struct Folder(tempfile::TempDir);

#[derive(Debug)]
pub struct Printed {
    pub status: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Folder {
    /// With `axpy.vtx` in it.
    pub fn new() -> Folder {
        let folder = Folder(tempfile::tempdir().unwrap());
        folder.write("axpy.vtx", AXPY);
        folder
    }

    /// With the stored files of the first release in it too, but not their source.
    pub fn with_released() -> Folder {
        let folder = Folder::new();
        for name in ["sample.ir", "sample.vliw", "sample.golden.json", "sample.cases.json"] {
            std::fs::copy(released(name), folder.path(name)).unwrap();
        }
        folder
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        std::fs::write(self.path(name), contents).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap()
    }

    pub fn execute(&self, command: &mut Command) -> Printed {
        let output = command.current_dir(self.0.path()).output().unwrap();
        let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
        Printed { status: output.status.code(), stdout, stderr }
    }

    /// Runs `codelet` with these words, which hold no spaces.
    pub fn run(&self, words: &str) -> Printed {
        self.execute(Command::new(env!("CARGO_BIN_EXE_codelet")).args(words.split_whitespace()))
    }

    #[track_caller]
    pub fn succeeds(&self, words: &str) -> String {
        let printed = self.run(words);
        assert_eq!(printed.status, Some(0), "{words}\n{}{}", printed.stdout, printed.stderr);
        printed.stdout
    }

    #[track_caller]
    pub fn json(&self, words: &str) -> Value {
        serde_json::from_str(&self.succeeds(&format!("{words} --json"))).unwrap()
    }

    /// The command must end with this status, and say each of these things.
    #[track_caller]
    pub fn fails(&self, words: &str, status: i32, causes: &[&str]) -> Printed {
        let printed = self.run(words);
        let said = format!("{}{}", printed.stdout, printed.stderr);
        assert!(
            printed.status == Some(status) && causes.iter().all(|cause| said.contains(cause)),
            "{words}: {:?}\n{said}",
            printed.status
        );
        printed
    }
}

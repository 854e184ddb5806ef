//! The faults that `planted/run` plants must keep up with the code.

use crate::support::{files, path};

#[test]
fn every_planted_fault_still_applies() {
    for file in files("planted", "patch") {
        let patch = std::fs::read_to_string(&file).unwrap();
        let (header, hunk) = patch.split_once("\n@@").unwrap();
        let target = header.lines().find_map(|line| line.strip_prefix("--- a/")).unwrap();
        let before: String = hunk
            .lines()
            .skip(1)
            .filter(|line| !line.starts_with('+'))
            .map(|line| format!("{}\n", &line[1..]))
            .collect();
        let source = std::fs::read_to_string(path("..").join(target)).unwrap();
        assert!(header.contains("Caught by: ") && source.contains(&before), "{} no longer applies", file.display());
    }
}

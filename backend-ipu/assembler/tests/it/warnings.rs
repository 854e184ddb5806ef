use crate::*;

/// The lines of the warnings that hold `words`.
fn lines(text: &str, words: &str) -> Vec<u32> {
    let warnings = assemble_with(text, &Options::default()).unwrap().warnings();
    warnings.iter().filter(|warning| warning.message.contains(words)).map(|warning| warning.line).collect()
}

#[test]
fn padding_counts_only_where_it_runs() {
    assert_eq!(lines("fnop\n.align 8\nbri 1f\n.align 8\n1: exitz $mzero", "is executed"), [2]);
}

#[test]
fn a_write_is_dead_if_no_path_reads_it() {
    let dead = |text| lines(text, "nothing reads");
    assert_eq!(dead("setzi $m0, 1\nsetzi $m0, 2\nsetzi $m1, 3\nexitz $m0"), [1, 3]);
    assert_eq!(dead("setzi $m0, 1\nbrz $m1, 1f\nsetzi $m0, 2\n1: exitz $m0"), []);
    // The next trip reads it; and with no trips, the first value survives.
    assert_eq!(dead(".align 8\nsetzi $a0, 1\nrpt $m1, 0\n{ st32 $a0, $m0, 0; not $a0, $a1 }\nexitz $mzero"), []);
    assert_eq!(dead(".align 8\nsetzi $m0, 1\nrpt $m1, 0\n{ setzi $m0, 2; fnop }\nexitz $m0"), []);
    assert_eq!(dead("setzi $m0, 1\nbr $lr"), []);
    assert_eq!(dead("urand32 $a0\nst32step $a1, $mzero, $m0+=, 1\nexitz $mzero"), []);
}

#[test]
fn neighbours_bundle_only_if_nothing_changes() {
    let pairs = |text: &str| lines(&format!("{text}\nbr $m0\nbr $m1"), "could share").contains(&1);
    assert!(pairs("ld32 $a0, $m0, 0\nf32add $a1, $a2, $a3"));
    assert!(pairs("f32add $a1, $a0, $a0\nld32 $a0, $m0, 0"));
    assert!(pairs("f32add $a1, $a0, $a0"));
    assert!(!pairs("ld32 $a0, $m0, 0\nf32add $a1, $a0, $a0"));
    assert!(!pairs("ld32 $a0, $m0, 0\nsetzi $a0, 1"));
    assert!(!pairs("add $m0, $m0, 1\nadd $m1, $m1, 1"));
    assert!(!pairs("brz $m0, 1f\nf32add $a1, $a0, $a0\n1:"));
    assert!(!pairs("f32add $a1, $a0, $a0\n1: brz $m0, 1b"));
    assert!(!pairs("f32add $a1, $a0, $a0\nexitz $mzero"));
}

#[test]
fn a_file_can_warn() {
    assert_eq!(lines("#warning old\n.warning \"old\"", "old"), [1, 2]);
}

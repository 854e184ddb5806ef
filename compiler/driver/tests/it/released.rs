//! The files that release 0.1.0 stored open whole, and work.

use serde_json::Value;

use crate::support::{ENGINES, Folder, released};

#[test]
fn both_irs_print_back_byte_for_byte() {
    let folder = Folder::with_released();
    assert_eq!(folder.succeeds("compile sample.ir --emit ir"), folder.read("sample.ir"));
    assert_eq!(folder.succeeds("compile sample.vliw --emit vliw"), folder.read("sample.vliw"));
}

#[test]
fn the_loop_ir_runs_in_every_engine() {
    let folder = Folder::with_released();
    for engine in ENGINES {
        let run = |words: &str| folder.succeeds(&format!("run sample.ir --on {engine} --vertex {words}"));
        assert!(run("Axpy y=[1,2,3] x=[4,6,8] a=0.5").starts_with("y = [3.0, 5.0, 7.0]\n"));
        assert!(run("Totals rows=[[8,8],[8],[]]").starts_with("totals = [2.0, 3.0, 0.0]\n"));
        assert!(run("find x=[5,-1,7] n=3 wanted=7").starts_with("result = 2\n"));
    }
}

#[test]
fn the_record_holds_for_the_source_and_for_its_loop_ir() {
    let folder = Folder::with_released();
    for name in ["sample.vtx", "weights.vtx"] {
        std::fs::copy(released(name), folder.path(name)).unwrap();
    }
    for file in ["sample.vtx", "sample.ir"] {
        let report = folder.json(&format!("compare {file} --golden sample.golden.json"));
        let kernels = report["kernels"].as_array().unwrap();
        let cases: Vec<usize> = kernels.iter().map(|kernel| kernel["cases"].as_array().unwrap().len()).collect();
        assert_eq!((&report["agree"], cases), (&Value::Bool(true), vec![2, 1, 1, 1]));
    }
}

/// The record was made from this code on these cases, so any part of either that is lost or misread changes it.
#[test]
fn the_vliw_ir_and_the_cases_give_the_record_again() {
    let folder = Folder::with_released();
    folder.succeeds("compile sample.vliw -o sample.S");
    folder.succeeds("compare sample.ir --against sample.S --cases sample.cases.json --record again.json");
    assert_eq!(folder.read("again.json"), folder.read("sample.golden.json"));
}

#[test]
fn the_second_version_of_the_loop_ir_keeps_its_promise() {
    let folder = Folder::new();
    std::fs::copy(released("promised.ir"), folder.path("promised.ir")).unwrap();
    assert_eq!(folder.succeeds("compile promised.ir --emit ir"), folder.read("promised.ir"));
    folder.fails("run promised.ir x=[1,2,3,4,5,6,7] to=[0,1,2,3,4,5,0]", 1, &["`independent`"]);
}

#[test]
fn the_second_versions_keep_a_supervisor_and_its_clocks() {
    let folder = Folder::new();
    for name in ["supervised.ir", "supervised.vliw", "supervised.golden.json"] {
        std::fs::copy(released(name), folder.path(name)).unwrap();
    }
    folder.succeeds("compile supervised.vliw -o supervised.S");
    folder.succeeds("compare supervised.ir --against supervised.S --case n1 --record again.json");
    assert_eq!(folder.read("again.json"), folder.read("supervised.golden.json"));
    folder.succeeds("compare supervised.ir --golden supervised.golden.json");
}

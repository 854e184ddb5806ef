//! Traces, profiles and coverage.

use super::{image, launch};
use codelet_backend_ipu::simulator::{Profile, Simulator, Trace};
use codelet_ir::isa::Opcode;
use codelet_ir::target::Target;
use codelet_machine::{Mode, Tile};

const CODE: &str = "setzi $m0, 5
rpt 2, 1
{ add $m0, $m0, 1; f32v2add $a0:1, $azeros, $azeros }
{ nop; f32oox $a2, $a0 }
brnz $m0, 1f
popc $m0, $m0
1: exitz $mzero";

fn squeezed(text: &str) -> Vec<String> {
    text.lines().map(|line| line.split_whitespace().collect::<Vec<_>>().join(" ")).collect()
}

#[test]
fn a_trace_shows_each_bundle_and_what_it_wrote() {
    let image = image(CODE);
    let mut trace = Trace::new(&image, Vec::new());
    Simulator::new(&image)
        .observe(&mut Tile::new(Target::Ipu2), &launch(&image, Mode::MultiVertex), &mut trace)
        .unwrap();
    let lines = squeezed(&String::from_utf8(trace.finish().unwrap()).unwrap());
    assert_eq!(lines.len(), 6 * 8);
    assert_eq!(lines[1], "0 w1 t.S:1 setzi $m0, 5 $m0=0x00000005");
    assert_eq!(
        lines[24],
        "6 w0 t.S:3 { add $m0, $m0, 1 ; f32v2add $a0:1, $azeros, $azeros } $m0=0x00000007 $a0=0x00000000 $a1=0x00000000"
    );
}

#[test]
fn a_trace_reports_a_failed_write() {
    let (image, mut full) = (image(CODE), [0; 8]);
    let mut trace = Trace::new(&image, &mut full[..]);
    Simulator::new(&image).observe(&mut Tile::new(Target::Ipu2), &launch(&image, Mode::Vertex), &mut trace).unwrap();
    assert!(trace.finish().is_err());
}

#[test]
fn a_profile_gives_slots_idle_lanes_and_coverage() {
    let image = image(CODE);
    let mut profile = Profile::new(&image);
    Simulator::new(&image).observe(&mut Tile::new(Target::Ipu2), &launch(&image, Mode::Vertex), &mut profile).unwrap();
    assert_eq!(profile.bundles().map(|(_, _, runs)| runs).collect::<Vec<_>>(), [1, 1, 2, 2, 1, 0, 1]);
    let ran = |opcode| profile.forms().any(|form| form.0 == opcode);
    assert!(ran(Opcode::F32oox) && !ran(Opcode::Popc));
    let lines = squeezed(&profile.to_string());
    for line in [
        "6 50.0% t.S:4 { nop ; f32oox $a2, $a0 }",
        "- t.S:6 popc $m0, $m0",
        "loop of `rpt` at t.S:2: 2 bundles, 2 trips, 8 slots; main lane idle 75%, aux lane idle 0%",
    ] {
        assert!(lines.iter().any(|shown| shown == line), "{line} is not in\n{profile}");
    }
}

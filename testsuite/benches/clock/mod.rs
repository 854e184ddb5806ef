//! Timing on a busy machine.

use std::time::Duration;

use rustix::time::{ClockId, clock_gettime};

/// Leaves out the time for which other programs had the core.
pub const THREAD: ClockId = ClockId::ThreadCPUTime;

/// The least time of a call, in seconds.
pub fn least(clock: ClockId, runs: u32, mut call: impl FnMut()) -> f64 {
    let now = || Duration::try_from(clock_gettime(clock)).expect("the clock is not negative");
    let time = |_| {
        let start = now();
        call();
        (now() - start).as_secs_f64()
    };
    (0..runs).map(time).fold(f64::INFINITY, f64::min)
}

//! The barrier of a run's threads. One that has ended, as at a fault, is no longer waited for.

use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Mutex, PoisonError};

pub struct Meeting {
    /// The threads that have not ended, and those of them that wait.
    counts: Mutex<(u32, u32)>,
    held: AtomicU32,
}

impl Meeting {
    pub fn new(threads: u32) -> Meeting {
        Meeting { counts: Mutex::new((threads, 0)), held: AtomicU32::new(0) }
    }

    /// Gives the number of meetings before this one, and the threads that have not ended.
    fn arrive(&self, stays: bool) -> (u32, u32) {
        let (present, waiting) = &mut *self.counts.lock().unwrap_or_else(PoisonError::into_inner);
        (*present, *waiting) = (*present - u32::from(!stays), *waiting + u32::from(stays));
        let before = self.held.load(Ordering::Relaxed);
        if waiting == present {
            *waiting = 0;
            self.held.store(before.wrapping_add(1), Ordering::Release);
        }
        (before, *present)
    }

    /// It does not sleep, since a phase is often shorter than a wake-up.
    pub extern "C" fn wait(&self) {
        let (before, _) = self.arrive(true);
        while self.held.load(Ordering::Acquire) == before {
            std::thread::yield_now();
        }
    }

    /// Gives the number of threads that are left.
    pub fn leave(&self) -> u32 {
        self.arrive(false).1
    }
}

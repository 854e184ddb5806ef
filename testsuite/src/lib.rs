//! Internal to codelet: the differential engine and the program generator.

#![forbid(unsafe_code)]

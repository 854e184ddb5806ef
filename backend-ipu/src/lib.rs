//! Internal to codelet: Graphcore assembly and C++ text.

#![forbid(unsafe_code)]

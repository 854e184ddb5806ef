//! Internal to codelet: a simulator of one IPU tile.

#![forbid(unsafe_code)]

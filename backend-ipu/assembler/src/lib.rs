//! Internal to codelet: an assembler for Graphcore IPU assembly.

#![forbid(unsafe_code)]

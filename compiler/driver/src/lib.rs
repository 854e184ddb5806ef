//! A compiler for Graphcore IPU vertex kernels.

#![forbid(unsafe_code)]

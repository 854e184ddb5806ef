//! Internal to codelet: native code through Cranelift.

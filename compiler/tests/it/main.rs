//! The compiler's tests, in one binary.

mod front;

//! Tests on machine IR that is built by hand or at random. Each schedule passes the checker on its way out.

mod builder;
mod faults;
mod loops;
mod random;

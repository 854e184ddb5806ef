//! The reports of a comparison.

pub mod html;
pub mod json;
pub mod text;

use codelet_testsuite::compare::KernelReport;

/// Makes the command that repeats a case of a kernel, if there is one.
pub type Repeat<'a> = &'a dyn Fn(&KernelReport, &str) -> Option<String>;

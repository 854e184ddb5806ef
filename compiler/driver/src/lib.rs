//! A compiler for Graphcore IPU vertex kernels.
//!
//! [`compile`] turns source into a [`Module`], which gives Graphcore assembly and runs its [`Kernel`]s in any of
//! four [`Engine`]s, all with the same bits.
//!
//! ```
//! let module = codelet::compile(
//!     "vertex Axpy(y: inout [f32] align 8, x: in [f32; y.len] align 8, a: f32) {
//!          parallel for i in 0..y.len { y[i] = a * x[i] + y[i]; }
//!      }",
//! )?;
//! assert!(module.assembly()?.contains("__runCodelet_Axpy"));
//!
//! let (mut y, x) = (vec![1.0f32, 2.0], vec![4.0f32, 6.0]);
//! module.kernel("Axpy")?.call().with("y", &mut y).with("x", &x).with("a", 0.5).run()?;
//! assert_eq!(y, [3.0, 5.0]);
//! # Ok::<(), codelet::Error>(())
//! ```
//!
//! # In a build script
//!
//! With `default-features = false` the crate only compiles kernels, and builds neither Cranelift nor the command line.
//! The feature `run` adds `Kernel::call`, `compare` adds `Kernel::compare` and `Kernel::explain` too,
//! and `cli`, the default, is everything.
//!
//! ```no_run
//! let module = codelet::Options::new().compile_file("src/axpy.vtx")?;
//! for file in module.files() {
//!     println!("cargo::rerun-if-changed={}", file.display());
//! }
//! let folder = std::path::PathBuf::from(std::env::var("OUT_DIR")?);
//! std::fs::write(folder.join("axpy.S"), module.assembly()?)?;
//! std::fs::write(folder.join("axpy.cpp"), module.cpp()?)?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

#![forbid(unsafe_code)]
#![warn(missing_docs)]

mod api;

#[cfg(feature = "run")]
pub use api::call::{Call, Engine, Outcome};
#[cfg(feature = "compare")]
pub use api::compare::{Compare, Comparison};
pub use api::error::{Error, ErrorKind};
#[cfg(feature = "compare")]
pub use api::explain::Explanation;
pub use api::kernel::{Field, Kernel, Member, Shape, Type};
pub use api::module::{Module, Options, Target, compile};
#[cfg(feature = "run")]
pub use api::value::{Element, Value};
#[cfg(feature = "run")]
pub use half::f16;

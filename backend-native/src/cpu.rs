//! The processors that native code is made for.

use crate::Error;
use cranelift_codegen::isa::{self, OwnedTargetIsa};
use cranelift_codegen::settings::{self, Configurable};
use std::fmt;
use std::str::FromStr;
use target_lexicon::{Architecture, Triple};

/// A level of instructions. Each x86-64 level includes those before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Cpu {
    /// x86-64-v2.
    Sse4,
    /// With AVX and F16C.
    Avx,
    /// x86-64-v3.
    Avx2,
    /// x86-64-v4.
    Avx512,
    /// Any aarch64.
    Neon,
}

#[cfg(target_arch = "x86_64")]
macro_rules! has {
    ($($feature:tt)*) => { $(std::is_x86_feature_detected!($feature))&&* };
}
#[cfg(not(target_arch = "x86_64"))]
macro_rules! has {
    ($($feature:tt)*) => {
        false
    };
}

impl Cpu {
    pub const ALL: [Cpu; 5] = [Cpu::Sse4, Cpu::Avx, Cpu::Avx2, Cpu::Avx512, Cpu::Neon];

    pub fn name(self) -> &'static str {
        ["sse4", "avx", "avx2", "avx512", "neon"][self as usize]
    }

    /// Whether this machine can run code of this level.
    pub fn is_available(self) -> bool {
        match self {
            Cpu::Sse4 => has!("ssse3" "sse4.1" "sse4.2" "popcnt"),
            Cpu::Avx => Cpu::Sse4.is_available() && has!("avx" "f16c"),
            Cpu::Avx2 => Cpu::Avx.is_available() && has!("avx2" "fma" "bmi1" "bmi2" "lzcnt"),
            Cpu::Avx512 => Cpu::Avx2.is_available() && has!("avx512f" "avx512bw" "avx512dq" "avx512vl"),
            Cpu::Neon => cfg!(target_arch = "aarch64"),
        }
    }

    /// The levels that this machine can run, best last.
    pub fn available() -> Vec<Cpu> {
        Cpu::ALL.into_iter().filter(|cpu| cpu.is_available()).collect()
    }

    pub fn best() -> Result<Cpu, Error> {
        Cpu::available().pop().ok_or_else(|| Error::Target("native code needs x86-64 with SSE4.2, or aarch64".into()))
    }

    /// Cranelift's description of this level. Code for an object file is position-independent.
    pub(crate) fn isa(self, triple: Triple, is_object: bool) -> Result<OwnedTargetIsa, Error> {
        self.isa_with(triple, &[("is_pic", &is_object.to_string())])
    }

    /// With some of Cranelift's settings changed from ours.
    pub(crate) fn isa_with(self, triple: Triple, changes: &[(&str, &str)]) -> Result<OwnedTargetIsa, Error> {
        if (self == Cpu::Neon) != matches!(triple.architecture, Architecture::Aarch64(_)) {
            return Err(Error::Target(format!("`{self}` is no level of {}", triple.architecture)));
        }
        let mut flags = settings::builder();
        let verifies = cfg!(debug_assertions).to_string();
        let ours = [
            ("opt_level", "speed"),
            ("enable_verifier", &verifies),
            ("enable_probestack", "true"),
            ("probestack_strategy", "inline"),
        ];
        for (name, value) in ours.iter().chain(changes) {
            flags.set(name, value).map_err(Error::internal)?;
        }
        let mut builder = isa::lookup(triple).map_err(Error::internal)?;
        let features = [
            (Cpu::Sse4, &["has_sse3", "has_ssse3", "has_sse41", "has_sse42", "has_popcnt"][..]),
            (Cpu::Avx, &["has_avx"]),
            (Cpu::Avx2, &["has_avx2", "has_fma", "has_bmi1", "has_bmi2", "has_lzcnt"]),
        ];
        for (_, names) in features.into_iter().filter(|(level, _)| self != Cpu::Neon && *level <= self) {
            names.iter().try_for_each(|name| builder.enable(name)).map_err(Error::internal)?;
        }
        builder.finish(settings::Flags::new(flags)).map_err(Error::internal)
    }
}

impl fmt::Display for Cpu {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.name())
    }
}

impl FromStr for Cpu {
    type Err = Error;

    fn from_str(name: &str) -> Result<Cpu, Error> {
        let unknown = || Error::Target(format!("`{name}` is not one of {}", Cpu::ALL.map(Cpu::name).join(", ")));
        Cpu::ALL.into_iter().find(|cpu| cpu.name() == name).ok_or_else(unknown)
    }
}

//! The shapes of the matrix units' instructions, and their flags.

use crate::types::Type;

/// In a set. Mk2 has two sets, and Mk1 one.
pub const UNITS: usize = 8;
/// The 64-bit weight registers of one unit.
pub const COLUMNS: usize = 4;
/// The operand of `sync` that waits for the workers, in the stand-in headers.
pub const LOCAL_ZONE: u32 = 2;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pattern {
    /// Each unit sums one output of a row, over a round of phases.
    Amp,
    /// The sums slide past four taps.
    Slic,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct MatrixOp {
    pub pattern: Pattern,
    pub input: Type,
    pub partial: Type,
    pub result: Type,
    pub sets: u8,
}

/// What the immediate of an instruction says.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Flags {
    /// The pairs of units in each set that take part: 1, 2 or 4.
    pub engines: u8,
    /// For SLIC, the column of weights.
    pub phase: u8,
}

impl MatrixOp {
    /// The instructions of one round on so many engines.
    pub fn phases(self, engines: u8) -> u8 {
        engines * self.input.size() as u8 / 2
    }

    /// The outputs of one row, on all engines.
    pub fn outputs(self) -> u32 {
        UNITS as u32 * u32::from(self.sets)
    }

    /// With two sets, the outputs go to each in turn by pairs.
    pub fn unit_of(self, output: u32) -> u32 {
        if self.sets == 1 { output } else { output / 4 * 2 + output % 2 + output / 2 % 2 * UNITS as u32 }
    }

    /// The true values are not public. These are those of the stand-in `TileConstants.hpp`.
    pub fn flags(self, immediate: u32) -> Option<Flags> {
        let flags = match self.pattern {
            Pattern::Slic => Flags { engines: 4, phase: immediate as u8 },
            Pattern::Amp if immediate < 24 => Flags { engines: 1 << (immediate / 8), phase: immediate as u8 % 8 },
            Pattern::Amp => return None,
        };
        // PopLibs also drains few engines with a phase that only the round of four has.
        (flags.phase < self.phases(4)).then_some(flags)
    }

    /// How `TileConstants.hpp` names an immediate, if it does.
    pub fn flags_name(self, immediate: u32) -> Option<String> {
        let Flags { engines, phase } = self.flags(immediate)?;
        match (self.pattern, self.input) {
            (Pattern::Amp, Type::F32) => Some(format!("TAMP_F32_E{engines}_P{phase}")),
            (Pattern::Amp, _) => Some(format!("TAMP_F16V4_E{engines}_P{phase}")),
            (Pattern::Slic, Type::F16) if phase < 2 => Some(format!("TSLIC_F16V4_1x4_W{phase}")),
            (Pattern::Slic, _) => None,
        }
    }
}

impl Flags {
    /// The immediate of an AMP instruction.
    pub fn immediate(self) -> i32 {
        8 * self.engines.ilog2() as i32 + i32::from(self.phase)
    }
}

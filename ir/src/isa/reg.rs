//! Registers, aligned groups of them, and sets.

use std::fmt;
use std::ops::{BitAnd, BitOr, BitOrAssign, Sub};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum RegFile {
    /// `$m`: integers and addresses.
    Main,
    /// `$a`: floating point.
    Aux,
}

impl RegFile {
    /// How many registers, from number 0, hold values.
    pub const fn general(self) -> u8 {
        match self {
            RegFile::Main => 12,
            RegFile::Aux => 8,
        }
    }
}

/// One register, a pair or a quad. `number` is the lowest, and a multiple of `width`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Reg {
    pub file: RegFile,
    pub number: u8,
    pub width: u8,
}

const ALIASES: [(&str, Reg); 10] = [
    ("mworker_base", Reg::WORKER_BASE),
    ("mvertex_base", Reg::VERTEX_BASE),
    ("mzero", Reg::MZERO),
    ("azero", Reg::AZERO),
    ("azeros", Reg::AZEROS),
    ("apzero", Reg::AZEROS),
    ("bp", Reg::m(8)),
    ("fp", Reg::m(9)),
    ("lr", Reg::LR),
    ("sp", Reg::SP),
];

impl Reg {
    pub const LR: Reg = Reg::m(10);
    pub const SP: Reg = Reg::m(11);
    pub const WORKER_BASE: Reg = Reg::m(12);
    pub const VERTEX_BASE: Reg = Reg::m(13);
    pub const MZERO: Reg = Reg::m(15);
    pub const AZERO: Reg = Reg::a(15);
    pub const AZEROS: Reg = Reg::new(RegFile::Aux, 14, 2);

    pub const fn new(file: RegFile, number: u8, width: u8) -> Reg {
        Reg { file, number, width }
    }

    pub const fn m(number: u8) -> Reg {
        Reg::new(RegFile::Main, number, 1)
    }

    pub const fn a(number: u8) -> Reg {
        Reg::new(RegFile::Aux, number, 1)
    }

    /// The `width` registers that start `offset` registers into this group.
    pub const fn part(self, offset: u8, width: u8) -> Reg {
        Reg::new(self.file, self.number + offset, width)
    }

    /// Whether the group exists: 1, 2 or 4 wide, aligned, and within the 16 registers of its file.
    pub fn is_valid(self) -> bool {
        matches!(self.width, 1 | 2 | 4) && self.number.is_multiple_of(self.width) && self.number < 16
    }

    /// Whether it reads as zero and drops what is written to it.
    pub fn is_zero(self) -> bool {
        self.number >= if self.file == RegFile::Main { 15 } else { 14 }
    }

    pub fn overlaps(self, other: Reg) -> bool {
        RegSet::from(self).intersects(other.into())
    }

    /// Reads a name without its `$`, such as `m3`, `a4:7`, `ap1` or `sp`. The group may be one that does not exist.
    pub fn from_name(name: &str) -> Option<Reg> {
        if let Some((_, reg)) = ALIASES.iter().find(|alias| alias.0 == name) {
            return Some(*reg);
        }
        let number = |text: &str| text.parse::<u8>().ok().filter(|&n| n < 16 && !text.starts_with('+'));
        for (prefix, width) in [("ap", 2), ("aq", 4)] {
            if let Some(index) = name.strip_prefix(prefix) {
                // Graphcore's assembler encodes every pair or quad past the file as its last.
                return Some(Reg::new(RegFile::Aux, (number(index)? * width).min(16 - width), width));
            }
        }
        let (file, numbers) = match name.split_at_checked(1)? {
            ("m", numbers) => (RegFile::Main, numbers),
            ("a", numbers) => (RegFile::Aux, numbers),
            _ => return None,
        };
        let Some((first, last)) = numbers.split_once(':') else { return Some(Reg::new(file, number(numbers)?, 1)) };
        let (first, last) = (number(first)?, number(last)?);
        (last > first).then(|| Reg::new(file, first, last - first + 1))
    }
}

impl fmt::Display for Reg {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let letter = if self.file == RegFile::Main { 'm' } else { 'a' };
        // `$sp` and its kin are often plain registers, so only the fixed ones go by name.
        match ALIASES.iter().find(|(_, reg)| reg == self && reg.number >= 12) {
            Some((name, _)) => write!(f, "${name}"),
            None if self.width <= 1 => write!(f, "${letter}{}", self.number),
            None => write!(f, "${letter}{}:{}", self.number, u32::from(self.number) + u32::from(self.width) - 1),
        }
    }
}

/// A set of single registers: bit n is `$mn`, and bit 16 + n is `$an`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct RegSet(pub u32);

impl RegSet {
    pub const EMPTY: RegSet = RegSet(0);
    /// `$m0` to `$m11` and `$a0` to `$a7`.
    pub const GENERAL: RegSet = RegSet(0x00FF_0FFF);

    pub fn is_empty(self) -> bool {
        self.0 == 0
    }

    pub fn intersects(self, other: RegSet) -> bool {
        self.0 & other.0 != 0
    }

    /// Whether every register of the group is in the set.
    pub fn contains(self, reg: Reg) -> bool {
        (RegSet::from(reg) - self).is_empty()
    }

    pub fn iter(self) -> impl Iterator<Item = Reg> {
        (0..32u8).filter(move |n| self.0 >> n & 1 != 0).map(|n| if n < 16 { Reg::m(n) } else { Reg::a(n - 16) })
    }
}

impl From<Reg> for RegSet {
    fn from(reg: Reg) -> RegSet {
        RegSet(((1 << reg.width) - 1) << (reg.number + 16 * reg.file as u8))
    }
}

impl BitOr for RegSet {
    type Output = RegSet;
    fn bitor(self, other: RegSet) -> RegSet {
        RegSet(self.0 | other.0)
    }
}

impl BitOrAssign for RegSet {
    fn bitor_assign(&mut self, other: RegSet) {
        self.0 |= other.0;
    }
}

impl BitAnd for RegSet {
    type Output = RegSet;
    fn bitand(self, other: RegSet) -> RegSet {
        RegSet(self.0 & other.0)
    }
}

impl Sub for RegSet {
    type Output = RegSet;
    fn sub(self, other: RegSet) -> RegSet {
        RegSet(self.0 & !other.0)
    }
}

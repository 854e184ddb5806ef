//! The rules of a function's calling convention.

use crate::isa::{Reg, RegFile};
use crate::signature::{Convention, Kind, Slot};
use crate::target::Target;

impl Kind {
    /// Whether a function's convention is one that its kind of context can keep.
    pub fn verify(&self) -> Result<(), String> {
        let Some(convention) = self.convention() else { return Ok(()) };
        convention.verify()?;
        match convention.result {
            Some((ty, slot)) if self.passes_in_aux(ty) != matches!(slot, Slot::Aux(_)) => Err(WRONG_FILE.into()),
            _ if self.is_supervised() && (convention.preserves_aux != 0 || !convention.scratch.is_empty()) => {
                Err("a supervisor has no `$a` registers and no scratch area".into())
            }
            _ => Ok(()),
        }
    }
}

impl Convention {
    /// Whether its registers, stack words and scratch words exist, and each has one use.
    fn verify(&self) -> Result<(), String> {
        let (link, stack_pointer) = (Slot::Main(self.link), Slot::Main(Reg::SP.number));
        let mut taken = vec![link];
        taken.extend(self.has_stack.then_some(stack_pointer));
        taken.extend(self.arguments.iter().flatten());
        for (position, &slot) in taken.iter().enumerate() {
            if !self.has(slot, taken.len()) {
                return Err(format!("the convention has no {}", describe(slot)));
            } else if taken[..position].contains(&slot) {
                return Err(format!("the convention has two uses for {}", describe(slot)));
            }
        }
        if self.preserves_main >> RegFile::Main.general() != 0 {
            return Err("only `$m0` to `$m11` can be preserved".into());
        } else if self.has_stack && !self.preserves(stack_pointer) {
            return Err("a function with a stack preserves `$m11`".into());
        } else if self.scratch.start > self.scratch.end || self.scratch.end > Target::SCRATCH_BYTES / 4 {
            return Err(format!("the scratch area has the words 0..{}", Target::SCRATCH_BYTES / 4));
        }
        match self.result {
            Some((_, slot)) if !self.has(slot, 0) || slot == link || self.preserves(slot) => {
                Err(format!("the result cannot be returned in {}", describe(slot)))
            }
            _ => Ok(()),
        }
    }

    fn has(&self, slot: Slot, stack_words: usize) -> bool {
        match slot {
            Slot::Main(number) => number < RegFile::Main.general(),
            Slot::Aux(number) => number < RegFile::Aux.general(),
            Slot::Stack(word) => self.has_stack && (word as usize) < stack_words,
        }
    }

    fn preserves(&self, slot: Slot) -> bool {
        match slot {
            Slot::Main(number) => self.preserves_main >> number & 1 == 1,
            Slot::Aux(number) => self.preserves_aux >> number & 1 == 1,
            Slot::Stack(_) => false,
        }
    }
}

pub(crate) const WRONG_FILE: &str = "a worker's floats travel in `$a` registers, and everything else in `$m` registers";

fn describe(slot: Slot) -> String {
    match slot {
        Slot::Main(number) => format!("`$m{number}`"),
        Slot::Aux(number) => format!("`$a{number}`"),
        Slot::Stack(word) => format!("stack word {word}"),
    }
}

//! The types that have been guessed for literals, and what later uses have shown about them.
//!
//! Where no place decides, as in `let mut k = 0`, the type is a guess, and values computed from it are *loose*: they
//! remember the guess. When a loose value meets another type, the guess is corrected and the instance is checked again.

use crate::diagnostics::Span;
use codelet_ir::types::Type;
use rustc_hash::{FxHashMap, FxHashSet};

/// Where a type was guessed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Site {
    pub at: Span,
    /// For the result of a call, the type parameter that was guessed.
    pub generic: Option<Span>,
    /// A guess in a `const` item, as in `const W = [0.5, 0.5]`, is shared by all the functions of an entry.
    pub is_in_item: bool,
}

/// The guesses that a value's type rests on; none if it is certain.
#[derive(Clone, Debug, Default)]
pub struct Loose {
    sites: Vec<Site>,
    /// Those of each member of a tuple, unless all are certain.
    members: Vec<Loose>,
}

impl Loose {
    /// Guesses past this many are corrected by later passes.
    const MOST: usize = 32;

    fn at(site: Site) -> Loose {
        Loose { sites: vec![site], members: Vec::new() }
    }

    pub fn of_tuple(members: Vec<Loose>) -> Loose {
        if members.iter().all(Loose::is_firm) { Loose::default() } else { Loose { sites: Vec::new(), members } }
    }

    pub fn member(&self, position: usize) -> Loose {
        self.members.get(position).cloned().unwrap_or_default()
    }

    pub fn is_firm(&self) -> bool {
        self.sites.is_empty() && self.members.is_empty()
    }

    pub fn sites(&self) -> Vec<Site> {
        self.sites.iter().copied().chain(self.members.iter().flat_map(Loose::sites)).collect()
    }

    pub fn join(&mut self, other: &Loose) {
        for site in &other.sites {
            if self.sites.len() < Self::MOST && !self.sites.contains(site) {
                self.sites.push(*site);
            }
        }
        self.members.iter_mut().zip(&other.members).for_each(|(own, other)| own.join(other));
    }
}

#[derive(Default)]
pub struct Guesses {
    needed: FxHashMap<Site, Type>,
    /// Used as an index, so `u32` unless something else is needed.
    indices: FxHashSet<Site>,
    /// Code that could not be checked may decide these.
    abandoned: FxHashSet<Site>,
    /// How often a guess has been changed.
    pub corrections: u32,
}

impl Guesses {
    /// The type at `site`, which is `default` unless a use has shown otherwise. `None` if there is no telling.
    pub fn guess(&self, site: Site, default: Type) -> Option<(Type, Loose)> {
        if self.abandoned.contains(&site) {
            return None;
        }
        Some(match self.needed.get(&site) {
            Some(&needed) => (needed, Loose::default()),
            None if default.is_integer() && self.indices.contains(&site) => (Type::U32, Loose::at(site)),
            None => (default, Loose::at(site)),
        })
    }

    /// Notes that what was guessed as `found` has to be `needed`. False if another use needs another type.
    pub fn settle(&mut self, site: Site, found: Type, needed: Type) -> bool {
        let agrees = *self.needed.entry(site).or_insert(needed) == needed;
        self.corrections += u32::from(agrees && found != needed);
        agrees
    }

    pub fn prefer_unsigned(&mut self, site: Site) {
        self.corrections += u32::from(!self.needed.contains_key(&site) && self.indices.insert(site));
    }

    pub fn abandon(&mut self, site: Site) {
        self.corrections += u32::from(!self.needed.contains_key(&site) && self.abandoned.insert(site));
    }

    /// How many guesses a use has decided.
    pub fn settled(&self) -> usize {
        self.needed.len()
    }
}

/// Whether a guess of `guessed` may be corrected to `needed`.
pub fn may_become(guessed: Type, needed: Type) -> bool {
    guessed != Type::Bool && (needed.is_float() || needed.is_integer() && guessed.is_integer())
}

/// The type that two guesses agree on.
pub fn common(a: Type, b: Type) -> Type {
    [Type::F16, Type::F32, Type::U32].into_iter().find(|ty| [a, b].contains(ty)).unwrap_or(a)
}

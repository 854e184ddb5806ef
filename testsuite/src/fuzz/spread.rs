//! How far the slots of a program's spellings lie apart.

use std::collections::BTreeMap;
use std::fmt;

use super::respell::Spelling;

/// How many of the widest spreads are kept.
const WIDEST: usize = 10;

/// Ratios of slots, each of one spelling over the best of its program.
#[derive(Clone, Copy, Debug, Default)]
pub struct Ratios {
    pub count: u64,
    pub worst: f64,
    logarithms: f64,
}

impl Ratios {
    fn add(&mut self, ratio: f64) {
        self.count += 1;
        self.worst = self.worst.max(ratio);
        self.logarithms += ratio.ln();
    }

    pub fn geometric_mean(&self) -> f64 {
        (self.logarithms / self.count as f64).exp()
    }
}

/// The slowest spelling of a program, and the fastest.
#[derive(Clone, Debug)]
pub struct Gap {
    pub seed: u64,
    pub ratio: f64,
    pub slowest: String,
    pub fastest: String,
}

#[derive(Clone, Debug, Default)]
pub struct Spread {
    pub all: Ratios,
    /// Of the spellings that have each rewrite, alone or with others.
    pub by_rewrite: BTreeMap<&'static str, Ratios>,
    /// The widest first.
    pub widest: Vec<Gap>,
}

impl Spread {
    /// `slots` has a row for each spelling, and a column for each input. A spelling's ratio is the geometric mean, over
    /// the inputs, of its slots over the fewest.
    pub(super) fn add(&mut self, seed: u64, spellings: &[Spelling], slots: &[Vec<u64>]) {
        if slots.len() < 2 || slots[0].is_empty() {
            return;
        }
        let fewest = |input: usize| slots.iter().map(|row| row[input]).fold(u64::MAX, u64::min);
        let mut ranked = Vec::new();
        for (spelling, row) in spellings.iter().zip(slots) {
            let mut own = Ratios::default();
            row.iter().enumerate().for_each(|(input, &slots)| own.add(slots as f64 / fewest(input) as f64));
            let ratio = own.geometric_mean();
            self.all.add(ratio);
            spelling.rewrites.iter().for_each(|rewrite| self.by_rewrite.entry(rewrite.name).or_default().add(ratio));
            ranked.push((ratio, spelling));
        }
        ranked.sort_by(|a, b| a.0.total_cmp(&b.0));
        let ((_, fastest), (ratio, slowest)) = (ranked[0], ranked[ranked.len() - 1]);
        if ratio > 1.0 {
            self.widest.push(Gap { seed, ratio, slowest: slowest.to_string(), fastest: fastest.to_string() });
            self.widest.sort_by(|a, b| b.ratio.total_cmp(&a.ratio));
            self.widest.truncate(WIDEST);
        }
    }
}

impl fmt::Display for Spread {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.all.count == 0 {
            return Ok(());
        }
        writeln!(f, "\nspellings      mean     worst  slots over the best spelling")?;
        let mut rows: Vec<(&str, Ratios)> = self.by_rewrite.iter().map(|(name, ratios)| (*name, *ratios)).collect();
        rows.sort_by(|a, b| b.1.geometric_mean().total_cmp(&a.1.geometric_mean()));
        for (name, ratios) in [("all", self.all)].into_iter().chain(rows) {
            writeln!(f, "{:>9} {:>9.3} {:>9.2}  {name}", ratios.count, ratios.geometric_mean(), ratios.worst)?;
        }
        if !self.widest.is_empty() {
            writeln!(f, "\n{:>20} {:>8}  slowest spelling; fastest", "seed", "ratio")?;
        }
        for Gap { seed, ratio, slowest, fastest } in &self.widest {
            writeln!(f, "{seed:>20} {ratio:>8.2}  {slowest}; {fastest}")?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fuzz::respell::REWRITES;

    #[test]
    fn each_spelling_is_measured_against_the_best_on_each_input() {
        let spellings = [Spelling::default(), Spelling { rewrites: vec![REWRITES[0]], ..Spelling::default() }];
        let mut spread = Spread::default();
        spread.add(7, &spellings, &[vec![10, 400], vec![90, 100]]);
        spread.add(8, &spellings, &[vec![10, 100], vec![10, 100]]);
        let rows = [
            "4     1.565      3.00  all",
            "2     1.732      3.00  reversed range",
            "7     3.00  reversed range; as generated",
        ];
        assert!(rows.iter().all(|row| spread.to_string().contains(row)) && spread.widest.len() == 1, "{spread}");
    }
}

//! Puts copies that happen all at once into an order in which none overwrites the source of a later one.

use super::super::code::Variables;
use super::super::op::Place;
use rustc_hash::FxHashMap;
use std::collections::BTreeSet;

/// Each copy is a destination, which is a whole variable, and a source. A cycle opens through a new variable.
pub fn in_sequence(mut copies: Vec<(Place, Place)>, vars: &mut Variables) -> Vec<(Place, Place)> {
    let writers: FxHashMap<usize, usize> = copies.iter().zip(0..).map(|(copy, index)| (copy.0.var(), index)).collect();
    let writer_of = |source: Place| writers.get(&source.var()).copied();
    // For each copy, how many of those still to come read its destination.
    let mut readers = vec![0; copies.len()];
    copies.iter().filter_map(|copy| writer_of(copy.1)).for_each(|writer| readers[writer] += 1);
    let mut ready: BTreeSet<usize> = (0..copies.len()).filter(|&index| readers[index] == 0).collect();
    // The copies still to come whose source another will overwrite.
    let mut blocking: BTreeSet<usize> =
        (0..copies.len()).filter(|&index| writer_of(copies[index].1).is_some()).collect();
    let mut sequence = Vec::new();
    loop {
        let (index, source);
        if let Some(first) = ready.pop_first() {
            (index, source) = (first, copies[first].1);
            sequence.push(copies[index]);
        } else if let Some(&first) = blocking.first() {
            (index, source) = (first, copies[first].1);
            copies[index].1 = vars.fresh(vars.file(source.cell()), source.width);
            sequence.push((copies[index].1, source));
        } else {
            return sequence;
        }
        blocking.remove(&index);
        if let Some(writer) = writer_of(source) {
            readers[writer] -= 1;
            if readers[writer] == 0 {
                ready.insert(writer);
            }
        }
    }
}

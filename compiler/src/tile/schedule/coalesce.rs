//! Decides what a variable is: merges the two sides of copies, and splits unrelated lives apart.

use super::code::{Code, Variables};
use super::live::{Liveness, remove_dead};
use super::op::{Cell, FIRST_VIRTUAL, Op, Place};
use rustc_hash::FxHashMap;

/// A union-find forest.
struct Sets(Vec<usize>);

impl Sets {
    fn add(&mut self) -> usize {
        self.0.push(self.0.len());
        self.0.len() - 1
    }

    fn find(&mut self, mut item: usize) -> usize {
        while self.0[item] != item {
            self.0[item] = self.0[self.0[item]];
            item = self.0[item];
        }
        item
    }

    /// The root of `keep` stays a root.
    fn join(&mut self, keep: usize, other: usize) {
        let (keep, other) = (self.find(keep), self.find(other));
        self.0[other] = keep;
    }
}

/// Removes every copy whose sides can be one variable, the most frequent first.
pub fn coalesce(code: &mut Code) {
    // A merge can show that two copies of one value do not interfere after all.
    for _ in 0..3 {
        let try_again = merge_once(code);
        remove_dead(code);
        if !try_again {
            break;
        }
    }
}

fn merge_once(code: &mut Code) -> bool {
    let mut copies = Vec::new();
    let mut is_in_kernel = vec![false; code.vars.count()];
    for block in &code.blocks {
        if block.kernel().is_some() {
            block.ops.iter().flat_map(Op::places).for_each(|place| is_in_kernel[place.var()] = true);
        } else {
            let sides = block.ops.iter().filter_map(Op::as_copy).filter(|(_, from)| from.is_virtual());
            copies.extend(sides.map(|(to, from)| (block.frequency, to.cell(), from.cell())));
        }
    }
    if copies.is_empty() {
        return false;
    }
    copies.sort_by(|a, b| b.0.total_cmp(&a.0));
    let mut neighbours = Liveness::new(code).interference(code, true);
    let mut sets = Sets((0..code.vars.cells()).collect());
    let (mut merged, mut refused) = (false, false);
    for (_, to, from) in copies {
        let (mut wide, mut narrow) = (sets.find(to), sets.find(from));
        if code.vars.whole(wide / 4).width < code.vars.whole(narrow / 4).width {
            (wide, narrow) = (narrow, wide);
        }
        let inner = code.vars.whole(narrow / 4);
        let width = usize::from(inner.width);
        // A kernel's registers were found for its variables as they are.
        let is_fixed = is_in_kernel[wide / 4] && is_in_kernel[narrow / 4];
        if wide / 4 == narrow / 4 || wide % width != narrow % width || is_fixed {
            continue;
        }
        let pairs = inner.cells().zip(wide - wide % width..);
        let mut clash = |(a, b): (Cell, Cell)| {
            let (a, b) = if neighbours[a].len() < neighbours[b].len() { (a, b) } else { (b, a) };
            neighbours[a].iter().any(|&other| sets.find(other as usize) == b)
        };
        if pairs.clone().any(&mut clash) {
            refused = true;
            continue;
        }
        for (gone, kept) in pairs {
            sets.join(kept, gone);
            let mut moved = std::mem::take(&mut neighbours[gone]);
            if moved.len() > neighbours[kept].len() {
                std::mem::swap(&mut moved, &mut neighbours[kept]);
            }
            neighbours[kept].extend(moved);
        }
        is_in_kernel[wide / 4] |= is_in_kernel[narrow / 4];
        merged = true;
    }
    for place in code.blocks.iter_mut().flat_map(|block| block.places_mut()) {
        *place = Place::new(sets.find(place.cell()), place.width);
    }
    merged && refused
}

/// Gives a variable of its own to each group of writes and reads that reach one another.
pub fn split_webs(code: &mut Code) {
    let live = Liveness::new(code);
    let mut sets = Sets(Vec::new());
    let mut on_entry = FxHashMap::default();
    for &block in &live.flow.order {
        on_entry.extend(live.on_entry[block].iter().map(|cell| ((block, cell), sets.add())));
    }
    let mut current = vec![0; code.vars.cells()];
    // One entry for each virtual place, in the order of `Block::places_mut`.
    let mut webs: Vec<(usize, Place)> = Vec::new();
    for &block in &live.flow.order {
        live.on_entry[block].iter().for_each(|cell| current[cell] = on_entry[&(block, cell)]);
        let mut note = |place: Place, is_read: bool, current: &[usize]| {
            let web = sets.add();
            place.cells().filter(|_| is_read).for_each(|cell| sets.join(current[cell], web));
            webs.push((web, place));
            web
        };
        let mut written = Vec::new();
        for op in &code.blocks[block].ops {
            for &operand in &op.operands {
                if let Some(place) = operand.place().filter(|place| place.is_virtual()) {
                    let web = note(place, operand.is_read(), &current);
                    written.extend(place.cells().filter(|_| operand.is_written()).map(|cell| (cell, web)));
                }
            }
            if !op.is_paired {
                written.drain(..).for_each(|(cell, web)| current[cell] = web);
            }
        }
        for place in code.blocks[block].exit.reads().into_iter().filter(|place| place.is_virtual()) {
            note(place, true, &current);
        }
        for next in code.blocks[block].exit.successors() {
            let cells = live.on_entry[next].iter().filter(|&cell| cell >= FIRST_VIRTUAL);
            cells.for_each(|cell| sets.join(current[cell], on_entry[&(next, cell)]));
        }
    }
    // Places of a web overlap in chains, so its widest one holds all the others.
    let mut widest: Vec<Option<Place>> = vec![None; sets.0.len()];
    for (web, place) in &mut webs {
        *web = sets.find(*web);
        if widest[*web].is_none_or(|known| known.width < place.width) {
            widest[*web] = Some(*place);
        }
    }
    let mut vars = Variables::default();
    let mut fresh = vec![None; widest.len()];
    let mut webs = webs.into_iter();
    for &block in &live.flow.order {
        for (place, (web, _)) in code.blocks[block].places_mut().filter(|place| place.is_virtual()).zip(&mut webs) {
            let hull = widest[web].unwrap_or(*place);
            let whole = *fresh[web].get_or_insert_with(|| vars.fresh(code.vars.file(hull.cell()), hull.width));
            *place = whole.part((place.cell() - hull.cell()) as u8, place.width);
        }
    }
    code.vars = vars;
}

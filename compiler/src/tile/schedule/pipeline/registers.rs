//! Finds registers for a kernel, by trying every way that could work.

use super::super::allocate::starts;
use super::super::cells::bits;
use super::super::code::{File, Variables};
use super::super::frame::Frame;
use super::super::op::{Cell, FIRST_VIRTUAL, Op, issue_groups};

const STEPS: u32 = 400;

/// A variable, and for each of its words the bundles after which it holds a value.
struct Tenant {
    var: usize,
    width: u8,
    occupancy: [u128; 4],
}

pub struct Assignment {
    /// One for each virtual register operand of the kernel, in order.
    pub registers: Vec<Cell>,
    /// The main and aux words in use where the most are.
    pub peak: [u32; 2],
}

/// `is_needed_after` tells which cells must survive the last bundle. It fails with the file that is too small.
pub fn assign(
    kernel: &[Op],
    is_needed_after: impl Fn(Cell) -> bool,
    vars: &Variables,
    frame: &Frame,
) -> Result<Assignment, File> {
    let in_file = |cell: Cell| cell >= FIRST_VIRTUAL && vars.file(cell) != File::Frame;
    let mut cells: Vec<Cell> = kernel.iter().flat_map(Op::places).flat_map(|place| place.cells()).collect();
    cells.retain(|&cell| in_file(cell));
    cells.sort_unstable();
    cells.dedup();
    let bundles: Vec<&[Op]> = issue_groups(kernel).collect();
    let (mut read_in, mut written_in) = (vec![0u128; cells.len()], vec![0u128; cells.len()]);
    for (slot, op) in bundles.iter().enumerate().flat_map(|(slot, ops)| ops.iter().map(move |op| (slot, op))) {
        op.read_cells().filter_map(|cell| cells.binary_search(&cell).ok()).for_each(|at| read_in[at] |= 1 << slot);
        op.written_cells()
            .filter_map(|cell| cells.binary_search(&cell).ok())
            .for_each(|at| written_in[at] |= 1 << slot);
    }
    let mut tenants: Vec<Tenant> = Vec::new();
    let mut main_at_start = 0;
    for ((&cell, read), written) in cells.iter().zip(read_in).zip(written_in) {
        let mut is_live = is_needed_after(cell) || read.trailing_zeros() <= written.trailing_zeros();
        main_at_start += u32::from(is_live && vars.file(cell) == File::Main);
        let mut occupancy = written;
        for slot in (0..bundles.len()).rev() {
            occupancy |= u128::from(is_live) << slot;
            is_live = read >> slot & 1 != 0 || (is_live && written >> slot & 1 == 0);
        }
        if tenants.last().is_none_or(|last| last.var != cell / 4) {
            tenants.push(Tenant { var: cell / 4, width: vars.whole(cell / 4).width, occupancy: [0; 4] });
        }
        tenants.last_mut().into_iter().for_each(|tenant| tenant.occupancy[cell % 4] = occupancy);
    }
    // The count needs a register at the `rpt`.
    if main_at_start >= frame.capacity()[0] {
        return Err(File::Main);
    }
    let weight = |tenant: &Tenant| (tenant.width, tenant.occupancy.iter().map(|set| set.count_ones()).sum::<u32>());
    tenants.sort_by_key(|tenant| std::cmp::Reverse(weight(tenant)));
    let mut firsts = vec![0; tenants.len()];
    let mut taken = [0; 32];
    let mut peak = [0; 2];
    for file in [File::Aux, File::Main] {
        let own: Vec<usize> = (0..tenants.len()).filter(|&at| vars.file(4 * tenants[at].var) == file).collect();
        let mut packing =
            Packing { tenants: &tenants, firsts: &mut firsts, taken: &mut taken, frame, file, steps: STEPS };
        if !packing.pack(&own) {
            return Err(file);
        }
        peak[file as usize] = bits(file.mask()).filter(|&register| taken[register] != 0).count() as u32;
    }
    let first_of = |var: usize| tenants.iter().position(|tenant| tenant.var == var).map_or(0, |at| firsts[at]);
    let places = kernel.iter().flat_map(Op::places).filter(|place| in_file(place.cell()));
    Ok(Assignment { registers: places.map(|place| first_of(place.var()) + place.cell() % 4).collect(), peak })
}

struct Packing<'a> {
    tenants: &'a [Tenant],
    firsts: &'a mut [Cell],
    /// For each register, the bundles after which it is in use.
    taken: &'a mut [u128; 32],
    frame: &'a Frame<'a>,
    file: File,
    steps: u32,
}

impl Packing<'_> {
    fn pack(&mut self, rest: &[usize]) -> bool {
        let Some((&index, rest)) = rest.split_first() else { return true };
        let tenant = &self.tenants[index];
        let width = usize::from(tenant.width);
        let mut options: Vec<Cell> = bits(starts(self.frame.allocatable() & self.file.mask(), tenant.width)).collect();
        options.sort_by_key(|&first| self.frame.preserved() >> first & 1);
        let mut tried: Vec<[u128; 4]> = Vec::new();
        for first in options {
            let mut there = [0; 4];
            there[..width].copy_from_slice(&self.taken[first..first + width]);
            // Wider tenants come first, so registers with the same use are interchangeable.
            if self.steps == 0 || tried.contains(&there) || there.iter().zip(tenant.occupancy).any(|(a, b)| a & b != 0)
            {
                continue;
            }
            tried.push(there);
            self.steps -= 1;
            self.firsts[index] = first;
            (0..width).for_each(|word| self.taken[first + word] |= tenant.occupancy[word]);
            if self.pack(rest) {
                return true;
            }
            self.taken[first..first + width].copy_from_slice(&there[..width]);
        }
        false
    }
}

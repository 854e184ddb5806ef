//! What a matrix product means.

use super::memory::Element;
use super::{Machine, Stop};
use crate::arguments::FaultKind;
use crate::arith::flag;
use crate::arith::matrix::{HALVES_A_PASS, HALVES_A_STEP};
use crate::loops::{Place, Product};
use crate::types::Type;

/// So many multiplications count as one loop trip.
const TERMS_A_STEP: u64 = 16;

impl Machine<'_, '_, '_> {
    fn first_element(&mut self, place: &Place) -> Result<Element, Stop> {
        let row = place.row.as_ref().map_or(Ok(0), |row| self.agreed(row))?;
        Ok(Element { array: place.array, row, index: self.agreed(&place.index)? })
    }

    fn read(&mut self, first: Element, offset: usize) -> Result<u32, Stop> {
        let (bits, unspecified) =
            self.memory.load(Element { index: first.index.saturating_add(offset as u32), ..first })?;
        unspecified.into_iter().for_each(|what| self.note(what));
        Ok(bits)
    }

    pub(super) fn product(&mut self, product: &Product) -> Result<(), Stop> {
        let [c, a, b] =
            [self.first_element(&product.c)?, self.first_element(&product.a)?, self.first_element(&product.b)?];
        let [m, k, n] = &product.sizes;
        let [m, k, n] = [self.agreed(m)?, self.agreed(k)?, self.agreed(n)?].map(|size| size as usize);
        self.memory.synchronise();
        if m == 0 || n == 0 || k == 0 && product.is_added {
            return Ok(());
        }
        let work = [m, k.max(1), n].into_iter().fold(1, |work: u64, size| work.saturating_mul(size as u64));
        self.steps = self.steps.saturating_add(work / TERMS_A_STEP);
        if self.steps > self.step_limit {
            return Err(FaultKind::StepLimit(self.step_limit).into());
        }
        let left: Vec<u32> = (0..m * k).map(|at| self.read(a, at)).collect::<Result<_, _>>()?;
        let from = |at: usize| if product.is_transposed { at } else { at % k * n + at / k };
        let columns: Vec<u32> = (0..n * k).map(|at| self.read(b, from(at))).collect::<Result<_, _>>()?;
        let [result, input] = [c, a].map(|matrix| self.kernel.element_type(matrix.array));
        // The units also multiply each operand by zeros.
        if input == Type::F32 && left.iter().chain(&columns).any(|&bits| f32::from_bits(bits).is_infinite()) {
            self.fpu.status |= flag::INVALID;
        }
        for at in 0..m * n {
            let start = if product.is_added { self.read(c, at)? } else { 0 };
            let bits = self.dot(start, [&left[at / n * k..][..k], &columns[at % n * k..][..k]], [result, input]);
            self.memory.store(Element { index: c.index.saturating_add(at as u32), ..c }, bits)?;
        }
        self.memory.synchronise();
        Ok(())
    }

    fn dot(&mut self, start: u32, [row, column]: [&[u32]; 2], [result, input]: [Type; 2]) -> u32 {
        let fpu = &mut self.fpu;
        if input == Type::F32 {
            return row.iter().zip(column).fold(start, |sum, (&x, &weight)| fpu.matrix_single(sum, x, weight));
        }
        row.chunks(HALVES_A_PASS).zip(column.chunks(HALVES_A_PASS)).fold(start, |old, (row, column)| {
            let mut sum = if result == Type::F16 { fpu.widen(old as u16) } else { old };
            for (xs, weights) in row.chunks(HALVES_A_STEP).zip(column.chunks(HALVES_A_STEP)) {
                sum = fpu.matrix_halves(sum, xs.iter().zip(weights).map(|(&x, &weight)| (x as u16, weight as u16)));
            }
            if result == Type::F16 { fpu.narrow(sum).into() } else { sum }
        })
    }
}

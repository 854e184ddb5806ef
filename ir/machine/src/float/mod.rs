//! What the floating-point, accumulator and random instructions do.

mod ordinary;

use super::Context;
use super::step::{Float, FloatOp, Register};
use codelet_ir::arith::{self, Fpu, NAN_32};
use codelet_ir::isa::matrix::{Flags, MatrixOp};
use codelet_ir::isa::{Broadcast, LaneOp, Opcode};
use codelet_ir::types::Type;

const ONE: u32 = 1f32.to_bits();
const MAGNITUDE: u32 = !(1 << 31);

#[inline(always)]
fn halves([low, high]: [u32; 2]) -> [u16; 4] {
    [low as u16, (low >> 16) as u16, high as u16, (high >> 16) as u16]
}

#[inline(always)]
fn words([a, b, c, d]: [u16; 4]) -> [u32; 2] {
    [u32::from(a) | u32::from(b) << 16, u32::from(c) | u32::from(d) << 16]
}

impl Float {
    /// The first two words of each source, broadcast, from any array that is laid out as the registers
    /// are. A word that the instruction does not read is 0.
    #[inline(always)]
    pub fn operands(&self, registers: &[u32; Register::COUNT]) -> [[u32; 2]; 2] {
        let pair = |[low, high]: [Register; 2]| [registers[low.index()], registers[high.index()]];
        let (x, y) = (pair(self.pairs[0]), pair(self.pairs[1]));
        if self.broadcast.is_none() {
            return [x, y];
        }
        let word = match self.broadcast {
            Some(Broadcast::Low) => (x[0] & 0xFFFF) * 0x1_0001,
            Some(Broadcast::High) => (x[0] >> 16) * 0x1_0001,
            _ => x[0],
        };
        [[word, if self.words > 1 { word } else { 0 }], y]
    }

    /// The first source, when that is a quad.
    #[inline(always)]
    pub fn quad(&self, registers: &[u32; Register::COUNT]) -> [u32; 4] {
        let word = |n| registers[self.x.0.plus(n).index()];
        [word(0), word(1), word(2), word(3)]
    }
}

#[inline(always)]
fn single_lane(fpu: &mut Fpu, op: LaneOp, x: u32, y: u32, bounds: [u32; 2]) -> u32 {
    match op {
        LaneOp::Add => fpu.add32(x, y),
        LaneOp::Sub => fpu.sub32(x, y),
        LaneOp::Mul => fpu.mul32(x, y),
        LaneOp::AbsAdd => fpu.abs_add32(x, y),
        LaneOp::Min => fpu.min32(x, y),
        LaneOp::Max => fpu.max32(x, y),
        LaneOp::AbsMax => fpu.abs_max32(x, y),
        LaneOp::Clamp => fpu.clamp32(x, bounds[0], bounds[1]),
        LaneOp::Compare(op) => u32::from(fpu.compare32(op, x, y)).wrapping_neg(),
        LaneOp::Elementary(function) => fpu.elementary32(function, x),
        LaneOp::Centred => arith::centred32(x),
    }
}

impl Context {
    /// The commonest instructions, where their operands are ordinary. Changes nothing if it gives `None`.
    #[inline(always)]
    pub(super) fn run_ordinary_float(&mut self, float: &Float) -> Option<[u32; 2]> {
        use Opcode::*;
        if self.fpu.control.is_stochastic() {
            return None;
        }
        let [x, y] = float.operands(&self.registers);
        let singles =
            |[a, b, c, d]: [u32; 4]| [f32::from_bits(a), f32::from_bits(b), f32::from_bits(c), f32::from_bits(d)];
        let sums = &mut self.accumulators.0;
        match float.op {
            FloatOp::Halves(op) => ordinary::combine_halves(op, x, y),
            FloatOp::Other(F16v2tof32) if ordinary::are_finite(x) => {
                let [low, high, ..] = ordinary::widen(x);
                Some([low.to_bits(), high.to_bits()])
            }
            FloatOp::Other(F32v2tof16) => ordinary::narrow(singles([x[0], x[1], 0, 0])),
            FloatOp::Other(F32v4tof16) => ordinary::narrow(singles(float.quad(&self.registers))),
            FloatOp::Other(F32v2axpy) => {
                let previous = [sums[0], sums[2]];
                [sums[0], sums[2]] = ordinary::multiply_add([self.tas; 2], x, y)?;
                Some(previous)
            }
            FloatOp::Other(F32v2mac) => {
                [sums[0], sums[2]] = ordinary::multiply_add(x, y, [sums[0], sums[2]])?;
                Some([0; 2])
            }
            FloatOp::Other(F16v4mix) if [x, y, [self.tas, 0]].into_iter().all(ordinary::are_finite) => {
                let previous = ordinary::narrow(singles([sums[0], sums[2], sums[4], sums[6]]))?;
                let [a, b, ..] = ordinary::widen([self.tas, 0]);
                let mixed = ordinary::lanewise(|x, y| a * x + b * y, ordinary::widen(x), ordinary::widen(y));
                (0..4).for_each(|lane| sums[2 * lane] = mixed[lane].to_bits());
                Some(previous)
            }
            _ => None,
        }
    }

    #[inline(never)]
    pub(super) fn run_float(&mut self, float: &Float) -> [u32; 2] {
        let [x, y] = float.operands(&self.registers);
        match float.op {
            FloatOp::Singles(op) => {
                let low = single_lane(&mut self.fpu, op, x[0], y[0], y);
                [low, if float.words > 1 { single_lane(&mut self.fpu, op, x[1], y[1], y) } else { 0 }]
            }
            FloatOp::Halves(op) => words(self.half_lanes(op, halves(x), halves(y), 2 * usize::from(float.words))),
            FloatOp::Round(mode) => [self.fpu.round32(x[0], mode), 0],
            FloatOp::Matrix(op, flags) => self.matrix(op, flags, x, y),
            FloatOp::Other(opcode) => self.other(opcode, float, x, y),
        }
    }

    fn matrix(&mut self, op: MatrixOp, flags: Flags, x: [u32; 2], y: [u32; 2]) -> [u32; 2] {
        let fpu = &mut self.fpu;
        let partials = if op.partial == Type::F32 { [y[0], y[1], 0, 0] } else { halves(y).map(|half| fpu.widen(half)) };
        let add = |sum, weights: [u32; 2]| match op.input {
            Type::F32 => fpu.matrix_single(sum, x[0], weights[0]),
            _ => fpu.matrix_halves(sum, halves(x).into_iter().zip(halves(weights))),
        };
        // Guess: a phase that moves nothing gives junk.
        let results = op.run(&mut self.accumulators.0, flags, &self.weights, partials, add).unwrap_or([NAN_32; 4]);
        if op.result == Type::F32 { [results[0], results[1]] } else { self.narrow(results) }
    }

    fn half_lanes(&mut self, op: LaneOp, x: [u16; 4], y: [u16; 4], lanes: usize) -> [u16; 4] {
        #[inline(always)]
        fn each(lanes: usize, mut lane: impl FnMut(usize) -> u16) -> [u16; 4] {
            if lanes == 4 { [lane(0), lane(1), lane(2), lane(3)] } else { [lane(0), lane(1), 0, 0] }
        }
        if matches!(op, LaneOp::Add | LaneOp::Sub | LaneOp::Mul | LaneOp::AbsAdd) {
            self.prepare_rounding();
        }
        let fpu = &mut self.fpu;
        match op {
            LaneOp::Add => each(lanes, |n| fpu.add16(x[n], y[n])),
            LaneOp::Sub => each(lanes, |n| fpu.sub16(x[n], y[n])),
            LaneOp::Mul => each(lanes, |n| fpu.mul16(x[n], y[n])),
            LaneOp::AbsAdd => each(lanes, |n| fpu.abs_add16(x[n], y[n])),
            LaneOp::Min => each(lanes, |n| fpu.min16(x[n], y[n])),
            LaneOp::Max => each(lanes, |n| fpu.max16(x[n], y[n])),
            LaneOp::AbsMax => each(lanes, |n| fpu.abs_max16(x[n], y[n])),
            LaneOp::Clamp => each(lanes, |n| fpu.clamp16(x[n], y[0], y[1])),
            LaneOp::Compare(op) => each(lanes, |n| u16::from(fpu.compare16(op, x[n], y[n])).wrapping_neg()),
            LaneOp::Elementary(function) => each(lanes, |n| fpu.elementary16(function, x[n])),
            LaneOp::Centred => each(lanes, |n| arith::centred16(x[n])),
        }
    }

    /// Guess: an instruction that rounds stochastically makes one draw for all its lanes.
    #[inline(always)]
    fn prepare_rounding(&mut self) {
        if self.fpu.control.is_stochastic() {
            self.fpu.noise = self.generator.bits();
        }
    }

    #[inline(always)]
    fn narrow(&mut self, [a, b, c, d]: [u32; 4]) -> [u32; 2] {
        self.prepare_rounding();
        words([self.fpu.narrow(a), self.fpu.narrow(b), self.fpu.narrow(c), self.fpu.narrow(d)])
    }

    #[inline(always)]
    fn widen(&mut self, word: u32) -> [u32; 2] {
        [self.fpu.widen(word as u16), self.fpu.widen((word >> 16) as u16)]
    }

    #[inline(always)]
    fn accumulate(&mut self, lane: usize, x: u32, y: u32) {
        let sum = self.accumulators.lane(lane);
        *sum = self.fpu.mul_add32(x, y, *sum);
    }

    /// `x0 * y0 + x1 * y1` of two pairs of halves. Guess: the sum is rounded to `f32`.
    fn dot(&mut self, x: u32, y: u32) -> u32 {
        let (x, y) = (self.widen(x), self.widen(y));
        let second = self.fpu.mul32(x[1], y[1]);
        self.fpu.mul_add32(x[0], y[0], second)
    }

    /// Guess: `f16v4mix` and `f16v4gacc` use the same four lanes, and neither shifts them.
    fn read_out(&mut self) -> [u32; 2] {
        let entries = &self.accumulators.0;
        self.narrow([entries[0], entries[2], entries[4], entries[6]])
    }

    fn other(&mut self, opcode: Opcode, float: &Float, x: [u32; 2], y: [u32; 2]) -> [u32; 2] {
        use Opcode::*;
        let one = |word| [word, 0];
        let immediate = u32::from(float.immediate);
        match opcode {
            F32div => one(self.fpu.div32(x[0], y[0])),
            F32oox => one(self.fpu.div32(ONE, x[0])),
            F32sqrt => one(self.fpu.sqrt32(x[0])),
            F32toi32 => one(self.fpu.to_i32(x[0])),
            F32toui32 => one(self.fpu.to_u32(x[0])),
            F32fromi32 => one(arith::from_i32(x[0])),
            F32fromui32 => one(arith::from_u32(x[0])),
            F16tof32 => one(self.fpu.widen(x[0] as u16)),
            F16v2tof32 => self.widen(x[0]),
            F32tof16 => one(self.narrow([x[0], 0, 0, 0])[0] * 0x1_0001),
            F32v2tof16 => self.narrow([x[0], x[1], 0, 0]),
            F32v4tof16 => self.narrow(float.quad(&self.registers)),
            F32class => one(arith::class32(x[0]).into()),
            F32v2class => one(u16::from_le_bytes(x.map(arith::class32)).into()),
            F16v2class => one(u32::from_le_bytes(halves(x).map(arith::class16)) & 0xFFFF),
            F16v4class => one(u32::from_le_bytes(halves(x).map(arith::class16))),
            F16v2sum | F16v4sum => x.map(|word| {
                let [low, high] = self.widen(word);
                self.fpu.add32(low, high)
            }),
            // Guess: `f16v2maxc` leaves the upper half 0.
            F16v2maxc | F16v4maxc => {
                let [a, b, c, d] = halves(x);
                words([self.fpu.max16(a, b), self.fpu.max16(c, d), 0, 0])
            }

            F32v2axpy => {
                let results = [self.fpu.mul_add32(self.tas, x[0], y[0]), self.fpu.mul_add32(self.tas, x[1], y[1])];
                let mut swap = |lane| std::mem::replace(self.accumulators.lane(lane), results[lane]);
                [swap(0), swap(1)]
            }
            F16v4mix => {
                let previous = self.read_out();
                for (lane, (x, y)) in halves(x).into_iter().zip(halves(y)).enumerate() {
                    *self.accumulators.lane(lane) = self.dot(self.tas, words([x, y, 0, 0])[0]);
                }
                previous
            }
            F32v2gina => self.accumulators.shift(immediate, x),
            F16v2gina => {
                let input = self.widen(x[0]);
                let [low, high] = self.accumulators.shift(immediate, input);
                self.narrow([low, high, 0, 0])
            }
            F16v4gacc => self.read_out(),
            F16v4stacc => self.accumulators.read_column(immediate),
            F16v4istacc => self.accumulators.insert_rows(immediate, x, y),

            Urand32 | Urand64 => {
                let bits = self.generator.bits();
                [bits as u32, (bits >> 32) as u32]
            }
            F32v2grand => self.generator.normals().map(f32::to_bits),
            F16v2grand => {
                let [low, high] = self.generator.normals().map(|lane| Fpu::default().narrow(lane.to_bits()));
                words([low, high, 0, 0])
            }
            F32v2rmask => {
                let passes = self.generator.mask(y[0]);
                [0, 1].map(|n| if passes[n] { x[n] } else { 0 })
            }
            F16v4rmask => {
                let passes = self.generator.mask(y[0]);
                words([0, 1, 2, 3].map(|n| if passes[n] { halves(x)[n] } else { 0 }))
            }
            _ => {
                self.add_to_accumulators(opcode, float, x, y);
                [0; 2]
            }
        }
    }

    fn add_to_accumulators(&mut self, opcode: Opcode, float: &Float, x: [u32; 2], y: [u32; 2]) {
        use Opcode::*;
        let lanes = float.accumulated_lanes();
        match opcode {
            F32mac | F32v2mac => (0..lanes).for_each(|lane| self.accumulate(lane, x[lane], y[lane])),
            F32v2aop => (0..lanes).for_each(|lane| self.accumulate(lane, x[lane % 2], y[lane / 2])),
            F16v2cmac | F16v4cmac => (0..lanes).for_each(|lane| {
                let sum = self.dot(x[lane], y[lane]);
                self.accumulate(lane, sum, ONE);
            }),
            _ => {
                let quad = float.quad(&self.registers);
                for lane in 0..lanes {
                    let term = match opcode {
                        F32v4acc | F32v4absacc | F32v4sqacc => quad[lane],
                        _ => self.fpu.widen((quad[lane / 2] >> (lane % 2 * 16)) as u16),
                    };
                    match opcode {
                        F32v4sqacc | F16v8sqacc => self.accumulate(lane, term, term),
                        F32v4absacc | F16v4absacc | F16v8absacc => self.accumulate(lane, term & MAGNITUDE, ONE),
                        _ => self.accumulate(lane, term, ONE),
                    }
                }
            }
        }
    }
}

impl FloatOp {
    /// Whether `run_ordinary_float` is worth trying.
    pub(super) fn has_short_cut(self) -> bool {
        use Opcode::*;
        matches!(
            self,
            FloatOp::Halves(LaneOp::Add | LaneOp::Sub | LaneOp::Mul)
                | FloatOp::Other(F16v2tof32 | F32v2tof16 | F32v4tof16 | F32v2axpy | F32v2mac | F16v4mix)
        )
    }
}

impl Float {
    /// How many accumulator lanes, from the first, the instruction adds to.
    pub fn accumulated_lanes(&self) -> usize {
        use Opcode::*;
        match self.op {
            FloatOp::Other(F32mac | F16v2cmac) => 1,
            FloatOp::Other(F32v2mac | F16v4cmac) => 2,
            FloatOp::Other(F32v2aop | F32v4acc | F32v4absacc | F32v4sqacc | F16v4acc | F16v4absacc) => 4,
            FloatOp::Other(F16v8acc | F16v8absacc | F16v8sqacc) => 8,
            _ => 0,
        }
    }
}

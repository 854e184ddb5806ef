//! Quick helpers for the common float instructions, on AVX and F16C.
//!
//! Each works on four lanes, of which generated code keeps as many as the instruction has. The processor keeps
//! subnormals and the tile does not, so `f32` arithmetic that meets one is left to the general helper.

use super::{Helper, general, helper, join};
use codelet_ir::arith::NAN_32;
use codelet_ir::isa::{LaneOp, Opcode};
use codelet_ir::loops::CompareOp;
use codelet_machine::step::{Aux, Float, FloatOp};
use codelet_machine::{Context, Stop};
use std::arch::x86_64::*;

macro_rules! avx {
    ($($helper:tt)*) => { helper!(#[target_feature(enable = "avx,f16c")] $($helper)*) };
}

macro_rules! functions {
    ($($function:item)*) => { $(#[inline] #[target_feature(enable = "avx,f16c")] $function)* };
}

functions! {
    fn singles(pair: u64) -> __m128 {
        _mm_castsi128_ps(_mm_cvtsi64_si128(pair as i64))
    }

    fn bits(lanes: __m128) -> u64 {
        _mm_cvtsi128_si64(_mm_castps_si128(lanes)) as u64
    }

    fn splat(word: u32) -> __m128 {
        _mm_castsi128_ps(_mm_set1_epi32(word as i32))
    }

    fn magnitude(lanes: __m128) -> __m128 {
        _mm_and_ps(lanes, splat(!0 >> 1))
    }

    /// The lanes of a result, with the tile's NaN.
    fn canonical(lanes: __m128) -> __m128 {
        _mm_blendv_ps(lanes, splat(NAN_32), _mm_cmpunord_ps(lanes, lanes))
    }

    fn flushed(pair: u64) -> __m128 {
        let lanes = singles(pair);
        let exponents = _mm_castps_si128(_mm_and_ps(lanes, _mm_set1_ps(f32::INFINITY)));
        let is_subnormal = _mm_castsi128_ps(_mm_cmpeq_epi32(exponents, _mm_setzero_si128()));
        _mm_andnot_ps(magnitude(is_subnormal), lanes)
    }

    /// `result`, with the tile's NaN, unless flushing subnormals could change it: that is, unless it or one of the
    /// values that it came from is subnormal, or the least normal number, which may have been rounded up.
    fn unless_tiny<const N: usize>(result: __m128, sources: [__m128; N]) -> Option<__m128> {
        // Twice the magnitude, less 1, has a top byte of 0 for just those numbers; zero wraps round.
        let key = |lanes| _mm_sub_epi32(_mm_slli_epi32::<1>(_mm_castps_si128(lanes)), _mm_set1_epi32(1));
        let mut least = key(result);
        for source in sources {
            least = _mm_min_epu8(least, key(source));
        }
        let is_tiny = _mm_castsi128_ps(_mm_cmpeq_epi8(least, _mm_setzero_si128()));
        if _mm_movemask_ps(is_tiny) == 0 { Some(canonical(result)) } else { None }
    }

    /// Keeps infinities.
    fn halves(pair: u64) -> __m128 {
        _mm_cvtph_ps(_mm_cvtsi64_si128(pair as i64))
    }

    /// For a result that came from halves, and so is not finite only if one of them was not.
    fn finite_or_nan(lanes: __m128) -> __m128 {
        _mm_blendv_ps(splat(NAN_32), lanes, _mm_cmplt_ps(magnitude(lanes), _mm_set1_ps(f32::INFINITY)))
    }

    fn exact_halves(lanes: __m128) -> u64 {
        _mm_cvtsi128_si64(_mm_cvtps_ph::<_MM_FROUND_TO_NEAREST_INT>(lanes)) as u64
    }

    /// `None` for an overflow or a NaN.
    fn narrow(lanes: __m128) -> Option<u64> {
        const EACH: u64 = 0x1_0001_0001_0001;
        let pair = exact_halves(lanes);
        (((pair & (0x7C00 * EACH)) + 0x400 * EACH) & (0x8000 * EACH) == 0).then_some(pair)
    }

    /// Gives its operands back unless one is a NaN.
    fn ordered(a: __m128, b: __m128) -> Option<(__m128, __m128)> {
        (_mm_movemask_ps(_mm_cmpunord_ps(a, b)) == 0).then_some((a, b))
    }

    /// Taking both orders puts -0 below +0.
    fn least(a: __m128, b: __m128) -> Option<__m128> {
        let (a, b) = ordered(a, b)?;
        Some(_mm_or_ps(_mm_min_ps(a, b), _mm_min_ps(b, a)))
    }

    fn greatest(a: __m128, b: __m128) -> Option<__m128> {
        let (a, b) = ordered(a, b)?;
        Some(_mm_and_ps(_mm_max_ps(a, b), _mm_max_ps(b, a)))
    }

    /// The bounds are the first two lanes.
    fn clamp(x: __m128, bounds: __m128) -> Option<__m128> {
        least(greatest(x, _mm_permute_ps::<0>(bounds))?, _mm_permute_ps::<0x55>(bounds))
    }

    fn half_masks(masks: __m128) -> u64 {
        let masks = _mm_castps_si128(masks);
        _mm_cvtsi128_si64(_mm_packs_epi32(masks, masks)) as u64
    }

    /// The first `LANES` accumulator lanes, 2 or 4.
    fn accumulated<const LANES: usize>(context: &Context) -> __m128 {
        let lane = |n: usize| if n < LANES { context.accumulators.0[2 * n] as i32 } else { 0 };
        _mm_castsi128_ps(_mm_setr_epi32(lane(0), lane(1), lane(2), lane(3)))
    }

    fn set_accumulators<const LANES: usize>(context: &mut Context, lanes: __m128) {
        let (low, high) = (bits(lanes), bits(_mm_movehl_ps(lanes, lanes)));
        for (n, lane) in [low, low >> 32, high, high >> 32].into_iter().enumerate().take(LANES) {
            *context.accumulators.lane(n) = lane as u32;
        }
    }

    fn accumulate<const LANES: usize>(context: &mut Context, terms: __m128) -> Option<u64> {
        let sums = accumulated::<LANES>(context);
        set_accumulators::<LANES>(context, unless_tiny(_mm_add_ps(sums, terms), [sums, terms])?);
        Some(0)
    }

    /// Sets the first two accumulator lanes to `x * y + z`.
    fn multiply_add(context: &mut Context, x: __m128, y: __m128, z: __m128) -> Option<()> {
        let products = _mm_mul_ps(x, y);
        let sources = [_mm_movelh_ps(x, y), _mm_movelh_ps(products, z)];
        set_accumulators::<2>(context, unless_tiny(_mm_add_ps(products, z), sources)?);
        Some(())
    }

    fn axpy(context: &mut Context, x: u64, y: u64) -> Option<u64> {
        let previous = join([context.accumulators.0[0], context.accumulators.0[2]]);
        multiply_add(context, splat(context.tas), singles(x), singles(y))?;
        Some(previous)
    }

    fn mac(context: &mut Context, x: u64, y: u64) -> Option<u64> {
        multiply_add(context, singles(x), singles(y), accumulated::<2>(context))?;
        Some(0)
    }

    /// The result of `f32` arithmetic on `x` and `y`.
    fn round_singles(result: __m128, x: __m128, y: __m128) -> Option<u64> {
        Some(bits(unless_tiny(result, [_mm_movelh_ps(x, y)])?))
    }

    /// Halves, their sums and their products are all normal as `f32`.
    fn round_halves(result: __m128, _: __m128, _: __m128) -> Option<u64> {
        narrow(result)
    }

    fn mix(context: &mut Context, x: u64, y: u64) -> Option<u64> {
        let (previous, scales) = (narrow(accumulated::<4>(context))?, halves(context.tas.into()));
        let first = _mm_mul_ps(_mm_permute_ps::<0>(scales), halves(x));
        let second = _mm_mul_ps(_mm_permute_ps::<0x55>(scales), halves(y));
        set_accumulators::<4>(context, finite_or_nan(_mm_add_ps(first, second)));
        Some(previous)
    }

    fn half_gina(context: &mut Context, x: u64) -> Option<u64> {
        let front = narrow(singles(join([context.accumulators.0[0], context.accumulators.0[2]])))?;
        let input = bits(finite_or_nan(halves(x)));
        context.accumulators.shift(0, [input as u32, (input >> 32) as u32]);
        Some(front)
    }
}

/// The helper for one comparison.
macro_rules! comparisons {
    ($op:expr, $load:ident, $finish:ident) => {
        match $op {
            CompareOp::Eq => avx!(|_c, x, y| $finish(_mm_cmpeq_ps($load(x), $load(y)))),
            CompareOp::Ne => avx!(|_c, x, y| $finish(_mm_cmpneq_ps($load(x), $load(y)))),
            CompareOp::Lt => avx!(|_c, x, y| $finish(_mm_cmplt_ps($load(x), $load(y)))),
            CompareOp::Le => avx!(|_c, x, y| $finish(_mm_cmple_ps($load(x), $load(y)))),
            CompareOp::Gt => avx!(|_c, x, y| $finish(_mm_cmpgt_ps($load(x), $load(y)))),
            CompareOp::Ge => avx!(|_c, x, y| $finish(_mm_cmpge_ps($load(x), $load(y)))),
        }
    };
}

/// The helpers for one type of lane. `$round` gives `None` where the general helper is needed.
#[rustfmt::skip]
macro_rules! lanewise {
    ($op:expr, $load:ident, $load_exactly:ident, $round:ident, $exact:ident, $masks:ident) => {{
        macro_rules! arithmetic {
            (|$x:ident, $y:ident| $result:expr) => {
                avx!(or general |_c, x, y| {
                    let ($x, $y) = ($load(x), $load(y));
                    $round($result, $x, $y)
                })
            };
        }
        macro_rules! choice {
            (|$x:ident, $y:ident| $result:expr) => {
                avx!(or general |_c, x, y| {
                    let ($x, $y) = ($load_exactly(x), $load_exactly(y));
                    $result.map(|lanes| $exact(lanes))
                })
            };
        }
        match $op {
            LaneOp::Add => arithmetic!(|x, y| _mm_add_ps(x, y)),
            LaneOp::Sub => arithmetic!(|x, y| _mm_sub_ps(x, y)),
            LaneOp::Mul => arithmetic!(|x, y| _mm_mul_ps(x, y)),
            LaneOp::AbsAdd => arithmetic!(|x, y| _mm_add_ps(magnitude(x), magnitude(y))),
            LaneOp::Min => choice!(|x, y| least(x, y)),
            LaneOp::Max => choice!(|x, y| greatest(x, y)),
            LaneOp::AbsMax => choice!(|x, y| greatest(magnitude(x), magnitude(y))),
            LaneOp::Clamp => choice!(|x, y| clamp(x, y)),
            LaneOp::Compare(op) => comparisons!(op, $load_exactly, $masks),
            LaneOp::Elementary(_) | LaneOp::Centred => return None,
        }
    }};
}

pub fn quick(float: &Float) -> Option<Helper> {
    use Opcode::*;
    Some(match float.op {
        FloatOp::Singles(op) => lanewise!(op, singles, flushed, round_singles, bits, bits),
        FloatOp::Halves(op) => lanewise!(op, halves, halves, round_halves, exact_halves, half_masks),
        FloatOp::Round(_) | FloatOp::Matrix(..) => return None,
        FloatOp::Other(opcode) => match opcode {
            F16tof32 | F16v2tof32 => avx!(|_c, x, _| bits(finite_or_nan(halves(x)))),
            F32v2tof16 => avx!(or general |_c, x, _| narrow(singles(x))),
            F32v4tof16 => avx!(or general |_c, x, y| narrow(_mm_movelh_ps(singles(x), singles(y)))),
            F32v2axpy => avx!(or general |context, x, y| axpy(context, x, y)),
            F16v4mix => avx!(or general |context, x, y| mix(context, x, y)),
            F16v2gina if float.immediate == 0 => avx!(or general |context, x, _| half_gina(context, x)),
            F32v2mac => avx!(or general |context, x, y| mac(context, x, y)),
            F16v4acc => avx!(or general |context, x, _| accumulate::<4>(context, finite_or_nan(halves(x)))),
            F32v4acc => avx!(or general |context, x, y| {
                accumulate::<4>(context, _mm_movelh_ps(singles(x), singles(y)))
            }),
            F16v4cmac => avx!(or general |context, x, y| {
                let products = _mm_mul_ps(halves(x), halves(y));
                accumulate::<2>(context, finite_or_nan(_mm_hadd_ps(products, products)))
            }),
            F16v2grand => {
                avx!(|context, _, _| exact_halves(singles(join(context.generator.normals().map(f32::to_bits)))))
            }
            _ => return None,
        },
    })
}

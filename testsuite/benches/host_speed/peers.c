/* The kernels as a C programmer would write them: no checks, `restrict` pointers, F16C intrinsics for halves, and
 * sums in the kernel's order. They ignore the tile's rules for overflow, infinity and subnormals. */
#include "kernels.h"

#include <immintrin.h>
#include <math.h>

#define R restrict
#define WORKERS 6
#define EACH(i, n) for (size_t i = 0; i < (n); i++)
/* Runs `eight` while eight elements are left, and then `one`. */
#define HALVES(i, n, eight, one) \
    do { \
        size_t i = 0, end = (n); \
        for (; i + 8 <= end; i += 8) eight; \
        for (; i < end; i++) one; \
    } while (0)

typedef codelet_half half;
typedef uint32_t u32;

static inline float widen(half x) { return _cvtsh_ss(x); }
static inline half narrow(float x) { return _cvtss_sh(x, 0); }
static inline __m128 load4(const half *x) { return _mm_cvtph_ps(_mm_loadl_epi64((const __m128i *)x)); }
static inline __m256 load8(const half *x) { return _mm256_cvtph_ps(_mm_loadu_si128((const __m128i *)x)); }
static inline void store4(half *to, __m128 x) { _mm_storel_epi64((__m128i *)to, _mm_cvtps_ph(x, 0)); }
static inline void store8(half *to, __m256 x) { _mm_storeu_si128((__m128i *)to, _mm256_cvtps_ph(x, 0)); }
static inline __m256 round8(__m256 x) { return _mm256_cvtph_ps(_mm256_cvtps_ph(x, 0)); }
static inline size_t least(size_t a, size_t b) { return a < b ? a : b; }

static inline uint64_t rotate(uint64_t x, int by) { return x << by | x >> (64 - by); }

static inline uint64_t step(uint64_t state[2]) {
    uint64_t p = state[0], q = state[1], either = p ^ q, both = p & q;
    state[0] = rotate(p, 55) ^ either ^ either << 14;
    state[1] = rotate(either, 36);
    return either ^ (rotate(both, 1) | rotate(both, 2));
}

static inline float normal(uint64_t state[2]) {
    uint64_t bits = step(state), fields = 0x007C1F07C1F07C1F, pairs = (bits & fields) + (bits >> 5 & fields);
    return (float)((int)(pairs * 0x0004010040100401 >> 50 & 0x3FF) - 186) / 32;
}

/* Runs the statement for each grain of `size` elements, at `i`, with the generator of its worker in `state`. */
#define EACH_GRAIN(i, n, size, generators, ...) \
    EACH(worker, WORKERS) { \
        uint64_t *home = &(generators)->words[2 * worker], state[2] = {home[0], home[1]}; \
        for (size_t i = worker * (size); i < (n); i += WORKERS * (size)) __VA_ARGS__ \
        home[0] = state[0], home[1] = state[1]; \
    }

int32_t PEER(Add2D)(const half *const *a, const half *const *b, half *const *total, const u32 *lens, u32 rows) {
    EACH(r, rows) {
        const half *R x = a[r], *R y = b[r];
        half *R z = total[r];
        HALVES(i, lens[r], store8(z + i, load8(x + i) + load8(y + i)), z[i] = narrow(widen(x[i]) + widen(y[i])));
    }
    return 0;
}

int32_t PEER(Axpby2D)(half *const *xs, const u32 *lens, u32 rows, const half *const *ys, const half *pa,
    const half *pb) {
    float a = widen(*pa), b = widen(*pb);
    EACH(r, rows) {
        half *R x = xs[r];
        const half *R y = ys[r];
        HALVES(i, lens[r], store8(x + i, a * load8(x + i) + b * load8(y + i)),
               x[i] = narrow(a * widen(x[i]) + b * widen(y[i])));
    }
    return 0;
}

int32_t PEER(ScaledAdd2D_f32)(half *const *as, const u32 *lens, u32 rows, const float *const *bs, const float *scale) {
    float s = *scale;
    EACH(r, rows) {
        half *R a = as[r];
        const float *R b = bs[r];
        HALVES(i, lens[r], store8(a + i, load8(a + i) + s * _mm256_loadu_ps(b + i)),
            a[i] = narrow(widen(a[i]) + s * b[i]));
    }
    return 0;
}

int32_t PEER(Cast)(const float *R src, half *R dst, u32 n) {
    HALVES(i, n, store8(dst + i, _mm256_loadu_ps(src + i)), dst[i] = narrow(src[i]));
    return 0;
}

/* The same sequence as the engines': `expf` would make C far slower. */
static inline __m256 sigmoid8(__m256 x) {
    __m256 t = _mm256_max_ps(_mm256_or_ps(x, _mm256_set1_ps(-0.0f)), _mm256_set1_ps(-90));
    __m256 rounded = t * (float)M_LOG2E + 12582912.0f, n = rounded - 12582912.0f;
    __m256 r = t - n * (355.0f / 512) - n * (float)(M_LN2 - 355.0 / 512);
    __m256 series = ((((r * (1.0f / 5040) + 1.0f / 720) * r + 1.0f / 120) * r + 1.0f / 24) * r + 1.0f / 6) * r + 0.5f;
    __m256 decay = (r * r * series + r + 1) * (__m256)(((__v8si)rounded << 23) + 0x3F800000);
    __m256 lower = decay / (decay + 1);
    return _mm256_blendv_ps(1 - lower, lower, x);
}

int32_t PEER(Sigmoid2D)(const half *const *xs, half *const *ys, const u32 *lens, u32 rows) {
    EACH(r, rows) {
        const half *R x = xs[r];
        half *R y = ys[r];
        HALVES(i, lens[r], store8(y + i, sigmoid8(load8(x + i))),
            y[i] = narrow(sigmoid8(_mm256_set1_ps(widen(x[i])))[0]));
    }
    return 0;
}

static inline void choose(float *R z, const float *R x, const float *R y, const uint8_t *R mask, size_t n) {
    EACH(i, n) {
        float if_set = x[i], if_clear = y[i];
        z[i] = mask[i] ? if_set : if_clear;
    }
}

int32_t PEER(Select2D)(const float *const *a, const float *const *b, const bool *const *mask, float *const *chosen,
                       const u32 *lens, u32 rows) {
    EACH(r, rows) choose(chosen[r], a[r], b[r], (const uint8_t *)mask[r], lens[r]);
    return 0;
}

#define COPY(name, type) \
    int32_t PEER(name)(const type *R src, type *R dst, u32 n) { \
        EACH(i, n) dst[i] = src[i]; \
        return 0; \
    }
COPY(copy_u8, uint8_t)
COPY(copy_u16, uint16_t)
COPY(copy_u32, u32)

static inline void order(float *R low, float *R high, u32 *R first, u32 *R second, size_t n, bool ascending) {
    EACH(i, n) {
        float a = low[i], b = high[i];
        u32 x = first[i], y = second[i];
        bool swaps = ascending ? a > b : a < b;
        u32 change = (x ^ y) & -(u32)swaps;
        low[i] = swaps ? b : a, high[i] = swaps ? a : b, first[i] = x ^ change, second[i] = y ^ change;
    }
}

int32_t PEER(CompareAndSwap)(float *keys, u32, u32 *values, u32, const uint16_t *const *lists, const u32 *, u32 workers,
                             u32 change_order) {
    EACH(worker, least(workers, WORKERS)) {
        const uint16_t *list = lists[worker];
        u32 p = list[1], state = list[2] | list[3] << 16, left = change_order - (state >> 1);
        bool ascending = state & 1;
        EACH(entry, list[0] + 1u) {
            u32 distance = list[5 + 2 * entry], n = list[6 + 2 * entry], run = entry ? least(distance, n) : list[4];
            for (; n; run = least(distance, n)) {
                n -= run, left -= run;
                if (ascending) order(keys + p, keys + p + distance, values + p, values + p + distance, run, true);
                else order(keys + p, keys + p + distance, values + p, values + p + distance, run, false);
                p += run + distance;
                if (!left) ascending = !ascending, left = change_order;
            }
        }
    }
    return 0;
}

int32_t PEER(SumSquares)(const half *R x, float *R totals, uint16_t last_row, uint16_t cols) {
    EACH(r, last_row + 1u) {
        const half *row = x + r * cols;
        __m128 parts = _mm_setzero_ps();
        size_t i = 0;
        for (; i + 4 <= cols; i += 4) parts += load4(row + i) * load4(row + i);
        for (; i < cols; i++) parts[i % 4] += widen(row[i]) * widen(row[i]);
        totals[r] = (parts[0] + parts[2]) + (parts[1] + parts[3]);
    }
    return 0;
}

int32_t PEER(DotProducts)(u32, float *R partials, u32, u32 x_skip, int32_t partials_skip, const half *R x, u32,
                          const u32 *shares, u32, const uint16_t *runs, u32, u32, u32 last_output, u32 last_four,
                          const half *R weights, u32) {
    size_t outputs = last_output + 1, inputs = 4 * (last_four + 1);
    EACH(worker, WORKERS) {
        const uint16_t *own = runs + (shares[worker] & 0xFFFFF);
        for (size_t run = 0; run < shares[worker] >> 20; run += 3) EACH(p, own[run + 1]) {
            const half *position = x + own[run + 2] * inputs + p * 4 * (x_skip + 1);
            float *sums = partials + own[run] * outputs + p * (last_output + partials_skip);
            EACH(c, outputs) {
                __m128 parts = _mm_setzero_ps();
                for (size_t i = 0; i < inputs; i += 4) {
                    __m128 terms = load4(position + i) * load4(weights + c * inputs + i);
                    parts += _mm_shuffle_ps(terms, terms, 0x88) + _mm_shuffle_ps(terms, terms, 0xDD);
                }
                sums[c] += parts[0] + parts[1];
            }
        }
    }
    return 0;
}

int32_t PEER(Argmax)(const float *R x, u32 first_label, float *R peaks, u32, u32 *R labels, u32, u32 n, u32 share) {
    EACH(worker, WORKERS) {
        size_t start = worker * share, end = least(start + share, n), at = start;
        float best = -INFINITY;
        for (size_t i = start; i < end; i++)
            if (x[i] > best) best = x[i], at = i;
        if (start < end) peaks[worker] = x[at], labels[worker] = first_label + at;
    }
    return 0;
}

/* Intrinsics need the channels innermost. */
int32_t PEER(MaxPool)(half *R pooled, u32, const half *R x, u32, const uint16_t *strip_ends, const uint16_t *origins,
    u32,
                      const uint16_t *const *taps, const u32 *lens, u32, uint16_t positions, uint16_t last_slice,
                      uint16_t last_four, u32 x_stride, u32 pooled_stride, u32 x_slice, u32 pooled_slice) {
    size_t channels = 4 * (last_four + 1);
    EACH(slice, last_slice + 1u) EACH(i, positions * channels) pooled[slice * pooled_slice + i] = 0xFBFF;
    EACH(strip, strip_ends[WORKERS - 1]) for (size_t tap = 0; tap < lens[strip]; tap += 3) {
        const uint16_t *list = taps[strip] + tap;
        size_t target = (origins[2 * strip] + list[0]) * channels,
            source = (origins[2 * strip + 1] + list[1]) * channels;
        EACH(slice, last_slice + 1u) EACH(p, list[2] + 1u) {
            half *to = pooled + slice * pooled_slice + target + 4 * p * pooled_stride;
            const half *from = x + slice * x_slice + source + 4 * p * x_stride;
            HALVES(c, channels, store8(to + c, _mm256_max_ps(load8(to + c), load8(from + c))),
                   to[c] = widen(to[c]) > widen(from[c]) ? to[c] : from[c]);
        }
    }
    return 0;
}

/* Two pixels at a time; the benchmark's number is even, and its buffer has room for the last load. */
int32_t PEER(NormaliseImage)(const uint8_t *R rgb, half *R image, const half *s, const half *o, half gain, u32 shares) {
    __m128 scale = {widen(s[0]), widen(s[1]), widen(s[2]), 0}, offset = {widen(o[0]), widen(o[1]), widen(o[2]), 0};
    __m256 scales = _mm256_set_m128(scale, scale), offsets = _mm256_set_m128(offset, offset);
    __m128i spread = _mm_setr_epi8(0, 1, 2, -1, 3, 4, 5, -1, -1, -1, -1, -1, -1, -1, -1, -1);
    for (size_t p = 0; p < (shares >> 3) * WORKERS + (shares & 7); p += 2) {
        __m128i bytes = _mm_shuffle_epi8(_mm_loadl_epi64((const __m128i *)(rgb + 3 * p)), spread);
        __m256 pixels = _mm256_cvtepi32_ps(_mm256_cvtepu8_epi32(bytes));
        store8(image + 4 * p, round8(round8(pixels * widen(gain)) - offsets) * scales);
    }
    return 0;
}

static inline void scale_into(float *R to, float by, const float *R from, size_t n) { EACH(j, n) to[j] = by * from[j]; }

int32_t PEER(OuterProduct)(const float *x, u32 n, const float *weights, float *const *products, u32 runs, u32 width) {
    EACH(m, runs) EACH(i, n) scale_into(products[m] + i * width, x[i], weights + m * width, width);
    return 0;
}

int32_t PEER(Gather)(const float *R table, u32, float *R picked, u32, const uint16_t *R offsets, u32, uint16_t shares,
                     uint16_t extras) {
    EACH(i,
        2u * ((shares >> 1) * WORKERS + __builtin_popcount(extras)) + (shares & 1)) picked[i] = table[offsets[i] / 4];
    return 0;
}

/* The benchmark's indices are not sorted. */
int32_t PEER(ScatterAdd)(const u32 *indices, u32 count, const float *R updates, float *R table, uint16_t width, bool,
                         u32 first_row, u32 rows, u32 share, const float *scale) {
    float s = *scale;
    EACH(worker, WORKERS) {
        size_t start = least(worker * share, rows), own = least(start + share, rows) - start;
        EACH(j, count) {
            u32 row = indices[j] - first_row - start;
            if (row < own) EACH(i, width) table[(start + row) * width + i] += s * updates[j * width + i];
        }
    }
    return 0;
}

static inline void transpose(float *R to, const float *R from, size_t rows, size_t cols) {
    EACH(j, cols) EACH(i, rows) to[j * rows + i] = from[i * cols + j];
}

int32_t PEER(Transpose2D)(const float *const *src, u32 count, float *const *dst, uint16_t rows, uint16_t cols) {
    EACH(m, count) transpose(dst[m], src[m], rows, cols);
    return 0;
}

/* The benchmark's lengths are whole grains. */
int32_t PEER(Dropout)(const half *R x, half *R y, u32 n, half scale, uint16_t keep, codelet_generators *generators) {
    EACH_GRAIN(i, n, 4, generators, {
        __m128i chances = _mm_cvtepu16_epi32(_mm_cvtsi64_si128(step(state)));
        step(state);
        store4(y + i, _mm_and_ps(widen(scale) * load4(x + i), (__m128)_mm_cmplt_epi32(chances, _mm_set1_epi32(keep))));
    })
    return 0;
}

int32_t PEER(TruncatedNormal_f32)(float *R out, u32 n, float mean, float deviation, float alpha, u32 iterations,
                                  codelet_generators *generators) {
    EACH_GRAIN(i, n, 2, generators, {
        float a = normal(state), b = normal(state);
        for (u32 retries = iterations; fabsf(a) > alpha || fabsf(b) > alpha; retries--) {
            float next_a = retries ? normal(state) : 0, next_b = retries ? normal(state) : 0;
            a = fabsf(a) > alpha ? next_a : a, b = fabsf(b) > alpha ? next_b : b;
        }
        out[i] = mean + deviation * a, out[i + 1] = mean + deviation * b;
    })
    return 0;
}

int32_t PEER(Axpy)(float *R y, u32 n, const float *R x, float a) {
    EACH(i, n) y[i] = a * x[i] + y[i];
    return 0;
}

int32_t PEER(Relu)(float *R y, u32 n, const float *R x) {
    EACH(i, n) y[i] = x[i] > 0 ? x[i] : 0;
    return 0;
}

static inline __m256 leaky8(__m256 x, float slope) { return _mm256_blendv_ps(x, slope * x, x); }

int32_t PEER(LeakyHalves)(half *R y, u32 n, const half *R x, half half_slope) {
    float slope = widen(half_slope);
    HALVES(i, n, store8(y + i, leaky8(load8(x + i), slope)),
        y[i] = widen(x[i]) < 0 ? narrow(slope * widen(x[i])) : x[i]);
    return 0;
}

int32_t PEER(Clamp)(float *R y, u32 n, const float *R x, float low, float high) {
    EACH(i, n) {
        float raised = x[i] < low ? low : x[i];
        y[i] = raised > high ? high : raised;
    }
    return 0;
}

int32_t PEER(Smooth)(float *R y, u32 n, const float *R x) {
    EACH(i, n) y[i] = 0.25f * x[i] + 0.5f * x[i + 1] + 0.25f * x[i + 2];
    return 0;
}

int32_t PEER(Laplace)(float *R y, const float *R x, u32 rows, u32 cols) {
    for (size_t r = 1; r < rows - 1; r++)
        for (size_t at = r * cols + 1; at < (r + 1) * cols - 1; at++)
            y[at] = x[at - cols] + x[at + cols] + x[at - 1] + x[at + 1] - 4 * x[at];
    return 0;
}

int32_t PEER(Brighten)(uint8_t *R y, u32 n, const uint8_t *R x, uint8_t by) {
    EACH(i, n) y[i] = x[i] + by < 255 ? x[i] + by : 255;
    return 0;
}

int32_t PEER(Quantise)(int8_t *R y, u32 n, const float *R x, float scale) {
    EACH(i, n) {
        int whole = (int)rintf(x[i] * scale);
        y[i] = whole < -128 ? -128 : whole > 127 ? 127 : whole;
    }
    return 0;
}

int32_t PEER(Hash)(u32 *R y, u32 n, const u32 *R x) {
    EACH(i, n) {
        u32 h = (x[i] ^ x[i] >> 16) * 0x45D9F3B;
        y[i] = h ^ h >> 16;
    }
    return 0;
}

int32_t PEER(ComplexProduct)(float *R z, const float *R a, const float *R b, u32 n) {
    EACH(i, n) {
        z[2 * i] = a[2 * i] * b[2 * i] - a[2 * i + 1] * b[2 * i + 1];
        z[2 * i + 1] = a[2 * i] * b[2 * i + 1] + a[2 * i + 1] * b[2 * i];
    }
    return 0;
}

int32_t PEER(Dot)(const float *R x, u32 n, const float *R y, float *total) {
    float even = 0, odd = 0;
    EACH(i, n / 2) even += x[2 * i] * y[2 * i], odd += x[2 * i + 1] * y[2 * i + 1];
    *total = (n % 2 ? even + x[n - 1] * y[n - 1] : even) + odd;
    return 0;
}

int32_t PEER(SharedSum)(const float *R x, u32 n, float *R partials) {
    float parts[2 * WORKERS] = {0};
    EACH(round, n / (2 * WORKERS)) EACH(lane, 2 * WORKERS) parts[lane] += x[round * 2 * WORKERS + lane];
    EACH(lane, n % (2 * WORKERS)) parts[lane] += x[n - n % (2 * WORKERS) + lane];
    EACH(worker, WORKERS) partials[worker] = parts[2 * worker] + parts[2 * worker + 1];
    return 0;
}

int32_t PEER(Peak)(const float *R x, u32 n, float *peak) {
    float best = -INFINITY;
    EACH(i, n) best = x[i] > best ? x[i] : best;
    *peak = best;
    return 0;
}

int32_t PEER(CountAbove)(const int32_t *R x, u32 n, int32_t bound, u32 *count) {
    u32 found = 0;
    EACH(i, n) found += x[i] > bound;
    *count = found;
    return 0;
}

int32_t PEER(PrefixSum)(u32 *R y, u32 n, const u32 *R x) {
    u32 total = 0;
    EACH(i, n) y[i] = total += x[i];
    return 0;
}

int32_t PEER(Histogram)(const uint8_t *R x, u32 n, u32 *R bins) {
    EACH(i, n) bins[x[i]]++;
    return 0;
}

int32_t PEER(OddEvenStep)(float *R x, u32 n) {
    EACH(i, n / 2) {
        float a = x[2 * i], b = x[2 * i + 1];
        x[2 * i] = a > b ? b : a, x[2 * i + 1] = a > b ? a : b;
    }
    return 0;
}

int32_t PEER(MatrixProduct)(float *R c, const float *R a, const float *R b, u32 rows) {
    EACH(i, rows) EACH(k, 16) EACH(j, 64) c[i * 64 + j] += a[i * 16 + k] * b[k * 64 + j];
    return 0;
}

int32_t PEER(HalfAverage)(half *R y, u32 n, const half *R x, half rate) {
    half level = 0;
    EACH(i, n) {
        half change = narrow(widen(rate) * widen(narrow(widen(x[i]) - widen(level))));
        y[i] = level = narrow(widen(level) + widen(change));
    }
    return 0;
}

int32_t PEER(Noise)(float *R y, u32 n, float deviation, codelet_generators *generators) {
    EACH_GRAIN(i, n, 2, generators, {
        y[i] = deviation * normal(state);
        y[i + 1] = deviation * normal(state);
    })
    return 0;
}

int32_t PEER(Gemm)(float *R c, const float *R a, const float *R b, u32 m, u32 n, u32 k) {
    EACH(i, m) EACH(j, n) {
        float acc = 0;
        EACH(p, k) acc += a[i * k + p] * b[p * n + j];
        c[i * n + j] = acc;
    }
    return 0;
}

int32_t PEER(GemmTransposed)(float *R c, const float *R a, const float *R b, u32 m, u32 n, u32 k) {
    EACH(i, m) EACH(j, n) {
        float acc = 0;
        EACH(p, k) acc += a[i * k + p] * b[j * k + p];
        c[i * n + j] = acc;
    }
    return 0;
}

int32_t PEER(ColumnSums)(float *R totals, const float *R x, u32 rows, u32 cols) {
    EACH(c, cols) {
        float total = 0;
        EACH(r, rows) total += x[r * cols + c];
        totals[c] = total;
    }
    return 0;
}

int32_t PEER(ColumnExtremes)(float *R low, float *R high, const float *R x, u32 rows, u32 cols) {
    EACH(c, cols) {
        float lowest = x[c], highest = x[c];
        for (size_t r = 1; r < rows; r++) {
            float v = x[r * cols + c];
            lowest = lowest < v ? lowest : v, highest = highest > v ? highest : v;
        }
        low[c] = lowest, high[c] = highest;
    }
    return 0;
}

int32_t PEER(RowSums)(float *R totals, const float *R x, u32 rows, u32 cols) {
    EACH(r, rows) {
        float total = 0;
        EACH(c, cols) total += x[r * cols + c];
        totals[r] = total;
    }
    return 0;
}

int32_t PEER(AddBias)(float *R y, const float *R x, const float *R bias, u32 rows, u32 cols) {
    EACH(r, rows) EACH(c, cols) y[r * cols + c] = x[r * cols + c] + bias[c];
    return 0;
}

int32_t PEER(BoxBlur)(float *R y, const float *R x, u32 h, u32 w) {
    for (size_t r = 1; r < h - 1; r++)
        for (size_t c = 1; c < w - 1; c++) {
            float total = 0;
            EACH(dr, 3) EACH(dc, 3) total += x[(r + dr - 1) * w + c + dc - 1];
            y[r * w + c] = total / 9;
        }
    return 0;
}

int32_t PEER(Fir)(float *R y, u32 n, const float *R x, const float *R taps, u32 count) {
    EACH(i, n) {
        float acc = 0;
        EACH(t, count) acc += taps[t] * x[i + t];
        y[i] = acc;
    }
    return 0;
}

int32_t PEER(Convolve)(float *R y, const float *R x, const float *R weights, u32 h, u32 w, u32 k) {
    EACH(r, h) EACH(c, w) {
        float acc = 0;
        EACH(i, k) EACH(j, k) acc += weights[i * k + j] * x[(r + i) * (w + k - 1) + c + j];
        y[r * w + c] = acc > 0 ? acc : 0;
    }
    return 0;
}

int32_t PEER(Downsample)(float *R y, const float *R x, u32 h, u32 w) {
    EACH(r, h) EACH(c, w) {
        size_t at = 2 * r * 2 * w + 2 * c;
        y[r * w + c] = 0.25f * (x[at] + x[at + 1] + x[at + 2 * (size_t)w] + x[at + 2 * (size_t)w + 1]);
    }
    return 0;
}

int32_t PEER(Flip)(float *R y, const float *R x, u32 rows, u32 cols) {
    EACH(r, rows) EACH(c, cols) y[c * rows + r] = x[r * cols + c];
    return 0;
}

int32_t PEER(AddTransposed)(float *R y, const float *R a, const float *R b, u32 rows, u32 cols) {
    EACH(r, rows) EACH(c, cols) y[r * cols + c] = a[r * cols + c] + b[c * rows + r];
    return 0;
}

int32_t PEER(ScaleRows)(float *R y, u32 n, const float *R x, const float *R scale, u32, const float *R shift, u32 cols) {
    for (u32 k = 0; k < n; k++) y[k] = x[k] * scale[k / cols] + shift[k % cols];
    return 0;
}

int32_t PEER(LookUp)(float *R y, u32 n, const float *R x, const float *R table) {
    EACH(i, n) {
        int slot = (int)(x[i] * 32 + 128);
        slot = slot > 0 ? slot : 0;
        y[i] = table[slot < 255 ? slot : 255];
    }
    return 0;
}

int32_t PEER(Interpolate)(float *R y, u32 n, const float *R x, const float *R table, u32, float scale) {
    EACH(i, n) {
        float position = fabsf(x[i]) * scale;
        int below = (int)position;
        float part = position - (float)below;
        y[i] = table[below] + part * (table[below + 1] - table[below]);
    }
    return 0;
}

int32_t PEER(Embed)(float *R y, const u32 *R ids, u32 count, const float *R table, u32, u32 width) {
    EACH(i, count) EACH(j, width) y[i * width + j] = table[(size_t)ids[i] * width + j];
    return 0;
}

int32_t PEER(SparseRows)(float *R y, u32 rows, const u32 *R starts, const uint16_t *R columns, u32,
                         const float *R values, const float *R x, u32) {
    EACH(r, rows) {
        float acc = 0;
        for (size_t at = starts[r]; at < starts[r + 1]; at++) acc += values[at] * x[columns[at]];
        y[r] = acc;
    }
    return 0;
}

/* Calls each kernel and its peer in turn, on the same data. For each kernel whose name holds the first argument, and
 * each length, prints the name, the length and the least nanoseconds of a call on each side. */
#include "kernels.h"

#include <immintrin.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

/* C, our three levels, and C with no fused multiply and add, which must give our bits. */
enum { TIMED_SIDES = 4, UNFUSED = 4 };
enum { MOST = 1 << 16, ROWS = 4, WORKERS = 6, SAMPLE_NS = 20000 };
/* Many passes over all the cases, so that no case meets only a busy spell of the machine. */
enum { PASSES = 40, ROUNDS = 12 };
/* The padding keeps the arrays from sharing cache sets. */
enum { ROOM = MOST + 320 };
enum { WIDTH = 64, CHANNELS = 16, DISTANCE = 128, OUTPUTS = 8, SHORT_ROW = 10 };

static _Alignas(64) struct {
    float x[ROOM], y[ROOM], z[ROOM];
    uint32_t words[ROOM], results[ROOM];
    codelet_half hx[ROOM], hy[ROOM], hz[ROOM];
    uint16_t offsets[ROOM];
    uint8_t bytes[ROOM], out[ROOM];
    bool mask[ROOM];
    codelet_generators generators;
} d;

/* What describes the data of the present length. */
static uint32_t n, lens[ROWS], indices[MOST / WIDTH], sort_lens[WORKERS], tap_lens[WORKERS], shares[WORKERS];
static uint32_t starts[MOST / 16 + 1];
static uint16_t columns[MOST];
static float *xs[ROWS], *ys[ROWS], *zs[ROWS];
static codelet_half *hxs[ROWS], *hys[ROWS], *hzs[ROWS];
static const bool *masks[ROWS];
static uint16_t sort_lists[ROWS][7], strip_ends[WORKERS], origins[2 * ROWS], tap_list[9], runs[3 * ROWS];
static const uint16_t *sorts[ROWS], *taps[ROWS];
static const float small = 1.0f / 1024;
static const codelet_half one_half = 0x3800, three_quarters = 0x3A00, colours[3] = {0x3800, 0x3A00, 0x3C00};

static uint32_t draw(uint32_t *state) {
    *state = *state * 1664525 + 1013904223;
    return *state >> 8;
}

static void prepare(uint32_t length) {
    uint32_t state = 1, part = length / ROWS, positions = part / CHANNELS;
    n = length;
    memset(&d, 0, sizeof d);
    d.generators = codelet_seed(1);
    for (uint32_t i = 0; i < n + 64; i++) {
        d.x[i] = (float)draw(&state) / (1 << 21) - 4, d.y[i] = (float)draw(&state) / (1 << 21) - 4;
        d.hx[i] = _cvtss_sh(d.x[i], 0), d.hy[i] = _cvtss_sh(d.y[i], 0);
        d.words[i] = draw(&state), d.bytes[i] = draw(&state) >> 16, d.mask[i] = draw(&state) >> 23;
        d.offsets[i] = 4 * (draw(&state) >> 12);
    }
    for (uint32_t i = 0; i < n / WIDTH; i++) indices[i] = draw(&state) % (n / WIDTH);
    for (uint32_t i = 0; i < n / 16; i++) starts[i + 1] = starts[i] + 8 + draw(&state) % 9;
    for (uint32_t i = 0; i < n; i++) columns[i] = d.offsets[i] / 4;
    /* A window of three positions, which moves by one. */
    memcpy(tap_list, (uint16_t[]){0, 0, positions - 1, 0, 1, positions - 1, 0, 2, positions - 1}, sizeof tap_list);
    for (uint32_t r = 0; r < ROWS; r++) {
        lens[r] = part, masks[r] = d.mask + r * part;
        xs[r] = d.x + r * part, ys[r] = d.y + r * part, zs[r] = d.z + r * part;
        hxs[r] = d.hx + r * part, hys[r] = d.hy + r * part, hzs[r] = d.hz + r * part;
        memcpy(sort_lists[r], (uint16_t[]){0, r * part, 1, 0, DISTANCE, DISTANCE, part / 2}, sizeof *sort_lists);
        sorts[r] = sort_lists[r], sort_lens[r] = 7;
        taps[r] = tap_list, tap_lens[r] = 9, origins[2 * r] = origins[2 * r + 1] = r * positions;
        runs[3 * r] = runs[3 * r + 2] = r * part / WIDTH, runs[3 * r + 1] = part / WIDTH, shares[r] = 3 << 20 | 3 * r;
    }
    for (uint32_t worker = 0; worker < WORKERS; worker++) strip_ends[worker] = worker < ROWS ? worker + 1 : ROWS;
}

#define IN(rows) ((const __typeof__(**rows) *const *)rows)
#define SIDE (n == MOST ? 256 : 64)
#define CASES(X) \
    X(Add2D, IN(hxs), IN(hys), hzs, lens, ROWS) \
    X(Axpby2D, hxs, lens, ROWS, IN(hys), &one_half, &three_quarters) \
    X(ScaledAdd2D_f32, hxs, lens, ROWS, IN(ys), &small) \
    X(Cast, d.x, d.hz, n) \
    X(Sigmoid2D, IN(hxs), hzs, lens, ROWS) \
    X(Select2D, IN(xs), IN(ys), masks, zs, lens, ROWS) \
    X(copy_u8, d.bytes, d.out, n) \
    X(copy_u16, d.hx, d.hz, n) \
    X(copy_u32, d.words, d.results, n) \
    X(CompareAndSwap, d.x, n, d.words, n, sorts, sort_lens, ROWS, 2 * DISTANCE) \
    X(SumSquares, d.hx, d.z, ROWS - 1, n / ROWS) \
    X(DotProducts, 0, d.z, n, WIDTH / 4 - 1, 1, d.hx, n, shares, 4 * OUTPUTS, runs, 3 * ROWS, 2 * WIDTH, \
      OUTPUTS - 1, WIDTH / 4 - 1, d.hy, n) \
    X(Argmax, d.x, 0, d.z, WORKERS, d.results, WORKERS, n, n / WORKERS + 1) \
    X(MaxPool, d.hz, n, d.hx, n + 64, strip_ends, origins, 2 * ROWS, taps, tap_lens, ROWS, n / CHANNELS, 0, \
      CHANNELS / 4 - 1, CHANNELS / 4, CHANNELS / 4, 0, 0) \
    X(NormaliseImage, d.bytes, d.hz, colours, colours, 0x1C00, n / 4 / WORKERS << 3 | n / 4 % WORKERS) \
    X(OuterProduct, d.x, n / ROWS / WIDTH, d.y, zs, ROWS, WIDTH) \
    X(Gather, d.x, 4096, d.z, n, d.offsets, n, n / 2 / WORKERS << 1, (1 << n / 2 % WORKERS) - 1) \
    X(ScatterAdd, indices, n / WIDTH, d.x, d.y, WIDTH, false, 0, n / WIDTH, n / WIDTH / WORKERS + 1, &small) \
    X(Transpose2D, IN(xs), 1, zs, SIDE - 4, SIDE + 4) \
    X(Dropout, d.hx, d.hz, n, three_quarters, 50000, &d.generators) \
    X(TruncatedNormal_f32, d.z, n, 1, 2, 2, 8, &d.generators) \
    X(Axpy, d.y, n, d.x, small) \
    X(Relu, d.z, n, d.x) \
    X(LeakyHalves, d.hz, n, d.hx, three_quarters) \
    X(Clamp, d.z, n, d.x, -1, 2) \
    X(Smooth, d.z, n, d.x) \
    X(Laplace, d.z, d.x, SIDE, SIDE) \
    X(Brighten, d.out, n, d.bytes, 40) \
    X(Quantise, (int8_t *)d.out, n, d.x, 40) \
    X(Hash, d.results, n, d.words) \
    X(ComplexProduct, d.z, d.x, d.y, n / 2) \
    X(Dot, d.x, n, d.y, d.z) \
    X(SharedSum, d.x, n, d.z) \
    X(Peak, d.x, n, d.z) \
    X(CountAbove, (int32_t *)d.words, n, 1 << 23, d.results) \
    X(PrefixSum, d.results, n, d.words) \
    X(Histogram, d.bytes, n, d.results) \
    X(OddEvenStep, d.x, n) \
    X(MatrixProduct, d.z, d.x, d.y, n / 64) \
    X(HalfAverage, d.hz, n, d.hx, 0x3000) \
    X(Noise, d.z, n, 2, &d.generators) \
    X(Gemm, d.z, d.x, d.y, 12, SIDE + 4, SIDE / 2) \
    X(GemmTransposed, d.z, d.x, d.y, 12, SIDE + 4, SIDE / 2) \
    X(ColumnSums, d.z, d.x, SIDE - 4, SIDE + 4) \
    X(ColumnExtremes, d.z, d.y, d.x, SIDE - 4, SIDE + 4) \
    X(RowSums, d.z, d.x, SIDE - 4, SIDE + 4) \
    X(AddBias, d.z, d.x, d.y, n / SHORT_ROW, SHORT_ROW) \
    X(BoxBlur, d.z, d.x, SIDE, SIDE) \
    X(Fir, d.z, n, d.x, d.y, 9) \
    X(Convolve, d.z, d.x, d.y, SIDE / 2, SIDE - 4, 5) \
    X(Downsample, d.z, d.x, SIDE / 2 - 2, SIDE / 2 + 2) \
    X(Flip, d.z, d.x, SIDE - 4, SIDE + 4) \
    X(AddTransposed, d.z, d.x, d.y, SIDE - 4, SIDE + 4) \
    X(ScaleRows, d.z, n, d.x, d.y, n, d.y, SIDE + 4) \
    X(LookUp, d.z, n, d.x, d.y) \
    X(Interpolate, d.z, n, d.x, d.y, 1024, 250) \
    X(Embed, d.z, indices, n / WIDTH, d.x, n, WIDTH - 16) \
    X(SparseRows, d.z, n / 16, starts, columns, n, d.x, d.y, 4096)

#define DEFINE(name, ...) \
    extern __typeof__(name) name##_fused, name##_unfused; \
    static int32_t call_##name(int side) { \
        static __typeof__(name) *const sides[] = {name##_fused, name, name##_avx, name##_sse4, name##_unfused}; \
        return sides[side](__VA_ARGS__); \
    }
CASES(DEFINE)

#define ENTRY(name, ...) {#name, call_##name},
static const struct {
    const char *name;
    int32_t (*call)(int side);
} cases[] = {CASES(ENTRY)};

static double nanoseconds(int32_t (*call)(int), int side, int repeats) {
    struct timespec start, end;
    clock_gettime(CLOCK_MONOTONIC, &start);
    for (int repeat = 0; repeat < repeats; repeat++) call(side);
    clock_gettime(CLOCK_MONOTONIC, &end);
    return ((end.tv_sec - start.tv_sec) * 1e9 + (end.tv_nsec - start.tv_nsec)) / repeats;
}

/* Whether every level succeeds and leaves what C leaves. Zeros of either sign are alike. */
static bool agrees(int32_t (*call)(int), uint32_t length) {
    static __typeof__(d) expected;
    bool is_same = true;
    for (int side = UNFUSED; side > 0; side--) {
        prepare(length);
        is_same &= call(side) == CODELET_OK;
        for (uint32_t i = 0; i < n; i++) d.hz[i] = d.hz[i] == 0x8000 ? 0 : d.hz[i];
        if (side == UNFUSED) memcpy(&expected, &d, sizeof d);
        is_same &= memcmp(&expected, &d, sizeof d) == 0;
    }
    return is_same;
}

static void time_in_turn(int32_t (*call)(int), double least[TIMED_SIDES]) {
    for (int round = 0; round < ROUNDS; round++)
        for (int side = 0; side < TIMED_SIDES; side++) {
            double time = nanoseconds(call, side, least[side] ? 1 + SAMPLE_NS / least[side] : 1);
            if (!least[side] || time < least[side]) least[side] = time;
        }
}

int main(int count, char **arguments) {
    enum { COUNT = sizeof cases / sizeof *cases };
    static double times[COUNT][2][TIMED_SIDES];
    int status = 0;
    for (int pass = 1; pass <= PASSES; pass++)
        for (int nth = 0; nth < COUNT; nth++)
            for (int is_long = 0; is_long < 2 && (count < 2 || strstr(cases[nth].name, arguments[1])); is_long++) {
                uint32_t length = is_long ? MOST : MOST / 16;
                if (pass == 1 && !agrees(cases[nth].call, length)) {
                    fprintf(stderr, "%s and its peer differ at length %u\n", cases[nth].name, length);
                    status = 1;
                }
                double *least = times[nth][is_long];
                prepare(length);
                time_in_turn(cases[nth].call, least);
                if (pass == PASSES) printf("%s %u %f %f %f %f\n", cases[nth].name, length, least[0], least[1],
                    least[2], least[3]);
            }
    return status;
}

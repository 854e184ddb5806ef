// Times `matmul` against the same order of summation in C, and prints a name, a side and both times in ns.
// It must be built with -ffp-contract=off: a fused product is another order of rounding, and the results are compared.
#include <immintrin.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "products.h"

enum { MOST = 256 * 256, SAMPLES = 30 };

static float a[MOST], b[MOST], transposed[MOST], wide_a[MOST], wide_b[MOST], ours[MOST], theirs[MOST];
static uint16_t half_a[MOST], half_b[MOST];

static void widen(float *restrict to, const uint16_t *restrict from, size_t count) {
    for (size_t i = 0; i < count; i += 8) {
        _mm256_storeu_ps(to + i, _mm256_cvtph_ps(_mm_loadu_si128((const __m128i *)(from + i))));
    }
}

static void narrow(uint16_t *restrict to, const float *restrict from, size_t count) {
    for (size_t i = 0; i < count; i += 8) {
        _mm_storeu_si128((__m128i *)(to + i), _mm256_cvtps_ph(_mm256_loadu_ps(from + i), 0));
    }
}

// The peers take `b` by rows, whose inner loop gcc widens. One that is given `w` turns it round first.
static const float *by_rows(const float *from, int is_transposed, size_t n) {
    for (size_t x = 0; is_transposed && x < n; x++) {
        for (size_t j = 0; j < n; j++) transposed[x * n + j] = from[j * n + x];
    }
    return is_transposed ? transposed : from;
}

__attribute__((noipa)) static void singles(const float *restrict a, const float *restrict b, float *restrict c, size_t n) {
    for (size_t i = 0; i < n; i++) {
        for (size_t x = 0; x < n; x++) {
            for (size_t j = 0; j < n; j++) c[i * n + j] += a[i * n + x] * b[x * n + j];
        }
    }
}

// The products of halves are exact as singles.
__attribute__((noipa)) static void terms(const float *restrict a, const float *restrict b, float *restrict c, size_t k, size_t n) {
    for (size_t x = 0; x < k; x += 4, b += 4 * n) {
        for (size_t j = 0; j < n; j++) {
            double total = (double)(a[x] * b[j]) + a[x + 1] * b[n + j] + a[x + 2] * b[2 * n + j] + a[x + 3] * b[3 * n + j];
            c[j] += (float)total;
        }
    }
}

static void peer(int types, int is_transposed, size_t n) {
    if (types == 0) return singles(a, by_rows(b, is_transposed, n), theirs, n);
    widen(wide_a, half_a, n * n);
    widen(wide_b, half_b, n * n);
    const float *rows = by_rows(wide_b, is_transposed, n);
    for (size_t i = 0; i < n; i++) {
        if (types == 1) terms(wide_a + i * n, rows, theirs + i * n, n, n);
        for (size_t x = 0; types == 2 && x < n; x += 16) {
            float sums[256];
            widen(sums, (uint16_t *)theirs + i * n, n);
            terms(wide_a + i * n + x, rows + x * n, sums, 16, n);
            narrow((uint16_t *)theirs + i * n, sums, n);
        }
    }
}

static int own(int types, int is_transposed, uint32_t n) {
    if (types == 0) return (is_transposed ? ByColumns_f32_f32 : ByRows_f32_f32)(a, b, ours, n, n, n);
    if (types == 1) return (is_transposed ? ByColumns_f16_f32 : ByRows_f16_f32)(half_a, half_b, ours, n, n, n);
    return (is_transposed ? ByColumns_f16_f16 : ByRows_f16_f16)(half_a, half_b, (uint16_t *)ours, n, n, n);
}

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return 1e9 * time.tv_sec + time.tv_nsec;
}

int main(void) {
    for (size_t i = 0; i < MOST; i++) a[i] = drand48() - 0.5, b[i] = drand48() - 0.5;
    narrow(half_a, a, MOST);
    narrow(half_b, b, MOST);
    const char *names[] = {"f32_f32", "f16_f32", "f16_f16"};
    for (int kernel = 0; kernel < 6; kernel++) {
        for (size_t n = 64; n <= 256; n *= 4) {
            double least[2] = {1e18, 1e18};
            memset(ours, 0, sizeof ours);
            memset(theirs, 0, sizeof theirs);
            for (int sample = 0; sample < SAMPLES * 256 / n; sample++) {
                double start = now();
                peer(kernel % 3, kernel / 3, n);
                double middle = now();
                if (own(kernel % 3, kernel / 3, n) != CODELET_OK) return 1;
                double end = now();
                if (middle - start < least[0]) least[0] = middle - start;
                if (end - middle < least[1]) least[1] = end - middle;
            }
            printf("%s_%s %zu %.0f %.0f\n", kernel / 3 ? "ByColumns" : "ByRows", names[kernel % 3], n, least[0], least[1]);
            if (memcmp(ours, theirs, sizeof ours) != 0) return fputs("the results differ\n", stderr), 1;
        }
    }
}

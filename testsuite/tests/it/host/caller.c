/* Calls the kernels of caller.vtx, and prints the first random word of seed 7. */
#include "kernels.h"

#include <assert.h>
#include <fenv.h>
#include <stdio.h>

enum { LENGTH = 77 };

static void assert_own_mode(void) {
    volatile float one = 1, least = 0x1p-126f;
    assert(one + least > one);
    assert(least / 4 > 0);
}

int main(void) {
    float y[LENGTH + 1], x[LENGTH];
    codelet_half halves[LENGTH], *rows[2] = {halves, halves + 2}, more[LENGTH];
    const codelet_half *more_rows[2] = {more, more};
    for (int i = 0; i < LENGTH; i++) {
        y[i] = i % 2 ? 1 : 0, x[i] = 0x1p-126f;
        halves[i] = more[i] = 0x3C00;
    }
    y[LENGTH] = -1, halves[9] = more[7] = 0x7BFF;

    /* The kernel rounds to nearest and flushes subnormals, whatever its caller does. */
    fesetround(FE_UPWARD);
    assert(Axpy(y, LENGTH, x, 0.5f) == CODELET_OK && y[0] == 0 && y[LENGTH - 1] == 0);
    assert(Axpy(y, LENGTH, x, 2) == CODELET_OK);
    for (int i = 0; i < LENGTH; i++) assert(y[i] == (i % 2 ? 1 : 0x1p-125f));
    assert(y[LENGTH] == -1);
    assert_own_mode();

    uint32_t lens[2] = {2, LENGTH - 3};
    assert(Double(rows, lens, 2, more_rows) == CODELET_OK);
    assert(halves[0] == 0x4000 && halves[9] == 0x7BFF && halves[LENGTH - 2] == 0x4000 && halves[LENGTH - 1] == 0x3C00);
    assert(Double(rows, lens, 0, more_rows) == CODELET_BROKEN_REQUIRES);
    assert_own_mode();

    struct Cell cells[2] = {{1.5f, 0}, {2.5f, 1}};
    assert(Pick(cells, 2, 200, -128, y) == CODELET_OUT_OF_RANGE);
    assert(Pick(cells, 2, 129, -128, y) == CODELET_OK && y[0] == 2.5f);

    int32_t total = 0;
    assert(weigh(200, -300, 1, 2, 3, 4, 50, 10, -7, 60000, true, 0x4000, &total) == CODELET_OK && total == 59911);
    assert(weigh(0, 0, 0, 0, 0, 0, 0, 0, 0, 0, false, 0, &total) == CODELET_DIVISION_BY_ZERO);
    assert_own_mode();

    uint32_t words[1];
    codelet_generators generators = codelet_seed(7);
    assert(Bits(words, 1, &generators) == CODELET_OK);
    printf("%lu\n", (unsigned long)words[0]);
    return 0;
}

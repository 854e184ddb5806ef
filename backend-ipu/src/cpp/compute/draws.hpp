#ifndef CODELET_DRAWS_1
#define CODELET_DRAWS_1

namespace codelet_tile1 {

// xoroshiro128aox.
struct Generator {
  unsigned long long p, q;
  static unsigned long long rotated(unsigned long long x, unsigned by) { return x << by | x >> (64 - by); }
  unsigned long long step() {
    const unsigned long long either = p ^ q, both = p & q;
    p = rotated(p, 55) ^ either ^ either << 14;
    q = rotated(either, 36);
    return either ^ (rotated(both, 1) | rotated(both, 2));
  }
};

// Off the tile, a worker's number has one stream for the whole program, which Poplar's seeds do not reach.
inline Generator &generator(unsigned worker) {
  static Generator generators[6] = {
@SEEDS@  };
  return generators[worker];
}

// One instruction of the tile's generator, and the lanes of its result.
struct Draw {
  unsigned long long outputs[2];
  explicit Draw(unsigned worker) : outputs{generator(worker).step(), generator(worker).step()} {}
  unsigned word(unsigned lane) const { return unsigned(outputs[0] >> 32 * lane); }
  unsigned half_word(unsigned lane) const { return unsigned(outputs[0] >> 16 * lane) & 0xFFFFu; }
  float normal(unsigned lane) const {
    int sum = -186;
    for (unsigned shift = 0; shift < 60; shift += 5) sum += int(outputs[lane] >> shift & 31);
    return float(sum) / 32;
  }
};

} // namespace codelet_tile1

#endif

#ifndef CODELET_DOT_1
#define CODELET_DOT_1
namespace codelet_tile1 {

// One result of a matrix product, rounded as the matrix units are taken to round it.
template <class Result> struct Dot {
  Result kept;
  f32 sum;
  double four = -0.0;
  unsigned halves = 0;

  explicit Dot(Result start) : kept(start), sum(taken(start)) {}

  void add(f32 x, f32 weight) { keep(sum = sum + x * weight, kept); }
  // Halves join the sum four at a time, and it leaves the unit after sixteen.
  void add(f16 x, f16 weight) {
    four += double(widen(x).value()) * double(widen(weight).value());
    if (++halves % 4 == 0) settle();
    if (halves % 16 == 0) sum = taken(kept);
  }
  Result result() {
    if (halves % 4 != 0) settle();
    return kept;
  }

private:
  static f32 taken(f32 x) { return x; }
  static f32 taken(f16 x) { return widen(x); }
  static void keep(f32 x, f32 &to) { to = x; }
  static void keep(f32 x, f16 &to) { to = narrow(x); }
  void settle() {
    keep(sum = sum + f32(float(four)), kept);
    four = -0.0;
  }
};

} // namespace codelet_tile1
#endif

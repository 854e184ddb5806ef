#ifndef CODELET_ARITHMETIC_1
#define CODELET_ARITHMETIC_1

// The tile's arithmetic. Every result passes through its bits, so that no compiler can fuse two operations.
// Define CODELET_NAN_ON_OVERFLOW if an overflow of a half is to give NaN instead of 65504.
namespace codelet_tile1 {

const unsigned SIGN_BIT = 0x80000000u, INFINITY_BITS = 0x7F800000u, NAN_BITS = 0x7FD9C07Eu, LEAST_NORMAL = 0x00800000u;

inline unsigned bits_of(float x) { unsigned bits; __builtin_memcpy(&bits, &x, 4); return bits; }
inline float float_of(unsigned bits) { float x; __builtin_memcpy(&x, &bits, 4); return x; }

// A half is held as the single of the same value.
template <class Stored> struct Float {
  unsigned bits;
  Float() : bits(0) {}
  template <class T> explicit Float(const T &x) : bits(bits_of(float(x))) {}
  static Float of(unsigned bits) { Float x; x.bits = bits; return x; }
  Stored get() const { return Stored(float_of(bits)); }
  // A subnormal single counts as zero.
  unsigned flushed() const { return bits & INFINITY_BITS ? bits : bits & SIGN_BIT; }
  float value() const { return float_of(flushed()); }
  bool is_nan() const { return (bits & ~SIGN_BIT) > INFINITY_BITS; }
  // Orders the numbers, with -0 below +0.
  unsigned rank() const { return bits & SIGN_BIT ? ~flushed() : flushed() | SIGN_BIT; }

  friend bool operator==(Float a, Float b) { return a.value() == b.value(); }
  friend bool operator!=(Float a, Float b) { return a.value() != b.value(); }
  friend bool operator<(Float a, Float b) { return a.value() < b.value(); }
  friend bool operator<=(Float a, Float b) { return a.value() <= b.value(); }
  friend bool operator>(Float a, Float b) { return a.value() > b.value(); }
  friend bool operator>=(Float a, Float b) { return a.value() >= b.value(); }
};
typedef Float<float> f32;
typedef Float<half> f16;

inline f32 rounded(float x) { return f32::of(f32(x).flushed()); }
// A result that reached the least normal number only by a subnormal's coarser rounding is too small. Its double tells.
inline f32 rounded(float x, float twice) {
  const bool is_too_small = (bits_of(x) & ~SIGN_BIT) == LEAST_NORMAL && (bits_of(twice) & ~SIGN_BIT) < 2 * LEAST_NORMAL;
  return is_too_small ? f32::of(bits_of(x) & SIGN_BIT) : rounded(x);
}
inline f32 operator+(f32 a, f32 b) { return rounded(a.value() + b.value()); }
inline f32 operator-(f32 a, f32 b) { return rounded(a.value() - b.value()); }
inline f32 operator*(f32 a, f32 b) { return rounded(a.value() * b.value(), 2 * a.value() * b.value()); }
inline f32 operator/(f32 a, f32 b) { return rounded(a.value() / b.value(), 2 * a.value() / b.value()); }
inline f32 abs(f32 x) { return f32::of(x.flushed() & ~SIGN_BIT); }
inline f32 sqrt(f32 x) { return f32(__builtin_sqrtf(x.value())); }
inline f32 floor(f32 x) { return f32(__builtin_floorf(x.value())); }
inline f32 ceil(f32 x) { return f32(__builtin_ceilf(x.value())); }
inline f32 trunc(f32 x) { return f32(__builtin_truncf(x.value())); }
inline f32 round_even(f32 x) { return f32(__builtin_rintf(x.value())); }
inline f32 round_away(f32 x) { return f32(__builtin_roundf(x.value())); }

// An infinite half becomes NaN.
inline f32 widen(f16 x) { return f32::of((x.bits & INFINITY_BITS) == INFINITY_BITS ? NAN_BITS : x.bits); }
inline f16 narrow(f32 x) {
  const unsigned size = x.bits & ~SIGN_BIT, sign = x.bits & SIGN_BIT;
  if (x.is_nan()) return f16::of(NAN_BITS);
  if (size < 0x38800000u) return f16::of(sign | ((f32::of(size) + f32(0.5f)) - f32(0.5f)).bits);
  if (size < 0x477FF000u) return f16::of(sign | ((size + 0xFFFu + (size >> 13 & 1)) & ~0x1FFFu));
#ifdef CODELET_NAN_ON_OVERFLOW
  return f16::of(NAN_BITS);
#else
  return f16::of(sign | bits_of(65504.0f));
#endif
}
inline f16 operator+(f16 a, f16 b) { return narrow(widen(a) + widen(b)); }
inline f16 operator-(f16 a, f16 b) { return narrow(widen(a) - widen(b)); }
inline f16 operator*(f16 a, f16 b) { return narrow(widen(a) * widen(b)); }
inline f16 abs(f16 x) { return f16::of(x.bits & ~SIGN_BIT); }

inline unsigned half_bits(f16 x) {
  const unsigned size = x.bits & ~SIGN_BIT, sign = x.bits >> 31 << 15;
  if (size >= INFINITY_BITS) return x.is_nan() ? 0x7ECEu : sign | 0x7C00u;
  return sign | (size < 0x38800000u ? unsigned(float_of(size) * 16777216.0f) : (size >> 13) - (112u << 10));
}
inline f16 half_of_bits(unsigned bits) {
  const unsigned size = bits & 0x7FFFu, sign = bits >> 15 << 31;
  if (size >= 0x7C00u) return f16::of(size > 0x7C00u ? NAN_BITS : sign | INFINITY_BITS);
  return f16::of(sign | (size < 0x400u ? bits_of(float(size) / 16777216.0f) : (size + (112u << 10)) << 13));
}

// A NaN gives way to the other operand.
template <class S> Float<S> min(Float<S> a, Float<S> b) {
  return Float<S>::of((b.is_nan() || (!a.is_nan() && a.rank() < b.rank()) ? a : b).flushed());
}
template <class S> Float<S> max(Float<S> a, Float<S> b) {
  return Float<S>::of((b.is_nan() || (!a.is_nan() && a.rank() > b.rank()) ? a : b).flushed());
}
template <class S> Float<S> clamp(Float<S> x, Float<S> low, Float<S> high) { return x.is_nan() ? x : min(max(x, low), high); }

// Rounds towards zero and saturates. A NaN gives 0.
inline long long saturate(f32 x, long long least, long long greatest) {
  if (x.is_nan()) return 0;
  return x.value() <= float(least) ? least : x.value() >= float(greatest) ? greatest : (long long)(x.value());
}

// Spreads an integer evenly over [-1/2, 1/2].
inline f32 centred32(unsigned x) { return f32(2 * (long long)(x) + 1 - 0x100000000) / f32(8589934592.0f); }
inline f16 centred16(unsigned x) { return narrow(f32(2 * int(x) + 1 - 0x10000) / f32(131072.0f)); }

// Every integer type but u32, which is plain `unsigned`. Results wrap, and shift counts are masked.
template <class T> struct Integer {
  T number;
  Integer() : number(0) {}
  template <class From> explicit Integer(const From &x) : number(T(x)) {}
  T get() const { return number; }
  unsigned word() const { return unsigned(number); }
  unsigned count() const { return word() % (8 * sizeof(T)); }

  friend Integer operator+(Integer a, Integer b) { return Integer(a.word() + b.word()); }
  friend Integer operator-(Integer a, Integer b) { return Integer(a.word() - b.word()); }
  friend Integer operator*(Integer a, Integer b) { return Integer(a.word() * b.word()); }
  friend Integer operator/(Integer a, Integer b) { return Integer((long long)(a.number) / b.number); }
  friend Integer operator%(Integer a, Integer b) { return Integer((long long)(a.number) % b.number); }
  friend Integer operator&(Integer a, Integer b) { return Integer(a.word() & b.word()); }
  friend Integer operator|(Integer a, Integer b) { return Integer(a.word() | b.word()); }
  friend Integer operator^(Integer a, Integer b) { return Integer(a.word() ^ b.word()); }
  friend Integer operator<<(Integer a, Integer b) { return Integer(a.word() << b.count()); }
  friend Integer operator>>(Integer a, Integer b) { return Integer(a.number >> b.count()); }
  friend Integer operator~(Integer a) { return Integer(~a.word()); }
  friend bool operator==(Integer a, Integer b) { return a.number == b.number; }
  friend bool operator!=(Integer a, Integer b) { return a.number != b.number; }
  friend bool operator<(Integer a, Integer b) { return a.number < b.number; }
  friend bool operator<=(Integer a, Integer b) { return a.number <= b.number; }
  friend bool operator>(Integer a, Integer b) { return a.number > b.number; }
  friend bool operator>=(Integer a, Integer b) { return a.number >= b.number; }
};
typedef Integer<unsigned char> u8;
typedef Integer<signed char> i8;
typedef Integer<unsigned short> u16;
typedef Integer<short> i16;
typedef Integer<int> i32;

template <class T> T min(T a, T b) { return a < b ? a : b; }
template <class T> T max(T a, T b) { return a < b ? b : a; }
template <class T> Integer<T> abs(Integer<T> x) { return x < Integer<T>() ? Integer<T>() - x : x; }
inline unsigned count_ones(unsigned x) { return unsigned(__builtin_popcount(x)); }
inline unsigned leading_zeros(unsigned x) { return x == 0 ? 32 : unsigned(__builtin_clz(x)); }

// The indices of a loop: `grain` in a row, and then none for `gap`.
template <class T> struct Range {
  T start;
  unsigned long long trip, trips;
  unsigned grain, gap;
  Range begin() const { return *this; }
  Range end() const { return *this; }
  bool operator!=(const Range &) const { return trip < trips; }
  void operator++() { if (++trip % grain == 0) trip += gap; }
  T operator*() const { return start + T(unsigned(trip)); }
};
inline unsigned word(unsigned x) { return x; }
inline unsigned word(i32 x) { return x.word(); }
template <class T> Range<T> range(T start, T end) { return {start, 0, word(max(start, end) - start), 1, 0}; }
// Six workers take grains in turn.
template <class T> Range<T> share(T start, T end, unsigned grain, unsigned worker) {
  return {start, worker * grain, word(max(start, end) - start), grain, 5 * grain};
}
// A target with fewer than six workers has each do the work of several.
inline Range<unsigned> workers(unsigned id, unsigned count) { return {0, id, 6, 1, count - 1}; }

} // namespace codelet_tile1

#endif

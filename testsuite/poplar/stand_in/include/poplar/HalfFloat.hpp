// A stand-in for the Poplar SDK's header of this name. A half only converts, and only values that it can hold.
#pragma once
#include <cmath>

class half {
  unsigned short bits;

public:
  half() = default;
  half(float x) : bits(std::signbit(x) ? 0x8000 : 0) {
    const float size = std::fabs(x);
    const int exponent = size < 6.103515625e-5f ? -14 : std::ilogb(size);
    bits |= std::isnan(x) ? 0x7E00 : std::isinf(x) ? 0x7C00 : ((exponent + 14) << 10) + int(std::ldexp(size, 10 - exponent));
  }
  operator float() const {
    const int exponent = bits >> 10 & 31, fraction = bits & 1023;
    const float finite = exponent ? std::ldexp(float(1024 + fraction), exponent - 25) : std::ldexp(float(fraction), -24);
    const float size = exponent < 31 ? finite : fraction ? NAN : INFINITY;
    return bits & 0x8000 ? -size : size;
  }
};

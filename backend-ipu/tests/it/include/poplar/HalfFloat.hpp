// A stand-in for the Poplar SDK's header of this name.
#pragma once
struct half {
  unsigned short bits;
};

// A stand-in for the Poplar SDK's header of this name.
// Under __IPU__ a field has the size and alignment that it has on the tile. Elsewhere it works.
#pragma once

namespace poplar {
enum class VectorLayout { ONE_PTR, SPAN, SHORT_SPAN, SCALED_PTR32, SCALED_PTR64, SCALED_PTR128 };
enum class VectorListLayout { DELTANELEMENTS };

struct Vertex {};
struct SupervisorVertex {};
struct MultiVertex {
#ifdef STAND_IN_WORKERS
  static unsigned numWorkers() { return STAND_IN_WORKERS; }
#else
  static unsigned numWorkers() { return 6; }
#endif
};
} // namespace poplar

#ifdef __IPU__
#include <stand_in/tile_fields.hpp>
#else
#include <stand_in/working_fields.hpp>
#endif

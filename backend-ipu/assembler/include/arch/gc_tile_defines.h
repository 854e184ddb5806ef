// A stand-in for the Poplar SDK's header of this name.
#include "poplar/TileConstants.hpp"

// A stand-in for the Poplar SDK's header of this name.
#pragma once
#include <poplar/Engine.hpp>

// The data that a field is connected to: one row, unless it is a vector of vectors.
#pragma once
#include <cstddef>
#include <vector>

namespace stand_in {
struct Row {
  void *data;
  std::size_t bytes;
};
typedef std::vector<Row> Rows;
} // namespace stand_in

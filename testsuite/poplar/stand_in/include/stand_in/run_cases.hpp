// Runs vertex classes on the inputs that the tests write to standard input, and writes their fields back.
// An input is the vertex's number, the six generators, and for each field its rows. Each list follows its length.
#pragma once
#include <cstdio>
#include <poplar/Vertex.hpp>
#include <stand_in/codelets.hpp>

namespace stand_in {
inline bool read(void *to, std::size_t bytes) { return bytes == 0 || std::fread(to, bytes, 1, stdin) == 1; }
inline unsigned read_count() { unsigned count = 0; return read(&count, 4) ? count : ~0u; }

inline void connect_all(std::vector<Row> &) {}
template <class Field, class... Others> void connect_all(std::vector<Row> &all, Field &field, Others &...others) {
  Rows rows(read_count());
  for (Row &row : rows) {
    row.bytes = read_count();
    row.data = std::malloc(row.bytes + 1);
    read(row.data, row.bytes);
    all.push_back(row);
  }
  connect(field, rows);
  connect_all(all, others...);
}

template <class V, class... Members> void run_case(Members V::*...members) {
  V vertex;
  std::vector<Row> all;
  connect_all(all, vertex.*members...);
  std::putchar(compute(vertex));
  for (const Row &row : all) std::fwrite(row.data, 1, row.bytes, stdout), std::free(row.data);
}

inline int run_cases(const std::vector<void (*)()> &vertices) {
  for (unsigned vertex; (vertex = read_count()) != ~0u; std::fflush(stdout)) {
    unsigned long long seeds[6][2];
    read(seeds, sizeof seeds);
#ifdef CODELET_DRAWS_1
    for (unsigned worker = 0; worker < 6; ++worker) codelet_tile1::generator(worker) = {seeds[worker][0], seeds[worker][1]};
#endif
    vertices.at(vertex)();
  }
  return 0;
}
} // namespace stand_in

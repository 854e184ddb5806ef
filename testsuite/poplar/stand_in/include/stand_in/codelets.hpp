// What a .gp file of the stand-in holds: for each vertex class, a way to run it on fields that are given by name.
#pragma once
#include <functional>
#include <map>
#include <poplar/Vertex.hpp>
#include <stand_in/rows.hpp>
#include <string>

namespace stand_in {
typedef std::map<std::string, Rows> Fields;
typedef std::map<std::string, std::function<bool(const Fields &)>> Codelets;

template <class V> auto compute(V &vertex) -> decltype(vertex.compute()) { return vertex.compute(); }
template <class V> auto compute(V &vertex) -> decltype(vertex.compute(0u)) {
  for (unsigned worker = 0; worker < poplar::MultiVertex::numWorkers(); ++worker)
    if (!vertex.compute(worker)) return false;
  return true;
}
} // namespace stand_in

// A stand-in for the part of Poplar's host API that the worked project uses. It runs each vertex's `compute`.
#pragma once
#include <cstdint>
#include <cstring>
#include <dlfcn.h>
#include <memory>
#include <stand_in/codelets.hpp>
#include <stdexcept>

namespace poplar {
struct Type { std::size_t bytes; };
const Type FLOAT{4};
struct Target {};
struct Device { Target getTarget() const { return {}; } };
struct IPUModel { Device createDevice() const { return {}; } };

struct Tensor {
  std::shared_ptr<std::vector<char>> memory;
  std::size_t element, first, last;
  Tensor slice(std::size_t from, std::size_t to) const { return {memory, element, first + from, first + to}; }
  stand_in::Row row() const { return {memory->data() + first * element, (last - first) * element}; }
};

struct VertexState {
  std::string name;
  std::map<std::string, Tensor> fields;
  std::uint64_t estimate;
};
struct FieldRef { std::shared_ptr<VertexState> vertex; std::string name; };
struct VertexRef {
  std::shared_ptr<VertexState> state;
  FieldRef operator[](const std::string &field) const { return {state, field}; }
};
struct ComputeSet { std::shared_ptr<std::vector<VertexRef>> vertices; };
namespace program {
struct Execute {
  ComputeSet set;
  explicit Execute(ComputeSet set) : set(set) {}
};
} // namespace program

class Graph {
  friend class Engine;
  stand_in::Codelets codelets;
  std::map<std::string, Tensor> handles;

public:
  explicit Graph(const Target &) {}
  void addCodelets(const std::string &file) {
    void *library = dlopen(file.c_str(), RTLD_NOW);
    if (!library) throw std::runtime_error(dlerror());
    reinterpret_cast<void (*)(stand_in::Codelets &)>(dlsym(library, "add_codelets"))(codelets);
  }
  Tensor addVariable(Type type, const std::vector<std::size_t> &shape, const std::string & = "") {
    return {std::make_shared<std::vector<char>>(type.bytes * shape.at(0)), type.bytes, 0, shape.at(0)};
  }
  ComputeSet addComputeSet(const std::string & = "") { return {std::make_shared<std::vector<VertexRef>>()}; }
  VertexRef addVertex(ComputeSet set, const std::string &name) {
    if (!codelets.count(name)) throw std::runtime_error("no vertex class is named " + name);
    set.vertices->push_back({std::make_shared<VertexState>(VertexState{name, {}, 0})});
    return set.vertices->back();
  }
  void connect(FieldRef field, const Tensor &tensor) { field.vertex->fields[field.name] = tensor; }
  template <class T> void setInitialValue(FieldRef field, T value) {
    connect(field, addVariable({sizeof value}, {1}));
    std::memcpy(field.vertex->fields[field.name].row().data, &value, sizeof value);
  }
  void setPerfEstimate(VertexRef vertex, std::uint64_t cycles) { vertex.state->estimate = cycles; }
  template <class T> void setTileMapping(const T &, unsigned) {}
  void createHostWrite(const std::string &handle, const Tensor &tensor) { handles[handle] = tensor; }
  void createHostRead(const std::string &handle, const Tensor &tensor) { handles[handle] = tensor; }
};

class Engine {
  Graph graph;
  program::Execute program;

  stand_in::Row row(const std::string &handle, const void *begin, const void *end) const {
    const stand_in::Row row = graph.handles.at(handle).row();
    if (static_cast<const char *>(begin) + row.bytes != end) throw std::runtime_error("wrong size for " + handle);
    return row;
  }

public:
  Engine(const Graph &graph, program::Execute program) : graph(graph), program(program) {}
  void load(const Device &) {}
  void writeTensor(const std::string &handle, const void *begin, const void *end) {
    const stand_in::Row to = row(handle, begin, end);
    std::memcpy(to.data, begin, to.bytes);
  }
  void readTensor(const std::string &handle, void *begin, void *end) {
    const stand_in::Row from = row(handle, begin, end);
    std::memcpy(begin, from.data, from.bytes);
  }
  void run() {
    for (const VertexRef &vertex : *program.set.vertices) {
      stand_in::Fields fields;
      for (const auto &field : vertex.state->fields) fields[field.first] = {field.second.row()};
      if (vertex.state->estimate == 0) throw std::runtime_error(vertex.state->name + " has no estimate");
      if (!graph.codelets.at(vertex.state->name)(fields)) throw std::runtime_error(vertex.state->name + " failed");
    }
  }
};
} // namespace poplar

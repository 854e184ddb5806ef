// Adds half of one vector to another on four tiles, with the vertex of scaled_add.vtx.
#include <cstdio>
#include <numeric>
#include <poplar/Engine.hpp>
#include <poplar/Graph.hpp>
#include <poplar/IPUModel.hpp>
#include <vector>

// In a host program, this gives the cycle estimates.
#include "scaled_add.cpp"

int main() {
  const unsigned tiles = 4, each = 250, length = tiles * each;
  poplar::Device device = poplar::IPUModel().createDevice();
  poplar::Graph graph(device.getTarget());
  graph.addCodelets(CODELETS);

  const poplar::Tensor x = graph.addVariable(poplar::FLOAT, {length}, "x");
  const poplar::Tensor y = graph.addVariable(poplar::FLOAT, {length}, "y");
  const poplar::ComputeSet add = graph.addComputeSet("add");
  const unsigned long long cycles = codelet::cycles::scaled_add(/* y_len */ each);
  for (unsigned tile = 0; tile < tiles; ++tile) {
    const poplar::Tensor own_x = x.slice(tile * each, (tile + 1) * each), own_y = y.slice(tile * each, (tile + 1) * each);
    const poplar::VertexRef vertex = graph.addVertex(add, "scaled_add");
    graph.connect(vertex["x"], own_x);
    graph.connect(vertex["y"], own_y);
    graph.setInitialValue(vertex["scale"], 0.5f);
    graph.setPerfEstimate(vertex, cycles);
    graph.setTileMapping(vertex, tile);
    graph.setTileMapping(own_x, tile);
    graph.setTileMapping(own_y, tile);
  }
  graph.createHostWrite("x", x);
  graph.createHostWrite("y", y);
  graph.createHostRead("result", y);

  std::vector<float> ramp(length), values(length, 1.0f);
  std::iota(ramp.begin(), ramp.end(), 0.0f);
  poplar::Engine engine(graph, poplar::program::Execute(add));
  engine.load(device);
  engine.writeTensor("x", ramp.data(), ramp.data() + length);
  engine.writeTensor("y", values.data(), values.data() + length);
  engine.run();
  engine.readTensor("result", values.data(), values.data() + length);
  std::printf("y = [%g, %g, ..., %g], in %llu cycles\n", values[0], values[1], values.back(), cycles);
}

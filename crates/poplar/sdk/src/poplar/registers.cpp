// A tile's clock, its floating-point controls and its generators.
#include "client/calls.hpp"

#include <poplar/CSRFunctions.hpp>
#include <poplar/CycleCount.hpp>
#include <poplar/RandomSeed.hpp>

namespace poplar {
namespace {

Graph onlyTile(Graph &graph, unsigned tile) { return graph.createVirtualGraph(tile, tile + 1); }

// The simulator's own bit, beside those of `$FP_ICTL`: that a half overflows as on a chip.
constexpr unsigned noInfinity = 1U << 31;

unsigned bitsOf(const FloatingPointBehaviour &it) {
  const auto bit = [](bool isOn, unsigned position) { return static_cast<unsigned>(isOn) << position; };
  return bit(it.inv, 0) | bit(it.div0, 1) | bit(it.oflo, 2) | bit(it.esr, 19) | bit(it.nanoo, 20);
}

} // namespace

Tensor cycleStamp(Graph &graph, program::Sequence &sequence, unsigned tile, const DebugContext &context) {
  Graph onTile = onlyTile(graph, tile);
  return ipusim::Calls(onTile, sequence, context).tensor("cycle_stamp", {});
}

Tensor cycleStamp(Graph &graph, program::Sequence &sequence, unsigned tile, SyncType sync,
                  const DebugContext &context) {
  return cycleStamp(graph, sequence, std::vector{tile}, sync, context)[0];
}

std::vector<Tensor> cycleStamp(Graph &graph, program::Sequence &sequence, const std::vector<unsigned> &tiles,
                               SyncType sync, const DebugContext &context) {
  sequence.add(program::Sync(sync, context));
  std::vector<Tensor> stamps;
  stamps.reserve(tiles.size());
  for (const unsigned tile : tiles) stamps.push_back(cycleStamp(graph, sequence, tile, context));
  return stamps;
}

Tensor cycleCount(Graph &graph, program::Sequence &sequence, unsigned tile, const DebugContext &context) {
  return cycleCount(graph, sequence, tile, SyncType::INTERNAL, context);
}

Tensor cycleCount(Graph &graph, program::Sequence &sequence, unsigned tile, SyncType sync,
                  const DebugContext &context) {
  program::Sequence timed;
  const Tensor start = cycleStamp(graph, timed, tile, sync, context);
  timed.add(sequence);
  timed.add(program::Sync(sync, context));
  Graph onTile = onlyTile(graph, tile);
  Tensor cycles = ipusim::Calls(onTile, timed, context).tensor("cycle_stamp", {start});
  sequence = std::move(timed);
  return cycles;
}

Tensor getAndModifyFloatingPointBehaviour(Graph &graph, program::Sequence &sequence,
                                          const FloatingPointBehaviour &clear, const FloatingPointBehaviour &set,
                                          const DebugContext &context) {
  const unsigned chosen = clear.nanoo || set.nanoo ? noInfinity : 0;
  return ipusim::Calls(graph, sequence, context).made("ChangeFloatControls", {bitsOf(clear), bitsOf(set) | chosen});
}

void setFloatingPointBehaviour(Graph &graph, program::Sequence &sequence, const FloatingPointBehaviour &behaviour,
                               const DebugContext &context) {
  getAndModifyFloatingPointBehaviour(graph, sequence, {}, behaviour, context);
}

void setFloatingPointBehaviour(Graph &graph, program::Sequence &sequence, const Tensor &behaviour,
                               const DebugContext &context) {
  ipusim::Calls(graph, sequence, context).task("RestoreFloatControls", {behaviour});
}

void setStochasticRounding(Graph &graph, program::Sequence &sequence, bool enable, const DebugContext &context) {
  getAndModifyFloatingPointBehaviour(graph, sequence, {false, false, false, true, false},
                                     {false, false, false, enable, false}, context);
}

Tensor getHwSeeds(Graph &graph, program::Sequence &sequence, const DebugContext &context) {
  return ipusim::Calls(graph, sequence, context).made("ReadGenerators", {});
}

void setHwSeeds(Graph &graph, const Tensor &seeds, program::Sequence &sequence, const DebugContext &context) {
  ipusim::Calls(graph, sequence, context).task("WriteGenerators", {seeds});
}

} // namespace poplar

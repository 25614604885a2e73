// The state of the workers' generators, as a tensor of `UNSIGNED_INT` with shape {tiles, workers, 4}.
#pragma once

#include <poplar/Graph.hpp>

namespace poplar {

Tensor getHwSeeds(Graph &graph, program::Sequence &sequence, const DebugContext &context = {});
void setHwSeeds(Graph &graph, const Tensor &seeds, program::Sequence &sequence, const DebugContext &context = {});

} // namespace poplar

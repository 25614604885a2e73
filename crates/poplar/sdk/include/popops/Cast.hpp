// Conversions. Floats become integers by truncating.
#pragma once

#include <poplar/Graph.hpp>
#include <poplar/Interval.hpp>
#include <poplar/Program.hpp>

#include <vector>

namespace popops {

poplar::Tensor cast(poplar::Graph &graph, const poplar::Tensor &src, const poplar::Type &dstType,
                    poplar::program::Sequence &prog, const poplar::DebugContext &context = {});
poplar::Tensor cast(poplar::Graph &graph, const poplar::Tensor &src, const poplar::Type &dstType,
                    const poplar::ComputeSet &computeSet, const poplar::DebugContext &context = {});
// Only a cast to `QUARTER` uses the `metadata`, which the result then shares.
poplar::Tensor cast(poplar::Graph &graph, const poplar::Tensor &src, const poplar::Type &dstType,
                    const poplar::Tensor &metadata, poplar::program::Sequence &prog,
                    const poplar::DebugContext &context = {});
poplar::Tensor cast(poplar::Graph &graph, const poplar::Tensor &src, const poplar::Type &dstType,
                    const poplar::Tensor &metadata, const poplar::ComputeSet &computeSet,
                    const poplar::DebugContext &context = {});

void castWithOutput(poplar::Graph &graph, const poplar::Tensor &src, const poplar::Tensor &dst,
                    poplar::program::Sequence &prog, const poplar::DebugContext &context = {});
poplar::program::Program cast(poplar::Graph &graph, const poplar::Tensor &src, const poplar::Tensor &dst,
                              const poplar::DebugContext &context = {});
void cast(poplar::Graph &graph, const poplar::Tensor &src, const poplar::Tensor &dst,
          const poplar::ComputeSet &computeSet, const poplar::DebugContext &context = {});

} // namespace popops

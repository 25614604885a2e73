// Random numbers, drawn on the tiles of `reference` and in its shape. The bits are not a chip's.
//
// With a `seed` of two `UNSIGNED_INT`s, the numbers follow from that and `seedModifier`, and the workers' generators
// are left as they were. With a null one, they come from those generators.
#pragma once

#include <poplar/Graph.hpp>
#include <poplar/Program.hpp>
#include <poputil/exceptions.hpp>

#include <cmath>
#include <cstdint>

namespace poprand {

// Both bounds are included.
poplar::Tensor uniform(poplar::Graph &graph, const poplar::Tensor *seed, std::uint32_t seedModifier,
                       const poplar::Tensor &reference, const poplar::Type &outType, double minVal, double maxVal,
                       poplar::program::Sequence &prog, const poplar::DebugContext &context = {});
poplar::Tensor logUniform(poplar::Graph &graph, const poplar::Tensor *seed, std::uint32_t seedModifier,
                          const poplar::Tensor &reference, const poplar::Type &outType, double minVal, double maxVal,
                          poplar::program::Sequence &prog, double base = M_E, const poplar::DebugContext &context = {});
poplar::Tensor bernoulli(poplar::Graph &graph, const poplar::Tensor *seed, std::uint32_t seedModifier,
                         const poplar::Tensor &reference, const poplar::Type &outType, double prob,
                         poplar::program::Sequence &prog, const poplar::DebugContext &context = {});
poplar::Tensor normal(poplar::Graph &graph, const poplar::Tensor *seed, std::uint32_t seedModifier,
                      const poplar::Tensor &reference, const poplar::Type &outType, double mean, double stdDev,
                      poplar::program::Sequence &prog, const poplar::DebugContext &context = {});
// Within `alpha` standard deviations of the mean.
poplar::Tensor truncatedNormal(poplar::Graph &graph, const poplar::Tensor *seed, std::uint32_t seedModifier,
                               const poplar::Tensor &reference, const poplar::Type &outType, double mean, double stdDev,
                               double alpha, poplar::program::Sequence &prog, const poplar::DebugContext &context = {});

// Keeps each element with `keepProbability`, and multiplies it by `scale`.
poplar::Tensor dropout(poplar::Graph &graph, const poplar::Tensor *seed, std::uint32_t seedModifier,
                       const poplar::Tensor &input, const poplar::Tensor &reference, double keepProbability,
                       double scale, poplar::program::Sequence &prog, const poplar::DebugContext &context = {});
// Unless `outputClonesRef`, the result lies as `input` does.
poplar::Tensor dropout(poplar::Graph &graph, const poplar::Tensor *seed, std::uint32_t seedModifier,
                       const poplar::Tensor &input, const poplar::Tensor &reference, double keepProbability,
                       double scale, bool outputClonesRef, poplar::program::Sequence &prog,
                       const poplar::DebugContext &context = {});
// The mask has the shape of `reference`, which broadcasts to that of `input`.
poplar::Tensor shapedDropout(poplar::Graph &graph, const poplar::Tensor *seed, std::uint32_t seedModifier,
                             const poplar::Tensor &input, const poplar::Tensor &reference, double keepProbability,
                             double scale, poplar::program::Sequence &prog, const poplar::DebugContext &context = {});

// Seeds the workers' generators, which stochastic rounding draws on too.
void setSeed(poplar::Graph &graph, const poplar::Tensor &masterSeed, std::uint32_t seedModifier,
             poplar::program::Sequence &prog, const poplar::DebugContext &context = {});

} // namespace poprand

// Tensors of `QUARTER_METADATA`, each of one element on the graph's first tile.
#pragma once

#include <poplar/Graph.hpp>
#include <poplar/Quarter.hpp>

namespace poplar {

Tensor createConstantMetadataTensor(Graph &graph, QuarterMetadata::Format format, int scale,
                                    const DebugContext &context = {});
Tensor createVariableMetadataTensor(Graph &graph, QuarterMetadata::Format format, int scale,
                                    const DebugContext &context = {});

} // namespace poplar

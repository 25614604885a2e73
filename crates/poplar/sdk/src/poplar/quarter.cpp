// Tensors of 8-bit floats. The simulator keeps which byte of metadata each has.
#include "client/internals.hpp"

#include <poplar/MetadataCreation.hpp>

namespace poplar {

using ipusim::Internals;
using ipusim::join;

QuarterMetadata::QuarterMetadata(Format format, int scale)
    : binary_((format == Format::F143 ? 0x80 : 0) | (scale & 0x3f)) {
  if (getScale() != scale) throw type_error(join("a scale is from -32 to 31, not ", scale));
}

Tensor createConstantMetadataTensor(Graph &graph, QuarterMetadata::Format format, int scale,
                                    const DebugContext &context) {
  Tensor metadata = graph.addConstant(QUARTER_METADATA, {}, QuarterMetadata(format, scale).getBinary(), context);
  graph.setTileMapping(metadata, 0);
  return metadata;
}

Tensor createVariableMetadataTensor(Graph &graph, QuarterMetadata::Format format, int scale,
                                    const DebugContext &context) {
  Tensor metadata = graph.addVariable(QUARTER_METADATA, {}, context);
  graph.setTileMapping(metadata, 0);
  graph.setInitialValue(metadata, QuarterMetadata(format, scale).getBinary());
  return metadata;
}

Tensor Tensor::getMetadata() const {
  if (!hasMetadata()) return {};
  Tensor metadata = Internals::tensor(state_->simulator, QUARTER_METADATA, {});
  state_->simulator->tell("Metadata", {metadata, *this});
  return metadata;
}

Tensor Tensor::reinterpret(const Type &type, const Tensor &metadata) const {
  if (!type.requiresMetadata() || !metadata.valid()) return reinterpret(type);
  if (ipusim::sizeOf(elementType()) != 1 || metadata.elementType() != QUARTER_METADATA || metadata.numElements() != 1)
    throw type_error("quarters are bytes, with one element of `quarter_metadata`");
  Tensor quarters = Internals::tensor(state_->simulator, type, shape());
  state_->simulator->tell("Quarters", {quarters, *this, metadata});
  return quarters;
}

} // namespace poplar

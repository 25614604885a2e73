// A sparse layer, as the table of calls plans it.
#pragma once

#include "popsparse/entries.hpp"

#include <popsparse/FullyConnectedParams.hpp>
#include <popsparse/MatMulParams.hpp>
#include <poputil/TensorMetaData.hpp>

// What weights remember of how they were made, since a product is not given their sizes.
class poputil::TensorMetaDataBase {
public:
  // For a dynamic pattern.
  std::optional<popsparse::dynamic::FullyConnectedParams> layer;
  bool isForProduct = false;
  // For a static one: its sizes, and its object of the class `sparse_tensor`.
  std::optional<popsparse::static_::MatMulParams> product;
  ipusim::Value weights;
};

namespace ipusim {

// A layer whose pattern is data.
class SparseLayer {
public:
  // Unless the options say otherwise, a product is planned for GradA too, and a layer is not.
  SparseLayer(const char *call, const popsparse::dynamic::FullyConnectedParams &params, bool isForProduct,
              const poplar::OptionFlags &options, const poplar::DebugContext &context);

  // These give an object of the class `sparse_tensor`.
  Value variable(const poplar::Graph &graph, poplar::Type type) const;
  Value view(const poplar::Graph &graph, const poplar::Tensor &metaInfo, const poplar::Tensor &values) const;

private:
  Shape shape_;
  std::size_t batch_;
  double density_;
  Calls::Named named_;
  poplar::DebugContext context_;
};

// The sparse operand of a static product, as the left one: `matrix`, or its transpose if it is on the right.
template <typename Matrix> Entries leftOperand(const popsparse::static_::MatMulParams &params, const Matrix &matrix) {
  if (params.isTransposed()) return Entries::of(matrix, {params.getK(), params.getM()}).transposed();
  return Entries::of(matrix, {params.getM(), params.getK()});
}

// An object of the class `sparse_tensor` that has the pattern of such an operand compiled in.
Value staticWeights(const char *call, const poplar::Graph &graph, poplar::Type type,
                    const popsparse::static_::MatMulParams &params, const Entries &left,
                    const poplar::OptionFlags &options, const poplar::DebugContext &context);

// One of the two tensors of such an object, `pattern` or `values`, as a vector.
poplar::Tensor sparsePart(const poplar::Graph &graph, const poplar::DebugContext &context, const Value &weights,
                          const char *name);

// A dense `[lines, batch]`, in the order that kernels for blocks of this `side` read it.
poplar::Tensor groupedOperand(const char *call, poplar::Graph &graph, poplar::Type type, std::size_t lines,
                              std::size_t batch, std::size_t side, const poplar::DebugContext &context);

// The matrix of an operand that must be one group of one.
poplar::Tensor onlyGroup(const char *call, const poplar::DebugContext &context, const char *what,
                         const poplar::Tensor &operand);

} // namespace ipusim

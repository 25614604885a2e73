// Views of a graph's variables.
#pragma once

#include <poplar/ArrayRef.hpp>
#include <poplar/Interval.hpp>
#include <poplar/Type.hpp>
#include <poplar/TypeConversion.hpp>
#include <poplar/VariableRef.hpp>
#include <poplar/exceptions.hpp>

#include <cstddef>
#include <iosfwd>
#include <memory>
#include <string>
#include <vector>

namespace ipusim {
struct TensorState;
} // namespace ipusim

namespace poplar {

enum class UpsampleMethod { REPEAT };

// A view that is out of bounds throws `index_error`.
class Tensor {
public:
  // Whether it views anything: one that was constructed by default does not.
  bool valid() const { return state_ != nullptr; }
  Type elementType() const;
  std::vector<std::size_t> shape() const;
  unsigned rank() const;
  std::size_t dim(unsigned dimension) const;
  std::size_t numElements() const;

  Tensor operator[](std::size_t index) const;
  Tensor index(ArrayRef<std::size_t> indices) const;
  Tensor slice(std::size_t begin, std::size_t end, unsigned dimension = 0) const;
  Tensor slice(const Interval &range, unsigned dimension = 0) const;
  Tensor slice(ArrayRef<std::size_t> begin, ArrayRef<std::size_t> end) const;
  std::vector<Tensor> slices(ArrayRef<Interval> ranges, unsigned dimension = 0) const;
  // Each result joins the slices of one list.
  std::vector<Tensor> slices(const std::vector<std::vector<Interval>> &ranges, unsigned dimension = 0) const;
  Tensor subSample(unsigned stride, unsigned dimension) const;
  Tensor reverse(unsigned dimension) const;

  Tensor reshape(ArrayRef<std::size_t> shape) const;
  Tensor reshapePartial(unsigned beginDimension, unsigned endDimension, ArrayRef<std::size_t> extents) const;
  Tensor flatten() const;
  Tensor flatten(unsigned beginDimension, unsigned endDimension) const;
  Tensor expand(ArrayRef<std::size_t> dimensions) const;
  Tensor squeeze(ArrayRef<std::size_t> dimensions) const;

  Tensor dimShuffle(ArrayRef<unsigned> permutation) const;
  Tensor dimShufflePartial(ArrayRef<unsigned> sources, ArrayRef<unsigned> destinations) const;
  Tensor dimRoll(unsigned source, unsigned destination = 0) const;
  Tensor transpose() const;

  // Repeats the whole dimension. `upsample` repeats each of its entries.
  Tensor broadcast(unsigned times, unsigned dimension) const;
  Tensor upsample(unsigned times, unsigned dimension, UpsampleMethod method) const;
  Tensor reinterpret(const Type &type) const;
  Tensor reinterpret(const Type &type, const Tensor &metadata) const;

  bool isContiguous() const;
  bool containsAliases() const;
  bool containsConstant() const;
  bool isParallelWriteable() const { return !containsAliases() && !containsConstant(); }
  bool intersectsWith(const Tensor &other) const;
  bool hasMetadata() const { return elementType().requiresMetadata(); }
  // The byte with the format and the scale of quarters. For other types it is not valid.
  Tensor getMetadata() const;
  // The runs of its flattened elements that are runs of one variable too.
  std::vector<Interval> getContiguousRegions() const;
  std::vector<VariableInterval> getVarRegions() const;

  // Gives the value of a constant whose elements are all alike, and returns whether it is one.
  template <typename T> bool getConstantValue(T *value) const {
    double number = 0;
    const bool isConstant = constantValue(number);
    if (isConstant) *value = static_cast<T>(number);
    return isConstant;
  }

  std::string shapeToString() const;
  std::string getDebugStr() const;
  std::ostream &output(std::ostream &out) const;
  void dump() const;

  // Whether both view the same elements in the same shape.
  bool operator==(const Tensor &other) const;
  bool operator!=(const Tensor &other) const { return !(*this == other); }

private:
  friend struct ipusim::Internals;
  bool constantValue(double &value) const;

  std::shared_ptr<const ipusim::TensorState> state_;
};

Tensor concat(ArrayRef<Tensor> tensors, unsigned dimension = 0);
Tensor concat(const Tensor &first, const Tensor &second, unsigned dimension = 0);
// Adds `slice`, which lacks the dimension, as its last entry.
Tensor append(const Tensor &tensor, const Tensor &slice, unsigned dimension = 0);

std::ostream &operator<<(std::ostream &out, const Tensor &tensor);

} // namespace poplar

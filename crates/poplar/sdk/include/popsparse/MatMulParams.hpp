// The sizes of a product of a sparse `[m, k]` and a dense `[k, n]`.
#pragma once

#include <popsparse/FullyConnectedParams.hpp>
#include <popsparse/SparsityParams.hpp>

namespace popsparse {
namespace dynamic {

class MatMulParams {
public:
  static MatMulParams createWithNzRatio(const SparsityParams &sparsity, double nzRatio, std::size_t groups,
                                        std::size_t m, std::size_t k, std::size_t n);
  static MatMulParams createWithNumNonZeroValues(const SparsityParams &sparsity, std::size_t numNonZeros,
                                                 std::size_t groups, std::size_t m, std::size_t k, std::size_t n);

  const SparsityParams &getSparsityParams() const { return layer_.getSparsityParams(); }
  double getNzRatio() const { return layer_.getNzRatio(); }
  std::size_t getNumNonZeroValues() const { return layer_.getNumNonZeroValues(); }
  std::size_t getNumGroups() const { return layer_.getNumGroups(); }
  std::size_t getM() const { return layer_.getOutputChannelsPerGroup(); }
  std::size_t getK() const { return layer_.getInputChannelsPerGroup(); }
  std::size_t getN() const { return layer_.getBatchSize(); }

  // The layer whose forward pass it is.
  const FullyConnectedParams &layer() const { return layer_; }

private:
  FullyConnectedParams layer_;
};

} // namespace dynamic

namespace static_ {

class MatMulParams {
public:
  static MatMulParams createForSparseDense(std::size_t groups, std::size_t m, std::size_t k, std::size_t n);
  // For a dense `[n, k]` times a sparse `[k, m]`, which is the transpose of that product.
  static MatMulParams createForDenseSparse(std::size_t groups, std::size_t n, std::size_t k, std::size_t m);

  std::size_t getNumGroups() const { return groups_; }
  std::size_t getM() const { return m_; }
  std::size_t getK() const { return k_; }
  std::size_t getN() const { return n_; }
  bool isTransposed() const { return isTransposed_; }

private:
  std::size_t groups_ = 0;
  std::size_t m_ = 0;
  std::size_t k_ = 0;
  std::size_t n_ = 0;
  bool isTransposed_ = false;
};

bool operator<(const MatMulParams &a, const MatMulParams &b);
inline bool operator!=(const MatMulParams &a, const MatMulParams &b) { return a < b || b < a; }
inline bool operator==(const MatMulParams &a, const MatMulParams &b) { return !(a != b); }
std::ostream &operator<<(std::ostream &out, const MatMulParams &params);

} // namespace static_
} // namespace popsparse

// Packs matrices as a layer's tensors hold them, and unpacks them.
#pragma once

#include <poplar/Interval.hpp>
#include <poplar/OptionFlags.hpp>
#include <poplar/Target.hpp>
#include <poplar/Type.hpp>
#include <popsparse/FullyConnected.hpp>
#include <popsparse/FullyConnectedParams.hpp>
#include <popsparse/MatMulParams.hpp>
#include <popsparse/SparseStorageFormats.hpp>

#include <memory>
#include <string>
#include <utility>
#include <vector>

namespace popsparse {
namespace dynamic {

// For the two tensors of a `SparseTensor`. Each entry of `metaInfo` fits an `unsigned short`.
template <typename T> struct SparsityDataImpl {
  std::vector<std::size_t> metaInfo;
  std::vector<T> nzValues;
};

class PartitionerImpl;

// `T` is `float` or `double`. Packing rounds values to the layer's type.
template <typename T> class Partitioner {
public:
  Partitioner(const FullyConnectedParams &params, const poplar::Type &type, const poplar::Target &target,
              const poplar::OptionFlags &options, PlanningCache *cache = nullptr, const std::string &name = "");
  Partitioner(const MatMulParams &params, const poplar::Type &type, const poplar::Target &target,
              const poplar::OptionFlags &options, PlanningCache *cache = nullptr, const std::string &name = "");

  SparsityDataImpl<T> createSparsityDataImpl(const COOMatrix<T> &matrix) const;
  SparsityDataImpl<T> createSparsityDataImpl(const CSRMatrix<T> &matrix) const;
  SparsityDataImpl<T> createSparsityDataImpl(const CSCMatrix<T> &matrix) const;

  COOMatrix<T> sparsityDataImplToCOOMatrix(const SparsityDataImpl<T> &data) const;
  CSRMatrix<T> sparsityDataImplToCSRMatrix(const SparsityDataImpl<T> &data) const;
  CSCMatrix<T> sparsityDataImplToCSCMatrix(const SparsityDataImpl<T> &data) const;

private:
  std::shared_ptr<const PartitionerImpl> impl_;
};

} // namespace dynamic

namespace static_ {

// For the one tensor of a `SparseTensor`.
template <typename T> struct SparsityDataImpl {
  SparsityDataImpl(std::vector<T> values) : nzValues(std::move(values)) {}

  std::vector<T> nzValues;
};

class PartitionerImpl;

// The first matrix that it packs fixes the pattern, which must be the one that the tensor was made with.
template <typename T> class Partitioner {
public:
  Partitioner(const MatMulParams &params, const poplar::Type &type, const poplar::Target &target,
              const poplar::OptionFlags &options, PlanningCache *cache = nullptr, const std::string &name = "");

  SparsityDataImpl<T> createSparsityDataImpl(const COOMatrix<T> &matrix) const;
  SparsityDataImpl<T> createSparsityDataImpl(const CSRMatrix<T> &matrix) const;
  SparsityDataImpl<T> createSparsityDataImpl(const CSCMatrix<T> &matrix) const;

  COOMatrix<T> sparsityDataImplToCOOMatrix(const SparsityDataImpl<T> &data) const;
  CSRMatrix<T> sparsityDataImplToCSRMatrix(const SparsityDataImpl<T> &data) const;
  CSCMatrix<T> sparsityDataImplToCSCMatrix(const SparsityDataImpl<T> &data) const;

private:
  std::shared_ptr<PartitionerImpl> impl_;
};

} // namespace static_
} // namespace popsparse

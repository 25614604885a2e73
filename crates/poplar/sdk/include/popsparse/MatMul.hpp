// A sparse matrix times a dense one. Dense tensors have a first dimension for the one group.
#pragma once

#include <poplar/Graph.hpp>
#include <popsparse/MatMulParams.hpp>
#include <popsparse/PlanningCache.hpp>
#include <popsparse/SparseStorageFormats.hpp>
#include <popsparse/SparseTensor.hpp>

namespace popsparse {
namespace dynamic {

SparseTensor createSparseDenseMatMulLHS(poplar::Graph &graph, const poplar::Type &type, const MatMulParams &params,
                                        const poplar::DebugContext &context = {},
                                        const poplar::OptionFlags &options = {}, PlanningCache *cache = nullptr);
poplar::Tensor createSparseDenseMatMulRHS(poplar::Graph &graph, const poplar::Type &type, const MatMulParams &params,
                                          const poplar::DebugContext &context = {},
                                          const poplar::OptionFlags &options = {}, PlanningCache *cache = nullptr);

poplar::Tensor sparseDenseMatMul(poplar::Graph &graph, const SparseTensor &lhs, const poplar::Tensor &rhs,
                                 poplar::program::Sequence &prog, bool transposeLHS = false, bool transposeRHS = false,
                                 const poplar::DebugContext &context = {}, const poplar::OptionFlags &options = {},
                                 PlanningCache *cache = nullptr);

} // namespace dynamic

// The pattern of the matrix is compiled in. Its values are not: fill them with what a `Partitioner` gives. `T` is
// `float` or `double`.
namespace static_ {

template <typename T>
SparseTensor createSparseDenseMatMulLHS(poplar::Graph &graph, const poplar::Type &type, const MatMulParams &params,
                                        const CSRMatrix<T> &matrix, const poplar::DebugContext &context = {},
                                        const poplar::OptionFlags &options = {}, PlanningCache *cache = nullptr);
template <typename T>
poplar::Tensor createSparseDenseMatMulRHS(poplar::Graph &graph, const poplar::Type &type, const MatMulParams &params,
                                          const CSRMatrix<T> &matrix, const poplar::DebugContext &context = {},
                                          const poplar::OptionFlags &options = {}, PlanningCache *cache = nullptr);

poplar::Tensor sparseDenseMatMul(poplar::Graph &graph, const SparseTensor &lhs, const poplar::Tensor &rhs,
                                 poplar::program::Sequence &prog, bool transposeLHS = false, bool transposeRHS = false,
                                 const poplar::DebugContext &context = {}, const poplar::OptionFlags &options = {},
                                 PlanningCache *cache = nullptr);

template <typename T>
poplar::Tensor createDenseSparseMatMulLHS(poplar::Graph &graph, const poplar::Type &type, const MatMulParams &params,
                                          const CSRMatrix<T> &matrix, const poplar::DebugContext &context = {},
                                          const poplar::OptionFlags &options = {}, PlanningCache *cache = nullptr);
template <typename T>
SparseTensor createDenseSparseMatMulRHS(poplar::Graph &graph, const poplar::Type &type, const MatMulParams &params,
                                        const CSRMatrix<T> &matrix, const poplar::DebugContext &context = {},
                                        const poplar::OptionFlags &options = {}, PlanningCache *cache = nullptr);

poplar::Tensor denseSparseMatMul(poplar::Graph &graph, const poplar::Tensor &lhs, const SparseTensor &rhs,
                                 poplar::program::Sequence &prog, bool transposeLHS = false, bool transposeRHS = false,
                                 const poplar::DebugContext &context = {}, const poplar::OptionFlags &options = {},
                                 PlanningCache *cache = nullptr);

} // namespace static_
} // namespace popsparse

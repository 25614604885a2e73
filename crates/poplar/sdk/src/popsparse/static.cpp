// Products whose pattern is compiled in. One with the sparse matrix on the right is the transpose of one with it on the
// left.
#include "popsparse/layer.hpp"

#include <popsparse/MatMul.hpp>

using namespace poplar;
using namespace ipusim;
using poplar::program::Sequence;

Value ipusim::staticWeights(const char *call, const Graph &graph, Type type,
                            const popsparse::static_::MatMulParams &params, const Entries &left,
                            const OptionFlags &flags, const DebugContext &context) {
  if (params.getNumGroups() != 1) refuse(call, context, join("a product has 1 group, not ", params.getNumGroups()));
  const Options options(call, flags,
                        {"availableMemoryProportion", "numBands", "nSplit", "verboseLogging", "enablePreprocessing"});
  const std::string name = context.getPathName().empty() ? "weights" : context.getPathName();
  const Shape shape{params.getM(), params.getK()};
  const Calls::Named named = {{"like", Value::variant("matrix", {shape, bytesOf(left.list)})},
                              {"static", true},
                              {"block", sideFor(left.block)},
                              options.memoryProportion()};
  return Calls(graph, context.getLocation()).value("sparse_variable", {name, type, shape, params.getN()}, named);
}

namespace popsparse::static_ {
namespace {

void checkSide(const char *call, const DebugContext &context, const MatMulParams &params, bool isOnTheRight) {
  if (params.isTransposed() != isOnTheRight)
    refuse(call, context, join("it needs parameters from `createFor", isOnTheRight ? "DenseSparse`" : "SparseDense`"));
}

template <typename T>
SparseTensor createSparse(const char *call, bool isOnTheRight, Graph &graph, Type type, const MatMulParams &params,
                          const CSRMatrix<T> &matrix, const DebugContext &context, const OptionFlags &options) {
  checkSide(call, context, params, isOnTheRight);
  const Value weights = staticWeights(call, graph, type, params, leftOperand(params, matrix), options, context);
  const poputil::TensorMetaData made(
      std::make_shared<poputil::TensorMetaDataBase>(poputil::TensorMetaDataBase{{}, false, params, weights}));
  return {sparsePart(graph, context, weights, "values"), made};
}

// It is `[k, n]`.
Tensor createDense(const char *call, bool isOnTheRight, Graph &graph, Type type, const MatMulParams &params,
                   const Block &matrix, const DebugContext &context) {
  checkSide(call, context, params, isOnTheRight);
  return groupedOperand(call, graph, type, params.getK(), params.getN(), sideFor(matrix.blockDimensions), context);
}

// The left operand that `sparse` was planned as, or its transpose, times the matrix `dense`.
Tensor multiply(const char *call, bool isOnTheRight, Graph &graph, const SparseTensor &sparse, bool transposes,
                const Tensor &dense, Sequence &prog, const DebugContext &context) {
  const poputil::TensorMetaDataBase *made = sparse.getOpMetaData().getData();
  if (made == nullptr || !made->product)
    refuse(call, context, "the sparse operand lacks the meta-data that it was created with");
  checkSide(call, context, *made->product, isOnTheRight);
  Calls calls(graph, prog, context);
  const Value weights = calls.member("sparse_tensor", "with_values", {made->weights, sparse.getNzValuesTensor()});
  return calls.tensor(transposes ? "sparse_grad_a" : "sparse_matmul", {weights, dense});
}

auto fieldsOf(const MatMulParams &params) {
  return std::make_tuple(params.getNumGroups(), params.getM(), params.getK(), params.getN(), params.isTransposed());
}

} // namespace

MatMulParams MatMulParams::createForSparseDense(std::size_t groups, std::size_t m, std::size_t k, std::size_t n) {
  MatMulParams params;
  params.groups_ = groups;
  params.m_ = m;
  params.k_ = k;
  params.n_ = n;
  return params;
}

MatMulParams MatMulParams::createForDenseSparse(std::size_t groups, std::size_t n, std::size_t k, std::size_t m) {
  MatMulParams params = createForSparseDense(groups, m, k, n);
  params.isTransposed_ = true;
  return params;
}

bool operator<(const MatMulParams &a, const MatMulParams &b) { return fieldsOf(a) < fieldsOf(b); }

std::ostream &operator<<(std::ostream &out, const MatMulParams &params) {
  if (params.isTransposed())
    return out << "dense " << listed(Shape{params.getN(), params.getK()}) << " times sparse "
               << listed(Shape{params.getK(), params.getM()});
  return out << "sparse " << listed(Shape{params.getM(), params.getK()}) << " times dense "
             << listed(Shape{params.getK(), params.getN()});
}

#define IPUSIM_CREATOR(T)                                                                                              \
  (Graph & graph, const Type &type, const MatMulParams &params, const CSRMatrix<T> &matrix,                            \
   const DebugContext &context, [[maybe_unused]] const OptionFlags &options, PlanningCache *)

template <typename T> SparseTensor createSparseDenseMatMulLHS IPUSIM_CREATOR(T) {
  return createSparse(__func__, false, graph, type, params, matrix, context, options);
}

template <typename T> Tensor createSparseDenseMatMulRHS IPUSIM_CREATOR(T) {
  return createDense(__func__, false, graph, type, params, matrix, context).expand({0});
}

template <typename T> Tensor createDenseSparseMatMulLHS IPUSIM_CREATOR(T) {
  return createDense(__func__, true, graph, type, params, matrix, context).transpose().expand({0});
}

template <typename T> SparseTensor createDenseSparseMatMulRHS IPUSIM_CREATOR(T) {
  return createSparse(__func__, true, graph, type, params, matrix, context, options);
}

template SparseTensor createSparseDenseMatMulLHS IPUSIM_CREATOR(float);
template SparseTensor createSparseDenseMatMulLHS IPUSIM_CREATOR(double);
template Tensor createSparseDenseMatMulRHS IPUSIM_CREATOR(float);
template Tensor createSparseDenseMatMulRHS IPUSIM_CREATOR(double);
template Tensor createDenseSparseMatMulLHS IPUSIM_CREATOR(float);
template Tensor createDenseSparseMatMulLHS IPUSIM_CREATOR(double);
template SparseTensor createDenseSparseMatMulRHS IPUSIM_CREATOR(float);
template SparseTensor createDenseSparseMatMulRHS IPUSIM_CREATOR(double);
#undef IPUSIM_CREATOR

Tensor sparseDenseMatMul(Graph &graph, const SparseTensor &lhs, const Tensor &rhs, Sequence &prog, bool transposeLHS,
                         bool transposeRHS, const DebugContext &context, const OptionFlags &, PlanningCache *) {
  const Tensor dense = onlyGroup(__func__, context, "rhs", rhs);
  return multiply(__func__, false, graph, lhs, transposeLHS, transposeRHS ? dense.transpose() : dense, prog, context)
      .expand({0});
}

Tensor denseSparseMatMul(Graph &graph, const Tensor &lhs, const SparseTensor &rhs, Sequence &prog, bool transposeLHS,
                         bool transposeRHS, const DebugContext &context, const OptionFlags &, PlanningCache *) {
  const Tensor dense = onlyGroup(__func__, context, "lhs", lhs);
  return multiply(__func__, true, graph, rhs, transposeRHS, transposeLHS ? dense : dense.transpose(), prog, context)
      .transpose()
      .expand({0});
}

} // namespace popsparse::static_

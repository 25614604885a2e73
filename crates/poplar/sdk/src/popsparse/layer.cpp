#include "popsparse/layer.hpp"

#include <popsparse/FullyConnected.hpp>
#include <popsparse/MatMul.hpp>

#include <cfloat>

using namespace poplar;
using namespace ipusim;
using poplar::program::Sequence;

namespace ipusim {

SparseLayer::SparseLayer(const char *call, const popsparse::dynamic::FullyConnectedParams &params, bool isForProduct,
                         const OptionFlags &flags, const DebugContext &context)
    : shape_{params.getOutputChannels(), params.getInputChannels()}, batch_(params.getBatchSize()), context_(context) {
  if (params.getNumGroups() != 1) refuse(call, context, join("a layer has 1 group, not ", params.getNumGroups()));
  const auto block = params.getSparsityParams().blockDimensions;
  if (block[0] == 0 || block[1] == 0 || shape_[0] % block[0] != 0 || shape_[1] % block[1] != 0)
    refuse(call, context, join("weights of shape ", listed(shape_), " do not divide into blocks of ", listed(block)));
  // Every plan serves all three passes and any pattern, with float partials. So some of these have no effect.
  const Options options(call, flags,
                        {"availableMemoryProportion", "sharedBuckets", "doGradAPass", "doGradWPass", "partialsType",
                         "metaInfoBucketOversizeProportion", "enableStructuredRearrangements", "planConstraints",
                         "partitioner.optimiseForSpeed", "partitioner.forceBucketSpills",
                         "partitioner.useActualWorkerSplitCosts"});
  options.floatType("partialsType");
  named_ = {options.memoryProportion(),
            {"block", sideFor(block)},
            {"shared_buckets", options.flag("sharedBuckets", true)},
            {"do_grad_a_pass", options.flag("doGradAPass", isForProduct)},
            {"do_grad_w_pass", options.flag("doGradWPass", false)}};

  // A program that rounds the ratio up for itself may come to one block more, unless there is nothing to round.
  const double ratio = params.getNzRatio();
  const double blocks = std::max<std::size_t>(product(shape_) / (block[0] * block[1]), 1);
  const double stored = std::ceil(ratio * blocks * (1 - 4 * DBL_EPSILON));
  const bool isExact = float(ratio) == ratio && stored == ratio * blocks;
  density_ = std::min(1.0, (stored + !isExact) / blocks);
}

Value SparseLayer::variable(const Graph &graph, Type type) const {
  const std::string name = context_.getPathName().empty() ? "weights" : context_.getPathName();
  return Calls(graph, context_.getLocation()).value("sparse_variable", {name, type, shape_, batch_, density_}, named_);
}

Value SparseLayer::view(const Graph &graph, const Tensor &metaInfo, const Tensor &values) const {
  return Calls(graph, context_).value("sparse_view", {metaInfo, values, shape_, batch_, density_}, named_);
}

Tensor sparsePart(const Graph &graph, const DebugContext &context, const Value &weights, const char *name) {
  return Calls::tensorIn(Calls(graph, context).member("sparse_tensor", name, {weights})).flatten();
}

Tensor groupedOperand(const char *call, Graph &graph, Type type, std::size_t lines, std::size_t batch, std::size_t side,
                      const DebugContext &context) {
  if (lines % side != 0) refuse(call, context, join(lines, " columns do not divide into blocks of ", side));
  const Tensor grouped = graph.addVariable(type, {lines / side, batch, side}, context);
  if (side == 1) poputil::mapTensorLinearly(graph, grouped);
  else poputil::mapTensorLinearly(graph, grouped, 0, 4 * side);
  return grouped.dimShuffle({0, 2, 1}).reshape({lines, batch});
}

Tensor onlyGroup(const char *call, const DebugContext &context, const char *what, const Tensor &operand) {
  if (operand.rank() != 3 || operand.dim(0) != 1)
    refuse(call, context,
           join('`', what, "` has shape ", listed(operand.shape()), ", but must be one group of a matrix"));
  return operand[0];
}

} // namespace ipusim

namespace popsparse::dynamic {
namespace {

SparseTensor createWeights(const char *call, Graph &graph, Type type, const FullyConnectedParams &params,
                           bool isForProduct, const DebugContext &context, const OptionFlags &options) {
  const Value weights = SparseLayer(call, params, isForProduct, options, context).variable(graph, type);
  const poputil::TensorMetaData made(
      std::make_shared<poputil::TensorMetaDataBase>(poputil::TensorMetaDataBase{params, isForProduct, {}, {}}));
  return {sparsePart(graph, context, weights, "pattern"), sparsePart(graph, context, weights, "values"), made};
}

// ipusim has the batch last. `pass` takes `channels` for each sample.
Tensor densePass(const char *call, const char *pass, Graph &graph, const SparseTensor &weights, const Tensor &dense,
                 std::size_t channels, const FullyConnectedParams &params, Sequence &prog, const DebugContext &context,
                 const OptionFlags &options) {
  const poputil::TensorMetaDataBase *made = weights.getOpMetaData().getData();
  const SparseLayer layer(call, params, made != nullptr && made->isForProduct, options, context);
  checkShape(call, context, "the dense operand", dense, {params.getBatchSize(), channels});
  const Value view = layer.view(graph, weights.getMetaInfoTensor(), weights.getNzValuesTensor());
  return Calls(graph, prog, context).tensor(pass, {view, dense.transpose()}).transpose();
}

auto fieldsOf(const FullyConnectedParams &params) {
  return std::make_tuple(params.getSparsityParams().blockDimensions, params.getNzRatio(), params.getBatchSize(),
                         params.getNumGroups(), params.getInputChannels(), params.getOutputChannels());
}

} // namespace

FullyConnectedParams FullyConnectedParams::createWithNzRatio(const SparsityParams &sparsity, double nzRatio,
                                                             std::size_t batchSize, std::size_t numGroups,
                                                             std::size_t inputChannels, std::size_t outputChannels) {
  if (!(nzRatio >= 0 && nzRatio <= 1))
    throw poputil::poplibs_error(
        join("the share of a layer's weights that is stored is ", nzRatio, ", not from 0 to 1"));
  FullyConnectedParams params;
  params.sparsity_ = sparsity;
  params.ratio_ = nzRatio;
  params.batch_ = batchSize;
  params.groups_ = numGroups;
  params.inputs_ = inputChannels;
  params.outputs_ = outputChannels;
  return params;
}

FullyConnectedParams FullyConnectedParams::createWithNumNonZeroValues(const SparsityParams &sparsity,
                                                                      std::size_t numNonZeros, std::size_t batchSize,
                                                                      std::size_t numGroups, std::size_t inputChannels,
                                                                      std::size_t outputChannels) {
  const double ratio = double(numNonZeros) / std::max<std::size_t>(numGroups * inputChannels * outputChannels, 1);
  return createWithNzRatio(sparsity, ratio, batchSize, numGroups, inputChannels, outputChannels);
}

std::size_t FullyConnectedParams::getNumNonZeroValues() const {
  // A whole number may come out a little above itself.
  return std::ceil(ratio_ * double(groups_ * inputs_ * outputs_) * (1 - 4 * DBL_EPSILON));
}

MatMulParams MatMulParams::createWithNzRatio(const SparsityParams &sparsity, double nzRatio, std::size_t groups,
                                             std::size_t m, std::size_t k, std::size_t n) {
  MatMulParams params;
  params.layer_ = FullyConnectedParams::createWithNzRatio(sparsity, nzRatio, n, groups, k, m);
  return params;
}

MatMulParams MatMulParams::createWithNumNonZeroValues(const SparsityParams &sparsity, std::size_t numNonZeros,
                                                      std::size_t groups, std::size_t m, std::size_t k, std::size_t n) {
  MatMulParams params;
  params.layer_ = FullyConnectedParams::createWithNumNonZeroValues(sparsity, numNonZeros, n, groups, k, m);
  return params;
}

bool operator<(const FullyConnectedParams &a, const FullyConnectedParams &b) { return fieldsOf(a) < fieldsOf(b); }

std::ostream &operator<<(std::ostream &out, const SparsityType &type) {
  return out << (type == SparsityType::Element ? "Element" : "Block");
}

std::ostream &operator<<(std::ostream &out, const SparsityParams &params) {
  return out << params.type << listed(params.blockDimensions);
}

std::ostream &operator<<(std::ostream &out, const FullyConnectedParams &params) {
  return out << params.getInputChannels() << " inputs, " << params.getOutputChannels() << " outputs, a batch of "
             << params.getBatchSize() << ", and " << params.getNumNonZeroValues() << " weights";
}

#define IPUSIM_REST const DebugContext &context, const OptionFlags &options, PlanningCache *

SparseTensor createFullyConnectedWeights(Graph &graph, const Type &type, const FullyConnectedParams &params,
                                         IPUSIM_REST) {
  return createWeights(__func__, graph, type, params, false, context, options);
}

Tensor createFullyConnectedInput(Graph &graph, const Type &type, const FullyConnectedParams &params, IPUSIM_REST) {
  const SparseLayer checked(__func__, params, false, options, context);
  const std::size_t side = sideFor(params.getSparsityParams().blockDimensions);
  return groupedOperand(__func__, graph, type, params.getInputChannels(), params.getBatchSize(), side, context)
      .transpose();
}

Tensor fullyConnectedFwd(Graph &graph, const SparseTensor &weights, const Tensor &activations,
                         const FullyConnectedParams &params, Sequence &prog, IPUSIM_REST) {
  return densePass(__func__, "sparse_matmul", graph, weights, activations, params.getInputChannels(), params, prog,
                   context, options);
}

Tensor fullyConnectedGradA(Graph &graph, const SparseTensor &weights, const Tensor &gradients,
                           const FullyConnectedParams &params, Sequence &prog, IPUSIM_REST) {
  return densePass(__func__, "sparse_grad_a", graph, weights, gradients, params.getOutputChannels(), params, prog,
                   context, options);
}

Tensor fullyConnectedSparseGradW(Graph &graph, const Tensor &metaInfo, const Tensor &gradients,
                                 const Tensor &activations, const FullyConnectedParams &params, Sequence &prog,
                                 IPUSIM_REST) {
  const SparseLayer layer(__func__, params, false, options, context);
  checkShape(__func__, context, "gradients", gradients, {params.getBatchSize(), params.getOutputChannels()});
  checkShape(__func__, context, "activations", activations, {params.getBatchSize(), params.getInputChannels()});
  // This pass reads no weights, so any scalar of their type stands for them.
  const Tensor unread = graph.addConstant(gradients.elementType(), {}, 0, context);
  graph.setTileMapping(unread, 0);
  const Value pattern = layer.view(graph, metaInfo, unread);
  Calls calls(graph, prog, context);
  return sparsePart(graph, context,
                    calls.value("sparse_grad_w", {pattern, gradients.transpose(), activations.transpose()}), "values");
}

SparseTensor createSparseDenseMatMulLHS(Graph &graph, const Type &type, const MatMulParams &params, IPUSIM_REST) {
  return createWeights(__func__, graph, type, params.layer(), true, context, options);
}

Tensor createSparseDenseMatMulRHS(Graph &graph, const Type &type, const MatMulParams &params, IPUSIM_REST) {
  return createFullyConnectedInput(graph, type, params.layer(), context, options).transpose().expand({0});
}

Tensor sparseDenseMatMul(Graph &graph, const SparseTensor &lhs, const Tensor &rhs, Sequence &prog, bool transposeLHS,
                         bool transposeRHS, IPUSIM_REST) {
  const poputil::TensorMetaDataBase *sizes = lhs.getOpMetaData().getData();
  if (sizes == nullptr || !sizes->layer)
    refuse(__func__, context, "`lhs` lacks the meta-data that `createSparseDenseMatMulLHS` gives");
  const FullyConnectedParams &layer = *sizes->layer;
  const Tensor matrix = onlyGroup(__func__, context, "rhs", rhs);
  const Tensor samples = transposeRHS ? matrix : matrix.transpose();
  const Tensor result = transposeLHS ? fullyConnectedGradA(graph, lhs, samples, layer, prog, context, options)
                                     : fullyConnectedFwd(graph, lhs, samples, layer, prog, context, options);
  return result.transpose().expand({0});
}

#undef IPUSIM_REST

} // namespace popsparse::dynamic

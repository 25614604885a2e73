// poplin's products, popnn's activations and losses, and popsparse's layer.
#include "trial.hpp"

#include <poplin/MatMul.hpp>
#include <popnn/LogSoftmax.hpp>
#include <popnn/Loss.hpp>
#include <popnn/NonLinearity.hpp>
#include <popsparse/FullyConnected.hpp>
#include <popsparse/MatMul.hpp>
#include <popsparse/SparsePartitioner.hpp>

using namespace poplar;
using popnn::NonLinearityType;

// Of as many groups of `[m, k]` and `[k, n]` as there are.
static Values product(const Values &a, const Values &b, std::size_t m, std::size_t k, std::size_t n) {
  return tabulate(a.size() / k * n, [&](std::size_t at) {
    double sum = 0;
    for (std::size_t term = 0; term < k; ++term) sum += a[at / n * k + term] * b[(at / n / m * k + term) * n + at % n];
    return sum;
  });
}

static Values transposed(const Values &matrix, std::size_t rows) {
  return tabulate(matrix.size(),
                  [&](std::size_t at) { return matrix[at % rows * (matrix.size() / rows) + at / rows]; });
}

static void products(Trial &trial, Graph &graph, program::Sequence &prog) {
  poplin::matmul::PlanningCache cache;
  const OptionFlags options = {
      {"partialsType", "half"}, {"availableMemoryProportion", "0"}, {"fullyConnectedPass", "NONE"}};
  const Shape aShape = {2, 5, 7}, bShape = {2, 7, 3};
  const Values as = scattered(70), bs = scattered(42, 1), cs = product(as, bs, 5, 7, 3);
  const Tensor a =
      trial.holding(poplin::createMatMulGroupedInputLHS(graph, HALF, HALF, aShape, bShape, "a", options, &cache), as);
  const Tensor b =
      trial.holding(poplin::createMatMulGroupedInputRHS(graph, HALF, HALF, aShape, bShape, "b", options, &cache), bs);
  const Tensor c = poplin::matMulGrouped(graph, a, b, prog, HALF, "c", options, &cache);
  EXPECT(c, {2, 5, 3}, cs);
  poplin::matMulGroupedAcc(graph, c, trial.input(HALF, {}, {-3}), a, b, prog);
  EXPECT(c, {2, 5, 3}, tabulate(30, [&](std::size_t at) { return -2 * cs[at]; }));
  Tensor out = poplin::createMatMulOutput(graph, HALF, FLOAT, {5, 7}, {7, 3}, "out");
  poplin::matMulWithOutput(graph, a[0], poplin::preArrangeMatMulInputRHS(graph, {5, 7}, b[0], prog), out, prog);
  EXPECT(out, {5, 3}, Values(cs.begin(), cs.begin() + 15));

  // No half holds this sum.
  const Tensor large = trial.input(HALF, {1, 2}, {1024, 1});
  EXPECT(poplin::matMul(graph, large, large.transpose(), prog, FLOAT), {1, 1}, {1024 * 1024 + 1});
  std::ostringstream plan;
  poplin::matMulReportPlan(plan, graph, HALF, HALF, {64, 64}, {64, 64});
  CHECK(plan.str().find("k=") != std::string::npos);
  CHECK_REFUSED("[m, k]", poplin::matMul(graph, a, b, prog));
  CHECK_THROWS(invalid_option, "double", poplin::matmulValidateOptions({{"partialsType", "double"}}));
}

static void activations(Trial &trial, Graph &graph, program::Sequence &prog) {
  struct Case {
    NonLinearityType type;
    bool slopeIsOfInput;
    double (*function)(double);
  };
  const Case cases[] = {
      {NonLinearityType::SIGMOID, false, [](double x) { return 1 / (1 + std::exp(-x)); }},
      {NonLinearityType::RELU, false, [](double x) { return std::max(x, 0.0); }},
      {NonLinearityType::TANH, false, [](double x) { return std::tanh(x); }},
      {NonLinearityType::HARD_SIGMOID, true, [](double x) { return std::min(1.0, std::max(0.0, 0.2 * x + 0.5)); }},
      {NonLinearityType::SWISH, true, [](double x) { return x / (1 + std::exp(-x)); }},
      {NonLinearityType::GELU_ERF, true, [](double x) { return x * std::erfc(-x / std::sqrt(2)) / 2; }},
      {NonLinearityType::GELU, true,
       [](double x) { return x * (1 + std::tanh(0.7978845608 * (x + 0.044715 * x * x * x))) / 2; }},
  };
  const Values xs = {-3, -0.5, 0.25, 1, 2, 4}, gradients = {1, 2, -1, 0.5, 3, -2};
  for (const Type type : {FLOAT, HALF}) {
    const double tolerance = type == FLOAT ? 1e-5 : 4e-3;
    const Tensor x = trial.input(type, {2, 3}, xs);
    const Tensor gradient = trial.input(type, {2, 3}, gradients);
    for (const Case &one : cases) {
      const Values ys = tabulate(6, [&](std::size_t at) { return one.function(xs[at]); });
      const Tensor y = poputil::duplicate(graph, x, prog);
      popnn::nonLinearityInPlace(graph, one.type, y, prog);
      EXPECT(y, {2, 3}, ys, tolerance);
      EXPECT(popnn::nonLinearity(graph, one.type, x, prog), {2, 3}, ys, tolerance);
      const auto slope = [&](std::size_t at) {
        return (one.function(xs[at] + 1e-6) - one.function(xs[at] - 1e-6)) / 2e-6;
      };
      EXPECT(popnn::nonLinearityInputGradient(graph, one.type, one.slopeIsOfInput ? x : y, gradient, prog), {2, 3},
             tabulate(6, [&](std::size_t at) { return gradients[at] * slope(at); }), tolerance);
    }

    const auto share = [&](std::size_t at) {
      const std::size_t first = at / 3 * 3;
      return std::exp(xs[at]) / (std::exp(xs[first]) + std::exp(xs[first + 1]) + std::exp(xs[first + 2]));
    };
    const Tensor shares = popnn::softmax(graph, x, prog);
    EXPECT(shares, {2, 3}, tabulate(6, share), tolerance);
    EXPECT(popnn::logSoftmax(graph, x, prog), {2, 3}, tabulate(6, [&](std::size_t at) { return std::log(share(at)); }),
           tolerance);
    float scaling = 0;
    const Tensor scaled = popnn::scaledSoftmaxStable(graph, x, scaling, prog);
    EXPECT(scaled, {2, 3}, tabulate(6, [&](std::size_t at) { return scaling * share(at); }), tolerance);
    const auto throughSoftmax = [&](std::size_t at) {
      double sum = 0;
      for (std::size_t other = at / 3 * 3; other < at / 3 * 3 + 3; ++other)
        sum += gradients[other] * share(other) * ((other == at) - share(at));
      return sum;
    };
    EXPECT(popnn::nonLinearityInputGradient(graph, NonLinearityType::SOFTMAX, shares, gradient, prog), {2, 3},
           tabulate(6, throughSoftmax), tolerance);
  }
}

static void losses(Trial &trial, Graph &graph, program::Sequence &prog) {
  const Tensor outputs = trial.input(FLOAT, {3, 2}, {0.25, 0.75, 0.5, 0.5, 1, 0});
  const Tensor labels = trial.input(UNSIGNED_INT, {3}, {1, 1, MASKED_LABEL_CODE});
  const Tensor loss = trial.input(FLOAT, {3}, {0});
  const Tensor deltas = trial.input(FLOAT, {3, 2}, {0});
  const Tensor correct = trial.input(UNSIGNED_INT, {1}, {10});
  prog.add(popnn::calcLoss(graph, outputs, labels, loss, deltas, correct, popnn::CROSS_ENTROPY_LOSS));
  EXPECT(loss, {3}, {-std::log(0.75), std::log(2), 0}, 1e-6);
  EXPECT(deltas, {3, 2}, {0.25, -0.25, 0.5, -0.5, 0, 0});
  EXPECT(correct, {1}, {11});
  prog.add(popnn::calcLoss(graph, outputs, labels, loss, deltas, popnn::SUM_SQUARED_LOSS));
  EXPECT(loss, {3}, {0.0625, 0.25, 0.5});
  prog.add(popnn::calcLoss(graph, outputs, labels, loss, deltas, trial.input(FLOAT, {}, {8}),
                           trial.input(FLOAT, {}, {2}), popnn::CROSS_ENTROPY_LOSS));
  EXPECT(loss, {3}, {-std::log(0.375), std::log(4), 0}, 1e-6);
  EXPECT(deltas, {3, 2}, {1, -5, 2, -6, 0, 0});
  EXPECT(popnn::argMax(graph, outputs, prog), {3}, {1, 0, 0});
  Tensor columns;
  EXPECT(popnn::topK(graph, outputs.transpose(), columns, 2, true, prog), {2, 1, 2}, {1, 0.5, 0.75, 0.5});
  EXPECT(columns, {2, 1, 2}, {2, 1, 0, 1});
  const std::pair<Tensor, Tensor> least = popnn::minAndArgMin(graph, outputs, prog);
  EXPECT(least.first, {3}, {0.25, 0.5, 0});
  EXPECT(least.second, {3}, {0, 0, 1});
}

static void sparseLayer(Type type, const OptionFlags &options) {
  using namespace popsparse::dynamic;
  const std::size_t batch = 6, inputs = 40, outputs = 24;
  Trial trial;
  Graph &graph = trial.graph;
  program::Sequence &prog = trial.prog;

  // The first rows are crowded, so that entries spill.
  popsparse::CSRMatrix<float> matrix;
  Values dense(outputs * inputs);
  for (std::size_t at = 0; at < dense.size(); ++at) {
    if (at % inputs == 0) matrix.rowIndices.push_back(matrix.nzValues.size());
    if (at >= 2 * inputs && at % 17 != 3) continue;
    matrix.nzValues.push_back(dense[at] = at % 5 - 2.0);
    matrix.columnIndices.push_back(at % inputs);
  }
  matrix.rowIndices.push_back(matrix.nzValues.size());
  const auto params =
      FullyConnectedParams::createWithNumNonZeroValues({}, matrix.nzValues.size(), batch, 1, inputs, outputs);
  CHECK(params.getNumNonZeroValues() == matrix.nzValues.size());
  const Partitioner<float> partitioner(params, type, graph.getTarget(), options);
  SparsityDataImpl<float> data = partitioner.createSparsityDataImpl(matrix);
  const popsparse::CSCMatrix<float> byColumn = partitioner.sparsityDataImplToCSCMatrix(data);
  CHECK(partitioner.createSparsityDataImpl(byColumn).metaInfo == data.metaInfo);
  const popsparse::CSRMatrix<float> back = partitioner.sparsityDataImplToCSRMatrix(data);
  CHECK(back.nzValues == matrix.nzValues && back.rowIndices == matrix.rowIndices &&
        back.columnIndices == matrix.columnIndices);

  const SparseTensor weights = createFullyConnectedWeights(graph, type, params, "weights", options);
  trial.holding(weights.getMetaInfoTensor(), Values(data.metaInfo.begin(), data.metaInfo.end()));
  trial.holding(weights.getNzValuesTensor(), Values(data.nzValues.begin(), data.nzValues.end()));
  const Values xs = scattered(batch * inputs), gs = scattered(batch * outputs, 1);
  const Tensor x = trial.holding(createFullyConnectedInput(graph, type, params, "x", options), xs);
  const Tensor g = trial.input(type, {batch, outputs}, gs);
  const Values ys = product(xs, transposed(dense, outputs), batch, inputs, outputs);
  EXPECT(fullyConnectedFwd(graph, weights, x, params, prog, "", options), {batch, outputs}, ys);
  EXPECT(fullyConnectedGradA(graph, weights, g, params, prog, "", options), {batch, inputs},
         product(gs, dense, batch, outputs, inputs));
  EXPECT(sparseDenseMatMul(graph, weights, x.expand({0}), prog, false, true, "", options), {1, outputs, batch},
         transposed(ys, batch));
  const Tensor gradient =
      fullyConnectedSparseGradW(graph, weights.getMetaInfoTensor(), g, x, params, prog, "", options);
  graph.createHostRead("gradient", gradient);
  CHECK_REFUSED("sparse weights",
                fullyConnectedFwd(graph, {weights.getMetaInfoTensor(), x}, x, params, prog, "", options));

  Engine engine = trial.run();
  const Values values = trial.read(engine, "gradient", type, gradient.numElements());
  data.nzValues.assign(values.begin(), values.end());
  const popsparse::COOMatrix<float> entries = partitioner.sparsityDataImplToCOOMatrix(data);
  const Values all = product(transposed(gs, batch), xs, outputs, batch, inputs);
  const auto wanted = [&](std::size_t at) { return all[entries.rowIndices[at] * inputs + entries.columnIndices[at]]; };
  CHECK(Values(entries.nzValues.begin(), entries.nzValues.end()) == tabulate(matrix.nzValues.size(), wanted));
}

int main() {
  for (const auto part : {products, activations, losses}) {
    Trial trial(4);
    part(trial, trial.graph, trial.prog);
    trial.run();
  }
  sparseLayer(FLOAT, {{"doGradAPass", "true"}, {"doGradWPass", "true"}});
  sparseLayer(HALF, {{"sharedBuckets", "false"}});
  return check::failures();
}

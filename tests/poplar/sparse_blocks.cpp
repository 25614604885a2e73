// popsparse's blocks and static patterns.
#include "trial.hpp"

#include <popsparse/FullyConnected.hpp>
#include <popsparse/MatMul.hpp>
#include <popsparse/SparsePartitioner.hpp>

#include <numeric>

using namespace poplar;
using namespace popsparse;

static const std::size_t rows = 48, columns = 96, batch = 6;

// About a third of the blocks, both compressed and as all the elements.
struct Weights {
  explicit Weights(Block::Dimensions block) : matrix(block), dense(rows * columns) {
    for (std::size_t top = 0; top < rows; top += block[0]) {
      matrix.rowIndices.push_back(matrix.nzValues.size());
      for (std::size_t left = 0; left < columns; left += block[1]) {
        if ((top / block[0] * 2 + left / block[1]) % 7 > 1) continue;
        matrix.columnIndices.push_back(left);
        for (std::size_t within = 0; within < matrix.getBlockSize(); ++within) {
          const std::size_t at = (top + within / block[1]) * columns + left + within % block[1];
          matrix.nzValues.push_back(dense[at] = at % 5 - 2.0);
        }
      }
    }
    matrix.rowIndices.push_back(matrix.nzValues.size());
  }

  // Times `[columns, batch]`.
  Values times(const Values &s) const {
    return tabulate(rows * batch, [&](std::size_t at) {
      double sum = 0;
      for (std::size_t y = 0; y < columns; ++y) sum += dense[at / batch * columns + y] * s[y * batch + at % batch];
      return sum;
    });
  }

  // The transpose times `[rows, batch]`.
  Values transposeTimes(const Values &q) const {
    return tabulate(columns * batch, [&](std::size_t at) {
      double sum = 0;
      for (std::size_t x = 0; x < rows; ++x) sum += dense[x * columns + at / batch] * q[x * batch + at % batch];
      return sum;
    });
  }

  CSRMatrix<double> matrix;
  Values dense;
};

static const Values s = scattered(columns * batch), q = scattered(rows * batch, 1);

template <typename Partitioner> static void checkFormats(const Partitioner &partitioner, const Weights &weights) {
  const auto data = partitioner.createSparsityDataImpl(weights.matrix);
  const CSRMatrix<double> back = partitioner.sparsityDataImplToCSRMatrix(data);
  CHECK(back.nzValues == weights.matrix.nzValues && back.rowIndices == weights.matrix.rowIndices &&
        back.columnIndices == weights.matrix.columnIndices &&
        back.getBlockDimensions() == weights.matrix.getBlockDimensions());
  CHECK(partitioner.createSparsityDataImpl(partitioner.sparsityDataImplToCOOMatrix(data)).nzValues == data.nzValues);
  const CSCMatrix<double> byColumn = partitioner.sparsityDataImplToCSCMatrix(data);
  CHECK(partitioner.createSparsityDataImpl(byColumn).nzValues == data.nzValues);
  // The first block is stored, and its columns come first.
  if (back.getNumRowsInBlock() > 1) CHECK(byColumn.nzValues[1] == weights.dense[columns]);
}

static void dynamicBlocks(Type type, Block::Dimensions block) {
  using namespace dynamic;
  Trial trial;
  Graph &graph = trial.graph;
  const Weights weights(block);
  const SparsityParams sparsity(SparsityType::Block, SparsityStructure::Unstructured, block);
  const auto params =
      MatMulParams::createWithNumNonZeroValues(sparsity, weights.matrix.nzValues.size(), 1, rows, columns, batch);
  const Partitioner<double> partitioner(params, type, graph.getTarget(), {});
  checkFormats(partitioner, weights);

  SparsityDataImpl<double> data = partitioner.createSparsityDataImpl(weights.matrix);
  const SparseTensor lhs = createSparseDenseMatMulLHS(graph, type, params, "lhs");
  trial.holding(lhs.getMetaInfoTensor(), Values(data.metaInfo.begin(), data.metaInfo.end()));
  trial.holding(lhs.getNzValuesTensor(), data.nzValues);
  const Tensor rhs = trial.holding(createSparseDenseMatMulRHS(graph, type, params, "rhs"), s);
  const Tensor gradients = trial.input(type, {1, rows, batch}, q);
  EXPECT(sparseDenseMatMul(graph, lhs, rhs, trial.prog), {1, rows, batch}, weights.times(s));
  EXPECT(sparseDenseMatMul(graph, lhs, gradients, trial.prog, true), {1, columns, batch}, weights.transposeTimes(q));

  // A product is a layer that is planned for GradA.
  const auto layer = FullyConnectedParams::createWithNzRatio(sparsity, params.getNzRatio(), batch, 1, columns, rows);
  CSRMatrix<double> wanted = weights.matrix;
  const COOMatrix<double> places = partitioner.sparsityDataImplToCOOMatrix(data);
  wanted.nzValues = tabulate(wanted.nzValues.size(), [&](std::size_t at) {
    const std::size_t number = at / places.getBlockSize(), within = at % places.getBlockSize();
    const std::size_t x = places.rowIndices[number] + within / block[1],
                      y = places.columnIndices[number] + within % block[1];
    return std::inner_product(&q[x * batch], &q[x * batch] + batch, &s[y * batch], 0.0);
  });
  EXPECT(fullyConnectedSparseGradW(graph, lhs.getMetaInfoTensor(), gradients[0].transpose(), rhs[0].transpose(), layer,
                                   trial.prog, "", {{"doGradAPass", "true"}}),
         {data.nzValues.size()}, partitioner.createSparsityDataImpl(wanted).nzValues);
  trial.run();
}

static void staticPattern(Type type, std::size_t side) {
  using namespace static_;
  Trial trial;
  Graph &graph = trial.graph;
  const Weights weights(Block::Dimensions{{side, side}});

  const auto left = MatMulParams::createForSparseDense(1, rows, columns, batch);
  const Partitioner<double> partitioner(left, type, graph.getTarget(), {});
  checkFormats(partitioner, weights);
  const SparseTensor lhs = createSparseDenseMatMulLHS(graph, type, left, weights.matrix, "lhs");
  trial.holding(lhs.getNzValuesTensor(), partitioner.createSparsityDataImpl(weights.matrix).nzValues);
  const Tensor rhs = trial.holding(createSparseDenseMatMulRHS(graph, type, left, weights.matrix, "rhs"), s);
  EXPECT(sparseDenseMatMul(graph, lhs, rhs, trial.prog), {1, rows, batch}, weights.times(s));
  const SparseTensor copy(poputil::duplicate(graph, lhs.getNzValuesTensor(), trial.prog), lhs.getOpMetaData());
  EXPECT(sparseDenseMatMul(graph, copy, rhs.dimRoll(1, 2), trial.prog, false, true), {1, rows, batch},
         weights.times(s));

  const auto right = MatMulParams::createForDenseSparse(1, batch, rows, columns);
  const Partitioner<double> other(right, type, graph.getTarget(), {});
  checkFormats(other, weights);
  const SparseTensor sparse = createDenseSparseMatMulRHS(graph, type, right, weights.matrix);
  trial.holding(sparse.getNzValuesTensor(), other.createSparsityDataImpl(weights.matrix).nzValues);
  const Tensor dense = createDenseSparseMatMulLHS(graph, type, right, weights.matrix);
  trial.holding(dense.dimRoll(1, 2), q);
  EXPECT(denseSparseMatMul(graph, dense, sparse, trial.prog).dimRoll(1, 2), {1, columns, batch},
         weights.transposeTimes(q));

  CHECK_REFUSED("createForDenseSparse", denseSparseMatMul(graph, dense, lhs, trial.prog));
  CHECK_REFUSED("meta-data", sparseDenseMatMul(graph, SparseTensor(lhs.getNzValuesTensor()), rhs, trial.prog));
  const COOMatrix<double> elsewhere(Values(side * side), {2 * side}, {0}, {{side, side}});
  CHECK_REFUSED("static pattern", partitioner.createSparsityDataImpl(elsewhere));
  trial.run();
}

static void mistakes() {
  Trial trial;
  const dynamic::SparsityParams fives(dynamic::SparsityType::Block, dynamic::SparsityStructure::Unstructured, {{5, 5}});
  CHECK_REFUSED("blocks of", dynamic::createSparseDenseMatMulLHS(
                                 trial.graph, HALF, dynamic::MatMulParams::createWithNzRatio(fives, 0.1, 1, 8, 8, 4)));
  const static_::Partitioner<float> partitioner(static_::MatMulParams::createForSparseDense(1, 8, 8, 4), HALF,
                                                trial.graph.getTarget(), {});
  CHECK_REFUSED("no pattern", partitioner.sparsityDataImplToCOOMatrix(std::vector<float>(16)));
  CHECK_REFUSED("multiple",
                partitioner.createSparsityDataImpl(COOMatrix<float>(std::vector<float>(16), {2}, {0}, {{4, 4}})));
}

int main() {
  dynamicBlocks(FLOAT, {{4, 4}});
  dynamicBlocks(HALF, {{16, 16}});
  // These are stored as squares of 8, and as single elements.
  dynamicBlocks(HALF, {{8, 24}});
  dynamicBlocks(FLOAT, {{2, 3}});
  staticPattern(HALF, 1);
  staticPattern(HALF, 8);
  staticPattern(FLOAT, 16);
  mistakes();
  return check::failures();
}

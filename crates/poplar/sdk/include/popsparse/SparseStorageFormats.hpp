// Sparse matrices on the host.
#pragma once

#include <array>
#include <cstddef>
#include <utility>
#include <vector>

namespace popsparse {

struct Block {
  using Dimensions = std::array<std::size_t, 2>;

  std::size_t getNumRowsInBlock() const { return blockDimensions[0]; }
  std::size_t getNumColumnsInBlock() const { return blockDimensions[1]; }
  std::size_t getBlockSize() const { return blockDimensions[0] * blockDimensions[1]; }
  Dimensions getBlockDimensions() const { return blockDimensions; }

  Dimensions blockDimensions = {{1, 1}};
};

} // namespace popsparse

namespace ipusim {

// What the three formats share.
template <typename T> struct SparseLists : popsparse::Block {
  SparseLists(std::vector<T> values, std::vector<std::size_t> columns, std::vector<std::size_t> rows,
              const Dimensions &block = {{1, 1}})
      : SparseLists(0, 0, std::move(values), std::move(columns), std::move(rows), block) {}
  SparseLists(std::size_t height, std::size_t width, std::vector<T> values, std::vector<std::size_t> columns,
              std::vector<std::size_t> rows, const Dimensions &block = {{1, 1}})
      : numRows(height), numColumns(width), nzValues(std::move(values)), columnIndices(std::move(columns)),
        rowIndices(std::move(rows)) {
    blockDimensions = block;
  }

  std::size_t numRows;
  std::size_t numColumns;
  std::vector<T> nzValues;
  std::vector<std::size_t> columnIndices;
  std::vector<std::size_t> rowIndices;
};

} // namespace ipusim

namespace popsparse {

// A row and a column for each block, which are those of its first element. A block has its values row by row.
template <typename T> struct COOMatrix : ipusim::SparseLists<T> {
  using ipusim::SparseLists<T>::SparseLists;

  COOMatrix(const Block::Dimensions &block = {{1, 1}}) : COOMatrix(std::size_t(0), block) {}
  COOMatrix(std::size_t numNonZeros, const Block::Dimensions &block = {{1, 1}})
      : ipusim::SparseLists<T>(std::vector<T>(numNonZeros), std::vector<std::size_t>(numNonZeros),
                               std::vector<std::size_t>(numNonZeros), block) {}
};

// `rowIndices` says where the values of each row of blocks begin, and where the last row's end.
template <typename T> struct CSRMatrix : ipusim::SparseLists<T> {
  using ipusim::SparseLists<T>::SparseLists;

  CSRMatrix(const Block::Dimensions &block = {{1, 1}})
      : CSRMatrix(std::vector<T>(), std::vector<std::size_t>(), std::vector<std::size_t>(), block) {}
  CSRMatrix(std::size_t numNonZeros, std::size_t rows, const Block::Dimensions &block = {{1, 1}})
      : ipusim::SparseLists<T>(std::vector<T>(numNonZeros), std::vector<std::size_t>(numNonZeros),
                               std::vector<std::size_t>(rows + 1), block) {}
};

// `columnIndices` says the same of each column of blocks. A block has its values column by column.
template <typename T> struct CSCMatrix : ipusim::SparseLists<T> {
  using ipusim::SparseLists<T>::SparseLists;

  CSCMatrix(const Block::Dimensions &block = {{1, 1}})
      : CSCMatrix(std::vector<T>(), std::vector<std::size_t>(), std::vector<std::size_t>(), block) {}
  CSCMatrix(std::size_t numNonZeros, std::size_t columns, const Block::Dimensions &block = {{1, 1}})
      : ipusim::SparseLists<T>(std::vector<T>(numNonZeros), std::vector<std::size_t>(columns + 1),
                               std::vector<std::size_t>(numNonZeros), block) {}
};

} // namespace popsparse

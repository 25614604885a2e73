#include "popsparse/entries.hpp"

namespace ipusim {
namespace {

using popsparse::COOMatrix;
using popsparse::CSCMatrix;
using popsparse::CSRMatrix;

void checkDivides(Entries::Dimensions shape, Entries::Dimensions block) {
  if (block[0] == 0 || block[1] == 0 || shape[0] % block[0] != 0 || shape[1] % block[1] != 0)
    throw poputil::poplibs_error(
        join("a matrix of shape ", listed(shape), " does not divide into blocks of ", listed(block)));
}

// The first row of each block, from where the values of each row of blocks begin.
Shape rowsFrom(const Shape &starts, std::size_t values, Entries::Dimensions block) {
  const bool isSound = starts.empty() ? values == 0 : starts[0] == 0 && starts.back() == values;
  if (!isSound || !std::is_sorted(starts.begin(), starts.end()))
    throw poputil::poplibs_error(
        join("the starts of a compressed matrix's lines must rise from 0 to its ", values, " values"));
  Shape rows;
  for (std::size_t line = 0; line + 1 < starts.size(); ++line)
    rows.resize(starts[line + 1] / (block[0] * block[1]), line * block[0]);
  return rows;
}

template <typename T>
Entries expanded(const std::vector<T> &values, const Shape &rows, const Shape &columns, Entries::Dimensions shape,
                 Entries::Dimensions block) {
  const std::size_t area = block[0] * block[1];
  if (rows.size() * area != values.size() || columns.size() != rows.size())
    throw poputil::poplibs_error(join(values.size(), " values in blocks of ", listed(block), " have ", rows.size(),
                                      " rows and ", columns.size(), " columns"));
  Entries entries{shape, block, {}};
  for (std::size_t number = 0; number < rows.size(); ++number) {
    const auto refuse = [&](const std::string &problem) {
      throw poputil::poplibs_error(
          join(area == 1 ? "the entry at " : "the block at ", listed(Shape{rows[number], columns[number]}), problem));
    };
    if (rows[number] >= shape[0] || columns[number] >= shape[1])
      refuse(join(" is outside weights of shape ", listed(shape)));
    if (rows[number] % block[0] != 0 || columns[number] % block[1] != 0)
      refuse(join(" is not at a multiple of ", listed(block)));
    for (std::size_t at = 0; at < area; ++at)
      entries.list.push_back({std::uint32_t(rows[number] + at / block[1]),
                              std::uint32_t(columns[number] + at % block[1]), float(values[number * area + at])});
  }
  return entries;
}

Entries::Dimensions swapped(Entries::Dimensions extents) { return {extents[1], extents[0]}; }

} // namespace

template <typename T> Entries Entries::of(const COOMatrix<T> &matrix, Dimensions shape) {
  checkDivides(shape, matrix.blockDimensions);
  return expanded(matrix.nzValues, matrix.rowIndices, matrix.columnIndices, shape, matrix.blockDimensions);
}

template <typename T> Entries Entries::of(const CSRMatrix<T> &matrix, Dimensions shape) {
  checkDivides(shape, matrix.blockDimensions);
  const Shape rows = rowsFrom(matrix.rowIndices, matrix.nzValues.size(), matrix.blockDimensions);
  return expanded(matrix.nzValues, rows, matrix.columnIndices, shape, matrix.blockDimensions);
}

// Compressed columns are the compressed rows of the transpose.
template <typename T> Entries Entries::of(const CSCMatrix<T> &matrix, Dimensions shape) {
  const CSRMatrix<T> transpose(matrix.nzValues, matrix.rowIndices, matrix.columnIndices,
                               swapped(matrix.blockDimensions));
  return of(transpose, swapped(shape)).transposed();
}

template <typename T> COOMatrix<T> Entries::coo() const {
  const auto place = [&](Entry entry) { return std::pair(entry.row / block[0], entry.column / block[1]); };
  std::vector<Entry> sorted = list;
  std::sort(sorted.begin(), sorted.end(), [&](Entry a, Entry b) { return place(a) < place(b); });
  COOMatrix<T> matrix(shape[0], shape[1], std::vector<T>(), Shape(), Shape(), block);
  const std::size_t area = matrix.getBlockSize();
  for (std::size_t at = 0; at < sorted.size(); ++at) {
    const Entry entry = sorted[at];
    if (at == 0 || place(entry) != place(sorted[at - 1])) {
      matrix.rowIndices.push_back(place(entry).first * block[0]);
      matrix.columnIndices.push_back(place(entry).second * block[1]);
      matrix.nzValues.resize(matrix.nzValues.size() + area);
    }
    matrix.nzValues[matrix.nzValues.size() - area + entry.row % block[0] * block[1] + entry.column % block[1]] =
        entry.value;
  }
  return matrix;
}

template <typename T> CSRMatrix<T> Entries::csr() const {
  const COOMatrix<T> all = coo<T>();
  Shape starts(shape[0] / block[0] + 1);
  for (const std::size_t row : all.rowIndices) starts[row / block[0] + 1] += all.getBlockSize();
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  return {shape[0], shape[1], all.nzValues, all.columnIndices, starts, block};
}

template <typename T> CSCMatrix<T> Entries::csc() const {
  const CSRMatrix<T> transpose = transposed().csr<T>();
  return {shape[0], shape[1], transpose.nzValues, transpose.rowIndices, transpose.columnIndices, block};
}

Entries Entries::transposed() const {
  Entries transpose{swapped(shape), swapped(block), list};
  for (Entry &entry : transpose.list) std::swap(entry.row, entry.column);
  return transpose;
}

std::size_t sideFor(popsparse::Block::Dimensions block) {
  for (const std::size_t side : {16, 8, 4})
    if (block[0] % side == 0 && block[1] % side == 0) return side;
  return 1;
}

#define IPUSIM_FORMATS(T)                                                                                              \
  template Entries Entries::of(const COOMatrix<T> &, Dimensions);                                                      \
  template Entries Entries::of(const CSRMatrix<T> &, Dimensions);                                                      \
  template Entries Entries::of(const CSCMatrix<T> &, Dimensions);                                                      \
  template COOMatrix<T> Entries::coo() const;                                                                          \
  template CSRMatrix<T> Entries::csr() const;                                                                          \
  template CSCMatrix<T> Entries::csc() const;
IPUSIM_FORMATS(float)
IPUSIM_FORMATS(double)
#undef IPUSIM_FORMATS

} // namespace ipusim

// The three formats of a sparse matrix, to and from the one that the simulator takes.
#pragma once

#include "poputil/support.hpp"

#include <popsparse/SparseStorageFormats.hpp>

namespace ipusim {

// As `protocol.rs` has it.
struct Entry {
  std::uint32_t row;
  std::uint32_t column;
  float value;
};

// Every element of a matrix's blocks. `T` is `float` or `double`.
struct Entries {
  using Dimensions = popsparse::Block::Dimensions;

  template <typename T> static Entries of(const popsparse::COOMatrix<T> &matrix, Dimensions shape);
  template <typename T> static Entries of(const popsparse::CSRMatrix<T> &matrix, Dimensions shape);
  template <typename T> static Entries of(const popsparse::CSCMatrix<T> &matrix, Dimensions shape);

  template <typename T> popsparse::COOMatrix<T> coo() const;
  template <typename T> popsparse::CSRMatrix<T> csr() const;
  template <typename T> popsparse::CSCMatrix<T> csc() const;

  Entries transposed() const;

  Dimensions shape;
  Dimensions block;
  std::vector<Entry> list;
};

// The largest side that there are kernels for, of squares that such a block divides into.
std::size_t sideFor(popsparse::Block::Dimensions block);

template <typename T> Value bytesOf(const std::vector<T> &items) {
  return Value::bytes(std::string(reinterpret_cast<const char *>(items.data()), items.size() * sizeof(T)));
}

template <typename T> std::vector<T> itemsIn(std::string_view bytes) {
  std::vector<T> items(bytes.size() / sizeof(T));
  bytes.copy(reinterpret_cast<char *>(items.data()), items.size() * sizeof(T));
  return items;
}

} // namespace ipusim

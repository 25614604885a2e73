// What is stored of a sparse matrix: single elements, or blocks of them.
#pragma once

#include <array>
#include <cstddef>
#include <ostream>
#include <tuple>
#include <utility>

namespace popsparse {
namespace dynamic {

enum class SparsityType { Element, Block };
enum class SparsityStructure { Unstructured };

struct SparsityParams {
  // The size of a block decides the type.
  SparsityParams(SparsityType = SparsityType::Element, SparsityStructure kind = SparsityStructure::Unstructured,
                 std::array<std::size_t, 2> block = {{1, 1}})
      : type(block[0] * block[1] == 1 ? SparsityType::Element : SparsityType::Block), structure(kind),
        blockDimensions(block) {}

  SparsityType type;
  SparsityStructure structure;
  std::array<std::size_t, 2> blockDimensions;
};

std::ostream &operator<<(std::ostream &out, const SparsityType &type);
std::ostream &operator<<(std::ostream &out, const SparsityParams &params);

} // namespace dynamic
} // namespace popsparse

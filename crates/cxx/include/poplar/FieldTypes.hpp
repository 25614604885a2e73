// The types of a vertex's fields.
//
// The simulator fills a vertex in itself, so no constructor ever runs. It learns what a field is from
// the template arguments of its `detail::Field` base, in the compiler's debug information.
#pragma once

#include <poplar/VectorTypes.hpp>

namespace poplar {

template <typename T> class Input;
template <typename T> class Output;
template <typename T> class InOut;
template <typename T, VectorLayout Layout = VectorLayout::SPAN, unsigned MinAlign = 1, bool Interleaved = false>
class Vector;
template <typename T, VectorListLayout Layout = VectorListLayout::COMPACT_DELTAN, unsigned MinAlign = 1,
          bool Interleaved = false>
class VectorList;

namespace detail {

enum class Direction { Input, Output, InOut };
enum class Shape { Scalar, Vector };

/// Every field is an address and a count, whatever layout it asks for. In a list, `Item` is itself a
/// field. The cycle model knows the two members by name, as values that no store can change.
template <Direction Way, Shape Form, typename Item, unsigned Align, bool Interleaved> struct Field {
  Item *ipusim_first;
  unsigned ipusim_count;
};

// Items are never const, since real codelets take plain pointers to their inputs.
template <Direction Way, typename T, VectorLayout Layout, unsigned Align, bool Interleaved>
struct Sequence : Field<Way, Shape::Vector, T, Align, Interleaved> {
  using value_type = T;
  using size_type = unsigned;
  using reference = T &;
  using const_reference = const T &;
  using iterator = T *;
  using const_iterator = const T *;

  template <typename Index> T &operator[](const Index &index) const { return this->ipusim_first[+index]; }
  [[nodiscard]] T *data() const { return this->ipusim_first; }
  [[nodiscard]] T *begin() const { return data(); }
  [[nodiscard]] T *end() const { return data() + size(); }
  [[nodiscard]] const T *cbegin() const { return begin(); }
  [[nodiscard]] const T *cend() const { return end(); }
  [[nodiscard]] T &front() const { return *begin(); }
  [[nodiscard]] T &back() const { return end()[-1]; }
  [[nodiscard]] bool empty() const { return size() == 0; }
  [[nodiscard]] unsigned size() const {
    static_assert(Layout == VectorLayout::SPAN || Layout == VectorLayout::SHORT_SPAN,
                  "only a SPAN or a SHORT_SPAN knows its size");
    return this->ipusim_count;
  }
};

/// A connection to one element.
template <Direction Way, typename T> struct Edge : Field<Way, Shape::Scalar, T, 1, false> {
  using value_type = T;

  operator T &() const { return *this->ipusim_first; }
  T &operator*() const { return *this->ipusim_first; }
  T *operator->() const { return this->ipusim_first; }
};

/// A connection to a run of elements.
template <Direction Way, typename T, VectorLayout Layout, unsigned Align, bool Interleaved>
struct Edge<Way, Vector<T, Layout, Align, Interleaved>> : Sequence<Way, T, Layout, Align, Interleaved> {};

/// A connection to several runs.
template <Direction Way, typename T, VectorListLayout Layout, unsigned Align, bool Interleaved>
struct Edge<Way, VectorList<T, Layout, Align, Interleaved>>
    : Sequence<Way, Sequence<Way, T, VectorLayout::SPAN, Align, Interleaved>, VectorLayout::SPAN, 1, false> {};

} // namespace detail

/// What a vertex reads: an element, a `Vector` or a `VectorList`.
template <typename T> class Input : public detail::Edge<detail::Direction::Input, T> {};

/// What a vertex writes.
template <typename T> class Output : public detail::Edge<detail::Direction::Output, T> {};

/// What a vertex reads and writes.
template <typename T> class InOut : public detail::Edge<detail::Direction::InOut, T> {};

/// As a field of its own: a list of connections, or a table of numbers that the vertex reads.
template <typename T, VectorLayout Layout, unsigned MinAlign, bool Interleaved>
class Vector : public detail::Sequence<detail::Direction::Input, T, Layout, MinAlign, Interleaved> {};

} // namespace poplar

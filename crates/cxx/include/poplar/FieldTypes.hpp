// The types of a vertex's fields.
//
// The simulator fills a vertex in itself, so no constructor ever runs. It learns what a field is from
// the template arguments of its `detail::Field` base, in the compiler's debug information.
#pragma once

#include <ipusim/references.hpp>
#include <poplar/VectorTypes.hpp>

namespace ipusim::unsupported {
const unsigned char *the_metadata_of_a_list();
} // namespace ipusim::unsupported

struct quarter;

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

enum class Direction { Input, Output, InOut, State };

/// In a list, `Item` is itself a field.
template <Direction Way, Encoding Layout, typename Item, unsigned Align, bool Interleaved> struct Field {
  Reference<Layout, Item> ipusim_reference;

  [[nodiscard]] const unsigned char *getMetadata() const { return ipusim::unsupported::the_metadata_of_a_list(); }
};

/// A connection to quarters leads to the byte with their format and scale too.
template <Direction Way, Encoding Layout, unsigned Align, bool Interleaved>
struct Field<Way, Layout, quarter, Align, Interleaved> {
  Reference<Layout, quarter> ipusim_reference;
  Field<Direction::Input, Encoding::Scalar, unsigned char, 1, false> ipusim_metadata;

  [[nodiscard]] const unsigned char *getMetadata() const { return ipusim_metadata.ipusim_reference.first(); }
};

/// An item as a codelet meets it. Older code takes plain pointers to its inputs, so they are const only for a file
/// that does not compile otherwise.
template <Direction Way, typename T> struct Access {
  using Item = T;
};
#ifdef IPUSIM_CONST_INPUTS
template <typename T> struct Access<Direction::Input, T> {
  using Item = const T;
};
#endif

constexpr Encoding encoding(VectorLayout layout, unsigned align, bool is_interleaved = false) {
  if (layout == VectorLayout::COMPACT_PTR) {
    // PopLibs' assembly loads a whole pointer from such a field if it is interleaved.
    return align >= 16 && !is_interleaved ? Encoding::Scaled128 : Encoding::OnePointer;
  }
  return static_cast<Encoding>(layout);
}

template <Direction Way, Encoding Layout, typename T, unsigned Align, bool Interleaved>
struct Sequence : Field<Way, Layout, T, Align, Interleaved> {
  static_assert(alignof(T) > 0, "an item's type is described only if it is instantiated, and the vertex may use none");

  using value_type = T;
  using size_type = unsigned;
  using reference = typename Access<Way, T>::Item &;
  using const_reference = const T &;
  using iterator = typename Access<Way, T>::Item *;
  using const_iterator = const T *;

  template <typename Index> reference operator[](const Index &index) const {
    return data()[static_cast<__PTRDIFF_TYPE__>(index)];
  }
  [[nodiscard]] iterator data() const { return this->ipusim_reference.first(); }
  [[nodiscard]] iterator begin() const { return data(); }
  [[nodiscard]] iterator end() const { return data() + size(); }
  [[nodiscard]] const T *cbegin() const { return begin(); }
  [[nodiscard]] const T *cend() const { return end(); }
  [[nodiscard]] reference front() const { return *begin(); }
  [[nodiscard]] reference back() const { return end()[-1]; }
  [[nodiscard]] bool empty() const { return size() == 0; }
  [[nodiscard]] unsigned size() const {
    static_assert(Layout == Encoding::Span || Layout == Encoding::ShortSpan,
                  "only a SPAN or a SHORT_SPAN knows its size");
    return this->ipusim_reference.count();
  }
};

/// Runs that are kept as distances from one base. Each is handed out as a span.
template <Direction Way, Encoding Layout, typename T, unsigned Align, bool Interleaved>
struct Rows : Field<Way, Layout, T, Align, Interleaved> {
  using value_type = Sequence<Way, Encoding::Span, T, Align, Interleaved>;
  using size_type = unsigned;

  // NOLINTBEGIN(readability-const-return-type): so that `auto &` binds to a row
  struct iterator {
    const Rows *rows;
    unsigned row;

    const value_type operator*() const { return (*rows)[row]; }
    iterator &operator++() { return ++row, *this; }
    iterator operator++(int) { return {rows, row++}; }
    bool operator==(const iterator &other) const { return row == other.row; }
    bool operator!=(const iterator &other) const { return row != other.row; }
  };
  using const_iterator = iterator;

  const value_type operator[](unsigned row) const {
    return {{this->ipusim_reference.template row<(Align > alignof(T) ? Align : alignof(T))>(row)}};
  }
  [[nodiscard]] const value_type front() const { return (*this)[0]; }
  [[nodiscard]] const value_type back() const { return (*this)[size() - 1]; }
  // NOLINTEND(readability-const-return-type)
  [[nodiscard]] iterator begin() const { return {this, 0}; }
  [[nodiscard]] iterator end() const { return {this, size()}; }
  [[nodiscard]] bool empty() const { return size() == 0; }
  [[nodiscard]] unsigned size() const { return this->ipusim_reference.count(); }
};

/// A connection to one element.
template <Direction Way, typename T> struct Edge : Field<Way, Encoding::Scalar, T, 1, false> {
  using value_type = T;
  using Item = typename Access<Way, T>::Item;

  operator Item &() const { return **this; }
  // NOLINTNEXTLINE(misc-unconventional-assign-operator): it assigns to the element
  Item &operator=(const T &value) const { return **this = value; }
  Item &operator*() const { return *this->ipusim_reference.first(); }
  Item *operator->() const { return this->ipusim_reference.first(); }
};

/// A connection to a run of elements.
template <Direction Way, typename T, VectorLayout Layout, unsigned Align, bool Interleaved>
struct Edge<Way, Vector<T, Layout, Align, Interleaved>>
    : Sequence<Way, encoding(Layout, Align, Interleaved), T, Align, Interleaved> {
  const Edge &operator*() const { return *this; }
  const Edge *operator->() const { return this; }
};

/// A connection to several runs.
template <Direction Way, typename T, VectorListLayout Layout, unsigned Align, bool Interleaved>
struct Edge<Way, VectorList<T, Layout, Align, Interleaved>>
#if __SIZEOF_POINTER__ == 4
    : Rows<Way, Layout == VectorListLayout::DELTAN ? Encoding::DeltaN : Encoding::DeltaNElements, T, Align,
           Interleaved> {
#else
    : Sequence<Way, Encoding::Span, Sequence<Way, Encoding::Span, T, Align, Interleaved>, 1, false> {
#endif
  const Edge &operator*() const { return *this; }
  const Edge *operator->() const { return this; }
};

} // namespace detail

/// What a vertex reads: an element, a `Vector` or a `VectorList`.
template <typename T> class Input : public detail::Edge<detail::Direction::Input, T> {};

/// What a vertex writes.
template <typename T> class Output : public detail::Edge<detail::Direction::Output, T> {
public:
  using detail::Edge<detail::Direction::Output, T>::operator=;
};

/// What a vertex reads and writes.
template <typename T> class InOut : public detail::Edge<detail::Direction::InOut, T> {
public:
  using detail::Edge<detail::Direction::InOut, T>::operator=;
};

/// As a field of its own: a list of connections, or numbers that are part of the vertex's state.
template <typename T, VectorLayout Layout, unsigned MinAlign, bool Interleaved>
class Vector : public detail::Sequence<detail::Direction::State, detail::encoding(Layout, MinAlign), T, MinAlign,
                                       Interleaved> {};

} // namespace poplar

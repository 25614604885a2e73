// The types of elements on the device.
#pragma once

#include <poplar/StringRef.hpp>

#include <cstddef>
#include <functional>
#include <iosfwd>
#include <type_traits>

namespace ipusim {
struct Internals;
} // namespace ipusim

namespace poplar {

class Type {
public:
  constexpr Type() = default;
  constexpr explicit Type(unsigned number) : number_(number) {}

  // As C++ spells it, such as `unsigned int`.
  StringRef toString() const;
  bool isFloatingPoint() const;
  bool requiresMetadata() const;

  friend constexpr bool operator==(Type a, Type b) { return a.number_ == b.number_; }
  friend constexpr bool operator!=(Type a, Type b) { return a.number_ != b.number_; }
  friend constexpr bool operator<(Type a, Type b) { return a.number_ < b.number_; }
  friend std::size_t hash_value(Type type) { return type.number_; }

private:
  friend struct ipusim::Internals;
  unsigned number_ = 0;
};

std::ostream &operator<<(std::ostream &out, const Type &type);

constexpr Type BOOL{1};
constexpr Type CHAR{2};
constexpr Type SIGNED_CHAR{3};
constexpr Type UNSIGNED_CHAR{4};
constexpr Type SHORT{5};
constexpr Type UNSIGNED_SHORT{6};
constexpr Type INT{7};
constexpr Type UNSIGNED_INT{8};
constexpr Type LONG{9};
constexpr Type UNSIGNED_LONG{10};
constexpr Type HALF{11};
constexpr Type FLOAT{12};
// A tensor of one of these two is refused.
constexpr Type LONGLONG{13};
constexpr Type UNSIGNED_LONGLONG{14};
constexpr Type QUARTER{15};
constexpr Type QUARTER_METADATA{16};

// The device's type for a type of the host.
template <typename T> struct equivalent_device_type;

#define IPUSIM_EQUIVALENT(host, device)                                                                                \
  template <> struct equivalent_device_type<host> {                                                                    \
    const Type value = device;                                                                                         \
  }

IPUSIM_EQUIVALENT(bool, BOOL);
IPUSIM_EQUIVALENT(char, CHAR);
IPUSIM_EQUIVALENT(signed char, SIGNED_CHAR);
IPUSIM_EQUIVALENT(unsigned char, UNSIGNED_CHAR);
IPUSIM_EQUIVALENT(short, SHORT);
IPUSIM_EQUIVALENT(unsigned short, UNSIGNED_SHORT);
IPUSIM_EQUIVALENT(int, INT);
IPUSIM_EQUIVALENT(unsigned, UNSIGNED_INT);
IPUSIM_EQUIVALENT(long, LONG);
IPUSIM_EQUIVALENT(unsigned long, UNSIGNED_LONG);
IPUSIM_EQUIVALENT(long long, LONGLONG);
IPUSIM_EQUIVALENT(unsigned long long, UNSIGNED_LONGLONG);
IPUSIM_EQUIVALENT(float, FLOAT);

#undef IPUSIM_EQUIVALENT

} // namespace poplar

namespace std {
template <> struct hash<poplar::Type> {
  size_t operator()(poplar::Type type) const { return hash_value(type); }
};
} // namespace std

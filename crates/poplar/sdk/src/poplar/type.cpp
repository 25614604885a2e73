// Element types, and numbers on their way to and from the device.
#include "client/internals.hpp"

#include <poplar/IeeeHalf.hpp>

#include <cmath>
#include <cstring>

using namespace poplar;

namespace ipusim {
namespace {

struct TypeFacts {
  const char *name;
  // Null if ipusim has no such type.
  const char *dtype;
  std::size_t size;
  bool isSigned;
};

// In the order of the constants in `Type.hpp`.
constexpr TypeFacts typeFacts[] = {
    {"(no type)", nullptr, 0, false},
    {"bool", "bool", 1, false},
    {"char", "int8", 1, true},
    {"signed char", "int8", 1, true},
    {"unsigned char", "uint8", 1, false},
    {"short", "int16", 2, true},
    {"unsigned short", "uint16", 2, false},
    {"int", "int32", 4, true},
    {"unsigned int", "uint32", 4, false},
    {"long", "int32", 4, true},
    {"unsigned long", "uint32", 4, false},
    {"half", "float16", 2, true},
    {"float", "float32", 4, true},
    {"long long", nullptr, 8, true},
    {"unsigned long long", nullptr, 8, false},
    {"quarter", "float8_e4m3fnuz", 1, true},
    {"quarter_metadata", "uint8", 1, false},
};

const TypeFacts &factsOf(Type type) { return typeFacts[Internals::number(type)]; }

// The bits of a small float, less its sign.
struct Magnitudes {
  int fractionBits;
  // That of the least normal.
  int leastExponent;

  int nearest(double magnitude) const {
    const int exponent = std::max(std::ilogb(magnitude), leastExponent);
    // A significand that rounds up to the next power of two carries into the exponent, as it should.
    const auto significand = static_cast<int>(std::nearbyint(std::ldexp(magnitude, fractionBits - exponent)));
    return ((exponent - leastExponent) << fractionBits) + significand;
  }

  double value(int bits) const {
    const int shift = std::max((bits >> fractionBits) - 1, 0);
    return std::ldexp(bits - (shift << fractionBits), shift + leastExponent - fractionBits);
  }
};

constexpr Magnitudes halves = {10, -14};
constexpr std::uint16_t halfSign = 0x8000;
constexpr std::uint16_t halfInfinity = 0x7c00;
constexpr std::uint16_t halfNan = 0x7e00;

std::uint16_t toHalf(double number) {
  const std::uint16_t sign = std::signbit(number) ? halfSign : 0;
  return sign | (std::isnan(number) ? halfNan : halves.nearest(std::fmin(std::fabs(number), 0x1p16)));
}

double fromHalf(std::uint16_t bits) {
  const int magnitude = bits & ~halfSign;
  double number = halves.value(magnitude);
  if (magnitude >= halfInfinity) number = magnitude == halfInfinity ? INFINITY : NAN;
  return (bits & halfSign) != 0 ? -number : number;
}

// Alone it is the only NaN.
constexpr std::uint8_t quarterSign = 0x80;
constexpr int quarterLargest = 0x7f;

Magnitudes quarters(QuarterMetadata metadata) {
  const bool isF143 = metadata.getFormat() == QuarterMetadata::Format::F143;
  return {isF143 ? 3 : 2, (isF143 ? -7 : -15) + metadata.getScale()};
}

std::uint8_t toQuarter(double number, QuarterMetadata metadata, bool nanOnOverflow) {
  const int bits = quarters(metadata).nearest(std::fmin(std::fabs(number), 0x1p64));
  if (std::isnan(number) || (bits > quarterLargest && nanOnOverflow)) return quarterSign;
  return std::min(bits, quarterLargest) | (number < 0 && bits != 0 ? quarterSign : 0);
}

double fromQuarter(std::uint8_t bits, QuarterMetadata metadata) {
  const double magnitude = bits == quarterSign ? NAN : quarters(metadata).value(bits & quarterLargest);
  return (bits & quarterSign) != 0 ? -magnitude : magnitude;
}

template <typename T> T loadAs(const void *first, std::size_t index) {
  T value;
  std::memcpy(&value, static_cast<const char *>(first) + index * sizeof value, sizeof value);
  return value;
}

std::int64_t loadInteger(const void *first, std::size_t index, std::size_t size, bool isSigned) {
  std::uint64_t bits = 0;
  std::memcpy(&bits, static_cast<const char *>(first) + index * size, size);
  const std::size_t unused = isSigned ? 64 - 8 * size : 0;
  return static_cast<std::int64_t>(bits << unused) >> unused;
}

} // namespace

const char *dtypeOf(Type type) {
  if (factsOf(type).dtype == nullptr) throw type_error(join("ipusim has no tensors of type `", type, "`"));
  return factsOf(type).dtype;
}

Type typeOf(const std::string &dtype) {
  for (const Type type : {BOOL, CHAR, UNSIGNED_CHAR, SHORT, UNSIGNED_SHORT, INT, UNSIGNED_INT, HALF, FLOAT, QUARTER})
    if (dtype == dtypeOf(type)) return type;
  throw type_error("Poplar has no type for " + dtype);
}

std::size_t sizeOf(Type type) {
  if (type == Type()) throw type_error("the Type is empty: it was constructed by default");
  return factsOf(type).size;
}

Value numberAt(HostValues values, std::size_t index) {
  const TypeTraits &traits = values.traits;
  if (!traits.isFloat) return loadInteger(values.first, index, traits.size, traits.isSigned);
  if (traits.size == sizeof(IeeeHalf)) return fromHalf(loadAs<std::uint16_t>(values.first, index));
  return traits.size == sizeof(float) ? loadAs<float>(values.first, index) : loadAs<double>(values.first, index);
}

void toDevice(Type type, HostValues values, void *destination, QuarterMetadata metadata, bool nanOnOverflow) {
  const std::size_t size = sizeOf(type);
  for (std::size_t index = 0; index < values.count; ++index) {
    const Value number = numberAt(values, index);
    std::int64_t bits = 0;
    if (type == FLOAT) {
      const auto rounded = number.as<float>();
      std::memcpy(&bits, &rounded, sizeof rounded);
    } else if (type == HALF) {
      bits = toHalf(number.as<double>());
    } else if (type == QUARTER) {
      bits = toQuarter(number.as<double>(), metadata, nanOnOverflow);
    } else {
      bits = type == BOOL ? static_cast<std::int64_t>(number.as<bool>()) : number.as<std::int64_t>();
    }
    std::memcpy(static_cast<char *>(destination) + index * size, &bits, size);
  }
}

double fromDevice(Type type, const void *source, std::size_t index, QuarterMetadata metadata) {
  if (type == QUARTER) return fromQuarter(loadAs<std::uint8_t>(source, index), metadata);
  if (type == FLOAT) return loadAs<float>(source, index);
  if (type == HALF) return fromHalf(loadAs<std::uint16_t>(source, index));
  return static_cast<double>(loadInteger(source, index, sizeOf(type), factsOf(type).isSigned));
}

Value deviceBytes(Type type, HostValues values) {
  std::string bytes(values.count * sizeOf(type), 0);
  toDevice(type, values, bytes.data());
  return Value::bytes(std::move(bytes));
}

} // namespace ipusim

namespace poplar {

StringRef Type::toString() const { return ipusim::factsOf(*this).name; }

bool Type::isFloatingPoint() const { return *this == HALF || *this == FLOAT || *this == QUARTER; }

bool Type::requiresMetadata() const { return *this == QUARTER; }

std::ostream &operator<<(std::ostream &out, const Type &type) { return out << type.toString(); }

IeeeHalf::IeeeHalf(float value) : bits_(ipusim::toHalf(value)) {}

IeeeHalf::operator float() const { return static_cast<float>(ipusim::fromHalf(bits_)); }

void copyFloatToDeviceHalf(const Target &, const float *source, void *destination, std::size_t count) {
  ipusim::toDevice(HALF, ipusim::hostValues(source, count), destination);
}

void copyDoubleToDeviceHalf(const Target &, const double *source, void *destination, std::size_t count) {
  ipusim::toDevice(HALF, ipusim::hostValues(source, count), destination);
}

void copyDeviceHalfToFloat(const Target &, const void *source, float *destination, std::size_t count) {
  // Backwards, so that a buffer can be widened in place.
  while (count-- > 0) destination[count] = static_cast<float>(ipusim::fromDevice(HALF, source, count));
}

void copyDeviceHalfToDouble(const Target &, const void *source, double *destination, std::size_t count) {
  while (count-- > 0) destination[count] = ipusim::fromDevice(HALF, source, count);
}

} // namespace poplar

// What the bits of 8-bit floats stand for.
#pragma once

#include <cstdint>

namespace poplar {

// A format, and the power of two that multiplies its values. A scale outside -32 to 31 throws `type_error`.
class QuarterMetadata {
public:
  enum class Format { F152, F143 };

  QuarterMetadata() = default;
  QuarterMetadata(Format format, int scale);
  explicit QuarterMetadata(std::uint8_t binary) : binary_(binary) {}

  Format getFormat() const { return (binary_ & 0x80) != 0 ? Format::F143 : Format::F152; }
  int getScale() const { return (binary_ & 0x1f) - (binary_ & 0x20); }
  // As a tensor of `QUARTER_METADATA` holds it.
  std::uint8_t getBinary() const { return binary_; }

  bool operator==(const QuarterMetadata &other) const { return binary_ == other.binary_; }
  bool operator!=(const QuarterMetadata &other) const { return binary_ != other.binary_; }

private:
  std::uint8_t binary_ = 0;
};

} // namespace poplar

// Converts numbers on the host to and from the bytes that the device holds.
#pragma once

#include <poplar/ArrayRef.hpp>
#include <poplar/Quarter.hpp>
#include <poplar/Type.hpp>
#include <poplar/TypeTraits.hpp>

#include <cstddef>
#include <vector>

namespace ipusim {

// Only quarters use the `metadata`. One that is too large saturates, unless it is to be NaN.
void toDevice(poplar::Type type, HostValues values, void *destination, poplar::QuarterMetadata metadata = {},
              bool nanOnOverflow = false);
// The `index`th of the device's values. A double holds each of them exactly.
double fromDevice(poplar::Type type, const void *source, std::size_t index, poplar::QuarterMetadata metadata = {});

} // namespace ipusim

namespace poplar {

template <typename T> void convertToDeviceType(Type type, ArrayRef<T> source, void *destination) {
  ipusim::toDevice(type, ipusim::hostValues(source.data(), source.size()), destination);
}

template <typename T>
void convertToDeviceType(Type type, const QuarterMetadata &metadata, ArrayRef<T> source, void *destination,
                         bool nanOnOverflow = true) {
  ipusim::toDevice(type, ipusim::hostValues(source.data(), source.size()), destination, metadata, nanOnOverflow);
}

template <typename T>
void convertFromDeviceType(Type type, const QuarterMetadata &metadata, const void *source,
                           std::vector<T> &destination) {
  for (std::size_t index = 0; index < destination.size(); ++index)
    destination[index] = static_cast<T>(ipusim::fromDevice(type, source, index, metadata));
}

template <typename T> void convertFromDeviceType(Type type, const void *source, std::vector<T> &destination) {
  convertFromDeviceType(type, {}, source, destination);
}

} // namespace poplar

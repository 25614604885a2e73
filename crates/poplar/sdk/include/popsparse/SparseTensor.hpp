// Sparse weights on the device: vectors that the host fills with what a `Partitioner` gives.
#pragma once

#include <poplar/Tensor.hpp>
#include <poputil/TensorMetaData.hpp>

namespace popsparse {
namespace dynamic {

class SparseTensor {
public:
  SparseTensor() = default;
  SparseTensor(const poplar::Tensor &metaInfo, const poplar::Tensor &nzValues,
               const poputil::TensorMetaData &opMetaData = {})
      : metaInfo_(metaInfo), nzValues_(nzValues), opMetaData_(opMetaData) {}

  const poplar::Tensor &getMetaInfoTensor() const { return metaInfo_; }
  const poplar::Tensor &getNzValuesTensor() const { return nzValues_; }
  const poputil::TensorMetaData &getOpMetaData() const { return opMetaData_; }

private:
  poplar::Tensor metaInfo_;
  poplar::Tensor nzValues_;
  poputil::TensorMetaData opMetaData_;
};

} // namespace dynamic

namespace static_ {

// The pattern is compiled in, so there are only the values.
class SparseTensor {
public:
  SparseTensor() = default;
  SparseTensor(const poplar::Tensor &nzValues, const poputil::TensorMetaData &opMetaData = {})
      : nzValues_(nzValues), opMetaData_(opMetaData) {}

  const poplar::Tensor &getNzValuesTensor() const { return nzValues_; }
  const poputil::TensorMetaData &getOpMetaData() const { return opMetaData_; }

private:
  poplar::Tensor nzValues_;
  poputil::TensorMetaData opMetaData_;
};

} // namespace static_
} // namespace popsparse

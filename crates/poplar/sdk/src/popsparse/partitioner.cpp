// The simulator does the packing. A program may partition before it has a graph, so each partitioner plans the same
// layer on a graph of its own.
#include "popsparse/layer.hpp"

#include <popsparse/SparsePartitioner.hpp>

using namespace poplar;
using namespace ipusim;

namespace popsparse::dynamic {

class PartitionerImpl {
public:
  PartitionerImpl(const FullyConnectedParams &params, bool isForProduct, Type type, const Target &target,
                  const OptionFlags &options, const std::string &name)
      : shape_{params.getOutputChannels(), params.getInputChannels()},
        block_(params.getSparsityParams().blockDimensions), graph_(target) {
    const DebugContext context(name, SourceLocation());
    weights_ = SparseLayer("Partitioner", params, isForProduct, options, context).variable(graph_, type);
    patternBytes_ = sparsePart(graph_, context, weights_, "pattern").numElements() * sizeof(std::uint16_t);
  }

  template <typename T, typename Matrix> SparsityDataImpl<T> pack(const Matrix &matrix) const {
    const Value packed =
        Internals::simulator(graph_)->ask("PackSparse", {weights_, bytesOf(Entries::of(matrix, shape_).list)});
    const std::string_view bytes = packed.text();
    const auto pattern = itemsIn<std::uint16_t>(bytes.substr(0, patternBytes_));
    const auto values = itemsIn<float>(bytes.substr(patternBytes_));
    return {{pattern.begin(), pattern.end()}, {values.begin(), values.end()}};
  }

  template <typename T> Entries unpack(const SparsityDataImpl<T> &data) const {
    const std::vector<std::uint16_t> pattern(data.metaInfo.begin(), data.metaInfo.end());
    const std::vector<float> values(data.nzValues.begin(), data.nzValues.end());
    const Value listed =
        Internals::simulator(graph_)->ask("UnpackSparse", {weights_, bytesOf(pattern), bytesOf(values)});
    return {shape_, block_, itemsIn<Entry>(listed.text())};
  }

private:
  Entries::Dimensions shape_;
  Entries::Dimensions block_;
  Graph graph_;
  Value weights_;
  std::size_t patternBytes_;
};

template <typename T>
Partitioner<T>::Partitioner(const FullyConnectedParams &params, const Type &type, const Target &target,
                            const OptionFlags &options, PlanningCache *, const std::string &name)
    : impl_(std::make_shared<PartitionerImpl>(params, false, type, target, options, name)) {}

template <typename T>
Partitioner<T>::Partitioner(const MatMulParams &params, const Type &type, const Target &target,
                            const OptionFlags &options, PlanningCache *, const std::string &name)
    : impl_(std::make_shared<PartitionerImpl>(params.layer(), true, type, target, options, name)) {}

} // namespace popsparse::dynamic

namespace popsparse::static_ {

class PartitionerImpl {
public:
  PartitionerImpl(const MatMulParams &params, Type type, const Target &target, const OptionFlags &options,
                  const std::string &name)
      : params_(params), type_(type), options_(options), name_(name), graph_(target) {}

  template <typename T, typename Matrix> SparsityDataImpl<T> pack(const Matrix &matrix) {
    const Entries left = leftOperand(params_, matrix);
    if (weights_.isNone()) {
      weights_ =
          staticWeights("Partitioner", graph_, type_, params_, left, options_, DebugContext(name_, SourceLocation()));
      block_ = left.block;
    }
    const auto values =
        itemsIn<float>(Internals::simulator(graph_)->ask("PackSparse", {weights_, bytesOf(left.list)}).text());
    return std::vector<T>(values.begin(), values.end());
  }

  template <typename T> Entries unpack(const SparsityDataImpl<T> &data) const {
    if (weights_.isNone())
      throw poputil::poplibs_error(
          "`Partitioner`: it knows no pattern until `createSparsityDataImpl` has had a matrix");
    const std::vector<float> values(data.nzValues.begin(), data.nzValues.end());
    const Value listed =
        Internals::simulator(graph_)->ask("UnpackSparse", {weights_, Value::bytes(""), bytesOf(values)});
    const Entries left{{params_.getM(), params_.getK()}, block_, itemsIn<Entry>(listed.text())};
    return params_.isTransposed() ? left.transposed() : left;
  }

private:
  MatMulParams params_;
  Type type_;
  OptionFlags options_;
  std::string name_;
  Graph graph_;
  Value weights_;
  Entries::Dimensions block_{};
};

template <typename T>
Partitioner<T>::Partitioner(const MatMulParams &params, const Type &type, const Target &target,
                            const OptionFlags &options, PlanningCache *, const std::string &name)
    : impl_(std::make_shared<PartitionerImpl>(params, type, target, options, name)) {}

} // namespace popsparse::static_

// Both partitioners have these for each format.
// NOLINTBEGIN(bugprone-macro-parentheses): `format` is the name of a member.
#define IPUSIM_FORMAT(Format, format)                                                                                  \
  template <typename T>                                                                                                \
  SparsityDataImpl<T> Partitioner<T>::createSparsityDataImpl(const Format##Matrix<T> &matrix) const {                  \
    return impl_->template pack<T>(matrix);                                                                            \
  }                                                                                                                    \
  template <typename T>                                                                                                \
  Format##Matrix<T> Partitioner<T>::sparsityDataImplTo##Format##Matrix(const SparsityDataImpl<T> &data) const {        \
    return impl_->unpack(data).template format<T>();                                                                   \
  }
// NOLINTEND(bugprone-macro-parentheses)

#define IPUSIM_PARTITIONER(kind)                                                                                       \
  namespace popsparse::kind {                                                                                          \
  IPUSIM_FORMAT(COO, coo)                                                                                              \
  IPUSIM_FORMAT(CSR, csr)                                                                                              \
  IPUSIM_FORMAT(CSC, csc)                                                                                              \
  template class Partitioner<float>;                                                                                   \
  template class Partitioner<double>;                                                                                  \
  }

IPUSIM_PARTITIONER(dynamic)
IPUSIM_PARTITIONER(static_)

#undef IPUSIM_PARTITIONER
#undef IPUSIM_FORMAT

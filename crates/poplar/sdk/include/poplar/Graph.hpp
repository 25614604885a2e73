// Variables and vertices on tiles.
#pragma once

#include <poplar/ArrayRef.hpp>
#include <poplar/CodeletFileType.hpp>
#include <poplar/DataStream.hpp>
#include <poplar/DebugContext.hpp>
#include <poplar/Device.hpp>
#include <poplar/GraphElements.hpp>
#include <poplar/OptionFlags.hpp>
#include <poplar/Program.hpp>
#include <poplar/SerializationFormat.hpp>
#include <poplar/Target.hpp>
#include <poplar/Tensor.hpp>
#include <poplar/TensorCloneMethod.hpp>
#include <poplar/TypeTraits.hpp>
#include <poplar/VariableMappingMethod.hpp>
#include <poplar/VersionInfo.hpp>
#include <poplar/exceptions.hpp>
#include <poplar/replication_factor.hpp>

// Programs count on getting these from here.
#include <cassert>
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <cstring>
#include <functional>
#include <iostream>
#include <limits>
#include <map>
#include <memory>
#include <numeric>
#include <set>
#include <sstream>
#include <string>
#include <tuple>
#include <unordered_map>
#include <vector>
#if __cplusplus >= 201703L
#include <optional>
#endif

namespace poplar {

class Graph {
public:
  // For each tile, the runs of a flattened tensor that lie on it.
  using TileToTensorMapping = std::vector<std::vector<Interval>>;
  // The type and the number of its elements.
  using HostFunctionArgument = std::tuple<Type, std::size_t>;

  // A field, and what `addVertex` connects to it: a tensor, a list of them or a number.
  class ConnectionDesc {
  public:
    ConnectionDesc(StringRef field, const Tensor &tensor) : field_(field), tensors_{tensor} {}
    ConnectionDesc(StringRef field, ArrayRef<Tensor> tensors)
        : field_(field), kind_(Kind::List), tensors_(tensors.begin(), tensors.end()) {}
    template <typename T, ipusim::IfNumber<T> = 0>
    ConnectionDesc(StringRef field, T number) : field_(field), kind_(Kind::Number), traits_(TypeTraits::make<T>()) {
      std::memcpy(&bits_, &number, sizeof number);
    }

  private:
    friend class Graph;
    enum class Kind { One, List, Number };

    std::string field_;
    Kind kind_ = Kind::One;
    std::vector<Tensor> tensors_;
    TypeTraits traits_ = {};
    std::uint64_t bits_ = 0;
  };

  Graph();
  Graph(const Target &target, replication_factor factor = replication_factor(1));
  Graph(const Device &device, replication_factor factor = replication_factor(1));
  Graph(Graph &&) noexcept;
  Graph &operator=(Graph &&) noexcept;
  ~Graph();

  // Of one replica.
  const Target &getTarget() const { return target_; }
  unsigned getReplicationFactor() const { return replicas_; }
  // Unless `factor` is 1, this graph must hold nothing but codelets, and afterwards it can only be compiled.
  Graph createReplicatedGraph(unsigned factor);

  // A virtual graph shares everything with this one, but has only some of its tiles, numbered from zero.
  Graph createVirtualGraph(unsigned tilesPerIPU);
  Graph createVirtualGraph(unsigned lowerTile, unsigned upperTile);
  Graph createVirtualGraph(const std::vector<unsigned> &tilesOfEachIPU);
  Graph getTopLevelGraph();

  // Codelets. `flags` are popc's. The first form returns false if the file was added before.
  bool addCodelets(StringRef path, CodeletFileType type = CodeletFileType::Auto, StringRef flags = {},
                   StringRef targetName = {});
  bool addCodelets(StringRef path, CodeletFileType type, StringRef flags, std::ostream &compilerOutput,
                   StringRef targetName = {});
  void addCodelets(ArrayRef<std::string> paths, StringRef flags = {}, StringRef targetName = {});
  void addCodelets(std::initializer_list<std::string> paths, StringRef flags = {}, StringRef targetName = {});
  void addCodelets(std::stringstream &source, StringRef flags = {}, CodeletFileType type = CodeletFileType::CppSource,
                   StringRef targetName = {});
  void addCodelets(std::stringstream &source, StringRef flags, std::ostream &compilerOutput,
                   CodeletFileType type = CodeletFileType::CppSource, StringRef targetName = {});
  bool hasCodelet(StringRef name) const;

  // Variables and constants.
  Tensor addVariable(const Type &type, ArrayRef<std::size_t> shape, const DebugContext &context = {});
  Tensor addVariable(const Type &type, ArrayRef<std::size_t> shape, VariableMappingMethod method,
                     const DebugContext &context = {});
  // Only quarters use the `metadata`, and with none they get a variable for it. Its type is deduced, or a shape of `{}`
  // could be taken for it.
  template <typename Metadata, typename std::enable_if<std::is_same<Metadata, Tensor>::value, int>::type = 0>
  Tensor addVariable(const Type &type, const Metadata &metadata, ArrayRef<std::size_t> shape,
                     const DebugContext &context = {}) {
    return addVariable(type, shape, context).reinterpret(type, metadata);
  }
  template <typename Metadata, typename std::enable_if<std::is_same<Metadata, Tensor>::value, int>::type = 0>
  Tensor addVariable(const Type &type, const Metadata &metadata, ArrayRef<std::size_t> shape,
                     VariableMappingMethod method, const DebugContext &context = {}) {
    return addVariable(type, shape, method, context).reinterpret(type, metadata);
  }
  template <typename Original, typename std::enable_if<std::is_same<Original, Tensor>::value, int>::type = 0>
  Tensor clone(const Type &type, const Tensor &metadata, const Original &tensor, const DebugContext &context = {}) {
    return clone(type, tensor, context).reinterpret(type, metadata);
  }

  template <typename T, ipusim::IfNumber<T> = 0>
  Tensor addConstant(const Type &type, ArrayRef<std::size_t> shape, T value, const DebugContext &context = {}) {
    return constant(type, shape, ipusim::hostValues(&value, 1), true, context);
  }
  // The pointer's type is always deduced, or the 0 of `addConstant<float>(FLOAT, {}, 0)` would be a null pointer.
  template <typename = void, typename T>
  Tensor addConstant(const Type &type, ArrayRef<std::size_t> shape, const T *values, const DebugContext &context = {}) {
    return constant(type, shape, ipusim::hostValues(values, elementsOf(shape)), false, context);
  }
  template <typename T>
  Tensor addConstant(const Type &type, ArrayRef<std::size_t> shape, ArrayRef<T> values,
                     const DebugContext &context = {}) {
    return constant(type, shape, ipusim::hostValues(values.data(), values.size()), false, context);
  }
  // These take the bits of halves.
  Tensor addConstantHalf(const Type &type, ArrayRef<std::size_t> shape, std::uint16_t value,
                         const DebugContext &context = {});
  Tensor addConstantHalf(const Type &type, ArrayRef<std::size_t> shape, const std::uint16_t *values,
                         const DebugContext &context = {});
  Tensor addReplicationIndexConstant(const DebugContext &context = {});

  // A new variable with the shape and the tiles of `tensor`. With a method that preserves aliases, the elements that
  // are one in `tensor` are one in the result.
  Tensor clone(const Tensor &tensor, const DebugContext &context = {},
               TensorCloneMethod method = TensorCloneMethod::PRESERVE_ORDER_UNLESS_ALIASES);
  Tensor clone(const Type &type, const Tensor &tensor, const DebugContext &context = {},
               TensorCloneMethod method = TensorCloneMethod::PRESERVE_ORDER_UNLESS_ALIASES);
  // `count` clones, joined along the first dimension.
  Tensor cloneN(const Tensor &tensor, std::size_t count, const DebugContext &context = {},
                TensorCloneMethod method = TensorCloneMethod::PRESERVE_ORDER_UNLESS_ALIASES,
                TensorCloneDuplicationMethod duplication = TensorCloneDuplicationMethod::DUPLICATE_BY_OUTER_DIMENSION);
  Tensor cloneN(const Type &type, const Tensor &tensor, std::size_t count, const DebugContext &context = {},
                TensorCloneMethod method = TensorCloneMethod::PRESERVE_ORDER_UNLESS_ALIASES,
                TensorCloneDuplicationMethod duplication = TensorCloneDuplicationMethod::DUPLICATE_BY_OUTER_DIMENSION);

  // What `Engine::load` puts in a variable.
  template <typename T, ipusim::IfNumber<T> = 0> void setInitialValue(const Tensor &tensor, T value) {
    initialise(tensor, ipusim::hostValues(&value, 1));
  }
  template <typename T> void setInitialValue(const Tensor &tensor, ArrayRef<T> values) {
    initialise(tensor, ipusim::hostValues(values.data(), values.size()));
  }
  void setInitialValueHalf(const Tensor &tensor, std::uint16_t value);
  void setInitialValueHalf(const Tensor &tensor, ArrayRef<std::uint16_t> values);

  // Tiles.
  void setTileMapping(const Tensor &tensor, unsigned tile);
  void setTileMapping(const Tensor &tensor, const TileToTensorMapping &mapping);
  void setTileMapping(const VertexRef &vertex, unsigned tile);
  TileToTensorMapping getTileMapping(const Tensor &tensor, bool requireComplete = true) const;
  TileToTensorMapping getTileMapping(const Tensor &tensor, bool *isComplete) const;

  // Groups runs of the flattened tensor, so that each group is one run of a variable. With `removeAliases`,
  // an element comes once.
  std::vector<std::vector<Interval>> getSortedContiguousRegions(const Tensor &tensor, ArrayRef<Interval> regions,
                                                                bool removeAliases = false,
                                                                std::vector<std::size_t> *aliases = nullptr) const;
  // Puts the elements of a vector in the order of its variables, and moves those of the others alike.
  void reorderToSimplify(Tensor *tensor, ArrayRef<Tensor *> others, bool requireSimplestOrder = true) const;

  // Vertices.
  ComputeSet addComputeSet(const DebugContext &context = {});
  VertexRef addVertex(const ComputeSet &computeSet, StringRef name,
                      SourceLocation location = SourceLocation::Current());
  VertexRef addVertex(const ComputeSet &computeSet, StringRef name, ArrayRef<ConnectionDesc> connections,
                      SourceLocation location = SourceLocation::Current());
  VertexRef addVertex(const ComputeSet &computeSet, StringRef name, std::initializer_list<ConnectionDesc> connections,
                      SourceLocation location = SourceLocation::Current()) {
    return addVertex(computeSet, name, ArrayRef<ConnectionDesc>(connections), location);
  }
  std::size_t getNumVertices() const;

  // A list field takes the entries of the tensor's first dimension.
  void connect(const FieldRef &field, const Tensor &tensor);
  void connect(const FieldRef &field, ArrayRef<Tensor> tensors);
  template <typename T, ipusim::IfNumber<T> = 0> void connect(const FieldRef &field, T value) {
    connectNumber(field, ipusim::hostValues(&value, 1));
  }
  void setFieldSize(const FieldRef &field, std::size_t size);
  std::size_t getFieldSize(const FieldRef &field) const;

  template <typename T, ipusim::IfNumber<T> = 0> void setInitialValue(const FieldRef &field, T value) {
    initialise(field, ipusim::hostValues(&value, 1), false);
  }
  template <typename T> void setInitialValue(const FieldRef &field, ArrayRef<T> values) {
    initialise(field, ipusim::hostValues(values.data(), values.size()), true);
  }
  template <typename T> void setInitialValue(const FieldRef &field, const std::vector<T> &values) {
    setInitialValue(field, ArrayRef<T>(values));
  }
  template <typename T> void setInitialValue(const FieldRef &field, std::initializer_list<T> values) {
    setInitialValue(field, ArrayRef<T>(values));
  }
  void setInitialValue(const FieldRef &field, const std::vector<bool> &values) {
    setInitialValue(field, std::vector<unsigned char>(values.begin(), values.end()));
  }
  void setInitialValueHalf(const FieldRef &field, std::uint16_t value);
  void setInitialValueHalf(const FieldRef &field, ArrayRef<std::uint16_t> values);

  // Cycles come from the code that runs, so an estimate is only kept, for `getPerfEstimate`.
  void setPerfEstimate(const VertexRef &vertex, std::uint64_t cycles, std::uint64_t flops = 0);
  void setPerfEstimate(const VertexRef &vertex, const VertexPerfEstimate &estimate);
  void setCycleEstimate(const VertexRef &vertex, std::uint64_t cycles) { setPerfEstimate(vertex, cycles); }
  VertexPerfEstimate getPerfEstimate(const VertexRef &vertex) const;

  // A program whose code stands once, however many places call it.
  Function addFunction(const program::Program &body, SourceLocation location = SourceLocation::Current());

  // The host.
  void createHostWrite(StringRef handle, const Tensor &tensor, bool rearrangeOnHost = false,
                       SourceLocation location = SourceLocation::Current());
  void createHostRead(StringRef handle, const Tensor &tensor, bool rearrangeOnHost = false,
                      SourceLocation location = SourceLocation::Current());
  DataStream addHostToDeviceFIFO(StringRef handle, const Type &type, std::size_t numElements,
                                 ReplicatedStreamMode mode = ReplicatedStreamMode::REPLICATE,
                                 const OptionFlags &options = {});
  DataStream addDeviceToHostFIFO(StringRef handle, const Type &type, std::size_t numElements,
                                 const OptionFlags &options = {});
  HostFunction addHostFunction(StringRef handle, ArrayRef<HostFunctionArgument> inputs,
                               ArrayRef<HostFunctionArgument> outputs);
  // `repeats` rows of `numElements`, which are zero when an engine is loaded. The two flags make no difference.
  RemoteBuffer addRemoteBuffer(StringRef handle, const Type &type, std::size_t numElements, std::size_t repeats = 1,
                               bool rearrangeOnHost = false, bool optimiseMemory = false,
                               SourceLocation location = SourceLocation::Current());

  // Writes the calls that built the graph, in ipusim's own format.
  void serialize(std::ostream &out, SerializationFormat format) const;
  void serialize(std::ostream &out, ArrayRef<program::Program> programs, SerializationFormat format) const;
  // These drawings are not made: both throw `poplar_error`.
  void outputComputeGraph(std::ostream &out, ArrayRef<program::Program> programs) const;
  void outputVertexGraph(std::ostream &out, ArrayRef<program::Program> programs) const;

private:
  friend struct ipusim::Internals;

  static std::size_t elementsOf(ArrayRef<std::size_t> shape);
  Graph withTiles(std::vector<unsigned> tiles, unsigned numIPUs) const;
  unsigned topLevelTile(unsigned tile) const;
  Tensor constant(const Type &type, ArrayRef<std::size_t> shape, ipusim::HostValues values, bool repeats,
                  const DebugContext &context);
  Tensor cloneWithAliases(const Type &type, const Tensor &tensor, const DebugContext &context);
  void initialise(const Tensor &tensor, ipusim::HostValues values);
  void initialise(const FieldRef &field, ipusim::HostValues values, bool isList);
  void connectNumber(const FieldRef &field, ipusim::HostValues value);
  DataStream addFIFO(StringRef handle, DataStreamType direction, const Type &type, std::size_t numElements,
                     ReplicatedStreamMode mode, const OptionFlags &options);

  std::shared_ptr<ipusim::Simulator> simulator_;
  Target target_;
  unsigned replicas_ = 1;
  // The number that each of its tiles has in the top-level graph.
  std::vector<unsigned> tiles_;
};

} // namespace poplar

// What stands behind the public classes, and the way in to it.
#pragma once

#include "client/simulator.hpp"

#include <poplar/Engine.hpp>

#include <sstream>

namespace ipusim {

using Shape = std::vector<std::size_t>;

struct TensorState : Slot {
  TensorState(std::shared_ptr<Simulator> owner, poplar::Type elementType, Shape extents);

  poplar::Type type;
  Shape shape;
  std::size_t elements;
};

struct VertexClass {
  struct Field {
    std::string name;
    // Empty for state.
    std::string edgeDtype;
  };

  const Simulator *simulator;
  unsigned number;
  std::string name;
  std::vector<Field> fields;
};

// One element of a program. It is sent when a graph is compiled.
struct Step {
  // The simulator that `action` speaks of, if any.
  std::shared_ptr<Simulator> simulator;
  Value place;
  // One of the `Action`s of `protocol.rs`.
  Value action;
  std::vector<poplar::program::Program> bodies;
  unsigned depth;
};

struct DeviceState {
  ~DeviceState();

  unsigned id = 0;
  // A bit for each chip of the pod that it has. A model has none.
  std::uint64_t chips = 0;
  bool isAttached = false;
  // How many times an engine has been loaded onto it.
  unsigned loads = 0;
};

struct Internals {
  static unsigned number(poplar::Type type) { return type.number_; }

  static const Chip &chip(const poplar::Target &target) { return target.chip_; }
  static poplar::Target target(poplar::TargetType type, unsigned ipus, Chip chip);
  static poplar::Device device(poplar::Target target, std::shared_ptr<DeviceState> state);
  static const std::shared_ptr<DeviceState> &state(const poplar::Device &device);

  // These throw for what was constructed by default.
  static const std::shared_ptr<const TensorState> &shared(const poplar::Tensor &tensor);
  static const TensorState &state(const poplar::Tensor &tensor) { return *shared(tensor); }
  static const std::shared_ptr<Simulator> &simulator(const poplar::ComputeSet &set);
  static const std::shared_ptr<Simulator> &compiler(const poplar::Graph &graph);
  // This also throws for a graph that has given its chips to replicas.
  static const std::shared_ptr<Simulator> &simulator(const poplar::Graph &graph);

  // A tensor that the next request is to put in its slot.
  static poplar::Tensor tensor(std::shared_ptr<Simulator> simulator, poplar::Type type, Shape shape);
  static poplar::Tensor tensor(std::shared_ptr<const TensorState> state);
  static const std::vector<unsigned> &tiles(const poplar::Graph &graph) { return graph.tiles_; }

  static poplar::ComputeSet computeSet(std::shared_ptr<Simulator> simulator, unsigned id);
  static poplar::VertexRef vertex(std::shared_ptr<const VertexClass> vertexClass, unsigned id);
  static const VertexClass &classOf(const poplar::VertexRef &vertex);
  static const poplar::VertexRef &vertexOf(const poplar::FieldRef &field) { return field.vertex_; }
  static unsigned numberOf(const poplar::FieldRef &field) { return field.field_; }
  static std::optional<std::size_t> indexOf(const poplar::FieldRef &field);
  static poplar::FieldRef field(const poplar::VertexRef &vertex, unsigned number);

  using Steps = std::vector<std::shared_ptr<const Step>>;
  static const Steps &steps(const poplar::program::Program &program) { return program.steps_; }
  static poplar::program::Program program(std::shared_ptr<const Step> step);
  static poplar::Function function(std::shared_ptr<const Step> step);
  static const std::shared_ptr<const Step> &step(const poplar::Function &function) { return function.step_; }

  static poplar::Executable executable(std::shared_ptr<const Compiled> compiled);
  static const std::shared_ptr<const Compiled> &compiled(const poplar::Executable &executable);
};

// ipusim's name for a type. Throws `type_error` if it has none.
const char *dtypeOf(poplar::Type type);
poplar::Type typeOf(const std::string &dtype);
std::size_t sizeOf(poplar::Type type);
// The values as the device holds them.
Value deviceBytes(poplar::Type type, HostValues values);
// One of the values, as it is.
Value numberAt(HostValues values, std::size_t index);

// That of the host write or read which goes with one of quarters.
inline std::string metadataHandle(poplar::StringRef handle) { return handle.cloneAsString() + "/metadata"; }

// The chip of an architecture, or with none, that of `IPUSIM_TARGET`.
Chip describeChip(const std::string &architecture);

// A call that the standard library makes for the program, as `emplace_back` does, has the location of its header.
// It gets the last that was the program's own.
poplar::SourceLocation ownLocation(poplar::SourceLocation location);
// The `Place` of `protocol.rs`.
Value placeOf(const poplar::DebugContext &context);
Value pairsOf(const poplar::OptionFlags &options);
// Throws `invalid_option` for an option that is not among `known`.
void checkOptions(const char *call, const poplar::OptionFlags &options, std::initializer_list<const char *> known);

// A program of one step.
poplar::program::Program makeStep(std::shared_ptr<Simulator> simulator, const poplar::DebugContext &context,
                                  Value action, std::vector<poplar::program::Program> bodies = {});
// The `Programs` of `protocol.rs`.
Value numberSteps(const Simulator &simulator, poplar::ArrayRef<poplar::program::Program> programs);

template <typename... Parts> std::string join(const Parts &...parts) {
  std::ostringstream text;
  (text << ... << parts);
  return text.str();
}

// Such as `[2, 3]`.
template <typename Numbers> std::string listed(const Numbers &numbers) {
  std::string text;
  for (const auto number : numbers) text += (text.empty() ? "" : ", ") + std::to_string(number);
  return '[' + text + ']';
}

} // namespace ipusim

// Engines, which run executables.
#include "poplar/executable.hpp"
#include "poplar/host_function.hpp"

using namespace poplar;

namespace ipusim {
namespace {

ProfileValue profileValueOf(const Value &value) {
  switch (value.kind()) {
  case Value::Kind::Bool:
    return value.as<bool>();
  case Value::Kind::Integer:
  case Value::Kind::Float:
    return value.as<double>();
  case Value::Kind::List: {
    ProfileValue::Vector items;
    for (const Value &item : value.items()) items.push_back(profileValueOf(item));
    return items;
  }
  case Value::Kind::Map: {
    ProfileValue::Map entries;
    for (auto key = value.items().begin(); key != value.items().end(); key += 2)
      if (!key[1].isNone()) entries[key->text()] = profileValueOf(key[1]);
    return entries;
  }
  default:
    return value.text();
  }
}

} // namespace

struct EngineState {
  EngineState(std::shared_ptr<const Compiled> executable, const OptionFlags &options)
      : compiled(std::move(executable)), simulator(*compiled->simulator),
        number(simulator.ask("Engine", {compiled->number, pairsOf(options)}).as<unsigned>()),
        streams(compiled->streams) {}
  ~EngineState() { release(simulator, "DropEngine", number); }

  void checkLoaded() const {
    if (load == 0) throw poplar::runtime_error("the engine is not loaded\n  help: call `load` first");
    if (!device->isAttached) throw poplar::runtime_error("the engine's device has been detached");
    if (compiled->isHardware && load != device->loads)
      throw poplar::runtime_error(
          "another engine has been loaded onto the device since this one\n  help: call `load` again");
  }

  // Makes a host write or a host read. With no `end`, the memory is taken to be large enough.
  void transfer(const Ports &ports, const std::string &handle, const void *begin, const void *end, bool goesToDevice) {
    const Port &port = findPort(ports, handle, goesToDevice ? "host write" : "host read");
    auto *first = static_cast<char *>(const_cast<void *>(begin));
    if (end != nullptr && static_cast<const char *>(end) - first < std::ptrdiff_t(port.bytes))
      throw stream_connection_error(join("tensor `", handle, "` has ", port.bytes, " bytes",
                                         compiled->replicas > 1 ? " in all its replicas" : "",
                                         ", but the host's memory has ", static_cast<const char *>(end) - first));
    checkLoaded();
    Streams once(ports);
    once.connect(handle, first, port.bytes);
    simulator.ask("Run", {number, Value::variant(goesToDevice ? "Write" : "Read", {handle}), false}, &once);
  }

  std::shared_ptr<const Compiled> compiled;
  Simulator &simulator;
  unsigned number;
  Streams streams;
  std::shared_ptr<DeviceState> device;
  // Which of the device's loads put it there, from 1.
  unsigned load = 0;
  bool isProfiling = true;
  std::uint64_t cycles = 0;
};

} // namespace ipusim

namespace poplar {

using ipusim::Internals;
using ipusim::join;
using ipusim::Value;

Engine::Engine(Executable &&executable, const OptionFlags &options)
    : state_(std::make_unique<ipusim::EngineState>(Internals::compiled(executable), options)) {}

Engine::Engine(const Graph &graph, ArrayRef<program::Program> programs, const OptionFlags &options,
               const ProgressFunc &progress, const DebugContext &context)
    : Engine(compileGraph(graph, programs, options, progress, context)) {}

Engine::Engine(const Graph &graph, const program::Program &program, const OptionFlags &options,
               const ProgressFunc &progress, const DebugContext &context)
    : Engine(graph, ArrayRef<program::Program>(&program, 1), options, progress, context) {}

Engine::Engine(Engine &&) noexcept = default;
Engine &Engine::operator=(Engine &&) noexcept = default;
Engine::~Engine() = default;

ipusim::EngineState &Engine::state() const {
  if (!state_) throw poplar_error("the Engine is empty: it was moved from");
  return *state_;
}

void Engine::prepare(const Device &device, const RuntimeOptions &) {
  const ipusim::Compiled &compiled = *state().compiled;
  const Target &target = device.getTarget();
  const auto describe = [](bool isHardware, unsigned ipus, unsigned tiles) {
    return join(isHardware ? "hardware" : "a model", " with ", ipus, " IPUs of ", tiles, " tiles");
  };
  const auto &deviceState = Internals::state(device);
  const bool isHardware = target.getTargetType() == TargetType::IPU;
  if (isHardware != compiled.isHardware || target.getNumIPUs() != compiled.ipus ||
      target.getTilesPerIPU() < compiled.tilesPerIPU)
    throw runtime_error(join("the program is compiled for ",
                             describe(compiled.isHardware, compiled.ipus, compiled.tilesPerIPU), ", but the device is ",
                             describe(isHardware, target.getNumIPUs(), target.getTilesPerIPU())));
  state_->device = deviceState;
  state_->load = 0;
}

void Engine::deploy() {
  if (!state().device) throw runtime_error("the engine has no device\n  help: call `prepare` first");
  if (!state_->device->isAttached) throw runtime_error("the device is not attached\n  help: call `attach` first");
  state_->simulator.ask("Load", {state_->number});
  state_->load = ++state_->device->loads;
}

void Engine::load(const Device &device) {
  prepare(device);
  deploy();
}

void Engine::run(unsigned program, const std::string &, const RuntimeOptions &) {
  if (program >= state().compiled->programs)
    throw index_error(join("there is no program ", program, ": the engine has ", state_->compiled->programs));
  state_->checkLoaded();
  // What codelets print must come after what the program has printed.
  std::cout.flush();
  std::fflush(stdout);
  state_->streams.startRun();
  const Value entry = Value::variant("Program", {program});
  state_->cycles =
      state_->simulator.ask("Run", {state_->number, entry, state_->isProfiling}, &state_->streams).integer();
}

void Engine::loadAndRun(const Device &device, unsigned program) {
  load(device);
  run(program);
}

void Engine::writeTensor(StringRef handle, const void *begin, const void *end) {
  state().transfer(state_->compiled->hostWrites, handle, begin, end, true);
}

void Engine::writeTensor(StringRef handle, const void *begin) { writeTensor(handle, begin, nullptr); }

void Engine::readTensor(StringRef handle, void *begin, void *end) {
  state().transfer(state_->compiled->hostReads, handle, begin, end, false);
}

void Engine::readTensor(StringRef handle, void *begin) { readTensor(handle, begin, nullptr); }

void Engine::writeTensor(StringRef handle, const QuarterMetadata &metadata, const void *begin, const void *end) {
  const std::vector<std::uint8_t> bytes(state().compiled->replicas, metadata.getBinary());
  writeTensor(ipusim::metadataHandle(handle), bytes.data());
  writeTensor(handle, begin, end);
}

void Engine::readTensor(StringRef handle, QuarterMetadata &metadata, void *begin, void *end) {
  std::vector<std::uint8_t> bytes(state().compiled->replicas);
  readTensor(ipusim::metadataHandle(handle), bytes.data());
  metadata = QuarterMetadata(bytes.front());
  readTensor(handle, begin, end);
}

void Engine::connectStream(StringRef handle, void *begin, void *end) {
  auto *first = static_cast<char *>(begin);
  state().streams.connect(handle, first, std::max<std::ptrdiff_t>(static_cast<char *>(end) - first, 0));
}

void Engine::connectStream(StringRef handle, void *buffer) {
  const ipusim::Port &port = ipusim::findPort(state().compiled->streams, handle, "stream");
  state_->streams.connect(handle, static_cast<char *>(buffer), port.ends * port.bytes);
}

void Engine::connectReplica(StringRef handle, unsigned replica, void *begin, void *end) {
  state().compiled->checkReplica(replica);
  auto *first = static_cast<char *>(begin);
  const std::size_t bytes = end == nullptr ? ipusim::findPort(state_->compiled->streams, handle, "stream").bytes
                                           : std::max<std::ptrdiff_t>(static_cast<char *>(end) - first, 0);
  state_->streams.connect(handle, replica, first, bytes);
}

void Engine::connectStreamToCallback(StringRef handle, StreamCallbackHandle callback) {
  connectStreamToCallback(handle, 0, std::move(callback));
}

void Engine::connectStreamToCallback(StringRef handle, unsigned replica, StreamCallbackHandle callback) {
  state().compiled->checkReplica(replica);
  state_->streams.connect(handle, replica, std::move(callback.callback_));
}

void Engine::connectHostFunction(StringRef handle, unsigned replica, HostCallbackHandle callback) {
  state().compiled->checkReplica(replica);
  ipusim::connectHostFunction(state_->streams, state_->compiled->streams, handle, replica,
                              std::move(callback.callback_));
}

std::vector<std::string> Engine::listStreams() const {
  std::vector<std::string> names;
  for (const auto &[handle, port] : state().compiled->streams)
    names.push_back(handle + (port.goesToDevice ? '+' : '-'));
  return names;
}

void Engine::copyToRemoteBuffer(const void *data, StringRef handle, std::uint64_t row, unsigned replica) {
  const Value &buffer = state().compiled->remoteBuffer(handle, row, replica);
  state_->checkLoaded();
  const std::size_t bytes =
      buffer["row_len"].as<std::size_t>() * ipusim::sizeOf(ipusim::typeOf(buffer["dtype"].text()));
  state_->simulator.ask("WriteRemote", {state_->number, Value::list({handle, replica, row}), buffer["dtype"],
                                        Value::bytes({static_cast<const char *>(data), bytes})});
}

void Engine::copyFromRemoteBuffer(StringRef handle, void *data, std::uint64_t row, unsigned replica) {
  state().compiled->remoteBuffer(handle, row, replica);
  state_->checkLoaded();
  const Value read = state_->simulator.ask("ReadRemote", {state_->number, Value::list({handle, replica, row})});
  std::copy(read.text().begin(), read.text().end(), static_cast<char *>(data));
}

void Engine::setPrintTensorStream(std::ostream &out) { state().streams.printed = &out; }

void Engine::enableExecutionProfiling() { state().isProfiling = true; }

void Engine::disableExecutionProfiling() { state().isProfiling = false; }

void Engine::resetExecutionProfile() { state().simulator.ask("ResetProfile", {state_->number}); }

void Engine::printProfileSummary(std::ostream &out, const OptionFlags &options) {
  out << state().simulator.ask("ProfileSummary", {state_->number, ipusim::pairsOf(options)}).text();
}

ProfileValue Engine::getProfile() { return ipusim::profileValueOf(state().simulator.ask("Profile", {state_->number})); }

Engine::TimerTimePoint Engine::getTimeStamp() { return {std::chrono::steady_clock::now(), state().cycles}; }

std::string Engine::reportTiming(const TimerTimePoint &start, const TimerTimePoint &end) {
  const std::chrono::duration<double> taken = end.hostTime - start.hostTime;
  return join("Simulated cycles: ", end.cycles - start.cycles, "; time on the host: ", taken.count(), " s");
}

void Engine::serializeExecutable(std::ostream &out) const { Internals::executable(state().compiled).serialize(out); }

} // namespace poplar

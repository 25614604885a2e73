// Compiles graphs and runs them.
#pragma once

#include <poplar/Device.hpp>
#include <poplar/Executable.hpp>
#include <poplar/Graph.hpp>
#include <poplar/HostFunctionCallback.hpp>
#include <poplar/OptionFlags.hpp>
#include <poplar/ProfileValue.hpp>
#include <poplar/Program.hpp>
#include <poplar/RuntimeOptions.hpp>
#include <poplar/StreamCallback.hpp>

#include <chrono>
#include <cstdint>
#include <functional>
#include <iosfwd>
#include <memory>
#include <string>
#include <vector>

namespace ipusim {
struct EngineState;
} // namespace ipusim

namespace poplar {

// Hears how much of the compilation is done, and how much there is.
using ProgressFunc = std::function<void(int, int)>;

Executable compileGraph(const Graph &graph, ArrayRef<program::Program> programs, const OptionFlags &options = {},
                        const ProgressFunc &progress = {}, const DebugContext &context = {});

class Engine {
public:
  using ProgressFunc = poplar::ProgressFunc;

  struct TimerTimePoint {
    std::chrono::steady_clock::time_point hostTime;
    // Simulated, over all of the engine's runs.
    std::uint64_t cycles;
  };

  Engine(const Graph &graph, ArrayRef<program::Program> programs, const OptionFlags &options = {},
         const ProgressFunc &progress = {}, const DebugContext &context = {});
  Engine(const Graph &graph, const program::Program &program, const OptionFlags &options = {},
         const ProgressFunc &progress = {}, const DebugContext &context = {});
  Engine(Executable &&executable, const OptionFlags &options = {});
  Engine(Engine &&) noexcept;
  Engine &operator=(Engine &&) noexcept;
  ~Engine();

  // Starts afresh. On hardware, it displaces the engine that was loaded before.
  void load(const Device &device);
  // The two halves of `load`.
  void prepare(const Device &device, const RuntimeOptions &options = {});
  void deploy();
  void run(unsigned program = 0, const std::string &debugName = "", const RuntimeOptions &options = {});
  void loadAndRun(const Device &device, unsigned program = 0);

  // The host's data is row-major, with the device's element type. It has each replica's tensor in turn.
  void writeTensor(StringRef handle, const void *begin, const void *end);
  void writeTensor(StringRef handle, const void *begin);
  template <typename T> void writeTensor(StringRef handle, ArrayRef<T> values) {
    writeTensor(handle, values.begin(), values.end());
  }
  void readTensor(StringRef handle, void *begin, void *end);
  void readTensor(StringRef handle, void *begin);
  // The same for quarters, with their metadata. Only that of a variable can be written.
  void writeTensor(StringRef handle, const QuarterMetadata &metadata, const void *begin, const void *end);
  void readTensor(StringRef handle, QuarterMetadata &metadata, void *begin, void *end);

  // A ring: each transfer takes the next part, and the first follows the last. A part has each replica's data in turn,
  // unless the stream is a broadcast.
  void connectStream(StringRef handle, void *begin, void *end);
  // Each transfer uses the same memory.
  void connectStream(StringRef handle, void *buffer);
  // The same, for one replica. It is a template so that 0 is no pointer.
  template <typename Index, ipusim::IfNumber<Index> = 0>
  void connectStream(StringRef handle, Index replica, void *begin, void *end = nullptr) {
    connectReplica(handle, static_cast<unsigned>(replica), begin, end);
  }
  // With no `replica`, it is the first, which also serves all of a broadcast.
  void connectStreamToCallback(StringRef handle, StreamCallbackHandle callback);
  void connectStreamToCallback(StringRef handle, unsigned replica, StreamCallbackHandle callback);
  void connectStream(const DataStream &stream, void *begin, void *end) { connectStream(stream.handle(), begin, end); }
  void connectStream(const DataStream &stream, void *buffer) { connectStream(stream.handle(), buffer); }
  void connectStreamToCallback(const DataStream &stream, StreamCallbackHandle callback) {
    connectStreamToCallback(stream.handle(), std::move(callback));
  }
  void connectStreamToCallback(const DataStream &stream, unsigned replica, StreamCallbackHandle callback) {
    connectStreamToCallback(stream.handle(), replica, std::move(callback));
  }
  void connectHostFunction(StringRef handle, unsigned replica, HostCallbackHandle callback);
  // Each handle, followed by `+` if it goes to the device and `-` if it comes from there.
  std::vector<std::string> listStreams() const;

  // One row, to or from the host's memory. The engine must be loaded.
  void copyToRemoteBuffer(const void *data, StringRef handle, std::uint64_t row, unsigned replica = 0);
  void copyFromRemoteBuffer(StringRef handle, void *data, std::uint64_t row, unsigned replica = 0);

  // Where `PrintTensor` goes, in place of stderr.
  void setPrintTensorStream(std::ostream &out);

  // The profile adds up the runs since `load` or the last reset, but for those while it was disabled.
  void enableExecutionProfiling();
  void disableExecutionProfiling();
  void resetExecutionProfile();
  void printProfileSummary(std::ostream &out, const OptionFlags &options = {});
  // All three are the JSON of `ipusim report`.
  ProfileValue getProfile();
  ProfileValue getGraphProfile() { return getProfile(); }
  ProfileValue getExecutionProfile() { return getProfile(); }

  TimerTimePoint getTimeStamp();
  std::string reportTiming(const TimerTimePoint &start, const TimerTimePoint &end);

  void serializeExecutable(std::ostream &out) const;

private:
  ipusim::EngineState &state() const;
  void connectReplica(StringRef handle, unsigned replica, void *begin, void *end);

  std::unique_ptr<ipusim::EngineState> state_;
};

} // namespace poplar

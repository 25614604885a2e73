// A graph's ways to the host and to streaming memory.
#include "client/internals.hpp"

namespace poplar {

using ipusim::Internals;
using ipusim::join;
using ipusim::placeOf;
using ipusim::Value;

namespace {

void claimHandle(std::set<std::string> &handles, StringRef handle, const char *what) {
  if (!handles.insert(handle).second) throw poplar_error(join("there is a ", what, " called `", handle, "` already"));
}

} // namespace

void Graph::createHostWrite(StringRef handle, const Tensor &tensor, bool, SourceLocation location) {
  if (tensor.hasMetadata() && !tensor.getMetadata().containsConstant())
    createHostWrite(ipusim::metadataHandle(handle), tensor.getMetadata(), false, location);
  claimHandle(Internals::simulator(*this)->graph.hostWrites, handle, "host write");
  simulator_->tell("HostAccess", {placeOf({handle, location}), tensor, true});
}

void Graph::createHostRead(StringRef handle, const Tensor &tensor, bool, SourceLocation location) {
  if (tensor.hasMetadata()) createHostRead(ipusim::metadataHandle(handle), tensor.getMetadata(), false, location);
  claimHandle(Internals::simulator(*this)->graph.hostReads, handle, "host read");
  simulator_->tell("HostAccess", {placeOf({handle, location}), tensor, false});
}

DataStream Graph::addFIFO(StringRef handle, DataStreamType direction, const Type &type, std::size_t numElements,
                          ReplicatedStreamMode mode, const OptionFlags &options) {
  // They tune buffers that the simulator does not have.
  ipusim::checkOptions("FIFO", options, {"bufferingDepth", "splitLimit", "addressSpace"});
  const std::size_t bytes = numElements * ipusim::sizeOf(type);
  claimHandle(Internals::simulator(*this)->graph.streams, handle, "stream");
  simulator_->tell(
      "Fifo", {handle, bytes, direction == DataStreamType::HostToDeviceFIFO, mode == ReplicatedStreamMode::BROADCAST});
  DataStream stream;
  stream.handle_ = handle;
  stream.direction_ = direction;
  stream.elementType_ = type;
  stream.elements_ = numElements;
  stream.replicas_ = replicas_;
  stream.mode_ = mode;
  return stream;
}

DataStream Graph::addHostToDeviceFIFO(StringRef handle, const Type &type, std::size_t numElements,
                                      ReplicatedStreamMode mode, const OptionFlags &options) {
  return addFIFO(handle, DataStreamType::HostToDeviceFIFO, type, numElements, mode, options);
}

DataStream Graph::addDeviceToHostFIFO(StringRef handle, const Type &type, std::size_t numElements,
                                      const OptionFlags &options) {
  return addFIFO(handle, DataStreamType::DeviceToHostFIFO, type, numElements, ReplicatedStreamMode::REPLICATE, options);
}

RemoteBuffer Graph::addRemoteBuffer(StringRef handle, const Type &type, std::size_t numElements, std::size_t repeats,
                                    bool rearrangeOnHost, bool optimiseMemory, SourceLocation location) {
  const Value dtype = type;
  claimHandle(Internals::simulator(*this)->graph.remoteBuffers, handle, "remote buffer");
  simulator_->tell("RemoteBuffer", {placeOf({handle, location}), dtype, repeats, numElements});
  RemoteBuffer buffer;
  buffer.handle_ = handle;
  buffer.elementType_ = type;
  buffer.elements_ = numElements;
  buffer.rows_ = repeats;
  buffer.rearrangesOnHost_ = rearrangeOnHost;
  buffer.optimisesMemory_ = optimiseMemory;
  return buffer;
}

} // namespace poplar

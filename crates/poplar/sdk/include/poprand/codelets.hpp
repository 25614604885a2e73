#pragma once

#include <poplar/Graph.hpp>

namespace poprand {

// Every graph has ipusim's codelets from the start.
inline void addCodelets(poplar::Graph &) {}

} // namespace poprand

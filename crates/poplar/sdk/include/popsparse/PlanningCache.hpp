// The simulator plans each call itself, so this holds nothing.
#pragma once

#include <memory>

namespace poplin {
class PlanningCache;
} // namespace poplin

namespace popsparse {
namespace dynamic {

class PlanningCache {
public:
  PlanningCache(poplin::PlanningCache * = nullptr) {}
};

} // namespace dynamic

namespace static_ {

class PlanningCache {
public:
  PlanningCache(poplin::PlanningCache * = nullptr) {}
};

} // namespace static_
} // namespace popsparse

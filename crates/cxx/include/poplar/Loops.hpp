// Trip counts for hardware loops.
#pragma once

/// A count that the author promises will fit the repeat instruction.
using rptsize_t = unsigned short;

namespace poplar {
using ::rptsize_t;
} // namespace poplar

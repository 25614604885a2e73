// What the simulator tells a worker about itself, and the state that it keeps for it between vertices.
#pragma once

#include <ipusim/instruction.hpp>

// NOLINTBEGIN(bugprone-reserved-identifier): the simulator supplies these
extern "C" {
unsigned long long __ipusim_cycles() noexcept;
unsigned __ipusim_tile() noexcept;
/// From 0 to 5, or 6 for the supervisor.
unsigned __ipusim_worker() noexcept;
void *__ipusim_vertex() noexcept;
/// Each worker has 64 words. Its float controls and its generator are the tile's, and the rest are zero at first.
unsigned __ipusim_get(unsigned word) noexcept;
void __ipusim_set(unsigned word, unsigned bits) noexcept;
}
// NOLINTEND(bugprone-reserved-identifier)

namespace ipusim {

inline constexpr unsigned accumulator_count = 32;

/// What those words hold.
namespace word {
inline constexpr unsigned accumulators = 0;
inline constexpr unsigned axpy_scale = accumulators + accumulator_count;
inline constexpr unsigned float_control = axpy_scale + 1;
/// Four words, lowest first.
inline constexpr unsigned generator = float_control + 2;
inline constexpr unsigned float8_formats = generator + 5;
inline constexpr unsigned float8_scale = float8_formats + 1;
} // namespace word

inline float get_float(unsigned word) { return bit_cast<float>(__ipusim_get(word)); }
inline void set_float(unsigned word, float value) { __ipusim_set(word, bit_cast<unsigned>(value)); }

} // namespace ipusim

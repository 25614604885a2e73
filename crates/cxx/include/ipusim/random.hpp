// Builtins that draw on a worker's generator, which is xoroshiro128aox (Hanlon and Felix, arXiv:2203.04058).
#pragma once

#include <ipusim/worker.hpp>

namespace ipusim {

/// What a write to `$PRNG_SEED` does.
inline void seed_generator(unsigned seed) {
  __ipusim_set(word::generator, seed);
  __ipusim_set(word::generator + 1, ~seed);
  __ipusim_set(word::generator + 2, seed << 13 | ~seed >> 19);
  __ipusim_set(word::generator + 3, ~seed << 13 | seed >> 19);
}

/// Steps the generator, and gives 64 bits.
inline unsigned long long draw() {
  using Bits = unsigned long long;
  const auto load = [](unsigned first) { return __ipusim_get(first) | Bits{__ipusim_get(first + 1)} << 32; };
  const auto store = [](unsigned first, Bits bits) {
    __ipusim_set(first, bits);
    __ipusim_set(first + 1, bits >> 32);
  };

  const Bits low = load(word::generator);
  const Bits high = load(word::generator + 2);
  const Bits differ = low ^ high;
  const Bits share = low & high;
  store(word::generator, __builtin_rotateleft64(low, 55) ^ differ ^ differ << 14);
  store(word::generator + 2, __builtin_rotateleft64(differ, 36));
  return differ ^ (__builtin_rotateleft64(share, 1) | __builtin_rotateleft64(share, 2));
}

/// Spreads the low bits of a draw evenly between -1/2 and 1/2, missing zero.
template <unsigned Width> double draw_uniform() {
  constexpr unsigned long long values = 1ULL << Width;
  return ((static_cast<double>(draw() % values) + 0.5) / values) - 0.5;
}

/// The sum of twelve 5-bit fields, which is nearly normal.
inline float draw_normal() {
  const unsigned long long bits = draw();
  int sum = 0;
  for (unsigned field = 0; field != 12; ++field) {
    sum += static_cast<int>((bits >> (5 * field)) % 32);
  }
  return static_cast<float>(sum - (6 * 31)) / 32;
}

template <typename Pair> Pair draw_normal_pair() {
  return __builtin_convertvector(float2{draw_normal(), draw_normal()}, Pair);
}

/// Keeps each lane, or else zeroes it. The low 17 bits of `odds` are the chances in 65536 of keeping it.
template <typename Vector> Vector mask_at_random(Vector values, float odds) {
  const auto draws = bit_cast<ushort4>(draw());
  const unsigned chances = bit_cast<unsigned>(odds) % (1U << 17);
  return each_lane<Vector>([=](auto value, unsigned drawn) { return drawn < chances ? value : 0; }, values, draws);
}

} // namespace ipusim

// NOLINTBEGIN(bugprone-reserved-identifier): the names are popc's

// An integer then moves to a main register, and a float is converted from one.
IPUSIM_INTRINSIC(IPUSIM_PRICED(aux.2), unsigned, urand32, () { return ipusim::draw(); })
IPUSIM_INTRINSIC(IPUSIM_PRICED(aux.3), unsigned long long, urand64, () { return ipusim::draw(); })
IPUSIM_INTRINSIC(IPUSIM_PRICED(aux.2), float, urand_f32,
                 () { return static_cast<float>(ipusim::draw_uniform<32>()); })
IPUSIM_INTRINSIC(IPUSIM_PRICED(aux.2), half, urand_f16,
                 () { return static_cast<float>(ipusim::draw_uniform<16>()); })

IPUSIM_INTRINSIC(IPUSIM_PRICED(aux.1), half2, f16v2grand, () { return ipusim::draw_normal_pair<half2>(); })
IPUSIM_INTRINSIC(IPUSIM_PRICED(aux.1), float2, f32v2grand, () { return ipusim::draw_normal_pair<float2>(); })

IPUSIM_OVERLOAD(IPUSIM_PRICED(aux.1), half4, f16v4, rmask,
                (half4 values, float odds) { return ipusim::mask_at_random(values, odds); })
IPUSIM_OVERLOAD(IPUSIM_PRICED(aux.1), float2, f32v2, rmask,
                (float2 values, float odds) { return ipusim::mask_at_random(values, odds); })

// NOLINTEND(bugprone-reserved-identifier)

// Builtins that read and write control and status registers.
//
// A register's number is a constant, so each call here folds to one case. Where that calls a function of
// `unsupported`, which nothing defines, the class is refused. What only assembly has a use for is left to assembly.
#pragma once

#include <ipusim/random.hpp>
#include <ipusim/worker.hpp>

namespace ipusim {

namespace unsupported {
unsigned a_control_register_that_is_not_simulated();
} // namespace unsupported

enum class Register : unsigned char { Status = 1, VertexBase = 2, CountLow = 96, CountHigh = 97 };

enum class UpperRegister : unsigned char {
  FloatClear = 1,
  FloatControl = 2,
  GeneratorFirst = 3,
  GeneratorLast = 6,
  GeneratorSeed = 7,
  AxpyScale = 8,
  Float8Formats = 9,
  Float8Scale = 10,
};

/// The word that holds an upper register, if reading it gives what was last written.
[[gnu::always_inline]] inline unsigned word_of(UpperRegister name) {
  switch (name) {
  case UpperRegister::FloatControl:
    return word::float_control;
  case UpperRegister::AxpyScale:
    return word::axpy_scale;
  case UpperRegister::Float8Formats:
    return word::float8_formats;
  case UpperRegister::Float8Scale:
    return word::float8_scale;
  case UpperRegister::GeneratorFirst... UpperRegister::GeneratorLast:
    return word::generator + static_cast<unsigned>(name) - static_cast<unsigned>(UpperRegister::GeneratorFirst);
  default:
    return unsupported::a_control_register_that_is_not_simulated();
  }
}

IPUSIM_PRICED(aux.1) unsigned read_register(unsigned word) { return __ipusim_get(word); }

IPUSIM_PRICED(aux.1) void write_register(unsigned word, unsigned bits) { __ipusim_set(word, bits); }

/// It names its word, so that the simulator can tell which codelets may change their float controls.
IPUSIM_PRICED(aux.1) void write_float_control(unsigned bits) { __ipusim_set(word::float_control, bits); }

IPUSIM_PRICED(aux.1) void write_seed(unsigned seed) { seed_generator(seed); }

/// Bit 3 zeroes the accumulators. The others clear exception flags, which are not kept.
IPUSIM_PRICED(aux.1) void write_float_clear(unsigned bits) {
  for (unsigned index = 0; (bits & 8U) != 0 && index != accumulator_count; ++index) {
    __ipusim_set(word::accumulators + index, 0);
  }
}

} // namespace ipusim

// NOLINTBEGIN(bugprone-reserved-identifier): the names are popc's

IPUSIM_PRICED(main.1) unsigned __builtin_ipu_get_scount_l() { return __ipusim_cycles(); }
IPUSIM_PRICED(main.1) unsigned __builtin_ipu_get_scount_u() { return __ipusim_cycles() >> 32; }
IPUSIM_PRICED(main.1) unsigned __builtin_ipu_get_tile_id() { return __ipusim_tile(); }
IPUSIM_PRICED(main.1) unsigned __builtin_ipu_get_worker_id() { return __ipusim_worker(); }
IPUSIM_PRICED(main.1) void *__builtin_ipu_get_vertex_base() { return __ipusim_vertex(); }
IPUSIM_PRICED(main.0) bool __builtin_ipu_is_worker_mode() { return __ipusim_worker() != 6; }

[[gnu::always_inline]] inline unsigned __builtin_ipu_get(unsigned char index) {
  switch (static_cast<ipusim::Register>(index)) {
  case ipusim::Register::Status:
    return __builtin_ipu_get_worker_id();
  case ipusim::Register::VertexBase:
    return reinterpret_cast<unsigned>(__builtin_ipu_get_vertex_base());
  case ipusim::Register::CountLow:
    return __builtin_ipu_get_scount_l();
  case ipusim::Register::CountHigh:
    return __builtin_ipu_get_scount_u();
  default:
    unsigned bits = 0; // NOLINT(misc-const-correctness): the assembly writes it
    __asm__ volatile("get %0, %1" : "=r"(bits) : "i"(unsigned{index}));
    return bits;
  }
}

[[gnu::always_inline]] inline void __builtin_ipu_put(unsigned bits, unsigned char index) {
  __asm__ volatile("put %1, %0" : : "r"(bits), "i"(unsigned{index}));
}

[[gnu::always_inline]] inline unsigned __builtin_ipu_uget(unsigned char index) {
  switch (const auto name = static_cast<ipusim::UpperRegister>(index)) {
  case ipusim::UpperRegister::FloatClear:
  case ipusim::UpperRegister::GeneratorSeed:
    return 0;
  default:
    return ipusim::read_register(ipusim::word_of(name));
  }
}

[[gnu::always_inline]] inline void __builtin_ipu_uput(unsigned bits, unsigned char index) {
  switch (const auto name = static_cast<ipusim::UpperRegister>(index)) {
  case ipusim::UpperRegister::FloatClear:
    return ipusim::write_float_clear(bits);
  case ipusim::UpperRegister::FloatControl:
    return ipusim::write_float_control(bits);
  case ipusim::UpperRegister::GeneratorSeed:
    return ipusim::write_seed(bits);
  default:
    return ipusim::write_register(ipusim::word_of(name), bits);
  }
}

[[gnu::always_inline]] inline float __builtin_ipu_ugetf(unsigned char index) {
  return ipusim::bit_cast<float>(__builtin_ipu_uget(index));
}
[[gnu::always_inline]] inline void __builtin_ipu_uputf(float value, unsigned char index) {
  __builtin_ipu_uput(ipusim::bit_cast<unsigned>(value), index);
}
[[gnu::always_inline]] inline void __builtin_ipu_uput(float value, unsigned char index) {
  __builtin_ipu_uputf(value, index);
}
[[gnu::always_inline]] inline void __builtin_ipu_uput(int bits, unsigned char index) {
  __builtin_ipu_uput(static_cast<unsigned>(bits), index);
}

[[gnu::always_inline]] inline void __builtin_ipu_ld64putcs(unsigned char index) {
  __asm__ volatile("ld64putcs %0" : : "i"(unsigned{index}) : "memory");
}
[[gnu::always_inline]] inline void __builtin_ipu_ld128putcs(unsigned char index) {
  __asm__ volatile("ld128putcs %0" : : "i"(unsigned{index}) : "memory");
}

// NOLINTEND(bugprone-reserved-identifier)

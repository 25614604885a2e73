// Habits of public codelets. Each class that can run doubles `x`, with `__IPU__` and without.
#include <poplar/Vertex.hpp>

using namespace poplar;

struct Doubler : Vertex {
  InOut<Vector<float, VectorLayout::SPAN, 8>> x;
};

struct VectorAsPointer : Doubler {
  void compute() {
    for (unsigned k = 0; k != x->size(); ++k) (*x)[k] *= 2;
  }
};

struct FloatIndex : Doubler {
  void compute() {
    for (float k = 0.5f; k < x.size(); ++k) x[k] *= 2;
  }
};

struct BuiltinWithoutHeader : Doubler {
  void compute() {
    const unsigned start = __builtin_ipu_get_scount_l();
    for (float &cell : x) cell = __builtin_ipu_absadd(cell, cell);
    assert(__builtin_ipu_get_scount_l() > start);
  }
};

struct HalvesAmongFloats : Doubler {
  void compute() {
    for (float &cell : x) {
      const half narrow = cell;
      static_assert(std::is_same_v<decltype(std::pow(narrow, 1.0f)), float>);
      cell = std::fmax(0.0f, ldexp(narrow, 2)) - std::pow(narrow, 1.0f) - std::lround(narrow);
    }
  }
};

struct FloatFunctionsInStd : Doubler {
  void compute() {
    for (float &cell : x) cell = std::sqrtf(4 * cell * cell);
  }
};

asm(".text\nlater: br $lr");

inline float2 scaled(float2 pair) {
  float2 result;
  asm volatile(R"(
    or $a0, $azero, 0x40000000
    f32v2mul %[result], $a0:B, %[pair]
  )"
               : [result] "=r"(result)
               : [pair] "r"(pair)
               : "$a0", "$m0:1", "memory");
  return result;
}

template <bool InAssembly> struct Either : Doubler {
  void compute() {
    for (float &cell : x) {
      asm volatile("" ::: "$a0", "memory");
      cell = InAssembly ? scaled(float2{cell, cell})[0] : 2 * cell;
    }
  }
};
template struct Either<false>;
template struct Either<true>;

struct Status : Vertex {
  void compute() { __builtin_ipu_uget(200); }
};

struct EightBits : Vertex {
  Vector<Input<Vector<quarter>>> in;
  Output<unsigned> out;
  void compute() { *out = in.size(); }
};

struct Products : Vertex {
  Input<unsigned> a, b;
  Input<half> scale;
  Output<float> out;
  void compute() { out = a * b + (a + 1) * b * scale + scale * scale; }
};

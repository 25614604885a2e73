#include <poplar/Vertex.hpp>
using namespace poplar;

struct AddHalves : Vertex {
  Input<Vector<half>> a;
  Input<Vector<half>> b;
  Output<Vector<half>> sum;
  void compute() {
    for (unsigned i = 0; i < sum.size(); ++i) sum[i] = a[i] + b[i];
  }
};

struct AddHalvesInAssembly : Vertex {
  Input<Vector<half, VectorLayout::ONE_PTR, 4>> a;
  Input<Vector<half, VectorLayout::ONE_PTR, 4>> b;
  Output<Vector<half, VectorLayout::SPAN, 4>> sum;
  static const bool isExternalCodelet = true;
  void compute();
};

struct WidenQuarters : Vertex {
  Input<Vector<quarter>> x;
  Output<Vector<float>> y;
  void compute() {
    const quarter_metadata metadata = unpackMetadata(x.getMetadata());
    for (unsigned i = 0; i < y.size(); ++i) y[i] = toFloat(x[i], metadata);
  }
};

struct ThroughQuartersInAssembly : Vertex {
  InOut<Vector<half, VectorLayout::ONE_PTR, 4>> pair;
  unsigned formats;
  static const bool isExternalCodelet = true;
  void compute();
};

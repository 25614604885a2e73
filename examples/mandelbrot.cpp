// A Poplar codelet, as it would be written for the chip. mandelbrot.star runs it.
#include <poplar/Vertex.hpp>

using namespace poplar;

// Counts the steps in which each point of one row of the complex plane escapes.
template <unsigned Limit> class EscapeRow : public MultiVertex {
public:
  Output<Vector<unsigned>> steps;
  const float left, right, imaginary;

  EscapeRow();

  bool compute(unsigned worker) {
    const float pitch = (right - left) / steps.size();
    for (unsigned column = worker; column < steps.size(); column += numWorkers()) {
      const float real = left + pitch * column;
      float x = 0, y = 0;
      unsigned count = 0;
      for (; count < Limit && x * x + y * y <= 4.0f; ++count) {
        const float nextX = x * x - y * y + real;
        y = 2 * x * y + imaginary;
        x = nextX;
      }
      steps[column] = count;
    }
    return true;
  }
};

template class EscapeRow<100>;

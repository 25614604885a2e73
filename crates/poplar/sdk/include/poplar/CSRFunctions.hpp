// The tiles' floating-point controls. Until a program sets `nanoo` either way, a half overflows to infinity.
#pragma once

#include <poplar/Graph.hpp>

namespace poplar {

struct FloatingPointBehaviour {
  FloatingPointBehaviour(bool invalid = true, bool divideByZero = true, bool overflow = true,
                         bool stochasticRounding = true, bool nanOnOverflow = true)
      : inv(invalid), div0(divideByZero), oflo(overflow), esr(stochasticRounding), nanoo(nanOnOverflow) {}

  FloatingPointBehaviour operator!() const { return {!inv, !div0, !oflo, !esr, !nanoo}; }

  bool inv;
  bool div0;
  bool oflo;
  bool esr;
  // If not, a half that overflows saturates.
  bool nanoo;
};

void setFloatingPointBehaviour(Graph &graph, program::Sequence &sequence, const FloatingPointBehaviour &behaviour,
                               const DebugContext &context = {});
void setStochasticRounding(Graph &graph, program::Sequence &sequence, bool enable, const DebugContext &context = {});

// Turns off what is in `clear`, and then turns on what is in `set`. The result is for the next function to restore.
Tensor getAndModifyFloatingPointBehaviour(Graph &graph, program::Sequence &sequence,
                                          const FloatingPointBehaviour &clear, const FloatingPointBehaviour &set,
                                          const DebugContext &context = {});
void setFloatingPointBehaviour(Graph &graph, program::Sequence &sequence, const Tensor &behaviour,
                               const DebugContext &context = {});

} // namespace poplar

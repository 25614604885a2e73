#include "popops/compute.hpp"

#include <poplar/RandomSeed.hpp>
#include <poprand/RandomGen.hpp>

using namespace poplar;
using namespace ipusim;
using poplar::program::Sequence;

namespace poprand {
namespace {

// Where a call's steps go, and what it draws from.
struct Source {
  Graph &graph;
  const Tensor *seed;
  std::uint32_t modifier;
  Sequence &prog;
  const DebugContext &context;

  // A tensor like `reference`, which the `Task` of this name writes. `fields` follow that tensor.
  Tensor make(const Tensor &reference, Type type, const char *task, Value::List fields) const {
    Tensor out = graph.clone(type, reference, context);
    fields.insert(fields.begin(), out);
    const Tensor saved = seed != nullptr ? getHwSeeds(graph, prog, context) : Tensor();
    if (seed != nullptr) setSeed(graph, *seed, modifier, prog, context);
    Calls(graph, prog, context).task(task, std::move(fields));
    if (seed != nullptr) setHwSeeds(graph, saved, prog, context);
    return out;
  }

  Tensor draw(const Tensor &reference, Type type, const char *distribution, Value::List parameters) const {
    return make(reference, type, "Draw", {Value::variant(distribution, std::move(parameters))});
  }
};

} // namespace

#define IPUSIM_SEEDED Graph &graph, const Tensor *seed, std::uint32_t seedModifier
#define IPUSIM_SOURCE (Source{graph, seed, seedModifier, prog, context})

Tensor uniform(IPUSIM_SEEDED, const Tensor &reference, const Type &outType, double minVal, double maxVal,
               Sequence &prog, const DebugContext &context) {
  return IPUSIM_SOURCE.draw(reference, outType, "Uniform", {minVal, std::nextafter(maxVal, INFINITY)});
}

Tensor logUniform(IPUSIM_SEEDED, const Tensor &reference, const Type &outType, double minVal, double maxVal,
                  Sequence &prog, double /*base*/, const DebugContext &context) {
  if (!(minVal >= 1 && maxVal >= minVal))
    refuse("logUniform", context, join("the range is from ", minVal, " to ", maxVal, ", but must start at 1 or more"));
  // What is even in the logarithm to one base is even in that to any.
  const Tensor powers =
      uniform(graph, seed, seedModifier, reference, FLOAT, std::log(minVal), std::log(maxVal), prog, context);
  namespace expr = popops::expr;
  const expr::Clamp value(expr::Exp(expr::_1), expr::Const(static_cast<float>(minVal)),
                          expr::Const(static_cast<float>(maxVal)));
  Calls calls(graph, prog, context);
  return compute(calls, asType(value, FLOAT, outType), {powers});
}

Tensor bernoulli(IPUSIM_SEEDED, const Tensor &reference, const Type &outType, double prob, Sequence &prog,
                 const DebugContext &context) {
  return IPUSIM_SOURCE.draw(reference, outType, "Bernoulli", {prob});
}

Tensor normal(IPUSIM_SEEDED, const Tensor &reference, const Type &outType, double mean, double stdDev, Sequence &prog,
              const DebugContext &context) {
  return IPUSIM_SOURCE.draw(reference, outType, "Normal", {mean, stdDev});
}

Tensor truncatedNormal(IPUSIM_SEEDED, const Tensor &reference, const Type &outType, double mean, double stdDev,
                       double alpha, Sequence &prog, const DebugContext &context) {
  return IPUSIM_SOURCE.draw(reference, outType, "TruncatedNormal", {mean, stdDev, alpha});
}

Tensor dropout(IPUSIM_SEEDED, const Tensor &input, const Tensor &reference, double keepProbability, double scale,
               Sequence &prog, const DebugContext &context) {
  return IPUSIM_SOURCE.make(reference, input.elementType(), "Drop", {input, keepProbability, scale});
}

Tensor dropout(IPUSIM_SEEDED, const Tensor &input, const Tensor &reference, double keepProbability, double scale,
               bool outputClonesRef, Sequence &prog, const DebugContext &context) {
  Tensor dropped = dropout(graph, seed, seedModifier, input, reference, keepProbability, scale, prog, context);
  if (outputClonesRef) return dropped;
  Tensor out = graph.clone(input, context);
  prog.add(program::Copy(dropped, out, false, context));
  return out;
}

Tensor shapedDropout(IPUSIM_SEEDED, const Tensor &input, const Tensor &reference, double keepProbability, double scale,
                     Sequence &prog, const DebugContext &context) {
  const Tensor mask =
      bernoulli(graph, seed, seedModifier, reference, input.elementType(), keepProbability, prog, context);
  Calls calls(graph, prog, context);
  return calls.tensor("mul", {input, calls.tensor("mul", {mask, scale})});
}

#undef IPUSIM_SOURCE
#undef IPUSIM_SEEDED

void setSeed(Graph &graph, const Tensor &masterSeed, std::uint32_t seedModifier, Sequence &prog,
             const DebugContext &context) {
  Calls(graph, prog, context).value("set_seed", {masterSeed, seedModifier});
}

} // namespace poprand

// Maps, casts, fills and scaled sums.
#include "popops/compute.hpp"

#include <popops/Cast.hpp>
#include <popops/ElementWise.hpp>
#include <popops/ElementWiseUtil.hpp>
#include <popops/Fill.hpp>
#include <popops/ScaledAdd.hpp>
#include <popops/Zero.hpp>
#include <poputil/Util.hpp>

using namespace poplar;
using namespace popops::expr;
using namespace ipusim;
using poplar::program::Sequence;

Const ipusim::constantFor(Type type, HostNumber number, const DebugContext &context) {
  const auto isExactly = [&] {
    return number.traits.size < 8 && std::strcmp(dtypeOf(number.type()), dtypeOf(type)) == 0;
  };
  const bool fits = type.isFloatingPoint() ? number.traits.isFloat : !number.traits.isFloat && isExactly();
  if (!fits) refuse("popops", context, join("the tensor is ", type, ", but the number is ", number.type()));
  return Const(number, type);
}

namespace popops {
namespace {

// They choose among PopLibs' ways to compute the same values.
void checkMapOptions(const OptionFlags &options) {
  checkOptions("map", options,
               {"enableGenerateCodelet", "forceGenerateCodelet", "enableExpressionOptimizations",
                "enableVectorBroadcastOptimisations"});
}

Tensor inFloat(BinaryOpType op, const Expr &epsilon, const Tensors &tensors, Type type, Calls calls) {
  const BinaryOp result(op, asType(_1, tensors[0].elementType(), FLOAT), epsilon);
  return compute(calls, asType(result, FLOAT, type), tensors);
}

Tensor castTo(Calls calls, const Tensor &src, Type type, const Tensor &metadata, const DebugContext &context) {
  if (!type.requiresMetadata()) return calls.tensor("cast", {src, type});
  if (!metadata.valid()) refuse("cast", context, "a cast to `quarter` needs metadata");
  return calls.made("CastToQuarters", {src, metadata});
}

void castInto(Calls calls, const Tensor &src, const Tensor &dst, const DebugContext &context) {
  if (src.numElements() != dst.numElements())
    refuse("cast", context, join("shape ", listed(src.shape()), " has other elements than ", listed(dst.shape())));
  if (src.hasMetadata() || dst.hasMetadata())
    return calls.copy(castTo(calls, src, dst.elementType(), dst.getMetadata(), context), dst);
  computeInto(calls, Cast(_1, dst.elementType()), {src.reshape(dst.shape())}, dst);
}

void fillWith(Calls calls, const Tensor &t, const HostNumber &value) {
  if (t.numElements() > 0) calls.value("fill", {t, converted(value, t.elementType())});
}

// A number or a scalar tensor.
struct Scale {
  Scale(float value) : number(value) {}
  Scale(Tensor value) : tensor(std::move(value)) {}

  float number = 0;
  Tensor tensor;
};

enum class Sum { Plus, Minus, RemainderPlus };

// `a = scaleA * a ± scaleB * b`, or for `RemainderPlus`, `a = a - scaleA * a + scaleB * b`.
void scaledSum(Graph &graph, const Tensor &a, const std::optional<Scale> &scaleA, Sum sum, const Tensor &b,
               const Scale &scaleB, Sequence &prog, const DebugContext &context, const OptionFlags &flags) {
  const Options options("scaledAddTo", flags, {"optimizeForSpeed", "scaleFloatToHalfTolerance"});
  const double tolerance = options.number("scaleFloatToHalfTolerance", 1e-6);
  const Type type = a.elementType();
  Calls calls(graph, prog, context);

  // The codelet for this holds its scale in the tensors' type.
  const bool isPlain = !scaleA && !scaleB.tensor.valid() && b.elementType() == type;
  if (isPlain &&
      (type != HALF || poputil::checkAccuracyWhenCast(graph.getTarget(), scaleB.number, FLOAT, HALF, tolerance))) {
    calls.value("scaled_add", {a, b, converted(sum == Sum::Minus ? -scaleB.number : scaleB.number, type)});
    return;
  }

  const Type working = type == HALF ? FLOAT : type;
  Tensors tensors;
  const auto term = [&](const Tensor &tensor) {
    tensors.push_back(tensor);
    return asType(PlaceHolder(tensors.size()), tensor.elementType(), working);
  };
  const auto factor = [&](const Scale &scale) {
    return scale.tensor.valid() ? term(checkScalar("scaledAddTo", context, "scale", scale.tensor))
                                : Any(Const(scale.number));
  };
  const Any old = term(a);
  Any first = scaleA ? Any(Mul(old, factor(*scaleA))) : old;
  if (sum == Sum::RemainderPlus) first = Sub(old, first);
  const Any second = Mul(term(b), factor(scaleB));
  const BinaryOp total(sum == Sum::Minus ? BinaryOpType::SUBTRACT : BinaryOpType::ADD, first, second);
  computeInto(calls, asType(total, working, type), tensors, a);
}

Sum sumOf(ScaledAddSpecialisation form) {
  return form == ScaledAddSpecialisation::X_MINUS_AX_PLUS_BY ? Sum::RemainderPlus : Sum::Plus;
}

} // namespace

Tensor map(Graph &graph, const Expr &expr, const Tensors &ts, Sequence &prog, const DebugContext &context,
           const OptionFlags &options) {
  checkMapOptions(options);
  Calls calls(graph, prog, context);
  return compute(calls, expr, ts);
}

void mapInPlace(Graph &graph, const Expr &expr, const Tensors &ts, Sequence &prog, const DebugContext &context,
                const OptionFlags &options) {
  if (ts.empty()) refuse("mapInPlace", context, "there is no tensor to write to");
  mapWithOutput(graph, expr, ts, ts[0], prog, context, options);
}

void mapWithOutput(Graph &graph, const Expr &expr, const Tensors &ts, const Tensor &out, Sequence &prog,
                   const DebugContext &context, const OptionFlags &options) {
  checkMapOptions(options);
  Calls calls(graph, prog, context);
  computeInto(calls, expr, ts, out);
}

Tensors map(Graph &graph, const std::vector<Any> &exprs, const Tensors &ts, Sequence &prog, const DebugContext &context,
            const OptionFlags &options) {
  Tensors results;
  for (const Expr &expr : exprs) results.push_back(map(graph, expr, ts, prog, context, options));
  return results;
}

void mapInPlace(Graph &graph, const std::vector<Any> &exprs, const Tensors &ts, Sequence &prog,
                const DebugContext &context, const OptionFlags &options) {
  const Tensors outs(ts.begin(), ts.begin() + std::min(ts.size(), exprs.size()));
  mapWithOutput(graph, exprs, ts, outs, prog, context, options);
}

void mapWithOutput(Graph &graph, const std::vector<Any> &exprs, const Tensors &ts, const Tensors &outs, Sequence &prog,
                   const DebugContext &context, const OptionFlags &options) {
  if (outs.size() != exprs.size())
    refuse("map", context, join("there are ", exprs.size(), " expressions, but ", outs.size(), " tensors to write to"));
  // Every expression sees the old values, so nothing is written until all are computed.
  const Tensors results = map(graph, exprs, ts, prog, context, options);
  for (std::size_t at = 0; at < outs.size(); ++at) prog.add(program::Copy(results[at], outs[at], false, context));
}

Tensor varianceToInvStdDev(Graph &graph, const Tensor &variance, const Tensor &epsilon, Sequence &prog, Type type,
                           const DebugContext &context) {
  return inFloat(BinaryOpType::VARIANCE_TO_INV_STD_DEV, Cast(_2, FLOAT), {variance, epsilon}, type,
                 {graph, prog, context});
}

Tensor varianceToInvStdDev(Graph &graph, const Tensor &variance, float epsilon, Sequence &prog, Type type,
                           const DebugContext &context) {
  return inFloat(BinaryOpType::VARIANCE_TO_INV_STD_DEV, Const(epsilon), {variance}, type, {graph, prog, context});
}

Tensor invStdDevToVariance(Graph &graph, const Tensor &invStdDev, const Tensor &epsilon, Sequence &prog, Type type,
                           const DebugContext &context) {
  return inFloat(BinaryOpType::INV_STD_DEV_TO_VARIANCE, Cast(_2, FLOAT), {invStdDev, epsilon}, type,
                 {graph, prog, context});
}

Tensor invStdDevToVariance(Graph &graph, const Tensor &invStdDev, float epsilon, Sequence &prog, Type type,
                           const DebugContext &context) {
  return inFloat(BinaryOpType::INV_STD_DEV_TO_VARIANCE, Const(epsilon), {invStdDev}, type, {graph, prog, context});
}

Tensor createOutputForElementWiseOp(Graph &graph, const Tensors &inputs, const Type &outputType,
                                    const DebugContext &context) {
  if (inputs.empty()) refuse("createOutputForElementWiseOp", context, "there are no inputs");
  for (const Tensor &input : inputs)
    checkShape("createOutputForElementWiseOp", context, "inputs", input, inputs[0].shape());
  for (const Tensor &input : inputs)
    if (input.isParallelWriteable()) return graph.clone(outputType, input, context);
  const Tensor output = graph.addVariable(outputType, inputs[0].shape(), context);
  poputil::mapTensorLinearly(graph, output);
  return output;
}

Tensor cast(Graph &graph, const Tensor &src, const Type &dstType, Sequence &prog, const DebugContext &context) {
  return castTo({graph, prog, context}, src, dstType, {}, context);
}

Tensor cast(Graph &graph, const Tensor &src, const Type &dstType, const Tensor &metadata, Sequence &prog,
            const DebugContext &context) {
  return castTo({graph, prog, context}, src, dstType, metadata, context);
}

Tensor cast(Graph &graph, const Tensor &src, const Type &dstType, const Tensor &metadata, const ComputeSet &computeSet,
            const DebugContext &context) {
  return castTo({graph, computeSet, context}, src, dstType, metadata, context);
}

Tensor cast(Graph &graph, const Tensor &src, const Type &dstType, const ComputeSet &computeSet,
            const DebugContext &context) {
  return castTo({graph, computeSet, context}, src, dstType, {}, context);
}

void castWithOutput(Graph &graph, const Tensor &src, const Tensor &dst, Sequence &prog, const DebugContext &context) {
  castInto({graph, prog, context}, src, dst, context);
}

program::Program cast(Graph &graph, const Tensor &src, const Tensor &dst, const DebugContext &context) {
  Sequence prog;
  castWithOutput(graph, src, dst, prog, context);
  return prog;
}

void cast(Graph &graph, const Tensor &src, const Tensor &dst, const ComputeSet &computeSet,
          const DebugContext &context) {
  castInto({graph, computeSet, context}, src, dst, context);
}

void fill(Graph &graph, const Tensor &t, Sequence &prog, HostNumber value, const DebugContext &context) {
  fillWith({graph, prog, context}, t, value);
}

void fill(Graph &graph, const Tensor &t, const std::vector<Interval> &regions, unsigned, const ComputeSet &computeSet,
          HostNumber value, const DebugContext &context) {
  if (!regions.empty()) fillWith({graph, computeSet, context}, concat(t.flatten().slices(regions)), value);
}

void fill(Graph &graph, const Tensor &t, unsigned, const ComputeSet &computeSet, HostNumber value,
          const DebugContext &context) {
  fillWith({graph, computeSet, context}, t, value);
}

void fill(Graph &graph, const Tensor &t, const Graph::TileToTensorMapping &mapping, const ComputeSet &computeSet,
          HostNumber value, const DebugContext &context) {
  fill(graph, t, poputil::flattenIntervals(mapping), 0, computeSet, value, context);
}

void zero(Graph &graph, const Tensor &t, Sequence &prog, const DebugContext &context) {
  fill(graph, t, prog, 0, context);
}

void zero(Graph &graph, const Tensor &t, const std::vector<Interval> &regions, unsigned tile,
          const ComputeSet &computeSet, const DebugContext &context) {
  fill(graph, t, regions, tile, computeSet, 0, context);
}

void zero(Graph &graph, const Tensor &t, unsigned tile, const ComputeSet &computeSet, const DebugContext &context) {
  fill(graph, t, tile, computeSet, 0, context);
}

void zero(Graph &graph, const Tensor &t, const Graph::TileToTensorMapping &mapping, const ComputeSet &computeSet,
          const DebugContext &context) {
  fill(graph, t, mapping, computeSet, 0, context);
}

// Each form takes its scales as numbers, or as tensors.
#define IPUSIM_REST const DebugContext &context, const OptionFlags &options
#define IPUSIM_SCALED_SUMS(Factor)                                                                                     \
  void scaledAddTo(Graph &graph, const Tensor &a, const Tensor &b, Factor scaleB, Sequence &prog, IPUSIM_REST) {       \
    scaledSum(graph, a, {}, Sum::Plus, b, scaleB, prog, context, options);                                             \
  }                                                                                                                    \
  void scaledSubtractFrom(Graph &graph, const Tensor &a, const Tensor &b, Factor scaleB, Sequence &prog,               \
                          IPUSIM_REST) {                                                                               \
    scaledSum(graph, a, {}, Sum::Minus, b, scaleB, prog, context, options);                                            \
  }                                                                                                                    \
  void scaledAddTo(Graph &graph, const Tensor &a, Factor scaleA, const Tensor &b, Factor scaleB, Sequence &prog,       \
                   IPUSIM_REST) {                                                                                      \
    scaledSum(graph, a, scaleA, Sum::Plus, b, scaleB, prog, context, options);                                         \
  }                                                                                                                    \
  void scaledSubtractFrom(Graph &graph, const Tensor &a, Factor scaleA, const Tensor &b, Factor scaleB,                \
                          Sequence &prog, IPUSIM_REST) {                                                               \
    scaledSum(graph, a, scaleA, Sum::Minus, b, scaleB, prog, context, options);                                        \
  }                                                                                                                    \
  void scaledAddTo(Graph &graph, const Tensor &a, Factor scaleA, const Tensor &b, Factor scaleB, Sequence &prog,       \
                   ScaledAddSpecialisation form, IPUSIM_REST) {                                                        \
    scaledSum(graph, a, scaleA, sumOf(form), b, scaleB, prog, context, options);                                       \
  }

IPUSIM_SCALED_SUMS(float)
IPUSIM_SCALED_SUMS(const Tensor &)

#undef IPUSIM_SCALED_SUMS
#undef IPUSIM_REST

} // namespace popops

#include "popops/compute.hpp"

#include <poplin/MatMul.hpp>
#include <popops/ScaledAdd.hpp>

using namespace poplar;
using namespace ipusim;
using poplar::program::Sequence;

namespace poplin {
namespace {

constexpr unsigned PLAIN = 2;
constexpr unsigned GROUPED = 3;

// The options of the table's calls for products.
struct ProductOptions {
  ProductOptions(Type inputType, const OptionFlags &flags) {
    // All but the first two only guide PopLibs' planner.
    const Options options("matMul", flags,
                          {"partialsType", "availableMemoryProportion", "fullyConnectedPass", "inputRHSIsPreArranged",
                           "use128BitConvUnitLoad", "enableMultiStageReduce", "enableFastReduce", "remapOutputTensor",
                           "planConstraints", "gatherOutput", "disableSRForAMPVertices"});
    options.choice("fullyConnectedPass", "", {"NONE", "INFERENCE_FWD", "TRAINING_FWD", "TRAINING_BWD", "TRAINING_WU"});
    // Partials are never narrower than the operands.
    const bool isNarrow = options.floatType("partialsType") == HALF && inputType == HALF;
    named = {{"partials", isNarrow ? HALF : FLOAT}, options.memoryProportion()};
  }

  Calls::Named named;
};

// The shape of the result. ipusim would broadcast more than PopLibs does.
Shape productShape(unsigned rank, const Shape &a, const Shape &b, const DebugContext &context) {
  const bool fits =
      a.size() == rank && b.size() == rank && a[rank - 1] == b[rank - 2] && (rank == PLAIN || a[0] == b[0]);
  if (!fits)
    refuse(rank == PLAIN ? "matMul" : "matMulGrouped", context,
           join("shapes ", listed(a), " and ", listed(b), " are not ",
                rank == PLAIN ? "[m, k] and [k, n]" : "[g, m, k] and [g, k, n]"));
  Shape shape = a;
  shape.back() = b.back();
  return shape;
}

Tensor multiply(unsigned rank, Graph &graph, const Tensor &a, const Tensor &b, Type outputType, Sequence &prog,
                const DebugContext &context, const OptionFlags &options) {
  productShape(rank, a.shape(), b.shape(), context);
  Calls::Named named = ProductOptions(a.elementType(), options).named;
  if (outputType != a.elementType()) named.emplace_back("unrounded", true);
  Calls calls(graph, prog, context);
  return asType(calls, calls.tensor("matmul", {a, b}, named), outputType);
}

void multiplyInto(unsigned rank, Graph &graph, const Tensor &a, const Tensor &b, const Tensor &out, Sequence &prog,
                  const DebugContext &context, const OptionFlags &options) {
  checkShape("matMulWithOutput", context, "out", out, productShape(rank, a.shape(), b.shape(), context));
  const Tensor result = multiply(rank, graph, a, b, out.elementType(), prog, context, options);
  mapIfUnmapped(graph, out, result);
  prog.add(program::Copy(result, out, false, context));
}

template <typename Scale>
void accumulate(unsigned rank, Graph &graph, const Tensor &c, const Scale &scale, const Tensor &a, const Tensor &b,
                Sequence &prog, const DebugContext &context, const OptionFlags &options) {
  checkShape("matMulAcc", context, "c", c, productShape(rank, a.shape(), b.shape(), context));
  popops::scaledAddTo(graph, c, multiply(rank, graph, a, b, c.elementType(), prog, context, options), scale, prog,
                      context);
}

enum class Part { InputLHS, InputRHS, Output };

Tensor create(Part part, unsigned rank, Graph &graph, Type inputType, Type outputType, const Shape &a, const Shape &b,
              const DebugContext &context, const OptionFlags &options) {
  const Shape shape = productShape(rank, a, b, context);
  const Calls::Named named = ProductOptions(inputType, options).named;
  if (part != Part::Output) {
    const char *creator = part == Part::InputLHS ? "create_matmul_lhs" : "create_matmul_rhs";
    return Calls(graph, context.getLocation()).tensor(creator, {context.getPathName(), inputType, a, b}, named);
  }
  const Tensor output = graph.addVariable(outputType, shape, context);
  poputil::mapTensorLinearly(graph, output);
  return output;
}

Tensor arranged(unsigned rank, Graph &graph, const Shape &aShape, const Tensor &b, Sequence &prog,
                const DebugContext &context, const OptionFlags &options) {
  const Type type = b.elementType();
  const Tensor copy = create(Part::InputRHS, rank, graph, type, type, aShape, b.shape(), context, options);
  prog.add(program::Copy(b, copy, false, context));
  return copy;
}

void report(unsigned rank, std::ostream &out, const Graph &graph, Type type, const Shape &a, const Shape &b,
            const OptionFlags &options) {
  const DebugContext nowhere = SourceLocation();
  productShape(rank, a, b, nowhere);
  out << Calls(graph, nowhere).value("plan_matmul", {type, a, b}, ProductOptions(type, options).named).text() << '\n';
}

} // namespace

#define IPUSIM_REST const DebugContext &context, const OptionFlags &options, PlanningCache *

// What the plain and the grouped product both have.
#define IPUSIM_PRODUCTS(Grouped, rank)                                                                                 \
  Tensor matMul##Grouped(Graph &graph, const Tensor &a, const Tensor &b, Sequence &prog, const Type &outputType,       \
                         IPUSIM_REST) {                                                                                \
    return multiply(rank, graph, a, b, outputType, prog, context, options);                                            \
  }                                                                                                                    \
  void matMul##Grouped##WithOutput(Graph &graph, const Tensor &a, const Tensor &b, const Tensor &out, Sequence &prog,  \
                                   IPUSIM_REST) {                                                                      \
    multiplyInto(rank, graph, a, b, out, prog, context, options);                                                      \
  }                                                                                                                    \
  void matMul##Grouped##Acc(Graph &graph, const Tensor &c, float scale, const Tensor &a, const Tensor &b,              \
                            Sequence &prog, IPUSIM_REST) {                                                             \
    accumulate(rank, graph, c, scale, a, b, prog, context, options);                                                   \
  }                                                                                                                    \
  void matMul##Grouped##Acc(Graph &graph, const Tensor &c, const Tensor &scale, const Tensor &a, const Tensor &b,      \
                            Sequence &prog, IPUSIM_REST) {                                                             \
    accumulate(rank, graph, c, scale, a, b, prog, context, options);                                                   \
  }                                                                                                                    \
  Tensor preArrangeMatMul##Grouped##InputRHS(Graph &graph, const Shape &aShape, const Tensor &b, Sequence &prog,       \
                                             const Type &, IPUSIM_REST) {                                              \
    return arranged(rank, graph, aShape, b, prog, context, options);                                                   \
  }                                                                                                                    \
  void matMul##Grouped##ReportPlan(std::ostream &out, const Graph &graph, const Type &type, const Type &,              \
                                   const Shape &a, const Shape &b, const OptionFlags &options, PlanningCache *) {      \
    report(rank, out, graph, type, a, b, options);                                                                     \
  }

#define IPUSIM_CREATORS(part)                                                                                          \
  Tensor createMatMul##part(Graph &graph, const Type &type, const Shape &a, const Shape &b, IPUSIM_REST) {             \
    return create(Part::part, PLAIN, graph, type, type, a, b, context, options);                                       \
  }                                                                                                                    \
  Tensor createMatMul##part(Graph &graph, const Type &inputType, const Type &outputType, const Shape &a,               \
                            const Shape &b, IPUSIM_REST) {                                                             \
    return create(Part::part, PLAIN, graph, inputType, outputType, a, b, context, options);                            \
  }                                                                                                                    \
  Tensor createMatMulGrouped##part(Graph &graph, const Type &inputType, const Type &outputType, const Shape &a,        \
                                   const Shape &b, IPUSIM_REST) {                                                      \
    return create(Part::part, GROUPED, graph, inputType, outputType, a, b, context, options);                          \
  }

IPUSIM_PRODUCTS(, PLAIN)
IPUSIM_PRODUCTS(Grouped, GROUPED)
IPUSIM_CREATORS(InputLHS)
IPUSIM_CREATORS(InputRHS)
IPUSIM_CREATORS(Output)

Tensor matMul(Graph &graph, const Tensor &a, const Tensor &b, Sequence &prog, IPUSIM_REST) {
  return multiply(PLAIN, graph, a, b, a.hasMetadata() ? HALF : a.elementType(), prog, context, options);
}

Tensor preArrangeMatMulInputRHS(Graph &graph, const Shape &aShape, const Tensor &b, Sequence &prog, IPUSIM_REST) {
  return arranged(PLAIN, graph, aShape, b, prog, context, options);
}

#undef IPUSIM_CREATORS
#undef IPUSIM_PRODUCTS
#undef IPUSIM_REST

Tensor transposeGroupedMatrix(const Tensor &a) { return a.dimShuffle({0, 2, 1}); }

void matmulValidateOptions(const OptionFlags &options) { const ProductOptions checked(FLOAT, options); }

} // namespace poplin

// Float controls, poprand and quarters.
#include "trial.hpp"

#include <poplar/CSRFunctions.hpp>
#include <poplar/IPUModel.hpp>
#include <poplar/MetadataCreation.hpp>
#include <poplar/RandomSeed.hpp>
#include <poplin/MatMul.hpp>
#include <popops/Cast.hpp>
#include <popops/ElementWise.hpp>
#include <popops/Reduce.hpp>
#include <poprand/RandomGen.hpp>
#include <poprand/codelets.hpp>

using namespace poplar;
using Format = QuarterMetadata::Format;

constexpr std::size_t many = 8000;

static Tensor mean(Graph &graph, const Tensor &x, program::Sequence &prog) {
  const Tensor sum =
      popops::reduce(graph, popops::cast(graph, x.flatten(), FLOAT, prog), {0}, popops::Operation::ADD, prog);
  return popops::div(graph, sum, float(x.numElements()), prog);
}

static void controls(Trial &trial, Graph &graph, program::Sequence &prog) {
  const Tensor large = trial.input(FLOAT, {1}, {1e6});
  EXPECT(popops::cast(graph, large, HALF, prog), {1}, {INFINITY});
  setFloatingPointBehaviour(graph, prog, {false, false, false, false, false});
  EXPECT(popops::cast(graph, large, HALF, prog), {1}, {65504});
  const FloatingPointBehaviour nanoo(false, false, false, false, true);
  const Tensor saved = getAndModifyFloatingPointBehaviour(graph, prog, nanoo, nanoo);
  EXPECT(popops::cast(graph, large, HALF, prog), {1}, {NAN});
  setFloatingPointBehaviour(graph, prog, saved);
  EXPECT(popops::cast(graph, large, HALF, prog), {1}, {65504});

  // Halves are whole numbers here.
  const Tensor between = trial.input(FLOAT, {many}, Values(many, 1024.25));
  for (const bool isStochastic : {true, false}) {
    setStochasticRounding(graph, prog, isStochastic);
    const Tensor above = popops::sub(graph, popops::cast(graph, between, HALF, prog), 1024.0F, prog);
    EXPECT(mean(graph, above, prog), {}, {isStochastic ? 0.25 : 0}, 0.02);
  }
}

static void draws(Trial &trial, Graph &graph, program::Sequence &prog) {
  poprand::addCodelets(graph);
  const Tensor seed = trial.input(UNSIGNED_INT, {2}, {3, 4});
  const Tensor ones = trial.input(HALF, {2, many / 2}, Values(many, 1));
  const auto uniform = [&](const Tensor *from, unsigned modifier) {
    return poprand::uniform(graph, from, modifier, ones, FLOAT, 2, 4, prog);
  };
  const auto shareEqual = [&](const Tensor &a, const Tensor &b) {
    return mean(graph, popops::eq(graph, a, b, prog), prog);
  };
  EXPECT(mean(graph, uniform(nullptr, 0), prog), {}, {3}, 0.01);
  EXPECT(mean(graph, poprand::uniform(graph, &seed, 0, ones, INT, 1, 6, prog), prog), {}, {3.5}, 0.02);
  EXPECT(mean(graph, poprand::logUniform(graph, &seed, 0, ones, FLOAT, 1, M_E, prog), prog), {}, {M_E - 1}, 0.02);
  EXPECT(mean(graph, poprand::bernoulli(graph, &seed, 0, ones, INT, 0.3, prog), prog), {}, {0.3}, 0.02);
  EXPECT(mean(graph, poprand::normal(graph, &seed, 0, ones, HALF, -2, 0.5, prog), prog), {}, {-2}, 0.02);
  EXPECT(mean(graph, poprand::truncatedNormal(graph, &seed, 0, ones, FLOAT, 5, 1, 2, prog), prog), {}, {5}, 0.01);
  EXPECT(mean(graph, poprand::dropout(graph, &seed, 0, ones, ones, 0.25, 2, prog), prog), {}, {0.5}, 0.04);
  const Tensor shaped = poprand::shapedDropout(graph, &seed, 0, ones, ones.slice(0, 1), 0.5, 2, prog);
  EXPECT(shareEqual(shaped[0], shaped[1]), {}, {1});

  EXPECT(shareEqual(uniform(&seed, 1), uniform(&seed, 1)), {}, {1});
  EXPECT(shareEqual(uniform(&seed, 1), uniform(&seed, 2)), {}, {0}, 0.001);
  // A seeded draw leaves the generators as they were.
  const Tensor state = getHwSeeds(graph, prog);
  const Tensor first = uniform(nullptr, 0);
  setHwSeeds(graph, state, prog);
  uniform(&seed, 1);
  EXPECT(shareEqual(first, uniform(nullptr, 0)), {}, {1});
}

static void traps(const OptionFlags &options, bool inProgram) {
  Trial trial;
  if (inProgram) setFloatingPointBehaviour(trial.graph, trial.prog, FloatingPointBehaviour());
  const Tensor zeros = trial.input(FLOAT, {4}, Values(4, 0));
  popops::div(trial.graph, zeros, zeros, trial.prog);
  Engine engine(trial.graph, trial.prog, options);
  CHECK_THROWS(poplar_error, "an invalid operation", engine.loadAndRun(trial.device));
}

static void quarters() {
  IPUModel model("ipu21");
  model.tilesPerIPU = 4;
  const Device device = model.createDevice();
  Graph graph(device.getTarget());
  program::Sequence prog;
  const Tensor x = check::shared(graph, QUARTER, {2, 2}, "x", 1);
  const Tensor copy = check::shared(graph, QUARTER, {2, 2}, "copy", 2);
  prog.add(program::Copy(x, copy));
  const Tensor wide = popops::cast(graph, copy, FLOAT, prog);
  const Tensor coarse = popops::cast(graph, wide, QUARTER, createConstantMetadataTensor(graph, Format::F152, -1), prog);
  graph.createHostRead("wide", wide);
  graph.createHostRead("coarse", coarse);
  graph.createHostRead("product", popops::cast(graph, poplin::matMul(graph, x, coarse, prog), FLOAT, prog));

  Engine engine(graph, prog);
  engine.load(device);
  const QuarterMetadata given(Format::F143, 2);
  const std::vector<float> values = {1, -2, 9, 0.5};
  std::vector<unsigned char> bits(4);
  convertToDeviceType(QUARTER, given, ArrayRef<float>(values), bits.data());
  CHECK(bits == std::vector<unsigned char>{0x30, 0xb8, 0x49, 0x28});
  engine.writeTensor("x", given, bits.data(), bits.data() + 4);
  engine.run();
  CHECK(check::holds(engine, "wide", values));
  CHECK(check::holds<float>(engine, "product", {-15, -3, 13, -17.75}));
  QuarterMetadata found;
  std::vector<float> rounded(4);
  engine.readTensor("coarse", found, bits.data(), bits.data() + 4);
  convertFromDeviceType(QUARTER, found, bits.data(), rounded);
  CHECK(found == QuarterMetadata(Format::F152, -1) && rounded == std::vector<float>{1, -2, 8, 0.5});
}

int main() {
  Trial trial;
  controls(trial, trial.graph, trial.prog);
  draws(trial, trial.graph, trial.prog);
  trial.run();
  traps({}, true);
  traps({{"debug.floatPointOpException", "true"}}, false);
  quarters();
  return check::failures();
}

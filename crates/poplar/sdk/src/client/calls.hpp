// The way from PopLibs' functions to ipusim's table of calls, which `docs/reference.md` lists.
#pragma once

#include "client/internals.hpp"

namespace ipusim {

// Builds one of the user's calls from calls of the table, on the tiles of a graph. An error is a `poplibs_error`.
class Calls {
public:
  using Named = std::vector<std::pair<const char *, Value>>;

  // The steps go to the end of `sequence`.
  Calls(poplar::Graph &graph, poplar::program::Sequence &sequence, const poplar::DebugContext &context);
  // They run whenever `computeSet` does, after its own vertices.
  Calls(poplar::Graph &graph, const poplar::ComputeSet &computeSet, const poplar::DebugContext &context);
  // For calls that only plan, or make variables.
  Calls(const poplar::Graph &graph, const poplar::DebugContext &context);

  // The result of the call. A tensor in it is a slot, which `tensorIn` makes a `Tensor`.
  Value value(const char *name, Value::List positional, const Named &named = {});
  poplar::Tensor tensor(const char *name, Value::List positional, const Named &named = {});
  // A method or an attribute of the first argument, whose class is `owner`.
  Value member(const char *owner, const char *name, Value::List positional, const Named &named = {});

  // One of the other `Task`s of `protocol.rs`, and the same for one that makes a tensor.
  Value task(const char *name, Value::List fields) { return run(Value::variant(name, std::move(fields))); }
  poplar::Tensor made(const char *name, Value::List fields) { return tensorIn(task(name, std::move(fields))); }

  // Computes an `Expression` of `protocol.rs`, with one vertex on each tile.
  poplar::Tensor map(const Value &expression, const std::vector<poplar::Tensor> &operands);
  void mapInPlace(const Value &expression, const std::vector<poplar::Tensor> &operands);

  void copy(const poplar::Tensor &source, const poplar::Tensor &destination);

  // Runs a `Collective` of `protocol.rs` within each group of replicas.
  poplar::Tensor acrossReplicas(const Value &collective, const poplar::Tensor &tensor,
                                const std::vector<std::vector<unsigned>> &groups);
  // The same among parts of one replica, with a tensor and a result for each.
  std::vector<poplar::Tensor> among(const Value &collective, const std::vector<poplar::Graph> &members,
                                    const std::vector<poplar::Tensor> &tensors);

  static poplar::Tensor tensorIn(const Value &result);

private:
  Value run(Value task);
  Value add(const Value &built);
  Value keep(const Value &result);

  const poplar::Graph &graph_;
  poplar::program::Sequence *sequence_ = nullptr;
  std::optional<poplar::ComputeSet> computeSet_;
  poplar::DebugContext context_;
};

} // namespace ipusim

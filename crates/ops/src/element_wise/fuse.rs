//! Many element-wise ops as one.

use ipusim_core::Result;
use ipusim_graph::{Graph, Tensor, fusible_op};

use super::{
    map::{compile_for, run},
    trace::{Trace, is_same},
};

/// Computes `body(graph, tensors)` with one vertex on each tile, in one step and with no temporaries. The bits are
/// those that the body gives on its own, unless it rounds stochastically.
///
/// The body may call the element-wise ops that return a new tensor, and `fuse`. It may make constants, and read any
/// view of a tensor from outside. What its ops return is never stored, so it cannot be used afterwards.
///
/// ```
/// # use ipusim_core::{DType, Target};
/// # use ipusim_graph::Graph;
/// # use ipusim_ops as ops;
/// # let mut graph = Graph::new(Target::mk2())?;
/// let x = graph.input("x", DType::Float16, &[64, 1024])?;
/// let swish = |graph: &mut Graph, x: &[_]| {
///     let gate = ops::sigmoid(graph, &x[0])?;
///     ops::mul(graph, &x[0], gate)
/// };
/// let y = ops::fuse(&mut graph, swish, &[x])?;
/// # Ok::<(), ipusim_core::Error>(())
/// ```
#[track_caller]
pub fn fuse(
    graph: &mut Graph,
    body: impl FnOnce(&mut Graph, &[Tensor]) -> Result<Tensor>,
    tensors: &[Tensor],
) -> Result<Tensor> {
    fusible_op(graph, "fuse", |op| {
        if Trace::is_under_way(op) {
            return op.callback(|graph| body(graph, tensors));
        }
        let (trace, (result, expr)) = op.fusing(Trace::default(), |op| {
            let result = op.callback(|graph| body(graph, tensors))?;
            let expr = Trace::expr_of(op, &result)?;
            Ok((result, expr))
        })?;
        if result.unstored_id().is_none() {
            return Ok(result);
        }

        // The first operand decides where the work goes, so those that the result depends on are put in the
        // caller's order, with any that the body captured after them.
        let mut compiled = compile_for(&expr, &trace.tensors)?;
        let mut used = compiled.operands.clone();
        let rank = |index: usize| tensors.iter().position(|given| is_same(given, &trace.tensors[index]));
        used.sort_by_cached_key(|&index| rank(index).unwrap_or(tensors.len()));
        for operand in &mut compiled.operands {
            *operand = used.iter().position(|index| index == operand).expect("they were only sorted");
        }
        let operands: Vec<_> = used.iter().map(|&index| trace.tensors[index].clone()).collect();
        run(op, "fuse", compiled, &operands, result.shape())?.reinterpret_like(&result)
    })
}

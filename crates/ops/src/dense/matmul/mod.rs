//! The planned, batched matrix product.

mod cycles;
mod lowering;
mod passes;
mod pieces;
mod plan;
mod planner;
mod poplibs;
mod problem;
#[cfg(test)]
mod tests;
mod tiling;

use ipusim_core::{Code, DType, Error, Result, element_count, ensure};
use ipusim_graph::{Graph, Layout, Op, Tensor, op};
use lowering::Lowering;
use passes::Passes;
pub use plan::MatMulPlan;
use plan::{A, B, Dims, OUT};
use planner::MOST_PASSES;
use problem::Problem;

use super::{
    estimate::check_result_fits,
    types::{operand_type, sum_types},
};
use crate::{
    Planner,
    chips::Demand,
    element_wise::{fill, operand::common_shape},
    planning::check_pinned,
};

/// Choices for [`matmul`].
#[derive(Clone, Debug, PartialEq)]
#[must_use]
pub struct MatMulOptions {
    partials: DType,
    available_memory_proportion: f64,
    plan: Option<MatMulPlan>,
    planner: Planner,
    unrounded: bool,
}

impl Default for MatMulOptions {
    fn default() -> Self {
        Self {
            partials: DType::Float32,
            available_memory_proportion: 0.6,
            plan: None,
            planner: Planner::Poplibs,
            unrounded: false,
        }
    }
}

impl MatMulOptions {
    /// The type of partial sums: `float32` unless set. With half operands, `float16` doubles the rate of the
    /// matrix unit, and rounds after every 16 terms.
    pub fn partials(self, partials: DType) -> Self {
        Self { partials, ..self }
    }

    /// The share of a tile's memory that the planner may use for temporaries: 0.6 unless set.
    pub fn available_memory_proportion(self, available_memory_proportion: f64) -> Self {
        Self { available_memory_proportion, ..self }
    }

    /// Pins the plan, in place of a search.
    pub fn plan(self, plan: MatMulPlan) -> Self {
        Self { plan: Some(plan), ..self }
    }

    /// Whose plan to search for: PopLibs' unless set.
    pub fn planner(self, planner: Planner) -> Self {
        Self { planner, ..self }
    }

    /// Whether the result stays in the type of the partial sums, for more arithmetic before it is rounded.
    pub fn unrounded(self, unrounded: bool) -> Self {
        Self { unrounded, ..self }
    }
}

/// The matrix product of float tensors, by the rules of `numpy.matmul`: leading dimensions are batches and
/// broadcast, and a vector is a row on the left or a column on the right.
///
/// Inputs and constants with no tiles yet are laid out for the plan. The product of 8-bit floats is `float16`.
#[track_caller]
pub fn matmul(graph: &mut Graph, a: &Tensor, b: &Tensor, options: &MatMulOptions) -> Result<Tensor> {
    op(graph, "matmul", |op| {
        let dtype = operand_type(a, b)?;
        let shapes = Shapes::new(a.shape(), b.shape())?;
        let is_searched = options.plan.is_none();
        let operands = [a, b];
        let demand = shapes.demand(op, &operands, dtype, options);
        let options = options.clone();
        let multiply = move |op: &mut Op, [a, b]: &[Tensor; 2], free| {
            let (problem, plan) = shapes.plan(op, dtype, &options, free)?;
            let result_type = if options.unrounded { problem.partials } else { problem.type_of(OUT) };
            if shapes.extents.contains(&0) {
                let layout = Layout::spread(shapes.result.iter().product(), result_type, op.tiles());
                let zeros = op.temporary("matmul", result_type, &shapes.result, &layout)?;
                return fill(op, &zeros, 0).map(|()| zeros);
            }
            let passes = Passes::new(op, &problem, &plan);
            op.record_plan(plan);
            let a = a.broadcast_to(&shapes.stretched[0])?;
            let b = b.broadcast_to(&shapes.stretched[1])?;
            passes.multiply(op, &a, &b, result_type)?.reshape(&shapes.result)
        };
        demand.meet(op, |op| match is_searched {
            true => op.within_memory(operands, multiply),
            false => multiply(op, &[a.clone(), b.clone()], usize::MAX),
        })
    })
}

/// The plan that [`matmul`] would follow for operands of these shapes, unless memory runs short there.
#[track_caller]
pub fn plan_matmul(
    graph: &mut Graph,
    dtype: DType,
    a_shape: &[usize],
    b_shape: &[usize],
    options: &MatMulOptions,
) -> Result<MatMulPlan> {
    op(graph, "plan_matmul", |op| {
        let shapes = Shapes::new(a_shape, b_shape)?;
        shapes
            .demand(op, &[], dtype, options)
            .meet(op, |op| Ok(shapes.plan(op, dtype, options, usize::MAX)?.1))
    })
}

/// A variable of `a_shape`, laid out to be the left operand of this product.
#[track_caller]
pub fn create_matmul_lhs(
    graph: &mut Graph,
    name: &str,
    dtype: DType,
    a_shape: &[usize],
    b_shape: &[usize],
    options: &MatMulOptions,
) -> Result<Tensor> {
    op(graph, "create_matmul_lhs", |op| {
        let shapes = Shapes::new(a_shape, b_shape)?;
        shapes
            .demand(op, &[], dtype, options)
            .meet(op, |op| shapes.variable(op, name, dtype, options, A, a_shape))
    })
}

/// A variable of `b_shape`, laid out to be the right operand of this product.
#[track_caller]
pub fn create_matmul_rhs(
    graph: &mut Graph,
    name: &str,
    dtype: DType,
    a_shape: &[usize],
    b_shape: &[usize],
    options: &MatMulOptions,
) -> Result<Tensor> {
    op(graph, "create_matmul_rhs", |op| {
        let shapes = Shapes::new(a_shape, b_shape)?;
        shapes
            .demand(op, &[], dtype, options)
            .meet(op, |op| shapes.variable(op, name, dtype, options, B, b_shape))
    })
}

/// A product's shapes, brought to one batch dimension.
pub(crate) struct Shapes {
    /// Batch, m, k and n.
    pub extents: [usize; 4],
    /// Those of `a` and `b` once their batches are broadcast.
    pub stretched: [Vec<usize>; 2],
    pub result: Vec<usize>,
    /// Elements in the operands, which are live throughout.
    operand_elements: usize,
}

impl Shapes {
    pub fn new(a: &[usize], b: &[usize]) -> Result<Self> {
        if a.is_empty() || b.is_empty() {
            return Err(Error::new(Code::ShapeMismatch, "a scalar has no matrix product").help("use `mul`"));
        }
        let operand_elements = element_count(a)? + element_count(b)?;
        let (a_batch, a_matrix) = a.split_at(a.len().saturating_sub(2));
        let (b_batch, b_matrix) = b.split_at(b.len().saturating_sub(2));
        let (rows, k) = a_matrix.split_at(a_matrix.len() - 1);
        let (terms, columns) = b_matrix.split_at(1);
        if k != terms {
            return Err(Error::new(Code::ShapeMismatch, format!("cannot multiply {a:?} by {b:?}")).help(
                format!(
                    "rows on the left have {} elements, but columns on the right have {}",
                    k[0], terms[0]
                ),
            ));
        }
        let batch = common_shape(a_batch, b_batch).map_err(|error| error.context("the batches"))?;
        let result = [&batch, rows, columns].concat();
        element_count(&result)?;
        let [batches, m, n] = [&batch, rows, columns].map(|dims| dims.iter().product::<usize>());
        // With one right matrix for them all, the batches are just more rows.
        let (extents, stretched_b) = if b_batch.iter().all(|&extent| extent == 1) {
            ([1, batches * m, k[0], n], b.to_vec())
        } else {
            ([batches, m, k[0], n], [&batch, b_matrix].concat())
        };
        let stretched = [[&batch, a_matrix].concat(), stretched_b];
        element_count(&stretched[0]).and(element_count(&stretched[1]))?;
        Ok(Self { extents, stretched, result, operand_elements })
    }

    fn demand<'a>(
        &self,
        op: &Op,
        operands: &'a [&'a Tensor],
        dtype: DType,
        options: &MatMulOptions,
    ) -> Demand<'a> {
        let [a, b] = &self.stretched;
        Demand::product(op.target(), operands, dtype, [a, b, &self.result], &self.extents)
            .pinned(options.plan.is_some())
    }

    /// The plan for tiles that have at most `free` bytes for temporaries and the result.
    fn plan(
        &self,
        op: &Op,
        dtype: DType,
        options: &MatMulOptions,
        free: usize,
    ) -> Result<(Problem, MatMulPlan)> {
        let MatMulOptions { partials, available_memory_proportion: proportion, ref plan, .. } = *options;
        let remedy = "`cast` the operands to float32, which is exact while sums stay below 2^24";
        let [partials, result] = sum_types(op.target(), dtype, partials, remedy)?;
        crate::dense::estimate::check_proportion(proportion)?;

        let target = op.target();
        let tiles = op.tiles().len();
        let result_bytes = self.result.iter().product::<usize>() * result.size();
        check_result_fits(op, "product", result_bytes, "multiply a slice at a time, or use more chips")?;
        let extents = self.extents.map(|extent| extent.max(1));
        let result_share = result_bytes / tiles;
        let beside =
            target.tile_bytes.checked_sub(self.operand_elements * dtype.size() / tiles + result_share);
        let beside = beside.map(|beside| beside.min(free.saturating_sub(result_share)));
        let mut problem = Problem::new(target, extents, [dtype, partials], tiles, proportion, beside);
        // The result of a product that is planned again is copied anyway.
        problem.has_room_for_second_result &= free >= target.tile_bytes;
        let Some(plan) = plan else { return Ok((problem, problem.plan(target, options.planner))) };
        let has_kernel = !dtype.is_float8() || plan.lowering == Lowering::Own;
        ensure!(has_kernel, InvalidArgument, "a plan for 8-bit floats takes no `method` or `weights`");
        check_pinned(plan, [plan.tiles(), tiles], [plan.passes(), MOST_PASSES])?;
        Ok((problem, plan.clone()))
    }

    /// A variable for the operand that has `dims` and `shape`.
    fn variable(
        &self,
        op: &mut Op,
        name: &str,
        dtype: DType,
        options: &MatMulOptions,
        dims: Dims,
        shape: &[usize],
    ) -> Result<Tensor> {
        let (problem, plan) = self.plan(op, dtype, options, usize::MAX)?;
        let len = shape.iter().product();
        // An operand that is empty or broadcast has no blocks of its own.
        if dims.iter().map(|&dim| problem.extents[dim]).product::<usize>() != len {
            let layout = Layout::spread(len, dtype, op.tiles());
            return op.laid_out_variable(name, dtype, shape, &layout);
        }
        Passes::new(op, &problem, &plan).variable(op, name, dtype, dims)?.reshape(shape)
    }
}

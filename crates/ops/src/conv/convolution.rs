//! The one convolution that all the ops come to, with channels last and three spatial dimensions.

use ipusim_codelets::dense::{ConvAxis, ConvShape};
use ipusim_core::{DType, Result, element_count};
use ipusim_graph::{Layout, Op, Tensor};

use super::{
    options::ConvOptions,
    passes::Passes,
    plan::ConvPlan,
    planner::{self, MOST_PASSES},
    problem::Problem,
};
use crate::{
    chips::Demand,
    dense::{
        estimate::{check_proportion, check_result_fits},
        types::sum_types,
    },
    element_wise::{ElementOp, Expr, fill, map},
    planning::{budget, check_pinned},
};

pub(super) struct Convolution {
    /// As the caller's operands have it.
    shape: ConvShape,
    dtype: DType,
    partials: DType,
    result: DType,
    options: ConvOptions,
    /// For 8-bit operands, what to take from the input and from the weights. Each broadcasts to its operand.
    zero_points: [Option<Tensor>; 2],
}

impl Convolution {
    pub fn of_floats(op: &Op, shape: ConvShape, dtype: DType, options: &ConvOptions) -> Result<Self> {
        let remedy = "use `conv_integer` for 8-bit integers, or `cast` them to float32";
        let [partials, rounded] = sum_types(op.target(), dtype, options.partials, remedy)?;
        let result = if options.unrounded { partials } else { rounded };
        Ok(Self { shape, dtype, partials, result, options: options.clone(), zero_points: [None, None] })
    }

    /// The matrix unit has no integers, but a half holds any difference of two 8-bit numbers.
    pub fn of_bytes(shape: ConvShape, zero_points: [Option<Tensor>; 2], options: &ConvOptions) -> Self {
        let options = options.clone();
        Self {
            shape,
            dtype: DType::Float16,
            partials: DType::Int32,
            result: DType::Int32,
            options,
            zero_points,
        }
    }

    pub fn run(self, op: &mut Op, input: &Tensor, weights: &Tensor) -> Result<Tensor> {
        self.demand(op, &[input, weights]).meet(op, |op| {
            if self.options.plan.is_some() {
                return self.build(op, input, weights, usize::MAX);
            }
            op.within_memory([input, weights], move |op, [input, weights], free| {
                self.build(op, input, weights, free)
            })
        })
    }

    pub fn demand<'a>(&self, op: &Op, operands: &'a [&'a Tensor]) -> Demand<'a> {
        let [input, weights, result] = self.shape.tensors();
        let loops = [&result[..], &weights[..3], &[self.shape.channels]].concat();
        Demand::product(op.target(), operands, self.dtype, [&input, &weights, &result], &loops)
            .pinned(self.options.plan.is_some())
    }

    fn build(&self, op: &mut Op, input: &Tensor, weights: &Tensor, free: usize) -> Result<Tensor> {
        let (problem, plan) = self.plan(op, free)?;
        if self.is_empty() {
            let [.., dims] = self.shape.tensors();
            let layout = Layout::spread(dims.iter().product(), self.result, op.tiles());
            let zeros = op.temporary("conv", self.result, &dims, &layout)?;
            return fill(op, &zeros, 0).map(|()| zeros);
        }
        let mut input = input.clone();
        for (at, axis) in self.shape.axes.iter().enumerate().filter(|(_, axis)| skips_inputs(axis)) {
            let reach = axis.reach(0);
            input = input.step(reach.first_input, reach.count, reach.input_step as isize, 1 + at)?;
        }
        let passes = Passes::new(op, problem, &plan);
        op.record_plan(plan);
        passes.lay_out(op, &input, weights);
        let input = widened(op, &input, self.zero_points[0].as_ref())?;
        let weights = widened(op, weights, self.zero_points[1].as_ref())?;
        passes.convolve(op, &input, &weights)
    }

    /// A variable for the input, or for the `weights`, that lies where the plan wants it.
    pub fn variable(&self, op: &mut Op, name: &str, weights: bool) -> Result<Tensor> {
        self.demand(op, &[]).meet(op, |op| {
            let (problem, plan) = self.plan(op, usize::MAX)?;
            let tiling = Passes::new(op, problem, &plan).tiling;
            let dims = self.shape.tensors()[usize::from(weights)];
            let layout = match weights {
                _ if self.is_empty() => Layout::spread(dims.iter().product(), self.dtype, op.tiles()),
                true => tiling.weights_home(self.dtype),
                false => tiling.input_home(&dims, self.dtype),
            };
            op.laid_out_variable(name, self.dtype, &dims, &layout)
        })
    }

    /// `free` is what a tile has for the temporaries and the result, if more is known than what the operands leave.
    pub fn plan(&self, op: &Op, free: usize) -> Result<(Problem, ConvPlan)> {
        let Self { dtype, partials, result, .. } = *self;
        let proportion = self.options.available_memory_proportion;
        check_proportion(proportion)?;
        let target = op.target();
        let tiles = op.tiles().len();
        let [input, weights, out] = self.shape.tensors().map(|dims| element_count(&dims));
        let result_bytes = out? * result.size();
        check_result_fits(
            op,
            "result",
            result_bytes,
            "convolve a part of the batch at a time, or use more chips",
        )?;
        let operand_bytes = (input? + weights?) * dtype.size() / tiles;
        let widened_bytes = if partials.is_float() { 0 } else { operand_bytes };
        let free = free.saturating_sub(widened_bytes).min(target.tile_bytes.saturating_sub(operand_bytes));
        let free = free.checked_sub(result_bytes / tiles);
        let budget = free.map(|free| budget(target, proportion, free));
        let problem = Problem { shape: self.planned_shape(), dtype, partials, result, tiles, budget };

        let Some(plan) = &self.options.plan else { return Ok((problem, planner::plan(target, &problem))) };
        check_pinned(plan, [plan.tiles(), tiles], [plan.passes(), MOST_PASSES])?;
        Ok((problem, plan.clone()))
    }

    /// Whether there is nothing to multiply.
    fn is_empty(&self) -> bool {
        self.shape.tensors().as_flattened().contains(&0)
    }

    /// The shape once the inputs that nothing reads are left out. An empty convolution is planned as the least.
    fn planned_shape(&self) -> ConvShape {
        if self.is_empty() {
            return ConvShape { batch: 1, groups: 1, channels: 1, filters: 1, axes: [ConvAxis::UNIT; 3] };
        }
        let thinned = |axis: ConvAxis| {
            let reach = axis.reach(0);
            ConvAxis {
                input: reach.count,
                output: axis.output,
                pad: reach.first_output as isize,
                ..ConvAxis::UNIT
            }
        };
        let axes = self.shape.axes.map(|axis| if skips_inputs(&axis) { thinned(axis) } else { axis });
        ConvShape { axes, ..self.shape }
    }
}

/// Whether a lone tap strides over inputs, which then need not be sent.
fn skips_inputs(axis: &ConvAxis) -> bool {
    axis.kernel == 1 && axis.stride > 1 && axis.spacing == 1 && axis.reach(0).count > 0
}

/// An 8-bit operand less its zero point, as halves that lie beside it and last only for this op.
fn widened(op: &mut Op, operand: &Tensor, zero_point: Option<&Tensor>) -> Result<Tensor> {
    let half = |number| Expr::operand(number).cast(DType::Float16);
    match zero_point {
        _ if operand.dtype().rounds() => Ok(operand.clone()),
        Some(zero) => {
            map(op, &Expr::apply(ElementOp::Sub, [half(0), half(1)]), &[operand.clone(), zero.clone()])
        }
        None => map(op, &half(0), std::slice::from_ref(operand)),
    }
}

//! The compute sets of a convolution.

use ipusim_codelets::{
    dense::{Conv, ConvAxis, ConvFloat8, ConvInteger, Reduce, ReduceOp},
    element_wise::Cast,
};
use ipusim_core::{Array, DType, Result};
use ipusim_graph::{Layout, Op, Tensor, Vertices};

use super::{
    plan::{ConvPlan, RESULT},
    problem::{Estimator, Problem},
    tiling::{Tiling, Window},
};

/// A convolution cut over time, and then over tiles.
pub(super) struct Passes {
    problem: Problem,
    pub tiling: Tiling,
}

impl Passes {
    pub fn new(op: &Op, problem: Problem, plan: &ConvPlan) -> Self {
        let blocks = Estimator::new(op.target(), &problem).blocks(plan);
        Self { problem, tiling: Tiling::new(problem.shape, blocks, op.tiles().start) }
    }

    /// Gives tiles to the operands that have none yet.
    pub fn lay_out(&self, op: &mut Op, input: &Tensor, weights: &Tensor) {
        if op.is_unmapped(input) {
            op.lay_out(input, &self.tiling.input_home(input.shape(), input.dtype()));
        }
        if op.is_unmapped(weights) {
            op.lay_out(weights, &self.tiling.weights_home(weights.dtype()));
        }
    }

    pub fn convolve(&self, op: &mut Op, input: &Tensor, weights: &Tensor) -> Result<Tensor> {
        let Problem { shape, result, .. } = self.problem;
        let windows = self.tiling.windows();
        let homes = Vec::from_iter(windows.iter().map(|window| self.tiling.result_home(window, result)));
        let [.., dims] = shape.tensors();
        let out = op.temporary("conv", result, &dims, &Layout::joined(&homes))?;
        for (window, home) in windows.iter().zip(&homes) {
            self.pass(op, window, [input, weights, &out], home)?;
        }
        Ok(out)
    }

    /// The blocks' convolutions, and then their sums, which `home` says who keeps.
    fn pass(
        &self,
        op: &mut Op,
        window: &Window,
        [input, weights, out]: [&Tensor; 3],
        home: &Layout,
    ) -> Result<()> {
        let Problem { partials, result, .. } = self.problem;
        let terms = self.tiling.terms();
        let blocks = self.tiling.sums(window);
        let dims = [&[terms][..], &RESULT.map(|at| window[at].len())].concat();
        let vertices = if input.dtype().is_float8() {
            let vertices = op.connect_metadata(Vertices::of::<ConvFloat8>(&blocks), "input", input)?;
            op.connect_metadata(vertices, "weights", weights)?
        } else if partials.is_float() {
            Vertices::of::<Conv>(&blocks)
        } else {
            let floats = op.temporary("conv float sums", DType::Float32, &dims, &blocks)?;
            Vertices::of::<ConvInteger>(&blocks).connect("sums", &floats, &blocks)
        };
        let (shapes, on_each) = self.shapes(op, window)?;
        let vertices = vertices
            .connect("shape", &shapes, &on_each)
            .connect("input", &input.float8_as_bytes(), &self.tiling.input(window))
            .connect("weights", &weights.float8_as_bytes(), &self.tiling.weights(window));
        if terms == 1 && partials == result {
            return op.run("conv", [vertices.connect("out", out, home)]);
        }
        let sums = op.temporary("conv partials", partials, &dims, &blocks)?;
        op.run("conv", [vertices.connect("out", &sums, &blocks)])?;

        let finish = if terms == 1 {
            Vertices::of::<Cast>(home).connect("input", &sums, &blocks)
        } else {
            Vertices::of::<Reduce>(home)
                .connect("input", &sums, &self.tiling.gathered_sums(window, result))
                .set("op", ReduceOp::Add)
                .set_by_tile("inner", |tile| home.len_on(tile))
        };
        op.run("conv partials", [finish.connect("out", out, home)])
    }

    /// A constant that gives each tile the shape of its block, as PopLibs gives it a work list.
    fn shapes(&self, op: &mut Op, window: &Window) -> Result<(Tensor, Layout)> {
        let whole = self.problem.shape;
        let rank = whole.axes.iter().skip_while(|&&axis| axis == ConvAxis::UNIT).count();
        let tiles = self.tiling.tiles();
        let mut words = Vec::new();
        // A tile with no block has no vertex either, so any shape will do for it.
        tiles
            .clone()
            .for_each(|tile| words.extend(self.tiling.block(window, tile).unwrap_or(whole).words(rank)));
        let layout = Layout::linear(words.len(), tiles, 1);
        let shapes = op.named_constant("conv shapes", Array::new(&[words.len()], &words)?)?;
        op.lay_out(&shapes, &layout);
        Ok((shapes, layout))
    }
}

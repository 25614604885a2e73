//! A product in passes, which need less memory than doing it at once.
//!
//! The result is cut into equal *windows*, and each pass makes one on all the tiles. A tensor is seen as a *stack*
//! of its windows, of which every tile holds the same piece of each. So a tile can pick its piece of the next window
//! by itself, every pass has the same exchanges, and the passes are one loop.

use std::array;

use ipusim_codelets::{
    dense::NextPass,
    indexing::{DynamicSlice1D, DynamicUpdateSlice1D},
};
use ipusim_core::{Array, DType, Result};
use ipusim_graph::{Layout, Op, Tensor, Vertices, concat};
use ipusim_sim::codelet::Codelet;

use super::{
    plan::{A, B, Dims, M, MatMulPlan, N, OUT, count},
    problem::Problem,
    tiling::Tiling,
};

/// A product cut over time, and then over tiles.
pub(super) struct Passes {
    extents: [usize; 4],
    /// How many windows there are along each dimension.
    windows: [usize; 4],
    /// The product that one pass does.
    tiling: Tiling,
    has_room_for_copies: bool,
    has_room_for_second_result: bool,
}

impl Passes {
    pub fn new(op: &Op, problem: &Problem, plan: &MatMulPlan) -> Self {
        let blocks = problem.blocks(op.target(), plan);
        Self {
            extents: problem.extents,
            windows: count(problem.extents, blocks.window),
            tiling: Tiling::new(op, problem, blocks),
            has_room_for_copies: problem.budget_beside_copies.is_some(),
            has_room_for_second_result: problem.has_room_for_second_result,
        }
    }

    /// The product of tensors that have the elements of `[batch, m, k]` and `[batch, k, n]`.
    pub fn multiply(mut self, op: &mut Op, a: &Tensor, b: &Tensor, result_type: DType) -> Result<Tensor> {
        self.tiling.float8 = a.dtype().is_float8().then(|| [a.clone(), b.clone()]);
        let a = self.stack(op, &a.float8_as_bytes(), A)?;
        let b = self.stack(op, &b.float8_as_bytes(), B)?;
        op.lay_out(&a, &self.home(A));
        op.lay_out(&b, &self.home(B));
        let out = op.temporary("matmul", result_type, &self.stack_shape(OUT), &self.home(OUT))?;

        // A loop picks windows on the tile, so an operand that lies otherwise needs a copy, and there may be no room.
        let loops = self.len(OUT) > 1
            && (self.has_room_for_copies || self.is_ready(op, &a, A)? && self.is_ready(op, &b, B)?);
        if loops {
            self.in_a_loop(op, &a, &b, &out)?;
        } else {
            self.one_by_one(op, &a, &b, &out)?;
        }
        let product = self.unstack(&out, OUT)?;
        if product.len() == out.len() || !self.has_room_for_second_result {
            return Ok(product);
        }
        // Padding leaves holes among a tile's results, so every later vertex would need them staged.
        let layout = op.layout_of(&product)?;
        let packed = op.temporary("matmul", result_type, product.shape(), &layout)?;
        op.copy(&product, &packed)?;
        Ok(packed)
    }

    /// A variable for the operand that has `dims`, which passes can use where it lies.
    pub fn variable(&self, op: &mut Op, name: &str, dtype: DType, dims: Dims) -> Result<Tensor> {
        let stack = op.laid_out_variable(name, dtype, &self.stack_shape(dims), &self.home(dims))?;
        self.unstack(&stack, dims)
    }

    /// Passes with steps of their own, which can fetch their windows from any layout.
    fn one_by_one(&self, op: &mut Op, a: &Tensor, b: &Tensor, out: &Tensor) -> Result<()> {
        (0..self.len(OUT)).try_for_each(|pass| {
            let [a_window, b_window] = NextPass::operands(pass, [self.windows[M], self.windows[N]]);
            self.tiling.multiply(op, &a.index(a_window)?, &b.index(b_window)?, &out.index(pass)?)
        })
    }

    fn in_a_loop(&self, op: &mut Op, a: &Tensor, b: &Tensor, out: &Tensor) -> Result<()> {
        let a = self.made_ready(op, "matmul windows of a", a, A)?;
        let b = self.made_ready(op, "matmul windows of b", b, B)?;
        // Which windows a pass takes is data, so that one body serves for all the passes.
        let on_one_tile = Layout::single(3, op.tiles().start);
        let numbers = op.temporary("matmul pass", DType::Uint32, &[3], &on_one_tile)?;
        let zeros = op.constant([0_u32; 3])?;
        op.copy(&zeros, &numbers)?;

        op.repeat(self.len(OUT) as u64, |graph| {
            ipusim_graph::op(graph, "matmul", |op| {
                let (a, pick_a) = self.pick(op, &a, A, &numbers.index(0)?)?;
                let (b, pick_b) = self.pick(op, &b, B, &numbers.index(1)?)?;
                op.run("matmul windows", pick_a.into_iter().chain(pick_b))?;

                let window = self.window(op, out.dtype(), OUT)?;
                self.tiling.multiply(op, &a, &b, &window)?;
                let store = self.copier::<DynamicUpdateSlice1D>(out, &window, OUT, &numbers.index(2)?);
                op.run("matmul result", [store])?;

                let next = Vertices::of::<NextPass>(&on_one_tile).connect_whole("windows", &numbers);
                op.run(
                    "next pass",
                    [next.set("m_windows", self.windows[M]).set("n_windows", self.windows[N])],
                )
            })
        })
    }

    /// Whether a loop can take the windows of `stack` from where it lies.
    fn is_ready(&self, op: &mut Op, stack: &Tensor, dims: Dims) -> Result<bool> {
        // Padding is a variable of its own, so a tile's pieces would not be one run.
        let is_padded = stack.len() > dims.iter().map(|&dim| self.extents[dim]).product();
        Ok(self.len(dims) == 1
            || !is_padded && !stack.is_broadcast() && op.layout_of(stack)?.agrees_with(&self.home(dims)))
    }

    fn made_ready(&self, op: &mut Op, name: &str, stack: &Tensor, dims: Dims) -> Result<Tensor> {
        if self.is_ready(op, stack, dims)? {
            return Ok(stack.clone());
        }
        let copy = op.temporary(name, stack.dtype(), stack.shape(), &self.home(dims))?;
        op.copy(stack, &copy)?;
        Ok(copy)
    }

    /// The window of `stack` that has this `number`, and the vertices that fill it unless it is the only one.
    fn pick(
        &self,
        op: &mut Op,
        stack: &Tensor,
        dims: Dims,
        number: &Tensor,
    ) -> Result<(Tensor, Option<Vertices>)> {
        if self.len(dims) == 1 {
            return Ok((stack.index(0)?, None));
        }
        let window = self.window(op, stack.dtype(), dims)?;
        let vertices = self.copier::<DynamicSlice1D>(stack, &window, dims, number);
        Ok((window, Some(vertices)))
    }

    fn window(&self, op: &mut Op, dtype: DType, dims: Dims) -> Result<Tensor> {
        op.temporary("matmul window", dtype, &self.tiling.shape(dims), &self.tiling.home(1, dims))
    }

    /// Vertices that copy each tile's piece of one window, out of `stack` or into it.
    fn copier<C: Codelet>(&self, stack: &Tensor, window: &Tensor, dims: Dims, number: &Tensor) -> Vertices {
        let pieces = self.tiling.home(1, dims);
        Vertices::of::<C>(&pieces)
            .connect_whole("offset", number)
            .connect("base_t", stack, &self.home(dims))
            .connect("sub_t", window, &pieces)
            .set("num_base_elements", self.len(dims))
            .set("num_sub_elements", 1)
            .set_by_tile("region_size", |tile| pieces.len_on(tile))
    }

    /// The number of windows of the tensor that has `dims`.
    fn len(&self, dims: Dims) -> usize {
        dims.iter().map(|&dim| self.windows[dim]).product()
    }

    fn stack_shape(&self, dims: Dims) -> [usize; 4] {
        let [batch, rows, columns] = self.tiling.shape(dims);
        [self.len(dims), batch, rows, columns]
    }

    fn home(&self, dims: Dims) -> Layout {
        self.tiling.home(self.len(dims), dims)
    }

    /// Views a tensor as a stack. A last window that would be short is filled up with zeros.
    fn stack(&self, op: &mut Op, tensor: &Tensor, dims: Dims) -> Result<Tensor> {
        let window = self.tiling.shape(dims);
        let mut padded = tensor.reshape(&dims.map(|dim| self.extents[dim]))?;
        for (at, dim) in dims.into_iter().enumerate() {
            let missing = self.windows[dim] * window[at] - self.extents[dim];
            if missing > 0 {
                let mut shape = padded.shape().to_vec();
                shape[at] = missing;
                let zeros = op.named_constant("padding", Array::zeros(tensor.dtype(), &shape)?)?;
                padded = concat(&[padded, zeros], at)?;
            }
        }
        let split: [_; 3] = array::from_fn(|at| [self.windows[dims[at]], window[at]]);
        // Each dimension splits into (window, position), and the three window numbers move to the front.
        padded.reshape(split.as_flattened())?.transpose(&[0, 2, 4, 1, 3, 5])?.reshape(&self.stack_shape(dims))
    }

    /// The inverse of [`Self::stack`].
    fn unstack(&self, stack: &Tensor, dims: Dims) -> Result<Tensor> {
        let window = self.tiling.shape(dims);
        let windows = dims.map(|dim| self.windows[dim]);
        let split = stack.reshape([windows, window].as_flattened())?.transpose(&[0, 3, 1, 4, 2, 5])?;
        let padded = split.reshape(&[0, 1, 2].map(|at| windows[at] * window[at]))?;
        (0..3).try_fold(padded, |view, at| view.slice(..self.extents[dims[at]], at))
    }
}

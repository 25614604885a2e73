//! Fusing, casts, reductions, normalisation and the matrix product.

use ipusim::{
    DType, Scalar, Tensor,
    ops::{self, MatMulOptions, MatMulPlan, Planner, ReduceOp, ReduceOptions},
};

use super::entry::calls;
use crate::{
    call::Call,
    convert::{Callback, Dims, from_either_end},
};

pub(super) fn calls() -> Vec<Call> {
    calls! {
        /// Computes `body(*tensors)`, which is element-wise, with one vertex on each tile and no temporaries.
        fn fuse(cx, body: Callback, #[Rest] tensors: Vec<Tensor>) -> Tensor {
            cx.with_callbacks(|graph| {
                ops::fuse(graph, |graph, tensors| cx.call_for_tensor(graph, &body, tensors), &tensors)
            })
        }

        /// Converts the elements. Floats become integers by truncating and saturating, and anything but zero is true.
        /// 8-bit floats hold `t / 2**scale`, saturating, and keep their scale.
        fn cast(cx, t: Tensor, dtype: DType, scale: i32 = 0) -> Tensor {
            ops::cast_scaled(&mut cx.graph(), &t, dtype, scale)
        }

        /// Sets every element of `t`, in place.
        fn fill(cx, t: Tensor, value: Scalar) -> () {
            ops::fill(&mut cx.graph(), &t, value)
        }

        /// `a += scale * b`, in place.
        fn scaled_add(cx, a: Tensor, b: Tensor, scale: Scalar = 1) -> () {
            ops::scaled_add(&mut cx.graph(), &a, &b, scale)
        }

        /// Joins the elements along `dims`, or along all dimensions, and drops those.
        fn reduce(
            cx, t: Tensor, op: ReduceOp, dims: Option<Dims<isize>> = None, #[Named] planner: Planner = "poplibs",
        ) -> Tensor {
            let dims = dims.map_or_else(|| Ok((0..t.rank()).collect()), |dims| dims.of(&t))?;
            ops::reduce_with(&mut cx.graph(), &t, op, &dims, &ReduceOptions::default().planner(planner))
        }

        /// `exp(t)`, scaled to sum to 1 along `dim`, or along the last dimension.
        fn softmax(cx, t: Tensor, dim: Option<isize> = None) -> Tensor {
            let dim = dim.map_or(Ok(t.rank().saturating_sub(1)), |dim| from_either_end(&t, dim))?;
            ops::softmax(&mut cx.graph(), &t, dim)
        }

        /// `(t - mean) / sqrt(variance + epsilon) * scale + bias`, over the dimensions that `scale` and `bias` have.
        fn layer_norm(cx, t: Tensor, scale: Tensor, bias: Tensor, epsilon: f64 = 1e-5) -> Tensor {
            ops::layer_norm(&mut cx.graph(), &t, &scale, &bias, epsilon as f32)
        }

        /// The matrix product, as `numpy.matmul`. An `unrounded` one has the type of its partials.
        fn matmul(
            cx, a: Tensor, b: Tensor, partials: DType = "float32",
            #[Named] available_memory_proportion: f64 = 0.6, #[Named] plan: Option<MatMulPlan> = None,
            #[Named] unrounded: bool = false, #[Named] planner: Planner = "poplibs",
        ) -> Tensor {
            let options = options(partials, available_memory_proportion, plan).planner(planner);
            ops::matmul(&mut cx.graph(), &a, &b, &options.unrounded(unrounded))
        }

        /// The plan that `matmul` would follow, as text to print or to edit.
        fn plan_matmul(
            cx, dtype: DType, a_shape: Dims, b_shape: Dims, partials: DType = "float32",
            #[Named] available_memory_proportion: f64 = 0.6, #[Named] planner: Planner = "poplibs",
        ) -> MatMulPlan {
            let options = options(partials, available_memory_proportion, None).planner(planner);
            ops::plan_matmul(&mut cx.graph(), dtype, &a_shape, &b_shape, &options)
        }

        /// A variable that is laid out to be the left operand of a product.
        fn create_matmul_lhs(
            cx, name: String, dtype: DType, a_shape: Dims, b_shape: Dims, partials: DType = "float32",
            #[Named] available_memory_proportion: f64 = 0.6, #[Named] plan: Option<MatMulPlan> = None,
            #[Named] planner: Planner = "poplibs",
        ) -> Tensor {
            let options = options(partials, available_memory_proportion, plan).planner(planner);
            ops::create_matmul_lhs(&mut cx.graph(), &name, dtype, &a_shape, &b_shape, &options)
        }

        /// A variable that is laid out to be the right operand of a product.
        fn create_matmul_rhs(
            cx, name: String, dtype: DType, a_shape: Dims, b_shape: Dims, partials: DType = "float32",
            #[Named] available_memory_proportion: f64 = 0.6, #[Named] plan: Option<MatMulPlan> = None,
            #[Named] planner: Planner = "poplibs",
        ) -> Tensor {
            let options = options(partials, available_memory_proportion, plan).planner(planner);
            ops::create_matmul_rhs(&mut cx.graph(), &name, dtype, &a_shape, &b_shape, &options)
        }
    }
}

fn options(partials: DType, memory: f64, plan: Option<MatMulPlan>) -> MatMulOptions {
    let options = MatMulOptions::default().partials(partials).available_memory_proportion(memory);
    plan.into_iter().fold(options, MatMulOptions::plan)
}

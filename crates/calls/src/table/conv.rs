//! Convolutions, and products of 8-bit operands.

use ipusim::{
    DType, Tensor,
    ops::{self, ConvOptions, ConvPlan},
};

use super::entry::{calls, options};
use crate::{call::Call, convert::Dims};

options!(ConvOptions = fn(
    strides: Option<Dims> = None,
    pads: Option<Dims<isize>> = None,
    dilations: Option<Dims> = None,
    groups: usize = 1,
    input_dilations: Option<Dims> = None,
    partials: DType = "float32",
    available_memory_proportion: f64 = 0.6,
    plan: Option<ConvPlan> = None,
    unrounded: bool = false,
) {
    let options = ConvOptions::default()
        .strides(strides.as_deref().unwrap_or_default())
        .pads(pads.as_deref().unwrap_or_default())
        .dilations(dilations.as_deref().unwrap_or_default())
        .groups(groups)
        .input_dilations(input_dilations.as_deref().unwrap_or_default())
        .partials(partials)
        .available_memory_proportion(available_memory_proportion)
        .unrounded(unrounded);
    plan.into_iter().fold(options, ConvOptions::plan)
});

// The four options of geometry are declared again where they may be given by position, and reach `options` too.
#[expect(unused_variables)]
pub(super) fn calls() -> Vec<Call> {
    calls! {
        /// Convolves `[batch, channels, ...]` with `[filters, channels / groups, ...]`, as ONNX's `Conv`.
        fn conv(
            cx, x: Tensor, w: Tensor, strides: Option<Dims> = None, pads: Option<Dims<isize>> = None,
            dilations: Option<Dims> = None, groups: usize = 1, options: ConvOptions,
        ) -> Tensor {
            ops::conv(&mut cx.graph(), &x, &w, &options)
        }

        /// The transposed convolution, with `[channels, filters / groups, ...]`, as ONNX's `ConvTranspose`.
        fn conv_transpose(
            cx, x: Tensor, w: Tensor, strides: Option<Dims> = None, pads: Option<Dims<isize>> = None,
            dilations: Option<Dims> = None, groups: usize = 1, #[Named] output_padding: Option<Dims> = None,
            options: ConvOptions,
        ) -> Tensor {
            let options = options.output_padding(output_padding.as_deref().unwrap_or_default());
            ops::conv_transpose(&mut cx.graph(), &x, &w, &options)
        }

        /// The gradient of `conv` for its input, from the gradient `dy` for its result.
        fn conv_grad_input(
            cx, dy: Tensor, w: Tensor, x_shape: Dims, strides: Option<Dims> = None,
            pads: Option<Dims<isize>> = None, dilations: Option<Dims> = None, groups: usize = 1,
            options: ConvOptions,
        ) -> Tensor {
            ops::conv_grad_input(&mut cx.graph(), &dy, &w, &x_shape, &options)
        }

        /// The gradient of `conv` for its weights, from the gradient `dy` for its result.
        fn conv_grad_weights(
            cx, x: Tensor, dy: Tensor, w_shape: Dims, strides: Option<Dims> = None,
            pads: Option<Dims<isize>> = None, dilations: Option<Dims> = None, groups: usize = 1,
            options: ConvOptions,
        ) -> Tensor {
            ops::conv_grad_weights(&mut cx.graph(), &x, &dy, &w_shape, &options)
        }

        /// The plan that `conv` would follow, as text to print or to edit.
        fn plan_conv(cx, dtype: DType, x_shape: Dims, w_shape: Dims, options: ConvOptions) -> ConvPlan {
            ops::plan_conv(&mut cx.graph(), dtype, &x_shape, &w_shape, &options)
        }

        /// A variable that is laid out to be the input of a convolution.
        fn create_conv_input(
            cx, name: String, dtype: DType, x_shape: Dims, w_shape: Dims, options: ConvOptions,
        ) -> Tensor {
            ops::create_conv_input(&mut cx.graph(), &name, dtype, &x_shape, &w_shape, &options)
        }

        /// A variable that is laid out to be the weights of a convolution.
        fn create_conv_weights(
            cx, name: String, dtype: DType, x_shape: Dims, w_shape: Dims, options: ConvOptions,
        ) -> Tensor {
            ops::create_conv_weights(&mut cx.graph(), &name, dtype, &x_shape, &w_shape, &options)
        }

        /// `conv` of 8-bit operands less their zero points, in exact `int32`. `w_zero` may have one for each filter.
        fn conv_integer(
            cx, x: Tensor, w: Tensor, x_zero: Option<Tensor> = None, w_zero: Option<Tensor> = None,
            options: ConvOptions,
        ) -> Tensor {
            ops::conv_integer(&mut cx.graph(), &x, &w, x_zero.as_ref(), w_zero.as_ref(), &options)
        }

        /// `matmul` of 8-bit operands less their zero points, in exact `int32`. Each row or column may have its own.
        fn matmul_integer(
            cx, a: Tensor, b: Tensor, a_zero: Option<Tensor> = None, b_zero: Option<Tensor> = None,
        ) -> Tensor {
            ops::matmul_integer(&mut cx.graph(), &a, &b, a_zero.as_ref(), b_zero.as_ref())
        }
    }
}

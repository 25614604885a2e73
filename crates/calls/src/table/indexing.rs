//! Slices, gathers, scatters and packed sequences.

use ipusim::{
    __internal::{bail, ensure},
    DType, Result, Tensor,
    ops::{
        self, EmbeddingPlan, GatherDimensions, IndexOptions, Operand, OutOfRange, PackedInput, Planner,
        Update, UpdateOp,
    },
};

use super::entry::{calls, options};
use crate::{
    call::Call,
    convert::{Callback, Dims},
};

options!(IndexOptions = fn(
    out_of_range: OutOfRange = "error",
    available_memory_proportion: f64 = 0.6,
    max_elements_per_tile: usize = 65535,
    plan: Option<EmbeddingPlan> = None,
    planner: Planner = "poplibs",
) {
    let options = IndexOptions::default()
        .out_of_range(out_of_range)
        .available_memory_proportion(available_memory_proportion)
        .max_elements_per_tile(max_elements_per_tile)
        .planner(planner);
    plan.iter().fold(options, IndexOptions::plan)
});

pub(super) fn calls() -> Vec<Call> {
    calls! {
        /// Rows of a table: `[D, E]` and `[L]` give `[L, E]`. With a table for each group, `[G, D, E]` and `[G, L]`
        /// give `[G, L, E]`.
        fn multi_slice(cx, table: Tensor, indices: Tensor, options: IndexOptions) -> Tensor {
            ops::multi_slice(&mut cx.graph(), &table, &indices, &options)
        }

        /// Combines `updates` with rows of a table, in place.
        fn multi_update(
            cx, table: Tensor, updates: Tensor, indices: Tensor, op: UpdateOp = "set", scale: Operand = 1,
            #[Named] partials: Option<DType> = None, options: IndexOptions,
        ) -> () {
            let update = Update::new(op).scale(scale).partials(partials.unwrap_or(table.dtype()));
            ops::multi_update(&mut cx.graph(), &table, &updates, &indices, update, &options)
        }

        /// The grouped gather or summing scatter that an attribute such as `"v0 gather half G D E L"` describes.
        fn grouped_gather_scatter(cx, attribute: String, operand: Tensor, indices: Tensor) -> Tensor {
            ops::grouped_gather_scatter(&mut cx.graph(), &attribute, &operand, &indices)
        }

        /// The window with `sizes` in `dims`, from `offsets` on. It wraps at the end of each dimension.
        fn dynamic_slice(cx, t: Tensor, offsets: Tensor, dims: Dims, sizes: Dims, options: IndexOptions) -> Tensor {
            ops::dynamic_slice(&mut cx.graph(), &t, &offsets, &dims, &sizes, &options)
        }

        /// Writes `s` over a window of `t`, in place.
        fn dynamic_update(cx, t: Tensor, s: Tensor, offsets: Tensor, dims: Dims, options: IndexOptions) -> () {
            ops::dynamic_update(&mut cx.graph(), &t, &s, &offsets, &dims, &options)
        }

        /// XLA's Gather.
        fn gather(
            cx, input: Tensor, indices: Tensor, index_vector_dim: usize, offset_dims: Dims, slice_sizes: Dims,
            collapsed_slice_dims: Dims, start_index_map: Dims, options: IndexOptions,
        ) -> Tensor {
            let dimensions = GatherDimensions::new(
                index_vector_dim, &offset_dims, &slice_sizes, &collapsed_slice_dims, &start_index_map,
            );
            ops::gather(&mut cx.graph(), &input, &indices, &dimensions, &options)
        }

        /// `numpy.take`, and ONNX's Gather.
        fn take(
            cx, input: Tensor, indices: Tensor, axis: isize = 0, max_elements_per_tile: usize = 65535,
            options: IndexOptions,
        ) -> Tensor {
            ops::take(&mut cx.graph(), &input, &indices, axis, &options.max_elements_per_tile(max_elements_per_tile))
        }

        /// A variable that is laid out to be the input of `take`.
        fn create_gather_input(
            cx, name: String, dtype: DType, shape: Dims, axis: isize, lookups: usize, options: IndexOptions,
        ) -> Tensor {
            ops::create_gather_input(&mut cx.graph(), &name, dtype, &shape, axis, lookups, &options)
        }

        /// ONNX's GatherElements.
        fn gather_elements(cx, data: Tensor, indices: Tensor, axis: isize = 0, options: IndexOptions) -> Tensor {
            ops::gather_elements(&mut cx.graph(), &data, &indices, axis, &options)
        }

        /// ONNX's GatherND.
        fn gather_nd(cx, data: Tensor, indices: Tensor, batch_dims: usize = 0, options: IndexOptions) -> Tensor {
            ops::gather_nd(&mut cx.graph(), &data, &indices, batch_dims, &options)
        }

        /// ONNX's ScatterElements. It returns a changed copy.
        fn scatter_elements(
            cx, data: Tensor, indices: Tensor, updates: Tensor, axis: isize = 0, op: UpdateOp = "set",
            options: IndexOptions,
        ) -> Tensor {
            ops::scatter_elements(&mut cx.graph(), &data, &indices, &updates, axis, op, &options)
        }

        /// ONNX's ScatterND. It returns a changed copy.
        fn scatter_nd(
            cx, data: Tensor, indices: Tensor, updates: Tensor, op: UpdateOp = "set", options: IndexOptions,
        ) -> Tensor {
            ops::scatter_nd(&mut cx.graph(), &data, &indices, &updates, op, &options)
        }

        /// `grad`, with zeros where `scatter_elements` wrote.
        fn scatter_data_grad(cx, grad: Tensor, indices: Tensor, axis: isize = 0, options: IndexOptions) -> Tensor {
            ops::scatter_data_grad(&mut cx.graph(), &grad, &indices, axis, &options)
        }

        /// `grad` where each update of `scatter_elements` was written.
        fn scatter_update_grad(cx, grad: Tensor, indices: Tensor, axis: isize = 0, options: IndexOptions) -> Tensor {
            ops::scatter_update_grad(&mut cx.graph(), &grad, &indices, axis, &options)
        }

        /// Copies a run of rows for each entry of the three vectors.
        fn sequence_slice(
            cx, source: Tensor, destination: Tensor, lengths: Tensor, source_offsets: Tensor,
            destination_offsets: Tensor, zero_unused: bool = false,
        ) -> () {
            ops::sequence_slice(
                &mut cx.graph(), &source, &destination, &lengths, &source_offsets, &destination_offsets, zero_unused,
            )
        }

        /// Runs `callback` over padded batches of packed sequences. Each input is `(data, offsets, lengths)`.
        fn packed_data_block(
            cx, inputs: Vec<Vec<Tensor>>, result_offsets: Tensor, result_lengths: Tensor, max_sequence_lengths: Dims,
            result_size: usize, callback_batch_size: usize, callback: Callback,
        ) -> Tensor {
            let inputs = packed_inputs(&inputs, &max_sequence_lengths)?;
            cx.with_callbacks(|graph| {
                ops::packed_data_block(
                    graph, &inputs, &result_offsets, &result_lengths, result_size, callback_batch_size,
                    |graph, padded| cx.call_for_tensor(graph, &callback, padded),
                )
            })
        }
    }
}

fn packed_inputs(inputs: &[Vec<Tensor>], longest: &[usize]) -> Result<Vec<PackedInput>> {
    let count = inputs.len();
    ensure!(
        longest.len() == count,
        InvalidArgument,
        "there are {count} inputs, but `max_sequence_lengths` is {longest:?}"
    );
    let packed = inputs.iter().zip(longest).map(|(input, &most)| match &input[..] {
        [data, offsets, lengths] => Ok(PackedInput::new(data, offsets, lengths, most)),
        _ => bail!(InvalidArgument, "each packed input must be `(data, offsets, lengths)`"),
    });
    packed.collect()
}

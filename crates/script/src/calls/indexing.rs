//! Slices, gathers, scatters and packed sequences.

use ipusim::{
    Code, DType, Error,
    ops::{self, GatherDimensions, PackedInput, Update, UpdateOp},
};
use ipusim_core::ensure;
use starlark::values::{list_or_tuple::UnpackListOrTuple, typing::StarlarkCallable};

use super::embedding::{Keywords, index_options};
use crate::toolkit::*;

#[starlark_module]
pub(super) fn calls(builder: &mut GlobalsBuilder) {
    fn dynamic_slice<'v>(
        t: &TensorValue,
        offsets: &TensorValue,
        dims: Dims,
        sizes: Dims,
        #[starlark(kwargs)] options: Keywords<'v>,
        eval: &mut Evaluator<'v, '_, '_>,
    ) -> anyhow::Result<TensorValue> {
        with_graph(eval, |graph| {
            ops::dynamic_slice(graph, t, offsets, &dims, &sizes, &index_options(options)?)
        })
    }

    fn dynamic_update<'v>(
        t: &TensorValue,
        s: &TensorValue,
        offsets: &TensorValue,
        dims: Dims,
        #[starlark(kwargs)] options: Keywords<'v>,
        eval: &mut Evaluator<'v, '_, '_>,
    ) -> anyhow::Result<NoneType> {
        with_graph(eval, |graph| ops::dynamic_update(graph, t, s, offsets, &dims, &index_options(options)?))
    }

    fn multi_slice<'v>(
        table: &TensorValue,
        indices: &TensorValue,
        #[starlark(kwargs)] options: Keywords<'v>,
        eval: &mut Evaluator<'v, '_, '_>,
    ) -> anyhow::Result<TensorValue> {
        with_graph(eval, |graph| ops::multi_slice(graph, table, indices, &index_options(options)?))
    }

    fn multi_update<'v>(
        table: &TensorValue,
        updates: &TensorValue,
        indices: &TensorValue,
        #[starlark(default = Named(UpdateOp::Set))] op: Named<UpdateOp>,
        #[starlark(default = Operand(1.into()))] scale: Operand,
        #[starlark(require = named)] partials: Option<Named<DType>>,
        #[starlark(kwargs)] options: Keywords<'v>,
        eval: &mut Evaluator<'v, '_, '_>,
    ) -> anyhow::Result<NoneType> {
        let update = Update::new(op.0).scale(scale).partials(partials.map_or(table.dtype(), |dtype| dtype.0));
        with_graph(eval, |graph| {
            ops::multi_update(graph, table, updates, indices, update, &index_options(options)?)
        })
    }

    fn grouped_gather_scatter(
        attribute: &str,
        operand: &TensorValue,
        indices: &TensorValue,
        eval: &mut Evaluator,
    ) -> anyhow::Result<TensorValue> {
        with_graph(eval, |graph| ops::grouped_gather_scatter(graph, attribute, operand, indices))
    }

    fn gather<'v>(
        input: &TensorValue,
        indices: &TensorValue,
        index_vector_dim: Size,
        offset_dims: Dims,
        slice_sizes: Dims,
        collapsed_slice_dims: Dims,
        start_index_map: Dims,
        #[starlark(kwargs)] options: Keywords<'v>,
        eval: &mut Evaluator<'v, '_, '_>,
    ) -> anyhow::Result<TensorValue> {
        let dimensions = GatherDimensions::new(
            index_vector_dim.0,
            &offset_dims,
            &slice_sizes,
            &collapsed_slice_dims,
            &start_index_map,
        );
        with_graph(eval, |graph| ops::gather(graph, input, indices, &dimensions, &index_options(options)?))
    }

    fn take<'v>(
        input: &TensorValue,
        indices: &TensorValue,
        #[starlark(default = 0)] axis: isize,
        max_elements_per_tile: Option<Size>,
        #[starlark(kwargs)] options: Keywords<'v>,
        eval: &mut Evaluator<'v, '_, '_>,
    ) -> anyhow::Result<TensorValue> {
        with_graph(eval, |graph| {
            let mut options = index_options(options)?;
            if let Some(Size(most)) = max_elements_per_tile {
                options = options.max_elements_per_tile(most);
            }
            ops::take(graph, input, indices, axis, &options)
        })
    }

    fn gather_elements<'v>(
        data: &TensorValue,
        indices: &TensorValue,
        #[starlark(default = 0)] axis: isize,
        #[starlark(kwargs)] options: Keywords<'v>,
        eval: &mut Evaluator<'v, '_, '_>,
    ) -> anyhow::Result<TensorValue> {
        with_graph(eval, |graph| ops::gather_elements(graph, data, indices, axis, &index_options(options)?))
    }

    fn gather_nd<'v>(
        data: &TensorValue,
        indices: &TensorValue,
        #[starlark(default = Size(0))] batch_dims: Size,
        #[starlark(kwargs)] options: Keywords<'v>,
        eval: &mut Evaluator<'v, '_, '_>,
    ) -> anyhow::Result<TensorValue> {
        with_graph(eval, |graph| ops::gather_nd(graph, data, indices, batch_dims.0, &index_options(options)?))
    }

    fn scatter_elements<'v>(
        data: &TensorValue,
        indices: &TensorValue,
        updates: &TensorValue,
        #[starlark(default = 0)] axis: isize,
        #[starlark(default = Named(UpdateOp::Set))] op: Named<UpdateOp>,
        #[starlark(kwargs)] options: Keywords<'v>,
        eval: &mut Evaluator<'v, '_, '_>,
    ) -> anyhow::Result<TensorValue> {
        with_graph(eval, |graph| {
            ops::scatter_elements(graph, data, indices, updates, axis, op.0, &index_options(options)?)
        })
    }

    fn scatter_nd<'v>(
        data: &TensorValue,
        indices: &TensorValue,
        updates: &TensorValue,
        #[starlark(default = Named(UpdateOp::Set))] op: Named<UpdateOp>,
        #[starlark(kwargs)] options: Keywords<'v>,
        eval: &mut Evaluator<'v, '_, '_>,
    ) -> anyhow::Result<TensorValue> {
        with_graph(eval, |graph| {
            ops::scatter_nd(graph, data, indices, updates, op.0, &index_options(options)?)
        })
    }

    fn scatter_data_grad<'v>(
        grad: &TensorValue,
        indices: &TensorValue,
        #[starlark(default = 0)] axis: isize,
        #[starlark(kwargs)] options: Keywords<'v>,
        eval: &mut Evaluator<'v, '_, '_>,
    ) -> anyhow::Result<TensorValue> {
        with_graph(eval, |graph| ops::scatter_data_grad(graph, grad, indices, axis, &index_options(options)?))
    }

    fn scatter_update_grad<'v>(
        grad: &TensorValue,
        indices: &TensorValue,
        #[starlark(default = 0)] axis: isize,
        #[starlark(kwargs)] options: Keywords<'v>,
        eval: &mut Evaluator<'v, '_, '_>,
    ) -> anyhow::Result<TensorValue> {
        with_graph(eval, |graph| {
            ops::scatter_update_grad(graph, grad, indices, axis, &index_options(options)?)
        })
    }

    fn sequence_slice(
        source: &TensorValue,
        destination: &TensorValue,
        lengths: &TensorValue,
        source_offsets: &TensorValue,
        destination_offsets: &TensorValue,
        #[starlark(default = false)] zero_unused: bool,
        eval: &mut Evaluator,
    ) -> anyhow::Result<NoneType> {
        with_graph(eval, |graph| {
            ops::sequence_slice(
                graph,
                source,
                destination,
                lengths,
                source_offsets,
                destination_offsets,
                zero_unused,
            )
        })
    }

    fn packed_data_block<'v>(
        inputs: UnpackListOrTuple<Tensors>,
        result_offsets: &TensorValue,
        result_lengths: &TensorValue,
        max_sequence_lengths: Dims,
        result_size: Size,
        callback_batch_size: Size,
        callback: StarlarkCallable<'v>,
        eval: &mut Evaluator<'v, '_, '_>,
    ) -> anyhow::Result<TensorValue> {
        with_callbacks(eval, |graph, callbacks| {
            let inputs = packed_inputs(&inputs.items, &max_sequence_lengths)?;
            let (size, batch) = (result_size.0, callback_batch_size.0);
            ops::packed_data_block(
                graph,
                &inputs,
                result_offsets,
                result_lengths,
                size,
                batch,
                |graph, padded| callbacks.tensor(graph, callback.0, padded),
            )
        })
    }
}

fn packed_inputs(inputs: &[Tensors], longest: &[usize]) -> ipusim::Result<Vec<PackedInput>> {
    let count = inputs.len();
    ensure!(
        longest.len() == count,
        InvalidArgument,
        "there are {count} inputs, but `max_sequence_lengths` is {longest:?}"
    );
    let packed = inputs.iter().zip(longest).map(|(input, &most)| match &input[..] {
        [data, offsets, lengths] => Ok(PackedInput::new(data, offsets, lengths, most)),
        _ => Err(Error::new(Code::InvalidArgument, "each packed input must be `(data, offsets, lengths)`")),
    });
    packed.collect()
}

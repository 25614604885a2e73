//! Which tile holds what.

use crate::toolkit::*;

#[starlark_module]
pub(super) fn calls(builder: &mut GlobalsBuilder) {
    fn map_to(t: &TensorValue, tile: Size, eval: &mut Evaluator) -> anyhow::Result<NoneType> {
        with_graph(eval, |graph| graph.map_to(t, tile.0))
    }

    fn map_linearly(t: &TensorValue, eval: &mut Evaluator) -> anyhow::Result<NoneType> {
        with_graph(eval, |graph| graph.map_linearly(t))
    }

    fn tile_mapping(t: &TensorValue, eval: &mut Evaluator) -> anyhow::Result<Vec<Vec<(usize, usize)>>> {
        let mapping = with_builder(eval, |builder| builder.graph.tile_mapping(t))?;
        Ok(mapping
            .into_iter()
            .map(|runs| runs.into_iter().map(|run| (run.start, run.end)).collect())
            .collect())
    }

    fn clone(t: &TensorValue, eval: &mut Evaluator) -> anyhow::Result<TensorValue> {
        with_graph(eval, |graph| graph.clone_tensor(t))
    }
}

//! Settles the layout of every variable in use.

use ipusim_core::Result;

use crate::{
    Graph, Layout, Tensor,
    builder::{Action, OriginId},
};

/// The layout of each variable, or `None` if no step uses it.
pub fn layouts(graph: &Graph) -> Result<Vec<Option<Layout>>> {
    let mut layouts = vec![None; graph.variables.len()];
    // Small inputs and constants take turns, so that they do not pile up on the first tile.
    let mut turn = 0;
    let mut settle = |tensor: &Tensor, user: OriginId| -> Result<()> {
        for id in tensor.variables() {
            let variable = &graph.variables[id];
            if layouts[id].is_some() {
                continue;
            }
            layouts[id] = Some(if variable.awaits_layout() {
                let spread = |tiles| Layout::spread(variable.len(), variable.dtype, tiles);
                let tiles = variable.default_tiles.clone();
                let used = spread(tiles.clone()).span().len();
                let first = tiles.start + turn % (tiles.len() - used + 1);
                turn += used;
                spread(first..first + used)
            } else {
                graph.variable_layout(id, user)?.clone()
            });
        }
        Ok(())
    };
    for statement in &graph.statements {
        match &statement.action {
            Action::Execute(set) => {
                for family in &graph.compute_sets[*set].families {
                    family
                        .fields
                        .operands
                        .iter()
                        .try_for_each(|(_, _, it)| settle(&it.tensor, family.origin))?;
                }
            }
            Action::Copy { source, destination } => {
                [source, destination].into_iter().try_for_each(|end| settle(end, statement.origin))?;
            }
            Action::StreamIn { tensor, .. }
            | Action::StreamOut { tensor, .. }
            | Action::Print { tensor, .. }
            | Action::Test(tensor) => settle(tensor, statement.origin)?,
        }
    }
    Ok(layouts)
}

//! Running a part of a program with other float controls.

use ipusim_codelets::float_controls::{ChangeFloatControls, RestoreFloatControls};
use ipusim_core::{DType, Result, ensure};
use ipusim_graph::{Graph, Layout, Tensor, Vertices, op};
use ipusim_sim::floats::FloatControls;

/// Runs what `body` adds with the float controls set so, and then gives them back the values that they had.
///
/// They are the state of the tiles that ops may use here. So they hold for any function that the body calls, and for
/// every kind of codelet.
///
/// ```
/// # use ipusim_core::DType;
/// # use ipusim_graph::Graph;
/// # use ipusim_ops as ops;
/// # use ipusim_sim::floats::FloatControls;
/// # let mut graph = Graph::default();
/// let x = graph.input("x", DType::Float32, &[1024])?;
/// let controls = FloatControls::default().stochastic_rounding(true);
/// let halves = ops::floating_point(&mut graph, controls, |graph| ops::cast(graph, &x, DType::Float16))?;
/// # Ok::<(), ipusim_core::Error>(())
/// ```
#[track_caller]
pub fn floating_point<T>(
    graph: &mut Graph,
    controls: FloatControls,
    body: impl FnOnce(&mut Graph) -> Result<T>,
) -> Result<T> {
    op(graph, "floating_point", |op| {
        let before = change_float_controls(op, u32::MAX, controls.bits())?;
        let result = op.callback(body)?;
        restore_float_controls(op, &before).map(|()| result)
    })
}

/// Clears some bits of each tile's controls and then sets some. Returns what they were, a word for each tile.
#[doc(hidden)]
#[track_caller]
pub fn change_float_controls(graph: &mut Graph, clear: u32, set: u32) -> Result<Tensor> {
    op(graph, "change_float_controls", |op| {
        op.note_float_controls();
        let layout = Layout::linear(op.tiles().len(), op.tiles(), 1);
        let before = op.temporary("float controls", DType::Uint32, &[layout.tensor_len()], &layout)?;
        let vertices = Vertices::of::<ChangeFloatControls>(&layout).connect("before", &before, &layout);
        op.run("float controls", [vertices.set("clear", clear).set("set", set)]).map(|()| before)
    })
}

/// Gives each tile's controls what [`change_float_controls`] returned.
#[doc(hidden)]
#[track_caller]
pub fn restore_float_controls(graph: &mut Graph, saved: &Tensor) -> Result<()> {
    op(graph, "restore_float_controls", |op| {
        op.note_float_controls();
        let tiles = op.tiles().len();
        ensure!(
            saved.len() == tiles,
            ShapeMismatch,
            "{} words are not the float controls of {tiles} tiles",
            saved.len()
        );
        let layout = Layout::linear(tiles, op.tiles(), 1);
        op.run(
            "float controls",
            [Vertices::of::<RestoreFloatControls>(&layout).connect("saved", saved, &layout)],
        )
    })
}

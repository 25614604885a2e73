//! Setting the generators from within a program.

use ipusim_codelets::random::{ReadGenerators, SeedGenerators, WriteGenerators};
use ipusim_core::{DType, Result, ensure};
use ipusim_graph::{Graph, Layout, Tensor, Vertices, op};

/// Seeds the generators of the tiles that ops may use, from two `uint32`s and a `modifier`. The same seed and
/// modifier then give the same draws again.
#[track_caller]
pub fn set_seed(graph: &mut Graph, seed: &Tensor, modifier: u32) -> Result<()> {
    op(graph, "set_seed", |op| {
        ensure!(seed.dtype() == DType::Uint32, TypeMismatch, "a seed is uint32, not {}", seed.dtype());
        ensure!(seed.len() == 2, ShapeMismatch, "a seed is two words, not {}", seed.len());
        let tiles = op.tiles();
        let vertices = Vertices::of::<SeedGenerators>(&Layout::linear(tiles.len(), tiles.clone(), 1));
        let vertices = vertices.connect_whole("seed", seed).set("modifier", modifier);
        op.run("set_seed", [vertices.set_by_tile("tile", |tile| tile - tiles.start)])
    })
}

/// The state of those generators, as `[tiles, workers, 4]`.
#[doc(hidden)]
#[track_caller]
pub fn read_generators(graph: &mut Graph) -> Result<Tensor> {
    op(graph, "read_generators", |op| {
        let (shape, layout) = states(op);
        let states = op.temporary("generators", DType::Uint32, &shape, &layout)?;
        let vertices = Vertices::of::<ReadGenerators>(&layout).connect("states", &states, &layout);
        op.run("read_generators", [vertices]).map(|()| states)
    })
}

/// Gives them a state that [`read_generators`] returned.
#[doc(hidden)]
#[track_caller]
pub fn write_generators(graph: &mut Graph, saved: &Tensor) -> Result<()> {
    op(graph, "write_generators", |op| {
        let (shape, layout) = states(op);
        ensure!(
            saved.shape() == shape,
            ShapeMismatch,
            "the generators' state is {shape:?}, not {:?}",
            saved.shape()
        );
        op.run(
            "write_generators",
            [Vertices::of::<WriteGenerators>(&layout).connect("states", saved, &layout)],
        )
    })
}

fn states(graph: &Graph) -> ([usize; 3], Layout) {
    let shape = [graph.tiles().len(), graph.target().workers, 4];
    (shape, Layout::linear(shape.iter().product(), graph.tiles(), 1))
}

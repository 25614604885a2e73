//! The engine's cost for each vertex, beside a plain loop that does the vertices' work.

use divan::{Bencher, black_box, counter::ItemsCount};
use ipusim::prelude::*;

const TILES: usize = 1472;
const SUPERSTEPS: usize = 200;

/// As little work as a vertex can do.
#[derive(Codelet)]
struct Increment<'tile> {
    count: InOut<'tile, u32>,
}

impl Compute for Increment<'_> {
    fn compute(&mut self, _: Worker) -> Result<Cost> {
        *self.count = self.count.wrapping_add(1);
        Ok(Cost::slots(3))
    }
}

fn counting() -> Result<Graph> {
    let mut graph = Graph::new(Target::mk2())?;
    let counts = graph.variable("counts", DType::Uint32, &[TILES])?;
    let increments = graph.compute_set("increments");
    for tile in 0..TILES {
        let count = counts.index(tile)?;
        graph.map_to(&count, tile)?;
        graph.add_vertex(increments, tile, Vertex::of::<Increment>().connect("count", &count))?;
    }
    graph.repeat(SUPERSTEPS as u64, |graph| graph.execute(increments))?;
    Ok(graph)
}

#[divan::bench(args = [1, 2])]
fn vertices_on_threads(bencher: Bencher, threads: usize) {
    let mut engine =
        Engine::with_options(&counting().unwrap(), EngineOptions::default().threads(threads)).unwrap();
    bencher.counter(ItemsCount::new(TILES * SUPERSTEPS)).bench_local(|| engine.run().unwrap());
}

#[divan::bench]
fn plain_loop(bencher: Bencher) {
    let mut counts = [0_u32; TILES];
    bencher.counter(ItemsCount::new(TILES * SUPERSTEPS)).bench_local(|| {
        for _ in 0..SUPERSTEPS {
            counts.iter_mut().map(black_box).for_each(|count| *count = count.wrapping_add(1));
        }
    });
}

fn main() {
    divan::main();
}

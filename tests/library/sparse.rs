//! The sparse layer against dense references.

use std::collections::BTreeSet;

use ipusim::{
    SparseMatrix, Summary,
    ops::{Planner, SparseOptions, SparseTensor, Sparsity},
    prelude::*,
};
use proptest::{collection, prelude::*, test_runner::RngSeed};

/// A compiled layer with all three passes, under the sanitizer.
struct Layer {
    engine: Engine,
    /// The same for timing only.
    timer: Engine,
    weights: SparseTensor,
    block: usize,
    /// The matrix whose pattern is compiled in, if one is.
    compiled: Option<SparseMatrix>,
}

#[derive(Clone, Copy, Debug)]
struct Setup {
    tiles: usize,
    dtype: DType,
    batch: usize,
    block: usize,
    is_static: bool,
    planner: Planner,
    shared_buckets: bool,
    /// With no memory to spare, even a small layer is cut into many regions, between which entries spill.
    memory: f64,
    /// Whether the dense operands have their tiles before the layer sees them.
    is_mapped: bool,
}

const USUAL: Setup = Setup {
    tiles: 24,
    dtype: DType::Float32,
    batch: 6,
    block: 1,
    is_static: false,
    planner: Planner::Poplibs,
    shared_buckets: true,
    memory: 0.6,
    is_mapped: false,
};

impl Layer {
    fn new(setup: Setup, sparsity: Sparsity) -> Result<Self> {
        let Setup { dtype, batch, block, .. } = setup;
        let mut graph = Graph::new(Target::mk2().with_tiles(setup.tiles))?;
        let options = SparseOptions::default()
            .block(block)
            .r#static(setup.is_static)
            .planner(setup.planner)
            .shared_buckets(setup.shared_buckets)
            .available_memory_proportion(setup.memory);
        let weights = ops::sparse_input(&mut graph, "r", dtype, batch, sparsity, &options)?;
        let [rows, columns] = weights.shape();
        let s = graph.input("s", dtype, &[columns, batch])?;
        let q_grad = graph.input("q_grad", dtype, &[rows, batch])?;
        if setup.is_mapped {
            graph.map_linearly(&s)?;
            graph.map_linearly(&q_grad)?;
        }
        let q = ops::sparse_matmul(&mut graph, &weights, &s)?;
        graph.output("q", &q)?;
        let s_grad = ops::sparse_grad_a(&mut graph, &weights, &q_grad)?;
        graph.output("s_grad", &s_grad)?;
        let r_grad = ops::sparse_grad_w(&mut graph, &weights, &q_grad, &s)?;
        ops::sparse_output(&mut graph, "r_grad", &r_grad)?;
        let engine = Engine::with_options(&graph, EngineOptions::default().sanitize(true))?;
        let timer = Engine::with_options(&graph, EngineOptions::default().timing_only(true))?;
        let compiled = match sparsity {
            Sparsity::Of(matrix) if setup.is_static => Some(matrix.clone()),
            _ => None,
        };
        Ok(Self { engine, timer, weights, block, compiled })
    }

    /// Runs the passes on small whole numbers, whose sums are exact in any order, and checks every result.
    fn check(&mut self, matrix: &SparseMatrix) -> Result<Summary> {
        let [rows, columns] = matrix.shape();
        let batch = self.weights.batch();
        let dtype = self.weights.dtype();
        let whole = |lines, seed| Array::random(DType::Int32, &[lines, batch], -2.0..3.0, seed)?.cast(dtype);
        let s = whole(columns, 1)?;
        let q_grad = whole(rows, 2)?;
        for engine in [&mut self.engine, &mut self.timer] {
            engine.write("s", &s)?;
            engine.write("q_grad", &q_grad)?;
            engine.write_sparse(&self.weights, matrix)?;
        }
        let summary = self.engine.run()?;
        assert_eq!(self.timer.run()?.cycles, summary.cycles);

        let mut dense = vec![0.0; rows * columns];
        matrix
            .entries()
            .iter()
            .for_each(|&(x, y, value)| dense[x as usize * columns + y as usize] = value.into());
        let q = Array::from_fn(dtype, &[rows, batch], |at| {
            dot(columns, |y| dense[at / batch * columns + y] * s.get(y * batch + at % batch))
        })?;
        let s_grad = Array::from_fn(dtype, &[columns, batch], |at| {
            dot(rows, |x| dense[x * columns + at / batch] * q_grad.get(x * batch + at % batch))
        })?;
        let gradient = |(x, y): (u32, u32)| {
            (x, y, dot(batch, |z| q_grad.get(x as usize * batch + z) * s.get(y as usize * batch + z)) as f32)
        };
        assert_eq!(self.engine.read("q")?, q);
        assert_eq!(self.engine.read("s_grad")?, s_grad);
        let r_grad = self.engine.read_sparse("r_grad", &self.weights)?;
        let stored = stored_positions(self.compiled.as_ref().unwrap_or(matrix), self.block as u32);
        assert_eq!(r_grad.entries(), stored.into_iter().map(gradient).collect::<Vec<_>>());
        Ok(summary)
    }
}

/// Every position of each block that has an entry.
fn stored_positions(matrix: &SparseMatrix, side: u32) -> BTreeSet<(u32, u32)> {
    let corners = BTreeSet::from_iter(matrix.entries().iter().map(|&(x, y, _)| (x - x % side, y - y % side)));
    corners
        .into_iter()
        .flat_map(|(x, y)| (0..side * side).map(move |at| (x + at / side, y + at % side)))
        .collect()
}

fn dot(len: usize, term: impl Fn(usize) -> f64) -> f64 {
    (0..len).fold(0.0, |sum, at| sum + term(at))
}

fn matrix(shape: [usize; 2], positions: impl IntoIterator<Item = [usize; 2]>) -> SparseMatrix {
    let entry = |[x, y]: [usize; 2]| (x as u32, y as u32, [1.0, -2.0, 2.0, 0.0, -1.0][(x + 2 * y) % 5]);
    SparseMatrix::new(shape, positions.into_iter().map(entry).collect()).unwrap()
}

const SIDE: usize = 144;

/// Patterns of up to `SIDE` entries: the diagonal, and then the most lopsided.
fn extremes() -> [SparseMatrix; 5] {
    let pattern = |count, position: fn(usize) -> [usize; 2]| matrix([SIDE, SIDE], (0..count).map(position));
    [
        pattern(SIDE, |at| [at, at]),
        pattern(SIDE, |at| [77, at]),
        pattern(SIDE, |at| [at, 0]),
        pattern(SIDE, |at| [SIDE - 1 - at / 12, SIDE - 1 - at % 12]),
        pattern(0, |_| [0, 0]),
    ]
}

#[test]
fn one_engine_takes_a_full_row_a_full_column_a_corner_and_no_entries() -> Result<()> {
    for (dtype, shared_buckets) in [(DType::Float32, true), (DType::Float16, true), (DType::Float16, false)] {
        let sparsity = Sparsity::AtMost { shape: [SIDE, SIDE], max_density: 1.0 / SIDE as f64 };
        let mut layer = Layer::new(Setup { dtype, shared_buckets, memory: 0.0, ..USUAL }, sparsity)?;
        let [.., corner, nothing] = extremes().map(|pattern| layer.check(&pattern).unwrap());
        assert!(corner.supersteps > nothing.supersteps, "the corner should have spilled");
    }
    Ok(())
}

#[test]
fn blocks_spill_and_come_home_under_either_planner() -> Result<()> {
    for (block, planner, memory) in
        [(4, Planner::Poplibs, 0.6), (8, Planner::Quickest, 0.0), (16, Planner::Poplibs, 0.6)]
    {
        let sparsity = Sparsity::AtMost { shape: [SIDE, SIDE], max_density: block as f64 / SIDE as f64 };
        let mut layer = Layer::new(Setup { block, planner, memory, batch: 2, ..USUAL }, sparsity)?;
        let [.., row, column, _, nothing] =
            extremes().map(|pattern| layer.check(&pattern).unwrap().supersteps);
        assert!(row.max(column) > nothing, "blocks of {block} should have spilled");
    }
    Ok(())
}

#[test]
fn a_static_layer_takes_new_values_in_its_pattern() -> Result<()> {
    for (pattern, block) in extremes().into_iter().flat_map(|pattern| [(pattern.clone(), 1), (pattern, 8)]) {
        let mut layer = Layer::new(Setup { block, is_static: true, ..USUAL }, Sparsity::Of(&pattern))?;
        layer.check(&pattern)?;
        let some = pattern.entries().iter().step_by(11).map(|&(x, y, value)| (x, y, 1.0 - value));
        layer.check(&SparseMatrix::new(pattern.shape(), some.collect())?)?;
    }
    Ok(())
}

#[test]
fn static_grad_w_uses_the_matrix_unit_for_a_ragged_batch() -> Result<()> {
    let pattern = matrix([64, 64], (0..4).map(|at| [16 * at, 48 - 16 * at]));
    let mut graph = Graph::new(Target::mk2().with_tiles(6))?;
    let options = SparseOptions::default().block(16).r#static(true);
    let r = ops::sparse_input(&mut graph, "r", DType::Float16, 100, Sparsity::Of(&pattern), &options)?;
    let ones = graph.constant(Array::from_fn(DType::Float16, &[64, 100], |_| 1.0)?)?;
    let gradient = ops::sparse_grad_w(&mut graph, &r, &ones, &ones)?;
    ops::sparse_output(&mut graph, "gradient", &gradient)?;
    let mut engine = Engine::with_options(&graph, EngineOptions::default().profile(true))?;
    engine.write_sparse(&r, &pattern)?;
    engine.run()?;
    assert!(engine.read_sparse("gradient", &r)?.entries().iter().all(|entry| entry.2 == 100.0));
    let profile = engine.profile()?;
    assert!(profile.steps().flat_map(|step| step.vertices()).any(|group| group.codelet.contains("AmpGradW")));
    Ok(())
}

#[test]
fn blocks_and_static_patterns_are_quicker() -> Result<()> {
    let pattern = matrix(
        [256, 256],
        (0..256 * 64).map(|at| [at / 64, at / 1024 % 4 * 16 + at % 64 / 16 * 64 + at % 16]),
    );
    let cycles = |options: SparseOptions| -> Result<u64> {
        let mut graph = Graph::new(Target::mk2().with_tiles(8))?;
        let r = ops::sparse_input(&mut graph, "r", DType::Float16, 128, Sparsity::Of(&pattern), &options)?;
        let s = graph.constant(Array::zeros(DType::Float16, &[256, 128])?)?;
        ops::sparse_matmul(&mut graph, &r, &s)?;
        let mut engine = Engine::new(&graph)?;
        engine.write_sparse(&r, &pattern)?;
        Ok(engine.run()?.cycles.device())
    };
    let mut slower = [u64::MAX; 2];
    for block in [1, 4, 8, 16] {
        let options = SparseOptions::default().block(block);
        let both @ [dynamic, compiled] = [cycles(options.clone())?, cycles(options.r#static(true))?];
        assert!(
            compiled < dynamic && dynamic < slower[0] && compiled < slower[1],
            "{block}: {both:?} after {slower:?}"
        );
        slower = both;
    }
    Ok(())
}

#[test]
fn buckets_sized_to_a_pattern_need_no_propagation() -> Result<()> {
    for pattern in extremes() {
        let mut layer = Layer::new(USUAL, Sparsity::Of(&pattern))?;
        assert_eq!(layer.check(&pattern)?.supersteps, layer.check(&matrix(pattern.shape(), []))?.supersteps);
    }
    Ok(())
}

#[test]
fn a_wide_layer_shares_its_sums_among_all_the_tiles_that_made_them() -> Result<()> {
    for block in [1, 16] {
        let mut graph = Graph::new(Target::mk2())?;
        let sparsity = Sparsity::AtMost { shape: [256, 131_072], max_density: 0.1 };
        let options = SparseOptions::default().block(block);
        let weights = ops::sparse_input(&mut graph, "r", DType::Float16, 64, sparsity, &options)?;
        let s = graph.input("s", DType::Float16, &[131_072, 64])?;
        let q = ops::sparse_matmul(&mut graph, &weights, &s)?;
        graph.output("q", &q)?;
        let peak = ipusim::Executable::new(&graph)?.summary().memory.max_tile_bytes;
        assert!(peak < graph.target().tile_bytes as u64 / 3, "{peak} bytes for blocks of {block}");
    }
    Ok(())
}

#[test]
fn any_extent_may_be_zero() -> Result<()> {
    for (shape, batch) in [([0, 8], 3), ([8, 0], 3), ([0, 0], 0), ([300, 300], 0)] {
        let pattern = matrix(shape, (0..shape[0].min(shape[1])).map(|at| [at, at]));
        for (block, is_static) in [(1, false), (4, false), (1, true), (4, true)] {
            Layer::new(Setup { batch, block, is_static, ..USUAL }, Sparsity::Of(&pattern))?
                .check(&pattern)?;
        }
    }
    Ok(())
}

#[test]
fn a_layer_keeps_to_the_tiles_that_it_is_given() -> Result<()> {
    let mut graph = Graph::new(Target::mk2().with_tiles(40))?;
    let [_, _, _, corner, _] = extremes();
    let (weights, q) = graph.on_tiles(30..40, |graph| {
        let sparsity = Sparsity::AtMost { shape: corner.shape(), max_density: corner.density() };
        let weights = ops::sparse_input(
            graph,
            "r",
            DType::Float32,
            2,
            sparsity,
            &SparseOptions::default().available_memory_proportion(0.0),
        )?;
        let ones = graph.constant(Array::from_fn(DType::Float32, &[SIDE, 2], |_| 1.0)?)?;
        Ok((weights.clone(), ops::sparse_matmul(graph, &weights, &ones)?))
    })?;
    graph.output("q", &q)?;
    assert!(graph.tile_mapping(&q)?[..30].iter().all(Vec::is_empty));
    let mut engine = Engine::new(&graph)?;
    engine.write_sparse(&weights, &corner)?;
    assert!(engine.run()?.tiles_used <= 10);
    let total: f32 = corner.entries().iter().map(|entry| entry.2).sum();
    assert_eq!(engine.read("q")?.values::<f32>()?.iter().sum::<f32>(), 2.0 * total);
    Ok(())
}

#[test]
fn mistakes_name_their_cause_and_a_remedy() -> Result<()> {
    let first = |count| matrix([10, 10], (0..count).map(|at| [at / 10, at % 10]));
    let mut fixed = Layer::new(USUAL, Sparsity::AtMost { shape: [10, 10], max_density: 0.29 })?;
    fixed.check(&first(29))?;
    let mut sized = Layer::new(USUAL, Sparsity::Of(&first(3)))?;
    let mut graph = Graph::new(Target::mk2())?;
    let r = ops::sparse_input(
        &mut graph,
        "r",
        DType::Float32,
        4,
        Sparsity::Of(&first(3)),
        &SparseOptions::default(),
    )?;
    let narrow = graph.input("s", DType::Float32, &[10, 2])?;
    let half = graph.input("h", DType::Float16, &[10, 4])?;
    let wide = Sparsity::AtMost { shape: [4, 40_000], max_density: 0.001 };
    let mut compiled = Layer::new(Setup { is_static: true, ..USUAL }, Sparsity::Of(&first(3)))?;
    let mut in_blocks =
        Layer::new(Setup { block: 4, ..USUAL }, Sparsity::AtMost { shape: [8, 8], max_density: 0.25 })?;
    let errors = [
        fixed.check(&first(30)).err(),
        fixed.engine.write_sparse(&fixed.weights, &matrix([9, 10], [])).err(),
        sized.check(&first(100)).err(),
        ops::sparse_matmul(&mut graph, &r, &narrow).err(),
        ops::sparse_grad_a(&mut graph, &r, &half).err(),
        r.with_values(&half).err(),
        Layer::new(Setup { dtype: DType::Int32, ..USUAL }, wide).err(),
        Layer::new(Setup { tiles: 2, ..USUAL }, wide).err(),
        Layer::new(USUAL, Sparsity::AtMost { shape: [4, 4], max_density: f64::NAN }).err(),
        Layer::new(Setup { block: 2, ..USUAL }, wide).err(),
        Layer::new(Setup { block: 8, ..USUAL }, wide).err(),
        in_blocks.check(&matrix([8, 8], [[0, 0], [7, 7]])).err(),
        Layer::new(Setup { is_static: true, ..USUAL }, wide).err(),
        compiled.check(&first(4)).err(),
        compiled.weights.pattern().err(),
    ];
    let line = |error: Error| {
        format!("{}: {}\n    {}", error.code(), error.message(), error.remedy().unwrap_or("-"))
    };
    insta::assert_snapshot!(errors.map(|error| line(error.unwrap())).join("\n"));
    Ok(())
}

fn any_setup() -> impl Strategy<Value = Setup> {
    let dtype = prop_oneof![Just(DType::Float32), Just(DType::Float16)];
    // The matrix unit does GradW only for whole steps of the batch.
    let batch = prop_oneof![3 => 1..40_usize, 1 => Just(64)];
    let planner = prop_oneof![Just(Planner::Poplibs), Just(Planner::Quickest)];
    let memory = prop_oneof![1 => Just(0.0), 2 => Just(0.6)];
    (1..40_usize, dtype, batch, planner, memory, any::<[bool; 2]>()).prop_map(
        |(tiles, dtype, batch, planner, memory, [shared_buckets, is_mapped])| Setup {
            tiles,
            dtype,
            batch,
            planner,
            shared_buckets,
            memory,
            is_mapped,
            ..USUAL
        },
    )
}

/// A pattern that keeps to a window of the matrix.
fn any_matrix() -> impl Strategy<Value = SparseMatrix> {
    [1..60_usize, 1..60, 0..40, 0..40].prop_flat_map(|[height, width, top, left]| {
        collection::btree_set([top..top + height, left..left + width], 0..=height * width / 3)
            .prop_map(move |positions| matrix([2 * top + height, 2 * left + width], positions))
    })
}

/// The side of a block, and a few entries that leave most of their blocks partly empty.
fn any_blocks() -> impl Strategy<Value = (usize, SparseMatrix)> {
    (prop_oneof![Just(4_usize), Just(8), Just(16)], [1..7_usize, 1..7]).prop_flat_map(|(side, sixteens)| {
        let shape @ [rows, columns] = sixteens.map(|count| 16 * count);
        collection::btree_set([0..rows, 0..columns], 0..=rows * columns / side / side)
            .prop_map(move |positions| (side, matrix(shape, positions)))
    })
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 40, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default()
    })]

    #[test]
    fn generated_layers_match_dense_products(setup in any_setup(), pattern in any_matrix(), fixed: bool) {
        let any_pattern = Sparsity::AtMost { shape: pattern.shape(), max_density: pattern.density() };
        Layer::new(setup, if fixed { any_pattern } else { Sparsity::Of(&pattern) })?.check(&pattern)?;
    }

    #[test]
    fn generated_block_layers_match_dense_products(setup in any_setup(), (block, pattern) in any_blocks(), fixed: bool) {
        let shape @ [rows, columns] = pattern.shape();
        let max_density = stored_positions(&pattern, block as u32).len() as f64 / (rows * columns) as f64;
        let sparsity = if fixed { Sparsity::AtMost { shape, max_density } } else { Sparsity::Of(&pattern) };
        Layer::new(Setup { block, ..setup }, sparsity)?.check(&pattern)?;
    }

    #[test]
    fn generated_static_layers_match_dense_products(
        setup in any_setup(),
        (block, pattern) in prop_oneof![(Just(1), any_matrix()), any_blocks()],
    ) {
        Layer::new(Setup { block, is_static: true, ..setup }, Sparsity::Of(&pattern))?.check(&pattern)?;
    }
}

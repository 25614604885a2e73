//! Trains a two-layer network on streamed batches, and changes the pattern of its sparse layer along the way.
//!
//! The network learns to give back its input: `output = sparse · relu(dense · batch)`. The graph is compiled once,
//! with three programs. The main sequence loads the weights, `train` takes a step of gradient descent on each batch
//! of an epoch, and `save` sends the weights back. In between, they stay on the tiles. After each epoch the host
//! moves the weakest sparse weights to vacant positions, as sparse evolutionary training does.

use std::collections::BTreeSet;

use ipusim::{
    Array, DType, Engine, EngineOptions, Graph, Result, SparseMatrix, Target, Tensor,
    ops::{self, MatMulOptions, Planner, ReduceOp, SparseOptions, SparseTensor, Sparsity},
};

/// The width of the input and of the output.
pub const FEATURES: usize = 16;
/// The width between the layers.
pub const HIDDEN: usize = 96;
/// Samples in a batch.
pub const BATCH: usize = 32;
/// Batches in an epoch.
pub const STEPS: usize = 25;
/// The size of a step, down the gradient of half the sum of the squared errors.
pub const LEARNING_RATE: f64 = 0.01;
const EPOCHS: u64 = 8;
const DENSITY: f64 = 0.15;
/// The share of the sparse weights that moves after each epoch.
const TURNOVER: f64 = 0.1;

fn main() -> Result<()> {
    let mut trainer = Trainer::new(EngineOptions::default())?;
    let mut weights = Weights::random()?;
    println!("epoch  first loss  last loss  cycles");
    for epoch in 0..EPOCHS {
        trainer.load(&weights)?;
        let losses = trainer.train(&batches(epoch)?)?;
        let cycles = trainer.engine.summary().cycles.device();
        println!("{epoch:>5} {:>11.5} {:>10.5} {cycles:>7}", losses[0], losses[STEPS - 1]);
        weights = trainer.save()?;
        weights.sparse = prune_and_regrow(&weights.sparse, epoch)?;
    }
    Ok(())
}

/// The network on the host.
pub struct Weights {
    /// The first layer, `[HIDDEN, FEATURES]`.
    pub dense: Array,
    /// The second, `[FEATURES, HIDDEN]`.
    pub sparse: SparseMatrix,
}

impl Weights {
    /// An untrained network.
    pub fn random() -> Result<Self> {
        Ok(Self {
            dense: Array::random(DType::Float32, &[HIDDEN, FEATURES], -0.25..0.25, 100)?,
            sparse: SparseMatrix::random([FEATURES, HIDDEN], DENSITY, 101)?,
        })
    }
}

/// An epoch's data, with a sample in each column of each batch.
pub fn batches(epoch: u64) -> Result<Array> {
    Array::random(DType::Float32, &[STEPS, FEATURES, BATCH], -1.0..1.0, epoch)
}

/// The network on the device.
pub struct Trainer {
    engine: Engine,
    sparse: SparseTensor,
}

impl Trainer {
    /// Compiles the three programs.
    pub fn new(options: EngineOptions) -> Result<Self> {
        let mut graph = Graph::new(Target::mk2().with_tiles(32))?;
        let dense = graph.input("dense", DType::Float32, &[HIDDEN, FEATURES])?;
        // Only a capacity is compiled in, so any pattern within it can be loaded later.
        let any_pattern = Sparsity::AtMost { shape: [FEATURES, HIDDEN], max_density: DENSITY };
        let sparse = ops::sparse_input(
            &mut graph,
            "sparse",
            DType::Float32,
            BATCH,
            any_pattern,
            &SparseOptions::default().planner(Planner::Quickest).do_grad_w_pass(true),
        )?;

        let train =
            graph.function(|graph| graph.repeat(STEPS as u64, |graph| step(graph, &dense, &sparse)))?;
        graph.entry_point("train", train)?;
        let save = graph.function(|graph| {
            graph.output("dense", &dense)?;
            ops::sparse_output(graph, "sparse", &sparse)
        })?;
        graph.entry_point("save", save)?;
        Ok(Self { engine: Engine::with_options(&graph, options)?, sparse })
    }

    /// Puts `weights` on the tiles.
    pub fn load(&mut self, weights: &Weights) -> Result<()> {
        self.engine.write("dense", &weights.dense)?;
        self.engine.write_sparse(&self.sparse, &weights.sparse)?;
        self.engine.run().map(drop)
    }

    /// Takes a step on each of the `batches`, and returns the mean squared error before each.
    pub fn train(&mut self, batches: &Array) -> Result<Vec<f64>> {
        self.engine.write("batch", batches)?;
        self.engine.run_entry_point("train")?;
        Ok(self.engine.read("loss")?.to_f64())
    }

    /// The weights as they are now.
    pub fn save(&mut self) -> Result<Weights> {
        self.engine.run_entry_point("save")?;
        Ok(Weights {
            dense: self.engine.read("dense")?,
            sparse: self.engine.read_sparse("sparse", &self.sparse)?,
        })
    }
}

/// Adds one step of gradient descent, on the next batch.
fn step(graph: &mut Graph, dense: &Tensor, sparse: &SparseTensor) -> Result<()> {
    let options = MatMulOptions::default();
    let batch = graph.read_stream("batch", DType::Float32, &[FEATURES, BATCH])?;
    let sums = ops::matmul(graph, dense, &batch, &options)?;
    let hidden = ops::relu(graph, &sums)?;
    let output = ops::sparse_matmul(graph, sparse, &hidden)?;
    let error = ops::sub(graph, &output, &batch)?;

    let squares = ops::square(graph, &error)?;
    let total = ops::reduce(graph, &squares, ReduceOp::Add, &[0, 1])?;
    let loss = ops::div(graph, &total, FEATURES * BATCH)?;
    graph.write_stream("loss", &loss)?;

    let hidden_grad = ops::sparse_grad_a(graph, sparse, &error)?;
    let sparse_grad = ops::sparse_grad_w(graph, sparse, &error, &hidden)?;
    let active = ops::greater(graph, &hidden, 0)?;
    let sums_grad = ops::select(graph, &active, &hidden_grad, 0)?;
    let dense_grad = ops::matmul(graph, &sums_grad, &batch.transpose(&[1, 0])?, &options)?;

    // A sparse gradient is laid out as its weights are, so the update needs no indices and no exchange.
    ops::scaled_add(graph, sparse.values(), sparse_grad.values(), -LEARNING_RATE)?;
    ops::scaled_add(graph, dense, &dense_grad, -LEARNING_RATE)
}

/// Swaps the smallest weights for zeros at vacant positions, which are drawn at random.
pub fn prune_and_regrow(trained: &SparseMatrix, seed: u64) -> Result<SparseMatrix> {
    let mut entries = trained.entries().to_vec();
    let taken: BTreeSet<_> = entries.iter().map(|&(row, column, _)| (row, column)).collect();
    let turnover = (entries.len() as f64 * TURNOVER) as usize;
    entries.sort_by(|a, b| b.2.abs().total_cmp(&a.2.abs()));
    entries.truncate(entries.len() - turnover);

    // Sorting a full matrix by its random values shuffles the positions.
    let mut shuffled = SparseMatrix::random(trained.shape(), 1.0, seed)?.entries().to_vec();
    shuffled.sort_by(|a, b| a.2.total_cmp(&b.2));
    let vacant = shuffled.into_iter().filter(|&(row, column, _)| !taken.contains(&(row, column)));
    entries.extend(vacant.take(turnover).map(|(row, column, _)| (row, column, 0.0)));
    SparseMatrix::new(trained.shape(), entries)
}

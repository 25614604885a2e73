//! Trains a sparse layer to imitate a hidden one, and finds its pattern along the way.
//!
//! The graph is compiled once. Each run takes some steps of gradient descent on the device. Between runs the host
//! drops the weakest weights and grows new ones where the gradient is steepest. The hidden layer's weights crowd
//! into its first rows, so the pattern grows lopsided, and buckets have further to travel.

use std::collections::BTreeSet;

use ipusim::{
    Array, DType, Engine, Graph, Result, SparseMatrix, Target,
    ops::{self, MatMulOptions, ReduceOp, SparseOptions, SparseTensor, Sparsity},
};

const OUTPUTS: usize = 96;
const INPUTS: usize = 64;
const BATCH: usize = 128;
const DENSITY: f64 = 0.08;
const ROUNDS: usize = 8;
const STEPS: u64 = 20;
const LEARNING_RATE: f64 = 0.015;
/// The share of the weights that is replaced after each round.
const TURNOVER: f64 = 0.2;

/// What training with one pattern came to.
pub struct Round {
    /// The mean squared error at its end.
    pub loss: f64,
    /// Its time on the device.
    pub cycles: u64,
}

fn main() -> Result<()> {
    println!("pattern      loss    cycles");
    for (number, Round { loss, cycles }) in train()?.iter().enumerate() {
        println!("{number:>7} {loss:>9.6} {cycles:>9}");
    }
    Ok(())
}

/// Trains with one pattern after another, on one engine.
pub fn train() -> Result<Vec<Round>> {
    let crowded = SparseMatrix::random([OUTPUTS / 4, INPUTS], 3.0 * DENSITY, 1)?;
    let hidden = SparseMatrix::new([OUTPUTS, INPUTS], crowded.entries().to_vec())?;

    let mut graph = Graph::new(Target::mk2().with_tiles(32))?;
    let options = SparseOptions::default();
    let any_pattern = Sparsity::AtMost { shape: hidden.shape(), max_density: DENSITY };
    let weights = ops::sparse_input(&mut graph, "weights", DType::Float32, BATCH, any_pattern, &options)?;
    let teacher =
        ops::sparse_input(&mut graph, "teacher", DType::Float32, BATCH, Sparsity::Of(&hidden), &options)?;
    add_training(&mut graph, &weights, &teacher)?;

    let mut engine = Engine::new(&graph)?;
    engine.write("samples", Array::random(DType::Float32, &[INPUTS, BATCH], -1.0..1.0, 2)?)?;
    engine.write_sparse(&teacher, &hidden)?;
    let (mut matrix, mut rounds) = (SparseMatrix::random(hidden.shape(), DENSITY, 3)?, Vec::new());
    for _ in 0..ROUNDS {
        engine.write_sparse(&weights, &matrix)?;
        let cycles = engine.run()?.cycles;
        let loss = engine.read("squared_error")?.get(0) / (OUTPUTS * BATCH) as f64;
        rounds.push(Round { loss, cycles: cycles.device() });
        matrix =
            prune_and_regrow(&engine.read_sparse("trained", &weights)?, &engine.read("dense_gradient")?)?;
    }
    Ok(rounds)
}

fn add_training(graph: &mut Graph, weights: &SparseTensor, teacher: &SparseTensor) -> Result<()> {
    let samples = graph.input("samples", DType::Float32, &[INPUTS, BATCH])?;
    let wanted = ops::sparse_matmul(graph, teacher, &samples)?;
    let error = |graph: &mut Graph| {
        let predicted = ops::sparse_matmul(graph, weights, &samples)?;
        ops::sub(graph, &predicted, &wanted)
    };
    graph.repeat(STEPS, |graph| {
        let error = error(graph)?;
        let gradient = ops::sparse_grad_w(graph, weights, &error, &samples)?;
        // The gradient is laid out as the weights are, so the update needs no indices and no exchange.
        ops::scaled_add(graph, weights.values(), gradient.values(), -LEARNING_RATE)
    })?;
    ops::sparse_output(graph, "trained", weights)?;

    let error = error(graph)?;
    let squares = ops::mul(graph, &error, &error)?;
    let total = ops::reduce(graph, &squares, ReduceOp::Add, &[0, 1])?;
    graph.output("squared_error", &total)?;
    let everywhere = ops::matmul(graph, &error, &samples.transpose(&[1, 0])?, &MatMulOptions::default())?;
    graph.output("dense_gradient", &everywhere)
}

/// Swaps the smallest weights for zeros at the vacant positions with the largest gradients.
fn prune_and_regrow(trained: &SparseMatrix, gradient: &Array) -> Result<SparseMatrix> {
    let mut entries = trained.entries().to_vec();
    let turnover = (entries.len() as f64 * TURNOVER) as usize;
    entries.sort_by(|a, b| b.2.abs().total_cmp(&a.2.abs()));
    entries.truncate(entries.len() - turnover);

    let taken: BTreeSet<_> =
        entries.iter().map(|&(row, column, _)| row as usize * INPUTS + column as usize).collect();
    let mut vacant: Vec<_> = (0..gradient.len()).filter(|position| !taken.contains(position)).collect();
    vacant.sort_by(|&a, &b| gradient.get(b).abs().total_cmp(&gradient.get(a).abs()));
    entries.extend(vacant[..turnover].iter().map(|at| ((at / INPUTS) as u32, (at % INPUTS) as u32, 0.0)));
    SparseMatrix::new(trained.shape(), entries)
}

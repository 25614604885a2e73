//! Random data for inputs that have no file. It is drawn only if it is needed.

use std::{ops::Range, sync::Arc};

use ipusim::{__internal::ensure, Array, DType, Result, Scalar, SparseMatrix};

use crate::program::Data;

/// What `random` returns. It takes its type and shape from the input that it is given to.
#[derive(Clone, Debug)]
pub struct Random {
    pub(crate) range: Option<Range<f64>>,
    pub(crate) seed: Option<u64>,
}

impl Random {
    pub(crate) fn data(&self, name: &str, dtype: DType) -> Result<Data> {
        let usual = if dtype.is_float() { -1.0..1.0 } else { 0.0..2.0 };
        let Range { start: low, end: high } = self.range.clone().unwrap_or(usual);
        if !dtype.is_float() {
            Scalar::from(low.floor()).to_bits(dtype)?;
            Scalar::from(high.ceil() - 1.0).to_bits(dtype)?;
        }
        Ok(Data::Random { low, high, seed: self.seed.unwrap_or_else(|| Data::seed_for(name)) })
    }
}

/// The default of a sparse input.
#[derive(Clone, Debug)]
pub enum RandomSparse {
    /// What `random_sparse` returns.
    Drawn { shape: [usize; 2], density: f64, seed: Option<u64>, block: usize },
    /// A matrix that a front end has already.
    Given(Arc<SparseMatrix>),
}

impl RandomSparse {
    pub(crate) fn matrix(self, name: &str) -> Result<Arc<SparseMatrix>> {
        match self {
            Self::Drawn { shape, density, seed, block } => {
                random_blocks(shape, density, seed.unwrap_or_else(|| Data::seed_for(name)), block)
                    .map(Arc::new)
            }
            Self::Given(matrix) => Ok(matrix),
        }
    }
}

/// A matrix in which `density` of the square blocks of this `side` are full.
fn random_blocks(shape: [usize; 2], density: f64, seed: u64, side: usize) -> Result<SparseMatrix> {
    const MOST_ENTRIES: f64 = (1 << 28) as f64;
    if side == 1 {
        return SparseMatrix::random(shape, density, seed);
    }
    let divides = side > 0 && shape.iter().all(|extent| extent.is_multiple_of(side));
    ensure!(
        divides,
        ShapeMismatch,
        "a matrix of shape {shape:?} does not divide into blocks of {side}×{side}"
    );
    let count = shape[0] as f64 * shape[1] as f64 * density.min(1.0);
    ensure!(
        count.is_nan() || count <= MOST_ENTRIES,
        Limit,
        "{count} random entries are more than {MOST_ENTRIES}"
    );

    let blocks = SparseMatrix::random(shape.map(|extent| extent / side), density, seed)?;
    let values = Array::random(DType::Float32, &[blocks.entries().len() * side * side], -1.0..1.0, seed)?;
    let lines = |block: u32| block as usize * side..(block as usize + 1) * side;
    let positions = blocks.entries().chunk_by(|a, b| a.0 == b.0).flat_map(|strip| {
        lines(strip[0].0).flat_map(move |row| {
            strip.iter().flat_map(move |block| lines(block.1)).map(move |column| (row, column))
        })
    });
    let entries = positions
        .zip(values.values::<f32>()?)
        .map(|((row, column), &value)| (row as u32, column as u32, value));
    SparseMatrix::new(shape, entries.collect())
}

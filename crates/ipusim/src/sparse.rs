//! Sparse matrices to and from an engine.

use ipusim_core::{Result, SparseMatrix};
use ipusim_ops::SparseTensor;

use crate::Engine;

impl Engine {
    /// Packs `matrix` into the buckets of a [`sparse_input`](crate::ops::sparse_input), for the next run and
    /// later ones. Its pattern may differ from the last one's, and nothing is compiled again. If the input is static,
    /// the entries must lie within its stored blocks.
    pub fn write_sparse(&mut self, input: &SparseTensor, matrix: &SparseMatrix) -> Result<()> {
        input.pack(matrix)?.into_iter().try_for_each(|(name, array)| self.write(&name, array))
    }

    /// The matrix that the last run streamed to the [`sparse_output`](crate::ops::sparse_output) `name`, which
    /// was made from `tensor`.
    pub fn read_sparse(&self, name: &str, tensor: &SparseTensor) -> Result<SparseMatrix> {
        tensor.unpack(name, |part| self.read(part))
    }
}

//! What the user says of a sparse layer.

use ipusim_core::{SparseMatrix, Target};

use crate::Planner;

/// Which patterns a sparse input must have room for.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Sparsity<'a> {
    /// That of this matrix. Buckets are no larger than it needs.
    Of(&'a SparseMatrix),
    /// Any that is no denser than this. The compiled program does not depend on the pattern.
    AtMost {
        /// Rows and columns.
        shape: [usize; 2],
        /// The share of the blocks that may be stored, from 0 to 1.
        max_density: f64,
    },
}

impl Sparsity<'_> {
    pub(super) fn shape(self) -> [usize; 2] {
        match self {
            Self::Of(matrix) => matrix.shape(),
            Self::AtMost { shape, .. } => shape,
        }
    }
}

/// How to store and plan a sparse layer.
#[derive(Clone, Debug, PartialEq)]
#[must_use]
pub struct SparseOptions {
    pub(super) block: usize,
    pub(super) r#static: bool,
    pub(super) planner: Planner,
    pub(super) available_memory_proportion: f64,
    pub(super) shared_buckets: bool,
    pub(super) do_grad_a_pass: bool,
    pub(super) do_grad_w_pass: bool,
}

impl Default for SparseOptions {
    fn default() -> Self {
        Self {
            block: 1,
            r#static: false,
            planner: Planner::default(),
            available_memory_proportion: 0.6,
            shared_buckets: true,
            do_grad_a_pass: true,
            do_grad_w_pass: false,
        }
    }
}

impl SparseOptions {
    /// The side of the square blocks that are stored: 1, the default, or 4, 8 or 16 for the matrix unit. A block is
    /// stored if any of its entries is.
    pub fn block(self, block: usize) -> Self {
        Self { block, ..self }
    }

    /// Whether the pattern is compiled in, which needs [`Sparsity::Of`]. The values can still change.
    pub fn r#static(self, r#static: bool) -> Self {
        Self { r#static, ..self }
    }

    /// Whose plan a dynamic layer follows. The default is PopLibs'.
    pub fn planner(self, planner: Planner) -> Self {
        Self { planner, ..self }
    }

    /// The share of each tile's memory that the plan aims to stay within. The default is 0.6.
    pub fn available_memory_proportion(self, available_memory_proportion: f64) -> Self {
        Self { available_memory_proportion, ..self }
    }

    /// Whether [`sparse_grad_a`](super::sparse_grad_a) reads the forward meta-info of single elements, as it does by
    /// default. Meta-info of its own takes more memory, and can be faster when rows are short.
    pub fn shared_buckets(self, shared_buckets: bool) -> Self {
        Self { shared_buckets, ..self }
    }

    /// Whether GradA's cycles count in choosing a dynamic plan, as they do by default. Every plan can do the pass.
    pub fn do_grad_a_pass(self, do_grad_a_pass: bool) -> Self {
        Self { do_grad_a_pass, ..self }
    }

    /// The same for GradW, whose cycles do not count by default.
    pub fn do_grad_w_pass(self, do_grad_w_pass: bool) -> Self {
        Self { do_grad_w_pass, ..self }
    }

    /// The bytes that a plan may take on each tile.
    pub(super) fn budget(&self, target: &Target) -> usize {
        (self.available_memory_proportion * target.tile_bytes as f64) as usize
    }
}

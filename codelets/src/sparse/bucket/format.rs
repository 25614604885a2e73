//! The sizes of a bucket's parts, on which its reader and its writer agree.

use ipusim_core::DType;

use crate::sparse::Pass;

/// The word that stands in place of an id at the end of a bucket.
pub const END: u16 = 0;
/// The most workers that a subgroup is shared among.
pub const MOST_WORKERS: usize = 6;
/// Words before the columns of a row: its index and their number.
pub const ROW_WORDS: usize = 2;

pub const HEADER_WORDS: usize = 9;
pub const FORWARD_WORKER_WORDS: usize = 5;
pub const GRAD_W_WORKER_WORDS: usize = 4;

/// Which way a subgroup lists its region.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Listing {
    /// Row by row, in the order of the values.
    Forward,
    /// As the transpose, so each non-zero also says which value is its own.
    GradA,
    /// Square blocks, row by row. Every pass reads this.
    Blocks,
}

impl Listing {
    /// In the order of their discriminants.
    pub const ALL: [Self; 3] = [Self::Forward, Self::GradA, Self::Blocks];

    /// The meta-info that `pass` reads.
    pub fn read_by(pass: Pass) -> Self {
        if pass == Pass::GradA { Self::GradA } else { Self::Forward }
    }

    /// The pass whose workers the listing's forward entries are for.
    pub(in crate::sparse) fn pass(self) -> Pass {
        if self == Self::GradA { Pass::GradA } else { Pass::Forward }
    }

    /// What a column is multiplied by to give its word. For single elements, that is a byte offset.
    pub fn column_scale(self, dtype: DType, num_z: usize) -> usize {
        if self == Self::Blocks { 1 } else { num_z * dtype.size() }
    }

    /// The most words that a subgroup has before its rows.
    pub const fn subgroup_words(self) -> usize {
        let forward = HEADER_WORDS + MOST_WORKERS * FORWARD_WORKER_WORDS;
        match self {
            Self::Forward => forward + 1 + MOST_WORKERS * GRAD_W_WORKER_WORDS,
            Self::GradA => forward,
            Self::Blocks => HEADER_WORDS,
        }
    }

    /// Words for each non-zero.
    pub const fn value_words(self) -> usize {
        match self {
            Self::Forward | Self::Blocks => 1,
            Self::GradA => 2,
        }
    }
}

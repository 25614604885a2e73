//! The bucket format of dynamic sparsity.
//!
//! A bucket is an array of non-zero values and an array of 16-bit *meta-info* words that says where they
//! belong. The meta-info is a chain of subgroups, closed by a zero. A subgroup lists the non-zeros of one
//! block of the matrix: a header, an entry for each worker of the forward pass, the same for GradW, and then
//! the rows. `docs/sparse.md` gives each word.
//!
//! Meta-info is tensor data, so the readers trust none of it: each step is checked, and stays inside its own
//! subgroup, which keeps a walk linear in the size of the bucket.

mod read;
mod write;

pub(super) use read::{Dense, GradWWorker, corrupt};
pub use read::{Row, Subgroup, subgroups};
pub use write::{Block, Writer};

use super::Pass;

/// The word that stands in place of an id at the end of a bucket.
pub const END: u16 = 0;
/// The most workers that a subgroup is shared among.
pub const MOST_WORKERS: usize = 6;
/// Words before the columns of a row: its index and their number.
pub const ROW_WORDS: usize = 2;

const HEADER_WORDS: usize = 9;
const FORWARD_WORKER_WORDS: usize = 5;
const GRAD_W_WORKER_WORDS: usize = 4;

/// Which way a subgroup lists its block.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Listing {
    /// Row by row, in the order of the values.
    Forward,
    /// As the transpose, so each non-zero also says which value is its own.
    GradA,
}

impl Listing {
    /// The pass whose workers the listing's forward entries are for.
    pub(super) const fn pass(self) -> Pass {
        match self {
            Self::Forward => Pass::Forward,
            Self::GradA => Pass::GradA,
        }
    }

    /// The most words that a subgroup has before its rows.
    pub const fn subgroup_words(self) -> usize {
        let forward = HEADER_WORDS + MOST_WORKERS * FORWARD_WORKER_WORDS;
        match self {
            Self::Forward => forward + 1 + MOST_WORKERS * GRAD_W_WORKER_WORDS,
            Self::GradA => forward,
        }
    }

    /// Words for each non-zero.
    pub const fn value_words(self) -> usize {
        match self {
            Self::Forward => 1,
            Self::GradA => 2,
        }
    }
}

//! The sizes of a bucket's parts, on which its reader and its writer agree.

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
}

impl Listing {
    /// The meta-info that `pass` reads.
    pub fn read_by(pass: Pass) -> Self {
        if pass == Pass::GradA { Self::GradA } else { Self::Forward }
    }

    /// The pass whose workers the listing's forward entries are for.
    pub(in crate::sparse) const fn pass(self) -> Pass {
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

//! The bucket format of dynamic sparsity.
//!
//! A bucket is an array of non-zero values and an array of 16-bit *meta-info* words that says where they
//! belong. The meta-info is a chain of subgroups, closed by a zero. A subgroup lists the non-zeros of one
//! region of the matrix: a header, an entry for each worker of the forward pass, the same for GradW, and then
//! the rows. Where square blocks are stored, each counts as one value, and there are no entries for workers.
//! `docs/sparse.md` gives each word.
//!
//! Meta-info is tensor data, so the readers trust none of it: each step is checked, and stays inside its own
//! subgroup, which keeps a walk linear in the size of the bucket.

mod format;
mod read;
mod shares;
mod write;

pub use format::{END, Listing, MOST_WORKERS, ROW_WORDS};
pub(super) use read::{Dense, GradWWorker, corrupt};
pub use read::{Row, Subgroup, subgroups};
pub use shares::Sharing;
pub use write::{Region, Writer};

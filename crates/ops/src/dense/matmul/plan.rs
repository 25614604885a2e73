//! How a matrix product is cut, over tiles and over time.

use std::{array, fmt, str::FromStr};

use ipusim_codelets::dense::MatMulMethod;
use ipusim_core::{Error, Result};

use super::lowering::Lowering;
use crate::{dense::estimate::piece, planning::Notation};

/// Positions in arrays that have an entry for each of a product's dimensions.
pub(super) const BATCH: usize = 0;
pub(super) const M: usize = 1;
pub(super) const K: usize = 2;
pub(super) const N: usize = 3;

/// Which of them a tensor has.
pub(super) type Dims = [usize; 3];
pub(super) const A: Dims = [BATCH, M, K];
pub(super) const B: Dims = [BATCH, K, N];
pub(super) const OUT: Dims = [BATCH, M, N];

const SPLITS: [&str; 7] = ["batch", "m", "k", "n", "serial_batch", "serial_m", "serial_n"];
/// The operand that is the weights, by whether the plan is swapped.
const WEIGHTS: [&str; 2] = ["b", "a"];

/// How a batch of products of `[m, k]` and `[k, n]` is split.
///
/// It prints and parses as text such as `m=8 k=4 n=46 serial_n=2`. The splits `batch`, `m`, `k` and `n` are
/// over tiles. The serial ones first cut the product into passes, which need less memory. A split that is
/// left out is 1. Blocks are rounded up to suit the matrix unit, so a dimension may get fewer parts.
///
/// A plan of PopLibs' kind ends as in `method=amp weights=a`. The `method` is `amp`, for the matrix unit, or `hmac`,
/// for dot products, and the `weights` are `a` or `b`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct MatMulPlan {
    pub(super) parallel: [usize; 4],
    /// The entry for `k` is always 1.
    pub(super) serial: [usize; 4],
    pub(super) lowering: Lowering,
}

impl MatMulPlan {
    /// The most tiles that it uses.
    pub fn tiles(&self) -> usize {
        self.parallel.iter().fold(1, |product, &parts| parts.saturating_mul(product))
    }

    /// The most passes that it makes.
    pub fn passes(&self) -> usize {
        self.serial.iter().fold(1, |product, &parts| parts.saturating_mul(product))
    }
}

impl fmt::Display for MatMulPlan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let parts = self.parallel.into_iter().chain([BATCH, M, N].map(|dim| self.serial[dim]));
        let shown = SPLITS.iter().zip(parts).filter(|&(name, parts)| parts > 1 || name.len() == 1);
        f.write_str(&shown.map(|(name, parts)| format!("{name}={parts}")).collect::<Vec<_>>().join(" "))?;
        match self.lowering {
            Lowering::Own => Ok(()),
            Lowering::Poplibs { method, swapped } => {
                write!(f, " method={} weights={}", method.name(), WEIGHTS[usize::from(swapped)])
            }
        }
    }
}

const NOTATION: Notation = Notation { op: "a matmul", example: "m=8 k=4 n=46 serial_n=2" };

impl FromStr for MatMulPlan {
    type Err = Error;

    fn from_str(plan: &str) -> Result<Self> {
        let mut splits = [1; SPLITS.len()];
        let mut method = None;
        let mut weights = None;
        for entry in Notation::entries(plan) {
            match entry.split_once('=') {
                Some(("method", name)) => {
                    method = Some(MatMulMethod::ALL[NOTATION.find("method", name, MatMulMethod::NAMES)?])
                }
                Some(("weights", name)) => weights = Some(NOTATION.find("operand", name, &WEIGHTS)?),
                _ => {
                    let (position, parts) = NOTATION.split(entry, &SPLITS)?;
                    splits[position] = parts;
                }
            }
        }
        let lowering = match (method, weights) {
            (None, None) => Lowering::Own,
            _ => {
                Lowering::Poplibs { method: method.unwrap_or(MatMulMethod::Amp), swapped: weights == Some(1) }
            }
        };
        let [.., batch, m, n] = splits;
        Ok(Self { parallel: array::from_fn(|dim| splits[dim]), serial: [batch, m, 1, n], lowering })
    }
}

/// The sizes that a plan comes to.
#[derive(Clone, Copy)]
pub(super) struct Blocks {
    /// The extents of the product that one pass does.
    pub window: [usize; 4],
    /// The extents of a tile's block of that.
    pub tile: [usize; 4],
    pub lowering: Lowering,
}

/// The number of pieces along each dimension.
pub(super) fn count(extents: [usize; 4], sizes: [usize; 4]) -> [usize; 4] {
    array::from_fn(|dim| extents[dim].div_ceil(sizes[dim]))
}

/// How `tiles` share out a block that they all work on: the dimension to cut, and the size of a piece. It is
/// the outermost cut that is nearly as even as any, since that keeps runs long. Rows are cut in whole vectors.
pub(super) fn share(block: [usize; 3], tiles: usize, lanes: usize) -> (usize, usize) {
    let cuts = [(0, 1), (1, 1), (2, lanes)].map(|(dim, grain)| (dim, piece(block[dim], tiles, grain)));
    let len = |&(dim, size): &(usize, usize)| block.iter().product::<usize>() / block[dim] * size;
    let least = cuts.iter().map(len).fold(usize::MAX, usize::min);
    cuts.into_iter().find(|cut| len(cut) <= least + least / 3).expect("one cut gives the least")
}

/// The axis along which tiles work on the same block of the tensor that has `dims`.
pub(super) fn sharing_axis(dims: Dims) -> usize {
    [M, K, N].into_iter().find(|dim| !dims.contains(dim)).expect("a matrix lacks one")
}

/// The elements that a tile keeps of a block which so many `sharers` work on.
pub(super) fn home_len(tile: [usize; 4], dims: Dims, sharers: usize, lanes: usize) -> usize {
    let mut block = dims.map(|dim| tile[dim]);
    let (dim, size) = share(block, sharers, lanes);
    block[dim] = size;
    block.iter().product()
}

/// The elements of the tensor that has `dims`, in a product of these `extents`.
pub(super) fn len(extents: [usize; 4], dims: Dims) -> usize {
    dims.iter().map(|&dim| extents[dim]).product()
}

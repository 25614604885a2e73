//! How a sparse layer is cut up among tiles, and how big its buckets are.

use std::{cmp, fmt};

use ipusim_codelets::sparse::bucket::{Listing, ROW_WORDS};
use ipusim_core::Target;

use crate::{
    Planner,
    dense::estimate::piece,
    sparse::{
        blocks::chance_of_any,
        kernels::Kernel,
        layer::{Layer, X, Y, Z},
    },
};

/// How much larger than its even share a bucket of fixed capacity is. PopLibs' default.
const OVERSIZE: f64 = 1.3;
const LARGEST_WORD: usize = u16::MAX as usize;
/// The most pairs of floats that the codelets' clearing loop can count.
const MOST_CLEARED_PAIRS: usize = 65533;

/// A cut of X, Y and Z. Each part has a tile and a bucket, numbered in row-major order. The parts of X and Y
/// that meet make a *region* of the matrix, whose home is the buckets along Z.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Partition {
    pub parts: [usize; 3],
    /// The extents of a part, with X and Y in blocks. Their last parts may be smaller; Z is padded instead.
    pub sizes: [usize; 3],
}

impl Partition {
    pub fn regions(&self) -> usize {
        self.parts[X] * self.parts[Y]
    }

    pub fn buckets(&self) -> usize {
        self.regions() * self.parts[Z]
    }

    /// The region that holds a block of the matrix.
    #[inline]
    pub fn region_of(&self, row: u32, column: u32) -> usize {
        (row / self.sizes[X] as u32) as usize * self.parts[Y] + (column / self.sizes[Y] as u32) as usize
    }

    /// A region's parts of X and Y.
    pub fn place_of(&self, region: usize) -> [usize; 2] {
        [region / self.parts[Y], region % self.parts[Y]]
    }

    /// The first row and column of a region.
    pub fn corner_of(&self, region: usize) -> [usize; 2] {
        [X, Y].map(|axis| self.place_of(region)[axis] * self.sizes[axis])
    }

    /// The most words for `subgroups` subgroups that have `values` non-zeros between them.
    fn most_words(&self, listing: Listing, subgroups: usize, values: usize) -> usize {
        words(listing, subgroups, values.min(subgroups * self.sizes[row_axis(listing)]), values)
    }
}

/// The axis whose indices a listing calls rows.
pub fn row_axis(listing: Listing) -> usize {
    if listing == Listing::GradA { Y } else { X }
}

/// The meta-info of a bucket with its end marker, in whole 64-bit groups.
fn words(listing: Listing, subgroups: usize, rows: usize, values: usize) -> usize {
    let used = subgroups * listing.subgroup_words() + rows * ROW_WORDS + values * listing.value_words();
    (used + 1).next_multiple_of(4)
}

/// The stored blocks of a region, or of a bucket.
#[derive(Clone, Copy, Debug, Default)]
pub struct Load {
    pub blocks: f64,
    /// How many rows and how many columns have any.
    pub lines: [f64; 2],
}

impl Load {
    /// What to expect of so many `blocks` strewn over a region of `partition`.
    pub fn even(partition: &Partition, blocks: f64) -> Self {
        let [rows, columns, _] = partition.sizes;
        let density = blocks / (rows as f64 * columns as f64);
        let occupied = |lines: usize, length: usize| lines as f64 * chance_of_any(density, length);
        Self { blocks, lines: [occupied(rows, columns), occupied(columns, rows)] }
    }

    /// One of `buckets` runs of this region's blocks, taken row by row.
    pub fn dealt(self, buckets: usize) -> Self {
        let blocks = (self.blocks / buckets as f64).ceil();
        let rows = (self.lines[X] / buckets as f64).ceil();
        Self { blocks, lines: [rows.min(blocks), self.lines[Y].min(blocks)] }
    }
}

/// The room in every bucket.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Capacity {
    /// Single elements come in an even number, since gradients are cleared in pairs.
    pub blocks: usize,
    pub subgroups: usize,
    words: [usize; Listing::ALL.len()],
}

impl Capacity {
    /// Just enough for one subgroup with this load.
    pub fn tight(layer: &Layer, partition: &Partition, bucket: Load) -> Self {
        let blocks = bucket.blocks as usize;
        let words = Listing::ALL.map(|listing| match row_axis(listing) {
            X => words(listing, 1, bucket.lines[X] as usize, blocks),
            _ => partition.most_words(listing, 1, blocks),
        });
        Self { blocks: in_pairs(layer, blocks.max(1)), subgroups: 1, words }
    }

    /// Enough for any pattern of `entries` blocks.
    ///
    /// A spill fails only when every bucket is out of values or out of subgroups. Fewer than all can be out of
    /// values, since buckets are oversized. A guest subgroup that does not fill its bucket is the last of its
    /// region's spill, so there are no more of those than regions that filled their own buckets, and `guests` is
    /// too many for them to use up the rest.
    pub fn for_any_pattern(layer: &Layer, partition: &Partition, entries: usize) -> Self {
        let buckets = partition.buckets();
        let oversized_share = (entries.div_ceil(buckets) as f64 * OVERSIZE).round() as usize;
        let blocks = in_pairs(layer, oversized_share.max(entries / buckets + 1));
        let full = entries / blocks;
        let guests = full / partition.parts[Z] / (buckets - full) + 1;
        let subgroups = partition.regions().min(1 + guests).min(blocks);
        // PopLibs gives each bucket the words of a whole region, and they all go through the exchange.
        let region = Load::even(partition, entries as f64 / partition.regions() as f64);
        let oversized = |count: f64| (count * OVERSIZE) as usize;
        let words = Listing::ALL.map(|listing| {
            let usual =
                words(listing, 2, oversized(region.lines[row_axis(listing)]), oversized(region.blocks));
            usual.max(partition.most_words(listing, subgroups, blocks))
        });
        Self { blocks, subgroups, words }
    }

    /// Words of one kind of meta-info.
    pub fn words(&self, listing: Listing) -> usize {
        self.words[listing as usize]
    }
}

/// At least so many `blocks`, with an even number of values.
fn in_pairs(layer: &Layer, blocks: usize) -> usize {
    if layer.side == 1 { blocks.next_multiple_of(2) } else { blocks }
}

/// Everything that the compiled program depends on.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Plan {
    pub layer: Layer,
    /// Whose way it is lowered in.
    pub planner: Planner,
    /// Whether GradA reads the forward meta-info, for want of its own.
    pub shared_buckets: bool,
    pub partition: Partition,
    pub capacity: Capacity,
}

impl Plan {
    /// The kernel of the pass whose result lies along the axis `kept`.
    pub fn product(&self, kept: usize) -> Kernel {
        if kept == X {
            Kernel::forward(&self.layer)
        } else {
            Kernel::grad_a(&self.layer, self.shared_buckets)
        }
    }

    /// The kinds of meta-info that each bucket has, the forward pass's first.
    pub fn listings(&self) -> &'static [Listing] {
        match self.product(Y).listing() {
            Listing::Forward => &[Listing::Forward],
            Listing::GradA => &[Listing::Forward, Listing::GradA],
            Listing::Blocks => &[Listing::Blocks],
        }
    }

    /// The values in a bucket.
    pub fn values(&self) -> usize {
        self.capacity.blocks.saturating_mul(self.layer.area())
    }

    /// The bytes of a bucket's values and of one of its listings.
    pub fn bucket_bytes(&self, listing: Listing) -> usize {
        self.values() * self.layer.dtype.size() + self.capacity.words(listing) * size_of::<u16>()
    }

    /// A tile's elements of a dense operand that lies along `axis`.
    pub fn slice(&self, axis: usize) -> usize {
        (self.partition.sizes[axis] * self.layer.side).saturating_mul(self.partition.sizes[Z])
    }

    /// In PopLibs' reduction, the lines and the part of the batch that each tile finishes of the sums along `kept`.
    pub fn share_of_sums(&self, target: &Target, kept: usize) -> [usize; 2] {
        let depth = self.partition.parts[1 - kept];
        let [lines, batch] = [kept, Z].map(|axis| self.partition.sizes[axis]);
        let grain = self.layer.lanes(target).div_ceil(self.layer.side);
        // The tiles that are left over once each line has one share its batch.
        let by_lines = [piece(lines, depth, 1), piece(batch, (depth / lines).max(1), grain)];
        let by_batch = [lines, piece(batch, depth, grain)];
        cmp::min_by_key(by_lines, by_batch, |[lines, batch]| lines * batch)
    }

    /// Whether every id, offset, length and count fits its 16 bits.
    pub fn fits_the_format(&self) -> bool {
        let Self { layer, partition, capacity, .. } = self;
        let sizes = partition.sizes;
        let element = layer.dtype.size();
        let listing_fits = |&listing: &Listing| {
            let rows = sizes[row_axis(listing)];
            let columns = sizes[1 - row_axis(listing)];
            let value_offset = if listing == Listing::GradA { capacity.blocks * element } else { 0 };
            let length = partition.most_words(listing, 1, capacity.blocks);
            let column_offset = (columns - 1).saturating_mul(listing.column_scale(layer.dtype, sizes[Z]));
            [rows - 1, column_offset, value_offset, length].iter().all(|&word| word <= LARGEST_WORD)
        };
        partition.regions().max(sizes[Z]) <= LARGEST_WORD
            && self.slice(X).max(self.slice(Y)).max(self.values()) <= 2 * MOST_CLEARED_PAIRS
            && self.listings().iter().all(listing_fits)
    }
}

impl fmt::Display for Plan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Partition { parts: [x, y, z], sizes } = self.partition;
        let [rows, columns] = [X, Y].map(|axis| sizes[axis] * self.layer.side);
        let words = self.capacity.words(self.listings()[0]);
        write!(f, "X×Y×Z in {x}×{y}×{z} parts of {rows}×{columns}×{}; ", sizes[Z])?;
        write!(f, "buckets of {} values and {words} words", self.values())?;
        match self.layer.side {
            1 => Ok(()),
            side => write!(f, ", in blocks of {side}×{side}"),
        }
    }
}

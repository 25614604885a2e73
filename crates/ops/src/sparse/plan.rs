//! How a sparse layer is cut up among tiles, and how big its buckets are.

use std::fmt;

use ipusim_codelets::sparse::{
    Pass,
    bucket::{Listing, ROW_WORDS},
};
use ipusim_core::DType;

/// The layer's axes: the rows of its matrix, the columns, and the batch.
pub const X: usize = 0;
pub const Y: usize = 1;
pub const Z: usize = 2;

/// How much larger than its even share a bucket of fixed capacity is. PopLibs' default.
const OVERSIZE: f64 = 1.3;
const LARGEST_WORD: usize = u16::MAX as usize;
/// The most pairs of floats that the codelets' clearing loop can count.
const MOST_CLEARED_PAIRS: usize = 65533;

/// What is the same for every plan of a layer.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Layer {
    pub dtype: DType,
    /// X, Y and Z.
    pub extents: [usize; 3],
    /// Whether GradA reads the forward meta-info, for want of its own.
    pub shared_buckets: bool,
}

impl Layer {
    pub fn grad_a_pass(&self) -> Pass {
        if self.shared_buckets { Pass::Transpose } else { Pass::GradA }
    }

    /// The kinds of meta-info that each bucket has.
    pub fn listings(&self) -> &'static [Listing] {
        if self.shared_buckets { &[Listing::Forward] } else { &[Listing::Forward, Listing::GradA] }
    }
}

/// A cut of X, Y and Z. Each part has a tile and a bucket, numbered in row-major order. The parts of X and Y
/// that meet make a *region* of the matrix, whose home is the buckets along Z.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Partition {
    pub parts: [usize; 3],
    /// The extents of a part. The last parts of X and Y may be smaller; Z is padded instead.
    pub sizes: [usize; 3],
}

impl Partition {
    pub fn regions(&self) -> usize {
        self.parts[X] * self.parts[Y]
    }

    pub fn buckets(&self) -> usize {
        self.regions() * self.parts[Z]
    }

    /// The region that holds a position of the matrix.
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
    if listing == Listing::Forward { X } else { Y }
}

/// The meta-info of a bucket with its end marker, in whole 64-bit groups.
fn words(listing: Listing, subgroups: usize, rows: usize, values: usize) -> usize {
    let used = subgroups * listing.subgroup_words() + rows * ROW_WORDS + values * listing.value_words();
    (used + 1).next_multiple_of(4)
}

/// The non-zeros of a region, or of a bucket.
#[derive(Clone, Copy, Debug, Default)]
pub struct Load {
    pub values: f64,
    /// How many rows and how many columns have any.
    pub lines: [f64; 2],
}

impl Load {
    /// What to expect of `values` non-zeros strewn over a region of `partition`.
    pub fn even(partition: &Partition, values: f64) -> Self {
        let [rows, columns, _] = partition.sizes.map(|size| size as f64);
        let vacancy = (1.0 - values / (rows * columns)).max(0.0);
        let occupied = |lines: f64, length: f64| lines * (1.0 - libm::pow(vacancy, length));
        Self { values, lines: [occupied(rows, columns), occupied(columns, rows)] }
    }

    /// One of `buckets` runs of this region's non-zeros, taken row by row.
    pub fn dealt(self, buckets: usize) -> Self {
        let values = (self.values / buckets as f64).ceil();
        let rows = (self.lines[X] / buckets as f64).ceil();
        Self { values, lines: [rows.min(values), self.lines[Y].min(values)] }
    }
}

/// The room in every bucket.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Capacity {
    /// An even number, since gradients are cleared in pairs.
    pub values: usize,
    pub subgroups: usize,
    words: [usize; 2],
}

impl Capacity {
    /// Just enough for one subgroup with this load.
    pub fn tight(partition: &Partition, bucket: Load) -> Self {
        let values = bucket.values as usize;
        let rows = bucket.lines[X] as usize;
        let words =
            [words(Listing::Forward, 1, rows, values), partition.most_words(Listing::GradA, 1, values)];
        Self { values: values.max(1).next_multiple_of(2), subgroups: 1, words }
    }

    /// Enough for any pattern of `entries` non-zeros.
    ///
    /// A spill fails only when every bucket is out of values or out of subgroups. Fewer than all can be out of
    /// values, since buckets are oversized. A guest subgroup that does not fill its bucket is the last of its
    /// region's spill, so there are no more of those than regions that filled their own buckets, and `guests` is
    /// too many for them to use up the rest.
    pub fn for_any_pattern(partition: &Partition, entries: usize) -> Self {
        let buckets = partition.buckets();
        let values =
            ((entries.div_ceil(buckets).max(1) as f64 * OVERSIZE).ceil() as usize).next_multiple_of(2);
        let full = entries / values;
        let guests = full / partition.parts[Z] / (buckets - full) + 1;
        let subgroups = partition.regions().min(1 + guests);
        // PopLibs gives each bucket the words of a whole region, and they all go through the exchange.
        let region = Load::even(partition, entries as f64 / partition.regions() as f64);
        let oversized = |count: f64| (count * OVERSIZE) as usize;
        let words = [Listing::Forward, Listing::GradA].map(|listing| {
            let usual =
                words(listing, 2, oversized(region.lines[row_axis(listing)]), oversized(region.values));
            usual.max(partition.most_words(listing, subgroups, values))
        });
        Self { values, subgroups, words }
    }

    /// Words of one kind of meta-info.
    pub fn words(&self, listing: Listing) -> usize {
        self.words[listing as usize]
    }
}

/// Everything that the compiled program depends on.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Plan {
    pub layer: Layer,
    pub partition: Partition,
    pub capacity: Capacity,
}

impl Plan {
    /// Whether every id, offset, length and count fits its 16 bits.
    pub fn fits_the_format(&self) -> bool {
        let Self { layer, partition, capacity } = self;
        let sizes = partition.sizes;
        let element = layer.dtype.size();
        let listing_fits = |&listing: &Listing| {
            let rows = sizes[row_axis(listing)];
            let columns = sizes[1 - row_axis(listing)];
            let value_offset = if listing == Listing::GradA { capacity.values * element } else { 0 };
            let length = partition.most_words(listing, 1, capacity.values);
            let column_offset = (columns - 1).saturating_mul(sizes[Z] * element);
            [rows - 1, column_offset, value_offset, length].iter().all(|&word| word <= LARGEST_WORD)
        };
        partition.regions().max(sizes[Z]) <= LARGEST_WORD
            && sizes[X].max(sizes[Y]).saturating_mul(sizes[Z]) <= 2 * MOST_CLEARED_PAIRS
            && layer.listings().iter().all(listing_fits)
    }
}

impl fmt::Display for Plan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Partition { parts: [x, y, z], sizes: [rows, columns, batch] } = self.partition;
        let values = self.capacity.values;
        let words = self.capacity.words(Listing::Forward);
        write!(f, "X×Y×Z in {x}×{y}×{z} parts of {rows}×{columns}×{batch}; ")?;
        write!(f, "buckets of {values} values and {words} words")
    }
}

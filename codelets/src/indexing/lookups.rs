//! What the multi-slice and multi-update codelets share: how workers divide a list of lookups, and the cost.

use std::ops::Range;

use ipusim_core::{Code, DType, Error, Result, Target, ensure};
use ipusim_sim::codelet::{Cost, Worker};

use super::checks::expect_rows;
use super::copy_cycles::RowCopy;

/// Slots to move on to the next of a vertex's tables.
const NEXT_TABLE_SLOTS: usize = 6;
/// The slots that a worker saves if it starts on its columns of a lone lookup.
const LONE_LOOKUP_SLOTS: usize = 7;

/// A worker's slots for scanning offsets. The counts are those of PopLibs' assembly, as the interpreter runs it.
#[derive(Clone, Copy, Debug)]
pub struct ScanCost {
    setup: usize,
    /// In place of that, for a worker with no offset to look at.
    idle: usize,
    hit: usize,
    miss: usize,
    /// To call the searches of sorted offsets.
    search: usize,
    /// A row, if it is copied. `hit` takes it to start on a whole vector.
    copy: Option<RowCopy>,
}

impl ScanCost {
    /// For `MultiSlice` and `MultiUpdate` on rows of `width`.
    pub fn copy(target: &Target, dtype: DType, width: usize) -> Self {
        let copy = RowCopy::new(dtype.size(), width);
        Self { setup: 33, idle: 23, hit: 14 + copy.slots(target), miss: 8, search: 17, copy: Some(copy) }
    }

    /// For `MultiUpdateOp`, or given the type of its scale, for `ScaledMultiUpdateOp`.
    pub fn combine(dtype: DType, width: usize, scale: Option<DType>) -> Self {
        use DType::{Float16, Float32};
        let pairs = width / 2;
        let (setup, hit) = match (dtype, scale, width) {
            // PopLibs has only C++ for these, and the count is its estimator's.
            (Float16, None, _) if width % 2 == 1 => (33, 12 + 20 * width),
            (Float16, Some(_), _) if width % 2 == 1 => (37, 13 + 20 * width),
            (Float16, None, _) => (29, 8 + 3 * pairs),
            (Float16, Some(Float32), 2) => (33, 15),
            (Float16, Some(Float32), 4) => (33, 12),
            (Float16, Some(Float32), _) => (33, 12 + 4 * pairs),
            (Float16, Some(_), 4) => (31, 9),
            (Float16, Some(_), _) => (33, 9 + 3 * pairs),
            (_, None, _) => (28, 8 + 3 * width),
            (_, Some(_), 2) => (30, 8),
            (_, Some(_), 4) => (36, 13),
            (_, Some(_), _) => (34, 8 + 3 * width),
        };
        Self { setup, idle: 18, hit, miss: 5, search: 12, copy: None }
    }

    /// The cost for a worker that visits so many tables, and finds so many offsets in and out of its range.
    pub fn of(self, tables: usize, hits: usize, misses: usize) -> Cost {
        let further = NEXT_TABLE_SLOTS * tables.saturating_sub(1);
        let setup = if hits + misses == 0 { self.idle } else { self.setup };
        Cost::slots((setup + further + hits * self.hit + misses * self.miss) as u64)
    }
}

/// The slots of the binary searches that find `first` and `end` among `len` offsets, and of the walk on to `last`.
fn search_slots(len: usize, first: usize, end: usize, last: usize) -> usize {
    // A step takes a slot more if it notes a new answer.
    let search = |answer: usize, notes_lower: bool| {
        let mut range = 0..len;
        let mut slots = 5;
        while !range.is_empty() {
            let middle = range.start + (range.len() - 1) / 2;
            range = if middle < answer { middle + 1..range.end } else { range.start..middle };
            slots += 9 + usize::from((middle < answer) == notes_lower);
        }
        slots
    };
    let after_first = if first == len { 4 } else { 3 + 4 * first.min(1) };
    let after_end = if end == 0 { 3 } else { 6 + 8 * (last - end) + if last < len { 3 } else { 0 } };
    search(first, false) + after_first + search(end, true) + after_end
}

/// A value for `max_elements_per_worker`: an even share of `rows`, rounded up so that it ends on a word.
pub fn rows_per_worker(target: &Target, dtype: DType, rows: usize, width: usize) -> usize {
    let shared_zeros = (width * dtype.size()).trailing_zeros();
    let grain = target.atomic_store_bytes.checked_shr(shared_zeros).unwrap_or(0).max(1);
    rows.div_ceil(target.workers).next_multiple_of(grain)
}

/// The fields of a vertex that say which rows go where.
pub struct Lookups<'a> {
    pub offsets: &'a [u32],
    pub base_len: usize,
    pub sub_len: usize,
    pub base_offset: u32,
    pub rows: usize,
    pub width: usize,
    pub per_worker: usize,
    pub sorted: bool,
    pub split_columns: bool,
}

/// The [`Lookups`] of a codelet with the usual field names.
macro_rules! lookups {
    ($vertex:ident, $split_columns:expr) => {
        $crate::indexing::lookups::Lookups {
            offsets: &$vertex.offsets,
            base_len: $vertex.base_t.len(),
            sub_len: $vertex.sub_t.len(),
            base_offset: $vertex.base_offset,
            rows: $vertex.num_base_elements as usize,
            width: $vertex.region_size as usize,
            per_worker: $vertex.max_elements_per_worker as usize,
            sorted: $vertex.indices_are_sorted,
            split_columns: $split_columns,
        }
    };
}
pub(super) use lookups;

/// What the workers divide among themselves.
#[derive(Clone, Copy)]
pub enum Share {
    /// Each takes a run of the offsets.
    Offsets,
    /// Each owns a run of the base rows, and scans every offset for them in order.
    BaseRows,
}

impl Lookups<'_> {
    /// Calls `visit(base, sub)` with the elements of each row that falls to `worker`, and returns the cost.
    /// `cost` is given the columns that the worker handles.
    #[inline]
    pub fn scan(
        &self,
        worker: Worker,
        share: Share,
        cost: impl Fn(usize) -> ScanCost,
        mut visit: impl FnMut(Range<usize>, Range<usize>),
    ) -> Result<Cost> {
        let tables = self.tables()?;
        let each = self.offsets.len() / tables;
        let width = self.width;
        let mut columns = 0..width;
        let stride = if matches!(share, Share::Offsets) { each } else { self.rows };
        let mut mine = 0..tables * stride;
        let is_lone = self.split_columns && self.offsets.len() == 1;
        if is_lone {
            columns = self.run_of(worker, width)?;
        } else {
            mine = self.run_of(worker, tables * stride)?;
        }
        let visited = if mine.is_empty() { 0..0 } else { mine.start / stride..mine.end.div_ceil(stride) };

        let mut cost = cost(columns.len());
        cost.setup -= if is_lone { LONE_LOOKUP_SLOTS } else { 0 };
        // Where rows start matters only if they are not whole vectors.
        let target = worker.target();
        let is_ragged = |copy: &RowCopy| is_lone || !copy.bytes.is_multiple_of(target.vector_bytes);
        let ragged = cost.copy.filter(is_ragged);
        cost.hit -= ragged.map_or(0, |copy| copy.slots(target));
        let mut hits = 0;
        let mut scanned = 0;
        let mut further_slots = 0;
        for table in visited.clone() {
            let part = mine.start.saturating_sub(table * stride)..(mine.end - table * stride).min(stride);
            let (positions, rows) = match share {
                Share::Offsets => (part, 0..self.rows),
                Share::BaseRows => (0..each, part),
            };
            let mut positions = table * each + positions.start..table * each + positions.end;
            let lowest = self.base_offset as usize + rows.start;
            // PopLibs' workers search the offsets only if each would have to scan them all.
            if self.sorted && matches!(share, Share::BaseRows) {
                let offsets = &self.offsets[positions.clone()];
                let below = |row| offsets.partition_point(|&at| (at as usize) < row);
                let first = below(lowest);
                // PopLibs' search goes on over the offsets of the next row, and so does its scan.
                let end = below(lowest + rows.len());
                let last = if end == 0 { 0 } else { below(lowest + rows.len() + 1).max(end) };
                further_slots += cost.search + search_slots(offsets.len(), first, end, last);
                positions = positions.start + first..positions.start + last.max(first);
            }
            scanned += positions.len();
            let first_row = table * self.rows + rows.start;
            for (position, &offset) in positions.clone().zip(&self.offsets[positions]) {
                let row = (offset as usize).wrapping_sub(lowest);
                if row < rows.len() {
                    let base = (first_row + row) * width;
                    let sub = position * width;
                    if worker.needs_values() {
                        visit(
                            base + columns.start..base + columns.end,
                            sub + columns.start..sub + columns.end,
                        );
                    }
                    hits += 1;
                    if let Some(copy) = ragged {
                        let [from, to] =
                            if matches!(share, Share::Offsets) { [base, sub] } else { [sub, base] };
                        further_slots += copy.between(from + columns.start, to + columns.start).slots(target);
                    }
                }
            }
        }
        Ok(Cost::slots(further_slots as u64) + cost.of(visited.len(), hits, scanned - hits))
    }

    /// How many tables `base_t` holds.
    fn tables(&self) -> Result<usize> {
        let tables = self.base_len.checked_div(self.rows * self.width).unwrap_or(1).max(1);
        expect_rows("base_t", self.base_len, tables * self.rows, self.width)?;
        expect_rows("sub_t", self.sub_len, self.offsets.len(), self.width)?;
        let count = self.offsets.len();
        ensure!(count.is_multiple_of(tables), OutOfBounds, "{tables} tables cannot share {count} offsets");
        Ok(tables)
    }

    fn run_of(&self, worker: Worker, len: usize) -> Result<Range<usize>> {
        let each = self.per_worker;
        let workers = worker.count();
        if each * workers < len {
            let message = format!("{workers} workers that take {each} each cannot cover {len}");
            return Err(Error::new(Code::OutOfBounds, message).help("raise `max_elements_per_worker`"));
        }
        Ok((worker.id() * each).min(len)..((worker.id() + 1) * each).min(len))
    }
}

/// A bench for `C` with rows of `width` in one table from row 0, and the work shared in runs of `per_worker`.
#[cfg(test)]
pub fn bench<C: ipusim_sim::codelet::Codelet, T: ipusim_core::Element>(
    offsets: &[u32],
    (base, sub): (&[T], &[T]),
    width: usize,
    per_worker: usize,
) -> ipusim_sim::bench::Bench {
    ipusim_sim::bench::Bench::of::<C>()
        .connect("offsets", offsets)
        .connect("base_t", base)
        .connect("sub_t", sub)
        .set("base_offset", 0)
        .set("num_base_elements", base.len() / width)
        .set("region_size", width)
        .set("max_elements_per_worker", per_worker)
        .set("indices_are_sorted", false)
}

//! Walking a bucket's meta-info.

use std::{fmt::Display, iter, ops::Range};

use ipusim_core::{Code, Error, Result};

use super::format::{
    END, FORWARD_WORKER_WORDS, GRAD_W_WORKER_WORDS, HEADER_WORDS, Listing, MOST_WORKERS, ROW_WORDS,
};

/// Places in a subgroup's header.
mod header {
    pub const ID: usize = 0;
    pub const VALUES: usize = 3;
    pub const LENGTH: usize = 4;
    pub const NUM_Z: usize = 5;
    pub const LAST_ROW: usize = 6;
    pub const ROWS_START: usize = 7;
    pub const FORWARD_WORKERS: usize = 8;
}

/// The diagnostic for meta-info that leads outside its data.
#[cold]
pub fn corrupt(problem: impl Display) -> Error {
    Error::new(Code::OutOfBounds, format!("corrupt sparse meta-info: {problem}"))
        .help("check that the buckets were packed for these operands' shapes and element type")
}

/// The subgroups of a bucket, up to its end marker or the first fault.
pub fn subgroups(meta_info: &[u16]) -> impl Iterator<Item = Result<Subgroup<'_>>> {
    let first = Subgroup::at(meta_info, 0, 0).transpose();
    iter::successors(first, |previous| {
        let previous = previous.as_ref().ok()?;
        Subgroup::at(meta_info, previous.start + previous.words.len(), previous.values().end).transpose()
    })
}

/// The non-zeros that one bucket holds of one region. Only its id, value count and length are known to be sound.
#[derive(Clone, Copy, Debug)]
pub struct Subgroup<'bucket> {
    words: &'bucket [u16],
    start: usize,
    first_value: usize,
}

/// A row of a subgroup.
#[derive(Clone, Copy, Debug)]
pub struct Row<'bucket> {
    /// The row's index in its region.
    pub index: usize,
    /// The words of its non-zeros.
    pub columns: &'bucket [u16],
}

/// The rectangle of rows and batch that one worker takes in the forward pass.
pub struct ForwardWorker {
    pub first_value: usize,
    pub batch: Range<usize>,
    pub rows: usize,
    pub rows_start: usize,
}

/// The run of values that one worker takes in the GradW pass.
pub struct GradWWorker {
    pub values: Range<usize>,
    pub rows_start: usize,
    pub skipped_columns: usize,
}

impl<'bucket> Subgroup<'bucket> {
    fn at(meta_info: &'bucket [u16], start: usize, first_value: usize) -> Result<Option<Self>> {
        let rest = &meta_info[start..];
        if rest.first() == Some(&END) {
            return Ok(None);
        }
        let Some(&length) = rest.get(header::LENGTH) else {
            return Err(corrupt(format_args!("the bucket's {} words have no end marker", meta_info.len())));
        };
        match rest.get(..length.into()) {
            Some(words) if words.len() > header::LENGTH => Ok(Some(Self { words, start, first_value })),
            _ => Err(corrupt(format_args!(
                "the subgroup at word {start} cannot be {length} words long in a bucket of {}",
                meta_info.len()
            ))),
        }
    }

    /// The id of the region.
    pub fn id(&self) -> u16 {
        self.words[header::ID]
    }

    /// Where its values are among the bucket's.
    pub fn values(&self) -> Range<usize> {
        self.first_value..self.first_value + usize::from(self.words[header::VALUES])
    }

    /// The same, checked against a bucket of `capacity` values.
    pub fn values_within(&self, capacity: usize) -> Result<Range<usize>> {
        match self.values() {
            values if values.end <= capacity => Ok(values),
            values => Err(self.corrupt(format_args!("has values {values:?} of a bucket of {capacity}"))),
        }
    }

    /// The batch that its columns were scaled by.
    pub fn num_z(&self) -> Result<usize> {
        Ok(self.read::<1>(header::NUM_Z)?[0])
    }

    /// Every row of a forward subgroup, with the range of the subgroup's values that it holds.
    pub fn rows(&self) -> Result<impl Iterator<Item = Result<(Row<'bucket>, Range<usize>)>>> {
        let [last_row] = self.read(header::LAST_ROW)?;
        let [start] = self.read(header::ROWS_START)?;
        let mut cursor = start;
        let mut values = 0..0;
        Ok((0..=last_row).map(move |_| {
            let row = self.next_row(&mut cursor, Listing::Forward)?;
            values = self.own_values(values.end, row.columns.len())?;
            Ok((row, values.clone()))
        }))
    }

    /// Reads the row at word `cursor` of the subgroup, and moves the cursor past it.
    #[inline]
    pub(crate) fn next_row(&self, cursor: &mut usize, listing: Listing) -> Result<Row<'bucket>> {
        let [index, count] = self.read(*cursor)?;
        let columns = self.span(*cursor + ROW_WORDS, count * listing.value_words())?;
        *cursor += ROW_WORDS + columns.len();
        Ok(Row { index, columns })
    }

    /// `count` values from `first` on, counted from the subgroup's first, if it has them.
    #[inline]
    pub(crate) fn own_values(&self, first: usize, count: usize) -> Result<Range<usize>> {
        match (first..first + count, self.values().len()) {
            (wanted, held) if wanted.end <= held => Ok(wanted),
            (wanted, held) => Err(self.corrupt(format_args!("uses values {wanted:?} of its {held}"))),
        }
    }

    pub(crate) fn forward_workers(&self) -> Result<impl Iterator<Item = Result<ForwardWorker>>> {
        Ok((0..self.worker_count(header::FORWARD_WORKERS)?).map(|worker| {
            let entry = HEADER_WORDS + worker * FORWARD_WORKER_WORDS;
            let [first_value, width, first_z, last_row, to_rows] = self.read(entry)?;
            let batch = first_z..first_z + width;
            let num_z = self.num_z()?;
            if batch.end > num_z {
                return Err(self.corrupt(format_args!("gives a worker {batch:?} of a batch of {num_z}")));
            }
            Ok(ForwardWorker { first_value, batch, rows: last_row + 1, rows_start: entry + to_rows })
        }))
    }

    pub(crate) fn grad_w_workers(&self) -> Result<impl Iterator<Item = Result<GradWWorker>>> {
        let count_at = HEADER_WORDS + self.worker_count(header::FORWARD_WORKERS)? * FORWARD_WORKER_WORDS;
        Ok((0..self.worker_count(count_at)?).map(move |worker| {
            let entry = count_at + 1 + worker * GRAD_W_WORKER_WORDS;
            let [first_value, to_row, skipped_columns, count] = self.read(entry)?;
            let values = self.own_values(first_value, count)?;
            Ok(GradWWorker { values, rows_start: entry + to_row, skipped_columns })
        }))
    }

    fn worker_count(&self, at: usize) -> Result<usize> {
        match self.read(at)? {
            [count] if count <= MOST_WORKERS => Ok(count),
            [count] => Err(self.corrupt(format_args!("has {count} workers; the most is {MOST_WORKERS}"))),
        }
    }

    #[inline]
    fn read<const N: usize>(&self, at: usize) -> Result<[usize; N]> {
        let words = self.span(at, N)?;
        Ok(std::array::from_fn(|index| words[index].into()))
    }

    #[inline]
    fn span(&self, at: usize, count: usize) -> Result<&'bucket [u16]> {
        self.words.get(at..at + count).ok_or_else(|| {
            self.corrupt(format_args!("uses words {at}..{} of its {}", at + count, self.words.len()))
        })
    }

    #[cold]
    pub(crate) fn corrupt(&self, problem: impl Display) -> Error {
        corrupt(format_args!("subgroup {} at word {} {problem}", self.id(), self.start))
    }
}

/// A dense field that meta-info points into.
#[derive(Clone, Copy)]
pub struct Dense<Elements> {
    pub name: &'static str,
    pub elements: Elements,
}

impl<'tile, T> Dense<&'tile [T]> {
    #[inline]
    pub fn run(self, first: usize, count: usize) -> Result<&'tile [T]> {
        let name = self.name;
        let held = self.elements.len();
        self.elements.get(first..first + count).ok_or_else(move || outside(name, first..first + count, held))
    }
}

impl<T> Dense<&mut [T]> {
    #[inline]
    pub fn run_mut(&mut self, first: usize, count: usize) -> Result<&mut [T]> {
        let name = self.name;
        let held = self.elements.len();
        self.elements
            .get_mut(first..first + count)
            .ok_or_else(move || outside(name, first..first + count, held))
    }
}

#[cold]
fn outside(field: &str, wanted: Range<usize>, held: usize) -> Error {
    corrupt(format_args!("a row uses elements {wanted:?} of `{field}`, which has {held}"))
}

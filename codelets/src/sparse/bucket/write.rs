//! Writing subgroups.

use ipusim_core::{Code, DType, Error, Result, Target};

use super::{
    format::{FORWARD_WORKER_WORDS, GRAD_W_WORKER_WORDS, HEADER_WORDS, Listing, MOST_WORKERS, ROW_WORDS},
    shares::{Rectangle, RowSpan, Sharing, value_runs},
};

/// A region of the matrix.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Region {
    /// What codelets look for. It is not zero.
    pub id: usize,
    /// Its place among the regions: row, then column.
    pub place: [usize; 2],
}

/// Writes the subgroups of one layer.
#[derive(Clone, Debug)]
pub struct Writer {
    dtype: DType,
    num_z: usize,
    lanes: usize,
    workers: usize,
    sharing: Sharing,
}

impl Writer {
    /// A writer for tiles of `target` that each hold `num_z` of the batch.
    pub fn new(target: &Target, dtype: DType, num_z: usize) -> Self {
        Self {
            dtype,
            num_z,
            lanes: target.lanes(dtype),
            workers: target.workers.min(MOST_WORKERS),
            sharing: Sharing::ByCycles,
        }
    }

    /// The same with another way to share out rows.
    #[must_use]
    pub fn sharing(self, sharing: Sharing) -> Self {
        Self { sharing, ..self }
    }

    /// Appends a subgroup to `meta_info`. `positions` are the rows and columns of its values within the region,
    /// with each row's together.
    pub fn append(
        &self,
        meta_info: &mut Vec<u16>,
        listing: Listing,
        region: Region,
        positions: &[[usize; 2]],
    ) -> Result<()> {
        if positions.is_empty() {
            return Ok(());
        }
        let size = self.dtype.size();
        let [x, y] = region.place;
        let offset = |index: usize| index * listing.column_scale(self.dtype, self.num_z);
        let words = match listing {
            Listing::Forward | Listing::Blocks => {
                let columns: Vec<_> = positions.iter().map(|&[_, column]| offset(column)).collect();
                self.subgroup(listing, [region.id, x, y], &row_spans(positions), &columns)
            }
            Listing::GradA => {
                let mut transposed: Vec<_> = positions
                    .iter()
                    .enumerate()
                    .map(|(value, &[row, column])| [column, value, row])
                    .collect();
                transposed.sort_unstable();
                let columns: Vec<_> =
                    transposed.iter().flat_map(|&[_, value, row]| [value * size, offset(row)]).collect();
                self.subgroup(listing, [region.id, y, x], &row_spans(&transposed), &columns)
            }
        };
        if let Some(word) = words.iter().find(|&&word| word > u16::MAX.into()) {
            return Err(Error::new(Code::Limit, format!("{word} does not fit a 16-bit word of meta-info"))
                .help("cut the matrix or the batch into more parts"));
        }
        meta_info.extend(words.iter().map(|&word| word as u16));
        Ok(())
    }

    fn subgroup(
        &self,
        listing: Listing,
        name: [usize; 3],
        rows: &[RowSpan],
        columns: &[usize],
    ) -> Vec<usize> {
        let value_words = listing.value_words();
        let values = columns.len() / value_words;
        let rectangles = self.rectangles(listing, rows);
        let runs = (listing == Listing::Forward).then(|| value_runs(values, self.workers));
        let rows_start = HEADER_WORDS
            + rectangles.len() * FORWARD_WORKER_WORDS
            + runs.as_ref().map_or(0, |runs| 1 + runs.len() * GRAD_W_WORKER_WORDS);
        let row_start = |row: usize| rows_start + row * ROW_WORDS + rows[row].values.start * value_words;
        let length = rows_start + rows.len() * ROW_WORDS + columns.len();

        let mut words = Vec::with_capacity(length);
        words.extend(name);
        words.extend([values, length, self.num_z, rows.len() - 1, rows_start, rectangles.len()]);
        for [own_rows, batch] in rectangles {
            let first_value = if listing == Listing::Forward { rows[own_rows.start].values.start } else { 0 };
            let to_rows = row_start(own_rows.start) - words.len();
            words.extend([first_value, batch.len(), batch.start, own_rows.len() - 1, to_rows]);
        }
        if let Some(runs) = runs {
            words.push(runs.len());
            for run in runs {
                let row = rows.partition_point(|row| row.values.end <= run.start);
                let to_row = row_start(row) - words.len();
                words.extend([run.start, to_row, run.start - rows[row].values.start, run.len()]);
            }
        }
        for RowSpan { index, values } in rows {
            words.extend([*index, values.len()]);
            words.extend(&columns[values.start * value_words..values.end * value_words]);
        }
        words
    }

    /// The rows and the batch of each forward worker.
    fn rectangles(&self, listing: Listing, rows: &[RowSpan]) -> Vec<Rectangle> {
        if listing == Listing::Blocks {
            return Vec::new();
        }
        let vectors = self.num_z.div_ceil(self.lanes).max(1);
        let cost = listing.pass().row_loop(self.dtype, self.num_z);
        let mut rectangles = self.sharing.rectangles(rows, vectors, self.workers, cost);
        for [_, batch] in &mut rectangles {
            *batch = batch.start * self.lanes..self.num_z.min(batch.end * self.lanes);
        }
        rectangles
    }
}

/// The runs of non-zeros whose first coordinates agree.
fn row_spans<const N: usize>(non_zeros: &[[usize; N]]) -> Vec<RowSpan> {
    let mut values = 0..0;
    let span = |row: &[[usize; N]]| {
        values = values.end..values.end + row.len();
        RowSpan { index: row[0][0], values: values.clone() }
    };
    non_zeros.chunk_by(|a, b| a[0] == b[0]).map(span).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    const REGION: Region = Region { id: 2, place: [0, 1] };

    fn written(listing: Listing, positions: &[[usize; 2]]) -> Result<Vec<u16>> {
        let mut words = Vec::new();
        Writer::new(&Target::mk2(), DType::Float16, 4).append(&mut words, listing, REGION, positions)?;
        Ok(words)
    }

    #[test]
    fn a_forward_subgroup_word_by_word() {
        let expected: [&[u16]; 5] = [
            &[2, 0, 1, 3, 39, 4, 1, 32, 2],
            &[0, 4, 0, 0, 23, 2, 4, 0, 0, 22],
            &[3, 0, 12, 0, 1, 1, 8, 1, 1, 2, 8, 0, 1],
            &[0, 2, 8, 24],
            &[2, 1, 0],
        ];
        assert_eq!(written(Listing::Forward, &[[0, 1], [0, 3], [2, 0]]).unwrap(), expected.concat());
    }

    #[test]
    fn a_grad_a_subgroup_word_by_word() {
        let expected: [&[u16]; 4] = [
            &[2, 1, 0, 3, 29, 4, 1, 19, 2],
            &[0, 4, 0, 0, 10, 0, 4, 0, 0, 11],
            &[1, 2, 0, 0, 4, 16],
            &[3, 1, 2, 0],
        ];
        assert_eq!(written(Listing::GradA, &[[0, 1], [0, 3], [2, 1]]).unwrap(), expected.concat());
    }

    #[test]
    fn a_column_beyond_sixteen_bits_is_refused() {
        assert_eq!(written(Listing::Forward, &[[0, 8192]]).unwrap_err().code(), Code::Limit);
    }
}

//! A matrix as the square blocks that hold its entries.

use ipusim_core::{Code, Error, Result, SparseMatrix};

/// The most values that the blocks of one matrix may have. A scattered entry brings a whole block with it.
const MOST_VALUES: usize = 1 << 30;

/// A block's row and column, counted in blocks.
pub type Place = [u32; 2];

/// The stored blocks of a matrix.
pub struct Blocks {
    side: usize,
    pub places: Vec<Place>,
    /// Block after block, each row by row.
    values: Vec<f32>,
}

/// The blocks in which `matrix` has any entry, in row-major order.
pub fn places(matrix: &SparseMatrix, side: usize) -> Vec<Place> {
    let side = side as u32;
    if side == 1 {
        return matrix.entries().iter().map(|&(row, column, _)| [row, column]).collect();
    }
    let mut places = Vec::new();
    for strip in matrix.entries().chunk_by(|a, b| a.0 / side == b.0 / side) {
        let mut own: Vec<_> = strip.iter().map(|&(row, column, _)| [row / side, column / side]).collect();
        own.dedup();
        own.sort_unstable();
        own.dedup();
        places.append(&mut own);
    }
    places
}

impl Blocks {
    pub fn none(side: usize) -> Self {
        Self { side, places: Vec::new(), values: Vec::new() }
    }

    /// The blocks of `matrix` in row-major order, with zeros where it has no entry.
    pub fn of(matrix: &SparseMatrix, side: usize) -> Result<Self> {
        let places = places(matrix, side);
        if side == 1 {
            return Ok(Self { side, places, values: matrix.entries().iter().map(|entry| entry.2).collect() });
        }
        if places.len() * side * side > MOST_VALUES {
            let message =
                format!("{} blocks of {side}×{side} have more than {MOST_VALUES} values", places.len());
            return Err(Error::new(Code::Limit, message).help("use smaller blocks"));
        }
        let mut values = vec![0.0; places.len() * side * side];
        let mut number = 0;
        for &(row, column, value) in matrix.entries() {
            let place = [row, column].map(|index| index / side as u32);
            if places[number] != place {
                number = places.partition_point(|&other| other < place);
            }
            values[(number * side + row as usize % side) * side + column as usize % side] = value;
        }
        Ok(Self { side, places, values })
    }

    /// Adds a block.
    #[inline]
    pub fn push(&mut self, place: Place, values: &[f32]) {
        self.places.push(place);
        append(&mut self.values, values);
    }

    /// The values of the block at `places[number]`.
    #[inline]
    pub fn values(&self, number: usize) -> &[f32] {
        let area = self.side * self.side;
        &self.values[number * area..][..area]
    }

    /// The matrix of this `shape` that stores every element of the blocks.
    pub fn to_matrix(&self, shape: [usize; 2]) -> Result<SparseMatrix> {
        let side = self.side as u32;
        if side == 1 {
            let entries =
                self.places.iter().zip(&self.values).map(|(&[row, column], &value)| (row, column, value));
            return SparseMatrix::new(shape, entries.collect());
        }
        let mut entries = Vec::with_capacity(self.values.len());
        for (number, place) in self.places.iter().enumerate() {
            let [top, left] = place.map(|index| index.saturating_mul(side));
            for (row, values) in (0..).zip(self.values(number).chunks(self.side)) {
                let entry = |(column, &value)| (top.saturating_add(row), left.saturating_add(column), value);
                entries.extend((0..).zip(values).map(entry));
            }
        }
        SparseMatrix::new(shape, entries)
    }
}

/// Appends the values of a block. For a single element, a call to copy it would take longer than all else.
#[inline]
pub fn append(all: &mut Vec<f32>, block: &[f32]) {
    match *block {
        [value] => all.push(value),
        _ => all.extend_from_slice(block),
    }
}

/// The chance that any of so many `places` is stored, if each is with the chance `density`.
pub fn chance_of_any(density: f64, places: usize) -> f64 {
    1.0 - libm::pow((1.0 - density).max(0.0), places as f64)
}

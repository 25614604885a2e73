//! What is the same for every plan of a sparse layer.

use ipusim_codelets::sparse::BLOCK_SIDES;
use ipusim_core::{Code, DType, Error, Result, Target, element_count, ensure};

/// The layer's axes: the rows of its matrix, the columns, and the batch.
pub const X: usize = 0;
pub const Y: usize = 1;
pub const Z: usize = 2;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Layer {
    pub dtype: DType,
    /// The side of a block.
    pub side: usize,
    /// X and Y in blocks, and Z.
    pub extents: [usize; 3],
}

impl Layer {
    pub fn new(dtype: DType, side: usize, shape @ [rows, columns]: [usize; 2], batch: usize) -> Result<Self> {
        let has_kernels = matches!(dtype, DType::Float32 | DType::Float16);
        ensure!(has_kernels, TypeMismatch, "sparse weights are float32 or float16, not {dtype}");
        ensure!(
            side == 1 || BLOCK_SIDES.contains(&side),
            InvalidArgument,
            "`block` is {side}, not 1, 4, 8 or 16"
        );
        if !rows.is_multiple_of(side) || !columns.is_multiple_of(side) {
            let message = format!("a matrix of shape {shape:?} does not divide into blocks of {side}×{side}");
            let padded = shape.map(|extent| extent.div_ceil(side).saturating_mul(side));
            return Err(Error::new(Code::ShapeMismatch, message).help(format!("pad it to {padded:?}")));
        }
        element_count(&[rows.max(columns), batch])?;
        Ok(Self { dtype, side, extents: [rows / side, columns / side, batch] })
    }

    /// Rows and columns of elements.
    pub fn shape(&self) -> [usize; 2] {
        [X, Y].map(|axis| self.extents[axis] * self.side)
    }

    /// The values in a block.
    pub fn area(&self) -> usize {
        self.side * self.side
    }

    /// The elements that one 64-bit load takes.
    pub fn lanes(&self, target: &Target) -> usize {
        (size_of::<u64>() / self.dtype.size()).max(target.lanes(self.dtype))
    }
}

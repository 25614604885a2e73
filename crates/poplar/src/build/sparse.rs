//! The host's side of sparse weights: matrices, to and from what a layer's two tensors hold.

use ipusim::{DType, Result, SparseMatrix, ops::SparseTensor};
use ipusim_calls::{Object, Value};
use serde_bytes::ByteBuf;

use super::Building;
use crate::{
    failure::unsound,
    protocol::{Answer, Handle},
};

impl Building {
    pub fn pack_sparse(&self, weights: Handle, entries: &[u8]) -> Result<Answer> {
        let weights = self.sparse(weights)?;
        let (pattern, values) = weights.pack_flat(&matrix(weights.shape(), entries)?)?;
        let mut bytes = Vec::from_iter(pattern.into_iter().flat_map(u16::to_le_bytes));
        bytes.extend_from_slice(values.cast(DType::Float32)?.bytes());
        Ok(Answer::Bytes(ByteBuf::from(bytes)))
    }

    pub fn unpack_sparse(&self, weights: Handle, pattern: &[u8], values: &[u8]) -> Result<Answer> {
        let pattern = numbers(pattern, u16::from_le_bytes);
        let matrix = self.sparse(weights)?.unpack_flat(&pattern, &numbers(values, f32::from_le_bytes))?;
        let words = matrix.entries().iter().flat_map(|&(row, column, value)| [row, column, value.to_bits()]);
        Ok(Answer::Bytes(ByteBuf::from(Vec::from_iter(words.flat_map(u32::to_le_bytes)))))
    }

    fn sparse(&self, handle: Handle) -> Result<&SparseTensor> {
        match self.replicas[0].slots.get(handle)? {
            Value::Object(object) if let Object::Sparse(weights) = &**object => Ok(weights),
            _ => Err(unsound("there are no such sparse weights")),
        }
    }
}

/// The matrix whose entries have a row, a column and a float each, in 32 bits.
pub fn matrix(shape: [usize; 2], entries: &[u8]) -> Result<SparseMatrix> {
    let words = numbers(entries, u32::from_le_bytes);
    let entries =
        words.as_chunks::<3>().0.iter().map(|&[row, column, bits]| (row, column, f32::from_bits(bits)));
    SparseMatrix::new(shape, entries.collect())
}

fn numbers<T, const BYTES: usize>(bytes: &[u8], read: fn([u8; BYTES]) -> T) -> Vec<T> {
    bytes.as_chunks::<BYTES>().0.iter().map(|&number| read(number)).collect()
}

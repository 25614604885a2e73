//! Dense operands as the kernels take them.
//!
//! The matrix unit takes a block's side of elements for each sample. So an operand of shape `[lines · side, Z]` is
//! *grouped* as `[lines, Z, side]`. With a side of 1, that changes nothing.

use ipusim_core::{Array, Code, Error, Result};
use ipusim_graph::{Layout, Op, Tensor, concat};

use super::layer::{Layer, Z};

/// A dense operand that suits its layer.
#[derive(Clone, Copy)]
pub struct Operand<'a> {
    pub name: &'static str,
    tensor: &'a Tensor,
}

/// A tensor, and each tile's part of it.
pub struct Slices {
    pub tensor: Tensor,
    pub layout: Layout,
}

impl<'a> Operand<'a> {
    /// Checks an operand that must lie along `axis` of `layer`.
    pub fn new(layer: &Layer, axis: usize, name: &'static str, tensor: &'a Tensor) -> Result<Self> {
        if tensor.dtype() != layer.dtype {
            let message = format!("`{name}` is {}, but the weights are {}", tensor.dtype(), layer.dtype);
            return Err(Error::new(Code::TypeMismatch, message).help("convert it with `cast`"));
        }
        let shape = [layer.shape()[axis], layer.extents[Z]];
        if tensor.shape() != shape {
            let message = format!("`{name}` has shape {:?}, but the weights need {shape:?}", tensor.shape());
            let line = ["row", "column"][axis];
            return Err(Error::new(Code::ShapeMismatch, message).help(format!(
                "give it a row for each {line} of the weights, and the `batch` of `sparse_input` last"
            )));
        }
        Ok(Self { name, tensor })
    }

    /// The operand in groups of `side`, with zeros up to a batch of `padded`. `home` lays out a grouped shape.
    pub fn grouped(
        self,
        op: &mut Op,
        side: usize,
        padded: usize,
        home: impl FnOnce(&[usize]) -> Layout,
    ) -> Result<Tensor> {
        let dtype = self.tensor.dtype();
        let lines = self.tensor.shape()[0] / side;
        let batch = self.tensor.shape()[1];
        let mut grouped = self.tensor.reshape(&[lines, side, batch])?.transpose(&[0, 2, 1])?;
        let home = home(grouped.shape());
        if op.is_unmapped(&grouped) {
            op.lay_out(&grouped, &home);
        } else if has_the_batch_innermost(op, &grouped)? {
            // Transposing it once is quicker than doing so on each of the tiles that it goes to.
            let regrouped =
                op.temporary(&format!("regrouped {}", self.name), dtype, grouped.shape(), &home)?;
            op.copy(&grouped, &regrouped)?;
            grouped = regrouped;
        }
        if padded == batch {
            return Ok(grouped);
        }
        let zeros = op.named_constant("padding", Array::zeros(dtype, &[lines, padded - batch, side])?)?;
        concat(&[grouped, zeros], 1)
    }
}

/// The first `batch` samples of a grouped result, as a matrix.
pub fn ungrouped(grouped: &Tensor, batch: usize) -> Result<Tensor> {
    let rows = grouped.shape()[0] * grouped.shape()[2];
    grouped.slice(..batch, 1)?.transpose(&[0, 2, 1])?.reshape(&[rows, batch])
}

/// Whether a group's elements lie further apart in memory than two samples do, as far as a corner shows.
fn has_the_batch_innermost(op: &mut Op, grouped: &Tensor) -> Result<bool> {
    if grouped.is_empty() || grouped.shape()[1..].contains(&1) || grouped.is_broadcast() {
        return Ok(false);
    }
    let corner = grouped.index(0)?.slice(..2, 0)?.slice(..2, 1)?;
    let layout = op.layout_of(&corner)?;
    Ok(match layout.span().len() {
        1 => !layout.agrees_with(&Layout::single(corner.len(), layout.span().start)),
        _ => op.layout_of(&corner.index(0)?)?.span().len() > 1,
    })
}

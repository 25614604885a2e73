//! Views that bring the indexed dimensions of a tensor to where a table has its rows.

use ipusim_core::{Result, ensure};
use ipusim_graph::Tensor;

/// `axis` as a dimension of `shape`. A negative one counts from the end.
pub fn dimension(axis: isize, shape: &[usize]) -> Result<usize> {
    let rank = shape.len() as isize;
    ensure!((-rank..rank).contains(&axis), ShapeMismatch, "shape {shape:?} has no axis {axis}");
    Ok(axis.rem_euclid(rank) as usize)
}

/// Fails unless `dims`, which the caller knows as `name`, are distinct and below `rank`.
pub fn check_dims(name: &str, dims: &[usize], rank: usize) -> Result<()> {
    for (at, dim) in dims.iter().enumerate() {
        ensure!(*dim < rank, ShapeMismatch, "`{name}` has dimension {dim}, but the rank is {rank}");
        ensure!(!dims[..at].contains(dim), InvalidArgument, "`{name}` has dimension {dim} twice");
    }
    Ok(())
}

/// Fails unless `tensor`, which the caller knows as `name`, has `shape`.
pub fn check_shape(name: &str, tensor: &Tensor, shape: &[usize]) -> Result<()> {
    let actual = tensor.shape();
    ensure!(actual == shape, ShapeMismatch, "`{name}` has shape {actual:?}, but should have {shape:?}");
    Ok(())
}

/// Fails unless `tensor`, which the caller knows as `name`, has the type of the `table` that it is written to.
pub fn check_type(name: &str, tensor: &Tensor, table: &Tensor) -> Result<()> {
    let actual = tensor.dtype();
    let wanted = table.dtype();
    ensure!(actual == wanted, TypeMismatch, "`{name}` is {actual}, but is written to a tensor of {wanted}");
    tensor.check_same_scale(table, "copy")
}

/// The view with dimension `from` moved to position `to`.
pub fn move_dim(tensor: &Tensor, from: usize, to: usize) -> Result<Tensor> {
    let mut order: Vec<usize> = (0..tensor.rank()).filter(|&dim| dim != from).collect();
    order.insert(to, from);
    tensor.transpose(&order)
}

/// The corner of `tensor` that has `shape`.
pub fn crop(tensor: &Tensor, shape: &[usize]) -> Result<Tensor> {
    let mut cuts = shape.iter().enumerate().filter(|&(dim, &extent)| extent != tensor.shape()[dim]);
    cuts.try_fold(tensor.clone(), |corner, (dim, &extent)| corner.slice(..extent, dim))
}

/// `[groups, rows, width]`, from the first `grouped` dimensions, the next `indexed`, and the rest.
pub fn table_shape(shape: &[usize], grouped: usize, indexed: usize) -> [usize; 3] {
    let rest = grouped + indexed;
    [&shape[..grouped], &shape[grouped..rest], &shape[rest..]].map(|dims| dims.iter().product())
}

/// The view of `tensor` in its [`table_shape`].
pub fn as_table(tensor: &Tensor, grouped: usize, indexed: usize) -> Result<Tensor> {
    tensor.reshape(&table_shape(tensor.shape(), grouped, indexed))
}

/// `tensor` as one table, with a row for each entry of `dim`.
pub fn rows_along(tensor: &Tensor, dim: usize) -> Result<Tensor> {
    as_table(&move_dim(tensor, dim, 0)?, 0, 1)
}

/// Undoes [`rows_along`] for rows that came from `dim` of a tensor of `shape`. `batch` takes that dimension's place.
pub fn restore_rows(rows: &Tensor, shape: &[usize], dim: usize, batch: &[usize]) -> Result<Tensor> {
    let [before, _, after] = table_shape(shape, dim, 1);
    let middle = rows.reshape(&[batch.iter().product(), before, after])?.transpose(&[1, 0, 2])?;
    middle.reshape(&[&shape[..dim], batch, &shape[dim + 1..]].concat())
}

/// `tensor` with each line along `dim` as a table of its own, whose rows are single elements.
pub fn lines_along(tensor: &Tensor, dim: usize) -> Result<Tensor> {
    let last = tensor.rank() - 1;
    as_table(&move_dim(tensor, dim, last)?, last, 1)
}

/// Undoes [`lines_along`] for a tensor of `shape`.
pub fn restore_lines(lines: &Tensor, shape: &[usize], dim: usize) -> Result<Tensor> {
    let [before, extent, after] = table_shape(shape, dim, 1);
    lines.reshape(&[before, after, extent])?.transpose(&[0, 2, 1])?.reshape(shape)
}

/// The corner of `data` whose lines along `dim` have elements of `indices`.
pub fn indexed_lines(data: &Tensor, indices: &Tensor, dim: usize) -> Result<Tensor> {
    let whole = data.shape();
    let mut corner = indices.shape().to_vec();
    ensure!(
        corner.len() == whole.len()
            && (0..whole.len()).all(|other| other == dim || corner[other] <= whole[other]),
        ShapeMismatch,
        "`indices` of shape {corner:?} must lie within shape {whole:?} on every axis but {dim}"
    );
    corner[dim] = whole[dim];
    lines_along(&crop(data, &corner)?, dim)
}

//! The operands of element-wise ops, and where their result goes.

use ipusim_core::{Code, DType, Error, Result, Scalar, element_count, f16};
use ipusim_graph::{Layout, Op, Tensor};

/// A tensor, or a number that adopts the type of the tensor it meets.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Operand {
    /// A tensor, which is broadcast to the shape of the result.
    Tensor(Tensor),
    /// A number, which becomes vertex state and takes no tensor memory.
    Number(Scalar),
}

impl From<Tensor> for Operand {
    fn from(tensor: Tensor) -> Self {
        Self::Tensor(tensor)
    }
}

impl From<&Tensor> for Operand {
    fn from(tensor: &Tensor) -> Self {
        Self::Tensor(tensor.clone())
    }
}

macro_rules! numbers {
    ($($type:ty),*) => {$(
        impl From<$type> for Operand {
            fn from(number: $type) -> Self {
                Self::Number(number.into())
            }
        }
    )*};
}

numbers!(Scalar, i64, i32, u32, i16, u16, i8, u8, usize, f64, f32, f16, bool);

/// The bits of a number that adopts `dtype`, if it can.
pub(super) fn number_bits(number: Scalar, dtype: DType) -> Result<u32> {
    let remedy = "a number takes the type of the tensor that it meets; `cast` the tensor first";
    number.to_bits(dtype).map_err(|error| error.help(remedy))
}

/// The type that both tensors have.
pub(crate) fn common_type(a: &Tensor, b: &Tensor) -> Result<DType> {
    same_type(a.dtype(), b.dtype())
}

pub(super) fn same_type(a: DType, b: DType) -> Result<DType> {
    if a == b {
        return Ok(a);
    }
    Err(Error::new(Code::TypeMismatch, format!("the operands are {a} and {b}")).help("`cast` one of them"))
}

/// The shape that NumPy's rule stretches all of `shapes` to.
pub(super) fn broadcast_shape<'a>(mut shapes: impl Iterator<Item = &'a [usize]>) -> Result<Vec<usize>> {
    shapes.try_fold(Vec::new(), |common, shape| common_shape(&common, shape))
}

/// The shape that NumPy's rule stretches both to.
pub(crate) fn common_shape(a: &[usize], b: &[usize]) -> Result<Vec<usize>> {
    let (mut shape, shorter) = if a.len() < b.len() { (b.to_vec(), a) } else { (a.to_vec(), b) };
    for (extent, &other) in shape.iter_mut().rev().zip(shorter.iter().rev()) {
        if *extent == 1 {
            *extent = other;
        } else if other != 1 && other != *extent {
            return Err(Error::new(Code::ShapeMismatch, format!("shapes {a:?} and {b:?} do not broadcast"))
                .help("counting from the last dimension, extents must be equal or 1"));
        }
    }
    element_count(&shape)?;
    Ok(shape)
}

/// The layout in which to work on operands of one shape: that of the first which is mapped and not
/// broadcast, so that it need not move. Operands with no tiles yet take it too.
pub(super) fn working_layout(op: &mut Op, operands: &[&Tensor]) -> Result<Layout> {
    follow_leader(op, operands, |op, leader, _| op.layout_of(leader))
}

/// As [`working_layout`], for a new tensor, which is spread out if it would crowd a tile.
pub(crate) fn result_layout(op: &mut Op, operands: &[&Tensor]) -> Result<Layout> {
    follow_leader(op, operands, |op, leader, dtype| op.layout_beside(leader, dtype))
}

fn follow_leader(
    op: &mut Op,
    operands: &[&Tensor],
    follow: fn(&mut Op, &Tensor, DType) -> Result<Layout>,
) -> Result<Layout> {
    let dtypes = operands.iter().map(|tensor| tensor.dtype());
    let widest = dtypes.max_by_key(|dtype| dtype.size()).expect("there is an operand");
    let layout = match operands.iter().find(|tensor| !tensor.is_broadcast() && !op.is_unmapped(tensor)) {
        Some(leader) => follow(op, leader, widest)?,
        None => Layout::spread(operands[0].len(), widest, op.tiles()),
    };
    for operand in operands {
        op.lay_out(operand, &layout);
    }
    Ok(layout)
}

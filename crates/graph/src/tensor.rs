//! Tensors: views of variables.

use std::{
    fmt,
    ops::{Bound, RangeBounds},
    sync::atomic::{AtomicU64, Ordering},
};

use ipusim_core::{Code, DType, Encoding, Error, Result, bail, element_count, ensure};
use smallvec::SmallVec;

use crate::{
    Layout,
    layout::Placement,
    nest::{Match, Nest, Table},
    view::{Element, Move, View},
};

/// The number of a variable in its graph.
pub(crate) type VariableId = usize;

/// Each unstored tensor counts as a graph of its own, numbered from here on.
const FIRST_UNSTORED: u64 = 1 << 63;

type Shape = SmallVec<[usize; 4]>;

/// A dimension of a new view, and what a step along it adds to the position in the old one.
#[derive(Clone, Copy)]
struct Axis {
    extent: usize,
    stride: i64,
}

/// What multiplies the values of 8-bit floats.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Scale {
    /// Two to this power.
    Fixed(i8),
    /// What an element of a variable says at run time. That decides the format too.
    Stored { variable: u32, index: u32 },
}

/// A view of elements of a graph's variables. Making one moves no data, and clones are cheap.
#[derive(Clone)]
pub struct Tensor {
    graph: u64,
    dtype: DType,
    scale: Scale,
    shape: Shape,
    view: View,
}

impl Tensor {
    /// The view of a whole variable.
    pub(crate) fn whole(graph: u64, variable: VariableId, dtype: DType, shape: &[usize]) -> Self {
        Self {
            graph,
            dtype,
            scale: Scale::Fixed(0),
            shape: shape.into(),
            view: View::whole(variable, shape.iter().product()),
        }
    }

    /// A tensor that is in no graph's memory: the result of an op inside `fuse`.
    #[doc(hidden)]
    pub fn unstored(dtype: DType, shape: &[usize]) -> Self {
        static NEXT_ID: AtomicU64 = AtomicU64::new(FIRST_UNSTORED);
        Self::whole(NEXT_ID.fetch_add(1, Ordering::Relaxed), 0, dtype, shape)
    }

    /// The number that an unstored tensor shares with its views alone.
    #[doc(hidden)]
    pub fn unstored_id(&self) -> Option<u64> {
        (self.graph >= FIRST_UNSTORED).then_some(self.graph)
    }

    /// The element type.
    pub fn dtype(&self) -> DType {
        self.dtype
    }

    /// The power of two that multiplies the values of 8-bit floats. For any other type it is 0.
    pub fn scale(&self) -> i32 {
        if let Scale::Fixed(scale) = self.scale { scale.into() } else { 0 }
    }

    /// The same 8-bit floats, standing for their values times `2^scale`. A scale is from -32 to 31.
    pub fn with_scale(&self, scale: i32) -> Result<Self> {
        Encoding::new(self.dtype, scale).map(|_| Self { scale: Scale::Fixed(scale as i8), ..self.clone() })
    }

    /// The same 8-bit floats, with the format and the scale that `metadata` has as they are used.
    #[doc(hidden)]
    pub fn with_metadata(&self, metadata: &Self) -> Result<Self> {
        let is_sound =
            self.dtype.is_float8() && metadata.dtype == DType::Uint8 && metadata.graph == self.graph;
        let Some((variable, part)) = metadata.parts().next().filter(|_| is_sound && metadata.len() == 1)
        else {
            bail!(InvalidArgument, "8-bit floats take one byte of their own graph as metadata");
        };
        let scale = Scale::Stored { variable: variable as u32, index: part.origin.index as u32 };
        Ok(Self { scale, ..self.clone() })
    }

    /// The tensor itself, or the bits of 8-bit floats, which is how the library's vertices take those.
    #[doc(hidden)]
    pub fn float8_as_bytes(&self) -> Self {
        let dtype = if self.dtype.is_float8() { DType::Uint8 } else { self.dtype };
        Self { dtype, scale: Scale::Fixed(0), ..self.clone() }
    }

    /// The same bits as the type of `other`, at its scale.
    #[doc(hidden)]
    pub fn reinterpret_like(&self, other: &Self) -> Result<Self> {
        Ok(Self { scale: other.scale, ..self.reinterpret(other.dtype)? })
    }

    /// Whether its values are just those of its elements.
    #[doc(hidden)]
    pub fn is_unscaled(&self) -> bool {
        self.scale == Scale::Fixed(0)
    }

    /// Checks that bits mean the same in both, for a call that would `verb` them.
    #[doc(hidden)]
    pub fn check_same_scale(&self, other: &Self, verb: &str) -> Result<()> {
        match (self.scale, other.scale) {
            (Scale::Fixed(own), Scale::Fixed(others)) if own != others => Err(Error::new(
                Code::TypeMismatch,
                format!("cannot {verb} 8-bit floats of scales {own} and {others}"),
            )
            .help("convert one with `cast`, or say what its bits mean with `with_scale`")),
            // Whoever stores metadata moves it too.
            _ => Ok(()),
        }
    }

    pub(crate) fn scaling(&self) -> Scale {
        self.scale
    }

    /// The extent of each dimension.
    pub fn shape(&self) -> &[usize] {
        &self.shape
    }

    /// The number of dimensions.
    pub fn rank(&self) -> usize {
        self.shape.len()
    }

    /// The number of elements.
    pub fn len(&self) -> usize {
        self.shape.iter().product()
    }

    /// Whether there are no elements.
    pub fn is_empty(&self) -> bool {
        self.shape.contains(&0)
    }

    /// Entry `index` of the first dimension, with one dimension fewer.
    pub fn index(&self, index: usize) -> Result<Self> {
        let extent = self.extent(0)?;
        ensure!(index < extent, OutOfBounds, "index {index} is outside shape {:?}", self.shape);
        Ok(Self { shape: self.shape[1..].into(), ..self.step(index, 1, 1, 0)? })
    }

    /// The entries of `dim` in `range`.
    pub fn slice(&self, range: impl RangeBounds<usize>, dim: usize) -> Result<Self> {
        let extent = self.extent(dim)?;
        let begin = match range.start_bound() {
            Bound::Included(&first) => first,
            Bound::Excluded(&before) => before.saturating_add(1),
            Bound::Unbounded => 0,
        };
        let end = match range.end_bound() {
            Bound::Included(&last) => last.saturating_add(1),
            Bound::Excluded(&end) => end,
            Bound::Unbounded => extent,
        };
        let shape = self.shape();
        let inside = begin <= end && end <= extent;
        ensure!(inside, OutOfBounds, "{begin}:{end} is not a slice of dimension {dim} of shape {shape:?}");
        self.step(begin, end - begin, 1, dim)
    }

    /// `count` entries of `dim`, from `begin` on and `step` apart. The step may be negative.
    pub fn step(&self, begin: usize, count: usize, step: isize, dim: usize) -> Result<Self> {
        let extent = self.extent(dim)?;
        let last = begin as i128 + count.saturating_sub(1) as i128 * step as i128;
        ensure!(
            count == 0 || begin < extent && (0..extent as i128).contains(&last),
            OutOfBounds,
            "entries {begin} to {last} are not all in dimension {dim} of shape {:?}",
            self.shape
        );
        let mut axes = self.axes();
        let stride = axes[dim].stride;
        let first = if count > 0 { begin as i64 * stride } else { 0 };
        if !self.is_empty() && (count == 1 || count > 1 && step == 1) {
            let row_len = extent as i64 * stride;
            let view = self.view.slice(
                self.len() as i64 / row_len,
                row_len,
                first..first + count as i64 * stride,
            )?;
            let mut shape = self.shape.clone();
            shape[dim] = count;
            return Ok(Self { shape, view, ..*self });
        }
        axes[dim] = Axis { extent: count, stride: if count > 1 { stride * step as i64 } else { 0 } };
        self.select(first, &axes)
    }

    /// The same elements, in the same row-major order, in another shape.
    pub fn reshape(&self, shape: &[usize]) -> Result<Self> {
        let fits = element_count(shape)? == self.len();
        ensure!(fits, ShapeMismatch, "cannot reshape {:?} to {shape:?}", self.shape);
        Ok(Self { shape: shape.into(), ..self.clone() })
    }

    /// All elements as a vector.
    pub fn flatten(&self) -> Self {
        Self { shape: [self.len()][..].into(), ..self.clone() }
    }

    /// The view whose dimension `d` is this one's dimension `permutation[d]`.
    pub fn transpose(&self, permutation: &[usize]) -> Result<Self> {
        let sound =
            permutation.len() == self.rank() && (0..self.rank()).all(|dim| permutation.contains(&dim));
        ensure!(sound, ShapeMismatch, "{permutation:?} does not permute the dimensions of {:?}", self.shape);
        let axes = self.axes();
        self.select(0, &permutation.iter().map(|&dim| axes[dim]).collect::<Vec<_>>())
    }

    /// Inserts a dimension of extent 1 before each of `dims`, which count in this view's shape. The rank
    /// itself stands for the end.
    pub fn expand(&self, dims: &[usize]) -> Result<Self> {
        let inside = dims.iter().all(|&dim| dim <= self.rank());
        ensure!(inside, ShapeMismatch, "cannot expand shape {:?} at {dims:?}", self.shape);
        let mut shape = Shape::new();
        for place in 0..=self.rank() {
            shape.extend(dims.iter().filter(|&&dim| dim == place).map(|_| 1));
            shape.extend(self.shape.get(place).copied());
        }
        self.reshape(&shape)
    }

    /// Drops `dims`, whose extents must be 1.
    pub fn squeeze(&self, dims: &[usize]) -> Result<Self> {
        for &dim in dims {
            let unit = self.extent(dim)? == 1;
            ensure!(unit, ShapeMismatch, "cannot squeeze dimension {dim} of {:?}: it is not 1", self.shape);
        }
        let kept = (0..self.rank()).filter(|dim| !dims.contains(dim));
        self.reshape(&kept.map(|dim| self.shape[dim]).collect::<Shape>())
    }

    /// The same bits as another type of the same size, with no scale.
    pub fn reinterpret(&self, dtype: DType) -> Result<Self> {
        let fits = dtype.size() == self.dtype.size();
        ensure!(fits, TypeMismatch, "cannot reinterpret {} as {dtype}: their sizes differ", self.dtype);
        Ok(Self { dtype, scale: Scale::Fixed(0), ..self.clone() })
    }

    /// The view `times` times over along `dim`, as `numpy.tile` repeats it.
    pub fn broadcast(&self, times: usize, dim: usize) -> Result<Self> {
        let mut shape = self.shape.clone();
        let extent = self.extent(dim)?;
        shape[dim] = extent.saturating_mul(times);
        let mut axes = self.axes();
        axes.insert(dim, Axis { extent: times, stride: 0 });
        self.select(0, &axes)?.reshape(&shape)
    }

    /// The view stretched to `shape` by NumPy's broadcasting rule.
    pub fn broadcast_to(&self, shape: &[usize]) -> Result<Self> {
        let mut pairs = self.shape.iter().rev().zip(shape.iter().rev());
        let fits = self.rank() <= shape.len() && pairs.all(|(&from, &to)| from == to || from == 1);
        ensure!(fits, ShapeMismatch, "cannot broadcast {:?} to {shape:?}", self.shape);
        let added = std::iter::repeat_n(Axis { extent: 1, stride: 0 }, shape.len() - self.rank());
        let stretch =
            |(own, &extent): (Axis, _)| if own.extent == extent { own } else { Axis { extent, stride: 0 } };
        let axes = added.chain(self.axes()).zip(shape).map(stretch);
        self.select(0, &axes.collect::<Vec<_>>())
    }

    /// Whether a broadcast makes some element appear more than once.
    #[doc(hidden)]
    pub fn is_broadcast(&self) -> bool {
        self.elements().entries().iter().any(|part| part.repeats(Element::index))
    }

    /// Whether both are views of the same elements in the same order.
    #[doc(hidden)]
    pub fn is_same_view(&self, other: &Self) -> bool {
        self.graph == other.graph
            && (std::ptr::eq(self.elements(), other.elements()) || self.elements() == other.elements())
    }

    pub(crate) fn graph(&self) -> u64 {
        self.graph
    }

    /// From a row-major position to a variable and an index in it.
    pub(crate) fn elements(&self) -> &Table<Element> {
        self.view.table()
    }

    /// The parts of the view, each with its variable.
    pub(crate) fn parts(&self) -> impl Iterator<Item = (VariableId, &Nest<Element>)> {
        self.elements().entries().iter().map(|part| (part.origin.variable as usize, part))
    }

    /// The indices that each part has of its variable.
    pub(crate) fn indices(&self) -> impl Iterator<Item = (VariableId, Nest<i64>)> {
        self.parts().map(|(id, part)| (id, part.map(Element::index)))
    }

    /// The variables that it views, perhaps with repeats.
    pub(crate) fn variables(&self) -> impl Iterator<Item = VariableId> {
        self.parts().map(|(id, _)| id)
    }

    /// The same view of other variables, each of which is as long as the one that it replaces.
    pub(crate) fn renumbered(&self, number: impl Fn(VariableId) -> VariableId) -> Result<Self> {
        let parts = self.parts().map(|(id, part)| {
            let mut part = part.clone();
            part.origin.variable = number(id) as i64;
            part
        });
        Ok(Self { shape: self.shape.clone(), view: View::listed(parts.collect())?, ..*self })
    }

    /// The variable whose first elements it views, in their own order.
    pub(crate) fn prefix_of(&self) -> Option<VariableId> {
        let [part] = self.elements().entries() else { return None };
        let in_order = part.origin.index == 0 && part.dims.iter().all(|dim| dim.stride == Element::NEXT);
        in_order.then_some(part.origin.variable as usize)
    }

    /// Turns placements of the view's positions into placements of its variables' indices.
    pub(crate) fn place_variables(
        &self,
        placements: &[Nest<Placement>],
        mut visit: impl FnMut(VariableId, Nest<Placement>),
    ) {
        for nest in placements {
            self.elements().lookup(nest, Placement::position, |found| {
                let placed = found.map(|Match { query, entry }| Placement { position: entry.index, ..query });
                visit(found.origin.entry.variable as usize, placed);
            });
        }
    }

    /// The converse: visits the placements of the view's positions, given the layout of each variable.
    pub(crate) fn locate<'a>(
        &self,
        layout: impl Fn(VariableId) -> &'a Layout,
        mut visit: impl FnMut(VariableId, Nest<Placement>),
    ) {
        for (id, part) in self.parts() {
            layout(id).table().lookup(part, Element::index, |found| {
                visit(
                    id,
                    found.map(|Match { query, entry }| Placement { position: query.position, ..entry }),
                );
            });
        }
    }

    fn extent(&self, dim: usize) -> Result<usize> {
        ensure!(dim < self.rank(), ShapeMismatch, "shape {:?} has no dimension {dim}", self.shape);
        Ok(self.shape[dim])
    }

    fn axes(&self) -> SmallVec<[Axis; 4]> {
        let stride = |dim: usize| self.shape[dim + 1..].iter().product::<usize>() as i64;
        self.shape.iter().enumerate().map(|(dim, &extent)| Axis { extent, stride: stride(dim) }).collect()
    }

    /// The view that starts at position `first` of this one, and goes on along `axes`.
    fn select(&self, first: i64, axes: &[Axis]) -> Result<Self> {
        let shape: Shape = axes.iter().map(|axis| axis.extent).collect();
        let moves = (element_count(&shape)? > 0).then(|| {
            axes.iter().rev().fold(Nest::point(Move { before: first, after: 0 }), |inner, axis| {
                let stride = Move { before: axis.stride, after: inner.size() as i64 };
                inner.repeat(axis.extent as i64, stride)
            })
        });
        Ok(Self { shape, view: self.view.select(moves)?, ..*self })
    }
}

/// Joins views along `dim`. They must agree in type and in every other dimension.
pub fn concat(tensors: &[Tensor], dim: usize) -> Result<Tensor> {
    ensure!(!tensors.is_empty(), InvalidArgument, "`concat` needs at least one tensor");
    let first = &tensors[0];
    first.extent(dim)?;
    for other in tensors {
        ensure!(other.unstored_id().is_none(), InvalidArgument, "`concat` cannot join results inside `fuse`");
        ensure!(
            other.graph == first.graph,
            InvalidArgument,
            "cannot concatenate tensors of different graphs"
        );
        ensure!(
            other.dtype == first.dtype,
            TypeMismatch,
            "cannot concatenate {} and {}",
            first.dtype,
            other.dtype
        );
        first.check_same_scale(other, "concatenate")?;
        let agree = other.rank() == first.rank()
            && (0..first.rank()).all(|axis| axis == dim || other.shape[axis] == first.shape[axis]);
        ensure!(
            agree,
            ShapeMismatch,
            "cannot concatenate {:?} and {:?} along dimension {dim}",
            first.shape,
            other.shape
        );
    }
    let mut shape = first.shape.clone();
    shape[dim] = tensors.iter().map(|tensor| tensor.shape[dim]).sum();
    element_count(&shape)?;
    // The dimensions before `dim` make the rows of a matrix, and the rest its columns.
    let rows = shape[..dim].iter().product::<usize>() as i64;
    let filled = tensors.iter().filter(|tensor| !tensor.is_empty());
    let views: SmallVec<[_; 4]> = filled.map(|tensor| (&tensor.view, tensor.len() as i64 / rows)).collect();
    Ok(Tensor { shape, view: View::join(rows, &views)?, ..*first })
}

impl fmt::Debug for Tensor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Tensor({}, {:?})", self.dtype, self.shape)
    }
}

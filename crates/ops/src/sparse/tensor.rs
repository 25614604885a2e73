//! Sparse weights in a graph.

use std::{fmt, sync::Arc};

use ipusim_core::{Code, DType, Error, Result, ensure};
use ipusim_graph::{Graph, Layout, Op, Tensor, concat};

use super::{
    SparseOptions, Sparsity, blocks,
    dynamic::{Buckets, META_INFO, Search},
    layer::{Layer, Z},
    static_::Bands,
};
use crate::dense::estimate::check_proportion;

/// A sparse matrix on the device: values spread over the tiles, and a pattern that says where they belong. Clones are
/// cheap.
#[derive(Clone)]
pub struct SparseTensor {
    values: Tensor,
    pub(super) pattern: Arc<Pattern>,
}

/// What weights share with their gradients.
pub(super) struct Pattern {
    pub name: String,
    pub layer: Layer,
    /// The fixed capacity, if there is one.
    pub max_density: Option<f64>,
    pub storage: Storage,
}

pub(super) enum Storage {
    Dynamic(Box<Buckets>),
    Static(Bands),
}

pub(super) const VALUES: &str = "values";

/// The name in the graph of one of a sparse input's or output's tensors.
pub(super) fn part_name(name: &str, part: &str) -> String {
    format!("{name}.{part}")
}

/// Streams sparse weights to the device, planned for dense operands with this `batch`. Give them their matrix
/// with `Engine::write_sparse`.
#[track_caller]
pub fn sparse_input(
    graph: &mut Graph,
    name: &str,
    dtype: DType,
    batch: usize,
    sparsity: Sparsity,
    options: &SparseOptions,
) -> Result<SparseTensor> {
    ipusim_graph::op(graph, "sparse_input", |op| {
        assemble(op, name, dtype, batch, sparsity, options, |op, part, dtype, shape, layout| {
            let tensor = op.input(&part_name(name, part), dtype, shape)?;
            op.lay_out(&tensor, layout);
            Ok(tensor)
        })
    })
}

/// Sparse weights that hold nothing yet, laid out as [`sparse_input`] would lay them out. Copy to their
/// [`values`](SparseTensor::values) and, unless it is static, their [`pattern`](SparseTensor::pattern).
#[track_caller]
pub fn sparse_variable(
    graph: &mut Graph,
    name: &str,
    dtype: DType,
    batch: usize,
    sparsity: Sparsity,
    options: &SparseOptions,
) -> Result<SparseTensor> {
    ipusim_graph::op(graph, "sparse_variable", |op| {
        assemble(op, name, dtype, batch, sparsity, options, |op, part, dtype, shape, layout| {
            op.laid_out_variable(&part_name(name, part), dtype, shape, layout)
        })
    })
}

/// Dense tensors seen as the [`pattern`](SparseTensor::pattern) and the [`values`](SparseTensor::values) of weights
/// with this plan. The values may have any shape, and a scalar stands for them all.
#[track_caller]
pub fn sparse_view(
    graph: &mut Graph,
    pattern: &Tensor,
    values: &Tensor,
    batch: usize,
    sparsity: Sparsity,
    options: &SparseOptions,
) -> Result<SparseTensor> {
    ipusim_graph::op(graph, "sparse_view", |op| {
        ensure!(
            pattern.dtype() == DType::Uint16,
            TypeMismatch,
            "a pattern is uint16, not {}",
            pattern.dtype()
        );
        let misfit = |what: &str, len: usize| {
            Error::new(
                Code::ShapeMismatch,
                format!("{len} elements are not the {what} of these sparse weights"),
            )
            .help("use the shape, the batch, the density, the options and the tiles that they were made with")
        };
        let mut rest = pattern.flatten();
        let view = assemble(op, "view", values.dtype(), batch, sparsity, options, |_, part, _, shape, _| {
            let len: usize = shape.iter().product();
            match part {
                VALUES if values.rank() == 0 => values.broadcast_to(shape),
                VALUES => values.reshape(shape).map_err(|_| misfit("values", values.len())),
                _ => {
                    let first = rest.slice(..len, 0).map_err(|_| misfit("pattern", pattern.len()))?;
                    rest = rest.slice(len.., 0)?;
                    first.reshape(shape)
                }
            }
        })?;
        if rest.is_empty() { Ok(view) } else { Err(misfit("pattern", pattern.len())) }
    })
}

/// Plans weights, whose parts come from `part`. That is given the name, the type, the shape and the home of each.
fn assemble(
    op: &mut Op,
    name: &str,
    dtype: DType,
    batch: usize,
    sparsity: Sparsity,
    options: &SparseOptions,
    mut part: impl FnMut(&mut Op, &str, DType, &[usize], &Layout) -> Result<Tensor>,
) -> Result<SparseTensor> {
    let layer = Layer::new(dtype, options.block, sparsity.shape(), batch)?;
    check_proportion(options.available_memory_proportion)?;
    let (storage, values, max_density) = match sparsity {
        Sparsity::Of(matrix) if options.r#static => {
            let bands = Bands::new(op, layer, blocks::places(matrix, layer.side), options)?;
            let values = part(op, VALUES, dtype, &[bands.home.tensor_len()], &bands.home)?;
            (Storage::Static(bands), values, None)
        }
        Sparsity::AtMost { .. } if options.r#static => {
            return Err(Error::new(
                Code::InvalidArgument,
                "a static pattern is compiled in, so it has no `max_density`",
            )
            .help("give the pattern itself, or leave out `static`"));
        }
        Sparsity::Of(matrix) => {
            let plan = Search::new(op, layer, options).for_pattern(&blocks::places(matrix, layer.side))?;
            let (buckets, values) = Buckets::new(op, plan, VALUES, part)?;
            (Storage::Dynamic(buckets.into()), values, None)
        }
        Sparsity::AtMost { max_density, .. } => {
            let sound = (0.0..=1.0).contains(&max_density);
            ensure!(sound, InvalidArgument, "`max_density` is {max_density}, not from 0 to 1");
            let plan = Search::new(op, layer, options).for_any_pattern(most_entries(&layer, max_density))?;
            let (buckets, values) = Buckets::new(op, plan, VALUES, part)?;
            (Storage::Dynamic(buckets.into()), values, Some(max_density))
        }
    };
    op.record_plan(&storage);
    Ok(SparseTensor {
        values,
        pattern: Arc::new(Pattern { name: name.to_owned(), layer, max_density, storage }),
    })
}

pub(super) fn most_entries(layer: &Layer, max_density: f64) -> usize {
    let [rows, columns, _] = layer.extents;
    // 0.29 of 100 is 29, though not in floating point.
    (rows as f64 * columns as f64 * max_density * (1.0 + 4.0 * f64::EPSILON)) as usize
}

/// Streams a sparse tensor to the host. Fetch its matrix with `Engine::read_sparse`.
#[track_caller]
pub fn sparse_output(graph: &mut Graph, name: &str, tensor: &SparseTensor) -> Result<()> {
    ipusim_graph::op(graph, "sparse_output", |op| {
        op.output(&part_name(name, VALUES), &tensor.values)?;
        match tensor.storage() {
            Storage::Dynamic(buckets) => op.output(&part_name(name, META_INFO[0]), &buckets.meta_info[0]),
            Storage::Static(_) => Ok(()),
        }
    })
}

impl SparseTensor {
    /// Rows and columns.
    pub fn shape(&self) -> [usize; 2] {
        self.layer().shape()
    }

    /// The type of the values.
    pub fn dtype(&self) -> DType {
        self.values.dtype()
    }

    /// The batch that it was planned for.
    pub fn batch(&self) -> usize {
        self.layer().extents[Z]
    }

    /// The stored values: a row for each bucket, which is filled up with zeros, or one vector if the pattern is static.
    /// Weights and their gradients are laid out alike, so an optimiser's update is element-wise on these.
    pub fn values(&self) -> &Tensor {
        &self.values
    }

    /// All that says where the values belong, as one `uint16` vector: the meta-info, and then the overflow record.
    /// Its contents follow the plan, so they may change between releases. A static pattern has none.
    pub fn pattern(&self) -> Result<Tensor> {
        let Storage::Dynamic(buckets) = self.storage() else {
            let message =
                format!("the pattern of `{}` is compiled in, so it is no tensor", self.pattern.name);
            return Err(Error::new(Code::InvalidArgument, message).help("use its `values` alone"));
        };
        concat(&Vec::from_iter(buckets.meta_info.iter().chain([&buckets.overflow]).map(Tensor::flatten)), 0)
    }

    /// The same pattern with other `values`, which have the type and shape of its own.
    pub fn with_values(&self, values: &Tensor) -> Result<Self> {
        let given = values.dtype();
        let wanted = self.dtype();
        ensure!(given == wanted, TypeMismatch, "the sparse tensor's values are {wanted}, not {given}");
        let given = values.shape();
        let wanted = self.values.shape();
        ensure!(
            given == wanted,
            ShapeMismatch,
            "the sparse tensor's values have shape {wanted:?}, not {given:?}"
        );
        Ok(Self { values: values.clone(), pattern: self.pattern.clone() })
    }

    pub(super) fn layer(&self) -> &Layer {
        &self.pattern.layer
    }

    pub(super) fn storage(&self) -> &Storage {
        &self.pattern.storage
    }
}

impl fmt::Debug for SparseTensor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "sparse {}{:?} ({})", self.dtype(), self.shape(), self.storage())
    }
}

/// The plan.
impl fmt::Display for Storage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Dynamic(buckets) => write!(f, "{}", buckets.plan),
            Self::Static(bands) => write!(f, "{bands}"),
        }
    }
}

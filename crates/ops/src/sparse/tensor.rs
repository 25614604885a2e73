//! Sparse weights in a graph, and their way to and from the host.

use std::{fmt, sync::Arc};

use ipusim_codelets::sparse::{bucket::Listing, overflow_record};
use ipusim_core::{Array, Code, DType, Error, Result, SparseMatrix, Target, element_count, ensure};
use ipusim_graph::{Cut, Graph, Grid, Layout, Op, Tensor, concat};

use super::{
    partitioner,
    plan::{Layer, Plan, X, Y, Z},
    planner::Planner,
};

/// Which patterns a sparse input must have room for.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Sparsity<'a> {
    /// That of this matrix. Buckets are no larger than it needs.
    Of(&'a SparseMatrix),
    /// Any that is no denser than this. The compiled program does not depend on the pattern.
    AtMost {
        /// Rows and columns.
        shape: [usize; 2],
        /// The share of positions that may be stored, from 0 to 1.
        max_density: f64,
    },
}

/// How to plan a sparse layer.
#[derive(Clone, Debug, PartialEq)]
#[must_use]
pub struct SparseOptions {
    available_memory_proportion: f64,
    shared_buckets: bool,
}

impl Default for SparseOptions {
    fn default() -> Self {
        Self { available_memory_proportion: 0.6, shared_buckets: true }
    }
}

impl SparseOptions {
    /// The share of each tile's memory that the plan aims to stay within. The default is 0.6.
    pub fn available_memory_proportion(self, available_memory_proportion: f64) -> Self {
        Self { available_memory_proportion, ..self }
    }

    /// Whether [`sparse_grad_a`](super::sparse_grad_a) reads the forward meta-info, as it does by default.
    /// Meta-info of its own takes more memory, and can be faster when rows are short.
    pub fn shared_buckets(self, shared_buckets: bool) -> Self {
        Self { shared_buckets, ..self }
    }
}

/// A sparse matrix on the device: a bucket of values on each tile, and a pattern that says where they belong.
/// Clones are cheap.
#[derive(Clone)]
pub struct SparseTensor {
    pub(super) values: Tensor,
    pub(super) pattern: Arc<Pattern>,
}

/// What weights share with their gradients.
pub(super) struct Pattern {
    name: String,
    target: Target,
    /// The fixed capacity, if there is one.
    max_density: Option<f64>,
    pub plan: Plan,
    pub grid: Grid,
    /// One for each of the layer's listings, with a row for each bucket.
    pub meta_info: Vec<Tensor>,
    pub overflow: Tensor,
}

const VALUES: &str = "values";
const META_INFO: [&str; 2] = ["meta_info", "grad_a_meta_info"];
const OVERFLOW: &str = "overflow";

/// The name in the graph of one of a sparse input's or output's tensors.
fn part_name(name: &str, part: &str) -> String {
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
        let plan = choose_plan(op, dtype, batch, sparsity, options)?;
        assemble(op, name, plan, |op, part, dtype, shape, layout| {
            let tensor = op.input(&part_name(name, part), dtype, shape)?;
            op.lay_out(&tensor, layout);
            Ok(tensor)
        })
    })
}

/// Sparse weights that hold nothing yet, laid out as [`sparse_input`] would lay them out. Copy to their
/// [`values`](SparseTensor::values) and their [`pattern`](SparseTensor::pattern).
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
        let plan = choose_plan(op, dtype, batch, sparsity, options)?;
        assemble(op, name, plan, |op, part, dtype, shape, layout| {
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
        let plan = choose_plan(op, values.dtype(), batch, sparsity, options)?;
        let misfit = |what: &str, len: usize| {
            Error::new(
                Code::ShapeMismatch,
                format!("{len} elements are not the {what} of these sparse weights"),
            )
            .help("use the shape, the batch, the density, the options and the tiles that they were made with")
        };
        let mut rest = pattern.flatten();
        let view = assemble(op, "view", plan, |_, part, _, shape, _| {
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

/// Weights whose parts come from `part`, which is given the name, the type, the shape and the home of each.
fn assemble(
    op: &mut Op,
    name: &str,
    (plan, max_density): (Plan, Option<f64>),
    mut part: impl FnMut(&mut Op, &str, DType, &[usize], &Layout) -> Result<Tensor>,
) -> Result<SparseTensor> {
    op.record_plan(plan);
    let Plan { layer, partition, capacity } = plan;
    let first_tile = op.tiles().start;
    let buckets = partition.buckets();
    let mut bucket_part = |name, dtype, width| {
        let layout = Layout::linear(buckets * width, first_tile..first_tile + buckets, width);
        part(op, name, dtype, &[buckets, width], &layout)
    };
    let values = bucket_part(VALUES, layer.dtype, capacity.values)?;
    let meta_info = (layer.listings().iter().zip(META_INFO))
        .map(|(&listing, name)| bucket_part(name, DType::Uint16, capacity.words(listing)))
        .collect::<Result<_>>()?;
    let words = overflow_record([partition.parts[X], partition.parts[Y]], []).len();
    let overflow = part(op, OVERFLOW, DType::Uint16, &[words], &Layout::single(words, first_tile))?;

    let name = name.to_owned();
    let target = op.target().clone();
    let grid = Grid::new(first_tile, &partition.parts);
    let pattern = Pattern { name, target, max_density, plan, grid, meta_info, overflow };
    Ok(SparseTensor { values, pattern: Arc::new(pattern) })
}

fn choose_plan(
    op: &Op,
    dtype: DType,
    batch: usize,
    sparsity: Sparsity,
    options: &SparseOptions,
) -> Result<(Plan, Option<f64>)> {
    ensure!(dtype.is_float(), TypeMismatch, "sparse weights are float32 or float16, not {dtype}");
    let proportion = options.available_memory_proportion;
    crate::dense::estimate::check_proportion(proportion)?;
    let planner = |[rows, columns]: [usize; 2]| {
        element_count(&[rows.max(columns), batch])?;
        let layer = Layer { dtype, extents: [rows, columns, batch], shared_buckets: options.shared_buckets };
        let budget = (proportion * op.target().tile_bytes as f64) as usize;
        Ok::<_, Error>(Planner { target: op.target(), layer, tiles: op.tiles().len(), budget })
    };
    match sparsity {
        Sparsity::Of(matrix) => Ok((planner(matrix.shape())?.for_pattern(matrix)?, None)),
        Sparsity::AtMost { shape, max_density } => {
            let sound = (0.0..=1.0).contains(&max_density);
            ensure!(sound, InvalidArgument, "`max_density` is {max_density}, not from 0 to 1");
            Ok((planner(shape)?.for_any_pattern(most_entries(shape, max_density))?, Some(max_density)))
        }
    }
}

fn most_entries([rows, columns]: [usize; 2], max_density: f64) -> usize {
    // 0.29 of 100 is 29, though not in floating point.
    (rows as f64 * columns as f64 * max_density * (1.0 + 4.0 * f64::EPSILON)) as usize
}

/// Streams a sparse tensor to the host. Fetch its matrix with `Engine::read_sparse`.
#[track_caller]
pub fn sparse_output(graph: &mut Graph, name: &str, tensor: &SparseTensor) -> Result<()> {
    ipusim_graph::op(graph, "sparse_output", |op| {
        op.output(&part_name(name, VALUES), &tensor.values)?;
        op.output(&part_name(name, META_INFO[0]), tensor.pattern.meta_info(Listing::Forward))
    })
}

impl SparseTensor {
    /// Rows and columns.
    pub fn shape(&self) -> [usize; 2] {
        [X, Y].map(|axis| self.pattern.plan.layer.extents[axis])
    }

    /// The type of the values.
    pub fn dtype(&self) -> DType {
        self.values.dtype()
    }

    /// The batch that it was planned for.
    pub fn batch(&self) -> usize {
        self.pattern.plan.layer.extents[Z]
    }

    /// The stored values, with a row for each bucket, which is filled up with zeros. Weights and their gradients
    /// are laid out alike, so an optimiser's update is element-wise on these.
    pub fn values(&self) -> &Tensor {
        &self.values
    }

    /// All that says where the values belong, as one `uint16` vector: the meta-info, and then the overflow record.
    pub fn pattern(&self) -> Result<Tensor> {
        let Pattern { meta_info, overflow, .. } = &*self.pattern;
        concat(&Vec::from_iter(meta_info.iter().chain([overflow]).map(Tensor::flatten)), 0)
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
}

// For the engine and the front ends; no part of the stable API.
#[doc(hidden)]
impl SparseTensor {
    /// Checks the shape, the values and the density of a matrix for the input that this tensor came from.
    pub fn admit(&self, matrix: &SparseMatrix) -> Result<()> {
        let Pattern { name, max_density, .. } = &*self.pattern;
        let given = matrix.shape();
        let wanted = self.shape();
        let entries = matrix.entries().len();
        ensure!(given == wanted, ShapeMismatch, "sparse input `{name}` has shape {wanted:?}, not {given:?}");
        matrix.for_dtype(self.dtype()).map_err(|error| error.context(format!("sparse input `{name}`")))?;
        match max_density.map(|limit| (limit, most_entries(wanted, limit))) {
            Some((limit, most)) if entries > most => {
                let density = matrix.density() as f32;
                let message = format!(
                    "the matrix for `{name}` has {entries} entries, a density of {density}, but a `max_density` \
                     of {limit} allows {most}"
                );
                Err(Error::new(Code::Limit, message).help("raise `max_density`, or prune the matrix"))
            }
            _ => Ok(()),
        }
    }

    /// What to write to which of the graph's inputs, for that input to hold `matrix`.
    pub fn pack(&self, matrix: &SparseMatrix) -> Result<Vec<(String, Array)>> {
        let packed = self.buckets_of(matrix)?;
        let parts = [(VALUES, packed.values), (OVERFLOW, packed.overflow)];
        let parts = parts.into_iter().chain(META_INFO.into_iter().zip(packed.meta_info));
        Ok(parts.map(|(part, array)| (part_name(&self.pattern.name, part), array)).collect())
    }

    /// What its [`pattern`](Self::pattern) and its [`values`](Self::values) hold for `matrix`.
    pub fn pack_flat(&self, matrix: &SparseMatrix) -> Result<(Vec<u16>, Array)> {
        let packed = self.buckets_of(matrix)?;
        let mut pattern = Vec::new();
        for part in packed.meta_info.iter().chain([&packed.overflow]) {
            pattern.extend_from_slice(part.values::<u16>()?);
        }
        Ok((pattern, packed.values))
    }

    /// The reverse of [`pack_flat`](Self::pack_flat).
    pub fn unpack_flat(&self, pattern: &[u16], values: &[f32]) -> Result<SparseMatrix> {
        let given = [pattern.len(), values.len()];
        let wanted = [self.pattern()?.len(), self.values.len()];
        ensure!(
            given == wanted,
            ShapeMismatch,
            "the pattern and the values have {given:?} elements, not {wanted:?}"
        );
        let forward = self.pattern.meta_info(Listing::Forward);
        let meta_info = Array::new(forward.shape(), &pattern[..forward.len()])?;
        partitioner::unpack(&self.pattern.plan, &Array::new(self.values.shape(), values)?, &meta_info)
    }

    fn buckets_of(&self, matrix: &SparseMatrix) -> Result<partitioner::Packed> {
        self.admit(matrix)?;
        let Pattern { name, target, plan, .. } = &*self.pattern;
        partitioner::pack(target, plan, &*matrix.for_dtype(self.dtype())?)?.ok_or_else(|| {
            Error::new(Code::Limit, format!("the buckets of `{name}` were sized to another pattern"))
                .help("give the input a `max_density`, and any pattern within that density will fit")
        })
    }

    /// The matrix of the sparse output `name`, from the graph's outputs as `read` gives them.
    pub fn unpack(&self, name: &str, read: impl Fn(&str) -> Result<Array>) -> Result<SparseMatrix> {
        let [values, meta_info] = [VALUES, META_INFO[0]].map(|part| read(&part_name(name, part)));
        partitioner::unpack(&self.pattern.plan, &values?, &meta_info?)
    }
}

impl fmt::Debug for SparseTensor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "sparse {}{:?} ({})", self.dtype(), self.shape(), self.pattern.plan)
    }
}

impl Pattern {
    pub fn meta_info(&self, listing: Listing) -> &Tensor {
        &self.meta_info[listing as usize]
    }

    /// A row on each tile, for a tensor that has one of this `width` for each bucket.
    pub fn own_bucket(&self, width: usize) -> Layout {
        let [x, y, z] = self.plan.partition.parts;
        let cuts = [X, Y, Z].map(|axis| Cut { dim: axis, axis, size: 1 });
        self.grid.layout(&[x, y, z, width], &cuts)
    }

    /// The id of the region that a tile works on.
    pub fn id_on(&self, tile: usize) -> u32 {
        let [x, y] = [X, Y].map(|axis| self.grid.coordinate(tile, axis));
        (x * self.plan.partition.parts[Y] + y + 1) as u32
    }
}

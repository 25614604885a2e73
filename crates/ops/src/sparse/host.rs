//! A sparse tensor's way to and from the host.

use ipusim_core::{Array, Code, DType, Error, Result, SparseMatrix, ensure};
use ipusim_graph::Tensor;

use super::{
    SparseTensor,
    blocks::{self, Blocks},
    dynamic::META_INFO,
    tensor::{Pattern, Storage, VALUES, most_entries, part_name},
};

// For the engine and the front ends; no part of the stable API.
#[doc(hidden)]
impl SparseTensor {
    /// Checks the shape, the values and the density of a matrix for the input that this tensor came from.
    pub fn admit(&self, matrix: &SparseMatrix) -> Result<()> {
        let Pattern { name, layer, max_density, .. } = &*self.pattern;
        let given = matrix.shape();
        let wanted = self.shape();
        ensure!(given == wanted, ShapeMismatch, "sparse input `{name}` has shape {wanted:?}, not {given:?}");
        matrix.for_dtype(self.dtype()).map_err(|error| error.context(format!("sparse input `{name}`")))?;
        let Some(limit) = *max_density else { return Ok(()) };
        let most = most_entries(layer, limit);
        let stored = blocks::places(matrix, layer.side).len();
        if stored <= most {
            return Ok(());
        }
        let unit = if layer.side == 1 { "entries" } else { "blocks" };
        let density = (stored as f64 / most_entries(layer, 1.0) as f64) as f32;
        let message = format!(
            "the matrix for `{name}` has {stored} {unit}, a density of {density}, but a `max_density` of {limit} \
             allows {most}"
        );
        Err(Error::new(Code::Limit, message).help("raise `max_density`, or prune the matrix"))
    }

    /// What to write to which of the graph's inputs, for that input to hold `matrix`.
    pub fn pack(&self, matrix: &SparseMatrix) -> Result<Vec<(String, Array)>> {
        let Packed { values, pattern } = self.packed(matrix)?;
        let parts = pattern.into_iter().chain([(VALUES, values)]);
        Ok(parts.map(|(part, array)| (part_name(&self.pattern.name, part), array)).collect())
    }

    /// What its [`pattern`](Self::pattern), if it has one, and its [`values`](Self::values) hold for `matrix`.
    pub fn pack_flat(&self, matrix: &SparseMatrix) -> Result<(Vec<u16>, Array)> {
        let packed = self.packed(matrix)?;
        let mut pattern = Vec::new();
        for (_, part) in &packed.pattern {
            pattern.extend_from_slice(part.values::<u16>()?);
        }
        Ok((pattern, packed.values))
    }

    /// The reverse of [`pack_flat`](Self::pack_flat).
    pub fn unpack_flat(&self, pattern: &[u16], values: &[f32]) -> Result<SparseMatrix> {
        let given = [pattern.len(), values.len()];
        let wanted = [self.pattern().map_or(0, |pattern| pattern.len()), self.values().len()];
        ensure!(
            given == wanted,
            ShapeMismatch,
            "the pattern and the values have {given:?} elements, not {wanted:?}"
        );
        self.unpacked(&Array::new(self.values().shape(), values)?, |meta_info| {
            Array::new(meta_info.shape(), &pattern[..meta_info.len()])
        })
    }

    /// The matrix of the sparse output `name`, from the graph's outputs as `read` gives them.
    pub fn unpack(&self, name: &str, read: impl Fn(&str) -> Result<Array>) -> Result<SparseMatrix> {
        self.unpacked(&read(&part_name(name, VALUES))?, |_| read(&part_name(name, META_INFO[0])))
    }

    fn packed(&self, matrix: &SparseMatrix) -> Result<Packed> {
        self.admit(matrix)?;
        let Pattern { name, layer, storage, .. } = &*self.pattern;
        let blocks = Blocks::of(&*matrix.for_dtype(layer.dtype)?, layer.side)?;
        let (values, pattern) = match storage {
            Storage::Dynamic(buckets) => buckets.pack(&blocks)?.ok_or_else(|| {
                Error::new(Code::Limit, format!("the buckets of `{name}` were sized to another pattern"))
                    .help("give the input a `max_density`, and any pattern within that density will fit")
            })?,
            Storage::Static(bands) => (
                bands.pack(&blocks).map_err(|error| error.context(format!("sparse input `{name}`")))?,
                Vec::new(),
            ),
        };
        Ok(Packed { values: Array::new(self.values().shape(), &values)?.cast(layer.dtype)?, pattern })
    }

    /// The matrix that has these `values`. `read` gives the contents of the forward meta-info.
    fn unpacked(&self, values: &Array, read: impl FnOnce(&Tensor) -> Result<Array>) -> Result<SparseMatrix> {
        let foreign =
            || Error::new(Code::ShapeMismatch, "these buckets belong to a sparse tensor with another plan");
        let values = Some(values).filter(|it| it.shape() == self.values().shape()).ok_or_else(foreign)?;
        let values = values.cast(DType::Float32)?;
        let blocks = match self.storage() {
            Storage::Dynamic(buckets) => {
                let tensor = &buckets.meta_info[0];
                let meta_info =
                    Some(read(tensor)?).filter(|it| it.shape() == tensor.shape()).ok_or_else(foreign)?;
                buckets.unpack(values.values()?, meta_info.values()?)?
            }
            Storage::Static(bands) => bands.unpack(values.values()?),
        };
        blocks.to_matrix(self.shape())
    }
}

/// A matrix as the device holds it.
struct Packed {
    values: Array,
    /// Its parts by name, in order.
    pattern: Vec<(&'static str, Array)>,
}

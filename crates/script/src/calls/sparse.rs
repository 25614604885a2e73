//! Sparse weights and the three passes of their layer.

use std::{fmt, sync::Arc};

use allocative::Allocative;
use ipusim::{
    Code, DType, Engine, Error, Result, SparseMatrix,
    ops::{self, SparseOptions, SparseTensor, Sparsity},
};
use ipusim_core::bail;
use starlark::{
    environment::{Methods, MethodsBuilder},
    methods_static, starlark_simple_value,
    values::{NoSerialize, ProvidesStaticType, StarlarkValue, none::NoneOr, starlark_value},
};

use crate::{Data, Input, Output, builder::Builder, toolkit::*};

/// A sparse tensor in a program.
#[derive(Debug, ProvidesStaticType, NoSerialize, Allocative)]
pub(super) struct SparseValue(#[allocative(skip)] SparseTensor);

starlark_simple_value!(SparseValue);
methods_static!(METHODS = methods);

#[starlark_value(type = "sparse_tensor")]
impl<'v> StarlarkValue<'v> for SparseValue {
    fn get_methods() -> Option<&'static Methods> {
        Some(METHODS.methods())
    }
}

impl fmt::Display for SparseValue {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "<sparse tensor {}{:?}>", self.0.dtype(), self.0.shape())
    }
}

impl SparseValue {
    /// Makes this an output of the program.
    pub fn output(&self, builder: &mut Builder, name: &str) -> Result<()> {
        ops::sparse_output(&mut builder.graph, name, &self.0)?;
        let (own_name, tensor) = (name.to_owned(), self.0.clone());
        let read = Box::new(move |engine: &Engine| engine.read_sparse(&own_name, &tensor));
        builder.add_output(Output::Sparse { name: name.to_owned(), read })
    }
}

#[starlark_module]
fn methods(builder: &mut MethodsBuilder) {
    #[starlark(attribute)]
    fn shape(this: &SparseValue) -> anyhow::Result<Vec<usize>> {
        Ok(this.0.shape().into())
    }

    #[starlark(attribute)]
    fn dtype(this: &SparseValue) -> anyhow::Result<String> {
        Ok(this.0.dtype().to_string())
    }

    #[starlark(attribute)]
    fn batch(this: &SparseValue) -> anyhow::Result<usize> {
        Ok(this.0.batch())
    }

    #[starlark(attribute)]
    fn values(this: &SparseValue) -> anyhow::Result<TensorValue> {
        Ok(TensorValue(this.0.values().clone()))
    }

    fn with_values(this: &SparseValue, values: &TensorValue) -> anyhow::Result<SparseValue> {
        Ok(SparseValue(this.0.with_values(values)?))
    }
}

/// What `random_sparse` returns: a matrix that is drawn only if no file is bound.
#[derive(Debug, ProvidesStaticType, NoSerialize, Allocative)]
struct RandomSparse {
    shape: [usize; 2],
    density: f64,
    seed: Option<u64>,
}

starlark_simple_value!(RandomSparse);

#[starlark_value(type = "random_sparse")]
impl<'v> StarlarkValue<'v> for RandomSparse {}

impl fmt::Display for RandomSparse {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("<a random matrix, for the `default` of a sparse input>")
    }
}

/// The matrix of a sparse input: that of its file, or else its default.
fn matrix_for(builder: &Builder, name: &str, default: Option<&RandomSparse>) -> Result<Arc<SparseMatrix>> {
    if builder.settings.dense.contains_key(name) {
        return Err(Error::new(
            Code::TypeMismatch,
            format!("input `{name}` is sparse, but its file is dense"),
        )
        .help("bind a .mtx file, or declare it with `input`"));
    }
    match (builder.settings.sparse.get(name), default) {
        (Some(matrix), _) => Ok(matrix.clone()),
        (None, Some(&RandomSparse { shape, density, seed })) => {
            SparseMatrix::random(shape, density, seed.unwrap_or_else(|| Data::seed_for(name))).map(Arc::new)
        }
        (None, None) => Err(Error::new(Code::Unconnected, format!("sparse input `{name}` has no matrix"))
            .help(format!(
                "bind one with `-i {name}=FILE.mtx`, or declare a `default = random_sparse(shape, density)`"
            ))),
    }
}

#[starlark_module]
pub(super) fn calls(builder: &mut GlobalsBuilder) {
    fn sparse_input(
        name: &str,
        dtype: Named<DType>,
        batch: Size,
        #[starlark(default = NoneOr::None)] max_density: NoneOr<Number>,
        #[starlark(require = named, default = NoneOr::None)] default: NoneOr<&RandomSparse>,
        #[starlark(require = named)] available_memory_proportion: Option<Number>,
        #[starlark(require = named, default = true)] shared_buckets: bool,
        eval: &mut Evaluator,
    ) -> anyhow::Result<SparseValue> {
        let mut options = SparseOptions::default().shared_buckets(shared_buckets);
        if let Some(proportion) = available_memory_proportion {
            options = options.available_memory_proportion(proportion.0.to_f64());
        }
        with_builder(eval, |builder| {
            let matrix = matrix_for(builder, name, default.into_option())?;
            let sparsity = match max_density.into_option() {
                Some(limit) => Sparsity::AtMost { shape: matrix.shape(), max_density: limit.0.to_f64() },
                None => Sparsity::Of(&matrix),
            };
            let weights = ops::sparse_input(&mut builder.graph, name, dtype.0, batch.0, sparsity, &options)?;
            weights.admit(&matrix)?;
            let value = SparseValue(weights.clone());
            let write = Box::new(move |engine: &mut Engine| engine.write_sparse(&weights, &matrix));
            builder.add_input(Input::Sparse { name: name.to_owned(), write })?;
            Ok(value)
        })
    }

    fn random_sparse(
        shape: Dims,
        density: Number,
        seed: Option<Size>,
        eval: &mut Evaluator,
    ) -> anyhow::Result<RandomSparse> {
        with_builder(eval, |_| {
            let Ok(shape) = shape[..].try_into() else {
                bail!(ShapeMismatch, "a sparse matrix has rows and columns, not shape {:?}", shape.0);
            };
            Ok(RandomSparse { shape, density: density.0.to_f64(), seed: seed.map(|seed| seed.0 as u64) })
        })
    }

    fn sparse_matmul(r: &SparseValue, s: &TensorValue, eval: &mut Evaluator) -> anyhow::Result<TensorValue> {
        with_graph(eval, |graph| ops::sparse_matmul(graph, &r.0, s))
    }

    fn sparse_grad_a(
        r: &SparseValue,
        q_grad: &TensorValue,
        eval: &mut Evaluator,
    ) -> anyhow::Result<TensorValue> {
        with_graph(eval, |graph| ops::sparse_grad_a(graph, &r.0, q_grad))
    }

    fn sparse_grad_w(
        r: &SparseValue,
        q_grad: &TensorValue,
        s: &TensorValue,
        eval: &mut Evaluator,
    ) -> anyhow::Result<SparseValue> {
        with_builder(eval, |builder| ops::sparse_grad_w(&mut builder.graph, &r.0, q_grad, s).map(SparseValue))
    }
}

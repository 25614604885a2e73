//! Sparse weights and the three passes of their layer.

use std::sync::Arc;

use ipusim::{
    __internal::bail,
    Code, DType, Error, Result, SparseMatrix, Tensor,
    ops::{self, Planner, SparseOptions, SparseTensor, Sparsity},
};

use super::entry::{calls, options};
use crate::{
    call::Call,
    convert::Dims,
    defaults::RandomSparse,
    program::{Input, Settings},
};

pub(super) fn calls() -> Vec<Call> {
    calls! {
        /// Weights from the Matrix Market file that is bound to `name`, in square blocks of side `block`. With
        /// `max_density`, any pattern up to that density fits. With `static`, the pattern is compiled in.
        fn sparse_input(
            cx, name: String, dtype: DType, batch: usize, max_density: Option<f64> = None,
            #[Named] default: Option<RandomSparse> = None,
            #[Named] r#static: bool = false,
            options: SparseOptions,
        ) -> SparseTensor {
            let matrix = matrix_for(&cx.state().settings, &name, default)?;
            let sparsity = match max_density {
                Some(max_density) => Sparsity::AtMost { shape: matrix.shape(), max_density },
                None => Sparsity::Of(&matrix),
            };
            let weights = ops::sparse_input(&mut cx.graph(), &name, dtype, batch, sparsity, &options.r#static(r#static))?;
            weights.admit(&matrix)?;
            cx.state().add_input(Input::Sparse { name, tensor: weights.clone(), matrix })?;
            Ok(weights)
        }

        /// Weights that hold nothing yet, with room for any pattern up to `max_density`, or else for that of the
        /// matrix `like`.
        fn sparse_variable(
            cx, name: String, dtype: DType, shape: Dims, batch: usize, max_density: Option<f64> = None,
            #[Named] like: Option<RandomSparse> = None,
            #[Named] r#static: bool = false,
            options: SparseOptions,
        ) -> SparseTensor {
            let shape = matrix_shape(&shape)?;
            let like = like.map(|like| like.matrix(&name)).transpose()?;
            let sparsity = match (max_density, &like) {
                (Some(max_density), None) => Sparsity::AtMost { shape, max_density },
                (None, Some(like)) if like.shape() == shape => Sparsity::Of(like),
                (None, Some(like)) => bail!(ShapeMismatch, "`like` has shape {:?}, not {shape:?}", like.shape()),
                _ => bail!(InvalidArgument, "`sparse_variable` takes either `max_density` or `like`"),
            };
            ops::sparse_variable(&mut cx.graph(), &name, dtype, batch, sparsity, &options.r#static(r#static))
        }

        /// Dense tensors, seen as the `pattern` and the `values` of weights that are planned so.
        fn sparse_view(
            cx, pattern: Tensor, values: Tensor, shape: Dims, batch: usize, max_density: f64, options: SparseOptions,
        ) -> SparseTensor {
            let sparsity = Sparsity::AtMost { shape: matrix_shape(&shape)?, max_density };
            ops::sparse_view(&mut cx.graph(), &pattern, &values, batch, sparsity, &options)
        }

        /// A matrix with scattered entries, or full square blocks of them, for the `default` of a sparse input.
        fn random_sparse(
            _, shape: Dims, density: f64, seed: Option<u64> = None, #[Named] block: usize = 1,
        ) -> RandomSparse {
            Ok(RandomSparse::Drawn { shape: matrix_shape(&shape)?, density, seed, block })
        }

        /// `R·S`: `[Y, Z]` gives `[X, Z]`.
        fn sparse_matmul(cx, r: SparseTensor, s: Tensor) -> Tensor {
            ops::sparse_matmul(&mut cx.graph(), &r, &s)
        }

        /// `Rᵀ·dQ`: `[X, Z]` gives `[Y, Z]`.
        fn sparse_grad_a(cx, r: SparseTensor, q_grad: Tensor) -> Tensor {
            ops::sparse_grad_a(&mut cx.graph(), &r, &q_grad)
        }

        /// `dQ·Sᵀ` at the stored entries of `r`.
        fn sparse_grad_w(cx, r: SparseTensor, q_grad: Tensor, s: Tensor) -> SparseTensor {
            ops::sparse_grad_w(&mut cx.graph(), &r, &q_grad, &s)
        }

        /// Its rows and columns, `[X, Y]`.
        attribute shape(_, r: SparseTensor) -> Vec<usize> { Ok(r.shape().into()) }

        /// The element type.
        attribute dtype(_, r: SparseTensor) -> DType { Ok(r.dtype()) }

        /// The batch Z that it is planned for.
        attribute batch(_, r: SparseTensor) -> usize { Ok(r.batch()) }

        /// The stored values, as a dense tensor.
        attribute values(_, r: SparseTensor) -> Tensor { Ok(r.values().clone()) }

        /// Where the values belong, as a `uint16` vector.
        attribute pattern(_, r: SparseTensor) -> Tensor { r.pattern() }

        /// The same pattern with other values.
        method with_values(_, r: SparseTensor, values: Tensor) -> SparseTensor { r.with_values(&values) }
    }
}

options! {
    SparseOptions = fn(
        block: usize = 1,
        planner: Planner = "poplibs",
        available_memory_proportion: f64 = 0.6,
        shared_buckets: bool = true,
        do_grad_a_pass: bool = true,
        do_grad_w_pass: bool = false,
    ) {
        SparseOptions::default()
            .block(block)
            .planner(planner)
            .available_memory_proportion(available_memory_proportion)
            .shared_buckets(shared_buckets)
            .do_grad_a_pass(do_grad_a_pass)
            .do_grad_w_pass(do_grad_w_pass)
    }
}

fn matrix_shape(shape: &[usize]) -> Result<[usize; 2]> {
    match *shape {
        [rows, columns] => Ok([rows, columns]),
        _ => bail!(ShapeMismatch, "a sparse matrix has rows and columns, not shape {shape:?}"),
    }
}

/// The matrix of a sparse input: that of its file, or else its default.
fn matrix_for(settings: &Settings, name: &str, default: Option<RandomSparse>) -> Result<Arc<SparseMatrix>> {
    if settings.dense.contains_key(name) {
        let message = format!("input `{name}` is sparse, but its file is dense");
        return Err(
            Error::new(Code::TypeMismatch, message).help("bind a .mtx file, or declare it with `input`")
        );
    }
    match (settings.sparse.get(name), default) {
        (Some(matrix), _) => Ok(Arc::clone(matrix)),
        (None, Some(random)) => random.matrix(name),
        (None, None) => {
            let remedy = format!(
                "bind one with `-i {name}=FILE.mtx`, or declare a `default = random_sparse(shape, density)`"
            );
            Err(Error::new(Code::Unconnected, format!("sparse input `{name}` has no matrix")).help(remedy))
        }
    }
}

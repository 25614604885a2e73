//! An open simulator of Graphcore's IPU: real values, cycle counts and memory use, with no hardware or SDK.
//!
//! Build a [`Graph`] from [`ops`] or from your own [`Codelet`]s, and run it on an [`Engine`]:
//!
//! ```
//! use ipusim::prelude::*;
//!
//! let mut graph = Graph::new(Target::mk2())?;
//! let x = graph.input("x", DType::Float32, &[2, 2])?;
//! graph.output("y", &x.transpose(&[1, 0])?)?;
//!
//! let mut engine = Engine::new(&graph)?;
//! engine.write("x", Array::new(&[2, 2], &[1.0_f32, 2.0, 3.0, 4.0])?)?;
//! let summary = engine.run()?;
//! assert_eq!(engine.read("y")?.values::<f32>()?, [1.0, 3.0, 2.0, 4.0]);
//! println!("{} cycles on the chip", summary.cycles.device());
//! # Ok::<(), ipusim::Error>(())
//! ```
//!
//! This crate is the stable API. The crates that it is made of, and items hidden from these pages, are not.

mod engine;
mod profiling;
mod sparse;
mod summary;

pub use engine::{Engine, Executable};
pub use ipusim_codelets::library;
pub use ipusim_core::{
    Array, Bool, Code, DType, Element, Error, Float8E4M3Fnuz, Float8E5M2Fnuz, Label, Location, Origin,
    Result, Scalar, SparseMatrix, Target, f16,
};
pub use ipusim_cxx::{CxxCodelets, CxxOptions, add_codelets};
pub use ipusim_graph::{ComputeSet, Graph, Program, RemoteBuffer, Tensor, Vertex, concat};
pub use ipusim_profile::{Cycles, Profile};
#[doc(hidden)]
pub use ipusim_sim::__derive;
pub use ipusim_sim::{
    bench::{Bench, BenchRun},
    choices,
    codelet::{
        Codelet, Compute, Cost, Definition, InOut, Input, Library, List, Output, Setting, Work, Worker,
        capture_codelet_panics,
    },
    engine::{EngineOptions, Observer, Recording, RunOptions, Streams},
    floats::{FloatControls, Overflow},
};
pub use summary::{HostSeconds, MemorySummary, Summary, TargetSummary};

/// Operations that plan their own layout over the tiles, and build themselves from vertices.
pub mod ops {
    // Element-wise functions.
    pub use ipusim_ops::{ElementOp, Expr, apply, functions::*, fuse, map, map_in_place};

    // Whose plans the planned ops follow.
    pub use ipusim_ops::Planner;

    // Other dense arithmetic.
    pub use ipusim_ops::{
        MatMulOptions, MatMulPlan, Operand, ReduceOp, ReduceOptions, cast, cast_scaled, create_matmul_lhs,
        create_matmul_rhs, fill, layer_norm, matmul, plan_matmul, reduce, reduce_with, scaled_add, softmax,
    };

    // Pooling, norms, resizing, padding, ordering and running sums.
    pub use ipusim_ops::{
        NearestMode, PadMode, PoolOptions, ResizeCoordinates, ResizeMode, ResizeOptions, ScanOptions,
        arg_max, arg_min, average_pool, average_pool_grad, batch_norm, cumprod, cumsum, group_norm,
        instance_norm, max_pool, max_pool_grad, max_pool_with_indices, moments, pad, resize, sort, sum_pool,
        sum_pool_grad, top_k,
    };

    // Convolutions, and products of 8-bit operands.
    pub use ipusim_ops::{
        ConvOptions, ConvPlan, conv, conv_grad_input, conv_grad_weights, conv_integer, conv_transpose,
        create_conv_input, create_conv_weights, matmul_integer, plan_conv,
    };

    // Indexing.
    pub use ipusim_ops::{
        EmbeddingOptions, EmbeddingPlan, GatherDimensions, IndexOptions, OutOfRange, PackedInput, Update,
        UpdateOp, create_gather_input, create_indices_tensor, create_slice_tensor, create_sliceable_tensor,
        dynamic_slice, dynamic_update, gather, gather_elements, gather_nd, grouped_gather_scatter,
        multi_slice, multi_update, packed_data_block, plan_embedding, scatter_data_grad, scatter_elements,
        scatter_nd, scatter_update_grad, sequence_slice, take,
    };

    // Collectives over chips.
    #[doc(hidden)]
    pub use ipusim_ops::Ring;
    pub use ipusim_ops::{all_gather, all_reduce, reduce_scatter};

    // Float controls and random numbers.
    #[doc(hidden)]
    pub use ipusim_ops::{
        Distribution, cast_with_metadata, change_float_controls, draw, drop_into, read_generators,
        restore_float_controls, write_generators,
    };
    pub use ipusim_ops::{bernoulli, dropout, floating_point, normal, set_seed, truncated_normal, uniform};

    // The tile's clock.
    pub use ipusim_ops::cycle_stamp;

    // The sparse layer.
    pub use ipusim_ops::{
        SparseOptions, SparseTensor, Sparsity, sparse_grad_a, sparse_grad_w, sparse_input, sparse_matmul,
        sparse_output, sparse_variable, sparse_view,
    };
}

/// Arrays in NumPy's `.npy` and `.npz` files, and sparse matrices in Matrix Market files.
///
/// ```no_run
/// use ipusim::{files::{ArrayFile, write_npy}, prelude::*};
///
/// let file = ArrayFile::open("x.npy")?;
/// let mut graph = Graph::new(Target::mk2())?;
/// let x = graph.input("x", DType::Float16, file.shape())?;
/// let y = ops::relu(&mut graph, &x)?;
/// graph.output("y", &y)?;
///
/// let mut engine = Engine::new(&graph)?;
/// engine.write("x", file.read(DType::Float16)?)?;
/// engine.run()?;
/// write_npy(&mut std::fs::File::create("y.npy")?, &engine.read("y")?)?;
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub mod files {
    pub use ipusim_formats::{
        ArrayFile, Items, NpyWriter, read_matrix_market, write_matrix_market, write_npy,
    };
    #[doc(hidden)]
    pub use ipusim_formats::{read_target, read_text};
}

/// What ipusim's own front ends need besides. No part of the stable API.
#[doc(hidden)]
pub mod __internal {
    pub use ipusim_core::{Buffer, bail, crew, element_count, ensure, file, limits, text};
    pub use ipusim_formats::{HostArray, bad_file, write_npy_as_int64};
    pub use ipusim_sim::codelet::{Access, Field, Form, Kind, Role};
}

/// The parts of a [`Profile`], and its views.
pub mod profile {
    pub use ipusim_profile::{
        Block, Breakdown, CopyCause, CostBasis, Diff, InsertedCopy, Report, Step, StepKind, TileReport,
        TileSelection, VertexGroup,
    };
}

/// ONNX models, as part of a graph.
///
/// ```no_run
/// use ipusim::{onnx::{LoadOptions, Model}, prelude::*};
///
/// let mut graph = Graph::new(Target::mk2())?;
/// let options = LoadOptions::default().dimension("batch_size", 1).dimension("sequence_length", 128);
/// let ports = Model::open("bert.onnx")?.load(&mut graph, &options)?;
///
/// let mut engine = Engine::new(&graph)?;
/// for input in &ports.inputs {
///     let tensor = input.tensor();
///     engine.write(input.name(), Array::random(tensor.dtype(), tensor.shape(), input.sample_range(), 0)?)?;
/// }
/// println!("{} cycles", engine.run()?.cycles.device());
/// # Ok::<(), ipusim::Error>(())
/// ```
pub mod onnx {
    pub use ipusim_onnx::{LoadOptions, Model, Port, Ports};
}

/// What most programs and codelets need.
pub mod prelude {
    pub use crate::{
        Array, Bench, Bool, Code, Codelet, Compute, Cost, DType, Element, Engine, EngineOptions, Error,
        Graph, InOut, Input, List, Output, Result, Target, Tensor, Vertex, Work, Worker, concat, f16, ops,
    };
}

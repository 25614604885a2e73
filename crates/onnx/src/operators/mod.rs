//! The supported operators: for each, the attributes that it knows and its translation.

mod indexing;
mod math;
mod packed;
mod shape;
mod statistics;

use ipusim_core::Result;
use ipusim_graph::Graph;
use ipusim_ops::ReduceOp;

use crate::{
    node::invalid,
    translate::Call,
    value::{Binary, Unary, Value},
};

pub struct Operator {
    pub attributes: &'static [&'static str],
    translation: Translation,
}

enum Translation {
    Map(Unary),
    Zip(Binary),
    Reduce(ReduceOp, Binary),
    One(fn(&mut Graph, &Call) -> Result<Value>),
    Many(fn(&mut Graph, &Call) -> Result<Vec<Value>>),
}

/// The operator of this name, in any opset from 9 on.
pub fn find(name: &str) -> Option<Operator> {
    use Translation::*;
    const REDUCTION: &[&str] = &["axes", "keepdims", "noop_with_empty_axes"];
    let (attributes, translation): (&[&str], _) = match name {
        "Abs" => (&[], Map(Unary::ABS)),
        "Add" => (&[], Zip(Binary::ADD)),
        "And" => (&[], Zip(Binary::AND)),
        "Cast" => (&["to", "saturate", "round_mode"], One(math::cast)),
        "Concat" => (&["axis"], One(shape::concat)),
        "Constant" => (
            &["value", "value_float", "value_floats", "value_int", "value_ints"],
            // Reading the file has made every sound one an initializer.
            One(|_, _| Err(invalid("it must have one output"))),
        ),
        "ConstantOfShape" => (&["value"], One(shape::constant_of_shape)),
        "Div" => (&[], Zip(Binary::DIV)),
        "Equal" => (&[], Zip(Binary::EQUAL)),
        "Erf" => (&[], Map(Unary::ERF)),
        "Exp" => (&[], Map(Unary::EXP)),
        "Expand" => (&[], One(shape::expand)),
        "Flatten" => (&["axis"], One(shape::flatten)),
        "Gather" => (&["axis"], One(indexing::gather)),
        "GatherElements" => (&["axis"], One(indexing::gather_elements)),
        "GatherND" => (&["batch_dims"], One(indexing::gather_nd)),
        "Gelu" => (&["approximate"], One(math::gelu)),
        "Gemm" => (&["alpha", "beta", "transA", "transB"], One(math::gemm)),
        "Greater" => (&[], Zip(Binary::GREATER)),
        "Identity" => (&[], One(|_, call| call.input(0).cloned())),
        "LayerNormalization" => (&["axis", "epsilon", "stash_type"], Many(statistics::layer_normalization)),
        "Less" => (&[], Zip(Binary::LESS)),
        "Log" => (&[], Map(Unary::LOG)),
        "MatMul" => (&[], One(|graph, call| math::product(graph, call.input(0)?, call.input(1)?))),
        "Mul" => (&[], Zip(Binary::MUL)),
        "Neg" => (&[], Map(Unary::NEG)),
        "Not" => (&[], Map(Unary::NOT)),
        "Pow" => (&[], One(math::pow)),
        "Range" => (&["stash_type"], One(shape::range)),
        "ReduceMax" => (REDUCTION, Reduce(ReduceOp::Max, Binary::MAX)),
        "ReduceMean" => (REDUCTION, One(statistics::reduce_mean)),
        "ReduceMin" => (REDUCTION, Reduce(ReduceOp::Min, Binary::MIN)),
        "ReduceSum" => (REDUCTION, Reduce(ReduceOp::Add, Binary::ADD)),
        "Relu" => (&[], Map(Unary::RELU)),
        "Reshape" => (&["allowzero"], One(shape::reshape)),
        "Scatter" | "ScatterElements" => (&["axis", "reduction"], One(indexing::scatter_elements)),
        "ScatterND" => (&["reduction"], One(indexing::scatter_nd)),
        "Shape" => (&["start", "end"], One(shape::shape)),
        "Sigmoid" => (&[], Map(Unary::SIGMOID)),
        "Slice" => (&["starts", "ends", "axes"], One(shape::slice)),
        "Softmax" => (&["axis"], One(statistics::softmax)),
        "Split" => (&["axis", "split", "num_outputs"], Many(shape::split)),
        "Sqrt" => (&[], Map(Unary::SQRT)),
        "Squeeze" => (&["axes"], One(shape::squeeze)),
        "Sub" => (&[], Zip(Binary::SUB)),
        "Tanh" => (&[], Map(Unary::TANH)),
        "Transpose" => (&["perm"], One(shape::transpose)),
        "Unsqueeze" => (&["axes"], One(shape::unsqueeze)),
        "Where" => (&[], One(|graph, call| call.input(0)?.select(graph, call.input(1)?, call.input(2)?))),
        "ai.graphcore.PackedDataBlock" => (
            &["maxSequenceLengths", "resultSize", "callbackBatchSize", "callback"],
            One(packed::packed_data_block),
        ),
        _ => return None,
    };
    Some(Operator { attributes, translation })
}

impl Operator {
    /// Adds the node's work to `graph`, unless it folds, and returns its outputs.
    pub fn translate(&self, graph: &mut Graph, call: &Call) -> Result<Vec<Value>> {
        Ok(vec![match self.translation {
            Translation::Map(function) => function.of(graph, call.input(0)?)?,
            Translation::Zip(function) => function.of(graph, call.input(0)?, call.input(1)?)?,
            Translation::Reduce(op, join) => {
                statistics::over_axes(call, |x, dims| x.reduce(graph, (op, join), dims))?
            }
            Translation::One(translate) => translate(graph, call)?,
            Translation::Many(translate) => return translate(graph, call),
        }])
    }
}

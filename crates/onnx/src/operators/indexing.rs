//! Gathers and scatters.
//!
//! Each addresses elements of its data in one of three ways. Where the data and the indices are both known, the
//! positions that it addresses are all that folding needs.

use std::ops::Range;

use ipusim_core::{Code, DType, Error, Result, ensure};
use ipusim_graph::Graph;
use ipusim_ops::{self as ops, IndexOptions, UpdateOp};

use crate::{
    translate::{Call, place},
    value::{Binary, Constant, Type, Value, extents, foldable, offset, strides},
};

pub fn gather(graph: &mut Graph, call: &Call) -> Result<Value> {
    let (data, indices, dim) = (call.input(0)?, call.input(1)?, call.axis(0)?);
    let selection = Selection::new(Addressing::Slices(dim), data, indices)?;
    // Known indices that are evenly spaced, as a single one is, make a view.
    if let (None, Some(known)) = (data.known(), indices.known()) {
        let entries = places(known, &data.shape()[dim..=dim])?;
        let gap = |pair: &[usize]| pair[1] as isize - pair[0] as isize;
        let step = entries.get(..2).map_or(1, gap);
        if entries.windows(2).all(|pair| gap(pair) == step) {
            let begin = entries.first().copied().unwrap_or(0);
            return data.step(graph, begin, entries.len(), step, dim)?.reshape(&selection.shape);
        }
    }
    selection.read(graph, data)
}

pub fn gather_elements(graph: &mut Graph, call: &Call) -> Result<Value> {
    let data = call.input(0)?;
    Selection::new(Addressing::Elements(call.axis(0)?), data, call.input(1)?)?.read(graph, data)
}

pub fn gather_nd(graph: &mut Graph, call: &Call) -> Result<Value> {
    let (data, batch_dims) = (call.input(0)?, extents(&[call.int("batch_dims")?.unwrap_or(0)])?[0]);
    Selection::new(Addressing::Vectors(batch_dims), data, call.input(1)?)?.read(graph, data)
}

pub fn scatter_elements(graph: &mut Graph, call: &Call) -> Result<Value> {
    let data = call.input(0)?;
    scatter(graph, call, data, &Selection::new(Addressing::Elements(call.axis(0)?), data, call.input(1)?)?)
}

pub fn scatter_nd(graph: &mut Graph, call: &Call) -> Result<Value> {
    let (data, mut indices) = (call.input(0)?, call.input(1)?.clone());
    let mut table = data.clone();
    // An empty vector addresses all the data, as index 0 would if that were one row.
    if let [batch @ .., 0] = indices.shape() {
        table = data.reshape(&[&[1], data.shape()].concat())?;
        indices = Value::scalar(Type::Int64, 0.0)?.broadcast_to(graph, &[batch, &[1]].concat())?;
    }
    scatter(graph, call, &table, &Selection::new(Addressing::Vectors(0), &table, &indices)?)?
        .reshape(data.shape())
}

fn scatter(graph: &mut Graph, call: &Call, data: &Value, selection: &Selection) -> Result<Value> {
    let updates = call.input(2)?;
    data.element().common(updates.element())?;
    let (given, needed) = (updates.shape(), &selection.shape);
    ensure!(
        given == needed,
        ShapeMismatch,
        "the updates have shape {given:?}, but the indices select {needed:?}"
    );
    let reduction = match call.text("reduction")?.unwrap_or("none") {
        "none" => (UpdateOp::Set, None),
        "add" => SUM,
        "mul" => (UpdateOp::Mul, Some(Binary::MUL)),
        "max" => (UpdateOp::Max, Some(Binary::MAX)),
        "min" => (UpdateOp::Min, Some(Binary::MIN)),
        "mean" => return scatter_mean(graph, data, selection, updates),
        other => {
            return Err(Error::new(Code::Unsupported, format!("there is no reduction `{other}`"))
                .help("the choices are `none`, `add`, `mul`, `max`, `min` and `mean`"));
        }
    };
    selection.write(graph, data, updates, reduction)
}

/// How an update is combined with the data: on tiles, and for constants unless it replaces them.
type Reduction = (UpdateOp, Option<Binary>);

const SUM: Reduction = (UpdateOp::Add, Some(Binary::ADD));

/// The mean of each element and its updates, rounded down for integers.
fn scatter_mean(graph: &mut Graph, data: &Value, selection: &Selection, updates: &Value) -> Result<Value> {
    let wide = match data.element() {
        narrow if narrow.dtype().is_float() => Type::FLOAT,
        narrow if narrow.dtype().size() < 4 => Type::Device(DType::Int32),
        wide => wide,
    };
    let (terms, more_terms) = (data.cast(graph, wide)?, updates.cast(graph, wide)?);
    let sums = selection.write(graph, &terms, &more_terms, SUM)?;
    let one = Value::scalar(wide, 1.0)?;
    let (ones, more_ones) =
        (one.broadcast_to(graph, data.shape())?, one.broadcast_to(graph, updates.shape())?);
    let counts = selection.write(graph, &ones, &more_ones, SUM)?;
    let mut means = Binary::DIV.of(graph, &sums, &counts)?;
    if wide.dtype() == DType::Int32 {
        let remainders = Binary::REM.of(graph, &sums, &counts)?;
        let rounded_up = Binary::LESS.by(graph, &remainders, 0.0)?.cast(graph, wide)?;
        means = Binary::SUB.of(graph, &means, &rounded_up)?;
    }
    means.cast(graph, data.element())
}

#[derive(Clone, Copy)]
enum Addressing {
    /// Each index takes a whole slice across this dimension.
    Slices(usize),
    /// Each index replaces its own coordinate in this dimension.
    Elements(usize),
    /// Each vector of indices takes a slice, after so many batch dimensions.
    Vectors(usize),
}

/// What some indices address in data of one shape.
struct Selection<'a> {
    addressing: Addressing,
    indices: &'a Value,
    /// The dimensions of the data that the indices name.
    indexed: Range<usize>,
    shape: Vec<usize>,
}

impl<'a> Selection<'a> {
    fn new(addressing: Addressing, data: &Value, indices: &'a Value) -> Result<Self> {
        let (whole, given) = (data.shape(), indices.shape());
        let found = match addressing {
            Addressing::Slices(dim) => {
                Some((dim..dim + 1, [&whole[..dim], given, &whole[dim + 1..]].concat()))
            }
            Addressing::Elements(dim) => {
                let within = given.len() == whole.len()
                    && (0..whole.len()).all(|at| at == dim || given[at] <= whole[at]);
                within.then(|| (dim..dim + 1, given.to_vec()))
            }
            Addressing::Vectors(batch_dims) => given.split_last().and_then(|(&depth, vectors)| {
                let fits = depth > 0 && whole.starts_with(vectors.get(..batch_dims)?);
                let rest = whole.get(batch_dims + depth..).filter(|_| fits)?;
                Some((batch_dims..batch_dims + depth, [vectors, rest].concat()))
            }),
        };
        let misfit = || {
            Error::new(
                Code::ShapeMismatch,
                format!("indices of shape {given:?} do not suit data of shape {whole:?}"),
            )
        };
        let (indexed, shape) = found.ok_or_else(misfit)?;
        whole[indexed.clone()].iter().for_each(|&extent| indices.indexes(extent));
        Ok(Self { addressing, indices, indexed, shape })
    }

    fn read(&self, graph: &mut Graph, data: &Value) -> Result<Value> {
        if let Some(known) = foldable(&[data, self.indices], &self.shape)? {
            return known[0].pick(&self.shape, self.positions(data.shape(), known[1])?).map(Value::from);
        }
        let (table, indices, options) =
            (data.tensor(graph)?, self.indices.tensor(graph)?, IndexOptions::default());
        let result = match self.addressing {
            Addressing::Slices(dim) => ops::take(graph, &table, &indices, dim as isize, &options),
            Addressing::Elements(dim) => {
                ops::gather_elements(graph, &table, &indices, dim as isize, &options)
            }
            Addressing::Vectors(batch_dims) => ops::gather_nd(graph, &table, &indices, batch_dims, &options),
        };
        Ok(Value::computed(result?, data.element()))
    }

    fn write(
        &self,
        graph: &mut Graph,
        data: &Value,
        updates: &Value,
        (op, join): Reduction,
    ) -> Result<Value> {
        if let (Some(old), Some(indices), Some(updates)) =
            (data.known(), self.indices.known(), updates.known())
        {
            let mut numbers: Vec<_> = (0..old.len()).map(|at| old.get(at)).collect();
            let position = self.positions(data.shape(), indices)?;
            for at in 0..updates.len() {
                let (number, update) = (&mut numbers[position(at)], updates.get(at));
                *number = join.and_then(|join| join.apply(*number, update)).unwrap_or(update);
            }
            return Constant::from_fn(data.element(), data.shape(), |at| numbers[at]).map(Value::from);
        }
        let (table, indices, updates) =
            (data.tensor(graph)?, self.indices.tensor(graph)?, updates.tensor(graph)?);
        let options = IndexOptions::default();
        let result = match self.addressing {
            Addressing::Elements(dim) => {
                ops::scatter_elements(graph, &table, &indices, &updates, dim as isize, op, &options)
            }
            _ => ops::scatter_nd(graph, &table, &indices, &updates, op, &options),
        };
        Ok(Value::computed(result?, data.element()))
    }

    /// From a position in the selection to one in data of shape `whole`.
    fn positions(&self, whole: &[usize], indices: &Constant) -> Result<impl Fn(usize) -> usize> {
        let (indexed, mut steps) = (self.indexed.clone(), strides(whole));
        let vectors = places(indices, &whole[indexed.clone()])?;
        let start = |vector: &[usize]| {
            vector.iter().zip(&steps[indexed.clone()]).map(|(place, step)| place * step).sum()
        };
        let starts: Vec<usize> = vectors.chunks(indexed.len()).map(start).collect();

        // The selection's other coordinates move through the data as they are; those of the indices do not.
        let (moving, width) = match self.addressing {
            Addressing::Elements(_) => (1, 1),
            _ => (self.shape.len() + indexed.len() - whole.len(), steps[indexed.end - 1]),
        };
        steps.splice(indexed, vec![0; moving]);
        Ok(move |at: usize| starts[at / width % starts.len()] + offset(at, &self.shape, &steps))
    }
}

/// The entries that `indices` name, in dimensions whose `extents` they take in turn.
fn places(indices: &Constant, extents: &[usize]) -> Result<Vec<usize>> {
    let resolve = |(position, (index, &extent))| {
        place(index, extent).ok_or_else(|| {
            let message = format!("index {index}, at position {position}, is outside an axis of {extent}");
            Error::new(Code::IndexOutOfRange, message).help(
                "it is made from constants and shapes: see that the inputs are within the model's sizes",
            )
        })
    };
    indices.to_integers()?.into_iter().zip(extents.iter().cycle()).enumerate().map(resolve).collect()
}

//! Variables and views, and what a program asks about them.

use ipusim::{
    __internal::{element_count, ensure, limits},
    Array, DType, Graph, Result, Tensor,
};
use serde_bytes::ByteBuf;
use serde_json::json;

use super::{Building, Replica};
use crate::protocol::{Answer, Handle, Number, Place, Question, View};

impl View {
    pub fn of(&self, base: &Tensor) -> Result<Tensor> {
        match *self {
            Self::Index { index } => base.index(index),
            Self::Step { first, count, step, dim } => base.step(first, count, step, dim),
            Self::Reshape { ref shape } => base.reshape(shape),
            Self::Transpose { ref permutation } => base.transpose(permutation),
            Self::Broadcast { times, dim } => base.broadcast(times, dim),
            Self::Reinterpret { dtype } if dtype == base.dtype() => Ok(base.clone()),
            Self::Reinterpret { dtype } => base.reinterpret(dtype),
        }
    }
}

/// An array of `data`, which has every element, or one for them all.
pub fn filled(dtype: DType, shape: &[usize], data: ByteBuf) -> Result<Array> {
    let count = element_count(shape)?;
    let most = limits::STREAM_BYTES;
    ensure!(count * dtype.size() <= most, Limit, "values of shape {shape:?} take more than {most} bytes");
    Array::from_bytes(
        dtype,
        shape,
        if data.len() == dtype.size() { data.repeat(count) } else { data.into_vec() },
    )
}

/// What a variable is called if the program gave it no name.
fn name_at(place: &Place, kind: &str) -> String {
    if place.name.is_empty() { format!("the {kind} of line {}", place.line) } else { place.name.clone() }
}

impl Replica {
    pub(super) fn variable(
        &mut self,
        graph: &mut Graph,
        new: Handle,
        place: &Place,
        dtype: DType,
        shape: &[usize],
    ) -> Result<()> {
        graph.set_location(Some(place.location()));
        let variable = graph.variable(&name_at(place, "variable"), dtype, shape)?;
        self.put_tensor(graph, new, variable)
    }

    pub(super) fn constant(
        &mut self,
        graph: &mut Graph,
        new: Handle,
        place: &Place,
        values: Array,
    ) -> Result<()> {
        graph.set_location(Some(place.location()));
        let name = name_at(place, "constant");
        let constant = graph.on_tiles(self.tiles.clone(), |graph| graph.named_constant(&name, values))?;
        self.constants.push(constant.clone());
        self.put_tensor(graph, new, constant)
    }

    pub(super) fn clone_tensor(
        &mut self,
        graph: &mut Graph,
        new: Handle,
        place: &Place,
        dtype: DType,
        original: Handle,
    ) -> Result<()> {
        let original = self.slots.tensor(original)?;
        let name = name_at(place, "clone");
        graph.set_location(Some(place.location()));
        let clone =
            match graph.on_tiles(self.tiles.clone(), |graph| graph.variable_like(&name, dtype, original)) {
                // The clone of what is mapped in part is mapped as far.
                Err(error) if error.code() == ipusim::Code::Unmapped => {
                    let clone = graph.variable(&name, dtype, original.shape())?;
                    for (tile, runs) in graph.tile_mapping_so_far(original)?.into_iter().enumerate() {
                        runs.into_iter()
                            .try_for_each(|run| graph.map_to(&clone.flatten().slice(run, 0)?, tile))?;
                    }
                    clone
                }
                clone => clone?,
            };
        self.put_tensor(graph, new, clone)
    }
}

impl Building {
    pub fn examine(&self, handle: Handle, question: &Question) -> Result<Answer> {
        let Replica { slots, tiles, .. } = &self.replicas[0];
        let tensor = slots.tensor(handle)?;
        let variables = || self.graph.variables_of(tensor);
        Ok(match question {
            Question::Mapping => {
                let by_tile = self.graph.tile_mapping_so_far(tensor)?.into_iter().take(tiles.len());
                Answer::Lists(
                    by_tile.map(|runs| runs.iter().flat_map(|run| [run.start, run.end]).collect()).collect(),
                )
            }
            Question::Runs => Answer::Lists(
                tensor.runs().into_iter().map(|(id, run)| vec![id, run.start, run.end]).collect(),
            ),
            Question::HasRepeats => json!(tensor.has_repeats()).into(),
            Question::Overlaps { other } => json!(tensor.overlaps(slots.tensor(*other)?)).into(),
            Question::HasConstant => json!(variables()?.iter().any(|(_, values)| values.is_some())).into(),
            Question::Names => {
                json!(variables()?.iter().map(|&(name, _)| name).collect::<Vec<_>>().join(", ")).into()
            }
            Question::ConstantValue => {
                let values =
                    self.replicas.iter().map(|it| constant_value(&self.graph, it.slots.tensor(handle)?));
                let values = values.collect::<Result<Option<Vec<_>>>>()?;
                values.and_then(only_value).map_or(Answer::None, |value| Answer::Number(Number::Float(value)))
            }
        })
    }
}

/// The value of every element, if `tensor` views one constant and they all have the same.
fn constant_value(graph: &Graph, tensor: &Tensor) -> Result<Option<f64>> {
    Ok(match graph.variables_of(tensor)?[..] {
        [(_, Some(values))] if values.dtype() == tensor.dtype() => {
            only_value(tensor.runs().into_iter().flat_map(|(_, run)| run).map(|at| values.get(at)))
        }
        _ => None,
    })
}

fn only_value(values: impl IntoIterator<Item = f64>) -> Option<f64> {
    let mut values = values.into_iter();
    values.next().filter(|first| values.all(|it| it.to_bits() == first.to_bits()))
}

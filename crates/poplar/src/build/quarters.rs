//! Tensors of `QUARTER`. Each has a byte of metadata on a tile, from which it takes its format and its scale.

use ipusim::{DType, Graph, Result, Tensor, concat};

use super::Replica;
use crate::{failure::numbered, protocol::Handle};

impl Replica {
    /// Puts a tensor in its slot. Quarters with no metadata yet get a variable for it.
    pub(super) fn put_tensor(&mut self, graph: &mut Graph, new: Handle, mut tensor: Tensor) -> Result<()> {
        if tensor.dtype().is_float8() && tensor.is_unscaled() {
            let metadata = graph.variable("metadata", DType::Uint8, &[])?;
            graph.map_to(&metadata, self.tiles.start)?;
            tensor = tensor.with_metadata(&metadata)?;
        }
        self.slots.put(new, tensor)
    }

    pub(super) fn metadata(&mut self, graph: &Graph, new: Handle, quarters: Handle) -> Result<()> {
        let metadata = graph.stored_metadata(self.slots.tensor(quarters)?)?;
        self.slots.put(new, numbered(metadata, "metadata")?)
    }

    pub(super) fn quarters(&mut self, new: Handle, bits: Handle, metadata: Handle) -> Result<()> {
        let bits = self.slots.tensor(bits)?.reinterpret(DType::Float8E4M3Fnuz)?;
        self.slots.put(new, bits.with_metadata(self.slots.tensor(metadata)?)?)
    }

    /// The two ends of a copy, as vectors. Quarters take their metadata along, unless the destination's cannot change.
    pub fn ends(&self, graph: &Graph, source: Handle, destination: Handle) -> Result<[Tensor; 2]> {
        let [source, destination] = [self.flat(source)?, self.flat(destination)?];
        match (graph.stored_metadata(&source)?, graph.stored_metadata(&destination)?) {
            (Some(from), Some(to)) if !from.is_same_view(&to) && graph.variables_of(&to)?[0].1.is_none() => {
                let joined = |bits: &Tensor, metadata: Tensor| {
                    concat(&[bits.float8_as_bytes(), metadata.flatten()], 0)
                };
                Ok([joined(&source, from)?, joined(&destination, to)?])
            }
            _ => Ok([source, destination]),
        }
    }
}

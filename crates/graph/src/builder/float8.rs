//! Gives vertices the format and the scale of 8-bit floats.
//!
//! As on the chip, a vertex reads those from a byte of *metadata*. A tensor's is a constant, unless Poplar has stored it.

use std::ops::Range;

use ipusim_core::{DType, Encoding, Result};
use ipusim_sim::codelet::Field;

use super::{Graph, Op};
use crate::{Layout, Tensor, Vertex, Vertices, tensor::Scale};

impl Graph {
    /// The byte that [`Tensor::with_metadata`] gave to `tensor`, if any.
    #[doc(hidden)]
    pub fn stored_metadata(&self, tensor: &Tensor) -> Result<Option<Tensor>> {
        let Scale::Stored { variable, index } = tensor.scaling() else { return Ok(None) };
        self.check_own(tensor)?;
        self.whole(variable as usize).flatten().index(index as usize)?.reinterpret(DType::Uint8).map(Some)
    }

    /// The metadata of `tensor`, once for each of `tiles`. A constant lies there, so that it needs no exchange.
    fn metadata(&mut self, tensor: &Tensor, tiles: Range<usize>) -> Result<Tensor> {
        if let Some(stored) = self.stored_metadata(tensor)? {
            return stored.broadcast_to(&[tiles.len()]);
        }
        let bytes = vec![Encoding::new(tensor.dtype(), tensor.scale())?.metadata(); tiles.len()];
        let constant = self.on_tiles(tiles.clone(), |graph| graph.named_constant("metadata", bytes))?;
        self.offer_layout(&constant, &Layout::linear(tiles.len(), tiles, 1), None);
        Ok(constant)
    }

    /// Hands each field that has a field for its metadata the bits of its 8-bit floats, and that one the rest.
    pub(super) fn split_metadata(&mut self, mut vertex: Vertex, tile: usize) -> Result<Vertex> {
        let described = vertex.tensors().filter_map(|(name, _)| name.strip_suffix(Field::METADATA));
        let given = described.filter_map(|name| {
            let tensor = vertex.tensors().find(|(other, _)| *other == name)?.1?;
            tensor.dtype().is_float8().then(|| (name.to_owned(), tensor.clone()))
        });
        for (name, tensor) in Vec::from_iter(given) {
            let metadata = self.metadata(&tensor, tile..tile + 1)?;
            vertex = vertex
                .connect(&name, &tensor.float8_as_bytes())
                .connect(&(name + Field::METADATA), &metadata);
        }
        Ok(vertex)
    }
}

impl Op<'_> {
    /// Connects the metadata of `tensor`, whose bits the `vertices` take through `field`.
    pub fn connect_metadata(&mut self, vertices: Vertices, field: &str, tensor: &Tensor) -> Result<Vertices> {
        let tiles = vertices.span();
        if tiles.is_empty() {
            return Ok(vertices);
        }
        let metadata = self.metadata(tensor, tiles.clone())?;
        Ok(vertices.connect(
            &[field, Field::METADATA].concat(),
            &metadata,
            &Layout::linear(tiles.len(), tiles, 1),
        ))
    }
}

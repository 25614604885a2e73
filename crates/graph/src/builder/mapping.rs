//! Puts variables on tiles.

use std::{
    collections::{BTreeMap, BTreeSet},
    ops::Range,
};

use ipusim_core::{Code, DType, Error, Result, ensure, limits};

use super::{Graph, OriginId, Variable, VariableKind, variables::Mapping};
use crate::{
    Layout, Tensor,
    layout::Placement,
    nest::{self, Coverage, Nest},
    tensor::VariableId,
};

impl Graph {
    /// Puts the elements of `tensor` on `tile`, wherever they were before.
    #[track_caller]
    pub fn map_to(&mut self, tensor: &Tensor, tile: usize) -> Result<()> {
        self.attributed("map_to", |graph| {
            graph.check_tile(tile)?;
            graph.map(tensor, &Layout::single(tensor.len(), tile))
        })
    }

    /// Spreads the elements of `tensor` over the tiles in row-major order, in runs of about 128 bytes or more.
    #[track_caller]
    pub fn map_linearly(&mut self, tensor: &Tensor) -> Result<()> {
        let layout = Layout::spread(tensor.len(), tensor.dtype(), self.tiles());
        self.attributed("map_linearly", |graph| graph.map(tensor, &layout))
    }

    /// For each tile, the runs of row-major positions of `tensor` that are on it. An input or a constant
    /// that has no tiles yet is spread linearly first.
    #[track_caller]
    pub fn tile_mapping(&mut self, tensor: &Tensor) -> Result<Vec<Vec<Range<usize>>>> {
        self.attributed("tile_mapping", |graph| {
            Ok(graph.layout_of(tensor)?.runs_by_tile(graph.target.tiles()))
        })
    }

    /// As [`Graph::tile_mapping`], but it leaves out the elements that are on no tile yet, and places nothing.
    #[doc(hidden)]
    pub fn tile_mapping_so_far(&self, tensor: &Tensor) -> Result<Vec<Vec<Range<usize>>>> {
        self.check_own(tensor)?;
        let mut layouts = BTreeMap::new();
        for id in tensor.variables().collect::<BTreeSet<_>>() {
            let variable = &self.variables[id];
            let layout = self.variable_layout(id, variable.origin).cloned().or_else(|_| {
                // A layout has every element, so those with no tile go on one past the last.
                self.check_chip_can_hold(id)?;
                let nowhere = Placement::run(variable.len(), self.target.tiles());
                let sections = [&[nowhere], &variable.mapping.sections[..]].concat();
                Ok::<_, Error>(Layout::pack(variable.len(), latest_tiles(variable.len(), &sections)))
            });
            layouts.insert(id, layout?);
        }
        let mut mapped = Vec::new();
        tensor.locate(|id| &layouts[&id], |_, nest| mapped.push(nest));
        let mut by_tile = Layout::new(tensor.len(), mapped).runs_by_tile(self.target.tiles() + 1);
        by_tile.pop();
        Ok(by_tile)
    }

    /// As [`Graph::map_to`], even for what an op has laid out. The op's vertices stay where they are.
    #[doc(hidden)]
    #[track_caller]
    pub fn move_to(&mut self, tensor: &Tensor, tile: usize) -> Result<()> {
        self.check_own(tensor)?;
        tensor.variables().for_each(|id| self.variables[id].mapping.chosen_by = None);
        self.map_to(tensor, tile)
    }

    /// A new variable with the type, shape and tiles of `tensor`. No values are copied.
    #[track_caller]
    #[doc(alias = "clone")]
    pub fn clone_tensor(&mut self, tensor: &Tensor) -> Result<Tensor> {
        self.attributed("clone", |graph| {
            let layout = graph.layout_of(tensor)?;
            let name = tensor.variables().next().map(|id| format!("clone of {}", graph.variables[id].name));
            graph
                .add_mapped(
                    &name.unwrap_or_default(),
                    tensor.dtype(),
                    tensor.shape(),
                    VariableKind::Declared,
                    &layout,
                )?
                .reinterpret_like(tensor)
        })
    }

    /// As [`Graph::clone_tensor`], with a name and a type of its own.
    #[doc(hidden)]
    #[track_caller]
    pub fn variable_like(&mut self, name: &str, dtype: DType, tensor: &Tensor) -> Result<Tensor> {
        self.attributed("clone", |graph| {
            let layout = graph.layout_of(tensor)?;
            graph.add_mapped(name, dtype, tensor.shape(), VariableKind::Declared, &layout)
        })
    }

    pub(super) fn add_mapped(
        &mut self,
        name: &str,
        dtype: DType,
        shape: &[usize],
        kind: VariableKind,
        layout: &Layout,
    ) -> Result<Tensor> {
        let chosen_by = matches!(kind, VariableKind::Temporary).then(|| self.origin());
        let tensor = self.add_variable(name, dtype, shape, kind)?;
        let once_each = layout.tensor_len() == tensor.len() && layout.total_len() == tensor.len();
        assert!(once_each, "the layout of `{name}` must hold each of its elements once");
        self.variables.last_mut().expect("it was just added").mapping =
            Mapping::fixed(layout.clone(), chosen_by);
        Ok(tensor)
    }

    fn map(&mut self, tensor: &Tensor, layout: &Layout) -> Result<()> {
        self.check_own(tensor)?;
        let origin = self.origin();
        for (id, nests) in by_variable(tensor, layout) {
            let Variable { name, mapping, .. } = &mut self.variables[id];
            if let Some(op) = mapping.chosen_by.map(|op| &self.origins[op]) {
                let message = format!("`{name}` cannot be mapped, because `{}` has laid it out", op.op);
                return Err(Error::new(Code::InvalidArgument, message)
                    .at(&self.origins[origin], "")
                    .at(op, "laid out here")
                    .help("map it before its first use, or `copy` it to a variable that you map"));
            }
            nests.iter().for_each(|nest| mapping.assign(nest));
        }
        Ok(())
    }

    /// Whether `tensor` views a variable whose first user may choose its layout.
    pub(super) fn awaits_layout(&self, tensor: &Tensor) -> bool {
        tensor.variables().any(|id| self.variables[id].awaits_layout())
    }

    /// Gives `layout` to each variable that awaits one, and that `tensor` views once and in full. It can be
    /// mapped again afterwards unless it was `chosen_by` an op.
    pub(super) fn offer_layout(&mut self, tensor: &Tensor, layout: &Layout, chosen_by: Option<OriginId>) {
        if !self.awaits_layout(tensor) {
            return;
        }
        if let Some(id) = self.viewed_whole(tensor) {
            self.variables[id].mapping = Mapping::fixed(layout.clone(), chosen_by);
            return;
        }
        let mut takers = self.viewed_once(tensor);
        takers.retain(|&id| self.variables[id].awaits_layout());
        if takers.is_empty() {
            return;
        }
        for (id, nests) in by_variable(tensor, layout) {
            let len = self.variables[id].len();
            if takers.binary_search(&id).is_ok() && nests.iter().map(Nest::size).sum::<usize>() == len {
                // The offsets have gaps if other variables took some of them.
                let own =
                    if len == layout.total_len() { Layout::new(len, nests) } else { close_gaps(len, &nests) };
                self.variables[id].mapping = Mapping::fixed(own, chosen_by);
            }
        }
    }

    /// Where the elements of `tensor` are, in the order that they have in memory.
    pub(super) fn layout_of(&mut self, tensor: &Tensor) -> Result<Layout> {
        self.check_own(tensor)?;
        self.settle_layouts(tensor)?;
        let layout = |id: VariableId| self.variables[id].mapping.layout.get().expect("it was just settled");
        if let Some(id) = self.viewed_whole(tensor) {
            return Ok(layout(id).clone());
        }
        // A permutation of one variable fills that variable's offsets, so they can stay.
        let is_permutation = tensor
            .variables()
            .next()
            .is_some_and(|id| tensor.len() == self.variables[id].len() && self.viewed_once(tensor) == [id]);
        let mut nests = Vec::new();
        tensor.locate(layout, |id, mut nest| {
            if !is_permutation {
                // On a tile, the parts of each variable stay together.
                nest.origin.offset += (id * limits::ELEMENTS) as i64;
            }
            nests.push(nest);
        });
        Ok(if is_permutation { Layout::new(tensor.len(), nests) } else { close_gaps(tensor.len(), &nests) })
    }

    /// Gives a layout to each variable behind `tensor`: a linear one if it awaits one.
    fn settle_layouts(&mut self, tensor: &Tensor) -> Result<()> {
        let origin = self.origin();
        if self.awaits_layout(tensor) {
            let linear = Layout::spread(tensor.len(), tensor.dtype(), self.tiles());
            self.offer_layout(tensor, &linear, Some(origin));
        }
        for id in tensor.variables() {
            // It is viewed in part or twice, so it is laid out in its own order.
            let variable = &mut self.variables[id];
            if variable.awaits_layout() {
                let linear = Layout::spread(variable.len(), variable.dtype, variable.default_tiles.clone());
                variable.mapping = Mapping::fixed(linear, Some(origin));
            }
            self.variable_layout(id, origin)?;
        }
        Ok(())
    }

    /// The variable that `tensor` is, but for its shape.
    fn viewed_whole(&self, tensor: &Tensor) -> Option<VariableId> {
        tensor.prefix_of().filter(|&id| self.variables[id].len() == tensor.len())
    }

    /// The variables of which `tensor` views each element once, in order.
    fn viewed_once(&self, tensor: &Tensor) -> Vec<VariableId> {
        let mut indices = BTreeMap::<_, Vec<_>>::new();
        tensor.indices().for_each(|(id, part)| indices.entry(id).or_default().push(part));
        indices.retain(|&id, parts| {
            parts.iter().map(Nest::size).sum::<usize>() == self.variables[id].len()
                && !nest::overlap_each_other(parts)
        });
        indices.into_keys().collect()
    }

    /// Guards work that takes host memory for each element of a variable.
    pub(crate) fn check_chip_can_hold(&self, id: VariableId) -> Result<()> {
        let variable = &self.variables[id];
        let fits = variable.len() * variable.dtype.size() <= self.target.tiles() * self.target.tile_bytes;
        ensure!(fits, OutOfMemory, "`{}` is larger than all the tiles together", variable.name);
        Ok(())
    }

    /// The layout of a variable that `user` needs, which must be mapped in full.
    pub(crate) fn variable_layout(&self, id: VariableId, user: OriginId) -> Result<&Layout> {
        let variable = &self.variables[id];
        let Mapping { sections, layout, .. } = &variable.mapping;
        if let Some(layout) = layout.get() {
            return Ok(layout);
        }
        let name = &variable.name;
        let len = variable.len();
        let indices: Vec<_> = sections.iter().map(|section| section.map(Placement::position)).collect();
        let coverage = Coverage::of(&indices);
        // As many indices as it has, and none twice: then none is missing, and none was mapped again.
        let exact = !coverage.has_overlap() && indices.iter().map(Nest::size).sum::<usize>() == len;
        if !exact && let Some(first) = coverage.gaps(len).next() {
            let message = match sections.is_empty() {
                true => format!("`{name}` is on no tile"),
                false => format!("element {:?} of `{name}` is on no tile", unravel(first, &variable.shape)),
            };
            return Err(Error::new(Code::Unmapped, message)
                .at(&self.origins[variable.origin], format!("`{name}` is made here"))
                .at(&self.origins[user], "and used here")
                .help("place all of it with `map_to` or `map_linearly`"));
        }
        if !exact {
            self.check_chip_can_hold(id)?;
        }
        Ok(layout.get_or_init(|| {
            Layout::pack(len, if exact { sections.clone() } else { latest_tiles(len, sections) })
        }))
    }
}

/// The coordinates of a row-major position.
pub(crate) fn unravel(position: usize, shape: &[usize]) -> Vec<usize> {
    (0..shape.len()).map(|dim| position / shape[dim + 1..].iter().product::<usize>() % shape[dim]).collect()
}

/// A layout of a view, as placements of the indices of each variable behind it.
fn by_variable(tensor: &Tensor, layout: &Layout) -> BTreeMap<VariableId, Vec<Nest<Placement>>> {
    let mut placed = BTreeMap::<_, Vec<_>>::new();
    tensor.place_variables(layout.nests(), |id, nest| placed.entry(id).or_default().push(nest));
    placed
}

/// The layout that keeps the tiles of `nests`, and their order on each.
fn close_gaps(len: usize, nests: &[Nest<Placement>]) -> Layout {
    let mut sections = Vec::new();
    nests.iter().for_each(|nest| nest.for_each_section(Placement::tile, |section| sections.push(section)));
    Layout::pack(len, sections)
}

/// Overlapping sections as disjoint runs, each on the tile that was named last.
fn latest_tiles(len: usize, sections: &[Nest<Placement>]) -> Vec<Nest<Placement>> {
    let mut tiles = vec![0_u32; len];
    for section in sections {
        section.for_each_run(Placement::position, |run| tiles[run].fill(section.origin.tile as u32));
    }
    let mut start = 0;
    let runs = tiles.chunk_by(|a, b| a == b).map(|run| {
        let first = Placement { position: start, tile: run[0].into(), offset: start };
        start += run.len() as i64;
        Nest::point(first).repeat(run.len() as i64, Placement::NEXT)
    });
    runs.collect()
}

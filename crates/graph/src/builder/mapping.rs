//! Puts variables on tiles.

use std::{ops::Range, sync::OnceLock};

use ipusim_core::{Code, Error, Result, ensure};

use super::{Graph, OriginId, Variable, VariableKind};
use crate::{
    Layout, Tensor,
    nest::{self, Coverage, Nest},
    tensor::VariableId,
};

/// What has been said about a variable's tiles.
#[derive(Debug, Default)]
pub(crate) struct Mapping {
    /// Nests of *(index, tile, index)*, each on one tile. Later ones override earlier ones.
    sections: Vec<Nest<3>>,
    /// The layout that an op gave it, or that the sections came to when it was last asked for.
    layout: OnceLock<Layout>,
    /// The op that chose the layout, and depends on it.
    chosen_by: Option<OriginId>,
}

impl Mapping {
    pub fn is_blank(&self) -> bool {
        self.sections.is_empty() && self.layout.get().is_none()
    }

    pub(super) fn fixed(layout: Layout, chosen_by: Option<OriginId>) -> Self {
        Self { sections: Vec::new(), layout: layout.into(), chosen_by }
    }

    /// Maps a nest of *(index, tile, index)*.
    fn assign(&mut self, nest: &Nest<3>) {
        if let Some(layout) = self.layout.take().filter(|_| self.sections.is_empty()) {
            layout.nests().iter().for_each(|nest| self.assign(&nest.pick([0, 1, 0])));
        }
        nest.for_each_section(1, |section| self.sections.push(section));
    }
}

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

    /// A new variable with the type, shape and tiles of `tensor`. No values are copied.
    #[track_caller]
    #[doc(alias = "clone")]
    pub fn clone_tensor(&mut self, tensor: &Tensor) -> Result<Tensor> {
        self.attributed("clone", |graph| {
            let layout = graph.layout_of(tensor)?;
            let name = tensor.variables().next().map(|id| format!("clone of {}", graph.variables[id].name));
            graph.add_mapped(
                &name.unwrap_or_default(),
                tensor.dtype(),
                tensor.shape(),
                VariableKind::Declared,
                &layout,
            )
        })
    }

    pub(super) fn add_mapped(
        &mut self,
        name: &str,
        dtype: ipusim_core::DType,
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
        for (id, nest) in through_view(tensor, layout.nests()) {
            let Variable { name, mapping, .. } = &mut self.variables[id];
            if let Some(op) = mapping.chosen_by.map(|op| &self.origins[op]) {
                let message = format!("`{name}` cannot be mapped, because `{}` has laid it out", op.op);
                return Err(Error::new(Code::InvalidArgument, message)
                    .at(&self.origins[origin], "")
                    .at(op, "laid out here")
                    .help("map it before its first use, or `copy` it to a variable that you map"));
            }
            mapping.assign(&nest.pick([0, 1, 0]));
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
        let mut parts = through_view(tensor, layout.nests());
        parts.sort_by_key(|&(id, _)| id);
        for parts in parts.chunk_by(|a, b| a.0 == b.0) {
            let (id, nests) = (parts[0].0, parts.iter().map(|(_, nest)| nest));
            let len = self.variables[id].len();
            if !self.variables[id].awaits_layout()
                || nests.clone().map(Nest::size).sum::<usize>() != len
                || repeats(tensor, id)
            {
                continue;
            }
            let own = if tensor.prefix_of() == Some(id) && len == tensor.len() {
                layout.clone()
            } else if len == layout.total_len() {
                Layout::new(len, nests.cloned().collect())
            } else {
                close_gaps(len, nests)
            };
            self.variables[id].mapping = Mapping::fixed(own, chosen_by);
        }
    }

    /// Where the elements of `tensor` are, in the order that they have in memory.
    pub(super) fn layout_of(&mut self, tensor: &Tensor) -> Result<Layout> {
        self.check_own(tensor)?;
        if self.awaits_layout(tensor) {
            let linear = Layout::spread(tensor.len(), tensor.dtype(), self.tiles());
            self.offer_layout(tensor, &linear, Some(self.origin()));
        }
        let mut nests = Vec::new();
        for (id, part) in tensor.parts() {
            let (origin, variable) = (self.origin(), &mut self.variables[id]);
            if variable.awaits_layout() {
                let linear = Layout::spread(variable.len(), variable.dtype, variable.default_tiles.clone());
                variable.mapping = Mapping::fixed(linear, Some(origin));
            }
            let layout = self.variable_layout(id, origin)?;
            if tensor.prefix_of() == Some(id) && tensor.len() == layout.tensor_len() {
                return Ok(layout.clone());
            }
            layout.table().lookup(part, |found| nests.push((id, found.pick([0, 2, 3]))));
        }
        if let Some(id) = tensor.variables().next()
            && tensor.variables().all(|other| other == id)
            && tensor.len() == self.variables[id].len()
            && !repeats(tensor, id)
        {
            return Ok(Layout::new(tensor.len(), nests.into_iter().map(|(_, nest)| nest).collect()));
        }
        // On a tile, the parts of each variable stay together.
        for (id, nest) in &mut nests {
            nest.origin[2] += (*id * ipusim_core::limits::ELEMENTS) as i64;
        }
        Ok(close_gaps(tensor.len(), nests.iter().map(|(_, nest)| nest)))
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
        let (name, len) = (&variable.name, variable.len());
        let indices: Vec<_> = sections.iter().map(|section| section.pick([0])).collect();
        let coverage = Coverage::of(&indices);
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
            Layout::pack(len, if exact { sections.clone() } else { last_word(len, sections) })
        }))
    }
}

/// The coordinates of a row-major position.
pub(crate) fn unravel(position: usize, shape: &[usize]) -> Vec<usize> {
    (0..shape.len()).map(|dim| position / shape[dim + 1..].iter().product::<usize>() % shape[dim]).collect()
}

/// A layout of a view as layouts of its variables: nests of *(index, tile, offset)*.
pub(crate) fn through_view(tensor: &Tensor, layout: &[Nest<3>]) -> Vec<(VariableId, Nest<3>)> {
    let mut parts = Vec::new();
    for nest in layout {
        tensor
            .elements()
            .lookup(nest.clone(), |found| parts.push((found.origin[2] as usize, found.pick([3, 0, 1]))));
    }
    parts
}

/// Whether `tensor` views an element of the variable twice.
fn repeats(tensor: &Tensor, id: VariableId) -> bool {
    let parts = tensor.parts().filter(|&(other, _)| other == id);
    nest::overlap_each_other(&parts.map(|(_, part)| part.pick([0])).collect::<Vec<_>>())
}

/// The layout that keeps the tiles and the order of nests of *(position, tile, offset)*.
fn close_gaps<'a>(len: usize, nests: impl Iterator<Item = &'a Nest<3>>) -> Layout {
    let mut sections = Vec::new();
    nests.for_each(|nest| nest.for_each_section(1, |section| sections.push(section)));
    Layout::pack(len, sections)
}

/// Overlapping sections as disjoint runs, each on the tile that was named last.
fn last_word(len: usize, sections: &[Nest<3>]) -> Vec<Nest<3>> {
    let mut tiles = vec![0_u16; len];
    for section in sections {
        section.for_each_run(0, |run| tiles[run].fill(section.origin[1] as u16));
    }
    let mut start = 0;
    let runs = tiles.chunk_by(|a, b| a == b).map(|run| {
        let first = start;
        start += run.len() as i64;
        Nest::point([first, run[0].into(), first]).repeat(run.len() as i64, [1, 0, 1])
    });
    runs.collect()
}

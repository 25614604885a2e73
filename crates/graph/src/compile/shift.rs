//! The same step on other chips, which is what a replica runs.

use std::hash::{Hash, Hasher};

use ipusim_core::Target;
use ipusim_sim::executable::{Action, Exchange, Piece, Place};

use super::draft::Draft;
use crate::{Graph, Layout, builder, layout::Placement, nest::Dim};

/// The chip from which a step counts its own. Steps that are the same from there on take the same time.
pub fn base_chip(graph: &Graph, action: &builder::Action, layouts: &[Option<Layout>]) -> usize {
    let Target { ipus, tiles_per_ipu, .. } = *graph.target();
    if ipus == 1 {
        return 0;
    }
    let variables = graph.tensors_of(action).flat_map(|tensor| tensor.variables());
    let mut spans = Vec::from_iter(variables.filter_map(|id| layouts[id].as_ref()).map(Layout::span));
    if let builder::Action::Execute(set) = action {
        let ends =
            graph.compute_sets[*set].families.iter().filter_map(|it| it.tiles.first().zip(it.tiles.last()));
        spans.extend(ends.map(|(&first, &last)| first..last + 1));
    }
    let spans = spans.into_iter().filter(|span| !span.is_empty());
    let Some(tiles) = spans.reduce(|a, b| a.start.min(b.start)..a.end.max(b.end)) else { return 0 };
    let chips = graph.target().chips_of(&tiles);
    // Tiles come in pairs and so do chips, and a shift must not part them.
    if chips.len() == 1 && tiles_per_ipu.is_multiple_of(2) {
        chips.start
    } else if ipus.is_multiple_of(2) {
        chips.start - chips.start % 2
    } else {
        0
    }
}

/// Tiles, or a layout, counted from a first tile.
pub struct Shifted<'a, T: ?Sized>(pub &'a T, pub usize);

impl Shifted<'_, [usize]> {
    fn items(&self) -> impl Iterator<Item = usize> {
        self.0.iter().map(|tile| tile - self.1)
    }
}

impl Shifted<'_, Layout> {
    fn items(&self) -> impl Iterator<Item = (Placement, &[Dim<Placement>])> {
        let nests = self.0.nests().iter();
        nests
            .map(|nest| (Placement { tile: nest.origin.tile - self.1 as i64, ..nest.origin }, &nest.dims[..]))
    }
}

macro_rules! compare_items {
    ($($type:ty),*) => {$(
        impl PartialEq for Shifted<'_, $type> {
            fn eq(&self, other: &Self) -> bool {
                self.items().eq(other.items())
            }
        }

        impl Eq for Shifted<'_, $type> {}

        impl Hash for Shifted<'_, $type> {
            fn hash<H: Hasher>(&self, state: &mut H) {
                self.items().for_each(|item| item.hash(state));
            }
        }
    )*};
}

compare_items!([usize], Layout);

impl Draft {
    /// Moves it by so many `chips`.
    pub fn shift(&mut self, target: &Target, chips: i32) {
        if chips == 0 {
            return;
        }
        let tiles = chips * target.tiles_per_ipu as i32;
        let shift = |tile: &mut u32| *tile = tile.wrapping_add_signed(tiles);
        let shift_pieces = |pieces: &mut [Piece]| pieces.iter_mut().for_each(|piece| shift(&mut piece.tile));
        for Exchange { tiles, chips: parts, links, .. } in
            [&mut self.step.exchange].into_iter().chain(&mut self.step.write_back)
        {
            tiles.iter_mut().for_each(|traffic| shift(&mut traffic.tile));
            for chip in parts.iter_mut().flat_map(|part| [&mut part.chip, &mut part.group]) {
                *chip = chip.wrapping_add_signed(chips);
            }
            // On a torus, a route may pass chips that are below the step's own.
            for chip in links.iter_mut().flat_map(|link| [&mut link.from, &mut link.to]) {
                *chip = (*chip as i32 + chips).rem_euclid(target.ipus as i32) as u32;
            }
            links.sort_unstable_by_key(|link| (link.from, link.to));
        }
        match &mut self.step.action {
            Action::Compute(set) => {
                set.tiles.iter_mut().for_each(|work| shift(&mut work.tile));
                for operand in &mut set.operands {
                    if let Place::Tile(tile) = &mut operand.place {
                        shift(tile);
                    }
                }
                shift_pieces(&mut set.pieces);
                shift_pieces(&mut set.scatters);
            }
            Action::Copy(copy) => {
                copy.tiles.iter_mut().for_each(|destination| shift(&mut destination.tile));
                shift_pieces(&mut copy.pieces);
            }
            _ => unreachable!("only compute sets and copies are like others"),
        }
        self.needs.homes.iter_mut().for_each(|(_, tile)| shift(tile));
        for block in self.needs.blocks.iter_mut().map(|request| &mut request.block) {
            // A staging buffer may have grown downwards past its first bytes, and so past the base chip.
            if let Some(unused) = block.spans.iter().position(|span| span.bytes > 0) {
                block.spans.drain(..unused);
                block.first_tile = (block.first_tile + unused).wrapping_add_signed(tiles as isize);
            }
        }
    }
}

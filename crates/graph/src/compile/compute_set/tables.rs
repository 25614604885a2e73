//! Finishes a compute set: its timing, and its tables by tile.

use std::{mem, ops::Range};

use ipusim_sim::executable::{Action, Piece, Place, Step, TileWork, part};

use super::{
    loads::Buffers,
    stager::{CopyCost, Scatter, Stager},
};
use crate::compile::{blocks::saturate, lowering::Lowering, routes::Delivery};

impl Stager<'_, '_> {
    /// Times the exchanges, and sorts the tables by tile.
    pub(super) fn finish(mut self) -> Step {
        let Lowering { traffic, router, .. } = &mut *self.lowering;
        let mut exchange = traffic.finish();
        for &Scatter { delivery: Delivery { tile, piece }, copy, .. } in &self.scatters {
            let tile = tile as usize;
            let cycles = traffic.scatter(&router.patterns, tile, piece);
            self.inserted_costs.push(CopyCost { copy, tile, cycles });
        }
        let write_back = (!self.scatters.is_empty()).then(|| traffic.finish());

        // A copy takes as long as it does on its busiest tile.
        self.inserted_costs.sort_by_key(|cost| (cost.copy, cost.tile));
        for on_tile in self.inserted_costs.chunk_by(|a, b| a.copy == b.copy && a.tile == b.tile) {
            let copy = &mut self.inserted[on_tile[0].copy];
            copy.cycles = copy.cycles.max(on_tile.iter().map(|cost| cost.cycles).sum());
        }

        // With every table in order of tile, a tile's work is one range of each.
        self.entries.sort_by_key(|&(tile, _)| tile);
        self.wants.sort_by_key(|want| want.tile);
        self.scatters.sort_by_key(|scatter| scatter.delivery.tile);
        let mut traffic = exchange.tiles.iter().peekable();
        let [mut next_vertex, mut next_gather, mut next_scatter] = [0; 3];
        for on_tile in self.entries.chunk_by(|a, b| a.0 == b.0) {
            let tile = on_tile[0].0;
            while traffic.next_if(|traffic| traffic.tile < tile).is_some() {}
            let ready =
                traffic.peek().filter(|it| it.tile == tile).map_or(0, |it| saturate(it.cycles() as usize));
            let vertices = take_on(tile, &self.entries, &mut next_vertex, |&(tile, _)| tile);
            let gathers = take_on(tile, &self.wants, &mut next_gather, |want| want.tile);
            let scatters = take_on(tile, &self.scatters, &mut next_scatter, |it| it.delivery.tile);
            self.set.tiles.push(TileWork { tile, ready, vertices, gathers, scatters });
        }
        let tiles_per_ipu = self.lowering.graph.target().tiles_per_ipu as u32;
        let mut chips = Vec::from_iter(self.set.tiles.iter().map(|work| work.tile / tiles_per_ipu));
        chips.dedup();
        exchange.involve(chips);
        if !self.has_routines {
            self.set.order = self.loads.order(&self.set.tiles, &self.wants, tiles_per_ipu);
        }
        self.lay_out_staging();
        self.set.vertices = self.entries.into_iter().map(|(_, entry)| entry).collect();
        let action = Action::Compute(self.set);
        Step { name: String::new(), origin: 0, action, exchange, write_back, inserted: self.inserted }
    }

    /// Turns each tile's wants into gathers, and tells its operands and scatters where those are.
    fn lay_out_staging(&mut self) {
        let set = &mut self.set;
        set.pieces = mem::take(&mut self.loads.pieces);
        let mut buffers = Buffers::new(mem::take(&mut self.loads));
        let mut offsets = vec![0; self.wants.len()];
        for turn in 0..set.tiles.len() {
            let position = set.position(turn);
            let work = &mut set.tiles[position];
            let wants = part(&self.wants, &work.gathers);
            let first = set.gathers.len();
            buffers.serve(wants, &mut set.gathers);
            work.gathers = first as u32..set.gathers.len() as u32;
            wants
                .iter()
                .zip(&set.gathers[first..])
                .for_each(|(want, gather)| offsets[want.number] = gather.offset);
        }
        for operand in set.operands.iter_mut().filter(|it| it.place == Place::Staged && it.bytes > 0) {
            operand.offset = offsets[operand.offset as usize];
        }
        set.scatters.extend(self.scatters.iter().map(
            |&Scatter { delivery: Delivery { piece, .. }, want, .. }| Piece {
                flat: offsets[want] as usize + piece.flat,
                ..piece
            },
        ));
        set.staging_buffers = buffers.offsets.len() - 1;
        set.staging_bytes = buffers.offsets[set.staging_buffers];
    }
}

/// The rows of `table` from `next` on that are for `tile`. It moves `next` past them.
fn take_on<T>(tile: u32, table: &[T], next: &mut usize, tile_of: impl Fn(&T) -> u32) -> Range<u32> {
    let start = *next;
    *next += table[start..].iter().take_while(|row| tile_of(row) == tile).count();
    start as u32..*next as u32
}

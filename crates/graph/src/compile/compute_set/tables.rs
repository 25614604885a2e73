//! Finishes a compute set: its timing, and its tables by tile.

use std::ops::Range;

use ipusim_sim::executable::{Action, ComputeSet, Pattern, Step, TileWork};

use super::stager::{CopyCost, Stager};
use crate::compile::{blocks::saturate, lowering::Lowering, routes::Delivery};

/// With less staged on a tile, the host would save less by sharing it than sorting takes.
const REORDERED_FROM_BYTES: usize = 16 << 10;

impl Stager<'_, '_> {
    /// Times the exchanges, and sorts the tables by tile.
    pub(super) fn finish(mut self) -> Step {
        let Lowering { traffic, router, .. } = &mut *self.lowering;
        let mut exchange = traffic.finish();
        for &(Delivery { tile, piece }, copy) in &self.scatters {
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
        self.gathers.sort_by_key(|delivery| delivery.tile);
        self.scatters.sort_by_key(|(delivery, _)| delivery.tile);
        let mut traffic = exchange.tiles.iter().peekable();
        let [mut next_vertex, mut next_gather, mut next_scatter] = [0; 3];
        for on_tile in self.entries.chunk_by(|a, b| a.0 == b.0) {
            let tile = on_tile[0].0;
            while traffic.next_if(|traffic| traffic.tile < tile).is_some() {}
            let ready =
                traffic.peek().filter(|it| it.tile == tile).map_or(0, |it| saturate(it.cycles() as usize));
            let vertices = take_on(tile, &self.entries, &mut next_vertex, |&(tile, _)| tile);
            let gathers = take_on(tile, &self.gathers, &mut next_gather, |delivery| delivery.tile);
            let scatters = take_on(tile, &self.scatters, &mut next_scatter, |(delivery, _)| delivery.tile);
            self.set.tiles.push(TileWork { tile, ready, vertices, gathers, scatters });
        }
        let tiles_per_ipu = self.lowering.graph.target().tiles_per_ipu as u32;
        let mut chips = Vec::from_iter(self.set.tiles.iter().map(|work| work.tile / tiles_per_ipu));
        chips.dedup();
        exchange.involve(chips);
        let mut set = ComputeSet {
            vertices: self.entries.into_iter().map(|(_, entry)| entry).collect(),
            gathers: self.gathers.iter().map(|delivery| delivery.piece).collect(),
            scatters: self.scatters.iter().map(|(delivery, _)| delivery.piece).collect(),
            staging_bytes: self.staged_bytes.into_values().max().unwrap_or(0),
            ..self.set
        };
        if set.staging_bytes >= REORDERED_FROM_BYTES && !self.has_routines {
            set.order = sharers_together(&set, &self.lowering.router.patterns, tiles_per_ipu);
        }
        let action = Action::Compute(set);
        Step { name: String::new(), origin: 0, action, exchange, write_back, inserted: self.inserted }
    }
}

/// The positions of the set's tiles, such that on each chip those whose largest piece is the same are neighbours.
fn sharers_together(set: &ComputeSet, patterns: &[Pattern], tiles_per_ipu: u32) -> Vec<u32> {
    let mut order = Vec::from_iter(0..set.tiles.len() as u32);
    order.sort_by_cached_key(|&position| {
        let TileWork { tile, ref gathers, .. } = set.tiles[position as usize];
        let pieces = set.gathers[gathers.start as usize..gathers.end as usize].iter();
        let largest = pieces.max_by_key(|piece| patterns[piece.pattern as usize].bytes());
        (tile / tiles_per_ipu, largest.map(|piece| (piece.block, piece.tile, piece.spread)))
    });
    order
}

/// The rows of `table` from `next` on that are for `tile`. It moves `next` past them.
fn take_on<T>(tile: u32, table: &[T], next: &mut usize, tile_of: impl Fn(&T) -> u32) -> Range<u32> {
    let start = *next;
    *next += table[start..].iter().take_while(|row| tile_of(row) == tile).count();
    start as u32..*next as u32
}

//! How the host fills staged operands: what many tiles want is gathered once, as it is sent once.
//!
//! None of this is timed, or takes room on a tile.

use std::ops::Range;

use ipusim_core::Buffer;
use ipusim_sim::executable::{Gather, Piece, TileWork, part};
use rustc_hash::FxHashMap;

use crate::compile::blocks::saturate;

/// The most bytes that are kept for later tiles. More would be fresh pages, and far from the host's cache.
const KEPT_BYTES: usize = 2 << 20;
/// A smaller load is not worth taking tiles out of order for.
const ORDERED_FROM_BYTES: usize = 256;

/// The data of a staged operand, which may be that of many tiles.
struct Load {
    pieces: Range<u32>,
    bytes: usize,
    takers: usize,
}

/// The distinct loads of a compute set.
#[derive(Default)]
pub struct Loads {
    pub pieces: Vec<Piece>,
    loads: Vec<Load>,
    /// Inputs, by their first and last pieces.
    inputs: FxHashMap<[Piece; 2], usize>,
}

/// The load of one tile's operand.
#[derive(Clone, Copy)]
pub struct Want {
    pub tile: u32,
    pub load: usize,
    /// The operand's number among those that are staged.
    pub number: usize,
}

impl Loads {
    /// The number of the load that has these `pieces`. An output's is its own.
    pub fn number(&mut self, pieces: impl Iterator<Item = Piece>, bytes: usize, is_input: bool) -> usize {
        let start = self.pieces.len();
        self.pieces.extend(pieces);
        let (earlier, own) = self.pieces.split_at(start);
        let new = self.loads.len();
        if is_input {
            let known = *self.inputs.entry([own[0], own[own.len() - 1]]).or_insert(new);
            if let Some(load) = self.loads.get_mut(known).filter(|load| part(earlier, &load.pieces) == own) {
                load.takers += 1;
                self.pieces.truncate(start);
                return known;
            }
        }
        self.loads.push(Load { pieces: start as u32..self.pieces.len() as u32, bytes, takers: 1 });
        new
    }

    /// The positions of `tiles`, whose `gathers` are ranges of `wants`, such that those which share loads are near one
    /// another on each chip. It is empty if none do.
    ///
    /// In a matrix product, the tiles of one block of the larger operand go in a row. Those rows that need the same
    /// blocks of the smaller one follow each other, so that few of them have to be kept.
    pub fn order(&self, tiles: &[TileWork], wants: &[Want], tiles_per_ipu: u32) -> Vec<u32> {
        let is_shared = |load: &Load| load.takers > 1 && load.bytes >= ORDERED_FROM_BYTES;
        if !self.loads.iter().any(is_shared) {
            return Vec::new();
        }
        let mut first_row = vec![None; self.loads.len()];
        let mut keys = Vec::from_iter((0..).zip(tiles).map(|(position, work)| {
            let shared = || {
                part(wants, &work.gathers).iter().map(|it| it.load).filter(|&it| is_shared(&self.loads[it]))
            };
            let share = |&load: &usize| self.loads[load].bytes / self.loads[load].takers;
            let row = shared().max_by_key(share);
            let second = shared().filter(|&load| Some(load) != row).max_by_key(share);
            let rows = second.and_then(|load| *first_row[load].get_or_insert(row));
            (work.tile / tiles_per_ipu, rows, row, position)
        }));
        keys.sort_unstable();
        keys.into_iter().map(|(.., position)| position).collect()
    }
}

/// Gives loads their buffers in the staging area, as the host comes to each tile.
pub struct Buffers {
    loads: Vec<Load>,
    /// The buffer that each load is in.
    homes: Vec<Option<usize>>,
    /// The bytes of those.
    kept: usize,
    /// The start of each buffer, and last the end of the area.
    pub offsets: Vec<usize>,
    /// By the logarithm of their size. The last to be freed is the likeliest to be in the cache.
    free: [Vec<usize>; usize::BITS as usize],
}

impl Buffers {
    pub fn new(Loads { loads, .. }: Loads) -> Self {
        Self {
            homes: vec![None; loads.len()],
            loads,
            kept: 0,
            offsets: vec![0],
            free: [const { Vec::new() }; _],
        }
    }

    /// Adds the `gathers` for one tile's `wants`.
    pub fn serve(&mut self, wants: &[Want], gathers: &mut Vec<Gather>) {
        gathers.extend(wants.iter().map(|want| self.gather(want.load)));
        for want in wants {
            let load = &mut self.loads[want.load];
            load.takers -= 1;
            if let Some(buffer) =
                self.homes[want.load].take_if(|_| load.takers == 0 || self.kept > KEPT_BYTES)
            {
                self.kept -= load.bytes;
                self.free[size_class(load.bytes)].push(buffer);
            }
        }
    }

    fn gather(&mut self, load: usize) -> Gather {
        let Load { ref pieces, bytes, .. } = self.loads[load];
        let buffer = *self.homes[load].get_or_insert_with(|| {
            self.kept += bytes;
            self.free[size_class(bytes)].pop().unwrap_or_else(|| {
                let buffer = self.offsets.len() - 1;
                self.offsets.push(self.offsets[buffer] + (1 << size_class(bytes)));
                buffer
            })
        });
        Gather { pieces: pieces.clone(), buffer: buffer as u32, offset: saturate(self.offsets[buffer]) }
    }
}

fn size_class(bytes: usize) -> usize {
    bytes.max(Buffer::ALIGN).next_power_of_two().ilog2() as usize
}

#[cfg(test)]
mod tests {
    use proptest::{collection::vec, prelude::*, test_runner::RngSeed};

    use super::*;

    /// The gathers of each tile, in the host's order, when they want the inputs with these numbers.
    fn serve(wanted: &[Vec<u32>], bytes: impl Fn(u32) -> usize) -> Vec<Vec<(Gather, usize)>> {
        let mut loads = Loads::default();
        let mut wants = Vec::new();
        let mut tiles = Vec::new();
        for (tile, inputs) in (0..).zip(wanted) {
            let first = wants.len() as u32;
            for &block in inputs {
                let piece = Piece { pattern: 0, block, tile: 0, spread: 0, flat: 0 };
                let load = loads.number([piece].into_iter(), bytes(block), true);
                wants.push(Want { tile, load, number: wants.len() });
            }
            tiles.push(TileWork {
                tile,
                ready: 0,
                vertices: 0..0,
                gathers: first..wants.len() as u32,
                scatters: 0..0,
            });
        }
        let order = loads.order(&tiles, &wants, u32::MAX);
        let mut buffers = Buffers::new(loads);
        let serve = |turn: usize| {
            let position = order.get(turn).map_or(turn, |&it| it as usize);
            let mut gathers = Vec::new();
            buffers.serve(part(&wants, &tiles[position].gathers), &mut gathers);
            gathers.into_iter().zip(wanted[position].iter().map(|&input| bytes(input))).collect()
        };
        (0..tiles.len()).map(serve).collect()
    }

    #[test]
    fn each_block_of_a_product_is_gathered_once_into_few_buffers() {
        let [m, k, n] = [5, 3, 7];
        let blocks = |tile: u32| vec![tile / n, 100 + tile % (k * n)];
        let gathers =
            serve(&Vec::from_iter((0..m * k * n).map(blocks)), |block| if block < 100 { 512 } else { 4096 });
        let mut held = FxHashMap::default();
        let is_new = |(it, _): &&(Gather, _)| held.insert(it.buffer, it.pieces.end) != Some(it.pieces.end);
        assert_eq!(gathers.iter().flatten().filter(is_new).count() as u32, m * k + k * n);
        assert_eq!(held.len() as u32, m + 1);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn different_operands_of_a_tile_never_overlap(wanted in vec(vec(0..30_u32, 0..5), 1..40)) {
            for gathers in serve(&wanted, |input| 1 + (input as usize).pow(4)) {
                for (one, bytes) in &gathers {
                    let covers = |other: &Gather| (one.offset..one.offset + *bytes as u32).contains(&other.offset);
                    prop_assert!(gathers.iter().all(|(other, _)| other.pieces == one.pieces || !covers(other)));
                }
            }
        }
    }
}

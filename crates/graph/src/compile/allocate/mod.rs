//! Gives each block an address on each of its tiles.
//!
//! Blocks that are always live, and may lie anywhere, are stacked above the tile's code. The rest are taken
//! in order of birth, and each gets the lowest gap among the earlier ones whose lives meet its own. That is
//! quick and usually tight. A tile that overflows only because of the gaps is done again, with the largest
//! block first.
//!
//! Most lives are one range, and such a block meets a later one only if it is still live when that is born. So
//! each tile keeps a short list of them, as in a linear scan. A block whose life has holes, as a function's
//! temporary has between calls, would stay on those lists for long. Its meetings are found once for all tiles.

mod gaps;
mod repack;

use std::{cmp::Reverse, mem};

use gaps::{Placed, lowest_gap, reach};
use ipusim_core::{Target, crew};
use ipusim_sim::executable::{Block, BlockKind, MemoryMap, Overheads, Span, TileMemory};
use repack::repack;
use rustc_hash::FxHashSet;

use super::{
    blocks::{BLOCK_ALIGN, Request, saturate},
    peaks,
};

/// Tiles do not depend on each other, so threads share out this many bands of them.
const BANDS: usize = 8;
/// With fewer spans than this, the work is over before a thread has started.
const SHARED_FROM_SPANS: usize = 8192;

/// Some neighbouring tiles.
struct Band<'a> {
    tiles: &'a mut [Tile],
    /// Each block's spans on them, after the position of the first span's tile.
    spans: Vec<(usize, &'a mut [Span])>,
}

/// One tile, part of the way through the program.
struct Tile {
    /// The top of the stacked blocks.
    floor: usize,
    /// The other live blocks, by address, but for those with holes.
    live: Vec<Placed>,
    memory: TileMemory,
}

pub fn allocate(target: &Target, mut requests: Vec<Request>, overheads: &[Overheads]) -> MemoryMap {
    let mut order: Vec<usize> = (0..requests.len()).collect();
    order.sort_by_cached_key(|&number| {
        let request @ Request { block, .. } = &requests[number];
        let life = block.live.bounds();
        let largest = block.spans.iter().map(|span| span.bytes).max();
        // Staging buffers go on top, where they keep the variables close together and soon leave.
        (!request.is_stacked(), life.start, block.kind == BlockKind::Staging, Reverse((life.end, largest)))
    });
    let met = meetings_with_holes(&requests, &order);

    let mut tiles: Vec<Tile> = overheads.iter().map(|&overheads| Tile::new(target, overheads)).collect();
    let mut spans = Vec::from_iter(requests.iter_mut().map(|request| mem::take(&mut request.block.spans)));
    let is_shared = spans.iter().map(Vec::len).sum::<usize>() >= SHARED_FROM_SPANS;
    let bands = Band::cut(&mut tiles, &requests, &mut spans);
    let allocate = |band: Band| band.allocate(target, &requests, &order, &met);
    match is_shared {
        true => _ = crew::share(bands, |bands| bands.for_each(allocate)),
        false => bands.for_each(allocate),
    }
    requests.iter_mut().zip(spans).for_each(|(request, spans)| request.block.spans = spans);

    let mut totals: Vec<_> = tiles.iter().map(|tile| tile.memory.clone()).collect();
    peaks::measure(requests.iter().map(|request| &request.block), &mut totals);
    let capacity = target.tile_bytes as u64;
    for (number, (tile, memory)) in tiles.iter().zip(&mut totals).enumerate() {
        // Blocks that must be interleaved have the least choice, but may be small, and then best fill the gaps.
        for interleaved_first in [true, false] {
            if memory.peak_bytes <= capacity && memory.extent_bytes > capacity {
                repack(target, number, tile.floor, interleaved_first, memory, &mut requests);
            }
        }
    }
    MemoryMap { blocks: requests.into_iter().map(|request| request.block).collect(), tiles: totals }
}

/// For each block of `order`, the earlier ones that have holes, and that it meets on some tile.
fn meetings_with_holes(requests: &[Request], order: &[usize]) -> Vec<FxHashSet<usize>> {
    let mut met = vec![FxHashSet::default(); order.len()];
    let tiles = |block: &Block| block.first_tile..block.first_tile + block.spans.len();
    let mut meet = |earlier: usize, later: usize| {
        let [a, b] = [earlier, later].map(|rank| tiles(&requests[order[rank]].block));
        if a.start < b.end && b.start < a.end {
            met[later].insert(order[earlier]);
        }
    };
    let mut ranges = Vec::new();
    for (rank, request) in order.iter().map(|&number| &requests[number]).enumerate() {
        if !request.is_stacked() {
            ranges.extend(request.block.live.ranges().iter().map(|range| (range.start, rank, range.end)));
        }
    }
    ranges.sort_unstable();

    // Two lives meet if one is live where a range of the other starts, so a sweep over the starts finds all.
    let mut with_holes: Vec<(usize, usize)> = Vec::new();
    let mut without: Vec<(usize, usize)> = Vec::new();
    for (start, rank, end) in ranges {
        let has_holes = requests[order[rank]].has_holes();
        with_holes.retain(|&(_, end)| end > start);
        for &(other, _) in with_holes.iter().filter(|&&(other, _)| has_holes || other < rank) {
            meet(other.min(rank), other.max(rank));
        }
        if has_holes {
            without.retain(|&(_, end)| end > start);
            without.iter().filter(|&&(other, _)| other > rank).for_each(|&(other, _)| meet(rank, other));
        }
        if has_holes { &mut with_holes } else { &mut without }.push((rank, end));
    }
    met
}

impl<'a> Band<'a> {
    fn cut(
        tiles: &'a mut [Tile],
        requests: &'a [Request],
        spans: &'a mut [Vec<Span>],
    ) -> impl ExactSizeIterator<Item = Self> {
        let width = tiles.len().div_ceil(BANDS);
        let mut rests = Vec::from_iter(spans.iter_mut().map(Vec::as_mut_slice));
        let band = move |(number, tiles): (usize, &'a mut [Tile])| {
            let parts = rests.iter_mut().zip(requests).map(|(rest, request)| {
                let first = request.block.first_tile.saturating_sub(number * width);
                let len = width.saturating_sub(first).min(rest.len());
                (first, rest.split_off_mut(..len).unwrap_or_default())
            });
            Self { tiles, spans: parts.collect() }
        };
        tiles.chunks_mut(width).enumerate().map(band)
    }

    /// Takes the blocks in `order`, for each of which `met` has its [`meetings_with_holes`].
    fn allocate(mut self, target: &Target, requests: &[Request], order: &[usize], met: &[FxHashSet<usize>]) {
        let mut others = Vec::new();
        for (&number, met) in order.iter().zip(met) {
            let (first, spans) = mem::take(&mut self.spans[number]);
            for (tile, span) in (first..).zip(&mut *spans).filter(|(_, span)| span.bytes > 0) {
                others.clear();
                others.extend(met.iter().filter_map(|&other| {
                    let (first, spans) = &self.spans[other];
                    let span = spans.get(tile.wrapping_sub(*first)).filter(|span| span.bytes > 0)?;
                    Some(requests[other].placed(other, span.address as usize, span.bytes))
                }));
                let address =
                    self.tiles[tile].admit(target, number, &requests[number], span.bytes, &mut others);
                span.address = saturate(address);
            }
            self.spans[number] = (first, spans);
        }
    }
}

impl Tile {
    fn new(target: &Target, overheads: Overheads) -> Self {
        let bytes = overheads.total();
        let floor = (target.memory_base + bytes as usize).next_multiple_of(BLOCK_ALIGN);
        let data = floor as u64..floor as u64;
        let memory = TileMemory {
            overheads,
            peak_bytes: bytes,
            peak_point: 0,
            extent_bytes: bytes,
            linear_end: data.end,
            data,
        };
        Self { floor, live: Vec::new(), memory }
    }

    /// Places a block that is born no earlier than the last one, and returns its address. `others` are the
    /// blocks with holes that it meets.
    fn admit(
        &mut self,
        target: &Target,
        number: usize,
        request: &Request,
        bytes: u32,
        others: &mut Vec<Placed>,
    ) -> usize {
        let birth = request.block.live.bounds().start;
        self.live.retain(|placed| placed.death > birth);
        let neighbours = if others.is_empty() {
            &self.live
        } else {
            others.extend_from_slice(&self.live);
            others.sort_unstable_by_key(|placed| placed.addresses.start);
            &*others
        };
        let address = lowest_gap(target, self.floor, neighbours, request, bytes as usize);
        let placed = request.placed(number, address, bytes);
        reach(target, &mut self.memory, request, &placed.addresses);
        if request.is_stacked() {
            self.floor = placed.addresses.end;
        } else if request.is_lasting() {
            self.add_lasting(placed, request.align);
        } else if !request.has_holes() {
            self.add_live(placed);
        }
        address
    }

    /// A model's weights in interleaved memory count as one block, or every later one would have to pass them all.
    fn add_lasting(&mut self, placed: Placed, align: usize) {
        let adjoins = |other: &&mut Placed| {
            other.block == Placed::LASTING
                && other.addresses.end.next_multiple_of(align) == placed.addresses.start
        };
        match self.live.iter_mut().find(adjoins) {
            Some(lasting) => lasting.addresses.end = placed.addresses.end,
            None => self.add_live(Placed { block: Placed::LASTING, ..placed }),
        }
    }

    fn add_live(&mut self, placed: Placed) {
        let at = self.live.partition_point(|other| other.addresses.start < placed.addresses.start);
        self.live.insert(at, placed);
    }
}

//! Gives each block an address on each of its tiles.
//!
//! Blocks that are always live, and may lie anywhere, are stacked above the tile's code. The rest are taken
//! in order of birth, and each gets the lowest gap among those that are live then. That is quick and usually
//! tight. A tile that overflows only because of the gaps is done again, with the largest block first.

use std::{cmp::Reverse, ops::Range};

use ipusim_core::Target;
use ipusim_sim::executable::{BlockKind, MemoryMap, Overheads, TileMemory};

use super::blocks::{BLOCK_ALIGN, Request, saturate};

/// A block's place on one tile.
#[derive(Clone)]
struct Placed {
    block: usize,
    addresses: Range<usize>,
    /// The first step in which it is dead.
    death: usize,
}

/// One tile, part of the way through the program.
struct Tile {
    /// The top of the stacked blocks.
    floor: usize,
    /// The other live blocks, by address.
    live: Vec<Placed>,
    /// The bytes of the overheads and of all live blocks.
    live_bytes: usize,
    memory: TileMemory,
}

impl Request {
    fn is_stacked(&self) -> bool {
        self.block.persistent && !self.interleaved && self.apart.is_empty()
    }
}

pub fn allocate(target: &Target, mut requests: Vec<Request>, overheads: &[Overheads]) -> MemoryMap {
    let mut order: Vec<usize> = (0..requests.len()).collect();
    order.sort_by_cached_key(|&number| {
        let request @ Request { block, .. } = &requests[number];
        let largest = block.spans.iter().map(|span| span.bytes).max();
        // Staging buffers go on top, where they keep the variables close together and soon leave.
        (
            !request.is_stacked(),
            block.live.start,
            block.kind == BlockKind::Staging,
            Reverse((block.live.end, largest)),
        )
    });
    let mut tiles: Vec<Tile> = overheads.iter().map(|&overheads| Tile::new(target, overheads)).collect();
    for &number in &order {
        let mut spans = std::mem::take(&mut requests[number].block.spans);
        for (tile, span) in tiles[requests[number].block.first_tile..].iter_mut().zip(&mut spans) {
            if span.bytes > 0 {
                span.address = saturate(tile.admit(target, number, &requests[number], span.bytes as usize));
            }
        }
        requests[number].block.spans = spans;
    }

    let capacity = target.tile_bytes as u64;
    for (number, tile) in tiles.iter_mut().enumerate() {
        if tile.memory.peak_bytes <= capacity && tile.memory.extent_bytes > capacity {
            tile.repack(target, number, &mut requests);
        }
    }
    let blocks = requests.into_iter().map(|request| request.block).collect();
    MemoryMap { blocks, tiles: tiles.into_iter().map(|tile| tile.memory).collect() }
}

impl Tile {
    fn new(target: &Target, overheads: Overheads) -> Self {
        let bytes = overheads.total();
        let floor = (target.memory_base + bytes as usize).next_multiple_of(BLOCK_ALIGN);
        let data = floor as u64..floor as u64;
        let memory = TileMemory { overheads, peak_bytes: bytes, peak_step: 0, extent_bytes: bytes, data };
        Self { floor, live: Vec::new(), live_bytes: bytes as usize, memory }
    }

    /// Places a block that is born no earlier than the last one, and returns its address.
    fn admit(&mut self, target: &Target, number: usize, request: &Request, bytes: usize) -> usize {
        let birth = request.block.live.start;
        self.live.retain(|placed| {
            self.live_bytes -= if placed.death > birth { 0 } else { placed.addresses.len() };
            placed.death > birth
        });
        let address = lowest_gap(target, self.floor, &self.live, request, bytes);
        if request.is_stacked() {
            self.floor = address + bytes;
        } else {
            let placed =
                Placed { block: number, addresses: address..address + bytes, death: request.block.live.end };
            self.live.insert(self.live.partition_point(|other| other.addresses.start < address), placed);
        }
        self.live_bytes += bytes;
        if self.live_bytes as u64 > self.memory.peak_bytes {
            (self.memory.peak_bytes, self.memory.peak_step) = (self.live_bytes as u64, birth);
        }
        self.reach(target, request, address + bytes);
        address
    }

    fn reach(&mut self, target: &Target, request: &Request, end: usize) {
        self.memory.extent_bytes = self.memory.extent_bytes.max((end - target.memory_base) as u64);
        if request.block.kind != BlockKind::Staging {
            self.memory.data.end = self.memory.data.end.max(end as u64);
        }
    }

    /// Places the blocks above the floor again, the largest first. It takes quadratic time.
    fn repack(&mut self, target: &Target, tile: usize, requests: &mut [Request]) {
        let bytes = |request: &Request| request.block.span(tile).bytes as usize;
        let mut order: Vec<usize> = (0..requests.len())
            .filter(|&it| bytes(&requests[it]) > 0 && !requests[it].is_stacked())
            .collect();
        order.sort_by_key(|&number| (!requests[number].interleaved, Reverse(bytes(&requests[number]))));
        (self.memory.extent_bytes, self.memory.data.end) =
            ((self.floor - target.memory_base) as u64, self.floor as u64);
        let mut all: Vec<Placed> = Vec::new();
        for number in order {
            let (request, live) = (&requests[number], requests[number].block.live.clone());
            let meets = |placed: &&Placed| {
                requests[placed.block].block.live.start < live.end && live.start < placed.death
            };
            let neighbours: Vec<Placed> = all.iter().filter(meets).cloned().collect();
            let address = lowest_gap(target, self.floor, &neighbours, request, bytes(request));
            let placed =
                Placed { block: number, addresses: address..address + bytes(request), death: live.end };
            self.reach(target, request, placed.addresses.end);
            all.insert(all.partition_point(|other| other.addresses.start < address), placed);
            let block = &mut requests[number].block;
            block.spans[tile - block.first_tile].address = saturate(address);
        }
    }
}

/// The lowest address from `floor` on at which `bytes` of `request` keep clear of `neighbours`, which are
/// sorted by address. It may be past the end of the tile.
fn lowest_gap(
    target: &Target,
    floor: usize,
    neighbours: &[Placed],
    request: &Request,
    bytes: usize,
) -> usize {
    let floor = if request.interleaved { floor.max(target.interleaved_base()) } else { floor };
    let after = |end: usize| (end + request.align - 1) & !(request.align - 1);
    let mut address = after(floor);
    loop {
        let before = address;
        for neighbour in neighbours {
            let mut taken = neighbour.addresses.clone();
            if request.apart.contains(&neighbour.block) {
                taken = target.element_at(taken.start).start..target.element_at(taken.end - 1).end;
            }
            if address < taken.end && taken.start < address + bytes {
                address = after(taken.end);
            }
        }
        // Whole elements can reach back over neighbours that come earlier, so one pass may not settle it.
        if request.apart.is_empty() || address == before {
            return address;
        }
    }
}

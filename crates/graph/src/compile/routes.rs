//! Finds where the elements of a view lie, as the pieces of a transfer.

use std::cmp::Reverse;

use ipusim_sim::executable::{Axis, Pattern, Piece};
use rustc_hash::FxHashMap;

use crate::{Layout, Tensor, builder::through_view, nest::Nest};

/// The span of a host array that a piece of a stream covers, so that strided runs land in the cache.
const STREAM_WINDOW_BYTES: usize = 128 << 10;

// The coordinates of a route.
const FLAT_TILE: usize = 0;
const FLAT: usize = 1;
const SPREAD_TILE: usize = 2;
const SPREAD: usize = 3;

/// A piece, and the tile that has its flat side.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Delivery {
    pub tile: u32,
    pub piece: Piece,
}

pub struct Router<'a> {
    layouts: &'a [Option<Layout>],
    pub patterns: Vec<Pattern>,
    numbers: FxHashMap<Pattern, u32>,
}

impl<'a> Router<'a> {
    pub fn new(layouts: &'a [Option<Layout>]) -> Self {
        Self { layouts, patterns: Vec::new(), numbers: FxHashMap::default() }
    }

    pub fn layout(&self, variable: usize) -> &'a Layout {
        self.layouts[variable].as_ref().expect("variables in use have layouts")
    }

    /// The pieces that bring each tile its part of `tensor`, sorted by that tile. `parts` are nests of
    /// *(position, tile, offset)*.
    pub fn deliveries(&mut self, tensor: &Tensor, parts: &[Nest<3>]) -> Vec<Delivery> {
        let (size, mut deliveries) = (tensor.dtype().size(), Vec::new());
        for (block, route) in self.routes(tensor, parts) {
            let (tiles, on_each) = route.partition(FLAT_TILE);
            let pattern = self.intern(&on_each, size);
            tiles.for_each_point(|start| {
                deliveries.push(Delivery {
                    tile: start[FLAT_TILE] as u32,
                    piece: piece(pattern, block, start, size),
                });
            });
        }
        deliveries.sort_by_key(|delivery| delivery.tile);
        deliveries
    }

    /// The pieces between `tensor` and a row-major host array.
    pub fn stream(&mut self, tensor: &Tensor) -> Vec<Piece> {
        let (size, mut pieces) = (tensor.dtype().size(), Vec::new());
        let all = (!tensor.is_empty()).then(|| Nest::point([0; 3]).repeat(tensor.len() as i64, [1, 0, 1]));
        for (block, route) in self.routes(tensor, all.as_slice()) {
            route.for_each_window(FLAT, (STREAM_WINDOW_BYTES / size) as i64, &mut |window| {
                pieces.push(piece(self.intern(window, size), block, window.origin, size));
            });
        }
        pieces.sort_by_key(|piece| piece.flat);
        pieces
    }

    /// Where `tensor` lies, for each variable behind it: nests of *(position, tile, offset)*.
    pub fn homes(&self, tensor: &Tensor) -> Vec<(usize, Vec<Nest<3>>)> {
        let mut homes = std::collections::BTreeMap::<_, Vec<_>>::new();
        for (variable, part) in tensor.parts() {
            let nests = homes.entry(variable).or_default();
            self.layout(variable).table().lookup(part, |found| nests.push(found.pick([0, 2, 3])));
        }
        homes.into_iter().collect()
    }

    fn routes(&self, tensor: &Tensor, parts: &[Nest<3>]) -> Vec<(usize, Nest<4>)> {
        let mut routes = Vec::new();
        for (variable, wanted) in through_view(tensor, parts) {
            self.layout(variable)
                .table()
                .lookup(wanted, |route| routes.push((variable, route.ordered_by(FLAT))));
        }
        routes
    }

    /// The number of the pattern of a route that stays on one flat tile.
    fn intern(&mut self, route: &Nest<4>, size: usize) -> u32 {
        let mut pattern = Pattern { run: size, axes: Vec::new() };
        for dim in &route.dims {
            let (count, stride) = (dim.count as usize, dim.stride.map(|step| step as isize));
            if stride == [0, 1, 0, 1] {
                pattern.run *= count;
            } else {
                let bytes = |coordinate: usize| stride[coordinate] * size as isize;
                pattern.axes.push(Axis {
                    count,
                    tile: stride[SPREAD_TILE],
                    spread: bytes(SPREAD),
                    flat: bytes(FLAT),
                });
            }
        }
        // The flat side is in the host's cache, so the order follows the spread side.
        pattern.axes.sort_by_key(|axis| Reverse((axis.tile.abs(), axis.spread.abs())));
        self.number(pattern)
    }

    /// The number of the pattern that is one run of `bytes`.
    pub fn single_run(&mut self, bytes: usize) -> u32 {
        self.number(Pattern { run: bytes, axes: Vec::new() })
    }

    fn number(&mut self, pattern: Pattern) -> u32 {
        *self.numbers.entry(pattern).or_insert_with_key(|pattern| {
            self.patterns.push(pattern.clone());
            self.patterns.len() as u32 - 1
        })
    }
}

/// An offset can be cut short here only if its block cannot fit a tile, and then nothing runs.
fn piece(pattern: u32, block: usize, start: [i64; 4], size: usize) -> Piece {
    let (spread, flat) = (start[SPREAD] as usize * size, start[FLAT] as usize * size);
    Piece { pattern, block: block as u32, tile: start[SPREAD_TILE] as u32, spread: spread as u32, flat }
}

//! Finds where the elements of a view lie, as the pieces of a transfer.

use std::{cmp::Reverse, collections::BTreeMap};

use ipusim_sim::executable::{Axis, Pattern, Piece};
use rustc_hash::FxHashMap;

use crate::{
    Layout, Tensor,
    layout::Placement,
    nest::{Match, Nest, point},
};

/// The span of a host array that a piece of a stream covers, so that strided runs land in the cache.
const STREAM_WINDOW_BYTES: usize = 128 << 10;

point! {
    /// An element's two ends: its offset in a `flat` buffer, and in the block that is `spread` over tiles.
    struct Route { flat_tile, flat, spread_tile, spread }
}

/// The stride of a run that is contiguous at both ends.
const RUN: Route = Route { flat_tile: 0, flat: 1, spread_tile: 0, spread: 1 };

/// A piece, and the tile that has its flat side.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Delivery {
    pub tile: u32,
    pub piece: Piece,
}

pub struct Router<'a> {
    pub layouts: &'a [Option<Layout>],
    /// The block that stands for each variable of the current step.
    blocks: Vec<u32>,
    pub patterns: Vec<Pattern>,
    numbers: FxHashMap<Pattern, u32>,
    /// Most patterns are known already, so each is put together here and copied only if it is new.
    draft: Pattern,
}

impl<'a> Router<'a> {
    pub fn new(layouts: &'a [Option<Layout>]) -> Self {
        let draft = Pattern { run: 0, axes: Vec::new(), is_dense: true };
        Self {
            layouts,
            blocks: vec![0; layouts.len()],
            patterns: Vec::new(),
            numbers: FxHashMap::default(),
            draft,
        }
    }

    /// From now on, pieces name these variables by their positions here.
    pub fn number(&mut self, variables: &[usize]) {
        (0..).zip(variables).for_each(|(block, &variable)| self.blocks[variable] = block);
    }

    pub fn block(&self, variable: usize) -> usize {
        self.blocks[variable] as usize
    }

    pub fn layout(&self, variable: usize) -> &'a Layout {
        layout(self.layouts, variable)
    }

    /// The pieces that bring each tile its part of `tensor`, sorted by that tile. See [`Pattern::is_dense`].
    pub fn deliveries(
        &mut self,
        tensor: &Tensor,
        parts: &[Nest<Placement>],
        is_dense: bool,
    ) -> Vec<Delivery> {
        let size = tensor.dtype().size();
        let mut deliveries = Vec::new();
        for_each_route(self.layouts, tensor, parts, |variable, route| {
            let block = self.block(variable);
            // A route's tiles all get the same pattern, each from its own start.
            let (tiles, on_each) = route.partition(Route::flat_tile);
            let pattern = self.intern(&on_each, size, is_dense);
            tiles.for_each_point(|start| {
                deliveries.push(Delivery {
                    tile: start.flat_tile as u32,
                    piece: piece(pattern, block, start, size),
                });
            });
        });
        deliveries.sort_by_key(|delivery| delivery.tile);
        deliveries
    }

    /// The pieces between `tensor` and a row-major host array.
    pub fn stream(&mut self, tensor: &Tensor) -> Vec<Piece> {
        let size = tensor.dtype().size();
        let mut pieces = Vec::new();
        // To a route, the host array is one tile that wants everything.
        let all = (!tensor.is_empty()).then(|| Placement::run(tensor.len(), 0));
        for_each_route(self.layouts, tensor, all.as_slice(), |variable, route| {
            let block = self.block(variable);
            route.for_each_window(Route::flat, (STREAM_WINDOW_BYTES / size) as i64, &mut |window| {
                pieces.push(piece(self.intern(window, size, true), block, window.origin, size));
            });
        });
        pieces.sort_by_key(|piece| piece.flat);
        pieces
    }

    /// Where the positions of `tensor` lie, for each variable behind it.
    pub fn homes(&self, tensor: &Tensor) -> BTreeMap<usize, Vec<Nest<Placement>>> {
        let mut homes = BTreeMap::<_, Vec<_>>::new();
        tensor.locate(
            |variable| self.layout(variable),
            |variable, nest| homes.entry(variable).or_default().push(nest),
        );
        homes
    }

    /// The number of the pattern that is one run of `bytes`.
    pub fn single_run(&mut self, bytes: usize) -> u32 {
        self.intern(&Nest::point(Route::default()), bytes, true)
    }

    /// The number of the pattern of a route that stays on one flat tile, for elements of `size` bytes.
    fn intern(&mut self, route: &Nest<Route>, size: usize, is_dense: bool) -> u32 {
        let pattern = &mut self.draft;
        pattern.is_dense = is_dense;
        pattern.run = size;
        pattern.axes.clear();
        for dim in &route.dims {
            let count = dim.count as usize;
            if dim.stride == RUN {
                pattern.run *= count;
            } else {
                let bytes = |elements: i64| elements as isize * size as isize;
                let Route { flat, spread_tile, spread, .. } = dim.stride;
                pattern.axes.push(Axis {
                    count,
                    tile: spread_tile as isize,
                    spread: bytes(spread),
                    flat: bytes(flat),
                });
            }
        }
        // The flat side is in the host's cache, so the order follows the spread side.
        pattern.axes.sort_by_key(|axis| Reverse((axis.tile.abs(), axis.spread.abs())));
        self.numbers.get(pattern).copied().unwrap_or_else(|| self.adopt(self.draft.clone()))
    }

    /// The number of `pattern`, which is added if it is new.
    pub fn adopt(&mut self, pattern: Pattern) -> u32 {
        *self.numbers.entry(pattern).or_insert_with_key(|pattern| {
            self.patterns.push(pattern.clone());
            self.patterns.len() as u32 - 1
        })
    }
}

fn layout(layouts: &[Option<Layout>], variable: usize) -> &Layout {
    layouts[variable].as_ref().expect("variables in use have layouts")
}

/// Visits the routes, each with its variable, that bring the positions of `tensor` to where they are `wanted`.
fn for_each_route(
    layouts: &[Option<Layout>],
    tensor: &Tensor,
    wanted: &[Nest<Placement>],
    mut visit: impl FnMut(usize, &Nest<Route>),
) {
    // Two lookups: the view says which index is wanted, and the variable's layout says where that is.
    tensor.place_variables(wanted, |variable, wanted| {
        layout(layouts, variable).table().lookup(&wanted, Placement::position, |found| {
            let route = found.map(|Match { query, entry }| Route {
                flat_tile: query.tile,
                flat: query.offset,
                spread_tile: entry.tile,
                spread: entry.offset,
            });
            // With the positions gone, dims that continue one another merge into longer runs.
            visit(variable, &route.ordered_by(Route::flat));
        });
    });
}

/// An offset can be cut short here only if its block cannot fit a tile, and then nothing runs.
fn piece(pattern: u32, block: usize, start: Route, size: usize) -> Piece {
    Piece {
        pattern,
        block: block as u32,
        tile: start.spread_tile as u32,
        spread: (start.spread as usize * size) as u32,
        flat: start.flat as usize * size,
    }
}

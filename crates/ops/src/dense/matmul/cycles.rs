//! What the engine will take for a product whose operands lie where the plan wants them.
//!
//! A step lasts as long as its slowest tile. Tiles differ only in whether their blocks are short, which pieces they
//! hold and whom they are paired with, so the slowest is among a few at the ends of the grid's axes. Each of those is
//! timed with the engine's own [`Load`], and its codelets' own costs.

use std::{array, ops::Range};

use ipusim_codelets::{
    dense::{NextPass, Reduce, ReduceOp},
    element_wise::Cast,
    indexing::flat_window_cost,
};
use ipusim_core::{DType, Target};
use ipusim_sim::{
    codelet::Cost,
    timing::{Load, Message, latency, link_cycles},
};

use super::{
    lowering::{Groups, Stage},
    pieces::Pieces,
    plan::{A, B, Blocks, Dims, K, M, N, OUT, count, home_len, len, share, sharing_axis},
    problem::Problem,
};
use crate::dense::estimate::{piece_len, worker_superstep};

/// A tile's place on each axis of the grid.
type Place = [usize; 4];

pub(super) struct Timing<'a> {
    target: &'a Target,
    problem: &'a Problem,
    blocks: Blocks,
    /// The tiles along each axis.
    parts: [usize; 4],
    /// How far apart neighbours along each axis are numbered.
    strides: [usize; 4],
    /// The passes along each axis.
    windows: [usize; 4],
}

impl<'a> Timing<'a> {
    pub fn new(target: &'a Target, problem: &'a Problem, blocks: Blocks) -> Self {
        let parts = count(blocks.window, blocks.tile);
        let mut strides = [1; 4];
        for axes in blocks.lowering.axes().windows(2).rev() {
            strides[axes[0]] = strides[axes[1]] * parts[axes[1]];
        }
        Self { target, problem, blocks, parts, strides, windows: count(problem.extents, blocks.window) }
    }

    /// A bound on [`Self::cycles`] that is quick to find.
    pub fn least_cycles(&self) -> u64 {
        let Self { target, problem, parts, blocks: Blocks { tile, .. }, .. } = *self;
        let remote = |dims, dtype: DType| {
            let kept = home_len(tile, dims, parts[sharing_axis(dims)], target.lanes(problem.dtype));
            (len(tile, dims) - kept) * dtype.size() / target.exchange_bytes_per_cycle
        };
        // A pair of tiles can receive at twice the width, but each sends its own sums.
        let exchanges =
            (remote(A, problem.dtype) + remote(B, problem.dtype)) / 2 + remote(OUT, problem.partials);
        (exchanges as u64 + self.multiplying(tile)) * self.passes()
    }

    pub fn cycles(&self) -> u64 {
        let partials = self.problem.partials;
        let dtype = self.problem.type_of(OUT);
        let mut pass = self.step(&[A, B], |place| self.product(place));
        // In the first stage, each tile has a whole block to give.
        let mut holders = 1;
        for stage in self.blocks.lowering.stages(self.parts[K]) {
            pass +=
                self.step(&[OUT], |place| if place[K] == 0 { self.sums(place, stage, holders) } else { 0 });
            holders = stage.groups().fold(usize::MAX, |fewest, groups| fewest.min(groups.tiles));
        }
        if self.parts[K] == 1 && partials != dtype {
            let cast = Cast::cost(self.target, partials, dtype, len(self.blocks.tile, OUT));
            pass += self.target.sync_cycles + self.vertex(cast);
        }
        pass * self.passes() + self.steering()
    }

    /// A superstep that moves the blocks of `tensors`, and in which a tile is `busy` for so long.
    fn step(&self, tensors: &[Dims], busy: impl Fn(Place) -> u64) -> u64 {
        // A tile's partner depends on whether its number is even, so each end of an axis has two candidates.
        let ends = self.parts.map(|parts| {
            let mut ends = vec![0, 1.min(parts - 1), parts.saturating_sub(2), parts - 1];
            ends.sort_unstable();
            ends.dedup();
            ends
        });
        let mut slowest = 0;
        for &batch in ends[0].iter().take(2) {
            for &m in &ends[M] {
                for &k in &ends[K] {
                    slowest = ends[N].iter().map(|&n| busy([batch, m, k, n])).fold(slowest, u64::max);
                }
            }
        }
        let crossing: u64 = tensors.iter().map(|&dims| self.link_bytes(dims)).sum();
        self.target.sync_cycles + slowest + if crossing > 0 { link_cycles(self.target, crossing) } else { 0 }
    }

    /// A tile gathers its blocks of `a` and `b` from those that share them, and multiplies them.
    fn product(&self, place: Place) -> u64 {
        let tile = self.number(place);
        let partner = self.place(tile ^ 1);
        let shared = [A, B].map(|dims| {
            (self.parts[sharing_axis(dims)] > 1)
                .then(|| (dims, self.pieces(place, dims, self.parts[sharing_axis(dims)])))
        });
        let mut load = Load::default();
        for (dims, pieces) in shared.iter().flatten() {
            let axis = sharing_axis(*dims);
            let listens_too = partner.filter(|other| dims.iter().all(|&dim| other[dim] == place[dim]));
            pieces.gather(
                &mut load,
                place[axis],
                listens_too.map(|other| other[axis]),
                self.latency(place, axis, 0..self.parts[axis]),
            );
        }
        // The busiest sender of one operand has a whole piece of that, and as much of the other as this tile has.
        let own =
            |at: usize| shared[at].as_ref().map_or(0, |(dims, it)| it.cycles(place[sharing_axis(*dims)]));
        for (at, operand) in shared.iter().enumerate() {
            load.wait_for(operand.as_ref().map_or(0, |(_, pieces)| pieces.cycles(0) + own(1 - at)));
        }
        let has_the_bus = partner.is_none() && tile ^ 1 < self.target.tiles();
        load.time(self.target, tile, has_the_bus).cycles() + self.multiplying(self.block(place))
    }

    /// The slowest of the tiles that add up the block at `place`, each of whose terms lies on so many `holders`. A short
    /// piece can miss a vertex's quickest loop.
    fn sums(&self, [batch, m, _, n]: Place, stage: Stage, holders: usize) -> u64 {
        let held = self.pieces([batch, m, 0, n], OUT, holders).cycles(0);
        let slowest = |groups: Groups| {
            let pieces = self.pieces([batch, m, 0, n], OUT, groups.tiles);
            // The last group is the farthest from the controller.
            let first = groups.first_tile + (groups.count - 1) * groups.tiles;
            let sum = |at| {
                let mut load = Load::default();
                // The last tile of a group keeps least for itself.
                load.wait_for(if holders == 1 {
                    pieces.total_cycles() - pieces.cycles(groups.tiles - 1)
                } else {
                    held
                });
                self.sum([batch, m, first + at, n], &pieces, first..first + groups.tiles, groups.terms, load)
            };
            sum(0).max(sum(pieces.holders() - 1))
        };
        stage.groups().map(slowest).fold(0, u64::max)
    }

    /// A tile gathers its piece of each of the `terms` that its `group` has, and adds them up.
    fn sum(&self, place: Place, pieces: &Pieces, group: Range<usize>, terms: usize, mut load: Load) -> u64 {
        let piece_at =
            |place: Place| pieces.get((place[K] + group.len() - group.start % group.len()) % group.len());
        let Some((message, results)) = piece_at(place) else { return 0 };
        load.keep(message, 1);
        load.receive(message, terms as u64 - 1, self.latency(place, K, group.clone()));
        let tile = self.number(place);
        let has_the_bus = self.place(tile ^ 1).is_none_or(|other| piece_at(other).is_none());
        let adding = Reduce::cost(self.target, ReduceOp::Add, self.problem.partials, [1, terms, results]);
        load.time(self.target, tile, has_the_bus).cycles() + self.vertex(adding)
    }

    /// What passes add: copies of what is padded, and in a loop, picking windows, storing one, and counting.
    pub fn steering(&self) -> u64 {
        if self.passes() == 1 {
            return 0;
        }
        let Self { target, problem, windows, .. } = *self;
        let piece = |dims| {
            home_len(self.blocks.tile, dims, self.parts[sharing_axis(dims)], target.lanes(problem.dtype))
        };
        let copy = |bytes: usize, runs: usize| {
            let mut load = Load::default();
            load.keep(&Message::new(target, bytes, runs, true), 1);
            target.sync_cycles + load.time(target, 0, false).cycles()
        };
        let is_padded =
            |dims| len(windows, dims) * len(self.blocks.window, dims) > len(problem.extents, dims);
        let copy_if_padded = |dims| {
            if is_padded(dims) {
                copy(piece(dims) * problem.type_of(dims).size(), len(windows, dims))
            } else {
                0
            }
        };
        let packing = if problem.has_room_for_second_result { copy_if_padded(OUT) } else { 0 };
        if problem.budget_beside_copies.is_none() && (is_padded(A) || is_padded(B)) {
            return packing;
        }

        // The first tile has the numbers of the windows, and sends them to all.
        let last = self.parts.iter().product::<usize>() - 1;
        let copiers = |tensors: &[Dims]| {
            let mut load = Load::default();
            let mut cycles = target.sync_cycles + target.compute_set_cycles;
            for &dims in tensors.iter().filter(|&&dims| len(windows, dims) > 1) {
                let number = Message::new(target, size_of::<u32>(), 1, true);
                load.receive(&number, u64::from(last > 0), latency(target, 0, last));
                let window = flat_window_cost(target, problem.type_of(dims), 1, piece(dims));
                cycles += target.supervisor_launch_cycles + window.cycles(target);
            }
            cycles + load.time(target, last, false).cycles()
        };
        let counting = target.sync_cycles + worker_superstep(target, NextPass::COST);
        let starting = copy(3 * size_of::<u32>(), 1) + copy_if_padded(A) + copy_if_padded(B);
        starting + (copiers(&[A, B]) + copiers(&[OUT]) + counting) * self.passes() + packing
    }

    /// About the most that a chip sends or receives over its links, of the tensor that has `dims`.
    fn link_bytes(&self, dims: Dims) -> u64 {
        let axis = sharing_axis(dims);
        let chip = self.target.tiles_per_ipu;
        let stride = self.strides[axis];
        // The tiles of the first chip whose blocks are shared with tiles beyond it.
        let cut_off = chip % (stride * self.parts[axis]);
        if self.parts.iter().product::<usize>() <= chip || cut_off == 0 || self.parts[axis] == 1 {
            return 0;
        }
        let near = (cut_off / stride).max(1);
        let far = self.parts[axis] - near;
        // A piece of an operand crosses once for all who want it, but sums go from each tile to each.
        let crossings = if dims == OUT { near * far } else { near.max(far) };
        (stride.min(cut_off) * crossings * len(self.blocks.tile, dims) * self.size(dims) / self.parts[axis])
            as u64
    }

    /// The pieces that so many `sharers` make of the block at `place`, in the tensor with `dims`.
    fn pieces(&self, place: Place, dims: Dims, sharers: usize) -> Pieces {
        let cut =
            share(dims.map(|dim| self.blocks.tile[dim]), sharers, self.target.lanes(self.problem.dtype));
        let block = self.block(place);
        Pieces::new(self.target, dims.map(|dim| block[dim]), cut, self.size(dims), dims == OUT)
    }

    /// The bytes of an element of the tensor with `dims`, while it is on the move.
    fn size(&self, dims: Dims) -> usize {
        if dims == OUT { self.problem.partials } else { self.problem.dtype }.size()
    }

    /// From the farthest of the `senders` along `axis` to the tile at `place`.
    fn latency(&self, place: Place, axis: usize, senders: Range<usize>) -> u64 {
        let tile = self.number(place);
        let origin = tile - place[axis] * self.strides[axis];
        let from = |sender: usize| latency(self.target, origin + sender * self.strides[axis], tile);
        from(senders.start).max(from(senders.end - 1))
    }

    fn multiplying(&self, block: [usize; 4]) -> u64 {
        self.vertex(self.blocks.lowering.cost(self.target, self.problem, block))
    }

    fn vertex(&self, cost: Cost) -> u64 {
        self.target.compute_set_cycles + self.target.supervisor_launch_cycles + cost.cycles(self.target)
    }

    fn passes(&self) -> u64 {
        self.windows.iter().product::<usize>() as u64
    }

    fn block(&self, place: Place) -> [usize; 4] {
        array::from_fn(|dim| piece_len(self.blocks.window[dim], self.blocks.tile[dim], place[dim]))
    }

    fn number(&self, place: Place) -> usize {
        place.iter().zip(self.strides).map(|(at, stride)| at * stride).sum()
    }

    /// The place of `tile`, if the grid has one for it.
    fn place(&self, tile: usize) -> Option<Place> {
        (tile < self.parts.iter().product())
            .then(|| array::from_fn(|axis| tile / self.strides[axis] % self.parts[axis]))
    }
}

//! Choosing a static layer's parts and bands as PopLibs does (`lib/popsparse/StaticMatMulPartitioner.cpp`): by the
//! forward pass of a tile in the fullest band, with the blocks taken to be scattered evenly.

use std::ops::Range;

use ipusim_codelets::sparse::StaticSparseDenseMatMul;
use ipusim_core::{DType, Target};
use ipusim_sim::codelet::Cost;

use crate::sparse::{
    blocks::{Place, chance_of_any},
    layer::{Layer, X, Y, Z},
};

/// The bounds of PopLibs' search.
const MOST_PARTS: usize = 32;
const MOST_BANDS: usize = 128;

/// Consecutive columns.
#[derive(Clone, Debug)]
pub struct Band {
    pub end: usize,
    /// How many of them store anything.
    columns: usize,
    pub blocks: usize,
}

/// A part of the batch, and the number of its tiles.
#[derive(Clone, Debug)]
pub struct Share {
    pub batch: Range<usize>,
    pub tiles: usize,
}

pub struct Plan {
    pub shares: Vec<Share>,
    pub bands: Vec<Band>,
    /// What a band's number of tiles is a multiple of.
    grain: usize,
}

impl Plan {
    /// How many of a part's `tiles` each band gets: its share in whole grains, and for the last all that are left.
    pub fn tiles_by_band(&self, tiles: usize) -> impl Iterator<Item = usize> {
        let total: usize = self.bands.iter().map(|band| band.blocks).sum();
        let mut left = tiles / self.grain;
        self.bands.iter().zip((0..self.bands.len()).rev()).map(move |(band, later)| {
            let share = (band.blocks * tiles / total / self.grain).clamp(1, left - later);
            let own = if later == 0 { left } else { share };
            left -= own;
            own * self.grain
        })
    }
}

/// A plan's merit: the bytes by which it passes the budget, whether its offsets pass 16 bits, and its cycles.
type Score = (usize, bool, u64);

pub struct Search<'a> {
    target: &'a Target,
    layer: Layer,
    budget: usize,
    /// Each column that stores anything, and its blocks.
    columns: Vec<(usize, usize)>,
    /// The rows that store more than a stray block, and the density among those and such columns.
    rows: usize,
    density: f64,
}

impl<'a> Search<'a> {
    pub fn new(target: &'a Target, layer: Layer, pattern: &[Place], budget: usize) -> Self {
        let [by_row, columns] = [X, Y].map(|axis| {
            let mut counts = vec![0; layer.extents[axis]];
            pattern.iter().for_each(|place| counts[place[axis] as usize] += 1);
            Vec::from_iter(counts.into_iter().enumerate().filter(|&(_, count)| count > 0))
        });
        // A line with under a tenth of the mean does not count.
        let busy = |counts: &[(usize, usize)], axis: usize| {
            counts
                .iter()
                .filter(|&&(_, count)| 10 * count * layer.extents[axis] > pattern.len())
                .count()
                .max(1)
        };
        let rows = busy(&by_row, X);
        let density = (pattern.len() as f64 / (rows as f64 * busy(&columns, Y) as f64)).min(1.0);
        Self { target, layer, budget, columns, rows, density }
    }

    /// The best plan on one chip's share of the `tiles`, or on all of them if that would pass the budget.
    pub fn best(&self, tiles: usize) -> Plan {
        match self.best_on(tiles.min(self.target.tiles_per_ipu)) {
            ((excess, ..), _) if excess > 0 && tiles > self.target.tiles_per_ipu => self.best_on(tiles).1,
            (_, plan) => plan,
        }
    }

    fn best_on(&self, tiles: usize) -> (Score, Plan) {
        // Two neighbours receive twice as fast what they both want, so they go to one band.
        let grain = tiles.min(2);
        let lanes = self.layer.lanes(self.target);
        let most_bands = self.columns.len().div_ceil(if self.layer.side == 1 { 1 } else { lanes });
        let bandings = Vec::from_iter((1..=most_bands.clamp(1, MOST_BANDS)).map(|count| self.bands(count)));
        let sharings = (1..=MOST_PARTS).filter_map(|parts| self.shares(parts, tiles / grain, grain));
        let plans = sharings.flat_map(|shares| {
            let room = shares.iter().map(|share| share.tiles / grain).min().unwrap_or(1);
            let fitting = bandings.iter().filter(move |bands| bands.len() <= room);
            fitting.map(move |bands| Plan { shares: shares.clone(), bands: bands.clone(), grain })
        });
        plans.map(|plan| (self.score(&plan), plan)).min_by_key(|it| it.0).expect("one part and one band fit")
    }

    /// The batch in so many `parts` of whole vectors, if each of them gets some of the `grains` of tiles.
    fn shares(&self, parts: usize, grains: usize, grain: usize) -> Option<Vec<Share>> {
        let lanes = self.layer.lanes(self.target);
        let vectors = self.layer.extents[Z].div_ceil(lanes);
        let size = vectors.div_ceil(parts);
        if parts > 1 && size * (parts - 1) >= vectors {
            return None;
        }
        // The last part may be short, and has the tiles that the others leave.
        let each = grains.div_ceil(parts).max((grains * size).div_ceil(vectors.max(1)).saturating_sub(1));
        let last = grains.checked_sub(each * (parts - 1)).filter(|&last| last > 0)?;
        let share = |part: usize| Share {
            batch: part * size * lanes..vectors.min((part + 1) * size) * lanes,
            tiles: grain * if part + 1 == parts { last } else { each },
        };
        Some((0..parts).map(share).collect())
    }

    /// At most `count` bands, each of which ends as soon as it has its share of the blocks.
    fn bands(&self, count: usize) -> Vec<Band> {
        let share = self.columns.iter().map(|&(_, blocks)| blocks).sum::<usize>().div_ceil(count);
        let mut bands = Vec::<Band>::new();
        for &(column, blocks) in &self.columns {
            match bands.last_mut().filter(|band| band.blocks < share) {
                Some(band) => {
                    *band = Band { end: column + 1, columns: band.columns + 1, blocks: band.blocks + blocks }
                }
                None => bands.push(Band { end: column + 1, columns: 1, blocks }),
            }
        }
        bands
    }

    fn score(&self, plan: &Plan) -> Score {
        // The parts run side by side, and only the last differs.
        let shares = [&plan.shares[0], &plan.shares[plan.shares.len() - 1]];
        let [first, last] = shares.map(|share| self.score_part(plan, share));
        (first.0.max(last.0), first.1 || last.1, first.2.max(last.2))
    }

    fn score_part(&self, plan: &Plan, share: &Share) -> Score {
        let Self { target, layer, density, .. } = *self;
        let by_band = plan.bands.iter().zip(plan.tiles_by_band(share.tiles));
        let Some((band, tiles)) = by_band.max_by(|a, b| (a.0.blocks * b.1).cmp(&(b.0.blocks * a.1))) else {
            return (0, false, 0);
        };
        let blocks = band.blocks.div_ceil(tiles);
        let height = self.rows.div_ceil(tiles);
        let width = band.columns;
        let row_chance = chance_of_any(density, width);
        let rows = plenty(row_chance, height).clamp(1, height);
        let columns = plenty(chance_of_any(density, height), width).min(width);
        let terms = plenty(row_chance, plan.bands.len()).max(1);

        let line = share.batch.len() * layer.side;
        let line_bytes = line * layer.dtype.size();
        let value_bytes = blocks * layer.area() * layer.dtype.size();
        let partial_bytes = rows * line_bytes;
        let incoming_bytes = partial_bytes - partial_bytes / terms;
        // The whole band goes by at a pair's rate, whichever of its lines the tile wants.
        let exchanged =
            width * line_bytes / 2 + incoming_bytes + if plan.shares.len() > 1 { value_bytes } else { 0 };
        let compute = StaticSparseDenseMatMul::even_cost(
            target,
            layer.dtype,
            layer.side,
            share.batch.len(),
            [rows, blocks.div_ceil(rows)],
        );
        let cost = compute + self.reduction((rows * line).div_ceil(terms), terms);

        let bytes = partial_bytes + incoming_bytes.max(columns * line_bytes + value_bytes);
        let widest = plan.bands.iter().map(|band| band.columns).max().unwrap_or(0);
        let offset_unit = if layer.side == 1 { 1 } else { size_of::<u64>() * layer.side };
        (
            bytes.saturating_sub(self.budget),
            widest * line_bytes / offset_unit > u16::MAX.into(),
            (exchanged / target.exchange_bytes_per_cycle) as u64 + cost.cycles(target),
        )
    }

    /// What PopLibs expects for so many `results`, which is a loop over two vectors at a time.
    fn reduction(&self, results: usize, terms: usize) -> Cost {
        let strand_slots = if self.layer.dtype == DType::Float16 { 13 } else { 10 };
        let strands = results.div_ceil(self.target.workers).div_ceil(2 * self.layer.lanes(self.target));
        if terms == 1 { Cost::default() } else { Cost::slots((16 + strands * (strand_slots + terms)) as u64) }
    }
}

/// A standard deviation more than the mean number of successes in so many `trials`.
fn plenty(chance: f64, trials: usize) -> usize {
    let mean = chance * trials as f64;
    (mean + (mean * (1.0 - chance)).sqrt().ceil()).ceil() as usize
}

//! A static pattern, and which of its blocks each tile has.

use std::{collections::BTreeMap, fmt, ops::Range, sync::Arc};

use ipusim_core::{Code, Error, Result};
use ipusim_graph::{Layout, Op};

use super::planner::{Plan, Search};
use crate::{
    SparseOptions,
    dense::estimate::check_result_fits,
    sparse::{
        blocks::{Blocks, Place},
        layer::{Layer, X, Y, Z},
    },
};

#[derive(Clone)]
pub struct Bands {
    pub(super) layer: Layer,
    /// The tiles that dense operands and results are spread over.
    pub(super) tiles: Range<usize>,
    /// The blocks in the order of their values: band by band, and in each row by row.
    places: Vec<Place>,
    /// The column at which each band ends.
    ends: Vec<usize>,
    pub(super) parts: Vec<Part>,
    /// Where the values are kept.
    pub home: Layout,
}

/// A part of the padded batch, with its own tiles.
#[derive(Clone)]
pub(super) struct Part {
    pub batch: Range<usize>,
    pub first_tile: usize,
    /// Parts with as many tiles have the same.
    pub runs: Arc<[Run]>,
}

/// The blocks of one tile.
pub(super) struct Run {
    /// Counted from the part's first.
    pub tile: usize,
    /// Their numbers among all.
    pub blocks: Range<usize>,
    /// The rows and the columns that they are in, in order.
    pub lines: [Vec<u32>; 2],
    /// Where each block is among those lines.
    pub positions: Vec<[usize; 2]>,
}

/// A tile's work.
#[derive(Clone, Copy)]
pub(super) struct Job<'a> {
    pub tile: usize,
    pub part: &'a Part,
    pub run: &'a Run,
}

impl Bands {
    /// Plans a layer that stores the blocks at `places`, which are in row-major order.
    pub fn new(op: &Op, layer: Layer, mut places: Vec<Place>, options: &SparseOptions) -> Result<Self> {
        // What follows takes time for each line, so first there must be room for them.
        let lines = layer.shape().into_iter().max().unwrap_or(0);
        let bytes = lines.saturating_mul(layer.extents[Z].max(layer.lanes(op.target())) * layer.dtype.size());
        check_result_fits(
            op,
            "larger dense side of a static sparse layer",
            bytes,
            "use more tiles or a smaller batch",
        )?;

        let plan =
            Search::new(op.target(), layer, &places, options.budget(op.target())).best(op.tiles().len());
        let ends: Vec<_> = plan.bands.iter().map(|band| band.end).collect();
        let mut by_band = vec![Vec::new(); ends.len()];
        places.iter().for_each(|place| by_band[band_of(&ends, place)].push(*place));
        places = by_band.concat();

        let mut dealt = BTreeMap::new();
        let mut tiles = op.tiles().start..op.tiles().start;
        let mut parts = Vec::new();
        for share in &plan.shares {
            let runs = dealt.entry(share.tiles).or_insert_with(|| deal(&plan, &places, share.tiles));
            parts.push(Part { batch: share.batch.clone(), first_tile: tiles.end, runs: Arc::clone(runs) });
            tiles.end += share.tiles;
        }

        // Values that one tile alone uses stay there. The others have to travel anyway.
        let area = layer.area();
        let home = match &parts[..] {
            [only] => {
                let own =
                    |run: &Run| (only.first_tile + run.tile, run.blocks.start * area..run.blocks.end * area);
                Layout::of_runs(places.len() * area, only.runs.iter().map(own))
            }
            _ => Layout::linear(places.len() * area, tiles.clone(), area.max(layer.lanes(op.target()))),
        };
        Ok(Self { layer, tiles, places, ends, parts, home })
    }

    /// In the order of their tiles.
    pub(super) fn jobs(&self) -> impl Iterator<Item = Job<'_>> {
        self.parts.iter().flat_map(|part| {
            part.runs.iter().map(move |run| Job { tile: part.first_tile + run.tile, part, run })
        })
    }

    /// The same with each part of the batch ending at a multiple of `step`, unless that leaves one empty.
    pub(super) fn in_steps_of(&self, step: usize) -> Option<Self> {
        let mut recut = self.clone();
        for Part { batch, .. } in &mut recut.parts {
            *batch = batch.start.next_multiple_of(step)..batch.end.next_multiple_of(step);
        }
        recut.parts.iter().all(|part| !part.batch.is_empty()).then_some(recut)
    }

    pub(super) fn padded_batch(&self) -> usize {
        self.parts.last().map_or(0, |part| part.batch.end)
    }

    /// The values for `blocks`. Those of the pattern that they leave out are zeros.
    pub fn pack(&self, blocks: &Blocks) -> Result<Vec<f32>> {
        let area = self.layer.area();
        let mut values = vec![0.0; self.places.len() * area];
        // Both are in row-major order within a band, so each band is walked once.
        let band_start = |band: usize| self.places.partition_point(|place| band_of(&self.ends, place) < band);
        let mut unseen =
            Vec::from_iter((0..self.ends.len()).map(|band| band_start(band)..band_start(band + 1)));
        for (number, place) in blocks.places.iter().enumerate() {
            let band = unseen.get_mut(band_of(&self.ends, place));
            let Some(at) = band.and_then(|band| band.find(|&at| self.places[at] == *place)) else {
                let [row, column] = place.map(|index| index as usize * self.layer.side);
                let unit = if area == 1 { "entry" } else { "block" };
                let message =
                    format!("the {unit} at ({row}, {column}), counting from 0, is not in its static pattern");
                return Err(Error::new(Code::InvalidArgument, message).help(
                    "keep to the pattern that was compiled in, or use `max_density` in place of `static`",
                ));
            };
            values[at * area..][..area].copy_from_slice(blocks.values(number));
        }
        Ok(values)
    }

    /// The reverse.
    pub fn unpack(&self, values: &[f32]) -> Blocks {
        let mut blocks = Blocks::none(self.layer.side);
        self.places
            .iter()
            .zip(values.chunks(self.layer.area()))
            .for_each(|(&place, values)| blocks.push(place, values));
        blocks
    }
}

fn band_of(ends: &[usize], place: &Place) -> usize {
    ends.partition_point(|&end| end <= place[Y] as usize)
}

/// Gives each band's tiles equal runs of its blocks. A run may begin and end within a row.
fn deal(plan: &Plan, places: &[Place], tiles: usize) -> Arc<[Run]> {
    let mut runs = Vec::new();
    let mut first_tile = 0;
    let mut first_block = 0;
    for (band, tiles) in plan.bands.iter().zip(plan.tiles_by_band(tiles)) {
        let each = band.blocks.div_ceil(tiles);
        let end = first_block + band.blocks;
        for (tile, start) in (first_tile..).zip((first_block..end).step_by(each)) {
            runs.push(Run::new(tile, start..end.min(start + each), places));
        }
        first_tile += tiles;
        first_block = end;
    }
    runs.into()
}

impl Run {
    fn new(tile: usize, blocks: Range<usize>, places: &[Place]) -> Self {
        let own = &places[blocks.clone()];
        let lines = [X, Y].map(|axis| {
            let mut lines = Vec::from_iter(own.iter().map(|place| place[axis]));
            lines.sort_unstable();
            lines.dedup();
            lines
        });
        let position =
            |place: &Place| [X, Y].map(|axis| lines[axis].partition_point(|&line| line < place[axis]));
        Self { tile, blocks, positions: own.iter().map(position).collect(), lines }
    }
}

/// The plan.
impl fmt::Display for Bands {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let side = self.layer.side;
        let most = self.jobs().map(|job| job.run.blocks.len()).max().unwrap_or(0);
        write!(
            f,
            "static: Y in {} bands, Z in {} parts of {}; ",
            self.ends.len(),
            self.parts.len(),
            self.parts[0].batch.len()
        )?;
        write!(f, "up to {most} blocks of {side}×{side} on each of {} tiles", self.jobs().count())
    }
}

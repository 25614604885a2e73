//! Adding up partial results, each of which has its own number of terms on its own tiles.

use std::ops::Range;

use ipusim_codelets::sparse::StaticSparseReduce;
use ipusim_core::{DType, Result};
use ipusim_graph::{Layout, Op, Tensor, Vertices};

/// Results in *segments*, each on one tile, whose elements have their terms side by side.
#[derive(Default)]
pub struct Sums {
    /// A tile, and the results that it makes.
    results: Vec<(usize, Range<usize>)>,
    /// A tile, and some terms that it needs.
    terms: Vec<(usize, Range<usize>)>,
    /// The length and the number of terms of each segment.
    segments: Vec<u32>,
    /// A tile, and the words of its segments.
    words: Vec<(usize, Range<usize>)>,
}

impl Sums {
    /// Has `tile` make the next `len` results, from the runs of partials that have these `starts`. Tiles come in order.
    pub fn push(&mut self, tile: usize, len: usize, starts: impl ExactSizeIterator<Item = usize>) {
        let is_same_tile = self.results.last().is_some_and(|&(last, _)| last == tile);
        extend(&mut self.results, tile, len);
        match &mut self.segments[..] {
            // Results with no terms are cleared together.
            [.., cleared, 0] if is_same_tile && starts.len() == 0 => *cleared += len as u32,
            _ => {
                extend(&mut self.words, tile, 2);
                self.segments.extend([len as u32, starts.len() as u32]);
            }
        }
        self.terms.extend(starts.map(|start| (tile, start..start + len)));
    }

    pub fn run(self, op: &mut Op, partials: &Tensor, dtype: DType, shape: &[usize]) -> Result<Tensor> {
        let layout = Layout::of_runs(shape.iter().product(), self.results);
        let sums = op.temporary("sums", dtype, shape, &layout)?;
        let words = Layout::of_runs(self.segments.len(), self.words);
        let segments = op.named_constant("segments", self.segments)?;
        op.lay_out(&segments, &words);
        let vertices = Vertices::of::<StaticSparseReduce>(&layout)
            .connect("partials", partials, &Layout::of_runs(partials.len(), self.terms))
            .connect("segments", &segments, &words)
            .connect("out", &sums, &layout);
        op.run("reduce", [vertices])?;
        Ok(sums)
    }
}

/// Gives `tile` the next `len` elements of a tensor.
pub fn extend(runs: &mut Vec<(usize, Range<usize>)>, tile: usize, len: usize) {
    match runs.last_mut() {
        Some((last, run)) if *last == tile => run.end += len,
        last => {
            let start = last.map_or(0, |(_, run)| run.end);
            runs.push((tile, start..start + len));
        }
    }
}

//! Sends each tile only the distinct elements of a broadcast operand, for its vertex to repeat.

use ipusim_graph::{Block, Layout};

/// How one tile's vertex repeats its elements. See `BinaryBroadcast`.
#[derive(Clone, Copy)]
pub(super) struct Pattern {
    pub repeat: usize,
    pub skip: usize,
}

/// The part of a stretched operand that each tile needs.
pub(super) struct Distinct {
    pub layout: Layout,
    /// In order of tile.
    pub patterns: Vec<Pattern>,
}

impl Distinct {
    /// For an operand of shape `own`, stretched to `shape` and used as `layout` says. There is none if it
    /// would save nothing.
    pub fn find(own: &[usize], shape: &[usize], layout: &Layout) -> Option<Self> {
        let stretched_last = own.iter().rev().take_while(|&&extent| extent == 1).count();
        let from_first_real = own.iter().skip_while(|&&extent| extent == 1).count();
        let span = |dims: usize| shape[shape.len() - dims..].iter().product::<usize>();
        let (group, period) = (span(stretched_last), span(from_first_real));
        let (blocks, patterns): (Vec<_>, _) =
            layout.blocks()?.into_iter().map(|block| shrink(block, group, period)).unzip();
        let saves = blocks.iter().map(|block| block.rows * block.run).sum::<usize>() < layout.total_len();
        saves.then(|| Self { layout: Layout::from_blocks(layout.tensor_len(), blocks), patterns })
    }
}

/// The operand is constant within each aligned `group` of positions, and starts again every `period`.
fn shrink(block: Block, group: usize, period: usize) -> (Block, Pattern) {
    let Block { start, rows, stride, run, .. } = block;
    let (cyclic, skip) = (Pattern { repeat: 1, skip: 0 }, start % group);
    if period == 1 {
        (Block { start: 0, rows: 1, stride: 0, run: 1, ..block }, cyclic)
    } else if group > 1 && rows == 1 {
        let groups = (skip + run).div_ceil(group).min(period / group);
        let column = Block { start: start - skip, rows: groups, stride: group, run: 1, ..block };
        // Vertex state has 32 bits, which a tile's run fits in but a group may not.
        let repeat = group.min(run);
        (column, Pattern { repeat, skip: repeat - (group - skip).min(repeat) })
    } else if stride.is_multiple_of(group) && skip + run <= group && run > 1 {
        (Block { run: 1, ..block }, Pattern { repeat: run, skip: 0 })
    } else if rows == 1 {
        (Block { run: run.min(period), ..block }, cyclic)
    } else if stride.is_multiple_of(period) {
        (Block { rows: 1, stride: 0, ..block }, cyclic)
    } else {
        (block, cyclic)
    }
}

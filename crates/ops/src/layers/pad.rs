//! Padding, which is a view: whoever reads it gathers the margins with the rest.

use ipusim_core::{Array, Result, element_count, ensure};
use ipusim_graph::{Graph, Tensor, concat, op};
use ipusim_sim::choices;

use super::tiling::resized;
use crate::element_wise::operand::common_type;

choices! {
    /// What [`pad`] puts in the margins.
    #[non_exhaustive]
    pub enum PadMode {
        /// One value.
        Constant = "constant",
        /// The nearest element.
        Edge = "edge",
        /// The mirror image about the nearest element.
        Reflect = "reflect",
        /// The elements from the other end.
        Wrap = "wrap",
    }
}

/// A view of `x` with margins, as `numpy.pad` makes them. `pads` has the leading margin of each dimension, and then
/// the trailing ones. Negative ones crop `x` first. A constant margin repeats `value`, which has one element, or zero.
#[track_caller]
pub fn pad(
    graph: &mut Graph,
    x: &Tensor,
    pads: &[isize],
    mode: PadMode,
    value: Option<&Tensor>,
) -> Result<Tensor> {
    op(graph, "pad", |op| {
        let rank = x.rank();
        let sound = pads.len() == 2 * rank;
        ensure!(
            sound,
            InvalidArgument,
            "`pads` is {pads:?}, but must have {rank} leading and {rank} trailing"
        );
        let value = match value {
            _ if mode != PadMode::Constant => None,
            Some(value) => {
                common_type(x, value)?;
                ensure!(value.len() == 1, ShapeMismatch, "`value` is {:?}, not one element", value.shape());
                let value = value.reshape(&[])?;
                Some(if value.scale() == x.scale() {
                    value
                } else {
                    crate::cast_scaled(op, &value, x.dtype(), x.scale())?
                })
            }
            None => Some(op.named_constant("padding", Array::zeros(x.dtype(), &[])?)?.reinterpret_like(x)?),
        };
        (0..rank).try_fold(x.clone(), |x, dim| {
            pad_along(&x, dim, [pads[dim], pads[rank + dim]], mode, value.as_ref())
        })
    })
}

fn pad_along(
    x: &Tensor,
    dim: usize,
    pads: [isize; 2],
    mode: PadMode,
    value: Option<&Tensor>,
) -> Result<Tensor> {
    let extent = x.shape()[dim];
    let total = extent as i128 + pads[0] as i128 + pads[1] as i128;
    ensure!(
        total >= 0,
        ShapeMismatch,
        "pads of {pads:?} crop more than the {extent} entries of dimension {dim}"
    );
    let total = usize::try_from(total).unwrap_or(usize::MAX);
    let shape = resized(x.shape(), dim, total);
    element_count(&shape)?;

    let [skipped, dropped] = pads.map(|pad| pad.min(0).unsigned_abs().min(extent));
    let kept = x.slice(skipped..skipped.max(extent - dropped), dim)?;
    let len = kept.shape()[dim];
    let before = pads[0].max(0).unsigned_abs().min(total);
    let after = total - len - before;
    if total == len {
        return Ok(kept);
    }
    if let Some(value) = value {
        let margin = |count| value.broadcast_to(&resized(&shape, dim, count));
        return concat(&[margin(before)?, kept, margin(after)?], dim);
    }
    ensure!(len > 0, ShapeMismatch, "dimension {dim} has no entries to fill its margins with");
    // Each margin is a stretch of some period that repeats for ever.
    let stretch = |period: &Tensor, from: usize, count: usize| {
        let times = (from + count).div_ceil(period.shape()[dim]);
        period.broadcast(times, dim)?.slice(from..from + count, dim)
    };
    let margins = if mode == PadMode::Edge {
        [stretch(&kept.slice(..1, dim)?, 0, before)?, stretch(&kept.slice(len - 1.., dim)?, 0, after)?]
    } else {
        let mirrored = if mode == PadMode::Reflect { len.saturating_sub(2) } else { 0 };
        let period = concat(&[kept.clone(), kept.step(mirrored, mirrored, -1, dim)?], dim)?;
        let cycle = len + mirrored;
        [
            stretch(&period, before.next_multiple_of(cycle) - before, before)?,
            stretch(&period, len % cycle, after)?,
        ]
    };
    let [leading, trailing] = margins;
    concat(&[leading, kept, trailing], dim)
}

//! The gradients of blocks.

use ipusim_core::Result;
use ipusim_sim::codelet::{Codelet, Compute, Cost, InOut, Input, Worker};

use super::{BlockPass, side};
use crate::{
    dense::number::widened,
    sparse::{Weight, bucket::Dense, kernel::Product, search::Shares},
};

/// Adds `q_grad[x] · s[y]ᵀ` to the gradient of each block `(x, y)` that one bucket holds of one region.
#[derive(Codelet)]
#[codelet(supervisor, timed_by(meta_info, sub_group_id_to_process), types(floats))]
pub struct SparseDenseMatMulBlockGradW<'tile, T: Weight = f32> {
    /// The gradient of the layer's output, `[X / block, Z, block]`.
    #[codelet(align = 8)]
    q_grad: Input<'tile, [T]>,
    /// The gradients, laid out as the bucket's blocks.
    #[codelet(align = 8)]
    r_grad: InOut<'tile, [f32]>,
    /// The bucket's meta-info.
    meta_info: Input<'tile, [u16]>,
    /// The layer's input, `[Y / block, Z, block]`.
    #[codelet(align = 8)]
    s: Input<'tile, [T]>,
    /// The id of the region that `q_grad` and `s` belong to.
    sub_group_id_to_process: Input<'tile, u16>,
    /// Pairs of floats to clear at the start of `r_grad`.
    zero_info: u16,
    /// The side of a block.
    block: u16,
}

impl<T: Weight> Compute for SparseDenseMatMulBlockGradW<'_, T> {
    fn compute(&mut self, worker: Worker) -> Result<Cost> {
        let operands =
            Operands { pass: BlockPass::GradW, block: self.block, q_grad: &self.q_grad, s: &self.s };
        operands.accumulate(
            worker,
            &self.meta_info,
            *self.sub_group_id_to_process,
            &mut self.r_grad,
            self.zero_info,
        )
    }
}

/// Adds `q_grad[x] · s[y]ᵀ` to the gradient of each block `(x, y)` that one bucket holds of one region, on the matrix unit.
#[derive(Codelet)]
#[codelet(supervisor, timed_by(meta_info, sub_group_id_to_process), types(floats), apart(q_grad, r_grad))]
pub struct SparseDenseMatMulBlockAmpGradW<'tile, T: Weight = f32> {
    /// The gradient of the layer's output, `[X, Z]`.
    #[codelet(align = 8)]
    q_grad: Input<'tile, [T]>,
    /// The gradients, laid out as the bucket's blocks.
    #[codelet(align = 8)]
    r_grad: InOut<'tile, [f32]>,
    /// The bucket's meta-info.
    meta_info: Input<'tile, [u16]>,
    /// The layer's input, `[Y, Z]`.
    #[codelet(align = 8)]
    s: Input<'tile, [T]>,
    /// The id of the region that `q_grad` and `s` belong to.
    sub_group_id_to_process: Input<'tile, u16>,
    /// Pairs of floats to clear at the start of `r_grad`.
    zero_info: u16,
    /// The side of a block.
    block: u16,
}

impl<T: Weight> Compute for SparseDenseMatMulBlockAmpGradW<'_, T> {
    fn compute(&mut self, worker: Worker) -> Result<Cost> {
        let operands =
            Operands { pass: BlockPass::AmpGradW, block: self.block, q_grad: &self.q_grad, s: &self.s };
        operands.accumulate(
            worker,
            &self.meta_info,
            *self.sub_group_id_to_process,
            &mut self.r_grad,
            self.zero_info,
        )
    }
}

struct Operands<'tile, T> {
    pass: BlockPass,
    block: u16,
    q_grad: &'tile [T],
    s: &'tile [T],
}

impl<T: Weight> Operands<'_, T> {
    fn accumulate(
        &self,
        worker: Worker,
        meta_info: &[u16],
        id: u16,
        r_grad: &mut [f32],
        zero_info: u16,
    ) -> Result<Cost> {
        let pass = self.pass;
        let entry = pass.search().enter(r_grad, zero_info)?;
        let side = side(self.block)?;
        let target = worker.target();
        let area = side * side;
        let q_grad = Dense { name: "q_grad", elements: self.q_grad };
        let s = Dense { name: "s", elements: self.s };
        let work = pass.search().in_bucket(target, meta_info, id, |subgroup| {
            let first = subgroup.values_within(r_grad.len() / area)?.start;
            let num_z = subgroup.num_z()?;
            let line = num_z * side;
            let mut rows = 0;
            for row in subgroup.rows()? {
                let (row, own) = row?;
                let left = &widened(q_grad.run(row.index * line, line)?);
                for (&column, sums) in row
                    .columns
                    .iter()
                    .zip(r_grad[(first + own.start) * area..].chunks_mut(area))
                    .take_while(|_| worker.needs_values())
                {
                    let right = widened(s.run(usize::from(column) * line, line)?);
                    if pass == BlockPass::GradW {
                        Product { sums, left, strides: [1, side], right: &right, side }.run();
                    } else {
                        let right = &Vec::from_iter((0..line).map(|at| right[at % side * num_z + at / side]));
                        Product { sums, left, strides: [num_z, 1], right, side }.run();
                    }
                }
                rows += 1;
            }
            Ok(Shares::together(pass.cost(target, T::DTYPE, side, num_z, [rows, subgroup.values().len()])))
        })?;
        Ok(entry + work)
    }
}

//! The forward pass and GradA, on the matrix unit.

use ipusim_core::Result;
use ipusim_sim::codelet::{Codelet, Compute, Cost, InOut, Input, List, Worker};

use super::{BlockPass, side};
use crate::{
    dense::number::widened,
    sparse::{Weight, bucket::Dense, kernel::add_block_product, search::Shares},
};

/// Adds `r[x, y] · s[y]` to `q[x]` for each block that the buckets hold of one region.
#[derive(Codelet)]
#[codelet(supervisor, timed_by(meta_info), types(floats), apart(s, q))]
pub struct SparseDenseMatMulBlock<'tile, T: Weight = f32> {
    /// The blocks of each bucket, each row by row.
    #[codelet(align = 8)]
    r: List<Input<'tile, [T]>>,
    /// The meta-info of each bucket.
    meta_info: List<Input<'tile, [u16]>>,
    /// The layer's input, `[Y / block, Z, block]`.
    #[codelet(align = 8)]
    s: Input<'tile, [T]>,
    /// Partial sums of the layer's output, `[X / block, Z, block]`.
    #[codelet(align = 8)]
    q: InOut<'tile, [f32]>,
    /// The id of the region that `s` and `q` belong to.
    sub_group_id_to_process: u16,
    /// Pairs of floats to clear at the start of `q`.
    zero_info: u16,
    /// The side of a block.
    block: u16,
}

impl<T: Weight> Compute for SparseDenseMatMulBlock<'_, T> {
    fn compute(&mut self, worker: Worker) -> Result<Cost> {
        let job = Job {
            pass: BlockPass::Forward,
            id: self.sub_group_id_to_process,
            zero_info: self.zero_info,
            side: side(self.block)?,
        };
        job.multiply(worker, &self.r, &self.meta_info, &self.s, &mut self.q)
    }
}

/// Adds `r[x, y]ᵀ · s[x]` to `q[y]` for each block that the buckets hold of one region.
#[derive(Codelet)]
#[codelet(supervisor, timed_by(meta_info), types(floats), apart(s, q))]
pub struct SparseDenseMatMulBlockGradA<'tile, T: Weight = f32> {
    /// The blocks of each bucket, each column by column.
    #[codelet(align = 8)]
    r: List<Input<'tile, [T]>>,
    /// The meta-info of each bucket.
    meta_info: List<Input<'tile, [u16]>>,
    /// The gradient of the layer's output, `[X / block, Z, block]`.
    #[codelet(align = 8)]
    s: Input<'tile, [T]>,
    /// Partial sums of the gradient of the layer's input, `[Y / block, Z, block]`.
    #[codelet(align = 8)]
    q: InOut<'tile, [f32]>,
    /// The id of the region that `s` and `q` belong to.
    sub_group_id_to_process: u16,
    /// Pairs of floats to clear at the start of `q`.
    zero_info: u16,
    /// The side of a block.
    block: u16,
}

impl<T: Weight> Compute for SparseDenseMatMulBlockGradA<'_, T> {
    fn compute(&mut self, worker: Worker) -> Result<Cost> {
        let job = Job {
            pass: BlockPass::GradA,
            id: self.sub_group_id_to_process,
            zero_info: self.zero_info,
            side: side(self.block)?,
        };
        job.multiply(worker, &self.r, &self.meta_info, &self.s, &mut self.q)
    }
}

/// What a vertex of either is to do.
struct Job {
    pass: BlockPass,
    id: u16,
    zero_info: u16,
    side: usize,
}

impl Job {
    fn multiply<T: Weight>(
        self,
        worker: Worker,
        r: &[Input<[T]>],
        meta_info: &[Input<[u16]>],
        s: &[T],
        q: &mut [f32],
    ) -> Result<Cost> {
        let Self { pass, id, zero_info, side } = self;
        let target = worker.target();
        let area = side * side;
        let entry = pass.search().enter(q, zero_info)?;
        // While buckets propagate, most searches find nothing.
        let mut wide = None;
        let mut q = Dense { name: "q", elements: q };
        let work = pass.search().in_buckets(target, r, meta_info, id, area, |subgroup, values| {
            let s = Dense { name: "s", elements: &**wide.get_or_insert_with(|| widened(s)) };
            let values = widened(values);
            let num_z = subgroup.num_z()?;
            let line = num_z * side;
            let mut rows = 0;
            for row in subgroup.rows()? {
                let (row, own) = row?;
                for (&column, block) in row
                    .columns
                    .iter()
                    .zip(values[own.start * area..].chunks(area))
                    .take_while(|_| worker.needs_values())
                {
                    let column = usize::from(column);
                    let [kept, summed] =
                        if pass == BlockPass::Forward { [row.index, column] } else { [column, row.index] };
                    add_block_product(
                        q.run_mut(kept * line, line)?,
                        block,
                        s.run(summed * line, line)?,
                        side,
                    );
                }
                rows += 1;
            }
            Ok(Shares::together(pass.cost(target, T::DTYPE, side, num_z, [rows, subgroup.values().len()])))
        })?;
        Ok(entry + work)
    }
}

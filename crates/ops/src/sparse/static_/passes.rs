//! The three passes on the device.
//!
//! PopLibs has only the forward one. For the gradients, each tile keeps its run of blocks, and runs the dynamic layer's
//! kernels on a bucket that is a constant.

use std::{collections::BTreeMap, sync::Arc};

use ipusim_codelets::sparse::{
    BlockPass, StaticSparseDenseMatMul,
    bucket::{END, Listing, Region, Writer},
    work_list,
};
use ipusim_core::{DType, Result};
use ipusim_graph::{Layout, Op, Tensor, Vertices};

use super::{
    bands::{Bands, Job},
    sums::{Sums, extend},
};
use crate::{
    fill,
    sparse::{
        kernels::Kernel,
        layer::{X, Y},
        operand::{Operand, Slices},
    },
};

/// What every tile looks for in its bucket.
const REGION: Region = Region { id: 1, place: [0, 0] };
/// A subgroup of so many blocks is within 16 bits in any listing.
const SUBGROUP_BLOCKS: usize = 8192;

impl Bands {
    /// The result is grouped. Partial sums have the layer's type, as in PopLibs.
    pub fn forward(&self, op: &mut Op, values: &Tensor, s: Operand) -> Result<Tensor> {
        let s = self.gathered(op, Y, self.layer.side, s)?;
        let lists = self.constant(op, "work lists", |job| work_list(&job.run.positions))?;
        let partials = self.partials(op, X, self.layer.dtype)?;
        let vertices = Vertices::of::<StaticSparseDenseMatMul>(&partials.layout)
            .connect("r", values, &self.own_values())
            .connect("work_list", &lists.tensor, &lists.layout)
            .connect("s", &s.tensor, &s.layout)
            .connect("q", &partials.tensor, &partials.layout)
            .set("block", self.layer.side)
            .set_by_tile("num_z", |tile| self.batch_on(tile));
        op.run("multiply", [vertices])?;
        self.reduce(op, X, &partials.tensor)
    }

    /// The result is grouped.
    pub fn grad_a(&self, op: &mut Op, values: &Tensor, q_grad: Operand) -> Result<Tensor> {
        // A listing of the transpose is the quicker, if the offsets of the rows fit its words.
        let scale = |job: Job| Listing::GradA.column_scale(self.layer.dtype, job.part.batch.len());
        let too_tall = self.jobs().any(|job| job.run.lines[X].len() * scale(job) > u16::MAX.into());
        let kernel = Kernel::grad_a(&self.layer, too_tall);
        let values = kernel.arrange(op, &self.layer, values, &self.home)?;
        let q_grad = self.gathered(op, X, self.layer.side, q_grad)?;
        let buckets = self.buckets(op, kernel.listing())?;
        let partials = self.partials(op, Y, DType::Float32)?;
        let vertices = kernel
            .product(&self.layer, &q_grad, &partials)
            .connect_list("r", [(values, self.own_values())])
            .connect_list("meta_info", [(buckets.tensor, buckets.layout)])
            .set("sub_group_id_to_process", REGION.id)
            .set("zero_info", 0);
        fill(op, &partials.tensor, 0.0)?;
        op.run("multiply", [vertices])?;
        self.reduce(op, Y, &partials.tensor)
    }

    /// The gradients of the values, given `q_grad` and `s`.
    pub fn grad_w(&self, op: &mut Op, operands: [Operand; 2]) -> Result<Tensor> {
        // The matrix unit sums over whole steps of the batch, so for that it is cut anew.
        let step = BlockPass::amp_batch(self.layer.dtype);
        let on_the_unit = Kernel::Block(BlockPass::AmpGradW);
        let width = self.parts[0].batch.len().next_multiple_of(step);
        let recut =
            (Kernel::grad_w(op.target(), &self.layer, width) == on_the_unit).then(|| self.in_steps_of(step));
        match recut.flatten() {
            Some(recut) => recut.gradients(op, on_the_unit, operands),
            None => self.gradients(op, Kernel::grad_w(op.target(), &self.layer, 1), operands),
        }
    }

    fn gradients(&self, op: &mut Op, kernel: Kernel, [q_grad, s]: [Operand; 2]) -> Result<Tensor> {
        let layer = &self.layer;
        let q_grad = self.gathered(op, X, kernel.grouping(layer), q_grad)?;
        let s = self.gathered(op, Y, kernel.grouping(layer), s)?;
        let buckets = self.buckets(op, kernel.listing())?;
        let ids = self.constant(op, "region ids", |_| Ok(vec![REGION.id as u16]))?;

        // Each part of the batch makes a term of every gradient.
        let layout = self.end_to_end(|job| job.run.blocks.len() * layer.area());
        let partials = op.temporary("partials", DType::Float32, &[layout.tensor_len()], &layout)?;
        let vertices = kernel
            .gradients(layer, &ids, [&q_grad, &s], |tile| self.batch_on(tile))
            .connect("r_grad", &partials, &layout)
            .connect("meta_info", &buckets.tensor, &buckets.layout)
            .set("zero_info", 0);
        fill(op, &partials, 0.0)?;
        op.run("multiply", [vertices])?;

        let values = self.home.tensor_len();
        let mut sums = Sums::default();
        let mut start = 0;
        for tile in self.home.tiles() {
            sums.push(tile, self.home.len_on(tile), (0..self.parts.len()).map(|part| part * values + start));
            start += self.home.len_on(tile);
        }
        sums.run(op, &partials, layer.dtype, &[values])
    }

    /// An operand along `axis` in groups of `side`, and the lines of it that each tile needs.
    fn gathered(&self, op: &mut Op, axis: usize, side: usize, operand: Operand) -> Result<Slices> {
        let padded = self.padded_batch();
        let grain = self.grain(op);
        let home = |shape: &[usize]| Layout::linear(shape.iter().product(), self.tiles.clone(), grain);
        let tensor = operand.grouped(op, side, padded, home)?;
        let groups = self.layer.side / side;
        let runs = self.jobs().filter(|_| padded > 0).flat_map(|Job { tile, part, run }| {
            let own = run.lines[axis]
                .iter()
                .flat_map(move |&line| line as usize * groups..(line as usize + 1) * groups);
            own.map(move |group| {
                (tile, (group * padded + part.batch.start) * side..(group * padded + part.batch.end) * side)
            })
        });
        Ok(Slices { layout: Layout::of_runs(tensor.len(), runs), tensor })
    }

    /// Room on each tile for the lines along `axis` that its blocks add to.
    fn partials(&self, op: &mut Op, axis: usize, dtype: DType) -> Result<Slices> {
        let layout =
            self.end_to_end(|job| job.run.lines[axis].len() * job.part.batch.len() * self.layer.side);
        Ok(Slices { tensor: op.temporary("partials", dtype, &[layout.tensor_len()], &layout)?, layout })
    }

    /// Adds up those partials into a grouped result, which is spread evenly. Each tile makes what it keeps.
    fn reduce(&self, op: &mut Op, axis: usize, partials: &Tensor) -> Result<Tensor> {
        let side = self.layer.side;
        let lines = self.layer.extents[axis];
        // For each part of the batch, the lines that have partials and where those start, in order of lines.
        let mut next = 0;
        let mut by_part = Vec::new();
        for part in &self.parts {
            let mut starts = Vec::new();
            for &line in part.runs.iter().flat_map(|run| &run.lines[axis]) {
                starts.push((line as usize, next));
                next += part.batch.len() * side;
            }
            starts.sort_by_key(|&(line, _)| line);
            by_part.push(starts);
        }

        let shape = [lines, self.padded_batch(), side];
        let each =
            shape.iter().product::<usize>().div_ceil(self.tiles.len()).next_multiple_of(self.grain(op));
        let mut unseen: Vec<_> = by_part.iter().map(Vec::as_slice).collect();
        let mut sums = Sums::default();
        let mut at = 0;
        for line in 0..lines {
            for (part, unseen) in self.parts.iter().zip(&mut unseen) {
                let (own, later) = unseen.split_at(unseen.iter().take_while(|it| it.0 == line).count());
                *unseen = later;
                let results = at..at + part.batch.len() * side;
                while at < results.end {
                    let len = (results.end - at).min(each - at % each);
                    let starts = own.iter().map(|&(_, start)| start + at - results.start);
                    sums.push(self.tiles.start + at / each, len, starts);
                    at += len;
                }
            }
        }
        sums.run(op, partials, self.layer.dtype, &shape)
    }

    /// Each tile's blocks as meta-info.
    fn buckets(&self, op: &mut Op, listing: Listing) -> Result<Slices> {
        let target = op.target().clone();
        self.constant(op, "meta-info", |job| {
            let writer = Writer::new(&target, self.layer.dtype, job.part.batch.len());
            let mut words = Vec::new();
            for positions in job.run.positions.chunks(SUBGROUP_BLOCKS) {
                writer.append(&mut words, listing, REGION, positions)?;
            }
            words.push(END);
            Ok(words)
        })
    }

    /// A constant in which each tile has its own `words`. They are made once for jobs that are alike.
    fn constant(&self, op: &mut Op, name: &str, words: impl Fn(Job) -> Result<Vec<u16>>) -> Result<Slices> {
        let mut all = Vec::new();
        let mut runs = Vec::new();
        let mut known = BTreeMap::new();
        for job in self.jobs() {
            let start = all.len();
            let likeness = (Arc::as_ptr(&job.part.runs).addr(), job.run.tile, job.part.batch.len());
            match known.get(&likeness) {
                Some(earlier) => all.extend_from_within(Clone::clone(earlier)),
                None => all.extend(words(job)?),
            }
            known.insert(likeness, start..all.len());
            runs.push((job.tile, start..all.len()));
        }
        let layout = Layout::of_runs(all.len(), runs);
        let tensor = op.named_constant(name, all)?;
        op.lay_out(&tensor, &layout);
        Ok(Slices { tensor, layout })
    }

    /// The values of each tile's blocks.
    fn own_values(&self) -> Layout {
        let area = self.layer.area();
        let own = |job: Job| (job.tile, job.run.blocks.start * area..job.run.blocks.end * area);
        Layout::of_runs(self.home.tensor_len(), self.jobs().map(own))
    }

    /// A vector of which each job in turn has `len` elements.
    fn end_to_end(&self, len: impl Fn(Job) -> usize) -> Layout {
        let mut runs = Vec::new();
        self.jobs().for_each(|job| extend(&mut runs, job.tile, len(job)));
        Layout::of_runs(runs.last().map_or(0, |(_, run)| run.end), runs)
    }

    fn batch_on(&self, tile: usize) -> usize {
        self.parts[self.parts.partition_point(|part| part.first_tile <= tile) - 1].batch.len()
    }

    /// What a tile's share of a dense tensor is a multiple of.
    fn grain(&self, op: &Op) -> usize {
        self.layer.lanes(op.target()) * self.layer.side
    }
}

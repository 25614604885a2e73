use ipusim_core::{Bool, DType, Element, Result, Target, ensure};
use ipusim_sim::codelet::{Codelet, Compute, Cost, Input, Output, Worker};

use super::{
    ReduceOp,
    number::{Number, Wide, narrowing, vectorized, widened},
    reduce_cost,
};

/// Running results for a row: each takes every eighth term, and they are joined pairwise at the end.
const CHAINS: usize = 8;

/// Reduces the middle dimension of a block of shape `[outer, terms, inner]`. Halves are joined as floats.
#[derive(Codelet)]
#[codelet(supervisor, timed_by(), types((floats, floats), (i32, i32), (u32, u32), (i16, i16), (u16, u16)))]
#[codelet(types((i8, i8), (u8, u8), (Bool, Bool)))]
pub struct Reduce<'tile, In: Number = f32, Out: Number = f32> {
    /// The block.
    #[codelet(align = 8)]
    input: Input<'tile, [In]>,
    /// The results, of shape `[outer, inner]`.
    #[codelet(align = 4)]
    out: Output<'tile, [Out]>,
    /// How terms are joined.
    op: ReduceOp,
    /// The extent of the last dimension.
    inner: u32,
}

impl Reduce<'_> {
    /// The cost of a block of this `[outer, terms, inner]` shape.
    pub fn cost(target: &Target, op: ReduceOp, dtype: DType, shape: [usize; 3]) -> Cost {
        reduce_cost::cost(target, op, dtype, shape)
    }
}

impl<In: Number, Out: Number> Compute for Reduce<'_, In, Out> {
    fn compute(&mut self, worker: Worker) -> Result<Cost> {
        let len = self.input.len();
        let results = self.out.len();
        let inner = self.inner as usize;
        ensure!(
            len > 0 && len.is_multiple_of(results) && results.is_multiple_of(inner),
            ShapeMismatch,
            "{len} elements do not reduce to {results} in rows of {inner}"
        );
        let terms = len / results;
        if worker.needs_values() {
            narrowing(&mut self.out, |out| reduce(self.op, &widened(&self.input), out, terms, inner));
        }
        worker.time(|target| Reduce::cost(target, self.op, In::DTYPE, [results / inner, terms, inner]))
    }
}

impl ReduceOp {
    /// The result of reducing no elements of type `T`.
    pub fn identity<T: Element>(self) -> T {
        T::from_f64(match self {
            Self::Add => 0.0,
            Self::Mul => 1.0,
            Self::Max if T::DTYPE == DType::Bool => 0.0,
            Self::Max => f64::NEG_INFINITY,
            Self::Min => f64::INFINITY,
        })
    }
}

fn reduce<W: Wide>(op: ReduceOp, input: &[W], out: &mut [W], terms: usize, inner: usize) {
    // Naming each operator gives it loops of its own.
    vectorized(
        #[inline(always)]
        || match op {
            ReduceOp::Add => reduce_by(ReduceOp::Add, input, out, terms, inner),
            ReduceOp::Mul => reduce_by(ReduceOp::Mul, input, out, terms, inner),
            ReduceOp::Max => reduce_by(ReduceOp::Max, input, out, terms, inner),
            ReduceOp::Min => reduce_by(ReduceOp::Min, input, out, terms, inner),
        },
    );
}

#[inline(always)]
fn reduce_by<W: Wide>(op: ReduceOp, input: &[W], out: &mut [W], terms: usize, inner: usize) {
    let mut blocks = input;
    for results in out.chunks_mut(inner) {
        let block;
        (block, blocks) = blocks.split_at(terms * inner);
        match inner {
            1 => results[0] = fold(op, block, |term| term),
            2..4 => reduce_columns::<W, 2>(op, block, results),
            4..8 => reduce_columns::<W, 4>(op, block, results),
            8..32 => reduce_columns::<W, 8>(op, block, results),
            _ => reduce_columns::<W, 32>(op, block, results),
        }
    }
}

/// Takes so many `COLUMNS` at a time, whose results stay in registers. The last of them overlap those before.
#[inline(always)]
fn reduce_columns<W: Wide, const COLUMNS: usize>(op: ReduceOp, block: &[W], results: &mut [W]) {
    let inner = results.len();
    for first in (0..inner).step_by(COLUMNS).map(|first| first.min(inner - COLUMNS)) {
        let mut running: [W; COLUMNS] = block[first..first + COLUMNS].as_chunks().0[0];
        let mut start = first + inner;
        while let Some(terms) = block.get(start..start + COLUMNS) {
            for (result, &term) in running.iter_mut().zip(terms) {
                *result = result.join(op, term);
            }
            start += inner;
        }
        results[first..first + COLUMNS].copy_from_slice(&running);
    }
}

/// Reduces `term` of each element of a row, in an order that does not depend on the host.
#[inline(always)]
pub(super) fn fold<W: Wide>(op: ReduceOp, row: &[W], term: impl Fn(W) -> W) -> W {
    let mut chains = [op.identity::<W>(); CHAINS];
    let (whole, rest) = row.as_chunks::<CHAINS>();
    for chunk in whole {
        for (chain, &element) in chains.iter_mut().zip(chunk) {
            *chain = chain.join(op, term(element));
        }
    }
    for (chain, &element) in chains.iter_mut().zip(rest) {
        *chain = chain.join(op, term(element));
    }
    for width in [CHAINS / 2, CHAINS / 4, 1] {
        for chain in 0..width {
            chains[chain] = chains[chain].join(op, chains[chain + width]);
        }
    }
    chains[0]
}

#[cfg(test)]
mod tests {
    use ipusim_core::f16;
    use ipusim_sim::bench::Bench;

    use super::*;

    #[test]
    fn reduces_rows_or_columns() {
        let bench = Bench::of::<Reduce>().connect("input", Vec::from_iter(1..=22)).output::<i32>("out", 2);
        bench.clone().set("op", "add").set("inner", 1).run().unwrap().assert_close("out", [66, 187]);
        bench.set("op", "max").set("inner", 2).run().unwrap().assert_close("out", [21, 22]);
    }

    #[test]
    fn halves_are_summed_as_floats() {
        let bench = Bench::of::<Reduce>().connect("input", vec![f16::ONE; 8000]).output::<f16>("out", 2);
        bench.set("op", "add").set("inner", 2).run().unwrap().assert_within("out", [4000, 4000], 0.0);
    }
}

use ipusim_core::{DType, Result, Target, ensure, f16};
use ipusim_sim::{
    choices,
    codelet::{Codelet, Compute, Cost, Input, Output, Worker},
    floats,
};

use super::{
    DotProducts, MatrixUnit,
    gemm::{Product, RowMajor},
    number::{BLOCK, Number, narrowing, widened},
};
use crate::float8;

/// Multiplies a batch of row-major matrices on the matrix unit.
///
/// Sums are floats inside the unit. Half partials are rounded each time they leave it, after every pass.
#[derive(Codelet)]
#[codelet(supervisor, timed_by(), types((f32, f32), (f16, f32), (f16, f16)))]
pub struct MatMul<'tile, T: Number<Wide = f32> = f32, Partial: Number<Wide = f32> = f32> {
    /// The left matrices, `[batch, m, k]`.
    #[codelet(align = 8)]
    a: Input<'tile, [T]>,
    /// The right matrices, `[batch, k, n]`, which are the unit's weights, loaded 128 bits at a time.
    #[codelet(align = 16, interleaved)]
    b: Input<'tile, [T]>,
    /// The products, `[batch, m, n]`. A worker loads one sum and stores another in the same slot.
    #[codelet(align = 16, interleaved)]
    out: Output<'tile, [Partial]>,
    /// Columns of `a`.
    k: u32,
    /// Columns of `b`.
    n: u32,
}

impl<T: Number<Wide = f32>, Partial: Number<Wide = f32>> Compute for MatMul<'_, T, Partial> {
    fn compute(&mut self, worker: Worker) -> Result<Cost> {
        let extents = extents([self.a.len(), self.b.len(), self.out.len()], self.k, self.n)?;
        let unit = MatrixUnit::new(worker.target(), T::DTYPE, Partial::DTYPE);
        let rounding_depth = (Partial::DTYPE == DType::Float16).then_some(unit.depth);
        if worker.needs_values() {
            narrowing(&mut self.out, |out| {
                multiply(&widened(&self.a), &widened(&self.b), out, extents, rounding_depth)
            });
        }
        worker.time(|_| unit.cost(extents))
    }
}

choices! {
    /// What a tile multiplies with, under PopLibs' names.
    pub enum MatMulMethod {
        /// The matrix unit.
        Amp = "amp",
        /// The workers' dot products.
        Hmac = "hmac",
    }
}

/// Multiplies a batch of row-major matrices as PopLibs' `matMul` does: by either method, with either operand as the
/// weights, which load 64 bits at a time.
///
/// Half partials are rounded as in `MatMul`, but a dot product only once.
#[derive(Codelet)]
#[codelet(supervisor, timed_by(), types((f32, f32), (f16, f32), (f16, f16)))]
pub struct MatMulPartial<'tile, T: Number<Wide = f32> = f32, Partial: Number<Wide = f32> = f32> {
    /// The left matrices, `[batch, m, k]`.
    #[codelet(align = 8)]
    a: Input<'tile, [T]>,
    /// The right matrices, `[batch, k, n]`.
    #[codelet(align = 8)]
    b: Input<'tile, [T]>,
    /// The products, `[batch, m, n]`.
    #[codelet(align = 16, interleaved)]
    out: Output<'tile, [Partial]>,
    /// Columns of `a`.
    k: u32,
    /// Columns of `b`.
    n: u32,
    /// What multiplies.
    method: MatMulMethod,
    /// Whether `a` is the weights, and the workers share out the columns of `b`. If not, they share the rows of `a`.
    swapped: bool,
}

impl MatMulPartial<'_> {
    /// The cost of `batch` products of `[m, k]` and `[k, n]`.
    pub fn cost(
        target: &Target,
        [dtype, partials]: [DType; 2],
        method: MatMulMethod,
        swapped: bool,
        [batch, m, k, n]: [usize; 4],
    ) -> Cost {
        let extents = if swapped { [batch, n, k, m] } else { [batch, m, k, n] };
        match method {
            MatMulMethod::Amp => MatrixUnit::new(target, dtype, partials).with_narrow_loads().cost(extents),
            MatMulMethod::Hmac => DotProducts::new(target, dtype, partials).cost(extents),
        }
    }
}

impl<T: Number<Wide = f32>, Partial: Number<Wide = f32>> Compute for MatMulPartial<'_, T, Partial> {
    fn compute(&mut self, worker: Worker) -> Result<Cost> {
        let target = worker.target();
        let extents = extents([self.a.len(), self.b.len(), self.out.len()], self.k, self.n)?;
        let rounds = Partial::DTYPE == DType::Float16 && self.method == MatMulMethod::Amp;
        let rounding_depth = rounds.then(|| MatrixUnit::new(target, T::DTYPE, Partial::DTYPE).depth);
        if worker.needs_values() {
            narrowing(&mut self.out, |out| {
                multiply(&widened(&self.a), &widened(&self.b), out, extents, rounding_depth)
            });
        }
        worker.time(|target| {
            MatMulPartial::cost(target, [T::DTYPE, Partial::DTYPE], self.method, self.swapped, extents)
        })
    }
}

/// As `MatMul`, for 8-bit floats. The partials are halves.
#[derive(Codelet)]
#[codelet(supervisor, timed_by())]
pub struct MatMulFloat8<'tile> {
    /// As for `MatMul`.
    #[codelet(align = 8)]
    a: Input<'tile, [u8]>,
    /// Their format and scale.
    a_metadata: Input<'tile, u8>,
    /// As for `MatMul`.
    #[codelet(align = 16, interleaved)]
    b: Input<'tile, [u8]>,
    /// Their format and scale.
    b_metadata: Input<'tile, u8>,
    /// As for `MatMul`.
    #[codelet(align = 16, interleaved)]
    out: Output<'tile, [f16]>,
    /// Columns of `a`.
    k: u32,
    /// Columns of `b`.
    n: u32,
}

impl Compute for MatMulFloat8<'_> {
    fn compute(&mut self, worker: Worker) -> Result<Cost> {
        let extents = extents([self.a.len(), self.b.len(), self.out.len()], self.k, self.n)?;
        let unit = MatrixUnit::new(worker.target(), float8::for_products(worker.target())?, DType::Float16);
        if worker.needs_values() {
            let a = float8::decoded(&self.a, *self.a_metadata);
            let b = float8::decoded(&self.b, *self.b_metadata);
            narrowing(&mut self.out, |out| multiply(&a, &b, out, extents, Some(unit.depth)));
        }
        worker.time(|_| unit.cost(extents))
    }
}

/// The batch, `m`, `k` and `n`, for fields of these lengths.
#[inline(always)]
fn extents([a, b, out]: [usize; 3], k: u32, n: u32) -> Result<[usize; 4]> {
    let [k, n] = [k, n].map(|extent| extent as usize);
    // Most vertices have one matrix, and a division takes as long as a small one's product.
    let batch = if b == k * n { 1 } else { b.checked_div(k * n).unwrap_or(0) };
    ensure!(
        b > 0 && b == batch * k * n,
        ShapeMismatch,
        "`b` has {b} elements, which are not matrices of {k} by {n}"
    );
    let m = a / (batch * k);
    ensure!(
        m > 0 && a == batch * m * k && out == batch * m * n,
        ShapeMismatch,
        "`a` and `out` have {a} and {out} elements, which do not suit a `b` of {:?}",
        [batch, k, n]
    );
    Ok([batch, m, k, n])
}

/// With a `rounding_depth`, the sums are rounded to half after each run of so many terms.
#[inline(always)]
fn multiply(
    a: &[f32],
    b: &[f32],
    out: &mut [f32],
    [batch, m, k, n]: [usize; 4],
    rounding_depth: Option<usize>,
) {
    if batch == 1 && rounding_depth.is_none() {
        let places = &RowMajor::new([m, k, n], 0..k);
        return Product { a, b, out, places, columns: n, accumulate: false }.run();
    }
    for matrix in 0..batch {
        let [a, b] = [&a[matrix * m * k..], &b[matrix * k * n..]];
        let out = &mut out[matrix * m * n..][..m * n];
        let mut done = 0;
        while done < k {
            if done > 0 {
                round_to_half(out);
            }
            let end = k.min(done + rounding_depth.unwrap_or(k));
            let places = &RowMajor::new([m, k, n], done..end);
            Product { a, b, out, places, columns: n, accumulate: done > 0 }.run();
            done = end;
        }
    }
}

pub(super) fn round_to_half(sums: &mut [f32]) {
    let mut halves = [f16::ZERO; BLOCK];
    for sums in sums.chunks_mut(BLOCK) {
        let halves = &mut halves[..sums.len()];
        f16::from_floats(sums, halves);
        floats::relocate(halves, sums, sums.len());
        f16::widen(halves, sums);
    }
}

#[cfg(test)]
mod tests {
    use ipusim_sim::bench::Bench;

    use super::*;

    #[test]
    fn multiplies_each_matrix_of_a_batch() {
        let bench = Bench::of::<MatMul>().connect("a", [1.0_f32, 2.0, 3.0, 4.0]).output::<f32>("out", 4);
        let bench = bench.connect("b", [1.0_f32, 0.0, 1.0, 1.0, 2.0, 0.0, 0.0, -1.0]).set("k", 2).set("n", 2);
        bench.run().unwrap().assert_close("out", [3, 2, 6, -4]);
    }

    #[test]
    fn half_partials_are_rounded_after_each_pass() {
        // 2048 + 1 is a tie in half, so the ones of later passes are lost.
        let a = Vec::from_iter(
            (0..48).map(|at| f16::from_f32([2048.0, 1.0, 1.0][at / 16] * f32::from(at % 16 == 0))),
        );
        let bench =
            Bench::of::<MatMul>().connect("a", a).connect("b", [f16::ONE; 48]).set("k", 48).set("n", 1);
        bench.clone().output::<f16>("out", 1).run().unwrap().assert_within("out", [2048], 0.0);
        bench.output::<f32>("out", 1).run().unwrap().assert_within("out", [2050], 0.0);
    }

    #[test]
    fn every_method_gives_the_product() {
        for (method, swapped) in [("amp", false), ("amp", true), ("hmac", false), ("hmac", true)] {
            let bench = Bench::of::<MatMulPartial>().connect("a", [1.0_f32, 2.0]).output::<f32>("out", 2);
            let bench = bench.connect("b", [1.0_f32, 0.0, 3.0, -1.0]).set("k", 2).set("n", 2);
            bench.set("method", method).set("swapped", swapped).run().unwrap().assert_close("out", [7, -2]);
        }
    }
}

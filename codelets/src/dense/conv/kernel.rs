//! The host's kernel for a block of a convolution.
//!
//! Like the chip, it takes one tap at a time, and adds a matrix product to the outputs that the tap reaches.
//! Every output is one chain of fused multiply-adds, so the result does not depend on the width of vectors.

use std::ops::Range;

use pulp::{Arch, Simd, WithSimd};

use super::ConvShape;
use crate::dense::gemm::{add_scaled, load, store};

/// Pixels whose sums stay in registers. With two vectors to each, they fill twelve of sixteen.
const BLOCK_PIXELS: usize = 6;

/// Writes the convolution to `sums`, in passes over at most `depth` channels of one tap. Before each pass but the
/// first, `between` gets the sums, and the number of terms that the pass will add.
pub fn convolve(
    shape: &ConvShape,
    [input, weights]: [&[f32]; 2],
    sums: &mut [f32],
    depth: usize,
    mut between: impl FnMut(&mut [f32], usize),
) {
    sums.fill(0.0);
    let arch = Arch::new();
    let mut pixels = Vec::with_capacity(shape.pixels());
    for (tap, weights) in weights.chunks_exact(weights.len() / shape.taps()).enumerate() {
        list_pixels(shape, tap, &mut pixels);
        for first in (0..shape.channels).step_by(depth) {
            let channels = first..shape.channels.min(first + depth);
            if tap + first > 0 {
                between(sums, channels.len());
            }
            arch.dispatch(Pass { shape, input, weights, sums, pixels: &pixels, channels });
        }
    }
}

/// Where a pixel's channels start in the input, and where the sums start to which a tap adds them.
#[derive(Clone, Copy)]
struct Pixel {
    input: usize,
    sums: usize,
}

fn list_pixels(shape: &ConvShape, tap: usize, pixels: &mut Vec<Pixel>) {
    let [depth, height, width] = shape.axes;
    let planes = depth.reach(tap / (height.kernel * width.kernel));
    let rows = height.reach(tap / width.kernel % height.kernel);
    let columns = width.reach(tap % width.kernel);
    pixels.clear();
    for image in 0..shape.batch {
        for (from, to) in planes.pairs() {
            let [from_plane, to_plane] = [image * depth.input + from, image * depth.output + to];
            for (from, to) in rows.pairs() {
                let [from_row, to_row] = [from_plane * height.input + from, to_plane * height.output + to];
                pixels.extend(columns.pairs().map(|(from, to)| Pixel {
                    input: (from_row * width.input + from) * shape.groups * shape.channels,
                    sums: (to_row * width.output + to) * shape.groups * shape.filters,
                }));
            }
        }
    }
}

/// Some `channels` of one tap, whose `weights` are `[groups, channels, filters]`.
struct Pass<'block> {
    shape: &'block ConvShape,
    input: &'block [f32],
    weights: &'block [f32],
    sums: &'block mut [f32],
    pixels: &'block [Pixel],
    channels: Range<usize>,
}

/// Filters of one group, which go side by side in vectors.
#[derive(Clone, Copy)]
struct Strip {
    group: usize,
    first_filter: usize,
    width: usize,
}

impl Pass<'_> {
    /// With one channel and one filter to a group, vectors run across groups.
    #[inline(always)]
    fn depthwise(&mut self) {
        let groups = self.shape.groups;
        for pixel in self.pixels {
            let factors = self.input[pixel.input..][..groups].iter().zip(self.weights);
            for (sum, (input, weight)) in self.sums[pixel.sums..][..groups].iter_mut().zip(factors) {
                *sum = input.mul_add(*weight, *sum);
            }
        }
    }

    #[inline(always)]
    fn strip<S: Simd, const VECTORS: usize>(&mut self, simd: S, strip: Strip) {
        for pixels in self.pixels.chunks(BLOCK_PIXELS) {
            match pixels.len() > BLOCK_PIXELS / 2 {
                true => self.block::<S, BLOCK_PIXELS, VECTORS>(simd, strip, pixels),
                false => self.block::<S, { BLOCK_PIXELS / 2 }, VECTORS>(simd, strip, pixels),
            }
        }
    }

    /// If there are fewer than `PIXELS`, the last is worked out again in the spare registers.
    #[inline(always)]
    fn block<S: Simd, const PIXELS: usize, const VECTORS: usize>(
        &mut self,
        simd: S,
        Strip { group, first_filter, width }: Strip,
        pixels: &[Pixel],
    ) {
        let ConvShape { channels, filters, .. } = *self.shape;
        let depth = self.channels.len();
        let first_channel = group * channels + self.channels.start;
        let first_sum = group * filters + first_filter;
        let mut sums = [[simd.splat_f32s(0.0); VECTORS]; PIXELS];
        let mut factors: [&[f32]; PIXELS] = [&[]; PIXELS];
        for row in 0..PIXELS {
            let pixel = pixels[row.min(pixels.len() - 1)];
            factors[row] = &self.input[pixel.input + first_channel..][..depth];
            sums[row] = load(simd, &self.sums[pixel.sums + first_sum..][..width]);
        }
        let weights = &self.weights[first_channel * filters + first_filter..];
        for term in 0..depth {
            let weights: [_; VECTORS] = load(simd, &weights[term * filters..term * filters + width]);
            for row in 0..PIXELS {
                add_scaled(simd, &mut sums[row], factors[row][term], weights);
            }
        }
        for row in 0..PIXELS {
            let pixel = pixels[row.min(pixels.len() - 1)];
            store(simd, sums[row], &mut self.sums[pixel.sums + first_sum..][..width]);
        }
    }
}

impl WithSimd for Pass<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(mut self, simd: S) {
        let ConvShape { groups, channels, filters, .. } = *self.shape;
        if channels * filters == 1 {
            return self.depthwise();
        }
        let lanes = S::F32_LANES;
        for group in 0..groups {
            let mut first_filter = 0;
            while first_filter < filters {
                let strip = |width| Strip { group, first_filter, width };
                // Each arm is compiled for its own width, so whole vectors need no masks.
                let left = filters - first_filter;
                if left >= 2 * lanes {
                    self.strip::<S, 2>(simd, strip(2 * lanes));
                    first_filter += lanes;
                } else if left >= lanes {
                    self.strip::<S, 1>(simd, strip(lanes));
                } else {
                    self.strip::<S, 1>(simd, strip(left));
                }
                first_filter += lanes;
            }
        }
    }
}

//! A block of a convolution on the host, as matrix products whose rows are pixels.
//!
//! Every output is one chain of fused multiply-adds, tap by tap and channel by channel, whichever way it is computed.

use super::{ConvShape, patches};
use crate::dense::{
    gemm::{Listed, Product, Row, Term},
    number::vectorized,
};

/// Writes the convolution to `sums`.
pub fn convolve(shape: &ConvShape, operands: [&[f32]; 2], sums: &mut [f32]) {
    match (!is_depthwise(shape)).then(|| patches::of(shape)).flatten() {
        Some(patches) => {
            for patch in patches.iter() {
                multiply(shape, &Listed::new(&patch.pixels, &patch.terms), operands, sums, false);
            }
        }
        None => convolve_in_passes(shape, operands, sums, shape.channels, |_, _| ()),
    }
}

/// The same as the chip does it, in passes over at most `depth` channels of one tap. Before each pass but the first,
/// `between` gets the sums, and the number of terms that the pass will add.
pub fn convolve_in_passes(
    shape: &ConvShape,
    [input, weights]: [&[f32]; 2],
    sums: &mut [f32],
    depth: usize,
    mut between: impl FnMut(&mut [f32], usize),
) {
    sums.fill(0.0);
    let mut pixels = Vec::with_capacity(shape.pixels());
    let terms =
        Vec::from_iter((0..shape.channels).map(|channel| Term { a: channel, b: channel * shape.filters }));
    for (tap, weights) in weights.chunks_exact(weights.len() / shape.taps()).enumerate() {
        list_pixels(shape, tap, &mut pixels);
        for (pass, terms) in terms.chunks(depth).enumerate() {
            if tap + pass > 0 {
                between(sums, terms.len());
            }
            match is_depthwise(shape) {
                true => add_depthwise(&pixels, input, weights, sums),
                false => multiply(shape, &Listed::new(&pixels, terms), [input, weights], sums, true),
            }
        }
    }
}

/// The pixels that a tap reaches: where their channels start in the input, and where their sums start.
fn list_pixels(shape: &ConvShape, tap: usize, pixels: &mut Vec<Row>) {
    let [depth, height, width] = shape.axes;
    let planes = depth.reach(tap / (height.kernel * width.kernel));
    let rows = height.reach(tap / width.kernel % height.kernel);
    let columns = width.reach(tap % width.kernel);
    pixels.clear();
    for image in 0..shape.batch {
        for plane in planes.pairs() {
            for row in rows.pairs() {
                for column in columns.pairs() {
                    pixels.push(patches::pixel(shape, image, [plane, row, column]));
                }
            }
        }
    }
}

/// One product for each group, whose `places` are those of the first.
fn multiply(
    shape: &ConvShape,
    places: &Listed,
    [input, weights]: [&[f32]; 2],
    sums: &mut [f32],
    accumulate: bool,
) {
    let ConvShape { groups, channels, filters, .. } = *shape;
    for group in 0..groups {
        // A block that is all padding has no input.
        let a = input.get(group * channels..).unwrap_or_default();
        let b = &weights[group * channels * filters..];
        Product { a, b, out: &mut sums[group * filters..], places, columns: filters, accumulate }.run();
    }
}

fn is_depthwise(shape: &ConvShape) -> bool {
    shape.channels * shape.filters == 1
}

/// With one channel and one filter to a group, vectors run across groups.
fn add_depthwise(pixels: &[Row], input: &[f32], weights: &[f32], sums: &mut [f32]) {
    vectorized(
        #[inline(always)]
        || {
            for pixel in pixels {
                let factors = input[pixel.a..][..weights.len()].iter().zip(weights);
                for (sum, (input, weight)) in sums[pixel.out..].iter_mut().zip(factors) {
                    *sum = input.mul_add(*weight, *sum);
                }
            }
        },
    );
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;
    use crate::dense::ConvAxis;

    fn axis() -> impl Strategy<Value = ConvAxis> {
        ([0..6_usize, 1..4, 1..6], [1..3_usize, 1..3, 1..3], -2..4_isize).prop_map(
            |([input, kernel, output], [stride, dilation, spacing], pad)| ConvAxis {
                input,
                kernel,
                output,
                stride,
                dilation,
                spacing,
                pad,
            },
        )
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn patches_give_the_bits_of_passes(
            [batch, groups, channels, filters] in [1..3_usize, 1..3, 1..4, 1..19],
            axes in [axis(), axis(), axis()],
        ) {
            let shape = ConvShape { batch, groups, channels, filters, axes };
            let values = |dims: [usize; 6]| Vec::from_iter((0..dims.iter().product()).map(|at: usize| (at as f32).sin()));
            let [input, weights, mut whole] = shape.tensors().map(values);
            let mut in_passes = whole.clone();
            convolve(&shape, [&input, &weights], &mut whole);
            convolve_in_passes(&shape, [&input, &weights], &mut in_passes, 2, |_, _| ());
            prop_assert_eq!(whole, in_passes);
        }
    }
}

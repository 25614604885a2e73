//! The geometry of a convolution, or of a tile's block of one.

use std::ops::Range;

use ipusim_core::{Result, bail, ensure};

/// One spatial dimension. Tap `t` of output `o` reads place `o * stride + t * dilation - pad`, and input `i`
/// lies at place `i * spacing`. All other places hold zero, and are neither stored nor multiplied.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[expect(missing_docs, reason = "the type's own comment relates them")]
pub struct ConvAxis {
    pub input: usize,
    pub kernel: usize,
    pub output: usize,
    pub stride: usize,
    pub dilation: usize,
    pub spacing: usize,
    pub pad: isize,
}

/// The outputs for which one tap falls on an input, and those inputs. Both are evenly spaced.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[expect(missing_docs, reason = "the type's own comment relates them")]
pub struct Reach {
    pub count: usize,
    pub first_input: usize,
    pub input_step: usize,
    pub first_output: usize,
    pub output_step: usize,
}

impl Reach {
    /// Each input with its output.
    pub(super) fn pairs(self) -> impl Iterator<Item = (usize, usize)> {
        (0..self.count).map(move |at| {
            (self.first_input + at * self.input_step, self.first_output + at * self.output_step)
        })
    }
}

impl ConvAxis {
    /// A dimension that a convolution of lower rank does not have.
    pub const UNIT: Self =
        Self { input: 1, kernel: 1, output: 1, stride: 1, dilation: 1, spacing: 1, pad: 0 };

    /// Where `tap` meets the input.
    pub fn reach(&self, tap: usize) -> Reach {
        let [stride, spacing] = [self.stride, self.spacing].map(|it| it as isize);
        let start = self.place(0, tap);
        // Most axes need none of the divisions below, and this runs for every tap of every vertex.
        if stride == 1 && spacing == 1 {
            let first_output = (-start).max(0);
            let count = (self.input as isize - start).min(self.output as isize) - first_output;
            let [first_input, first_output] = [first_output + start, first_output].map(|it| it as usize);
            let reach =
                Reach { count: count as usize, first_input, input_step: 1, first_output, output_step: 1 };
            return if count > 0 { reach } else { Reach::default() };
        }
        let from = (-start).max(0).unsigned_abs().div_ceil(self.stride);
        let last = ((self.input as isize - 1) * spacing - start).div_euclid(stride);
        let end = (last + 1).clamp(0, self.output as isize) as usize;
        let common = gcd(self.stride, self.spacing);
        let output_step = self.spacing / common;
        let on_an_input = |&output: &usize| self.place(output, tap) % spacing == 0;
        (from..end).take(output_step).find(on_an_input).map_or_else(Reach::default, |first_output| Reach {
            count: (end - first_output).div_ceil(output_step),
            first_input: self.place(first_output, tap) as usize / self.spacing,
            input_step: self.stride / common,
            first_output,
            output_step,
        })
    }

    /// The input that `tap` reads for `output`, unless it falls on a zero.
    pub(super) fn input_of(&self, output: usize, tap: usize) -> Option<usize> {
        let place = usize::try_from(self.place(output, tap)).ok()?;
        (place.is_multiple_of(self.spacing) && place / self.spacing < self.input)
            .then(|| place / self.spacing)
    }

    /// The inputs that some `outputs` read with some `taps`, and the axis of that part alone.
    pub fn part(&self, outputs: Range<usize>, taps: Range<usize>) -> (Range<usize>, Self) {
        let first = self.place(outputs.start, taps.start);
        let end = self.place(outputs.end - 1, taps.end - 1) + 1;
        let inputs_before = |place: isize| (place.max(0) as usize).div_ceil(self.spacing).min(self.input);
        let inputs = inputs_before(first)..inputs_before(end);
        let pad = if inputs.is_empty() { 0 } else { (inputs.start * self.spacing) as isize - first };
        (
            inputs.clone(),
            Self { input: inputs.len(), kernel: taps.len(), output: outputs.len(), pad, ..*self },
        )
    }

    /// Whether each output reads the input at its own position, and no other.
    pub fn is_pointwise(&self) -> bool {
        self.kernel == 1
            && self.pad == 0
            && self.input == self.output
            && (self.input == 1 || self.stride == self.spacing)
    }

    fn place(&self, output: usize, tap: usize) -> isize {
        (output * self.stride + tap * self.dilation) as isize - self.pad
    }
}

fn gcd(a: usize, b: usize) -> usize {
    if b == 0 { a } else { gcd(b, a % b) }
}

/// A convolution of `[batch, inputs.., groups, channels]` with weights of `[taps.., groups, channels, filters]`,
/// which gives `[batch, outputs.., groups, filters]`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[expect(missing_docs, reason = "the type's own comment relates them")]
pub struct ConvShape {
    pub batch: usize,
    pub groups: usize,
    pub channels: usize,
    pub filters: usize,
    pub axes: [ConvAxis; 3],
}

impl ConvShape {
    /// The shapes of the input, the weights and the result.
    pub fn tensors(&self) -> [[usize; 6]; 3] {
        let Self { batch, groups, channels, filters, axes: [d, h, w] } = *self;
        [
            [batch, d.input, h.input, w.input, groups, channels],
            [d.kernel, h.kernel, w.kernel, groups, channels, filters],
            [batch, d.output, h.output, w.output, groups, filters],
        ]
    }

    /// The outputs of one filter.
    pub fn pixels(&self) -> usize {
        self.batch * self.axes.iter().map(|axis| axis.output).product::<usize>()
    }

    /// The weights of one filter for one channel.
    pub fn taps(&self) -> usize {
        self.axes.iter().map(|axis| axis.kernel).product()
    }

    /// As a vertex reads it, with the last `rank` axes alone.
    pub fn words(&self, rank: usize) -> impl Iterator<Item = i32> {
        let axes = self.axes[3 - rank..].iter().flat_map(|it| {
            [it.input, it.kernel, it.output, it.stride, it.dilation, it.spacing, it.pad as usize]
        });
        [self.batch, self.groups, self.channels, self.filters].into_iter().chain(axes).map(|word| word as i32)
    }

    /// The shape that a vertex is given, checked against the lengths of its input, weights and result.
    pub(super) fn read(words: &[i32], lens: [usize; 3]) -> Result<Self> {
        let Some((sizes, (given @ ([] | [_] | [_, _] | [_, _, _]), []))) =
            words.split_first_chunk::<4>().map(|(sizes, axes)| (sizes, axes.as_chunks::<7>()))
        else {
            bail!(ShapeMismatch, "`shape` must have 4 numbers, and 7 more for each of up to 3 dimensions")
        };
        let positive = |words: &[i32]| words.iter().all(|&word| word > 0);
        let sound = positive(sizes) && given.iter().all(|axis| axis[0] >= 0 && positive(&axis[1..6]));
        ensure!(sound, InvalidArgument, "`shape` has a size or a step below 1: {words:?}");
        let mut axes = [ConvAxis::UNIT; 3];
        for (axis, words) in axes[3 - given.len()..].iter_mut().zip(given) {
            let [input, kernel, output, stride, dilation, spacing, pad] = words.map(|word| word as usize);
            *axis = ConvAxis { input, kernel, output, stride, dilation, spacing, pad: pad as isize };
        }
        let [batch, groups, channels, filters] = sizes.map(|word| word as usize);
        let shape = Self { batch, groups, channels, filters, axes };
        let wanted = shape.tensors().map(|dims| dims.into_iter().fold(1, usize::saturating_mul));
        ensure!(
            wanted == lens,
            ShapeMismatch,
            "`input`, `weights` and `out` have {lens:?} elements, but `shape` needs {wanted:?}"
        );
        Ok(shape)
    }
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    /// Each output with the input that `tap` reads for it, by the definition.
    fn pairs(axis: &ConvAxis, tap: usize) -> Vec<(usize, usize)> {
        let all = (0..axis.output).flat_map(|output| (0..axis.input).map(move |input| (output, input)));
        all.filter(|&(output, input)| axis.place(output, tap) == (input * axis.spacing) as isize).collect()
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn reaches_and_parts_follow_the_definition(
            [input, kernel, output] in [0..9_usize, 1..5, 1..9],
            [stride, dilation, spacing] in [1..5_usize, 1..5, 1..5],
            pad in -6..9_isize,
            skip in 0..8_usize,
        ) {
            let axis = ConvAxis { input, kernel, output, stride, dilation, spacing, pad };
            let [first_output, first_tap] = [skip % output, skip % kernel];
            let (inputs, part) = axis.part(first_output..output, first_tap..kernel);
            for tap in first_tap..kernel {
                let found = part.reach(tap - first_tap).pairs().map(|(from, to)| (first_output + to, inputs.start + from));
                let expected = pairs(&axis, tap).into_iter().filter(|&(output, _)| output >= first_output);
                prop_assert_eq!(found.collect::<Vec<_>>(), expected.collect::<Vec<_>>());
            }
        }
    }
}

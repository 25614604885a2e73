//! What a caller says about a convolution, beside its operands.

use ipusim_core::DType;

use super::plan::ConvPlan;

/// The geometry of a convolution, as ONNX's `Conv` has it, and choices for its planner.
///
/// A list has an entry for each spatial dimension. An empty one stands for the default.
#[derive(Clone, Debug, PartialEq)]
#[must_use]
pub struct ConvOptions {
    pub(super) strides: Vec<usize>,
    pub(super) dilations: Vec<usize>,
    pub(super) input_dilations: Vec<usize>,
    pub(super) pads: Vec<isize>,
    pub(super) output_padding: Vec<usize>,
    pub(super) groups: usize,
    pub(super) partials: DType,
    pub(super) available_memory_proportion: f64,
    pub(super) plan: Option<ConvPlan>,
    pub(super) unrounded: bool,
}

impl Default for ConvOptions {
    fn default() -> Self {
        Self {
            strides: Vec::new(),
            dilations: Vec::new(),
            input_dilations: Vec::new(),
            pads: Vec::new(),
            output_padding: Vec::new(),
            groups: 1,
            partials: DType::Float32,
            available_memory_proportion: 0.6,
            plan: None,
            unrounded: false,
        }
    }
}

impl ConvOptions {
    /// How far the kernel moves from one output to the next: 1 unless set.
    pub fn strides(self, strides: &[usize]) -> Self {
        Self { strides: strides.to_vec(), ..self }
    }

    /// How far apart the kernel's taps are: 1 unless set.
    pub fn dilations(self, dilations: &[usize]) -> Self {
        Self { dilations: dilations.to_vec(), ..self }
    }

    /// How far apart the inputs are put, with zeros between them, before they are padded: 1 unless set.
    pub fn input_dilations(self, input_dilations: &[usize]) -> Self {
        Self { input_dilations: input_dilations.to_vec(), ..self }
    }

    /// The zeros before each dimension, and then those after each. A negative number crops.
    pub fn pads(self, pads: &[isize]) -> Self {
        Self { pads: pads.to_vec(), ..self }
    }

    /// What a transposed convolution adds to the end of each dimension of its result.
    pub fn output_padding(self, output_padding: &[usize]) -> Self {
        Self { output_padding: output_padding.to_vec(), ..self }
    }

    /// Cuts the channels and the filters into so many groups, each a convolution of its own.
    pub fn groups(self, groups: usize) -> Self {
        Self { groups, ..self }
    }

    /// The type of partial sums: `float32` unless set. With half operands, `float16` doubles the rate of the
    /// matrix unit, and rounds after each tap and every 16 channels.
    pub fn partials(self, partials: DType) -> Self {
        Self { partials, ..self }
    }

    /// The share of a tile's memory that the planner may use for temporaries: 0.6 unless set.
    pub fn available_memory_proportion(self, available_memory_proportion: f64) -> Self {
        Self { available_memory_proportion, ..self }
    }

    /// Pins the plan, in place of a search.
    pub fn plan(self, plan: ConvPlan) -> Self {
        Self { plan: Some(plan), ..self }
    }

    /// Whether the result stays in the type of the partial sums, for more arithmetic before it is rounded.
    pub fn unrounded(self, unrounded: bool) -> Self {
        Self { unrounded, ..self }
    }
}

//! What a run on the bench gives.

use std::fmt;

use ipusim_core::{Array, DType, Element, text};

/// The outputs and cycles of one vertex. It prints in a form that suits a snapshot test.
///
/// Its methods are for tests, so they panic on a field or a type that the vertex does not have.
#[derive(Clone, Debug, PartialEq)]
pub struct BenchRun {
    pub(super) name: String,
    pub(super) outputs: Vec<(String, Array)>,
    pub(super) cycles: u64,
    pub(super) worker_cycles: Vec<u64>,
}

impl BenchRun {
    /// What an output or an in-out holds.
    #[track_caller]
    pub fn array(&self, field: &str) -> &Array {
        let Some(array) = self.list(field).into_iter().next() else {
            let known = self.outputs.iter().map(|(name, _)| name.as_str());
            panic!("`{}` has no output `{field}`; {}", self.name, text::suggest(field, known));
        };
        array
    }

    /// The elements of an output or an in-out.
    #[track_caller]
    pub fn values<T: Element>(&self, field: &str) -> &[T] {
        self.array(field).values().unwrap()
    }

    /// The vectors of a list of outputs or in-outs.
    pub fn list(&self, field: &str) -> Vec<&Array> {
        self.outputs.iter().filter(|(name, _)| name == field).map(|(_, array)| array).collect()
    }

    /// The vertex's tile cycles, without those that the tile spends to launch it.
    pub fn cycles(&self) -> u64 {
        self.cycles
    }

    /// The tile cycles until each worker is done. Only a multi-worker vertex has more than one entry.
    pub fn worker_cycles(&self) -> &[u64] {
        &self.worker_cycles
    }

    /// Asserts that a field is as close to `expected` as a few roundings of its type allow: within 0.2% of
    /// the largest expected magnitude for half, within 0.001% for float, and otherwise exactly.
    #[track_caller]
    pub fn assert_close(&self, field: &str, expected: impl IntoIterator<Item = impl Into<f64>>) -> &Self {
        let tolerance = match self.array(field).dtype() {
            DType::Float16 => 2e-3,
            DType::Float32 => 1e-5,
            _ => 0.0,
        };
        self.assert_within(field, expected, tolerance)
    }

    /// Asserts that a field differs from `expected` by at most `tolerance` times the largest finite expected
    /// magnitude. NaN matches NaN.
    #[track_caller]
    pub fn assert_within(
        &self,
        field: &str,
        expected: impl IntoIterator<Item = impl Into<f64>>,
        tolerance: f64,
    ) -> &Self {
        let array = self.array(field);
        let (actual, expected): (_, Vec<f64>) =
            (array.to_f64(), expected.into_iter().map(Into::into).collect());
        assert_eq!(actual.len(), expected.len(), "the lengths of `{field}` and of the reference differ");
        // Below its smallest normal number, half's steps stop shrinking.
        let least = if array.dtype() == DType::Float16 { ipusim_core::f16::MIN_POSITIVE.into() } else { 0.0 };
        let scale =
            expected.iter().map(|value| value.abs()).filter(|value| value.is_finite()).fold(least, f64::max);
        for (position, (&got, &want)) in actual.iter().zip(&expected).enumerate() {
            let close =
                got == want || (got - want).abs() <= tolerance * scale || got.is_nan() && want.is_nan();
            assert!(close, "element {position} of `{field}` is {got}, but the reference has {want}");
        }
        self
    }

    /// Asserts that the vertex takes at most `budget` cycles.
    #[track_caller]
    pub fn assert_cycles_at_most(&self, budget: u64) -> &Self {
        assert!(
            self.cycles <= budget,
            "`{}` takes {} cycles, over its budget of {budget}",
            self.name,
            self.cycles
        );
        self
    }
}

impl fmt::Display for BenchRun {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{}", self.name)?;
        for (field, array) in &self.outputs {
            writeln!(f, "{field} = {array}")?;
        }
        write!(f, "cycles = {}, by worker {:?}", self.cycles, self.worker_cycles)
    }
}

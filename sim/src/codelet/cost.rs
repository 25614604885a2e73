//! What a vertex costs, and a vocabulary for working it out.

use std::ops::{Add, AddAssign, Mul};

use ipusim_core::{DType, Target};

/// The time that a vertex takes: issue slots on a worker, after cycles on the supervisor.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Cost {
    slots: u64,
    supervisor: u64,
}

impl Cost {
    /// So many instructions or bundles on a worker, which issues one in each turn of the rotation.
    #[inline]
    pub const fn slots(slots: u64) -> Self {
        Self { slots, supervisor: 0 }
    }

    /// So many tile cycles on the supervisor, or anywhere else outside the rotation.
    #[inline]
    pub const fn supervisor(cycles: u64) -> Self {
        Self { slots: 0, supervisor: cycles }
    }

    /// The cost of two workers that run side by side.
    #[inline]
    #[must_use]
    pub fn max(self, other: Self) -> Self {
        Self { slots: self.slots.max(other.slots), supervisor: self.supervisor.max(other.supervisor) }
    }

    /// The cost in tile cycles.
    #[inline]
    pub fn cycles(self, target: &Target) -> u64 {
        self.slots.saturating_mul(target.workers as u64).saturating_add(self.supervisor)
    }
}

/// One after the other.
impl Add for Cost {
    type Output = Self;

    #[inline]
    fn add(self, other: Self) -> Self {
        Self { slots: self.slots + other.slots, supervisor: self.supervisor + other.supervisor }
    }
}

impl AddAssign for Cost {
    #[inline]
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}

/// So many times over.
impl Mul<usize> for Cost {
    type Output = Self;

    #[inline]
    fn mul(self, times: usize) -> Self {
        Self { slots: self.slots * times as u64, supervisor: self.supervisor * times as u64 }
    }
}

/// What a loop does for each element. The target turns it into a [`Cost`].
///
/// A worker handles a vector of elements at a time, and can pair one load, store or integer operation with
/// one floating-point operation in each slot. So a loop costs the longer of those two pipelines.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[must_use]
pub struct Work {
    setup: u64,
    loads: u64,
    stores: u64,
    integer_ops: u64,
    vector_ops: u64,
    divides: u64,
    sqrts: u64,
    exps: u64,
    tanhs: u64,
    scalar: bool,
}

macro_rules! counts {
    ($($(#[$doc:meta])* $name:ident,)*) => {$(
        $(#[$doc])*
        #[inline]
        pub const fn $name(self, count: u64) -> Self {
            Self { $name: self.$name + count, ..self }
        }
    )*};
}

impl Work {
    /// A loop that does nothing.
    #[inline]
    pub const fn new() -> Self {
        Self {
            setup: 0,
            loads: 0,
            stores: 0,
            integer_ops: 0,
            vector_ops: 0,
            divides: 0,
            sqrts: 0,
            exps: 0,
            tanhs: 0,
            scalar: false,
        }
    }

    counts! {
        /// Adds instructions that run once, before and after the loop.
        setup,
        /// Adds loads.
        loads,
        /// Adds stores.
        stores,
        /// Adds integer operations and branches, which take one element at a time.
        integer_ops,
        /// Adds floating-point additions, multiplications, comparisons and conversions.
        vector_ops,
        /// Adds floating-point divisions.
        divides,
        /// Adds square roots.
        sqrts,
        /// Adds exponentials and logarithms.
        exps,
        /// Adds hyperbolic tangents and sigmoids.
        tanhs,
    }

    /// Marks a loop that cannot use vectors, because its elements are scattered or depend on each other.
    #[inline]
    pub const fn scalar(self) -> Self {
        Self { scalar: true, ..self }
    }

    /// The cost for one worker of the loop over `elements` elements of `dtype`.
    #[inline]
    pub fn cost(self, target: &Target, dtype: DType, elements: usize) -> Cost {
        let lanes = if self.scalar { 1 } else { target.lanes(dtype) as u64 };
        let slow_slots = self.divides * target.divide_slots
            + self.sqrts * target.sqrt_slots
            + self.exps * target.exp_slots
            + self.tanhs * target.tanh_slots;
        // The slow operations take one float, or one pair of halves, at a time.
        let slow_issues = if dtype == DType::Float16 { lanes.div_ceil(2) } else { lanes };
        let main = self.loads + self.stores + self.integer_ops * lanes;
        let float = self.vector_ops + slow_slots * slow_issues;
        let steps = (elements as u64 + lanes - 1) >> lanes.trailing_zeros();
        Cost::slots(self.setup + steps * main.max(float))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_loop_costs_its_longer_pipeline() {
        let target = Target::mk2();
        let add = Work::new().setup(10).loads(2).vector_ops(1).stores(1);
        assert_eq!(add.cost(&target, DType::Float32, 101), Cost::slots(10 + 51 * 3));
        assert_eq!(add.cost(&target, DType::Float16, 101), Cost::slots(10 + 26 * 3));
        assert_eq!(add.scalar().cost(&target, DType::Float16, 101), Cost::slots(10 + 101 * 3));
        assert_eq!(add.divides(1).cost(&target, DType::Float32, 100), Cost::slots(10 + 50 * 7));
    }
}

//! The arithmetic of table updates.

use std::{
    num::Wrapping,
    ops::{Add, Mul},
    str::FromStr,
};

use ipusim_core::{Element, Error, f16};

use super::checks::unknown_choice;

ipusim_sim::choices! {
    /// How an update is combined with the row that it names.
    #[derive(Default)]
    #[non_exhaustive]
    pub enum UpdateOp {
        /// It replaces the row. The last duplicate wins.
        #[default]
        Set = "set",
        /// It is added.
        Add = "add",
        /// The greater is kept, or NaN if either is.
        Max = "max",
        /// The lesser is kept, or NaN if either is.
        Min = "min",
        /// It multiplies the row.
        Mul = "mul",
    }
}

impl FromStr for UpdateOp {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        Self::from_name(name).ok_or_else(|| unknown_choice("update", name, Self::NAMES))
    }
}

impl UpdateOp {
    #[inline]
    pub(super) fn apply<W: Copy + PartialOrd + Add<Output = W> + Mul<Output = W>>(
        self,
        old: W,
        update: W,
    ) -> W {
        let is_nan = update.partial_cmp(&update).is_none();
        match self {
            Self::Set => update,
            Self::Add => old + update,
            Self::Mul => old * update,
            Self::Max if update > old || is_nan => update,
            Self::Min if update < old || is_nan => update,
            Self::Max | Self::Min => old,
        }
    }
}

/// An element type that updates can be combined into.
pub trait Accumulator: Element {
    /// The type that the arithmetic is done in.
    type Wide: Copy + PartialOrd + Add<Output = Self::Wide> + Mul<Output = Self::Wide>;

    /// The value as a register holds it.
    fn widen(self) -> Self::Wide;

    /// The value as it is stored.
    fn narrow(wide: Self::Wide) -> Self;
}

macro_rules! accumulators {
    ($($type:ty => $wide:ty, $widen:expr, $narrow:expr;)*) => {$(
        impl Accumulator for $type {
            type Wide = $wide;

            #[inline]
            fn widen(self) -> $wide {
                $widen(self)
            }

            #[inline]
            fn narrow(wide: $wide) -> Self {
                $narrow(wide)
            }
        }
    )*};
}

accumulators! {
    f32 => f32, f32::from, f32::from;
    f16 => f32, f32::from, |wide| ipusim_sim::floats::narrow(wide, 0);
    i32 => Wrapping<i32>, Wrapping, |wide: Wrapping<i32>| wide.0;
    u32 => Wrapping<u32>, Wrapping, |wide: Wrapping<u32>| wide.0;
}

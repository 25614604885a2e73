//! Setting the tile's float controls, as the supervisor does through `$FP_ICTL`.

use ipusim_core::Result;
use ipusim_sim::{
    codelet::{Codelet, Compute, Cost, Input, Output, Worker},
    floats::{self, FloatControls},
};

/// Clears some bits of the float controls and then sets some, for this tile's later vertices.
#[derive(Codelet)]
#[codelet(supervisor)]
pub struct ChangeFloatControls<'tile> {
    /// What they were.
    before: Output<'tile, u32>,
    /// The bits to clear.
    clear: u32,
    /// The bits to set.
    set: u32,
}

impl Compute for ChangeFloatControls<'_> {
    fn compute(&mut self, _: Worker) -> Result<Cost> {
        *self.before = floats::controls().bits();
        floats::set_controls(FloatControls::from_bits(*self.before & !self.clear | self.set));
        // A `get`, two logical operations, a `put` and the return each wait for the last. The loads hide behind them.
        Ok(Cost::slots(5))
    }
}

/// Gives the float controls a value that they had.
#[derive(Codelet)]
#[codelet(supervisor)]
pub struct RestoreFloatControls<'tile> {
    /// The value.
    saved: Input<'tile, u32>,
}

impl Compute for RestoreFloatControls<'_> {
    fn compute(&mut self, _: Worker) -> Result<Cost> {
        floats::set_controls(FloatControls::from_bits(*self.saved));
        // Two loads, a `put` and the return.
        Ok(Cost::slots(4))
    }
}

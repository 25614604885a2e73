//! What a codelet knows of the worker that runs it.

use std::ops::Range;

use ipusim_core::{Element, Result, Target, f16};

use super::{Cost, Frame, Work};
use crate::floats::{self, Generator};

/// One of a tile's worker contexts.
#[derive(Clone, Copy, Debug)]
pub struct Worker<'run> {
    id: usize,
    target: &'run Target,
    clock: u64,
    needs_values: bool,
    needs_cost: bool,
}

impl<'run> Worker<'run> {
    /// Worker `id` of a tile of `target`.
    #[inline]
    pub fn new(id: usize, target: &'run Target) -> Self {
        Self { id, target, clock: 0, needs_values: true, needs_cost: true }
    }

    #[inline]
    pub(super) fn of(frame: &Frame<'run, '_>, id: usize) -> Self {
        Self {
            id,
            target: frame.target(),
            clock: frame.clock(),
            needs_values: frame.needs_values(),
            needs_cost: frame.needs_cost(),
        }
    }

    /// The tile's cycle counter as the vertex starts, unless the codelet is multi-worker or `timed_by()` nothing.
    #[doc(hidden)]
    pub fn clock(self) -> u64 {
        self.clock
    }

    /// Its number, from 0. It is always 0 unless the codelet is multi-worker.
    #[inline]
    pub fn id(self) -> usize {
        self.id
    }

    /// The number of workers on the tile.
    #[inline]
    pub fn count(self) -> usize {
        self.target.workers
    }

    /// The machine.
    #[inline]
    pub fn target(self) -> &'run Target {
        self.target
    }

    /// Whether anything will use what the vertex writes. If not, it should only check its fields and give its cost,
    /// and the tensors that it is not `timed_by` hold no real data. A codelet with no `timed_by` always gets `true`.
    #[inline]
    pub fn needs_values(self) -> bool {
        self.needs_values
    }

    /// Calls `cost`, unless the engine has kept the answer from an earlier run of a vertex that is `timed_by()` nothing.
    #[doc(hidden)]
    #[inline(always)]
    pub fn time(self, cost: impl FnOnce(&Target) -> Cost) -> Result<Cost> {
        Ok(if self.needs_cost { cost(self.target) } else { Cost::default() })
    }

    /// Rounds a float to a half as the tile's float controls say.
    #[inline]
    pub fn narrow(self, value: f32) -> f16 {
        floats::narrow(value, self.id)
    }

    /// The next 64 bits of this worker's generator.
    pub fn random_bits(self) -> u64 {
        self.with_generator(Generator::draw)
    }

    /// Lends this worker's generator. Nothing may be narrowed meanwhile.
    #[doc(hidden)]
    pub fn with_generator<R>(self, act: impl FnOnce(&mut Generator) -> R) -> R {
        floats::with_generators(|generators, first| act(&mut generators[first + self.id]))
    }

    /// This worker's run of `len` items, dealt out in whole `grain`s. Worker 0's is never the shorter.
    #[inline]
    pub fn share(self, len: usize, grain: usize) -> Range<usize> {
        let each = len.div_ceil(grain.max(1) * self.count()) * grain.max(1);
        (self.id * each).min(len)..((self.id + 1) * each).min(len)
    }

    /// This worker's run of a vector of `len` elements. No two workers get parts of one word, provided that
    /// the vector starts on a word.
    #[inline]
    pub fn elements<T: Element>(self, len: usize) -> Range<usize> {
        self.share(len, self.target.lanes(T::DTYPE))
    }

    /// The cost of doing `work` on `elements` elements of type `T`.
    #[inline]
    pub fn cost<T: Element>(self, work: Work, elements: usize) -> Cost {
        work.cost(self.target, T::DTYPE, elements)
    }
}

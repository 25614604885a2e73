//! One call of a kernel.

use std::{mem, slice};

use ipusim_core::Target;

/// The bytes behind a scalar field, a vector field, or one vector of a list.
#[derive(Debug)]
pub enum Operand<'tile> {
    /// Of an input.
    Shared(&'tile [u8]),
    /// Of an output or an in-out.
    Exclusive(&'tile mut [u8]),
}

impl Operand<'_> {
    /// The bytes, whoever may write them.
    #[inline]
    pub fn bytes(&self) -> &[u8] {
        match self {
            Self::Shared(bytes) => bytes,
            Self::Exclusive(bytes) => bytes,
        }
    }

    /// The same operand, for a frame to take while this keeps it.
    #[inline]
    pub(crate) fn reborrow(&mut self) -> Operand<'_> {
        match self {
            Self::Shared(bytes) => Operand::Shared(bytes),
            Self::Exclusive(bytes) => Operand::Exclusive(bytes),
        }
    }
}

/// A vertex's operands and state, which its kernel takes in the order of the fields.
///
/// A state field is one word, or two if it is wide. A list is one word, its length, and then that many operands.
/// A table is its length and a word for each number, or else [`TENSOR_TABLE`](super::TENSOR_TABLE) and an operand.
/// Taking anything other than what the fields declare panics.
pub struct Frame<'call, 'tile> {
    operands: slice::IterMut<'call, Operand<'tile>>,
    words: slice::Iter<'call, u32>,
    target: &'call Target,
    worker: Option<usize>,
    clock: u64,
    sanitized: bool,
    rehearsal: bool,
    needs_values: bool,
    needs_cost: bool,
}

impl<'call, 'tile> Frame<'call, 'tile> {
    /// A call that runs the whole vertex.
    #[inline]
    pub fn new(operands: &'call mut [Operand<'tile>], words: &'call [u32], target: &'call Target) -> Self {
        Self {
            operands: operands.iter_mut(),
            words: words.iter(),
            target,
            worker: None,
            clock: 0,
            sanitized: false,
            rehearsal: false,
            needs_values: true,
            needs_cost: true,
        }
    }

    #[inline]
    pub(crate) fn at(self, clock: u64) -> Self {
        Self { clock, ..self }
    }

    #[inline]
    pub(crate) fn needing_values(self, needs_values: bool) -> Self {
        Self { needs_values, ..self }
    }

    /// The same for a vertex whose cost is known already.
    #[inline]
    pub(crate) fn timed_before(self) -> Self {
        Self { needs_cost: false, ..self }
    }

    /// Whether the engine will use its cost. It may have kept that from an earlier run.
    #[inline]
    pub fn needs_cost(&self) -> bool {
        self.needs_cost
    }

    pub(crate) fn with_operands<'a, 'b>(&self, operands: &'a mut [Operand<'b>]) -> Frame<'a, 'b>
    where
        'call: 'a,
    {
        let Self { target, worker, clock, sanitized, rehearsal, needs_values, .. } = *self;
        Frame {
            worker,
            clock,
            sanitized,
            rehearsal,
            needs_values,
            ..Frame::new(operands, self.words(), target)
        }
    }

    pub(crate) fn for_worker(self, worker: Option<usize>) -> Self {
        Self { worker, sanitized: true, ..self }
    }

    pub(crate) fn rehearsing(self) -> Self {
        Self { sanitized: true, rehearsal: true, ..self }
    }

    /// The machine.
    #[inline]
    pub fn target(&self) -> &'call Target {
        self.target
    }

    /// The one worker of a multi-worker vertex to run, or `None` to run the whole vertex.
    #[inline]
    pub fn worker(&self) -> Option<usize> {
        self.worker
    }

    /// The tile's cycle counter as the vertex starts. It runs on from one of an engine's runs to the next.
    #[inline]
    pub fn clock(&self) -> u64 {
        self.clock
    }

    /// As [`Worker::needs_values`](super::Worker::needs_values).
    #[inline]
    pub fn needs_values(&self) -> bool {
        self.needs_values
    }

    /// The words that are yet to be taken.
    pub fn words(&self) -> &'call [u32] {
        self.words.as_slice()
    }

    /// Takes all the operands that are left.
    pub fn take_operands(&mut self) -> &'call mut [Operand<'tile>] {
        mem::take(&mut self.operands).into_slice()
    }

    /// Whether the sanitizer is running the vertex, so that its kernel should make any checks of its own.
    pub fn is_sanitized(&self) -> bool {
        self.sanitized
    }

    /// Whether the sanitizer is trying the vertex on other data, so that it should print nothing.
    pub fn is_rehearsal(&self) -> bool {
        self.rehearsal
    }

    /// Takes a state value, or the length of a list.
    #[inline]
    pub fn next_word(&mut self) -> u32 {
        *self.words.next().expect("the vertex has a word for each state and list field")
    }

    /// Takes an input.
    #[inline]
    pub fn next_input(&mut self) -> &'tile [u8] {
        match self.operands.next() {
            Some(Operand::Shared(bytes)) => bytes,
            _ => panic!("the vertex's next operand is not an input"),
        }
    }

    /// Takes an output or an in-out.
    #[inline]
    pub fn next_output(&mut self) -> &'tile mut [u8] {
        match self.operands.next() {
            Some(Operand::Exclusive(bytes)) => mem::take(bytes),
            _ => panic!("the vertex's next operand is not an output"),
        }
    }
}

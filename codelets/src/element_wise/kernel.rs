//! One function over typed elements. Plain and fused vertices both come here, which is why their bits agree.

use std::{array, cell::RefCell, slice};

use bytemuck::{cast_slice, cast_slice_mut};
use ipusim_core::{Bool, DType, Element, Result};
use ipusim_sim::floats::{self, Exception};

use super::{
    ElementOp,
    arithmetic::{Arithmetic, Computable},
};
use crate::dense::number::{BLOCK, Number, Wide, vectorized, widen_into};

/// Room for a block of any type.
type Block = [u32; BLOCK];

/// Where operands are stretched and widened, and where results wait to be narrowed.
struct Scratch {
    stretched: [Block; 3],
    wide: [Block; 3],
    results: Block,
}

thread_local! {
    /// Clearing buffers on the stack would take longer than a small vertex's arithmetic.
    static SCRATCH: RefCell<Scratch> =
        const { RefCell::new(Scratch { stretched: [[0; BLOCK]; 3], wide: [[0; BLOCK]; 3], results: [0; BLOCK] }) };
}

/// How a vertex repeats a broadcast operand: position `i` has element `(i + skip) / repeat`, cyclically.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Pattern {
    /// Consecutive positions that one element serves.
    pub repeat: usize,
    /// How far into the pattern the first position is.
    pub skip: usize,
}

impl Pattern {
    /// That of a single element.
    pub(super) const NUMBER: Self = Self { repeat: usize::MAX, skip: 0 };
}

/// An operand: an element for each position, or fewer that repeat.
#[derive(Clone, Copy)]
pub(super) struct Source<'a, T> {
    pub values: &'a [T],
    pub pattern: Option<Pattern>,
}

impl<'a, T: Element> Source<'a, T> {
    #[inline]
    pub fn each(values: &'a [T]) -> Self {
        Self { values, pattern: None }
    }

    #[inline]
    pub fn number(value: &'a T) -> Self {
        Self { values: slice::from_ref(value), pattern: Some(Pattern::NUMBER) }
    }

    /// The elements for `len` positions from `start`: where they lie, or written out in `buffer`.
    #[inline]
    fn block<'b>(self, start: usize, len: usize, buffer: &'b mut Block) -> &'b [T]
    where
        'a: 'b,
    {
        let Some(Pattern { repeat, skip }) = self.pattern else { return &self.values[start..][..len] };
        let buffer = &mut cast_slice_mut(buffer)[..len];
        match self.values {
            &[value] => buffer.fill(value),
            values => expand(values, repeat, skip + start, buffer),
        }
        buffer
    }
}

/// Writes out a [`Pattern`] from `position` on.
fn expand<T: Copy>(values: &[T], repeat: usize, position: usize, mut out: &mut [T]) {
    let mut index = position / repeat % values.len();
    let mut used = position % repeat;
    while !out.is_empty() {
        let run = if repeat == 1 { values.len() - index } else { repeat - used };
        let (run, rest) = out.split_at_mut(run.min(out.len()));
        if repeat == 1 {
            run.copy_from_slice(&values[index..][..run.len()]);
        } else {
            run.fill(values[index]);
        }
        index = if repeat == 1 || index + 1 == values.len() { 0 } else { index + 1 };
        used = 0;
        out = rest;
    }
}

/// Applies `op` in the wide type, and rounds each result once.
#[inline]
pub(super) fn apply<T: Computable, Out: Number, const ARITY: usize>(
    op: ElementOp,
    operands: [Source<T>; ARITY],
    out: &mut [Out],
) -> Result<()> {
    let is_wide = |dtype| dtype == T::Wide::DTYPE;
    if is_wide(T::DTYPE) && is_wide(Out::DTYPE) && operands.iter().all(|operand| operand.pattern.is_none()) {
        let operands = operands.map(|operand| cast_slice(operand.values));
        return compute::<T::Wide, ARITY>(op, operands, cast_slice_mut(out));
    }
    SCRATCH.with_borrow_mut(|scratch| apply_in_blocks(op, operands, out, scratch))
}

#[inline]
fn compute<W: Arithmetic + Element, const ARITY: usize>(
    op: ElementOp,
    operands: [&[W]; ARITY],
    out: &mut [W],
) -> Result<()> {
    W::compute(op, &operands, out)?;
    if W::DTYPE == DType::Float32 && floats::controls().has_traps() {
        floats::check(op.name(), &operands.map(cast_slice), cast_slice(out));
    }
    Ok(())
}

/// Stretches and widens a block at a time.
fn apply_in_blocks<T: Computable, Out: Number, const ARITY: usize>(
    op: ElementOp,
    operands: [Source<T>; ARITY],
    out: &mut [Out],
    Scratch { stretched, wide, results }: &mut Scratch,
) -> Result<()> {
    for (block, out) in out.chunks_mut(BLOCK).enumerate() {
        let mut buffers = stretched.iter_mut().zip(&mut *wide);
        let operands: [_; ARITY] = array::from_fn(|operand| {
            let (stretched, wide) = buffers.next().expect("each operand has buffers");
            widen_into(operands[operand].block(block * BLOCK, out.len(), stretched), cast_slice_mut(wide))
        });
        if Out::DTYPE == T::Wide::DTYPE {
            compute(op, operands, cast_slice_mut(out))?;
        } else {
            let results = &mut cast_slice_mut(results)[..out.len()];
            compute(op, operands, results)?;
            if T::DTYPE == DType::Float16 && !floats::controls().is_ieee() {
                keep_finite(operands.map(cast_slice), cast_slice_mut(results));
            }
            floats::relocate(results, out, out.len());
            T::Wide::narrow(results, out);
        }
    }
    Ok(())
}

/// A function of halves, such as `exp`, may overflow even a float. It is for the controls to say what that becomes.
#[cold]
fn keep_finite<const ARITY: usize>(operands: [&[f32]; ARITY], results: &mut [f32]) {
    for (at, result) in results.iter_mut().enumerate().filter(|(_, result)| result.is_infinite()) {
        if Exception::of(operands.map(|operand| operand[at]), *result) == Some(Exception::Overflow) {
            *result = f32::MAX.copysign(*result);
        }
    }
}

/// Selects without widening, so that every bit of the chosen element is kept.
pub(super) fn select<T: Element>(condition: Source<Bool>, a: Source<T>, b: Source<T>, out: &mut [T]) {
    SCRATCH.with_borrow_mut(|Scratch { stretched: [conditions, a_buffer, b_buffer], .. }| {
        for (block, out) in out.chunks_mut(BLOCK).enumerate() {
            let start = block * BLOCK;
            let conditions = condition.block(start, out.len(), conditions);
            let pairs = a.block(start, out.len(), a_buffer).iter().zip(b.block(start, out.len(), b_buffer));
            vectorized(
                #[inline(always)]
                || {
                    for ((out, condition), (&a, &b)) in out.iter_mut().zip(conditions).zip(pairs) {
                        *out = if condition.get() { a } else { b };
                    }
                },
            );
        }
    });
}

/// Converts elements, as [`Number`] describes.
pub(super) fn cast<In: Number, Out: Number>(input: Source<In>, out: &mut [Out]) {
    if In::DTYPE == In::Wide::DTYPE && input.pattern.is_none() {
        return In::Wide::narrow(cast_slice(input.values), out);
    }
    SCRATCH.with_borrow_mut(|Scratch { stretched: [stretched, ..], results: wide, .. }| {
        for (block, out) in out.chunks_mut(BLOCK).enumerate() {
            let input = input.block(block * BLOCK, out.len(), stretched);
            In::Wide::narrow(widen_into(input, cast_slice_mut(wide)), out);
        }
    });
}

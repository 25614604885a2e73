//! A typed list of element-wise instructions, and the interpreter that runs it a chunk at a time.

use std::{array, ops::Range};

use ipusim_core::{Bool, DType, Element, Result, Scalar, Word, with_element};
use ipusim_sim::floats;

use super::{
    ElementOp,
    arithmetic::Computable,
    kernel::{self, Pattern, Source},
};
use crate::dense::number::Number;

/// Elements that each instruction handles in turn. A few registers of them stay in the host's first cache.
const CHUNK: usize = 1024;

/// Where an instruction finds an operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Place {
    /// In the program's input of this number.
    Input(usize),
    /// It is a number with these bits.
    Number(u32),
    /// In the result of an earlier instruction.
    Result(usize),
}

/// An operand, and the type that its bits are read as.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[expect(missing_docs, reason = "the type's own comment relates them")]
pub struct Value {
    pub place: Place,
    pub dtype: DType,
}

impl Value {
    /// The number that it is, if it is one.
    pub fn number(self) -> Option<Scalar> {
        let Place::Number(bits) = self.place else { return None };
        Some(with_element!(self.dtype, T => Element::to_f64(T::from_word(bits))).into())
    }
}

/// What an instruction does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Action {
    /// Applies a function.
    Apply(ElementOp),
    /// Converts to the instruction's type.
    Cast,
}

/// One step of a [`Program`].
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Instruction {
    /// What it does.
    pub action: Action,
    /// What it does that to. Their number and types suit the action.
    pub operands: Vec<Value>,
    /// The type of its result.
    pub dtype: DType,
}

impl Instruction {
    /// The type that it works in, which is that of all its operands but a condition.
    pub fn operand_type(&self) -> DType {
        self.operands.last().expect("an instruction has operands").dtype
    }
}

/// An input of one run: all its elements, or with a pattern, the distinct ones.
#[derive(Clone, Copy)]
pub struct Feed<'a> {
    /// The elements.
    pub bytes: &'a [u8],
    /// How they repeat.
    pub pattern: Option<Pattern>,
}

/// Instructions in an order that computes each result before its uses. The last gives the program's result.
#[derive(Clone, Debug)]
pub struct Program {
    instructions: Vec<Instruction>,
    /// The register that holds each instruction's result. The last writes to the output instead.
    registers: Vec<usize>,
    register_count: usize,
}

impl Program {
    /// Gives the results registers. There must be an instruction.
    pub fn new(instructions: Vec<Instruction>) -> Self {
        // Going backwards, a result takes a register at its last use, and frees it where it is made. It frees it
        // only after its own operands have theirs, so no instruction writes a register that it reads.
        let mut registers = vec![None; instructions.len()];
        let mut free = Vec::new();
        let mut register_count = 0;
        for (index, instruction) in instructions.iter().enumerate().rev() {
            for operand in &instruction.operands {
                if let Place::Result(earlier) = operand.place {
                    registers[earlier].get_or_insert_with(|| {
                        free.pop().unwrap_or_else(|| {
                            register_count += 1;
                            register_count - 1
                        })
                    });
                }
            }
            free.extend(registers[index]);
        }
        let registers = registers.into_iter().map_while(|register| register).collect::<Vec<_>>();
        assert_eq!(registers.len() + 1, instructions.len(), "every result but the last is used");
        Self { instructions, registers, register_count }
    }

    /// The instructions, in order.
    pub fn instructions(&self) -> &[Instruction] {
        &self.instructions
    }

    /// The type of the last instruction's result.
    pub fn dtype(&self) -> DType {
        self.instructions.last().expect("a program has an instruction").dtype
    }

    /// Computes all of `out`. An input that is `None` is what `out` holds beforehand.
    pub fn run(&self, inputs: &[Option<Feed>], out: &mut [u8]) -> Result<()> {
        let size = self.dtype().size();
        let chunk_len = CHUNK.min(out.len() / size).max(1);
        let in_place = inputs.iter().any(Option::is_none);
        // A word for each element suits every type. The register after the results' is for the old output.
        let mut words = vec![0_u32; (self.register_count + usize::from(in_place)) * chunk_len];
        let (results, old_out) = words.split_at_mut(self.register_count * chunk_len);
        let results: &mut [u8] = bytemuck::cast_slice_mut(results);
        let old_out: &mut [u8] = bytemuck::cast_slice_mut(old_out);
        let register_bytes = chunk_len * size_of::<u32>();

        for (chunk, out) in out.chunks_mut(chunk_len * size).enumerate() {
            let positions = chunk * chunk_len..chunk * chunk_len + out.len() / size;
            if in_place {
                old_out[..out.len()].copy_from_slice(out);
            }
            for (index, instruction) in self.instructions.iter().enumerate() {
                // The registers on either side of the one being written are there to be read.
                let (below, written, above): (&[u8], &mut [u8], &[u8]) = match self.registers.get(index) {
                    None => (results, out, &[]),
                    Some(&register) => {
                        let (below, rest) = results.split_at_mut(register * register_bytes);
                        let (written, above) = rest.split_at_mut(register_bytes);
                        (below, &mut written[..positions.len() * instruction.dtype.size()], above)
                    }
                };
                let feed = |operand: usize| {
                    let Value { place, dtype } = &instruction.operands[operand];
                    let held = match *place {
                        Place::Number(ref bits) => return Feed::number(bits, *dtype),
                        Place::Input(input) => match inputs[input] {
                            Some(feed) => return feed.at(&positions, *dtype),
                            None => &*old_out,
                        },
                        Place::Result(earlier) => match self.registers[earlier] * register_bytes {
                            start if start < below.len() => &below[start..],
                            start => &above[start - below.len() - register_bytes..],
                        },
                    };
                    Feed { bytes: &held[..positions.len() * dtype.size()], pattern: None }
                };
                with_element!(instruction.operand_type(), T => execute::<T>(instruction, &feed, written))?;
                if let Some(&register) = self.registers.get(index) {
                    let written =
                        &results[register * register_bytes..][..positions.len() * instruction.dtype.size()];
                    floats::relocate(written, out, positions.len());
                }
            }
        }
        Ok(())
    }
}

impl<'a> Feed<'a> {
    fn number(bits: &'a u32, dtype: DType) -> Self {
        Self { bytes: &bytemuck::bytes_of(bits)[..dtype.size()], pattern: Some(Pattern::NUMBER) }
    }

    /// The part for `positions`.
    fn at(self, positions: &Range<usize>, dtype: DType) -> Self {
        match self.pattern {
            Some(pattern) => {
                Self { pattern: Some(Pattern { skip: pattern.skip + positions.start, ..pattern }), ..self }
            }
            None => Self {
                bytes: &self.bytes[positions.start * dtype.size()..positions.end * dtype.size()],
                ..self
            },
        }
    }

    fn typed<T: Element>(self) -> Source<'a, T> {
        Source { values: bytemuck::cast_slice(self.bytes), pattern: self.pattern }
    }
}

/// Runs one instruction, whose operands are of type `T`.
fn execute<'a, T: Computable>(
    instruction: &Instruction,
    feed: &impl Fn(usize) -> Feed<'a>,
    out: &mut [u8],
) -> Result<()> {
    fn apply<'a, T: Computable, Out: Number, const ARITY: usize>(
        op: ElementOp,
        feed: &impl Fn(usize) -> Feed<'a>,
        out: &mut [u8],
    ) -> Result<()> {
        let operands = array::from_fn(|operand| feed(operand).typed());
        kernel::apply::<T, Out, ARITY>(op, operands, bytemuck::cast_slice_mut(out))
    }

    match instruction.action {
        Action::Cast => with_element!(instruction.dtype, Out => {
            kernel::cast::<T, Out>(feed(0).typed(), bytemuck::cast_slice_mut(out))
        }),
        Action::Apply(ElementOp::Select) => {
            kernel::select::<T>(
                feed(0).typed(),
                feed(1).typed(),
                feed(2).typed(),
                bytemuck::cast_slice_mut(out),
            );
        }
        Action::Apply(op) => match (instruction.operands.len(), op.compares()) {
            (1, false) => apply::<T, T, 1>(op, feed, out),
            (1, true) => apply::<T, Bool, 1>(op, feed, out),
            (2, false) => apply::<T, T, 2>(op, feed, out),
            (2, true) => apply::<T, Bool, 2>(op, feed, out),
            _ => apply::<T, T, 3>(op, feed, out),
        }?,
    }
    Ok(())
}

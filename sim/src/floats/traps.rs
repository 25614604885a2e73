//! Traps in codelets that work on slices.
//!
//! A codelet that checks its own operations *raises* the first exception, at the address of its result. Any other is a
//! black box, which traps if it writes an infinity or a NaN though all that it was given is finite.

use std::{cell::RefCell, ptr};

use ipusim_core::{DType, Result, Word, f16};

use super::{Exception, controls};
use crate::codelet::{Cost, Field, Form, Frame, Operand, Port, Role, StateType, TENSOR_TABLE};

/// What the running vertex has said of itself.
#[derive(Default)]
struct Report {
    trap: Option<Trap>,
    is_complete: bool,
}

struct Trap {
    exception: Exception,
    address: usize,
    cause: String,
}

thread_local! {
    static REPORT: RefCell<Report> = RefCell::default();
}

/// Notes an exception that traps, unless there was an earlier one.
#[cold]
pub(super) fn raise<T>(exception: Exception, result: &T, cause: impl FnOnce() -> String) {
    let address = ptr::from_ref(result).addr();
    REPORT.with_borrow_mut(|report| {
        _ = report.trap.get_or_insert_with(|| Trap { exception, address, cause: cause() })
    });
}

/// Raises what the function `name` met in making `results`, each from the same position of its `operands`.
#[cold]
pub fn check(name: &str, operands: &[&[f32]], results: &[f32]) {
    vouch();
    for (at, result) in results.iter().enumerate().filter(|(_, result)| !result.is_finite()) {
        let arguments = operands.iter().map(|operand| operand[at]);
        if let Some(exception) =
            Exception::of(arguments.clone(), *result).filter(|&it| controls().traps_on(it))
        {
            let list = || Vec::from_iter(arguments.map(|argument| format!("{argument:?}"))).join(", ");
            return raise(exception, result, || format!("{name}({}) is {result:?}", list()));
        }
    }
}

/// Says that the vertex raises all its own exceptions, so that an infinity which it only passes on is none.
pub fn vouch() {
    REPORT.with_borrow_mut(|report| report.is_complete = true);
}

/// Says that what was worked out in `from` goes to the same position of `to`. Each is `len` elements long.
#[inline]
pub fn relocate<A, B>(from: &[A], to: &[B], len: usize) {
    if controls().has_traps() && len > 0 {
        REPORT.with_borrow_mut(|report| {
            if let Some(Trap { address, .. }) = &mut report.trap
                && let Some(offset) = offset_in(from, *address)
            {
                *address = to.as_ptr().addr() + offset / (size_of_val(from) / len) * (size_of_val(to) / len);
            }
        });
    }
}

fn offset_in<T>(slice: &[T], address: usize) -> Option<usize> {
    address.checked_sub(slice.as_ptr().addr()).filter(|&offset| offset < size_of_val(slice))
}

/// Has `run` take a vertex with these `fields`, and turns a trap into an error.
#[cold]
pub fn watch(
    fields: &[Field],
    mut frame: Frame,
    run: impl FnOnce(&mut Frame) -> Result<Cost>,
) -> Result<Cost> {
    let (ports, has_finite_state) = survey(fields, frame.words());
    let operands = frame.take_operands();
    let read = ports.iter().zip(&*operands).filter(|((_, port), _)| port.reads());
    let was_finite = has_finite_state
        && read.into_iter().all(|((_, port), it)| first_special(port.dtype, it.bytes()).is_none());

    REPORT.take();
    let cost =
        run(&mut frame.with_operands(&mut Vec::from_iter(operands.iter_mut().map(Operand::reborrow))))?;
    let Report { trap, is_complete } = REPORT.take();

    let written = || ports.iter().zip(&*operands).filter(|((_, port), _)| port.writes());
    let place = |name: &str, element: usize| format!(", at element {element} of `{name}`");
    let special = written().find_map(|((name, port), operand)| {
        first_special(port.dtype, operand.bytes()).map(|(element, value)| (place(name, element), value))
    });
    if let Some(Trap { exception, address, cause }) = trap {
        let known = written().find_map(|((name, port), operand)| {
            offset_in(operand.bytes(), address).map(|offset| place(name, offset / port.dtype.size()))
        });
        return Err(exception
            .error(known.or(special.map(|(place, _)| place)).unwrap_or_default())
            .note(cause));
    }
    let Some((place, value)) = special.filter(|_| was_finite && !is_complete) else { return Ok(cost) };
    let suspects: &[_] = if value.is_nan() {
        &[Exception::Invalid]
    } else {
        &[Exception::Overflow, Exception::DivisionByZero]
    };
    match suspects.iter().find(|&&exception| controls().traps_on(exception)) {
        Some(exception) => Err(exception
            .error(place)
            .note(format!("it is {value:?}, and all that the vertex read is finite"))),
        None => Ok(cost),
    }
}

/// The name and the port of each operand, and whether all the state is finite.
fn survey<'a>(fields: &'a [Field], words: &[u32]) -> (Vec<(&'a str, Port)>, bool) {
    let mut words = words.iter().copied();
    let mut next = || words.next().expect("the words suit the fields");
    let mut ports = Vec::new();
    let mut is_finite = true;
    for Field { name, role, .. } in fields {
        let (operands, numbers, dtype) = match *role {
            Role::Tensor(port) => (if port.form == Form::List { next() } else { 1 }, 0, port.dtype),
            Role::Table(port) => match next() {
                TENSOR_TABLE => (1, 0, port.dtype),
                len => (0, len, port.dtype),
            },
            Role::State(StateType::Number(dtype)) => (0, 1, dtype),
            Role::State(StateType::Wide { .. }) => (0, 2, DType::Uint32),
            Role::State(StateType::Choice(_)) => (0, 1, DType::Uint32),
        };
        ports.extend((0..operands).filter_map(|_| Some((name.as_str(), role.port()?))));
        for _ in 0..numbers {
            let word = next();
            is_finite &= match dtype {
                DType::Float32 => f32::from_word(word).is_finite(),
                DType::Float16 => f16::from_word(word).is_finite(),
                _ => true,
            };
        }
    }
    (ports, is_finite)
}

/// The first infinity or NaN among floats or halves, with its position.
fn first_special(dtype: DType, bytes: &[u8]) -> Option<(usize, f32)> {
    let is_special = |(_, value): &(usize, f32)| !value.is_finite();
    match dtype {
        DType::Float32 => bytemuck::cast_slice::<_, f32>(bytes).iter().copied().enumerate().find(is_special),
        DType::Float16 => {
            bytemuck::cast_slice::<_, f16>(bytes).iter().map(|it| it.to_f32()).enumerate().find(is_special)
        }
        _ => None,
    }
}

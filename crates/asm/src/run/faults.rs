//! Puts what stopped an instruction into words.

use ipusim_core::{Code, Error, Result};

use super::program::{Body, Issue, Program, Word};
use crate::isa::{Pipe, Register, cpu::Cpu, memory::Fault};

pub type Describe<'a> = &'a dyn Fn(u32) -> Option<String>;

/// An address, with what lies there.
pub fn place(address: u32, describe: Describe) -> String {
    describe(address).map_or_else(|| format!("{address:#x}"), |place| format!("{address:#x}, {place}"))
}

/// The error for the fault that an issue has just raised.
#[cold]
pub fn of(program: &Program, issue: &Issue, cpu: &Cpu, describe: Describe) -> Error {
    let fault = cpu.memory.fault.expect("a fault was raised");
    let words = program.words_of(issue);
    // Only a trap, or an unknown register or flag, can stop the float pipe.
    let is_float = matches!(fault, Fault::Float(..))
        || matches!(fault, Fault::Unknown(..)) && words[0].instruction.form.unit.may_repeat();
    let word =
        words.iter().rfind(|word| is_float || word.instruction.pipe() == Pipe::Main).unwrap_or(&words[0]);
    let name = word.instruction.mnemonic();
    let place = |address| place(address, describe);
    let error = match fault {
        Fault::Misaligned { address, bytes } => Error::new(
            Code::Fault,
            format!("`{name}` is misaligned: it needs a multiple of {bytes}, and has {}", place(address)),
        )
        .help("check the offset, and the alignment in the field's type"),
        Fault::OutsideMemory { address, is_store } => {
            let verb = if is_store { "writes" } else { "reads" };
            Error::new(
                Code::OutOfBounds,
                format!("`{name}` {verb} {address:#x}, which is outside the tile's memory"),
            )
        }
        Fault::StoreToCode(address) => {
            Error::new(Code::OutOfBounds, format!("`{name}` writes over the code at {address:#x}"))
        }
        Fault::NotInterleaved(address) => {
            Error::new(Code::Fault, format!("`{name}` needs interleaved memory, and has {}", place(address)))
                .help("ask for that in the field's type, as in `Vector<half, VectorLayout::SPAN, 16, true>`")
        }
        Fault::Clash(one, other) => {
            Error::new(Code::Fault, format!("two accesses of `{name}` clash in one memory element"))
                .note(format!("one is at {}", place(one)))
                .note(format!("the other is at {}", place(other)))
                .help("keep the fields apart with `[[poplar::constraint(\"elem(*a) != elem(*b)\")]]`")
        }
        Fault::Trap => Error::new(Code::Fault, "the codelet traps"),
        Fault::Float(exception, Some(lane)) => exception.error(format!(", in lane {lane} of `{name}`")),
        Fault::Float(exception, None) => exception.error(format!(", in `{name}`")),
        Fault::Unknown(what, number) => {
            Error::new(Code::Unsupported, format!("`{name}` uses {what} {number}, which is not simulated"))
        }
        Fault::Invalid(why) => Error::new(Code::Fault, why),
    };
    at(error, word, cpu)
}

#[inline]
pub fn check_body(program: &Program, body: &Body, cpu: &Cpu) -> Result<()> {
    match body.flaw {
        None => Ok(()),
        Some((word, flaw)) => Err(at(Error::new(Code::Fault, flaw), &program.words[word], cpu)),
    }
}

/// Adds an instruction's line, and the registers.
#[cold]
pub fn at(error: Error, word: &Word, cpu: &Cpu) -> Error {
    let list = |registers: &mut dyn Iterator<Item = Register>| {
        let value = |register: Register| format!("{register}={:#x}", cpu.file[usize::from(register.index())]);
        Vec::from_iter(registers.map(value)).join(" ")
    };
    let error = error.label(word.location.clone(), word.instruction.to_string());
    match cpu.is_supervisor() {
        true => error.note(list(&mut (0..12).map(Register::main))),
        false => {
            error.note(list(&mut (0..14).map(Register::main))).note(list(&mut (0..8).map(Register::aux)))
        }
    }
}

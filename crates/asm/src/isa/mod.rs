//! The instruction set.
//!
//! Each row of `table` states one form of an instruction: its operands, its unit, its slots and its meaning. The
//! assembler checks operands against those rows, the interpreter runs them, and the trace and the sanitizer learn from
//! them what an instruction reads and writes.
//!
//! ```
//! use ipusim_asm::isa::{Mode, Operand, Register, select};
//!
//! let m0 = Operand::Register(Register::named("m0").unwrap());
//! let decrement = select("sub", &[m0, m0, Operand::Number(1)], Mode::Worker).unwrap();
//! assert_eq!(decrement.to_string(), "add $m0, $m0, -1");
//! ```

pub(crate) mod cpu;
pub(crate) mod form;
mod halves;
mod instruction;
mod kinds;
pub(crate) mod memory;
pub mod powers;
mod register;
mod select;
pub(crate) mod table;
mod traps;

pub use form::{Mode, Pipe};
pub use instruction::{Instruction, Operand, check_bundle};
pub(crate) use register::csr;
pub use register::{File, Register, Suffix, control_register};
pub use select::{mnemonics, select};

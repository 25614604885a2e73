//! A row of the instruction table.

use std::fmt;

use ipusim_core::Target;

use super::{
    cpu::{Cpu, Flow, Op},
    register::{File, Suffix},
};

/// Who is to run some code.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    /// One of the six workers.
    Worker,
    /// The supervisor, which has no A registers.
    Supervisor,
}

/// The half of a bundle that an instruction goes in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pipe {
    /// The first: integers, memory and control.
    Main,
    /// The second: floats.
    Aux,
}

/// What runs an instruction. That decides where it may stand, and how long it takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unit {
    Integer,
    Load,
    /// It may load as well.
    Store,
    /// A conditional one.
    Branch,
    Jump,
    Repeat,
    Exit,
    /// `get`, `put` and `trap`.
    System,
    /// What only the supervisor runs.
    Supervisor,
    Float,
    Divide,
    SquareRoot,
    Exponential,
    Tangent,
    /// Transcendental functions of halves, but for `tanh`.
    HalfFunction,
}

impl Unit {
    pub fn pipe(self) -> Pipe {
        use Unit::*;
        match self {
            Integer | Load | Store | Branch | Jump | Repeat | Exit | System | Supervisor => Pipe::Main,
            Float | Divide | SquareRoot | Exponential | Tangent | HalfFunction => Pipe::Aux,
        }
    }

    pub fn slots(self, target: &Target) -> u64 {
        match self {
            Self::Divide => target.divide_slots,
            Self::SquareRoot => target.sqrt_slots,
            Self::Exponential => target.exp_slots,
            Self::Tangent => target.tanh_slots,
            // As in PopLibs' estimates of its unary operations.
            Self::HalfFunction => 2,
            _ => 1,
        }
    }

    pub fn may_repeat(self) -> bool {
        self.pipe() == Pipe::Aux || matches!(self, Self::Integer | Self::Load | Self::Store)
    }
}

pub struct Form {
    pub mnemonic: &'static str,
    pub unit: Unit,
    pub operands: &'static [(Role, Shape)],
    pub run: fn(&mut Cpu, &Op) -> Flow,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    In,
    Out,
    InOut,
}

/// What may be written for an operand.
#[derive(Clone, Copy)]
pub struct Shape {
    /// A file, a count and a suffix.
    pub register: Option<(File, u8, Suffix)>,
    pub number: Option<Number>,
    /// The suffixes with which one A register may stand for the whole vector.
    pub broadcasts: &'static [Suffix],
}

/// The numbers that an instruction has room for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Number {
    Unsigned(u32),
    Signed(u32),
    /// Of 16 bits, signed or not.
    Short,
    /// 12 bits, at the bottom of a word or at its top.
    Mask,
    /// Of an instruction.
    Address,
    /// One less than the bundles in the body of an `rpt`. Only the decoder needs it.
    Size,
}

impl Number {
    pub fn holds(self, number: i64) -> bool {
        // A word may be written signed or unsigned.
        if !(i32::MIN.into()..=u32::MAX.into()).contains(&number) {
            return false;
        }
        let word = number as u32;
        match self {
            Self::Unsigned(bits) => word >> bits == 0,
            Self::Signed(bits) => matches!(word as i32 >> (bits - 1), 0 | -1),
            Self::Short => Self::Unsigned(16).holds(number) || Self::Signed(16).holds(number),
            Self::Mask => word >> 12 == 0 || word << 12 == 0,
            Self::Address => word >> 21 == 0 && word.is_multiple_of(4),
            Self::Size => word >> 8 == 0,
        }
    }
}

impl fmt::Display for Number {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Unsigned(bits) => write!(f, "0 to {}", (1 << bits) - 1),
            Self::Signed(bits) => write!(f, "{} to {}", -1 << (bits - 1), (1 << (bits - 1)) - 1),
            Self::Short => f.write_str("-32768 to 65535"),
            Self::Mask => f.write_str("the low or the high 12 bits of a word"),
            Self::Address => f.write_str("the address of an instruction"),
            Self::Size => f.write_str("0 to 255"),
        }
    }
}

impl fmt::Display for Shape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some((file, count, suffix)) = self.register {
            let letter = if file == File::Main { "$m" } else { "$a" };
            let group = ["", "", ":pair", "", ":quad"][usize::from(count)];
            write!(f, "{letter}{group}{suffix}")?;
        }
        match (self.register, self.number) {
            (_, None) => Ok(()),
            (Some(_), _) => f.write_str(" or number"),
            (None, Some(Number::Address)) => f.write_str("label"),
            (None, _) => f.write_str("number"),
        }
    }
}

/// Makes a list of [`Form`]s from rows such as this:
///
/// ```text
/// Integer add(out d: M, a: M, b: Or<M, Short>) { d = a.wrapping_add(b) }
/// ```
///
/// Each operand has a kind, which gives it a Rust type. The block gets the values of those that are read, and sets
/// those marked `out` or `inout`, which are written when it ends. After it, `=> flow` may say what follows.
macro_rules! forms {
    (|$cpu:ident, $op:ident| $(
        $unit:ident $mnemonic:ident($($($words:ident)+: $kind:ty),*) { $($meaning:tt)* } $(=> $flow:expr;)?
    )*) => {
        &[$($crate::isa::form::Form {
            mnemonic: stringify!($mnemonic),
            unit: $crate::isa::form::Unit::$unit,
            operands: &[$((forms!(@role $($words)+), <$kind as Kind>::SHAPE)),*],
            #[allow(unused, reason = "few rows use all that a row is given")]
            run: |cpu, op| {
                use $crate::isa::{cpu::{Cpu, Flow, Op}, memory::Faulted, traps};
                #[inline(always)]
                fn run($cpu: &mut Cpu, $op: &Op) -> Result<Flow, Faulted> {
                    let mut sources = $op.sources.into_iter();
                    $(forms!(@read $cpu $op sources $kind, $($words)+);)*
                    { $($meaning)* };
                    let mut targets = $op.targets.into_iter();
                    $(forms!(@write $cpu targets $kind, $($words)+);)*
                    Ok(forms!(@flow $($flow)?))
                }
                const LANES: &traps::Operands = &[$((forms!(@role $($words)+), <$kind as Kind>::LANES)),*];
                let is_watched = const { traps::reads_floats(LANES) } && cpu.float_controls().has_traps();
                if is_watched { traps::watch(cpu, op, LANES, run) } else { run(cpu, op) }.unwrap_or(Flow::Fault)
            },
        }),*]
    };

    (@role out $name:ident) => { $crate::isa::form::Role::Out };
    (@role inout $name:ident) => { $crate::isa::form::Role::InOut };
    (@role $name:ident) => { $crate::isa::form::Role::In };

    (@read $cpu:ident $op:ident $sources:ident $kind:ty, out $name:ident) => {
        $sources.next();
        #[allow(clippy::needless_late_init, reason = "the row's block sets it")]
        let $name: <$kind as Kind>::Value;
    };
    (@read $cpu:ident $op:ident $sources:ident $kind:ty, inout $name:ident) => {
        let mut $name = <$kind as Kind>::read($cpu.file, $sources.next().unwrap_or(0), $op.immediate);
    };
    (@read $cpu:ident $op:ident $sources:ident $kind:ty, $name:ident) => {
        let $name = <$kind as Kind>::read($cpu.file, $sources.next().unwrap_or(0), $op.immediate);
    };

    (@write $cpu:ident $targets:ident $kind:ty, $role:ident $name:ident) => {
        <$kind as Writable>::write($cpu, $targets.next().unwrap_or(0), $name)?;
    };
    (@write $cpu:ident $targets:ident $kind:ty, $name:ident) => { $targets.next(); };

    (@flow) => { Flow::Next };
    (@flow $flow:expr) => { $flow };
}

pub(super) use forms;

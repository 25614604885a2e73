//! The names of the element-wise functions, and the types that they take.

use ipusim_core::{Code, DType, Error, Result, ensure};
use ipusim_sim::{
    choices,
    codelet::{FieldType, Frame, Role, StateType},
};

/// The element types that a function takes.
#[derive(Clone, Copy)]
enum Domain {
    Any,
    Numbers,
    Floats,
    Integers,
    Words,
    Truths,
}

struct Signature {
    help: &'static str,
    parameters: &'static [&'static str],
    domain: Domain,
    /// The type of the result, unless it is that of the operands.
    result: &'static [DType],
}

macro_rules! signatures {
    ($(
        #[doc = $help:literal]
        $variant:ident = $name:ident($($parameter:ident),+) for $domain:ident $(-> $result:ident)? {
            $($body:tt)*
        }
    )*) => {
        choices! {
            /// An element-wise function. Each is also an op of the same name.
            #[non_exhaustive]
            pub enum ElementOp { $(#[doc = $help] $variant = stringify!($name)),* }
        }

        const SIGNATURES: &[Signature] = &[$(Signature {
            help: $help.trim_ascii(),
            parameters: &[$(stringify!($parameter)),+],
            domain: Domain::$domain,
            result: &[$(DType::$result)?],
        }),*];
    };
}

crate::element_ops!(signatures);

impl ElementOp {
    /// What it does, in one line.
    #[doc(hidden)]
    pub fn help(self) -> &'static str {
        SIGNATURES[self as usize].help
    }

    /// The names of its operands.
    #[doc(hidden)]
    pub fn parameters(self) -> &'static [&'static str] {
        SIGNATURES[self as usize].parameters
    }

    /// The types that it takes, in words.
    #[doc(hidden)]
    pub fn types(self) -> &'static str {
        match SIGNATURES[self as usize].domain {
            Domain::Any => "any type",
            Domain::Numbers => "numbers",
            Domain::Floats => "floats",
            Domain::Integers => "integers",
            Domain::Words => "32-bit integers",
            Domain::Truths => "bool",
        }
    }

    /// Whether its result is `bool` for operands of any type.
    #[doc(hidden)]
    pub fn compares(self) -> bool {
        SIGNATURES[self as usize].result == [DType::Bool]
    }

    /// The type of its result for operands of `dtype`, if it takes them. `select`'s condition is not counted.
    #[inline]
    pub fn result_type(self, dtype: DType) -> Result<DType> {
        let signature = &SIGNATURES[self as usize];
        let takes = match signature.domain {
            _ if dtype.is_float8() => return Err(self.refusal_of_float8(dtype)),
            Domain::Any => true,
            Domain::Numbers => dtype != DType::Bool,
            Domain::Floats => dtype.is_float(),
            Domain::Integers => dtype.is_integer(),
            Domain::Words => matches!(dtype, DType::Int32 | DType::Uint32),
            Domain::Truths => dtype == DType::Bool,
        };
        if takes { Ok(*signature.result.first().unwrap_or(&dtype)) } else { Err(self.refusal(dtype.name())) }
    }

    /// Checks that it makes elements of type `result` from those of `dtype`.
    #[inline(always)]
    pub(super) fn check_types(self, dtype: DType, result: DType) -> Result<()> {
        let gives = self.result_type(dtype)?;
        ensure!(gives == result, TypeMismatch, "`{}` gives {gives}, not {result}", self.name());
        Ok(())
    }

    /// Checks that it takes `count` operands.
    #[doc(hidden)]
    pub fn check_arity(self, count: usize) -> Result<()> {
        if count == self.parameters().len() {
            return Ok(());
        }
        let call = format!("{}({})", self.name(), self.parameters().join(", "));
        Err(Error::new(Code::InvalidArgument, format!("`{call}` has the wrong number of operands: {count}")))
    }

    #[cold]
    fn refusal_of_float8(self, dtype: DType) -> Error {
        Error::new(Code::TypeMismatch, format!("a tile has no `{}` for {dtype}", self.name()))
            .help("`cast` to float16 or float32 first")
    }

    #[cold]
    pub(super) fn refusal(self, dtype: &str) -> Error {
        Error::new(Code::TypeMismatch, format!("`{}` takes {}, not {dtype}", self.name(), self.types()))
            .help("use `cast` first")
    }
}

/// A codelet's choice among the functions of `ARITY` operands.
#[derive(Clone, Copy)]
pub(super) struct OfArity<const ARITY: usize>(pub ElementOp);

/// The number of functions with fewer operands than `arity`, which come first in the table.
const fn fewer_than(arity: usize) -> usize {
    let mut count = 0;
    let mut index = 0;
    while index < SIGNATURES.len() {
        if SIGNATURES[index].parameters.len() < arity {
            assert!(index == count, "the table lists functions in order of arity");
            count += 1;
        }
        index += 1;
    }
    count
}

impl<'tile, const ARITY: usize> FieldType<'tile> for OfArity<ARITY> {
    fn role() -> Role {
        Role::State(StateType::Choice(&ElementOp::NAMES[fewer_than(ARITY)..const { fewer_than(ARITY + 1) }]))
    }

    #[inline]
    fn take(frame: &mut Frame<'_, 'tile>) -> Self {
        Self(ElementOp::ALL[const { fewer_than(ARITY) } + frame.next_word() as usize])
    }
}

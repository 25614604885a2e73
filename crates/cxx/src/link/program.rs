//! All that one class runs.

use ipusim_asm::Place;
use ipusim_core::{Code, Error, Result};
use ipusim_sim::codelet::image::{Section, Stacks, registers::word};

use crate::{
    inline::{Convention, Statement},
    ir::{Builtin, Callee, Function, Instruction, Op},
    price::{Frame, Priced},
};

pub struct Linked {
    pub function: Function,
    pub frame: Frame,
    /// Nothing if it costs nothing: it is part of an instruction, or runs as the program is loaded.
    pub priced: Option<Priced>,
    /// As in [`Callee::Assembly`].
    pub half_pairs: u64,
    /// One for each of the function's.
    pub statements: Vec<Statement>,
}

/// The functions that initialise one file's globals.
pub struct Constructors {
    /// The section of a word that says whether they have run on this tile.
    pub guard: usize,
    pub functions: Vec<usize>,
}

/// Where a class starts.
#[derive(Clone, Copy)]
pub enum Entry {
    Function(usize),
    Assembly(Place),
}

pub struct Program {
    pub entry: Entry,
    pub functions: Vec<Linked>,
    pub sections: Vec<Section>,
    /// Each function whose address is taken, with its section.
    pub targets: Vec<(usize, usize)>,
    /// The functions that run a class: the entry, and any that assembly names.
    pub vertices: Vec<usize>,
    pub constructors: Vec<Constructors>,
    /// Nothing if it is all C++.
    pub assembly: Option<ipusim_asm::Linked>,
    /// Whether its C++ has accesses that another context may be waiting for.
    pub shares_memory: bool,
    /// As in [`crate::build::Files`].
    pub ignores_status: bool,
    pub stacks: Stacks,
}

impl Program {
    /// Fails if C++ passes assembly something that the calling convention has no place for.
    pub(super) fn check_calls(&self) -> Result<()> {
        let mut instructions = self.functions.iter().flat_map(|linked| linked.function.instructions());
        let is_wrong = |call: &&Instruction| {
            matches!(call.op, Op::Call { callee: Callee::Assembly { .. }, .. })
                && Convention::of_call(call).is_none()
        };
        let Some(call) = instructions.find(is_wrong) else { return Ok(()) };
        let error = Error::new(Code::Unsupported, "it passes a struct to or from a function in assembly")
            .help("pass a pointer to it");
        Err(call.line.iter().fold(error, |error, line| error.label(line.location.clone(), "")))
    }

    /// Whether its C++ may write `$FP_CTL`.
    pub fn sets_float_controls(&self) -> bool {
        self.functions.iter().flat_map(|linked| linked.function.instructions()).any(|call| {
            matches!(call.op, Op::Call { callee: Callee::Builtin(Builtin::SetRegister), .. })
                && call.operands[0].constant() == Some(word::FLOAT_CONTROL as _)
        })
    }

    /// The functions that a call may reach. Those behind a pointer come with their sections.
    pub fn callees<'a>(&'a self, call: &'a Instruction) -> impl Iterator<Item = (usize, Option<usize>)> + 'a {
        let (direct, indirect) = match call.op {
            Op::Call { callee: Callee::Function { number, .. }, .. } => (Some((number, None)), &[][..]),
            Op::Call { callee: Callee::Pointer, .. } => (None, &self.targets[..]),
            _ => (None, &[][..]),
        };
        let candidates =
            direct.into_iter().chain(indirect.iter().map(|&(number, section)| (number, Some(section))));
        candidates.filter(|&(number, _)| self.functions[number].function.suits(call))
    }
}

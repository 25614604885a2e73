//! The vertex that runs a whole expression. As in PopLibs, each expression is a codelet of its own.

use ipusim_core::{DType, Result, Target};
use ipusim_sim::{
    codelet::{Access, Cost, Definition, Field, Form, Frame, Kernel, Kind, Port, Role, StateType, Variant},
    floats,
};
use smallvec::SmallVec;

use super::{
    cycles,
    fused_loop::FusedLoop,
    kernel::Pattern,
    program::{Feed, Program},
};

/// How a vertex gets one of its program's inputs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Supply {
    /// Its field has an element for each result.
    Each,
    /// Its field has the distinct elements, and two more fields are their [`Pattern`].
    Repeating {
        /// Whether each element serves a run of results, and so can stay in a register.
        held: bool,
    },
    /// It is what `out` holds beforehand.
    InPlace,
}

/// Writes the result of a program to the field `out`.
pub struct Map {
    program: Program,
    inputs: Vec<(DType, Supply)>,
    fused: FusedLoop,
}

impl Map {
    /// For a program whose inputs have these types, and come in these ways.
    pub fn new(target: &Target, program: Program, inputs: Vec<(DType, Supply)>) -> Self {
        let loaded = inputs
            .iter()
            .map(|&(dtype, supply)| (supply != Supply::Repeating { held: true }).then_some(dtype));
        Self {
            fused: FusedLoop::new(target, program.instructions(), &loaded.collect::<Vec<_>>()),
            program,
            inputs,
        }
    }

    /// The names of an input's fields: its elements, and its pattern's `repeat` and `skip`.
    pub fn fields(input: usize) -> [String; 3] {
        ["in", "repeat", "skip"].map(|name| format!("{name}{input}"))
    }

    /// The codelet, whose output is given as `dtype`: the program's, or another of that size.
    pub fn definition(self, dtype: DType) -> Definition {
        let field = |name: String, role| Field { name, doc: String::new(), role };
        // Truth values are read a byte at a time, so they need no alignment.
        let vector = |access, dtype| Port {
            align: if dtype == DType::Bool && access == Access::Input { 1 } else { 8 },
            ..Port::new(access, dtype, Form::Vector)
        };
        let mut fields = Vec::new();
        let mut access = Access::Output;
        for (number, &(dtype, supply)) in self.inputs.iter().enumerate() {
            let [elements, repeat, skip] = Self::fields(number);
            match supply {
                Supply::InPlace => access = Access::InOut,
                Supply::Each => {
                    fields.push(field(elements, Role::Tensor(vector(Access::Input, dtype))));
                }
                Supply::Repeating { .. } => {
                    let word = Role::State(StateType::Number(DType::Uint32));
                    fields.extend([
                        field(elements, Role::Tensor(Port::new(Access::Input, dtype, Form::Vector))),
                        field(repeat, word),
                        field(skip, word),
                    ]);
                }
            }
        }
        fields.push(field("out".to_owned(), Role::Tensor(vector(access, dtype))));
        let variants = vec![Variant::new(vec![dtype], fields, self).timed_by(Vec::new())];
        Definition::new(
            "Map",
            "Evaluates an expression for each element.",
            Kind::Supervisor,
            variants,
            Vec::new(),
        )
    }
}

impl Kernel for Map {
    fn run(&self, frame: &mut Frame<'_, '_>) -> Result<Cost> {
        let mut feeds = SmallVec::<[_; 8]>::new();
        // The length of each run that a broadcast input goes through before it turns to the next.
        let mut runs = SmallVec::<[usize; 8]>::new();
        for &(dtype, supply) in &self.inputs {
            feeds.push(match supply {
                Supply::InPlace => None,
                Supply::Each => Some(Feed { bytes: frame.next_input(), pattern: None }),
                Supply::Repeating { .. } => {
                    let bytes = frame.next_input();
                    let pattern =
                        Pattern { repeat: frame.next_word() as usize, skip: frame.next_word() as usize };
                    match (bytes.len() / dtype.size(), pattern.repeat) {
                        (..=1, _) => {}
                        (run, 1) | (_, run) => runs.push(run),
                    }
                    Some(Feed { bytes, pattern: Some(pattern) })
                }
            });
        }
        let out = frame.next_output();
        if floats::controls().has_traps() {
            floats::vouch();
        }
        if frame.needs_values() {
            self.program.run(&feeds, out)?;
        }
        if !frame.needs_cost() {
            return Ok(Cost::default());
        }
        let target = frame.target();
        let len = out.len() / self.program.dtype().size();
        let runs = runs.iter().map(|&run| cycles::share(target, len).div_ceil(run) as u64);
        Ok(self.fused.cost(target, len, runs.sum()))
    }
}

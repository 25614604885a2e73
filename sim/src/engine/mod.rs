//! Runs an [`Executable`] in bulk-synchronous supersteps.

mod control;
mod crew;
mod machine;
mod memory;
mod trace;

use std::{collections::BTreeMap, num::NonZeroUsize, thread};

use ipusim_core::{Array, Code, Error, Result, ensure, limits, text};
use machine::Machine;
pub use trace::{Event, StepTrace, Totals, Trace};

use crate::{
    executable::{Action, BlockKind, Executable, Step, Stream},
    sanitize,
};

/// How to run a program. None of it changes values or cycles.
#[derive(Clone, Debug, PartialEq, Eq)]
#[must_use]
pub struct EngineOptions {
    threads: Option<usize>,
    max_supersteps: u64,
    sanitize: bool,
    profile: bool,
}

impl Default for EngineOptions {
    fn default() -> Self {
        Self { threads: None, max_supersteps: limits::SUPERSTEPS, sanitize: false, profile: false }
    }
}

impl EngineOptions {
    /// Uses this many host threads, in place of one for each core.
    pub fn threads(self, threads: usize) -> Self {
        Self { threads: Some(threads), ..self }
    }

    /// Stops a run with a `limit` error after this many supersteps.
    pub fn max_supersteps(self, max_supersteps: u64) -> Self {
        Self { max_supersteps, ..self }
    }

    /// Adds the checks that cost time: undefined data, unwritten outputs, and workers that share a word.
    pub fn sanitize(self, sanitize: bool) -> Self {
        Self { sanitize, ..self }
    }

    /// Records each step on each tile, for a profile.
    pub fn profile(self, profile: bool) -> Self {
        Self { profile, ..self }
    }
}

/// Hears from a run as it goes.
pub trait Observer {
    /// The run has come to a `print_tensor`. By default it goes to stderr.
    fn print(&mut self, label: &str, value: &Array) {
        eprintln!("{label}: {value}");
    }

    /// A step has ended. `expected` is the run's number of supersteps, unless that depends on data.
    fn progress(&mut self, supersteps: u64, expected: Option<u64>) {
        let _ = (supersteps, expected);
    }
}

/// Prints tensors to stderr, and nothing else.
impl Observer for () {}

/// A program loaded onto simulated tiles.
pub struct Engine {
    machine: Machine,
    options: EngineOptions,
    inputs: BTreeMap<String, Array>,
    outputs: BTreeMap<String, Array>,
    trace: Trace,
}

impl Engine {
    /// Loads `executable`, which must fit its tiles.
    pub fn new(executable: Executable, options: EngineOptions) -> Result<Self> {
        let _span = tracing::info_span!("load").entered();
        executable.check_fit()?;
        let threads =
            options.threads.unwrap_or_else(|| thread::available_parallelism().map_or(1, NonZeroUsize::get));
        ensure!(threads > 0, InvalidArgument, "a run needs at least one thread");
        let threads = threads.min(executable.target.tiles()).min(limits::THREADS);
        let mut machine = Machine::new(executable, threads, options.sanitize, options.profile)?;
        machine.start(|machine| {
            let Executable { constants, memory, .. } = machine.executable();
            constants.iter().for_each(|(values, stream)| machine.stream_in(stream, values.bytes()));
            for (number, block) in memory.blocks.iter().enumerate() {
                if block.persistent && block.kind != BlockKind::Constant {
                    machine.tag(number, sanitize::tag_of(number));
                }
            }
        });
        Ok(Self {
            machine,
            options,
            inputs: BTreeMap::new(),
            outputs: BTreeMap::new(),
            trace: Trace::default(),
        })
    }

    /// The program.
    pub fn executable(&self) -> &Executable {
        self.machine.executable()
    }

    /// What the last run measured, as far as it got.
    pub fn trace(&self) -> &Trace {
        &self.trace
    }

    /// Sets the array that the input `name` streams, in this run and in later ones.
    pub fn write(&mut self, name: &str, array: Array) -> Result<()> {
        let Some((step, stream)) = self.input_steps().find(|(step, _)| step.name == name) else {
            return Err(unknown("input", name, self.input_steps().map(|(step, _)| &step.name)));
        };
        let misfit = if array.dtype() != stream.dtype {
            Some((
                Code::TypeMismatch,
                format!("input `{name}` is {}, but the array is {}", stream.dtype, array.dtype()),
            ))
        } else if array.shape() != stream.shape {
            let message =
                format!("input `{name}` has shape {:?}, but the array has {:?}", stream.shape, array.shape());
            Some((Code::ShapeMismatch, message))
        } else {
            None
        };
        if let Some((code, message)) = misfit {
            return Err(Error::new(code, message).at(&self.executable().origins[step.origin], ""));
        }
        self.inputs.insert(name.to_owned(), array);
        Ok(())
    }

    /// The array that the last run streamed to the output `name`.
    pub fn read(&self, name: &str) -> Result<&Array> {
        self.outputs.get(name).ok_or_else(|| {
            let outputs =
                self.executable().steps.iter().filter(|step| matches!(step.action, Action::StreamOut(_)));
            if outputs.clone().any(|step| step.name == name) {
                return Error::new(Code::InvalidArgument, format!("no run has written output `{name}` yet"));
            }
            unknown("output", name, outputs.map(|step| &step.name))
        })
    }

    /// The last run's outputs, in order of name.
    pub fn outputs(&self) -> impl Iterator<Item = (&str, &Array)> {
        self.outputs.iter().map(|(name, array)| (name.as_str(), array))
    }

    /// Runs the program once.
    pub fn run(&mut self, observer: &mut dyn Observer) -> Result<()> {
        let _span = tracing::info_span!("execute").entered();
        if let Some((step, _)) = self.input_steps().find(|(step, _)| !self.inputs.contains_key(&step.name)) {
            return Err(Error::new(Code::Unconnected, format!("input `{}` has no data", step.name))
                .at(&self.executable().origins[step.origin], "")
                .help("give it an array with `Engine::write`"));
        }
        self.outputs.clear();
        self.trace = Trace::new(if self.options.profile { self.executable().steps.len() } else { 0 });
        let Self { machine, options, inputs, outputs, trace } = self;
        let max_supersteps = options.max_supersteps;
        machine.start(|machine| {
            control::Run { machine, inputs, outputs, trace, observer, max_supersteps }.complete()
        })
    }

    fn input_steps(&self) -> impl Iterator<Item = (&Step, &Stream)> {
        self.executable().steps.iter().filter_map(|step| match &step.action {
            Action::StreamIn(stream) => Some((step, stream)),
            _ => None,
        })
    }
}

fn unknown<'a>(what: &str, name: &str, known: impl Iterator<Item = &'a String>) -> Error {
    Error::new(Code::UnknownName, format!("the program has no {what} `{name}`"))
        .help(text::suggest(name, known.map(String::as_str)))
}

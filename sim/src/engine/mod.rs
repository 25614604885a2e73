//! Runs an [`Executable`] in bulk-synchronous supersteps.

mod clocks;
mod control;
mod findings;
mod host;
mod machine;
mod memory;
mod paths;
mod remote;
mod threads;
mod trace;

use std::{collections::BTreeMap, fmt, io, path::PathBuf};

pub use clocks::{Span, Spans, Time};
use host::ArrayStreams;
pub use host::{Observer, Streams};
use ipusim_core::{Array, Code, Error, Result, crew, ensure, limits, text};
use machine::Machine;
pub use paths::Superstep;
use remote::RemoteMemory;
pub use trace::{Breakdown, ChipTrace, Event, LoopTrace, StepTrace, Totals, Trace};

use crate::{
    codelet::image::Listing,
    executable::{Action, BlockKind, Entry, Executable, RemoteBuffer, Trusted},
    floats::FloatControls,
    sanitize,
};

/// How to run a program. Only the seed and the float controls change values or cycles.
#[derive(Clone, Debug, PartialEq, Eq)]
#[must_use]
pub struct EngineOptions {
    threads: Option<usize>,
    max_supersteps: u64,
    sanitize: bool,
    profile: bool,
    trace: Option<(usize, PathBuf)>,
    seed: u64,
    float_controls: FloatControls,
    timing_only: bool,
}

impl Default for EngineOptions {
    fn default() -> Self {
        Self {
            threads: None,
            max_supersteps: limits::SUPERSTEPS,
            sanitize: false,
            profile: false,
            trace: None,
            seed: 0,
            float_controls: FloatControls::IEEE,
            timing_only: false,
        }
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

    /// Seeds every worker's generator as the program is loaded. The seed is 0 unless set.
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// Sets every tile's float controls as the program is loaded.
    pub fn float_controls(self, float_controls: FloatControls) -> Self {
        Self { float_controls, ..self }
    }

    /// Skips the arithmetic that no cost, index or branch depends on. Runs take exactly the same cycles, but give no
    /// outputs and print nothing.
    pub fn timing_only(self, timing_only: bool) -> Self {
        Self { timing_only, ..self }
    }

    /// Lists each instruction of assembly that `tile` runs in the file at `path`, as it runs.
    pub fn trace(self, path: impl Into<PathBuf>, tile: usize) -> Self {
        Self { trace: Some((tile, path.into())), ..self }
    }
}

/// What a run does to the engine's summary and profile.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Recording {
    /// They are of this run alone.
    #[default]
    Replace,
    /// They add this run to those before it, as if it had followed at once.
    Append,
    /// They stay as they are.
    Skip,
}

/// What one run starts from, and whom it talks to. By default it is the main sequence, with streams that are
/// the engine's own arrays.
#[derive(Default)]
#[must_use]
pub struct RunOptions<'a> {
    entry_point: Option<&'a str>,
    streams: Option<&'a mut dyn Streams>,
    observer: Option<&'a mut dyn Observer>,
    recording: Recording,
    leaves_outputs: bool,
}

impl<'a> RunOptions<'a> {
    /// Runs the entry point of this name.
    pub fn entry_point(self, name: &'a str) -> Self {
        Self { entry_point: Some(name), ..self }
    }

    /// Has `streams` serve every `read_stream` and `write_stream`, an item at a time.
    pub fn streams(self, streams: &'a mut dyn Streams) -> Self {
        Self { streams: Some(streams), ..self }
    }

    /// Tells `observer` of printed tensors and of the run's progress, and lets it stop the run.
    pub fn observer(self, observer: &'a mut dyn Observer) -> Self {
        Self { observer: Some(observer), ..self }
    }

    /// Says how the run counts towards the engine's summary and profile.
    pub fn recording(self, recording: Recording) -> Self {
        Self { recording, ..self }
    }

    /// Keeps no arrays of the outputs that end the run. Only [`Engine::read_in_parts`] gives those.
    #[doc(hidden)]
    pub fn leave_outputs(self) -> Self {
        Self { leaves_outputs: true, ..self }
    }
}

impl fmt::Debug for RunOptions<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("RunOptions").field("entry_point", &self.entry_point).finish_non_exhaustive()
    }
}

/// A program loaded onto simulated tiles.
pub struct Engine {
    machine: Machine,
    options: EngineOptions,
    inputs: BTreeMap<String, Array>,
    outputs: BTreeMap<String, Array>,
    /// The outputs that the last run left on the tiles, and the step of each.
    left: BTreeMap<String, usize>,
    remote: RemoteMemory,
    trace: Trace,
    /// The cycles of all runs so far.
    clock: u64,
}

impl Engine {
    /// Loads `executable`, which must fit its tiles.
    pub fn new(executable: Trusted, options: EngineOptions) -> Result<Self> {
        let _span = tracing::info_span!("load").entered();
        executable.check_fit()?;
        let threads = options.threads.unwrap_or_else(crew::cores);
        ensure!(threads > 0, InvalidArgument, "a run needs at least one thread");
        let threads = threads.min(executable.target.tiles()).min(limits::THREADS);
        let is_sound = !(options.sanitize && options.timing_only);
        ensure!(is_sound, InvalidArgument, "a run for timing alone has no values to sanitize");
        let mut machine = Machine::new(executable, threads, &options)?;
        if let Some((tile, path)) = &options.trace {
            let last = machine.executable().target.tiles() - 1;
            ensure!(*tile <= last, InvalidArgument, "cannot trace tile {tile}: the last is tile {last}");
            machine.list_instructions(*tile, Listing::create(path)?);
        }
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
            left: BTreeMap::new(),
            remote: RemoteMemory::default(),
            trace: Trace::default(),
            clock: 0,
        })
    }

    /// The program.
    pub fn executable(&self) -> &Executable {
        self.machine.executable()
    }

    /// The cycles of all its runs so far.
    pub fn clock(&self) -> u64 {
        self.clock
    }

    /// What the last run measured, as far as it got.
    pub fn trace(&self) -> &Trace {
        &self.trace
    }

    /// Sets the array that the input `name` streams, in this run and in later ones. For a stream of items, it
    /// holds them along its first axis.
    pub fn write(&mut self, name: &str, array: Array) -> Result<()> {
        let Executable { ports, origins, .. } = self.executable();
        let port = ports.inputs.get(name).ok_or_else(|| unknown("input", name, ports.inputs.keys()))?;
        let checked = if port.is_stream { port.check_items(name, &array) } else { port.check(name, &array) };
        checked.map_err(|error| error.at(&origins[port.origin], ""))?;
        self.inputs.insert(name.to_owned(), array);
        Ok(())
    }

    /// The array that the last run streamed to the output `name`.
    pub fn read(&self, name: &str) -> Result<&Array> {
        let outputs = &self.executable().ports.outputs;
        self.outputs.get(name).ok_or_else(|| match outputs.contains_key(name) {
            true if self.options.timing_only => {
                Error::new(Code::InvalidArgument, "a run for timing alone has no outputs")
            }
            true => Error::new(Code::InvalidArgument, format!("no run has written output `{name}` yet"))
                .note("an engine holds only what its last run gave it"),
            false => unknown("output", name, outputs.keys()),
        })
    }

    /// Gives `take` the bytes of an output in order. Of one that was [left](RunOptions::leave_outputs) on the tiles, the
    /// host holds only a part at a time.
    pub fn read_in_parts(&self, name: &str, mut take: impl FnMut(&[u8]) -> io::Result<()>) -> io::Result<()> {
        let Some(&step) = self.left.get(name) else {
            return take(self.read(name).map_err(io::Error::other)?.bytes());
        };
        let Action::StreamOut(stream) = &self.executable().steps[step].action else {
            unreachable!("only outputs are left")
        };
        self.machine.read_in_parts(stream, take)
    }

    /// The last run's outputs, in order of name.
    pub fn outputs(&self) -> impl Iterator<Item = (&str, &Array)> {
        self.outputs.iter().map(|(name, array)| (name.as_str(), array))
    }

    /// Sets a row of the remote buffer `name`.
    pub fn write_remote(&mut self, name: &str, row: usize, array: &Array) -> Result<()> {
        let (number, buffer) = find_remote(self.machine.executable(), name, row)?;
        buffer.check(&[], array.dtype(), array.shape())?;
        self.remote.store(number, buffer, &[row], array.bytes())
    }

    /// A row of the remote buffer `name`.
    pub fn read_remote(&self, name: &str, row: usize) -> Result<Array> {
        let (number, buffer) = find_remote(self.executable(), name, row)?;
        Array::from_buffer(buffer.dtype, &buffer.shape, self.remote.load(number, buffer, &[row])?)
    }

    /// Runs one entry point, once.
    pub fn run(
        &mut self,
        RunOptions { entry_point, streams, observer, recording, leaves_outputs }: RunOptions,
    ) -> Result<()> {
        let _span = tracing::info_span!("execute").entered();
        let entry = self.find_entry(entry_point)?;
        self.check_bound(&self.executable().entries[entry], streams.is_some())?;

        let Self { machine, options, inputs, outputs, left, remote, trace, clock } = self;
        outputs.clear();
        left.clear();
        let mut unrecorded = Trace::default();
        let trace = if recording == Recording::Skip { &mut unrecorded } else { trace };
        if recording == Recording::Replace {
            *trace = Trace::default();
        }
        trace.begin_run(machine.executable(), options.profile && recording != Recording::Skip);
        let clock_at_trace_start = clock.wrapping_sub(trace.totals.time.cycles);
        let outcome = machine.start(|machine| {
            let executable = machine.executable();
            let entry = &executable.entries[entry];
            let written = if streams.is_none() && !options.timing_only { &entry.outputs[..] } else { &[] };
            let mut arrays = ArrayStreams::new(inputs, &executable.ports, written);
            let host = control::Host {
                inputs,
                outputs,
                left: leaves_outputs.then_some(left),
                remote,
                clock: clock_at_trace_start,
                streams: match streams {
                    Some(streams) => streams,
                    None => &mut arrays,
                },
                observer: match observer {
                    Some(observer) => observer,
                    None => &mut (),
                },
            };
            let outcome = control::run(machine, entry, host, options, trace);
            outputs.extend(arrays.finish()?);
            outcome
        });
        *clock = clock_at_trace_start.wrapping_add(trace.totals.time.cycles);
        trace.stop = outcome.clone().err();
        outcome
    }

    fn find_entry(&self, name: Option<&str>) -> Result<usize> {
        let entries = &self.executable().entries;
        entries.iter().position(|entry| entry.name.as_deref() == name).ok_or_else(|| {
            unknown("entry point", name.unwrap_or_default(), entries.iter().flat_map(|entry| &entry.name))
        })
    }

    /// Fails unless there is data for all that `entry` can read.
    fn check_bound(&self, entry: &Entry, streams_are_served: bool) -> Result<()> {
        let Executable { ports, origins, .. } = self.executable();
        for name in &entry.inputs {
            let port = &ports.inputs[name];
            if !(self.inputs.contains_key(name) || port.is_stream && streams_are_served) {
                return Err(Error::new(Code::Unconnected, format!("input `{name}` has no data"))
                    .at(&origins[port.origin], "")
                    .help("give it an array with `Engine::write`"));
            }
        }
        Ok(())
    }
}

/// The remote buffer `name`, which must have this `row`, and its number.
fn find_remote<'a>(executable: &'a Executable, name: &str, row: usize) -> Result<(usize, &'a RemoteBuffer)> {
    let buffers = &executable.remote_buffers;
    let found = buffers.iter().enumerate().find(|(_, buffer)| buffer.name == name);
    let (number, buffer) =
        found.ok_or_else(|| unknown("remote buffer", name, buffers.iter().map(|it| &it.name)))?;
    remote::row(buffer, row as i128).map(|_| (number, buffer))
}

fn unknown<'a>(what: &str, name: &str, known: impl Iterator<Item = &'a String>) -> Error {
    Error::new(Code::UnknownName, format!("the program has no {what} `{name}`"))
        .help(text::suggest(name, known.map(String::as_str)))
}

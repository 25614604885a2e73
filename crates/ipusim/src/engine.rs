//! Compiles graphs and runs them.

use std::{fmt, time::Instant};

use ipusim_core::{Array, Result};
use ipusim_graph::Graph;
use ipusim_sim::engine::{self, EngineOptions, Observer, RunOptions, Totals};

use crate::{HostSeconds, Summary};

/// A compiled graph, which may or may not fit its tiles. Most programs go straight to [`Engine::new`].
///
/// Clones are cheap, and each can be [loaded](Engine::load) onto an engine of its own.
#[derive(Clone)]
pub struct Executable {
    pub(crate) inner: ipusim_sim::executable::Trusted,
    seconds: HostSeconds,
}

impl Executable {
    /// Compiles `graph`.
    pub fn new(graph: &Graph) -> Result<Self> {
        let build = graph.age().as_secs_f64();
        let start = Instant::now();
        let inner = ipusim_graph::compile(graph)?;
        Ok(Self {
            inner,
            seconds: HostSeconds { build, compile: start.elapsed().as_secs_f64(), execute: 0.0 },
        })
    }

    /// Fails with `out-of-memory`, and an account of the fullest tile, unless it fits.
    pub fn check_fit(&self) -> Result<()> {
        self.inner.check_fit()
    }

    /// Its target and its memory. The figures of a run are zero.
    pub fn summary(&self) -> Summary {
        Summary::new(&self.inner, &Totals::default(), self.seconds)
    }
}

/// A program on simulated tiles. It can be written to, run and read any number of times.
pub struct Engine {
    pub(crate) inner: engine::Engine,
    pub(crate) executable: ipusim_sim::executable::Trusted,
    seconds: HostSeconds,
}

impl Engine {
    /// Compiles and loads `graph`.
    pub fn new(graph: &Graph) -> Result<Self> {
        Self::with_options(graph, EngineOptions::default())
    }

    /// Compiles and loads `graph`, to be run as `options` say.
    pub fn with_options(graph: &Graph, options: EngineOptions) -> Result<Self> {
        Self::load(Executable::new(graph)?, options)
    }

    /// Loads a graph that is compiled already.
    pub fn load(Executable { inner, seconds }: Executable, options: EngineOptions) -> Result<Self> {
        let start = Instant::now();
        Ok(Self {
            inner: engine::Engine::new(inner.clone(), options)?,
            executable: inner,
            seconds: HostSeconds { compile: seconds.compile + start.elapsed().as_secs_f64(), ..seconds },
        })
    }

    /// Sets the array that the input `name` streams, in the next run and in later ones. For a
    /// [stream](Graph::read_stream), it holds the items along its first axis, and each run starts at the first.
    pub fn write(&mut self, name: &str, array: impl Into<Array>) -> Result<()> {
        self.inner.write(name, array.into())
    }

    /// Runs the main sequence once. `print_tensor` goes to stderr.
    pub fn run(&mut self) -> Result<Summary> {
        self.run_with_options(RunOptions::default())
    }

    /// Runs the main sequence once, and tells `observer` of printed tensors and of its progress.
    pub fn run_with(&mut self, observer: &mut dyn Observer) -> Result<Summary> {
        self.run_with_options(RunOptions::default().observer(observer))
    }

    /// Runs the [entry point](Graph::entry_point) `name` once.
    pub fn run_entry_point(&mut self, name: &str) -> Result<Summary> {
        self.run_with_options(RunOptions::default().entry_point(name))
    }

    /// Runs once, as `options` say. After an error, [`Engine::summary`] and [`Engine::profile`] cover the run
    /// as far as it got.
    pub fn run_with_options(&mut self, options: RunOptions) -> Result<Summary> {
        let start = Instant::now();
        let outcome = self.inner.run(options);
        self.seconds.execute = start.elapsed().as_secs_f64();
        outcome.map(|()| self.summary())
    }

    /// The array that the last run streamed to the output `name`. For a [stream](Graph::write_stream), it
    /// holds the items along its first axis.
    pub fn read(&self, name: &str) -> Result<Array> {
        self.inner.read(name).cloned()
    }

    /// The size of the output `name`.
    #[doc(hidden)]
    pub fn output_bytes(&self, name: &str) -> usize {
        let port = &self.inner.executable().ports.outputs[name];
        port.dtype.size() * port.shape.iter().product::<usize>()
    }

    /// Writes the output `name` as a .npy file, even if the run left it on the tiles.
    #[doc(hidden)]
    pub fn write_npy(&self, name: &str, file: &mut dyn std::io::Write) -> std::io::Result<()> {
        let port = &self.inner.executable().ports.outputs[name];
        ipusim_formats::write_npy_header(file, port.dtype, &port.shape)?;
        self.inner.read_in_parts(name, |bytes| file.write_all(bytes))
    }

    /// The last run's outputs, in order of name.
    pub fn outputs(&self) -> impl Iterator<Item = (&str, &Array)> {
        self.inner.outputs()
    }

    /// Sets a row of the [remote buffer](Graph::remote_buffer) `name`. It takes no time on the chips.
    pub fn write_remote(&mut self, name: &str, row: usize, array: impl Into<Array>) -> Result<()> {
        self.inner.write_remote(name, row, &array.into())
    }

    /// A row of the remote buffer `name`.
    pub fn read_remote(&self, name: &str, row: usize) -> Result<Array> {
        self.inner.read_remote(name, row)
    }

    /// The cycles of all its runs so far, which is what the tiles' counters show.
    pub fn elapsed_cycles(&self) -> u64 {
        self.inner.clock()
    }

    /// The figures of the last run. Before any, only those of the target and of memory are set.
    pub fn summary(&self) -> Summary {
        Summary::new(self.inner.executable(), &self.inner.trace().totals, self.seconds)
    }
}

impl fmt::Debug for Executable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Executable").field("summary", &self.summary()).finish_non_exhaustive()
    }
}

impl fmt::Debug for Engine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Engine").field("summary", &self.summary()).finish_non_exhaustive()
    }
}

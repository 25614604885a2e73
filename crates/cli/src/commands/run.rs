//! `ipusim run` and `ipusim check`.

use std::{mem, path::PathBuf};

use clap::{Args, ValueHint};
use ipusim::{Library, Result, RunOptions, Summary};
use ipusim_script::{Output, Program};

use super::summary;
use crate::{
    arguments::{ExecutionOptions, ProgramOptions, TargetOptions},
    diagnostic,
    results::{self, Destinations},
    signals,
    streams::FileStreams,
    terminal::{self, Progress},
    workload::{self, Workload},
};

pub const RUN_EXAMPLES: &str = "\
Examples:
  ipusim run example:dynamic_slice --set rows=8 --tiles 64
  ipusim run layer.star -i weights=w.mtx -i x=x.npy -o results
  ipusim run train.star -i data.npz -o results
  ipusim run bert.onnx --set batch_size=1 --set sequence_length=128 --random-inputs
  ipusim run layer.star --target bow --ipus 4 --sanitize --json";

pub const CHECK_EXAMPLES: &str = "\
Examples:
  ipusim check layer.star --set batch=512 --target mk1";

#[derive(Args)]
pub struct Options {
    #[command(flatten)]
    program: ProgramOptions,
    /// Write each output as DIR/NAME.npy, or a sparse one as DIR/NAME.mtx
    #[arg(short, long, value_name = "DIR", value_hint = ValueHint::DirPath, conflicts_with = "timing_only")]
    output: Option<PathBuf>,
    /// Save a profile for `ipusim report`; of a run that stops, as far as it came
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath)]
    profile: Option<PathBuf>,
    /// Print the summary as JSON, and nothing else, on stdout
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    target: TargetOptions,
    #[command(flatten)]
    execution: ExecutionOptions,
    /// List each instruction of assembly that one tile runs, as it runs
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath)]
    trace: Option<PathBuf>,
    /// The tile that --trace follows
    #[arg(long, value_name = "N", default_value_t = 0, requires = "trace")]
    trace_tile: usize,
}

impl Options {
    /// Opens and builds the program. Whatever could keep its results from being saved shows now, not after a long run.
    fn build<'a>(&self, library: &'a Library, destinations: Destinations) -> Result<(Workload<'a>, Program)> {
        let ProgramOptions { program, inputs, parameters, .. } = &self.program;
        let written = || destinations.profile.into_iter().chain(self.trace.as_deref());
        for file in written() {
            let mut sources =
                inputs.iter().map(|input| &*input.path).chain([&**program, self.target.target.as_ref()]);
            sources.try_for_each(|source| results::check_distinct(file, source))?;
        }
        destinations.rehearse(&[])?;
        let workload = Workload::open(&self.program, library)?;
        let program = workload.build(self.target.target()?, parameters.iter().cloned().collect())?;
        workload::check_parameters(&program, parameters)?;
        for file in written() {
            program
                .loaded
                .iter()
                .try_for_each(|source| results::check_distinct(file, source.name.as_ref()))?;
        }
        destinations.rehearse(&program.outputs)?;
        workload.bindings.unused(&program.inputs).for_each(|unused| diagnostic::note(&unused));
        Ok((workload, program))
    }

    fn print(&self, summary: &Summary, text: impl FnOnce() -> String) -> Result<()> {
        if self.json { terminal::print_json(summary) } else { terminal::print(text()) }
    }
}

pub fn run(options: &Options, library: &Library) -> Result<()> {
    let destinations =
        Destinations { folder: options.output.as_deref(), profile: options.profile.as_deref() };
    let (workload, program) = options.build(library, destinations)?;
    let settings =
        options.trace.iter().fold(options.execution.engine(), |it, file| it.trace(file, options.trace_tile));
    let mut engine = workload.load(&program, settings, destinations)?;
    let mut streams = FileStreams::open(&program.inputs, &workload.bindings)?;
    let mut drafts = destinations.drafts()?;
    if let Some(folder) = destinations.folder {
        streams.draft_outputs(&mut drafts, &program.outputs, folder)?;
    }

    if destinations.profile.is_some() {
        signals::defer();
    }
    // Outputs that need no converting go from the tiles to their files.
    let are_plain = program
        .outputs
        .iter()
        .all(|it| matches!(it, Output::Dense { int64: false, .. } | Output::Stream { .. }));
    let run = if are_plain { RunOptions::default().leave_outputs() } else { RunOptions::default() };
    let outcome =
        engine.run_with_options(run.streams(&mut streams).observer(&mut Progress::new("supersteps")));
    let profile = || engine.profile().map(|profile| workload.with_sources(&program, profile));
    let summary = match outcome {
        Ok(summary) => summary,
        Err(error) => {
            // These may be what filled the disk.
            drop((streams, drafts));
            return Err(destinations.salvage(error, profile));
        }
    };
    signals::resume();

    streams.finish()?;
    destinations.draft_outputs(&mut drafts, &program.outputs, &engine)?;
    destinations.commit(drafts, profile)?;
    let outputs = if options.execution.timing_only { &[] } else { &program.outputs[..] };
    options.print(&summary, || summary::of_run(&summary, outputs, destinations.folder))?;
    // The system takes all this back at exit, far faster than dropping would.
    mem::forget((engine, program));
    Ok(())
}

pub fn check(options: &Options, library: &Library) -> Result<()> {
    let destinations = Destinations { folder: None, profile: options.profile.as_deref() };
    let (workload, program) = options.build(library, destinations)?;
    let executable = workload.compile(&program, destinations)?;
    destinations
        .commit(destinations.drafts()?, || Ok(workload.with_sources(&program, executable.profile())))?;
    let summary = executable.summary();
    options.print(&summary, || summary::of_check(&summary))
}

//! `ipusim sweep`.

mod grid;
mod rows;

use std::{panic, thread};

use clap::{Args, ValueEnum};
use ipusim::{Code, EngineOptions, Error, Executable, Library, Result, RunOptions, Summary};
use ipusim_script::Program;

use self::{
    grid::{Axis, Point, Shard},
    rows::Row,
};
use crate::{
    arguments::{ExecutionOptions, ProgramOptions, TargetOptions},
    results::Destinations,
    streams::FileStreams,
    terminal::{self, Progress},
    workload::{self, Workload},
};

pub const EXAMPLES: &str = "\
Examples:
  ipusim sweep example:dynamic_slice --vary rows=4,16,64 --vary target=mk1,mk2,bow
  ipusim sweep layer.star --vary tile_bytes=262144,638976 --vary exchange_bytes_per_cycle=4,8 --check
  ipusim sweep layer.star --vary tiles=368,736,1472 --format csv --shard $SLURM_ARRAY_TASK_ID/3";

#[derive(Args)]
pub struct Options {
    #[command(flatten)]
    program: ProgramOptions,
    /// Values for a param(), for a field that `ipusim target` prints, for `tiles`, or for `target`
    #[arg(long, value_name = "KEY=A,B,C", required = true)]
    vary: Vec<Axis>,
    /// Run only every Nth point, from the Ith on
    #[arg(long, value_name = "I/N", default_value = "1/1")]
    shard: Shard,
    /// Compile only, for memory without cycles
    #[arg(long)]
    check: bool,
    /// How to print the rows
    #[arg(long, default_value = "table")]
    format: Format,
    /// The same as --format json
    #[arg(long, conflicts_with = "format")]
    json: bool,
    #[command(flatten)]
    target: TargetOptions,
    #[command(flatten)]
    execution: ExecutionOptions,
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    Table,
    Csv,
    Json,
}

pub fn sweep(options: &Options, library: &Library) -> Result<()> {
    let workload = Workload::open(&options.program, library)?;
    let points = grid::points(&options.vary, options.shard)?;
    // A mistyped value should show now, not hours in.
    points.iter().try_for_each(|point| point.target(&options.target).map(drop))?;

    let progress = Progress::new("points");
    let total = points.len() as u64;
    let mut rows = Vec::new();
    let (at_once, engine) = options.execution.divide(points.len());
    let mut points = points.into_iter().peekable();
    while points.peek().is_some() {
        // A build caps the memory of the whole process, so none overlaps a run.
        let batch = Vec::from_iter(points.by_ref().take(at_once));
        let programs = Vec::from_iter(batch.iter().map(|point| build(point, &workload, options)));
        let outcomes = thread::scope(|scope| {
            let runs = Vec::from_iter(batch.iter().zip(programs).map(|(point, program)| {
                let (workload, engine) = (&workload, (!options.check).then(|| engine.clone()));
                scope.spawn(move || span(point).in_scope(|| measure(&program?, workload, engine)))
            }));
            Vec::from_iter(
                runs.into_iter()
                    .map(|run| run.join().unwrap_or_else(|payload| panic::resume_unwind(payload))),
            )
        });
        for (point, outcome) in batch.into_iter().zip(outcomes) {
            match outcome {
                // A wrong name is wrong at every point.
                Err(error) if error.code() == Code::UnknownName && rows.is_empty() => return Err(error),
                outcome => rows.push(Row { point, outcome }),
            }
        }
        progress.reach(rows.len() as u64, Some(total));
    }
    drop(progress);

    match if options.json { Format::Json } else { options.format } {
        Format::Table => terminal::print(rows::table(&options.vary, &rows, options.check))?,
        Format::Csv => terminal::print(rows::csv(&options.vary, &rows, options.check))?,
        Format::Json => terminal::print_json(&rows)?,
    }
    first_failure(rows).map_or(Ok(()), Err)
}

fn span(point: &Point) -> tracing::Span {
    tracing::info_span!("point", number = point.number)
}

fn build(point: &Point, workload: &Workload, options: &Options) -> Result<Program> {
    let _span = span(point).entered();
    let target = point.target(&options.target)?;
    let program = workload.build(target, point.parameters(&options.program.parameters))?;
    options.vary.iter().try_for_each(|axis| axis.check(&program.parameters))?;
    workload::check_parameters(&program, &options.program.parameters)?;
    Ok(program)
}

/// With no `engine`, it only compiles.
fn measure(program: &Program, workload: &Workload, engine: Option<EngineOptions>) -> Result<Summary> {
    let Some(engine) = engine else {
        let executable = Executable::new(&program.graph)?;
        return executable.check_fit().map(|()| executable.summary());
    };
    let mut engine = workload.load(program, engine, Destinations::default())?;
    let mut streams = FileStreams::open(&program.inputs, &workload.bindings)?;
    engine.run_with_options(RunOptions::default().streams(&mut streams))
}

/// Not fitting is an answer. Any other error is a row too, but fails the sweep.
fn first_failure(rows: Vec<Row>) -> Option<Error> {
    rows.into_iter().find_map(|Row { point, outcome }| {
        let error = outcome.err().filter(|error| error.code() != Code::OutOfMemory)?;
        let values: Vec<_> =
            point.values.iter().map(|(axis, value)| format!("{}={value}", axis.key)).collect();
        Some(error.note(format!("this is the first point that failed: {}", values.join(" "))))
    })
}

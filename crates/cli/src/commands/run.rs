//! `ipusim run` and `ipusim check`.

use std::{mem, path::PathBuf};

use clap::{Args, ValueHint};
use ipusim::{Library, Result, Summary};
use ipusim_script::Program;

use super::summary;
use crate::{
    arguments::{ExecutionOptions, ProgramOptions, TargetOptions},
    files,
    terminal::{self, Progress},
    workload::{self, Workload},
};

pub const RUN_EXAMPLES: &str = "\
Examples:
  ipusim run example:dynamic_slice --set rows=8 --tiles 64
  ipusim run layer.star -i weights=w.mtx -i x=x.npy -o results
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
    #[arg(short, long, value_name = "DIR", value_hint = ValueHint::DirPath)]
    output: Option<PathBuf>,
    /// Save a profile for `ipusim report`; if the program does not run, its memory part
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath)]
    profile: Option<PathBuf>,
    /// Print the summary as JSON, and nothing else, on stdout
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    target: TargetOptions,
    #[command(flatten)]
    execution: ExecutionOptions,
}

impl Options {
    fn build(&self, workload: &Workload) -> Result<Program> {
        self.profile.iter().try_for_each(|profile| files::check_distinct(profile, &self.program.program))?;
        let parameters = &self.program.parameters;
        let program = workload.build(self.target.target()?, parameters.iter().cloned().collect())?;
        workload::check_parameters(&program, parameters)?;
        Ok(program)
    }

    fn print(&self, summary: &Summary, text: impl FnOnce() -> String) -> Result<()> {
        if self.json { terminal::print_json(summary) } else { terminal::print(text()) }
    }
}

pub fn run(options: &Options, library: &Library) -> Result<()> {
    // Better to say so now than after a long run.
    if let Some(file) = options.output.as_deref().filter(|path| path.exists() && !path.is_dir()) {
        return Err(files::bad_file(file, "`-o` takes a folder, and this is a file"));
    }
    let workload = Workload::open(&options.program, library)?;
    let program = options.build(&workload)?;
    let profile = options.profile.as_deref();
    let mut engine = workload.load(&program, options.execution.engine(), profile)?;
    let summary = engine.run_with(&mut Progress::new("supersteps"))?;

    let folder = options.output.as_deref();
    if let Some(folder) = folder {
        workload::save_outputs(&program.outputs, &engine, folder)?;
    }
    if let Some(path) = profile {
        workload.save_profile(engine.profile()?, path)?;
    }
    options.print(&summary, || summary::of_run(&summary, &program.outputs, folder))?;
    // The system takes all this back at exit, far faster than dropping would.
    mem::forget((engine, program));
    Ok(())
}

pub fn check(options: &Options, library: &Library) -> Result<()> {
    let workload = Workload::open(&options.program, library)?;
    let profile = options.profile.as_deref();
    let executable = workload.compile(&options.build(&workload)?, profile)?;
    if let Some(path) = profile {
        workload.save_profile(executable.profile(), path)?;
    }
    let summary = executable.summary();
    options.print(&summary, || summary::of_check(&summary))
}

//! The options that several commands share.

use std::{num::NonZeroUsize, path::PathBuf};

use clap::{Args, ValueHint};
use ipusim::{
    __internal::{crew, limits},
    EngineOptions, Result, Target, files,
};

use crate::bindings::Binding;

/// What to build.
#[derive(Args)]
pub struct ProgramOptions {
    /// A .star program, an .onnx model, or example:NAME
    #[arg(value_hint = ValueHint::FilePath)]
    pub program: PathBuf,
    /// Bind an input to a .npy file, or a sparse one to a .mtx file. A .npz file alone binds all its arrays
    #[arg(short, long = "input", value_name = "NAME=FILE")]
    pub inputs: Vec<Binding>,
    /// Set a param(), or a model's symbolic dimension
    #[arg(long = "set", value_name = "KEY=VALUE", value_parser = assignment)]
    pub parameters: Vec<(String, String)>,
    /// Give seeded values to a model's inputs that have no file
    #[arg(long, value_name = "SEED", num_args = 0..=1, require_equals = true, default_missing_value = "0")]
    pub random_inputs: Option<u64>,
    /// Run a model's float32 weights and activations as float16
    #[arg(long)]
    pub half: bool,
}

/// Which machine to simulate.
#[derive(Args)]
#[command(next_help_heading = "Target")]
pub struct TargetOptions {
    /// mk2, bow, c600, mk1, or a .toml file
    #[arg(long, value_name = "T", default_value = "mk2")]
    pub target: String,
    /// Use chips of N tiles
    #[arg(long, value_name = "N")]
    tiles: Option<NonZeroUsize>,
    /// Use N chips, joined by IPU-Links
    #[arg(long, value_name = "N")]
    ipus: Option<NonZeroUsize>,
}

impl TargetOptions {
    /// The target that the options describe.
    pub fn target(&self) -> Result<Target> {
        self.based_on(&self.target)
    }

    /// The same, with `name` in place of `--target`.
    pub fn based_on(&self, name: &str) -> Result<Target> {
        let mut target = files::read_target(name)?;
        target.tiles_per_ipu = self.tiles.map_or(target.tiles_per_ipu, NonZeroUsize::get);
        target.ipus = self.ipus.map_or(target.ipus, NonZeroUsize::get);
        target.validate()?;
        Ok(target)
    }
}

/// How to run.
#[derive(Args)]
#[command(next_help_heading = "Execution")]
pub struct ExecutionOptions {
    /// Host threads; results are the same for any number [default: one for each core]
    #[arg(long, value_name = "N")]
    threads: Option<NonZeroUsize>,
    /// Stop a run that takes more supersteps than this
    #[arg(long, value_name = "N", default_value_t = limits::SUPERSTEPS)]
    max_supersteps: u64,
    /// Add the run-time checks that cost time
    #[arg(long)]
    sanitize: bool,
    /// Seed every worker's generator
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    /// Skip the arithmetic that no cycle depends on, and write no outputs
    #[arg(long, conflicts_with = "sanitize")]
    pub timing_only: bool,
}

impl ExecutionOptions {
    /// How many of `points` a sweep runs at once, and the engine of each.
    pub fn divide(&self, points: usize) -> (usize, EngineOptions) {
        let threads = self.threads.map_or_else(crew::cores, NonZeroUsize::get);
        let at_once = threads.min(points).max(1);
        (at_once, self.engine().timing_only(!self.sanitize).threads(threads / at_once))
    }

    /// The same for the engine.
    pub fn engine(&self) -> EngineOptions {
        let options = EngineOptions::default().max_supersteps(self.max_supersteps).sanitize(self.sanitize);
        let options = options.seed(self.seed).timing_only(self.timing_only);
        match self.threads {
            Some(threads) => options.threads(threads.get()),
            None => options,
        }
    }
}

/// Splits `NAME=VALUE`.
pub fn assignment(text: &str) -> Result<(String, String), &'static str> {
    let (name, value) = text.split_once('=').ok_or("it needs a name, `=` and a value")?;
    Ok((name.to_owned(), value.to_owned()))
}

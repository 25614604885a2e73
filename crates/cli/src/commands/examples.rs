//! `ipusim examples`.

use std::path::PathBuf;

use clap::{Args, ValueHint};
use ipusim::Result;

use crate::{bundled, terminal};

pub const EXAMPLES: &str = "\
Examples:
  ipusim run example:dynamic_slice            run one, with no files at all
  ipusim examples dynamic_slice > mine.star   start your own program from it
  ipusim examples -o examples                 copy them all out";

#[derive(Args)]
pub struct Options {
    /// Print this example's source
    name: Option<String>,
    /// Write every example, and the files that they use, into DIR
    #[arg(short, long, value_name = "DIR", value_hint = ValueHint::DirPath, conflicts_with = "name")]
    output: Option<PathBuf>,
}

pub fn show(options: &Options) -> Result<()> {
    match (&options.name, &options.output) {
        (Some(name), _) => terminal::print(bundled::program(name.trim_start_matches(bundled::PREFIX))?),
        (_, Some(folder)) => bundled::unpack(folder),
        _ => {
            let rows = bundled::programs().map(|(name, text)| [name.to_owned(), first_sentence(text)]);
            terminal::print(terminal::table(rows, []) + "\nRun one with `ipusim run example:NAME`.\n")
        }
    }
}

/// The first sentence of the comment that an example opens with.
fn first_sentence(program: &str) -> String {
    let comment = program.lines().map_while(|line| line.strip_prefix("# ")).collect::<Vec<_>>().join(" ");
    comment.split_inclusive(". ").next().unwrap_or_default().trim_end().to_owned()
}

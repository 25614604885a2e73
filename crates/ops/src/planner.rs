//! Whose plan an op follows.

use std::str::FromStr;

use ipusim_core::{Code, Error, Result, text};
use ipusim_sim::choices;

choices! {
    /// Whose way of planning and lowering an op follows.
    #[derive(Default)]
    #[non_exhaustive]
    pub enum Planner {
        /// PopLibs', so that the cycles are those of a Poplar program.
        #[default]
        Poplibs = "poplibs",
        /// The quickest that ipusim can find on the same machine.
        Quickest = "quickest",
    }
}

impl FromStr for Planner {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        Self::from_name(name).ok_or_else(|| {
            Error::new(Code::UnknownName, format!("there is no planner `{name}`"))
                .help(text::suggest(name, Self::NAMES.iter().copied()))
        })
    }
}

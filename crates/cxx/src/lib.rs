//! Poplar C++ codelets, behind the same interface as those written in Rust.
//!
//! A source file goes through the host's GCC (`build`). Its debug information tells what classes it has
//! and what their fields are (`reflect`). Each basic block of its optimised code is priced in IPU
//! instructions, and made to add that price to a tally whenever it runs (`cycles`). Vertices run in child
//! processes, with every load and store checked, so that nothing they do can harm the simulator (`run`).

/// A regular expression that is compiled once.
macro_rules! regex {
    ($pattern:expr) => {{
        static REGEX: std::sync::LazyLock<regex::Regex> =
            std::sync::LazyLock::new(|| regex::Regex::new($pattern).expect("the pattern is sound"));
        &*REGEX
    }};
}

mod build;
mod cycles;
mod reflect;
mod run;

use std::{collections::BTreeMap, fmt, path::Path, sync::Arc};

use ipusim_core::{Code, Error, Result, text};
use ipusim_sim::codelet::Definition;

use crate::{build::Toolchain, reflect::lookup_key, run::Host};

/// Compiles a file of Poplar C++ codelets. `include` lists more folders to search for headers.
///
/// It needs GCC 12 or later: `g++`, or the program that `IPUSIM_CXX` names. Builds are cached by content,
/// in the user's cache folder or in `IPUSIM_CACHE_DIR`.
///
/// ```no_run
/// # use ipusim_cxx::add_codelets;
/// # use ipusim_sim::bench::Bench;
/// let codelets = add_codelets("codelets.cpp", &[])?;
/// let bench = Bench::new(codelets.get("Sum<float>")?);
/// let run = bench.connect("terms", vec![1.0_f32, 2.0]).output::<f32>("total", 1).run()?;
/// assert_eq!(run.values::<f32>("total"), [3.0]);
/// # Ok::<(), ipusim_core::Error>(())
/// ```
pub fn add_codelets(path: impl AsRef<Path>, include: &[&Path]) -> Result<CxxCodelets> {
    let host = Arc::new(Host::new(Toolchain::find()?));
    let mut codelets = CxxCodelets { host, classes: BTreeMap::new() };
    codelets.add(path, include)?;
    Ok(codelets)
}

/// The vertex classes of some C++ files, by name. [`add_codelets`] makes one.
pub struct CxxCodelets {
    host: Arc<Host>,
    /// A class that ipusim cannot run is refused only when it is asked for.
    classes: BTreeMap<String, Result<Definition>>,
}

impl CxxCodelets {
    /// Compiles another file. Its classes replace any of the same name.
    ///
    /// The files may call one another's functions, in whatever order they were added: a class is linked
    /// when it first runs.
    pub fn add(&mut self, path: impl AsRef<Path>, include: &[&Path]) -> Result<()> {
        let unit = self.host.add(path.as_ref(), include)?;
        for (number, class) in unit.classes.iter().enumerate() {
            self.classes.insert(lookup_key(&class.name), run::define(&self.host, &unit, number));
        }
        Ok(())
    }

    /// The class of this name, with its namespaces and template arguments: `ns::Scale<half, 4>`.
    pub fn get(&self, name: &str) -> Result<&Definition> {
        if let Some(class) = self.classes.get(name).or_else(|| self.classes.get(&lookup_key(name))) {
            return class.as_ref().map_err(Error::clone);
        }
        let error = Error::new(Code::UnknownName, format!("there is no codelet `{name}`"))
            .help(text::suggest(name, self.iter().map(Definition::name)));
        Err(match name.contains('<') {
            true => {
                error.note(format!("a template must be instantiated in its file: `template class {name};`"))
            }
            false => error,
        })
    }

    /// The classes that can run, in order of name.
    pub fn iter(&self) -> impl Iterator<Item = &Definition> {
        self.classes.values().flatten()
    }
}

impl fmt::Debug for CxxCodelets {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.iter().map(Definition::name)).finish()
    }
}

//! What stands behind `ipusim.Engine`.

use std::{
    collections::BTreeMap,
    mem,
    path::PathBuf,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use ipusim::{EngineOptions, Executable, Observer, Summary};
use ipusim_calls::Program;
use ipusim_cli::__internal::{Recipe, check_parameters};
use pyo3::{prelude::*, types::PyDict};

use crate::{
    arrays, background,
    failure::Outcome,
    inputs::{self, Given, Inputs},
    loaded::{Finished, Loaded, Written},
    profile::Profile,
    settings::Setup,
};

/// The package's `Options`.
#[derive(FromPyObject)]
pub struct Options {
    sanitize: bool,
    profile: bool,
    threads: Option<usize>,
    max_supersteps: Option<u64>,
    seed: u64,
    timing_only: bool,
}

impl From<Options> for EngineOptions {
    fn from(given: Options) -> Self {
        let options = Self::default().sanitize(given.sanitize).profile(given.profile);
        let options = options.seed(given.seed).timing_only(given.timing_only);
        let options = given.threads.into_iter().fold(options, Self::threads);
        given.max_supersteps.into_iter().fold(options, Self::max_supersteps)
    }
}

/// Gives a profile the text of the sources that its program was built from.
type AddSources = Arc<dyn Fn(ipusim::Profile) -> ipusim::Profile + Send + Sync>;

#[pyclass(frozen, module = "ipusim._native")]
pub struct Engine {
    /// A run that was abandoned keeps the lock until its step ends.
    loaded: Arc<Mutex<Loaded>>,
    add_sources: AddSources,
    /// The target and the memory, as JSON.
    #[pyo3(get)]
    summary: String,
}

impl Engine {
    /// Compiles `program`, whose inputs hold `held`.
    pub fn new(
        py: Python,
        program: Program,
        held: Inputs,
        options: Options,
        add_sources: AddSources,
    ) -> Outcome<Self> {
        let Program { graph, inputs, outputs, .. } = program;
        let executable = background::run(py, None, move |_| Executable::new(&graph))?;
        if let Err(overflow) = executable.check_fit() {
            let profile = Profile::deferred(move || Ok(add_sources(executable.profile())));
            return Err(profile.attached_to(py, overflow));
        }
        let loaded = background::run(py, None, move |_| {
            let mut loaded = Loaded::new(ipusim::Engine::load(executable, options.into())?, inputs, outputs);
            loaded.hold(held).map(|()| loaded)
        })?;
        let summary = json(&loaded.engine.summary());
        Ok(Self { loaded: Arc::new(Mutex::new(loaded)), add_sources, summary })
    }
}

#[pymethods]
impl Engine {
    /// Builds and compiles a Starlark program or an ONNX model.
    #[staticmethod]
    fn open(
        py: Python,
        path: PathBuf,
        setup: Setup,
        random_inputs: Option<u64>,
        half: bool,
        options: Options,
    ) -> Outcome<Self> {
        let (settings, held) = setup.settings()?;
        let offered = held.clone();
        let (recipe, mut program) = background::run(py, None, move |_| {
            let mut recipe = Recipe::open(&path, random_inputs)?;
            if half {
                recipe.halve()?;
            }
            for (name, given) in &offered {
                if let (Some(model), Given::Dense(array)) = (recipe.model_mut(), given) {
                    model.offer(name, array.shape(), |dtype| array.to(dtype));
                }
            }
            recipe.build(settings).map(|program| (recipe, program))
        })?;
        check_parameters(&program, &setup.parameters)?;
        let sources = recipe.into_sources(mem::take(&mut program.loaded));
        Self::new(py, program, held, options, Arc::new(sources))
    }

    fn hold(&self, py: Python, inputs: &Bound<PyDict>) -> Outcome<()> {
        let given = inputs::import(inputs)?;
        let loaded = Arc::clone(&self.loaded);
        background::run(py, None, move |_| lock(&loaded).hold(given))
    }

    /// Returns the outputs, the summary as JSON, and the profile.
    fn run<'py>(
        &self,
        inputs: &Bound<'py, PyDict>,
        sinks: BTreeMap<String, Py<PyAny>>,
        progress: Option<&Bound<PyAny>>,
    ) -> Outcome<(Bound<'py, PyDict>, String, Profile)> {
        let py = inputs.py();
        let given = inputs::import(inputs)?;
        let sinks = sinks.into_iter().map(|(name, sink)| (name, Arc::new(sink))).collect();
        let loaded = Arc::clone(&self.loaded);
        let (outcome, recorded) = background::run(py, progress, move |mut link| {
            let mut loaded = lock(&loaded);
            ipusim::__internal::ensure!(!link.should_stop(), Interrupted, "the caller has left");
            let feeds = loaded.feed(given)?;
            Ok((loaded.run(&link, &feeds, sinks)?, loaded.engine.deferred_profile()))
        })?;
        let add_sources = Arc::clone(&self.add_sources);
        let profile = Profile::deferred(move || recorded().map(&*add_sources));
        let Finished { summary, outputs } = match outcome {
            Ok(finished) => finished,
            Err(error) => return Err(profile.attached_to(py, error)),
        };
        let arrays = PyDict::new(py);
        for (name, written) in outputs {
            arrays.set_item(name, export(py, written)?)?;
        }
        Ok((arrays, json(&summary), profile))
    }
}

fn lock(loaded: &Mutex<Loaded>) -> MutexGuard<'_, Loaded> {
    loaded.lock().unwrap_or_else(PoisonError::into_inner)
}

fn json(summary: &Summary) -> String {
    serde_json::to_string(summary).expect("every key is a string")
}

fn export(py: Python<'_>, written: Written) -> PyResult<Bound<'_, PyAny>> {
    match written {
        Written::Dense { array, int64: false } => arrays::export(py, array),
        Written::Dense { array, int64: true } => {
            arrays::export(py, array)?.call_method1("astype", ("int64",))
        }
        Written::Sparse(matrix) => arrays::export_sparse(py, &matrix),
    }
}

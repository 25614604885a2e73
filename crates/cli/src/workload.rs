//! The path that programs and models share: build, compile, feed, run and save.

use std::{collections::BTreeMap, panic, path::Path, thread};

use ipusim::{Code, Engine, EngineOptions, Error, Executable, Library, Profile, Result, Target};
use ipusim_core::{file::Drafts, text};
use ipusim_script::{Input, Output, Program, Settings, Source, limits::SOURCE_BYTES};
use tempfile::TempDir;

use crate::{
    arguments::ProgramOptions,
    bindings::{self, Bindings},
    bundled,
    files::{self, matrix_market, npy},
    guard,
    model::ModelSource,
};

/// A program with its input files, which can be built for any target and parameters.
pub struct Workload<'a> {
    library: &'a Library,
    bindings: Bindings,
    recipe: Recipe,
    /// Holds the files that a bundled example refers to.
    _unpacked: Option<TempDir>,
}

/// What a graph is built from.
enum Recipe {
    Script(Source),
    Model(ModelSource),
}

impl<'a> Workload<'a> {
    /// Reads the program, and opens its inputs.
    pub fn open(options: &ProgramOptions, library: &'a Library) -> Result<Self> {
        let name = options.program.to_string_lossy();
        let (recipe, _unpacked) = match name.strip_prefix(bundled::PREFIX) {
            Some(example) => {
                unpack_example(example).map(|(source, folder)| (Recipe::Script(source), Some(folder)))?
            }
            None if ModelSource::is_at(&options.program) => {
                (Recipe::Model(ModelSource::open(options)?), None)
            }
            None => {
                (Recipe::Script(Source::new(name, files::read_text(&options.program, SOURCE_BYTES)?)), None)
            }
        };
        if options.random_inputs.is_some() && matches!(recipe, Recipe::Script(_)) {
            return Err(Error::new(Code::InvalidArgument, "`--random-inputs` is for ONNX models")
                .help("in a program, give each input a `default = random()`"));
        }
        Ok(Self { library, bindings: Bindings::open(&options.inputs)?, recipe, _unpacked })
    }

    /// Builds the graph.
    pub fn build(&self, target: Target, parameters: BTreeMap<String, String>) -> Result<Program> {
        let program = match &self.recipe {
            Recipe::Script(source) => self.evaluate(source, target, parameters)?,
            Recipe::Model(model) => model.build(target, &parameters, &self.bindings)?,
        };
        self.bindings.check(&program.inputs)?;
        Ok(program)
    }

    fn evaluate(
        &self,
        source: &Source,
        target: Target,
        parameters: BTreeMap<String, String>,
    ) -> Result<Program> {
        let headers = self
            .bindings
            .dense
            .iter()
            .map(|(name, file)| (name.clone(), (file.dtype(), file.shape().to_vec())));
        let settings = Settings {
            target,
            library: self.library.clone(),
            parameters,
            dense: headers.collect(),
            sparse: self.bindings.sparse.clone(),
        };
        guard::with_caps(|| ipusim_script::build(source, settings))
    }

    /// Compiles `program`. If it does not fit, its memory is saved as a `profile`, if one is wanted.
    pub fn compile(&self, program: &Program, profile: Option<&Path>) -> Result<Executable> {
        let executable = Executable::new(&program.graph)?;
        let Err(overflow) = executable.check_fit() else { return Ok(executable) };
        Err(match profile.map(|path| (path, self.save_profile(executable.profile(), path))) {
            None => overflow,
            Some((path, Ok(()))) => overflow.note(format!("`ipusim report {}` shows more", path.display())),
            Some((_, Err(unsaved))) => overflow.note(unsaved.message()),
        })
    }

    /// Saves `profile` with the program's text as it was built, which a bundled example has in no file.
    pub fn save_profile(&self, mut profile: Profile, path: &Path) -> Result<()> {
        let _span = tracing::info_span!("save profile").entered();
        if let Recipe::Script(source) = &self.recipe {
            profile.add_source(&source.name, &source.text);
        }
        profile.save(path)
    }

    /// Compiles `program` as [`compile`](Self::compile) does, and writes its inputs to the engine.
    pub fn load(&self, program: &Program, options: EngineOptions, profile: Option<&Path>) -> Result<Engine> {
        let inputs: Vec<_> = bindings::dense(&program.inputs).collect();
        // Files are read while the compiler works. Default data can be of any size, so it waits to see a fit.
        let (engine, arrays) = thread::scope(|scope| {
            let reader = scope
                .spawn(|| inputs.iter().map(|input| self.bindings.read(input)).collect::<Result<Vec<_>>>());
            let load = |executable| Engine::load(executable, options.profile(profile.is_some()));
            let engine = self.compile(program, profile).and_then(load);
            (engine, reader.join().unwrap_or_else(|payload| panic::resume_unwind(payload)))
        });
        let (arrays, mut engine) = (arrays?, engine?);
        let _span = tracing::info_span!("write inputs").entered();
        let alternative = match self.recipe {
            Recipe::Script(_) => "give it a `default = random()`",
            Recipe::Model(_) => "use `--random-inputs`",
        };
        for (input, array) in inputs.into_iter().zip(arrays) {
            let array = match (array, &input.default) {
                (Some(array), _) => Ok(array),
                (None, Some(default)) => default.array(input.dtype, &input.shape),
                (None, None) => Err(Error::new(Code::Unconnected, "it has no data")
                    .help(format!("bind a file with `-i {}=FILE.npy`, or {alternative}", input.name))),
            };
            engine.write(&input.name, array.map_err(|error| bindings::about(input, error))?)?;
        }
        for input in &program.inputs {
            if let Input::Sparse { write, .. } = input {
                write(&mut engine)?;
            }
        }
        Ok(engine)
    }
}

/// Checks that the program asked for every parameter that `--set` gave it.
pub fn check_parameters(program: &Program, given: &[(String, String)]) -> Result<()> {
    match given.iter().find(|(name, _)| !program.parameters.contains(name)) {
        Some((stray, _)) => {
            Err(Error::new(Code::UnknownName, format!("the program has no parameter `{stray}`"))
                .help(text::suggest(stray, program.parameters.iter().map(String::as_str))))
        }
        None => Ok(()),
    }
}

fn unpack_example(name: &str) -> Result<(Source, TempDir)> {
    let text = bundled::program(name)?;
    let unpacked = tempfile::tempdir().map_err(|cause| files::bad_file(&std::env::temp_dir(), cause))?;
    bundled::unpack(unpacked.path())?;
    let folder = unpacked.path().join(Source::new(name, "").folder);
    Ok((Source { folder, ..Source::new(format!("{}{name}", bundled::PREFIX), text) }, unpacked))
}

/// Writes a file in `folder` for each output: all of them, or none.
pub fn save_outputs(outputs: &[Output], engine: &Engine, folder: &Path) -> Result<()> {
    let _span = tracing::info_span!("save outputs").entered();
    files::make_folder(folder)?;
    let mut drafts = Drafts::default();
    outputs.iter().try_for_each(|output| match output {
        Output::Dense { name, int64 } => {
            let array = engine.read(name)?;
            drafts.write(&folder.join(files::file_name(name, "npy")), |file| npy::write(file, &array, *int64))
        }
        Output::Sparse { name, read } => {
            let matrix = read(engine)?;
            drafts.write(&folder.join(files::file_name(name, "mtx")), |file| {
                matrix_market::write(file, &matrix)
            })
        }
    })?;
    drafts.commit()
}

//! The files that `-i` binds to inputs.

use std::{collections::BTreeMap, path::Path, sync::Arc};

use ipusim::{Array, Code, Error, Result, SparseMatrix};
use ipusim_core::{ensure, text};
use ipusim_script::{DenseInput, Input};

use crate::files::{matrix_market, npy::NpyFile};

/// Files by input name. Building needs only an array's header, but a sparse matrix's whole pattern.
#[derive(Default)]
pub struct Bindings {
    pub dense: BTreeMap<String, NpyFile>,
    pub sparse: BTreeMap<String, Arc<SparseMatrix>>,
}

impl Bindings {
    /// Opens each `(name, path)`.
    pub fn open(files: &[(String, String)]) -> Result<Self> {
        let _span = tracing::info_span!("open inputs").entered();
        let mut bindings = Self::default();
        for (name, path) in files {
            ensure!(
                bindings.names().all(|bound| bound != name),
                InvalidArgument,
                "input `{name}` is bound twice"
            );
            let path = Path::new(path);
            if path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("mtx")) {
                bindings.sparse.insert(name.clone(), matrix_market::read(path)?.into());
            } else {
                bindings.dense.insert(name.clone(), NpyFile::open(path)?);
            }
        }
        Ok(bindings)
    }

    fn names(&self) -> impl Iterator<Item = &String> {
        self.dense.keys().chain(self.sparse.keys())
    }

    /// Checks that every file has an input, and is of a type that suits it.
    pub fn check(&self, inputs: &[Input]) -> Result<()> {
        if let Some(stray) = self.names().find(|&name| inputs.iter().all(|input| input.name() != name)) {
            return Err(Error::new(Code::UnknownName, format!("the program has no input `{stray}`"))
                .help(text::suggest(stray, inputs.iter().map(Input::name))));
        }
        dense(inputs).try_for_each(|input| {
            let file = self.dense.get(&input.name);
            file.map_or(Ok(()), |file| file.check_dtype(input.dtype).map_err(|error| about(input, error)))
        })
    }

    /// The data of the input's file, if it has one.
    pub fn read(&self, input: &DenseInput) -> Result<Option<Array>> {
        self.dense
            .get(&input.name)
            .map(|file| file.read(input.dtype).map_err(|error| about(input, error)))
            .transpose()
    }
}

/// The dense ones of `inputs`.
pub fn dense(inputs: &[Input]) -> impl Iterator<Item = &DenseInput> {
    inputs.iter().filter_map(|input| if let Input::Dense(input) = input { Some(input) } else { None })
}

/// Says which input `error` is about.
pub fn about(input: &DenseInput, error: Error) -> Error {
    error.context(format!("input `{}`", input.name)).label(input.location.clone(), "")
}

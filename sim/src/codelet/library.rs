//! Codelets by name.

use std::collections::BTreeMap;

use ipusim_core::{Code, Error, Result, text};

use super::{Codelet, Definition};

/// Codelets by name, for programs that name them in text.
#[derive(Clone, Debug, Default)]
pub struct Library {
    definitions: BTreeMap<String, Definition>,
}

impl Library {
    /// A library with no codelets.
    pub fn new() -> Self {
        Self::default()
    }

    /// The library with `C` added.
    #[must_use]
    pub fn with<C: Codelet>(mut self) -> Self {
        self.insert(C::definition());
        self
    }

    /// Adds a codelet. It replaces any of the same name.
    pub fn insert(&mut self, definition: Definition) {
        self.definitions.insert(without_spaces(definition.name()), definition);
    }

    /// The codelet of this name. Spaces, as between template arguments, do not matter.
    pub fn get(&self, name: &str) -> Result<&Definition> {
        self.definitions.get(name).or_else(|| self.definitions.get(&without_spaces(name))).ok_or_else(|| {
            Error::new(Code::UnknownName, format!("there is no codelet `{name}`"))
                .help(text::suggest(name, self.iter().map(Definition::name)))
        })
    }

    /// The codelets, in order of name.
    pub fn iter(&self) -> impl Iterator<Item = &Definition> {
        self.definitions.values()
    }
}

impl Extend<Definition> for Library {
    fn extend<I: IntoIterator<Item = Definition>>(&mut self, definitions: I) {
        definitions.into_iter().for_each(|definition| self.insert(definition));
    }
}

fn without_spaces(name: &str) -> String {
    name.replace(' ', "")
}

//! Where things came from, for errors and profiles.

use std::{fmt, sync::Arc};

use serde::{Deserialize, Serialize};

/// A place in a user's source. It prints as `file:line`.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Location {
    /// The file, as the user named it.
    pub file: Arc<str>,
    /// The line, from 1; 0 in a file that has no lines, such as a model.
    pub line: u32,
    /// The column, from 1; 0 if unknown.
    pub column: u32,
}

impl Location {
    /// A place in `file`.
    pub fn new(file: impl Into<Arc<str>>, line: u32, column: u32) -> Self {
        Self { file: file.into(), line, column }
    }

    /// The place of the call, through any `#[track_caller]` functions.
    #[track_caller]
    pub fn caller() -> Self {
        let caller = std::panic::Location::caller();
        Self::new(caller.file(), caller.line(), caller.column())
    }
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.line {
            0 => write!(f, "{}", self.file),
            line => write!(f, "{}:{line}", self.file),
        }
    }
}

/// What made a variable, a vertex or a step.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Origin {
    /// The call that the user made, such as `matmul` or `copy`.
    pub op: Arc<str>,
    /// The enclosing scopes, joined by `/`, or the node of a model. It may be empty.
    pub scope: Arc<str>,
    /// Where the call stands.
    pub location: Location,
}

impl Origin {
    /// The origin of whatever `op` makes.
    pub fn new(op: impl Into<Arc<str>>, scope: impl Into<Arc<str>>, location: Location) -> Self {
        Self { op: op.into(), scope: scope.into(), location }
    }
}

/// Prints the source line, and the scope if there is one.
impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &*self.scope {
            "" => write!(f, "{}", self.location),
            scope => write!(f, "{} ({scope})", self.location),
        }
    }
}

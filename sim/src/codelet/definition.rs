//! A codelet with its Rust or C++ type erased.

use std::{fmt, sync::Arc};

use ipusim_core::{DType, Result};
use serde::{Deserialize, Serialize};

use super::{Cost, Frame, Role, image::Linker, panics};
use crate::floats;

/// How a vertex occupies its tile.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Kind {
    /// One worker. A tile runs several of these side by side.
    Worker,
    /// Every worker, each on its own part.
    MultiWorker,
    /// The supervisor, which starts workers as it sees fit.
    Supervisor,
}

/// A field of a codelet.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Field {
    /// The name that programs use.
    pub name: String,
    /// What it means. It may be empty.
    pub doc: String,
    /// What it is given.
    pub role: Role,
}

impl Field {
    /// Added to the name of a field of 8-bit floats, it gives that of the field which takes their format and scale.
    pub const METADATA: &str = "_metadata";

    /// Whether it takes the metadata of `other`.
    pub fn describes(&self, other: &Self) -> bool {
        self.name.strip_suffix(Self::METADATA) == Some(&other.name)
    }
}

/// The code of a codelet. It is called from several threads at once.
pub trait Kernel: Send + Sync + 'static {
    /// Runs a vertex, or the one worker of it that the frame names.
    fn run(&self, frame: &mut Frame<'_, '_>) -> Result<Cost>;
}

impl<F: Fn(&mut Frame<'_, '_>) -> Result<Cost> + Send + Sync + 'static> Kernel for F {
    #[inline]
    fn run(&self, frame: &mut Frame<'_, '_>) -> Result<Cost> {
        self(frame)
    }
}

/// A codelet for one choice of its type parameters.
pub struct Variant {
    types: Vec<DType>,
    fields: Vec<Field>,
    body: Body,
    timed_by: Option<Vec<usize>>,
}

enum Body {
    Kernel(Box<dyn Kernel>),
    Routine(Box<dyn Linker>),
}

impl Variant {
    /// A variant whose `kernel` takes `fields` in order.
    pub fn new(types: Vec<DType>, fields: Vec<Field>, kernel: impl Kernel) -> Self {
        Self { types, fields, body: Body::Kernel(Box::new(kernel)), timed_by: None }
    }

    /// A variant that lives in its tile's image.
    pub fn linked(fields: Vec<Field>, linker: impl Linker) -> Self {
        Self { types: Vec::new(), fields, body: Body::Routine(Box::new(linker)), timed_by: None }
    }

    /// Promises that its cost depends on the values of no tensors but those of these fields.
    pub fn timed_by(self, fields: Vec<usize>) -> Self {
        Self { timed_by: Some(fields), ..self }
    }

    /// Whether the values in `field` may decide its cost.
    pub fn is_timed_by(&self, field: usize) -> bool {
        self.timed_by.as_ref().is_none_or(|fields| fields.contains(&field))
    }

    /// Whether it can give its cost without its values.
    #[inline]
    pub fn can_skip_values(&self) -> bool {
        self.timed_by.is_some()
    }

    /// Whether a vertex costs the same every time.
    pub fn has_fixed_cost(&self) -> bool {
        self.timed_by.as_ref().is_some_and(Vec::is_empty)
    }

    /// What makes its routine, if it has one in place of a kernel.
    pub fn linker(&self) -> Option<&dyn Linker> {
        match &self.body {
            Body::Kernel(_) => None,
            Body::Routine(linker) => Some(&**linker),
        }
    }

    /// The type arguments.
    pub fn types(&self) -> &[DType] {
        &self.types
    }

    /// The fields, in order.
    pub fn fields(&self) -> &[Field] {
        &self.fields
    }

    /// Runs the kernel, which it must have. A panic becomes an error.
    #[inline(always)]
    pub fn run(&self, mut frame: Frame<'_, '_>) -> Result<Cost> {
        let Body::Kernel(kernel) = &self.body else { panic!("a routine runs only in a tile's image") };
        if floats::controls().has_traps() {
            return floats::watch(&self.fields, frame, |frame| panics::contain(|| kernel.run(frame)));
        }
        panics::contain(|| kernel.run(&mut frame))
    }
}

/// A codelet, whatever it was written in. Clones are cheap.
#[derive(Clone)]
pub struct Definition(Arc<Parts>);

struct Parts {
    name: String,
    doc: String,
    kind: Kind,
    variants: Vec<Variant>,
    apart: Vec<(usize, usize)>,
}

impl Definition {
    /// The name that programs use.
    pub fn name(&self) -> &str {
        &self.0.name
    }

    /// What it does, in a sentence or two.
    pub fn doc(&self) -> &str {
        &self.0.doc
    }
}

// For the simulator's own crates; no part of the stable API.
#[doc(hidden)]
impl Definition {
    /// There must be a variant, and all must have the same field names. `apart` holds pairs of field numbers
    /// that may not share a memory element.
    pub fn new(
        name: &str,
        doc: &str,
        kind: Kind,
        variants: Vec<Variant>,
        apart: Vec<(usize, usize)>,
    ) -> Self {
        assert!(!variants.is_empty(), "codelet `{name}` has no variant");
        Self(Arc::new(Parts { name: name.to_owned(), doc: doc.to_owned(), kind, variants, apart }))
    }

    #[inline]
    pub fn kind(&self) -> Kind {
        self.0.kind
    }

    #[inline]
    pub fn variants(&self) -> &[Variant] {
        &self.0.variants
    }

    pub fn apart(&self) -> &[(usize, usize)] {
        &self.0.apart
    }

    /// The name with a variant's type arguments, such as `Cast<float16, float32>`.
    pub fn variant_name(&self, variant: usize) -> String {
        let types: Vec<_> = self.variants()[variant].types.iter().map(|dtype| dtype.name()).collect();
        if types.is_empty() {
            self.name().to_owned()
        } else {
            format!("{}<{}>", self.name(), types.join(", "))
        }
    }
}

/// Definitions are equal if they are clones of one another.
impl PartialEq for Definition {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl fmt::Debug for Definition {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Definition").field(&self.name()).finish()
    }
}

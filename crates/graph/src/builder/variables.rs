//! Variables, constants, and the streams to and from the host.

use std::ops::Range;

use ipusim_core::{Array, Code, DType, Error, Result, element_count, ensure, limits};

use super::{Action, Graph, OriginId, mapping::Mapping};
use crate::Tensor;

#[derive(Debug)]
pub(crate) struct Variable {
    pub name: String,
    pub dtype: DType,
    pub shape: Vec<usize>,
    pub kind: VariableKind,
    pub origin: OriginId,
    /// The loop or branch that it was made in.
    pub region: Option<usize>,
    /// Where to put it if nothing else does.
    pub default_tiles: Range<usize>,
    pub mapping: Mapping,
}

#[derive(Debug)]
pub(crate) enum VariableKind {
    /// Written by a host stream.
    Input,
    Constant(Array),
    /// A user's. It keeps its value from run to run, unless each run overwrites it before reading it.
    Declared,
    /// An op's. It is undefined until it is written.
    Temporary,
}

impl Variable {
    pub fn len(&self) -> usize {
        self.shape.iter().product()
    }

    /// Whether its first user may choose its layout.
    pub fn awaits_layout(&self) -> bool {
        matches!(self.kind, VariableKind::Input | VariableKind::Constant(_)) && self.mapping.is_blank()
    }
}

impl Graph {
    /// Streams the host's array called `name` to the device at this point. Unless it is mapped, it gets the
    /// layout that the first op to use it wants.
    #[track_caller]
    pub fn input(&mut self, name: &str, dtype: DType, shape: &[usize]) -> Result<Tensor> {
        self.attributed("input", |graph| {
            graph.claim_name("input", name)?;
            let tensor = graph.add_variable(name, dtype, shape, VariableKind::Input)?;
            graph.append(Action::StreamIn { name: name.to_owned(), tensor: tensor.clone() })?;
            Ok(tensor)
        })
    }

    /// Space on the device, which must be mapped before the graph is compiled.
    ///
    /// If a run can read it before overwriting all of it, it keeps its value from one run to the next.
    #[track_caller]
    pub fn variable(&mut self, name: &str, dtype: DType, shape: &[usize]) -> Result<Tensor> {
        self.attributed("variable", |graph| graph.add_variable(name, dtype, shape, VariableKind::Declared))
    }

    /// Read-only data that is loaded with the program. It is placed as an input is.
    #[track_caller]
    pub fn constant(&mut self, values: impl Into<Array>) -> Result<Tensor> {
        self.named_constant("constant", values)
    }

    /// A constant with a name for errors and profiles.
    #[track_caller]
    pub fn named_constant(&mut self, name: &str, values: impl Into<Array>) -> Result<Tensor> {
        let values = values.into();
        self.attributed("constant", |graph| {
            graph.add_variable(name, values.dtype(), values.shape(), VariableKind::Constant(values.clone()))
        })
    }

    /// Streams the value of `tensor` at this point to the host, as `name`. It may not be in a loop or a branch.
    #[track_caller]
    pub fn output(&mut self, name: &str, tensor: &Tensor) -> Result<()> {
        self.attributed("output", |graph| {
            graph.check_streamable(tensor)?;
            if graph.region.is_some() {
                return Err(Error::new(
                    Code::InvalidArgument,
                    format!("output `{name}` is in a loop or a branch"),
                )
                .help("`copy` the value to a variable, and output that afterwards"));
            }
            graph.claim_name("output", name)?;
            graph.append(Action::StreamOut { name: name.to_owned(), tensor: tensor.clone() })
        })
    }

    /// Prints the value of `tensor` each time the run comes to this point.
    #[track_caller]
    pub fn print_tensor(&mut self, label: &str, tensor: &Tensor) -> Result<()> {
        self.attributed("print_tensor", |graph| {
            graph.check_streamable(tensor)?;
            graph.append(Action::Print { label: label.to_owned(), tensor: tensor.clone() })
        })
    }

    pub(super) fn add_variable(
        &mut self,
        name: &str,
        dtype: DType,
        shape: &[usize],
        kind: VariableKind,
    ) -> Result<Tensor> {
        element_count(shape)?;
        let id = self.variables.len();
        ensure!(id < limits::VARIABLES, Limit, "the graph has more than {} variables", limits::VARIABLES);
        self.variables.push(Variable {
            name: name.to_owned(),
            dtype,
            shape: shape.to_vec(),
            kind,
            origin: self.origin(),
            region: self.region,
            default_tiles: self.tiles(),
            mapping: Mapping::default(),
        });
        Ok(self.whole(id))
    }

    /// The view of all of a variable.
    pub(crate) fn whole(&self, id: usize) -> Tensor {
        Tensor::whole(self.id, id, self.variables[id].dtype, &self.variables[id].shape)
    }

    /// A broadcast can be far larger on the host than it is on the tiles.
    fn check_streamable(&self, tensor: &Tensor) -> Result<()> {
        let most = limits::STREAM_BYTES.max(self.target.tiles() * self.target.tile_bytes);
        let bytes = tensor.len() * tensor.dtype().size();
        ensure!(bytes <= most, Limit, "the array would take {bytes} bytes on the host; the limit is {most}");
        self.check_own(tensor)
    }

    pub(super) fn check_writable(&self, tensor: &Tensor) -> Result<()> {
        self.check_own(tensor)?;
        let mut variables = tensor.variables().map(|id| &self.variables[id]);
        match variables.find(|variable| matches!(variable.kind, VariableKind::Constant(_))) {
            None => Ok(()),
            Some(constant) => Err(Error::new(Code::InvalidArgument, "a constant cannot be written")
                .at(&self.origins[self.origin()], "it is written here")
                .at(&self.origins[constant.origin], "and made here")
                .help("`copy` it to a `clone` of itself, and write that")),
        }
    }

    fn claim_name(&mut self, what: &'static str, name: &str) -> Result<()> {
        let earlier = self.stream_names.insert((what, name.to_owned()), self.origin());
        earlier.map_or(Ok(()), |earlier| {
            Err(Error::new(Code::InvalidArgument, format!("there is an {what} called `{name}` already"))
                .at(&self.origins[self.origin()], "")
                .at(&self.origins[earlier], "the first one"))
        })
    }
}

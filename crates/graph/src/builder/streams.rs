//! Data to and from the host.

use std::collections::BTreeMap;

use ipusim_core::{Code, DType, Error, Result, element_count, ensure, limits};
use ipusim_sim::executable::HostPort;

use super::{Action, Graph, Origins, VariableKind};
use crate::Tensor;

impl Graph {
    /// Streams the host's array called `name` to the device at this point. Unless it is mapped, it gets the
    /// layout that the first op to use it wants.
    #[track_caller]
    pub fn input(&mut self, name: &str, dtype: DType, shape: &[usize]) -> Result<Tensor> {
        self.attributed("input", |graph| graph.receive(name, graph.port(dtype, shape, false)))
    }

    /// Takes the next item of the host's stream `name`, each time that the run comes to this point. Past the
    /// last item, the run stops with `end-of-stream`. The item is placed as an input is.
    ///
    /// Several calls may read one stream, and then share its items out in the order that they run.
    #[track_caller]
    pub fn read_stream(&mut self, name: &str, dtype: DType, shape: &[usize]) -> Result<Tensor> {
        self.attributed("read_stream", |graph| graph.receive(name, graph.port(dtype, shape, true)))
    }

    /// As [`Graph::read_stream`], straight into a view that is there already.
    #[track_caller]
    pub fn read_stream_into(&mut self, name: &str, destination: &Tensor) -> Result<()> {
        self.attributed("read_stream_into", |graph| {
            graph.check_destination(destination, &format!("stream `{name}`"))?;
            let port = graph.port(destination.dtype(), destination.shape(), true);
            claim(&mut graph.ports.inputs, "input", name, &port, &graph.origins)?;
            graph.append(Action::StreamIn { name: name.to_owned(), tensor: destination.clone() })
        })
    }

    /// Streams the value of `tensor` at this point to the host, as `name`. It may not be in a loop or a branch.
    #[track_caller]
    pub fn output(&mut self, name: &str, tensor: &Tensor) -> Result<()> {
        self.attributed("output", |graph| {
            if graph.is_conditional() {
                return Err(output_is_conditional(name));
            }
            graph.send(name, graph.port(tensor.dtype(), tensor.shape(), false), tensor)
        })
    }

    /// Appends the value of `tensor` to the host's stream `name`, each time that the run comes to this point.
    /// Several calls may write one stream.
    #[track_caller]
    pub fn write_stream(&mut self, name: &str, tensor: &Tensor) -> Result<()> {
        self.attributed("write_stream", |graph| {
            graph.send(name, graph.port(tensor.dtype(), tensor.shape(), true), tensor)
        })
    }

    /// Prints the value of `tensor` each time the run comes to this point.
    #[track_caller]
    pub fn print_tensor(&mut self, label: &str, tensor: &Tensor) -> Result<()> {
        self.attributed("print_tensor", |graph| {
            graph.check_streamable(tensor)?;
            let label = match tensor.scale() {
                0 => label.to_owned(),
                scale => format!("{label} (in units of 2^{scale})"),
            };
            graph.append(Action::Print { label, tensor: tensor.clone() })
        })
    }

    fn port(&self, dtype: DType, shape: &[usize], is_stream: bool) -> HostPort {
        HostPort { dtype, shape: shape.to_vec(), is_stream, origin: self.origin() }
    }

    fn receive(&mut self, name: &str, port: HostPort) -> Result<Tensor> {
        claim(&mut self.ports.inputs, "input", name, &port, &self.origins)?;
        let tensor = self.add_variable(name, port.dtype, &port.shape, VariableKind::Input)?;
        self.append(Action::StreamIn { name: name.to_owned(), tensor: tensor.clone() })?;
        Ok(tensor)
    }

    fn send(&mut self, name: &str, port: HostPort, tensor: &Tensor) -> Result<()> {
        self.check_streamable(tensor)?;
        if port.is_stream {
            // The items together have one more dimension, which must be within the limit too.
            element_count(&[&[1], tensor.shape()].concat())?;
        }
        claim(&mut self.ports.outputs, "output", name, &port, &self.origins)?;
        self.append(Action::StreamOut { name: name.to_owned(), tensor: tensor.clone() })
    }

    /// Checks that what `writer` brings from the host can go to `destination`.
    pub(super) fn check_destination(&self, destination: &Tensor, writer: &str) -> Result<()> {
        self.check_writable(destination)?;
        if destination.has_repeats() {
            return Err(Error::new(Code::Race, format!("{writer} would write elements more than once"))
                .help("a destination cannot be a broadcast, or name an element twice"));
        }
        Ok(())
    }

    /// A broadcast can be far larger on the host than it is on the tiles.
    pub(super) fn check_streamable(&self, tensor: &Tensor) -> Result<()> {
        let most = limits::STREAM_BYTES.max(self.target.tiles() * self.target.tile_bytes);
        let bytes = tensor.len() * tensor.dtype().size();
        ensure!(bytes <= most, Limit, "the array would take {bytes} bytes on the host; the limit is {most}");
        self.check_own(tensor)
    }
}

/// Gives `name` to `port`. Only streams can share a name, and their items must be alike.
fn claim(
    ports: &mut BTreeMap<String, HostPort>,
    what: &str,
    name: &str,
    port: &HostPort,
    origins: &Origins,
) -> Result<()> {
    let Some(first) = ports.get(name) else {
        ports.insert(name.to_owned(), port.clone());
        return Ok(());
    };
    let error = if !(first.is_stream && port.is_stream) {
        Error::new(Code::InvalidArgument, format!("there is an {what} called `{name}` already"))
            .help("give each its own name")
    } else if first.dtype != port.dtype {
        let message = format!("the items of stream `{name}` are {}, not {}", first.dtype, port.dtype);
        Error::new(Code::TypeMismatch, message)
    } else if first.shape != port.shape {
        let message =
            format!("the items of stream `{name}` have shape {:?}, not {:?}", first.shape, port.shape);
        Error::new(Code::ShapeMismatch, message)
    } else {
        return Ok(());
    };
    Err(error.at(&origins[port.origin], "").at(&origins[first.origin], "the first one"))
}

pub(crate) fn output_is_conditional(name: &str) -> Error {
    Error::new(Code::InvalidArgument, format!("output `{name}` is in a loop or a branch"))
        .help("use `write_stream`, or `copy` the value to a variable and output that afterwards")
}

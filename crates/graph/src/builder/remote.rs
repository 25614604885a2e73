//! Streaming memory.

use ipusim_core::{Code, DType, Error, Result, element_count, ensure, text};
use ipusim_sim::executable;

use super::{Action, Graph, VariableKind};
use crate::Tensor;

/// A handle to rows in the streaming memory beside the chips. [`Graph::remote_buffer`] makes one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RemoteBuffer {
    graph: u64,
    index: usize,
}

impl Graph {
    /// Room for so many `rows` of one `shape`, off the tiles. They are zero at first, and last from run to run.
    ///
    /// ```
    /// # use ipusim_core::{Array, DType};
    /// # use ipusim_graph::Graph;
    /// let mut graph = Graph::default();
    /// let table = graph.remote_buffer("table", DType::Float32, 1_000_000, &[4096])?;
    /// let wanted = graph.input("wanted", DType::Uint32, &[8])?;
    /// assert_eq!(graph.remote_load(table, &wanted)?.shape(), [8, 4096]);
    /// # Ok::<(), ipusim_core::Error>(())
    /// ```
    #[track_caller]
    pub fn remote_buffer(
        &mut self,
        name: &str,
        dtype: DType,
        rows: usize,
        shape: &[usize],
    ) -> Result<RemoteBuffer> {
        self.attributed("remote_buffer", |graph| {
            element_count(shape)?;
            let is_new = graph.remote_buffers.iter().all(|other| other.name != name);
            ensure!(is_new, InvalidArgument, "there is a remote buffer called `{name}` already");
            let buffer =
                executable::RemoteBuffer { name: name.to_owned(), dtype, rows, shape: shape.to_vec() };

            let buffers = graph.remote_buffers.iter().chain([&buffer]);
            let sizes = buffers.map(|it| (it.rows as u64).saturating_mul(it.row_bytes() as u64));
            let needed = sizes.fold(0, u64::saturating_add);
            let room = (graph.target.remote_gib as u64 * graph.target.ipus as u64).saturating_mul(1 << 30);
            if needed > room {
                let [needed, room] = [needed, room].map(text::bytes);
                let message =
                    format!("remote buffers need {needed} with `{name}`, and streaming memory has {room}");
                return Err(Error::new(Code::OutOfMemory, message).help("raise the target's `remote_gib`"));
            }
            graph.remote_buffers.push(buffer);
            Ok(RemoteBuffer { graph: graph.id, index: graph.remote_buffers.len() - 1 })
        })
    }

    /// Stores `data` in the row that the scalar `rows` names. If that is a tensor of several, `data` has its
    /// shape and then a row's. A row that the buffer lacks stops the run with `index-out-of-range`.
    #[track_caller]
    pub fn remote_store(&mut self, buffer: RemoteBuffer, rows: &Tensor, data: &Tensor) -> Result<()> {
        self.attributed("remote_store", |graph| {
            graph.check_streamable(data)?;
            graph.transfer(buffer, rows, data, true)
        })
    }

    /// A new tensor with those rows, as [`Graph::remote_store`] would take them. It is placed as an input is.
    #[track_caller]
    pub fn remote_load(&mut self, buffer: RemoteBuffer, rows: &Tensor) -> Result<Tensor> {
        self.attributed("remote_load", |graph| {
            let executable::RemoteBuffer { name, dtype, shape, .. } = graph.described(buffer)?.clone();
            let data =
                graph.add_variable(&name, dtype, &[rows.shape(), &shape].concat(), VariableKind::Input)?;
            graph.transfer(buffer, rows, &data, false).map(|()| data)
        })
    }

    /// As [`Graph::remote_load`], straight into a view that is there already.
    #[track_caller]
    pub fn remote_load_into(
        &mut self,
        buffer: RemoteBuffer,
        rows: &Tensor,
        destination: &Tensor,
    ) -> Result<()> {
        self.attributed("remote_load_into", |graph| {
            graph.check_destination(destination, "a remote load")?;
            graph.transfer(buffer, rows, destination, false)
        })
    }

    fn described(&self, buffer: RemoteBuffer) -> Result<&executable::RemoteBuffer> {
        ensure!(buffer.graph == self.id, InvalidArgument, "the remote buffer belongs to another graph");
        Ok(&self.remote_buffers[buffer.index])
    }

    fn transfer(&mut self, buffer: RemoteBuffer, rows: &Tensor, data: &Tensor, stores: bool) -> Result<()> {
        if data.scale() != 0 {
            return Err(Error::new(
                Code::TypeMismatch,
                "a remote buffer holds the bits of 8-bit floats, and not their scale",
            )
            .help(format!("move `t.with_scale(0)`, and read it back `with_scale({})`", data.scale())));
        }
        self.check_streamable(rows)?;
        if rows.dtype().is_float() || rows.dtype() == DType::Bool {
            let message = format!("the number of a row is an integer, not {}", rows.dtype());
            return Err(Error::new(Code::TypeMismatch, message).help("convert it with `cast`"));
        }
        let described = self.described(buffer)?;
        let is_one_row = rows.len() == 1 && data.shape() == described.shape;
        described.check(if is_one_row { &[] } else { rows.shape() }, data.dtype(), data.shape())?;
        self.append(Action::Remote { buffer: buffer.index, rows: rows.clone(), data: data.clone(), stores })
    }
}

//! Vertices, while a program fills them in.

use std::sync::Arc;

use ipusim::{
    __internal::{Field, Form, Role, ensure, limits},
    Array, Code, Definition, Error, Graph, Location, Program, Result, Scalar, Tensor, Vertex,
};
use serde_json::json;

use super::Slots;
use crate::{
    failure::{numbered, unsound},
    protocol::{Answer, Content},
};

/// The most entries in a field. A tile has fewer bytes.
const MOST_ENTRIES: usize = limits::TILE_BYTES;

#[derive(Clone, Default)]
pub struct Vertices {
    classes: Vec<Definition>,
    sets: Vec<Set>,
    drafts: Vec<Draft>,
}

#[derive(Clone)]
struct Set {
    name: String,
    vertices: Vec<usize>,
    /// The ops that run with it.
    ops: Vec<Program>,
}

#[derive(Clone)]
struct Draft {
    class: usize,
    location: Location,
    tile: Option<usize>,
    fields: Vec<Given>,
}

/// What a field has been given so far, or one entry of it.
#[derive(Clone, Default)]
enum Given {
    #[default]
    Nothing,
    Tensor(Tensor),
    Constant(Array),
    Number(Scalar),
    Entries(Vec<Given>),
    SeveralEdges,
}

impl Vertices {
    pub fn is_empty(&self) -> bool {
        self.drafts.is_empty()
    }

    /// Numbers a class, and describes its fields.
    pub fn add_class(&mut self, class: &Definition) -> Answer {
        let describe = |field: &Field| match field.role {
            Role::Tensor(_) if fields_of(class).iter().any(|other| other.describes(field)) => {
                json!({ "name": field.name, "edge_dtype": ipusim::DType::Float8E4M3Fnuz })
            }
            Role::Tensor(port) => json!({ "name": field.name, "edge_dtype": port.dtype }),
            _ => json!({ "name": field.name }),
        };
        let fields: Vec<_> = fields_of(class).iter().map(describe).collect();
        self.classes.push(class.clone());
        json!({ "number": self.classes.len() - 1, "fields": fields }).into()
    }

    pub fn add_set(&mut self, name: String) {
        let name = if name.is_empty() { format!("compute set {}", self.sets.len()) } else { name };
        self.sets.push(Set { name, vertices: Vec::new(), ops: Vec::new() });
    }

    pub fn join(&mut self, set: usize, op: Program) -> Result<()> {
        numbered(self.sets.get_mut(set), "compute set").map(|set| set.ops.push(op))
    }

    pub fn add(&mut self, set: usize, class: usize, file: &str, line: u32) -> Result<()> {
        ensure!(
            self.drafts.len() < limits::VERTICES,
            Limit,
            "the graph has more than {} vertices",
            limits::VERTICES
        );
        let fields = vec![Given::Nothing; fields_of(numbered(self.classes.get(class), "class")?).len()];
        numbered(self.sets.get_mut(set), "compute set")?.vertices.push(self.drafts.len());
        let last_file = self.drafts.last().map(|last| &last.location.file).filter(|last| &***last == file);
        let location = Location::new(last_file.map_or_else(|| file.into(), Arc::clone), line, 0);
        self.drafts.push(Draft { class, location, tile: None, fields });
        Ok(())
    }

    pub fn map(&mut self, vertex: usize, tile: usize) -> Result<()> {
        numbered(self.drafts.get_mut(vertex), "vertex").map(|draft| draft.tile = Some(tile))
    }

    pub fn give(
        &mut self,
        vertex: usize,
        number: usize,
        index: Option<usize>,
        content: Content,
        slots: &Slots,
    ) -> Result<()> {
        let draft = numbered(self.drafts.get_mut(vertex), "vertex")?;
        let class = &self.classes[draft.class];
        let field = numbered(fields_of(class).get(number), "field")?;
        let given = Given::new(content, field, index.is_some(), slots)?;
        let place = match (&mut draft.fields[number], index) {
            (whole, None) => whole,
            (Given::Entries(entries), Some(index)) if index < entries.len() => &mut entries[index],
            (other, Some(index)) => {
                let message =
                    format!("{} has no entry {index}: its size is {}", subject(class, field), other.size());
                return Err(Error::new(Code::OutOfBounds, message)
                    .label(draft.location.clone(), "the vertex is added here")
                    .help("size it with `setFieldSize` first"));
            }
        };
        *place = if place.is_connected() && given.is_connected() { Given::SeveralEdges } else { given };
        Ok(())
    }

    pub fn field_size(&self, vertex: usize, field: usize, index: Option<usize>) -> Result<Answer> {
        let field = numbered(numbered(self.drafts.get(vertex), "vertex")?.fields.get(field), "field")?;
        let given = match (field, index) {
            (Given::Entries(entries), Some(index)) => numbered(entries.get(index), "entry")?,
            _ => field,
        };
        Ok(json!(given.size()).into())
    }

    /// Adds a compute set's vertices to `graph`, and runs them and its ops.
    pub fn execute(&self, graph: &mut Graph, set: usize, location: Location) -> Result<()> {
        let Set { name, vertices, ops } = numbered(self.sets.get(set), "compute set")?;
        let set = graph.compute_set(name);
        for draft in vertices.iter().map(|&vertex| &self.drafts[vertex]) {
            graph.set_location(Some(draft.location.clone()));
            let (vertex, tile) = draft.finish(graph, &self.classes[draft.class])?;
            graph.add_vertex(set, tile, vertex)?;
        }
        graph.set_location(Some(location));
        if !vertices.is_empty() {
            graph.execute(set)?;
        }
        ops.iter().try_for_each(|&op| graph.call(op))
    }
}

fn fields_of(class: &Definition) -> &[Field] {
    class.variants()[0].fields()
}

fn subject(class: &Definition, field: &Field) -> String {
    format!("field `{}` of `{}`", field.name, class.name())
}

impl Given {
    fn new(content: Content, field: &Field, is_entry: bool, slots: &Slots) -> Result<Self> {
        let port = if let Role::Tensor(port) = field.role { Some(port) } else { None };
        Ok(match content {
            Content::Tensor { tensor } => match slots.tensor(tensor)? {
                rows if !is_entry && rows.rank() > 0 && port.is_some_and(|port| port.form == Form::List) => {
                    Self::entries(rows.shape()[0], |row| rows.index(row).map(Self::Tensor))?
                }
                tensor => Self::Tensor(tensor.clone()),
            },
            Content::Tensors { tensors } => {
                Self::Entries(slots.tensors(&tensors)?.into_iter().map(Self::Tensor).collect())
            }
            Content::Constant { data } => {
                Self::Constant(Array::from_bytes(numbered(port, "edge")?.dtype, &[], data.into_vec())?)
            }
            Content::Number { number } => Self::Number(number.into()),
            Content::Numbers { numbers } => {
                Self::entries(numbers.len(), |at| Ok(Self::Number(numbers[at].into())))?
            }
            Content::Size { size } => Self::entries(size, |_| Ok(Self::Nothing))?,
        })
    }

    fn entries(count: usize, entry: impl FnMut(usize) -> Result<Self>) -> Result<Self> {
        ensure!(count <= MOST_ENTRIES, Limit, "a field has more than {MOST_ENTRIES} entries");
        (0..count).map(entry).collect::<Result<_>>().map(Self::Entries)
    }

    fn size(&self) -> usize {
        match self {
            Self::Nothing => 0,
            Self::Tensor(tensor) => tensor.len(),
            Self::Entries(entries) => entries.len(),
            _ => 1,
        }
    }

    fn is_connected(&self) -> bool {
        match self {
            Self::Nothing | Self::Number(_) => false,
            Self::Entries(entries) => entries.iter().any(Self::is_connected),
            _ => true,
        }
    }

    /// State that the program never set is zero.
    fn number(&self) -> Scalar {
        if let Self::Number(number) = self { *number } else { 0.into() }
    }

    /// The tensor behind an edge of a vertex on `tile`, or else what is wrong with the edge.
    fn tensor(&self, graph: &mut Graph, tile: usize) -> Result<Tensor> {
        let unconnected = |problem| Err(Error::new(Code::Unconnected, problem));
        match self {
            Self::Tensor(tensor) => Ok(tensor.clone()),
            Self::Constant(value) => {
                let constant = graph.constant(value.clone())?;
                graph.map_to(&constant, tile).map(|()| constant)
            }
            Self::Entries(entries) if !entries.is_empty() => {
                let parts = entries.iter().map(|entry| entry.tensor(graph, tile).map(|part| part.flatten()));
                ipusim::concat(&parts.collect::<Result<Vec<_>>>()?, 0)
            }
            Self::Nothing | Self::Entries(_) => unconnected("nothing is connected to it"),
            Self::SeveralEdges => unconnected("it is connected more than once"),
            Self::Number(_) => Err(unsound("an edge has an initial value")),
        }
    }
}

impl Draft {
    /// The vertex, and its tile.
    fn finish(&self, graph: &mut Graph, class: &Definition) -> Result<(Vertex, usize)> {
        let here = |error: Error| error.label(self.location.clone(), "the vertex is added here");
        let unmapped =
            || here(Error::new(Code::Unmapped, format!("a `{}` vertex is on no tile", class.name())));
        let tile = self.tile.ok_or_else(unmapped)?;
        let mut vertex = Vertex::new(class);
        for (field, given) in fields_of(class).iter().zip(&self.fields) {
            let mut tensor = |given: &Given| {
                given.tensor(graph, tile).map_err(|error| here(error.context(subject(class, field))))
            };
            vertex = match (field.role, given) {
                (_, Given::Nothing) if fields_of(class).iter().any(|other| field.describes(other)) => vertex,
                (Role::Tensor(port), Given::Entries(entries)) if port.form == Form::List => {
                    vertex.connect_list(&field.name, &entries.iter().map(tensor).collect::<Result<Vec<_>>>()?)
                }
                (Role::Tensor(_), edge) => vertex.connect(&field.name, &tensor(edge)?),
                (_, Given::Entries(entries)) => {
                    vertex.set(&field.name, Vec::from_iter(entries.iter().map(Given::number)))
                }
                (Role::Table(_), Given::Nothing) => vertex.set(&field.name, Vec::<Scalar>::new()),
                (_, state) => vertex.set(&field.name, state.number()),
            };
        }
        Ok((vertex, tile))
    }
}

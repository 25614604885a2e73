//! Vertices as they are described to a graph: one at a time, or one on each tile of a layout.

use std::{borrow::Cow, ops::Range};

use ipusim_core::{DType, Result, ensure};
use ipusim_sim::codelet::{
    Argument, Arguments, Codelet, Definition, Operands, Resolved, Role, Setting, Variant,
};

use crate::{Layout, Tensor, builder::OriginId, layout::Placement, nest::Nest};

/// A tensor behind a field.
#[derive(Clone, Debug)]
pub(crate) struct Connection {
    pub tensor: Tensor,
    /// Each tile's part of it. A lone vertex gets all of it, in row-major order.
    pub parts: Option<Layout>,
}

impl Connection {
    fn all(tensor: &Tensor) -> Self {
        Self { tensor: tensor.clone(), parts: None }
    }

    fn parts(tensor: &Tensor, parts: &Layout) -> Self {
        assert_eq!(tensor.len(), parts.tensor_len(), "the layout is for a tensor of another size");
        Self { tensor: tensor.clone(), parts: Some(parts.clone()) }
    }

    /// Each tile's part. A lone vertex is on `tile`.
    pub fn nests(&self, tile: usize) -> Cow<'_, [Nest<Placement>]> {
        match &self.parts {
            Some(parts) => parts.nests().into(),
            None if self.tensor.is_empty() => Cow::default(),
            None => vec![Placement::run(self.tensor.len(), tile)].into(),
        }
    }

    /// The number of elements for the vertex on `tile`.
    pub fn len_on(&self, tile: usize) -> usize {
        self.parts.as_ref().map_or_else(|| self.tensor.len(), |parts| parts.len_on(tile))
    }
}

impl Operands for Connection {
    fn dtype(&self) -> DType {
        self.tensor.dtype()
    }

    fn elements(&self) -> usize {
        self.parts.as_ref().map_or_else(|| self.tensor.len(), Layout::max_len)
    }
}

/// A codelet with its fields filled in, ready for [`Graph::add_vertex`](crate::Graph::add_vertex), which
/// reports any mistake. The tensors' types select the codelet's type parameters.
#[derive(Clone, Debug)]
#[must_use]
pub struct Vertex {
    arguments: Arguments<Connection>,
    cycles: Option<u64>,
}

impl Vertex {
    /// A vertex of the codelet `C`.
    pub fn of<C: Codelet>() -> Self {
        Self::new(&C::definition())
    }

    /// A vertex of a codelet from a library.
    pub fn new(definition: &Definition) -> Self {
        Self { arguments: Arguments::new(definition.clone()), cycles: None }
    }

    /// Connects a scalar field to one element, or a vector field to a view of any rank in row-major order.
    pub fn connect(mut self, field: &str, tensor: &Tensor) -> Self {
        self.arguments.give(field, Argument::One(Connection::all(tensor)));
        self
    }

    /// Connects a list field, with a view for each of its vectors.
    pub fn connect_list(mut self, field: &str, tensors: &[Tensor]) -> Self {
        self.arguments.give(field, Argument::List(tensors.iter().map(Connection::all).collect()));
        self
    }

    /// Sets a state field.
    pub fn set(mut self, field: &str, value: impl Into<Setting>) -> Self {
        self.arguments.give(field, Argument::Setting(value.into()));
        self
    }

    /// Charges this many tile cycles, in place of those that the codelet works out.
    pub fn cycles(self, cycles: u64) -> Self {
        Self { cycles: Some(cycles), ..self }
    }

    pub(crate) fn tensors(&self) -> impl Iterator<Item = (&str, Option<&Tensor>)> {
        self.arguments.tensors().map(|(name, connection)| (name, connection.map(|it| &it.tensor)))
    }

    pub(crate) fn on(self, tile: usize, origin: OriginId) -> Result<Family> {
        const MOST_CYCLES: u64 = 1 << 36;
        let cycles = self.cycles;
        ensure!(cycles.unwrap_or(0) <= MOST_CYCLES, Limit, "a vertex's `cycles` is more than {MOST_CYCLES}");
        Ok(Family {
            fields: self.arguments.resolve()?,
            tiles: vec![tile],
            words_by_tile: Vec::new(),
            cycles,
            origin,
        })
    }
}

/// One vertex on each tile of a layout, all of one codelet. This is how ops add vertices: it costs the same
/// to describe for any number of tiles.
#[derive(Clone, Debug)]
#[must_use]
pub struct Vertices {
    arguments: Arguments<Connection>,
    on: Layout,
    settings_by_tile: Vec<(String, Vec<Setting>)>,
}

impl Vertices {
    /// A vertex of `C` on each tile that `layout` puts something on.
    pub fn of<C: Codelet>(layout: &Layout) -> Self {
        Self::new(C::definition(), layout)
    }

    /// The same for a codelet that is made at run time.
    pub fn new(definition: Definition, layout: &Layout) -> Self {
        Self { arguments: Arguments::new(definition), on: layout.clone(), settings_by_tile: Vec::new() }
    }

    /// Connects each vertex to its tile's part of `tensor`. Parts on tiles with no vertex are left alone.
    pub fn connect(mut self, field: &str, tensor: &Tensor, parts: &Layout) -> Self {
        self.arguments.give(field, Argument::One(Connection::parts(tensor, parts)));
        self
    }

    /// Connects every vertex to all of `tensor`.
    pub fn connect_whole(self, field: &str, tensor: &Tensor) -> Self {
        let parts = self.on.whole_on_each_tile(tensor.len());
        self.connect(field, tensor, &parts)
    }

    /// Connects a list field. Each vertex gets its tile's part of each tensor as one vector.
    pub fn connect_list(mut self, field: &str, vectors: impl IntoIterator<Item = (Tensor, Layout)>) -> Self {
        let list = vectors.into_iter().map(|(tensor, parts)| Connection::parts(&tensor, &parts));
        self.arguments.give(field, Argument::List(list.collect()));
        self
    }

    /// Sets a state field to the same value on every tile.
    pub fn set(mut self, field: &str, value: impl Into<Setting>) -> Self {
        self.arguments.give(field, Argument::Setting(value.into()));
        self
    }

    /// Sets a state field to `value(tile)`.
    pub fn set_by_tile<S: Into<Setting>>(mut self, field: &str, value: impl FnMut(usize) -> S) -> Self {
        let settings: Vec<Setting> = self.on.tiles().map(value).map(Into::into).collect();
        let first = settings.first().cloned().unwrap_or(Setting::from(0));
        self.settings_by_tile.push((field.to_owned(), settings));
        self.set(field, first)
    }

    pub(crate) fn span(&self) -> Range<usize> {
        self.on.span()
    }

    pub(crate) fn resolve(self, origin: OriginId) -> Result<Family> {
        let fields = self.arguments.resolve()?;
        let declared = fields.definition.variants()[fields.variant].fields();
        let mut words_by_tile = Vec::new();
        for (field, &first_word) in declared.iter().zip(&fields.first_words) {
            if let Role::State(state) = field.role
                && let Some((name, settings)) =
                    self.settings_by_tile.iter().find(|(name, _)| *name == field.name)
            {
                let subject = || format!("field `{name}` of `{}`", fields.definition.name());
                let start = words_by_tile.len();
                for setting in settings {
                    for (part, word) in
                        state.encode(setting).map_err(|error| error.context(subject()))?.enumerate()
                    {
                        if start + part == words_by_tile.len() {
                            words_by_tile
                                .push((first_word as usize + part, Vec::with_capacity(settings.len())));
                        }
                        words_by_tile[start + part].1.push(word);
                    }
                }
            }
        }
        Ok(Family { fields, tiles: self.on.tiles().collect(), words_by_tile, cycles: None, origin })
    }
}

/// Checked vertices of one codelet, at most one on a tile.
#[derive(Clone, Debug)]
pub(crate) struct Family {
    pub fields: Resolved<Connection>,
    /// In ascending order.
    pub tiles: Vec<usize>,
    /// Words that differ between vertices: the word's number, and its value for each of `tiles`.
    pub words_by_tile: Vec<(usize, Vec<u32>)>,
    pub cycles: Option<u64>,
    pub origin: OriginId,
}

impl Family {
    pub fn variant(&self) -> &Variant {
        &self.fields.definition.variants()[self.fields.variant]
    }

    /// The name of the field behind an operand.
    pub fn field_name(&self, operand: usize) -> &str {
        &self.variant().fields()[self.fields.operands[operand].0].name
    }
}

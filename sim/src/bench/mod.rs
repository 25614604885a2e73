//! Runs one vertex with no graph, for a codelet's unit tests.

mod outcome;
#[cfg(test)]
mod tests;
mod tile;

use std::path::PathBuf;

use ipusim_core::{Array, Buffer, Code, DType, Element, Error, Result, Target, ensure};
pub use outcome::BenchRun;
use tile::Tile;

use crate::{
    codelet::{
        Argument, Arguments, Codelet, Definition, Kind, Operand, Operands, Resolved, Setting, image::Listing,
    },
    floats::{FloatControls, FloatUnits},
    sanitize::{DEFINED, Finding, Inspector, Subject, TaggedOperand},
};

/// Bytes on each side of a field, which must come through a run unchanged.
const GUARD_BYTES: usize = Buffer::ALIGN;
const GUARD: u8 = 0xc3;

/// The widest access of a tile, so the widest misalignment that could matter.
const WIDEST_ACCESS: usize = 16;

impl Operands for Array {
    fn dtype(&self) -> DType {
        self.dtype()
    }

    fn elements(&self) -> usize {
        self.len()
    }
}

/// One vertex, its fields' data, and no graph. Every run is under the sanitizer, with guards around each
/// field. As in a graph, the data's types select the codelet's type parameters.
#[derive(Clone, Debug)]
#[must_use]
pub struct Bench {
    arguments: Arguments<Array>,
    target: Target,
    trace: Option<PathBuf>,
    float_controls: FloatControls,
    seed: u64,
}

impl Bench {
    /// A bench for `C`, on a Mk2 tile.
    pub fn of<C: Codelet>() -> Self {
        Self::new(&C::definition())
    }

    /// A bench for a codelet from a library.
    pub fn new(definition: &Definition) -> Self {
        Self {
            arguments: Arguments::new(definition.clone()),
            target: Target::default(),
            trace: None,
            float_controls: FloatControls::IEEE,
            seed: 0,
        }
    }

    /// Runs on a tile of another target.
    pub fn target(self, target: Target) -> Self {
        Self { target, ..self }
    }

    /// Starts each run with the tile's float controls set so.
    pub fn float_controls(self, float_controls: FloatControls) -> Self {
        Self { float_controls, ..self }
    }

    /// Seeds the workers' generators for each run. The seed is 0 unless set.
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// Has each run list its instructions of assembly in the file at `path`.
    pub fn trace(self, path: impl Into<PathBuf>) -> Self {
        Self { trace: Some(path.into()), ..self }
    }

    /// Gives data to an input or an in-out. A scalar field takes one element.
    pub fn connect(mut self, field: &str, data: impl Into<Array>) -> Self {
        self.arguments.give(field, Argument::One(data.into()));
        self
    }

    /// Gives vectors to a list field. For a list of outputs, only their types and lengths matter.
    pub fn connect_list(mut self, field: &str, data: impl IntoIterator<Item = impl Into<Array>>) -> Self {
        self.arguments.give(field, Argument::List(data.into_iter().map(Into::into).collect()));
        self
    }

    /// Makes room for an output of `len` elements.
    pub fn output<T: Element>(self, field: &str, len: usize) -> Self {
        self.connect(field, vec![T::default(); len])
    }

    /// Sets a state field.
    pub fn set(mut self, field: &str, value: impl Into<Setting>) -> Self {
        self.arguments.give(field, Argument::Setting(value.into()));
        self
    }

    /// Runs the vertex with every field well aligned.
    pub fn run(&self) -> Result<BenchRun> {
        let vertex = self.resolve()?;
        self.run_shifted(&vertex, &vec![0; vertex.operands.len()])
    }

    /// Runs the vertex with each field in turn at every alignment that the codelet allows it, and fails
    /// unless all runs give the same outputs. Returns the well-aligned run.
    pub fn run_at_every_alignment(&self) -> Result<BenchRun> {
        let vertex = self.resolve()?;
        let aligned = self.run()?;
        for (position, &(field, port, _)) in vertex.operands.iter().enumerate() {
            for shift in (0..WIDEST_ACCESS).step_by(port.align).skip(1) {
                let mut shifts = vec![0; vertex.operands.len()];
                shifts[position] = shift;
                let name = &vertex.definition.variants()[vertex.variant].fields()[field].name;
                let placement = format!("with `{name}` {shift} bytes past a {WIDEST_ACCESS}-byte boundary");
                let shifted = self.run_shifted(&vertex, &shifts).map_err(|error| error.note(&placement))?;
                ensure!(shifted.outputs == aligned.outputs, Fault, "the outputs change {placement}");
            }
        }
        Ok(aligned)
    }

    fn resolve(&self) -> Result<Resolved<Array>> {
        self.target.validate()?;
        self.arguments.clone().resolve()
    }

    fn run_shifted(&self, vertex: &Resolved<Array>, shifts: &[usize]) -> Result<BenchRun> {
        let Resolved { definition, variant, operands, words, .. } = vertex;
        let name = definition.variant_name(*variant);
        let variant = &definition.variants()[*variant];
        let mut cells = Vec::new();
        for ((_, _, data), shift) in operands.iter().zip(shifts) {
            let inside = GUARD_BYTES + shift..GUARD_BYTES + shift + data.bytes().len();
            let mut cell = Buffer::zeroed(inside.end + GUARD_BYTES)?;
            cell.fill(GUARD);
            cell[inside.clone()].copy_from_slice(data.bytes());
            cells.push((cell, inside));
        }
        let defined = vec![DEFINED; cells.iter().map(|(_, inside)| inside.len()).max().unwrap_or(0)];
        let mut tagged: Vec<TaggedOperand> = (operands.iter().zip(&mut cells))
            .map(|(&(field, port, _), (cell, inside))| {
                let tags = &defined[..inside.len()];
                let bytes = &mut cell[inside.clone()];
                let bytes = if port.writes() { Operand::Exclusive(bytes) } else { Operand::Shared(bytes) };
                TaggedOperand { field, port, bytes, tags }
            })
            .collect();

        let mut inspector = Inspector::default();
        let tile = variant.linker().map(|linker| Tile::load(linker, vertex, shifts, &self.target));
        let mut tile = tile.transpose().map_err(|error| error.context(format!("`{name}`")))?;
        let mut listing = self.trace.as_deref().map(Listing::create).transpose()?;
        let mut site = tile.as_mut().map(|tile| tile.site(listing.as_mut()));
        let kind = definition.kind();
        let units = FloatUnits::new(&self.target, 1, self.seed, self.float_controls);
        let attached = units.attach();
        attached.turn_to(0);
        let mut subject =
            Subject { variant, kind, words, target: &self.target, clock: 0, site: site.as_mut() };
        let cost = inspector.run(&mut subject, &mut tagged);
        let cost =
            cost.and_then(|cost| Ok(inspector.check_timing(&subject, &tagged, cost).map(|()| cost)?));
        let cost = cost.map_err(|finding| match finding {
            Finding::Error(error) => error.context(format!("`{name}`")),
            Finding::Steered { .. } => unreachable!("all data on the bench is defined"),
        })?;

        let mut outputs = Vec::new();
        for ((field, port, data), (cell, inside)) in operands.iter().zip(cells) {
            let field = &variant.fields()[*field].name;
            if cell[..inside.start].iter().chain(&cell[inside.end..]).any(|&byte| byte != GUARD) {
                return Err(Error::new(Code::OutOfBounds, format!("`{name}` writes just outside `{field}`")));
            }
            if port.writes() {
                outputs.push((
                    field.clone(),
                    Array::from_bytes(port.dtype, data.shape(), cell[inside].to_vec())?,
                ));
            }
        }
        let worker_cycles = match tile.filter(|_| kind == Kind::MultiWorker) {
            Some(tile) => tile.usage.cycles_by_worker[..self.target.workers].to_vec(),
            None => inspector.worker_costs.iter().map(|cost| cost.cycles(&self.target)).collect(),
        };
        Ok(BenchRun { name, outputs, cycles: cost.cycles(&self.target), worker_cycles })
    }
}

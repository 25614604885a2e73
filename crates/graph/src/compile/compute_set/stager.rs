//! A compute set while its operands are being placed.

use ipusim_sim::{
    codelet::Port,
    executable::{Cause, ComputeSet, InsertedCopy, OperandEntry, VertexEntry},
};
use rustc_hash::{FxHashMap, FxHashSet};

use super::loads::{Loads, Want};
use crate::{
    builder::VertexSet,
    compile::{lowering::Lowering, races::OperandId, routes::Delivery},
};

/// One operand of one vertex, before it is placed.
pub struct UnplacedOperand<'a> {
    pub id: OperandId,
    pub field: usize,
    pub port: Port,
    pub tile: usize,
    pub bytes: usize,
    /// Empty if `run` is all of a block's part on the tile.
    pub deliveries: &'a [Delivery],
    /// Where it is, if that is one run.
    pub run: Option<Run>,
}

/// One run of bytes in a block.
#[derive(Clone, Copy)]
pub struct Run {
    pub block: usize,
    pub tile: u32,
    pub offset: u32,
}

/// What one piece of an inserted copy costs a tile.
pub struct CopyCost {
    pub copy: usize,
    pub tile: usize,
    pub cycles: u64,
}

/// A piece of a staged output.
pub struct Scatter {
    pub delivery: Delivery,
    /// The number of its inserted copy.
    pub copy: usize,
    /// That of its [`Want`].
    pub want: usize,
}

pub struct Stager<'a, 'graph> {
    pub lowering: &'a mut Lowering<'graph>,
    pub vertices: &'a VertexSet,
    /// The inputs that their own vertex also writes.
    pub aliased: FxHashSet<OperandId>,
    /// Whether any vertex needs to know its operands' addresses.
    pub has_routines: bool,
    pub set: ComputeSet,
    /// The words of state that its vertices have so far.
    pub words: u32,
    /// Each vertex with its tile, in the order that they were added.
    pub entries: Vec<(u32, VertexEntry)>,
    pub loads: Loads,
    /// One for each operand that the host stages. Until the set is finished, its entry has its number for an offset.
    pub wants: Vec<Want>,
    pub scatters: Vec<Scatter>,
    /// The staging block for each field of each codelet.
    pub staging_blocks: FxHashMap<(usize, usize), usize>,
    /// Inputs that are staged already, by staging block and pieces, for the next vertex that wants the same.
    pub shared: FxHashMap<(usize, Vec<Delivery>), (OperandEntry, Run)>,
    pub inserted: Vec<InsertedCopy>,
    /// The number of each inserted copy, by codelet, field, cause and direction.
    pub inserted_numbers: FxHashMap<(usize, usize, Cause, bool), usize>,
    pub inserted_costs: Vec<CopyCost>,
}

impl<'a, 'graph> Stager<'a, 'graph> {
    pub fn new(
        lowering: &'a mut Lowering<'graph>,
        vertices: &'a VertexSet,
        aliased: FxHashSet<OperandId>,
    ) -> Self {
        Self {
            lowering,
            vertices,
            aliased,
            has_routines: vertices.families.iter().any(|family| family.variant().linker().is_some()),
            set: ComputeSet::default(),
            words: 0,
            entries: Vec::new(),
            loads: Loads::default(),
            wants: Vec::new(),
            scatters: Vec::new(),
            staging_blocks: FxHashMap::default(),
            shared: FxHashMap::default(),
            inserted: Vec::new(),
            inserted_numbers: FxHashMap::default(),
            inserted_costs: Vec::new(),
        }
    }
}

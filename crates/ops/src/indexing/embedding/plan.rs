//! Embedding plans as users see them.

use std::fmt;

use ipusim_core::{DType, Result, Target, bail, ensure, text};
use ipusim_graph::Graph;

use super::{
    estimate::Estimate,
    options::EmbeddingOptions,
    partition::{Blocks, COLUMN, GROUP, LOOKUP, Partition, ROW},
    planner::{self, Solution},
    problem::Problem,
};
use crate::Planner;

/// How the lookups in a table are spread over tiles and over time. It prints as one line.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct EmbeddingPlan {
    pub(super) dtype: DType,
    /// As the user gave it, with or without groups.
    pub(super) table_shape: Vec<usize>,
    pub(super) lookups: usize,
    blocks: Blocks,
    passes: usize,
    planner: Planner,
    estimate: Estimate,
}

/// The planner's choice, within the memory allowed, for so many `lookups` in a `[D, E]` table, or in each group of
/// a `[G, D, E]` one. It uses the tiles that ops may use here.
pub fn plan_embedding(
    graph: &Graph,
    dtype: DType,
    table_shape: &[usize],
    lookups: usize,
    options: &EmbeddingOptions,
) -> Result<EmbeddingPlan> {
    let problem = Problem::new(graph, dtype, with_groups(table_shape)?, lookups, options)?;
    EmbeddingPlan::solve(graph.target(), &problem, table_shape.to_vec())
}

fn with_groups(table_shape: &[usize]) -> Result<[usize; 3]> {
    match *table_shape {
        [rows, width] => Ok([1, rows, width]),
        [groups, rows, width] => Ok([groups, rows, width]),
        _ => bail!(ShapeMismatch, "a table is [D, E] or [G, D, E], not {table_shape:?}"),
    }
}

impl EmbeddingPlan {
    /// The number of parts that the groups are cut into.
    pub fn group_split(&self) -> usize {
        self.parts()[GROUP]
    }

    /// The number of parts that the table's rows are cut into.
    pub fn row_split(&self) -> usize {
        self.parts()[ROW]
    }

    /// The number of parts that the table's columns are cut into.
    pub fn column_split(&self) -> usize {
        self.parts()[COLUMN]
    }

    /// The number of tiles that share the lookups of each block of the table.
    pub fn lookup_split(&self) -> usize {
        self.parts()[LOOKUP]
    }

    /// The number of passes.
    pub fn serial_split(&self) -> usize {
        self.passes
    }

    /// The number of tiles that it uses.
    pub fn tiles(&self) -> usize {
        self.parts().iter().product()
    }

    /// The planner's estimate for the uses that it counted, with evenly spread indices.
    pub fn estimated_cycles(&self) -> u64 {
        self.estimate.cycles
    }

    /// The planner's estimate of what the fullest tile needs, beyond an even share of the operands.
    pub fn temporary_bytes(&self) -> usize {
        self.estimate.bytes
    }

    pub(super) fn solve(target: &Target, problem: &Problem, table_shape: Vec<usize>) -> Result<Self> {
        let Solution { blocks, passes, planner, estimate } = planner::solve(target, problem)?;
        let Problem { dtype, lookups, .. } = *problem;
        Ok(Self { dtype, table_shape, lookups, blocks, passes, planner, estimate })
    }

    pub(super) fn shape(&self) -> [usize; 3] {
        with_groups(&self.table_shape).expect("the shape was planned")
    }

    pub(super) fn check_table(&self, dtype: DType, shape: [usize; 3]) -> Result<()> {
        let planned_type = self.dtype;
        let planned = self.shape();
        ensure!(
            dtype == planned_type,
            TypeMismatch,
            "the plan is for {planned_type}, but the table is {dtype}"
        );
        ensure!(
            shape == planned,
            ShapeMismatch,
            "the plan is for a [G, D, E] of {planned:?}, not of {shape:?}"
        );
        Ok(())
    }

    /// The plan on the tiles that ops may use here.
    pub(super) fn partition(&self, graph: &Graph) -> Result<Partition> {
        let needed = self.tiles();
        let tiles = graph.tiles();
        ensure!(
            needed <= tiles.len(),
            InvalidArgument,
            "the plan needs {needed} tiles, but has only {tiles:?}"
        );
        let shape = self.shape().map(|extent| extent.max(1));
        Ok(Partition::new(tiles.start, shape, self.blocks, self.passes, self.planner))
    }

    fn parts(&self) -> [usize; 4] {
        self.blocks.parts(self.shape().map(|extent| extent.max(1)))
    }
}

impl fmt::Display for EmbeddingPlan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [groups, lookups, rows, columns] = self.parts();
        let planner = match self.planner {
            Planner::Poplibs => String::new(),
            other => format!(", planner={}", other.name()),
        };
        write!(
            f,
            "{} lookups in {}{:?}: group_split={groups}, row_split={rows}, column_split={columns}, \
             lookup_split={lookups}, serial_split={}{planner} ({} tiles, about {} cycles, {} of temporaries)",
            text::grouped(self.lookups as u64),
            self.dtype,
            self.table_shape,
            self.passes,
            self.tiles(),
            text::grouped(self.estimate.cycles),
            text::bytes(self.estimate.bytes as u64),
        )
    }
}

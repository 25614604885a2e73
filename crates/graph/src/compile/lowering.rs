//! A step while it is being routed, in numbers of its own.

use ipusim_core::DType;
use ipusim_sim::{
    executable::{BlockKind, Piece},
    timing::Traffic,
};

use super::{blocks::Request, routes::Router};
use crate::{Graph, Layout, Tensor, tensor::VariableId};

pub struct Lowering<'a> {
    pub graph: &'a Graph,
    pub router: Router<'a>,
    pub traffic: Traffic<'a>,
    /// The variables that are staged where a vertex needs interleaved memory, so that they can lie anywhere.
    evicted: &'a [bool],
    variables: &'a [VariableId],
    pub needs: Needs,
}

/// What one step asks of its blocks, which are its variables and then its staging buffers.
#[derive(Clone, Default)]
pub struct Needs {
    /// Only the staging buffers have names and sizes.
    pub blocks: Vec<Request>,
    /// The codelet that each staging buffer is for.
    pub staged_codelets: Vec<usize>,
    /// The block of each operand.
    pub operand_blocks: Vec<u32>,
    /// The block and the tile of each of a compute set's `addresses`.
    pub homes: Vec<(u32, u32)>,
}

impl<'a> Lowering<'a> {
    pub fn new(graph: &'a Graph, layouts: &'a [Option<Layout>], evicted: &'a [bool]) -> Self {
        let traffic = Traffic::new(graph.target());
        Self {
            graph,
            router: Router::new(layouts),
            traffic,
            evicted,
            variables: &[],
            needs: Needs::default(),
        }
    }

    /// One for another thread, with patterns of its own.
    pub fn another(&self) -> Self {
        Self::new(self.graph, self.router.layouts, self.evicted)
    }

    /// Starts on a step whose blocks are these `variables`.
    pub fn begin(&mut self, variables: &'a [VariableId]) {
        self.variables = variables;
        self.router.number(variables);
        let blank = Request::new(String::new(), 0, BlockKind::Variable, DType::Uint8);
        self.needs = Needs { blocks: vec![blank; variables.len()], ..Needs::default() };
    }

    pub fn is_evicted(&self, block: usize) -> bool {
        self.evicted[self.variables[block]]
    }

    /// Adds pieces to the exchange that is being timed. Returns what they cost `tile`.
    pub fn time_gathers<'p>(&mut self, tile: usize, pieces: impl IntoIterator<Item = &'p Piece>) -> u64 {
        pieces.into_iter().map(|&piece| self.traffic.gather(&self.router.patterns, tile, piece)).sum()
    }

    pub fn record_reads(&mut self, tensor: &Tensor) {
        tensor.variables().for_each(|id| self.record_use(id, None));
    }

    /// Notes that the step reads a variable, or with `Some`, overwrites that many of its bytes.
    pub fn record_use(&mut self, variable: VariableId, overwritten: Option<usize>) {
        self.needs.blocks[self.router.block(variable)].record_use(overwritten);
    }
}

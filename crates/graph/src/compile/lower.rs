//! Turns each statement into a step. Of those that are alike, only the first is routed.

use ipusim_core::{Array, Result};
use ipusim_sim::executable::{self, Overheads, Pattern, Step, Stream};
use rustc_hash::FxHashSet;

use super::{
    blocks::{Request, Use},
    code::Code,
    compute_set,
    draft::Draft,
    flow::Flow,
    likeness::{self, Likeness},
    lowering::{Lowering, Needs},
    meetings,
    routing::{self, Routed},
};
use crate::{
    Graph, Layout,
    builder::{Action, Statement},
    tensor::VariableId,
};

/// A program whose blocks have no addresses yet.
#[derive(Default)]
pub struct Lowered {
    pub steps: Vec<Step>,
    pub patterns: Vec<Pattern>,
    pub constants: Vec<(Array, Stream)>,
    /// The graph's variables in order, and then the staging buffers.
    pub blocks: Vec<Request>,
    /// For each block, what steps do with it, in their order.
    pub uses: Vec<Vec<Use>>,
    /// The block of each operand of each compute set in turn.
    pub operand_blocks: Vec<u32>,
    /// The block and the tile of each of the compute sets' `addresses` in turn.
    pub homes: Vec<(u32, u32)>,
    pub overheads: Vec<Overheads>,
}

/// Variables that are `evicted` do not lie in interleaved memory for any vertex's sake.
pub fn lower(graph: &Graph, flow: &Flow, layouts: &[Option<Layout>], evicted: &[bool]) -> Result<Lowered> {
    let likenesses = likeness::find(graph, &flow.statements, layouts, evicted);
    let mut last_like = vec![0; likenesses.len()];
    likenesses.iter().enumerate().for_each(|(number, likeness)| last_like[likeness.first] = number);

    let variables = graph.variables.iter().zip(layouts);
    let blocks = variables.map(|(variable, layout)| Request::for_variable(variable, layout.as_ref()));
    let mut lowered =
        Lowered { blocks: blocks.collect(), uses: vec![Vec::new(); layouts.len()], ..Lowered::default() };
    let mut lowering = Lowering::new(graph, layouts, evicted);
    let mut code = Code::new(graph, flow.calls);
    let Routed { mut drafts, constants } = routing::route(&mut lowering, &flow.statements, &likenesses);
    let mut has_code = FxHashSet::default();
    for (number, (statement, Likeness { variables, first, base })) in
        flow.statements.iter().zip(&likenesses).enumerate()
    {
        let draft = drafts.remove(first).expect("the first of those that are alike has a draft");
        let mut draft = draft.map_err(|error| error.or_at(&graph.origins[statement.origin]))?;
        if number < last_like[*first] {
            drafts.insert(*first, Ok(draft.clone()));
        }
        draft.shift(graph.target(), *base as i32 - likenesses[*first].base as i32);
        if has_code.insert((*first, *base)) {
            code.add_step(&draft.step);
        } else {
            code.add_call(&draft.step, draft.needs.blocks.len());
        }
        if let Action::Execute(set) = statement.action {
            code.add_vertices(set);
        }
        lowered.adopt(graph, statement, variables, draft);
    }

    meetings::share_remote_buffers(graph.remote_buffers.len(), &mut lowered.steps);
    meetings::send_predicates(flow, &mut lowering, &mut lowered.steps, &mut code)?;

    Ok(Lowered { constants, patterns: lowering.router.patterns, overheads: code.overheads, ..lowered })
}

impl Lowered {
    /// Makes a draft the step of `statement`, which has these `variables`.
    fn adopt(&mut self, graph: &Graph, statement: &Statement, variables: &[VariableId], draft: Draft) {
        let Draft { mut step, needs: Needs { mut blocks, staged_codelets, operand_blocks, homes } } = draft;
        step.origin = statement.origin;
        // A step with nothing to do still takes its sync.
        if step.exchange.chips.is_empty() {
            step.exchange.involve([statement.chip]);
        }
        if let (executable::Action::Compute(set), Action::Execute(number)) =
            (&mut step.action, &statement.action)
        {
            let vertices = &graph.compute_sets[*number];
            step.name.clone_from(&vertices.name);
            set.codelets = compute_set::codelets(vertices).0;
            set.words = compute_set::words(vertices);
            for (staging, codelet) in blocks[variables.len()..].iter_mut().zip(&staged_codelets) {
                staging.block.origin = set.codelets[*codelet].origin;
            }
        }

        let staging = self.blocks.len()..self.blocks.len() + staged_codelets.len();
        self.uses.resize(staging.end, Vec::new());
        let ids: Vec<usize> = variables.iter().copied().chain(staging).collect();
        for (&id, mut request) in ids.iter().zip(blocks) {
            self.uses[id].extend(request.used.map(|overwritten| Use { step: self.steps.len(), overwritten }));
            request.apart.iter_mut().for_each(|rival| *rival = ids[*rival]);
            match self.blocks.get_mut(id) {
                Some(variable) => variable.merge(&request),
                None => self.blocks.push(request),
            }
        }
        // An empty operand names block 0, though there may be none.
        let id = |block: u32| ids.get(block as usize).map_or(0, |&id| id as u32);
        self.operand_blocks.extend(operand_blocks.into_iter().map(id));
        self.homes.extend(homes.into_iter().map(|(block, tile)| (id(block), tile)));
        rename_blocks(&mut step, id);
        self.steps.push(step);
    }
}

fn rename_blocks(step: &mut Step, id: impl Fn(u32) -> u32) {
    step.pieces_mut().for_each(|piece| piece.block = id(piece.block));
    if let executable::Action::Copy(copy) = &mut step.action {
        copy.tiles.iter_mut().for_each(|tile| tile.block = id(tile.block));
    }
    step.inserted.iter_mut().for_each(|copy| copy.block = id(copy.block as u32) as usize);
}

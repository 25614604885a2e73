//! Finds the steps in which each block must keep its bytes.
//!
//! Steps are numbered in program order, so a life is one range: from first use to last, and over the whole
//! of any loop that the value must outlast an iteration of.

use std::iter;

use ipusim_sim::executable::{BlockKind, Step};

use super::blocks::Request;
use crate::{Graph, builder::RegionKind};

/// Sets each block's `live` and `persistent`, and each step's `births`.
pub fn assign(graph: &Graph, requests: &mut [Request], steps: &mut [Step]) {
    for (number, Request { block, uses, .. }) in requests.iter_mut().enumerate() {
        let Some(uses) = *uses else {
            block.spans.clear();
            continue;
        };
        let born_in = match block.kind {
            BlockKind::Staging => {
                block.live = uses.first..uses.last + 1;
                continue;
            }
            BlockKind::Temporary => {
                let region = graph.variables[number].region;
                is_always_passed(graph, region, uses.last).then_some(region)
            }
            BlockKind::Constant => None,
            BlockKind::Input | BlockKind::Variable => {
                let variable = &graph.variables[number];
                let overwritten = uses.overwritten == Some(variable.len() * variable.dtype.size());
                let region = graph.statements[uses.first].region;
                (overwritten && is_always_passed(graph, region, uses.last)).then_some(region)
            }
        };
        let Some(born_in) = born_in else {
            (block.live, block.persistent) = (0..steps.len(), true);
            continue;
        };
        block.live = uses.first..uses.last + 1;
        let ends = [uses.first, uses.last];
        for region in ends.into_iter().flat_map(|step| enclosing(graph, graph.statements[step].region)) {
            let statements = &graph.regions[region].statements;
            let local = enclosing(graph, born_in).any(|other| other == region)
                && ends.iter().all(|end| statements.contains(end));
            if graph.regions[region].kind == RegionKind::Loop && !local {
                block.live = block.live.start.min(statements.start)..block.live.end.max(statements.end);
            }
        }
        steps[block.live.start].births.push(number);
    }
}

/// Whether `step` cannot be reached without going through `region`.
fn is_always_passed(graph: &Graph, region: Option<usize>, step: usize) -> bool {
    let regions = enclosing(graph, region).map(|region| &graph.regions[region]);
    regions
        .take_while(|region| !region.statements.contains(&step))
        .all(|region| region.kind == RegionKind::Loop)
}

/// `region` and those around it, from the inside out.
fn enclosing(graph: &Graph, region: Option<usize>) -> impl Iterator<Item = usize> {
    iter::successors(region, |&region| graph.regions[region].parent)
}

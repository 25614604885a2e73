//! Finds the values that a cost, an index or a branch may depend on. A run for timing alone computes no others.
//!
//! Such a variable *steers*. So does all that is read by any step that writes it, wherever that step stands.

use std::mem;

use ipusim_sim::executable::{self, Block, Step};
use smallvec::SmallVec;

use crate::{
    Graph,
    builder::{Action, Statement},
};

/// Marks the `steps` of `statements`, and the `blocks` of the graph's variables.
pub fn mark(graph: &Graph, statements: &[&Statement], steps: &mut [Step], blocks: &mut [Block]) {
    // Remote buffers are numbered after the variables.
    let remote = |buffer: usize| graph.variables.len() + buffer;
    let mut writers = vec![SmallVec::<[usize; 2]>::new(); remote(graph.remote_buffers.len())];
    let mut pending_steps = Vec::new();
    let mut pending_variables = Vec::new();
    for (step, statement) in statements.iter().enumerate() {
        let mut writes = |id: usize| {
            if writers[id].last() != Some(&step) {
                writers[id].push(step);
            }
        };
        match &statement.action {
            Action::Execute(set) => {
                let families = &graph.compute_sets[*set].families;
                if !families.iter().all(|family| family.variant().can_skip_values()) {
                    pending_steps.push(step);
                    continue;
                }
                for family in families {
                    for (field, port, connection) in &family.fields.operands {
                        if port.writes() {
                            connection.tensor.variables().for_each(&mut writes);
                        }
                        if family.variant().is_timed_by(*field) {
                            pending_variables.extend(connection.tensor.variables());
                        }
                    }
                }
            }
            Action::Copy { destination, .. } => destination.variables().for_each(writes),
            Action::Test(predicate) => pending_variables.extend(predicate.variables()),
            Action::Remote { buffer, rows, data, stores } => {
                pending_variables.extend(rows.variables());
                if *stores { writes(remote(*buffer)) } else { data.variables().for_each(writes) }
            }
            Action::StreamIn { .. } | Action::StreamOut { .. } | Action::Print { .. } | Action::Sync(_) => {}
        }
    }

    let mut is_done = vec![false; steps.len()];
    while !(pending_steps.is_empty() && pending_variables.is_empty()) {
        for id in pending_variables.drain(..) {
            blocks[..graph.variables.len()].get_mut(id).into_iter().for_each(|block| block.steers = true);
            pending_steps.extend(mem::take(&mut writers[id]));
        }
        for step in pending_steps.drain(..).filter(|&step| !mem::replace(&mut is_done[step], true)) {
            match (&statements[step].action, &mut steps[step].action) {
                (Action::Execute(set), executable::Action::Compute(compiled)) => {
                    compiled.steers = true;
                    let operands =
                        graph.compute_sets[*set].families.iter().flat_map(|it| &it.fields.operands);
                    let read = operands.filter(|(_, port, _)| port.reads());
                    pending_variables
                        .extend(read.flat_map(|(_, _, connection)| connection.tensor.variables()));
                }
                (Action::Copy { source: read, .. } | Action::Remote { data: read, stores: true, .. }, _) => {
                    pending_variables.extend(read.variables());
                }
                (Action::Remote { buffer, .. }, _) => pending_variables.push(remote(*buffer)),
                _ => {}
            }
        }
    }
}

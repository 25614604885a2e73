//! From a graph to an executable, in named passes.
//!
//! 1. `validate`: every variable in use is on tiles, and no step races with itself.
//! 2. `insert exchange`: each statement becomes a step. Operands are passed in place where they can be, and
//!    otherwise staged, and all movement is timed.
//! 3. `liveness`: the steps in which each block must keep its bytes.
//! 4. `allocate`: an address for each block on each tile.
//! 5. `emit`: operands get their addresses.

mod allocate;
mod blocks;
mod compute_set;
mod liveness;
mod lower;
mod races;
mod routes;
mod validate;

use ipusim_core::Result;
use ipusim_sim::executable::{Action, Executable, MemoryMap, Place, Step};
use tracing::info_span;

use crate::Graph;

/// Compiles `graph`. The result may not fit its tiles: [`Executable::check_fit`] tells.
pub fn compile(graph: &Graph) -> Result<Executable> {
    let _span = info_span!("compile").entered();
    let layouts =
        info_span!("validate").in_scope(|| validate::size(graph).and_then(|()| validate::layouts(graph)))?;
    let mut lowered = info_span!("insert exchange").in_scope(|| lower::lower(graph, &layouts))?;
    info_span!("liveness").in_scope(|| liveness::assign(graph, &mut lowered.blocks, &mut lowered.steps));
    let memory = info_span!("allocate")
        .in_scope(|| allocate::allocate(graph.target(), lowered.blocks, &lowered.overheads));
    info_span!("emit").in_scope(|| resolve_operands(&mut lowered.steps, &lowered.operand_blocks, &memory));
    Ok(Executable {
        target: graph.target().clone(),
        origins: graph.origins.list.clone(),
        steps: lowered.steps,
        program: graph.sequence.clone(),
        patterns: lowered.patterns,
        memory,
        constants: lowered.constants,
        plans: graph.plans.clone(),
    })
}

/// Turns each operand's offset in its block into an address. `blocks` has the block of each operand in turn.
fn resolve_operands(steps: &mut [Step], blocks: &[u32], memory: &MemoryMap) {
    let operands = steps.iter_mut().flat_map(|step| match &mut step.action {
        Action::Compute(set) => &mut set.operands[..],
        _ => &mut [],
    });
    for (operand, &block) in operands.zip(blocks) {
        if let Place::Tile(tile) = operand.place {
            operand.offset =
                operand.offset.saturating_add(memory.blocks[block as usize].span(tile as usize).address);
        }
    }
}

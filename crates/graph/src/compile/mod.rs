//! From a graph to an executable, in named passes.
//!
//! 1. `flow`: the order in which statements run, with each call written out.
//! 2. `validate`: every variable in use is on tiles, and the tables will fit the host.
//! 3. `insert exchange`: each statement that does not race with itself becomes a step. Operands are passed in
//!    place where they can be, and otherwise staged, and all movement is timed. Steps that are alike are routed once.
//!    Then `meetings` adds the chips that a predicate or a remote buffer ties to a step.
//! 4. `link`: each tile that runs C++ gets an image of its code, globals, stacks and vertex state.
//! 5. `liveness`: the points at which each block must keep its bytes.
//! 6. `allocate`: an address for each block on each tile.
//! 7. `emit`: operands get their addresses, and what a run for timing alone must compute is marked.
//!
//! If the result overflows during planned ops, they are planned for the memory that is free, and it all starts again.

mod allocate;
mod blocks;
mod code;
mod compute_set;
mod draft;
mod flow;
mod images;
mod likeness;
mod liveness;
mod lower;
mod lowering;
mod meetings;
mod peaks;
mod races;
mod room;
mod routes;
mod routing;
mod shift;
mod steering;
mod validate;

use flow::Flow;
use ipusim_core::Result;
use ipusim_sim::executable::{Action, Executable, MemoryMap, Place, Step, Trusted};
use tracing::info_span;

use crate::{Graph, Layout};

/// How often the ops of a program that overflows are planned again, each time for less memory.
const MOST_REPLANS: usize = 4;

/// Compiles `graph`. The result may not fit its tiles: [`Executable::check_fit`] tells.
pub fn compile(graph: &Graph) -> Result<Trusted> {
    let _span = info_span!("compile").entered();
    let (mut best, mut rooms) = attempt(graph)?;
    if rooms.is_empty() {
        return Ok(best);
    }
    let mut graph = graph.fork(graph.target().clone())?;
    for _ in 0..MOST_REPLANS {
        let replanned = info_span!("replan")
            .in_scope(|| rooms.iter().try_for_each(|&(number, free)| graph.replan(number, free)));
        // An op that cannot be built for so little, or that then passes a limit, leaves the program as it was.
        let Ok((executable, next)) = replanned.and_then(|()| attempt(&graph)) else { break };
        rooms = next;
        if shortage(&executable) < shortage(&best) {
            best = executable;
        }
        if rooms.is_empty() {
            break;
        }
    }
    Ok(best)
}

/// Compiles the plans that `graph` has. If they overflow, the result has the room for each op that should change.
fn attempt(graph: &Graph) -> Result<(Trusted, Vec<(usize, usize)>)> {
    let flow = info_span!("flow").in_scope(|| Flow::of(graph))?;
    let layouts = info_span!("validate").in_scope(|| {
        let layouts = validate::layouts(graph, &flow.statements)?;
        validate::size(graph, &flow.statements, &layouts).map(|()| layouts)
    })?;
    let mut executable = compile_with(graph, &flow, &layouts, &vec![false; layouts.len()])?;
    // Interleaved memory is only a part of a tile, so the variables that vertices want there may overflow it
    // though the tile has room. Those that outlast the step after their own then lie anywhere, and are copied in.
    if let (0, 1..) = shortage(&executable) {
        let variables = &executable.memory.blocks[..layouts.len()];
        let evicted: Vec<bool> =
            variables.iter().map(|it| it.persistent || it.live.bounds().len() > 2).collect();
        let staged = compile_with(graph, &flow, &layouts, &evicted)?;
        if shortage(&staged).1 < shortage(&executable).1 {
            executable = staged;
        }
    }
    let fits = shortage(&executable) == (0, 0);
    let rooms = if fits { Vec::new() } else { room::for_crowded_ops(graph, &flow, &executable) };
    Ok((executable, rooms))
}

/// The most that any tile lacks for what is live, and for that with its gaps.
fn shortage(Executable { target, memory, .. }: &Executable) -> (u64, u64) {
    let lack = |bytes: u64| bytes.saturating_sub(target.tile_bytes as u64);
    let tiles = memory.tiles.iter();
    tiles.fold((0, 0), |most, tile| (most.0.max(lack(tile.peak_bytes)), most.1.max(lack(tile.extent_bytes))))
}

/// The passes from `insert exchange` on.
fn compile_with(graph: &Graph, flow: &Flow, layouts: &[Option<Layout>], evicted: &[bool]) -> Result<Trusted> {
    let mut lowered =
        info_span!("insert exchange").in_scope(|| lower::lower(graph, flow, layouts, evicted))?;
    let images = info_span!("link")
        .in_scope(|| images::link(graph, flow, &mut lowered.steps, &mut lowered.overheads))?;
    let points =
        info_span!("liveness").in_scope(|| liveness::assign(graph, flow, &mut lowered.blocks, &lowered.uses));
    let mut memory = info_span!("allocate")
        .in_scope(|| allocate::allocate(graph.target(), lowered.blocks, &lowered.overheads));
    info_span!("emit").in_scope(|| {
        resolve_operands(&mut lowered.steps, &lowered.operand_blocks, &memory);
        resolve_addresses(&mut lowered.steps, &lowered.homes, &memory);
        steering::mark(graph, &flow.statements, &mut lowered.steps, &mut memory.blocks);
    });
    let executable = Executable {
        target: graph.target().clone(),
        origins: graph.origins.list.clone(),
        steps: lowered.steps,
        points,
        entries: flow.entries.clone(),
        loops: flow.loops.clone(),
        ports: graph.ports.clone(),
        remote_buffers: graph.remote_buffers.clone(),
        patterns: lowered.patterns,
        memory,
        images,
        constants: lowered.constants,
        plans: graph.plans.clone(),
        model: graph.model.clone(),
        sets_float_controls: graph.sets_float_controls,
    };
    // SAFETY: routes and operands come from the layouts that size the blocks, the allocator keeps live blocks
    // apart, and lowering has checked each step for races.
    #[expect(unsafe_code, reason = "the compiler is what vouches for an executable")]
    Ok(unsafe { Trusted::new(executable) })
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

/// The same for the addresses at which routines see their operands.
fn resolve_addresses(steps: &mut [Step], homes: &[(u32, u32)], memory: &MemoryMap) {
    let addresses = steps.iter_mut().flat_map(|step| match &mut step.action {
        Action::Compute(set) => &mut set.addresses[..],
        _ => &mut [],
    });
    for (address, &(block, tile)) in addresses.zip(homes) {
        // An empty operand has no block, and its address is not used.
        let start = memory.blocks.get(block as usize).map_or(0, |block| block.span(tile as usize).address);
        *address = address.saturating_add(start);
    }
}

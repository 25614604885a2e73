//! A function's loops, and how each value changes from one trip to the next.

use std::collections::{HashMap, HashSet};

use super::gimple::{Function, Kind, Statement, names};

/// How a value changes over the trips of a loop.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Motion {
    /// Not at all.
    Fixed,
    /// By the same step each time.
    Linear,
    Irregular,
}

pub struct Loop<'dump> {
    pub header: usize,
    pub body: HashSet<usize>,
    /// The block that runs just before the loop is entered.
    pub entry: usize,
    /// For the values that the loop defines.
    motions: HashMap<&'dump str, Motion>,
}

impl Loop<'_> {
    /// The motion of an operand or of a place's address.
    pub fn motion(&self, operand: &str) -> Motion {
        names(operand).filter_map(|name| self.motions.get(name).copied()).max().unwrap_or(Motion::Fixed)
    }
}

/// The function's loops, inner ones before those around them.
pub fn find<'dump>(function: &Function<'dump>) -> Vec<Loop<'dump>> {
    let Walk { order, parents, back_edges } = Walk::of(function);
    let mut predecessors = vec![Vec::new(); function.blocks.len()];
    for &block in &order {
        function.blocks[block].successors.iter().for_each(|&next| predecessors[next].push(block));
    }

    let mut loops = Vec::new();
    for (header, mut pending) in back_edges {
        let mut body = HashSet::from([header]);
        while let Some(block) = pending.pop() {
            if body.insert(block) {
                pending.extend(&predecessors[block]);
            }
        }
        let mut entry = parents[header];
        while entry != 0 && function.blocks[entry].probe.is_none() {
            entry = parents[entry];
        }
        let blocks = order.iter().filter(|block| body.contains(block));
        let statements: Vec<_> = blocks.flat_map(|&block| &function.blocks[block].statements).collect();
        let mut found = Loop { header, body, entry, motions: HashMap::new() };
        classify(&mut found, &statements, &function.blocks[header].statements);
        loops.push(found);
    }
    loops.sort_by_key(|found| (found.body.len(), found.header));
    loops
}

/// A depth-first walk from the entry.
struct Walk {
    /// Each block comes after those that must run before it.
    order: Vec<usize>,
    parents: Vec<usize>,
    /// The blocks that jump back to each loop header.
    back_edges: HashMap<usize, Vec<usize>>,
}

impl Walk {
    fn of(function: &Function) -> Self {
        let count = function.blocks.len();
        let mut walk = Self { order: Vec::new(), parents: vec![0; count], back_edges: HashMap::new() };
        let (mut entered, mut left) = (vec![false; count], vec![false; count]);
        let mut path = Vec::from_iter(function.blocks.first().map(|entry| (0, entry.successors.iter())));
        while let Some((block, successors)) = path.last_mut() {
            let block = *block;
            entered[block] = true;
            match successors.next() {
                Some(&next) if !entered[next] => {
                    walk.parents[next] = block;
                    path.push((next, function.blocks[next].successors.iter()));
                }
                Some(&next) if !left[next] => walk.back_edges.entry(next).or_default().push(block),
                Some(_) => {}
                None => {
                    left[block] = true;
                    walk.order.push(block);
                    path.pop();
                }
            }
        }
        walk.order.reverse();
        walk
    }
}

fn classify<'dump>(found: &mut Loop<'dump>, statements: &[&Statement<'dump>], header: &[Statement<'dump>]) {
    let definitions: HashMap<_, _> =
        statements.iter().filter_map(|&statement| Some((statement.result?, statement))).collect();
    found.motions = definitions.keys().map(|&name| (name, Motion::Irregular)).collect();
    let propagate = |found: &mut Loop<'dump>| {
        for statement in statements.iter().filter(|statement| statement.kind != Kind::Phi) {
            found.motions.extend(statement.result.map(|name| (name, motion_of(found, statement))));
        }
    };
    // A counter's step must be known to be fixed before the counter, and what follows from it, can be linear.
    propagate(found);
    for phi in header.iter().filter(|statement| statement.kind == Kind::Phi) {
        let Some(counter) = phi.result else { continue };
        let mut updates = phi.operands.iter().filter(|value| definitions.contains_key(*value));
        if updates.all(|next| steps(found, &definitions, counter, next)) {
            found.motions.insert(counter, Motion::Linear);
        }
    }
    propagate(found);
}

/// Whether `next` is `counter` plus something fixed.
fn steps(found: &Loop, definitions: &HashMap<&str, &Statement>, counter: &str, next: &str) -> bool {
    let Some(update) = definitions.get(next) else { return false };
    let moving: Vec<_> =
        update.operands.iter().filter(|value| found.motion(value) != Motion::Fixed).collect();
    matches!(update.code, "plus_expr" | "minus_expr" | "pointer_plus_expr" | "nop_expr")
        && matches!(moving[..], [&value] if value == counter || steps(found, definitions, counter, value))
}

fn motion_of(found: &Loop, statement: &Statement) -> Motion {
    let inputs = statement.operands.iter().chain(&statement.places).map(|operand| found.motion(operand));
    let (least, most) = (inputs.clone().min(), inputs.max().unwrap_or(Motion::Fixed));
    match (statement.kind, statement.code) {
        // The IPU's compiler knows by their types that stores to data leave a field's address and size alone.
        (Kind::Load, _) if most == Motion::Fixed && statement.places[0].contains("ipusim_") => Motion::Fixed,
        (Kind::Operation, _) if most == Motion::Fixed => Motion::Fixed,
        (Kind::Operation, "plus_expr" | "minus_expr" | "pointer_plus_expr" | "nop_expr" | "addr_expr") => {
            most
        }
        (Kind::Operation, "mult_expr" | "lshift_expr") if least == Some(Motion::Fixed) => most,
        _ => Motion::Irregular,
    }
}

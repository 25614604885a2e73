//! Poplar's programs as a graph's functions.
//!
//! Each replica gets functions of its own, which involve only its chips, so replicas run at once and branch as they
//! like. A step that needs them all, such as a collective, is one function, and so is whatever contains it.

use std::{collections::BTreeMap, slice};

use ipusim::{Graph, Program, RemoteBuffer, Result, concat};

use super::{
    copies::{self, Copy},
    host_side::HostSide,
};
use crate::{
    build::{Building, Op, Replica},
    failure::{numbered, unsound},
    protocol::{Action, Move, Step},
};

pub struct Lowering<'a> {
    pub(super) building: &'a Building,
    steps: Vec<Lowered<'a>>,
    /// The function that runs each compute set in each replica, so that its vertices and its exchange stand once.
    sets: BTreeMap<(usize, usize), Program>,
    /// By its handle, each replica's buffer.
    pub(super) remote_buffers: BTreeMap<&'a str, Vec<RemoteBuffer>>,
    pub host: HostSide,
}

/// The replicas that are at some point of a program.
#[derive(Clone, Copy)]
pub enum Who {
    All,
    One(usize),
}

struct Lowered<'a> {
    /// What each replica does by itself. There is nothing here if the step needs them all.
    apart: Vec<Part<'a>>,
    /// What they do when all are at the step, if not each its own part in turn.
    together: Option<Part<'a>>,
}

enum Part<'a> {
    /// A step may stand in many programs, so it is built once and called from each.
    Function(Program),
    /// A copy is built where it stands, with its neighbours.
    Copy(Copy<'a>),
    Sync,
}

impl<'a> Lowered<'a> {
    fn parts(&self, who: Who) -> &[Part<'a>] {
        match (who, &self.together) {
            (Who::One(replica), _) => &self.apart[replica..=replica],
            (Who::All, Some(part)) => slice::from_ref(part),
            (Who::All, None) => &self.apart,
        }
    }
}

impl<'a> Lowering<'a> {
    pub fn new(building: &'a Building, steps: &'a [Step], graph: &mut Graph) -> Result<Self> {
        let mut lowering = Self {
            building,
            steps: Vec::new(),
            sets: BTreeMap::new(),
            remote_buffers: BTreeMap::new(),
            host: HostSide::default(),
        };
        lowering.add_remote_buffers(graph)?;
        for step in steps {
            let lowered = step.place.credit(graph, |graph| lowering.lower(graph, step))?;
            lowering.steps.push(lowered);
        }
        Ok(lowering)
    }

    /// Adds steps to the graph's current sequence.
    pub fn sequence(&self, graph: &mut Graph, who: Who, numbers: &[usize]) -> Result<()> {
        let steps = numbers.iter().map(|&number| Ok(numbered(self.steps.get(number), "step")?.parts(who)));
        let steps = steps.collect::<Result<Vec<_>>>()?;
        let can_merge = |a: &&[Part], b: &&[Part]| {
            a.len() == b.len() && matches!((a, b), ([Part::Copy(_), ..], [Part::Copy(_), ..]))
        };
        for run in steps.chunk_by(can_merge) {
            for at in 0..run[0].len() {
                let mut pending = Vec::new();
                for parts in run {
                    match &parts[at] {
                        Part::Function(function) => graph.call(*function)?,
                        Part::Copy(copy) => pending.push(copy),
                        Part::Sync => {}
                    }
                }
                copies::copy_in_order(graph, &pending)?;
            }
        }
        Ok(())
    }

    fn lower(&mut self, graph: &mut Graph, step: &'a Step) -> Result<Lowered<'a>> {
        if let Some(part) = self.lower_joint(graph, step)? {
            return Ok(Lowered { apart: Vec::new(), together: Some(part) });
        }
        let replicas = &self.building.replicas;
        let mut apart = Vec::new();
        for replica in replicas {
            graph.set_location(Some(step.place.location()));
            apart.push(graph.on_tiles(replica.tiles.clone(), |graph| self.lower_own(graph, replica, step))?);
        }
        // Replicas that go round a loop together meet the host in the order that they would on hardware.
        let keeps_in_step =
            replicas.len() > 1 && matches!(step.action, Action::Block | Action::Repeat { .. });
        let together = keeps_in_step.then(|| self.lower_control(graph, Who::All, step)).transpose()?;
        Ok(Lowered { apart, together: together.map(Part::Function) })
    }

    /// What all replicas do together, if the step needs them all.
    fn lower_joint(&mut self, graph: &mut Graph, step: &'a Step) -> Result<Option<Part<'a>>> {
        let building = self.building;
        let is_joint = |&number: &usize| self.steps.get(number).is_some_and(|it| it.apart.is_empty());
        let function = match &step.action {
            _ if step.bodies.iter().flatten().any(is_joint) => self.lower_control(graph, Who::All, step)?,
            Action::Op { op } if let Some(Op::Together(program)) = building.ops.get(*op) => *program,
            Action::ExternalSync if graph.target().ipus > 1 => graph.function(|graph| graph.sync())?,
            Action::StreamIn { handle, tensor } if self.is_broadcast(handle) => graph.function(|graph| {
                building.replicas.iter().try_for_each(|replica| self.receive(graph, replica, handle, *tensor))
            })?,
            Action::CrossReplicaCopy { moves } => {
                let flat = |replica: usize, tensor| {
                    numbered(building.replicas.get(replica), "replica")?.flat(tensor)
                };
                let ends = |it: &Move| Ok((flat(it.from, it.source)?, flat(it.to, it.destination)?));
                let (sources, destinations): (Vec<_>, Vec<_>) =
                    moves.iter().map(ends).collect::<Result<_>>()?;
                let copy = Copy::new(&step.place, &concat(&sources, 0)?, &concat(&destinations, 0)?)?;
                return Ok(Some(Part::Copy(copy)));
            }
            _ => return Ok(None),
        };
        Ok(Some(Part::Function(function)))
    }

    /// What one replica does by itself.
    fn lower_own(&mut self, graph: &mut Graph, replica: &Replica, step: &'a Step) -> Result<Part<'a>> {
        let function = match step.action {
            Action::Sync | Action::ExternalSync => return Ok(Part::Sync),
            Action::Copy { source, destination } => {
                let [source, destination] = replica.ends(graph, source, destination)?;
                return Copy::new(&step.place, &source, &destination).map(Part::Copy);
            }
            Action::Op { op } => match self.building.ops.get(op) {
                Some(Op::Apart(programs)) => programs[replica.index],
                _ => return Err(unsound("there is no such op")),
            },
            Action::Execute { set } if let Some(&known) = self.sets.get(&(set, replica.index)) => known,
            Action::Execute { set } => {
                let function =
                    graph.function(|graph| replica.vertices.execute(graph, set, step.place.location()))?;
                self.sets.insert((set, replica.index), function);
                function
            }
            Action::Undefine { tensor } => graph.function(|graph| graph.undefine(&replica.flat(tensor)?))?,
            _ if step.bodies.is_empty() => {
                graph.function(|graph| self.transfer(graph, replica, &step.action))?
            }
            _ => self.lower_control(graph, Who::One(replica.index), step)?,
        };
        Ok(Part::Function(function))
    }
}

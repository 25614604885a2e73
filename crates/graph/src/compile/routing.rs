//! Drafts a program's steps, and routes its constants, on several threads.

use ipusim_core::{Array, Result, crew};
use ipusim_sim::executable::{Piece, Stream};
use rustc_hash::FxHashMap;

use super::{draft::Draft, likeness::Likeness, lowering::Lowering};
use crate::builder::{Statement, VariableKind};

#[derive(Default)]
pub struct Routed {
    /// For the first of each set of statements that are alike, by its number.
    pub drafts: FxHashMap<usize, Result<Draft>>,
    pub constants: Vec<(Array, Stream)>,
}

enum Task<'a> {
    Statement(usize),
    Constant(usize, &'a Array),
}

/// The pieces of the result have the patterns of `main`.
pub fn route<'a>(main: &mut Lowering<'a>, statements: &[&Statement], likenesses: &'a [Likeness]) -> Routed {
    let firsts = (0..statements.len()).filter(|&number| likenesses[number].first == number);
    let constants =
        main.graph.variables.iter().enumerate().filter_map(|(id, variable)| match &variable.kind {
            VariableKind::Constant(values) if main.router.layouts[id].is_some() => {
                Some(Task::Constant(id, values))
            }
            _ => None,
        });
    let tasks = Vec::from_iter(firsts.map(Task::Statement).chain(constants));
    let work = |tasks: &mut dyn Iterator<Item = Task>| {
        let mut lowering = main.another();
        let mut routed = Routed::default();
        for task in tasks {
            match task {
                Task::Statement(number) => {
                    routed
                        .drafts
                        .insert(number, lowering.draft(statements[number], &likenesses[number].variables));
                }
                Task::Constant(id, values) => routed.constants.push((values.clone(), lowering.load(id))),
            }
        }
        (routed, lowering.router.patterns)
    };
    // This crate's tests count the lookups that their own thread makes.
    let shares =
        if cfg!(test) { vec![work(&mut tasks.into_iter())] } else { crew::share(tasks.into_iter(), work) };

    let mut all = Routed::default();
    for (mut routed, patterns) in shares {
        let numbers = Vec::from_iter(patterns.into_iter().map(|pattern| main.router.adopt(pattern)));
        routed.pieces_mut().for_each(|piece| piece.pattern = numbers[piece.pattern as usize]);
        all.drafts.extend(routed.drafts);
        all.constants.extend(routed.constants);
    }
    all
}

impl Routed {
    fn pieces_mut(&mut self) -> impl Iterator<Item = &mut Piece> {
        let of_steps = self.drafts.values_mut().flatten().flat_map(|draft| draft.step.pieces_mut());
        of_steps.chain(self.constants.iter_mut().flat_map(|(_, stream)| &mut stream.pieces))
    }
}
